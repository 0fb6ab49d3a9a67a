"""The posterior of one GJR-GARCH recursion, or of several that a hidden chain switches among."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, softmax

from regimecast.arrays import Mask, Matrix, Vector
from regimecast.bfgs import minimise
from regimecast.distributions.shapes import log_peak
from regimecast.forecasters.regime_chain import from_any_state, one_sequence
from regimecast.kernels import passes
from regimecast.kernels.garch import BETA, OMEGA, backpropagate, follow_variances

_BACKCAST_WEIGHTS = 0.94 ** np.arange(75)
"""On the first squared shocks, for the variance before them, as in arch."""
_STAYS, _SWITCHES = 200.0, 1.0
"""The transitions that a Dirichlet prior adds to each cell, so that regimes last."""
_FLOOR_BY_UNCHANGED = 0.5
"""The least variance, as a share of the data's, for each share of unchanged closes."""
_DOF_BY_FLOOR = 4
"""The least dof rises with that floor: near 2, any variance allows a spike at zero."""
_TOLERANCE = 0.01
"""A search ends within about this many standard errors of the mode."""
_LEVEL_RANGE = 2.0
"""Where the prior puts the log of the wildest state's long-run variance over the calmest one's."""


class _Coordinate(NamedTuple):
    """A parameter of the search, which works on returns of unit variance."""

    start: float
    low: float
    high: float
    error: float
    """Roughly its standard error on a single bar, by which the search scales it."""


_SHARED = (_Coordinate(0, -1, 1, 1), _Coordinate(1 / 8, 1 / 500, 1 / 2.05, 0.6))
"""The mean, and one over the degrees of freedom."""
_OWN = (
    _Coordinate(0, -8, 8, 8),  # the log of the long-run variance
    _Coordinate(3.5, 0.01, 9, 12),  # minus the log of one less the persistence
    _Coordinate(0.08, 0, 1, 0.5),  # the share of the persistence that reacts to the last shock
    _Coordinate(0.7, 0, 1, 4),  # the share of that reaction that is to falls
)
_OWN_PRIOR_DEVIATIONS = np.array([0.3, 0.3, 0.03, 0.2])
"""Of each state's own coordinates about the mean over states. One state thus has no prior."""
_SWITCH = _Coordinate(-5, -12, 0, 15)
"""The log odds of a switch against staying."""


class GarchParameters(NamedTuple):
    mean: float
    dof: float
    coefficients: Matrix
    """A row a state: omega, the reactions to a rise and to a fall, and beta."""
    backcast: float

    @property
    def first_variances(self) -> Vector:
        return self.coefficients @ _first_variance_terms(self.backcast)

    def variances(self, returns: Vector, first: Vector) -> Matrix:
        """Return each state's variance for each return and for the next, shape (states, n + 1)."""
        return follow_variances(returns - self.mean, self.coefficients, first)

    def log_densities(self, returns: Vector, variances: Matrix) -> Matrix:
        """Return a table of states by bars, with 0 for a bar that says nothing of the state."""
        spreads = variances[:, :-1] * (self.dof - 2)
        log_peaks = log_peak(np.asarray(self.dof)) + np.log(self.dof / spreads) / 2
        tails = (self.dof + 1) / 2 * np.log1p((returns - self.mean) ** 2 / spreads)
        return np.where(_informative(returns, len(variances)), log_peaks - tails, 0)


