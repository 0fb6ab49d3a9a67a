"""A company's quarterly announcements, inferred from the spikes in its own bars.

Companies report on nearly the same weekday of the same week each year, and about 13 weeks apart.
So past spikes, moved on by whole quarters, give each coming day a weight. One day in about a
quarter is the reaction, and Bayes' rule shares that out: days that passed quietly drop out, and
a spike takes the chance from the days after it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from regimecast.arrays import Indices, Mask, Matrix, Vector
from regimecast.forecasters.evidence.known_bars import KnownBars, before, known
from regimecast.forecasters.evidence.protocol import News, excess_variance

INFERRED = "earnings (inferred)"
EARNINGS_SURPRISE = 0.91
"""The mean log size of a large company's reaction over its usual bar."""

_QUARTER = 91
_LAGS = np.array([1, 2, 3, 4, 8]) * _QUARTER
# The three reaches sum to less than a quarter, so that no chance depends on a later bar.
_SHIFT_REACH, _FORWARD_REACH = 14, 38
_BACKWARD_REACH = 45
_MEMORY = 2 * (_LAGS[-1] + _SHIFT_REACH + _BACKWARD_REACH)
_TRIAL_BARS, _SIZE_BARS = 1500, 1000
_SLOPE, _SLIGHT_SLOPE, _LEAST_VARIANCE = 0.7, 0.1, 0.2
_LOG_ODDS_AGAINST = 3.0
"""The log odds against a cycle, before any bar."""
_LEAST_PROBABILITY, _LEAST_CHANCE = 0.02, 0.002


class CycleConstants(NamedTuple):
    """Learnt across stocks. `python -m benchmarks.evidence_constants` derives them."""

    one_quarter: float = 0.86
    """The weight of a spike a quarter ago, where that of a year ago is 1."""
    two_quarters: float = 0.36
    three_quarters: float = 0.3
    two_years: float = 0.14
    week_off: float = 0.081
    """The weight of a date that moves by a week, where that of one that stays is 1."""
    day_off: float = 0.038
    near: float = 0.11
    """The weight of any other move, which falls by a factor of e every `near_days`."""
    near_days: float = 2.3
    spike_odds: float = 0.00026
    """Turns a likelihood ratio into the odds of a spike, when nothing is known of the cycle."""
    skipped: float = 0.04
    """The weight of a quarter with no announcement near the expected days."""


CONSTANTS = CycleConstants()


def reaction_chances(ratios: Vector, open_: Mask, constants: CycleConstants) -> Vector:
    """Return each calendar day's chance of a reaction, from the likelihood ratios before it."""
    shifts = np.abs(np.arange(-_SHIFT_REACH, _SHIFT_REACH + 1))
    spread = constants.near * np.exp(-shifts / constants.near_days) + (shifts == 0)
    spread += constants.week_off * (shifts == 7) + constants.day_off * (shifts == 1)
    shares = np.array([*constants[:3], 1.0, constants.two_years])
    spikes = 1 - 1 / (1 + constants.spike_odds * ratios * open_)
    # The second round tells spikes that were on schedule from the others.
    for _ in range(2):
        smoothed = np.convolve(spikes, spread / spread.sum() / shares.sum(), "same")
        weights = np.full(len(ratios), 1e-5)
        for lag, share in zip(_LAGS, shares, strict=True):
            weights[lag:] += share * smoothed[:-lag]
        weights *= open_
        seen = weights * ratios
        earlier = _sums(seen, -_BACKWARD_REACH, 0) + constants.skipped
        spikes = seen / (earlier + _sums(seen, 0, _FORWARD_REACH))
    return np.asarray(weights / (earlier + _sums(weights, 0, _FORWARD_REACH)))


def _sums(values: Vector, start: int, stop: int) -> Vector:
    """Return the sum of values[t + start : t + stop] for each t, where start <= 0 <= stop."""
    totals, end = np.zeros(len(values) + 1 - start + stop), len(values) + 1 - start
    values.cumsum(out=totals[1 - start : end])
    totals[end:] = totals[end - 1]
    return totals[stop - start :][: len(values)] - totals[: len(values)]


