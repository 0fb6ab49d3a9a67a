"""The work for one symbol. It touches no file, so a worker needs no share in the client's disk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from regimecast import __version__
from regimecast.documents import fingerprint
from regimecast.errors import RegimecastError
from regimecast.forecasters.protocol import regimes_of
from regimecast.market.calendar import DAY, current_for, spacing
from regimecast.market.checks.settlements import Settlement
from regimecast.market.events import Event
from regimecast.market.history import History
from regimecast.market.reading import reading_of
from regimecast.progress import listening
from regimecast.workflows.daily import Today, has_changed, storage, today_of
from regimecast.workflows.daily.merging import loses_history
from regimecast.workflows.daily.renewal import still_settled
from regimecast.workflows.daily.snapshot import Settings, process_bars, storable, unsourced
from regimecast.workflows.scan.outcome import Outcome
from regimecast.workflows.sources import KeptEvidence, with_settlements


@dataclass(frozen=True)
class Task:
    """One symbol's bars, and its model from an earlier scan if there is one."""

    row: int
    symbol: str
    file: str
    prices: pd.DataFrame
    saved: Any
    """The document of that model, or None."""
    is_pooled: bool
    """Whether a model of all symbols will be fitted."""
    settled: list[Settlement]
    events: tuple[Event, ...]
    earlier: Outcome | None
    """What the last scan showed, if that could serve again."""


@dataclass(frozen=True)
class Finished:
    """What a task brings back."""

    outcome: Outcome
    model: dict[str, Any] | None = None
    """None if the saved model was up to date."""
    would_lose_bars: bool = False
    """Whether the saved model holds a history that this one must not replace."""
    history: History | None = None
    page: str | None = None


def work(
    settings: Settings,
    evidence: KeptEvidence,
    horizon: int,
    page: Callable[[Today], str] | None,
    task: Task,
) -> Finished | str:
    """Return the symbol's results, or the cause of its failure."""
    try:
        with listening(None):
            return _finish(settings, evidence, horizon, page, task)
    except RegimecastError as error:
        return str(error)
    except Exception as error:  # not even a fault of ours may cost the other symbols
        return f"{type(error).__name__}: {error}"


def _finish(
    settings: Settings,
    evidence: KeptEvidence,
    horizon: int,
    page: Callable[[Today], str] | None,
    task: Task,
) -> Finished:
    if task.events:
        evidence = {**evidence, "events": task.events}
    try:
        saved = storage.to_snapshot(task.saved, task.file)
    except RegimecastError:  # missing or damaged, so it is worked out again
        saved = None
    asked = __version__, settings, horizon, page is None, task.symbol, list(map(str, task.settled))
    given = unsourced(task.prices), reading_of(task.prices), storable(evidence)
    request = fingerprint([asked, given])
    earlier = task.earlier
    if saved and earlier and (earlier.request, earlier.model) == (request, task.saved["checksum"]):
        return Finished(earlier)
    evidence = with_settlements(evidence, still_settled(saved, task.settled, task.prices))
    processed = process_bars(task.prices, evidence, settings, saved)
    labels = processed.regimes["regime"]
    first = int(labels.isna().to_numpy().sum())
    dates = processed.market.dates[first:].tz_localize(None)
    in_stress = pd.Series(labels.array[first:] == regimes_of(processed.odds.model)[-1], dates)
    today, grace = today_of(processed, horizon), DAY * float(current_for(spacing(dates).step / DAY))
    named = replace(today, underlying=replace(today.underlying, name=task.symbol))
    was_current = saved is not None and not has_changed(processed, saved)
    model = task.saved if was_current else storage.to_document(processed.snapshot)
    return Finished(
        Outcome.of(request, model["checksum"], _cells(today), in_stress, grace),
        None if was_current else model,
        saved is not None and loses_history(saved.prices, task.prices),
        processed.market.as_of(-1) if task.is_pooled else None,
        page(named) if page else None,
    )


def _cells(today: Today) -> dict[str, Any]:
    current = today.current
    step = today.forecast.iloc[-1].to_dict()
    return {
        "date": current.date,
        "regime": current.regime,
        **{"target" if name == "date" else str(name): value for name, value in step.items()},
        "close": today.close,
        "probability": current.probability,
        "since": current.since,
        "alert": current.alert,
        "checks": "; ".join(map(str, today.findings.items)) or None,
    }
