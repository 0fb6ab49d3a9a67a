"""Arc consistency by Mackworth's AC-3, for constraints on any number of variables."""

import numpy as np

from regimecast.arrays import Mask
from regimecast.constraints.problem import Problem


def ac3(problem: Problem, domains: Mask | None = None, changed: int | None = None) -> Mask | None:
    """Return the domains less each value that a constraint cannot support; None if one empties.

    Parameters
    ----------
    problem : Problem
        The variables and their constraints.
    domains : array of bool, optional
        In place of the problem's own.
    changed : int, optional
        The one variable that has lost values since the domains were consistent, which spares work.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.constraints.problem import Binary, Problem
    >>> from regimecast.constraints.ac3 import ac3
    >>> problem = Problem(np.ones((2, 2), bool), [Binary((0, 1), ~np.tri(2, dtype=bool))])
    >>> ac3(problem).tolist()
    [[True, False], [False, True]]
    """
    domains = (problem.domains if domains is None else domains).copy()
    if not _any_by_row(domains).all():
        return None
    stale = np.ones(len(problem.constraints), dtype=bool)
    if changed is not None:
        stale &= problem.scopes[:, changed]
    while stale.any():
        index = int(stale.argmax())
        constraint = problem.constraints[index]
        scope = np.asarray(constraint.scope)
        before = domains.take(scope, axis=0)
        after = constraint.supported(before)
        if not _any_by_row(after).all():
            return None
        if len(changes := np.flatnonzero(before != after)):
            domains[scope] = after
            stale |= problem.scopes.take(scope[changes // domains.shape[1]], axis=1).any(axis=1)
        stale[index] = False
    return domains


def _any_by_row(mask: Mask) -> Mask:
    """As `mask.any(axis=1)`, which is several times slower on short rows."""
    return mask @ np.ones(mask.shape[1], dtype=bool)
