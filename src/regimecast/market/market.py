"""A whole checked series, which hands out what was known at each bar."""

import hashlib
import warnings
from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import Protocol

import numpy as np
import pandas as pd

from regimecast.arguments import check_count
from regimecast.arrays import Mask, Vector
from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.market.alignment import Alignment, on_dates, stale_bars, take
from regimecast.market.checks.bars import COLUMNS, Bars
from regimecast.market.checks.non_prices import why_not_prices
from regimecast.market.checks.rows import select_bars
from regimecast.market.checks.settlements import RealMoves, Splits, parse_settlements
from regimecast.market.checks.verdicts import Verdicts
from regimecast.market.events import Event, own_events
from regimecast.market.feature_tables import on_bars
from regimecast.market.findings import Check, Finding, Findings
from regimecast.market.history import History
from regimecast.market.reading import Reading, Source, read_prices, reading_of
from regimecast.market.reading.events import EventSource, read_events
from regimecast.market.regime_features import MOST_FEATURES, built_in
from regimecast.market.series import lagged

_FEWEST_AFTER_CHANGE = 40
"""Bars of a new spacing. A model would refuse fewer without saying where the others went."""


class CheckedBars(Protocol):
    """One source's bars with the verdicts of the checks, or a portfolio's made from several."""

    bars: Bars

    @property
    def revisions(self) -> set[int]: ...

    def realised(self, origin: int, target: int) -> float: ...

    def history(self, origin: int) -> History: ...


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """A checked price history with its evidence, as `load_market` returns it.

    It holds the future, so a model is never given one. A model gets `as_of(origin)`.

    Attributes
    ----------
    findings
        What the checks did over the whole series.
    reading
        How the source was read.
    events
        The scheduled news that concerns this market, past and future.

    Examples
    --------
    >>> from regimecast.workflows.sources import load_market
    >>> market = load_market(start="2018-01-01")
    >>> len(market), len(market.as_of(9).close)
    (251, 10)
    """

    _verdicts: CheckedBars
    findings: Findings
    reading: Reading
    _companions: Mapping[str, tuple["Market", Alignment]] = field(default_factory=dict)
    _inputs: Mapping[str, tuple[Vector, Alignment]] = field(default_factory=dict)
    _sentiment: Vector | None = None
    _features: Mapping[str, Vector | None] = field(default_factory=dict)
    """None stands for a built-in feature, which follows the repairs known at each bar."""
    events: tuple[Event, ...] = ()
    _latest: dict[int, History] = field(default_factory=dict, init=False)

    @classmethod
    def from_prices(
        cls, prices: Source, *, splits: Splits = None, real_moves: RealMoves = None
    ) -> "Market":
        """Read and check whatever `read_prices` accepts. The keywords are those of `from_bars`."""
        return cls.from_bars(read_prices(prices), splits=splits, real_moves=real_moves)

    @classmethod
    def from_bars(
        cls, table: pd.DataFrame, *, splits: Splits = None, real_moves: RealMoves = None
    ) -> "Market":
        """Check what `read_prices` has returned, without reading it again.

        Parameters
        ----------
        table : DataFrame
            The bars.
        splits : list or mapping, optional
            Jumps that are splits or changes of unit: dates, texts such as "2020-08-31=4", or a
            mapping of date to new shares for each old one. A ratio left out is estimated.
        real_moves : list, optional
            The dates of jumps that are real.

        Examples
        --------
        >>> from regimecast import read_prices
        >>> table = read_prices(end="2005-06-01")[["close"]]
        >>> table.loc["2005-06-01"] /= 2
        >>> Market.from_bars(table).findings.summary
        'Data checks: cannot settle 1 jump with two readings.'
        >>> Market.from_bars(table, splits=["2005-06-01=2"]).findings.summary
        'Data checks: adjusted for 1 split.'
        """
        settlements, reading = parse_settlements(splits, real_moves), reading_of(table)
        bars, dropped = select_bars(table, settlements)
        verdicts = Verdicts(bars, settlements)
        if reason := why_not_prices(bars, reading):
            found = [Finding.at(Check.NOT_PRICES, bars.dates, reason)]
        else:
            found = verdicts.findings
        return cls(verdicts, Findings.of(*dropped, *found), reading)

    def require_prices(self, min_bars: int = 2) -> None:
        """Refuse a series that is no price, or that has too few bars."""
        if reason := self.findings.detail(Check.NOT_PRICES):
            raise RegimecastError(reason)
        if change := self.findings.detail(Check.OTHER_SPACING):
            min_bars = max(min_bars, _FEWEST_AFTER_CHANGE)
        if (usable := int((self.closes > 0).sum())) < min_bars:
            raise RegimecastError(
                f"Too few bars: at least {min_bars:,} are needed, and the prices have {usable:,}."
                + (change and f" The spacing of the rows changes. {change}")
            )

    def require_settled(self) -> None:
        """Ask, by raising, if an answer for the last bar depends on a jump with two readings.

        `as_of` never asks: it keeps such a jump as a real move, which is the cautious reading.
        A move that is far likelier to be real, but would matter if it were not, gets a warning.
        """
        if question := self.findings.detail(Check.OPEN_QUESTION):
            raise RegimecastError(question)
        if (self.closes[-2:] < 0).all():
            raise RegimecastError("The last closes are negative, so no price is there to go from.")
        if caution := self.findings.detail(Check.JUMP):
            warnings.warn(f"In {self.reading.name}: {caution}", RegimecastWarning, 3)

    def __len__(self) -> int:
        return len(self._verdicts.bars)

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self._verdicts.bars.dates

    @property
    def closes(self) -> Vector:
        """The source's own closes, with no repair."""
        return self._verdicts.bars.close

    @property
    def companion_readings(self) -> dict[str, Reading]:
        return {name: other.reading for name, (other, _) in self._companions.items()}

    @property
    def returns(self) -> Vector:
        """The log return into each bar with every repair made, long gaps included, for accounts."""
        close = self.as_of(-1).close
        return np.log(close / lagged(close))

    @cached_property
    def revisions(self) -> tuple[int, ...]:
        """The bars at which `History.revision` goes up by one, in order."""
        bars = self._verdicts.revisions
        for _, alignment in (*self._companions.values(), *self._inputs.values()):
            bars.update(alignment.changes)
        for other, alignment in self._companions.values():
            for row in other.revisions:
                soonest = int(np.searchsorted(alignment.same_date_rows, row))
                bars.add(int(np.searchsorted(alignment.at(soonest), row)))
        return tuple(sorted(bars - {0, len(self)}))

    @property
    def counted_late(self) -> set[str]:
        """The daily inputs and companions that count from the next date, for want of proof."""
        joined = {**self._companions, **self._inputs}
        return {name for name, (_, each) in joined.items() if each.is_late(len(self))}

    def as_of(self, origin: int) -> History:
        """Return bars 0..origin as they were known when the last of them closed."""
        origin = range(len(self))[origin]
        revision = bisect_right(self.revisions, origin)
        history = self._latest.get(revision)
        if history is None:
            # Between revisions nothing is rewritten, so one copy serves all those origins.
            history = self._build(revision)
            self._latest.clear()
            self._latest[revision] = history
        return history.head(origin + 1)

    def realised(self, origin: int, target: int) -> float:
        """Return the log return between two closes as known at the later one, or NaN."""
        return self._verdicts.realised(origin, target)

    def fingerprint(self) -> str:
        """Return a SHA-256 of the source's dates and figures."""
        source = self._verdicts.bars
        stamps = source.dates.as_unit("us").to_numpy()
        digest = hashlib.sha256(stamps.astype("<i8").tobytes())
        for column in COLUMNS:
            digest.update(getattr(source, column).astype("<f8").tobytes())
        return digest.hexdigest()

    def with_companions(
        self, companions: Mapping[str, "Market"], closes_no_later: Collection[str] = ()
    ) -> "Market":
        """Join other markets. A row counts on its own date if that is known to be safe.

        It is if `closes_no_later` names the market, or once both are shown to close at one hour.
        """
        joined = {
            name: (other, self._join(name, other._dated_closes, other.reading, closes_no_later))
            for name, other in companions.items()
        }
        rows = {name: alignment.at(len(self)) for name, (_, alignment) in joined.items()}
        stale = {x: stale_bars(rows[x], take(companions[x].closes, rows[x])) for x in joined}
        findings = self._with_stale(Check.STALE_COMPANION, "companion", stale)
        return replace(self, findings=findings, _companions={**self._companions, **joined})

    def with_same_dates(self) -> "Market":
        """Return this market with every companion counted on its own date. That is hindsight."""
        joined = {
            name: (other, Alignment.declared(self.dates, other.dates))
            for name, (other, _) in self._companions.items()
        }
        return replace(self, _companions=joined)

    def with_inputs(self, inputs: pd.DataFrame, closes_no_later: Collection[str] = ()) -> "Market":
        """Join dated covariates, a column each, under the same rule as companions."""
        if not isinstance(inputs.index, pd.DatetimeIndex):
            raise RegimecastError("Inputs need an index of dates.")
        joined, stale = {}, {}
        for label, column in inputs.sort_index(kind="stable").items():
            if (name := str(label)) in joined:
                raise RegimecastError(f"Two inputs are named {name!r}.")
            if not pd.api.types.is_numeric_dtype(column):
                raise RegimecastError(f"The input {name!r} holds something other than numbers.")
            known = column.astype(float).loc[np.isfinite]
            known = known[~known.index.duplicated(keep="last")]
            values = np.asarray(known, float)
            alignment = self._join(name, known, Reading(), closes_no_later)
            joined[name], rows = (values, alignment), alignment.at(len(self))
            stale[name] = stale_bars(rows, take(values, rows))
        findings = self._with_stale(Check.STALE_INPUT, "input", stale)
        return replace(self, findings=findings, _inputs={**self._inputs, **joined})

    def with_events(self, source: EventSource) -> "Market":
        """Attach dates that are known ahead. Those of other symbols are left out."""
        events = own_events((*self.events, *read_events(source)), self.reading, self.dates.tz)
        given = [each.at.date() for each in events if not each.fetched]
        if given and max(given) < self.dates[0].date():
            warnings.warn("Every event is dated before the first bar.", RegimecastWarning, 3)
        return replace(self, events=events)

    def with_features(self, *features: str | pd.DataFrame) -> "Market":
        """Join built-in features by name, and tables whose rows count at their own dates."""
        joined = dict(self._features)
        for each in features:
            columns = [(each, None)] if isinstance(each, str) else on_bars(each, self.dates)
            for name, values in columns:
                if name in joined:
                    raise RegimecastError(f"Two features are named {name!r}.")
                joined[name] = values
        check_count("the number of features", len(joined), most=MOST_FEATURES)
        return replace(self, _features=joined)

    def with_sentiment(self, scores: Vector) -> "Market":
        """Attach one score a bar, each from text that was public before that bar's close."""
        if len(scores) != len(self):
            raise RegimecastError(f"There are {len(scores)} sentiment scores for {len(self)} bars.")
        return replace(self, _sentiment=take(np.asarray(scores, float), np.arange(len(self))))

    @property
    def _dated_closes(self) -> "pd.Series[float]":
        return pd.Series(self.closes, self.dates)

    def _with_stale(self, check: Check, noun: str, stale: Mapping[str, Mask]) -> Findings:
        """Return the findings with one more, and warn of a series that is stale at the last bar."""
        for name, bars in stale.items():
            if bars[-1]:
                last = f"it is stale from {self.dates[-int(bars[::-1].argmin())]:%Y-%m-%d}"
                warnings.warn(f"The {noun} {name!r} ends early: {last}.", RegimecastWarning, 4)
        names = ", ".join(name for name, bars in stale.items() if bars.any())
        anywhere = np.any([np.zeros(len(self), bool), *stale.values()], axis=0)
        return Findings.of(*self.findings.items, Finding.at(check, self.dates[anywhere], names))

    def _join(
        self, name: str, other: "pd.Series[float]", reading: Reading, declared: Collection[str]
    ) -> Alignment:
        if name in declared:
            alignment = Alignment.declared(self.dates, pd.DatetimeIndex(other.index))
        else:
            named = replace(reading, symbol=reading.symbol or PurePath(name).name)
            alignment = Alignment.of(self._verdicts.bars, other, (self.reading, named))
        if alignment.at(len(self))[-1] < 0:
            raise RegimecastError(f"{name!r} has no value that is known by the last bar.")
        if alignment.rows[0] == len(other) - 1:
            warnings.warn(f"{name!r} ends before the first bar.", RegimecastWarning, 5)
        return alignment

    def _build(self, revision: int) -> History:
        """Return the history at the last origin that has this revision."""
        end = self.revisions[revision] if revision < len(self.revisions) else len(self)
        own = self._verdicts.history(end - 1)
        rows = {name: each.at(end - 1)[:end] for name, (_, each) in self._companions.items()}
        companions = {
            name: on_dates(other.as_of(max(rows[name][-1], 0)), rows[name], own)
            for name, (other, _) in self._companions.items()
        }
        known = {name: each.at(end - 1)[:end] for name, (_, each) in self._inputs.items()}
        inputs = {name: take(values, known[name]) for name, (values, _) in self._inputs.items()}
        return replace(
            own,
            revision=revision,
            companions=companions,
            inputs=inputs,
            stale={name: stale_bars(known[name], values) for name, values in inputs.items()},
            events=self.events,
            sentiment=self._sentiment,
            features={
                name: built_in(name, own.returns) if values is None else values
                for name, values in self._features.items()
            },
        )
