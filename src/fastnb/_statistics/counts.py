"""Tables of counts by class and column: of features, words or categories."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
from fastnb._kernels.lists import MOST_CLASSES, Lists, from_dense
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem, Rows
from fastnb._statistics.protocol import (
    COPYING,
    EVERYWHERE,
    Grouping,
    Positions,
    spread_rows,
)
from fastnb._typing import Array

# A table with fewer cells is always an array: lists would save too little.
FEW_CELLS = 1 << 20
# Up to this many, an array is quicker to fill than lists that may prove as large.
_MODEST_CELLS = 1 << 23
# The matrix models score from a table of up to this many weights, 256 MiB, however
# their counts are stored: unlike lists, it suits dense rows and screening.
MOST_TABULATED = 1 << 25


def suits_lists(n_classes: int, n_columns: int, n_entries: int, gain: int = 4) -> bool:
    """Say whether lists of this many non-zeros are ``gain`` times the smaller."""
    n_cells = n_classes * n_columns
    return (
        n_cells >= FEW_CELLS
        and gain * (12 * n_entries + 8 * n_columns) <= 8 * n_cells
        and n_classes <= MOST_CLASSES
    )


def sums_to_lists(
    n_classes: int, n_columns: int, n_values: int, modest: int = _MODEST_CELLS
) -> bool:
    """Say whether to sum sparse values into lists, not knowing how many will meet."""
    if modest < n_classes * n_columns > n_values // 8:
        n_values = min(n_values, 2 * n_columns)
    return suits_lists(n_classes, n_columns, n_values)


class CountTable:
    """A count for each class and column, in an array. Subclasses store them otherwise.

    Nothing outside this module knows how, except to choose a term or a file's layout.
    """

    is_listed = False

    def __init__(self, cells: Array, n_columns: int | None = None) -> None:
        # Past n_columns, the cells are zeros kept for columns still to come.
        self._cells = cells
        self.n_columns = cells.shape[1] if n_columns is None else n_columns

    @property
    def n_classes(self) -> int:
        return len(self._cells)

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes

    def dense(self) -> Array:
        """Return a (classes, columns) array, to be read before the next update."""
        return self._cells[:, : self.n_columns]

    def lists(self) -> Lists:
        """Return the non-zeros by column, to be read before the next update."""
        return from_dense(self.dense())

    def count_entries(self) -> int:
        return int(np.count_nonzero(self.dense()))

    def entries(self) -> tuple[Array, Array, Array]:
        """Return counts, their classes and their columns, which broadcast together.

        Zeros may be left out.
        """
        classes, columns = np.arange(self.n_classes), np.arange(self.n_columns)
        return self.dense(), classes[:, None], columns

    def at(self, classes: Array, columns: Array) -> Array:
        """Return the counts for classes and columns that broadcast together."""
        return self.dense()[classes, columns]

    def settled(self) -> CountTable:
        """Return the table in the storage that suits it."""
        shape = self.n_classes, self.n_columns
        if math.prod(shape) > _MODEST_CELLS and suits_lists(
            *shape, self.count_entries()
        ):
            return ListTable(self.lists())
        return self

    def ready_for(
        self, n_classes: int, n_columns: int, more: CountTable | None = None
    ) -> CountTable:
        """Return the table in the storage that will suit it, grown and with ``more``.

        An array's non-zeros are counted only when its size passes a power of two.
        """
        n_cells = n_classes * n_columns
        if n_cells < FEW_CELLS or (
            n_cells.bit_length() <= (self.n_classes * self.n_columns).bit_length()
        ):
            return self
        n_entries = self.count_entries() + (more.count_entries() if more else 0)
        suits = suits_lists(n_classes, n_columns, n_entries)
        return ListTable(self.lists()) if suits else self

    def take(self, at: Positions) -> CountTable:
        """Return some classes and columns."""
        return CountTable(at.pick(self.dense()))

    def by_class(self) -> Array:
        """Return each class's sum over the columns."""
        return self.dense().sum(axis=1)

    def by_column(self) -> Array:
        """Return each column's sum over the classes, added in their order."""
        cells = self.dense()
        if cells.strides[0] > cells.strides[1] and self.n_columns > 1:
            return cells.sum(axis=0)
        return cells.cumsum(axis=0)[-1]  # here ``sum`` would add pairwise

    def tabulate(self, n_threads: int | None, **how: Any) -> Array:
        """Return a (columns, classes) table for a term; see ``simd.tabulate``."""
        return simd.tabulate(self.dense(), n_threads, **how)

    def spread(self, classes: Array, n_classes: int) -> CountTable:
        return CountTable(spread_rows(self.dense(), classes, n_classes))

    def added(
        self, other: CountTable, at: Positions, edits: Edits, n_columns: int = 0
    ) -> CountTable:
        """As for any statistics. The table grows to ``n_columns`` if that is more."""
        cells, n_columns = self._cells, max(n_columns, self.n_columns)
        if is_new := n_columns > cells.shape[1]:
            # Spare columns make a new one cost the same in a table of any size.
            spare = self.n_columns // 2 if edits.in_place else 0
            cells = widened(self.dense(), n_columns + spare)
        elif not edits.in_place:
            cells = cells[:, :n_columns]
        return CountTable(other._add_to(cells, at, edits, is_new), n_columns)

    def _add_to(self, cells: Array, at: Positions, edits: Edits, own: bool) -> Array:
        block = self.dense()
        if edits is COPYING and not own and at is EVERYWHERE and block.size > 1 << 16:
            with np.errstate(over="ignore", invalid="ignore"):  # the totals are checked
                return cells + block  # in one pass, which lets other threads run
        return edits.add(cells, block, *at, own)


