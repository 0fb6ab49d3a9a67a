"""Compiled arithmetic of mixtures of two-piece Student-t parts.

`parts` has one column a part, and the rows weight, mode, left scale, right scale and degrees of
freedom. A `batch` stacks the parts of many mixtures, which share their degrees of freedom, and the
`values` beside it have a column for each. An incomplete beta function costs a hundred times a
cubic, so tail areas come from tables of cubics in u = 2 / (2 + z), which are good to about 1e-10.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.distributions.shapes import Pieces, log_peak
from regimecast.kernels.compiling import helper, kernel

CDF, QUANTILE, SHORTFALL, HALF_MEAN_DIFFERENCE = range(4)
"""P(X < x), its inverse, E max(x - X, 0), and E|X - X'| / 2."""
_INTERVALS, _EXACT = 512, 24


class Tables(NamedTuple):
    """What the kernels know of each distinct number of degrees of freedom."""

    of_part: Indices
    cubics: Floats
    """Coefficients of P(T > z), shape (tables, intervals, 4)."""
    log_peaks: Vector


@lru_cache(maxsize=64)
def tabulate(dof_bytes: bytes) -> Tables:
    """Return the tables for the parts' degrees of freedom, given as bytes so that they hash."""
    dofs, of_part = np.unique(np.frombuffer(dof_bytes), return_inverse=True)
    return Tables(of_part, _tail_cubics(dofs[:, None]), log_peak(dofs))


