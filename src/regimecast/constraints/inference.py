"""Exact likelihoods, paths and state probabilities under rules.

Rules on neighbouring and on many days are built into the chain. Ties between distant days are
not: the search splits the paths into cases that each settle them, and the cases are combined.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from regimecast.arrays import Indices, Mask, Matrix, Vector
from regimecast.constraints.conflict import explain
from regimecast.constraints.rule import Rule, joined
from regimecast.constraints.search import BUDGET, cases
from regimecast.constraints.window import Window
from regimecast.errors import RegimecastError
from regimecast.kernels import passes
from regimecast.kernels.chain import Chain

_Answer = TypeVar("_Answer")


class Inference:
    """A chain and its log densities, shape (days, states), kept to the paths that obey rules."""

    def __init__(
        self,
        chain: Chain,
        log_densities: Matrix,
        rules: Sequence[Rule],
        window: Window,
        budget: int = BUDGET,
    ) -> None:
        self._rules, self._window, self._budget = rules, window, budget
        self._clause = joined(rules, window)
        self._chain = self._clause.restrict(chain)
        self._log_densities = log_densities + self._clause.evidence

    def score(self) -> float:
        """Return ln P(the data, and that the rules hold)."""
        return float(np.logaddexp.reduce(list(self._by_case(passes.log_likelihood))))

    def decode(self) -> tuple[float, Indices]:
        """Return the likeliest path that obeys the rules, after its joint log probability."""
        log_probability, nodes = max(self._by_case(passes.best_path), key=lambda best: best[0])
        return log_probability, self._chain.node_emitters()[nodes]

    def smooth(self) -> Matrix:
        """Return P(state at t | all days and rules), shape (days, states)."""
        results = self._by_case(partial(passes.smooth, weights=np.ones(1)))
        return _mix((np.array([each.log_likelihood]), each.posterior.T) for each in results)

    def filter(self) -> Matrix:
        """Return P(state at t | the days and the rules up to t), shape (days, states)."""
        if not self._clause.ties:
            return _mix(self._by_case(self._filtered))
        self.score()  # raises if no case lasts to the end
        # A tie counts from its later day, so each stretch between those days has its own cases.
        edges = sorted({0, len(self._window), *(tie.scope[1] for tie in self._clause.ties)})
        return np.concatenate(
            [
                _mix(self._by_case(self._filtered_while_possible, first + 1, stop))[first:]
                for first, stop in pairwise(edges)
            ]
        )

    def _filtered(self, chain: Chain, table: Matrix, bounds: Indices) -> tuple[Vector, Matrix]:
        filtered, log_densities = passes.filter_rows(chain, table, bounds)
        return np.cumsum(log_densities), chain.by_state(filtered, len(table))

    def _filtered_while_possible(
        self, chain: Chain, table: Matrix, bounds: Indices
    ) -> tuple[Vector, Matrix]:
        """Let a case that a later day rules out still count on the days before."""
        try:
            return self._filtered(chain, table.copy(), bounds)
        except passes.ImpossibleRowError as error:
            totals = np.full(table.shape[1], np.finfo(float).min)
            filtered = np.zeros(table.T.shape)
            if days := error.row:
                head = table[:, :days].copy(), np.array([0, days])
                totals[:days], filtered[:days] = self._filtered(chain, *head)
            return totals, filtered

    def _by_case(
        self,
        run: Callable[[Chain, Matrix, Indices], _Answer],
        settled: int | None = None,
        stop: int | None = None,
    ) -> Iterator[_Answer]:
        """Run a pass over the days before `stop` in each case of the ties before `settled`."""
        failure: passes.ImpossibleRowError | None = None
        answered = False
        for allowed in self._cases(settled or len(self._window)):
            table = np.where(allowed, self._log_densities, -np.inf)[:stop].T.copy()
            try:
                yield run(self._chain, table, np.array([0, table.shape[1]]))
                answered = True
            except passes.ImpossibleRowError as error:
                failure = error
        if not answered:
            solvable = next(cases(self._clause.problem, self._budget), None)
            raise (
                failure
                if failure and solvable
                else explain(self._rules, self._window, self._budget)
            )

    def _cases(self, settled: int) -> Iterator[Mask]:
        known = self._clause.within(0, settled)
        if not known.ties:
            yield self._clause.allowed
            return
        for region in cases(known.problem, self._budget):
            if not region.proved:
                raise RegimecastError(
                    f"the rules that relate distant days need more than {self._budget:,} trials "
                    "to be decoded exactly: use fewer of them, or raise the budget"
                )
            yield np.concatenate([region.domains, self._clause.allowed[settled:]])


def _mix(results: Iterator[tuple[Vector, Matrix]]) -> Matrix:
    """Average state probabilities by log weights, given for each day or for all days."""
    total, mixed = next(results)
    for log_weight, probabilities in results:
        total = np.logaddexp(total, log_weight)
        mixed = mixed + np.exp(log_weight - total)[:, None] * (probabilities - mixed)
    return mixed