class ListTable(CountTable):
    """Counts that cost their non-zeros: each column lists the classes that have any."""

    is_listed = True

    def __init__(self, lists: Lists) -> None:
        self._lists, self.n_columns = lists, lists.n_columns

    @property
    def n_classes(self) -> int:
        return self._lists.n_classes

    @property
    def nbytes(self) -> int:
        return self._lists.nbytes

    def dense(self) -> Array:
        self._lists.add_to(cells := np.zeros((self.n_classes, self.n_columns)))
        return cells

    def lists(self) -> Lists:
        return self._lists

    def count_entries(self) -> int:
        return self._lists.n_entries

    def entries(self) -> tuple[Array, Array, Array]:
        lengths, classes, counts = self._lists.entries()
        return (
            counts,
            classes,
            np.arange(self.n_columns, dtype=np.int32).repeat(lengths),
        )

    def at(self, classes: Array, columns: Array) -> Array:
        classes, columns = np.broadcast_arrays(classes, columns)
        found = self._lists.values_at(classes.ravel(), columns.ravel())
        return found.reshape(columns.shape)

    def settled(self) -> CountTable:
        # Half the gain that made them lists, so that no table goes back and forth.
        if suits_lists(self.n_classes, self.n_columns, self.count_entries(), 2):
            return self
        return CountTable(self.dense())

    def ready_for(
        self, n_classes: int, n_columns: int, more: CountTable | None = None
    ) -> CountTable:
        if suits_lists(n_classes, n_columns, self.count_entries(), 2):
            return self
        return CountTable(self.dense())

    def take(self, at: Positions) -> CountTable:
        lists = self._lists.take(at.columns)
        if at.classes is None:
            return ListTable(lists)
        n_classes, columns = len(at.classes), np.arange(lists.n_columns)
        found = lists.values_at(
            at.classes.repeat(len(columns)), columns[None].repeat(n_classes, 0).ravel()
        )
        return CountTable(found.reshape(n_classes, len(columns)))

    def by_class(self) -> Array:
        return self._sums(self.n_classes, (8, 0))

    def by_column(self) -> Array:
        return self._sums(self.n_columns, (0, 8))

    def _sums(self, length: int, strides: tuple[int, int]) -> Array:
        sums, shape = np.zeros(length + 1), (self.n_classes, self.n_columns)
        self._lists.add_to(np.ndarray(shape, float, sums, 0, strides))
        return sums[:length]

    def tabulate(self, n_threads: int | None, **how: Any) -> Array:
        cells = simd.new_table(self.n_columns, self.n_classes).T
        self._lists.add_to(cells)
        return simd.tabulate(cells, n_threads, in_place=True, **how)

    def spread(self, classes: Array, n_classes: int) -> CountTable:
        return ListTable(self._lists.spread(classes, n_classes))

    def added(
        self, other: CountTable, at: Positions, edits: Edits, n_columns: int = 0
    ) -> CountTable:
        more = other.lists()
        if at.classes is not None:
            more = more.spread(at.classes, self.n_classes)
        return ListTable(self._lists.updated(more, at.columns, n_columns, edits, True))

    def _add_to(self, cells: Array, at: Positions, edits: Edits, own: bool) -> Array:
        # Each entry is a document of one token, whose weight is the count.
        counts, classes, columns = self.entries()
        ends = np.arange(1, len(counts) + 1)
        tokens = columns, ends, classes, counts, self.n_classes, self.n_columns
        return edits.add_tokens(cells, tokens, *at, own)


