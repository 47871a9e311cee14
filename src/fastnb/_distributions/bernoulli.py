"""The Bernoulli distribution, for which a feature's absence is evidence too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fastnb._distributions.bag import (
    BagDistribution,
    BagEvidence,
    Census,
    Smoothed,
    veto,
)
from fastnb._distributions.evidence import Evidence, Zeros, surprise, times
from fastnb._distributions.listed import (
    Formula,
    Weights,
    class_sums,
    corrections,
    finite,
    log,
)
from fastnb._distributions.listed_divergence import ListedDivergence
from fastnb._inputs.frames import as_objects
from fastnb._kernels import simd
from fastnb._kernels.small import log_or_zero
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.counts import Counts
from fastnb._statistics.histogram import Histogram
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

    def _formulas(self, counts: Counts) -> tuple[Formula, Formula]:
        """Return ``_tables`` as formulas. ``alpha`` is one number."""
        alpha, rows = self.alpha, counts.class_count
        normaliser = log_or_zero(rows + 2 * alpha)
        return (
            lambda values, k, _: log(values + alpha) - normaliser[k],
            lambda values, k, _: log(rows[k] - values + alpha) - normaliser[k],
        )

    def _needs_table(self) -> str | None:
        if isinstance(self.alpha, np.ndarray):
            return "an alpha for each feature"
        # Votes that are fractions would not cancel exactly.
        return "alpha=0" if math.isnan(self.threshold) and not self.alpha else None

    def _listed_divergence(self, counts: Counts) -> ListedDivergence:
        by_class = np.exp(-log_or_zero(counts.class_count + 2 * self.alpha))
        return ListedDivergence(counts.table, self.alpha, by_class, binary=True)

    def _listed_term(
        self, counts: CountTable, present: Formula, absent: Formula
    ) -> tuple[simd.Term, Array]:
        """Return a term for what is present, and the sums for a row that is empty."""

        def change(*cells: Any) -> Array:
            return present(*cells) - absent(*cells)

        of_empty_row = class_sums(counts, absent)
        of_zeros = change(0.0, np.arange(counts.n_classes), np.zeros(1, np.intp))
        lists = corrections(counts, change)
        return simd.ListedTerm(lists, of_zeros, threshold=self.threshold), of_empty_row

    def _smooth_lists(self, counts: Counts) -> Smoothed:
        table, (present, absent) = counts.table, self._formulas(counts)
        term, bias = self._listed_term(
            table, lambda *at: finite(present(*at)), lambda *at: finite(absent(*at))
        )
        if self.alpha and not math.isnan(self.threshold):  # every log is finite
            return Smoothed([term], bias)
        votes, start = self._listed_term(
            table,
            lambda *at: np.isinf(present(*at)) * 1.0,
            lambda *at: np.isinf(absent(*at)) * 1.0,
        )
        return Smoothed([term, simd.Veto(votes, start)], bias)

    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        return self._tables(counts, n_threads)[0]

    def _smooth_table(
        self, counts: Counts, n_threads: int | None, assigned: Array | None
    ) -> Smoothed:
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
        if self._scores_lists(counts, assigned):
            with np.errstate(invalid="ignore"):
                total = class_sums(counts.table, self._formulas(counts)[1])
            return self._evidence_of(names, counts, total)
        tables = self._tables(counts, n_threads, assigned)
        return BernoulliEvidence(names, *tables, self.threshold)

    def _evidence_of(
        self, names: Sequence[Any], counts: Counts, of_empty_row: Array
    ) -> Evidence:
        # An explanation may ask for the absent features' weights after an update.
        table = counts.table.copy()
        present, absent = (Weights(table, each) for each in self._formulas(counts))
        evidence = BernoulliEvidence(names, present, absent, self.threshold)
        if np.isfinite(of_empty_row).all():  # which spares a pass over every cell
            evidence.zeros = Zeros(of_empty_row, np.zeros(len(names), bool))
        return evidence

    @property
    def has_summary(self) -> bool:
        return True

    def table_cost(self, counts: CountTable) -> int:
        return 0 if math.isnan(self.threshold) else super().table_cost(counts)

    def summary(self, counts: CountTable) -> Histogram:
        return Histogram.of(counts)

    def updated_summary(
        self, summary: Any, before: CountTable, after: CountTable, classes: Array | None
    ) -> Histogram:
        return summary.replaced(before, after, classes)

    def _empty_row(self, counts: Counts, census: Census) -> Array:
        """Return the score of a row with nothing present, from the distinct counts."""
        absent, classes = self._formulas(counts)[1], np.arange(len(census.totals))
        values, codes, often = census.summary.bins()
        of_zero = absent(0.0, classes, classes)
        changes = often * (absent(values, codes, codes) - of_zero[codes])
        return census.n_columns * of_zero + np.bincount(codes, changes, len(classes))

    def smooth(
        self, counts: Counts, n_threads: int | None, assigned: Array | None = None
    ) -> Smoothed:
        """Start a row as if all were absent, and correct that for what is present."""
        table = counts.table
        if self._scores_lists(counts, assigned):
            terms, bias = self._smooth_lists(counts)
        else:
            terms, bias = self._smooth_table(counts, n_threads, assigned)
        # Where that is cheap, add up as ``from_counts`` does, for the same bits.
        is_large = assigned is None and self.table_cost(table)
        if is_large and (histogram := Histogram.of_small_integers(table)):
            census = Census(table.n_columns, counts.totals, histogram)
            bias = self._empty_row(counts, census)
        return Smoothed(terms, bias)

    def from_counts(self, counts: Counts, census: Census) -> Smoothed:
        rows, of_zeros = counts.class_count, np.zeros(len(census.totals))
        if full := self._least_full(counts.table, census):
            (present, absent), classes = self._formulas(counts), np.arange(len(rows))
            of_zeros = present(0.0, classes, classes) - absent(0.0, classes, classes)
        term = simd.CountedTerm(
            counts.table.reader(),
            cast("float", self.alpha),
            -of_zeros,
            least_full=full,
            rows=np.array([rows, log_or_zero(rows + 2 * self.alpha)]),
            threshold=self.threshold,
        )
        return Smoothed([term], self._empty_row(counts, census))

    def evidence_from_counts(
        self, names: Sequence[Any], counts: Counts, census: Census
    ) -> Evidence:
        return self._evidence_of(names, counts, self._empty_row(counts, census))


def check_probabilities(sums: Array, rows: Array, alpha: float | Array) -> None:
    """Refuse sums of values that were not binarised, if they are not probabilities.

    ``rows`` is the weight of each sum's class. The three broadcast together.
    """
    margin = alpha + 1e-9 * rows  # a scaler's output may pass 1 by a rounding error
    if (sums < -margin).any() or (sums > rows + margin).any():
        raise ValueError(
            "With binarize=None, X must hold values from 0 to 1, but these give a "
            "probability outside that range. Set binarize to a threshold."
        )


class BernoulliEvidence(BagEvidence):
    """Takes the logs of presence and of absence, and a ``threshold`` or NaN."""

    kind = "bernoulli"
    meaning = "P(present | class)"

    def __init__(
        self,
        names: Sequence[Any],
        present: Array | Weights,
        absent: Array | Weights,
        threshold: float,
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
