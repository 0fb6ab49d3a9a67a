"""The one runner. It alone holds the future, and hands out history cut at each origin."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from regimecast.arrays import Matrix
from regimecast.evaluation.schedule import Schedule
from regimecast.forecasters.asking import block_steps_at, fit_at, is_given_open, steps_at
from regimecast.forecasters.protocol import Fitted, Model, Step, regimes_of
from regimecast.market.history import History
from regimecast.progress import report_progress

_MOST_ORIGINS, _MOST_STEPS = 1000, 10_000
"""In one block of forecasts, whose distributions are all held at once."""


class Timeline(Protocol):
    """What a walk needs of a market."""

    @property
    def revisions(self) -> Sequence[int]: ...

    def as_of(self, origin: int) -> History: ...


@dataclass(frozen=True)
class Stretch:
    """What a model said at consecutive origins, under one fit."""

    origins: range
    fitted: Fitted | None = None
    """It stands at the last of the origins until the walk goes on."""
    steps: Mapping[int, Step] = field(default_factory=dict)
    """By horizon. If the model forecasts blocks, each is a batch over `Schedule.scored_among`."""
    regimes: Matrix | None = None
    failure: Exception | None = None


def walk(
    market: Timeline,
    model: Model,
    schedule: Schedule,
    task: str = "Backtest",
    resume: Stretch | None = None,
) -> Iterator[Stretch]:
    """Fit and advance a model as the schedule says. A failure does not end the walk.

    Going on from the last stretch of an earlier walk gives what one walk would.
    """
    span = schedule.span(has_regimes=bool(regimes_of(model)))
    refits = refits_of(market, model, schedule)
    cuts = schedule.origins[:: min(_MOST_ORIGINS, _MOST_STEPS // len(schedule.horizons))]
    ends = [schedule.origins.stop, span.stop] if cuts else [span.stop]
    edges = sorted({*refits, *market.revisions, *cuts, *ends})
    walker = _Walker(market, model, schedule, frozenset(refits), resume)
    origin = span.start if resume is None else resume.origins.stop
    while origin < span.stop:
        report_progress(task, origin - span.start, len(span))
        stretch = walker.go(range(origin, edges[bisect_right(edges, origin)]))
        origin = stretch.origins.stop
        yield stretch
    report_progress(task, len(span), len(span))


def refits_of(market: Timeline, model: Model, schedule: Schedule) -> list[int]:
    """Return the origins at which a walk fits the model, other than after a repair."""
    span = schedule.span(has_regimes=bool(regimes_of(model)))
    return schedule.refits(span, not schedule.test and refits_seldom(market, model, schedule))


def refits_seldom(market: Timeline, model: Model, schedule: Schedule) -> bool:
    """Tell whether the model's regimes need fewer fits than its forecasts do."""
    if schedule.regimes_from is None or schedule.refit or schedule.window:
        return False
    ages_slowly = getattr(model, "ages_slowly", None)
    return bool(ages_slowly and ages_slowly(market.as_of(schedule.regimes_from)))


class _Walker:
    def __init__(
        self,
        market: Timeline,
        model: Model,
        schedule: Schedule,
        refits: frozenset[int],
        resume: Stretch | None,
    ) -> None:
        self._market, self._model, self._schedule, self._refits = market, model, schedule, refits
        self._fitted: Any = resume and resume.fitted
        self._first_bar = 0
        self._revision = market.as_of(resume.origins[-1]).revision if resume else 0
        self._in_step = resume is not None
        """Whether the fit has taken in every bar since it was made."""
        self._fit_failure: Exception | None = None

    def go(self, origins: range) -> Stretch:
        """Take as many of these origins as the model can at once. No refit falls among them."""
        try:
            history = self._reach(origins.start)
            # A fit that failed is not tried again before the schedule says so: fits can be slow.
            is_due = origins.start in self._refits or not (self._in_step or self._fit_failure)
            if is_due and getattr(self._model, "warm_starts_only", False):
                self._refit(history)
                if self._fit_failure:
                    self._advance(history)
            else:
                self._advance(history)
                if is_due:
                    self._refit(history)
            if self._fit_failure and (is_due or not self._in_step):
                origins, ahead = origins[:1], self._since_fit(history)
                regimes = self._advance_block(ahead, origins) if self._in_step else None
                return Stretch(origins, self._fitted, {}, regimes, self._fit_failure)
            forecasts = origins.start in self._schedule.origins
            if not hasattr(self._fitted, "forecast_block" if forecasts else "advance_block"):
                origins = origins[:1]
            last = history if len(origins) == 1 else self._market.as_of(origins[-1])
            ahead = self._since_fit(last)
            steps = self._steps(history, ahead, origins) if forecasts else {}
            return Stretch(origins, self._fitted, steps, self._advance_block(ahead, origins))
        except Exception as error:  # a user's own model may raise anything
            return Stretch(origins[:1], failure=error)

    def _reach(self, origin: int) -> History:
        history = self._market.as_of(origin)
        if history.revision != self._revision:
            self._revision, self._in_step, self._fit_failure = history.revision, False, None
        return history

    def _advance(self, history: History) -> None:
        if self._in_step:
            self._in_step = False
            self._fitted.advance(self._since_fit(history))
            self._in_step = True

    def _refit(self, history: History) -> None:
        """Fit afresh. If that fails, an earlier fit that is still in step serves later origins."""
        window = history.tail(self._schedule.window or len(history))
        # Regimes must not depend on whether forecasts were wanted before them.
        previous = None if len(history) - 1 == self._schedule.regimes_from else self._fitted
        try:
            self._fitted = fit_at(self._model, window, self._schedule.seed, previous)
        except Exception as error:
            self._fit_failure = error
        else:
            self._first_bar = len(history) - len(window)
            self._in_step, self._fit_failure = True, None

    def _steps(self, history: History, ahead: History, origins: range) -> dict[int, Step]:
        horizons, seed = self._schedule.horizons, self._schedule.seed
        if hasattr(self._fitted, "forecast_block"):
            return self._block_steps(ahead, origins)
        next_open = self._next_open(history) if is_given_open(self._fitted) else None
        steps = steps_at(self._fitted, history, horizons[-1], seed, next_open)
        return {horizon: steps[horizon - 1] for horizon in horizons}

    def _block_steps(self, ahead: History, origins: range) -> dict[int, Step]:
        schedule, steps = self._schedule, dict[int, Step]()
        block = self._fitted, ahead, len(origins) - 1
        for kept, group in groupby(schedule.horizons, partial(schedule.scored_among, origins)):
            horizons = list(group)
            if origins[kept]:
                found = block_steps_at(*block, horizons, schedule.seed, kept)
                steps.update(zip(horizons, found, strict=True))
        return steps

    def _advance_block(self, ahead: History, origins: range) -> Matrix | None:
        if not hasattr(self._fitted, "advance_block"):
            return None
        self._in_step = False
        regimes: Matrix | None = self._fitted.advance_block(ahead, len(origins) - 1)
        self._in_step = True
        return regimes

    def _next_open(self, history: History) -> float | None:
        """Return the next open in the origin's units. An unusable one counts as no gap."""
        following = self._market.as_of(len(history))
        gap = following.open[-1] / following.close[-2]
        if np.isfinite(gap):
            return history.last_close * float(gap)
        return None if np.isnan(history.open).all() else history.last_close

    def _since_fit(self, history: History) -> History:
        return history.tail(len(history) - self._first_bar) if self._first_bar else history
