"""The record of a walk: every forecast beside what then happened."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regimecast.arrays import Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.evaluation.regime_rows import RegimeRows, follow
from regimecast.evaluation.risk import RISK_LEVELS, risk_columns
from regimecast.evaluation.schedule import Schedule
from regimecast.evaluation.walk import Stretch, refits_seldom, walk
from regimecast.forecasters.asking import is_given_open
from regimecast.forecasters.naive import LastClose
from regimecast.forecasters.protocol import QUANTILES, Model, Step, regimes_of
from regimecast.market.market import Market

LAST_CLOSE = "last-close"
CLOSE_AT_OPEN = "close=open"
_FIGURES = ["forecast_close", "p_up", *QUANTILES, "pit", "log_score", "crps"]
COLUMNS = ["origin", "target", "horizon", "model", "close", "actual_close", *_FIGURES]
"""The value at risk and the expected shortfall at each level follow these."""
_STEPS_SCORED_AT_ONCE = 500


@dataclass(frozen=True)
class Record:
    """All that a run leaves behind."""

    ledger: pd.DataFrame
    """One row for each model, origin and horizon. A failed forecast leaves its figures empty."""
    details: pd.DataFrame
    """Row for row with the ledger: origin, horizon, model, volatility, and `Step.details`."""
    failures: pd.DataFrame
    """One row for each origin at which a model failed: model, origin, reason."""
    given_open: frozenset[str]
    """The models that were told the next bar's open."""
    regimes: Mapping[str, RegimeRows] = field(default_factory=dict)
    """Of the models that have them, if the schedule asked for them."""


def record(
    market: Market,
    models: Mapping[str, Model],
    schedule: Schedule,
    levels: Sequence[float] = RISK_LEVELS,
) -> Record:
    """Walk each model forward, beside a naive baseline that has the same information."""
    for label in {LAST_CLOSE, CLOSE_AT_OPEN} & models.keys():
        if models[label] != LastClose(given_open=label == CLOSE_AT_OPEN):
            raise RegimecastError(f"the label {label} is kept for the naive baseline")
    outcomes = _outcomes(market, schedule)

    def run(label: str, model: Model) -> Record:
        if not refits_seldom(market, model, schedule):
            return walked(label, model, schedule)
        rows = follow(market, model, replace(schedule, test=0))
        scored = walked(label, model, replace(schedule, regimes_from=None))
        return replace(scored, regimes={label: rows})

    def walked(label: str, model: Model, schedule: Schedule) -> Record:
        own, with_regimes = _ModelLedger(schedule, outcomes, levels), []
        first = schedule.regimes_from if regimes_of(model) else None
        for stretch in walk(market, model, schedule, f"Backtest of {label}"):
            own.enter(stretch)
            if first is not None and stretch.origins.start >= first:
                with_regimes.append(replace(stretch, steps={}))
        regimes = {label: RegimeRows.of(with_regimes)} if with_regimes else {}
        return replace(own.closed(label, market.dates), regimes=regimes)

    runs = [run(*named) for named in {LAST_CLOSE: LastClose(), **models}.items()]
    if CLOSE_AT_OPEN not in models and any(each.given_open for each in runs):
        runs.append(run(CLOSE_AT_OPEN, LastClose(given_open=True)))
    return Record(
        pd.concat([each.ledger for each in runs], ignore_index=True),
        pd.concat([each.details for each in runs], ignore_index=True),
        pd.concat([each.failures for each in runs], ignore_index=True),
        frozenset(label for each in runs for label in each.given_open),
        {label: rows for each in runs for label, rows in each.regimes.items()},
    )


def _outcomes(market: Market, schedule: Schedule) -> pd.DataFrame:
    """Return the rows of each horizon in turn, with prices in the units of the origin."""
    pairs = [(origin, h) for h in schedule.horizons for origin in schedule.origins_at(h)]
    origins, horizons = np.array(pairs).T
    realised = np.array([market.realised(origin, origin + h) for origin, h in pairs])
    close, quoted = market.closes[origins], market.closes[origins + horizons]
    repaired = close * np.exp(realised)
    columns = {
        "bar": origins,
        "realised": realised,
        "origin": market.dates[origins],
        "target": market.dates[origins + horizons],
        "horizon": horizons,
        "close": np.where(close > 0, close, np.nan),
        "actual_close": np.where(np.isclose(repaired, quoted, 1e-12, 0), quoted, repaired),
    }
    return pd.DataFrame(columns)


