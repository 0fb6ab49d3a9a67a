"""Independent Poisson counts in each state."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import pdtr

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.checks import spread_over
from regimecast.hmm.emissions.base import Accumulate, Emission, check_counts
from regimecast.hmm.estimator import BaseHMM
from regimecast.hmm.parameters import Kind, Parameter, Parameters, Values
from regimecast.hmm.parts import Sums
from regimecast.hmm.sequences import Sequences
from regimecast.kernels.counting import LEAST_PROBABILITY
from regimecast.kernels.gaussian import EMPTY


class Poisson(Emission):
    """The statistics are each feature's expected total, and the rows in which it was observed."""

    handles_missing = True

    def __init__(self, states: int, features: int, counts: ArrayLike, rows: ArrayLike) -> None:
        super().__init__(states, features)
        self.extra_counts = spread_over(counts, (states, features), "lambdas_prior")
        self.extra_rows = spread_over(rows, (states, features), "lambdas_weight")
        if min(self.extra_counts.min(), self.extra_rows.min()) < 0:
            raise RegimecastError("lambdas_prior and lambdas_weight must be zero or more")

    def parameters(self) -> Parameters:
        return {"lambdas_": Parameter("l", Kind.POSITIVE, (self.states, self.features))}

    @property
    def rates(self) -> Matrix:
        return self.values["lambdas_"]

    @property
    def is_stackable(self) -> bool:
        return True

    def evaluate(self, data: Sequences) -> tuple[Matrix, Accumulate]:
        counts, seen, log_factorials = data.counts
        # One product serves the three terms, as NumPy is slow with a matrix of one column.
        factors = np.hstack([np.log(self.rates), -self.rates, np.full((len(self.rates), 1), -1.0)])
        is_observed = data.gaps is None or data.gaps < data.features

        def accumulate(posterior: Matrix) -> tuple[Vector, Sums]:
            return posterior.sum(axis=1, where=is_observed), (
                posterior @ counts.T,
                posterior @ seen.T,
            )

        return factors @ np.vstack([counts, seen, log_factorials]), accumulate

    def log_density(self, X: Matrix) -> Matrix:
        return self.evaluate(Sequences.of(X, None, self.states))[0]

    def m_step(self, statistics: Sums, params: str) -> Values:
        totals, rows = (each.reshape(-1, self.states, self.features) for each in statistics)
        totals, rows = totals + self.extra_counts, rows + self.extra_rows
        rates = np.where(rows > EMPTY, totals / rows, self.rates.reshape(rows.shape))
        return self.within_bounds({"lambdas_": rates.reshape(self.rates.shape)})

    def sample(self, states: Indices, rng: np.random.Generator) -> Indices:
        return rng.poisson(self.rates[states])

    def check(self, data: Sequences) -> None:
        check_counts(data)

    def within_bounds(self, values: Values) -> Values:
        return {"lambdas_": np.maximum(values["lambdas_"], LEAST_PROBABILITY)}

    def log_prior(self) -> Vector:
        rates = self.rates.reshape(-1, self.extra_counts.size)
        return np.log(rates) @ self.extra_counts.ravel() - rates @ self.extra_rows.ravel()

    def implied_statistics(self, occupancy: Vector) -> Sums:
        return occupancy[:, None] * self.rates, occupancy[:, None].repeat(self.features, axis=1)

    def moments(self) -> tuple[Matrix, Matrix]:
        return self.rates, self.rates

    def cdf(self, data: Sequences, rng: np.random.Generator) -> Floats:
        counts, rates = data.columns, self.rates[..., None]
        below = np.where(counts > 0, pdtr(np.maximum(counts - 1, 0), rates), 0)
        return np.asarray(below + rng.random(counts.shape) * (pdtr(counts, rates) - below))


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonHMM(BaseHMM):
    """A hidden Markov model for counts, with an independent Poisson for each feature.

    Parameters
    ----------
    n_components : int, default 1
        The number of states.
    lambdas_prior, lambdas_weight : array-like, default 0
        A gamma prior on each rate, as a total count and the number of rows that it was seen in.
    **settings
        Those of `BaseHMM`. `params` and `init_params` default to "stl".

    Attributes
    ----------
    lambdas_ : array of shape (states, features)
        Letter l: the mean counts.

    Examples
    --------
    >>> from regimecast.hmm import PoissonHMM
    >>> PoissonHMM(2).fit([0, 1, 2] * 10 + [19, 20, 21] * 10).lambdas_.round().ravel()
    array([ 1., 20.])
    """

    lambdas_prior: ArrayLike = 0.0
    lambdas_weight: ArrayLike = 0.0
    params: str = "stl"
    init_params: str = "stl"

    _sized_by = "lambdas_"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.categorical = True
        return tags

    def _emission(self, training: Sequences | None) -> Poisson:
        features = self._feature_count(training)
        return Poisson(self.n_components, features, self.lambdas_prior, self.lambdas_weight)
