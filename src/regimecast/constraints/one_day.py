"""Rules on single days."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arrays import Mask, Vector
from regimecast.constraints.clause import Clause
from regimecast.constraints.rule import Rule
from regimecast.constraints.window import UNOBSERVED, Day, States, Window, as_list, is_count
from regimecast.errors import RegimecastError


@dataclass(frozen=True)
class _Dated(Rule):
    states: States
    on: Day | Sequence[Day] | None = None
    start: Day | None = None
    end: Day | None = None

    def _days(self, window: Window) -> Mask:
        """Return the days meant, as a column."""
        days = window.between(self.start, self.end)
        if self.on is not None:
            days &= np.any([window.on(day) for day in as_list(self.on)], axis=0)
        return days[:, None]


@dataclass(frozen=True)
class Only(_Dated):
    """The state is one of `states`: `on` some days, from `start` to `end`, or always.

    Parameters
    ----------
    states : name, number or list of them
        The states meant.
    on : day or list of days, optional
        A day is an ISO date, or a row number if the data has no dates.
    start, end : day, optional
        The first and the last day meant.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import Only, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([Only("b", on=1)], window).allowed.astype(int).tolist()
    [[1, 1], [0, 1], [1, 1]]
    """

    def _clause(self, window: Window) -> Clause:
        return Clause(allowed=~self._days(window) | window.select(self.states))


@dataclass(frozen=True)
class Never(_Dated):
    """The state is none of `states`: `on` some days, from `start` to `end`, or always.

    Parameters
    ----------
    states : name, number or list of them
        The states meant.
    on : day or list of days, optional
        A day is an ISO date, or a row number if the data has no dates.
    start, end : day, optional
        The first and the last day meant.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import Never, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([Never("b", start=1)], window).allowed.astype(int).tolist()
    [[1, 1], [1, 0], [1, 0]]
    """

    def _clause(self, window: Window) -> Clause:
        return Clause(allowed=~(self._days(window) & window.select(self.states)))


@dataclass(frozen=True)
class Allowed(Rule):
    """The state is one that a days-by-states Boolean mask permits.

    Parameters
    ----------
    mask : array of bool, shape (days, states)
        True where the state is permitted.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from regimecast.constraints import Allowed, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([Allowed(np.tri(3, 2, dtype=bool))], window).allowed.astype(int).tolist()
    [[1, 0], [1, 1], [1, 1]]
    """

    mask: ArrayLike = field(repr=False)

    def _clause(self, window: Window) -> Clause:
        mask, shape = np.asarray(self.mask), (len(window), len(window.names))
        if mask.shape != shape or mask.dtype != bool:
            raise RegimecastError(f"the mask must be Boolean, of shape {shape}")
        return Clause(allowed=mask)


@dataclass(frozen=True)
class NearObserved(Rule):
    """The state's number is `within` so many of the symbol observed that day.

    Parameters
    ----------
    within : int, default 1
        The largest difference.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from regimecast.constraints import NearObserved, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3), np.array([0, 0, 1]))
    >>> reduce([NearObserved(0)], window).allowed.astype(int).tolist()
    [[1, 0], [1, 0], [0, 1]]
    """

    within: int = 1

    def _clause(self, window: Window) -> Clause:
        symbols, states = window.symbols(), np.arange(len(window.names))
        # Long rows are quicker to work on than short ones.
        near = np.abs(states[:, None] - symbols) <= self.within
        return Clause(allowed=(near | (symbols == UNOBSERVED)).T)


@dataclass(frozen=True)
class Emits(Rule):
    """The `states` emit no symbols but these.

    Parameters
    ----------
    states : name, number or list of them
        The states meant.
    symbols : int or list of int
        The symbols that they may emit.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from regimecast.constraints import Emits, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3), np.array([0, 0, 1]))
    >>> reduce([Emits("a", 0)], window).allowed.astype(int).tolist()
    [[1, 1], [1, 1], [0, 1]]
    """

    states: States
    symbols: int | Sequence[int]

    def _clause(self, window: Window) -> Clause:
        if not all(map(is_count, as_list(self.symbols))):
            raise RegimecastError("symbols are whole numbers from 0 up")
        fitting = np.isin(window.symbols(), [*as_list(self.symbols), UNOBSERVED])
        return Clause(allowed=fitting[:, None] | ~window.select(self.states))


@dataclass(frozen=True)
class Sentiment(Rule):
    """A score beyond `threshold` on the side `when` rules out the states `never`, `lag` days on.

    Where states are observed as symbols, the rule can be checked. It then gives way on a day
    that shows it wrong, and on a day not observed it is only evidence, as strong as its record.

    Parameters
    ----------
    when : {"positive", "negative"}
        The side on which the rule fires.
    never : name, number or list of them
        The states that it rules out.
    threshold : float, default 0
        How far from zero the score must be.
    lag : int, default 1
        The days from the score to its effect.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from regimecast.constraints import Sentiment, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3), sentiment=np.array([0.5, 0, 0]))
    >>> reduce([Sentiment("positive", "a")], window).allowed.astype(int).tolist()
    [[1, 1], [0, 1], [1, 1]]
    """

    when: Literal["positive", "negative"]
    never: States
    threshold: float = 0.0
    lag: int = 1

    def _clause(self, window: Window) -> Clause:
        if window.sentiment is None:
            raise RegimecastError("it needs text or sentiment scores")
        scores = np.r_[np.full(min(self.lag, len(window)), np.nan), window.sentiment][: len(window)]
        fires = (scores if self.when == "positive" else -scores) > self.threshold
        excluded = window.select(self.never)
        if window.observed is None:
            return Clause(allowed=~np.outer(fires, excluded))
        seen = window.observed != UNOBSERVED
        occurred = np.isin(window.observed, np.flatnonzero(excluded))
        strength = _log_likelihood_ratio(fires, seen & ~np.isnan(scores), occurred)
        return Clause(
            allowed=~np.outer(fires & seen & ~occurred, excluded),
            evidence=np.where(np.outer(fires & ~seen, excluded), strength[:, None], 0.0),
        )


def _log_likelihood_ratio(fires: Mask, checked: Mask, occurred: Mask) -> Vector:
    """Return ln P(fires | an excluded state) / P(fires | another), from the days up to each day.

    Both rates start from two days at the overall rate, so that no record means no evidence.
    """
    overall = (np.cumsum(fires & checked) + 1) / (np.cumsum(checked) + 2)
    wrong, right = (
        (np.cumsum(fires & days) + 2 * overall) / (np.cumsum(days) + 2)
        for days in (checked & occurred, checked & ~occurred)
    )
    return np.asarray(np.log(wrong / right))
