"""The first-order linear recursion, in which each value carries a share of the one before."""

import numpy as np

from regimecast.arrays import Floats, Matrix
from regimecast.kernels.compiling import kernel


def forwards(values: Floats, factors: Floats) -> Floats:
    """Along the last axis, add to each value the result before it, times that one's factor."""
    results = np.array(values, order="C")
    rows = results.reshape(-1, results.shape[-1])
    _recur(rows, np.array(factors, order="C", ndmin=2))
    return results


def backwards(values: Floats, factors: Floats) -> Floats:
    """Carry derivatives by the results of `forwards` back to its values."""
    return forwards(values[..., ::-1], factors[..., ::-1])[..., ::-1]


@kernel
def _recur(values: Matrix, factors: Matrix) -> None:
    for row in range(len(values)):
        carried = values[row, 0]
        for t in range(factors.shape[1]):
            carried = values[row, t + 1] = values[row, t + 1] + factors[row, t] * carried
