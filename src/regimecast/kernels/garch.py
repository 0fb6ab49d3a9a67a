"""Several GJR-GARCH recursions on one series of shocks. A missing shock changes nothing.

A row of `coefficients` is a state's omega, its reactions to a rise and to a fall, and its beta.
Column t of `variances` is for shock t, and the last column for the shock to come.
"""

import math

import numpy as np

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.kernels import recursion
from regimecast.kernels.compiling import kernel

OMEGA, RISE, FALL, BETA = range(4)


def follow_variances(shocks: Vector, coefficients: Matrix, first: Vector) -> Matrix:
    """Return the variances, from those for the first shock."""
    terms, factors = _terms(shocks, coefficients)
    return recursion.forwards(np.column_stack([first, coefficients[:, :BETA] @ terms]), factors)


def backpropagate(
    shocks: Vector, coefficients: Matrix, variances: Matrix, d_variances: Matrix
) -> tuple[Matrix, Vector, float]:
    """Return derivatives by the coefficients, the first variances, and a shift of all shocks.

    `d_variances` holds the direct effect of each shock's variances.
    """
    terms, factors = _terms(shocks[:-1], coefficients)
    whole = recursion.backwards(d_variances, factors).copy()
    later = whole[:, 1:]
    d_beta = np.vecdot(later, variances[:, :-2] * terms[OMEGA])
    sides = np.array([np.fmax(shocks[:-1], 0), np.fmin(shocks[:-1], 0)])
    d_shift = 2 * np.vdot(coefficients[:, RISE:BETA], later @ sides.T)
    return np.column_stack([later @ terms.T, d_beta]), whole[:, 0], float(d_shift)


def _terms(shocks: Vector, coefficients: Matrix) -> tuple[Matrix, Matrix]:
    """Return what the coefficients before beta multiply, and the share of a variance that stays."""
    seen = ~np.isnan(shocks)
    terms = np.array([seen, np.fmax(shocks, 0), np.fmin(shocks, 0)]) ** 2
    return terms, np.where(seen, coefficients[:, BETA, None], 1.0)


@kernel
def step_paths(
    coefficients: Matrix,
    thresholds: Matrix,
    switches: Vector,
    noise: Vector,
    unchanged_shock: float,
    states: Indices,
    variances: Matrix,
    shocks: Vector,
) -> None:
    """Move each path on by a bar, in its entry of `states` and its row of `variances`.

    A uniform draw in `switches` picks the state, by a row of cumulated transitions. `noise` has
    unit variance, with NaN for an unchanged close. `shocks` receives what was drawn.
    """
    for path in range(len(states)):
        before, state = states[path], 0
        for k in range(len(coefficients) - 1):
            state += switches[path] > thresholds[before, k]
        shock = noise[path] * math.sqrt(variances[path, state])
        shock = unchanged_shock if math.isnan(shock) else shock
        side = RISE + (FALL - RISE) * (shock < 0)
        for k in range(len(coefficients)):
            news = coefficients[k, OMEGA] + coefficients[k, side] * shock * shock
            variances[path, k] = news + coefficients[k, BETA] * variances[path, k]
        states[path], shocks[path] = state, shock
