"""Forward and backward for a stack of small chains, each with a transition matrix of its own.

The states of a chain lie in vector lanes, so one compilation serves several numbers of states.

`alphas` holds a chain's forward probabilities, row after row, with SPARE_CELLS after them. They are
rescaled only when they grow small, by the factors in `scales`.

Each row waits for the one before, which leaves a core half idle. So a sequence may be taken from
both ends at once: read in reverse, its tail is the same problem with the matrix transposed. Head
and tail run forward until they meet, and each starts backward from what the other predicts. If the
rows are odd in number, both take the middle one.
"""

from functools import cache
from typing import Any

import numpy as np

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.kernels import simd
from regimecast.kernels.compiling import helper, kernel
from regimecast.kernels.elementary import log
from regimecast.kernels.scaling import FLOOR, exponentiate

MOST_STATES = 32
# Wider rows keep a core busy by themselves.
MOST_STATES_FROM_BOTH_ENDS = 8
SPARE_CELLS = 2 * MOST_STATES_FROM_BOTH_ENDS
_RESCALE_BELOW = 1e-30
_LOG_TWO = float(np.log(2))


@cache
def lanes_for(states: int, may_split: bool) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the `width` and the `ends` of `sweep`. Each pair of lengths compiles on its own."""
    width = states + -states % simd.WIDTH_STEP
    if not may_split or states > MOST_STATES_FROM_BOTH_ENDS:
        return (0,) * width, (0,)
    # The two ends of a state fill a block, so the commonest models need carry no fourth state.
    return (0,) * (3 if states <= 3 else width), (0, 0)


@kernel
def sweep(
    width: tuple[int, ...],
    ends: tuple[int, ...],
    start: Vector,
    matrices: Matrix,
    table: Matrix,
    bounds: Indices,
    weights: Vector,
    room: Vector,
    log_likelihoods: Vector,
    starts: Vector,
    transitions: Matrix,
) -> float:
    """Run each chain forward, and then backward unless `starts` is empty.

    The table's log densities become weighted posteriors, and the last three arguments get their
    sums. `room` is left with the last chain's shifts, scales and alphas, end to end, with one cell
    to spare after the scales. Those of a pass from both `ends` are no filter, and it suits only
    chains that need no bound.

    Return a bound on the posterior mass that FLOOR has added or removed. It can matter only where
    some transitions are all but impossible.
    """
    states, rows, error = matrices.shape[1], table.shape[1], 0.0
    shifts, scales, alphas = room[:rows], room[rows:], room[2 * rows + 1 :]
    tail, lanes = len(ends) - 1, len(ends) * len(width)
    size = lanes * len(width)
    # A vector that straddles two cache lines is slow to read back.
    squares = np.zeros(3 * size + lanes + 8)
    matrix = squares[-(np.intp(squares.ctypes.data) // 8) % 8 :]
    transposed, pairs = matrix[size:], matrix[2 * size :]
    for lane in range(states * len(ends)):
        matrix[3 * size + lane] = 1.0
    ones = simd.load(simd.zeros(width, ends), matrix, 3 * size)
    for chain in range(len(log_likelihoods)):
        first = chain * states
        densities = table[first : first + states]
        for i in range(states):
            log_start = np.log(start[first + i])
            for sequence in range(len(weights)):
                densities[i, bounds[sequence]] += log_start
            for j in range(states):
                cell, mirrored = i * lanes + j * len(ends), j * lanes + i * len(ends)
                matrix[cell] = transposed[mirrored] = matrices[first + i, j]
                pairs[cell] = pairs[cell + tail] = 0.0
                if tail:
                    matrix[mirrored + 1] = transposed[cell + 1] = matrices[first + i, j]
        exponentiate(densities, shifts)
        for sequence in range(len(weights)):
            begin, end = bounds[sequence], bounds[sequence + 1]
            span = len(ends), densities, begin, end, alphas, scales
            log_likelihood, alpha, beta = _forward(ones, matrix, *span)
            for t in range(np.uint64(begin), np.uint64(end)):
                log_likelihood += shifts[t]
            log_likelihoods[chain] += weights[sequence] * log_likelihood
            if len(starts):
                error += _backward(weights[sequence], alpha, beta, transposed, pairs, *span)
                for i in range(states):
                    starts[first + i] += densities[i, begin]
        for i in range(states if len(starts) else 0):
            for j in range(states):
                both = pairs[j * lanes + i * len(ends)]
                both += pairs[i * lanes + j * len(ends) + 1] if tail else 0.0
                transitions[first + i, j] += both * matrices[first + i, j]
    return error


@helper
def _forward(
    ones: Any,
    matrix: Vector,
    ends: int,
    densities: Matrix,
    begin: int,
    end: int,
    alphas: Vector,
    scales: Vector,
) -> tuple[float, Any, Any]:
    """Return a log-likelihood less the shifts, and each end's last alphas and first betas."""
    (states, rows), zeros = densities.shape, simd.broadcast(ones, 0.0, 0.0)
    alpha = before = predicted = ones
    doublings = of_tail = 0
    for n in range((end - begin + ends - 1) // ends):
        density = simd.gather(ones, densities, rows, states, begin + n, end - 1 - n)
        before, alpha = predicted, simd.multiply(predicted, density)
        (head, tail), head_scale, tail_scale, of_tail = simd.totals(alpha), 1.0, 1.0, 0
        if head < _RESCALE_BELOW or tail < _RESCALE_BELOW:
            (head_scale, of_head), (tail_scale, of_tail) = _scale_for(head), _scale_for(tail)
            doublings += of_head + (ends - 1) * of_tail
            alpha = simd.multiply(alpha, simd.broadcast(ones, head_scale, tail_scale))
            alpha = simd.zero_unless_above(alpha, FLOOR)
        at = begin + n * ends
        simd.store(alphas, at * states, alpha)
        scales[np.uint64(at)], scales[np.uint64(at + ends - 1)] = head_scale, tail_scale
        predicted = simd.times_matrix(alpha, matrix, zeros)
    beta = simd.swapped(predicted) if ends > 1 else ones
    if (end - begin) % ends:
        beta, doublings = simd.swapped(before), doublings - of_tail
    total = simd.totals(simd.multiply(alpha, beta))[0]
    return np.log(total) - doublings * _LOG_TWO, alpha, beta


@helper
def _scale_for(total: float) -> tuple[float, int]:
    """Return the power of two that takes a total to between 1 and 2, and its exponent."""
    bits: int = np.float64(total).view(np.int64)  # type: ignore[assignment]
    exponent = 1023 - (bits >> 52 & 2047)
    return np.int64(exponent + 1023 << 52).view(np.float64), exponent


@helper
def _backward(
    weight: float,
    alpha: Any,
    beta: Any,
    transposed: Vector,
    pairs: Vector,
    ends: int,
    densities: Matrix,
    begin: int,
    end: int,
    alphas: Vector,
    scales: Vector,
) -> float:
    """Replace a sequence's densities by posteriors, add to the pairs, and bound the error."""
    (states, rows), (head, tail) = densities.shape, simd.totals(simd.multiply(alpha, beta))
    floor, sizes = simd.broadcast(beta, FLOOR, FLOOR), simd.broadcast(beta, 0.0, 0.0)
    beta = simd.multiply(beta, simd.broadcast(beta, weight / head, weight / tail))
    if ends > 1 and (end - begin) % ends == 0:
        across = simd.multiply(simd.swapped(alpha), simd.broadcast(beta, weight / head, 0.0))
        simd.add_outer(pairs, across, alpha)
    for n in range((end - begin - 1) // ends, -1, -1):
        at, cells = begin + n * ends, (rows, states, begin + n, end - 1 - n)
        density = simd.gather(beta, densities, *cells)
        simd.scatter(simd.multiply(alpha, beta), densities, *cells)
        scale = simd.broadcast(beta, scales[np.uint64(at)], scales[np.uint64(at + ends - 1)])
        sizes = simd.add(sizes, simd.multiply(beta, scale))
        if n:
            arriving = simd.multiply(beta, simd.multiply(density, scale))
            alpha = simd.load(beta, alphas, (at - ends) * states)
            beta = simd.times_matrix(arriving, transposed, floor)
            simd.add_outer(pairs, arriving, alpha)
    return FLOOR * float(simd.totals(sizes)[0]) if ends == 1 else 0.0


@kernel
def normalise(filtered: Matrix, scales: Vector, bounds: Indices, log_densities: Vector) -> None:
    """Turn one chain's alphas into filtered probabilities, and its shifts into log densities."""
    for sequence in range(len(bounds) - 1):
        before = 1.0
        for t in range(np.uint64(bounds[sequence]), np.uint64(bounds[sequence + 1])):
            total = 0.0
            for i in range(filtered.shape[1]):
                total += filtered[t, i]
            for i in range(filtered.shape[1]):
                filtered[t, i] /= total
            scales[t], before = total / (before * scales[t]), total
    for t in range(len(scales)):
        log_densities[t] += log(scales[t])
