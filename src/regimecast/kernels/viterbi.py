"""The likeliest path. The transitions come as a matrix or, where the matrix is empty, as a list."""

import numpy as np

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.kernels.chain import Nodes
from regimecast.kernels.compiling import kernel

_VECTORISE_FROM = 16
# With fewer nodes, looking for forbidden ones costs more than passing over them saves.
_SKIP_FROM = 8


@kernel
def fill_lattice(
    log_start: Vector,
    log_matrix: Matrix,
    sources: Nodes,
    targets: Nodes,
    log_probabilities: Matrix,
    emitters: Nodes,
    table: Matrix,
    bounds: Indices,
    lattice: Matrix,
) -> None:
    """Fill `lattice`, shape (rows, nodes), with the log probability of the best path to each."""
    nodes = len(log_start)
    for sequence in range(len(bounds) - 1):
        first = bounds[sequence]
        for j in range(nodes):
            lattice[first, j] = log_start[j] + table[emitters[j], first]
        for row in range(first + 1, bounds[sequence + 1]):
            t, before = np.uint64(row), np.uint64(row - 1)
            if 0 < len(log_matrix) < _VECTORISE_FROM:
                for j in range(nodes):
                    best, emitted = -np.inf, table[emitters[j], t]
                    for i in range(0 if nodes >= _SKIP_FROM and emitted == -np.inf else nodes):
                        value = lattice[before, i] + log_matrix[i, j]
                        best = value if value > best else best
                    lattice[t, j] = best + emitted
                continue
            current = lattice[t]
            for j in range(nodes):
                current[j] = -np.inf
            for i in range(len(log_matrix)):
                reached = lattice[before, i]
                if reached > -np.inf:
                    for j in range(nodes):
                        value = reached + log_matrix[i, j]
                        current[j] = np.fmax(current[j], value)
            log_probability = log_probabilities[row - 1 if len(log_probabilities) > 1 else 0]
            for transition in range(len(sources)):
                value, best = (
                    lattice[before, sources[transition]] + log_probability[transition],
                    current[targets[transition]],
                )
                current[targets[transition]] = value if value > best else best
            for j in range(nodes):
                current[j] += table[emitters[j], t]


@kernel
def trace_back(
    log_matrix: Matrix,
    sources: Nodes,
    targets: Nodes,
    log_probabilities: Matrix,
    bounds: Indices,
    lattice: Matrix,
    path: Indices,
) -> float:
    """Fill `path` with the best path's nodes, and return its log probability."""
    total = 0.0
    for sequence in range(len(bounds) - 1):
        last, node = bounds[sequence + 1] - 1, 0
        for i in range(lattice.shape[1]):
            node = i if lattice[last, i] > lattice[last, node] else node
        path[last] = node
        total += lattice[last, node]
        for t in range(last - 1, bounds[sequence] - 1, -1):
            best, following = -np.inf, node
            for i in range(len(log_matrix)):
                value = lattice[t, i] + log_matrix[i, following]
                if value > best:
                    best, node = value, i
            row = t if len(log_probabilities) > 1 else 0
            for transition in range(len(sources)):
                if targets[transition] == following:
                    value = lattice[t, sources[transition]] + log_probabilities[row, transition]
                    if value > best:
                        best, node = value, int(sources[transition])
            path[t] = node
    return total
