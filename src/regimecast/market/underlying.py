"""The prices that a result is about, with what it takes to show them to a reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from pathlib import PurePath
from typing import TypeVar

import pandas as pd

from regimecast.arrays import Vector
from regimecast.market import calendar
from regimecast.market.exchanges import exchange_named
from regimecast.market.market import Market
from regimecast.market.reading import Reading

_Stamps = TypeVar("_Stamps", pd.Timestamp, pd.DatetimeIndex)
_MOST_TRADING_DAYS = 330
_PERIODS = {"weekly": "week", "monthly": "month", "3-month": "quarter", "12-month": "year"}


@dataclass(frozen=True, eq=False)
class Underlying:
    """A market's name, closes and clock."""

    name: str = "the prices"
    closes: "pd.Series[float]" = field(default_factory=lambda: pd.Series(dtype=float))
    bar: str = "bar"
    """What one bar is called, such as "trading day" or "5-minute bar"."""
    zone: str | None = None
    """The zone to show intraday times in, if it is known which instants they are."""
    symbols: Mapping[str, str] = field(default_factory=dict)
    """A short name for each companion that is known by its file."""

    @classmethod
    def of(cls, market: Market, closes: Vector | None = None) -> "Underlying":
        """Describe a market. The closes are by default those with every repair made."""
        values = market.as_of(-1).close if closes is None else closes
        by_file = {
            key: each for key, each in market.companion_readings.items() if key == each.source
        }
        return cls(
            market.reading.name,
            pd.Series(values, market.dates, name="close"),
            _bar(market.dates),
            _zone(market.dates, market.reading),
            {key: each.symbol or PurePath(key).stem for key, each in by_file.items()},
        )

    def on_clock(self, stamps: _Stamps) -> _Stamps:
        """Return stamps of these prices in the market's own zone."""
        if self.zone is None:
            return stamps
        if stamps.tz is None:
            stamps = stamps.tz_localize(self._source_zone, True, "shift_forward")
        return stamps.tz_convert(self.zone)

    def next_dates(self, horizon: int) -> pd.DatetimeIndex:
        """Return the next bars' times as the source writes them, across a change of the clocks."""
        dates = pd.DatetimeIndex(self.closes.index)
        following = calendar.next_dates(self.on_clock(dates), horizon)
        return (following.tz_convert(self._source_zone) if self.zone else following).tz_localize(
            None
        )

    @property
    def _source_zone(self) -> tzinfo:
        return pd.DatetimeIndex(self.closes.index).tz or UTC


def _bar(dates: pd.DatetimeIndex) -> str:
    spacing = calendar.spacing(dates)
    if spacing.kind != "daily":
        return _PERIODS.get(str(spacing), f"{spacing} bar")
    return "day" if calendar.bars_per_year(dates) > _MOST_TRADING_DAYS else "trading day"


def _zone(dates: pd.DatetimeIndex, reading: Reading) -> str | None:
    is_known = dates.tz is not None or reading.layout.get("dates", "").endswith("in UTC")
    if not is_known or calendar.spacing(dates).kind != "intraday":
        return None
    if code := calendar.exchange_of(dates):
        return exchange_named(code).zone
    return None if dates.tz else "UTC"
