"""Tables of counts by class and column: of features, words or categories."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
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


class CountTable:
    """A count for each class and column. Only this class knows how they are stored."""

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
        return edits.add(cells, self.dense(), *at, own)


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
    ) -> Self:
        """Sum the values, or count those above a ``threshold``."""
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
        return type(self)(
            spread_rows(self.class_count, classes, n_classes),
            self.table.spread(classes, n_classes),
            spread_rows(self.totals, classes, n_classes),
        )

    def added(
        self, other: Self, at: Positions, edits: Edits, n_columns: int = 0
    ) -> Self:
        return type(self)(
            COPYING.add(self.class_count, other.class_count, at.classes),
            self.table.added(other.table, at, edits, n_columns),
            COPYING.add(self.totals, other.totals, at.classes),
        ).checked()


def widened(values: Array, width: int) -> Array:
    """Return a copy whose last axis is filled up with zeros."""
    wider = np.zeros((*values.shape[:-1], width), values.dtype)
    wider[..., : values.shape[-1]] = values
    return wider
