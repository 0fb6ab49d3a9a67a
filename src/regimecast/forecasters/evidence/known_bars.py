"""The bars as the terms of evidence read them. Entry t of an array uses bars up to t alone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.market.calendar import Times, Timetable, last_days
from regimecast.market.exchanges import Days
from regimecast.market.history import History
from regimecast.market.series import lagged, positive, trailing_mean

_USUAL_BARS, _LONG_RUN_BARS, _LEAST_BARS = 20, 500, 5
_LARGEST_SURPRISE, _LARGEST_GAP = 1.5, 3.0
_WILD_VOLUME, _LARGE_BAR = 3.0, 0.7
"""Logs: twenty times the usual volume or a twentieth of it, and twice the usual size."""

REACTION_WEIGHTS = np.array(
    [
        [-2.23, 0.0, 0.0, 2.05, -0.7, -0.03],
        [-0.4, 0.0, 0.0, 1.97, 2.72, -0.84],
        [-2.25, 3.17, 1.69, -0.52, 3.2, -2.08],
        [-0.96, 3.08, 1.56, 1.75, 0.8, -1.91],
    ]
)
"""Weights on `KnownBars.reaction_signs`, with a row for each `KnownBars.layout`.

`python -m benchmarks.evidence_constants` derives them.
"""


@dataclass(frozen=True, eq=False)
class KnownBars:
    """A history with the timetable that a fit saw in it."""

    history: History
    timetable: Timetable
    _last_planned: dict[tuple[bytes, int], Times] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.history)

    @cached_property
    def days(self) -> Days:
        return self.history.dates.astype("datetime64[D]")

    @cached_property
    def day_numbers(self) -> Indices:
        """Calendar days since the first bar."""
        return np.asarray(self.days - self.days[0]).astype(np.int64)

    @cached_property
    def ends(self) -> Times:
        """The moment from which news belongs to a later bar."""
        return self._ends(self.history.dates)

    def planned(self, origins: Indices, steps: int) -> Times:
        """Return the stamps that were planned after each origin, shape (origins, steps)."""
        if steps == 1:
            return self._next_stamps[origins]
        if (key := (origins.tobytes(), steps)) not in self._last_planned:  # each term asks in turn
            self._last_planned.clear()
            self._last_planned[key] = self.timetable.following(self.history.dates[origins], steps)
        return self._last_planned[key]

    def planned_ends(self, origins: Indices, steps: int) -> Times:
        """Return `ends` for each origin and the bars planned after it."""
        return np.column_stack([self.ends[origins], self._ends(self.planned(origins, steps))])

    @cached_property
    def log_sizes(self) -> Vector:
        return log_sizes(self.history)

    @cached_property
    def usual(self) -> Vector:
        """The mean log size of the last bars."""
        return trailing_mean(self.log_sizes, _USUAL_BARS, _LEAST_BARS)

    @cached_property
    def turbulence(self) -> Vector:
        """How far the usual log size stands above its long-run level."""
        return known(self.usual - trailing_mean(self.log_sizes, _LONG_RUN_BARS))

    @cached_property
    def surprise(self) -> Vector:
        """The log of each bar's size over the usual size before it, or NaN."""
        return self.log_sizes - lagged(self.usual)

    @cached_property
    def volume_surprise(self) -> Vector:
        """The same for its volume, with NaN for a wild figure or a new unit."""
        logs = np.log(positive(self.history.volume))
        surprise = logs - lagged(trailing_mean(logs, _USUAL_BARS, _LEAST_BARS))
        if (wild := np.abs(surprise) > _WILD_VOLUME).any():
            surprise = logs - lagged(
                trailing_mean(np.where(wild, np.nan, logs), _USUAL_BARS, _LEAST_BARS)
            )
            # Real trade on that scale moves the price too.
            real = (surprise > 0) & (self.surprise > _LARGE_BAR)
            surprise[(np.abs(surprise) > _WILD_VOLUME) & ~real] = np.nan
        return surprise.clip(-_LARGEST_SURPRISE, _LARGEST_SURPRISE)

    @cached_property
    def layout(self) -> Indices:
        """0 for a bar with a close alone; 1 more with an opening gap, and 2 more with a volume."""
        gapped, traded = np.isfinite([self._gaps, self.volume_surprise])
        return np.asarray((gapped + 2 * traded) * (self.timetable.kind == "daily"))

    @cached_property
    def reaction_signs(self) -> Matrix:
        """One; this bar's and the last one's volume; the gap, or else the move; both sizes."""
        moves = np.abs(np.where(self.layout % 2, self._gaps, self.history.returns))
        moves = np.minimum(moves / np.exp(lagged(self.usual)), _LARGEST_GAP)
        size = self.surprise.clip(-1, _LARGEST_SURPRISE)
        volume = np.maximum(self.volume_surprise, -1)
        moves = np.where(self.layout % 2, np.log(moves + 0.2), moves)
        return known(
            np.array([np.ones(len(self)), volume, before(volume), moves, size, before(size)])
        )

    @cached_property
    def reaction_evidence(self) -> Vector:
        """The log likelihood ratio that a bar is a stock's reaction to its earnings."""
        ratios = np.einsum("bs,sb->b", REACTION_WEIGHTS[self.layout], self.reaction_signs)
        return np.where(np.isnan(self.history.returns), 0.0, ratios)

    @cached_property
    def _gaps(self) -> Vector:
        history = self.history
        return np.asarray(history.returns - np.log(history.close / history.open))

    @cached_property
    def _next_stamps(self) -> Times:
        return self.timetable.following(self.history.dates, 1)

    def _ends(self, stamps: Times) -> Times:
        if self.timetable.kind == "intraday":
            return np.asarray(stamps + np.timedelta64(self.timetable.step), "datetime64[us]")
        days = stamps.astype("datetime64[D]")
        if self.timetable.kind != "daily":
            last = last_days(pd.DatetimeIndex(days.ravel()), self.timetable.spacing)
            days = last.to_numpy("datetime64[D]").reshape(days.shape)
        return np.asarray(days + 1, "datetime64[us]")


def log_sizes(history: History) -> Vector:
    """Return the log of each true range, or of what its return suggests. NaN if nothing moved."""
    ranges = history.true_range
    return np.log(positive(np.where(ranges > 0, ranges, 2 * np.abs(history.returns))))


def known(values: Vector) -> Vector:
    """Return the values with zero for each that is missing."""
    return np.where(np.isnan(values), 0.0, values)


def before(values: Vector) -> Vector:
    """Return each bar's value of the bar before, with zero for the first."""
    return np.append(0.0, values[:-1])
