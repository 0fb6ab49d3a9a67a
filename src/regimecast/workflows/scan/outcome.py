"""What a scan shows of one symbol. The cache keeps this, so an unchanged one costs little."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regimecast.caches import cache_path, write_cache
from regimecast.documents import Format, digest, read_document
from regimecast.errors import RegimecastError

_KEPT_SECONDS = 30 * 86_400
_FORMAT = Format("regimecast-outcome")
_NO_BAR = -1


class Outcome(msgspec.Struct, frozen=True):
    """A symbol's cells in the summary, and its days in stress, as plain data."""

    request: str
    """A digest of the bars, the evidence and the options that it answers."""
    model: str
    """The checksum of the saved model that goes with it."""
    figures: dict[str, bool | int | float | str | None]
    dates: list[str]
    """The names of the figures that are dates, and so are held as text."""
    first_day: str
    stress: NDArray[np.int8]
    """One a calendar day, so that markets with different holidays can be counted together."""
    current_until: str
    """The last day on which the symbol's latest bar still counts as news."""

    @classmethod
    def of(
        cls,
        request: str,
        model: str,
        cells: dict[str, Any],
        in_stress: "pd.Series[bool]",
        grace: pd.Timedelta,
    ) -> Self:
        """Carry each bar's flag to the next bar, but not across a hole longer than `grace`."""
        dates = [name for name, cell in cells.items() if isinstance(cell, pd.Timestamp)]
        figures = {name: str(cell) if name in dates else cell for name, cell in cells.items()}
        days = in_stress.index.to_numpy().astype("datetime64[D]")
        every = np.arange(days[0], days[-1] + 1)
        last = np.searchsorted(days, every, "right") - 1
        is_hole = every - days[last] > np.timedelta64(grace.days, "D")
        daily = np.where(is_hole, _NO_BAR, in_stress.to_numpy(bool)[last])
        until = str(in_stress.index[-1] + grace)
        return cls(request, model, figures, dates, str(days[0]), daily.astype(np.int8), until)

    def cells(self, prices: pd.DataFrame) -> dict[str, Any]:
        """Return the figures, with dates in the zone and the unit of the bars."""
        bars, cells = pd.DatetimeIndex(prices.index), dict[str, Any](self.figures)
        for name in self.dates:
            moment = pd.Timestamp(cells[name]).as_unit(bars.unit)
            cells[name] = moment if moment.tz is None else moment.tz_convert(bars.tz)
        return {name: np.nan if cell is None else cell for name, cell in cells.items()}

    @property
    def in_stress(self) -> "pd.Series[int]":
        days = pd.date_range(self.first_day, periods=len(self.stress), unit="us")
        known = self.stress != _NO_BAR
        return pd.Series(self.stress[known], days[known], int)


class Outcomes:
    """The outcomes of the last scan into one folder. They only save time, so no fault counts."""

    def __init__(self, out: Path) -> None:
        """Also drop those of folders that no scan has used for a month."""
        self._folder = cache_path("scans") / digest(os.fsencode(out.resolve()).hex())[:16]
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._folder.touch()
            for other in self._folder.parent.glob("[0-9a-f]" * 16):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(other)

    def earlier(self, file: str) -> Outcome | None:
        """Return what the last scan showed of a model's symbol."""
        try:
            return _FORMAT.decode(read_document(self._folder / Path(file).name), Outcome, file)
        except RegimecastError:
            return None

    def keep(self, file: str, outcome: Outcome, earlier: Outcome | None) -> None:
        if earlier is None or (earlier.request, earlier.model) != (outcome.request, outcome.model):
            with suppress(RegimecastError):
                document = msgspec.json.encode(_FORMAT.encode(outcome))
                write_cache(self._folder / Path(file).name, document)
