"""The volatility ladder as a model of forecasts and regimes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar, cast

import numpy as np

from regimecast.arguments import check_count
from regimecast.arrays import Indices, Matrix
from regimecast.errors import RegimecastError
from regimecast.forecasters.bands import PastVolatility, VolatilityBands
from regimecast.forecasters.evidence import KINDS, LadderEvidence
from regimecast.forecasters.evidence.effects import Effects, EvidenceOutlook, LatestOutlook
from regimecast.forecasters.protocol import EVERY, Step
from regimecast.forecasters.regime_names import MOST_REGIMES, held_labels, regime_names
from regimecast.forecasters.seasonality import Seasonality
from regimecast.forecasters.training import training_returns
from regimecast.forecasters.volatility import Windowed
from regimecast.hmm.ladder import LadderHMM, LadderState, fit_ladder
from regimecast.hmm.ladder.filtered import Filtered
from regimecast.hmm.ladder.fitting import HALF_LIFE
from regimecast.hmm.ladder.future import Future
from regimecast.hmm.ladder.simulation import Paths
from regimecast.market.calendar import bars_in_month, spacing
from regimecast.market.history import History

_Block = tuple[Filtered, Indices, Effects]


@dataclass
class FittedLadder:
    """The model sees returns and ranges with seasonality and reactions to news taken out."""

    model: LadderHMM
    state: LadderState
    seasonality: Seasonality
    slot: int
    """The origin's slot of the week or the day."""
    past: PastVolatility
    """Up to the origin, so that the bands of the regimes follow it between fits."""
    band_count: int
    ranges: bool
    paths: int
    evidence: LadderEvidence
    since: datetime
    """The first bar that the fit read. The evidence is always read from there."""
    outlook: LatestOutlook

    _ahead = cast(Any, None)
    """The last block that was filtered from the origin. A walk forecasts it, then takes it in."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ahead": None}

    def advance(self, history: History) -> None:
        self.advance_block(history, 1)

    def advance_block(self, history: History, bars: int) -> Matrix:
        filtered, slots, effects = self._filter_ahead(history, bars)
        self.state, self.slot = filtered.state(), int(slots[-1])
        self.outlook, self._ahead = LatestOutlook(effects), None
        levels = filtered.expected_log_volatility(self._month)
        past = self.past.followed_by(np.vecdot(levels, filtered.probabilities)[1:])
        self.past, bands = past.last(), past.bands(self.band_count, self._month)
        return bands.probabilities(levels, filtered.probabilities)

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        horizons, future = range(1, horizon + 1), self.future(horizon)
        paths = 2 * self.paths  # these tails are printed, where a backtest's noise averages out
        return list(map(Step, self.model.forecast(self.state, horizons, paths, rng, future)))

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        filtered, slots, effects = self._filter_ahead(history, bars)
        outlook = effects.outlook(effects.last_origins(bars + 1)[origins], horizons[-1])
        states, future = (
            filtered.state(origins),
            self._future(outlook, slots[origins], horizons[-1]),
        )
        return list(map(Step, self.model.forecast(states, horizons, self.paths, rng, future)))

    def simulate(self, horizon: int, paths: int, rng: np.random.Generator) -> Matrix:
        steps = self.model.simulate(self.state, horizon, paths, rng, self.future(horizon))
        return np.asarray(steps.T.cumsum(axis=0).T)

    def draw_paths(self, horizon: int, paths: int, rng: np.random.Generator) -> Paths:
        return self.model.draw_paths(
            self.state, horizon, paths, rng, self.future(horizon), self._month
        )

    def regime_odds(self, horizon: int, rng: np.random.Generator) -> Matrix:
        paths = self.draw_paths(horizon, self.paths, rng)
        return self.bands.probabilities(paths.expected_log_volatility.T, 1 / self.paths)

    def smooth_regimes(self, history: History) -> tuple[Matrix, None]:
        filtered = self.filter(history, len(history) - 1, self.model.start)[0]
        levels = filtered.expected_log_volatility(self._month)
        return self.bands.probabilities(levels, filtered.smoothed()), None

    def future(self, horizon: int) -> Future:
        """Return what seasonality and the evidence say of the steps after the origin."""
        return self._future(self.outlook.over(horizon), self.slot, horizon)

    def filter(self, history: History, bars: int, state: LadderState) -> _Block:
        """Filter the last bars. Also give the slots of the bar before them and of each."""
        first = int(np.searchsorted(history.dates, np.datetime64(self.since)))
        history = _chosen(history.tail(max(len(history) - first, bars + 1)), self.ranges)
        effects = self.evidence.read(_level_by_time_of_day(history, self.seasonality))
        slots = self.seasonality.last_slots(history.dates, bars + 1)
        cleaned = _without_news(history, effects)[:, len(history) - bars :]
        returns, ranges = cleaned / self.seasonality.after(slots[:-1])
        signals = effects.next_signals(effects.last_origins(bars + 1))
        return self.model.filter(returns, ranges, state, signals), slots, effects

    def _filter_ahead(self, history: History, bars: int) -> _Block:
        last = self._ahead
        if not (last and last[0] is history and last[1] is self.state and last[2] == bars):
            last = self._ahead = history, self.state, bars, self.filter(history, bars, self.state)
        return cast(_Block, last[3])

    @property
    def bands(self) -> VolatilityBands:
        return self.past.bands(self.band_count, self._month)

    @property
    def _month(self) -> int:
        return bars_in_month(self.evidence.timetable)

    def _future(self, outlook: EvidenceOutlook, slots: int | Indices, horizon: int) -> Future:
        return outlook.future(self.seasonality.after(np.add.outer(slots, np.arange(horizon))))


@dataclass(frozen=True)
class RangeEgarch(Windowed):
    """The ladder's strongest rival: the same inputs and fit, with no hidden state."""

    ranges: bool = True
    """False for closes alone."""
    rhythm: bool = True
    """Whether volatility may vary with the weekday or the time of day."""
    half_life: int = HALF_LIFE
    """A bar counts half as much in the fit as one this many bars later."""
    without: str = ""
    """Kinds of evidence to leave out, joined by +."""

    warm_starts_only: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("half_life", self.half_life, 10)
        if unknown := self._left_out - set(KINDS):
            raise RegimecastError(f"without takes any of {'+'.join(KINDS)}, not {min(unknown)!r}")

    @property
    def uses(self) -> frozenset[str]:
        return frozenset({"events", "inputs", "companions"} - self._left_out)

    @property
    def _left_out(self) -> set[str]:
        return set(filter(None, self.without.split("+")))

    @property
    def regimes(self) -> tuple[str, ...]:
        return ()

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedLadder:
        training_returns("the ladder", history, self.window)
        recent = _chosen(history.tail(self.window), self.ranges)
        evidence, seasonality = self.choose_evidence(recent), Seasonality()
        if self.rhythm and evidence.timetable.kind == "intraday":
            seasonality = Seasonality.fit(recent.dates, recent.returns, recent.true_range)
        effects = evidence.read(_level_by_time_of_day(recent, seasonality))
        cleaned = _without_news(recent, effects)
        # Earnings on Fridays must not pass for lively Fridays.
        if self.rhythm and not seasonality.intraday:
            seasonality = Seasonality.fit(recent.dates, *cleaned)
        returns, ranges = cleaned / seasonality.of_bars(recent.dates)
        after_each = effects.next_signals(effects.last_origins(len(recent)))
        signals = {name: np.append(0.0, values) for name, values in after_each.items()}
        model = fit_ladder(
            returns,
            ranges,
            terms=effects.terms,
            signals=signals,
            half_life=self.half_life,
            previous=previous.model if isinstance(previous, FittedLadder) else None,
            hidden=bool(self.regimes),
            bars_a_day=round(len(recent) / (np.count_nonzero(np.diff(effects.bars.days)) + 1)),
        )
        filtered = model.filter(returns, ranges, signals=signals)
        month = bars_in_month(evidence.timetable)
        levels = np.vecdot(filtered.expected_log_volatility(month), filtered.probabilities)
        return FittedLadder(
            model,
            filtered.state(),
            seasonality,
            int(seasonality.last_slots(recent.dates, 1)[0]),
            PastVolatility.of(levels),
            len(self.regimes) or 2,
            self.ranges,
            self.paths,
            evidence,
            recent.dates[0].astype("datetime64[us]").item(),
            LatestOutlook(effects),
        )

    def choose_evidence(self, history: History) -> LadderEvidence:
        """Return what a fit on these bars reads. A subclass may add signals of its own."""
        return LadderEvidence.choose(history, self._left_out)


