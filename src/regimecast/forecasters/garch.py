"""GARCH baselines with Student-t shocks, fitted by maximum likelihood."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regimecast.arrays import Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import StudentT
from regimecast.distributions.simulated import Simulated
from regimecast.forecasters.garch_posterior import Posterior
from regimecast.forecasters.protocol import EVERY, Step
from regimecast.forecasters.training import training_returns
from regimecast.forecasters.volatility import Windowed
from regimecast.kernels.garch import follow_variances
from regimecast.market.history import History

_DRAWS_AT_ONCE = 100_000


def garch_variances(shocks: Vector, coefficients: Sequence[float], first: float) -> Vector:
    """Return the variance before each shock and after the last, from omega, alpha, gamma, beta."""
    omega, alpha, gamma, beta = coefficients
    row = np.array([[omega, alpha, alpha + gamma, beta]])
    return np.ravel(follow_variances(shocks, row, np.array([first])))


@dataclass
class FittedGarch:
    """Parameters under arch's names, in the units of a log return, and the next bar's variance."""

    mu: float
    omega: float
    alpha: float
    gamma: float
    beta: float
    nu: float
    variance: float
    paths: int

    def advance(self, history: History) -> None:
        self.advance_block(history, 1)

    def advance_block(self, history: History, bars: int) -> None:
        self.variance = float(self.variances_after(history.tail(bars).returns)[-1])

    def variances_after(self, returns: Vector) -> Vector:
        """Return the next bar's variance now and after each return. A missing one leaves it."""
        coefficients = self.omega, self.alpha, self.gamma, self.beta
        return garch_variances(returns - self.mu, coefficients, self.variance)

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        return [
            step.member(0)
            for step in self._steps(np.array([self.variance]), range(1, horizon + 1), rng)
        ]

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        return self._steps(self.variances_after(history.tail(bars).returns)[origins], horizons, rng)

    def simulate(self, horizon: int, paths: int, rng: np.random.Generator) -> Matrix:
        return np.transpose(next(self._paths(np.array([self.variance]), horizon, paths, rng))[0])

    def _steps(
        self, variances: Vector, horizons: Sequence[int], rng: np.random.Generator
    ) -> list[Step]:
        scales = np.sqrt(np.c_[variances] * (1 - 2 / self.nu))
        exact = [Step(Mixture(1.0, self.mu, scales, StudentT(self.nu)))] if 1 in horizons else []
        if not (later := horizons[len(exact) :]):
            return exact
        chunks = self._paths(variances, later[-1], self.paths, rng)
        parts = [
            Simulated(np.concatenate(each[:, np.subtract(later, 1)]), 1.0).parts for each in chunks
        ]
        stacked = np.concatenate(parts)
        return exact + [
            Step(Mixture.of_parts(stacked[at :: len(later)])) for at in range(len(later))
        ]

    def _paths(
        self, variances: Vector, horizon: int, paths: int, rng: np.random.Generator
    ) -> Iterator[Matrix]:
        """Yield cumulated returns, shape (origins, horizon, paths), for a few origins at a time."""
        shocks = rng.standard_t(self.nu, (horizon, paths)) * math.sqrt(1 - 2 / self.nu)
        growth = self.beta + (self.alpha + self.gamma * (shocks < 0)) * shocks**2
        # Given the shocks, each later variance is linear in the first.
        slope, floor = np.ones(shocks.shape), np.zeros(shocks.shape)
        for step in range(1, horizon):
            slope[step] = slope[step - 1] * growth[step - 1]
            floor[step] = floor[step - 1] * growth[step - 1] + self.omega
        at_once = max(_DRAWS_AT_ONCE // shocks.size, 1)
        for first in range(0, len(variances), at_once):
            later = floor + np.multiply.outer(variances[first : first + at_once], slope)
            yield np.cumsum(self.mu + shocks * np.sqrt(later), axis=1)


@dataclass(frozen=True)
class Garch(Windowed):
    """GARCH(1,1) with a constant mean."""

    uses: ClassVar[frozenset[str]] = frozenset()
    leverage: ClassVar[bool] = False

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedGarch:
        returns = training_returns("GARCH", history, self.window)
        unit = float(np.nanstd(returns))
        posterior = Posterior(returns / unit, states=1)
        found = posterior.unpack(posterior.mode(self.leverage))[0]
        omega, rise, fall, beta = found.coefficients[0].tolist()
        variance = float(found.variances(returns / unit, found.first_variances)[0, -1]) * unit**2
        moments = found.mean * unit, omega * unit**2
        return FittedGarch(*moments, rise, fall - rise, beta, found.dof, variance, self.paths)


@dataclass(frozen=True)
class GjrGarch(Garch):
    """GARCH in which a fall may raise the variance more than a rise does."""

    leverage: ClassVar[bool] = True
