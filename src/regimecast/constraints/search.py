"""Backtracking that maintains arc consistency."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regimecast.arrays import Indices, Mask
from regimecast.constraints.ac3 import ac3
from regimecast.constraints.problem import Problem

BUDGET = 2_000
"""Trial assignments that a search may make unless told otherwise."""


@dataclass(frozen=True)
class Region:
    """Some of a problem's assignments: a domain for each variable."""

    domains: Mask
    proved: bool
    """True if a solution uses each value. False if the budget ran out before that was settled."""


def solve(problem: Problem, budget: int = BUDGET) -> Region | None:
    """Return the values that solutions use, or None if there is no solution.

    If the budget runs out, every value that has not been disproved is kept.

    Parameters
    ----------
    problem : Problem
        The variables and their constraints.
    budget : int, default 2,000
        The most trials that the search makes.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.constraints.problem import Binary, Problem
    >>> from regimecast.constraints.search import solve
    >>> problem = Problem(np.ones((2, 2), bool), [Binary((0, 1), ~np.tri(2, dtype=bool))])
    >>> solve(problem).domains.tolist()
    [[True, False], [False, True]]
    """
    kept = np.zeros_like(problem.domains)
    proved = True
    for region in cases(problem, budget, covered=kept):
        kept |= region.domains
        proved &= region.proved
    return Region(kept, proved) if kept.any() else None


def cases(problem: Problem, budget: int = BUDGET, covered: Mask | None = None) -> Iterator[Region]:
    """Split the solutions into disjoint regions in which no constraint affects another.

    Only variables that two constraints share are tried: once those are fixed, arc consistency
    is complete. A region whose values are all in `covered`, which may grow meanwhile, is skipped.
    """
    shared = np.flatnonzero(problem.scopes.sum(axis=0) > 1)
    root = ac3(problem)
    pending: list[tuple[Mask, int | None]] = [] if root is None else [(root, None)]
    while pending:
        domains, changed = pending.pop()
        if changed is not None:
            if (consistent := ac3(problem, domains, changed)) is None:
                continue
            domains = consistent
        if covered is not None and not (domains & ~covered).any():
            continue
        variable = _tightest(domains, shared)
        if variable is None or budget <= 0:
            yield Region(domains, proved=variable is None)
            continue
        budget -= 1
        trial, others = _split(domains, variable, covered)
        pending += [(others, variable), (trial, variable)]


def _tightest(domains: Mask, variables: Indices) -> int | None:
    """Return the undecided variable with the fewest values, where a dead end shows soonest."""
    sizes = domains[variables].sum(axis=1)
    undecided = sizes > 1
    return int(variables[undecided][sizes[undecided].argmin()]) if undecided.any() else None


def _split(domains: Mask, variable: int, covered: Mask | None) -> tuple[Mask, Mask]:
    """Return the domains with the variable fixed at one value, and without that value."""
    trial, others, values = domains.copy(), domains.copy(), domains[variable]
    # A solution through values that none has used yet settles the most.
    if covered is not None and (unused := values & ~covered[variable]).any():
        values = unused
    others[variable, values.argmax()] = False
    trial[variable] &= ~others[variable]
    return trial, others
