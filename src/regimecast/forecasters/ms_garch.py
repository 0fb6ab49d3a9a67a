"""Markov-switching GJR-GARCH with Student-t shocks, after Haas, Mittnik and Paolella (2004).

Each state runs its own recursion on the returns that were seen, so the likelihood is a table of
densities for the ordinary forward pass. The states share the mean and the degrees of freedom.

Any state's recursion can reach any volatility, so the calmest state on average may well be the
likeliest in a crash. So the regimes are bands of the volatility, unless states are asked for.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import ClassVar

import numpy as np
import pandas as pd

from regimecast.arguments import check_count
from regimecast.arrays import Indices, Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import StudentT
from regimecast.distributions.simulated import Simulated
from regimecast.forecasters.bands import PastVolatility, VolatilityBands
from regimecast.forecasters.garch_posterior import GarchParameters, Posterior
from regimecast.forecasters.protocol import EVERY, Step
from regimecast.forecasters.regime_chain import RegimeChain, from_any_state
from regimecast.forecasters.regime_names import held_labels, regime_names
from regimecast.forecasters.state_order import calmest_first
from regimecast.forecasters.training import LEAST_VARIANCE_SHARE, training_returns
from regimecast.forecasters.volatility import Windowed, steps_ahead
from regimecast.kernels.garch import OMEGA, step_paths
from regimecast.market.history import History

_MOST_STATES = 5


_Noise = tuple[Vector, Vector]
"""One step's draws for all paths, as `step_paths` takes them. The origins of a block share them."""


@dataclass
class FittedMsGarch(RegimeChain):
    parameters: GarchParameters
    variances: Vector
    """Each state's, for the bar after the origin."""
    unchanged: float
    """The chance of an unchanged close, which no state explains."""
    paths: int
    bands: VolatilityBands | None = None
    """Without them, the regimes are the states."""

    @property
    def transitions(self) -> pd.DataFrame | None:
        """Bands have none of their own, so a result counts the changes of their labels."""
        return None if self.bands else super().transitions

    def advance_block(self, history: History, bars: int) -> Matrix:
        return self._regimes(*self.take_in(history, bars))

    def smooth_regimes(self, history: History) -> tuple[Matrix, Indices | None]:
        variances = self.parameters.variances(history.returns, self.parameters.first_variances)
        states, path = self._smooth(self.parameters.log_densities(history.returns, variances))
        return self._regimes(states, variances.T[1:]), None if self.bands else path

    def regime_odds(self, horizon: int, rng: np.random.Generator) -> Matrix:
        if self.bands is None:
            return super().regime_odds(horizon, rng)
        steps = self._walk(self._noise(horizon, self.paths, rng))
        logs = (
            np.log(variances[np.arange(self.paths), states]) / 2 for _, states, variances in steps
        )
        return np.array([self.bands.probabilities(each, 1 / self.paths) for each in logs])

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        first = self._next_bar(self.probabilities, self.variances)
        return steps_ahead(Step(first), self, horizon, self.paths, rng)

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        probabilities, variances = (each[origins] for each in replace(self).take_in(history, bars))
        steps = [Step(self._next_bar(probabilities, variances))] if 1 in horizons else []
        if not (later := horizons[len(steps) :]):
            return steps
        noise, parts = list(self._noise(later[-1], self.paths, rng)), []
        for chances, first in zip(probabilities, variances, strict=True):
            draws = replace(self, probabilities=chances, variances=first)._cumulated(noise)
            parts.append(Simulated(draws[np.subtract(later, 1)], 1.0).parts)
        return steps + [Step(Mixture.of_parts(each)) for each in np.stack(parts, axis=1)]

    def simulate(self, horizon: int, paths: int, rng: np.random.Generator) -> Matrix:
        return self._cumulated(self._noise(horizon, paths, rng)).T

    def _noise(self, horizon: int, paths: int, rng: np.random.Generator) -> Iterator[_Noise]:
        dof = self.parameters.dof
        for _ in range(horizon):
            switches, shocks = rng.random(paths), rng.standard_t(dof, paths) * np.sqrt(1 - 2 / dof)
            yield switches, np.where(rng.random(paths) < self.unchanged, np.nan, shocks)

    def _walk(self, noise: Iterable[_Noise]) -> Iterator[tuple[Vector, Indices, Matrix]]:
        """Yield each step's shocks, and the states and variances, which the next step rewrites."""
        mean, _, coefficients, _ = self.parameters
        # All paths leave one row for the first bar, which holds that bar's chances.
        thresholds = (self.probabilities @ self.transition_matrix)[None].cumsum(axis=1)
        later_thresholds, paths = self.transition_matrix.cumsum(axis=1), None
        for switches, draws in noise:
            count = len(draws)
            paths = paths or (np.zeros(count, np.int64), np.tile(self.variances, (count, 1)))
            shocks = np.empty(count)
            step_paths(coefficients, thresholds, switches, draws, -mean, *paths, shocks)
            thresholds = later_thresholds
            yield shocks, *paths

    def _cumulated(self, noise: Iterable[_Noise]) -> Matrix:
        """Return the log returns from the origin, a row a step."""
        returns = (self.parameters.mean + shocks for shocks, _, _ in self._walk(noise))
        return np.array(list(accumulate(returns)))

    def _regimes(self, states: Matrix, variances: Matrix) -> Matrix:
        return self.bands.probabilities(np.log(variances) / 2, states) if self.bands else states

    def take_in(self, history: History, bars: int) -> tuple[Matrix, Matrix]:
        """Advance, and return the probabilities and the variances at each origin from the old."""
        returns = history.returns[len(history) - bars :]
        variances = self.parameters.variances(returns, self.variances)
        self.variances = variances[:, -1].copy()
        return self._filter(self.parameters.log_densities(returns, variances)), variances.T

    def _next_bar(self, probabilities: Matrix, variances: Matrix) -> Mixture:
        """Return one distribution or a batch. A narrow last part is the unchanged close."""
        mean, dof, *_ = self.parameters
        weights = probabilities @ self.transition_matrix
        narrow = LEAST_VARIANCE_SHARE * variances.min(axis=-1, keepdims=True)
        return Mixture(
            np.concatenate([weights * (1 - self.unchanged), 0 * narrow + self.unchanged], axis=-1),
            np.append(np.full(weights.shape[-1], mean), 0),
            np.sqrt(np.concatenate([variances, narrow], axis=-1) * (1 - 2 / dof)),
            StudentT(dof),
        )


