"""Dirichlet priors on rows of probabilities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, gammaln

from regimecast.arrays import Floats, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.checks import spread_over
from regimecast.kernels.counting import normalised
from regimecast.kernels.summaries import extent


class Dirichlet(NamedTuple):
    """A prior as the counts that it adds."""

    extra_counts: Matrix
    is_flat: bool

    @classmethod
    def of(cls, concentration: ArrayLike | None, shape: tuple[int, int], name: str) -> "Dirichlet":
        if concentration is None or (isinstance(concentration, float) and concentration == 1):
            return cls(np.zeros(shape), True)
        values = spread_over(concentration, shape, name)
        least, greatest, _, _ = extent(values)
        if least <= 0:
            raise RegimecastError(f"{name} must be positive")
        return cls(values - 1, least == greatest == 1)

    def mode(self, counts: Floats, current: Floats) -> Floats:
        """Return the likeliest probabilities given the counts. Zeros of `current` stay."""
        return normalised(counts, self.extra_counts, current)

    def log_density(self, probabilities: Floats) -> Vector | float:
        """Return a value for each model of a stack, up to a constant."""
        if self.is_flat:
            return 0.0
        logs = np.log(np.where(probabilities, probabilities, 1))
        return logs.reshape(-1, self.extra_counts.size) @ self.extra_counts.ravel()


def expected_logs(concentrations: Floats) -> Floats:
    """Return the mean log probabilities under a Dirichlet along the last axis."""
    return np.asarray(digamma(concentrations) - digamma(concentrations.sum(-1, keepdims=True)))


def divergence(posterior: Floats, prior: Floats) -> Vector:
    """Return the Kullback-Leibler divergence from the prior, for each model of a stack."""
    posterior = posterior.reshape(-1, *np.atleast_2d(prior).shape)
    by_entry = (posterior - prior) * expected_logs(posterior) - gammaln(posterior) + gammaln(prior)
    by_row = by_entry.sum(axis=-1) + gammaln(posterior.sum(axis=-1)) - gammaln(prior.sum(axis=-1))
    return np.asarray(by_row.sum(axis=1))
