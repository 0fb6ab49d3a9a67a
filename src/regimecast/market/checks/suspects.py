"""Recent moves that pass as real, although a small split would look the same.

A fall of a fifth is an ordinary bad month, and far more often that than a 5 for 4. No file can
settle it, so the move stays, and the user is told of it while it bears on today's risk.
"""

from typing import NamedTuple

import numpy as np

from regimecast.arrays import Mask, Vector
from regimecast.market.checks.jumps import COMMON_RATIOS, CROWD
from regimecast.market.checks.moves import ROUNDING, Moves
from regimecast.market.checks.splits import DECAY

_RECENT_BARS, _NEAR_BARS = 60, 5
_SMALLEST = np.log(COMMON_RATIOS[COMMON_RATIOS > 1].min()) / 2
"""Undoing a split would make any smaller move larger."""
_LEFT_OVER, _LEFT_OVER_AT_OPEN = 8, 2.5
"""The largest move, in usual ones, that may have come on top of a split."""
_TELLING_SHARE = 0.15
_CENT, _OFF_CENT, _FEWEST_ON_STEP = 0.01, 0.02, 3


class Suspect(NamedTuple):
    bar: int
    ratio: float
    rescaled: bool
    """Whether the step of the prices changes by this very ratio there, which no trade can do."""


def find_suspects(
    moves: Moves, closes: Vector, returns: Vector, judged: list[int]
) -> list[Suspect]:
    """Return the moves whose undoing would lower today's variance. `returns` are the repaired."""
    first = max(len(returns) - _RECENT_BARS, 0)
    recent = np.nan_to_num(returns[first:])
    weights = (1 - DECAY) * DECAY ** np.arange(len(recent))[::-1]
    usual_variance = np.pi / 2 * moves.usual[first:] ** 2
    telling = (np.abs(recent) > _SMALLEST) & (weights * recent**2 > _TELLING_SHARE * usual_variance)
    suspects = []
    for at in np.flatnonzero(telling).tolist():
        bar, move = first + at, recent[at]
        if bar in judged:
            continue
        rescaled = [each for each in COMMON_RATIOS if _is_rescaled(closes, bar, each)]
        ratio = min(rescaled or COMMON_RATIOS, key=lambda each: abs(move + np.log(each)))
        left = move + np.log(ratio)
        gain = weights[at] * (move**2 - left**2)
        variance = max(weights @ recent**2 - gain, usual_variance[at])
        near = np.abs(np.r_[recent[:at][-_NEAR_BARS:], recent[at + 1 :][:_NEAR_BARS]])
        local = max(moves.usual[bar], near.sum() / max(len(near), 1))
        # A day opens at the new level, unless its open was copied from the last close.
        opens_elsewhere = abs(moves.open[bar] + np.log(ratio)) > _LEFT_OVER_AT_OPEN * local
        opens_elsewhere &= moves.sessions[bar] == 1 and abs(moves.open[bar]) > ROUNDING
        most_left = min(_LEFT_OVER * local, abs(move) / 2 if moves.sessions[bar] == 1 else np.inf)
        fits = abs(left) < most_left and not opens_elsewhere
        if fits and gain > _TELLING_SHARE * variance and not _was_traded(moves, bar, ratio):
            suspects.append(Suspect(bar, float(ratio), bool(rescaled)))
    return suspects


def _was_traded(moves: Moves, bar: int, ratio: float) -> bool:
    """Tell whether a day's range covers the move, or the volume is more than new shares explain."""
    crowded = moves.busy[bar] > CROWD * max(ratio, 1)
    return bool(crowded or (moves.crossed[bar] and moves.sessions[bar] == 1))


def _is_rescaled(closes: Vector, bar: int, ratio: float) -> bool:
    """Find whole cents on one side, and on the other only once the ratio is undone.

    That is left by joining a download from before a split to one from after it.
    """
    before, after = closes[:bar][-_RECENT_BARS:], closes[bar:]
    if not 1 < ratio < 2 or min(len(before), len(after)) < _FEWEST_ON_STEP:
        return False  # an exchange's own step may halve with the price, or shrink tenfold
    return any(
        _in_cents(whole).all() and _in_cents(other * undo).all() and not _in_cents(other).all()
        for whole, other, undo in ((before, after, ratio), (after, before, 1 / ratio))
    )


def _in_cents(prices: Vector) -> Mask:
    cents = prices / _CENT
    whole: Mask = np.abs(cents - cents.round()) < _OFF_CENT
    return whole