@dataclass(frozen=True)
class Ladder(RangeEgarch):
    """An HMM on a ladder of volatilities. Its regimes are bands of the volatility it expects."""

    states: int = 3
    """The number of regimes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("states", self.states, 2, MOST_REGIMES)

    @property
    def regimes(self) -> tuple[str, ...]:
        return regime_names(self.states)

    def label(self, probabilities: Matrix, history: History) -> Indices:
        return held_labels(probabilities)

    def ages_slowly(self, history: History) -> bool:
        """Other series and the hours' pattern are weighed only by a fit, and so need many."""
        forgets = self.window < Ladder.window or self.half_life < HALF_LIFE
        is_intraday = spacing(history.dates).kind == "intraday"
        return not (forgets or is_intraday or history.inputs or history.companions)


def _chosen(history: History, ranges: bool) -> History:
    """Return the history, or without `ranges` its closes alone."""
    blank = np.full(0 if ranges else len(history), np.nan)
    return history if ranges else replace(history, open=blank, volume=blank, true_range=blank)


def _level_by_time_of_day(history: History, seasonality: Seasonality) -> History:
    """Take the hours' pattern out of intraday bars, or the size of news would include it."""
    if not seasonality.intraday:
        return history
    factors = seasonality.of_bars(history.dates)
    return replace(
        history, returns=history.returns / factors, true_range=history.true_range / factors
    )


def _without_news(history: History, effects: Effects) -> Matrix:
    """Return the returns and the true ranges as two rows."""
    return np.array([history.returns, history.true_range]) / effects.divisors
