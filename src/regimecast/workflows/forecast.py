"""What may come next, with what odds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from regimecast.arguments import check_count
from regimecast.errors import RegimecastError
from regimecast.evaluation.risk import RISK_LEVELS, risk_columns, risk_levels
from regimecast.evaluation.schedule import LEAST_HISTORY
from regimecast.forecasters.asking import is_given_open, paths_at, steps_at
from regimecast.forecasters.names import DEFAULT, ModelLike, make_forecasters, make_model
from regimecast.forecasters.protocol import LONGEST_HORIZON, QUANTILES, Fitted, Step, regimes_of
from regimecast.market import calendar
from regimecast.market.findings import Findings
from regimecast.market.history import History
from regimecast.market.market import Market
from regimecast.market.reading import Source
from regimecast.market.sentiment import Texts
from regimecast.market.underlying import Underlying
from regimecast.workflows.evidence import event_marks, evidence_in_use
from regimecast.workflows.latest import LatestFit
from regimecast.workflows.path_risk import checked_prices, path_figures
from regimecast.workflows.regimes import Regimes
from regimecast.workflows.regimes.choice import can_tell_regimes
from regimecast.workflows.result import Result
from regimecast.workflows.sources import Evidence, load_market
from regimecast.workflows.text import with_knowledge

if TYPE_CHECKING:
    from regimecast.constraints import Rules

DEFAULT_HORIZON = 20
MOST_SIMULATED_PRICES = 10_000_000
_INTERVAL_EDGES = {"low_50": 0.25, "high_50": 0.75, "low_90": 0.05, "high_90": 0.95}


@dataclass(frozen=True)
class Forecast(Result):
    """A model's forecast from the last bar.

    Attributes
    ----------
    model
        The model's name.
    origin, close
        The date and the close of the last bar.
    table
        One row a step: the price and its ranges, the risk figures, and p_<name> for each regime if
        there are bars enough.
    levels
        The levels of the value at risk and the expected shortfall.
    dates_basis
        What the dates of the steps go by, such as "weekdays".
    paths
        Simulated closes, if asked for: one row a step, with `date` and path_1, path_2 and so on.
    findings
        What the data checks did.
    held_inputs
        The last known value of each input, for a model that takes it to stay there.
    evidence
        How a ladder read each kind of evidence. The effect of its inputs fades along the way.
    prices
        Those that the table has p_above_<price> and p_touch_<price> for.

    Examples
    --------
    >>> import regimecast
    >>> result = regimecast.forecast(start="2018-01-01", horizon=3)
    >>> round(result.close), result.table["horizon"].tolist()
    (2507, [1, 2, 3])
    """

    model: str
    origin: pd.Timestamp
    close: float
    table: pd.DataFrame
    levels: tuple[float, ...]
    dates_basis: str
    paths: pd.DataFrame | None
    findings: Findings
    held_inputs: dict[str, float]
    evidence: dict[str, str]
    prices: tuple[float, ...] = ()


def forecast(
    prices: Source | Market = None,
    model: ModelLike = DEFAULT,
    horizon: int = DEFAULT_HORIZON,
    *,
    levels: float | Iterable[float] = RISK_LEVELS,
    price: float | Iterable[float] | None = None,
    paths: int = 0,
    next_open: float | None = None,
    regimes: Regimes | None = None,
    rules: "Rules | None" = None,
    text: Texts = (),
    market_close: str | None = None,
    seed: int = 0,
    **evidence: Unpack[Evidence],
) -> Forecast:
    """Fit a model at the last bar, and forecast each of the bars after it.

    Parameters
    ----------
    prices
        A path, a table, a Series of closes, or None for the embedded S&P 500 sample.
    model
        A name with any settings, or your own forecaster.
    horizon
        The bars ahead, up to 1,000.
    levels
        The levels of the value at risk and the expected shortfall.
    price
        One or more prices, each with its chances of a close above it and of a touch on the way.
    paths
        The number of simulated paths of the close to return.
    next_open
        For a model that is given the next bar's open.
    regimes
        A result of `regimes` on the same dates, whose odds then stand in the table. Otherwise
        they are the model's own or, if it has no regimes, the default model's.
    rules, text, market_close
        For the model constrained.
    seed
        The seed of all random draws.
    **evidence
        The keywords of `regimecast.workflows.sources.Evidence`.

    Examples
    --------
    >>> import regimecast
    >>> table = regimecast.forecast(horizon=5).table
    >>> bool(table["es_99"].is_monotonic_increasing)
    True
    """
    check_count("horizon", horizon, least=1, most=LONGEST_HORIZON)
    check_count(f"paths at horizon {horizon}", paths, 0, MOST_SIMULATED_PRICES // horizon)
    check_count("seed", seed, least=0)
    levels, marks, asked = risk_levels(levels), checked_prices(price), make_forecasters([model])
    market = load_market(prices, min_bars=LEAST_HISTORY, **evidence)
    market.require_settled()
    market, asked = with_knowledge(market, asked, rules=rules, text=text, market_close=market_close)
    ((label, forecaster),) = asked.items()
    latest = LatestFit(forecaster, market.as_of(-1), seed)
    odds = _regime_fit(market, latest) if regimes is None else own_regimes(regimes, market).latest
    return forecast_from(market, label, latest, horizon, odds, levels, paths, next_open, marks)


def forecast_from(
    market: Market,
    label: str,
    latest: LatestFit,
    horizon: int,
    odds: LatestFit | None = None,
    levels: tuple[float, ...] = RISK_LEVELS,
    paths: int = 0,
    next_open: float | None = None,
    prices: tuple[float, ...] = (),
) -> Forecast:
    """Return the forecast of a fit at the market's last bar, with the regimes of `odds`."""
    fitted, history, seed = latest.fitted, latest.history, latest.seed
    table = forecast_table(
        fitted, history, horizon, levels=levels, prices=prices, next_open=next_open, seed=seed
    )
    underlying = Underlying.of(market)
    if underlying.zone:
        table["date"] = underlying.next_dates(horizon)
    if odds is not None:
        table = pd.concat([table, odds.odds(horizon).set_axis(table.index)], axis=1)
    used = evidence_in_use(fitted, market)
    return Forecast(
        label,
        market.dates[-1],
        history.last_close,
        table,
        levels,
        calendar.next_dates_basis(market.dates),
        _price_paths(fitted, history, table["date"], paths, seed) if paths else None,
        market.findings,
        {name: float(x[-1]) for name, x in history.inputs.items() if "inputs" not in used},
        used,
        prices,
        underlying=underlying,
    )


