"""The categorical distribution, with no table of every category's weights.

It smooths as ``categorical.py`` does. In ``NaiveBayes``, a category that no class has
counted is no evidence, and a class that has counted nothing takes the counts of all.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastnb._distributions.listed import Weights, check_expansion, log
from fastnb._kernels import simd
from fastnb._kernels.small import has_zeros, log_or_zero
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.tallies import STRICT, Tallies
from fastnb._typing import Array


class SmoothedLevels:
    """Takes each class's sum of counts, and the number of categories that have any."""

    def __init__(
        self, counts: CountTable, alpha: float, totals: Array, n_used: int
    ) -> None:
        self.counts, self.alpha = counts, alpha
        # What each class's counts are divided by; negated, if it takes those of all.
        self.signed_totals = totals + alpha * n_used
        if has_zeros(totals):
            self.signed_totals[totals == 0] = -(totals.sum() + alpha * n_used) or 1

    @classmethod
    def of(cls, counts: CountTable, alpha: float) -> SmoothedLevels:
        """Smooth a copy, which no update changes."""
        n_used = int(np.count_nonzero(counts.by_column()))
        return cls(counts.copy(), alpha, counts.by_class(), n_used)

    def logs(self, values: Any, classes: Array, levels: Array) -> Array:
        """Return the log-probabilities of some cells: a ``Formula``."""
        pooled, totals = self.counts.sums_of(levels), self.signed_totals[classes]
        logs = log((np.where(totals < 0, pooled, values) + self.alpha) / abs(totals))
        return np.where(pooled > 0, logs, 0)


class LevelLogs:
    """Stands for a (levels, classes) table with several columns' levels end to end."""

    def __init__(self, columns: Sequence[SmoothedLevels]) -> None:
        self._parts = [Weights(own.counts, own.logs) for own in columns]
        self._starts = np.cumsum([0, *(own.counts.n_columns for own in columns)])
        self.shape = int(self._starts[-1]), columns[0].counts.n_classes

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


class SmoothedCodes:
    """Stands for the table of ``CategoricalNB``, in which every level is evidence."""

    def __init__(self, tallies: Tallies, alpha: float, fewest: Array) -> None:
        self._tallies, self._alpha = tallies, alpha
        self.n_levels = np.maximum(tallies.n_levels, fewest)
        self._normaliser = log_or_zero(tallies.totals + alpha * self.n_levels).T
        self.shape = int(self.n_levels.sum()), len(tallies.class_count)

    def term(self) -> simd.Term:
        own, n_columns = self._tallies, len(self.n_levels)
        return simd.CountedLevelsTerm(
            None,
            n_columns,
            np.arange(n_columns),
            [own.table.reader()],
            own.starts,
            own.n_levels,
            self._normaliser,
            self._alpha,
            n_scored=self.n_levels,
            checks=STRICT,
        )

    def __getitem__(self, index: Any) -> Array:
        if not isinstance(index, tuple):
            lines = np.arange(self.shape[0])[index] if type(index) is slice else index
            check_expansion(self.shape[1], len(lines), "a table of every category")
            index = lines[:, None], np.arange(self.shape[1])
        (lines, classes), own = index, self._tallies
        stops = self.n_levels.cumsum()
        columns = stops.searchsorted(lines, "right")
        levels = lines - (stops - self.n_levels)[columns]
        is_stored = levels < own.n_levels[columns]
        counts = own.table.at(classes, own.starts[columns] + levels * is_stored)
        return (
            log(counts * is_stored + self._alpha) - self._normaliser[columns, classes]
        )
