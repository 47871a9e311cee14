"""Counts of category codes, for many columns at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.cells import copy_dense
from fastnb._kernels.edits import Edits
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem, Rows
from fastnb._statistics.count_tables import (
    TINY_CELLS,
    CountTable,
    ListTable,
    TokenTable,
    ones_at,
    suits_lists,
    sums_to_lists,
)
from fastnb._statistics.deferred import scaled_table
from fastnb._statistics.protocol import (
    COPYING,
    Grouping,
    Positions,
    refuse_overflow,
    spread_rows,
)
from fastnb._statistics.rounding import NotLearnedError, lowered, refuse, shrunk
from fastnb._typing import Array

MOST_LEVELS = 2**24
# Categories times classes, over all columns. Their counts then take 2 GiB, and a fit
# and a prediction about four times that.
MOST_CELLS = 2**28
# What no code of CategoricalNB may be; other models read these as no evidence.
STRICT = Problem.MISSING | Problem.INFINITE | Problem.NEGATIVE | Problem.FRACTION

_SAMPLE_ROWS, _FEW_ROWS = 512, 8


@dataclass(eq=False)
class Tallies:
    """The weight of each level, by class. The table has the columns' levels end to end.

    What a sparse row leaves out, or a missing value, is in no level's tally. After an
    update, a column's levels may be followed by room for more, until it is ``packed``.
    """

    class_count: Array
    table: CountTable
    n_levels: Array

    @classmethod
    def of(
        cls,
        rows: Rows,
        grouping: Grouping,
        n_levels: Array,
        checks: int = 0,
        tops: Array | None = None,
    ) -> Self:
        """Tally known levels; skip other codes, but for those that ``checks`` names.

        With each level's ``tops``, the rows hold numbers, and the levels are bins.
        """
        class_count, cells = simd.tally_levels(rows, *grouping, n_levels, checks, tops)
        refuse_overflow(class_count)
        return cls(class_count, CountTable(cells), n_levels)

    @classmethod
    def of_codes(cls, rows: Rows, grouping: Grouping, to_add: bool = False) -> Tallies:
        """Tally codes from 0, with as many levels as each column turns out to need.

        Tallies that are only ``to_add`` to others need no place for every level.
        """
        if rows.n_rows > 4 * _SAMPLE_ROWS:
            # Room for twice the levels of the first rows mostly saves a pass.
            room = 2 * _levels_needed(rows, grouping, _SAMPLE_ROWS) + 2
            try:
                if room.sum() * grouping.n_classes < min(rows.n_values, MOST_LEVELS):
                    checks = STRICT | Problem.OUT_OF_RANGE
                    roomy = cls.of(rows, grouping, room.astype(np.int64), checks)
                    return roomy._trimmed()
            except BadValuesError as error:
                if error.problem != Problem.OUT_OF_RANGE:
                    raise
        needed = _levels_needed(rows, grouping, rows.n_rows)
        n_levels = checked_levels(needed, grouping.n_classes)
        n_classes, width = grouping.n_classes, int(n_levels.sum())
        is_few = to_add and n_classes * width > 8 * rows.n_values + TINY_CELLS // 4
        is_listed = suits_lists(n_classes, width, rows.n_values)
        if (is_few or is_listed) and (levels := _levels_in(rows, n_levels)) is not None:
            return (_Few.of_levels if is_few else _listed)(levels, grouping, n_levels)
        return cls.of(rows, grouping, n_levels, STRICT)

    def _trimmed(self) -> Self:
        """Return the tallies without the levels above each column's highest."""
        starts = self.starts
        used = (self.table.by_column() > 0) * np.arange(self.table.n_columns)
        n_levels = np.maximum(np.maximum.reduceat(used, starts), starts) - starts + 1
        cells = self.table.dense().take(ranges(starts, n_levels), axis=1)
        return type(self)(self.class_count, CountTable(cells), n_levels)

    @cached_property
    def starts(self) -> Array:
        """Where each column's levels begin."""
        return self.n_levels.cumsum() - self.n_levels

    @cached_property
    def totals(self) -> Array:
        """The (classes, columns) weight that was tallied. An update hands it on."""
        totals = np.zeros((len(self.class_count), len(self.n_levels)))
        if self.table.is_listed:
            counts, classes, levels = self.table.entries()
            np.add.at(totals, (classes, self.owners(levels)), counts)
        else:
            filled = self.n_levels > 0
            starts = self.starts[filled]
            totals[:, filled] = np.add.reduceat(self.table.dense(), starts, axis=1)
        return totals

    def owners(self, levels: Array) -> Array:
        """Return the column of each of the table's levels."""
        return self.starts.searchsorted(levels, "right") - 1

    def _levels_from(self, starts: Array) -> Array:
        """Return where the table's levels go, if the columns begin at ``starts``."""
        return ranges(starts, self.n_levels)

    def _with(self, starts: Array, totals: Array | None = None) -> Self:
        self.starts = starts
        if totals is not None:
            self.totals = totals
        return self

    def packed(self) -> Tallies:
        """Return the tallies with no room between the columns."""
        if self.table.n_columns == self.n_levels.sum():
            return self
        table = self.table.take(Positions(None, self._levels_from(self.starts)))
        return Tallies(self.class_count, table, self.n_levels)

    def widened(self, n_levels: Array, spare: bool = False) -> Tallies:
        """Return them with at least these numbers of levels, and any ``spare`` room."""
        own = self if spare else self.packed()
        if (n_levels <= own.n_levels).all():
            return own
        n_levels = checked_levels(
            np.maximum(own.n_levels, n_levels), len(self.class_count)
        )
        table, starts = own.table, own.starts
        room = np.append(starts[1:], table.n_columns) - starts
        if (n_levels > room).any():
            # Half as much again makes a new code cost the same in a table of any size.
            room = np.where(n_levels > room, n_levels + spare * (n_levels // 2), room)
            starts, own = room.cumsum() - room, own.packed()
            table = own.table.spaced(own._levels_from(starts), int(room.sum()))
        wide = Tallies(self.class_count, table, n_levels)
        return wide._with(starts, vars(self).get("totals"))

    def spread(self, classes: Array, n_classes: int) -> Tallies:
        n_levels = checked_levels(self.n_levels, n_classes)
        table = self.packed().table.ready_for(n_classes, int(n_levels.sum()))
        class_count = spread_rows(self.class_count, classes, n_classes)
        return Tallies(class_count, table.spread(classes, n_classes), n_levels)

    def added(self, other: Tallies, at: Positions, edits: Edits) -> Tallies:
        class_count = COPYING.add(self.class_count, other.class_count, at.classes)
        refuse_overflow(class_count)
        columns = slice(None) if at.columns is None else at.columns
        if type(other) is Tallies:
            other = other.packed()
        needed = self.n_levels.copy()
        needed[columns] = other.n_levels
        wide, levels = self.widened(needed, edits.in_place), None
        if at.columns is not None or other.table.n_columns != wide.table.n_columns:
            levels = other._levels_from(wide.starts[columns])
        table = wide.table.ready_for(
            len(class_count), wide.table.n_columns, other.table
        )
        table = table.added(other.table, Positions(at.classes, levels), edits)
        totals = vars(self).get("totals")
        if totals is not None:
            totals = COPYING.add(totals, other.totals, *at)
        return Tallies(class_count, table, wide.n_levels)._with(wide.starts, totals)

    def removed(self, other: Tallies, at: Positions, edits: Edits) -> Tallies:
        if at.columns is not None:
            shape = len(other.class_count), len(self.n_levels)
            n_levels = np.ones_like(self.n_levels)
            none = Tallies(np.zeros(shape[0]), CountTable(np.zeros(shape)), n_levels)
            other = none.added(other, Positions(None, at.columns), COPYING)
        own, other = self.with_zeros(), other.with_zeros()
        class_count = lowered(own.class_count, other.class_count, at.classes)
        refuse(other.n_levels > own.n_levels, None, np.arange(len(own.n_levels)))
        levels = other._levels_from(own.starts)
        try:
            table = own.table.removed(other.table, Positions(at.classes, levels), edits)
        except NotLearnedError as error:
            error.column = int(own.owners(level := np.array(error.column)))
            error.what = f"the code {level - own.starts[error.column]}"
            raise
        n_levels = own._levels_without(levels[own.table.emptied(other.table, levels)])
        totals = np.broadcast_to(class_count[:, None], own.totals.shape)
        return Tallies(class_count, table, n_levels)._with(own.starts, totals)

    def _levels_without(self, gone: Array) -> Array:
        """Return the numbers of levels, each up to the highest that is still in use."""
        n_levels, stops = self.n_levels.copy(), self.starts + self.n_levels
        for j in np.isin(stops - 1, gone).nonzero()[0].tolist():
            start, stop, step, used = self.starts[j], stops[j], 64, gone[:0]
            while stop > start and not len(used):
                levels = np.arange(max(start, stop - step), stop)
                is_used = self.table.take(Positions(None, levels)).by_column() > 0
                used = levels[is_used & ~np.isin(levels, gone)]
                stop, step = levels[0], 4 * step
            n_levels[j] = used.max(initial=start) - start + 1
        return n_levels

    def scaled(self, factors: Array) -> Tallies:
        table = scaled_table(self.table, factors)
        scaled = Tallies(self.class_count * factors, table, self.n_levels)
        return scaled._with(self.starts, shrunk(self.totals, factors[:, None]))

    def kept(self, classes: Array) -> Tallies:
        table = self.packed().table.kept(classes)
        return Tallies(self.class_count[classes], table, self.n_levels)

    def absent(self) -> Array:
        """Return the (classes, columns) weight of the rows that were in no tally."""
        absent = self.class_count[:, None] - self.totals
        absent[absent < 1e-10 * self.class_count[:, None]] = 0  # only rounding
        return absent

    def with_zeros(self) -> Tallies:
        """Return the tallies with every absent value counted as level 0."""
        if not (absent := self.absent()).any():
            return self
        at = Positions(None, self.starts)
        table = self.table.added(CountTable(absent), at, COPYING)
        return Tallies(self.class_count, table, self.n_levels)._with(self.starts)

    def completed(self, fewest: Array) -> Tallies:
        """Return them packed, ``with_zeros``, and with at least so many levels."""
        own = self.packed()
        # Totals that updates handed on would differ in rounding from a loaded model's.
        return (
            Tallies(own.class_count, own.table, own.n_levels)
            .with_zeros()
            .widened(fewest)
        )

    def by_column(self, cells: Array) -> list[Array]:
        """Split a (classes, levels) array into a view for each column."""
        ends = self.n_levels.cumsum().tolist()
        return [cells[:, a:b] for a, b in zip([0, *ends], ends, strict=False)]

    def tables(self) -> list[CountTable]:
        """Return a table of its own for each column."""
        return list(map(CountTable.with_room, self.by_column(self.table.dense())))


class _Few(Tallies):
    """The tallies of a small batch, whose table has only the levels that occur."""

    _levels: Array

    @classmethod
    def of_levels(cls, levels: Array, grouping: Grouping, n_levels: Array) -> Tallies:
        codes, n_classes, weights, _ = grouping
        weights = np.ones(len(codes)) if weights is None else weights
        used, places = np.unique(levels[weights > 0], return_inverse=True)
        ends = (weights > 0).cumsum() * len(n_levels)
        tokens = places.ravel().astype(np.int32), ends, codes, weights
        class_count = np.bincount(codes, weights, n_classes)
        few = cls(class_count, TokenTable(*tokens, n_classes, len(used)), n_levels)
        few._levels = used
        few.totals = class_count[:, None].repeat(len(n_levels), axis=1)
        return few

    def _levels_from(self, starts: Array) -> Array:
        return self._levels + (starts - self.starts)[self.owners(self._levels)]

    def packed(self) -> Tallies:
        table = self.table.spaced(self._levels, int(self.n_levels.sum()))
        return Tallies(self.class_count, table, self.n_levels)


def _levels_in(rows: Rows, n_levels: Array) -> Array | None:
    """Return each cell's place among all levels; None if the kernel must judge it."""
    if rows.sparse:
        return None
    codes = copy_dense(rows, 0, rows.n_rows)
    if not ((codes >= 0) & (codes < n_levels) & (codes == codes.round())).all():
        return None
    return codes.astype(np.intp) + (n_levels.cumsum() - n_levels)


def _listed(levels: Array, grouping: Grouping, n_levels: Array) -> Tallies:
    ends = np.arange(len(levels) + 1) * len(n_levels)
    rows = ones_at(levels.ravel(), ends, int(n_levels.sum()))
    class_count, lists = simd.sum_lists(rows, *grouping)
    refuse_overflow(class_count)
    return Tallies(class_count, ListTable(lists), n_levels)


def tally_columns(
    columns: list[Array], grouping: Grouping, n_levels: list[int]
) -> tuple[Array, list[CountTable]]:
    """Return each class's weight, and a table for each column of codes."""
    n_classes, n_rows = grouping.n_classes, len(grouping.codes)
    listed = [sums_to_lists(n_classes, n, n_rows) for n in n_levels]
    if n_rows <= _FEW_ROWS and not any(listed):
        return _tally_few(columns, grouping, n_levels)
    tallies = Tallies.of(simd.Dense(columns), grouping, np.where(listed, 0, n_levels))
    tables = tallies.tables()
    for j in np.flatnonzero(listed).tolist():
        known = (columns[j] >= 0) & (columns[j] < n_levels[j])
        codes, ends = columns[j][known], np.append(0, known.cumsum())
        rows = ones_at(codes, ends, n_levels[j])
        tables[j] = ListTable(simd.sum_lists(rows, *grouping)[1]).settled()
    return tallies.class_count, tables


def _tally_few(
    columns: list[Array], grouping: Grouping, n_levels: list[int]
) -> tuple[Array, list[CountTable]]:
    """Tally so few rows in less time than it takes to prepare a kernel."""
    codes, n_classes, weights, _ = grouping
    amounts = [1.0] * len(codes) if weights is None else weights.tolist()
    rows = list(zip(codes.tolist(), amounts, strict=True))
    refuse_overflow(class_count := np.bincount(codes, amounts, n_classes))
    tables = []
    for column, width in zip(columns, n_levels, strict=True):
        cells = np.zeros((n_classes, width))
        for (code, weight), level in zip(rows, column.tolist(), strict=True):
            if 0 <= level < width:
                cells[code, int(level)] += weight
        tables.append(CountTable(cells))
    return class_count, tables


def checked_levels(n_levels: Array, n_classes: int) -> Array:
    """Return the numbers of levels as integers, if they are within the limits."""
    most = n_levels.max(initial=0)
    if most > MOST_LEVELS or n_levels.sum(dtype=float) * n_classes > MOST_CELLS:
        raise ValueError(
            f"Too many categories: column {n_levels.argmax()} needs {most:.0f}. The "
            f"limits are {MOST_LEVELS} in a column, and {MOST_CELLS} over all columns "
            "and classes. fastnb.NaiveBayes keeps only the categories that occur."
        )
    return n_levels.astype(np.int64)


def _levels_needed(rows: Rows, grouping: Grouping, n_rows: int) -> Array:
    highest = simd.column_maxima(rows, grouping.weights, grouping.n_threads, n_rows)
    return np.floor(np.minimum(highest, 1e18)) + 1


def ranges(starts: Array, lengths: Array) -> Array:
    """Return the ranges with these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(
        starts - (lengths.cumsum() - lengths), lengths
    )
