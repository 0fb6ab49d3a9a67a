"""How far apart bars are, how many make a year, and when the next ones fall."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regimecast.arrays import Indices, Mask, Vector
from regimecast.market.exchanges import Days, TradingDays, trading_days, week_pattern
from regimecast.market.series import spells, trailing_mean

Times = NDArray[np.datetime64]
Dates = pd.DatetimeIndex | Times

DAY = pd.Timedelta(days=1)
YEAR_DAYS = 365.25
MONTH_DAYS = YEAR_DAYS / 12
TRADING_DAYS, MONTH_BARS = 252, 21
"""The daily bars of an exchange in a year, and in a month."""
_MONTH = timedelta(days=30)
_LONGEST_HOLIDAY_DAYS = 7
_FEWEST_DAYS_FOR_RATE = 60
_RECENT_GAPS = 20
# Longer than any exchange's regular holidays, and than a few missing weekly or monthly bars.
_LONG_GAP_DAYS, _LONG_GAP_WAITS = 14, 4
_RECENT_SESSIONS, _TELLING_BARS = 5, 750
# Gaps in a row that show a spacing: at the end, a shorter one before it, and a longer one.
_LATEST_GAPS, _SHORTER_GAPS, _LONGER_GAPS = 5, 3, 10
_EARLY = 0.8
_OTHER_STEP, _LEAST_STRETCH_DAYS = 1.9, 2
_FRIDAY = 4
_FIRST_DAYS, MOST_ROWS = 4, 0.75
"""A month's first trading day is among its first four. Releases are spread more widely."""


@dataclass(frozen=True)
class Spacing:
    """The usual distance between bars."""

    kind: Literal["intraday", "daily", "weekly", "monthly"]
    step: pd.Timedelta

    @property
    def months(self) -> int:
        return round(self.step / DAY / MONTH_DAYS)

    def __str__(self) -> str:
        if self.kind == "intraday":
            seconds = self.step.total_seconds()
            units = (("hour", 3600), ("minute", 60))
            name, size = next((u for u in units if seconds % u[1] == 0), ("second", 1))
            return f"{seconds / size:g}-{name}"
        if self.kind == "weekly" and self.step.days != 7:
            return f"{self.step.days}-day"
        return f"{self.months}-month" if self.months > 1 else self.kind


def spacing(dates: Dates) -> Spacing:
    """Read the length of a bar from the gaps between dates."""
    gaps = _gaps(dates)
    # Nights, weekends and missing bars only lengthen gaps, so a short one is the true step.
    ticks = np.sort(gaps.view(np.int64))  # NumPy sorts integers far faster than times
    step = pd.Timedelta(ticks.view(gaps.dtype)[int(0.3 * (len(gaps) - 1))]) if len(gaps) else DAY
    if (days := step / DAY) < 0.8:
        return Spacing("intraday", step)
    if days < 5:
        return Spacing("daily", DAY)
    return Spacing("weekly" if days < 25 else "monthly", step.round("D"))


def last_change_of_spacing(dates: Dates) -> int:
    """Return the first bar of the stretch with the latest spacing, which is 0 if there is one."""
    gaps = gap_days(dates)[1:]
    if len(gaps) <= _LATEST_GAPS:
        return 0
    latest = spacing(dates[-_LATEST_GAPS - 1 :])
    if latest.kind != "daily" and not _is_steady(gaps[-_LATEST_GAPS:], share=0.6):
        latest = spacing(dates[-_LONGER_GAPS * _RECENT_GAPS :])
    step = latest.step / DAY
    longer = gaps >= (5 if latest.kind == "daily" else _OTHER_STEP * step)
    ends = [
        end
        for start, end in _runs(longer, _LONGER_GAPS)
        if end < len(gaps) and _is_stretch(gaps[start:end])
    ]
    # Thin trade also lengthens the last gaps, but not evenly and for days on end.
    for _, end in _runs(gaps < step / _OTHER_STEP, _SHORTER_GAPS)[-1:]:
        ends += [end] if len(gaps) - end >= _SHORTER_GAPS and _is_stretch(gaps[end:]) else []
    return max(ends, default=0)


def ends_early(dates: Dates) -> bool:
    """Tell whether the last of some evenly spaced rows comes before its period is up."""
    gaps, bar = gap_days(dates)[1:], spacing(dates[:-1])
    step = bar.step / DAY
    # A holiday that delays one week's row shortens the next gap, but leaves the two together whole.
    made_up = bar.kind in ("weekly", "monthly") and gaps[-2:].sum() >= (1 + _EARLY) * step
    short = gaps < _EARLY * step
    return bool(short[-1] and short.sum() < _SHORTER_GAPS and not made_up) and _is_steady(
        gaps[:-1], 0.6
    )


