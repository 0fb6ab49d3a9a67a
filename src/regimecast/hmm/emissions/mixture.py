"""A mixture of normal distributions in each state."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from regimecast.arguments import check_count
from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import Normal
from regimecast.hmm.checks import spread_over
from regimecast.hmm.dirichlet import Dirichlet
from regimecast.hmm.emissions.base import Accumulate, Emission
from regimecast.hmm.emissions.continuous import ContinuousHMM
from regimecast.hmm.emissions.covariances import CovarianceLayout
from regimecast.hmm.emissions.gaussian import Gaussian
from regimecast.hmm.emissions.location_scale import LocationScale, NormalInverseWishart
from regimecast.hmm.parameters import Kind, Parameter, Parameters, Values
from regimecast.hmm.parts import Sums
from regimecast.hmm.row_groups import RowGroup
from regimecast.hmm.sequences import Sequences
from regimecast.hmm.starts import clusters, standardised
from regimecast.kernels.counting import mix
from regimecast.kernels.sampling import draw_choices

_SMOOTHING = 0.02


class GaussianMixture(LocationScale):
    def __init__(
        self,
        layout: CovarianceLayout,
        floors: Vector | None,
        prior: NormalInverseWishart | None,
        weights_prior: ArrayLike,
    ) -> None:
        super().__init__(layout, floors, prior)
        self.weights_prior = Dirichlet.of(
            weights_prior, (self.states, self.per_state), "weights_prior"
        )

    def parameters(self) -> Parameters:
        weights = Parameter("w", Kind.PROBABILITIES, self.layout.components)
        return {**super().parameters(), "weights_": weights}

    @property
    def weights(self) -> Matrix:
        return self.values["weights_"]

    @property
    def cells_per_row(self) -> int:
        return self.states * (1 + self.per_state)

    def marginal(self, feature: int) -> "GaussianMixture":
        """Return the same settings for one feature of a diagonal mixture."""
        own, prior = [feature], self.prior
        if prior is not None:
            means, scatter, counts = (each[:, own].copy() for each in (prior.means, *prior[2:]))
            prior = NormalInverseWishart(means, prior.weights, scatter, counts)
        floors = None if self.floors is None else self.floors[own]
        layout = CovarianceLayout(self.layout.covariance_type, self.layout.components, 1)
        return GaussianMixture(layout, floors, prior, self.weights_prior.extra_counts + 1)

    def neutral_values(self, data: Sequences) -> Values:
        return super().neutral_values(data) | {"weights_": self.parameters()["weights_"].neutral()}

    def evaluate_group(self, group: RowGroup) -> tuple[Matrix, Accumulate]:
        normals, weights = self.normals, self.weights
        shares = normals.log_densities(group).reshape(*weights.shape, -1)
        table = np.empty((len(shares), shares.shape[2]))
        mix(shares, group.lengths, weights, table)

        def accumulate(posterior: Matrix) -> tuple[Vector, Sums]:
            joint = np.multiply(shares, posterior[:, None], shares).reshape(weights.size, -1)
            moments = normals.moments(group, joint)
            return moments[0].reshape(weights.shape).sum(axis=1), (moments[0], *moments)

        return table, accumulate

    def m_step(self, statistics: Sums, params: str) -> Values:
        weights = self.weights_prior.mode(statistics[0].reshape(self.weights.shape), self.weights)
        return super().m_step(statistics, params) | {"weights_": weights}

    def initial_values(
        self, data: Sequences, membership: Matrix, params: str, rng: np.random.Generator
    ) -> Values:
        """Split the rows of each state among its components by k-means."""
        count, points = self.per_state, standardised(data)
        owners = membership.reshape(-1, self.states, data.rows).argmax(axis=1)
        labels = rng.integers(count, size=membership.shape)
        for n, own in enumerate(labels):
            if (is_own := owners[n // self.states] == n % self.states).any():
                own[is_own] = clusters(points[:, is_own], count, rng)
        shares = (labels[:, None] == np.arange(count)[:, None]) * (1 - _SMOOTHING)
        joint = ((shares + _SMOOTHING / count) * membership[:, None]).reshape(-1, data.rows)
        # Each component then counts as a state of its own.
        alone = Gaussian(
            CovarianceLayout(
                "diag" if self.layout.is_diagonal else "full", (len(joint),), self.features
            )
        )
        alone = alone.with_values(
            {"means_": self.normals.means, "covars_": self.normals.covariances}
        )
        return self.m_step(alone.statistics(data.columns.T, joint), params)

    def log_prior(self) -> Vector | float:
        return super().log_prior() + self.weights_prior.log_density(self.weights)

    def implied_statistics(self, occupancy: Vector) -> Sums:
        return super().implied_statistics((occupancy[:, None] * self.weights).ravel())

    def sample(self, states: Indices, rng: np.random.Generator) -> Floats:
        components = states * self.per_state + draw_choices(self.weights, states, rng)
        return np.asarray(self.normals.means[components] + self.normals.noise(components, rng))

    def cdf(self, data: Sequences, rng: np.random.Generator) -> Floats:
        return self._by_state(ndtr(self.normals.standardise(data.columns)))

    def moments(self) -> tuple[Matrix, Matrix]:
        means = self._by_state(self.normals.means)
        gaps = self.normals.means - means.repeat(self.per_state, axis=0)
        return means, self._by_state(self.normals.variances + gaps**2)

    def distribution(self, weights: Vector, feature: int) -> Mixture:
        means, variances = self.normals.means[:, feature], self.normals.variances[:, feature]
        return Mixture(
            (weights[:, None] * self.weights).ravel(), means, np.sqrt(variances), Normal()
        )

    def _by_state(self, values: Floats) -> Floats:
        """Return the weighted mean over each state's components."""
        by_component = values.reshape(*self.weights.shape, *values.shape[1:])
        return np.asarray(np.einsum("km,km...->k...", self.weights, by_component))


