"""One column's categories and their counts, which grow as new ones arrive."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastnb._distributions.categorical import MOST_CELLS
from fastnb._distributions.statistics import Array
from fastnb._kernels.dictionary import Dictionary


@dataclass(eq=False)
class Levels:
    """``cells`` has a column a class, a row a category, then spare rows of zeros."""

    dictionary: Dictionary
    cells: Array

    @property
    def counts(self) -> Array:
        return self.cells[: len(self.dictionary)]

    def spread(self, classes: Array, n_classes: int) -> Self:
        cells = np.zeros((len(self.dictionary), n_classes))
        cells[:, classes] = self.counts
        return type(self)(self.dictionary.copy(), cells)

    @contextmanager
    def absorbing(self, other: Self, classes: Array) -> Iterator[None]:
        """Add the counts of ``other``, whose classes are at these positions here.

        What can fail comes before the block, and is undone if either raises.
        """
        size, cells = len(self.dictionary), self.cells
        try:
            codes = self.dictionary.merge(other.dictionary).astype(np.intp)
            if len(self.dictionary) > len(cells):
                cells = np.zeros((len(self.dictionary) * 5 // 4, cells.shape[1]))
                cells[: len(self.cells)] = self.cells
            elif not cells.flags.writeable:
                cells = cells.copy()
            sums = cells[codes[:, None], classes] + other.counts
            yield
        except BaseException:
            self.dictionary.truncate(size)
            raise
        cells[codes[:, None], classes] = sums
        self.cells = cells


def check_size(name: Any, n_levels: int, n_classes: int) -> None:
    if n_levels * n_classes > MOST_CELLS:
        raise ValueError(
            f"Column {name!r} has {n_levels} categories, for each of {n_classes} "
            f"classes; the limit is {MOST_CELLS} pairs. Leave it out if it is an id."
        )


def smoothed(counts: Array, alpha: float) -> Array:
    """Return probabilities for (..., categories, classes) counts.

    A category that no class has counted gets 1, which is no evidence. A class that has
    counted nothing takes the counts of all classes.
    """
    pooled = counts.sum(axis=-1, keepdims=True)
    seen = pooled > 0
    counts = np.where(counts.any(axis=-2, keepdims=True), counts, pooled) + alpha * seen
    totals = counts.sum(axis=-2, keepdims=True)
    return np.divide(counts, totals, out=np.ones(counts.shape), where=seen)
