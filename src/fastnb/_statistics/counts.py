"""The statistics of the count models: sums by class and column."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem, Rows
from fastnb._kernels.small import total
from fastnb._statistics.count_tables import (
    MODEST_CELLS,
    CountTable,
    ListTable,
    sums_to_lists,
)
from fastnb._statistics.deferred import scaled_table, spread_table
from fastnb._statistics.protocol import COPYING, Grouping, Positions, spread_rows
from fastnb._statistics.rounding import SHORTFALL, lowered, most_left, refuse, shrunk
from fastnb._typing import Array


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
        modest: int = MODEST_CELLS,
    ) -> Self:
        """Sum the values, or count those above a ``threshold``."""
        shape = grouping.n_classes, rows.n_columns
        if rows.sparse and sums_to_lists(*shape, rows.n_values, modest):
            class_count, lists = simd.sum_lists(rows, *grouping, threshold, signed)
            return cls.of_table(class_count, ListTable(lists).settled())
        class_count, cells = simd.sum_columns(rows, *grouping, threshold, signed)
        return cls.of_table(class_count, CountTable(cells))

    @classmethod
    def of_table(cls, class_count: Array, table: CountTable) -> Self:
        return cls(class_count, table, table.by_class()).checked()

    def checked(self) -> Self:
        """Refuse sums that have overflowed."""
        if not math.isfinite(total(self.class_count) + total(self.totals)):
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
            spread_table(table, classes, n_classes),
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

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        class_count = lowered(self.class_count, other.class_count, at.classes)
        table = self.table.removed(other.table, at, edits)
        totals = lowered(self.totals, other.totals, at.classes)
        is_left = (class_count == 0) & (totals > SHORTFALL * self.totals)
        refuse(is_left, np.arange(len(totals)))
        return type(self)(class_count, table, totals * (class_count > 0))

    def check_presence(self, other: Self, at: Positions, slack: float = 0) -> None:
        """Refuse to remove rows if a column would be in more than a class keeps."""
        most = lowered(self.class_count, other.class_count, at.classes)
        most = most_left(self.class_count, most) + slack
        classes, columns = self.table.above(most)
        # Those cells are few, and must be among the ones that the rows lower.
        own = _among(at.classes, classes), _among(at.columns, columns)
        refuse((own[0] < 0) | (own[1] < 0), classes, columns)
        rest = self.table.at(classes, columns) * (1 - SHORTFALL) - other.table.at(*own)
        refuse(rest > most[classes], classes, columns)

    def scaled(self, factors: Array) -> Self:
        table = scaled_table(self.table, factors)
        return type(self)(
            self.class_count * factors, table, shrunk(self.totals, factors)
        )

    def kept(self, classes: Array, columns: Array | None = None) -> Self:
        """As for any statistics, and perhaps for only some columns."""
        return self.of_table(
            self.class_count[classes], self.table.kept(classes, columns)
        )


def _among(some: Array | None, wanted: Array) -> Array:
    """Return where each of ``wanted`` is among ``some`` positions, or -1."""
    if some is None:
        return wanted
    places = np.full(max(some.max(initial=0), wanted.max(initial=0)) + 1, -1)
    places[some] = np.arange(len(some))
    return places[wanted]
