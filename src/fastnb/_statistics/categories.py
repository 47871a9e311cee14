"""One column's categories and their counts, which grow as new ones arrive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._statistics.counts import CountTable
from fastnb._statistics.protocol import Positions
from fastnb._typing import Array


@dataclass(eq=False)
class CategoryCounts:
    """The table has a column for each category, in order of first sight."""

    dictionary: Dictionary
    table: CountTable
    # The categories in order, if the column's dtype gave them one.
    order: list[Any] | None = None

    def spread(self, classes: Array, n_classes: int) -> Self:
        table = self.table.ready_for(n_classes, self.table.n_columns)
        table = table.spread(classes, n_classes)
        return type(self)(self.dictionary.copy(), table, self.order)

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        dictionary, codes, size = edits.extend(self.dictionary, other.dictionary)
        at = Positions(at.classes, codes)
        table = self.table.ready_for(self.table.n_classes, size, other.table)
        table = table.added(other.table, at, edits, size)
        order = max(self.order or [], other.order or [], key=len)
        return type(self)(dictionary, table, order or None)
