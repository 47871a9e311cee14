"""Weights for counts that are mostly zeros, without a table of every weight.

A ``Formula`` gives the weight of any count. Scoring keeps only how each non-zero's
weight differs from that of a zero (Puurula, 2012); inspection works out what it shows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.lists import Lists
from fastnb._statistics.count_tables import BLOCK_ENTRIES, CountTable, ListTable
from fastnb._statistics.protocol import Positions
from fastnb._typing import Array

# From counts, their classes and their columns, which broadcast together, to weights.
Formula: TypeAlias = Callable[[Any, Array, Array], Array]

# The kernels' logarithm, so that a weight has the same bits wherever it is worked out.
log = simd.logs_of
# The most cells that listed counts are expanded to unasked: 2 GiB a table.
MOST_EXPANDED = 1 << 28


def least_full(n_classes: int) -> int:
    """Return the fewest entries for which a full column is quicker than a list."""
    return 1 + n_classes // 5


def corrections(counts: CountTable, formula: Formula) -> Lists:
    """Return, for each non-zero count, its weight less that of a zero."""

    def difference(values: Array, classes: Array, columns: Array) -> Array:
        return formula(values, classes, columns) - formula(0.0, classes, columns)

    return counts.lists().mapped(
        difference, BLOCK_ENTRIES, least_full(counts.n_classes)
    )


def class_sums(counts: CountTable, formula: Formula) -> Array:
    """Return each class's sum of weights, for a formula that ignores the column."""
    classes = np.arange(counts.n_classes)
    of_zeros = counts.n_columns * formula(0.0, classes, np.zeros(1, np.intp))
    return of_zeros + ListTable(corrections(counts, formula)).by_class()


def check_expansion(n_classes: int, n_columns: int, cause: str) -> None:
    """Refuse to expand listed counts into a table that may not fit in memory."""
    if n_classes * n_columns > MOST_EXPANDED:
        raise MemoryError(
            f"With {cause}, this model needs a weight for each of {n_classes:,} "
            f"classes and {n_columns:,} features: {n_classes * n_columns / 2**27:,.1f} "
            "GiB. The limit is 2 GiB. Without it, only the non-zero counts take memory."
        )


def finite(logs: Array) -> Array:
    return np.where(np.isinf(logs), 0.0, logs)


class Weights:
    """Stands for a (columns, classes) table, and works out the cells that are read."""

    def __init__(self, counts: CountTable, formula: Formula) -> None:
        self._counts, self._formula = counts, formula
        self.shape = counts.n_columns, counts.n_classes

    def __reduce__(self) -> tuple[Any, ...]:
        """Become the table, since pickle cannot store a formula."""
        check_expansion(*self.shape[::-1], "an explanation that is pickled")
        return np.asarray, (self[:],)

    def __getitem__(self, index: Any) -> Array:
        if isinstance(index, tuple):
            columns, classes = index
            return self._formula(self._counts.at(classes, columns), classes, columns)
        if isinstance(index, slice):
            index = np.arange(*index.indices(self.shape[0]))
        counts = self._counts.take(Positions(None, index)).dense().T
        return self._formula(counts, np.arange(self.shape[1]), index[:, None])
