"""The textbook rival: a GJR-GARCH for each holding, dynamic correlations and Student-t shocks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from regimecast.arrays import Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import StudentT
from regimecast.errors import RegimecastError
from regimecast.forecasters.garch import GjrGarch, garch_variances
from regimecast.forecasters.portfolio.correlation import DynamicCorrelation
from regimecast.forecasters.portfolio.holdings import LEAST_VOLATILITY, holdings_of, own_fits
from regimecast.forecasters.protocol import EVERY, Step
from regimecast.forecasters.training import training_returns
from regimecast.market.history import Constituents, History

_TEXTBOOK = 0.03, 0.1, 0.9


class Margins(NamedTuple):
    """The GJR-GARCH parameters of each holding."""

    mu: Vector
    omega: Vector
    alpha: Vector
    gamma: Vector
    beta: Vector

    def variances(self, returns: Matrix, first: Vector) -> Matrix:
        """Return the variances before each of n bars and after the last."""
        columns = zip((returns - self.mu).T, zip(*self[1:], strict=True), first, strict=True)
        return np.column_stack([garch_variances(*each) for each in columns])


@dataclass
class FittedDccGarch:
    margins: Margins
    variances: Vector
    correlation: DynamicCorrelation
    weights: Vector
    """Zero for a holding that had no price at the fit."""
    dof: float

    def advance(self, history: History) -> None:
        self.advance_block(history, 1)

    def advance_block(self, history: History, bars: int) -> None:
        variances, shocks = self._read(holdings_of(history.tail(bars)).returns)
        self.variances = variances[-1]
        self.correlation = self.correlation.run(shocks, np.zeros(variances.shape))[1]

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        means, variances = self.moments(np.empty((0, len(self.weights))), horizon)
        return [self._step(*each) for each in zip(means[:, 0], variances[:, 0], strict=True)]

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        returns = holdings_of(history.tail(bars)).returns
        means, variances = (each[:, origins, None] for each in self.moments(returns, horizons[-1]))
        return [self._step(means[h - 1], variances[h - 1]) for h in horizons]

    def moments(self, returns: Matrix, horizon: int) -> tuple[Matrix, Matrix]:
        """Return the mean and variance of the log return, by horizon and by origin.

        Beyond one bar, variances and correlations revert as Engle and Sheppard have them.
        """
        margins, correlation = self.margins, self.correlation
        own, shocks = self._read(returns)
        means, variances = np.empty((2, horizon, len(own)))
        for step in range(horizon):
            exposures = self.weights * np.sqrt(own)
            now = correlation.run(shocks, exposures)[0]
            usual = np.vecdot(exposures @ correlation.long_run, exposures)
            lasting = (correlation.reaction + correlation.decay) ** step
            variances[step] = usual + lasting * (now - usual)
            means[step] = (margins.mu + own / 2) @ self.weights - variances[step] / 2
            own = margins.omega + (margins.alpha + margins.gamma / 2 + margins.beta) * own
        return means.cumsum(axis=0), variances.cumsum(axis=0)

    def _read(self, returns: Matrix) -> tuple[Matrix, Matrix]:
        variances = self.margins.variances(returns, self.variances)
        shocks = (returns - self.margins.mu) / np.sqrt(variances[:-1])
        return variances, np.where(self.weights != 0, shocks, np.nan)

    def _step(self, mean: Vector, variance: Vector) -> Step:
        return Step(_student(mean, variance, self.dof))


@dataclass(frozen=True)
class DccGarch:
    """Fitted in stages: the margins, the correlations, and the tails of the portfolio's return."""

    window: int = 6000
    uses: ClassVar[frozenset[str]] = frozenset()
    warm_starts_only: ClassVar[bool] = True

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedDccGarch:
        history = history.tail(self.window)
        outcomes, holdings = training_returns("DCC-GARCH", history), holdings_of(history)
        returns = holdings.returns
        margins, usual = _fit_margins(holdings, returns, rng)
        weights = holdings.weights * ~np.isnan(returns).all(axis=0)
        variances = margins.variances(returns, usual)
        shocks = (returns - margins.mu) / np.sqrt(variances[:-1])
        correlation = DynamicCorrelation.fit(shocks, np.abs(weights) * np.sqrt(usual))
        fitted = FittedDccGarch(margins, usual, correlation, weights, np.inf)
        means, spreads = (each[0, :-1, None] for each in fitted.moments(returns, 1))

        def cost(inverse: float) -> float:
            return -float(np.nansum(_student(means, spreads, 1 / inverse).log_density(outcomes)))

        tails = minimize_scalar(cost, bounds=(0.005, 0.45), options={"xatol": 2e-3})
        fitted.advance_block(history, len(history))
        return replace(fitted, dof=1 / float(tails.x))


def _student(mean: Matrix | Vector, variance: Matrix | Vector, dof: float) -> Mixture:
    return Mixture(1, mean, np.sqrt(variance * (1 - 2 / dof)), StudentT(dof))


def _fit_margins(
    holdings: Constituents, returns: Matrix, rng: np.random.Generator
) -> tuple[Margins, Vector]:
    """Return them with the usual variances. One not fitted takes the median dynamics."""
    counts = np.maximum((~np.isnan(returns)).sum(axis=0), 1)
    usual = np.maximum(np.nansum(returns**2, axis=0) / counts, LEAST_VOLATILITY**2)
    found = {}
    for number in own_fits(holdings):
        with suppress(RegimecastError):
            fit = GjrGarch().fit(holdings.history(number), rng)
            found[number] = fit.mu, fit.omega, fit.alpha, fit.gamma, fit.beta
    alpha, gamma, beta = np.median([row[2:] for row in found.values()] or [_TEXTBOOK], axis=0)
    beta = min(beta, 0.995 - alpha - gamma / 2)
    table = np.tile([0, 0, alpha, gamma, beta], (len(usual), 1))
    table[:, 1] = usual * (1 - alpha - gamma / 2 - beta)
    for number, row in found.items():
        table[number] = row
    return Margins(*table.T), usual
