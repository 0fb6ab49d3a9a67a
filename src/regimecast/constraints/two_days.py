"""Rules on two days."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from regimecast.constraints.clause import Clause
from regimecast.constraints.problem import Binary
from regimecast.constraints.rule import Rule
from regimecast.constraints.window import UNOBSERVED, Day, States, Window
from regimecast.errors import RegimecastError

_RELATIONS = {"same": np.equal, "different": np.not_equal, "lower": np.less, "higher": np.greater}


@dataclass(frozen=True)
class NoMove(Rule):
    """No day in a `source` state is followed by one in a `target` state.

    Parameters
    ----------
    source, target : name, number or list of them
        The states before and after the move.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import NoMove, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([NoMove("a", "b")], window).moves.astype(int).tolist()
    [[1, 0], [1, 1]]
    """

    source: States
    target: States

    def _clause(self, window: Window) -> Clause:
        return Clause(moves=~np.outer(window.select(self.source), window.select(self.target)))


@dataclass(frozen=True)
class MaxJump(Rule):
    """The state's number changes by at most `steps` from one day to the next.

    Parameters
    ----------
    steps : int
        The largest change.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import MaxJump, Window, reduce
    >>> window = Window(["a", "b", "c"], pd.RangeIndex(3))
    >>> reduce([MaxJump(1)], window).moves.astype(int).tolist()
    [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    """

    steps: int

    def _clause(self, window: Window) -> Clause:
        numbers = np.arange(len(window.names))
        return Clause(moves=np.abs(numbers[:, None] - numbers) <= self.steps)


@dataclass(frozen=True)
class Support(Rule):
    """A reduction removes the moves that the observed symbols make fewer than `at_least` times.

    It spares moves into the `spare` commonest symbols, so that a rare state has a way out, and
    any that the other rules cannot do without.

    Parameters
    ----------
    at_least : int, default 3
        The fewest times that a move must have been seen.
    spare : int, default 2
        How many of the commonest symbols may be entered from any state.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from regimecast.constraints import Support, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3), np.array([0, 0, 1]))
    >>> reduce([Support(1, spare=0)], window).moves.astype(int).tolist()
    [[1, 1], [0, 0]]
    """

    at_least: int = 3
    spare: int = 2

    def _clause(self, window: Window) -> Clause:
        symbols, states = window.symbols(), len(window.names)
        if symbols.max() >= states:
            raise RegimecastError("it needs symbols that are numbered like the states")
        is_seen = symbols != UNOBSERVED
        pairs = (symbols[:-1] * states + symbols[1:])[is_seen[:-1] & is_seen[1:]]
        counts = np.bincount(pairs, minlength=states**2).reshape(states, states)
        preferred = counts >= self.at_least
        preferred[:, np.argsort(-counts.sum(axis=0), kind="stable")[: self.spare]] = True
        return Clause(preferred=preferred)


@dataclass(frozen=True)
class Relate(Rule):
    """The state on the day `first` is the same as, or lower than, ... that on the day `second`.

    Parameters
    ----------
    first, second : day
        ISO dates, or row numbers if the data has no dates.
    relation : {"same", "different", "lower", "higher"}
        How the first day's state compares with the second's.

    Examples
    --------
    >>> import pandas as pd
    >>> from regimecast.constraints import Relate, Window, reduce
    >>> window = Window(["a", "b"], pd.RangeIndex(3))
    >>> reduce([Relate(0, "lower", 2)], window).allowed.astype(int).tolist()
    [[1, 0], [1, 1], [0, 1]]
    """

    first: Day
    relation: Literal["same", "different", "lower", "higher"]
    second: Day

    def _clause(self, window: Window) -> Clause:
        rows = [*np.flatnonzero(window.on(self.first)), *np.flatnonzero(window.on(self.second))]
        if len(rows) < 2:
            return Clause()
        if len(rows) > 2 or rows[0] == rows[1]:
            raise RegimecastError("it must name two different bars")
        numbers = np.arange(len(window.names))
        pairs = _RELATIONS[self.relation](numbers[:, None], numbers)
        tie = Binary((min(rows), max(rows)), pairs if rows[0] < rows[1] else pairs.T)
        return Clause(ties=(tie,))
