"""The states, moves and symbols that survive the rules, and the record of those that do not."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.arrays import Mask
from regimecast.constraints.clause import Clause
from regimecast.constraints.conflict import explain
from regimecast.constraints.rule import Rule, joined
from regimecast.constraints.search import BUDGET, cases, solve
from regimecast.constraints.window import UNOBSERVED, Window
from regimecast.errors import RegimecastWarning
from regimecast.kernels.chain import Chain
from regimecast.kernels.passes import best_path

_RELUCTANCE = 1e-3
_RECORD_COLUMNS = ["removed", "item", "rule", "days", "first", "last"]


@dataclass(frozen=True, eq=False)
class Reduction:
    """What is left of a model on one window.

    Parameters
    ----------
    allowed : array of bool, shape (days, states)
        The states that some solution has on each day.
    moves : array of bool, shape (states, states)
        The moves that survive.
    permitted : array of bool, shape (states, states)
        Those, and the moves that no rule forbids but this window has no use for.
    complete : bool
        False if the budget ran out, so that some of what is kept may be of no use.
    rules, window, budget
        What `reduce` was given.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import NoMove, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([NoMove("a", "b")], window).record["item"].tolist()
    ['a -> b']
    """

    allowed: Mask
    moves: Mask
    permitted: Mask
    complete: bool
    rules: Sequence[Rule]
    window: Window
    budget: int

    @property
    def states(self) -> Mask:
        """The states that survive on at least one day."""
        return np.asarray(self.allowed.any(axis=0))

    @property
    def mask(self) -> Mask | None:
        """`allowed` as an estimator takes it: None if it rules nothing out."""
        return None if self.allowed.all() else self.allowed

    def emissions(self) -> Mask:
        """Return which symbols each state may still emit, shape (states, symbols)."""
        observed = self.window.symbols()
        seen = observed != UNOBSERVED
        emitted = np.zeros((observed.max() + 1, len(self.moves)), dtype=bool)
        np.logical_or.at(emitted, observed[seen], self.allowed[seen])
        return emitted.T

    @cached_property
    def record(self) -> pd.DataFrame:
        """A row for each removal, credited to the first rule with which it follows.

        `removed` is "state" (from every day), "days" (a state from some days), "move",
        "emission" (a symbol from one state) or "symbol" (from every state).
        """
        clause = joined([], self.window)
        before = replace(self, allowed=clause.allowed, moves=clause.moves)
        rows = [] if self.window.observed is None else list(_unseen_symbols(before))
        for rule in self.rules:
            clause &= rule.clause(self.window)
            # Any move that was conceded is among those that are permitted.
            after = _solved(clause, self.permitted, self.rules, self.window, self.budget)
            if after is None:
                raise explain(self.rules, self.window, self.budget)
            rows += [{"rule": str(rule), **row} for row in _removals(before, after)]
            before = after
        return pd.DataFrame(rows, columns=_RECORD_COLUMNS).astype({"days": "Int64"})


def reduce(rules: Sequence[Rule], window: Window, budget: int = BUDGET) -> Reduction:
    """Remove what no path that obeys the rules can use. Raise ConflictError if there is none.

    Parameters
    ----------
    rules : list of Rule
        What is known of the states.
    window : Window
        The days and the states.
    budget : int, default 2,000
        The most trials that the search makes.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import Never, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([Never("b")], window).states.tolist()
    [True, False]
    """
    clause = joined(rules, window)
    if not rules and len(window) > 1:
        return Reduction(clause.allowed, clause.moves, clause.moves, True, rules, window, budget)
    # The preferred moves are nearly always enough, and finding which others to concede is slow.
    reduction = _solved(clause, np.zeros_like(clause.moves), rules, window, budget)
    if reduction is None or not (reduction.complete or clause.preferred.all()):
        reduction = _solved(clause, _conceded(clause, budget), rules, window, budget)
    if reduction is None:
        raise explain(rules, window, budget)
    if not reduction.complete:
        warnings.warn(
            f"the search used up its {budget:,} trials, and keeps whatever it has not disproved",
            RegimecastWarning,
            stacklevel=2,
        )
    return reduction


def _solved(
    clause: Clause, conceded: Mask, rules: Sequence[Rule], window: Window, budget: int
) -> Reduction | None:
    firm = replace(clause, moves=clause.moves & (clause.preferred | conceded))
    region = solve(firm.problem, budget)
    if region is None:
        return None
    moves = firm.walk.moves(region.domains)
    return Reduction(region.domains, moves, firm.moves, region.proved, rules, window, budget)


def _conceded(clause: Clause, budget: int) -> Mask:
    """Return the moves of a solution that leaves the preferred moves as seldom as it can."""
    conceded = np.zeros_like(clause.moves)
    if clause.preferred.all() or (case := next(cases(clause.problem, budget), None)) is None:
        return conceded
    if not case.proved:
        return ~conceded
    weights = np.where(clause.preferred, 1, _RELUCTANCE)
    chain = clause.restrict(Chain(np.ones(len(weights)), weights))
    table = np.where(case.domains, 0, -np.inf).T.copy()
    path = chain.node_emitters()[best_path(chain, table, np.array([0, len(case.domains)]))[1]]
    conceded[path[:-1], path[1:]] = True
    return conceded


def _unseen_symbols(full: Reduction) -> Iterator[dict[str, object]]:
    for symbol in np.flatnonzero(~full.emissions().any(axis=0)):
        yield {"removed": "symbol", "item": str(symbol), "rule": "not observed"}


def _removals(before: Reduction, after: Reduction) -> Iterator[dict[str, object]]:
    window, names = after.window, after.window.names
    lost = before.allowed & ~after.allowed
    for state in np.flatnonzero(lost.any(axis=0)).tolist():
        days = np.flatnonzero(lost[:, state])
        yield {
            "removed": "days" if after.allowed[:, state].any() else "state",
            "item": names[state],
            "days": len(days),
            "first": window.name_day(days[0]),
            "last": window.name_day(days[-1]),
        }
    for source, target in np.argwhere(before.moves & ~after.moves):
        yield {"removed": "move", "item": f"{names[source]} -> {names[target]}"}
    if window.observed is not None:
        for state, symbol in np.argwhere(before.emissions() & ~after.emissions()):
            yield {"removed": "emission", "item": f"{symbol} from {names[state]}"}
