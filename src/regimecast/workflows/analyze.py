"""The main job: today's regime, the forecast, and how such forecasts have scored."""

from dataclasses import dataclass, replace
from typing import Unpack

import pandas as pd

from regimecast.arguments import check_count
from regimecast.evaluation.allocation import Terms
from regimecast.evaluation.regime_rows import follow
from regimecast.evaluation.schedule import MIN_BARS, Schedule
from regimecast.forecasters.names import DEFAULT, check_evidence, make_model
from regimecast.forecasters.protocol import LONGEST_HORIZON, Model
from regimecast.market.market import Market
from regimecast.market.reading import Source
from regimecast.workflows.allocate import LEAST_TEST, Allocation, follow_rules, labels_of
from regimecast.workflows.backtest import Backtest, scored_walk
from regimecast.workflows.check import Checked, check
from regimecast.workflows.evidence import evidence_worth
from regimecast.workflows.forecast import Forecast, forecast_from
from regimecast.workflows.latest import LatestFit, usual_horizon
from regimecast.workflows.regimes import Regimes, describe, in_hindsight
from regimecast.workflows.regimes.choice import regime_model, with_regimes
from regimecast.workflows.result import Result
from regimecast.workflows.sources import Evidence, load_market

MODEL, TREND = DEFAULT, "trend"
RIVALS = ("last-close", "gjr-garch", "range-egarch")
_LONGEST_TEST = 1500
_FIRST_FIT = 35
"""The fewest bars before the first forecast that is scored."""
_EVIDENCE_REFIT, _EVIDENCE_WINDOW = 750, 2500
"""Each kind of evidence costs a walk, so those walks refit seldom and on fewer bars."""
_SCORED_PATHS = 256
"""Noise in one forecast averages out over a track record, so fewer paths will do."""


@dataclass(frozen=True)
class Analysis(Result):
    """Everything that the summary and the report show.

    Attributes
    ----------
    data
        What `check` returns.
    closes
        The closes by date, with every repair made, in the units of the last one.
    regimes
        The regimes, as known at each bar.
    hindsight
        The regimes, with the whole sample in view.
    trend
        Bull, sideways or bear, as known at each bar. It describes, and does not time the market.
    forecast
        The forecast from the last bar.
    backtest
        The track record, one bar ahead and, where the bars allow, at the forecast's horizon.
    allocation
        Trading rules over the bars of the backtest, or None if too few of them follow the regimes'
        warm-up.
    fingerprint
        A SHA-256 of the bars, the same wherever the same data is read.
    evidence
        What each kind of evidence added to the log score, over the bars of the backtest.

    Examples
    --------
    >>> import regimecast
    >>> analysis = regimecast.analyze(start="2018-06-01", horizon=1, test=20)
    >>> analysis.trend.current.regime
    'bear'
    """

    data: Checked
    closes: "pd.Series[float]"
    regimes: Regimes
    hindsight: Regimes
    trend: Regimes
    forecast: Forecast
    backtest: Backtest
    allocation: Allocation | None
    fingerprint: str
    evidence: pd.DataFrame


def analyze(
    prices: Source | Market = None,
    *,
    horizon: int | None = None,
    test: int | None = None,
    seed: int = 0,
    **evidence: Unpack[Evidence],
) -> Analysis:
    """Find the default model's regimes, forecast with it, and score its past forecasts.

    Parameters
    ----------
    prices
        A path, a table, a Series of closes, or None for the embedded S&P 500 sample.
    horizon
        The bars ahead. By default a month of daily bars, or 12 of any other.
    test
        The bars of the track record. By default the later half, up to 1,500.
    seed
        The seed of all random draws.
    **evidence
        The keywords of `regimecast.workflows.sources.Evidence`.

    Examples
    --------
    >>> import regimecast
    >>> analysis = regimecast.analyze(start="2018-01-01", horizon=5, test=40)
    >>> analysis.backtest.schedule.horizons
    (1, 5)
    """
    market = load_market(prices, min_bars=MIN_BARS, **evidence)
    market.require_settled()
    history, default = market.as_of(-1), make_model(MODEL)
    check_evidence({MODEL: default}, replace(history, features={}))
    horizon = usual_horizon(market.dates) if horizon is None else horizon
    test = min(len(market) // 2, _LONGEST_TEST) if test is None else test
    check_count("horizon", horizon, most=LONGEST_HORIZON)
    check_count("test", test, least=LEAST_TEST)
    scored = [1, horizon] if test + horizon + _FIRST_FIT <= len(market) else [1]
    schedule = Schedule.of(len(market), test=test, horizon=scored, seed=seed)
    schedule = replace(schedule, refit=None, is_thinned=True)
    models = {name: make_model(f"{name}:paths={_SCORED_PATHS}") for name in (*RIVALS[1:], MODEL)}
    run, walked = scored_walk(market, models, with_regimes(schedule, market))
    latest = LatestFit(default, history, seed)
    if history.features:
        known, later = _on_features(market, {MODEL: default}, seed)
    else:
        known = replace(describe(market, MODEL, default, walked[MODEL], seed), latest=latest)
        later = in_hindsight(market, MODEL, latest)
    can_trade = len(market) >= MIN_BARS + LEAST_TEST
    outlook = forecast_from(market, MODEL, latest, horizon, known.latest)
    return Analysis(
        check(market),
        run.underlying.closes,
        known,
        later,
        _trend(market, seed),
        outlook,
        run,
        follow_rules(market, labels_of(known), run, MODEL, Terms()) if can_trade else None,
        market.fingerprint(),
        evidence_worth(market, outlook.evidence, test, _EVIDENCE_REFIT, _EVIDENCE_WINDOW),
        underlying=run.underlying,
    )


def _on_features(market: Market, beside: dict[str, Model], seed: int) -> tuple[Regimes, Regimes]:
    """Return a fitted chain's regimes, as they were known and in hindsight."""
    name, chain = regime_model(market, beside=beside)
    rows = follow(market, chain, with_regimes(Schedule(len(market), seed=seed), market))
    _, whole = regime_model(market, beside=beside, hindsight=True)
    latest = LatestFit(whole, market.as_of(-1), seed)
    return describe(market, name, chain, rows, seed), in_hindsight(market, name, latest)


def _trend(market: Market, seed: int) -> Regimes:
    # It estimates nothing, so one fit serves for all the bars.
    trend, once = make_model(TREND), Schedule(len(market), refit=len(market), seed=seed)
    return describe(market, TREND, trend, follow(market, trend, with_regimes(once, market)), seed)