class TokenTable(CountTable):
    """Counts that are still a list of tokens: a batch, where most cells would be 0.

    Document ``i`` has the ``words`` up to ``ends[i]``, a class code and a weight.
    """

    def __init__(self, *tokens: Any) -> None:
        """Take words, ends, codes, weights, and the numbers of classes and words."""
        self._tokens, self.n_columns = tokens, tokens[-1]

    @cached_property
    def _cells(self) -> Array:  # type: ignore[override]
        return self._add_to(np.zeros(self._tokens[-2:]), EVERYWHERE, COPYING, True)

    def _add_to(self, cells: Array, at: Positions, edits: Edits, own: bool) -> Array:
        return edits.add_tokens(cells, self._tokens, *at, own)


@dataclass(eq=False)
class Counts:
    """Each class's weight, its sum of each column, and its sum of all columns."""

    class_count: Array
    table: CountTable
    totals: Array

    @classmethod
    def of(
        cls,
        rows: Rows,
        grouping: Grouping,
        threshold: float = math.nan,
        signed: bool = False,
        modest: int = _MODEST_CELLS,
    ) -> Self:
        """Sum the values, or count those above a ``threshold``."""
        shape = grouping.n_classes, rows.n_columns
        if rows.sparse and sums_to_lists(*shape, rows.n_values, modest):
            class_count, lists = simd.sum_lists(rows, *grouping, threshold, signed)
            return cls.of_table(class_count, ListTable(lists).settled())
        class_count, cells = simd.sum_columns(rows, *grouping, threshold, signed)
        return cls.of_table(class_count, CountTable(cells))

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of_table(cls, class_count: Array, table: CountTable) -> Self:
        return cls(class_count, table, table.by_class()).checked()

    def checked(self) -> Self:
        """Refuse sums that have overflowed."""
        # Python's floats overflow with no warning, and are quicker for a few classes.
        if not math.isfinite(sum(self.class_count.tolist(), sum(self.totals.tolist()))):
            raise BadValuesError(Problem.OVERFLOW)
        return self

    def of_columns(self, columns: Array) -> Self:
        """Return the counts as if there were only these columns."""
        table = self.table.take(Positions(None, columns))
        return self.of_table(self.class_count, table)

    def spread(self, classes: Array, n_classes: int) -> Self:
        table = self.table.ready_for(n_classes, self.table.n_columns)
        return type(self)(
            spread_rows(self.class_count, classes, n_classes),
            table.spread(classes, n_classes),
            spread_rows(self.totals, classes, n_classes),
        )

    def added(
        self, other: Self, at: Positions, edits: Edits, n_columns: int = 0
    ) -> Self:
        table = self.table
        if n_columns > table.n_columns or table.is_listed:
            n_columns = max(n_columns, table.n_columns)
            table = table.ready_for(len(self.totals), n_columns, other.table)
        return type(self)(
            COPYING.add(self.class_count, other.class_count, at.classes),
            table.added(other.table, at, edits, n_columns),
            COPYING.add(self.totals, other.totals, at.classes),
        ).checked()


def widened(values: Array, width: int) -> Array:
    """Return a copy whose last axis is filled up with zeros."""
    wider = np.zeros((*values.shape[:-1], width), values.dtype)
    wider[..., : values.shape[-1]] = values
    return wider
