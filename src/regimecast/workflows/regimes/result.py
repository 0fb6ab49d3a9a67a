"""What `regimes` returns."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from regimecast.errors import RegimecastError
from regimecast.forecasters.protocol import gives_forecasts
from regimecast.forecasters.regime_names import regimes_in
from regimecast.market.feature_tables import rows_at
from regimecast.market.findings import Findings
from regimecast.market.periods import Periods
from regimecast.workflows.latest import ExpectedVolatility, LatestFit
from regimecast.workflows.result import Result


@dataclass(frozen=True)
class CurrentRegime:
    """The regime at the last bar, and the unbroken run of bars that it has held.

    Attributes
    ----------
    date
        The date of the last bar.
    regime, probability
        Its label, and the probability of that regime.
    since, bars
        The first date of the run, and its length.
    alert
        Whether the alert is on.

    Examples
    --------
    >>> import regimecast
    >>> current = regimecast.regimes(start="2017-01-01", end="2018-12-24").current
    >>> current.regime, current.alert
    ('stress', True)
    """

    date: pd.Timestamp
    regime: str
    probability: float
    since: pd.Timestamp
    bars: int
    alert: bool


@dataclass(frozen=True)
class Regimes(Result):
    """A market's regimes, bar by bar, and the latest model of them.

    Attributes
    ----------
    table
        One row a bar: date, regime, p_<name> for each regime, alert. Warm-up rows are empty.
    summary
        By regime, calmest first: what followed its label, its share of the bars, its spells, and
        the mean of each feature.
    transitions
        The chance of moving in one bar from the row's regime to the column's.
    current
        The regime at the last bar.
    hindsight
        True when every row has seen the whole sample, and so could not have been known then.
    model
        The name of the model that gave them.
    selection
        With states="auto", the latest comparison of state counts.
    findings
        What the data checks did.
    latest
        The fit at the last bar, from which `odds` looks ahead.
    remaining_stay
        With explicit durations, the mean number of bars for which the current regime will go on.
    correlations
        With companions, a row for each pair of markets: first, second and a column a regime.

    Examples
    --------
    >>> import regimecast
    >>> list(regimecast.regimes(start="2018-01-01").summary.index)
    ['calm', 'normal', 'stress']
    """

    table: pd.DataFrame
    summary: pd.DataFrame
    transitions: pd.DataFrame
    current: CurrentRegime
    hindsight: bool
    model: str
    selection: pd.DataFrame | None
    findings: Findings
    latest: LatestFit = field(repr=False)
    remaining_stay: float | None = None
    correlations: pd.DataFrame | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The regimes that the table has a column for, calmest first."""
        return regimes_in(self.table)

    @cached_property
    def expected_volatility(self) -> ExpectedVolatility | None:
        """What the model forecasts from the last bar, if it gives forecasts."""
        return self.latest.expected_volatility() if gives_forecasts(self.latest.model) else None

    def join(self, frame: pd.DataFrame | pd.Series) -> pd.DataFrame:
        """Return a table with p_<name> added to each row, as known at the close of its date.

        Parameters
        ----------
        frame
            A table or a Series with dates in its index, or in a `date` column. Its rows keep
            their order.

        Examples
        --------
        >>> import regimecast
        >>> prices = regimecast.read_prices(start="2018-01-01")[["close"]]
        >>> list(regimecast.regimes(prices, model="trend").join(prices))
        ['close', 'p_bull', 'p_sideways', 'p_bear']
        """
        if self.hindsight:
            raise RegimecastError("regimes in hindsight have seen the future: they are no inputs")
        frame = pd.DataFrame(frame)
        dates = _dates_of(frame)
        ordered = dates.dropna().unique().sort_values()
        rows = rows_at(ordered, Periods.even(pd.DatetimeIndex(self.table["date"])), repeat=True)
        known = self.table.filter(regex="^p_").reindex(rows).set_axis(ordered).reindex(dates)
        return frame.assign(**{name: known[name].to_numpy() for name in known.columns})

    def odds(self, horizon: int) -> pd.DataFrame:
        """Return p_<name> for steps 1..horizon after the table's last row, indexed by step."""
        return self.latest.odds(horizon)


def _dates_of(frame: pd.DataFrame) -> pd.DatetimeIndex:
    """Return each row's date, from a column of that name or else from a level of the index."""
    named = [column for label, column in frame.items() if str(label).casefold() == "date"]
    for stamps in [*named, *map(frame.index.get_level_values, range(frame.index.nlevels))]:
        if pd.api.types.infer_dtype(stamps) in ("datetime64", "datetime", "date", "string"):
            with suppress(ValueError):
                return pd.DatetimeIndex(pd.to_datetime(pd.Index(stamps), format="ISO8601"))
    raise RegimecastError(
        "a table to join needs dates in its index or in a date column, as 2024-01-31 if text"
    )
