"""Daily use: fit once and save, then take in each day's bars."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
import pandas as pd

from regimecast.documents import read_document, to_plain, write_document
from regimecast.evaluation.risk import RISK_LEVELS, risk_levels
from regimecast.evaluation.schedule import Schedule
from regimecast.evaluation.walk import refits_of
from regimecast.files import PathLike, check_output, sole_writer
from regimecast.forecasters.names import DEFAULT
from regimecast.market import calendar
from regimecast.market.checks.rows import select_bars
from regimecast.market.findings import Findings
from regimecast.market.reading import Source
from regimecast.workflows.daily import storage
from regimecast.workflows.daily.merging import merge
from regimecast.workflows.daily.renewal import renewed
from regimecast.workflows.daily.snapshot import Processed, Settings, Snapshot, process_bars
from regimecast.workflows.forecast import forecast_from
from regimecast.workflows.regimes import CurrentRegime, States
from regimecast.workflows.regimes.choice import with_regimes
from regimecast.workflows.regimes.labels import current_regime
from regimecast.workflows.result import Result
from regimecast.workflows.sources import (
    Evidence,
    read_bars,
    read_evidence,
    settlements_in,
    with_earnings,
)


@dataclass(frozen=True)
class Today(Result):
    """The regime at the last bar, and the forecast from there.

    Attributes
    ----------
    symbol
        The symbol, if the source names one.
    bars, close
        The number of bars, and the last close.
    current
        The regime at the last bar.
    forecast
        One row a step, as `regimecast.forecast` gives.
    findings
        What the data checks did.
    regime_model
        The model of the regimes.
    model
        The model of the forecast.
    regimes
        One row a bar, as `regimecast.regimes` gives.

    Examples
    --------
    >>> import regimecast
    >>> today = regimecast.fit(start="2018-01-01", horizon=2)
    >>> today.bars, len(today.forecast)
    (251, 2)
    """

    symbol: str | None
    bars: int
    close: float
    current: CurrentRegime
    forecast: pd.DataFrame
    findings: Findings
    regime_model: str
    model: str
    regimes: pd.DataFrame = field(repr=False)


@dataclass(frozen=True)
class Update(Today):
    """Today, and what has changed since the model was saved.

    Attributes
    ----------
    new_bars
        The number of bars that were taken in.
    alert_changed
        Whether the alert now differs from the saved one.
    alert_switches
        The new bars at which the alert went on or off.
    refitted
        Whether the model of the regimes was fitted again.
    rewritten
        Whether the source changed stored bars, as after a split, so that all was worked out anew.
    stale
        Whether, by this machine's clock, two or more later bars were due before today.

    Examples
    --------
    >>> import tempfile
    >>> import regimecast
    >>> prices = regimecast.read_prices(start="2018-01-01")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = regimecast.fit(prices, f"{folder}/a.json")
    ...     update = regimecast.update(f"{folder}/a.json", prices)
    >>> update.new_bars, update.alert_changed
    (0, False)
    """

    new_bars: int
    alert_changed: bool
    alert_switches: pd.DatetimeIndex
    refitted: bool
    rewritten: bool
    stale: bool

    @property
    def alert_raised(self) -> bool:
        """Whether the alert is on, and was off when the model was saved."""
        return self.alert_changed and self.current.alert


def fit(
    prices: Source = None,
    out: PathLike | None = None,
    *,
    model: str = DEFAULT,
    states: States = None,
    horizon: int = 1,
    levels: float | Iterable[float] = RISK_LEVELS,
    seed: int = 0,
    **evidence: Unpack[Evidence],
) -> Today:
    """Give today's regime and forecast, and save the work for `update`.

    Parameters
    ----------
    prices
        A path, a table, a Series of closes, or None for the embedded S&P 500 sample.
    out
        Where to save the model, the bars and the evidence, as JSON.
    model
        A name with any settings. The default model gives whatever this one cannot.
    states
        The number of regimes, or "auto".
    horizon, levels
        The bars to forecast, and the levels of the value at risk and the expected shortfall.
    seed
        The seed of all random draws.
    **evidence
        The keywords of `regimecast.workflows.sources.Evidence`.

    Examples
    --------
    >>> import regimecast
    >>> regimecast.fit(start="2017-01-01", end="2018-12-24").current.alert
    True
    """
    if out is not None:
        check_output(out, map(os.path.expanduser, _paths_in([prices, evidence])))
    levels = risk_levels(levels)
    kept, bars = read_evidence(evidence), read_bars(prices, evidence)
    processed = process_bars(bars, with_earnings(bars, kept), Settings(model, states, seed))
    today = today_of(processed, horizon, levels)
    if out is not None:
        with sole_writer(out):
            write_document(out, storage.to_document(processed.snapshot))
    return today


def update(
    path: PathLike,
    prices: Source,
    *,
    horizon: int = 1,
    levels: float | Iterable[float] = RISK_LEVELS,
    **evidence: Unpack[Evidence],
) -> Update:
    """Take new bars into a saved model, and save it again.

    The result is that of `fit` on the stored bars and the new ones together.

    Parameters
    ----------
    path
        A file from `fit` or `scan`.
    prices
        A source that overlaps the stored bars.
    horizon, levels
        The bars to forecast, and the levels of the value at risk and the expected shortfall.
    **evidence
        Fresh evidence, which joins the stored.

    Examples
    --------
    >>> import tempfile
    >>> import regimecast
    >>> prices = regimecast.read_prices(start="2018-01-01")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = regimecast.fit(prices[:-3], f"{folder}/a.json")
    ...     regimecast.update(f"{folder}/a.json", prices[-10:]).new_bars
    3
    """
    levels = risk_levels(levels)
    fresh, source = read_evidence(evidence), read_bars(prices, evidence)
    with sole_writer(path):
        stored = storage.to_snapshot(read_document(path), str(path))
        bars = merge(stored.prices, source)
        kept = with_earnings(source, renewed(stored, fresh, bars))
        processed = process_bars(bars, kept, stored.settings, stored)
        result = _update_of(processed, stored, today_of(processed, horizon, levels))
        if has_changed(processed, stored):
            write_document(path, storage.to_document(processed.snapshot))
    return result


def today_of(processed: Processed, horizon: int, levels: tuple[float, ...] = RISK_LEVELS) -> Today:
    """Read the regime and the forecast off the work on a market."""
    market = processed.market
    outlook = forecast_from(
        market, processed.names[1], processed.forecaster, horizon, processed.odds, levels
    )
    now = outlook.close, current_regime(processed.regimes), outlook.table, market.findings
    return Today(
        market.reading.symbol,
        len(market),
        *now,
        *processed.names,
        processed.regimes,
        underlying=outlook.underlying,
    )


def has_changed(processed: Processed, stored: Snapshot) -> bool:
    """Tell whether the work holds anything that the stored snapshot lacks."""
    now = processed.snapshot
    if processed.known_bars < len(processed.market) or not now.begins(stored.prices):
        return True
    return bool(to_plain(now.evidence) != to_plain(stored.evidence))


def _paths_in(given: object) -> list[str]:
    """Return whatever may name a file, in lists and mappings too."""
    if isinstance(given, dict | list | tuple | set):
        items = given.values() if isinstance(given, dict) else given
        return [path for each in items for path in _paths_in(each)]
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else []


def _update_of(processed: Processed, stored: Snapshot, today: Today) -> Update:
    market, alerts = processed.market, processed.regimes["alert"].to_numpy(bool, na_value=False)
    # A bar that was stored while in progress is new once it is whole.
    is_new = market.dates > select_bars(stored.prices, settlements_in(stored.evidence))[0].dates[-1]
    schedule = with_regimes(Schedule(len(market)), market)
    fits = [*refits_of(market, processed.odds.model, schedule), *market.revisions]
    return Update(
        **vars(today),
        new_bars=int(is_new.sum()),
        alert_changed=processed.snapshot.alert != stored.alert,
        alert_switches=market.dates[is_new & np.diff(alerts, prepend=False)],
        refitted=max(fits) >= processed.known_bars,
        rewritten=not stored.begins(processed.snapshot.prices),
        stale=is_stale(market.dates, pd.Timestamp.now(market.dates.tz)),
    )


def is_stale(dates: pd.DatetimeIndex, now: pd.Timestamp) -> bool:
    """One missing day or bar is allowed for: a time zone or a holiday may explain it."""
    if calendar.spacing(dates).kind == "intraday":
        dates = dates.normalize().unique()
    return bool(calendar.next_dates(dates, 2)[-1].date() < now.date())