def _runs(mask: Mask, least: int) -> list[list[int]]:
    """Return the start and end of each run of at least so many true entries."""
    edges = spells(mask)
    runs: list[list[int]] = edges[edges[:, 1] - edges[:, 0] >= least].tolist()
    return runs


def _is_steady(gaps: Vector, share: float = 0.7) -> bool:
    return bool(np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15) >= share)


def _is_stretch(gaps: Vector) -> bool:
    """Tell whether bars come evenly, and over more than one night or weekend."""
    return bool(gaps.sum() - gaps.max() >= _LEAST_STRETCH_DAYS) and _is_steady(gaps)


def waits(dates: Dates) -> Vector:
    """Return the time since the previous bar, as a multiple of its mean over the bars before."""
    gaps = gap_days(dates)
    usual: Vector = np.r_[np.nan, trailing_mean(gaps, _RECENT_GAPS)[:-1]]
    return gaps / usual


def long_gaps(dates: Dates) -> Mask:
    """Find the bars that follow a hole in the series, judging each by the bars before it."""
    gaps = gap_days(dates)
    long = gaps > _LONG_GAP_DAYS
    for bar in np.flatnonzero(long):
        earlier = gaps[max(1, bar - _RECENT_GAPS) : bar]
        long[bar] = len(earlier) and gaps[bar] > _LONG_GAP_WAITS * np.median(earlier)
    return long


def bars_per_year(dates: Dates) -> float:
    """Return the rate at which these bars come, for annualising. Long gaps do not count."""
    bar = spacing(dates)
    if bar.kind == "monthly":
        return 12 / bar.months
    if bar.kind == "weekly":
        return YEAR_DAYS / bar.step.days
    days, counts = np.unique(_days(dates), return_counts=True)
    whole_days = counts[1:-1] if len(days) > 2 else counts.max()
    return float(np.mean(whole_days)) * _days_per_year(days)


@dataclass(frozen=True)
class Timetable:
    """When bars are planned, as the dates so far show it. Stamps are in the market's clock."""

    kind: Literal["intraday", "daily", "weekly", "monthly"] = "daily"
    step: timedelta = timedelta(days=1)
    days: TradingDays = field(default_factory=TradingDays)
    times: tuple[timedelta, ...] = (timedelta(),)
    """The times of day at which bars come, or none if they just come a step apart."""

    @classmethod
    def of(cls, dates: Dates) -> "Timetable":
        bar = spacing(dates[-_TELLING_BARS:])
        clock = _clock(dates if bar.kind == "intraday" else dates[-_TELLING_BARS:])
        step = bar.step.to_pytimedelta()
        if bar.kind in ("weekly", "monthly") or not len(times := _times_of_day(clock, bar)):
            return cls(bar.kind, step, times=())
        days = trading_days(_distinct_days(clock[-_TELLING_BARS * len(times) :]))
        return cls(bar.kind, step, days, tuple(times.astype("timedelta64[us]").tolist()))

    @property
    def spacing(self) -> Spacing:
        return Spacing(self.kind, pd.Timedelta(self.step))

    def following(self, stamps: Times, steps: int) -> Times:
        """Return the stamps planned after each of some, shape (stamps, steps)."""
        ahead, days = np.arange(1, steps + 1), stamps.astype("datetime64[D]")[:, None]
        clock = stamps[:, None] - days
        if self.kind == "monthly":
            return np.asarray(_months_later(days, self.spacing.months * ahead) + clock)
        if not self.times:
            return np.asarray(stamps[:, None] + np.timedelta64(self.step) * ahead)
        times = np.array(self.times, "timedelta64[us]")
        if self.kind == "intraday":
            later_days, slots = np.divmod(
                np.searchsorted(times, clock, "right") + ahead - 1, len(times)
            )
            ahead, clock = later_days, times[slots]
        return np.asarray(self.days.later(days, ahead) + clock)


def next_dates(dates: Dates, horizon: int) -> pd.DatetimeIndex:
    """Return the dates of the next `horizon` bars."""
    stamps = pd.DatetimeIndex(dates)
    following = Timetable.of(dates).following(stamps[-1:].tz_localize(None).to_numpy(), horizon)
    zoned = pd.DatetimeIndex(following[0]).tz_localize(
        stamps.tz, np.ones(horizon, bool), "shift_forward"
    )
    return zoned.as_unit(stamps.unit)


def next_dates_basis(dates: Dates) -> str:
    """Say what `next_dates` goes by, for a label beside them."""
    planned = Timetable.of(dates)
    if not planned.times:
        return f"{planned.spacing} steps"
    label = planned.days.label(pd.DatetimeIndex(dates)[-1].year)
    return label if planned.kind == "daily" else f"the usual hours of {label}"


def exchange_of(dates: Dates) -> str | None:
    """Return the exchange_calendars name of the exchange whose holidays these dates keep."""
    return trading_days(_distinct_days(dates)).exchange


