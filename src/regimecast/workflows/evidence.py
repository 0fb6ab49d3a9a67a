"""What evidence a forecast used, the events on its way, and what each kind was worth."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from regimecast.evaluation.comparisons import diebold_mariano
from regimecast.evaluation.schedule import Schedule
from regimecast.evaluation.walk import walk
from regimecast.forecasters.evidence import KINDS
from regimecast.forecasters.evidence.cycle import INFERRED
from regimecast.forecasters.evidence.holidays import Holidays
from regimecast.forecasters.evidence.inputs import ImpliedVolatility
from regimecast.forecasters.evidence.volume import Volume
from regimecast.forecasters.ladder import FittedLadder, Ladder
from regimecast.forecasters.protocol import Fitted
from regimecast.market.history import History
from regimecast.market.market import Market

_LEAST_MARKED_CHANCE = 0.08
_QUARTER_BARS = 65


def evidence_in_use(fitted: Fitted, market: Market) -> dict[str, str]:
    """Say how a ladder reads each kind of evidence that it was given. Other models say nothing."""
    if not isinstance(fitted, FittedLadder):
        return {}
    evidence, history = fitted.evidence, market.as_of(-1)
    exchange = evidence.timetable.days.exchange
    named = {getattr(each, "name", None): each for each in evidence.signals}

    def column(name: str) -> str:
        if name not in named:
            return f"{name}, left out since it went stale"
        role, signal = "", named[name]
        if name in history.inputs and pd.Series(history.inputs[name]).nunique() == 1:
            return f"{name}, which never changes and so adds nothing"
        if isinstance(signal, ImpliedVolatility):
            wild = np.sum(np.isnan(signal.logs(history)) & ~np.isnan(signal.values(history)))
            role = " as an implied volatility" + f" (wild values left out: {wild:,})" * bool(wild)
        return name + role + ", a bar late" * (name in market.counted_late)

    kinds = pd.Series([each.kind for each in history.events], dtype=object).value_counts()
    found = {
        "volume": "the last bar's, against the usual" * (Volume() in evidence.signals),
        "holidays": ("the year's end" + ", and the exchange's own" * bool(exchange))
        * (Holidays() in evidence.signals),
        "cycle": _cycle_use(fitted, history) if evidence.cycle else "",
        "events": "; ".join(f"{kind} ({n:,})" for kind, n in kinds.items()) * evidence.events,
        "inputs": "; ".join(map(column, history.inputs)),
        "companions": "; ".join(map(column, history.companions)),
    }
    return {kind: use for kind, use in found.items() if use}


def _cycle_use(fitted: FittedLadder, history: History) -> str:
    if history.events or fitted.outlook.over(_QUARTER_BARS).chances[INFERRED].any():
        return "quarterly announcements, as far as past spikes show them"
    return "past spikes show no quarterly announcements"


def event_marks(fitted: Fitted, horizon: int) -> dict[str, Any]:
    """Return `event` and `event_chance` for each step, or no columns if no event is on the way."""
    coming = fitted.outlook.over(horizon).chances if isinstance(fitted, FittedLadder) else {}
    chances = np.reshape(list(coming.values()), (-1, horizon)).T
    if not (marked := chances >= _LEAST_MARKED_CHANCE).any():
        return {}
    names = [", ".join(compress(coming, row)) for row in marked]
    return {"event": names, "event_chance": 1 - (1 - chances * marked).prod(axis=1)}


def evidence_worth(
    market: Market, used: dict[str, str], test: int, refit: int, window: int | None = None
) -> pd.DataFrame:
    """Add the kinds in use one after another, and score each addition one step ahead.

    `gain` is in thousandths of a nat a bar, and `p_value` is that of a Diebold-Mariano test.
    """
    schedule = Schedule.of(len(market), test=test, refit=refit, window=window)
    outcomes = np.array([market.realised(origin, origin + 1) for origin in schedule.origins])
    kinds, scores, start = list(used), [], None
    for count in range(len(kinds) + 1):
        left_out = "+".join(kind for kind in KINDS if kind not in kinds[:count])
        model = _WarmLadder(without=left_out, start=start)
        scores.append(np.full(len(outcomes), np.nan))
        for stretch in walk(market, model, schedule, "Weighing the evidence"):
            if stretch.steps and (ahead := stretch.steps[1].distribution) is not None:
                rows = np.subtract(stretch.origins, schedule.origins.start)
                densities = ahead.log_density(np.nan_to_num(outcomes[rows]))
                scores[-1][rows] = np.where(np.isnan(outcomes[rows]), np.nan, densities)
                start = start if rows[0] else stretch.fitted
    scored = np.array(scores)[:, np.isfinite(scores).all(axis=0)]
    rows = [
        (kind, used[kind], 1000 * np.mean(new - old), diebold_mariano(-new, -old).p_value)
        for kind, old, new in zip(kinds, scored[:-1], scored[1:], strict=True)
        if len(new)
    ]
    return pd.DataFrame(rows, columns=["evidence", "use", "gain", "p_value"])


@dataclass(frozen=True)
class _WarmLadder(Ladder):
    """Starts its first fit from another ladder's fit on the same bars, to save time."""

    start: object = None

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedLadder:
        return super().fit(history, rng, previous or self.start)
