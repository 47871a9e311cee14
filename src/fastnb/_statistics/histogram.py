"""How often each count occurs in each class, over the columns of a table.

A class has few distinct counts. A sum over all its columns of a function of the count
therefore takes few terms, even if the function changes with every update.
"""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from fastnb._statistics.count_tables import CountTable
from fastnb._typing import Array

_FEW_COUNTS = 1 << 16


class Histogram(NamedTuple):
    """It leaves out the zeros."""

    # Class + count * 1j, rising: complex numbers sort by their real parts first.
    keys: Array
    often: Array

    @classmethod
    def of(cls, table: CountTable) -> Self:
        if table.size > _FEW_COUNTS and (quick := cls.of_small_integers(table)):
            return quick
        _, classes, counts = table.lists().entries()
        distinct = np.unique(counts)
        numbers = classes * np.int64(len(distinct)) + distinct.searchsorted(counts)
        numbers, often = np.unique(numbers, return_counts=True)
        classes, places = np.divmod(numbers, max(len(distinct), 1))
        return cls(classes + 1j * distinct[places], often)

    @classmethod
    def of_small_integers(cls, table: CountTable) -> Self | None:
        """As ``of``, with no sort; None unless the counts are small whole numbers."""
        if table.is_listed:
            _, classes, counts = table.lists().entries()
        else:
            counts, classes, _ = table.entries()
        width = counts.max(initial=0) + 1
        if width * table.n_classes > 4 * counts.size + _FEW_COUNTS:
            return None
        if not np.array_equal(numbers := counts.astype(np.intp), counts):
            return None
        numbers += classes * np.intp(width)
        often = np.bincount(numbers.ravel())
        often[:: int(width)] = 0
        classes, counts = np.divmod(used := often.nonzero()[0], int(width))
        return cls(classes + 1j * counts, often[used])

    def bins(self) -> tuple[Array, Array, Array]:
        """Return each bin's count, its class, and how many columns are in it."""
        return self.keys.imag, self.keys.real.astype(np.intp), self.often

    def replaced(
        self, before: CountTable, after: CountTable, classes: Array | None
    ) -> Self:
        """Replace some columns, and move the old classes to these rising places."""
        old, new = self.of(before), self.of(after)
        keys, often = self.keys, self.often.copy()
        often[keys.searchsorted(old.keys)] -= old.often
        if classes is not None:
            keys = classes[keys.real.astype(np.intp)] + 1j * keys.imag
        at = keys.searchsorted(new.keys)
        is_known = np.append(keys, -1)[at] == new.keys
        often[at[is_known]] += new.often[is_known]
        keys = np.insert(keys, at[~is_known], new.keys[~is_known])
        often = np.insert(often, at[~is_known], new.often[~is_known])
        return type(self)(keys[often > 0], often[often > 0])