class _ModelLedger:
    """One model's figures, row for row with the outcomes."""

    def __init__(self, schedule: Schedule, outcomes: pd.DataFrame, levels: Sequence[float]) -> None:
        self._schedule, self._outcomes, self._levels = schedule, outcomes, levels
        self._names = [*_FIGURES, *(name for level in levels for name in risk_columns(level))]
        self._realised = outcomes["realised"].to_numpy()
        self._figures = np.full((len(self._names), len(outcomes)), np.nan)
        self._details: dict[str, NDArray[Any]] = defaultdict(
            lambda: np.full(len(outcomes), np.nan, object)
        )
        """A user's own may be text."""
        self._details["volatility"] = np.full(len(outcomes), np.nan)
        self._waiting: dict[int, dict[int, Step]] = {horizon: {} for horizon in schedule.horizons}
        """Single steps by horizon and row. They score far faster together."""
        self._first_rows = outcomes.index.to_series().groupby(outcomes["horizon"]).min().to_dict()
        self._failures: dict[int, str] = {}
        self._given_open = False

    def enter(self, stretch: Stretch) -> None:
        self._given_open |= is_given_open(stretch.fitted)
        if stretch.failure is not None and stretch.origins.start in self._schedule.origins:
            self._failures[stretch.origins.start] = _reason(stretch.failure)
        for horizon, step in stretch.steps.items():
            self._enter_step(stretch.origins, horizon, step)

    def closed(self, label: str, dates: pd.DatetimeIndex) -> Record:
        for waiting in self._waiting.values():
            self._score_waiting(waiting)
        figures = dict(zip(self._names, self._figures, strict=True))
        figures["forecast_close"] = self._outcomes["close"].to_numpy() * np.exp(
            figures["forecast_close"]
        )
        order = np.lexsort((self._outcomes["horizon"], self._outcomes["bar"]))
        rows = self._outcomes.assign(model=label, **figures)
        keys = rows[["origin", "horizon", "model"]]
        details = pd.DataFrame(self._details).drop(columns=keys.columns, errors="ignore")
        reasons = pd.Series(list(self._failures.values()), dtype="str")
        return Record(
            rows[COLUMNS + self._names[len(_FIGURES) :]].iloc[order],
            keys.join(details.infer_objects()).iloc[order],
            pd.DataFrame(
                {"model": label, "origin": dates[list(self._failures)], "reason": reasons}
            ),
            frozenset([label] if self._given_open else []),
        )

    def _enter_step(self, origins: range, horizon: int, step: Step) -> None:
        scored = self._schedule.origins_at(horizon)
        made = origins[self._schedule.scored_among(origins, horizon)]
        kept = slice(bisect_left(made, scored.start), bisect_left(made, scored.stop))
        if not made[kept]:
            return
        row = self._first_rows[horizon] + scored.index(made[kept][0])
        if step.is_batch:
            self._score(list(range(row, row + len(made[kept]))), step.member(kept))
            return
        self._waiting[horizon][row] = step
        if len(self._waiting[horizon]) == _STEPS_SCORED_AT_ONCE:
            self._score_waiting(self._waiting[horizon])

    def _score_waiting(self, waiting: dict[int, Step]) -> None:
        for places, step in Step.batched(list(waiting.values())):
            self._score(list(waiting)[places], step)
        waiting.clear()

    def _score(self, rows: list[int], step: Step) -> None:
        scores = _scores(step, self._realised[rows])
        figures = [*step.summary(), *scores, *step.losses(self._levels)]
        for column, values in zip(self._figures, figures, strict=True):
            column[rows] = values
        for name, values in {**step.details, "volatility": step.volatility}.items():
            self._details[name][rows] = values


def _scores(step: Step, outcomes: Vector) -> Matrix:
    """Return the PIT, the log score and the CRPS, a row each."""
    distribution, known = step.distribution, ~np.isnan(outcomes)
    if distribution is None:
        return np.full((3, 1), np.nan)
    x = np.where(known, outcomes, 0.0) if step.is_batch else float(np.nan_to_num(outcomes[0]))
    scores = np.reshape(
        [distribution.cdf(x), distribution.log_density(x), distribution.crps(x)], (3, -1)
    )
    return np.where(known, scores, np.nan)


def _reason(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, RegimecastError) else f"{type(error).__name__}: {text}"
