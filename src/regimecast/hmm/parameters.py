"""Descriptions of parameters, from which they are checked, counted and reordered."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from regimecast.arrays import Floats, Indices, Mask
from regimecast.errors import RegimecastError
from regimecast.hmm.checks import as_numbers
from regimecast.kernels.counting import normalised
from regimecast.kernels.summaries import extent

Values = dict[str, Floats]
"""Parameters by the name of their attribute, such as "means_"."""

_ROUNDING = 1e-5


class Kind(Enum):
    """The values that a parameter may take: REAL, POSITIVE, PROBABILITIES or COVARIANCES.

    Parameters
    ----------
    value : str
        What a value must do, as an error message says it.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.hmm import Kind
    >>> Kind.PROBABILITIES.admits(np.array([0.5, 0.6]))
    False
    """

    REAL = "be finite"
    POSITIVE = "be positive"
    PROBABILITIES = "hold probabilities that sum to 1 along its last axis"
    COVARIANCES = "be symmetric and positive definite"

    def admits(self, values: Floats) -> bool:
        """Say whether the values are of this kind."""
        rows = values if values.ndim == 2 else values.reshape(-1, *values.shape[-1:] or (1,))
        least, greatest, gaps, worst_sum = extent(rows)
        if gaps or least == -math.inf or greatest == math.inf:
            return False
        if self is Kind.PROBABILITIES:
            return least >= 0 and worst_sum < _ROUNDING
        if self is Kind.POSITIVE:
            return least > 0
        if self is Kind.COVARIANCES:
            if not np.diagonal(values, axis1=-2, axis2=-1).min() > 0:
                return False
            scaled = correlations(values)
            symmetric = np.abs(scaled - scaled.mT).max() < _ROUNDING
            return bool(symmetric and np.linalg.eigvalsh(scaled).min() > 0)
        return True


class Parameter(NamedTuple):
    """The description of one fitted attribute.

    Parameters
    ----------
    letter : str
        Its letter in `params` and `init_params`. The transitions have s and t.
    kind : Kind
        The values that it may take.
    shape : tuple of int
        Its shape.
    state_axes : tuple of int, default (0,)
        The axes that run over the states.
    free : array of bool, optional
        The entries that a fit chooses, where it does not choose them all.

    Examples
    --------
    >>> from regimecast.hmm import Kind, Parameter
    >>> Parameter("r", Kind.POSITIVE, (2, 1)).neutral().tolist()
    [[1.0], [1.0]]
    """

    letter: str
    kind: Kind
    shape: tuple[int, ...]
    state_axes: tuple[int, ...] = (0,)
    free: Mask | None = None

    def neutral(self) -> Floats:
        """Return even probabilities, a factor of one or a term of zero."""
        if self.kind is Kind.COVARIANCES:
            return np.zeros(self.shape) + np.eye(self.shape[-1])
        if self.kind is Kind.PROBABILITIES:
            return np.full(self.shape, 1 / self.shape[-1])
        return np.full(self.shape, float(self.kind is Kind.POSITIVE))

    def checked(self, name: str, given: Any) -> Floats:
        """Return a copy of a caller's value, or say what is wrong with it."""
        values = as_numbers(given, name).copy()
        if values.shape != self.shape:
            raise RegimecastError(f"{name} has shape {values.shape}, not {self.shape}")
        if not self.kind.admits(values):
            raise RegimecastError(f"{name} must {self.kind.value}")
        return values

    def unconstrained(self, values: Floats) -> Floats:
        """Return coordinates in which any point is valid, for one model or a stack."""
        if self.kind is Kind.COVARIANCES:
            return np.asarray(np.linalg.cholesky(values.reshape(-1, *self.shape[-2:])))
        if self.kind is Kind.PROBABILITIES:
            return np.sqrt(values)
        return np.log(values) if self.kind is Kind.POSITIVE else values

    def constrained(self, coordinates: Floats, like: Floats) -> Floats:
        """Undo `unconstrained`. The result has the shape of `like`, and its zero probabilities."""
        if self.kind is Kind.COVARIANCES:
            factors = coordinates.reshape(-1, *self.shape[-2:])
            return (factors @ factors.mT).reshape(like.shape)
        if self.kind is Kind.PROBABILITIES:
            squares = np.square(coordinates).reshape(like.shape)
            return normalised(squares, np.zeros((1, self.shape[-1])), like)
        values = np.exp(coordinates) if self.kind is Kind.POSITIVE else np.array(coordinates)
        return values.reshape(like.shape)

    def free_count(self, values: Floats) -> int:
        """Return how many numbers a fit is free to choose. A zero probability is not one."""
        if self.kind is Kind.PROBABILITIES:
            return int(np.count_nonzero(values)) - math.prod(self.shape[:-1])
        if self.kind is Kind.COVARIANCES:
            return math.prod(self.shape[:-1]) * (self.shape[-1] + 1) // 2
        return values.size if self.free is None else int(self.free.sum())


Parameters = Mapping[str, Parameter]


def correlations(covariances: Floats) -> Floats:
    spreads = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    return np.asarray(covariances / spreads[..., None] / spreads[..., None, :])


def reordered(parameters: Parameters, values: Values, order: Indices) -> Values:
    """Return the values with state `order[n]` as state n."""
    moved = dict(values)
    for name, parameter in parameters.items():
        for axis in parameter.state_axes:
            moved[name] = moved[name].take(order, axis=axis)
    return moved
