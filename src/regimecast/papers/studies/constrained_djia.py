"""The direction of the DJIA's next close, from an HMM that rules and sentiment have reduced."""

import copy
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from regimecast.errors import RegimecastWarning
from regimecast.evaluation.comparisons import mcnemar
from regimecast.evaluation.scores import leanings, realised, right_calls
from regimecast.market.history import History
from regimecast.market.market import Market
from regimecast.papers.buckets import NAMES
from regimecast.papers.constrained import Constrained, DailyFit, Unconstrained
from regimecast.papers.studies.definition import Request, Study, StudyRun
from regimecast.papers.studies.result import Matrices, Panels, StudyResult, Table
from regimecast.workflows.backtest import backtest
from regimecast.workflows.sources import load_market
from regimecast.workflows.text import with_text

CITATION = (
    "I. Sassi, S. Anter and A. Bekkhoucha (2021), A graph-based big data optimization approach "
    "using hidden Markov model and constraint satisfaction problem, Journal of Big Data 8:93"
)
_COMPANIONS = ("NASDAQ", "S&P 500")
_START, _FIRST_TARGET, _END = "2017-01-20", pd.Timestamp("2019-06-14"), "2020-01-17"
_LEAST_BARS, _TEST_SHARE = 100, 0.2
_MODELS = {"constrained": Constrained(), "unconstrained": Unconstrained()}
_ITERATIONS = (1, 5, 25)
_TIMED = {"Baum-Welch": "Baum-Welch, ms", "Viterbi": "Viterbi, ms"}
_WHOLE_REFIT = "With the solver, ms"
_TIMINGS = 7
# Processor time leaves out other programs' work, but Windows counts it in steps of 16 ms.
_TIMER = time.perf_counter if sys.platform == "win32" else time.process_time
_FASTER = 0.95
"""A ratio of times must be under this to count as more than noise."""
_PUBLISHED = {"accuracy": 0.9686, "precision": 0.8830, "recall": 0.9093, "f_measure": 0.8959}

_CONSTRAINED, _UNCONSTRAINED = StudyRun("constrained"), StudyRun("unconstrained")
_WITHOUT_TEXT = StudyRun("constrained", "no sentiment", "sentiment=false")
_PAPER_SIZE: dict[str, Any] = {"parts": 10, "levels": True, "redundant": 0.97}
_PAPER = ":".join(f"{name}={value}".lower() for name, value in _PAPER_SIZE.items())
_MAIN_RUNS = (
    StudyRun("always-up"),
    _CONSTRAINED,
    _UNCONSTRAINED,
    *(StudyRun(model, "paper's size and features", _PAPER) for model in _MODELS),
)
_COUNTED_RUNS = {
    (count, model): StudyRun(model, f"iterations={count}", f"iterations={count}")
    for count in _ITERATIONS
    for model in _MODELS
}
_NOTES = (
    "Every forecast uses only what was known at the close before its day. The line marked as no "
    "forecast decodes each day from its own change, which is one of the paper's features.",
    "The paper's call is the sign of the one likeliest state, which may be a drop on a day when "
    "the rises together are likelier. The lines by p_up call a rise when its chance is above half.",
    "The published accuracy, precision and recall together imply that about 15% of days rose. "
    "The accuracy of always-up is the share that did.",
    "The paper does not give its constraints. Ours keep each past day beside its bucket, remove "
    "moves seen fewer than 3 times, and let sentiment weigh against the opposite large moves.",
)

Calls = Mapping[StudyRun, pd.DataFrame]


def _run(request: Request) -> StudyResult:
    prices, *others = request.prices
    companions = dict(zip(_COMPANIONS, others, strict=False))
    market = with_text(load_market(prices, companions=companions), request.text)
    test = _test_days(market.dates)
    runs = [*_MAIN_RUNS, *[_WITHOUT_TEXT] * bool(request.text), *_COUNTED_RUNS.values()]
    models = {run.label: run.request for run in runs}
    tested = backtest(market, models, test=test, refit=test, seed=request.seed)
    ledger = tested.ledger.merge(tested.details, how="left")
    calls = {run: ledger[ledger["model"] == run.label] for run in runs}
    training = market.as_of(-1 - test)
    fits = {
        model: settings.fit(training, np.random.default_rng(request.seed))
        for model, settings in _MODELS.items()
    }
    timed = _times_at_full_size(training, request.seed)
    tables = (
        _headline(calls, _decoded_days(market, calls[_CONSTRAINED], request.seed)),
        _by_iterations(calls, training, request.seed),
        timed,
        _complexity(fits),
        _mcnemar(calls),
        _sizes(calls, fits["constrained"]),
        *([_sentiment(calls)] if request.text else []),
    )
    panels = {
        model: pd.DataFrame(
            fit.model.estimator_.transmat_ * fit.model.reduction_.moves, NAMES, NAMES
        )
        for model, fit in reversed(fits.items())
    }
    return StudyResult(
        "The constrained HMM on the DJIA",
        CITATION,
        tables,
        (*_NOTES, _speed_claim(timed.frame)),
        (
            Matrices("Moves at the end of training, before and after the reduction", panels),
            *_index_charts(market),
        ),
        pd.DataFrame(_result(run, rows) for run, rows in calls.items()),
        ledger,
        market.findings,
    )


