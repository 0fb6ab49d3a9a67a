"""What a user should be told about a fit."""

import logging
import warnings
from collections.abc import Iterator

from regimecast.arrays import Vector
from regimecast.errors import RegimecastWarning
from regimecast.hmm.em import Run
from regimecast.hmm.model import Model
from regimecast.hmm.monitor import ConvergenceMonitor
from regimecast.hmm.sequences import Sequences

# What hmmlearn logs is logged too, for programs that listen. It prints only if they ask.
_LOG = logging.getLogger("regimecast.hmm")
_LOG.addHandler(logging.NullHandler())

_HMMLEARN_HOOKS = {
    "_accumulate_sufficient_statistics",
    "_compute_likelihood",
    "_compute_log_likelihood",
    "_do_mstep",
    "_generate_sample_from_state",
    "_init",
}


def warn_of_overwriting(name: str, letter: str) -> None:
    message = f"{name} is set, and will be overwritten because init_params contains {letter!r}"
    _LOG.warning(message)
    warnings.warn(message, RegimecastWarning, stacklevel=3)


def warn_of_unused_hooks(subclass: type) -> None:
    if hooks := sorted(_HMMLEARN_HOOKS & vars(subclass).keys()):
        message = (
            f"the engine never calls {', '.join(hooks)}: write an Emission to change the model"
        )
        warnings.warn(message, RegimecastWarning, stacklevel=3)


def tell(report: ConvergenceMonitor, verbose: bool) -> None:
    """Issue a fit's warnings, after its history if that is wanted."""
    if verbose:
        printer = ConvergenceMonitor(report.tol, report.n_iter, verbose=True)
        for objective in report.history:
            printer.report(objective)
    for message in report.warnings:
        warnings.warn(message, RegimecastWarning, stacklevel=3)


def about_size(model: Model, params: str, occupancy: Vector) -> Iterator[str]:
    rows, size = sum(occupancy.tolist()), sum(each.size for each in model.values.values())
    if size > rows and (free := model.free_count(params)) > rows:
        message = f"{free:,} parameters are too many for {rows:,.0f} rows"
        _LOG.warning(message := f"{message}: expect overfitting or a degenerate solution")
        yield message


def about_run(run: Run, data: Sequences, occupancy: Vector, collapsed: list[int]) -> Iterator[str]:
    if run.stop_reason == "limit":
        yield f"the fit reached the limit of {len(run.history)} iterations before it converged"
    if run.stop_reason == "fell":
        yield "the fit stopped because its objective fell; the last better parameters are kept"
    for state, rows in enumerate(occupancy.tolist()):
        if rows < 0.5 and (data.forbidden is None or not data.forbidden[state].all()):
            yield f"state {state} is empty: no row belongs to it"
        elif 0.5 <= rows < 1.5:
            yield f"state {state} rests on one row"
    for state in collapsed:
        yield f"state {state} has collapsed: a variance is at the floor that min_covar sets"
