"""Word weights that were learned from the documents, not from their counts alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._distributions.bag import BagDistribution, Smoothed
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.listed import Weights, corrections
from fastnb._distributions.listed_divergence import ListedDivergence
from fastnb._distributions.multinomial import ReweighedEvidence
from fastnb._kernels import simd
from fastnb._kernels.lists import Lists
from fastnb._statistics.count_tables import CountTable, ListTable, suits_lists
from fastnb._statistics.counts import Counts
from fastnb._typing import Array


@dataclass(eq=False)
class Refinement:
    """What ``alpha="auto"`` and ``refine`` found."""

    alpha: float
    # A weight for each class and word, most of them 0.
    weights: CountTable
    # What each class's log prior gains.
    offsets: Array


def class_scales(totals: Array) -> tuple[Array, float]:
    """Return the factors that bring the classes' totals to their mean, and the mean."""
    mean = float(totals[totals > 0].mean()) if totals.any() else 0.0
    return mean / np.maximum(totals, 1e-100 * mean or 1), mean


def table_of(weights: Lists) -> CountTable:
    """Return the storage that suits some weights. An array is scored with no copy."""
    if suits_lists(weights.n_classes, weights.n_columns, weights.n_entries, 2):
        return ListTable(weights)
    weights.add_to(cells := simd.new_table(weights.n_columns, weights.n_classes).T)
    return CountTable(cells)


def _as_they_are(values: Any, classes: Array, columns: Array) -> Array:
    return values


class Refined(BagDistribution):
    """A multinomial whose classes are scaled to one size before ``alpha`` is added.

    The counts give its tables, and the refinement its scores.
    """

    def __init__(self, refinement: Refinement) -> None:
        super().__init__(refinement.alpha)
        self._table = refinement.weights

    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        return self._table.tabulate(n_threads)

    def smooth(
        self, counts: Counts, n_threads: int | None, assigned: Array | None = None
    ) -> Smoothed:
        if not self._table.is_listed:
            return Smoothed([simd.LinearTerm(self._table.dense().T)])
        lists = corrections(self._table, _as_they_are)
        return Smoothed([simd.ListedTerm(lists, np.zeros(lists.n_classes))])

    def _scaled(self, counts: Counts) -> tuple[Array, Array]:
        """Return each class's scale, and its total once it is scaled and smoothed."""
        scales = class_scales(counts.totals)[0]
        added = self.alpha * max(counts.table.n_columns, 1)
        return scales, counts.totals * scales + added

    def _listed_divergence(self, counts: Counts) -> ListedDivergence:
        scales, totals = self._scaled(counts)
        return ListedDivergence(counts.table, self.alpha, 1 / totals, scales)

    def evidence(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
        scales, totals = self._scaled(counts)

        def logs(values: Array, classes: Array, columns: Array) -> Array:
            return np.log((values * scales[classes] + self.alpha) / totals[classes])

        weights = Weights(self._table, _as_they_are)
        return ReweighedEvidence(names, Weights(counts.table, logs), weights)
