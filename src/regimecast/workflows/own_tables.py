"""Reading a user's own table of labels or of positions, for an allocation to follow."""

import os
import warnings
from typing import NamedTuple

import pandas as pd

from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.evaluation.allocation import MARKET
from regimecast.evaluation.decisions import checked_shares, in_force_at, label_text
from regimecast.forecasters.regime_names import regimes_in
from regimecast.market import reading
from regimecast.market.calendar import begin_periods, last_change_of_spacing, last_days, spacing
from regimecast.workflows.sources import Dated

_LABEL_COLUMNS = ("regime", "label", "state")
_WARNINGS = ("stress", "bear")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_MOST_LABELS = 50


class Labels(NamedTuple):
    """Regimes on a market's bars, from a model or from a table."""

    labels: "pd.Series[str]"
    names: tuple[str, ...]
    alert: "pd.Series[bool] | None"
    model: str | None = None


def read_labels(source: Dated, dates: pd.DatetimeIndex) -> Labels:
    """Read a column of labels, and any alert beside it, as in the table that `regimes` writes."""
    table = _dated(source).rename(columns=str.casefold)
    if table.attrs.get("hindsight") or ("hindsight" in table and _truths(table["hindsight"]).any()):
        raise seen_the_future()
    column = next((name for name in _LABEL_COLUMNS if name in table), None)
    if column is None and len(table.columns) != 1:
        raise RegimecastError(
            "a table of regimes needs one column, or one named regime; shares go in positions"
        )
    columns: dict[str, pd.Series] = {
        "label": table[column or table.columns[0]].map(label_text, na_action="ignore")
    }
    if "alert" in table:
        columns["alert"] = _truths(table["alert"])
    in_force = in_force_at(_once_complete(pd.DataFrame(columns), dates), dates, "regimes")
    names = tuple(in_force["label"].dropna().unique())
    # The table of a model names, by its probabilities, the regimes that have not held too.
    listed = regimes_in(table)
    if column == "regime" and set(names) <= set(listed):
        names = listed
    if len(names) > _MOST_LABELS:
        raise RegimecastError(
            f"{len(names):,} labels are too many for regimes: are they positions?"
        )
    if "alert" not in in_force and set(names) & set(_WARNINGS):
        in_force["alert"] = in_force["label"].isin(_WARNINGS)
    return Labels(in_force["label"], names, in_force.get("alert"))


def read_positions(source: Dated, dates: pd.DatetimeIndex, assets: list[str]) -> pd.DataFrame:
    """Read a column of shares for each asset. With no other asset, a lone column is the market."""
    table = _dated(source)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            raise RegimecastError(f"the positions in {name} must be numbers; labels go in regimes")
    if len(table.columns) == len(assets) == 1:
        table = table.set_axis([MARKET], axis=1)
    shares = checked_shares(in_force_at(table.astype(float), dates, "positions"), assets)
    return shares.fillna(0).where(shares.notna().any(axis=1))


def seen_the_future() -> RegimecastError:
    return RegimecastError("regimes in hindsight have seen the future: no rule can trade them")


def _once_complete(labels: pd.DataFrame, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """Among finer bars, move the label of a week or a month from its first date to its last."""
    stamps = pd.DatetimeIndex(labels.index)
    ordered, counted, moved = stamps.unique().sort_values(), stamps, set()
    end = len(ordered)
    while end > 2:  # a table may turn from months to days, so each stretch is judged alone
        start = last_change_of_spacing(ordered[:end])
        rows = ordered[start:end]
        if _begin_longer_periods(rows, dates):
            counted = counted.where(~stamps.isin(rows), last_days(stamps, spacing(rows)))
            moved.add(str(spacing(rows)))
        end = start + 1
    if not moved:
        return labels
    message = (
        f"The regimes are {' or '.join(sorted(moved))} and dated by the start of each period, so "
        "each counts from its end. If one was known at its date, give it for every bar."
    )
    warnings.warn(message, RegimecastWarning, stacklevel=5)
    overtaken = (counted > stamps) & counted.isin(stamps[counted == stamps])
    return labels.set_axis(counted)[~overtaken]


def _begin_longer_periods(rows: pd.DatetimeIndex, dates: pd.DatetimeIndex) -> bool:
    period = spacing(rows)
    is_even = rows.to_series().diff().median() <= 1.2 * period.step  # unlike dates of changes alone
    return bool(period.step >= 1.5 * spacing(dates).step and is_even and begin_periods(rows))


def _dated(source: Dated) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame | pd.Series | str | os.PathLike):
        raise RegimecastError(
            "labels and positions need dates: give a DataFrame, a Series or a file"
        )
    table = source.to_frame() if isinstance(source, pd.Series) else source
    if isinstance(table, pd.DataFrame) and "date" in table and table["date"].dtype.kind == "M":
        table = table.set_index("date")
    if not (isinstance(table, pd.DataFrame) and isinstance(table.index, pd.DatetimeIndex)):
        table, instants = reading.read_dated_cells(table)
        has_times = not instants.hasnans and not pd.DatetimeIndex(table.index).is_normalized
        table = table.mask(table == "").set_axis(instants if has_times else table.index)
    if table.empty or table.index.hasnans:
        raise RegimecastError("a table to follow needs a column of values, and a date in each row")
    return table.rename(columns=str)


def _truths(column: pd.Series) -> "pd.Series[bool]":
    texts = column.map(lambda cell: label_text(cell).casefold(), na_action="ignore")
    if unknown := set(texts.dropna()) - set(_TRUTHS):
        raise RegimecastError(f"the column {column.name} must be true or false, not {min(unknown)}")
    return texts.map(_TRUTHS).astype("boolean")