def _tail_cubics(dofs: Matrix) -> Floats:
    """Sum the density by Simpson's rule, from exact areas in the far tail where that would fail."""
    u = np.arange(1, 2 * _INTERVALS + 1) / (2 * _INTERVALS)
    z = 2 / u - 2
    slope, area = np.zeros((len(dofs), len(u) + 1)), np.zeros((len(dofs), _INTERVALS + 1))
    slope[:, 1:] = np.exp(log_peak(dofs) - (dofs + 1) / 2 * np.log1p(z * z / dofs))
    slope[:, 1:] *= 2 / u**2 / _INTERVALS
    start, end = slope[:, :-1:2], slope[:, 2::2]
    rise = (start + 4 * slope[:, 1::2] + end) / 6
    rise[:, :_EXACT] = np.diff(stdtr(dofs, -z[1 : 2 * _EXACT : 2]), prepend=0.0)
    rise *= 0.5 / rise.sum(axis=1, keepdims=True)
    rise.cumsum(axis=1, out=area[:, 1:])
    return np.stack([area[:, :-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise], -1)


def quantile_table(pieces: Pieces, levels: Vector) -> Matrix:
    """Return a row for each part, read off the tables' knots. It is good to about four digits."""
    dof, mode, left, right = np.array(np.broadcast_arrays(*pieces))[..., None]
    of_part, cubics, _ = tabulate(dof.tobytes())
    is_left = levels < left / (left + right)
    tails = np.log(np.where(is_left, levels / left, (1 - levels) / right) * (left + right) / 2)
    knots = np.log(np.maximum(cubics.sum(axis=2)[of_part], 1e-300))
    u = np.arange(1, _INTERVALS + 1) / _INTERVALS
    z = 2 / np.exp([np.interp(*each, np.log(u)) for each in zip(tails, knots, strict=True)]) - 2
    return np.asarray(mode + np.where(is_left, -left, right) * z)


@helper
def _tail(cubics: Floats, table: int, u: float) -> tuple[float, float]:
    """Return P(T > z) and its slope in u."""
    position = u * _INTERVALS
    i = np.uint64(min(position, _INTERVALS - 1))
    t = position - i
    b, c, d = cubics[table, i, 1], cubics[table, i, 2], cubics[table, i, 3]
    area = cubics[table, i, 0] + t * (b + t * (c + t * d))
    return max(area, 0.0), (b + t * (2 * c + 3 * t * d)) * _INTERVALS


@kernel
def _cdf_and_density(
    parts: Matrix, of_part: Indices, cubics: Floats, x: float
) -> tuple[float, float]:
    if math.isnan(x):
        return x, x
    below = density = 0.0
    for k in range(parts.shape[1]):
        gap = x - parts[1, k]
        scale = parts[2, k] if gap < 0 else parts[3, k]
        height = 2 * parts[0, k] / (parts[2, k] + parts[3, k])
        u = scale / (scale + abs(gap) / 2)
        area, slope = _tail(cubics, of_part[k], u)
        below += height * scale * area if gap < 0 else parts[0, k] - height * scale * area
        density += height * slope * u * u / 2
    return min(below, 1.0), density


@helper
def _centre_and_width(parts: Matrix) -> tuple[float, float]:
    centre = width = 0.0
    for k in range(parts.shape[1]):
        centre += parts[0, k] * parts[1, k]
    for k in range(parts.shape[1]):
        width += parts[0, k] * (abs(parts[1, k] - centre) + (parts[2, k] + parts[3, k]) / 2)
    return centre, width


@kernel
def evaluate(
    figure: int, batch: Floats, of_part: Indices, cubics: Floats, peaks: Vector, values: Matrix
) -> None:
    """Replace each value with a figure of its mixture. One kernel compiles quicker than four."""
    for n in range(len(batch)):
        parts = batch[n]
        for i in range(len(values)):
            if figure == CDF:
                values[i, n] = _cdf_and_density(parts, of_part, cubics, values[i, n])[0]
            elif figure == QUANTILE:
                values[i, n] = _quantile(parts, of_part, cubics, values[i, n])
            elif figure == SHORTFALL:
                values[i, n] = _shortfall(parts, of_part, cubics, peaks, values[i, n])
            else:
                values[i, n] = _half_mean_difference(parts, of_part, cubics)


@helper
def _quantile(parts: Matrix, of_part: Indices, cubics: Floats, probability: float) -> float:
    """Run Newton's method on the log odds, which are nearly straight in x, inside a bracket."""
    centre, width = _centre_and_width(parts)
    odds = math.log(probability / (1 - probability))
    x, low, high = centre + 0.6 * width * odds, -math.inf, math.inf
    for attempt in range(200 if abs(odds) < math.inf else 0):
        below, density = _cdf_and_density(parts, of_part, cubics, x)
        miss = math.log(below / (1 - below)) - odds
        step = miss * below * (1 - below) / density
        if abs(miss) < 1e-6:
            return x - step if abs(step) < 1e-3 * width else x
        low, high = (x, high) if miss < 0 else (low, x)
        reach = width + abs(x - centre)
        if low < x - step < high and abs(step) < reach and attempt < 12:
            x -= step
        elif high - low < math.inf:
            x = (low + high) / 2
        else:
            x += reach if miss < 0 else -reach
    return x


@helper
def _half_mean_difference(parts: Matrix, of_part: Indices, cubics: Floats) -> float:
    """Return the integral of F (1 - F).

    With x = sinh t the trapezoid rule converges geometrically; its step halves until it has.
    """
    centre, width = _centre_and_width(parts)
    total, step, first, stride = 0.0, 1.0, 0.0, 1.0
    for _ in range(11):
        added = 0.0
        for side in range(2):
            t, sign = first - side * stride, 1 - 2 * side
            while abs(t) < 40:
                grown = math.exp(t)
                x = centre + width * (grown - 1 / grown) / 2
                below = _cdf_and_density(parts, of_part, cubics, x)[0]
                added += below * (1 - below) * (grown + 1 / grown) / 2
                if (below if side else 1 - below) * (grown + 1 / grown) < 1e-8:
                    break
                t += sign * stride
        coarser, total = total, total / 2 + step * added
        if step <= 0.25 and abs(total - coarser) < 1e-4 * total:
            break
        first, stride, step = step / 2, step, step / 2
    return total * width


@helper
def _shortfall(parts: Matrix, of_part: Indices, cubics: Floats, peaks: Vector, x: float) -> float:
    """Use the closed form of a Student-t's partial mean."""
    total = 0.0
    for k in range(parts.shape[1] if abs(x) < math.inf else 0):
        gap, left, right, dof = x - parts[1, k], parts[2, k], parts[3, k], parts[4, k]
        scale = left if gap < 0 else right
        z = abs(gap) / scale
        half_mean = math.exp(peaks[of_part[k]]) * dof / (dof - 1)
        beyond = half_mean * math.exp((1 - dof) / 2 * math.log1p(z * z / dof))
        beyond -= z * _tail(cubics, of_part[k], 2 / (2 + z))[0]
        inside = 0.0 if gap < 0 else gap - 2 * half_mean * (right - left)
        total += parts[0, k] * (inside + 2 * scale * scale / (left + right) * beyond)
    return total if abs(x) < math.inf else max(x, 0.0)
