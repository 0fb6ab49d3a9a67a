"""Joining fresh evidence to the stored. What an update is not given again stays as it was."""

from datetime import date

import numpy as np
import pandas as pd

from regimecast.errors import RegimecastError
from regimecast.market.checks.settlements import Settlement
from regimecast.market.events import Event, own_events
from regimecast.market.reading import reading_of
from regimecast.market.reading.names import role_of
from regimecast.workflows.daily.merging import merge
from regimecast.workflows.daily.snapshot import Snapshot
from regimecast.workflows.features import LONE_CLOSE
from regimecast.workflows.sources import KeptEvidence, settlements_in, with_settlements

_Tables = dict[str, pd.DataFrame]
_RESTATED = 0.05
"""The share by which new dividends may have changed an adjusted close."""


def renewed(saved: Snapshot, fresh: KeptEvidence, prices: pd.DataFrame) -> KeptEvidence:
    """Return both kinds of evidence as one. Where they overlap, the fresh holds."""
    stored = saved.evidence
    both: KeptEvidence = {**stored, **fresh}
    names: dict[str, str] = {}
    if "inputs" in stored and "inputs" in fresh:
        names = _stored_input_name(stored["inputs"], fresh["inputs"])
        both["inputs"] = _combined(stored["inputs"], fresh["inputs"].rename(columns=names))
    if "companions" in stored and "companions" in fresh:
        old, new = stored["companions"], fresh["companions"]
        kept_as = _stored_names(old, new)
        both["companions"] = old | {kept: merge(old[kept], new[n]) for n, kept in kept_as.items()}
        names |= kept_as
    if "features" in stored and "features" in fresh:
        both["features"] = _features(stored["features"], fresh["features"])
    if "events" in stored and "events" in fresh:
        own = own_events(fresh["events"], reading_of(prices), pd.DatetimeIndex(prices.index).tz)
        both["events"] = (*_before(stored["events"], own), *own)
    if "closes_no_later" in both:
        declared = [names.get(each, each) for each in fresh.get("closes_no_later", [])]
        both["closes_no_later"] = [*dict.fromkeys(stored.get("closes_no_later", []) + declared)]
    return with_settlements(both, still_settled(saved, settlements_in(fresh), prices))


def still_settled(
    saved: Snapshot | None, fresh: list[Settlement], prices: pd.DataFrame
) -> list[Settlement]:
    """Add the stored settlements that are not overruled, and whose moves are still as they were."""
    if saved is None:
        return fresh
    kept = []
    for each in settlements_in(saved.evidence):
        # Once the vendor has adjusted for a split, a second adjustment would invent a jump.
        then, now = each.move_in(saved.prices["close"]), each.move_in(prices["close"])
        if abs(now - then) <= abs(then) / 4 and each.when not in [new.when for new in fresh]:
            kept.append(each)
    return sorted([*kept, *fresh], key=lambda each: each.when)


def _combined(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    stored, fresh = _comparable(stored, fresh)
    return fresh.combine_first(stored)[list(dict.fromkeys([*stored, *fresh]))]


def _comparable(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    zones = [pd.DatetimeIndex(each.index).tz for each in tables]
    if len({zone is None for zone in zones}) > 1:
        raise RegimecastError("only one of the fresh evidence and the stored has a time zone")
    unique = [each[~each.index.duplicated(keep="last")].rename(columns=str) for each in tables]
    return [each.tz_convert(zones[-1]) if zones[-1] else each for each in unique]


def _features(stored: _Tables, fresh: _Tables) -> _Tables:
    """Join each feature to the stored one. Under a new name it must have the same values."""
    both = dict(stored)
    for name, kept in _stored_names(stored, fresh).items():
        old, new = _comparable(stored[kept], fresh[name].rename(columns={name: kept}))
        if name != kept and not _agreement(old, new, 1e-3) > 0.5:
            raise RegimecastError(f"the model was saved with {kept}, not {name}: run fit again")
        both[kept] = _combined(old, new)
    return both


def _agreement(stored: pd.DataFrame, fresh: pd.DataFrame, within: float) -> float:
    """Return the share of two columns' common dates with the same value, or NaN with none."""
    shared, again = stored.dropna().align(fresh.dropna(), join="inner", axis=0)
    return float(np.isclose(shared, again, within).mean()) if len(shared) else np.nan


def _stored_input_name(stored: pd.DataFrame, fresh: pd.DataFrame) -> dict[str, str]:
    """A lone close is named after its file, and a new download may have a new name."""
    old, new = _comparable(stored, fresh)
    if not fresh.attrs.get(LONE_CLOSE) or new.columns[0] in old:
        return {}
    for kept in old.columns:
        agreement = _agreement(old[[kept]], new, _RESTATED)
        follows_on = np.isnan(agreement) and len(old.columns) == 1
        if agreement > 0.5 or follows_on or role_of(kept) == "close":
            return {new.columns[0]: kept}
    return {}


def _stored_names(stored: _Tables, fresh: _Tables) -> dict[str, str]:
    """Return the stored name of each fresh table. A new download may have a new name."""
    new = [name for name in fresh if name not in stored]
    left = [name for name in stored if name not in fresh]
    if new and len(new) != len(left):
        raise RegimecastError(
            f"the model was saved with {', '.join(stored)}: give them all, in that order, "
            "or run fit again"
        )
    return {name: name for name in fresh} | dict(zip(new, left, strict=False))


def _before(stored: tuple[Event, ...], fresh: tuple[Event, ...]) -> list[Event]:
    """Keep the events from before the fresh ones of their kind begin: later ones may have moved."""
    first = {each.kind: each.at.date() for each in sorted(fresh, key=lambda x: x.at.date())[::-1]}
    return [each for each in stored if each.at.date() < first.get(each.kind, date.max)]
