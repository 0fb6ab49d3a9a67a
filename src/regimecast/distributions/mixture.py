"""A weighted sum of shifted and stretched shapes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arrays import Floats, Vector
from regimecast.distributions import two_piece
from regimecast.distributions.shapes import Shape
from regimecast.errors import RegimecastError

_EQUIVARIANT = two_piece.QUANTILE, two_piece.HALF_MEAN_DIFFERENCE
"""The figures that are shifted and stretched with a distribution."""


class Mixture:
    """Part k is locations[k] + scales[k] Z, where Z has the given shape.

    Parameters
    ----------
    weights, locations, scales
        A scalar applies to every part, and the weights are scaled to sum to one. Tables with a
        row a mixture make a batch, whose figures and arguments have a last axis for its members.
    shape
        One for all parts, or one for each.

    Examples
    --------
    >>> from regimecast.distributions.shapes import Normal
    >>> float(Mixture(1, 0, 0.01, Normal()).quantile(0.05).round(5))
    -0.01645
    """

    parts: Floats
    """A column for each part, laid out as `two_piece` describes. A batch has an axis before."""

    def __init__(
        self, weights: ArrayLike, locations: ArrayLike, scales: ArrayLike, shape: Shape
    ) -> None:
        dof, mode, left, right = shape.pieces
        stretch = np.asarray(scales, dtype=np.float64)
        rows = (weights, np.add(locations, stretch * mode), stretch * left, stretch * right, dof)
        *batch, count = np.broadcast(*rows).shape or (1,)
        parts = np.empty((*batch, len(rows), count))
        for row, values in zip(parts.swapaxes(0, -2), rows, strict=True):
            row[...] = values
        self._adopt(parts)

    def _adopt(self, parts: Floats) -> None:
        if parts.ndim == 2:
            parts = parts.compress(parts[0] != 0, axis=1)
        weights, _, left, *_ = parts.swapaxes(0, -2)
        totals = weights.sum(axis=-1, keepdims=True)
        is_finite = parts.size and np.isfinite(parts).all()
        if not (is_finite and min(left.min(), totals.min()) > 0 and weights.min() >= 0):
            raise RegimecastError("a mixture needs finite locations, positive scales and weights")
        weights /= totals
        self.parts = parts

    @staticmethod
    def of_parts(parts: Floats) -> "Mixture":
        """Return the mixture, or the batch, that has these `parts`."""
        mixture = Mixture.__new__(Mixture)
        mixture._adopt(np.array(parts, order="C"))
        return mixture

    @staticmethod
    def batch(members: Sequence[Any]) -> "Mixture | None":
        """Return single mixtures as one batch, or None if their degrees of freedom differ."""
        shapes = {each.parts[4].tobytes() if isinstance(each, Mixture) else b"" for each in members}
        if len(shapes) != 1 or b"" in shapes:
            return None
        return Mixture.of_parts(np.array([each.parts for each in members]))

    def scaled(self, factor: float) -> "Mixture":
        """Return the distribution of the outcome times a positive factor."""
        return Mixture.of_parts(self.parts * np.array([1, factor, factor, factor, 1])[:, None])

    @cached_property
    def _tables(self) -> two_piece.Tables:
        return two_piece.tabulate(self._batch[0, 4].tobytes())

    @property
    def _batch(self) -> Floats:
        return self.parts.reshape(-1, *self.parts.shape[-2:])

    @cached_property
    def _part_means(self) -> Floats:
        _, mode, left, right, dof = self.parts.swapaxes(0, -2)
        of_part, _, log_peaks = self._tables
        return np.asarray(mode + 2 * np.exp(log_peaks)[of_part] * dof / (dof - 1) * (right - left))

    @property
    def mean(self) -> Any:
        return (self.parts[..., 0, :] * self._part_means).sum(axis=-1)

    @property
    def variance(self) -> Any:
        weight, mode, left, right, dof = self.parts.swapaxes(0, -2)
        if dof.min() <= 2:
            return np.inf + self.mean
        about_mode = (left**2 - left * right + right**2) * dof / (dof - 2)
        within = about_mode - (self._part_means - mode) ** 2
        return (weight * (within + (self._part_means - self.mean[..., None]) ** 2)).sum(axis=-1)

    def cdf(self, x: ArrayLike) -> Floats:
        return self._each(two_piece.CDF, x)

    def quantile(self, probability: ArrayLike) -> Floats:
        return self._each(two_piece.QUANTILE, probability)

    def log_density(self, x: ArrayLike) -> Floats:
        weight, mode, left, right, dof = self.parts.swapaxes(0, -2)
        of_part, _, log_peaks = self._tables
        gap = np.asarray(x, dtype=np.float64)[..., None] - mode
        z = gap / np.where(gap < 0, left, right)
        with np.errstate(divide="ignore", invalid="ignore"):  # no weight, or no outcome
            heights = np.log(weight) - np.log((left + right) / 2) + log_peaks[of_part]
            terms = heights - (dof + 1) / 2 * np.log1p(z * z / dof)
            return np.asarray(np.logaddexp.reduce(terms, axis=-1))

    def tail_mean(self, probability: float) -> Any:
        """Return the mean of the outcomes below the quantile at `probability`."""
        edge = self.quantile(probability)
        return edge - self._shortfall(edge) / probability

    def crps(self, outcome: ArrayLike) -> Any:
        """Return E|X - outcome| - E|X - X'| / 2."""
        distance = 2 * self._shortfall(outcome) + self.mean - outcome
        return distance - self._each(two_piece.HALF_MEAN_DIFFERENCE, 0.0)

    def sample(self, size: int, rng: np.random.Generator) -> Vector:
        _, mode, left, right, dof = rng.choice(self.parts, size, p=self.parts[0], axis=1)
        side = np.where(rng.random(size) * (left + right) < left, -left, right)
        return np.asarray(mode + side * np.abs(rng.standard_t(dof)))

    def _shortfall(self, x: ArrayLike) -> Floats:
        return self._each(two_piece.SHORTFALL, x)

    def _each(self, figure: int, arguments: ArrayLike) -> Floats:
        """Return a figure of `two_piece` at each argument, for each mixture."""
        batch = self._batch
        if figure in _EQUIVARIANT and np.ndim(arguments) == 0 and _is_one_shape(batch):
            _, modes, scales = batch[:, :3, 0].T
            standard = Mixture.of_parts(batch[0] * [[1], [0], [1], [1], [1]])
            stretched = standard._each(figure, arguments) * scales / scales[0]
            return np.asarray(stretched + modes * (figure == two_piece.QUANTILE))
        values = np.array(np.add(arguments, np.zeros(self.parts.shape[:-2])), order="C")
        two_piece.evaluate(figure, batch, *self._tables, values.reshape(-1, len(batch)))
        return values


def _is_one_shape(batch: Floats) -> bool:
    """Tell whether many mixtures are the same lone part, shifted and stretched."""
    if len(batch) < 2 or batch.shape[2] > 1:
        return False
    skews = batch[:, 2, 0] / batch[:, 3, 0]
    return bool(np.ptp(skews) < 1e-12 * skews[0])
