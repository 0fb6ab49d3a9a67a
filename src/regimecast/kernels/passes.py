"""Filtering, smoothing and decoding: each picks the fastest kernel that is exact for the chain.

`table` holds log densities, shape (states, rows), and is overwritten. Sequence n is rows
`bounds[n]` to `bounds[n + 1]`.
"""

import math
from dataclasses import dataclass

import numpy as np

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.kernels import dense, logspace, viterbi
from regimecast.kernels.chain import FEW_STATES, Chain, Nodes, SparseTransitions, as_sparse
from regimecast.kernels.scaled import Dense, Masked, Pruned, Scaled, Wide, is_safe

# Picking out the live cells of a matrix pays when at most this share of the nodes is live.
_FEW_LIVE = 0.4
_FEW_KEPT = 0.75


class ImpossibleRowError(RegimecastError):
    """No path of the chain can produce the data."""

    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row

    def __str__(self) -> str:
        return f"row {self.row} has probability zero in every state that is possible there"


@dataclass(slots=True)
class Smoothed:
    """What all the rows say of the chain. Each sequence counts by its weight."""

    log_likelihoods: Vector
    """One for each chain of a stack."""
    posterior: Matrix
    """Shape (states, rows)."""
    starts: Vector
    """Expected starts in each node."""
    transitions: Matrix
    """Expected transitions, shaped like the chain's matrix or like its list's probabilities."""

    @property
    def log_likelihood(self) -> float:
        return float(self.log_likelihoods[0])


def filter_rows(chain: Chain, table: Matrix, bounds: Indices) -> tuple[Matrix, Vector]:
    """Return P(node at t | rows up to t), shape (rows, nodes), and log p(row t | earlier rows)."""
    if is_safe(chain):
        given = chain, table, bounds, _unweighted(bounds)
        is_small = len(table) <= dense.MOST_STATES
        run = Dense(*given, smooths=False, filters=True) if is_small else Wide(*given)
        if run.finished:
            return _possible(run).filter()
    log_filtered, log_densities = filter_in_logs(chain, table, bounds)
    return np.exp(log_filtered, out=log_filtered), log_densities


def log_likelihood(chain: Chain, table: Matrix, bounds: Indices) -> float:
    """Return the sum of the log densities of `filter_rows`, at less cost than it."""
    if run := _exact(chain, table, bounds, smooths=False):
        return float(run.log_likelihoods[0])
    return float(filter_in_logs(chain, table, bounds)[1].sum())


def last_filtered(chain: Chain, table: Matrix, bounds: Indices) -> Vector:
    """Return the last row of `filter_rows`, at less cost than it."""
    # A pass from both ends comes to the last row's probabilities only by smoothing.
    if run := _exact(chain, table, bounds, len(table) <= dense.MOST_STATES_FROM_BOTH_ENDS):
        return run.last_row()
    return np.asarray(np.exp(filter_in_logs(chain, table, bounds)[0][-1]))


def filter_in_logs(chain: Chain, table: Matrix, bounds: Indices) -> tuple[Matrix, Vector]:
    """As `filter_rows`, with the logarithms of the probabilities, which never underflow."""
    sources, targets, probabilities = as_sparse(chain.transitions)
    rows = table.shape[1]
    log_filtered, log_densities = np.empty((rows, len(chain.start))), np.empty(rows)
    log_start, log_probabilities = _logs(chain.start, probabilities)
    in_logs = log_start, sources, targets, log_probabilities
    logspace.forward(*in_logs, _emitters(chain), table, bounds, log_filtered, log_densities)
    _refuse_impossible(log_densities)
    return log_filtered, log_densities


def smooth(chain: Chain, table: Matrix, bounds: Indices, weights: Vector) -> Smoothed:
    """Run forward and backward, on one chain or on a stack."""
    run = _scaled(chain, table, bounds, weights)
    if run.finished and (counts := run.backward()):
        return Smoothed(_possible(run).log_likelihoods, table, *counts)
    matrices = chain.both_forms()[0]
    if len(matrices) == matrices.shape[1]:
        return _smooth_in_logs(chain, table, bounds, weights)
    count = len(matrices) // matrices.shape[1]
    members = zip(*(np.split(each, count) for each in (chain.start, matrices, table)), strict=True)
    results = [smooth(Chain(start, matrix), own, bounds, weights) for start, matrix, own in members]
    sums = ((each.log_likelihoods, each.starts, each.transitions) for each in results)
    totals, starts, transitions = map(np.concatenate, zip(*sums, strict=True))
    return Smoothed(totals, table, starts, transitions)