@dataclass(frozen=True)
class MsGarch(Windowed):
    """Switch among several GJR-GARCH recursions by a hidden chain.

    Parameters
    ----------
    window
        The most bars that a fit reads.
    paths
        Paths drawn for the steps after the first.
    states
        From 1 to 5. With one, this is GJR-GARCH and has no regimes.
    bands
        Whether the regimes are as many bands of the volatility, or the chain's own states.

    Examples
    --------
    >>> MsGarch(states=2).regimes
    ('calm', 'stress')
    """

    states: int = 3
    bands: bool = True

    uses: ClassVar[frozenset[str]] = frozenset()
    warm_starts_only: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("states", self.states, most=_MOST_STATES)

    @property
    def regimes(self) -> tuple[str, ...]:
        return regime_names(self.states)

    def label(self, probabilities: Matrix, history: History) -> Indices:
        return held_labels(probabilities) if self.bands else probabilities.argmax(axis=1)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedMsGarch:
        returns = training_returns("ms-garch", history, self.window)
        history, unit = history.tail(len(returns)), float(np.nanstd(returns))
        posterior = Posterior(returns / unit, self.states)
        (mean, dof, coefficients, backcast), transitions = posterior.unpack(posterior.mode())
        unchanged = 1 - posterior.informative.sum() / np.count_nonzero(~np.isnan(returns))

        def at_start(order: Indices) -> FittedMsGarch:
            scaled = coefficients[order] * np.where(np.arange(4) == OMEGA, unit**2, 1)
            found = GarchParameters(mean * unit, dof, scaled, backcast * unit**2)
            start, matrix = from_any_state(transitions).start, transitions[np.ix_(order, order)]
            return FittedMsGarch(
                self.regimes, matrix, start, found, found.first_variances, unchanged, self.paths
            )

        fitted = at_start(np.arange(self.states))
        if not self.bands:
            weights, earlier = fitted.smooth_regimes(history)[0], None
            if isinstance(previous, FittedMsGarch):
                earlier = previous.smooth_regimes(history)[0]
            fitted = at_start(calmest_first(weights, returns, earlier))
        states, variances = fitted.take_in(history, len(history))
        if self.bands and self.regimes:
            logs = (states * np.log(variances)).sum(axis=1) / 2
            fitted.bands = PastVolatility.of(logs).bands(self.states)
        return fitted
