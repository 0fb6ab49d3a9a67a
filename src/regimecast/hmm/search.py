"""Multi-start EM, with the same result on any number of threads."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from regimecast.hmm.em import Options, Run, run_em
from regimecast.hmm.model import Model
from regimecast.hmm.parameters import Values
from regimecast.hmm.sequences import Sequences
from regimecast.hmm.sharding import thread_count

Vary = Callable[[Values, int], list[Values]]
"""Returns so many starts near these values."""

PILOT_ROWS = 100_000
_EXCERPT_ROWS = 500
# Whole cycles of extrapolation, and a step to judge the last.
_ROUND_STEPS = 13
_CONTENDERS = 5
# Up to this size a run is cheap, and twice as many contend.
_SMALL_CELLS = 32_000
# A run stays in the race while so many times its latest gain would put it first.
_PATIENCE, _PACE_ITERATIONS = 10, 7
# So many rounds each add variations on the leader, in this proportion to the starts.
_VARIED_ROUNDS, _VARIED_SHARE = 2, 2 / 3
# Runs within so many nats a row of each other are taken to be on one peak.
_NEAR = 1e-3
# A stack saves the interpreter's time. Beyond this size that is nothing, and it leaves the cache.
_STACK_CELLS = 2**19
# With smaller tables, threads spend their time waiting for the interpreter.
_CELLS_WORTH_A_THREAD = 20_000


def pilot_of(data: Sequences) -> Sequences:
    """Return the rows on which starts are compared: all of them, or excerpts of long data."""
    # An excerpt that begins in mid-sequence might break a mask.
    if data.rows <= PILOT_ROWS or data.forbidden is not None:
        return data
    excerpts = data.excerpts(PILOT_ROWS // _EXCERPT_ROWS, _EXCERPT_ROWS)
    holds_every_feature = np.isfinite(excerpts.columns).any(axis=1).all()
    return excerpts if holds_every_feature and excerpts.weights.any() else data


def stack_size(model: Model, data: Sequences, count: int) -> int:
    """Return how many of so many starts go side by side, in stacks of nearly equal size."""
    if not (model.transition.is_stackable and model.emission.is_stackable):
        return 1
    most = max(_STACK_CELLS // (data.rows * model.cells_per_row), 1)
    return math.ceil(count / math.ceil(count / most))


def best_run(
    model: Model, starts: Sequence[Values], vary: Vary, data: Sequences, options: Options
) -> tuple[Values, Run]:
    """Race the starts, and then variations on the leader. Return the best start, and its run."""
    count, is_small = len(starts), data.rows * model.cells_per_row <= _SMALL_CELLS
    width = _CONTENDERS * (2 if is_small else 1)
    variations = _VARIED_ROUNDS if count > 1 and model.states > 1 else 0
    starts, runs, keys = list(starts), list[Run](), dict[int, tuple[bool, float]]()
    racing: list[int] = []
    while racing or len(runs) < len(starts):
        newcomers = range(len(runs), len(starts))
        runs += [Run(starts[n]) for n in newcomers]
        racing += newcomers
        _advance(model, [runs[n] for n in racing], data, options, _ROUND_STEPS)
        keys |= {n: rank_key(model, runs[n]) for n in racing}
        best, *others = sorted(keys, key=keys.__getitem__)[:width]
        rivals = [
            n for n in others if keys[n][0] == keys[best][0] and _may_pass(runs[n], runs[best])
        ]
        racing = [n for n in (best, *rivals) if runs[n].is_going(options)]
        # A variation goes on from the leader, which may have had all its iterations.
        if len(runs[best].history) >= options.n_iter or _agree(list(keys.values()), data.rows):
            variations = 0
        if variations:
            starts += vary(runs[best].values, math.ceil(_VARIED_SHARE * count))
            variations -= 1
    return starts[best], runs[best]


def _agree(keys: list[tuple[bool, float]], rows: int) -> bool:
    """Say whether half of the runs are at the leader's peak, so that others are unlikely."""
    has_collapsed, least = min(keys)
    return 2 * sum(key < (has_collapsed, least + _NEAR * rows) for key in keys) >= max(len(keys), 4)


def _may_pass(run: Run, leader: Run) -> bool:
    recent = run.history[-_PACE_ITERATIONS:]
    return bool(recent) and recent[-1] + _PATIENCE * (recent[-1] - recent[0]) > leader.history[-1]


def rank_key(model: Model, run: Run) -> tuple[bool, float]:
    """Rank a collapsed run last: its likelihood says more of the floor than of the data."""
    collapsed = model.emission.with_values(run.values).collapsed()
    return len(collapsed) > 0, -run.history[-1] if run.history else 0.0


def _advance(
    model: Model, runs: Sequence[Run], data: Sequences, options: Options, e_steps: float
) -> None:
    @np.errstate(all="ignore")
    def advance(stack: Sequence[Run]) -> None:
        run_em(model, stack, lambda current: current.e_step(data), options, e_steps)

    size = stack_size(model, data, len(runs))
    batches = [runs[first : first + size] for first in range(0, len(runs), size)]
    threads = min(thread_count(), len(batches))
    if threads == 1 or data.rows * model.cells_per_row < _CELLS_WORTH_A_THREAD:
        for batch in batches:
            advance(batch)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(advance, batches))
