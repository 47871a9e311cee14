"""Counts of category codes, for many columns at once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem, Rows
from fastnb._statistics.counts import CountTable, ListTable, sums_to_lists
from fastnb._statistics.protocol import (
    COPYING,
    Grouping,
    Positions,
    refuse_overflow,
    spread_rows,
)
from fastnb._typing import Array

MOST_LEVELS = 2**24
# Categories times classes, over all columns. Their counts then take 2 GiB, and a fit
# and a prediction about four times that.
MOST_CELLS = 2**28
# What no code of CategoricalNB may be; other models read these as no evidence.
STRICT = Problem.MISSING | Problem.INFINITE | Problem.NEGATIVE | Problem.FRACTION

_SAMPLE_ROWS = 512


@dataclass(eq=False)
class Tallies:
    """The weight of each level, by class. The table has the columns' levels end to end.

    What a sparse row leaves out, or a missing value, is in no level's tally.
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
    def of_codes(cls, rows: Rows, grouping: Grouping) -> Self:
        """Tally codes from 0, with as many levels as each column turns out to need."""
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
        return cls.of(rows, grouping, n_levels, STRICT)

    def _trimmed(self) -> Self:
        """Return the tallies without the levels above each column's highest."""
        starts = self.starts
        used = (self.table.by_column() > 0) * np.arange(self.table.n_columns)
        n_levels = np.maximum(np.maximum.reduceat(used, starts), starts) - starts + 1
        cells = self.table.dense().take(ranges(starts, n_levels), axis=1)
        return type(self)(self.class_count, CountTable(cells), n_levels)

    @property
    def starts(self) -> Array:
        """Where each column's levels begin."""
        return self.n_levels.cumsum() - self.n_levels

    def widened(self, n_levels: Array) -> Self:
        """Return the tallies with room for at least these numbers of levels."""
        if (n_levels <= self.n_levels).all():
            return self
        n_classes = len(self.class_count)
        n_levels = checked_levels(np.maximum(self.n_levels, n_levels), n_classes)
        cells = np.zeros((n_classes, n_levels.sum()))
        kept = ranges(n_levels.cumsum() - n_levels, self.n_levels)
        cells[:, kept] = self.table.dense()
        return type(self)(self.class_count, CountTable(cells), n_levels)

    def spread(self, classes: Array, n_classes: int) -> Self:
        return type(self)(
            spread_rows(self.class_count, classes, n_classes),
            n_levels=checked_levels(self.n_levels, n_classes),
            table=self.table.spread(classes, n_classes),
        )

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        class_count = COPYING.add(self.class_count, other.class_count, at.classes)
        refuse_overflow(class_count)
        wide, levels = self, None
        if at.columns is not None or (other.n_levels != self.n_levels).any():
            columns = slice(None) if at.columns is None else at.columns
            needed = self.n_levels.copy()
            needed[columns] = other.n_levels
            wide = self.widened(needed)
            levels = ranges(wide.starts[columns], other.n_levels)
        table = wide.table.added(other.table, Positions(at.classes, levels), edits)
        return type(self)(class_count, table, wide.n_levels)

    def column_totals(self) -> Array:
        """Return the (classes, columns) weight that was tallied."""
        totals = np.zeros((len(self.class_count), len(self.n_levels)))
        filled = self.n_levels > 0
        starts = self.starts[filled]
        totals[:, filled] = np.add.reduceat(self.table.dense(), starts, axis=1)
        return totals

    def with_zeros(self) -> Self:
        """Return the tallies with every absent value counted as level 0."""
        absent = self.class_count[:, None] - self.column_totals()
        absent[absent < 1e-10 * self.class_count[:, None]] = 0  # only rounding
        if not absent.any():
            return self
        at = Positions(None, self.starts)
        table = self.table.added(CountTable(absent), at, COPYING)
        return type(self)(self.class_count, table, self.n_levels)

    def by_column(self, cells: Array) -> list[Array]:
        """Split a (classes, levels) array into a view for each column."""
        ends = self.n_levels.cumsum().tolist()
        return [cells[:, a:b] for a, b in zip([0, *ends], ends, strict=False)]

    def tables(self) -> list[CountTable]:
        """Return a table of its own for each column."""
        return [CountTable(own.copy()) for own in self.by_column(self.table.dense())]


def tally_columns(
    columns: list[Array], grouping: Grouping, n_levels: list[int]
) -> tuple[Array, list[CountTable]]:
    """Return each class's weight, and a table for each column of codes."""
    n_classes, n_rows = grouping.n_classes, len(grouping.codes)
    listed = [sums_to_lists(n_classes, n, n_rows) for n in n_levels]
    tallies = Tallies.of(simd.Dense(columns), grouping, np.where(listed, 0, n_levels))
    tables = tallies.tables()
    for j in np.flatnonzero(listed).tolist():
        known = (columns[j] >= 0) & (columns[j] < n_levels[j])
        codes, ends = columns[j][known], np.append(0, known.cumsum())
        ones = np.broadcast_to(1.0, len(codes))
        rows = simd.Sparse(ones, codes, ends, n_rows, n_levels[j])
        tables[j] = ListTable(simd.sum_lists(rows, *grouping)[1]).settled()
    return tallies.class_count, tables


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
