"""What may happen on the way to a horizon: the worst fall, and the touch of a price."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from regimecast.arrays import Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.forecasters.asking import extremes_at, paths_at
from regimecast.forecasters.protocol import Fitted, Simulates, Step
from regimecast.market.history import History

DRAWDOWNS = {"drawdown_50": 0.5, "drawdown_95": 0.95}
MOST_PRICES = 100
_PATHS, _MOST_DRAWS = 10_000, 2_500_000


def checked_prices(prices: float | Iterable[float] | None) -> tuple[float, ...]:
    """Return the prices that were asked about, in order."""
    given: Any = () if prices is None else prices
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for price in listed:
        if not (isinstance(price, Real) and 0 < float(price) < np.inf):
            raise RegimecastError(f"a price must be a positive number, not {price!r}")
    if len(listed) > MOST_PRICES:
        raise RegimecastError(f"at most {MOST_PRICES} prices can be asked about")
    return tuple(sorted(set(map(float, listed))))


def price_columns(price: float) -> tuple[str, str]:
    """Name the chances of closing above a price and of touching it, as p_above_99.5."""
    return f"p_above_{price:.15g}", f"p_touch_{price:.15g}"


def path_figures(
    fitted: Fitted, history: History, steps: Sequence[Step], prices: Sequence[float], seed: int
) -> dict[str, Vector]:
    """Return the `DRAWDOWNS` and each price's columns. Without paths, those that need them are NaN.

    The steps' own distributions are more exact than a count of paths, so they settle what they can.
    """
    horizon = len(steps)
    if prices and steps[0].distribution is None:
        raise RegimecastError("the chances of a price need a model that gives a distribution")
    levels = np.log(np.divide(prices, history.last_close))
    falls, above = np.empty((len(DRAWDOWNS), horizon)), np.empty((len(prices), horizon))
    for rows, step in Step.batched(steps):
        edges = step.quantiles(1 - chance for chance in DRAWDOWNS.values())
        falls[:, rows] = np.maximum(-np.reshape(edges, (len(DRAWDOWNS), -1)), 0)
        for chances, level in zip(above, levels, strict=True):
            chances[rows] = (
                np.nan if step.distribution is None else 1 - step.distribution.cdf(level)
            )
    touched = np.full(above.shape, np.nan)
    if _simulates(fitted) and (prices or horizon > 1):
        asked = fitted, history, horizon, min(_PATHS, _MOST_DRAWS // horizon), seed
        closes, *extremes = extremes_at(*asked) if prices else [paths_at(*asked)]
        falls[:, 1:] = np.maximum(falls, _drawdowns(closes))[:, 1:]
        for row, level in enumerate(levels):
            past, side = (above[row], 1) if level > 0 else (1 - above[row], -1)
            reach = side * extremes[0 if level > 0 else 1]
            touched[row] = _touches(side * closes, reach, abs(level), past)
    else:
        falls[:, 1:] = np.nan
    figures = dict(zip(DRAWDOWNS, np.maximum.accumulate(falls, axis=1), strict=True))
    for price, *both in zip(prices, above, touched, strict=True):
        figures.update(zip(price_columns(price), both, strict=True))
    return figures


def _simulates(fitted: Fitted) -> TypeGuard[Simulates]:
    """A pool has paths only if all its members have."""
    members = getattr(fitted, "members", {}).values()
    return isinstance(fitted, Simulates) and all(map(_simulates, members))


def _drawdowns(closes: Matrix) -> Matrix:
    peaks = np.maximum.accumulate(np.maximum(closes, 0), axis=1)
    worst = np.maximum.accumulate(peaks - closes, axis=1)
    # A sort is quicker than the partitions that np.quantile would make of unsorted draws.
    return np.quantile(np.sort(worst.T), list(DRAWDOWNS.values()), axis=1)


def _touches(closes: Matrix, highs: Matrix, level: float, past: Vector) -> Vector:
    """Add to the chance of a close past the level that of reaching it and coming back."""
    if level == 0:
        return np.ones(len(past))
    came_back = (np.maximum.accumulate(highs, axis=1) >= level) & (closes < level)
    share = came_back.sum(axis=0) / np.maximum(np.sum(closes < level, axis=0), 1)
    return np.maximum.accumulate(past + (1 - past) * share)
