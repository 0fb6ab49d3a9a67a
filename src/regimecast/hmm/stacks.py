"""Several models of one size as a single set of values, so that each call serves them all.

Every array of a stack holds its members' arrays end to end, along the first axis.
"""

from collections.abc import Sequence

import numpy as np

from regimecast.hmm.parameters import Values


def join(members: Sequence[Values]) -> Values:
    if len(members) == 1:
        return members[0]
    return {name: np.concatenate([each[name] for each in members]) for name in members[0]}


def take(stack: Values, size: int, chosen: Sequence[int]) -> Values:
    """Return the chosen members, in their order, of a stack of this size."""
    if len(chosen) == size:
        return stack
    if len(chosen) == 1:
        first, end = chosen[0], chosen[0] + 1
        return {n: a[first * len(a) // size : end * len(a) // size] for n, a in stack.items()}
    return {
        name: array.reshape(size, -1).take(chosen, axis=0).reshape(-1, *array.shape[1:])
        for name, array in stack.items()
    }


def replaced(stack: Values, size: int, chosen: Sequence[int], source: Values) -> Values:
    """Return a stack of this size in which the chosen members are those of `source`."""
    result = {name: array.copy() for name, array in stack.items()}
    for name, array in result.items():
        length, given = len(array) // size, source[name]
        for n in chosen:
            members = slice(n * length, (n + 1) * length)
            array[members] = given[members]
    return result