@dataclass(eq=False, repr=False)
class GMMHMM(ContinuousHMM):
    """A hidden Markov model that emits from a mixture of normals in each state.

    Parameters
    ----------
    n_components : int, default 1
        The number of states.
    n_mix : int, default 1
        The number of normals in each state.
    covariance_type, min_covar, means_prior, means_weight
        As for `GaussianHMM`. A tied covariance is shared within each state.
    weights_prior : array-like, default 1
        The Dirichlet prior on each state's weights.
    covars_prior, covars_weight : array-like, optional
        As in hmmlearn: the shape and scale of an inverse gamma for diagonal types, and else the
        scale and degrees of freedom of an inverse Wishart.
    **settings
        Those of `BaseHMM`. `params` and `init_params` default to "stmcw".

    Attributes
    ----------
    weights_ : array of shape (states, n_mix)
        Letter w.
    means_ : array of shape (states, n_mix, features)
        Letter m.
    covars_ : array
        Letter c, in hmmlearn's shape for the type.

    Examples
    --------
    >>> from regimecast.hmm import GMMHMM
    >>> X = [0.9, 1.1, 1.0, 4.9, 5.1, 5.0] * 10
    >>> sorted(GMMHMM(1, n_mix=2).fit(X).means_.round().ravel().tolist())
    [1.0, 5.0]
    """

    n_mix: int = 1
    _: KW_ONLY
    weights_prior: ArrayLike = 1.0
    covars_prior: ArrayLike | None = None
    covars_weight: ArrayLike | None = None
    params: str = "stmcw"
    init_params: str = "stmcw"

    def _emission(self, training: Sequences | None) -> Emission:
        check_count("n_mix", self.n_mix)
        return GaussianMixture(*self._location_scale(training, self.n_mix), self.weights_prior)

    def _covariance_prior(self, layout: CovarianceLayout) -> tuple[Floats, Floats]:
        """Follow hmmlearn: inverse gamma (shape, scale) for diagonals, else inverse Wishart."""
        shape, d = layout.shape, layout.features
        prior, weight = (
            None if value is None else spread_over(value, own_shape, name)
            for name, value, own_shape in (
                ("covars_prior", self.covars_prior, shape),
                ("covars_weight", self.covars_weight, shape if layout.is_diagonal else shape[:-2]),
            )
        )
        zeros = np.zeros(shape)
        if layout.is_diagonal:
            pooled = d if self.covariance_type == "spherical" else 1
            scatter = zeros if weight is None else 2 * weight / pooled
            return scatter, zeros if prior is None else 1 + 2 * (prior + 1) / pooled
        counts = (
            zeros if weight is None else zeros + weight[..., None, None] + layout.sharing + d + 1
        )
        return zeros if prior is None else prior, counts
