"""What each row of another series covers, told from that row and those before it alone.

A series may turn from monthly to daily, or back. Judging it whole would let later rows decide
when earlier ones count.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from regimecast.arrays import Mask, Vector
from regimecast.market.calendar import (
    DAY,
    MONTH_DAYS,
    MOST_ROWS,
    Spacing,
    gap_days,
    last_days,
    may_begin,
    spacing,
)
from regimecast.market.series import trailing_mean

_RECENT_ROWS = 12
_SHORTEST_WEEK, _LONGEST_WEEK, _SHORTEST_MONTH = 5, 10, 25
_SHORTEST_DAY = _NEARLY = 0.8


@dataclass(frozen=True, eq=False)
class Periods:
    """The rows of a series beside a market's bars."""

    stamps: pd.DatetimeIndex
    steps: Vector
    """The length of each row's period, in days."""
    last_days: pd.DatetimeIndex
    """The last day that each row may cover."""
    first_is_unknown: bool = False
    """Whether the first row's period is a guess, so that it is over when the second row comes."""

    @classmethod
    def of(cls, stamps: pd.DatetimeIndex, dates: pd.DatetimeIndex, releases: bool = False) -> Self:
        """Judge each row. With `releases`, monthly rows that begin no month cover no later day."""
        bar, days = spacing(dates), stamps.tz_localize(None).normalize()
        steps, as_bars = _steps(stamps, days), _follow_bars(stamps, dates, bar)
        steps[as_bars] = _rounded(np.array([bar.step / DAY]))
        ends = _last_days(days, steps)
        if releases and bar.kind != "monthly":
            monthly = steps >= _SHORTEST_MONTH
            begins = may_begin(days, "monthly")
            begins[:1] |= may_begin(days[:1], "weekly")
            habit = trailing_mean(np.where(monthly, begins, np.nan), _RECENT_ROWS) >= MOST_ROWS
            ends = ends.where(~monthly | habit, days)
        return cls(stamps, steps, ends, not as_bars[:1].all())

    @classmethod
    def even(cls, bars: pd.DatetimeIndex) -> Self:
        """Describe checked bars, which are known to have one spacing."""
        bar, days = spacing(bars), bars.tz_localize(None).normalize()
        steps = np.repeat(_rounded(np.array([bar.step / DAY])), len(bars))
        return cls(bars, steps, last_days(days, bar))

    @property
    def intraday(self) -> Mask:
        return self.steps < _SHORTEST_DAY

    def as_long_as(self, bar: Spacing) -> Mask:
        """Say which rows have the spacing of these bars."""
        alike: Mask = self.steps == _rounded(np.array([bar.step / DAY]))
        return alike


def _steps(stamps: pd.DatetimeIndex, days: pd.DatetimeIndex) -> Vector:
    """Take the least of the last three gaps, since weekends and holes only lengthen them."""
    gaps = gap_days(stamps)[: len(stamps)]
    padded = np.r_[np.nan, np.nan, gaps]
    steps = np.fmin(gaps, np.fmin(padded[1:-1], padded[:-2]))
    steps[:1], gaps[:1] = MONTH_DAYS, np.inf
    # One long gap is enough where the row may begin a period as long: it may be the first of many.
    rows = np.flatnonzero(gaps >= _NEARLY * 7)
    weeks, months = (may_begin(days[rows], kind) for kind in ("weekly", "monthly"))
    month = np.asarray(days[rows].month)
    for period, begins in (
        (7, weeks),
        (MONTH_DAYS, months),
        (3 * MONTH_DAYS, months & (month % 3 == 1)),
        (12 * MONTH_DAYS, months & (month == 1)),
    ):
        longer = rows[begins & (gaps[rows] >= _NEARLY * period)]
        steps[longer] = np.maximum(steps[longer], period)
    return _rounded(steps)


def _rounded(steps: Vector) -> Vector:
    """Return whole days, weeks or months, which a holiday or a short month does not change."""
    limits = (_SHORTEST_DAY, _SHORTEST_WEEK, _LONGEST_WEEK, _SHORTEST_MONTH)
    months = MONTH_DAYS * np.round(steps / MONTH_DAYS)
    return np.select([steps < limit for limit in limits], [steps, 1, 7, steps.round()], months)


def _follow_bars(stamps: pd.DatetimeIndex, dates: pd.DatetimeIndex, bar: Spacing) -> Mask:
    """Find rows that come just one bar after the last, however long the market was shut."""
    if bar.kind == "intraday":
        zone = "tz_convert" if stamps.tz and dates.tz else "tz_localize"
        theirs, ours = (getattr(each, zone)(None).values for each in (stamps, dates))
    else:
        theirs, ours = (each.tz_localize(None).normalize().values for each in (stamps, dates))
    places = np.searchsorted(ours, theirs)
    places = np.where(ours.take(places, mode="clip") == theirs, places, -3)
    follows: Mask = np.diff(places, prepend=-1) == 1
    follows[:1] |= places[:1] == 1  # a series of changes starts on the second bar
    return follows


def _last_days(days: pd.DatetimeIndex, steps: Vector) -> pd.DatetimeIndex:
    ends = days.to_numpy(copy=True)
    for step in np.unique(steps[steps >= _SHORTEST_WEEK]):
        bar = Spacing("weekly" if step < _SHORTEST_MONTH else "monthly", step * DAY)
        ends[steps == step] = last_days(days[steps == step], bar)
    return pd.DatetimeIndex(ends)
