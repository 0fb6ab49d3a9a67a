"""Rows laid out so that the density kernels meet no gap and no forbidden state."""

from dataclasses import dataclass

import numpy as np

from regimecast.arrays import Floats, Indices, Mask, Matrix

# Each component gets its own completed copy of a group with gaps, so those are kept small.
_MOST_INCOMPLETE_ROWS = 1024
# Skipping cells pays for the copying when at most this share of them is left.
_FEW_ALLOWED = 0.7
_VECTOR_ROWS = 16


@dataclass(slots=True)
class RowGroup:
    """Rows that lack the same number of features."""

    columns: Floats
    """Shape (views, features, rows): one view for all the states, or one for each."""
    lengths: Indices
    """The rows in use in each view."""
    rows: Indices | slice
    missing: Indices | None = None
    """The absent features, shape (rows, gaps). Rows that lack the same ones are neighbours."""
    is_everything: bool = False

    @classmethod
    def of(
        cls, columns: Matrix, rows: Indices | slice, missing: Indices | None = None
    ) -> "RowGroup":
        own = np.ascontiguousarray(columns[:, rows])
        is_everything = isinstance(rows, slice) and rows.start is None
        return cls(own[None], np.array(own.shape[1:]), rows, missing, is_everything)

    @property
    def observed_features(self) -> int:
        return int(self.columns.shape[1] - (0 if self.missing is None else self.missing.shape[1]))

    def gather(self, table: Matrix) -> Matrix:
        """Return this group's part of a table of shape (states, all rows)."""
        if isinstance(self.rows, slice):
            return np.ascontiguousarray(table[:, self.rows])
        return table.take(self.rows, axis=1)

    def scatter(self, part: Matrix, table: Matrix) -> None:
        """Undo `gather`."""
        table[:, self.rows] = part


@dataclass(slots=True, kw_only=True)
class AllowedRows(RowGroup):
    """Complete rows, of which each state has its own. A forbidden cell is left with any value."""

    cells: Indices
    """For each entry of the part, its place in the flattened table."""
    slots: Indices
    """For each state and each of `rows`, its place in the flattened part."""

    def gather(self, table: Matrix) -> Matrix:
        return self._picked(table, self.cells)

    def scatter(self, part: Matrix, table: Matrix) -> None:
        table[:, self.rows] = self._picked(part, self.slots)

    def _picked(self, table: Matrix, places: Indices) -> Matrix:
        by_model = table.reshape(len(table) // len(self.lengths), -1)
        return by_model.take(places, axis=1).reshape(len(table), -1)


def group_rows(columns: Matrix, features: int, gaps: Indices | None) -> list[RowGroup]:
    """Group by `gaps`, the count of NaN in each row's first `features` columns. Drop empty rows."""
    if gaps is None:
        return [RowGroup.of(columns, slice(None))]
    groups = []
    if len(rows := np.flatnonzero(gaps == 0)):
        is_a_run = rows[-1] - rows[0] < len(rows)
        groups.append(RowGroup.of(columns, slice(rows[0], rows[-1] + 1) if is_a_run else rows))
    for count in np.unique(gaps[(gaps > 0) & (gaps < features)]):
        rows = np.flatnonzero(gaps == count)
        missing = np.isnan(columns[:features, rows].T).nonzero()[1].reshape(-1, count)
        order = np.lexsort(missing.T)
        for some in np.array_split(order, -(-len(rows) // _MOST_INCOMPLETE_ROWS)):
            groups.append(RowGroup.of(columns, rows[some], missing[some]))
    return groups


def only_allowed(group: RowGroup, forbidden: Mask) -> RowGroup:
    """Leave out the forbidden cells of a group of complete rows, if that pays."""
    if group.missing is not None:
        return group
    allowed = ~forbidden[:, group.rows]
    lengths = (places := allowed.cumsum(axis=1))[:, -1]
    if lengths.sum() > _FEW_ALLOWED * allowed.size:
        return group
    # Whole vectors spare each loop a slow tail. The added rows are forbidden, and so weigh nothing.
    lengths = np.minimum(lengths + -lengths % _VECTOR_ROWS, allowed.shape[1])
    states, longest = np.arange(len(allowed))[:, None], lengths.max()
    members = np.argsort(~allowed, axis=1, kind="stable")[:, :longest].copy()
    columns = group.columns[0].take(members, axis=1).swapaxes(0, 1).copy()
    cells = states * forbidden.shape[1] + np.arange(forbidden.shape[1])[group.rows].take(members)
    slots = np.maximum(places, 1, out=places) + (states * longest - 1)
    return AllowedRows(columns, lengths, group.rows, cells=cells, slots=slots)
