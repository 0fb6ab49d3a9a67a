"""Joining other series to a market's bars, so that none brings news from after a close."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Mask, Vector
from regimecast.errors import RegimecastError
from regimecast.market.calendar import DAY, Times, spacing
from regimecast.market.checks.bars import Bars
from regimecast.market.closing_order import same_hour_changes
from regimecast.market.history import History
from regimecast.market.periods import Periods
from regimecast.market.reading import Reading
from regimecast.market.series import lagged, trailing_mean

_RECENT_VALUES, _LEAST_STALE_AGE, _LEAST_FROZEN_AGE = 20, 3, 5
_NEVER = np.datetime64("9999-01-01", "us")


@dataclass(frozen=True, eq=False)
class Alignment:
    """Which row of another series each bar knows, as judged at each origin."""

    rows: Indices
    same_date_rows: Indices
    changes: tuple[int, ...] = ()
    """The bars at which the judgement turns from `rows` to `same_date_rows`, or back."""

    @classmethod
    def declared(cls, dates: pd.DatetimeIndex, theirs: pd.DatetimeIndex) -> "Alignment":
        """Count every row on its own date."""
        rows = known_rows(dates, Periods.of(theirs, dates), no_later=True)
        return cls(rows, rows)

    @classmethod
    def of(
        cls, own: Bars, other: "pd.Series[float]", readings: tuple[Reading, Reading]
    ) -> "Alignment":
        """Count a daily row on its own date while the two are shown to close at the same hour."""
        dates, theirs = own.dates, Periods.of(pd.DatetimeIndex(other.index), own.dates)
        rows, bar = known_rows(dates, theirs, no_later=False), spacing(dates)
        if bar.kind != "daily" or not theirs.as_long_as(bar)[1:].any():
            return cls(rows, rows)
        same_date = known_rows(dates, theirs, no_later=True)
        values = take(np.asarray(other, float), same_date)
        return cls(rows, same_date, same_hour_changes(own, theirs.stamps, values, readings))

    def is_late(self, origin: int) -> bool:
        """Tell whether rows count from the next date, where their own date might have served."""
        return self.at(origin) is not self.same_date_rows

    def at(self, origin: int) -> Indices:
        """Return the row for every bar, under the judgement of this origin."""
        return self.same_date_rows if sum(bar <= origin for bar in self.changes) % 2 else self.rows


def stale_bars(rows: Indices, values: Vector) -> Mask:
    """Find where a new row is overdue, or where a value that used to change on every bar froze."""
    age, usual = _ages(np.where(rows >= 0, rows, np.nan))
    frozen_age, usual_life = _ages(values)
    frozen = (frozen_age >= _LEAST_FROZEN_AGE) & (usual_life < 1.2)
    stale: Mask = (age >= np.maximum(2 * usual, _LEAST_STALE_AGE)) | frozen
    stale.flags.writeable = False
    return stale


def _ages(values: Vector) -> tuple[Indices, Vector]:
    """Return how many bars ago each value came, and how long the values before it lasted."""
    bars, new = np.arange(len(values)), (values != lagged(values)) & ~np.isnan(values)
    came = np.maximum.accumulate(np.where(new, bars, 0))
    lives = np.where(new & ~np.isnan(lagged(values)), np.diff(came, prepend=0), np.nan)
    return bars - came, trailing_mean(lives, _RECENT_VALUES)


def known_rows(dates: pd.DatetimeIndex, other: Periods, no_later: bool) -> Indices:
    """Return, for each bar, the last row of `other` that is complete at its close, or -1.

    `no_later` declares that both keep one clock, and that a row of `other` is complete by the
    close of the bar that bears the same date.
    """
    bar, stamps = spacing(dates), other.stamps
    days, their_days = (_times(each.tz_localize(None).normalize()) for each in (dates, stamps))
    same_date = no_later and bar.kind != "intraday"
    wait = np.timedelta64(0 if same_date else 1, "D")
    complete = _times(other.last_days) + wait
    if same_date:
        matched = days.take(days.searchsorted(their_days), mode="clip") == their_days
        complete = np.where(matched & other.as_long_as(bar), their_days, complete)
    if other.first_is_unknown and len(stamps) > 1:
        complete[0] = min(complete[0], max(their_days[1], their_days[0] + wait))

    zoned = dates.tz is not None and stamps.tz is not None
    if bar.kind != "intraday" or not (zoned or no_later):
        return _last_by(complete, days)
    moments, begun = (
        _times(each.tz_convert(None) if zoned else each.tz_localize(None))
        for each in (dates, stamps)
    )
    # A stamp may mark a bar's start, so a longer bar is complete only when it has run out.
    lengths = np.where(other.steps > bar.step / DAY, other.steps, 0)
    ended = np.maximum.accumulate(begun)  # a wall clock runs back once a year
    ended += np.round(lengths * DAY.total_seconds() * 1e6).astype("timedelta64[us]")
    ended = np.where(other.intraday, ended, _NEVER)
    if other.first_is_unknown and other.intraday[1:2].any():
        ended[0] = begun[1]
    by_day = _last_by(np.where(other.intraday, _NEVER, complete), days)
    return np.maximum(by_day, _last_by(ended, moments))


def _times(stamps: pd.DatetimeIndex) -> Times:
    return stamps.to_numpy().astype("datetime64[us]")


def _last_by(complete: Times, moments: Times) -> Indices:
    """A row does not wait for an earlier, longer one: a day may come within a month."""
    in_order = np.minimum.accumulate(complete[::-1])[::-1]
    return np.searchsorted(in_order, moments, side="right") - 1


def one_row_a_date(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """Return the rows in time order without exact repeats, and refuse two that disagree."""
    table = table.sort_index(kind="stable")
    table = table[~table.reset_index(allow_duplicates=True).duplicated().to_numpy()]
    if table.index.has_duplicates:
        date = table.index[table.index.duplicated()][0]
        raise RegimecastError(f"the {what} have different rows for one date, {date:%Y-%m-%d}")
    return table


def take(values: Vector, rows: Indices) -> Vector:
    """Return the values at `rows`, read-only, with NaN where a row is -1."""
    taken = np.where(rows >= 0, values[rows] if len(values) else np.nan, np.nan)
    taken.flags.writeable = False
    return taken


def on_dates(other: History, rows: Indices, own: History) -> History:
    """Lay another market's history on `own` dates, given its last known row at each.

    A bar that brings no new row repeats the close and has nothing else. One that brings several
    has the return over all of them, and no open, range or volume.
    """
    brought = np.diff(rows, prepend=rows[0] - 1)
    single = np.where(brought == 1, rows, -1)
    close = take(other.close, rows)
    usable = np.asarray(pd.Series(other.close).ffill(), float)
    spanned = np.log(close / take(usable, np.r_[-1, rows[:-1]]))
    returns = np.where(brought > 1, spanned, take(other.returns, single))
    returns.flags.writeable = False
    return History(
        own.dates,
        take(other.open, single),
        take(other.high, single),
        take(other.low, single),
        close,
        take(other.volume, single),
        returns,
        take(other.true_range, single),
        other.revision,
    )
