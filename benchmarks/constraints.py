"""What rules save in a fit, from 8 to 512 states, beside our own dense fit and hmmlearn's."""

import argparse
import copy
import logging
import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from arch.data import nasdaq, sp500
from hmmlearn import hmm as hmmlearn

from benchmarks import timing
from benchmarks.timing import keep_to_one_core, print_table
from regimecast import RegimecastWarning
from regimecast.constraints import Allowed, ConstrainedHMM, MaxJump, Rule, Window, reduce
from regimecast.hmm import GaussianHMM
from regimecast.papers.constrained import Constrained, Unconstrained
from regimecast.workflows.sources import load_market

ITERATIONS = 10
BAND = MaxJump(4)
# Beyond this many states hmmlearn runs one iteration, and its time is multiplied up.
HMMLEARN_IN_FULL = 64
# Larger models are timed once, with the kernels that the smaller ones have warmed.
REPEATED = 256

seconds = partial(timing.seconds, clock=time.process_time)
best_seconds = partial(timing.best_seconds, clock=time.process_time)


def started(model, states: int):
    """Give either library's model the same start: overlapping states along a line."""
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = np.full((states, states), 1 / states)
    model.means_ = np.linspace(-2, 2, states)[:, None]
    model.covars_ = np.full((states, 1), 0.5)
    return model


def hmmlearn_seconds(X: np.ndarray, states: int) -> float:
    iterations = ITERATIONS if states <= HMMLEARN_IN_FULL else 1
    model = hmmlearn.GaussianHMM(
        states, n_iter=iterations, tol=-np.inf, init_params="", implementation="scaling"
    )
    return seconds(partial(started(model, states).fit, X)) * ITERATIONS / iterations


def rule_sets(rows: int, states: int, rng: np.random.Generator) -> list[Rule]:
    """Return a band of 9 moves, one quarter of the states, and a new random quarter each day."""
    quarter = np.tile(np.arange(states) % 4 == 0, (rows, 1))
    return [BAND, Allowed(quarter), Allowed(rng.permuted(quarter, axis=1))]


def measure(states: int, rows: int) -> Iterator[object]:
    rng = np.random.default_rng(states)
    X = np.sin(np.arange(rows) / 200)[:, None] + 0.7 * rng.standard_normal((rows, 1))
    model = started(GaussianHMM(states, n_iter=ITERATIONS, tol=-np.inf, init_params=""), states)
    rules = rule_sets(rows, states, rng)
    window = Window([str(state) for state in range(states)], pd.RangeIndex(rows))
    fits = [partial(ConstrainedHMM(model, rule).fit, X) for rule in rules]
    solvers = [partial(reduce, [rule], window) for rule in rules]
    jobs = [lambda: copy.copy(model).fit(X), *fits, *solvers]
    dense, *times = best_seconds(*jobs, rounds=3) if states <= REPEATED else map(seconds, jobs)
    yield from (states, f"{1e3 * hmmlearn_seconds(X, states):,.0f}", f"{1e3 * dense:,.1f}")
    for fit, solver in zip(times[: len(rules)], times[len(rules) :], strict=True):
        yield f"{dense / fit:.1f}x ({1e3 * solver:.1f})"


def at_the_papers_size(iterations: int) -> Iterator[object]:
    """Time a day's refit of 8 states of 10 normals on 600 bars of two indices."""
    prices, other = (each.load()[-604:] for each in (sp500, nasdaq))
    history = load_market(prices, companions={"NASDAQ": other}, closes_no_later=["NASDAQ"]).as_of(
        -1
    )
    settings = {"iterations": iterations, "parts": 10, "levels": True, "redundant": 0.97}
    fits = [
        each(**settings).fit(history, np.random.default_rng(0))
        for each in (Constrained, Unconstrained)
    ]
    alone = [
        partial(copy.copy(f.model.estimator_).fit, f.X, allowed=f.model.reduction_.mask)
        for f in fits
    ]
    whole = [partial(f.model.fit, f.X, **f.known) for f in fits]
    times = best_seconds(*alone, *whole, rounds=25)
    yield iterations
    for ruled, free in (times[:2], times[2:]):
        yield from (f"{1e3 * ruled:.1f}", f"{1e3 * free:.1f}", f"{ruled / free:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, nargs="+", default=[8, 32, 64, 128, 256, 512])
    parser.add_argument("--rows", type=int, default=2000)
    options = parser.parse_args()
    keep_to_one_core()
    warnings.simplefilter("ignore", RegimecastWarning)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    header = ["Iterations", "Baum-Welch, ms", "With no rules", "Ratio"]
    header += ["With the solver, ms", "With no rules", "Ratio"]
    print_table(header, map(at_the_papers_size, (1, 5, 25, 100)))
    print(f"{ITERATIONS} iterations on {options.rows:,} rows. Under rules: the gain over our dense")
    print("fit with the solver included, and in brackets the solver's own time in ms.\n")
    print_table(
        ["States", "hmmlearn, ms", "Dense, ms", "Band of 9", "Fixed quarter", "Daily quarter"],
        (list(measure(states, options.rows)) for states in options.states),
    )


if __name__ == "__main__":
    main()