def _clock(dates: Dates) -> Times:
    # A history's dates are an array already, and an index is slow to build at every fit.
    return (
        dates if isinstance(dates, np.ndarray) else pd.DatetimeIndex(dates).tz_localize(None).values
    )


def _days(dates: Dates) -> Days:
    return _clock(dates).astype("datetime64[D]")


def _distinct_days(dates: Dates) -> Days:
    days = np.sort(_days(dates).view(np.int64))  # np.unique takes far longer on dates
    return np.asarray(days[np.diff(days, prepend=days[:1] - 1) > 0], "datetime64[D]")


def _gaps(dates: Dates) -> NDArray[np.timedelta64]:
    if not isinstance(dates, np.ndarray):
        stamps = dates if isinstance(dates, pd.DatetimeIndex) else pd.DatetimeIndex(dates)
        dates = stamps.to_numpy(f"datetime64[{stamps.unit}]")
    gaps: NDArray[np.timedelta64] = np.diff(dates)
    return gaps


def gap_days(dates: Dates) -> Vector:
    """Return the days since the previous bar, with NaN for the first."""
    days: Vector = np.r_[np.nan, _gaps(dates) / np.timedelta64(1, "D")]
    return days


def _days_per_year(days: Days) -> float:
    if len(days) < _FEWEST_DAYS_FOR_RATE:
        a_week = week_pattern(days).count("1")
        return TRADING_DAYS if a_week == 5 else YEAR_DAYS * a_week / 7
    return YEAR_DAYS / float(np.nanmean(gap_days(days)[~long_gaps(days)]))


def _times_of_day(clock: Times, bar: Spacing) -> NDArray[np.timedelta64]:
    """Return the times at which most recent days had a bar. None do, if there is no routine."""
    if bar.kind == "daily":
        return np.asarray(clock[-1:] - _days(clock[-1:]))
    days = _days(clock)
    times: NDArray[np.timedelta64] = clock - days
    finished = np.unique(days)[:-1][-_RECENT_SESSIONS:]
    seen, counts = np.unique(times[np.isin(days, finished)], return_counts=True)
    return seen[counts > max(1, len(finished) / 2)]


def _months_later(days: Days, months: Indices) -> Days:
    """Keep the day of the month, or go from the end of one month to the end of another."""
    month = days.astype("datetime64[M]")
    last = (month + months + 1).astype("datetime64[D]") - 1
    same = np.minimum((month + months).astype("datetime64[D]") + (days - month), last)
    return np.asarray(np.where(ends_month(pd.DatetimeIndex(days[:, 0]))[:, None], last, same))


def ends_month(dates: pd.Timestamp | pd.DatetimeIndex) -> Mask:
    """Say whether a date can be the last trading day of its month."""
    return np.asarray(dates.days_in_month - dates.day < 4)


def last_days(days: pd.DatetimeIndex, bar: Spacing) -> pd.DatetimeIndex:
    """Return the last day that each row may cover: many vendors date a period by its start."""
    if bar.kind == "weekly":
        ended = (days.day_of_week == _FRIDAY) & (bar.step == 7 * DAY)
        return days.where(ended, days + bar.step - DAY)
    if bar.kind == "monthly":
        month_end = days + pd.offsets.MonthEnd(0)
        return month_end.where(ends_month(days), days + pd.DateOffset(months=bar.months) - DAY)
    return days


def bars_in_month(bar: Spacing | Timetable) -> int:
    """Return the bars whose volatility makes a regime. Intraday bars count as daily ones do."""
    if bar.kind in ("intraday", "daily"):
        return MONTH_BARS
    return max(round(_MONTH / bar.step), 1)


def bars_spanning(days: int, dates: Dates) -> int:
    """Return the weekly or monthly bars in so many trading days, and `days` for shorter bars."""
    if spacing(dates).kind in ("intraday", "daily"):
        return days
    return max(round(days * bars_per_year(dates) / TRADING_DAYS), 2)


def begin_periods(stamps: pd.DatetimeIndex) -> bool:
    """Tell whether rows are weeks or months under their first dates, as most vendors give them."""
    kind = spacing(stamps).kind
    if kind not in ("weekly", "monthly"):
        return False
    return bool(may_begin(stamps, kind).mean() >= MOST_ROWS)


def may_begin(stamps: pd.DatetimeIndex, kind: str) -> Mask:
    """Say whether each date can be the first trading day of a "monthly" or "weekly" period."""
    if kind == "monthly":
        return np.array(stamps.day <= _FIRST_DAYS)
    return stamps.day_of_week.isin((6, 0))


def current_for(step: float | Vector) -> Vector:
    """Return the days until a row is out of date: two more steps, and the longest holidays."""
    return np.asarray(2 * step + _LONGEST_HOLIDAY_DAYS)
