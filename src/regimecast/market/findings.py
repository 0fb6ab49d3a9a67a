"""What the data checks saw, and what they did about it."""

from dataclasses import dataclass, field
from enum import Enum

import pandas as pd

_NAMED_DATES = 5


class Check(Enum):
    """A kind of fault: what is counted, in the singular and the plural, and what is done."""

    NOT_PRICES = ("close that is no price", "closes that are no prices", "cannot model")
    OPEN_QUESTION = ("jump with two readings", "jumps with two readings", "cannot settle")
    OTHER_SPACING = ("earlier row of another spacing", "earlier rows of another spacing", "dropped")
    STRAY_CLOSE = ("close far outside its range", "closes far outside their ranges", "set aside")
    UNFINISHED_BAR = ("bar still in progress", "bars still in progress", "left out")
    SPLIT = ("split", "splits", "adjusted for")
    ASSUMED_SPLIT = ("split that may be a real move", "splits that may be real moves", "assumed")
    BAD_TICK = ("bad tick", "bad ticks", "set aside")
    NEGATIVE_CLOSE = ("negative close", "negative closes", "set aside")
    HOLIDAY_ROW = ("holiday row", "holiday rows", "dropped")
    SUSPENSION = ("row of suspended trading", "rows of suspended trading", "dropped")
    ZERO_CLOSE = ("zero close", "zero closes", "dropped")
    DUPLICATE_DATE = ("duplicate date", "duplicate dates", "dropped")
    LEAKING_RANGE = ("range from the next bar", "ranges from the next bar", "ignored")
    EMPTY_RANGE = ("empty high-low range", "empty high-low ranges", "ignored")
    IMPOSSIBLE_RANGE = ("impossible high-low range", "impossible high-low ranges", "ignored")
    COPIED_OPEN = ("copied open", "copied opens", "ignored")
    IMPOSSIBLE_OPEN = ("impossible open", "impossible opens", "ignored")
    JUMP = ("jump that may be a split", "jumps that may be splits", "kept")
    REAL_MOVE = ("move declared real", "moves declared real", "kept")
    LONG_GAP = ("long gap", "long gaps", "took no return across")
    STALE_COMPANION = ("bar with a stale companion", "bars with a stale companion", "noted")
    STALE_INPUT = ("bar with a stale input", "bars with a stale input", "noted")
    THIN_TRADING = ("unchanged close in thin trade", "unchanged closes in thin trade", "noted")

    def __init__(self, one: str, many: str, action: str) -> None:
        self.one, self.many, self.action = one, many, action

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True, eq=False)
class Finding:
    """Every bar at which one check fired."""

    check: Check
    count: int
    dates: pd.DatetimeIndex = field(default_factory=lambda: pd.DatetimeIndex([]))
    """Empty for rows that were left out while the source was read."""
    detail: str = ""

    @classmethod
    def at(cls, check: Check, dates: pd.DatetimeIndex, detail: str = "") -> "Finding":
        return cls(check, len(dates), dates, detail)

    @property
    def done(self) -> str:
        """What was done, and to how many bars."""
        noun = self.check.one if self.count == 1 else self.check.many
        return f"{self.check.action} {self.count:,} {noun}"

    def __str__(self) -> str:
        if self.check not in (Check.JUMP, Check.ASSUMED_SPLIT):
            return self.done
        days = self.dates[-_NAMED_DATES:].strftime("%Y-%m-%d")
        return f"{self.done} ({'..., ' * (len(self.dates) > _NAMED_DATES)}{', '.join(days)})"


@dataclass(frozen=True)
class Findings:
    """The checks that fired on a whole series, gravest first. False when there are none."""

    items: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, *findings: Finding) -> "Findings":
        fired = (finding for finding in findings if finding.count)
        return cls(tuple(sorted(fired, key=lambda finding: list(Check).index(finding.check))))

    def __bool__(self) -> bool:
        return bool(self.items)

    def dates(self, check: Check) -> pd.DatetimeIndex:
        """Return the dates at which a check fired."""
        found = (finding.dates for finding in self.items if finding.check is check)
        return next(found, pd.DatetimeIndex([]))

    def detail(self, check: Check) -> str:
        """Return what a check has to say, or nothing if it did not fire."""
        return next((finding.detail for finding in self.items if finding.check is check), "")

    @property
    def summary(self) -> str:
        """One line on what the checks did."""
        return f"Data checks: {'; '.join(map(str, self.items)) or 'nothing suspect'}."

    @property
    def table(self) -> pd.DataFrame:
        """One row a check: check, bars, first, last, action, detail."""
        rows = [
            (x.check.label, x.count, x.dates.min(), x.dates.max(), x.check.action, x.detail)
            for x in self.items
        ]
        return pd.DataFrame(rows, columns=["check", "bars", "first", "last", "action", "detail"])
