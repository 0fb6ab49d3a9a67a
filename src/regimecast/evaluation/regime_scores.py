"""How well a series of regime labels describes a market.

Labels are anything that pandas can group, with a missing value where a bar has none. The
volatility that followed and the dates of bear markets are hindsight: they score, and never label.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regimecast.arrays import Indices, Mask, Vector
from regimecast.market.calendar import MONTH_BARS, Dates, bars_in_month, bars_per_year, spacing
from regimecast.market.series import moving_mean, spells

BEAR_MOVE = 0.2
"""The fall from a peak that makes a bear market, and the rise from its trough that ends it."""


def score_labels(
    labels: "pd.Series[str]", warning: str, returns: Vector, in_bear: Mask
) -> dict[str, float]:
    """Return every score of dated labels, of which `warning` calls a bear market."""
    dates, warned = pd.DatetimeIndex(labels.index), (labels == warning).to_numpy()
    return {
        "explained": explained(labels, returns, max(bars_in_month(spacing(dates)), 2)),
        "balanced_accuracy": balanced_accuracy(warned, in_bear),
        "lag": warning_lag(warned, in_bear),
        "changes_per_year": changes_per_year(labels, dates),
        "warning_share": float(warned.mean()),
    }


def following_volatility(returns: Vector, bars: int = MONTH_BARS) -> Vector:
    """Return the root mean square of the `bars` returns after each bar, NaN where too few do."""
    squares = pd.Series(moving_mean(returns**2, bars))
    return np.sqrt(squares.shift(-bars).to_numpy())


def explained(labels: ArrayLike, returns: Vector, bars: int = MONTH_BARS) -> float:
    """Return the R squared, on each bar's label, of the next `bars` bars' log volatility."""
    codes, following = _codes(labels), following_volatility(returns, bars)
    scored = (codes >= 0) & (following > 0)
    logs = pd.Series(np.log(following[scored]))
    if not logs.var() > 0:
        return np.nan
    return float(logs.groupby(codes[scored]).transform("mean").var() / logs.var())


def changes_per_year(labels: ArrayLike, dates: Dates) -> float:
    """Return how often the label differs from the one before it."""
    codes = _codes(labels)
    codes = codes[codes >= 0]
    if len(codes) < 2:
        return np.nan
    return float(np.mean(codes[1:] != codes[:-1]) * bars_per_year(dates))


def bear_markets(returns: Vector) -> Mask:
    """Mark the bars of each bear market, from the one after its peak to its trough."""
    levels = np.exp(np.nancumsum(returns)).tolist()
    in_bear, falling, peak, trough = np.zeros(len(levels), dtype=bool), False, 0, 0
    for bar, level in enumerate(levels):
        if not falling and level >= levels[peak]:
            peak = bar
        elif not falling and level <= (1 - BEAR_MOVE) * levels[peak]:
            falling, trough = True, bar
        elif falling and level < levels[trough]:
            trough = bar
        elif falling and level >= (1 + BEAR_MOVE) * levels[trough]:
            in_bear[peak + 1 : trough + 1] = True
            falling, peak = False, bar
    if falling:
        in_bear[peak + 1 : trough + 1] = True
    return in_bear


def balanced_accuracy(warned: Mask, in_bear: Mask) -> float:
    """Return the mean of the shares of bear bars that were warned of, and of others that not."""
    if in_bear.all() or not in_bear.any():
        return np.nan
    return float(warned[in_bear].mean() + 1 - warned[~in_bear].mean()) / 2


def warning_lag(warned: Mask, in_bear: Mask) -> float:
    """Return the median bars of a bear market before its first warning. A miss counts them all."""
    lags = [np.append(warned[first:end], True).argmax() for first, end in spells(in_bear)]
    return float(np.median(lags)) if lags else np.nan


def _codes(labels: ArrayLike) -> Indices:
    """Number the labels, with -1 for a missing one."""
    return pd.factorize(np.asarray(labels))[0]
