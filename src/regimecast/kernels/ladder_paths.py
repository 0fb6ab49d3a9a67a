"""Simulated paths of a ladder: one step of them all, and resampling that favours the tails.

`paths` has shape (origins, paths, COLUMNS). A path's columns are named below, and from SUMMARIES on
are the rows before ONE of `ladder_signals`.
"""

import math

import numpy as np

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.kernels.compiling import helper, kernel
from regimecast.kernels.elementary import exp, log
from regimecast.kernels.ladder import SPACING, within_grid
from regimecast.kernels.ladder_signals import (
    LARGEST_RETURN,
    LEVEL,
    MEMORY,
    ONE,
    RESET,
    RESET_STATE,
    SIGNALS,
    VOLATILITY,
    observe,
)
from regimecast.kernels.ladder_states import (
    INTERCEPT,
    LEVERAGE,
    MEAN,
    PERSISTENCE,
    SCALE,
    SIZE,
    next_mean,
)

TRUE_RANGE, VARIANCE, STATE, TOTAL, PHASE, WEIGHT, SUMMARIES = range(7)
"""The last bar's range, about the next bar's variance, the hidden state, the return so far, a
uniform number that times the wide steps, and the weight."""
COLUMNS = SUMMARIES + ONE
SHOCK_CELL, SHOCK_WEIGHT, RANGE_NOISE, SPLINE_NOISE, STATE_DRAW, BAR_DRAW = range(6)
"""The columns of `noise`, which has a row a path: a place in the table of quantiles and its weight,
then a normal, a triangular and two uniform numbers."""
FACTOR, WIDE_FROM, WIDE_TO, WIDE_FACTOR, ADDED_SCALE, ADDED_STATE = range(6)
UNCHANGED, RANGED, LONG_RUN_LEVEL, HIGHEST_LEVEL = range(6, 10)
"""The columns of `given`, which has a row an origin. A step is wide if a whole number lies between
PHASE plus WIDE_FROM and plus WIDE_TO. UNCHANGED and RANGED are thresholds for BAR_DRAW."""

# Paths are stepped so many at a time in `work`, a flat table with a row for each of their columns
# and signals. Rows at a constant distance cannot overlap, which lets the loops vectorise.
_LANES = 128
_SIGNALS = SUMMARIES * _LANES
_SHOCK, _RANGE_NOISE, _BAR_DRAW, _RETURN, _SPAN, WORK = (
    (SUMMARIES + SIGNALS + row) * _LANES for row in range(6)
)
_STATE, _TOTAL, _PHASE = STATE * _LANES, TOTAL * _LANES, PHASE * _LANES
_LEVEL, _VOLATILITY, _RESET = (_SIGNALS + row * _LANES for row in (LEVEL, VOLATILITY, RESET))
_LARGEST_BREAK = 12.0
"""No drawn return feeds back as more, or breaks under the fattest tails would compound."""
_VARIANCE_BARS, _BY_SIZE = 10.0, 0.75
"""A path's size is its squared return plus so many bars' variance. This share goes by size."""


@helper
def _before(coefficients: Matrix, predictor: np.int64, work: Vector, lane: int) -> float:
    """Return a linear predictor of what is known before the bar."""
    total: float = coefficients[predictor, ONE]
    for row in range(ONE):
        total += coefficients[predictor, row] * work[_SIGNALS + row * _LANES + lane]
    return total


@helper
def _after(coefficients: Matrix, predictor: np.int64, work: Vector, lane: int) -> float:
    """Return a linear predictor of what is known at the bar's close."""
    total: float = coefficients[predictor, ONE]
    for row in range(MEMORY, RESET):
        total += coefficients[predictor, row] * work[_SIGNALS + row * _LANES + lane]
    return total


