"""Forward and backward passes of a chain whose states are a grid of log volatilities.

After each bar, every state has a conditional mean for the next one. A quadratic spline shares that
mean among the three nearest states, and the matrix `noise` adds the transition noise. So a
transition costs a few products a state, though its probabilities are new on every bar. Names that
begin with `d_` are derivatives of the log likelihood. `densities` and `next_means` have shape
(states, bars).
"""

from typing import NamedTuple

import numpy as np

from regimecast.arrays import Floats, Matrix, Vector
from regimecast.kernels import simd
from regimecast.kernels.compiling import helper, kernel

# A constant count lets the compiler unroll the loops over states.
STATES = 24
_WIDTH, _ONE_END = (0,) * STATES, (0,)
SPACING = 0.12
GRID = -1.2 + SPACING * np.arange(STATES)
LOWEST_MEAN = float(GRID[0] + 0.5 * SPACING)
HIGHEST_MEAN = float(GRID[-1] - 0.500001 * SPACING)


class Trellis(NamedTuple):
    """The probabilities of the states, a row a bar."""

    predicted: Matrix
    """Before the bar is seen. One more row holds the bar after the last."""
    filtered: Matrix
    before_noise: Matrix
    """After the transition's spline and before the noise."""
    likelihoods: Vector
    """The density of each bar, given the earlier ones."""


def filter_bars(
    start: Vector, densities: Matrix, next_means: Matrix, noise: Matrix, space: Floats
) -> Trellis:
    """Run the forward pass from the probabilities `start`. `space` is three like `predicted`."""
    space[2] = 0
    trellis = Trellis(space[0], space[1, :-1], space[2, :-1], np.empty(densities.shape[1]))
    trellis.predicted[0] = start
    _forward(densities, next_means, noise, *trellis)
    return trellis


def differentiate(
    trellis: Trellis, next_means: Matrix, noise: Matrix, weights: Vector
) -> tuple[Matrix, Matrix, Matrix]:
    """Return the weighted log likelihood's derivatives by the log densities, means and noise.

    With weights of one, the first of these is each state's probability given all the bars.
    """
    d_predicted = np.zeros(trellis.predicted.shape)
    d_logs, d_means = np.empty(next_means.shape), np.empty(next_means.shape)
    outputs = d_predicted, d_logs, d_means, *np.empty((2, STATES))
    _backward(*trellis[:2], next_means, noise.T.copy(), weights, *outputs)
    return d_logs, d_means, trellis.before_noise.T @ d_predicted[1:]


@helper
def within_grid(mean: float) -> float:
    """Return the nearest mean that three states can share. `next_means` holds only such."""
    return min(mean if mean > LOWEST_MEAN else LOWEST_MEAN, HIGHEST_MEAN)


@helper
def _locate(mean: float) -> tuple[int, float]:
    """Return the lowest of the three states that share a mean, and its offset in [0, 1)."""
    place = (mean - LOWEST_MEAN) * (1 / SPACING)
    return int(place), place - int(place)


@kernel
def transition_matrices(next_means: Matrix, noise: Matrix) -> Floats:
    """Return each bar's whole transition matrix, shape (bars, states, states)."""
    chances = np.empty((next_means.shape[1], STATES, STATES))
    for t in range(len(chances)):
        for i in range(STATES):
            below, over = _locate(next_means[i, t])
            down, up = (1 - over) * (1 - over) / 2, over * over / 2
            for j in range(STATES):
                ends = down * noise[below, j] + up * noise[below + 2, j]
                chances[t, i, j] = ends + (1 - down - up) * noise[below + 1, j]
    return chances


@kernel
def _forward(
    densities: Matrix,
    next_means: Matrix,
    noise: Matrix,
    predicted: Matrix,
    filtered: Matrix,
    before_noise: Matrix,
    likelihoods: Vector,
) -> None:
    zeros = simd.zeros(_WIDTH, _ONE_END)
    for t in range(len(likelihoods)):
        total = 0.0
        for i in range(STATES):
            total += predicted[t, i] * densities[i, t]
        likelihoods[t] = total
        for turn in range(STATES):
            i = turn % 6 * 4 + turn // 6  # neighbours would wait on each other's sums
            share = filtered[t, i] = predicted[t, i] * densities[i, t] * (1 / total)
            below, over = _locate(next_means[i, t])
            down, up = (1 - over) * (1 - over) / 2, over * over / 2
            before_noise[t, np.uint64(below)] += share * down
            before_noise[t, np.uint64(below + 1)] += share * (1 - down - up)
            before_noise[t, np.uint64(below + 2)] += share * up
        spread = simd.times_matrix(simd.load(zeros, before_noise, t * STATES), noise, zeros)
        simd.store(predicted, (t + 1) * STATES, spread)


@kernel
def _backward(
    predicted: Matrix,
    filtered: Matrix,
    next_means: Matrix,
    transposed_noise: Matrix,
    weights: Vector,
    d_predicted: Matrix,
    d_logs: Matrix,
    d_means: Matrix,
    d_before_noise: Vector,
    d_filtered: Vector,
) -> None:
    zeros = simd.zeros(_WIDTH, _ONE_END)
    for back in range(len(weights)):
        t = max(len(weights) - 1 - back, 0)  # an index that cannot be negative lets loops vectorise
        later = simd.load(zeros, d_predicted, (t + 1) * STATES)
        simd.store(d_before_noise, 0, simd.times_matrix(later, transposed_noise, zeros))
        mean = 0.0
        for i in range(STATES):
            below, over = _locate(next_means[i, t])
            middle = d_before_noise[np.uint64(below + 1)]
            down = (1 - over) * (d_before_noise[np.uint64(below)] - middle)
            up = over * (d_before_noise[np.uint64(below + 2)] - middle)
            d_filtered[i] = middle + ((1 - over) * down + over * up) / 2
            mean += filtered[t, i] * d_filtered[i]
            free = (next_means[i, t] > LOWEST_MEAN) & (next_means[i, t] < HIGHEST_MEAN)
            d_means[i, t] = filtered[t, i] * (up - down) * (1 / SPACING) * free
        for i in range(STATES):
            d_logs[i, t] = filtered[t, i] * (d_filtered[i] - mean + weights[t])
            d_predicted[t, i] = d_logs[i, t] / predicted[t, i]