def own_regimes(regimes: object, market: Market) -> Regimes:
    """Refuse anything but the regimes of these dates."""
    if not isinstance(regimes, Regimes):
        kind = type(regimes).__name__
        raise RegimecastError(f"regimes must be a result of regimecast.regimes, not a {kind}")
    if not market.dates.equals(pd.DatetimeIndex(regimes.table["date"])):
        raise RegimecastError("the regimes are not those of these prices: their dates differ")
    return regimes


def _regime_fit(market: Market, latest: LatestFit) -> LatestFit | None:
    if not can_tell_regimes(market, len(market) - 1):
        return None
    if regimes_of(latest.model):
        return latest
    return LatestFit(make_model(DEFAULT), latest.history, latest.seed)


def forecast_table(
    fitted: Fitted,
    history: History,
    horizon: int = DEFAULT_HORIZON,
    *,
    levels: float | Iterable[float] = RISK_LEVELS,
    prices: Sequence[float] = (),
    next_open: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Return one row a step from a model that stands at the last bar of `history`.

    Prices: forecast_close, and low_50, high_50, low_90, high_90 for the central intervals.
    Log returns from the origin: q01..q99, volatility, and the losses var_<level> and es_<level>.
    Then come annual_volatility and the columns of `path_figures`.
    If an event is on the way, `event` and `event_chance` follow. Then come any `Step.details`.
    """
    check_count("horizon", horizon, least=1, most=LONGEST_HORIZON)
    if next_open is not None and not (is_given_open(fitted) and 0 < next_open < np.inf):
        raise RegimecastError("next_open must be a positive price, for a model that is given one")
    levels = risk_levels(levels)
    steps = steps_at(fitted, history, horizon, seed, next_open)
    risks = [name for level in levels for name in risk_columns(level)]
    columns = ["forecast_close", "p_up", *QUANTILES, "volatility", *_INTERVAL_EDGES, *risks]
    figures = np.empty((horizon, len(columns)))
    for rows, step in Step.batched(steps):
        edges = step.quantiles(_INTERVAL_EDGES.values())
        values = [*step.summary(), step.volatility, *edges, *step.losses(levels)]
        figures[rows] = np.column_stack(np.broadcast_arrays(*values))
    numbers = np.arange(1, horizon + 1)
    table: dict[str, Any] = {
        "horizon": numbers,
        "date": calendar.next_dates(history.dates, horizon),
    }
    table |= zip(columns, figures.T, strict=True)
    for name in ("forecast_close", *_INTERVAL_EDGES):
        table[name] = history.last_close * np.exp(table[name])
    years = numbers / calendar.bars_per_year(history.dates)
    table["annual_volatility"] = table["volatility"] / np.sqrt(years)
    table |= path_figures(fitted, history, steps, prices, seed) | event_marks(fitted, horizon)
    for name in dict.fromkeys(name for step in steps for name in step.details):
        table.setdefault(name, [step.details.get(name, np.nan) for step in steps])
    return pd.DataFrame(table)


def _price_paths(
    fitted: Fitted, history: History, dates: pd.Series, paths: int, seed: int
) -> pd.DataFrame:
    closes = history.last_close * np.exp(paths_at(fitted, history, len(dates), paths, seed))
    table = pd.DataFrame(closes.T, columns=[f"path_{number + 1}" for number in range(paths)])
    table.insert(0, "date", dates)
    return table
