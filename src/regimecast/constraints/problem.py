"""A finite-domain constraint problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from regimecast.arrays import Indices, Mask


class Constraint(Protocol):
    """A condition on some of the variables."""

    @property
    def scope(self) -> Sequence[int] | Indices:
        """The variables that it reads, each once."""
        ...

    def supported(self, domains: Mask) -> Mask:
        """Return exactly the values that some tuple meeting the condition uses.

        Both arrays have shape (variables in the scope, values).
        """
        ...


@dataclass(frozen=True)
class Binary:
    """Two variables may take the values i and j where `pairs[i, j]` is true.

    Parameters
    ----------
    scope : pair of int
        The two variables.
    pairs : array of bool, shape (values, values)
        The permitted pairs.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.constraints.problem import Binary
    >>> Binary((0, 1), np.eye(2, dtype=bool)).supported(np.tri(2, dtype=bool)).tolist()
    [[True, False], [True, False]]
    """

    scope: tuple[int, int]
    pairs: Mask

    def supported(self, domains: Mask) -> Mask:
        usable = self.pairs & domains[0][:, None] & domains[1]
        return np.array([usable.any(axis=1), usable.any(axis=0)])


@dataclass(frozen=True)
class Problem:
    """Variables, the values that each may take, and the constraints among them.

    Parameters
    ----------
    domains : array of bool, shape (variables, values)
        A constraint on one variable is a false entry here.
    constraints : list of Constraint
        The conditions on several variables.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.constraints.problem import Binary, Problem
    >>> problem = Problem(np.ones((2, 2), bool), [Binary((0, 1), ~np.tri(2, dtype=bool))])
    >>> problem.scopes.tolist()
    [[True, True]]
    """

    domains: Mask
    constraints: Sequence[Constraint]

    @cached_property
    def scopes(self) -> Mask:
        """Which variables each constraint reads, shape (constraints, variables)."""
        reads = np.zeros((len(self.constraints), len(self.domains)), dtype=bool)
        for row, constraint in zip(reads, self.constraints, strict=True):
            row[np.asarray(constraint.scope)] = True
        return reads
