"""The way from a user's prices to a checked market, which every workflow takes."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypedDict, Unpack

import pandas as pd

from regimecast.errors import RegimecastError
from regimecast.files import PathLike
from regimecast.market import reading
from regimecast.market.checks.settlements import RealMoves, Settlement, Splits, parse_settlements
from regimecast.market.events import EARNINGS, UNNAMED, Event
from regimecast.market.market import Market
from regimecast.market.reading import Source
from regimecast.market.reading.events import EventSource, read_events
from regimecast.market.reading.names import role_of
from regimecast.market.reading.timeline import Bound
from regimecast.market.reading.yahoo_earnings import yahoo_earnings
from regimecast.workflows.features import (
    Features,
    named_after_source,
    read_features,
    without_rest_of_bar,
)

Dated = pd.DataFrame | pd.Series | PathLike

_ON_BARS = ("symbol", "start", "end", "splits", "real_moves")
"""The keywords that act before the checks."""


class Evidence(TypedDict, total=False):
    """The keywords that every function that models prices takes, as its command does.

    Attributes
    ----------
    symbol, start, end
        Which bars to read, as for `read_prices`.
    inputs
        Dated numbers that drive the model, such as an implied volatility.
    companions
        Other markets: one source, several, or a mapping from names to sources.
    features
        What a model of regimes observes in place of the return: names of built-in features, and
        files or tables of dated numbers, whose rows count at their own dates.
    events
        Dates known ahead, past and future: a table with a `date` column, and optionally a symbol,
        a kind and a timing; or a list of dates.
    closes_no_later
        The input columns and companions that are known by this market's close.
    splits, real_moves
        Jumps that are splits, and jumps that are real: lists of dates. A split may be given with
        its ratio, as "2020-08-31=4" or in a mapping of date to new shares for each old one.

    Examples
    --------
    >>> import regimecast
    >>> keywords = Evidence(start="2018-01-01", features=["return", "volatility"])
    >>> regimecast.regimes(**keywords).model
    'student-hmm'
    """

    symbol: str | None
    start: Bound
    end: Bound
    inputs: Dated | None
    companions: Source | Iterable[Source] | Mapping[str, Source]
    features: Features
    events: EventSource
    closes_no_later: Collection[str]
    splits: Splits
    real_moves: RealMoves


class KeptEvidence(TypedDict, total=False):
    """The evidence once it has been read, as a saved file keeps it."""

    inputs: pd.DataFrame
    companions: dict[str, pd.DataFrame]
    features: dict[str, pd.DataFrame]
    events: tuple[Event, ...]
    closes_no_later: list[str]
    splits: list[str]
    real_moves: list[str]


def load_market(
    prices: Source | Market = None, *, min_bars: int = 2, **evidence: Unpack[Evidence]
) -> Market:
    """Read, check and join the sources. A market that is already checked is not checked again.

    Parameters
    ----------
    prices
        A path, a table, a Series of closes, or None for the embedded S&P 500 sample.
    min_bars
        The fewest bars to accept.
    **evidence
        The keywords of `Evidence`.

    Examples
    --------
    >>> import regimecast
    >>> market = load_market(start="2018-01-01")
    >>> len(market), regimecast.forecast(market, horizon=1).origin.year
    (251, 2018)
    """
    if isinstance(prices, Market):
        given = read_evidence(evidence)
        if refused := [name for name in _ON_BARS if {**evidence, **given}.get(name)]:
            raise RegimecastError(f"{refused[0]} needs prices, not a market that has been checked")
        return _joined(prices, given, min_bars)
    bars = read_bars(prices, evidence)
    return market_of(bars, with_earnings(bars, read_evidence(evidence)), min_bars)


def read_bars(prices: Source, evidence: Evidence) -> pd.DataFrame:
    """Return the bars that the keywords choose."""
    symbol, start, end = evidence.get("symbol"), evidence.get("start"), evidence.get("end")
    return reading.read_prices(prices, symbol, start=start, end=end)


def read_evidence(evidence: Evidence) -> KeptEvidence:
    """Return what was given beside the bars."""
    if unknown := evidence.keys() - Evidence.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    read = KeptEvidence()
    if companions := _named(evidence.get("companions")):
        read["companions"] = {name: reading.read_prices(each) for name, each in companions.items()}
    renamed: dict[str, str] = {}
    if (inputs := evidence.get("inputs")) is not None:
        read["inputs"] = table = _input_table(inputs)
        named = table if isinstance(inputs, pd.Series) else named_after_source(table, inputs)
        if companions.keys().isdisjoint(named.columns):
            read["inputs"] = named
            renamed = dict(zip(map(str, table.columns), map(str, named.columns), strict=True))
    if features := read_features(evidence.get("features")):
        read["features"] = features
    if (events := evidence.get("events")) is not None:
        read["events"] = read_events(events)
    if declared := evidence.get("closes_no_later"):
        names = [declared] if isinstance(declared, str) else map(str, declared)
        read["closes_no_later"] = [renamed.get(name, name) for name in names]
    settled = parse_settlements(evidence.get("splits"), evidence.get("real_moves"))
    return with_settlements(read, settled)


def settlements_in(evidence: KeptEvidence) -> list[Settlement]:
    """Return the splits and real moves that the evidence declares."""
    return parse_settlements(evidence.get("splits"), evidence.get("real_moves"))


def with_settlements(evidence: KeptEvidence, settled: list[Settlement]) -> KeptEvidence:
    """Return the evidence with these splits and real moves in place of its own."""
    replaced = evidence.copy()
    replaced.pop("splits", None)
    replaced.pop("real_moves", None)
    for each in settled:
        if each.ratio == 1:
            replaced.setdefault("real_moves", []).append(str(each))
        else:
            replaced.setdefault("splits", []).append(str(each))
    return replaced


def with_earnings(bars: pd.DataFrame, evidence: KeptEvidence) -> KeptEvidence:
    """Add Yahoo's earnings dates to bars that came from there, unless the user has given some."""
    given = [each for each in evidence.get("events", ()) if not each.fetched]
    if any(each.kind in (EARNINGS, UNNAMED) for each in given):
        return evidence
    fetched = yahoo_earnings(reading.reading_of(bars).source)
    return {**evidence, "events": (*given, *fetched)} if fetched else evidence


