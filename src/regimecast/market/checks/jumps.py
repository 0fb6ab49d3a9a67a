"""Telling a split, or any other change of unit, from a real move.

A split moves the price by a simple ratio while trade goes on as usual. A real move of that size
has a wide range, draws a crowd, and is followed by wild bars. Each piece of evidence adds a log
likelihood ratio to the log odds of a split, and the verdict is reviewed as later bars arrive.
"""

from dataclasses import dataclass

import numpy as np

from regimecast.arrays import Indices, Mask, Matrix, Vector
from regimecast.market.checks.moves import ROUNDING, Moves

REVIEW_BARS = 5
"""The verdict on a jump is final once this many bars have followed it."""

# New shares for each old one, under the rough chance of each such ratio on one trading day.
_RATIOS_BY_RATE: dict[float, list[float]] = {
    2e-4: [2],
    1e-4: [3 / 2],
    3e-5: [5 / 4, 4 / 3, 3, 4, 5, 10, 100, 1 / 2, 1 / 10, 1 / 100],
    1e-5: [20, 1000, 1 / 3, 1 / 4, 1 / 5, 1 / 20, 1 / 1000],
    3e-6: [6, 7, 8, 15, 25, 50, 1 / 6, 1 / 7, 1 / 8, 1 / 15, 1 / 25, 1 / 50],
    1e-6: [5 / 2, 12, 30, 40, 200, 1e4, 1e6, 1 / 12, 1 / 30, 1 / 40, 1 / 200],
    3e-7: [6 / 5, 4 / 5, 2 / 3],
}
_RATIOS = np.concatenate(list(_RATIOS_BY_RATE.values()))
_RATES = np.repeat(list(_RATIOS_BY_RATE), [len(each) for each in _RATIOS_BY_RATE.values()])
COMMON_RATIOS = _RATIOS[_RATES >= 3e-5]
# Bonus issues and new currencies come in any ratio, but bad news and bids explain smaller moves.
_ODD_RATE, _SMALLEST_ODD_FALL, _SMALLEST_ODD_RISE = 3e-5, np.log(1.55), np.log(2.5)

# Log odds above which a jump is a split, and below which it is real.
_SPLIT_ODDS, _REAL_ODDS = 4.0, -2.0
# Those that are enough in the end: for any bar, and for one with a range and a volume.
_FAIR_ODDS, _FAIR_ODDS_IN_FULL = 2.0, 0.5
# Usual moves: no market is safer from a crash than the first, and no share calmer than the second.
_CALMEST_FOR_CRASHES, _CALMEST_SHARE = 0.015, 0.002
_STEADY_SHARE = 0.015
_TURMOIL_BARS = 5
CROWD = 3
"""Volume, as a multiple of its recent level."""
_COMMON_NEWS = 3.5
"""A bid or a failed drug trial often multiplies or divides a price by up to this."""
_BEYOND_CRASHES = 6.5
"""Hardly any real move divides or multiplies a price by more."""
_ONLY_UNITS = 50
"""A price divided by more has changed its unit, even on a busy day."""


@dataclass(frozen=True, eq=False)
class Jumps:
    """Verdicts, with a row a jump and a column for each count of later bars, from none on."""

    bars: Indices
    ratios: Vector
    """New shares for each old one, if the jump is a split."""
    split: Mask
    undecided: Mask
    likelier_split: Mask
    """Whether a split is the better guess, however weakly."""


