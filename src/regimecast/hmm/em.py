"""The one EM loop. It advances several runs side by side, as a stack."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regimecast.arrays import Vector
from regimecast.hmm import squarem, stacks
from regimecast.hmm.model import Model, Statistics
from regimecast.hmm.monitor import Monitor, StopReason
from regimecast.hmm.parameters import Parameters, Values
from regimecast.kernels.passes import ImpossibleRowError

EStep = Callable[[Model], Statistics]

# The limit on an extrapolation grows by this when it is reached, and shrinks by it after a loss.
_STEP_FACTOR = 4.0


class Options(NamedTuple):
    """How EM runs."""

    params: str
    n_iter: int
    tol: float
    extrapolates: bool = False
    """Whether every third iteration starts from an extrapolation, if that is no worse."""


@dataclass(slots=True)
class Run:
    """EM from one start."""

    values: Values
    monitor: Monitor | None = None
    """A caller's own judge of convergence."""
    history: list[float] = field(default_factory=list)
    stop_reason: StopReason = "limit"
    occupancy: Vector | None = None
    longest_step: float = _STEP_FACTOR

    def is_going(self, options: Options) -> bool:
        return self.stop_reason == "limit" and len(self.history) < options.n_iter

    def accepts(self, objective: float, is_tentative: bool, tol: float) -> bool:
        """Record the objective of the next iterate, unless it is a loss."""
        history, monitor = self.history, self.monitor
        gain = objective - history[-1] if history else math.inf
        if not gain >= 0:
            if is_tentative:
                return False
            if not gain > -1e-8 - 1e-11 * abs(objective):
                self.stop_reason = "fell"
                return False
        history.append(objective)
        if monitor is not None:
            monitor.report(objective)
        if gain < tol if monitor is None else monitor.converged:
            self.stop_reason = "converged"
        return True


class _Stack:
    """Runs that advance together, and the values that each stage of an iteration needs of them."""

    def __init__(self, model: Model, runs: list[Run], options: Options) -> None:
        self.model, self.runs, self.options = model, runs, options
        self.values = stacks.join([run.values for run in runs])
        """The next iterate."""
        self.plain = self.accepted = self.values
        """What a plain M-step would have made it, and the last iterate that was no loss."""
        self.tentative = [False] * len(runs)
        self.path: list[Values] = []
        """The iterates since the last extrapolation."""
        self.step_lengths: list[float] = []
        """Those of the extrapolation, if the next iterate is one."""

    def fall_back(self) -> None:
        self.values, self.tentative, self.step_lengths = self.plain, [False] * len(self.runs), []

    def end_in_a_fall(self) -> bool:
        """End a lone run whose M-step has left no density, as one with no variance floor may."""
        run, *others = self.runs
        if others or self.accepted is self.values:
            return False
        run.values, run.stop_reason, run.occupancy = self.accepted, "fell", None
        return True

    def judge(self, objectives: list[float]) -> tuple[list[int], list[int]]:
        """Record the objectives of the iterate. Return the runs that lost, and those that go on."""
        # A small gain from an extrapolation says nothing of convergence.
        options, tentative, lost, going = self.options, self.tentative, [], []
        tol = -math.inf if self.step_lengths else options.tol
        for n, run in enumerate(self.runs):
            if not run.accepts(objectives[n], tentative[n], tol):
                lost.append(n)
            if run.is_going(options):
                going.append(n)
        if self.step_lengths:
            self._adapt_longest_steps(lost)
        return lost, going

    def _adapt_longest_steps(self, lost: list[int]) -> None:
        for n, (run, length) in enumerate(zip(self.runs, self.step_lengths, strict=True)):
            if n in lost:
                run.longest_step = max(length / _STEP_FACTOR, 2.0)
            elif length == run.longest_step:
                run.longest_step *= _STEP_FACTOR
        self.step_lengths = []

    def step(self, current: Model, statistics: Statistics, lost: list[int]) -> None:
        """Take the M-step. A run that lost goes back to the plain step before."""
        size, params = len(self.runs), self.options.params
        if len(lost) == size:
            self.fall_back()
            return
        plain = current.m_step(statistics, params)
        further = current.accelerated_step(statistics, plain, params)
        is_tentative, accepted = further is not plain, self.values
        self.tentative = [is_tentative] * size
        if lost:
            accepted = stacks.replaced(accepted, size, lost, self.accepted)
            plain = stacks.replaced(plain, size, lost, self.plain)
            further = stacks.replaced(further, size, lost, self.plain) if is_tentative else plain
            self.tentative = [is_tentative and n not in lost for n in range(size)]
        self.accepted, self.plain, self.values = accepted, plain, further

    def keep(self, going: list[int], occupancy: Vector, lost: list[int]) -> None:
        """Hand all the other runs their results."""
        size = len(self.runs)
        for n, run in enumerate(self.runs):
            if n not in going:
                last = self.accepted if run.stop_reason == "fell" else self.plain
                run.values = stacks.take(last, size, [n])
                run.occupancy = None if n in lost else occupancy.reshape(size, -1)[n]
        self.runs, self.tentative = (
            [self.runs[n] for n in going],
            [self.tentative[n] for n in going],
        )
        if going:
            held = self.values, self.plain, self.accepted, *self.path
            # Most of these are the same iterate.
            distinct = {id(each): each for each in held}
            taken = {key: stacks.take(each, size, going) for key, each in distinct.items()}
            self.values, self.plain, self.accepted, *self.path = (taken[id(each)] for each in held)

    def extrapolate(self, fitted: Parameters) -> None:
        """Replace every third iterate by the point that it and the two before lead to."""
        self.path.append(self.values)
        if len(self.path) == 3:
            longest = [run.longest_step for run in self.runs]
            changes, self.step_lengths = squarem.extrapolate(self.path, fitted, longest)
            self.values = self.model.within_bounds(self.values | changes, self.options.params)
            self.tentative, self.path = [True] * len(self.runs), []


def run_em(
    model: Model, runs: Sequence[Run], e_step: EStep, options: Options, e_steps: float = math.inf
) -> None:
    """Advance each run until it converges, has had `n_iter` iterations, or `e_steps` are spent.

    An iterate that goes beyond a plain M-step is tentative. If its objective is lower, the run
    goes on from the plain step instead, and a run always ends on a plain step.
    """
    if not (runs := [run for run in runs if run.is_going(options)]):
        return
    stack = _Stack(model, runs, options)
    fitted = {
        name: each for name, each in model.parameters.items() if each.letter in options.params
    }
    current = model.with_values(stack.values)
    while True:
        current.assign(stack.values)
        e_steps -= 1
        try:
            statistics = e_step(current)
        except ValueError as error:
            if any(stack.tentative):
                stack.fall_back()
                continue
            if not (isinstance(error, ImpossibleRowError) and stack.end_in_a_fall()):
                raise
            return
        lost, going = stack.judge(current.objectives(statistics))
        stack.step(current, statistics, lost)
        if e_steps <= 0 or not going:
            stack.keep([], statistics.occupancy, lost)
            return
        if len(going) < len(stack.runs):
            stack.keep(going, statistics.occupancy, lost)
        if options.extrapolates and fitted:
            stack.extrapolate(fitted)
