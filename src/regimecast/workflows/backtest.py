"""How models would have scored, had they been run bar by bar."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.evaluation.ledger import LAST_CLOSE, Record, record
from regimecast.evaluation.regime_rows import RegimeRows
from regimecast.evaluation.risk import RISK_LEVELS, risk_levels
from regimecast.evaluation.schedule import Schedule
from regimecast.evaluation.scoreboard import Scoreboard
from regimecast.forecasters.names import Models, make_forecasters
from regimecast.forecasters.protocol import Model
from regimecast.market.findings import Findings
from regimecast.market.market import Market
from regimecast.market.reading import Source
from regimecast.market.sentiment import Texts
from regimecast.market.underlying import Underlying
from regimecast.workflows.result import Result
from regimecast.workflows.sources import Evidence, load_market
from regimecast.workflows.text import with_knowledge

if TYPE_CHECKING:
    from regimecast.constraints import Rules

DEFAULT_MODELS = ("last-close", "gjr-garch", "gaussian-hmm", "student-hmm", "default")


@dataclass(frozen=True)
class Backtest(Result):
    """A walk-forward run and its scores.

    Attributes
    ----------
    ledger
        One row for each model, origin and horizon.
    scoreboard
        The scores and tests of the ledger.
    failures
        One row for each origin at which a model failed: model, origin, reason.
    details
        Row for row with the ledger: the forecast's volatility and figures particular to a method.
    schedule
        The bars that were forecast, and those at which the models were fitted.
    findings
        What the data checks did.

    Examples
    --------
    >>> import regimecast
    >>> run = regimecast.backtest(None, "garch", test=50, start="2018-01-01")
    >>> run.ledger.groupby("model").size().to_dict()
    {'garch': 50, 'last-close': 50}
    """

    ledger: pd.DataFrame
    scoreboard: Scoreboard
    failures: pd.DataFrame
    details: pd.DataFrame
    schedule: Schedule
    findings: Findings


def backtest(
    prices: Source | Market = None,
    models: Models = DEFAULT_MODELS,
    *,
    test: int | None = None,
    refit: int | None = None,
    horizon: int | Iterable[int] = 1,
    window: int | None = None,
    levels: float | Iterable[float] = RISK_LEVELS,
    rules: "Rules | None" = None,
    text: Texts = (),
    market_close: str | None = None,
    seed: int = 0,
    **evidence: Unpack[Evidence],
) -> Backtest:
    """Forecast each of the last bars from those before it, and score that beside the last close.

    Parameters
    ----------
    prices
        A path, a table, a Series of closes, or None for the embedded S&P 500 sample.
    models
        Names with settings, or your own forecasters: alone, in a list or under labels.
    test, refit, window
        The number of targets, the bars between fits, and the most bars that a fit sees.
    horizon
        N scores 1 to N bars ahead, and a list only those.
    levels
        The levels at which the value at risk is tested.
    rules, text, market_close
        For the model constrained.
    seed
        The seed of all random draws.
    **evidence
        The keywords of `regimecast.workflows.sources.Evidence`. Some model must use each.

    Examples
    --------
    >>> import regimecast
    >>> run = regimecast.backtest(None, "default", test=250, start="2015-01-01")
    >>> list(run.scoreboard.table["model"])
    ['last-close', 'default']
    """
    asked, checked_levels = make_forecasters(models), risk_levels(levels)
    market, asked = with_knowledge(
        load_market(prices, **evidence), asked, rules=rules, text=text, market_close=market_close
    )
    schedule = Schedule.of(
        len(market), test=test, horizon=horizon, refit=refit, window=window, seed=seed
    )
    return scored_walk(market, asked, schedule, checked_levels)[0]


def scored_walk(
    market: Market,
    models: Mapping[str, Model],
    schedule: Schedule,
    levels: tuple[float, ...] = RISK_LEVELS,
) -> tuple[Backtest, Mapping[str, RegimeRows]]:
    """Walk each model, for its scores and for any regimes that the schedule asks for."""
    run = record(market, models, schedule, levels)
    _report_failures(run, models.keys() - {LAST_CLOSE}, len(schedule.origins))
    strides = {horizon: schedule.origins_at(horizon).step for horizon in schedule.horizons}
    board = Scoreboard(run.ledger, run.given_open, levels, schedule.seed, strides)
    scored = Backtest(
        run.ledger,
        board,
        run.failures,
        run.details,
        schedule,
        market.findings,
        underlying=Underlying.of(market),
    )
    return scored, run.regimes


def _report_failures(run: Record, asked: set[str], origins: int) -> None:
    """Warn of each model that failed, or raise if none of those asked for ever worked."""
    counts = run.failures["model"].value_counts()
    first_failures = run.failures.drop_duplicates("model")
    messages = [
        f"{model} failed at {counts[model]:,} of {origins:,} origins: {reason}"
        for model, reason in zip(first_failures["model"], first_failures["reason"], strict=True)
    ]
    if asked and all(counts.get(model) == origins for model in asked):
        raise RegimecastError(messages[0])
    for message in messages:
        warnings.warn(message, RegimecastWarning, stacklevel=4)
