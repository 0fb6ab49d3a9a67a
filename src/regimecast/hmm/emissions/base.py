"""What each state emits: a few members to write, and all that follows from them."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.errors import RegimecastError
from regimecast.hmm.gradient import maximise
from regimecast.hmm.parameters import Values
from regimecast.hmm.parts import Part, Sums
from regimecast.hmm.sequences import Sequences
from regimecast.kernels.chain import Chain

Accumulate = Callable[[Matrix], tuple[Vector, Sums]]
"""Turns posteriors, shape (states, rows), into each state's expected rows and the statistics."""

NO_REGRESSORS = "only an AutoregressiveHMM takes regressors; covariates of the moves are inputs"
_DRAWS = 50_000


class Emission(Part):
    """The distribution of a row in each state. Subclass it to make a new kind of model.

    Write `parameters`, `log_density` and `sample`, which read the present values from
    `self.values`. Add `statistics` and `m_step` if there is a closed form: without them each step
    follows a numerical gradient. `moments`, `cdf` and `distribution` come from simulation unless
    you give them. Rows with no value never reach the emission, and a row that lacks only some is
    refused unless `handles_missing` is set.

    Parameters
    ----------
    states : int
        The number of hidden states.
    features : int
        The number of columns of X.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.hmm import BaseHMM, Emission, Kind, Parameter
    >>> class Exponential(Emission):
    ...     def parameters(self):
    ...         return {"scales_": Parameter("e", Kind.POSITIVE, (self.states, self.features))}
    ...     def log_density(self, X):
    ...         scales = self.values["scales_"]
    ...         return -np.log(scales).sum(axis=1, keepdims=True) - (1 / scales) @ X.T
    ...     def sample(self, states, rng):
    ...         return rng.exponential(self.values["scales_"][states])
    >>> class ExponentialHMM(BaseHMM):
    ...     emission = Exponential
    >>> ExponentialHMM(1, n_init=1).fit([1.0, 2.0, 6.0]).scales_.round(2)
    array([[3.]])
    """

    handles_missing: ClassVar[bool] = False
    """Whether `log_density` and `statistics` take rows in which some features are NaN."""

    def __init__(self, states: int, features: int) -> None:
        self.states, self.features = states, features

    @abstractmethod
    def log_density(self, X: Matrix) -> Matrix:
        """Return log p(row | state), shape (states, rows), for X of shape (rows, features)."""

    @abstractmethod
    def sample(self, states: Indices, rng: np.random.Generator) -> Any:
        """Return a row for each entry of `states`, with the features on a new last axis."""

    def statistics(self, X: Matrix, posterior: Matrix) -> Sums:
        """Return the sums over rows that `m_step` needs. `posterior` has shape (states, rows)."""
        # A gradient needs the rows themselves, and lists add by joining.
        return ([(X, posterior.copy())],)

    def m_step(self, statistics: Sums, params: str) -> Values:
        """Return values that suit the statistics best. Only those of `params` are then used."""

        def expected_log_density(changes: Values) -> float:
            trial, total = self.with_values(self.values | changes), 0.0
            for X, posterior in statistics[0]:
                total += float(np.sum(posterior * trial.log_density(X), where=posterior > 1e-100))
            return total + float(np.sum(trial.log_prior()))

        fitted = {name: each for name, each in self.parameters().items() if each.letter in params}
        return maximise(expected_log_density, fitted, self.values)

    def accelerated_step(self, statistics: Sums, stepped: Values, params: str) -> Values:
        """Return any changes that go further than the M-step did. EM checks that they gain."""
        return {}

    def evaluate(self, data: Sequences) -> tuple[Matrix, Accumulate]:
        """Begin an E-step. Override this where densities and statistics have work to share."""
        seen = slice(None) if data.gaps is None else data.gaps < data.features
        X = data.columns.T[seen]
        table = np.require(self.log_density(X), np.float64, ["C", "W", "O"])
        if table.shape[1:] != (len(X),) or len(table) % self.states:
            raise RegimecastError(
                f"log_density gave the shape {table.shape}, not ({self.states}, {len(X)})"
            )
        if data.gaps is not None:
            table, observed = np.zeros((len(table), data.rows)), table
            table[:, seen] = observed

        def accumulate(posterior: Matrix) -> tuple[Vector, Sums]:
            posterior = posterior[:, seen]
            return posterior.sum(axis=1), self.statistics(X, posterior)

        return table, accumulate

    def check(self, data: Sequences) -> None:
        """Refuse rows that this kind of emission cannot have, whatever its values."""
        if self.handles_missing or data.gaps is None:
            return
        if (partial := (data.gaps > 0) & (data.gaps < data.features)).any():
            raise RegimecastError(
                f"row {partial.argmax()} lacks some features, and {type(self).__name__} takes only "
                "rows that have all or none"
            )

    def initial_values(
        self, data: Sequences, membership: Matrix, params: str, rng: np.random.Generator
    ) -> Values:
        """Return a start for EM from a guess of each row's state, shape (states, rows)."""
        return self.m_step(self.evaluate(data)[1](membership)[1], params)

    def moments(self) -> tuple[Matrix, Matrix]:
        """Return each state's mean and variance, shape (states, features)."""
        draws = self._draws()
        return draws.mean(axis=1), draws.var(axis=1)

    def cdf(self, data: Sequences, rng: np.random.Generator) -> Floats:
        """Return each feature's own cdf at each value, shape (states, features, rows).

        Where it jumps, the level is picked at random within the jump, which keeps levels uniform.
        """
        draws, within = np.sort(self._draws(), axis=1), rng.random(data.columns.shape)
        levels = np.empty((self.states, *data.columns.shape))
        for state, feature in np.ndindex(levels.shape[:2]):
            own, values = draws[state, :, feature].copy(), data.columns[feature]
            below, up_to = own.searchsorted(values, "left"), own.searchsorted(values, "right")
            levels[state, feature] = (below + within[feature] * (up_to - below + 1)) / (_DRAWS + 1)
        return np.where(np.isnan(data.columns), np.nan, levels)

    def distribution(self, weights: Vector, feature: int) -> Mixture | None:
        """Return a feature's exact distribution at these state probabilities, if there is one."""
        return None

    def order(self) -> Indices:
        """Return the narrowest state first, and the one with the lowest mean first among equals."""
        means, variances = self.moments()
        return narrowest_first(means, variances)

    def ahead(
        self, rows: int, weights: Vector, recent: Matrix | None, regressors: Matrix | None
    ) -> "Emission":
        """Return the emission of the rows after `recent`. `weights` are the first row's states."""
        if regressors is not None:
            raise RegimecastError(NO_REGRESSORS)
        return self

    def moments_ahead(self, chain: Chain, probabilities: Matrix) -> tuple[Matrix, Matrix]:
        """Return the mean and variance of each row to come, given its states' probabilities."""
        state_means, state_variances = self.moments()
        means = probabilities @ state_means
        squares = state_variances + (state_means - means[:, None]) ** 2
        return means, np.einsum("hk,hkf->hf", probabilities, squares)

    def collapsed(self) -> list[int]:
        """Return the states that only the variance floor keeps from a point or a line."""
        return []

    def concerns(self, data: Sequences) -> Iterable[str]:
        """Return what a user should be told of the training data."""
        return ()

    def point_estimate(self) -> "Emission":
        """Return the emission that inference uses, where the values describe a posterior."""
        return self

    def _draws(self) -> Floats:
        states = np.arange(self.states)[:, None].repeat(_DRAWS, axis=1)
        return np.asarray(self.sample(states, np.random.default_rng(0)), dtype=np.float64)


def narrowest_first(means: Matrix, squared_widths: Matrix) -> Indices:
    spreads = np.log(np.maximum(squared_widths, 1e-300)).sum(axis=1)
    return np.lexsort((means[:, 0], (spreads - spreads.min()).round(6)))


def check_counts(data: Sequences) -> None:
    """Refuse anything but whole numbers from 0 up, and NaN."""
    if (foreign := (data.columns < 0) | (data.columns % 1 > 0)).any():
        row, column = np.argwhere(foreign.T)[0]
        raise RegimecastError(
            "Negative values in data, and fractions, are refused: X must hold counts, "
            f"not {data.columns[column, row]:g} in row {row}, column {column}"
        )
