"""The categorical distribution: tallies of levels, and the lookup term."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastnb._distributions.statistics import (
    Array,
    Positions,
    assigned,
    log_or_zero,
    refuse_overflow,
    spread_rows,
)
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem, Rows

MOST_LEVELS = 2**24
MOST_CELLS = 2**30
# What no code of CategoricalNB may be; other models read these as no evidence.
STRICT = Problem.MISSING | Problem.INFINITE | Problem.NEGATIVE | Problem.FRACTION

_SAMPLE_ROWS = 512


@dataclass(eq=False)
class Tallies:
    """The weight of each level, by class. ``cells`` has the columns' levels end to end.

    What a sparse row leaves out, or a missing value, is in no level's tally.
    """

    class_count: Array
    cells: Array
    n_levels: Array

    @classmethod
    def of(
        cls,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        n_threads: int | None,
        n_levels: Array,
        checks: int = 0,
    ) -> Self:
        """Tally known levels; skip other codes, but for those that ``checks`` names."""
        class_count, cells = simd.tally_levels(
            rows, codes, n_classes, weights, n_threads, n_levels, checks
        )
        refuse_overflow(class_count)
        return cls(class_count, cells, n_levels)

    @classmethod
    def of_codes(
        cls,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        n_threads: int | None,
    ) -> Self:
        """Tally codes from 0, with as many levels as each column turns out to need."""
        batch = rows, codes, n_classes, weights, n_threads
        if rows.n_rows > 4 * _SAMPLE_ROWS:
            # Room for twice the levels of the first rows mostly saves a pass.
            room = 2 * _levels_needed(rows, weights, n_threads, _SAMPLE_ROWS) + 2
            try:
                if room.sum() * n_classes < min(rows.n_values, MOST_LEVELS):
                    checks = STRICT | Problem.OUT_OF_RANGE
                    return cls.of(*batch, room.astype(np.int64), checks)._trimmed()
            except BadValuesError as error:
                if error.problem != Problem.OUT_OF_RANGE:
                    raise
        needed = _levels_needed(rows, weights, n_threads, rows.n_rows)
        return cls.of(*batch, checked_levels(needed, n_classes), STRICT)

    def _trimmed(self) -> Self:
        """Return the tallies without the levels above each column's highest."""
        starts = self.starts
        used = self.cells.any(axis=0) * np.arange(self.cells.shape[1])
        n_levels = np.maximum(np.maximum.reduceat(used, starts), starts) - starts + 1
        cells = self.cells.take(ranges(starts, n_levels), axis=1)
        return type(self)(self.class_count, cells, n_levels)

    @cached_property
    def starts(self) -> Array:
        """Where each column's levels begin."""
        return self.n_levels.cumsum() - self.n_levels

    def widened(self, n_levels: Array) -> Self:
        """Return the tallies with room for at least these numbers of levels."""
        if (n_levels <= self.n_levels).all():
            return self
        n_classes = len(self.class_count)
        n_levels = checked_levels(np.maximum(self.n_levels, n_levels), n_classes)
        wide = type(self)(
            self.class_count, np.zeros((n_classes, n_levels.sum())), n_levels
        )
        wide.cells[:, ranges(wide.starts, self.n_levels)] = self.cells
        return wide

    def plus(self, other: Self) -> Self:
        first, second = self.widened(other.n_levels), other.widened(self.n_levels)
        class_count = self.class_count + other.class_count
        refuse_overflow(class_count)
        return type(self)(class_count, first.cells + second.cells, first.n_levels)

    def spread(self, classes: Array, n_classes: int) -> Self:
        return type(self)(
            spread_rows(self.class_count, classes, n_classes),
            spread_rows(self.cells, classes, n_classes),
            self.n_levels,
        )

    def _in_cells(self, at: Positions) -> tuple[Any, ...]:
        if at.columns is not None:
            levels = ranges(self.starts[at.columns], self.n_levels[at.columns])
            at = Positions(at.classes, levels)
        return at.in_cells(self.cells)

    def take(self, at: Positions) -> Self:
        return type(self)(
            self.class_count[at.by_class],
            self.cells[self._in_cells(at)],
            self.n_levels if at.columns is None else self.n_levels[at.columns],
        )

    def assign(self, block: Self, at: Positions) -> None:
        columns = slice(None) if at.columns is None else at.columns
        wide = self
        if (block.n_levels > self.n_levels[columns]).any():
            wide = self.widened(assigned(self.n_levels.copy(), columns, block.n_levels))
        self.cells = assigned(wide.cells, wide._in_cells(at), block.cells)
        self.n_levels, self.starts = wide.n_levels, wide.starts
        self.class_count = assigned(self.class_count, at.by_class, block.class_count)

    def column_totals(self) -> Array:
        """Return the (classes, columns) weight that was tallied."""
        totals = np.zeros((len(self.cells), len(self.n_levels)))
        filled = self.n_levels > 0
        totals[:, filled] = np.add.reduceat(self.cells, self.starts[filled], axis=1)
        return totals

    def with_zeros(self) -> Self:
        """Return the tallies with every absent value counted as level 0."""
        absent = self.class_count[:, None] - self.column_totals()
        absent[absent < 1e-10 * self.class_count[:, None]] = 0  # sums in another order
        if not absent.any():
            return self
        cells = self.cells.copy()
        cells[:, self.starts] += absent
        return type(self)(self.class_count, cells, self.n_levels)

    def log_probabilities(self, alpha: float, n_threads: int | None) -> Array:
        """Return the table of a ``LookupTerm``: a row a level, then one of zeros."""
        normaliser = log_or_zero(self.column_totals() + alpha * self.n_levels)
        table = simd.new_table(self.cells.shape[1] + 1, len(self.cells))
        table[:-1] = simd.tabulate(self.cells, n_threads, log=True, by_feature=alpha)
        table[:-1] -= normaliser.T.repeat(self.n_levels, axis=0)
        return table

    def by_column(self, cells: Array) -> list[Array]:
        """Split an array shaped like ``cells`` into a view for each column."""
        ends = self.n_levels.cumsum().tolist()
        return [cells[:, a:b] for a, b in zip([0, *ends], ends, strict=False)]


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


def _levels_needed(
    rows: Rows, weights: Array | None, n_threads: int | None, n_rows: int
) -> Array:
    highest = simd.column_maxima(rows, weights, n_threads, n_rows)
    return np.floor(np.minimum(highest, 1e18)) + 1


def ranges(starts: Array, lengths: Array) -> Array:
    """Return the ranges with these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(
        starts - (lengths.cumsum() - lengths), lengths
    )