def best_scores(chain: Chain, table: Matrix, bounds: Indices) -> Matrix:
    """Return the log probability of the best path to each node, shape (rows, nodes)."""
    return _viterbi_lattice(chain, table, bounds)[0]


def best_path(chain: Chain, table: Matrix, bounds: Indices) -> tuple[float, Indices]:
    """Return the log of the joint probability of the data and the likeliest path, and its nodes."""
    lattice, transitions = _viterbi_lattice(chain, table, bounds)
    path = np.empty(len(lattice), dtype=np.int64)
    log_probability = viterbi.trace_back(*transitions, bounds, lattice, path)
    if not math.isfinite(log_probability):
        _refuse_impossible(lattice.max(axis=1))
    return log_probability, path


def _viterbi_lattice(
    chain: Chain, table: Matrix, bounds: Indices
) -> tuple[Matrix, tuple[Matrix, Nodes, Nodes, Matrix]]:
    matrix, (sources, targets, probabilities) = chain.both_forms()
    log_start, log_matrix, log_probabilities = _logs(chain.start, matrix, probabilities)
    transitions = log_matrix, sources, targets, log_probabilities
    lattice = np.empty((table.shape[1], len(chain.start)))
    viterbi.fill_lattice(log_start, *transitions, _emitters(chain), table, bounds, lattice)
    return lattice, transitions


def _scaled(
    chain: Chain, table: Matrix, bounds: Indices, weights: Vector, smooths: bool = True
) -> Scaled:
    """Run the cheapest scaled forward pass."""
    _, transitions, emitters = chain
    states = transitions.shape[1] if emitters is None and isinstance(transitions, np.ndarray) else 0
    if 0 < states <= FEW_STATES:
        return Dense(chain, table, bounds, weights, smooths)
    matrix, sparse = chain.both_forms()
    if emitters is None and len(sparse.probabilities) == 1:
        is_live = table > -np.inf
        live_cells, kept = int(np.count_nonzero(is_live)), np.flatnonzero(is_live.any(axis=1))
        if 0 < len(kept) <= _FEW_KEPT * len(table):
            return Pruned(chain, table, bounds, weights, kept, _scaled)
        live = live_cells / table.shape[1]
        if live <= _FEW_LIVE * len(table) and live**2 <= 2 * (matrix.size + len(sparse.sources)):
            return Masked(chain, table, bounds, weights, live_cells)
    if 0 < states <= dense.MOST_STATES:
        return Dense(chain, table, bounds, weights, smooths)
    return Wide(chain, table, bounds, weights)


def _exact(chain: Chain, table: Matrix, bounds: Indices, smooths: bool) -> Scaled | None:
    """Run the cheapest scaled forward pass, and return it unless it may have lost a path."""
    run = _scaled(chain, table, bounds, _unweighted(bounds), smooths)
    return _possible(run) if run.finished and (is_safe(chain) or run.backward()) else None


def _possible(run: Scaled) -> Scaled:
    if not math.isfinite(sum(run.log_likelihoods.tolist())):
        raise ImpossibleRowError(run.first_impossible_row())
    return run


def _smooth_in_logs(chain: Chain, table: Matrix, bounds: Indices, weights: Vector) -> Smoothed:
    log_filtered, log_densities = filter_in_logs(chain, table, bounds)
    sources, targets, probabilities = as_sparse(chain.transitions)
    starts, flows = np.zeros(len(chain.start)), np.zeros(probabilities.shape)
    data = _emitters(chain), table, bounds, weights
    logspace.backward(
        sources, targets, _logs(probabilities)[0], *data, log_filtered, log_densities, starts, flows
    )
    if not isinstance(chain.transitions, SparseTransitions):
        counts, flows = flows[0], np.zeros(chain.transitions.shape)
        flows[sources, targets] = counts
    total = np.add.reduceat(log_densities, bounds[:-1]) @ weights
    return Smoothed(np.array([total]), table, starts, flows)


def _emitters(chain: Chain) -> Nodes:
    return chain.node_emitters().astype(np.uint32)


@np.errstate(divide="ignore")
def _logs(*probabilities: Floats) -> list[Floats]:
    return [np.log(each) if each.size else each for each in probabilities]


def _unweighted(bounds: Indices) -> Vector:
    return np.array([1.0] * (len(bounds) - 1))


def _refuse_impossible(log_densities: Vector) -> None:
    possible = np.isfinite(log_densities)
    if not possible.all():
        raise ImpossibleRowError(int(possible.argmin()))
