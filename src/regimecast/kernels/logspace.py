"""Forward and backward in logarithms: slower than scaling, and exact for any chain."""

import math

import numpy as np

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.kernels.chain import Nodes
from regimecast.kernels.compiling import helper, kernel

_NEGLIGIBLE = -45.0


@helper
def _log_sum(one: float, other: float) -> float:
    larger, gap = (one, other - one) if one > other else (other, one - other)
    return larger + math.log1p(math.exp(gap)) if gap > _NEGLIGIBLE else larger


@helper
def _propagate(
    values: Vector, tails: Nodes, heads: Nodes, log_probabilities: Vector, out: Vector
) -> None:
    """Set each node of `out` to the log of the sum of what its transitions carry from `values`."""
    for node in range(len(out)):
        out[node] = -np.inf
    for transition in range(len(tails)):
        head, carried = heads[transition], values[tails[transition]] + log_probabilities[transition]
        out[head] = _log_sum(out[head], carried)


@kernel
def forward(
    log_start: Vector,
    sources: Nodes,
    targets: Nodes,
    log_probabilities: Matrix,
    emitters: Nodes,
    table: Matrix,
    bounds: Indices,
    log_filtered: Matrix,
    log_densities: Vector,
) -> None:
    """Fill `log_filtered`, shape (rows, nodes), and each row's log density given its past."""
    nodes = len(log_start)
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence], bounds[sequence + 1]):
            current = log_filtered[t]
            if t == bounds[sequence]:
                for node in range(nodes):
                    current[node] = log_start[node]
            else:
                row = t - 1 if len(log_probabilities) > 1 else 0
                _propagate(log_filtered[t - 1], sources, targets, log_probabilities[row], current)
            total = -np.inf
            for node in range(nodes):
                current[node] += table[emitters[node], t]
                total = _log_sum(total, current[node])
            log_densities[t] = total
            for node in range(nodes):
                current[node] -= total


@kernel
def backward(
    sources: Nodes,
    targets: Nodes,
    log_probabilities: Matrix,
    emitters: Nodes,
    table: Matrix,
    bounds: Indices,
    weights: Vector,
    log_filtered: Matrix,
    log_densities: Vector,
    starts: Vector,
    flows: Matrix,
) -> None:
    """Replace `table` by weighted posteriors, and add the expected starts and transitions."""
    nodes = len(starts)
    beta, arriving = np.empty(nodes), np.empty(nodes)
    for sequence in range(len(bounds) - 1):
        first, weight = bounds[sequence], weights[sequence]
        for node in range(nodes):
            beta[node] = 0.0
        for t in range(bounds[sequence + 1] - 1, first - 1, -1):
            for node in range(nodes):
                arriving[node] = beta[node] + table[emitters[node], t] - log_densities[t]
            for state in range(len(table)):
                table[state, t] = 0.0
            for node in range(nodes):
                posterior = weight * np.exp(log_filtered[t, node] + beta[node])
                table[emitters[node], t] += posterior
                starts[node] += posterior if t == first else 0.0
            if t > first:
                row = t - 1 if len(log_probabilities) > 1 else 0
                _propagate(arriving, targets, sources, log_probabilities[row], beta)
                for transition in range(len(sources)):
                    leaving = (
                        log_filtered[t - 1, sources[transition]]
                        + log_probabilities[row, transition]
                    )
                    flows[row, transition] += weight * np.exp(
                        leaving + arriving[targets[transition]]
                    )