def judge_jumps(moves: Moves, bars: Indices, halted: Mask) -> Jumps:
    """Weigh the evidence on the moves into `bars`. `halted` marks those that end a halt."""
    if not len(bars):
        none = np.zeros((0, REVIEW_BARS + 1), bool)
        return Jumps(bars, np.zeros(0), none, none, none)
    evidence = _Evidence.of(moves, bars)
    ratios, odds = _weigh_size(evidence)
    odds += _weigh_range(evidence) + _weigh_volume(evidence, ratios)
    by_age = odds[:, None] + _weigh_later_bars(evidence)
    by_age[_is_crash(evidence, ratios)] = -np.inf

    repairable = _is_repairable(evidence, ratios, halted)
    split = (by_age > _SPLIT_ODDS) & _is_borne_out(evidence, ratios) & repairable[:, None]
    for age in range(1, REVIEW_BARS + 1):  # each change costs a refit, so a repair is slow to go
        split[:, age] |= split[:, age - 1] & (by_age[:, age] > 0)
    undecided = (~split | _is_contested(evidence, ratios)[:, None]) & (by_age > _REAL_ODDS)
    # No more evidence will come, so fair odds are acted on. The question stays open all the same.
    fair = np.where(np.isnan(evidence.width + evidence.busy), _FAIR_ODDS, _FAIR_ODDS_IN_FULL)
    split[:, -1] |= repairable & (evidence.followers[:, -1] > 0) & (by_age[:, -1] > fair)
    return Jumps(bars, ratios, split, undecided, by_age > 0)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What is known of each jump, in log terms, with NaN for what the source lacks."""

    step: Vector
    """The move to the open if that is at the new level, and otherwise to the close."""
    at_open: Mask
    usual: Vector
    width: Vector
    """Of a range that lies at the new level."""
    crossed: Mask
    busy: Vector
    next_busy: Vector
    sessions: Vector
    """Trading days in the bar, and 1 for a shorter one."""
    later: Matrix
    """The sizes of the moves that follow."""

    @classmethod
    def of(cls, moves: Moves, bars: Indices) -> "_Evidence":
        close, high, low = moves.close[bars], moves.high[bars], moves.low[bars]
        size, gapped = np.abs(close), moves.gapped[bars]
        crossed = moves.crossed[bars] & ~gapped
        at_open = gapped | ((np.abs(moves.open[bars] - close) < size / 4) & ~crossed)
        at_new_level = ~crossed & (np.maximum(close - high, low - close) < size / 4)
        earlier = _neighbours(moves, bars, -np.arange(1, _TURMOIL_BARS + 1))
        return cls(
            np.where(at_open, moves.open[bars], close),
            at_open,
            np.fmax(moves.usual[bars], _running_size(earlier)[:, -1]),
            np.where(at_new_level, high - low, np.nan),
            crossed,
            moves.busy[bars],
            _nearby(moves.busy, bars, np.array([1]))[:, 0],
            moves.sessions[bars],
            _neighbours(moves, bars, np.arange(1, REVIEW_BARS + 1)),
        )

    @property
    def size(self) -> Vector:
        return np.abs(self.step)

    @property
    def step_sessions(self) -> Vector:
        """The trading days over which the step was taken."""
        return np.where(self.at_open, 1, self.sessions)

    @property
    def usual_step(self) -> Vector:
        usual: Vector = self.usual * np.sqrt(self.step_sessions / self.sessions)
        return usual

    @property
    def wide(self) -> Mask:
        """Whether the range is that of a real move of this size."""
        return self.crossed | (self.width > np.maximum(4 * self.usual, self.size / 10))

    @property
    def crowd_left(self) -> Mask:
        """Whether heavy volume was gone by the next bar, as that of new shares would not be."""
        return (self.busy > CROWD) & (self.next_busy < 0.4 * self.busy)

    @property
    def followers(self) -> Matrix:
        """How many later moves have been seen after 1, 2, ... bars."""
        return np.cumsum(~np.isnan(self.later), axis=1, dtype=float)


def _nearby(values: Vector, bars: Indices, offsets: Indices) -> Matrix:
    at = bars[:, None] + offsets
    return np.where((at >= 0) & (at < len(values)), values.take(at, mode="clip"), np.nan)


def _neighbours(moves: Moves, bars: Indices, offsets: Indices) -> Matrix:
    """Return the sizes of nearby moves, less unchanged closes and the way to or from this level."""
    near, own = _nearby(moves.close, bars, offsets), moves.close[bars, None]
    telling = (np.abs(near) > ROUNDING) & (np.abs(near + own) > np.abs(own) / 10)
    return np.where(telling, np.abs(near), np.nan)


def _running_size(sizes: Matrix) -> Matrix:
    """Return the typical size of each row's first 1, 2, ... moves, or NaN before it has any."""
    counts = np.cumsum(~np.isnan(sizes), axis=1)
    typical: Matrix = (np.nancumsum(np.sqrt(sizes), axis=1) / np.where(counts, counts, np.nan)) ** 2
    return typical


