"""The user's word on jumps that the checks cannot settle, and the question that asks for it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Vector
from regimecast.errors import RegimecastError

Day = str | date | np.datetime64
Splits = Day | Iterable[Day] | Mapping[Day, float | str | None] | None
"""Dates, texts such as "2020-08-31=4", or a mapping of date to new shares for each old one."""
RealMoves = Day | Iterable[Day] | None

_RATIO = re.compile(r"(.+?)(?:\s*(?::|/|-?for-?)\s*(.+))?")


@dataclass(frozen=True)
class Settlement:
    """One bar's move, declared a split or a real move."""

    when: pd.Timestamp
    """In the market's own clock. Midnight stands for the whole day."""
    ratio: float | None
    """New shares for each old one: 1 for a real move, and None for the checks to estimate."""

    @property
    def option(self) -> str:
        return f"{'--real-move' if self.ratio == 1 else '--split'} {name_bar(self.when)}"

    def __str__(self) -> str:
        """Return text that `parse_settlements` reads back, for a saved file."""
        return name_bar(self.when) + ("" if self.ratio in (None, 1) else f"={self.ratio!r}")

    def covers(self, dates: pd.DatetimeIndex) -> Indices:
        """Return the places of the bars that bear this date."""
        clock, whole_day = dates.tz_localize(None), self.when == self.when.normalize()
        return np.flatnonzero((clock.normalize() if whole_day else clock) == self.when)

    def move_in(self, closes: "pd.Series[float]") -> float:
        """Return the largest log return on this date, or NaN if there is none."""
        sound = closes[closes > 0]
        returns = np.diff(np.log(sound.to_numpy()), prepend=np.nan)
        own = returns[self.covers(pd.DatetimeIndex(sound.index))]
        return float(max(own[~np.isnan(own)], key=abs, default=np.nan))


def parse_settlements(splits: Splits = None, real_moves: RealMoves = None) -> list[Settlement]:
    """Read the `splits` and `real_moves` that a user gave."""
    if isinstance(splits, Mapping | pd.Series):
        pairs = list(splits.items())
    else:
        pairs = [_date_and_ratio(each) for each in _listed(splits)]
    return [
        *(Settlement(_when(day, "--split"), _ratio(ratio)) for day, ratio in pairs),
        *(Settlement(_when(day, "--real-move"), 1) for day in _listed(real_moves)),
    ]


def locate(
    settlements: Iterable[Settlement], dates: pd.DatetimeIndex, returns: Vector
) -> dict[int, Settlement]:
    """Return the settlements by bar. Among the bars of one day, the largest move is meant."""
    found: dict[int, Settlement] = {}
    for each in settlements:
        bars = each.covers(dates)
        if not len(bars):
            nearest = dates[int(np.abs(dates.tz_localize(None) - each.when).argmin())]
            raise RegimecastError(
                f"{each.option} matches no bar; the nearest is {name_bar(nearest)}."
            )
        if np.isnan(returns[bars]).all():
            raise RegimecastError(f"{each.option} names a bar with no move from an earlier close.")
        bar = int(bars[np.nanargmax(np.abs(returns[bars]))])
        if found.setdefault(bar, each).ratio != each.ratio:
            raise RegimecastError(f"The bar of {name_bar(dates[bar])} is settled in two ways.")
    return found


def question(when: pd.Timestamp, before: float, close: float, ratio: float, lone: bool) -> str:
    """Word the choice. `lone` says that no other figure bears out the close."""
    day = name_bar(when)
    wrong = " If the close is cut short or mistyped, correct or remove the row." if lone else ""
    return (
        f"The close goes from {before:.10g} to {close:.10g} ({close / before - 1:+.1%}) in the row "
        f"of {day}, and the answer depends on why. If it is a split or a change of unit, perhaps "
        f"{name_ratio(ratio)}, give --split {day} or --split {day}=RATIO, in new shares for each "
        f"old one. If it is a real move, give --real-move {day}.{wrong} "
        "In Python these are splits= and real_moves=."
    )


def caution(moves: Sequence[tuple[pd.Timestamp, float, float]]) -> str:
    """Word the doubt about some log returns, each with its date and the ratio that it may hide."""
    if not moves:
        return ""
    named = "; ".join(
        f"{np.expm1(move):+.1%} on {name_bar(when)}, perhaps {name_ratio(ratio)}"
        for when, move, ratio in moves
    )
    when, _, ratio = moves[-1]
    spelt = name_ratio(ratio).replace(" for ", ":")
    return (
        f"Taken as real, though the prices cannot rule out a split: {named}. If it was one, "
        f"today's risk is overstated: give --split {name_bar(when)}={spelt}. "
        f"--real-move {name_bar(when)} confirms the move."
    )


def name_bar(when: pd.Timestamp) -> str:
    """Return a bar's date as the options take it, with no space for a shell to split at."""
    return when.tz_localize(None).isoformat().removesuffix("T00:00:00")


def name_ratio(ratio: float) -> str:
    """Return a ratio as it is spoken, such as "3 for 2" or "1 for 10"."""
    fold = max(ratio, 1 / ratio)
    few = next((n for n in range(1, 6) if abs(fold * n - round(fold * n)) < 1e-9), 1)
    many = f"{fold * few:,.0f}" if fold >= 1000 else f"{fold * few:.4g}"
    return f"{many} for {few}" if ratio > 1 else f"{few} for {many}"


def _listed(given: RealMoves) -> list[Day]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _date_and_ratio(given: Day) -> tuple[Day, str | None]:
    if isinstance(given, str) and "=" in given:
        day, ratio = given.split("=", 1)
        return day, ratio
    return given, None


def _when(day: object, option: str) -> pd.Timestamp:
    # Only the year-first spelling, since 03/04/2020 has two meanings.
    if isinstance(day, date | np.datetime64) or re.match(r"\s*\d{4}-\d\d?-\d", str(day)):
        when = pd.to_datetime(str(day).strip(), errors="coerce")
        if not pd.isna(when):
            return when.tz_localize(None)
    raise RegimecastError(f"{option} takes a date such as 2020-08-31, not {day!r}.")


def _ratio(given: float | str | None) -> float | None:
    if given is None:
        return None
    parts = _RATIO.fullmatch(str(given).strip())
    new, old = pd.to_numeric(pd.Series(parts.groups("1") if parts else ["", ""]), errors="coerce")
    if not (0 < new < np.inf and 0 < old < np.inf and new != old):
        raise RegimecastError(
            f"A split's ratio is the new shares for each old one, such as 4, 3:2 or 1:10, "
            f"not {given!r}."
        )
    return float(new / old)
