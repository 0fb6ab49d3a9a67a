"""Returns and ranges, read into the signals of a ladder's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arrays import Mask, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.checks import as_numbers
from regimecast.kernels.ladder_signals import (
    LARGEST_RETURN,
    MEMORY,
    RESET,
    RESET_STATE,
    SIGNALS,
    VOLATILITY,
    read_bars,
)
from regimecast.kernels.ladder_states import INTERCEPT, MEAN, SCALE, SHOCK


@dataclass(frozen=True)
class BarSignals:
    """Successive bars of one series, in units of its usual volatility."""

    signals: Matrix
    """The rows of `kernels.ladder_signals`, then one for each outside term. There is a column a
    bar, and one for the bar after the last."""
    seen: Mask
    """Missing and unchanged closes say nothing about the size of a return."""
    returns: Vector
    """Returns over the volatility before them, and zero where unseen."""

    @classmethod
    def read(cls, returns: Vector, ranges: Vector, memory: Vector, outside: Matrix) -> "BarSignals":
        """Read the bars that follow `memory`. `outside` has a row for each outside term."""
        signals = np.zeros((SIGNALS + len(outside), len(returns) + 1))
        signals[:MEMORY, 0], signals[SIGNALS:] = memory, outside
        read_bars(returns, ranges, signals, signals.reshape(-1))
        seen = np.abs(returns) > 0
        return cls(signals, seen, np.where(seen, returns, 0.0) * np.exp(-signals[VOLATILITY, :-1]))

    def tail(self, bars: int) -> "BarSignals":
        return BarSignals(self.signals[:, -bars - 1 :], self.seen[-bars:], self.returns[-bars:])

    @cached_property
    def capped(self) -> Vector:
        """The returns as the hidden state sees them."""
        return self.returns.clip(-LARGEST_RETURN, LARGEST_RETURN)

    def predictors(self, coefficients: Matrix) -> tuple[Matrix, Vector]:
        """Return the table that the kernels take, and the log of each shock's scale."""
        signals = self.signals[:, :-1]
        predictors = coefficients @ signals
        predictors[:SHOCK] *= 1 - signals[RESET]
        predictors[INTERCEPT] += RESET_STATE * signals[RESET]
        deviations = (self.capped - predictors[MEAN]) * self.seen
        predictors[SHOCK] = deviations * np.exp(-predictors[SCALE])
        return predictors[:SCALE], predictors[SCALE] + signals[VOLATILITY]

    def backpropagate(
        self, table: Matrix, log_scales: Vector, d_table: Matrix, weights: Vector
    ) -> Matrix:
        """Return the log likelihood's derivatives by the coefficients."""
        signals = self.signals[:, :-1]
        d_predictors = np.vstack([d_table, -d_table[SHOCK] * table[SHOCK] - weights * self.seen])
        d_predictors[MEAN] = -d_table[SHOCK] * np.exp(signals[VOLATILITY] - log_scales) * self.seen
        d_predictors[:SHOCK] *= 1 - signals[RESET]
        return d_predictors @ signals.T


def checked_bars(returns: ArrayLike, ranges: ArrayLike | None) -> Matrix:
    """Return both as the rows of one table, with NaN for ranges that are not given."""
    changes = as_numbers(returns, "returns")
    spans = np.full(changes.shape, np.nan) if ranges is None else as_numbers(ranges, "ranges")
    if changes.ndim != 1 or spans.shape != changes.shape:
        raise RegimecastError("returns and ranges must be vectors of one length")
    table = np.array([changes, spans])
    if np.isinf(table).any():
        raise RegimecastError("returns and ranges must be finite, or NaN where missing")
    return table


def checked_signals(names: Sequence[str], signals: Mapping[str, ArrayLike], bars: int) -> Matrix:
    """Return a row for each name, with a column for the bar after the last. Unknown is zero."""
    if set(signals) != set(names):
        raise RegimecastError(f"the outside terms are {list(names)}, not {list(signals)}")
    table = np.zeros((len(names), bars + 1))
    for row, name in zip(table, names, strict=True):
        values = as_numbers(signals[name], name)
        if values.shape not in ((bars,), (bars + 1,)) or np.isinf(values).any():
            raise RegimecastError(f"{name} needs a finite number or NaN for each of {bars} bars")
        row[: len(values)] = np.where(np.isnan(values), 0.0, values)
    return table
