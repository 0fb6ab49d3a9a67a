"""What the ladder knows beside its own returns and ranges.

Each kind of evidence is one file. It reads a history with no look-ahead, so a block of bars gives
the same result as one bar at a time, and a fit stores only which kinds it chose.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from regimecast.arrays import Mask
from regimecast.errors import RegimecastError
from regimecast.forecasters.evidence.companions import Companion
from regimecast.forecasters.evidence.cycle import Cycle
from regimecast.forecasters.evidence.effects import Effects, reactions_to
from regimecast.forecasters.evidence.holidays import Holidays
from regimecast.forecasters.evidence.inputs import ImpliedVolatility, Input
from regimecast.forecasters.evidence.known_bars import KnownBars
from regimecast.forecasters.evidence.scheduled import Schedule, schedules
from regimecast.forecasters.evidence.volume import Volume
from regimecast.market.calendar import Timetable
from regimecast.market.history import History

KINDS = ("volume", "holidays", "cycle", "events", "inputs", "companions")
MOST_SERIES = 100
AnySignal = Volume | Holidays | ImpliedVolatility | Input | Companion

_LEAST_VALUES, _RECENT_BARS = 40, 10
_EARNINGS_REACH, _UNNAMED_REACH = 45, 14
"""No announcement is inferred within so many days of a date that is given."""


@dataclass(frozen=True)
class LadderEvidence:
    """The evidence that one fit uses."""

    timetable: Timetable = field(default_factory=Timetable)
    signals: tuple[AnySignal, ...] = ()
    cycle: bool = False
    events: bool = False

    @classmethod
    def choose(cls, history: History, without: Collection[str] = ()) -> "LadderEvidence":
        """Take all that a history offers, but for the `KINDS` named."""
        bars = KnownBars(history, Timetable.of(history.dates))
        offered = [signal for kind, signal in _offered(bars) if kind not in without]
        among = sum(isinstance(each, Input) for each in offered)
        signals = tuple(Input(x.name, among) if isinstance(x, Input) else x for x in offered)
        cycle = _has_weekends(bars) and "cycle" not in without
        events = "events" not in without
        return cls(bars.timetable, signals, cycle, events)

    def read(self, history: History) -> Effects:
        bars = KnownBars(history, self.timetable)
        cycle = Cycle.of(bars) if self.cycle else None
        given = schedules(history.events, self.timetable) if self.events else []
        news = [schedule.news(bars, cycle) for schedule in given]
        if cycle:
            news.append(cycle.news(_days_without_dates(given, bars)))
        reactions = reactions_to(news, len(bars))
        signals = {t: x for each in self.signals for t, x in each.read(bars, reactions).items()}
        return Effects(bars, news, reactions, signals, cycle)


def _offered(bars: KnownBars) -> Iterator[tuple[str, AnySignal]]:
    history = bars.history
    if len(history.inputs) + len(history.companions) > MOST_SERIES:
        raise RegimecastError(f"the ladder takes at most {MOST_SERIES} inputs and companions")
    if twice := history.inputs.keys() & history.companions.keys():
        raise RegimecastError(f"{min(twice)!r} names both an input and a companion")
    if np.count_nonzero(history.volume > 0) >= _LEAST_VALUES:
        yield "volume", Volume()
    if _has_weekends(bars):
        yield "holidays", Holidays()
    for kind, names, other in (
        ("inputs", history.inputs, Input),
        ("companions", history.companions, Companion),
    ):
        for name in names:
            implied = ImpliedVolatility(name)
            # Without a series that has ended, the ladder's own terms are fitted to stand alone.
            if np.isfinite(implied.values(history)[-_RECENT_BARS:]).any():
                yield kind, implied if implied.fits(bars) else other(name)


def _has_weekends(bars: KnownBars) -> bool:
    return bars.timetable.kind == "daily" and "0" in bars.timetable.days.week


def _days_without_dates(given: list[Schedule], bars: KnownBars) -> Mask:
    """Mark the days, counted from the first bar's, that no given earnings date is near."""
    spans = [
        (day - reach, day + reach + 1)
        for each in given
        if each.may_be_earnings
        for reach in [_EARNINGS_REACH if each.is_earnings else _UNNAMED_REACH]
        for day in ((each.early - bars.days[0]) // np.timedelta64(1, "D")).tolist()
    ]
    free = np.ones(max([0, *(stop for _, stop in spans)]) + 1, bool)
    for start, stop in spans:
        free[max(start, 0) : max(stop, 0)] = False
    return free
