"""The arithmetic of `hmm/squarem.py`, which in NumPy would cost as much as a small iteration."""

import numpy as np

from regimecast.arrays import Floats, Vector
from regimecast.kernels.compiling import kernel


@kernel
def leap(points: Floats, measured: int, lengths: Vector) -> None:
    """Replace the first of three iterates, shape (3, members, coordinates), by where they lead.

    `lengths` gives each member's longest step, and receives the one that its first `measured`
    coordinates call for.
    """
    for member in range(len(lengths)):
        changes = curvatures = 0.0
        for n in range(points.shape[2]):
            change = points[1, member, n] - points[0, member, n]
            curvature = points[2, member, n] - points[1, member, n] - change
            points[1, member, n], points[2, member, n] = change, curvature
            if n < measured:
                changes, curvatures = changes + change**2, curvatures + curvature**2
        length = np.sqrt(changes / curvatures)
        lengths[member] = length = min(length if length > 1 else 1.0, lengths[member])
        for n in range(points.shape[2]):
            points[0, member, n] += length * (
                2 * points[1, member, n] + length * points[2, member, n]
            )