def _weigh_size(jump: _Evidence) -> tuple[Vector, Vector]:
    """Return the likeliest ratio, and the log odds of a split given the size of the move alone."""
    noise = np.maximum(jump.usual_step * np.where(jump.at_open, 0.6, 1), _CALMEST_SHARE)[:, None]
    simple = _RATES * np.exp(_log_density(jump.step[:, None], -np.log(_RATIOS), noise, 4))
    # Steady shares split finely. Currencies and money funds are calmer, and most else is wilder.
    calm = jump.usual < _CALMEST_SHARE
    wildness = np.maximum(jump.usual / np.sqrt(jump.sessions) / _STEADY_SHARE, 1)
    simple[:, np.abs(np.log(_RATIOS)) < np.log(2)] /= np.where(calm, 1e4, wildness**3)[:, None]
    by_news = (jump.step > -_SMALLEST_ODD_FALL) | calm
    odd = ~(by_news & (jump.size < _SMALLEST_ODD_RISE)) * _ODD_RATE / (1 + jump.size) ** 2
    ratios = np.where(simple.max(axis=1) > odd, _RATIOS[simple.argmax(axis=1)], np.exp(-jump.step))

    # Shares split between sessions, so only a vendor's slip puts two units in one day's range.
    slip = np.where(jump.size > np.log(_ONLY_UNITS), 0.01, 0)
    chances = np.where(jump.crossed & (jump.sessions == 1), slip, np.sqrt(jump.step_sessions))
    return ratios, np.log(chances * (simple.sum(axis=1) + odd) / _real_density(jump))


def _real_density(jump: _Evidence) -> Vector:
    """Return the density of so large a real move: a cubic tail, which thins past a fall of 55%."""
    calmest = _CALMEST_FOR_CRASHES * np.sqrt(jump.step_sessions)
    scale = np.maximum(jump.usual_step, calmest)
    # A traded security gaps on news, whatever its usual move. An index of volatility has no volume.
    scale = np.where(np.isnan(jump.busy + jump.width), scale, np.sqrt(scale * calmest))
    thinning = np.exp(-2 * np.clip(jump.size - 0.8, 0, 2))
    density: Vector = thinning * scale**3 / jump.size**4
    return density


def _weigh_range(jump: _Evidence) -> Vector:
    """Favour a split if the range is as wide as usual, and not in proportion to the jump."""
    ordinary = 1.8 * jump.usual
    width = np.log(np.maximum(jump.width, ordinary))
    if_split = _log_density(width, np.log(ordinary), 0.5)
    if_real = _log_density(width, np.log(np.hypot(ordinary, jump.size / 4)), 0.5)
    return np.nan_to_num(if_split - if_real).clip(-2.5)  # new shares may have a wild first day


def _weigh_volume(jump: _Evidence, ratios: Vector) -> Vector:
    """Favour a split if volume is as usual, whether counted in old shares, new ones or both."""
    shares = np.log(ratios)
    busy = np.maximum(np.log(jump.busy), np.minimum(shares, 0))
    centres = 0.1 + shares * np.array([[0], [0.5], [1]])
    if_split = np.log(np.exp(_log_density(busy, centres, 0.45)).mean(axis=0))
    crowd = np.minimum(1 + 0.6 * jump.size / jump.usual / jump.sessions, 20)
    odds: Vector = if_split - _log_density(np.maximum(busy, 0), np.log(crowd), 0.7)
    return np.nan_to_num(odds)


