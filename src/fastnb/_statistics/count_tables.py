"""Tables of counts by class and column: of features, words or categories."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
from fastnb._kernels.lists import MOST_CLASSES, Lists, from_dense, from_entries
from fastnb._kernels.small import row_sums
from fastnb._statistics.protocol import COPYING, EVERYWHERE, Positions
from fastnb._statistics.rounding import remainder, shrunk
from fastnb._typing import Array

# A table with fewer cells is always an array: lists would save too little.
FEW_CELLS = 1 << 20
# Up to this many, an array is quicker to fill than lists that may prove as large.
MODEST_CELLS = 1 << 23
# The matrix models score from a table of up to this many weights, 256 MiB, however
# their counts are stored: unlike lists, it suits dense rows and screening.
MOST_TABULATED = 1 << 25
# Up to this many cells, copying a table costs no more than the rest of an update.
TINY_CELLS = 1 << 14
BLOCK_ENTRIES = 1 << 15
_FEW_SUMMED = 1 << 10


def suits_lists(n_classes: int, n_columns: int, n_entries: int, gain: int = 4) -> bool:
    """Say whether lists of this many non-zeros are ``gain`` times the smaller."""
    n_cells = n_classes * n_columns
    return (
        n_cells >= FEW_CELLS
        and gain * (12 * n_entries + 8 * n_columns) <= 8 * n_cells
        and n_classes <= MOST_CLASSES
    )


def sums_to_lists(
    n_classes: int, n_columns: int, n_values: int, modest: int = MODEST_CELLS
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

    def __init__(
        self, cells: Array, n_columns: int | None = None, n_classes: int | None = None
    ) -> None:
        # The other cells are zeros, kept for columns and classes still to come.
        self._cells = cells
        self.n_columns = cells.shape[1] if n_columns is None else n_columns
        self.n_classes = len(cells) if n_classes is None else n_classes

    @classmethod
    def with_room(cls, cells: Array) -> CountTable:
        """Return a copy that can take some more columns and classes where it is."""
        if cells.size <= TINY_CELLS:
            return cls(cells.copy())
        n_classes, n_columns = cells.shape
        roomy = _zeros_with_room(n_classes, n_columns + n_columns // 16)
        roomy[:n_classes, :n_columns] = cells
        return cls(roomy, n_columns, n_classes)

    @property
    def nbytes(self) -> int:
        return self._cells[: self.n_classes].nbytes

    @property
    def size(self) -> int:
        """About how many numbers a pass over the table reads."""
        return self.n_classes * self.n_columns

    def dense(self) -> Array:
        """Return a (classes, columns) array, to be read before the next update."""
        return self._cells[: self.n_classes, : self.n_columns]

    def reader(self, *arrangement: Any) -> simd.CountReader:
        """Return the table as a kernel reads it, until the next update."""
        return simd.CountReader(self.dense(), *arrangement)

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

    def above(self, limits: Array) -> tuple[Array, ...]:
        """Return the class and the column of each count above its class's limit."""
        return (self.dense() > limits[:, None]).nonzero()

    def settled(self) -> CountTable:
        """Return the table in the storage that suits it."""
        shape = self.n_classes, self.n_columns
        if math.prod(shape) > MODEST_CELLS and suits_lists(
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

    def copy(self) -> CountTable:
        """Return a table that no update of this one changes."""
        return CountTable(self.dense().copy())

    def by_class(self) -> Array:
        """Return each class's sum over the columns."""
        if self.n_classes * self.n_columns <= _FEW_SUMMED:
            return row_sums(self.dense())
        with np.errstate(over="ignore", invalid="ignore"):  # callers check the sums
            return self.dense().sum(axis=1)

    def by_column(self) -> Array:
        """Return each column's sum over the classes, added in their order."""
        cells = self.dense()
        if cells.strides[0] > cells.strides[1] and self.n_columns > 1:
            return cells.sum(axis=0)
        return cells.cumsum(axis=0)[-1]  # here ``sum`` would add pairwise

    def sums_of(self, columns: Array) -> Array:
        """As ``by_column()[columns]``, at the cost of those columns."""
        distinct, places = np.unique(columns, return_inverse=True)
        sums = self.take(Positions(None, distinct)).by_column()
        return sums[places.reshape(columns.shape)]

    def tabulate(self, n_threads: int | None, **how: Any) -> Array:
        """Return a (columns, classes) table for a term; see ``simd.tabulate``."""
        return simd.tabulate(self.dense(), n_threads, **how)

    def spread(self, classes: Array, n_classes: int) -> CountTable:
        """Return a copy with its classes at these positions among ``n_classes``."""
        cells = _zeros_with_room(n_classes, self._cells.shape[1])
        cells[classes, : self.n_columns] = self.dense()
        return CountTable(cells, self.n_columns, n_classes)

    def spaced(self, columns: Array, n_columns: int) -> CountTable:
        """Return a copy with its columns at these rising positions among more."""
        cells = np.zeros((self.n_classes, n_columns))
        cells[:, columns] = self.dense()
        return CountTable(cells)

    def with_classes(self, n_classes: int) -> CountTable | None:
        """Return the same table with more classes after its own, if it has room."""
        has_room = n_classes <= len(self._cells)
        return CountTable(self._cells, self.n_columns, n_classes) if has_room else None

    def scaled(self, factors: Array) -> CountTable:
        """Return a copy with each class's counts multiplied."""
        return CountTable(shrunk(self.dense(), factors[:, None]))

    def kept(self, classes: Array, columns: Array | None = None) -> CountTable:
        """Return a copy of some classes and columns, both rising."""
        return CountTable(Positions(classes, columns).pick(self.dense())).settled()

    def added(
        self, other: CountTable, at: Positions, edits: Edits, n_columns: int = 0
    ) -> CountTable:
        """As for any statistics. The table grows to ``n_columns`` if that is more."""
        cells, n_columns = self._cells, max(n_columns, self.n_columns)
        if is_new := n_columns > cells.shape[1]:
            # Spare columns make a new one cost the same in a table of any size.
            spare = self.n_columns // 2 if edits.in_place else 0
            cells = _zeros_with_room(self.n_classes, n_columns + spare)
            cells[: self.n_classes, : self.n_columns] = self.dense()
        elif not edits.in_place:
            cells = cells[: self.n_classes, :n_columns]
        cells = other._add_to(cells, at, edits, is_new)
        return CountTable(cells, n_columns, self.n_classes)

    def removed(self, other: CountTable, at: Positions, edits: Edits) -> CountTable:
        def change(taken: Array, classes: Array, columns: Array) -> Array:
            counts = self.at(*(cells := at.located(classes, columns)))
            return -np.where(remainder(counts, taken, *cells) > 0, taken, counts)

        changes = ListTable(other.lists().mapped(change, BLOCK_ENTRIES))
        return self.added(changes, at, edits)

    def emptied(self, other: CountTable, columns: Array) -> Array:
        """Say which of these columns removing ``other`` leaves with nothing."""
        sums = self.take(Positions(None, columns)).by_column()
        return remainder(sums, other.by_column(), None, columns) == 0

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
        self._lists = lists
        self.n_classes, self.n_columns = lists.n_classes, lists.n_columns

    @property
    def nbytes(self) -> int:
        return self._lists.nbytes

    @property
    def size(self) -> int:
        return self.count_entries() + self.n_columns

    def reader(self, *arrangement: Any) -> simd.CountReader:
        return simd.CountReader(self._lists, *arrangement)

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

    def above(self, limits: Array) -> tuple[Array, ...]:
        return self._lists.above(limits)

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

    def copy(self) -> CountTable:
        return ListTable(self._lists.take(None))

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

    def spaced(self, columns: Array, n_columns: int) -> CountTable:
        own, classes, counts = self._lists.entries()
        lengths = np.zeros(n_columns, own.dtype)
        lengths[columns] = own
        return ListTable(from_entries(self.n_classes, lengths, classes, counts))

    def with_classes(self, n_classes: int) -> CountTable | None:
        return ListTable(self._lists.with_classes(n_classes))

    def scaled(self, factors: Array) -> CountTable:
        def product(counts: Array, classes: Array, columns: Array) -> Array:
            return np.copysign(shrunk(abs(counts), factors[classes]), counts)

        return ListTable(self._lists.mapped(product, BLOCK_ENTRIES))

    def kept(self, classes: Array, columns: Array | None = None) -> CountTable:
        counts, codes, places = (own := self.take(Positions(None, columns))).entries()
        numbers = np.full(self.n_classes, -1, np.int32)
        numbers[classes] = np.arange(len(classes))
        stays = (codes := numbers[codes]) >= 0
        lengths = np.bincount(places[stays], minlength=own.n_columns)
        lists = from_entries(len(classes), lengths, codes[stays], counts[stays])
        return ListTable(lists).settled()

    def added(
        self, other: CountTable, at: Positions, edits: Edits, n_columns: int = 0
    ) -> CountTable:
        return ListTable(self._lists.added(other.lists(), *at, n_columns, edits))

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
        self._tokens, (self.n_classes, self.n_columns) = tokens, tokens[-2:]

    @cached_property
    def _cells(self) -> Array:  # type: ignore[override]
        return self._add_to(np.zeros(self._tokens[-2:]), EVERYWHERE, COPYING, True)

    def _add_to(self, cells: Array, at: Positions, edits: Edits, own: bool) -> Array:
        return edits.add_tokens(cells, self._tokens, *at, own)


def ones_at(columns: Array, starts: Array, n_columns: int) -> simd.Sparse:
    """Return sparse rows that have a 1 for each token or code, to sum into lists."""
    ones = np.broadcast_to(1.0, len(columns))
    return simd.Sparse(ones, columns, starts, len(starts) - 1, n_columns)


def _zeros_with_room(n_classes: int, n_columns: int) -> Array:
    """Return spare rows too, which take no memory until they are written."""
    is_tiny = n_classes * n_columns <= TINY_CELLS
    return np.zeros((n_classes + (0 if is_tiny else n_classes // 4 + 2), n_columns))


def widened(values: Array, width: int) -> Array:
    """Return a copy whose last axis is filled up with zeros."""
    wider = np.zeros((*values.shape[:-1], width), values.dtype)
    wider[..., : values.shape[-1]] = values
    return wider
