"""The splits that are in force at each bar: the checks' verdicts, under the user's settlements."""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from regimecast.arrays import Indices, Mask, Vector
from regimecast.errors import RegimecastError
from regimecast.market.checks.jumps import REVIEW_BARS, judge_jumps
from regimecast.market.checks.moves import Moves
from regimecast.market.checks.settlements import Settlement, name_ratio

# A jump bears on today while it adds this share to a variance that forgets it at this rate, which
# is a little slower than the default model does in daily, weekly and monthly bars.
DECAY, _TELLING_SHARE = 0.85, 0.1
# An older one still bears on the fit if its square is this share of all ordinary ones together.
_TELLING_SHARE_OF_FIT = 0.25
_SMALLEST_ESTIMATED = 0.04


class SplitRecord:
    """Every jump, and what it was taken for as each later bar arrived."""

    def __init__(
        self, moves: Moves, halted: Mask, tick_exposed: Indices, settled: Mapping[int, Settlement]
    ) -> None:
        self.bars = bars = np.union1d(np.flatnonzero(moves.jumped), list(settled)).astype(np.intp)
        self._last_bar = len(halted) - 1
        self._bar_list: list[int] = bars.tolist()
        with np.errstate(divide="ignore", invalid="ignore"):  # a settled bar may not have moved
            jumps = judge_jumps(moves, bars, halted[bars])
        self.ratios, self._likelier = jumps.ratios, jumps.likelier_split
        self._ages = bars[:, None] + np.arange(REVIEW_BARS + 1)
        exposed = tick_exposed[bars, None]
        standing = (self._ages < exposed) | (exposed > self._last_bar)
        self._split, self._undecided = jumps.split & standing, jumps.undecided & standing
        for bar, settlement in settled.items():
            row = self._bar_list.index(bar)
            self.ratios[row] = _settled_ratio(settlement, moves, bar, self.ratios[row])
            self._split[row], self._undecided[row] = settlement.ratio != 1, False

        size, shares = np.abs(moves.close[bars]), np.log(self.ratios)
        weight = (1 - DECAY) * np.fmax(size / moves.usual[bars], 1) ** 2
        recent = weight * DECAY ** (self._last_bar - bars) > _TELLING_SHARE
        heavy = size**2 > _TELLING_SHARE_OF_FIT * np.nansum(moves.close[~moves.jumped] ** 2)
        overruled = self._likelier[:, -1] & ~self._split[:, -1]
        self._matters = recent | (heavy & overruled)
        # A change of currency leaves volume alone, and some vendors have restated it already.
        busy = np.log(moves.busy[bars])
        kept = (np.abs(shares) > np.log(3)) & (np.abs(busy) < np.abs(busy - shares))
        self.volume_ratios = np.where(kept, 1, self.ratios)
        from_before = moves.crossed[bars] | (np.abs(moves.open[bars]) < size / 2)
        from_before &= ~moves.gapped[bars]
        self.mixed_units = from_before & (moves.jumped[bars] | (moves.sessions[bars] > 1))
        """Whether the bar has an open, high or low from before the split."""

    @property
    def revisions(self) -> Indices:
        """The bars at which a split is first applied, or withdrawn. Some may be yet to come."""
        return self._ages[np.diff(self._split, axis=1, prepend=False)]

    def splits(self, origin: int) -> Indices:
        """Return the rows of the jumps that are taken for splits at an origin."""
        return self._rows(self._split, origin)

    @property
    def undecided(self) -> Indices:
        """The rows of the jumps that have two readings at the last bar."""
        return self._rows(self._undecided, self._last_bar)

    @property
    def open_questions(self) -> Indices:
        """Those of the undecided that would change a forecast from the last bar."""
        return self.undecided.compress(self._matters[self.undecided])

    def ratio_between(self, origin: int, target: int) -> float:
        """Return the new shares for each old one as known at `target`, or NaN if in real doubt."""
        ratio = 1.0
        for row in range(*(bisect_right(self._bar_list, bar) for bar in (origin, target))):
            at = row, min(target - self._bar_list[row], REVIEW_BARS)
            if self._undecided[at] and self._likelier[at] and not self._split[at]:
                return np.nan
            ratio *= self.ratios[row] if self._split[at] else 1
        return ratio

    def _rows(self, verdicts: Mask, origin: int) -> Indices:
        rows = np.arange(bisect_right(self._bar_list, origin))
        return rows[verdicts[rows, np.minimum(origin - self.bars[rows], REVIEW_BARS)]]


def _settled_ratio(settlement: Settlement, moves: Moves, bar: int, likeliest: float) -> float:
    """Return the ratio to apply, unless it would make a jump where it should remove one."""
    move, ratio = moves.close[bar], settlement.ratio
    change = f"the close moves by {np.expm1(move):+.1%} there"
    if ratio is None:
        if abs(move) < max(_SMALLEST_ESTIMATED, 2 * moves.usual[bar]):
            raise RegimecastError(f"{settlement.option} names no jump: {change}.")
        fits = abs(move + np.log(likeliest)) < max(abs(move) / 3, 2 * moves.usual[bar])
        return likeliest if fits else float(np.exp(-move))
    if abs(move + np.log(ratio)) > abs(move) + 3 * moves.usual[bar]:
        raise RegimecastError(
            f"{settlement.option} cannot be {name_ratio(ratio)}: {change}. The ratio is the new "
            "shares for each old one, and prices that are already adjusted need none."
        )
    return ratio


def later_product(count: int, bars: Indices, ratios: Vector) -> Vector:
    """Return, for each of `count` bars, the product of the ratios at the `bars` after it."""
    products = np.r_[np.cumprod(ratios[::-1])[::-1], 1]
    return np.repeat(products, np.diff(np.r_[0, bars, count]))
