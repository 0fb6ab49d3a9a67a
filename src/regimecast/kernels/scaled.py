"""The scaled forward and backward passes, in the forms that suit different chains.

Each is built by its forward pass, which `finished` unless a row was too surprising.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.kernels import dense, masked, wide
from regimecast.kernels.chain import SAFE_TRANSITION, Chain, SparseTransitions, cheapest_form
from regimecast.kernels.summaries import extent

_NEGLIGIBLE_MASS = 1e-20


def is_safe(chain: Chain) -> bool:
    """Say whether scaling is exact whatever the data."""
    if isinstance(chain.transitions, SparseTransitions) or chain.emitters is not None:
        return False
    return extent(chain.transitions)[0] >= SAFE_TRANSITION


def _aligned(*shape: int) -> Floats:
    """Return an empty array that begins a cache line, as a vector across two is slow."""
    cells = np.empty((size := math.prod(shape)) + 7)
    first = -(cells.ctypes.data // 8) % 8
    return cells[first : first + size].reshape(shape)


def _aligned_copy(matrix: Matrix) -> Matrix:
    copy = _aligned(*matrix.shape)
    copy[:] = matrix
    return copy


class Scaled(ABC):
    finished = True
    filtered: Matrix
    shifts: Vector
    scales: Vector

    def __init__(self, chain: Chain, table: Matrix, bounds: Indices, weights: Vector) -> None:
        self.chain, self.table, self.bounds, self.weights = chain, table, bounds, weights

    @cached_property
    def log_likelihoods(self) -> Vector:
        """The weighted sum over the sequences, for each chain of a stack."""
        by_row = self.shifts - np.log(self.scales)
        return np.array([np.add.reduceat(by_row, self.bounds[:-1]) @ self.weights])

    def filter(self) -> tuple[Matrix, Vector]:
        """Return the filtered probabilities, and each row's log density given those before."""
        return self.filtered, self.shifts - np.log(self.scales)

    def last_row(self) -> Vector:
        return np.asarray(self.filtered[-1])

    def first_impossible_row(self) -> int:
        return int(np.isfinite(self.shifts).argmin())

    @abstractmethod
    def backward(self) -> tuple[Vector, Matrix] | None:
        """Put the posteriors in the table, and return the expected starts and transitions.

        Return None, with the table as it was, if scaling may have lost a path that matters.
        """


