"""Reading what `features=` names: built-in features, files and tables."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from regimecast.errors import RegimecastError
from regimecast.files import PathLike
from regimecast.market import reading
from regimecast.market.reading.names import role_of
from regimecast.market.reading.sources import source_name
from regimecast.market.regime_features import BUILT_IN, is_built_in

Feature = pd.DataFrame | pd.Series | PathLike
Features = Feature | Iterable[Feature] | Mapping[str, Feature] | None

LONE_CLOSE = "regimecast.lone_close"
"""Marks, in its `attrs`, a table whose one column has no name but that of its source."""

_REST_OF_A_BAR = ("open", "high", "low", "adj_close", "volume")
_BESIDE_A_BAR = r"%|\bchange\b|^(?:dividends|stock splits|capital gains|<openint>)$"


def read_features(features: Features) -> dict[str, pd.DataFrame]:
    """Return a table of one column for each feature, or an empty table for a built-in one."""
    read: dict[str, pd.DataFrame] = {}
    for name, table in _each(features):
        if name in read:
            raise RegimecastError(f"Two features are named {name!r}.")
        read[name] = table
    return read


def _each(features: Features) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(features, Mapping):
        for name, source in features.items():
            yield name, _renamed(source, name)
        return
    if isinstance(features, np.ndarray) or not isinstance(features, Iterable | os.PathLike | None):
        raise RegimecastError("Features need dates: give a DataFrame, a Series, a file or a name.")
    for source in reading.as_sources(features):
        names = [each.strip() for each in source.split(",")] if isinstance(source, str) else []
        if names and all(map(is_built_in, names)):
            yield from ((name, pd.DataFrame()) for name in names)
        else:
            for label, column in _table(source).items():
                yield str(label), column.to_frame(str(label))


def _renamed(source: Feature, name: str) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame) and source.columns.empty and is_built_in(name):
        return source  # as `read_features` gave it
    if is_built_in(source):
        raise RegimecastError(f"The built-in feature {source!r} keeps its name: give it in a list.")
    table = _table(source)
    if len(table.columns) != 1:
        raise RegimecastError(f"The feature {name!r} has {len(table.columns)} columns, not one.")
    return table.set_axis([name], axis=1)


def _table(source: reading.Source) -> pd.DataFrame:
    """Return dated columns. A table of prices, such as those of the VIX, gives just its close."""
    if isinstance(source, pd.Series):
        source = source.to_frame("feature" if source.name is None else source.name)
    if isinstance(source, str) and re.fullmatch(r"\w[\w-]*", source) and not Path(source).exists():
        raise RegimecastError(
            f"{source!r} is neither a file nor a built-in feature: {', '.join(BUILT_IN)}"
        )
    if isinstance(source, pd.DataFrame) and _is_clean(source):
        table = source
    else:
        table = reading.read_dated_table(_with_numbers(source))
    if table.columns.empty:
        raise RegimecastError("A table of features has no columns.")
    if {"high", "low", "close"} <= {role_of(str(label)) for label in table.columns}:
        table = without_rest_of_bar(table)
    return named_after_source(table, source)


def named_after_source(table: pd.DataFrame, source: reading.Source) -> pd.DataFrame:
    """Give a lone column of closes the name of its file or symbol, since "Close" says nothing."""
    if [role_of(str(label)) for label in table.columns] != ["close"]:
        return table
    is_file = not isinstance(source, pd.DataFrame) and source != "-"
    name = Path(source_name(source)).stem if is_file else reading.reading_of(table).symbol
    named = table.set_axis([name or table.columns[0]], axis=1)
    named.attrs[LONE_CLOSE] = True
    return named


def _is_clean(table: pd.DataFrame) -> bool:
    """Zoned dates are left to the reader, which knows that Tokyo's day starts on UTC's eve."""
    is_dated = isinstance(table.index, pd.DatetimeIndex) and table.index.tz is None
    is_numeric = all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    return is_dated and is_numeric and table.columns.nlevels == 1


def _with_numbers(source: reading.Source) -> reading.Source:
    """Make flags 0 or 1 and infinities blank, as they count in a clean table."""
    if not isinstance(source, pd.DataFrame):
        return source
    flags = dict.fromkeys(source.select_dtypes(["bool", "boolean"]).columns, float)
    return source.astype(flags).mask(source.isin([np.inf, -np.inf]))


def without_rest_of_bar(prices: pd.DataFrame) -> pd.DataFrame:
    """Keep the close of a table of prices, and any columns that are no part of a bar."""
    labels = prices.columns.astype(str)
    beside = labels.str.contains(_BESIDE_A_BAR, case=False)
    return prices.loc[:, ~(labels.map(role_of).isin(_REST_OF_A_BAR) | beside)]
