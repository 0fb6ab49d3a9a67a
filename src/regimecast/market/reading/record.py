"""How a source was read."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

import pandas as pd

ATTRIBUTE = "regimecast.reading"
_FUTURE_OR_CURRENCY = re.compile(r"\w=[FX](?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """What the reader decided. It travels as plain data in the `attrs` of the prices."""

    source: str = "the table"
    symbol: str | None = None
    # Such as {"encoding": "utf_8", "separator": ";", "dates": "day, month, year"}.
    layout: dict[str, str] = field(default_factory=dict)
    # Our name for each column that was used, with the source's name for it.
    columns: dict[str, str] = field(default_factory=dict)
    # Each reason for leaving rows out, with their number.
    left_out: dict[str, int] = field(default_factory=dict)
    # The first few dates that came more than once with different prices.
    conflicts: list[str] = field(default_factory=list)
    # Whether an adjusted close has scaled the prices.
    adjusted: bool = False
    # What that multiplied the last close by. Dividends after it, as past --end, put it below 1.
    last_factor: float = 1.0
    # Whether an earlier name marked a future or a currency. A saved file keeps no file's name.
    own_hours: bool = False

    @property
    def name(self) -> str:
        """The symbol, or else the file's name. Its folders do not belong in a page that is sent."""
        return self.symbol or PurePath(self.source).name

    @property
    def has_own_hours(self) -> bool:
        """Whether it is named as a future or a currency, and so does not close with shares."""
        names = self.symbol or "", PurePath(self.source).name
        return self.own_hours or any(map(_FUTURE_OR_CURRENCY.search, names))


def reading_of(prices: pd.DataFrame | pd.Series) -> Reading:
    """Return the record that `read_prices` left on its result, or an empty one.

    Parameters
    ----------
    prices
        What `read_prices` returned.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast import read_prices
    >>> rows = {"date": ["2024-01-02", "2024-01-03"], "symbol": "ACME", "close": [10.0, 11.0]}
    >>> reading_of(read_prices(pd.DataFrame(rows))).symbol
    'ACME'
    """
    return Reading(**prices.attrs.get(ATTRIBUTE, {}))
