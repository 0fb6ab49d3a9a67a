"""Which days a market trades on, judged from the days that it has traded on."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import cache, cached_property
from importlib.metadata import version

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regimecast.caches import cache_path, write_cache
from regimecast.errors import RegimecastError

Days = NDArray[np.datetime64]

# Building a calendar takes a fifth of a second, so each is listed with a few dates (MMDD) on
# which it always shuts. A market that has traded on one of them is not compared with it.
_EXCHANGES = {
    "XNYS": ("New York", (704, 1225)),
    "XLON": ("London", (101, 1225, 1226)),
    "XTKS": ("Tokyo", (102, 211, 503, 1103)),
    "XSHG": ("Shanghai", (501, 1001, 1002, 1003)),
    "XHKG": ("Hong Kong", (501, 701, 1001, 1225)),
    "XBOM": ("Bombay", (126, 815, 1002)),
    "XETR": ("Frankfurt", (501, 1224, 1226, 1231)),
    "XPAR": ("Euronext", (501, 1225, 1226)),
    "XSWX": ("Zurich", (102, 501, 801, 1224)),
    "XMIL": ("Milan", (501, 815, 1224, 1231)),
    "XMAD": ("Madrid", (501, 1225, 1226)),
    "XSTO": ("Stockholm", (106, 501, 606, 1224)),
    "XWAR": ("Warsaw", (503, 815, 1101, 1111)),
    "XIST": ("Istanbul", (423, 519, 830, 1029)),
    "XTSE": ("Toronto", (701, 1225, 1226)),
    "XMEX": ("Mexico City", (501, 916, 1212)),
    "BVMF": ("São Paulo", (421, 907, 1012, 1102)),
    "XASX": ("Sydney", (126, 425, 1226)),
    "XJSE": ("Johannesburg", (321, 427, 616, 1216)),
}
# exchange_calendars lists one-off closures, such as for a storm, apart from the yearly rules, and
# those count as unforeseen. These exchanges have holidays of the moon or the sun in that list too,
# so their unforeseen closures are named here.
_UNFORESEEN = {
    "XTKS": ["2020-10-01"],
    "XSHG": ["2020-01-31"],
    "XBOM": ["2005-07-28", "2008-11-27"],
    "XIST": ["2003-11-21", "2004-01-23", *(f"2023-02-{day:02}" for day in range(8, 15))],
}
_COMPARED_DAYS, _FEWEST_DAYS, _FEWEST_HOLIDAYS = 750, 100, 3
_MISMATCHES_PER_HOLIDAY = 0.25
_WEEKDAYS, _EVERY_DAY = "1111100", "1111111"
_WEEK_PATTERN_DAYS, _LONGEST_CLOSURE = 60, 120


@dataclass(frozen=True)
class Exchange:
    """What exchange_calendars says of one exchange. Days are counted from 1970."""

    holidays: list[int]
    unforeseen: list[int]
    """Those of the holidays that a forecast could not count on."""
    end: date | None
    """The last day for which holidays are known."""
    zone: str
    close: time

    @cached_property
    def sessions(self) -> np.busdaycalendar:
        return np.busdaycalendar(holidays=np.array(self.holidays, "datetime64[D]"))

    @cached_property
    def planned_sessions(self) -> np.busdaycalendar:
        planned = np.setdiff1d(self.holidays, self.unforeseen)
        return np.busdaycalendar(holidays=planned.astype("datetime64[D]"))


@dataclass(frozen=True)
class TradingDays:
    """The days on which bars are planned: a NumPy weekmask, less an exchange's holidays."""

    week: str = _WEEKDAYS
    exchange: str | None = None

    @property
    def calendar(self) -> np.busdaycalendar:
        if self.exchange is None:
            return np.busdaycalendar(self.week)
        return exchange_named(self.exchange).planned_sessions

    def are_open(self, first: np.datetime64, count: int) -> NDArray[np.bool_]:
        """Tell for each of so many days in a row whether a bar is planned."""
        calendar = self.calendar
        open_ = np.tile(calendar.weekmask, count // 7 + 2)[weekday(np.asarray(first)) :][:count]
        shut = (calendar.holidays - first).astype(np.int64)
        open_[shut[(shut >= 0) & (shut < count)]] = False
        return open_

    def later(self, days: Days, counts: NDArray[np.int64]) -> Days:
        """Return the planned day so many after each day. NumPy's offset is slow with holidays."""
        first = days.min()
        numbers = (days - first).astype(np.int64)
        open_ = self.are_open(first, numbers.max() + 7 * counts.max() + _LONGEST_CLOSURE)
        reached = np.flatnonzero(open_)[open_.cumsum()[numbers] + counts - 1]
        return np.asarray(first + np.where(counts > 0, reached, numbers))

    def label(self, year: int) -> str:
        """Name the rule for a user who looks ahead from this year."""
        if self.exchange is None:
            labels = {_WEEKDAYS: "weekdays", _EVERY_DAY: "calendar days"}
            return labels.get(self.week, "the usual days of the week")
        label, end = (
            f"{_EXCHANGES[self.exchange][0]} trading days",
            exchange_named(self.exchange).end,
        )
        return f"{label} to {end}, then weekdays" if end and end.year <= year + 1 else label


def trading_days(days: Days) -> TradingDays:
    """Return the exchange calendar that fits these distinct days, or else their weekly pattern."""
    week = week_pattern(days)
    return TradingDays(
        week, _fitting_exchange(days[-_COMPARED_DAYS:]) if week == _WEEKDAYS else None
    )


def weekday(days: Days) -> NDArray[np.int64]:
    """Return each day's place in the week, with Monday at 0."""
    return (days.astype(np.int64) + 3) % 7


def week_pattern(days: Days) -> str:
    """Return the days of the week that usually have bars, as a NumPy weekmask."""
    counts = np.bincount(weekday(days[-_WEEK_PATTERN_DAYS:]), minlength=7)
    usual = counts > counts.max() / 3
    if not usual[5:].any():
        return _WEEKDAYS
    return "".join(map(str, usual.astype(int))) if len(days) >= 7 else _EVERY_DAY


def month_and_day(days: Days) -> NDArray[np.int64]:
    """Return each day as the number MMDD."""
    months = days.astype("datetime64[M]")
    return np.asarray(
        100 * (months.astype(np.int64) % 12 + 1) + (days - months).astype(np.int64) + 1
    )


def _fitting_exchange(days: Days) -> str | None:
    span = np.arange(days[0], days[-1] + 1)
    traded = np.zeros(len(span), bool)
    traded[(days - days[0]).astype(np.int64)] = True
    weekdays, traded = span[np.is_busday(span)], traded[np.is_busday(span)]
    holidays = int(np.sum(~traded))
    if len(days) < _FEWEST_DAYS or holidays < _FEWEST_HOLIDAYS:
        return None

    traded_on = set(month_and_day(days).tolist())
    best, fewest = None, _MISMATCHES_PER_HOLIDAY * holidays
    for code, (_, always_shut) in _EXCHANGES.items():
        if fewest > 0 and traded_on.isdisjoint(always_shut):
            sessions = np.is_busday(weekdays, busdaycal=exchange_named(code).sessions)
            if (mismatches := int(np.sum(sessions != traded))) < fewest:
                best, fewest = code, mismatches
    return best


@cache
def exchange_named(code: str) -> Exchange:
    """Return an exchange from the disk cache, which saves a run about a second."""
    versions = "-".join(map(version, ["regimecast", "exchange_calendars"]))
    path = cache_path(f"exchange-{code}-{versions}.json")
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Exchange)
    exchange = _build(code)
    with suppress(RegimecastError):
        write_cache(path, msgspec.json.encode(exchange))
    return exchange


def _build(code: str) -> Exchange:
    import exchange_calendars
    from exchange_calendars.exchange_calendar_xhkg import HKAdhocClosures

    # `day` holds the holidays of every year, whatever span is asked for.
    exchange = exchange_calendars.get_calendar(code, start="2020-01-01", end="2020-01-31")
    unforeseen = {**_UNFORESEEN, "XHKG": HKAdhocClosures}.get(code, exchange.adhoc_holidays)
    end = exchange.bound_max()
    return Exchange(
        exchange.day.calendar.holidays.astype(np.int64).tolist(),
        [(pd.Timestamp(day).date() - date(1970, 1, 1)).days for day in unforeseen],
        end and end.date(),
        str(exchange.tz),
        exchange.close_times[-1][1],
    )
