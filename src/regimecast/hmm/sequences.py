"""Observations, checked and laid out for the kernels."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from regimecast.arrays import Indices, Mask, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.checks import as_numbers
from regimecast.hmm.row_groups import RowGroup, group_rows, only_allowed
from regimecast.kernels.summaries import column_moments

Lengths = ArrayLike | None

# Squares of larger numbers, summed over many rows, would overflow.
_LARGEST = 1e140


class ExtraArrays(TypedDict, total=False):
    """What may stand beside X, row for row."""

    allowed: ArrayLike | None
    """Shape (rows, states): the states that each row may be in."""
    inputs: ArrayLike | None
    """Covariates. Row t drives the transition from row t to row t + 1."""
    regressors: ArrayLike | None
    """For an AutoregressiveHMM. Row t helps to explain row t."""


class Units(NamedTuple):
    """Where some covariates lie, so that no fit depends on their origin or their unit."""

    means: Vector
    scales: Vector

    def standardise(self, columns: Matrix) -> Matrix:
        return np.ascontiguousarray((columns - self.means[:, None]) / self.scales[:, None])


class Counts(NamedTuple):
    """What each iteration needs of counts. The first two have shape (features, rows)."""

    values: Matrix
    """With 0 for a missing one."""
    seen: Matrix
    log_factorials: Vector
    """Summed over each row."""


@dataclass(eq=False)
class Sequences:
    """One or more sequences, end to end. Sequence n is rows `bounds[n]` to `bounds[n + 1]`."""

    columns: Matrix
    """Shape (features, rows), with NaN for a missing value."""
    bounds: Indices
    weights: Vector
    forbidden: Mask | None = None
    """Shape (states, rows)."""
    inputs: Matrix | None = None
    """Shape (rows, inputs). Row t drives the transition out of row t."""
    start: Vector | None = None
    """Node probabilities at the first row, where the data continues an earlier run."""
    predictors: Matrix | None = None
    """Shape (predictors, rows): what a row is regressed on."""
    recent: Matrix | None = None
    """The last rows of the last sequence, for a model that has lags."""

    @classmethod
    def of(
        cls,
        table: Matrix,
        lengths: ArrayLike | None,
        states: int,
        allowed: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        regressors: ArrayLike | None = None,
    ) -> "Sequences":
        """Check a caller's arrays, beside a table from `as_table`."""
        bounds = _bounds(lengths, len(table))
        return cls(
            np.array(table.T, order="C"),
            bounds,
            _weights(weights, len(bounds) - 1),
            None if allowed is None else _forbidden(allowed, len(table), states),
            None if inputs is None else as_covariates(inputs, len(table), "inputs"),
            predictors=None
            if regressors is None
            else _row_for_row(regressors, len(table), "regressors").T,
        )

    @property
    def rows(self) -> int:
        return int(self.columns.shape[1])

    @property
    def features(self) -> int:
        return len(self.columns)

    @cached_property
    def gaps(self) -> Indices | None:
        """How many features each row lacks, or None if all rows are complete."""
        missing = np.isnan(self.columns)
        return missing.sum(axis=0) if np.count_nonzero(missing) else None

    @cached_property
    def groups(self) -> list[RowGroup]:
        """The rows that hold a value, above their predictors, grouped by how many they lack."""
        return group_rows(self.with_predictors(), self.features, self.gaps)

    @cached_property
    def allowed_groups(self) -> list[RowGroup]:
        """As `groups`, but each state sees only those complete rows that it may emit."""
        assert self.forbidden is not None
        return [only_allowed(group, self.forbidden) for group in self.groups]

    @cached_property
    def counts(self) -> Counts:
        """The rows as counts."""
        seen = ~np.isnan(self.columns)
        counts = np.where(seen, self.columns, 0)
        return Counts(counts, seen.astype(np.float64), gammaln(counts + 1).sum(axis=0))

    def units_of(self, covariates: Matrix) -> Units:
        """Measure shape (covariates, rows), by this data's weights. A constant has a scale of 1."""
        means, variances = replace(self, columns=covariates).moments
        return Units(means, np.sqrt(np.where(variances, variances, 1)))

    def with_predictors(self) -> Matrix:
        """Return the columns, with the predictors as further features."""
        return (
            self.columns if self.predictors is None else np.vstack([self.columns, self.predictors])
        )

    @property
    def observed_rows(self) -> int:
        return self.rows if self.gaps is None else int(np.count_nonzero(self.gaps < self.features))

    def row_weights(self) -> Vector:
        return self.weights.repeat(np.diff(self.bounds))

    def positions(self) -> Indices:
        """Return each row's number within its own sequence."""
        return np.arange(self.rows) - self.bounds[:-1].repeat(np.diff(self.bounds))

    @cached_property
    def moments(self) -> tuple[Vector, Vector]:
        """Each feature's weighted mean and variance. The variance of a constant is exactly 0."""
        means, variances = column_moments(self.columns, self.bounds, self.weights)
        for column, variance in enumerate(variances.tolist()):
            if math.isnan(variance):
                raise RegimecastError(f"column {column} of X has no values to fit")
        return means, variances

    def take(self, rows: Indices | slice, lengths: Indices, weights: Vector) -> "Sequences":
        """Return the chosen rows as new sequences of these lengths."""
        return replace(
            self,
            columns=np.ascontiguousarray(self.columns[:, rows]),
            bounds=np.append(0, np.cumsum(lengths)),
            weights=weights,
            forbidden=None if self.forbidden is None else self.forbidden[:, rows].copy(),
            inputs=None if self.inputs is None else self.inputs[rows],
            predictors=None if self.predictors is None else self.predictors[:, rows],
        )

    def between(self, first: int, end: int) -> "Sequences":
        """Return sequences first..end - 1."""
        if end - first == len(self.weights):
            return self
        bounds = self.bounds[first : end + 1]
        return self.take(slice(bounds[0], bounds[-1]), np.diff(bounds), self.weights[first:end])

    def shards(self, rows: int) -> list["Sequences"]:
        """Split into runs of whole sequences, each of about this many rows."""
        firsts = np.unique(self.bounds[:-1] // rows, return_index=True)[1].tolist()
        return [self.between(*ends) for ends in pairwise([*firsts, len(self.weights)])]

    def excerpts(self, count: int, length: int) -> "Sequences":
        """Return evenly spaced stretches, which must not overlap, as sequences of their own."""
        firsts = np.linspace(0, self.rows - length, count).astype(np.int64)
        rows = (firsts[:, None] + np.arange(length)).ravel()
        owners = np.searchsorted(self.bounds, rows, side="right") - 1
        cuts = np.union1d(np.arange(count) * length, np.flatnonzero(np.diff(owners)) + 1)
        return self.take(rows, np.diff(cuts, append=len(rows)), self.weights[owners[cuts]])


def as_table(values: ArrayLike, name: str) -> Matrix:
    """Return rows by columns. A flat array is one column."""
    table = as_numbers(values, name)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim == 2 and len(table) and not table.size:
        raise RegimecastError(
            f"{name} has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    if table.ndim != 2 or not table.size:
        raise RegimecastError(f"{name} must have rows and columns, not the shape {table.shape}")
    if np.count_nonzero(huge := np.abs(table) > _LARGEST):
        row, column = np.argwhere(huge)[0]
        raise RegimecastError(f"{name} holds {table[row, column]} in row {row}, column {column}")
    return table


def as_covariates(values: ArrayLike, rows: int | None, name: str) -> Matrix:
    """Return a table with one whole row for each of `rows`, where that is given."""
    table = _row_for_row(values, rows, name)
    if (gaps := np.isnan(table).any(axis=1)).any():
        raise RegimecastError(f"{name} has a missing value in row {gaps.argmax()}")
    return np.array(table, order="C")


def lengths_in(second: ArrayLike, rows: int) -> Lengths:
    """Return the argument after X if it is hmmlearn's `lengths`, and None if scikit-learn's target.

    A target has an entry for each row. Lengths have that many only if they are all the integer 1.
    """
    entries = np.asarray(second)
    is_ones = entries.dtype.kind in "iu" and entries.ndim == 1 and (entries == 1).all()
    return None if entries.shape[:1] == (rows,) and not is_ones else entries


def _row_for_row(values: ArrayLike, rows: int | None, name: str) -> Matrix:
    table = as_table(values, name)
    if rows is not None and len(table) != rows:
        raise RegimecastError(f"{name} has {len(table)} rows, and {rows} are needed")
    return table


def _bounds(lengths: ArrayLike | None, rows: int) -> Indices:
    if lengths is None:
        return np.array([0, rows])
    counts = as_numbers(lengths, "lengths").ravel()
    if not (np.isfinite(counts) & (counts >= 1) & (counts == np.floor(counts))).all():
        raise RegimecastError("lengths must be whole numbers of at least 1")
    if counts.sum() != rows:
        raise RegimecastError(f"lengths add up to {counts.sum():.0f}, and X has {rows} rows")
    return np.append(0, np.cumsum(counts, dtype=np.int64))


def _weights(weights: ArrayLike | None, sequences: int) -> Vector:
    if weights is None:
        return np.array([1.0] * sequences)
    values = np.array(as_numbers(weights, "sequence_weights"))
    if values.shape != (sequences,):
        raise RegimecastError(f"there are {values.size} weights for {sequences} sequences")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise RegimecastError("sequence_weights must be finite, none negative and not all zero")
    return values


def _forbidden(allowed: ArrayLike, rows: int, states: int) -> Mask:
    mask = np.asarray(allowed)
    if mask.shape != (rows, states):
        raise RegimecastError(f"allowed has shape {mask.shape}, not ({rows}, {states})")
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise RegimecastError("allowed must hold only True and False")
    forbidden: Mask = np.logical_not(mask.T, order="C")
    if (impossible := forbidden.all(axis=0)).any():
        raise RegimecastError(f"allowed leaves no state in row {impossible.argmax()}")
    return forbidden
