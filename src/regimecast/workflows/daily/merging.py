"""Joining a fresh download to the stored bars, after making sure that it continues them."""

import warnings
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from regimecast.arrays import Mask, Vector
from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.market.reading import reading_of
from regimecast.market.reading.record import ATTRIBUTE
from regimecast.workflows.daily import damage

_NOISE = 1e-6
"""Adjusted prices differ by this share from one download to the next, with nothing changed."""
_LEAST_SHARED_DATES = 0.6
_LEAST_RESCALED_BARS = 3
_LEAST_CONSECUTIVE = 0.9
_WINDOW_SLACK = 0.02
"""Windows of one length in days differ by this share of their bars."""
_ONE_STEP = 1.5
"""Bars that are up to this many usual steps apart leave no room for another."""


def merge(stored: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Return the stored bars and then the new ones. The source may correct but not damage them."""
    old, new = reading_of(stored), reading_of(source)
    if old.symbol and new.symbol and old.symbol.casefold() != new.symbol.casefold():
        raise RegimecastError(f"the model is of {old.symbol!r}, and the source of {new.symbol!r}")
    stored, source = _comparable(stored, source)
    merged = _appended(stored, source)
    if merged is None:
        merged = _reconciled(_without_provisional_bar(stored, source), source)
    adjusted = old.adjusted and (new.adjusted or merged.equals(stored))
    kept = replace(new, symbol=old.symbol, adjusted=adjusted, own_hours=old.has_own_hours)
    merged.attrs[ATTRIBUTE] = asdict(kept)
    return merged


def loses_history(stored: pd.DataFrame, source: pd.DataFrame) -> bool:
    """Tell whether the source lacks stored bars, beyond the few that a rolling window drops."""
    old, new = (pd.to_datetime(each.index, utc=True) for each in (stored, source))
    lacking, gained = len(old.difference(new)), int((new > old[-1]).sum())
    rolled = min(gained + _WINDOW_SLACK * len(old), len(old) / 2)
    return bool(new[-1] < old[-1] or lacking > rolled)


def _comparable(stored: pd.DataFrame, source: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Put both on one clock and from the first stored date, with the same columns."""
    zone = pd.DatetimeIndex(source.index).tz
    if (zone is None) != (pd.DatetimeIndex(stored.index).tz is None):
        raise RegimecastError("only one of the source and the stored bars has a time zone")
    if zone:
        stored = stored.tz_convert(zone)
    if lacking := [name for name in stored if name not in source]:
        raise RegimecastError(f"the source has no {lacking[0]} column, and the stored bars have")
    if not source.index.isin(stored.index).any():
        raise RegimecastError(
            f"the source shares no date with the stored bars, which end on {_last_day(stored)}: "
            "it must overlap them, so that a gap, a split or another symbol can be noticed"
        )
    # A column that the stored bars could have had was left out of them on purpose.
    shared = source.loc[stored.index[0] : stored.index[-1]]
    begins = source.loc[stored.index[-1] :].notna().any() & shared.isna().all()
    columns = [name for name in source if name in stored or begins[str(name)]]
    return stored.reindex(columns=columns), source.loc[stored.index[0] :, columns]


def _overlap(stored: pd.DataFrame, source: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return stored.loc[source.index[0] : source.index[-1]], source.loc[: stored.index[-1]]


def _appended(stored: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame | None:
    """Return the stored bars and then the new ones, if the source changes none."""
    kept, offered = _overlap(stored, source)
    if kept.index.equals(offered.index) and np.allclose(kept, offered, _NOISE, 0, equal_nan=True):
        return pd.concat([stored, source.iloc[len(offered) :]])
    return None


def _without_provisional_bar(stored: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Drop a last bar that the source has dated anew, as when Wednesday's week ends on Friday."""
    last = stored.index[-1]
    before, after = source.index[source.index <= last], source.index[source.index > last]
    if before[-1] == last or after.empty:
        return stored
    step = stored.index.to_series().diff().median()
    return stored[:-1] if after[0] - before[-1] <= _ONE_STEP * step else stored


def _reconciled(stored: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Return the source's sound bars, and the stored ones, in its units, wherever it has none."""
    _check_dates(*_overlap(stored, source))
    old, new = stored.align(source, join="inner", axis=0)
    jump = damage.least_jump(stored["close"])
    agreeing = _agreeing(old["close"].to_numpy(), new["close"].to_numpy())
    stray = damage.stray_closes(stored, source, jump)
    agreeing &= ~(stray | damage.impossible_closes(old) | damage.impossible_closes(new))
    rescaled = stored * _factors(stored, new[agreeing], source, jump)
    spoilt = damage.spoilt_bars(rescaled.loc[new.index], new)
    if new.index[-1] == source.index[-1]:
        spoilt[-1] |= damage.breaks_off(old, new)
        spoilt[-1] |= damage.is_earlier_quote(rescaled.loc[new.index], new, jump)
    damaged = new.index[stray | spoilt]
    sound = source.drop(damaged)
    merged = pd.concat([rescaled.drop(sound.index, errors="ignore"), sound]).sort_index()
    if (unchanged := _appended(stored, merged)) is not None:
        merged = unchanged
    elif source.index[-1] < stored.index[-1]:
        raise RegimecastError(
            f"the source differs from the stored bars and is older: it ends on "
            f"{_last_day(source)}, and they on {_last_day(stored)}"
        )
    _report_kept("lacks", _overlap(stored, source)[0].index.difference(source.index))
    _report_kept("has damaged figures for", damaged)
    return merged


def _check_dates(kept: pd.DataFrame, offered: pd.DataFrame) -> None:
    """Refuse dates that are mostly not shared, unless the rest are a few holes in one side."""
    dates = kept.index.union(offered.index)
    shared = np.flatnonzero(dates.isin(kept.index) & dates.isin(offered.index))
    consecutive = np.sum(np.diff(shared) == 1) > _LEAST_CONSECUTIVE * len(shared)
    if not consecutive and len(shared) < _LEAST_SHARED_DATES * max(len(kept), len(offered)):
        raise RegimecastError(
            "the source's bars fall on other dates than the stored ones: "
            "it is another symbol, or has another length of bar"
        )


def _agreeing(old: Vector, new: Vector) -> Mask:
    """Find the bars with the same close or the same next return, and refuse if they are few."""
    old_moves, new_moves = old[1:] / old[:-1] - 1, new[1:] / new[:-1] - 1
    slack = np.minimum(2 * (_rounding(old) + _rounding(new))[1:], np.abs(old_moves) / 4)
    equal = np.isclose(old, new, _NOISE, 0)
    agreeing: Mask = equal | np.r_[np.abs(old_moves - new_moves) < slack, False]
    telling = equal | np.r_[(old_moves != 0) | (new_moves != 0), False]
    least = max(telling.sum() / 2, 1 if equal.any() else _LEAST_RESCALED_BARS)
    if agreeing.sum() < least:
        raise RegimecastError(
            f"the source's prices do not match the stored ones on the {len(old):,} shared bars: "
            "it is another symbol, or overlaps too little to show otherwise"
        )
    return agreeing


def _rounding(closes: Vector) -> Vector:
    """Return the share of each close that the vendor's number of decimals may have changed."""
    decimals = next((n for n in range(10) if np.allclose(closes, closes.round(n), 1e-9, 0)), 10)
    return _NOISE + 0.5 * 10.0**-decimals / np.abs(closes)


def _factors(
    stored: pd.DataFrame, agreeing: pd.DataFrame, source: pd.DataFrame, jump: float
) -> pd.DataFrame:
    """Return what turns each stored figure into the source's units, going by the nearest bars."""
    ratios = (agreeing / stored).reindex(stored.index)
    known = ratios["close"].mask(np.isclose(ratios["close"], 1, _NOISE, 0), 1)
    prices = known.ffill().bfill().fillna(1)
    unsure = (np.abs(np.log(known.bfill() / prices)) > jump) & ~stored.index.isin(source.index)
    if unsure.any():
        raise RegimecastError(
            f"the source lacks the bars around {unsure.idxmax():%Y-%m-%d}, and a split seems to "
            "fall among them: give a source that has them"
        )
    factors = pd.DataFrame(dict.fromkeys(stored.columns, prices))
    if "volume" in stored:  # a split rescales volumes, and a dividend does not
        ratio = ratios["volume"][prices != 1].dropna().median()
        factors["volume"] = np.where(prices != 1, ratio if 0 < ratio < np.inf else 1, 1)
    return factors


def _report_kept(fault: str, dates: pd.Index) -> None:
    if len(dates):
        first, last = (f"{date:%Y-%m-%d}" for date in dates[[0, -1]])
        bars = f"{len(dates):,} bars from {first} to {last}" if len(dates) > 1 else first
        message = f"The source {fault} {bars}, so what was stored is kept."
        warnings.warn(message, RegimecastWarning, stacklevel=2)


def _last_day(prices: pd.DataFrame) -> str:
    return f"{prices.index[-1]:%Y-%m-%d}"