def _index_charts(market: Market) -> tuple[Panels, Panels]:
    own = market.with_same_dates().as_of(-1)
    indices = {"DJIA": own, **own.companions}
    closes = {name: each.close for name, each in indices.items()}
    changes = {name: 100 * np.expm1(each.returns) for name, each in indices.items()}
    return (
        Panels("Closing levels", pd.DataFrame(closes, market.dates)),
        Panels("Daily changes, in percent", pd.DataFrame(changes, market.dates)),
    )


def _test_days(dates: pd.DatetimeIndex) -> int:
    """Count the paper's targets. On other dates the test is the last fifth, as it is there."""
    days = dates.tz_localize(None).normalize()
    if days[_LEAST_BARS - 1] < _FIRST_TARGET <= days[-1] <= pd.Timestamp(_END):
        return int(np.sum(days >= _FIRST_TARGET))
    return round(_TEST_SHARE * len(days))


def _scores(rows: pd.DataFrame) -> dict[str, float]:
    """Score the calls on every day. As in the buckets, an unchanged close is a drop."""
    *figures, _ = precision_recall_fscore_support(
        realised(rows) > 0, leanings(rows) > 0, average="binary", zero_division=np.nan
    )
    return dict(zip(_PUBLISHED, [right_calls(rows).mean(), *figures], strict=True))


def _result(run: StudyRun, rows: pd.DataFrame) -> dict[str, object]:
    scores = _scores(rows) | {"moves": rows["moves"].mean()}
    return {"model": run.model, "variant": run.variant, "n": len(rows), **scores}


def _percentages(scores: Mapping[str, float]) -> dict[str, float]:
    """Lay out scores as the paper does. Its MAPE is the share of wrong directions."""
    shown = {f"{name.replace('_', '-').capitalize()}, %": 100 * scores[name] for name in _PUBLISHED}
    return shown | {"MAPE, %": 100 * (1 - scores["accuracy"])}


def _headline(calls: Calls, decoded: pd.DataFrame) -> Table:
    scores = {"Published": _PUBLISHED}
    scores |= {run.label: _scores(calls[run]) for run in _MAIN_RUNS}
    for run in (_CONSTRAINED, _UNCONSTRAINED):
        scores[f"{run.label}, by p_up"] = _scores(calls[run].assign(forecast_close=np.nan))
    scores["No forecast: each day decoded from its own data"] = _scores(decoded)
    frame = pd.DataFrame({"Model": label, **_percentages(each)} for label, each in scores.items())
    note = "A rise is the positive class. MAPE is the paper's: the share of wrong directions."
    return Table(f"Direction on {len(decoded)} test days", frame, note)


