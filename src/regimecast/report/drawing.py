"""A chart as plain data. Plotly's own objects take longer to make than the rest of a page."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regimecast.arrays import Mask
from regimecast.market.calendar import DAY, long_gaps, spacing
from regimecast.report import theme

if TYPE_CHECKING:
    import plotly.graph_objects as go

Dates = pd.Series | pd.Index | list[pd.Timestamp]
Trace = dict[str, Any]

MOST_INTRADAY_BARS = 25_000
"""Beyond this a browser is slow to draw. Daily and slower bars are always drawn in full."""
_DIGITS = 7
# On a log axis, more ticks make Plotly label every digit, and those labels overlap.
LOG_AXIS = {"type": "log", "nticks": 3, "tickformat": ",.6~r"}


class Labels:
    """A text for each point, of which long runs are the same."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    def runs(self) -> tuple[list[str], list[int]]:
        starts = np.flatnonzero(
            np.r_[True, self.values[1:] != self.values[:-1]][: len(self.values)]
        )
        lengths = np.diff(starts, append=len(self.values))
        return [*map(theme.label, self.values[starts])], lengths.tolist()


@dataclass(frozen=True)
class Drawing:
    """Plotly traces and a layout, which may hold dates, `Labels` and arrays of floats."""

    traces: list[Trace]
    layout: dict[str, Any]
    note: str = ""
    """What a reader must be told of the way it was drawn."""

    def figure(self) -> "go.Figure":
        """Return it as a Plotly figure."""
        import plotly.graph_objects as go

        document = json.loads(self._json(_spelled_out))
        # Plotly checks a list item by item, and an array as a whole.
        for plain, trace in zip(document["data"], self.traces, strict=True):
            for key, values in trace.items():
                if isinstance(values, np.ndarray | pd.DatetimeIndex | Labels):
                    plain[key] = np.array(plain[key], float if type(values) is np.ndarray else str)
        return go.Figure(document)

    def to_json(self) -> str:
        """Return it for a page, whose script unpacks the dates and the runs of labels."""
        return self._json(_packed)

    def _json(self, convert: Any) -> str:
        document = {"data": self.traces, "layout": self.layout}
        return msgspec.json.encode(document, enc_hook=convert).decode()  # NaN becomes null


def line(dates: Dates, values: Iterable[float], name: str, color: str, **style: Any) -> Trace:
    """Return a trace of values by date."""
    return {
        "type": "scatter",
        "x": clock_times(dates),
        "y": np.asarray(values, float),
        "name": theme.label(name),
        "mode": "lines",
        "line": {"color": color, "width": 1.5, **style},
    }


def band(
    dates: Dates, low: Iterable[float], high: Iterable[float], name: str, opacity: float
) -> list[Trace]:
    """Return the two edges of a forecast's range, shaded between."""
    shade = theme.translucent(theme.FORECAST, opacity)
    top, foot = (
        line(dates, edge, name, shade, width=0) | {"legendgroup": name} for edge in (high, low)
    )
    return [top | {"showlegend": False}, foot | {"fill": "tonexty", "fillcolor": shade}]


def clock_times(dates: Dates) -> pd.DatetimeIndex:
    """Return dates as their own clock shows them."""
    stamps = dates if isinstance(dates, pd.DatetimeIndex) else pd.DatetimeIndex(dates)
    return stamps.tz_localize(None) if stamps.tz else stamps


def over_time(dates: Dates, height: int = 340, shown: int = 0, **settings: Any) -> dict[str, Any]:
    """Return the layout of a chart by date, which opens on the last `shown` bars or on all.

    On a page, such charts zoom together unless `meta` is None.
    """
    times = clock_times(dates)
    first = max(len(times) - shown, 0) if shown else 0
    if spacing(times).kind == "intraday":  # on a clock, nights and weekends would fill the chart
        axis = {"type": "category", "categoryorder": "category ascending", "nticks": 4}
        axis |= {"tickangle": 0, "range": [first, len(times) - 1]}
    else:
        ends = _texts(times[[first, -1]]) if len(times) else None
        axis = {"type": "date", "range": ends, "hoverformat": "%a %Y-%m-%d"}
    usual = {
        "xaxis": axis,
        "meta": "linked",
        "legend": {"traceorder": "normal", "tracegroupgap": 0},
    }
    return theme.layout(height, **usual | settings)


def thinned(rows: pd.DataFrame, keep: Mask | None = None) -> tuple[pd.DataFrame, str]:
    """Return the rows, by date, that are drawn, and a sentence if those are not all.

    They are the two ends, those in `keep`, and each column's highest and lowest of every stretch.
    """
    if len(rows) <= MOST_INTRADAY_BARS or spacing(clock_times(rows.index)).kind != "intraday":
        return rows, ""
    numbers = rows.select_dtypes("float").reset_index(drop=True)
    length = -(-4 * numbers.shape[1] * len(rows) // MOST_INTRADAY_BARS)
    kept = np.zeros(len(rows), bool) if keep is None else keep.copy()
    for signed in (numbers, -numbers):
        extremes = signed.fillna(-np.inf).groupby(numbers.index // length).idxmax()
        kept[extremes.to_numpy().ravel()] = True
    kept[[0, -1]] = True
    return rows[kept], (
        f"{kept.sum():,} of the {len(rows):,} bars are drawn, among them the highest and the "
        f"lowest of every {length:,}."
    )


def broken_at_gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Add an empty row in each long gap between the dates, so that no line is drawn across it."""
    dates = pd.DatetimeIndex(rows.index)
    after = np.flatnonzero(long_gaps(dates))
    return rows.reindex(dates.union(dates[after - 1] + DAY)) if len(after) else rows


def _spelled_out(values: Any) -> object:
    if isinstance(values, np.generic):
        return values.item()
    if isinstance(values, pd.DatetimeIndex):
        return _texts(values)
    if isinstance(values, Labels):
        return np.repeat(*values.runs()).tolist()
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
        return (np.round(values * scale) / scale).tolist()


def _packed(values: Any) -> object:
    if isinstance(values, pd.DatetimeIndex):
        seconds = values.to_numpy().astype("M8[s]").astype(np.int64)
        unit = int(np.gcd.reduce(seconds, initial=86_400))
        return {"unit": unit, "steps": np.diff(seconds // unit, prepend=0).tolist()}
    if isinstance(values, Labels):
        return dict(zip(("labels", "lengths"), values.runs(), strict=True))
    return _spelled_out(values)


def _texts(times: pd.DatetimeIndex) -> list[str]:
    """Plotly would move dates that are given as numbers into the reader's time zone."""
    stamps = times.to_numpy().astype("M8[s]")
    exact = (cut for unit in "Dms" if ((cut := stamps.astype(f"M8[{unit}]")) == stamps).all())
    return [text.replace("T", " ") for text in next(exact).astype(str).tolist()]