def market_of(bars: pd.DataFrame, evidence: KeptEvidence, min_bars: int = 2) -> Market:
    """Check bars that have been read, and join what `read_evidence` has returned."""
    splits, real_moves = evidence.get("splits"), evidence.get("real_moves")
    return _joined(Market.from_bars(bars, splits=splits, real_moves=real_moves), evidence, min_bars)


def _joined(market: Market, evidence: KeptEvidence, min_bars: int) -> Market:
    market.require_prices(min_bars)
    declared = set(evidence.get("closes_no_later", ()))
    others = {name: _companion(name, each) for name, each in evidence.get("companions", {}).items()}
    inputs = evidence.get("inputs")
    names = {*others, *map(str, () if inputs is None else inputs.columns)}
    if unknown := sorted(declared - names):
        raise RegimecastError(f"{unknown[0]!r} is neither a companion nor an input.")
    for name, table in evidence.get("features", {}).items():
        market = market.with_features(name if table.columns.empty else table)
    if "events" in evidence:
        market = market.with_events(evidence["events"])
    if others:
        market = market.with_companions(others, declared)
    return market if inputs is None else market.with_inputs(inputs, declared)


def _companion(name: str, bars: pd.DataFrame) -> Market:
    try:
        other = Market.from_bars(bars)
        other.require_prices()
    except RegimecastError as error:
        raise RegimecastError(
            f"Cannot use {name} as a companion: {error} Other numbers go in --inputs."
        ) from error
    return other


def _named(sources: Source | Iterable[Source] | Mapping[str, Source]) -> Mapping[str, Source]:
    """Name a file as it was written, and a table by its symbol or its place."""
    if isinstance(sources, Mapping):
        return sources
    named: dict[str, Source] = {}
    for place, source in enumerate(reading.as_sources(sources), start=1):
        if isinstance(source, pd.DataFrame | pd.Series):
            name = reading.reading_of(source).symbol or f"companion {place}"
        else:
            name = str(source)
        if name in named:
            raise RegimecastError(f"the companion {name} is given twice")
        named[name] = source
    return named


def _input_table(inputs: Dated) -> pd.DataFrame:
    if isinstance(inputs, pd.Series):
        return inputs.to_frame("input" if inputs.name is None else inputs.name)
    dated = isinstance(inputs, pd.DataFrame) and isinstance(inputs.index, pd.DatetimeIndex)
    table = (
        inputs if isinstance(inputs, pd.DataFrame) and dated else reading.read_dated_table(inputs)
    )
    roles = pd.Index([role_of(str(label)) for label in table.columns])
    if not {"high", "low"} <= set(roles) and (dated or "close" not in roles):
        return table
    return without_rest_of_bar(table)
