"""The transitions of the log-volatility state."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from regimecast.arrays import Floats, Indices, Mask, Matrix, Vector
from regimecast.hmm.ladder.emission import SkewedEmission
from regimecast.hmm.memory import require_memory
from regimecast.kernels import ladder
from regimecast.kernels.chain import Chain, SparseTransitions
from regimecast.kernels.ladder import GRID, STATES
from regimecast.kernels.ladder_states import INTERCEPT, PERSISTENCE, SHOCK, backpropagate_means
from regimecast.kernels.passes import best_path

_START_SPREAD, _JUMP_SPREAD = 0.3, 0.8
_FLOOR = 1e-6 / STATES
"""Any state can follow any other, so no bar is impossible."""
_SQUARED_STEPS = np.subtract.outer(GRID, GRID) ** 2


class Gradients(NamedTuple):
    """Derivatives of a weighted log likelihood."""

    bars: Matrix
    shape: Matrix
    noise: Vector
    log_densities: Matrix
    """Shape (states, bars). With weights of one, each state's probability given all the bars."""


class ForwardPass(NamedTuple):
    """A forward pass over some bars."""

    log_densities: Vector
    """Of each shock given the earlier ones, and zero where none was seen."""
    predicted: Matrix
    """What was known of the state before each bar, and before the one after the last."""
    filtered: Matrix
    """P(state at t | bars up to t), shape (bars, states)."""
    backward: Callable[[Vector], Gradients]
    """Takes a weight for each bar."""


class Dynamics(Protocol):
    start: Vector
    """The prediction before any bar."""
    emission: SkewedEmission
    noise_matrix: Matrix
    """Row i holds the probability that the transition noise takes state i to each state."""

    def __init__(self, shape: Matrix, noise: Vector) -> None: ...

    def run(self, bars: Matrix, seen: Mask, predicted: Vector) -> ForwardPass: ...

    def best_path(self, bars: Matrix, seen: Mask) -> tuple[float, Indices]:
        """Return the log density of the shocks with the likeliest states, and those states."""
        ...

    def log_densities(self, bars: Matrix, predicted: Matrix) -> Vector:
        """Return the log density of each shock under its own prediction of the state."""
        ...

    def mean_states(self, predicted: Matrix) -> Vector: ...

    def parts(self, predicted: Floats) -> tuple[Floats, Floats]:
        """Return the probability and the value of each state, both shaped as `predicted`."""
        ...


class HiddenDynamics:
    """The state lies on a grid. A transition has a small noise, and now and then a jump."""

    def __init__(self, shape: Matrix, noise: Vector) -> None:
        self.start = _START
        self.emission = SkewedEmission(shape, GRID)
        self._spread, self._jump = np.exp(noise[0]), expit(noise[1])
        self._small = _gaussian_rows(self._spread)
        mixed = self._small + self._jump * (_JUMPS - self._small)
        self.noise_matrix = (1 - STATES * _FLOOR) * mixed + _FLOOR

    def run(self, bars: Matrix, seen: Mask, predicted: Vector) -> ForwardPass:
        # In one piece, the allocator keeps it for a fit's next pass and spares the page faults.
        space = np.empty((6, len(seen) + 1, STATES))
        excess, densities, next_means = self.emission.evaluate(bars, space[:3])
        densities[:, np.flatnonzero(~seen)] = 1
        trellis = ladder.filter_bars(predicted, densities, next_means, self.noise_matrix, space[3:])

        def backward(weights: Vector) -> Gradients:
            d_logs, d_means, d_noise = ladder.differentiate(
                trellis, next_means, self.noise_matrix, weights
            )
            d_bars = np.zeros(bars.shape)
            d_bars[SHOCK], d_shape = self.emission.backpropagate(bars, excess, d_logs * seen)
            d_bars[PERSISTENCE], d_bars[INTERCEPT] = GRID @ d_means, d_means.sum(axis=0)
            backpropagate_means(bars, GRID, d_means, d_bars)
            return Gradients(d_bars, d_shape, self._noise_gradient(d_noise), d_logs)

        return ForwardPass(
            np.log(trellis.likelihoods), trellis.predicted, trellis.filtered, backward
        )

    def best_path(self, bars: Matrix, seen: Mask) -> tuple[float, Indices]:
        require_memory(3 * STATES**2 * len(seen), f"decoding {len(seen):,} bars")
        _, densities, next_means = self.emission.evaluate(bars)
        chances = ladder.transition_matrices(next_means, self.noise_matrix).reshape(len(seen), -1)
        chain = Chain(
            self.start, SparseTransitions.of(*np.divmod(np.arange(STATES**2), STATES), chances)
        )
        return best_path(chain, np.log(densities) * seen, np.array([0, len(seen)]))

    def log_densities(self, bars: Matrix, predicted: Matrix) -> Vector:
        return np.asarray(np.log(np.vecdot(predicted, self.emission.evaluate(bars)[1].T)))

    def mean_states(self, predicted: Matrix) -> Vector:
        return predicted @ GRID

    def parts(self, predicted: Floats) -> tuple[Floats, Floats]:
        return predicted, np.broadcast_to(GRID, predicted.shape)

    def _noise_gradient(self, d_noise: Matrix) -> Vector:
        centred = _SQUARED_STEPS - np.vecdot(self._small, _SQUARED_STEPS)[:, None]
        by_spread = self._small * centred / self._spread**2
        by_odds = self._jump * (_JUMPS - self._small)
        scale = (1 - STATES * _FLOOR) * (1 - self._jump)
        return np.array([scale * np.vdot(each, d_noise) for each in (by_spread, by_odds)])


def _gaussian_rows(spread: float) -> Matrix:
    rows = np.exp(-_SQUARED_STEPS / (2 * spread**2))
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


_START, _JUMPS = _gaussian_rows(_START_SPREAD)[np.abs(GRID).argmin()], _gaussian_rows(_JUMP_SPREAD)
