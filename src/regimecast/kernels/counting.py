"""Discrete choices: mixture components, symbols, and probabilities from expected counts."""

import numpy as np

from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.kernels.chain import SAFE_TRANSITION
from regimecast.kernels.compiling import kernel
from regimecast.kernels.elementary import exp, log
from regimecast.kernels.gaussian import EMPTY
from regimecast.kernels.scaling import BLOCK

LEAST_PROBABILITY = 1e5 * SAFE_TRANSITION
"""Fitting never takes a possible event below this, so only the caller can rule one out."""


@kernel
def _normalise(counts: Floats, extra_counts: Matrix, current: Floats, result: Floats) -> None:
    width, seen, before, shares = extra_counts.shape[1], counts.flat, current.flat, result.flat
    for row in range(counts.size // width):
        total, first = 0.0, row * width
        for n in range(first, first + width):
            count = seen[n] + extra_counts[row % len(extra_counts), n - first]
            shares[n] = count if count > 0 and before[n] > 0 else 0.0
            total += shares[n]
        for n in range(first, first + width):
            share = shares[n] / total if total > EMPTY else before[n]
            least = LEAST_PROBABILITY if before[n] > 0 else 0.0
            shares[n] = share if share > least else least


def normalised(counts: Floats, extra_counts: Matrix, current: Floats) -> Floats:
    """Return each row of counts as probabilities. Zeros of `current` stay; an empty row too.

    A flat array holds its rows end to end. The rows of `extra_counts` are added in rotation.
    """
    # NumPy makes an array in a third of the time that a kernel takes to hand one back.
    result = np.empty(counts.shape)
    _normalise(counts, extra_counts, current, result)
    return result


@kernel
def mix(components: Floats, lengths: Indices, weights: Matrix, table: Matrix) -> None:
    """Fill `table` with mixture log densities, for as many rows as `lengths` gives each state.

    Log densities of shape (states, components, rows) are replaced by responsibilities.
    """
    totals = np.empty(BLOCK)
    for state in range(len(components)):
        rows = lengths[state % len(lengths)]
        for first in range(0, rows, BLOCK):
            largest = table[state, first : min(first + BLOCK, rows)]
            for t in range(len(largest)):
                largest[t], totals[t] = -np.inf, 0.0
            for component in range(components.shape[1]):
                line, log_weight = (
                    components[state, component, first : first + BLOCK],
                    np.log(weights[state, component]),
                )
                for t in range(len(largest)):
                    line[t] += log_weight
                    largest[t] = np.fmax(largest[t], line[t])
            for component in range(components.shape[1]):
                line = components[state, component, first : first + BLOCK]
                for t in range(len(largest)):
                    gap = line[t] - largest[t]
                    line[t] = exp(gap if gap > -200 else -200.0)
                    totals[t] += line[t]
            for t in range(len(largest)):
                largest[t] += log(totals[t])
                totals[t] = 1 / totals[t]
            for component in range(components.shape[1]):
                line = components[state, component, first : first + BLOCK]
                for t in range(len(largest)):
                    line[t] *= totals[t]


@kernel
def look_up(probabilities: Matrix, symbols: Vector, table: Matrix) -> None:
    """Fill `table` with each symbol's log probability in each state, and 0 for a NaN."""
    logs = np.empty(probabilities.shape[1])
    for state in range(len(table)):
        for symbol in range(len(logs)):
            logs[symbol] = np.log(probabilities[state, symbol])
        for t in range(len(symbols)):
            table[state, t] = logs[np.uint32(symbols[t])] if symbols[t] >= 0 else 0.0


@kernel
def count_symbols(posterior: Matrix, symbols: Vector, alphabet: int) -> Matrix:
    """Return how often each state is expected to have emitted each symbol."""
    counts = np.zeros((len(posterior), alphabet))
    for t in range(len(symbols)):
        if symbols[t] >= 0:
            symbol = np.uint64(symbols[t])
            for state in range(len(posterior)):
                counts[state, symbol] += posterior[state, t]
    return counts
