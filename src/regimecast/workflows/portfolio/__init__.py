"""The risk of many holdings together."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from regimecast.arguments import check_count
from regimecast.arrays import Indices, Vector
from regimecast.errors import RegimecastError
from regimecast.evaluation.risk import RISK_LEVELS, risk_columns, risk_levels
from regimecast.evaluation.schedule import Schedule
from regimecast.forecasters.desk import HistoricalSimulation, RiskMetrics
from regimecast.forecasters.garch import GjrGarch
from regimecast.forecasters.ladder import FittedLadder
from regimecast.forecasters.names import DEFAULT, check_evidence, make_model
from regimecast.forecasters.portfolio.correlation import pairwise_correlation
from regimecast.forecasters.portfolio.dcc_garch import DccGarch
from regimecast.forecasters.portfolio.ladder import PortfolioLadder, holdings_filter
from regimecast.forecasters.portfolio.volatilities import HoldingsFilter
from regimecast.forecasters.protocol import LONGEST_HORIZON, Model
from regimecast.forecasters.training import LEAST_RETURNS
from regimecast.market import calendar
from regimecast.market.history import History
from regimecast.market.holdings import HoldingsSource
from regimecast.market.market import Market
from regimecast.market.underlying import Underlying
from regimecast.workflows.backtest import Backtest, scored_walk
from regimecast.workflows.forecast import Forecast, forecast_from
from regimecast.workflows.latest import LatestFit
from regimecast.workflows.listing import Sources
from regimecast.workflows.portfolio import stress
from regimecast.workflows.portfolio.notes import notes
from regimecast.workflows.portfolio.result import Portfolio
from regimecast.workflows.portfolio.sources import Positions, load_positions
from regimecast.workflows.regimes import regimes
from regimecast.workflows.regimes.choice import first_regime

__all__ = ["Portfolio", "portfolio"]

RIVALS = HISTORICAL, RISKMETRICS, DCC_GARCH = "historical-simulation", "riskmetrics", "dcc-garch"
_NOMINAL_VALUE = 100.0
_WELL_PRICED, _LEAST_OWN_TEST = 0.9, 100


def portfolio(
    holdings: HoldingsSource,
    sources: Sources,
    *,
    horizon: int = 10,
    test: int | None = None,
    refit: int | None = None,
    levels: float | Iterable[float] = RISK_LEVELS,
    value: float | None = None,
    seed: int = 0,
    **keywords: Any,
) -> Portfolio:
    """Forecast the risk of a portfolio whose weights are held constant, and test that forecast.

    Parameters
    ----------
    holdings
        A mapping from symbols to weights, which may be negative and leave the rest in cash. Or a
        file or table with a column of symbols and one of weights, quantities or values.
    sources
        As for `scan`: files, folders, Yahoo symbols or tables, or a mapping from symbols to them.
        All prices must be in one currency.
    horizon
        The bars ahead. The track record scores this horizon and the next bar.
    test, refit
        The targets of the track record, or 0 for none, and the bars between its fits.
        Without `test`, the horizon is scored from origins a third of it apart.
    levels
        The levels of the value at risk and the expected shortfall.
    value
        What a portfolio of weights is worth, for the figures in money.
    seed
        The seed of all random draws.
    **keywords
        Those of `regimecast.workflows.sources.Evidence`, and those of `read_prices`.

    Examples
    --------
    >>> import regimecast
    >>> index = regimecast.read_prices(start="2017-01-01")["close"]
    >>> prices = {"INDEX": index, "INVERSE": 1e6 / index}
    >>> result = regimecast.portfolio({"INDEX": 0.9, "INVERSE": 0.3}, prices, test=0)
    >>> result.contributions["share"].round().tolist()
    [1.0, -0.0]
    """
    check_count("horizon", horizon, least=1, most=LONGEST_HORIZON)
    check_count("test", 0 if test is None else test, least=0)
    check_count("seed", seed, least=0)
    if refit is not None and test == 0:
        raise RegimecastError("refit is for the track record, and test is 0")
    if value is not None and not 0 < value < np.inf:
        raise RegimecastError(f"the value must be a positive amount, not {value}")
    levels, positions = risk_levels(levels), load_positions(holdings, sources, keywords)
    if value is not None and positions.net_value is not None:
        raise RegimecastError("the holdings give their own value, so no other can be given")
    market, history = positions.market, positions.market.as_of(-1)
    models, schedule = _models(history), _schedule(positions, horizon, test, refit, seed)
    check_evidence(models, history)
    nominal = history.last_close if history.holdings is None else _NOMINAL_VALUE
    value = value or positions.net_value or nominal

    close = history.close * (value / history.last_close)
    latest = LatestFit(models[DEFAULT], replace(history, close=close), seed)
    known = None if first_regime(market) is None else regimes(market, seed=seed)
    odds = known.latest if known else None
    forecast = forecast_from(market, DEFAULT, latest, horizon, odds, levels)
    forecast = replace(forecast, underlying=Underlying.of(market, close))
    fitted = (
        None if history.holdings is None else holdings_filter(cast(FittedLadder, latest.fitted))
    )
    origins, names = stress.stress_origins(known, market.dates), positions.weights.index
    replays = stress.worst_stretches(history.returns, market.dates, positions.priced_share)
    replays.insert(5, "loss_money", value * replays["loss"])
    return Portfolio(
        value,
        1 - float(positions.weights.sum()),
        forecast,
        _losses(forecast, stress.stress_volatility(history.returns, origins, horizon)),
        _contributions(positions, forecast, fitted, history),
        pd.DataFrame(1.0 if fitted is None else fitted.correlation.matrix, names, names),
        _stress_correlations(history, origins, names),
        replays,
        known,
        notes(positions, fitted, forecast.table["date"], schedule),
        market.findings,
        partial(_track_record, market, models, schedule, levels) if schedule else None,
        underlying=forecast.underlying,
    )


def _models(history: History) -> dict[str, Model]:
    """A lone holding is a symbol like any other, and its DCC is its GJR-GARCH."""
    alone = history.holdings is None
    return {
        HISTORICAL: HistoricalSimulation(),
        RISKMETRICS: RiskMetrics(),
        DCC_GARCH: GjrGarch() if alone else DccGarch(),
        DEFAULT: make_model(DEFAULT) if alone else PortfolioLadder(),
    }


def _schedule(
    positions: Positions, horizon: int, test: int | None, refit: int | None, seed: int
) -> Schedule | None:
    """By default the targets keep to the bars on which nearly all holdings had prices."""
    bars, is_default = len(positions.market), test is None
    if test is None:
        if (most := bars - horizon - 2 * LEAST_RETURNS) <= 0:
            return None
        usual = Schedule.of(bars).test
        own = int(np.sum(positions.priced_share >= _WELL_PRICED)) - horizon - LEAST_RETURNS
        test = min(usual, own if own >= _LEAST_OWN_TEST else usual, most)
    if test == 0:
        return None
    schedule = Schedule.of(bars, test=test, horizon=[1, horizon], refit=refit, seed=seed)
    return replace(schedule, is_thinned=is_default)


def _track_record(
    market: Market, models: dict[str, Model], schedule: Schedule, levels: tuple[float, ...]
) -> Backtest:
    return scored_walk(market, models, schedule, levels)[0]


def _losses(forecast: Forecast, in_stress: Vector) -> pd.DataFrame:
    """Stress stretches the forecast to the volatility that followed its label, if that is more."""
    steps, tables = forecast.table, []
    stretch = np.maximum(in_stress / steps["volatility"], 1)
    for level in forecast.levels:
        var, es = (steps[name] for name in risk_columns(level))
        logs = {"var": var, "es": es, "stress_var": stretch * var, "stress_es": stretch * es}
        falls = {name: -np.expm1(-each) for name, each in logs.items()}
        money = {f"{name}_money": forecast.close * each for name, each in falls.items()}
        tables.append(steps[["horizon", "date"]].assign(level=level, **falls, **money))
    return pd.concat(tables).sort_values(["horizon", "level"], ignore_index=True)


def _contributions(
    positions: Positions, forecast: Forecast, fitted: HoldingsFilter | None, history: History
) -> pd.DataFrame:
    """Euler's shares, which for elliptical returns are the same for volatility, VaR and ES."""
    weights, last = positions.weights, forecast.table.iloc[-1]
    if fitted is None:
        covariance = np.array([[last["volatility"] ** 2]])
    else:
        covariance = fitted.covariance(len(forecast.table))
    parts = weights * (covariance @ weights.to_numpy())
    share, per_year = parts / parts.sum(), calendar.bars_per_year(history.dates)
    columns = {
        "symbol": weights.index,
        "weight": weights,
        "value": weights * forecast.close,
        "annual_volatility": np.sqrt(np.diag(covariance) * per_year / len(forecast.table)),
        "bars": (positions.calendar.rows >= 0).sum(axis=1),
        "share": share,
    }
    for _, name in map(risk_columns, forecast.levels):
        columns[name] = share * last[name]
        columns[f"{name}_money"] = share * -np.expm1(-last[name]) * forecast.close
    return pd.DataFrame(columns)


def _stress_correlations(
    history: History, origins: Indices, names: pd.Index
) -> pd.DataFrame | None:
    if not len(origins):
        return None
    every = history.returns[:, None] if history.holdings is None else history.holdings.returns
    returns = every[origins + 1]
    seen = 1.0 - np.isnan(returns)
    table = pd.DataFrame(pairwise_correlation(returns), names, names)
    return table.where(seen.T @ seen >= stress.LEAST_STRESS_BARS)
