"""The Bernoulli distribution, for which a feature's absence is evidence too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._distributions.bag import (
    BagDistribution,
    BagEvidence,
    Smoothed,
    log_or_zero,
    veto,
)
from fastnb._distributions.evidence import Evidence, as_objects, surprise, times
from fastnb._kernels import simd
from fastnb._statistics.counts import Counts
from fastnb._typing import Array


@dataclass(eq=False)
class Bernoulli(BagDistribution):
    binary = True

    # A value above this is present. With NaN, values are degrees of presence.
    threshold: float = 0.0

    def _tables(
        self, counts: Counts, n_threads: int | None, assigned: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the (columns, classes) logs of a feature's presence and absence."""
        if assigned is not None:
            absent = simd.tabulate(-np.expm1(assigned), n_threads, log=True)
            return simd.tabulate(assigned, n_threads), absent
        alpha, rows = self.alpha, counts.class_count
        present = counts.table.tabulate(n_threads, log=True, by_feature=alpha)
        absent = counts.table.tabulate(
            n_threads, out_of=rows[:, None], by_feature=alpha, log=True
        )
        normaliser = log_or_zero(rows + 2 * np.reshape(alpha, (-1, 1)))
        present -= normaliser
        absent -= normaliser
        return present, absent

    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        return self._tables(counts, n_threads)[0]

    def smooth(
        self, counts: Counts, n_threads: int | None, assigned: Array | None = None
    ) -> Smoothed:
        """Start a row as if all were absent, and correct that for what is present."""
        present, absent = self._tables(counts, n_threads, assigned)
        vetoes: list[simd.Term] = []
        if min(present.min(initial=0), absent.min(initial=0)) == -np.inf:
            forbidden, required = np.isinf(present), np.isinf(absent)
            present[forbidden] = absent[required] = 0
            vetoes = veto(forbidden, required, self.threshold)
        present -= absent
        term = simd.LinearTerm(present, None, self.threshold)
        return Smoothed([term, *vetoes], absent.sum(axis=0))

    def evidence(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
        tables = self._tables(counts, n_threads, assigned)
        return BernoulliEvidence(names, *tables, self.threshold)


def check_probabilities(sums: Array, class_count: Array, alpha: float | Array) -> None:
    """Refuse sums of values that were not binarised, if they are not probabilities."""
    rows = class_count[:, None]
    margin = alpha + 1e-9 * rows  # a scaler's output may pass 1 by a rounding error
    if (sums < -margin).any() or (sums > rows + margin).any():
        raise ValueError(
            "With binarize=None, X must hold values from 0 to 1, but these give a "
            "probability outside that range. Set binarize to a threshold."
        )


class BernoulliEvidence(BagEvidence):
    """Takes the logs of presence and of absence. A NaN ``threshold`` is none."""

    kind = "bernoulli"
    meaning = "P(present | class)"

    def __init__(
        self, names: Sequence[Any], present: Array, absent: Array, threshold: float
    ) -> None:
        super().__init__(names, present)
        self.absent, self.threshold = absent, threshold

    @np.errstate(over="ignore")
    def _presence(self, values: Array) -> Array:
        if math.isnan(self.threshold):
            return values.astype(float)
        return (values > self.threshold).astype(float)

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        presence = self._presence(values)
        present, absent = self.logs[features, classes], self.absent[features, classes]
        return times(presence, present) + times(1 - presence, absent)

    def divergence(self, block: slice, shares: Array) -> Array:
        present = self.probabilities(block)
        part = surprise(present, shares)
        return np.copysign(abs(part) + abs(surprise(1 - present, shares)), part)

    def shown(self, features: Array, values: Array) -> Array:
        if math.isnan(self.threshold):
            return super().shown(features, values)
        return as_objects(["absent", "present"])[self._presence(values).astype(np.intp)]
