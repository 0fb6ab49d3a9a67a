"""The features of the constrained HMM, and the filter that chooses among them."""

import numpy as np
import pandas as pd

from regimecast.arrays import Vector
from regimecast.market.history import History

_USUAL_BARS = 20
_LEAST_KNOWN_SHARE = 0.8


def bar_features(history: History, levels: bool = False) -> dict[str, Vector]:
    """Return the close, and each market's high, low, variation and volume: 13 for three markets.

    Levels drift out of any training range. So unless `levels` asks for them as they are, highs
    and lows are log ratios to the last close, and closes and volumes to their recent means.
    """
    columns = {"close": history.close if levels else _against_usual(history.close)}
    markets = {"": history} | {f"{name} ": other for name, other in history.companions.items()}
    for prefix, market in markets.items():
        before = market.close * np.exp(-market.returns)
        columns |= {
            f"{prefix}high": market.high if levels else np.log(market.high / before),
            f"{prefix}low": market.low if levels else np.log(market.low / before),
            f"{prefix}variation": market.returns,
            f"{prefix}volume": market.volume if levels else _against_usual(market.volume),
        }
    return columns


def select_features(features: pd.DataFrame, target: str, most: int, redundant: float) -> list[str]:
    """Take features in order of correlation with `target`, which comes first.

    A feature whose correlation with one already taken reaches `redundant` is passed over.
    """
    usable = (features.notna().mean() >= _LEAST_KNOWN_SHARE) & (features.nunique() > 1)
    usable[target] = True
    likeness = features.loc[:, usable].corr().abs()
    chosen = [target]
    for name in likeness[target].sort_values(ascending=False, kind="stable").index:
        if len(chosen) < most and (likeness.loc[name, chosen] < redundant).all():
            chosen.append(name)
    return chosen


def _against_usual(values: Vector) -> Vector:
    """Return the log of each value, less its mean over the last bars."""
    known, recent = values > 0, np.ones(_USUAL_BARS)
    logs = np.log(np.where(known, values, 1))
    totals, counts = (np.convolve(each, recent)[: len(values)] for each in (logs, known))
    return np.where(known, logs - totals / np.maximum(counts, 1), np.nan)
