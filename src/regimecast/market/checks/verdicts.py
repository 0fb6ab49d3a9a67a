"""Every check's verdict on a series, and the history that follows from them at any bar."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from regimecast.arrays import Indices, Mask, Vector
from regimecast.market.calendar import long_gaps
from regimecast.market.checks import leaks, ranges
from regimecast.market.checks.bars import Bars
from regimecast.market.checks.moves import Moves
from regimecast.market.checks.settlements import (
    Settlement,
    caution,
    locate,
    name_bar,
    name_ratio,
    question,
)
from regimecast.market.checks.splits import SplitRecord, later_product
from regimecast.market.checks.suspects import Suspect, find_suspects
from regimecast.market.checks.ticks import find_ticks
from regimecast.market.findings import Check, Finding
from regimecast.market.history import RECENT_BARS, History
from regimecast.market.series import lagged, positive, trailing_mean

_THIN_SHARE, _THIN_LEAST_BARS = 0.25, 40


class Verdicts:
    """Runs the checks once. A verdict that needs a later bar records which bar that was."""

    def __init__(self, bars: Bars, settlements: Collection[Settlement] = ()) -> None:
        self.bars = bars
        self._close = positive(bars.close)
        moves = Moves.of(bars, lagged(self._close))
        self._settled = locate(settlements, bars.dates, moves.close)
        moves = self._judge_ticks(moves)
        self._moves, self._is_jump = moves, moves.jumped
        self._gap = long_gaps(bars.dates)
        halted = self._gap | np.r_[False, bars.close[:-1] < 0]
        self._jumps = SplitRecord(moves, halted, self._tick_exposed, self._settled)
        self._unchanged = np.where(np.isnan(moves.close), np.nan, moves.close == 0)
        self._empty = ranges.empty_ranges(bars)
        self._impossible = ranges.impossible_ranges(bars, moves)
        self._impossible_open = ranges.impossible_opens(bars)
        self._copied_open = ranges.copied_opens(bars, moves)
        self._distrusted = leaks.leaking(moves)
        self._leak_exposed = leaks.exposed_at(self._distrusted)

    @property
    def revisions(self) -> set[int]:
        """The bars at which earlier ones are rewritten."""
        trust_changes = np.diff(self._distrusted, prepend=False)
        rewrites = np.r_[np.flatnonzero(trust_changes), self._tick_exposed, self._jumps.revisions]
        return set(rewrites[rewrites < len(self.bars)].tolist())

    @property
    def findings(self) -> list[Finding]:
        """What the checks did, with the whole series in view."""
        dates, count, jumps = self.bars.dates, len(self.bars), self._jumps
        splits, asked = jumps.splits(count - 1), np.array(list(self._questions), np.intp)
        named_bars = np.array([each.bar for each in self._suspects], np.intp)
        kept = np.setdiff1d(
            np.r_[jumps.bars[jumps.undecided], named_bars], np.r_[asked, jumps.bars[splits]]
        )
        real = [bar for bar, each in sorted(self._settled.items()) if each.ratio == 1]
        thin = trailing_mean(self._unchanged, RECENT_BARS, _THIN_LEAST_BARS) > _THIN_SHARE
        unchanged = self._unchanged == 1
        fired: dict[Check, Mask | Indices] = {
            Check.BAD_TICK: self._tick_exposed < count,
            Check.NEGATIVE_CLOSE: self.bars.close < 0,
            Check.LEAKING_RANGE: self._leak_exposed < count,
            Check.EMPTY_RANGE: self._empty,
            Check.IMPOSSIBLE_RANGE: self._impossible,
            Check.COPIED_OPEN: self._copied_open,
            Check.IMPOSSIBLE_OPEN: self._impossible_open,
            Check.ASSUMED_SPLIT: np.setdiff1d(
                jumps.bars[np.intersect1d(splits, jumps.undecided)], asked
            ),
            Check.REAL_MOVE: np.array(real, np.intp),
            Check.LONG_GAP: self._gap,
        }
        share = f"{unchanged.mean():.0%} of all closes are unchanged"
        named = ", ".join(
            f"{name_ratio(jumps.ratios[row])} on {name_bar(dates[jumps.bars[row]])}"
            for row in splits
        )
        return [
            Finding.at(Check.OPEN_QUESTION, dates[asked], self.question),
            Finding.at(Check.JUMP, dates[kept], self._caution),
            Finding.at(Check.SPLIT, dates[jumps.bars[splits]], named),
            Finding.at(Check.THIN_TRADING, dates[thin & unchanged], share),
            *(Finding.at(check, dates[bars]) for check, bars in fired.items()),
        ]

    @property
    def question(self) -> str:
        """What must be settled before the last bar has one forecast, or nothing."""
        if not self._questions:
            return ""
        bars, (bar, ratio) = self.bars, next(iter(self._questions.items()))
        close = bars.close[bar]
        lone = bar == len(bars) - 1 and not bars.low[bar] <= close <= bars.high[bar]
        before = close * np.exp(-self._moves.close[bar])
        return question(bars.dates[bar], before, close, ratio, lone)

    @cached_property
    def _questions(self) -> dict[int, float]:
        """The likeliest ratio at each bar that must be settled, oldest first."""
        rows = self._jumps.open_questions
        asked = zip(self._jumps.bars[rows].tolist(), self._jumps.ratios[rows].tolist(), strict=True)
        return dict(sorted([*asked, *((x.bar, x.ratio) for x in self._suspects if x.rescaled)]))

    @cached_property
    def _suspects(self) -> list[Suspect]:
        jumps, returns = self._jumps, self._moves.close.copy()
        splits = jumps.splits(len(returns) - 1)
        returns[jumps.bars[splits]] += np.log(jumps.ratios[splits])
        judged = [*self._settled, *jumps.bars[np.r_[splits, jumps.open_questions]].tolist()]
        return find_suspects(self._moves, self._close, returns, judged)

    @property
    def _caution(self) -> str:
        """What the user should know of the suspects that are no questions, or nothing."""
        return caution(
            [
                (self.bars.dates[each.bar], self._moves.close[each.bar], each.ratio)
                for each in self._suspects
                if not each.rescaled
            ]
        )

    def realised(self, origin: int, target: int) -> float:
        """Return the log return between two closes as known at the later one, or NaN."""
        between = slice(origin + 1, target + 1)
        if self._tick_exposed[origin] <= target or self._gap[between].any():
            return np.nan
        ratio = self._jumps.ratio_between(origin, target)
        return float(np.log(self._close[target] * ratio / self._close[origin]))

    def history(self, origin: int) -> History:
        """Return bars 0..origin under the verdicts that had been reached by the last of them."""
        bars, known = self.bars, slice(origin + 1)
        jumps, splits = self._jumps, self._jumps.splits(origin)
        at, ratios = jumps.bars[splits], np.ones(origin + 1)
        ratios[at] = jumps.ratios[splits]
        close = np.where(self._tick_exposed[known] > origin, self._close[known], np.nan)
        believed = ~np.isnan(close) & (self._leak_exposed[known] > origin)
        believed &= ~self._distrusted[origin]
        believed[at[jumps.mixed_units[splits]]] = False
        bad_open = self._impossible_open[known] | self._copied_open[known]
        bad_range = self._empty[known] | self._impossible[known]
        open_ = _kept(bars.open[known], believed & ~bad_open)
        high = _kept(np.maximum(bars.high[known], close), believed & ~bad_range)
        low = _kept(np.minimum(bars.low[known], close), believed & ~bad_range)

        # A move that the length of a gap cannot explain is news, which models must see.
        stepped_over = self._gap[known] & ~(self._is_jump[known] & (ratios == 1))
        before = _kept(lagged(close) / ratios, ~stepped_over)
        later_splits = later_product(origin + 1, at, ratios[at])
        columns = (
            open_ / later_splits,
            high / later_splits,
            low / later_splits,
            close / later_splits,
            bars.volume[known] * later_product(origin + 1, at, jumps.volume_ratios[splits]),
            np.log(close / before),
            np.log(np.maximum(high, before) / np.minimum(low, before)),
        )
        dates = bars.dates[known].tz_localize(None).to_numpy()
        for column in (dates, *columns):
            column.flags.writeable = False
        return History(dates, *columns)

    def _judge_ticks(self, moves: Moves) -> Moves:
        """Date each bad tick's exposure, and return moves that step over the ticks."""
        ticks, exposures = find_ticks(moves, list(self._settled))
        self._tick_exposed = np.full(len(self.bars), len(self.bars))
        self._tick_exposed[ticks] = exposures
        if not len(ticks):
            return moves
        sound = self._close.copy()
        sound[ticks] = np.nan
        return Moves.of(self.bars, lagged(sound))


def _kept(values: Vector, keep: Mask) -> Vector:
    return np.where(keep, values, np.nan)
