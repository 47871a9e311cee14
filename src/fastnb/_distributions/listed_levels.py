"""The categorical distribution of a column whose counts are mostly zeros.

It smooths as ``categorical.py`` does: a category that no class has counted is no
evidence, and a class that has counted nothing takes the counts of all classes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastnb._distributions.bag import log_or_zero
from fastnb._distributions.listed import Weights, check_expansion, corrections, log
from fastnb._kernels import simd
from fastnb._statistics.counts import CountTable
from fastnb._typing import Array


class SmoothedLevels:
    def __init__(self, counts: CountTable, alpha: float) -> None:
        self.counts, self.alpha = counts, alpha
        self.pooled, totals = counts.by_column(), counts.by_class()
        self.is_empty = totals == 0
        totals[self.is_empty] = self.pooled.sum()
        self.normaliser = log_or_zero(totals + alpha * np.count_nonzero(self.pooled))

    def logs(self, values: Any, classes: Array, levels: Array) -> Array:
        """Return the log-probabilities of some cells: a ``Formula``."""
        pooled = self.pooled[levels]
        logs = log(np.where(self.is_empty[classes], pooled, values) + self.alpha)
        return np.where(pooled > 0, logs - self.normaliser[classes], 0)

    def term(self, weight: float) -> simd.Term:
        """Return the term, with a column a level. ``alpha`` must be above 0."""
        of_zero, borrowed = np.log(self.alpha), None
        if self.is_empty.any():
            borrowed = log(self.pooled + self.alpha) - of_zero
        return simd.ListedTerm(
            corrections(self.counts, lambda v, *_: weight * log(v + self.alpha)),
            weight * (of_zero - self.normaliser),
            borrowed,
            weight * self.is_empty,
        )


class LevelLogs:
    """Stands for a (levels, classes) table with several columns' levels end to end."""

    def __init__(self, tables: Sequence[CountTable], alpha: float) -> None:
        self._parts = [Weights(t, SmoothedLevels(t, alpha).logs) for t in tables]
        self._starts = np.cumsum([0, *(table.n_columns for table in tables)])
        self.shape = int(self._starts[-1]), tables[0].n_classes

    def __getitem__(self, index: Any) -> Array:
        if isinstance(index, slice):
            index = np.arange(*index.indices(self.shape[0]))
        if isinstance(index, tuple):
            lines, classes = np.broadcast_arrays(*index)
            logs = np.zeros(lines.shape)
        else:
            check_expansion(self.shape[1], len(index), "a table of every category")
            lines, classes, logs = index, None, np.zeros((len(index), self.shape[1]))
        # A line that is no column's is 0.
        owners = self._starts.searchsorted(lines, "right") - 1
        for j, part in enumerate(self._parts):
            if (own := owners == j).any():
                levels = lines[own] - self._starts[j]
                logs[own] = part[levels if classes is None else (levels, classes[own])]
        return logs
