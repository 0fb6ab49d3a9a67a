"""Which opens, highs and lows can be believed."""

import numpy as np

from regimecast.arrays import Mask, Vector
from regimecast.market.checks.bars import Bars
from regimecast.market.checks.moves import ROUNDING, Moves
from regimecast.market.series import trailing_mean

# A wick is a misprint when it is longer than both: in usual moves, and as a log return.
_WILD_WICK_MOVES, _WILD_WICK = 20, 0.25
_HABIT_BARS, _HABIT_SHARE = 10, 0.75
_BREAK = 1.5


def empty_ranges(bars: Bars) -> Mask:
    """Find bars whose high equals their low."""
    empty: Mask = bars.high == bars.low
    return empty


def impossible_ranges(bars: Bars, moves: Moves) -> Mask:
    """Find ranges that are upside down, reach zero, miss the close, or are misprinted."""
    wick = np.maximum(
        moves.high - np.maximum(moves.close, 0), np.minimum(moves.close, 0) - moves.low
    )
    wild = wick > np.maximum(_WILD_WICK_MOVES * moves.usual, _WILD_WICK)
    broken = (bars.low <= 0) | (bars.high < bars.low) | (np.isnan(bars.high) ^ np.isnan(bars.low))
    impossible = broken | wild | outside(bars, bars.close)
    return impossible & ~empty_ranges(bars)


def impossible_opens(bars: Bars) -> Mask:
    """Find opens that are not positive, or lie outside the bar's range."""
    return (bars.open <= 0) | (outside(bars, bars.open) & (bars.high > 0))


def copied_opens(bars: Bars, moves: Moves) -> Mask:
    """Find opens that repeat the last close or their own, where the vendor makes a habit of it."""
    # A market that never shuts does open at its last close, so only breaks count as evidence.
    after_break = (bars.waits > _BREAK) & (np.abs(moves.close) > ROUNDING)
    from_last = _habitual(np.abs(moves.open) < ROUNDING, after_break)
    from_own = _habitual(np.abs(moves.open - moves.close) < ROUNDING, bars.high > bars.low)
    return from_last | from_own


def outside(bars: Bars, price: Vector) -> Mask:
    """Find prices that lie outside their bar's range."""
    beyond: Mask = np.fmax(price - bars.high, bars.low - price) > ROUNDING * np.abs(price)
    return beyond


def _habitual(copied: Mask, telling: Mask) -> Mask:
    share = trailing_mean(np.where(telling, copied, np.nan), _HABIT_BARS, _HABIT_BARS)
    return copied & (share > _HABIT_SHARE)
