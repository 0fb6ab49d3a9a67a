"""A user's dated table on a market's bars, with each row counted at the bar of its own date."""

import warnings

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Vector
from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.market.alignment import known_rows, one_row_a_date, take
from regimecast.market.calendar import DAY, current_for, spacing
from regimecast.market.periods import Periods

_RECENT_VALUES = 250


def on_bars(table: pd.DataFrame, dates: pd.DatetimeIndex) -> list[tuple[str, Vector]]:
    """Lay each column on a market's bars, so that a row counts at the bar of its own date."""
    if not isinstance(table.index, pd.DatetimeIndex) or table.index.hasnans or table.empty:
        raise RegimecastError("Features need one or more columns, and a date for every row.")
    table = one_row_a_date(table, "features")
    stamps = pd.DatetimeIndex(table.index)
    columns = []
    rows: dict[bytes, Indices] = {}  # most columns have their values on the same dates
    for label, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            raise RegimecastError(f"The feature {label!r} holds something other than numbers.")
        values = column.to_numpy(float, na_value=np.nan)
        known = np.isfinite(values)
        if (pattern := known.tobytes()) not in rows:
            rows[pattern] = rows_at(dates, Periods.of(stamps[known], dates, releases=True))
        values = take(values[known], rows[pattern])
        _check_reach(str(label), values)
        columns.append((str(label), values))
    return columns


def rows_at(dates: pd.DatetimeIndex, theirs: Periods, repeat: bool = False) -> Indices:
    """Return the row that counts at each bar, or -1.

    A row counts again at later bars if the rows are rarer than the bars. With `repeat`, so does
    any but the last, which cannot show that the days after it were holidays.
    """
    rows, step = known_rows(dates, theirs, no_later=True), spacing(dates).step / DAY
    if not len(theirs.steps):
        return rows
    days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
    ages = (days - theirs.last_days.to_numpy()[rows]) / np.timedelta64(1, "D")
    steps = theirs.steps[rows]
    again = (steps >= 1.5 * step) | (repeat & (rows < len(theirs.steps) - 1))
    current = ages <= current_for(np.maximum(steps, step))
    return np.where(current & (again | (np.diff(rows, prepend=-1) > 0)), rows, -1)


def _check_reach(name: str, values: Vector) -> None:
    """Refuse a feature with no value, and warn of one that stops for longer than it lately has."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        raise RegimecastError(f"The feature {name!r} has no value on the dates of the prices.")
    missing = len(values) - 1 - int(known[-1])
    if missing >= np.diff(known[-_RECENT_VALUES:]).max(initial=1):
        bars = "bar" if missing == 1 else f"{missing:,} bars"
        message = f"The feature {name!r} ends early: it is missing in the last {bars}."
        warnings.warn(message, RegimecastWarning, stacklevel=5)
