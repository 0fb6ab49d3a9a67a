"""What normal, Student-t and mixture emissions share: means, covariances and missing values."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from regimecast.arrays import Floats, Matrix, Vector
from regimecast.hmm.emissions.base import Accumulate, Emission
from regimecast.hmm.emissions.covariances import CovarianceLayout, as_matrices
from regimecast.hmm.emissions.floor import floored
from regimecast.hmm.emissions.normals import Normals
from regimecast.hmm.emissions.suspect_data import about_measurements
from regimecast.hmm.parameters import Parameters, Values
from regimecast.hmm.parts import Sums, added
from regimecast.hmm.row_groups import RowGroup
from regimecast.hmm.sequences import Sequences
from regimecast.kernels import gaussian

_AT_FLOOR = 1.001


class NormalInverseWishart(NamedTuple):
    """A prior on each component, as the sums that it adds."""

    means: Matrix
    weights: Vector
    scatter: Floats
    counts: Matrix

    @classmethod
    @lru_cache
    def flat(cls, features: int, is_diagonal: bool) -> "NormalInverseWishart":
        zeros = np.zeros((1, features))
        scatter = np.zeros((1, features, 1 if is_diagonal else features))
        return cls(zeros, np.zeros(1), scatter, zeros)

    def log_density(self, normals: Normals) -> Vector:
        """Return a value for each model of a stack, up to a constant."""
        components, features = self.means.shape
        matrices = as_matrices(normals.covariances).reshape(-1, components, features, features)
        off = normals.means.reshape(-1, components, features) - self.means
        pull = self.weights[:, None, None] * off[..., None] * off[..., None, :]
        misfit = np.linalg.solve(matrices, as_matrices(self.scatter) + pull)
        log_spreads = np.log(np.diagonal(np.linalg.cholesky(matrices), axis1=2, axis2=3))
        return np.asarray(
            -(self.counts * log_spreads).sum((1, 2)) - np.einsum("mkii->m", misfit) / 2
        )


class LocationScale(Emission):
    """The statistics begin with each component's expected rows, then `Normals.moments`."""

    handles_missing = True
    normals: Normals

    def __init__(
        self,
        layout: CovarianceLayout,
        floors: Vector | None = None,
        prior: NormalInverseWishart | None = None,
    ) -> None:
        super().__init__(layout.components[0], layout.features)
        self.layout, self.floors, self.prior = layout, floors, prior
        self.per_state = math.prod(layout.components[1:])
        self.added_sums = prior or NormalInverseWishart.flat(layout.features, layout.is_diagonal)

    @abstractmethod
    def evaluate_group(self, group: RowGroup) -> tuple[Matrix, Accumulate]:
        """As `evaluate`, on one group of rows."""

    def groups_of(self, data: Sequences) -> list[RowGroup]:
        return data.groups if data.forbidden is None else data.allowed_groups

    def parameters(self) -> Parameters:
        return {"means_": self.layout.of_means, "covars_": self.layout.parameter}

    @property
    def is_stackable(self) -> bool:
        return True

    def assign(self, values: Values) -> None:
        self.values, means = values, values["means_"]
        if means.ndim > 2:
            means = means.reshape(-1, self.features)
        self.normals = Normals(means, self.layout.expand(values["covars_"]), self.per_state)

    def constants(self) -> dict[str, Any]:
        return {} if self.floors is None else {"variance_floor_": self.floors}

    def neutral_values(self, data: Sequences) -> Values:
        layout, (means, variances) = self.layout, data.moments
        if layout.is_spherical:
            variances = np.full(data.features, variances.max())
        variances = np.where(variances > 1e-280, variances, 1.0)
        one = variances[:, None] if layout.is_diagonal else np.diag(variances)
        return {
            "means_": np.tile(means, (*layout.components, 1)),
            "covars_": layout.compact(np.tile(one, (self.states * self.per_state, 1, 1))),
        }

    def log_density(self, X: Matrix) -> Matrix:
        return self.evaluate(Sequences.of(X, None, self.states))[0]

    def statistics(self, X: Matrix, posterior: Matrix) -> Sums:
        return self.evaluate(Sequences.of(X, None, self.states))[1](posterior)[1]

    def evaluate(self, data: Sequences) -> tuple[Matrix, Accumulate]:
        groups = self.groups_of(data)
        if len(groups) == 1 and groups[0].is_everything:
            return self.evaluate_group(groups[0])
        states = len(self.normals.means) // self.per_state
        table, finishers = np.zeros((states, data.rows)), []
        for group in groups:
            part, finish = self.evaluate_group(group)
            group.scatter(part, table)
            finishers.append(finish)

        def accumulate(posterior: Matrix) -> tuple[Vector, Sums]:
            if not groups:
                return np.zeros(states), self.implied_statistics(np.zeros(states))
            results = (f(g.gather(posterior)) for g, f in zip(groups, finishers, strict=True))
            occupancy, total = next(results)
            for counts, sums in results:
                occupancy, total = occupancy + counts, added(total, sums)
            return occupancy, total

        return table, accumulate

    def m_step(self, statistics: Sums, params: str) -> Values:
        means, covariances = self.refitted(statistics, params)
        if len(shape := self.values["means_"].shape) > 2:
            means = means.reshape(shape)
        return {"means_": means, "covars_": covariances}

    def refitted(self, statistics: Sums, params: str) -> tuple[Matrix, Floats]:
        """Return the new means, and the covariances about them in the caller's shape."""
        means, covariances, layout = self.normals.means, self.normals.covariances, self.layout
        moved, stretched = np.empty(means.shape), np.empty(covariances.shape)
        sums = statistics[0], statistics[1], statistics[2], statistics[3]
        rules = "m" in params, layout.sharing, layout.is_spherical
        gaussian.m_step(means, covariances, *sums, *self.added_sums, *rules, moved, stretched)
        return moved, self.above_floor(stretched)

    def above_floor(self, covariances: Floats) -> Floats:
        """Take the kernels' shape, and return the caller's."""
        floors = self.floors
        return self.layout.compact(covariances if floors is None else floored(covariances, floors))

    def within_bounds(self, values: Values) -> Values:
        return {"covars_": self.above_floor(self.layout.expand(values["covars_"]))}

    def log_prior(self) -> Vector | float:
        return 0.0 if self.prior is None else self.prior.log_density(self.normals)

    def implied_statistics(self, occupancy: Vector) -> Sums:
        return self.normals.implied_statistics(occupancy)

    def collapsed(self) -> list[int]:
        covariances = self.normals.covariances
        if self.floors is None or gaussian.all_above(covariances, near := _AT_FLOOR * self.floors):
            return []
        by_state = covariances.reshape(self.states, self.per_state, *covariances.shape[1:])
        return [state for state, own in enumerate(by_state) if not gaussian.all_above(own, near)]

    def concerns(self, data: Sequences) -> Iterable[str]:
        return about_measurements(data)
