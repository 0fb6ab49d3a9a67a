"""BFGS for a cost near half a squared norm. Importing scipy.optimize costs more than a fit."""

from collections.abc import Callable

import numpy as np

from regimecast.arrays import Mask, Matrix, Vector

_LONGEST_STEP, _SHORTEST_STEP = 10.0, 1e-4
_MOST_STEPS = 500


def minimise(
    cost: Callable[[Vector], tuple[float, Vector]],
    size: int,
    tolerance: float,
    low: Vector | float = -np.inf,
    high: Vector | float = np.inf,
) -> tuple[Vector, Matrix | None]:
    """Search from zero until no slope is above `tolerance`, then take one more step untried.

    Return the point and the inverse Hessian, or None for that if the search stalled on a kink.
    """
    point, inverse = np.zeros(size), np.eye(size)
    value, gradient = cost(point)
    for _ in range(_MOST_STEPS):
        at_low, at_high = point <= low, point >= high
        held = (at_low & (gradient >= 0)) | (at_high & (gradient <= 0))
        step = _newton_step(inverse, gradient, held)
        while (blocked := (at_low & (step < 0)) | (at_high & (step > 0))).any():
            held |= blocked
            step = _newton_step(inverse, gradient, held)
        if max(np.abs(gradient * ~held).max(), np.abs(step).max()) < tolerance:
            return np.clip(point + step, low, high), inverse
        step *= min(1.0, _LONGEST_STEP / float(np.linalg.norm(step)))
        while True:
            reached = np.clip(point + step, low, high)
            slope, (new_value, new_gradient) = float(gradient @ step), cost(reached)
            if new_value <= value + 1e-4 * min(float(gradient @ (reached - point)), 0):
                break
            # Go to the lowest point of the parabola through both values, within reason.
            step *= np.fmin(np.fmax(slope / (2 * (value + slope - new_value)), 0.1), 0.5)
            if not np.linalg.norm(step) > _SHORTEST_STEP:
                return point, None
        step, change = reached - point, new_gradient - gradient
        if (curvature := step @ change) > 0:
            turn = np.eye(size) - np.outer(step, change) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
        point, value, gradient = reached, new_value, new_gradient
    return point, None


def _newton_step(inverse: Matrix, gradient: Vector, held: Mask) -> Vector:
    """Return the step to the lowest point that leaves the `held` coordinates as they are."""
    step = -inverse @ gradient
    if held.any():
        step -= inverse[:, held] @ np.linalg.solve(inverse[np.ix_(held, held)], step[held])
        step[held] = 0.0
    return step