@dataclass(frozen=True, eq=False)
class Cycle:
    """What daily bars show of a quarterly cycle, at each origin."""

    bars: KnownBars
    by_day: Vector
    """`reaction_chances`, from the day of the first bar."""
    probability: Vector
    """The probability that there is a cycle, from how well it has foretold large bars so far."""
    surprise: Vector
    """The mean `KnownBars.surprise` of its reactions."""

    @classmethod
    def of(cls, bars: KnownBars) -> "Cycle":
        by_day = chances_by_day(bars, 0, len(bars) - 1, _QUARTER, CONSTANTS)
        chances = by_day[bars.day_numbers]
        reacted = _posterior(chances, bars) * np.isfinite(bars.surprise)
        total, count = (_sums(reacted * x, 1 - _SIZE_BARS, 1) for x in (known(bars.surprise), 1.0))
        return cls(
            bars,
            by_day,
            _cycle_probability(chances, bars),
            (total + 2 * EARNINGS_SURPRISE) / (count + 2),
        )

    def news(self, free: Mask) -> News:
        """Return the announcements. `free` is False on the days, from the first, that have none."""
        bars, own = self.bars, self.bars.day_numbers

        def on_days(by_day: Vector, first: int, days: Indices, probability: Vector) -> Matrix:
            chances = by_day[days - first] * probability * free.take(days, mode="clip")
            return np.where(chances < _LEAST_CHANCE, 0.0, chances)

        def chances(origins: Indices, steps: int, /) -> Matrix:
            days = (bars.planned(origins, steps) - bars.days[0]) // np.timedelta64(1, "D")
            if steps == 1:
                return on_days(self.by_day, 0, days, self.probability[origins, None])
            rows = np.zeros(days.shape)
            for row in np.flatnonzero(self.probability[origins]):
                origin = origins[row]
                first = int(np.searchsorted(bars.days, bars.days[origin] - _MEMORY))
                by_day = chances_by_day(bars, first, origin, days[row, -1] - own[origin], CONSTANTS)
                rows[row] = on_days(by_day, own[first], days[row], self.probability[origin])
            return rows

        reacted = _posterior(on_days(self.by_day, 0, own, before(self.probability)), bars)
        return News(INFERRED, chances, excess_variance(self.surprise, bars), reacted)


def chances_by_day(
    bars: KnownBars, first: int, last: int, later_days: int, constants: CycleConstants
) -> Vector:
    """Return `reaction_chances` from the day of one bar to some days after that of another."""
    used = slice(first, last + 1)
    numbers = bars.day_numbers[used] - bars.day_numbers[first]
    ratios = np.ones(numbers[-1] + later_days + _FORWARD_REACH + 1)
    ratios[numbers] = np.exp(bars.reaction_evidence[used])
    open_ = bars.timetable.days.are_open(bars.days[first], len(ratios))
    return reaction_chances(ratios, open_, constants)


def _cycle_probability(chances: Vector, bars: KnownBars) -> Vector:
    """Regress the bars' sizes on the chances, and weigh a company's slope against a slight one."""
    surprise = known(bars.surprise).clip(-1, 1.5)
    # A lively weekday would pass for a cycle, since a quarter is a whole number of weeks.
    weeks, weekdays = np.divmod(bars.day_numbers + 7, 7)
    by_week = np.zeros((weeks[-1] + 1, 7))
    by_week[weeks, weekdays] = surprise
    surprise -= by_week.cumsum(axis=0)[weeks - 1, weekdays] / weeks
    counts = np.minimum(np.arange(1, len(bars) + 1), _TRIAL_BARS)
    foretold = chances - _sums(chances, 1 - _TRIAL_BARS, 1) / counts
    middle = (_SLOPE + _SLIGHT_SLOPE) / 2
    gains = (_SLOPE - _SLIGHT_SLOPE) * foretold * (surprise - middle * foretold)
    variance = np.maximum(_sums(surprise**2, 1 - _TRIAL_BARS, 1) / counts, _LEAST_VARIANCE)
    probability = expit(_sums(gains / variance, 1 - _TRIAL_BARS, 1) - _LOG_ODDS_AGAINST)
    return np.where(probability < _LEAST_PROBABILITY, 0.0, probability)


def _posterior(chances: Vector, bars: KnownBars) -> Vector:
    """Return the probability that each bar reacted, once it is seen."""
    seen = chances * np.exp(bars.reaction_evidence)
    return np.asarray(seen / (seen + 1 - chances))
