"""Every public call that `benchmarks.commands` leaves out, on a small and a large input.

    python -m benchmarks.calls > docs/timings.md
    python -m benchmarks.calls --only "garch|Rules" --bars 1000 20000

It fails if a public name has no case, or if a case is slower than its peer and gives no reason.
"""

import argparse
import contextlib
import inspect
import logging
import os
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator

from benchmarks.call_cases import CASES, Case, Job
from benchmarks.call_inputs import Inputs
from benchmarks.commands import COMMANDS
from benchmarks.timing import keep_to_one_core, print_table, seconds
from regimecast.cli.main import COMMANDS as EVERY_COMMAND
from regimecast.constraints import ConstrainedHMM, Rule
from regimecast.forecasters.names import MODELS
from regimecast.hmm import BaseHMM
from regimecast.hmm.ladder import LadderHMM
from regimecast.papers.studies import STUDIES
from tests.test_docstrings import REFERENCE

_ENOUGH_SECONDS, _MOST_ROUNDS = 0.25, 20
_OPENING = """\
# Timings of every call

`python -m benchmarks.calls` prints this page. It fails if a public function, estimator, method of
an estimator, rule, named model, study or command has no row here or among the
[whole commands](benchmarks.md#whole-commands).

Figures are the least CPU time of a warm call on {:,} and on {:,} made-up bars, on one core of the
[benchmarks' machine](benchmarks.md). A ratio is our time over the peer's, so lower is better. The
reason for each ratio above one is under its table. hmmlearn fits one start of 100 iterations in its
fastest mode, with normal states in place of Student-t ones, and in a backtest it reads the last
250 bars at each origin. The peer of the ladder is GJR-GARCH, and jumpmodels makes just one fit.
"""


def untimed() -> list[str]:
    """Return the public names that neither this table nor that of the commands has."""
    models = BaseHMM, LadderHMM, ConstrainedHMM
    public = {*MODELS, *STUDIES, *(f"regimecast {name}" for name in EVERY_COMMAND)}
    for thing in REFERENCE.values():
        if inspect.isfunction(thing) or (issubclass(thing, (*models, Rule))):
            public.add(thing.__name__)
    for model in models:
        methods = inspect.getmembers(model, inspect.isroutine)
        public |= {name for name, each in methods if _is_own_method(name, each)}
    labels = " ".join(case.label for cases in CASES.values() for case in cases)
    timed = {*re.findall("`(.+?)`", labels), *COMMANDS, *(f"regimecast {x}" for x in COMMANDS)}
    return sorted(public - timed - {"BaseHMM", "Rule"})


def _is_own_method(name: str, method: object) -> bool:
    is_ours = getattr(method, "__module__", None) or ""
    is_plumbing = name.startswith(("_", "set_", "get_params", "get_metadata"))
    return is_ours.startswith("regimecast") and not is_plumbing and callable(method)


def _cpu_time() -> float:
    return time.process_time() + sum(os.times()[2:4])


def least_seconds(job: Job, inputs: Inputs, warm_up: bool) -> float:
    """Run a job until its time is sure enough. A run that had to build an input does not count."""
    times = []
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_ROUNDS:
        built = len(vars(inputs))
        spent = seconds(lambda: job(inputs), _cpu_time)
        if len(vars(inputs)) == built and not warm_up:
            times.append(spent)
        warm_up = False
    return min(times)


def measure(case: Case, sizes: dict[str, Inputs]) -> Iterator[tuple[float, float | None]]:
    """Yield our time and its ratio to the peer's at each size. The smallest warms both up."""
    for place, (folder, inputs) in enumerate(sizes.items()):
        with contextlib.chdir(folder):
            ours = least_seconds(case.job, inputs, warm_up=not place)
            yield ours, case.peer and ours / least_seconds(case.peer.job, inputs, warm_up=not place)


def print_section(title: str, cases: list[Case], sizes: dict[str, Inputs]) -> list[str]:
    """Print a table with its reasons, and return the cases that need one and have none."""
    reasons, unexplained = [], []

    def row(case: Case) -> list[str]:
        times, ratios = zip(*measure(case, sizes), strict=True)
        cells = [case.label, *map(_figure, (1000 * each for each in times))]
        if case.peer is None:
            return cells + [""] * (1 + len(sizes))
        name, _, reason = case.peer
        if max(ratios) > 1 and reason:
            reasons.extend({reason} - {*reasons})
            name += f" ({reasons.index(reason) + 1})"
        elif max(ratios) > 1:
            unexplained.append(case.label)
        return [*cells, name, *map(_figure, ratios)]

    print(f"## {title}\n")
    bars = [f"{inputs.bars:,}" for inputs in sizes.values()]
    header = ["Call", *(f"{n} bars, ms" for n in bars), "Peer", *(f"Ratio, {n}" for n in bars)]
    print_table(header, map(row, cases))
    if reasons:
        print(*(f"{n}. {reason}" for n, reason in enumerate(reasons, 1)), "", sep="\n")
    return unexplained


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the labels or the headings")
    parser.add_argument("--bars", type=int, nargs=2, default=[400, 6000], help="the two sizes")
    options = parser.parse_args()
    if names := untimed():
        sys.exit(f"No case times {', '.join(names)}.")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    keep_to_one_core()
    print(_OPENING.format(*options.bars))
    with contextlib.ExitStack() as stack:
        sizes, unexplained = {}, []
        for bars in options.bars:
            with contextlib.chdir(folder := stack.enter_context(tempfile.TemporaryDirectory())):
                sizes[folder] = Inputs(bars)
        for title, cases in CASES.items():
            if chosen := [x for x in cases if re.search(options.only, f"{title} {x.label}")]:
                unexplained += print_section(title, chosen, sizes)
    if unexplained:
        sys.exit(f"Slower than its peer, with no reason given: {'; '.join(unexplained)}.")


if __name__ == "__main__":
    main()
