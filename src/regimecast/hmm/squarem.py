"""Extrapolation along the path of EM (Varadhan and Roland's SQUAREM, 2008, scheme S3)."""

from collections.abc import Sequence

import numpy as np

from regimecast.arrays import Floats
from regimecast.hmm.parameters import Kind, Parameters, Values
from regimecast.kernels.extrapolation import leap

# Steps in these have no unit, so their length does not depend on the data's scale.
_MEASURED = (Kind.PROBABILITIES, Kind.POSITIVE)


def extrapolate(
    path: Sequence[Values], parameters: Parameters, longest: Sequence[float]
) -> tuple[Values, list[float]]:
    """Return where three iterates of a stack lead, and each member's step length.

    A length of 1 gives the last iterate, and none is above its entry in `longest`.
    """
    blocks, measured, size = list[tuple[str, Floats]](), 0, len(longest)
    # The measured blocks go first.
    for name, each in parameters.items():
        points = each.unconstrained(np.array([path[0][name], path[1][name], path[2][name]]))
        if each.kind in _MEASURED:
            blocks.insert(0, (name, points.reshape(3, size, -1)))
            measured += points.size // (3 * size)
        else:
            blocks.append((name, points.reshape(3, size, -1)))
    joined, lengths = np.concatenate([block for _, block in blocks], axis=2), np.array(longest)
    leap(joined, measured, lengths)
    values, end = {}, 0
    for name, block in blocks:
        first, end = end, end + block.shape[2]
        values[name] = parameters[name].constrained(joined[0, :, first:end], path[2][name])
    return values, lengths.tolist()
