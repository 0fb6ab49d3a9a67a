"""Series that are no prices, such as spreads and returns, whose log returns mean nothing."""

import re

import numpy as np

from regimecast.arrays import Vector
from regimecast.market.checks.bars import Bars
from regimecast.market.reading import Reading

_MOST_NEGATIVE = 0.25
_ORDINARY_STEPS = 8
_FEWEST_BARS, _FIRST_BARS = 30, 20
_RETURNS_NAME = re.compile(r"ret(urn)?s?\b|%|p&?n?l\b", re.IGNORECASE)
_FEW_STEPS, _SOME_STEPS, _GROWTH = 6, 15, 4
_EARLY_BARS, _MOST_STILL = 250, 0.1
_FAIR_ODDS, _HIGH_ODDS = 4, 15
_CALMEST_RETURNS = 0.001
_REBUILD = "Give the prices, or compound the returns into an index."


def why_not_prices(bars: Bars, reading: Reading) -> str:
    """Return the reason why the closes cannot be prices, or nothing if they can."""
    close = bars.close
    if _lives_around_zero(close):
        return (
            f"{(close < 0).sum():,} of {len(close):,} closes are negative, the last on "
            f"{bars.dates[close < 0][-1]:%Y-%m-%d}, so they have no log return. "
            "Are they returns or spreads rather than prices?"
        )
    if len(close) < _FEWEST_BARS or (bars.high > bars.low).any():
        return ""
    named = bool(_RETURNS_NAME.search(reading.columns.get("close", "")))
    if _are_gross_returns(close, named):
        return (
            f"The closes scatter around {np.median(close):.0f} with no memory of the one before, "
            f"so they are gross returns rather than prices. {_REBUILD}"
        )
    if _are_cumulative_returns(close, named or bool(reading.left_out.get("zero close"))):
        return f"The closes start from zero, like cumulative returns and unlike prices. {_REBUILD}"
    return ""


def _lives_around_zero(close: Vector) -> bool:
    """Tell a series that drifts through zero from a price that one shock or misprint took there."""
    negative = close < 0
    if not negative.any():
        return False
    if negative.mean() > _MOST_NEGATIVE:
        return True
    steps = np.abs(np.diff(close))
    crossings = steps[negative[1:] != negative[:-1]]
    return bool(crossings.min() < _ORDINARY_STEPS * np.median(steps[steps > 0]))


def _are_gross_returns(close: Vector, named: bool) -> bool:
    centre = 1 if close[0] < 10 else 100
    distance = np.median(np.abs(close - centre))
    # A peg at par also scatters around 1, but by far less. Independent draws give a ratio of 1.4.
    scattered = named or (distance > _CALMEST_RETURNS * centre and len(close) >= 2 * _FEWEST_BARS)
    return bool(scattered and np.median(np.abs(np.diff(close))) > 1.1 * distance)


def _are_cumulative_returns(close: Vector, hinted: bool) -> bool:
    """Find closes that start from zero. A large first return needs more evidence."""
    # A penny stock is also a few steps from zero, but it often stands still.
    step, early = np.quantile(np.abs(np.diff(close[:_FIRST_BARS])), 0.4), close[:_EARLY_BARS]
    if close[0] < _FEW_STEPS * step:
        return hinted or _additive_odds(early) > _FAIR_ODDS
    near_zero = close[0] < _SOME_STEPS * step and close[0] < np.median(early) / _GROWTH
    return bool(near_zero and _additive_odds(early) > _HIGH_ODDS)


def _additive_odds(close: Vector) -> float:
    """Return the log odds that the steps scale with one plus the level, and not with the level."""
    levels, steps = np.abs(close[:-1]), np.abs(np.diff(close))
    if np.mean(steps == 0) > _MOST_STILL:
        return 0.0
    as_price, *as_returns = (
        -len(steps) * np.log(np.mean(steps / scale)) - np.log(scale).sum()  # Laplace's likelihood
        for scale in (levels, 1 + levels, 100 + levels)
    )
    return float(max(as_returns) - as_price)
