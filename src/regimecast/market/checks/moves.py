"""Each close's move, and the yardsticks that earlier bars give for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regimecast.arrays import Mask, Vector
from regimecast.market.checks.bars import Bars
from regimecast.market.series import lagged, positive, trailing_mean

ROUNDING = 1e-6
"""Prices that differ by a smaller share are equal: many vendors keep single precision."""

_MOVE_BARS = 60
_VOLUME_BARS = 20
_INTRADAY = 0.5
_WEEK_DAYS = 5
_LEAST_KEPT = 0.25
"""The share of an opening gap that is left at the close. A misprinted open leaves none."""
_FIRST_GUESS = 0.02
_SMALLEST_JUMP, _SMALLEST_IN_USUAL_MOVES = np.log(1.18), 4


@dataclass(frozen=True, eq=False)
class Moves:
    """Log distances from the previous usable close, one entry a bar."""

    open: Vector
    high: Vector
    """NaN, like `low`, where the bar has no range."""
    low: Vector
    close: Vector
    usual: Vector
    """The size of an ordinary move, given the time that has passed since the last bar."""
    busy: Vector
    """Volume as a multiple of its recent level. NaN where either is unknown."""
    days: Vector
    """The calendar days that the bar covers."""

    @classmethod
    def of(cls, bars: Bars, previous: Vector) -> "Moves":
        """Measure every bar against its entry in `previous`."""
        ranged = (bars.high > bars.low) & (bars.low > 0)
        high, low = np.where(ranged, [bars.high, bars.low], np.nan)
        open_, high, low, close = (
            np.log(positive(prices) / previous) for prices in (bars.open, high, low, bars.close)
        )
        usual = usual_move(close, bars)
        volume = positive(bars.volume)
        level = np.exp(lagged(trailing_mean(np.log(volume), _VOLUME_BARS, least=3)))
        # Among intraday bars, the first of a session is always several times as busy.
        level *= np.where(bars.days < _INTRADAY, np.sqrt(bars.waits.clip(1, 16)), 1)
        return cls(open_, high, low, close, usual, volume / level, bars.days)

    @cached_property
    def jumped(self) -> Mask:
        """Whether the move is large enough to be a split or another change of unit."""
        least = np.maximum(_SMALLEST_JUMP, _SMALLEST_IN_USUAL_MOVES * self.usual)
        jumped: Mask = np.abs(self.close) > least
        return jumped | self.gapped

    @cached_property
    def gapped(self) -> Mask:
        """Whether the bar opens with a jump and stays near it. A month's gap is still a night's."""
        gapped: Mask = np.abs(self.open) > _SMALLEST_JUMP
        if (at := np.flatnonzero(gapped)).size:
            open_, close, sessions = self.open[at], self.close[at], self.sessions[at]
            large = _SMALLEST_IN_USUAL_MOVES * self.usual[at]
            gapped[at] = (
                (np.abs(open_) > large / np.sqrt(sessions))
                & (np.abs(close - open_) < large)
                & (close / open_ > _LEAST_KEPT)
                & (self.low[at] - ROUNDING < open_)
                & (open_ < self.high[at] + ROUNDING)
                & ((sessions > 1) | ~self.crossed[at])
            )
        return gapped

    @cached_property
    def sessions(self) -> Vector:
        """The trading days in each bar, and 1 for a shorter one."""
        return np.where(self.days >= _WEEK_DAYS, self.days * _WEEK_DAYS / 7, 1)

    @cached_property
    def crossed(self) -> Mask:
        """Whether the bar's range covers over half of the way that the close has come."""
        covered = np.minimum(self.high, np.maximum(self.close, 0)) - np.maximum(
            self.low, np.minimum(self.close, 0)
        )
        return covered > np.abs(self.close) / 2


def usual_move(returns: Vector, bars: Bars) -> Vector:
    """Return the size of an ordinary move into each bar, from the returns before it."""
    # Unchanged closes would make every trade in a thin stock look wild. Averaging roots keeps
    # one bad figure from hiding the next; the factor restores a normal's mean absolute size.
    sizes = np.where(np.abs(returns) > ROUNDING, np.abs(returns), np.nan)
    usual = 1.2 * lagged(trailing_mean(np.sqrt(sizes), _MOVE_BARS, least=5)) ** 2
    guess = _FIRST_GUESS * np.sqrt(np.fmax(bars.days, 1))
    scaled: Vector = np.where(np.isnan(usual), guess, usual) * np.sqrt(np.fmax(bars.waits, 1))
    return scaled