def _weigh_later_bars(jump: _Evidence) -> Matrix:
    """Favour a split if the next moves are ordinary. The first column has seen none of them."""
    usual = jump.usual[:, None]
    largest = np.fmax.accumulate(jump.later, axis=1)  # a rebound tells, however calm the rest
    seen = np.log(np.maximum(np.maximum(_running_size(jump.later), largest / 3.5), usual))
    spread = np.sqrt(0.1 + 0.4 / np.maximum(jump.followers, 1))
    if_split = _log_density(seen, np.log(usual), spread)
    wild = np.hypot(1.3 * usual, jump.size[:, None] / 10)
    if_real = _log_density(np.minimum(seen, np.log(wild)), np.log(wild), np.hypot(spread, 0.3))
    return np.pad(np.nan_to_num(if_split - if_real), ((0, 0), (1, 0)))


def _is_crash(jump: _Evidence, ratios: Vector) -> Mask:
    """Find moves with both the range and the volume of a real one, whatever ratio they land on."""
    thinkable = (jump.step < np.log(_BEYOND_CRASHES)) & (jump.step > -np.log(_ONLY_UNITS))
    # A crowd that comes for a day or two adds less to the volume of a week or a month.
    crowded = jump.wide & (jump.busy > np.where(jump.sessions > 1, 1.6, CROWD)) & thinkable
    # A split multiplies volume too, but for good. One within a long bar spans both levels, and the
    # first day of a very large one can be wild.
    explained = np.select(
        [jump.crossed & (jump.sessions > 1), ~jump.crossed & (jump.size > np.log(_BEYOND_CRASHES))],
        [np.where(ratios < 2, 1.3, 1.5) * ratios, 2 * CROWD],
    )
    at_once = crowded & (jump.busy > explained)
    later = at_once | (crowded & jump.crowd_left)
    return np.column_stack([at_once, *[later] * REVIEW_BARS])


def _is_repairable(jump: _Evidence, ratios: Vector, halted: Mask) -> Mask:
    """Leave to the user what real moves often mimic, however good the odds look."""
    fold = np.maximum(ratios, 1 / ratios)
    large = fold >= np.where(np.isin(ratios, _RATIOS), 2, _BEYOND_CRASHES)
    in_full = ~np.isnan(jump.width + jump.busy)
    crowded = jump.busy > (CROWD + 1) * np.maximum(ratios, 1)
    repairable: Mask = (large | in_full) & ~crowded & (~halted | (fold > _BEYOND_CRASHES))
    return repairable


def _is_contested(jump: _Evidence, ratios: Vector) -> Mask:
    """Find the jumps that calm bars cannot prove to be splits: calm may follow news too."""
    fold, ranged = np.maximum(ratios, 1 / ratios), ~np.isnan(jump.width)
    unseen = np.isnan(jump.busy) & (ranged | jump.crossed | (fold < _COMMON_NEWS) | (ratios > 1))
    contested: Mask = (unseen | jump.crowd_left) & (jump.wide | ~ranged) & (fold < _ONLY_UNITS)
    return contested


def _is_borne_out(jump: _Evidence, ratios: Vector) -> Mask:
    """Say when ordinary trade at the new level has been seen. One close alone may be a misprint."""
    fold, ranged = np.maximum(ratios, 1 / ratios), ~np.isnan(jump.width)
    on_its_day = ranged & (fold >= 1.5) & (~jump.wide | (jump.busy < CROWD))
    # Where the size is all that speaks for a split, the bars after it must be more and calmer.
    strong = (ranged | (fold > _BEYOND_CRASHES))[:, None]
    bars, most = np.where(strong, 1, 3), np.where(strong, 3, 1.5)
    calm = (jump.followers >= bars) & (_running_size(jump.later) < most * jump.usual[:, None])
    borne_out: Mask = on_its_day[:, None] | np.pad(calm, ((0, 0), (1, 0)))
    return borne_out


def _log_density(value: Vector, centre: Vector, scale: Vector | float, dof: int = 8) -> Vector:
    """Return Student's log density, near enough: heavy tails let no one figure decide alone."""
    distance = (value - centre) / scale
    density: Vector = np.log(0.38 / scale) - (dof + 1) / 2 * np.log1p(distance**2 / dof)
    return density
