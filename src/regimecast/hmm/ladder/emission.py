"""The shape of a shock in each state: a skewed t whose tails and skew vary with the state."""

from functools import cached_property

import numpy as np

from regimecast.arrays import Floats, Matrix, Vector
from regimecast.distributions import two_piece
from regimecast.distributions.shapes import Shape, SkewedT, log_peak
from regimecast.kernels import ladder_states
from regimecast.kernels.ladder_states import PEAK, POWER, SHOCK

_FEWEST_DOF, _MOST_EXTRA_DOF, _MOST_SKEW = 2.1, 100.0, 0.9
_NUDGE = 1e-5
_NUDGES = _NUDGE * np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1]])[..., None]
"""To the tails and to the skew: none, each up, and each down."""


class SkewedEmission:
    """`shape` holds the tails and the skew at state zero, then their slopes."""

    def __init__(self, shape: Matrix, states: Vector) -> None:
        self.states = states
        self._design = np.array([np.ones(len(states)), states])
        self._settings = shape.T @ self._design

    @cached_property
    def shape(self) -> Shape:
        return _shape(self._settings)

    @property
    def constants(self) -> Matrix:
        return np.asarray(self._nudged_constants[0])

    @cached_property
    def _nudged_constants(self) -> Floats:
        """A table for each of `_NUDGES`. So few numbers take no longer together than one table."""
        dof, mode, left, right = map(np.asarray, _shape(self._settings[:, None] + _NUDGES).pieces)
        root, states = np.sqrt(dof), self.states + np.zeros(dof.shape)
        peak = log_peak(dof) - np.log((left + right) / 2) - states
        rows = np.array([states, mode, left * root, right * root, (dof + 1) / 2, peak])
        return rows.swapaxes(0, 1).copy()

    def evaluate(self, bars: Matrix, space: Floats | None = None) -> Floats:
        """Return the excesses, densities and next means of `kernels.ladder_states.evaluate`."""
        shape = 3, len(self.states), bars.shape[1]
        tables = np.empty(shape) if space is None else np.ndarray(shape, buffer=space)
        ladder_states.evaluate(bars, self.constants, *tables)
        return tables

    def backpropagate(self, bars: Matrix, excess: Matrix, d_logs: Matrix) -> tuple[Vector, Matrix]:
        """Turn derivatives by the log densities into ones by the shocks and by the shape."""
        d_shocks, d_constants = np.zeros(bars.shape[1]), np.zeros(self.constants.shape)
        ladder_states.backpropagate_densities(
            bars[SHOCK], self.constants, d_logs, d_shocks, d_constants
        )
        d_constants[POWER], d_constants[PEAK] = -np.vecdot(d_logs, excess), d_logs.sum(axis=1)
        # A state's constants are smooth closed forms, so central differences give ten digits.
        changes = self._nudged_constants[1:3] - self._nudged_constants[3:]
        d_settings = (d_constants * changes).sum(axis=1).T / (2 * _NUDGE)
        return d_shocks, self._design @ d_settings

    def quantiles(self, levels: Vector) -> Matrix:
        """Return the quantiles of a shock of unit variance, a row a state."""
        return two_piece.quantile_table(self.shape.pieces, levels)


def _shape(settings: Floats) -> Shape:
    tails, skew = settings
    dof = _FEWEST_DOF + 1 / (np.exp(-tails) + 1 / _MOST_EXTRA_DOF)
    return SkewedT(dof, _MOST_SKEW * np.tanh(skew))