def _decoded_days(market: Market, rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the rows as if a model of the day's own change had been asked after the close."""
    settings = Constrained(features=1)
    fit = settings.fit(market.as_of(-1 - len(rows)), np.random.default_rng(seed))
    states = fit.model.estimator_.predict(market.returns)[-len(rows) :]
    return rows.assign(forecast_close=np.nan, p_up=states >= NAMES.index("very small rise"))


def _by_iterations(calls: Calls, training: History, seed: int) -> Table:
    def rows() -> Iterator[dict[str, object]]:
        for (count, model), run in _COUNTED_RUNS.items():
            fit = replace(_MODELS[model], iterations=count).fit(
                training, np.random.default_rng(seed)
            )
            scores = _percentages(_scores(calls[run]))
            yield {"Iterations": count, "Model": model, **_milliseconds(fit), **scores}

    note = "Times are for one day on the training window. The solver comes before Baum-Welch."
    return Table("By Baum-Welch iterations a day", pd.DataFrame(rows()), note)


def _times_at_full_size(training: History, seed: int) -> Table:
    def rows() -> Iterator[dict[str, object]]:
        for count, model in _COUNTED_RUNS:
            settings = replace(_MODELS[model], iterations=count, **_PAPER_SIZE)
            fit = settings.fit(training, np.random.default_rng(seed))
            yield {"Iterations": count, "Model": model, **_milliseconds(fit)}

    note = "With the paper's ten normals in each state, and its features."
    return Table("Running times at the paper's size", pd.DataFrame(rows()), note)


def _milliseconds(fit: DailyFit) -> dict[str, float]:
    allowed = fit.model.reduction_.mask
    jobs: dict[str, Callable[[], object]] = {
        _TIMED["Baum-Welch"]: partial(copy.copy(fit.model.estimator_).fit, fit.X, allowed=allowed),
        _WHOLE_REFIT: partial(fit.model.fit, fit.X, **fit.known),
        _TIMED["Viterbi"]: fit.model.inference(fit.X, **fit.known).decode,
    }
    with warnings.catch_warnings(action="ignore", category=RegimecastWarning):
        return {
            name: 1e3 * min(repeat(job, timer=_TIMER, number=1, repeat=_TIMINGS))
            for name, job in jobs.items()
        }


def _speed_claim(timed: pd.DataFrame) -> str:
    """Judge the claim that the reduction makes both algorithms faster, from this run's times."""
    times = timed.set_index(["Model", "Iterations"])
    ratios = times.xs("constrained") / times.xs("unconstrained")
    verdicts = []
    for algorithm, column in _TIMED.items():
        low, high = ratios[column].min(), ratios[column].max()
        verdict = (
            "holds" if high < _FASTER else "holds in part" if low < _FASTER else "does not hold"
        )
        verdicts.append(
            f"For {algorithm} that {verdict} here: with the rules it takes {low:.2f} to "
            f"{high:.2f} times as long as without."
        )
    whole = ratios[_WHOLE_REFIT]
    return (
        f"The paper finds both algorithms faster after the reduction, at its own size. "
        f"{' '.join(verdicts)} With the solver counted too, a day's refit takes "
        f"{whole.min():.2f} to {whole.max():.2f} times as long."
    )


def _complexity(fits: Mapping[str, DailyFit]) -> Table:
    """Count the pairs of states that one pass over the training window has to visit."""
    rows = []
    for model, order in (("unconstrained", "N²(T-1)"), ("constrained", "N'²(T-1)")):
        reduction = fits[model].model.reduction_
        allowed = reduction.allowed.astype(int)
        rows.append(
            {
                "Model": model,
                "Order of work": order,
                "States a day": allowed.sum(axis=1).mean(),
                "Days": len(allowed),
                "Open pairs": int(np.sum(allowed[:-1] @ reduction.moves * allowed[1:])),
            }
        )
    note = (
        "Baum-Welch and Viterbi need visit only the open pairs of states on consecutive days. "
        "N is the number of states, N' what the rules leave of it, and T the days of the training "
        "window. The densities and the solver are work besides."
    )
    return Table("Complexity of one pass", pd.DataFrame(rows), note)


def _mcnemar(calls: Calls) -> Table:
    def rows() -> Iterator[dict[str, object]]:
        ours = right_calls(calls[_CONSTRAINED])
        for rival in (_UNCONSTRAINED, StudyRun("always-up")):
            theirs = right_calls(calls[rival])
            statistic, p_value = mcnemar(ours, theirs)
            yield {
                "Rival": rival.label,
                "Both right": np.sum(ours & theirs),
                "Only constrained": np.sum(ours & ~theirs),
                "Only the rival": np.sum(~ours & theirs),
                "Both wrong": np.sum(~ours & ~theirs),
                "Chi-squared": statistic,
                "p-value": p_value,
            }

    note = "The paper reports 4.567 against its unreduced model. A p-value above 0.05 may be luck."
    return Table("McNemar's test of the constrained model", pd.DataFrame(rows()), note)


def _sizes(calls: Calls, fit: DailyFit) -> Table:
    sizes = [calls[run][["states", "moves"]].mean() for run in (_UNCONSTRAINED, _CONSTRAINED)]
    frame = pd.DataFrame(sizes).rename(columns=str.capitalize)
    frame.insert(0, "Reduction", ["Before", "After"])
    note = f"Means over the test days. Features kept: {', '.join(fit.features)}."
    return Table("States and moves", frame, note)


def _sentiment(calls: Calls) -> Table:
    on, off = calls[_CONSTRAINED], calls[_WITHOUT_TEXT]
    frame = pd.DataFrame(
        {"Sentiment": label, **_percentages(_scores(rows))}
        for label, rows in {"On": on, "Off": off}.items()
    )
    shifts = np.abs(on["p_up"].to_numpy() - off["p_up"].to_numpy())
    note = (
        f"Text moves the chance of a rise by {shifts.mean():.3f} on average, {shifts.max():.3f} at "
        f"most, and changes the call on {np.sum(right_calls(on) != right_calls(off))} days."
    )
    return Table("Sentiment on and off", frame, note)


STUDY = Study(
    _run,
    needs="the daily prices of the DJIA, NASDAQ and S&P 500 in that order, or of the DJIA alone",
    sources=range(1, 4),
    start=_START,
    end=_END,
    least_bars=_LEAST_BARS,
    takes_text=True,
)
