"""One column's categories and their counts, which grow as new ones arrive."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastnb._inputs.categories import category_of, key_of
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._kernels.text import take_words
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.deferred import scaled_table, spread_table
from fastnb._statistics.protocol import COPYING, NOT_STORED, Positions, spread_rows
from fastnb._statistics.rounding import NotLearnedError, lowered, shrunk
from fastnb._typing import Array


@dataclass(eq=False)
class CategoryCounts:
    """The table has a column for each category, in order of first sight."""

    dictionary: Dictionary
    table: CountTable
    # The categories in order, if the column's dtype gave them one.
    order: list[Any] | None = None
    # At least the number that were forgotten. They keep their codes until ``kept``.
    n_forgotten: int = field(default=0, metadata=NOT_STORED)

    @cached_property
    def totals(self) -> Array:
        """Each class's sum over the categories. An update hands it on."""
        return self.table.by_class()

    def _with_totals(self, totals: Array) -> Self:
        self.totals = totals
        return self

    def spread(self, classes: Array, n_classes: int) -> Self:
        table = self.table.ready_for(n_classes, self.table.n_columns)
        spread = replace(self, table=spread_table(table, classes, n_classes))
        return spread._with_totals(spread_rows(self.totals, classes, n_classes))

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        dictionary, codes, size = edits.extend(self.dictionary, other.dictionary)
        totals = COPYING.add(self.totals, other.totals, at.classes)
        table = self.table.ready_for(self.table.n_classes, size, other.table)
        table = table.added(other.table, Positions(at.classes, codes), edits, size)
        order = max(self.order or [], other.order or [], key=len) or None
        n_forgotten = self.n_forgotten + other.n_forgotten
        return type(self)(dictionary, table, order, n_forgotten)._with_totals(totals)

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        if 2 * self.n_forgotten > len(self.dictionary):
            return self.kept(np.arange(self.table.n_classes)).removed(other, at, edits)
        used = other.table.by_column().nonzero()[0]  # a dtype may list others
        codes = self.dictionary.ids_of(other.dictionary)[0][used]
        taken = other.table.take(Positions(None, used))
        try:
            if codes.max(initial=-1) >= len(self.dictionary):
                raise NotLearnedError(None, codes.max())
            table = self.table.removed(taken, Positions(at.classes, codes), edits)
        except NotLearnedError as error:
            key = other.dictionary.key(used[codes == error.column][0])
            error.what = f"the category {category_of(key)!r}"
            raise
        return type(self)(
            self.dictionary if edits.in_place else self.dictionary.copy(),
            table,
            self.order,
            self.n_forgotten + int(self.table.emptied(taken, codes).sum()),
        )._with_totals(lowered(self.totals, other.totals, at.classes))

    def scaled(self, factors: Array) -> Self:
        scaled = replace(self, table=scaled_table(self.table, factors))
        return scaled._with_totals(shrunk(self.totals, factors))

    def kept(self, classes: Array) -> Self:
        table = self.table.kept(classes)
        if not self.n_forgotten:
            return type(self)(self.dictionary.copy(), table, self.order)
        codes = table.by_column().nonzero()[0]
        dictionary = take_words(self.dictionary, codes)
        order = [c for c in self.order or () if dictionary.find(key_of(c) or "") >= 0]
        table = table.kept(np.arange(len(classes)), codes)
        return type(self)(dictionary, table, order or None)
