"""The two methods that most risk desks run. Both scale by the square root of time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regimecast.arguments import check_between, check_count
from regimecast.arrays import Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import Normal
from regimecast.distributions.simulated import Simulated
from regimecast.forecasters.garch import garch_variances
from regimecast.forecasters.protocol import EVERY, Step
from regimecast.forecasters.training import LEAST_RETURNS, LONGEST_WINDOW, training_returns
from regimecast.market.history import History


class _ByRootOfTime(ABC):
    """A fit whose forecast of any horizon is that of the next bar, stretched."""

    @abstractmethod
    def _next_bars(self, returns: Vector, origins: slice) -> Mixture:
        """Return a batch: from the origin, and after each of the returns that follow it."""

    @abstractmethod
    def advance_block(self, history: History, bars: int) -> None: ...

    def advance(self, history: History) -> None:
        self.advance_block(history, 1)

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        steps = self._steps(np.empty(0), range(1, horizon + 1), EVERY)
        return [step.member(0) for step in steps]

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        return self._steps(history.tail(bars).returns, horizons, origins)

    def _steps(self, returns: Vector, horizons: Sequence[int], origins: slice) -> list[Step]:
        first = self._next_bars(returns, origins)
        return [Step(first.scaled(math.sqrt(bars))) for bars in horizons]


@dataclass
class FittedHistoricalSimulation(_ByRootOfTime):
    returns: Vector
    window: int

    def advance_block(self, history: History, bars: int) -> None:
        self.returns = self._followed_by(history.tail(bars).returns)[-self.window :]

    def _followed_by(self, returns: Vector) -> Vector:
        return np.append(self.returns, returns[~np.isnan(returns)])

    def _next_bars(self, returns: Vector, origins: slice) -> Mixture:
        known = self._followed_by(returns)
        ends = np.cumsum(np.r_[len(self.returns), ~np.isnan(returns)])[origins]
        members = [Simulated(known[:end][-self.window :]).parts for end in ends]
        # A window that is still filling has fewer parts, so it gets some of no weight.
        parts = np.tile(members[-1], (len(members), 1, 1))
        parts[:, 0] = 0
        for padded, member in zip(parts, members, strict=True):
            padded[:, : member.shape[1]] = member
        return Mixture.of_parts(parts)


@dataclass(frozen=True)
class HistoricalSimulation:
    """The next return is one of the last `window`, smoothed so that it has a density."""

    window: int = 500
    uses: ClassVar[frozenset[str]] = frozenset()

    def __post_init__(self) -> None:
        check_count("window", self.window, 2 * LEAST_RETURNS, LONGEST_WINDOW)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedHistoricalSimulation:
        returns = training_returns("historical simulation", history)
        return FittedHistoricalSimulation(returns[~np.isnan(returns)][-self.window :], self.window)


@dataclass
class FittedRiskMetrics(_ByRootOfTime):
    variance: float
    decay: float

    def advance_block(self, history: History, bars: int) -> None:
        self.variance = float(self._variances(history.tail(bars).returns)[-1])

    def _variances(self, returns: Vector) -> Vector:
        reaction = 1 - self.decay
        return garch_variances(returns, (0, reaction, 0, self.decay), self.variance)

    def _next_bars(self, returns: Vector, origins: slice) -> Mixture:
        return Mixture(1, 0, np.sqrt(self._variances(returns)[origins, None]), Normal())


@dataclass(frozen=True)
class RiskMetrics:
    """A normal with no drift, whose variance is an exponential average of squared returns.

    For constant weights that equals w'Cw, where C is the same average of the holdings' products.
    """

    decay: float = 0.94
    uses: ClassVar[frozenset[str]] = frozenset()

    def __post_init__(self) -> None:
        check_between("decay", self.decay, 0.5, 0.9999)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedRiskMetrics:
        returns = training_returns("RiskMetrics", history)
        squares = returns[~np.isnan(returns)][::-1] ** 2
        variance = np.average(squares, weights=self.decay ** np.arange(len(squares)))
        return FittedRiskMetrics(float(variance), self.decay)