class Posterior:
    """The log posterior of returns of about unit variance, over the coordinates of the search."""

    def __init__(self, returns: Vector, states: int) -> None:
        self._returns, self._states = returns, states
        self.informative = _informative(returns, states)
        first = (returns - np.nanmean(returns))[~np.isnan(returns)][: len(_BACKCAST_WEIGHTS)]
        self._backcast = float(np.average(first**2, weights=_BACKCAST_WEIGHTS[: len(first)]))
        # One state does score the unchanged closes, and a floor keeps it from collapsing on them.
        self._floor = _FLOOR_BY_UNCHANGED * float(np.mean(returns[self.informative] == 0))
        self._switches = ~np.eye(states, dtype=bool)
        self._own = slice(len(_SHARED), len(_SHARED) + len(_OWN) * states)
        self._prior_offsets = np.zeros((states, len(_OWN)))
        self._prior_offsets[:, 0] = (np.arange(states) - (states - 1) / 2) / max(states - 1, 1)
        self._prior_offsets *= _LEVEL_RANGE

    def mode(self, leverage: bool = True) -> Vector:
        """Search in coordinates that are about equally well known."""
        layout = [*_SHARED, *_OWN * self._states, *[_SWITCH] * int(self._switches.sum())]
        start, low, high, errors = np.array(layout).T
        start[self._own] += self._prior_offsets.ravel()
        if not leverage:
            leans = slice(self._own.start + len(_OWN) - 1, self._own.stop, len(_OWN))
            start[leans] = low[leans] = high[leans] = 0.5
        high[1] = 1 / (1 / high[1] + _DOF_BY_FLOOR * self._floor)
        errors /= np.sqrt(self.informative.sum())

        def cost(scaled: Vector) -> tuple[float, Vector]:
            value, gradient = self.value_and_gradient(start + scaled * errors)
            return -value, -gradient * errors

        bounds = (low - start) / errors, (high - start) / errors
        found = minimise(cost, len(start), _TOLERANCE, *bounds)[0]
        return np.asarray(np.clip(start + found * errors, low, high))

    def unpack(self, point: Vector) -> tuple[GarchParameters, Matrix]:
        """Return the recursions and the transition matrix that a point stands for."""
        level, memory, share, lean = point[self._own].reshape(self._states, -1).T
        persistence = -np.expm1(-memory)
        reaction = 2 * persistence * share
        columns = np.exp(level - memory), reaction * (1 - lean), reaction * lean
        coefficients = np.column_stack([*columns, persistence * (1 - share)])
        coefficients[:, OMEGA] += self._floor * (1 - coefficients[:, BETA])
        log_odds = np.zeros(self._switches.shape)
        log_odds[self._switches] = point[self._own.stop :]
        found = GarchParameters(float(point[0]), 1 / float(point[1]), coefficients, self._backcast)
        return found, softmax(log_odds, axis=1)

    def value_and_gradient(self, point: Vector) -> tuple[float, Vector]:
        """The gradient is that of the log densities, weighted by the smoothed states."""
        found, transitions = self.unpack(point)
        variances = found.variances(self._returns, found.first_variances)
        table = found.log_densities(self._returns, variances)
        log_likelihood, posterior, expected_counts = _smoothed(transitions, table)
        d_mean, d_dof, d_coefficients = self._slopes(found, variances, posterior)

        d_coefficients[:, BETA] -= self._floor * d_coefficients[:, OMEGA]
        own = point[self._own].reshape(self._states, -1)
        gaps = (own - own.mean(axis=0) - self._prior_offsets) / _OWN_PRIOR_DEVIATIONS
        d_own = _own_slopes(own, d_coefficients) - gaps / _OWN_PRIOR_DEVIATIONS
        prior_counts = np.where(self._switches, _SWITCHES, _STAYS)
        counts = expected_counts + prior_counts
        d_log_odds = counts - counts.sum(axis=1, keepdims=True) * transitions
        log_prior = np.vdot(prior_counts, np.log(transitions)) - np.vdot(gaps, gaps) / 2
        gradient = np.r_[d_mean, -d_dof * found.dof**2, d_own.ravel(), d_log_odds[self._switches]]
        return log_likelihood + float(log_prior), gradient

    def _slopes(
        self, found: GarchParameters, variances: Matrix, posterior: Matrix
    ) -> tuple[float, float, Matrix]:
        """Return the log-likelihood's derivatives by the mean, the dof and the coefficients."""
        dof, shocks = found.dof, self._returns - found.mean
        scored, weights = np.where(self.informative, shocks, 0), posterior * self.informative
        spreads = variances[:, :-1] * (dof - 2)
        pulls = weights * (dof + 1) / (spreads + scored**2)
        excess = pulls * scored**2 - weights
        d_variances = excess / (2 * variances[:, :-1])
        slopes = backpropagate(shocks, found.coefficients, variances, d_variances)
        d_coefficients, d_first, d_shift = slopes
        d_coefficients += np.outer(d_first, _first_variance_terms(found.backcast))
        d_peak = weights.sum() * (digamma((dof + 1) / 2) - digamma(dof / 2))
        d_tails = excess.sum() / (dof - 2) - np.vdot(weights, np.log1p(scored**2 / spreads))
        return (pulls @ scored).sum() - d_shift, (d_peak + d_tails) / 2, d_coefficients


def _smoothed(transitions: Matrix, table: Matrix) -> tuple[float, Matrix, Matrix]:
    """Return the log-likelihood, each state's probabilities, and the expected transitions."""
    if len(table) == 1:  # plain GARCH, which need not wait for a pass to be compiled
        return float(table.sum()), np.ones(table.shape), np.zeros((1, 1))
    found = passes.smooth(from_any_state(transitions), table, one_sequence(table), np.ones(1))
    return found.log_likelihood, found.posterior, found.transitions


def _own_slopes(own: Matrix, d_coefficients: Matrix) -> Matrix:
    """Carry derivatives by the coefficients back through `Posterior.unpack`."""
    (level, memory, share, lean), (d_omega, d_rise, d_fall, d_beta) = own.T, d_coefficients.T
    decay = np.exp(-memory)
    d_level, d_reaction = d_omega * np.exp(level) * decay, 2 * (d_rise + lean * (d_fall - d_rise))
    d_memory = decay * (d_beta + share * (d_reaction - d_beta)) - d_level
    d_share, d_lean = d_reaction - d_beta, 2 * share * (d_fall - d_rise)
    return np.column_stack([d_level, d_memory, (1 - decay) * d_share, (1 - decay) * d_lean])


def _first_variance_terms(backcast: float) -> Vector:
    """Return what the coefficients multiply at the start, where a fall is as likely as a rise."""
    return np.array([1, backcast / 2, backcast / 2, backcast])


def _informative(returns: Vector, states: int) -> Mask:
    """One state among several would collapse on the unchanged closes of a thin stock."""
    return np.asarray(~np.isnan(returns) & ((returns != 0) | (states == 1)))
