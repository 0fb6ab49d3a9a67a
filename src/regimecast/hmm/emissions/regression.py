"""A normal distribution in each state, about a regression on lags and regressors."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.emissions.base import Accumulate
from regimecast.hmm.emissions.covariances import CovarianceLayout, as_matrices
from regimecast.hmm.emissions.gaussian import Gaussian
from regimecast.hmm.emissions.location_scale import NormalInverseWishart
from regimecast.hmm.emissions.normals import Normals
from regimecast.hmm.parameters import Kind, Parameter, Parameters, Values
from regimecast.hmm.parts import Sums
from regimecast.hmm.row_groups import RowGroup
from regimecast.hmm.sequences import Sequences, Units
from regimecast.kernels.autoregression import feed_back, regression_errors
from regimecast.kernels.chain import Chain
from regimecast.kernels.gaussian import EMPTY

BRIDGED_ROWS = 20
"""A forecast fills in a missing lag from this many rows before it."""
ON_LAGS, ON_REGRESSORS = "lag_coefficients_", "regressor_coefficients_"


class Regression(Gaussian):
    """The means of `normals` are those of a row whose predictors are all at their own means.

    The predictors are the row before, the one before that and so on, then the regressors.
    The statistics are those of a normal on a row followed by its predictors.
    """

    def __init__(
        self,
        layout: CovarianceLayout,
        floors: Vector | None,
        prior: NormalInverseWishart | None,
        lags: int,
        units: Units,
    ) -> None:
        super().__init__(layout, floors, prior)
        self.lags, self.units = lags, units
        self.regressors = len(units.means) - lags * self.features

    def parameters(self) -> Parameters:
        states, d = self.states, self.features
        shapes = {
            "intercepts_": (states, d),
            ON_LAGS: (states, self.lags, d, d),
            ON_REGRESSORS: (states, d, self.regressors),
        }
        means = {name: Parameter("m", Kind.REAL, s) for name, s in shapes.items() if all(s)}
        return means | {"covars_": self.layout.parameter}

    @property
    def cells_per_row(self) -> int:
        return self.states * (1 + self.features)

    @property
    def slopes(self) -> Floats:
        """Shape (states, features, predictors)."""
        slopes = np.empty((*self.values["intercepts_"].shape, len(self.units.means)))
        if width := self.lags * self.features:
            slopes[..., :width] = (
                self.values[ON_LAGS].swapaxes(1, 2).reshape(-1, self.features, width)
            )
        if self.regressors:
            slopes[..., width:] = self.values[ON_REGRESSORS]
        return slopes

    def assign(self, values: Values) -> None:
        self.values = values
        means = values["intercepts_"] + self.slopes @ self.units.means
        self.normals = Normals(means, self.layout.expand(values["covars_"]))

    def constants(self) -> dict[str, Any]:
        units = {"predictor_means_": self.units.means, "predictor_scales_": self.units.scales}
        return super().constants() | units

    def neutral_values(self, data: Sequences) -> Values:
        level = super().neutral_values(data)
        zeros = {name: each.neutral() for name, each in self.parameters().items()}
        return zeros | {"intercepts_": level["means_"], "covars_": level["covars_"]}

    def check(self, data: Sequences) -> None:
        given = len(data.with_predictors()) - (self.lags + 1) * self.features
        if given != self.regressors:
            raise RegimecastError(
                f"this model needs regressors: {self.regressors} column(s), not {given}"
            )

    def groups_of(self, data: Sequences) -> list[RowGroup]:
        return data.groups

    def evaluate_group(self, group: RowGroup) -> tuple[Matrix, Accumulate]:
        normals, slopes = self.normals, self.slopes
        errors = regression_errors(group.columns[0], normals.means, slopes, self.units.means)
        of_errors = RowGroup(errors, group.lengths.repeat(len(errors)), group.rows, group.missing)

        def accumulate(posterior: Matrix) -> tuple[Vector, Sums]:
            moments = self._joint(normals, slopes).moments(group, posterior)
            return moments[0], (moments[0], *moments)

        noise = Normals(np.zeros(normals.means.shape), normals.covariances)
        return noise.log_densities(of_errors), accumulate

    def _joint(self, normals: Normals, slopes: Floats) -> Normals:
        """Return the distribution of a row with its predictors, were those uncorrelated."""
        states, d, predictors = slopes.shape
        means = np.empty((states, d + predictors))
        loadings = np.empty((states, d + predictors, predictors))
        means[:, :d], means[:, d:] = normals.means, self.units.means
        loadings[:, :d], loadings[:, d:] = slopes, np.eye(predictors)
        covariances = loadings * self.units.scales**2 @ loadings.mT
        covariances[:, :d, :d] += as_matrices(normals.covariances)
        return Normals(means, covariances)

    def m_step(self, statistics: Sums, params: str) -> Values:
        (counts, _, deviations, products), normals, d = statistics, self.normals, self.features
        slopes = self._least_squares(statistics, normals.means) if "m" in params else self.slopes
        to_errors = np.empty((len(slopes), d, deviations.shape[1]))
        to_errors[..., :d], to_errors[..., d:] = np.eye(d), -slopes
        squares = to_errors @ products @ to_errors.mT
        if self.layout.is_diagonal:
            squares = np.diagonal(squares, axis1=1, axis2=2)[..., None].copy()
        of_errors = counts, counts, np.vecdot(to_errors, deviations[:, None]), squares
        means, covariances = self.refitted(of_errors, params)
        values = {
            "intercepts_": means - slopes @ self.units.means,
            ON_LAGS: slopes[..., : self.lags * d].reshape(len(slopes), d, -1, d).swapaxes(1, 2),
            ON_REGRESSORS: slopes[..., self.lags * d :],
            "covars_": covariances,
        }
        return {name: value.copy() for name, value in values.items() if value.size}

    def _least_squares(self, statistics: Sums, centres: Matrix) -> Floats:
        counts, _, deviations, products = statistics
        d, prior, slopes = self.features, self.added_sums, self.slopes
        own = np.arange(len(counts)) % len(prior.weights)
        # The prior on the means stands for rows whose predictors are at their own means.
        counts, deviations = counts + prior.weights[own], deviations.copy()
        deviations[:, :d] += prior.weights[own, None] * (prior.means[own] - centres)
        means = deviations / np.maximum(counts, EMPTY)[:, None]
        scatter = products - deviations[:, :, None] * means[:, None]
        # A ridge on the step, not on the slopes: collinear predictors solve, and nothing is biased.
        ridge = 1e-10 * (1 + counts)[:, None, None] * np.diag(self.units.scales**2)
        unexplained = scatter[:, d:, :d] - scatter[:, d:, d:] @ slopes.mT
        return np.asarray(slopes + np.linalg.solve(scatter[:, d:, d:] + ridge, unexplained).mT)

    def implied_statistics(self, occupancy: Vector) -> Sums:
        return self._joint(self.normals, self.slopes).implied_statistics(occupancy)

    def cdf(self, data: Sequences, rng: np.random.Generator) -> Floats:
        given = data.with_predictors(), self.normals.means, self.slopes, self.units.means
        errors = regression_errors(*given)
        return np.asarray(ndtr(errors / np.sqrt(self.normals.variances)[..., None]))

    def ahead(
        self, rows: int, weights: Vector, recent: Matrix | None, regressors: Matrix | None
    ) -> "Unrolled":
        d, width = self.features, self.lags * self.features
        needed, given = self.regressors, 0 if regressors is None else regressors.shape[1]
        if given != needed:
            raise RegimecastError(
                f"new rows need regressors, which a forecast takes as future_regressors: "
                f"{needed} column(s), not {given}"
            )
        # One lag of no effect spares the recursions an empty case.
        on_lags = self.slopes[..., :width] if width else np.zeros((self.states, d, d))
        origin = self.units.means[:d] if width else self.normals.means[0]
        usual = self.normals.means - origin
        drifts = np.tile(usual, (rows, 1, 1))
        if regressors is not None:
            drifts += np.inner(regressors - self.units.means[width:], self.slopes[..., width:])
        lags = np.zeros(on_lags.shape[2])
        for row in np.full((BRIDGED_ROWS, d), np.nan) if recent is None else recent - origin:
            expected = weights @ (usual + on_lags @ lags)
            lags = np.append(np.where(np.isnan(row), expected, row), lags[:-d])
        first = {"means_": origin + drifts[0] + on_lags @ lags, "covars_": self.values["covars_"]}
        return Unrolled(self.layout, origin, drifts, on_lags, lags).with_values(first)

    def long_run_means(self) -> Matrix:
        """Return where each state would settle if it lasted, with regressors at their means."""
        d = self.features
        on_lags = self.slopes[..., : self.lags * d].reshape(self.states, d, -1, d).sum(axis=2)
        origin = self.units.means[:d] if self.lags else 0.0
        inverse = np.linalg.pinv(np.eye(d) - on_lags)
        return np.asarray(origin + np.vecdot(inverse, (self.normals.means - origin)[:, None]))


class Unrolled(Gaussian):
    """An autoregression from some row on. The values are those of that row.

    Measured from `origin`, row t in state k is drifts[t, k] + on_lags[k] @ lags + noise.
    `lags` are the rows before the first, end to end and latest first.
    """

    def __init__(
        self,
        layout: CovarianceLayout,
        origin: Vector,
        drifts: Floats,
        on_lags: Floats,
        lags: Vector,
    ) -> None:
        super().__init__(layout)
        self.origin, self.drifts, self.on_lags, self.lags = origin, drifts, on_lags, lags

    def sample(self, states: Indices, rng: np.random.Generator) -> Floats:
        d = len(self.origin)
        fresh = self.drifts[np.arange(states.shape[1]), states] + self.normals.noise(states, rng)
        before = self.lags.reshape(-1, d)[::-1]
        rows = np.concatenate([np.tile(before, (len(states), 1, 1)), fresh], axis=1)
        feed_back(rows, states, self.on_lags.reshape(self.states, d, -1, d).copy())
        return np.asarray(self.origin + rows[:, len(before) :])

    def moments_ahead(self, chain: Chain, probabilities: Matrix) -> tuple[Matrix, Matrix]:
        """Carry E[s s' and the chain is at each node] forward, for s = (1, lags)."""
        emitters, s = chain.node_emitters(), np.append(1, self.lags)
        newest = slice(1, 1 + len(self.origin))
        companions = np.tile(np.eye(len(s), k=-len(self.origin)), (len(emitters), 1, 1))
        companions[:, 0, 0], companions[:, newest, 1:] = 1, self.on_lags[emitters]
        noise = as_matrices(self.normals.covariances)[emitters]
        products, totals = chain.start[:, None, None] * np.outer(s, s), []
        for row, drifts in enumerate(self.drifts):
            companions[:, newest, 0] = drifts[emitters]
            products = companions @ products @ companions.mT
            products[:, newest, newest] += products[:, :1, :1] * noise
            totals.append(products[:, : newest.stop, newest].sum(axis=0))
            moved = chain.step(products.reshape(len(emitters), -1).T, slice(row, row + 1))
            products = moved.T.reshape(products.shape)
        means, squares = np.array(totals)[:, 0], np.diagonal(totals, -1, axis1=1, axis2=2)
        return self.origin + means, squares - means**2