class Dense(Scaled):
    """For a small matrix, or a stack of them. Both passes run at once, where both are needed.

    A safe chain's table is overwritten. Unless it `filters`, a narrow one is taken from both ends.
    """

    def __init__(
        self,
        chain: Chain,
        table: Matrix,
        bounds: Indices,
        weights: Vector,
        smooths: bool = True,
        filters: bool = False,
    ) -> None:
        self.chain, self.table, self.bounds, self.weights = chain, table, bounds, weights
        start, matrices, _ = chain
        assert isinstance(matrices, np.ndarray)
        (nodes, rows), states, safe = table.shape, matrices.shape[1], is_safe(chain)
        own = table if safe else table.copy()
        width, ends = dense.lanes_for(states, safe and not filters)
        self._room = room = np.empty(rows * (states + 2) + 1 + dense.SPARE_CELLS)
        self.log_likelihoods = totals = np.zeros(nodes // states)
        starts, flows = np.zeros(nodes if smooths or not safe else 0), np.zeros((nodes, states))
        self._counts = starts, flows
        error = dense.sweep(
            width, ends, start, matrices, own, bounds, weights, room, totals, starts, flows
        )
        self.finished = safe or error < _NEGLIGIBLE_MASS
        if self.finished and not safe:
            table[:] = own

    def filter(self) -> tuple[Matrix, Vector]:
        log_densities, scales, filtered = self._parts()
        dense.normalise(filtered, scales, self.bounds, log_densities)
        return filtered, log_densities

    def first_impossible_row(self) -> int:
        return int(np.isfinite(self._parts()[0]).argmin())

    def last_row(self) -> Vector:
        # At the last row, a posterior is a filtered probability.
        last = self.table[:, -1] if len(self._counts[0]) else self._parts()[2][-1]
        return last / sum(last.tolist())

    def backward(self) -> tuple[Vector, Matrix]:
        return self._counts

    def _parts(self) -> tuple[Vector, Vector, Matrix]:
        room, rows = self._room, self.table.shape[1]
        alphas = room[2 * rows + 1 : -dense.SPARE_CELLS].reshape(rows, -1)
        return room[:rows], room[rows : 2 * rows], alphas


class Wide(Scaled):
    """For any chain."""

    def __init__(self, chain: Chain, table: Matrix, bounds: Indices, weights: Vector) -> None:
        super().__init__(chain, table, bounds, weights)
        self.shifts, self.scales = np.empty((2, table.shape[1]))
        shape = table.shape[1], len(chain.start)
        # The allocator keeps one large block for the next iteration, where it would free two.
        self._densities, self.filtered = _aligned(2, *shape)
        wide.node_densities(table, chain.node_emitters(), self._densities, self.shifts)
        matrix, transitions = chain.both_forms()
        given = (chain.start, _aligned_copy(matrix), *transitions, self._densities, bounds)
        self.finished = wide.forward(*given, self.filtered, self.scales)

    def backward(self) -> tuple[Vector, Matrix] | None:
        matrix, transitions = self.chain.both_forms()
        pairs = np.zeros(self.filtered.shape if len(matrix) else transitions.probabilities.shape)
        given = (_aligned_copy(matrix.T), *transitions, self._densities, self.bounds, self.weights)
        if not wide.backward(*given, self.filtered, self.scales, pairs):
            return None
        self.table.fill(0)
        wide.sum_to_states(self._densities, self.chain.node_emitters(), self.table)
        flows = (
            matrix * (self.filtered.T @ pairs) if len(matrix) else transitions.probabilities * pairs
        )
        return self._densities[self.bounds[:-1]].sum(axis=0), flows


class Masked(Scaled):
    """For fixed transitions with no expanded states, and a table with few live cells."""

    def __init__(
        self, chain: Chain, table: Matrix, bounds: Indices, weights: Vector, live_cells: int
    ) -> None:
        super().__init__(chain, table, bounds, weights)
        self.shifts, self.scales = np.empty((2, table.shape[1]))
        edges, states = np.empty(table.shape[1] + 1, np.int64), np.empty(live_cells + 2, np.uint32)
        self._cells, self.filtered = (edges, states, np.empty(len(states))), np.empty(live_cells)
        masked.compress(table, *self._cells, self.shifts)
        self._given = (chain.matrix(), *self._cells, bounds)
        self.finished = masked.forward(chain.start, *self._given, self.filtered, self.scales)

    def last_row(self) -> Vector:
        edges, states, _ = self._cells
        cells, row = slice(edges[-2], edges[-1]), np.zeros(len(self.table))
        row[states[cells]] = self.filtered[cells]
        return row

    def backward(self) -> tuple[Vector, Matrix] | None:
        matrix = self._given[0]
        pairs = np.zeros(matrix.shape)
        if not masked.backward(*self._given, self.weights, self.filtered, self.scales, pairs):
            return None
        self.table.fill(0)
        masked.expand(*self._cells, self.table)
        return self.table[:, self.bounds[:-1]].sum(axis=1), self.chain.like_moves(pairs * matrix)


class Pruned(Scaled):
    """As Masked, where the live cells all belong to a few states: another pass runs on those."""

    def __init__(
        self,
        chain: Chain,
        table: Matrix,
        bounds: Indices,
        weights: Vector,
        kept: Indices,
        run: Callable[[Chain, Matrix, Indices, Vector], Scaled],
    ) -> None:
        super().__init__(chain, table, bounds, weights)
        smaller = Chain(chain.start[kept], cheapest_form(chain.matrix()[np.ix_(kept, kept)]))
        self._kept, self._inner = kept, run(smaller, table[kept], bounds, weights)
        self.finished = self._inner.finished

    @cached_property
    def log_likelihoods(self) -> Vector:
        return self._inner.log_likelihoods

    def first_impossible_row(self) -> int:
        return self._inner.first_impossible_row()

    def last_row(self) -> Vector:
        return np.bincount(self._kept, self._inner.last_row(), len(self.table)).astype(np.float64)

    def backward(self) -> tuple[Vector, Matrix] | None:
        if not (counts := self._inner.backward()):
            return None
        self.table.fill(0)
        self.table[self._kept] = self._inner.table
        flows = np.zeros((len(self.table), len(self.table)))
        flows[np.ix_(self._kept, self._kept)] = self._inner.chain.as_matrix(counts[1])
        return self.table[:, self.bounds[:-1]].sum(axis=1), self.chain.like_moves(flows)