@kernel
def advance_paths(
    source: Floats,
    ancestors: Indices,
    noise: Matrix,
    given: Matrix,
    coefficients: Matrix,
    constants: Vector,
    grid: Vector,
    quantiles: Matrix,
    noise_totals: Matrix,
    paths: Floats,
    work: Vector,
) -> None:
    """Set each of `paths` to its ancestor in `source`, one bar on.

    `constants` holds the law of ranges, the pull to the long-run level, and the usual variance.
    """
    # Constants are cast, or a helper would be compiled anew for each.
    law_constant, law_state, law_shock = constants[0], constants[1], constants[2]
    law_spread, pull, usual = constants[3], constants[4], constants[5]
    for origin in range(len(paths)):
        factor, wide_factor = given[origin, FACTOR], given[origin, WIDE_FACTOR]
        wide_from, wide_to = given[origin, WIDE_FROM], given[origin, WIDE_TO]
        added_scale, added_state = given[origin, ADDED_SCALE], given[origin, ADDED_STATE]
        unchanged, ranged = given[origin, UNCHANGED], given[origin, RANGED]
        long_run, highest_level = given[origin, LONG_RUN_LEVEL], given[origin, HIGHEST_LEVEL]
        for first in range(0, paths.shape[1], _LANES):
            lanes = min(_LANES, paths.shape[1] - first)
            for i in range(lanes):
                path = np.uint64(first + i)
                old = np.uint64(ancestors[origin, path])
                for column in range(STATE, COLUMNS):
                    work[column * _LANES + i] = source[origin, old, column]
                index = (work[_STATE + i] - grid[0]) * (1 / SPACING) + 0.5
                k, cell = (
                    np.uint64(int(index) if len(grid) > 1 else 0),
                    int(noise[path, SHOCK_CELL]),
                )
                low, high = quantiles[k, np.uint64(cell)], quantiles[k, np.uint64(cell + 1)]
                work[_SHOCK + i] = low + (noise[path, SHOCK_CELL] - cell) * (high - low)
                work[WEIGHT * _LANES + i] *= noise[path, SHOCK_WEIGHT]
                work[_RANGE_NOISE + i] = noise[path, RANGE_NOISE]
                work[_BAR_DRAW + i] = noise[path, BAR_DRAW]
            for i in range(_LANES):
                state, shock, draw = work[_STATE + i], work[_SHOCK + i], work[_BAR_DRAW + i]
                centre = _before(coefficients, np.int64(MEAN), work, i)
                scale = exp(_before(coefficients, np.int64(SCALE), work, i) + added_scale + state)
                log_span = law_constant + law_state * state + law_shock * log(1 + shock * shock) / 2
                span = scale * exp(log_span + law_spread * work[_RANGE_NOISE + i])
                moved = 1.0 if draw >= unchanged else 0.0
                z = moved * (centre + scale * shock)
                work[_RETURN + i] = min(max(z, -_LARGEST_BREAK), _LARGEST_BREAK)
                work[_SPAN + i] = span if draw < ranged else 0.0
                seen = min(max(z, -LARGEST_RETURN), LARGEST_RETURN)
                work[_SHOCK + i] = moved * (seen - centre) / scale
                phase = work[_PHASE + i]
                wide = wide_factor if np.floor(phase + wide_to) > np.floor(phase + wide_from) else 1
                unit = exp(work[_VOLATILITY + i]) * factor * wide
                work[_TOTAL + i] += unit * z
                work[TRUE_RANGE * _LANES + i] = moved * unit * span
                level = min(work[_LEVEL + i], highest_level)
                work[_LEVEL + i] = level + pull * (long_run - level)
            for i in range(_LANES):
                observe(
                    work,
                    np.int64(_LANES),
                    _SIGNALS + i,
                    _SIGNALS + i,
                    work[_RETURN + i],
                    work[_SPAN + i],
                )
            for i in range(_LANES):
                mean = next_mean(
                    _after(coefficients, np.int64(PERSISTENCE), work, i),
                    _after(coefficients, np.int64(INTERCEPT), work, i) + added_state,
                    _after(coefficients, np.int64(LEVERAGE), work, i),
                    _after(coefficients, np.int64(SIZE), work, i),
                    work[_STATE + i],
                    work[_SHOCK + i],
                )
                mean = within_grid(mean + work[_RESET + i] * (RESET_STATE - mean))
                work[_STATE + i] = mean
                work[VARIANCE * _LANES + i] = usual * exp(2 * (work[_VOLATILITY + i] + mean))
            for i in range(lanes):
                path = np.uint64(first + i)
                for column in range(COLUMNS):
                    paths[origin, path, column] = work[column * _LANES + i]
                if len(grid) > 1:
                    # Rounding after a triangular noise gives the weights of the quadratic spline.
                    place = (work[_STATE + i] - grid[0]) * (1 / SPACING)
                    k = np.uint64(int(place + noise[path, SPLINE_NOISE] + 0.5))
                    drawn, draw = np.int64(k), noise[path, STATE_DRAW]
                    while noise_totals[k, np.uint64(drawn)] < draw:
                        drawn += 1
                    while drawn > 0 and noise_totals[k, np.uint64(drawn - 1)] >= draw:
                        drawn -= 1
                    paths[origin, path, STATE] = grid[0] + SPACING * drawn
                    paths[origin, path, VARIANCE] *= (1 + SPACING / 2 * (drawn - place)) ** 4


@kernel
def resample(paths: Floats, offset: float, ancestors: Indices, order: Indices) -> None:
    """Choose ancestors in order of their return so far, and set the weight of each one's children.

    Paths that have gone far or are volatile get more children, of less weight. The order puts like
    paths side by side, where evenly spread noise gives them unlike shocks. `order` is scratch,
    with three rows of more than as many columns as there are paths and ancestors.
    """
    count, children = paths.shape[1], ancestors.shape[1]
    bins = count // 4 + 1
    for origin in range(len(paths)):
        weight = size = square = 0.0
        for i in range(count):
            each, total = paths[origin, i, WEIGHT], paths[origin, i, TOTAL]
            paths[origin, i, VARIANCE] = total * total + _VARIANCE_BARS * paths[origin, i, VARIANCE]
            weight += each
            square += each * total * total
            size += each * paths[origin, i, VARIANCE]
        spread = 2 * math.sqrt(square / weight) + 1e-300
        for i in range(bins + 1):
            order[0, i] = 0
        for i in range(count):
            total = paths[origin, i, TOTAL]
            place = (0.5 + 0.5 * total / (spread + abs(total))) * (bins - 1)
            order[1, i] = int(place) if place > 0 else 0
            order[0, np.uint64(order[1, i] + 1)] += 1
        for i in range(bins):
            order[0, i + 1] += order[0, i]
        for i in range(count):
            place_in_order = order[0, np.uint64(order[1, i])]
            order[0, np.uint64(order[1, i])] = place_in_order + 1
            order[2, np.uint64(place_in_order)] = i
        for i in range(children + 1):
            order[0, i] = 0
        by_weight, by_size = (1 - _BY_SIZE) * children / weight, _BY_SIZE * children / size
        reached = offset
        for rank in range(count):
            old = np.uint64(order[2, rank])
            order[0, np.uint64(int(reached) if reached < children else children)] = rank
            importance = by_weight + by_size * paths[origin, old, VARIANCE]
            reached += paths[origin, old, WEIGHT] * importance
            paths[origin, old, WEIGHT] = by_weight / importance
        latest = 0
        for i in range(children):
            latest = max(latest, order[0, i])
            ancestors[origin, i] = order[2, np.uint64(latest)]
