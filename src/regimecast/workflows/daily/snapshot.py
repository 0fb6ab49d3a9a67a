"""A market's bars and evidence, and the work on them that need not be done again."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, get_type_hints

import msgspec
import pandas as pd

from regimecast import __version__
from regimecast.arguments import check_count
from regimecast.arrays import Matrix
from regimecast.documents import fingerprint, from_plain, to_plain
from regimecast.errors import RegimecastError
from regimecast.evaluation.regime_rows import follow
from regimecast.evaluation.schedule import MIN_BARS, Schedule
from regimecast.evaluation.walk import Stretch
from regimecast.forecasters.names import DEFAULT, check_evidence, make_model
from regimecast.forecasters.protocol import Fitted, Model, gives_forecasts, regimes_of
from regimecast.market.market import Market
from regimecast.market.reading import Reading, reading_of
from regimecast.market.reading.record import ATTRIBUTE
from regimecast.workflows.latest import LatestFit
from regimecast.workflows.regimes import gives_own_odds
from regimecast.workflows.regimes.choice import States, regime_model, with_regimes
from regimecast.workflows.regimes.labels import regime_table
from regimecast.workflows.sources import KeptEvidence, market_of

Named = tuple[str, Model]


@dataclass(frozen=True)
class Settings:
    """The options that decide the regimes and the forecast of a given history."""

    model: str = DEFAULT
    states: States = None
    seed: int = 0

    def models(self, market: Market | None = None) -> tuple[Named, Named]:
        """Return the models of the regimes and of the forecast. The default fills either gap."""
        check_count("seed", self.seed, least=0)
        if not isinstance(self.model, str):
            raise RegimecastError(
                f"a saved file holds a model by its name, and a {type(self.model).__name__} has "
                "none: use forecast or regimes for your own"
            )
        named = make_model(self.model)
        forecaster = (
            (self.model, named) if gives_forecasts(named) else (DEFAULT, make_model(DEFAULT))
        )
        source = self.model if regimes_of(named) else DEFAULT
        name, chosen = regime_model(market, source, self.states, beside=dict([forecaster]))
        if market is not None and self.model != DEFAULT:
            check_evidence({self.model: chosen if name == self.model else named}, market.as_of(-1))
        is_one_model = name == self.model and gives_forecasts(chosen)
        return (name, chosen), ((name, chosen) if is_one_model else forecaster)


class Progress(msgspec.Struct, frozen=True):
    """What a later run goes on from, if its release, settings and first bars are the same."""

    made_by: str
    bars: int
    history: str
    """A digest of all that the models saw."""
    probabilities: Matrix
    regime_fit: Any
    forecast_fit: Any
    """Each is decoded by the return annotation of its model's `fit`, or is None."""


class Snapshot(msgspec.Struct, frozen=True):
    """Everything that a saved model holds."""

    settings: Settings
    alert: bool
    prices: pd.DataFrame
    evidence: KeptEvidence
    progress: Progress | None = None

    def begins(self, prices: pd.DataFrame) -> bool:
        """Tell whether the snapshot's bars are the first of `prices`, unchanged."""
        own, zone = self.prices, pd.DatetimeIndex(prices.index).tz
        if zone and pd.DatetimeIndex(own.index).tz:
            own = own.tz_convert(zone)
        return own.equals(prices.iloc[: len(own)].reindex(columns=own.columns))


class Processed(NamedTuple):
    """The work on one market."""

    market: Market
    snapshot: Snapshot
    regimes: pd.DataFrame
    names: tuple[str, str]
    """Of the models of the regimes and of the forecast."""
    odds: LatestFit
    forecaster: LatestFit
    known_bars: int
    """How many bars' regimes were taken from an earlier snapshot."""


def process_bars(
    prices: pd.DataFrame, evidence: KeptEvidence, settings: Settings, start: Snapshot | None = None
) -> Processed:
    """Work through all the bars, or through those after `start` if it leads to them."""
    market = market_of(prices, evidence, MIN_BARS)
    market.require_settled()
    (regime_name, model), (forecast_name, forecaster) = settings.models(market)
    history, progress = market.as_of(-1), _usable_progress(start, settings, market)
    before = _rows_so_far(progress, model) if progress else None
    schedule = with_regimes(Schedule(len(market), seed=settings.seed), market)
    rows = follow(market, model, schedule, before)
    latest = LatestFit(forecaster, history, settings.seed)
    if progress and progress.bars == len(market):
        latest.made = _restored(progress.forecast_fit, forecaster)
    if gives_own_odds(model, rows.fitted):
        odds = LatestFit(model, history, settings.seed, rows.fitted)
    else:
        odds = latest if model == forecaster else LatestFit(model, history, settings.seed)
    table = regime_table(market, model, rows.probabilities)
    fits = _stored(rows.fitted, model), _stored(latest.fitted, forecaster)
    reached = Progress(__version__, len(market), fingerprint(history), rows.probabilities, *fits)
    alert = bool(table["alert"].iloc[-1])
    snapshot = Snapshot(settings, alert, unsourced(prices), _kept(evidence, market), reached)
    names, known = (regime_name, forecast_name), before.origins.stop if before else 0
    return Processed(market, snapshot, table, names, odds, latest, known)


def _usable_progress(start: Snapshot | None, settings: Settings, market: Market) -> Progress | None:
    """Return the stored progress if a run from scratch would pass through it."""
    if start is None or start.settings != settings or (progress := start.progress) is None:
        return None
    if progress.made_by != __version__ or progress.bars > len(market):
        return None
    return progress if progress.history == fingerprint(market.as_of(progress.bars - 1)) else None


def _rows_so_far(progress: Progress, model: Model) -> Stretch | None:
    fitted = _restored(progress.regime_fit, model)
    origins = range(progress.bars - len(progress.probabilities), progress.bars)
    return None if fitted is None else Stretch(origins, fitted, regimes=progress.probabilities)


def _stored(fitted: Fitted, model: Model) -> Any:
    """Return a fit as plain data, or None if it would not come back and so must be made again."""
    try:
        plain = to_plain(fitted)
    except TypeError:
        return None
    return None if _restored(plain, model) is None else plain


def _restored(plain: Any, model: Model) -> Fitted | None:
    try:
        fitted: Fitted = from_plain(plain, get_type_hints(model.fit)["return"])
    except (AttributeError, NameError, TypeError, ValueError):
        return None
    return fitted


def _kept(evidence: KeptEvidence, market: Market) -> KeptEvidence:
    # With its symbol taken off, an event no longer depends on the name of the source's file.
    return storable({**evidence, "events": market.events} if market.events else evidence)


def storable(evidence: KeptEvidence) -> KeptEvidence:
    """Return the evidence without any record of how its tables were read."""
    kept = evidence.copy()
    if "inputs" in kept:
        kept["inputs"] = unsourced(kept["inputs"])
    for kind in ("companions", "features"):
        if kind in kept:
            kept[kind] = {name: unsourced(table) for name, table in kept[kind].items()}
    return kept


def unsourced(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out how a table was read: a file's path does not belong in one that is passed on."""
    reading, bare = reading_of(table), table.copy(deep=False)
    kept = Reading(
        symbol=reading.symbol, adjusted=reading.adjusted, own_hours=reading.has_own_hours
    )
    bare.attrs = {ATTRIBUTE: asdict(kept)}
    return bare
