"""Normal densities and moments on a group of rows, whose missing features are integrated out."""

from dataclasses import dataclass

import numpy as np

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.hmm.emissions.covariances import as_matrices
from regimecast.hmm.row_groups import RowGroup
from regimecast.kernels import gaussian
from regimecast.kernels.missing import impute

_NO_WEIGHTS = np.empty((0, 0))


@dataclass(slots=True)
class Normals:
    """The normal components of all the states, in the kernels' shapes."""

    means: Matrix
    """Shape (components, features)."""
    covariances: Floats
    """Shape (components, features, width), where the width is 1 for a diagonal."""
    per_state: int = 1

    @property
    def variances(self) -> Matrix:
        return np.diagonal(as_matrices(self.covariances), axis1=1, axis2=2)

    def log_densities(self, group: RowGroup) -> Matrix:
        """Return shape (components, rows)."""
        table, _, corrections = self.completed_log_densities(group)
        return table if corrections is None else np.add(table, corrections, table)

    def completed_log_densities(self, group: RowGroup) -> tuple[Matrix, Vector, Matrix | None]:
        """Return log densities with each gap at its conditional mean, and each component's highest.

        Where there are gaps, adding the third result gives those of the observed features alone.
        """
        means, columns = self.means, group.columns
        table = np.empty((len(means), columns.shape[2]))
        if group.missing is None:
            lengths, per_view, corrections = group.lengths, self.per_state, None
        else:
            (columns, lengths, per_view), corrections, _ = self._imputed(group, _NO_WEIGHTS)
        peaks = gaussian.log_densities(columns, lengths, per_view, means, self.covariances, table)
        return table, peaks, corrections

    def moments(
        self, group: RowGroup, weights: Matrix, posterior: Matrix | None = None
    ) -> tuple[Vector, Matrix, Floats]:
        """Return the expected weighted sums of 1, of the deviations, and of their products.

        The doubt in a missing value counts by `posterior`, where that differs from the weights.
        """
        means, width = self.means, self.covariances.shape[2]
        if group.missing is None:
            columns, lengths = group.columns, group.lengths
            return gaussian.weighted_moments(
                columns, lengths, self.per_state, means, weights, width
            )
        counted = weights if posterior is None else posterior
        view, _, unexplained = self._imputed(group, counted)
        totals, deviations, products = gaussian.weighted_moments(*view, means, weights, width)
        return totals, deviations, products + unexplained

    def implied_statistics(self, counts: Vector) -> tuple[Floats, ...]:
        return counts, counts, np.zeros(self.means.shape), counts[:, None, None] * self.covariances

    def noise(self, components: Indices, rng: np.random.Generator) -> Floats:
        """Return a deviation for each entry of `components`, with the features on a new axis."""
        draws = rng.standard_normal((*components.shape, self.means.shape[1]))
        if self.covariances.shape[2] == 1:
            return np.asarray(draws * np.sqrt(self.covariances[:, :, 0])[components])
        for component, factor in enumerate(np.linalg.cholesky(self.covariances)):
            chosen = components == component
            draws[chosen] = draws[chosen] @ factor.T
        return draws

    def standardise(self, columns: Matrix) -> Floats:
        """Return each value's z-score in each component, shape (components, features, rows)."""
        return np.asarray((columns - self.means[..., None]) / np.sqrt(self.variances)[..., None])

    def _imputed(
        self, group: RowGroup, weights: Matrix
    ) -> tuple[tuple[Floats, Indices, int], Matrix, Floats]:
        means, covariances, missing = self.means, self.covariances, group.missing
        assert missing is not None
        is_diagonal = covariances.shape[2] == 1
        precisions = np.asarray(
            1 / covariances if is_diagonal else np.linalg.inv(covariances), float
        )
        completed = np.empty((*means.shape, len(missing)))
        corrections = np.empty((len(means), len(missing)))
        unexplained = impute(
            group.columns, missing, means, precisions, weights, completed, corrections
        )
        return (completed, group.lengths.repeat(len(means)), 1), corrections, unexplained
