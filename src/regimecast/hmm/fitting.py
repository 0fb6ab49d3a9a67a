"""Fitting a model to data: from its starts to sorted states and a report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regimecast.arrays import Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.concerns import about_run, about_size
from regimecast.hmm.em import Options, Run, run_em
from regimecast.hmm.memory import require_memory
from regimecast.hmm.model import FilterState, Model, Statistics
from regimecast.hmm.monitor import ConvergenceMonitor, FitReport, Monitor
from regimecast.hmm.parameters import Values, reordered
from regimecast.hmm.search import best_run, pilot_of, rank_key
from regimecast.hmm.sequences import Sequences
from regimecast.hmm.sharding import Sharding
from regimecast.hmm.starts import Starts

# A fit holds a few copies of the parameters for each start.
_COPIES_OF_PARAMETERS = 8
_ROUGH_TOL = 0.01


@dataclass(frozen=True)
class FitTask:
    """One fit."""

    model: Model
    data: Sequences
    given: Values
    """The starting values that the caller set."""
    options: Options
    n_init: int
    new_rng: Callable[[], np.random.Generator]
    monitor: Monitor | None = None
    sharding: Sharding | None = None

    @property
    def searches(self) -> bool:
        """Whether there are several starts. The emission's first parameter would settle one."""
        return next(iter(self.model.emission.parameters())) not in self.given


class Fit(NamedTuple):
    model: Model
    occupancy: Vector
    state: FilterState

    def attributes(self) -> dict[str, Any]:
        """Return all that an estimator keeps."""
        values = self.model.point_estimate().values | self.model.values
        return (
            values | self.model.constants() | {"occupancy_": self.occupancy, "state_": self.state}
        )


@np.errstate(all="ignore")  # a tentative step may overflow, and is then rejected
def fit_model(task: FitTask) -> tuple[Fit, ConvergenceMonitor]:
    """Return the best fit that can be found, and the report on it."""
    data, (params, n_iter, tol, _) = task.data, task.options
    size = sum(math.prod(each.shape) for each in task.model.parameters.values())
    require_memory(size * (_COPIES_OF_PARAMETERS + task.n_init), f"fitting {size:,} parameters")
    is_named = bool(task.given) or data.forbidden is not None
    model, run = _refined_run(task, is_named)
    for name in model.parameters:
        if np.count_nonzero(np.isfinite(value := run.values[name])) < value.size:
            raise RegimecastError(f"the fit failed: its M-step gave a {name} that is not finite")
    model = model.with_values(run.values)
    occupancy = model.e_step(data).occupancy if run.occupancy is None else run.occupancy
    if not is_named:
        model, occupancy = _sorted(model, occupancy)
    collapsed, last = model.emission.collapsed(), len(data.weights)
    concerns = [*model.emission.concerns(data), *about_run(run, data, occupancy, collapsed)]
    point = model.point_estimate()
    concerns += about_size(point, params, occupancy)
    report = FitReport(
        tol,
        n_iter,
        history=run.history,
        stop_reason=run.stop_reason,
        warnings=concerns,
        collapsed=bool(collapsed),
    )
    if isinstance(own := task.monitor, ConvergenceMonitor):
        own.stop_reason, own.warnings, own.collapsed = run.stop_reason, concerns, report.collapsed
    state = point.last_state(data.between(last - 1, last))
    return Fit(model, occupancy, state), report


@np.errstate(all="ignore")
def update_online(fit: Fit, data: Sequences, params: str) -> Fit:
    """Take one step of online EM on the rows that follow the fit's own."""
    model, occupancy, state = fit
    implied = (part.implied_statistics(occupancy) for part in (model.transition, model.emission))
    past = Statistics(np.zeros(1), occupancy, *implied)
    statistics = past + model.e_step(_after_empty_row(data, state))
    model = model.with_values(model.m_step(statistics, params.replace("s", "")))
    return Fit(model, statistics.occupancy, model.point_estimate().last_state(data))


def _refined_run(task: FitTask, is_named: bool) -> tuple[Model, Run]:
    """Search among plain chains first where the transition is costlier, and refine the best."""
    transition, emission = task.model.transition, task.model.emission
    if (plain := transition.simplified(task.given)) is None:
        return task.model, _run(task, is_named)
    simple = Model.of(plain, emission)
    rough = FitTask(
        simple,
        replace(task.data, inputs=None),
        {name: value for name, value in task.given.items() if name in simple.parameters},
        task.options._replace(tol=max(task.options.tol, _ROUGH_TOL)),
        task.n_init,
        task.new_rng,
    )
    found = _run(rough, is_named).values
    task = replace(task, model=Model.of(transition.suited_to(found), emission))
    refined = replace(task, given=task.given | found)
    if not (task.searches and transition.needs_own_search(found)):
        return task.model, _run(refined, is_named)
    runs = [_run(replace(each, monitor=None), is_named) for each in (refined, task)]
    best = min(runs, key=partial(rank_key, task.model))
    if task.monitor is not None:
        best = _run(refined if best is runs[0] else task, is_named)
    return task.model, best


def _run(task: FitTask, is_named: bool) -> Run:
    model, data, options, start = task.model, task.data, task.options, task.given
    model.require_room(data)
    if missing := [name for name in model.parameters if name not in start]:
        start = model.transition.neutral_values(data) | model.emission.neutral_values(data) | start
    start = model.within_bounds(start, options.params)
    if task.searches:
        pilot, blank = pilot_of(data), model.with_values(start)
        starts = Starts(blank, pilot, missing, task.new_rng())
        guessed = starts.guessed(task.n_init, is_named)
        start, run = best_run(model, guessed, starts.varied, pilot, options)
        if pilot is data and task.monitor is None and task.sharding is None:
            return run
        # A caller's monitor sees the winning run again from its beginning.
        start = run.values if task.monitor is None else start
    if task.monitor is not None:
        task.monitor._reset()
        options = options._replace(n_iter=min(options.n_iter, task.monitor.n_iter))
    run = Run(start, task.monitor)
    with (task.sharding or Sharding()).e_step(data) as e_step:
        run_em(model, [run], e_step, options)
    return run


def _sorted(model: Model, occupancy: Vector) -> tuple[Model, Vector]:
    order = model.point_estimate().emission.order()
    ordered = model.with_values(reordered(model.parameters, model.values, order))
    # A prior that differs by state names the states too.
    if math.isclose(np.sum(ordered.log_prior()), np.sum(model.log_prior()), abs_tol=1e-9):
        return ordered, occupancy[order]
    return model, occupancy


def _after_empty_row(data: Sequences, state: FilterState) -> Sequences:
    """Put an unobserved row first, in the given state, so that the transition from it counts."""
    rows = np.append(0, np.arange(data.rows))
    longer = data.take(rows, np.array([len(rows)]), data.weights)
    longer.columns[:, 0] = np.nan
    if longer.forbidden is not None:
        longer.forbidden[:, 0] = False
    if longer.inputs is not None:
        longer.inputs[:1] = state.inputs
    return replace(longer, start=state.filtered)
