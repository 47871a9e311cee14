"""The multinomial distribution, and its complement (Rennie et al., 2003)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from fastnb._distributions.bag import (
    BagDistribution,
    BagEvidence,
    Census,
    Smoothed,
    veto,
)
from fastnb._distributions.evidence import Evidence, surprise, times
from fastnb._distributions.listed import (
    Formula,
    Weights,
    corrections,
    finite,
    log,
)
from fastnb._distributions.listed_divergence import ListedDivergence
from fastnb._kernels import simd
from fastnb._kernels.lists import Lists
from fastnb._kernels.small import log_or_zero
from fastnb._statistics.count_tables import CountTable, ListTable
from fastnb._statistics.counts import Counts
from fastnb._typing import Array


class _Listed(NamedTuple):
    """Log counts: each column's for a count of zero, and the others' corrections."""

    corrections: Lists
    # None if every column's is that of ``alpha``.
    of_zeros: Array | None


class Multinomial(BagDistribution):
    """A weight is a log count less its class's normaliser.

    The two are kept apart, so that a log count can be worked out from its column alone.
    """

    def _is_local(self) -> bool:
        """Say whether log counts are finite and depend on their own column alone."""
        return (self.alpha if isinstance(self.alpha, float) else self.alpha.min()) > 0

    def _log_counts(
        self, counts: CountTable, alpha: float | Array, n_threads: int | None
    ) -> Array:
        return counts.tabulate(n_threads, log=True, by_feature=alpha)

    def _log_formula(self, counts: CountTable, is_for_all: bool = True) -> Formula:
        """Return ``_log_counts`` as a formula.

        ``is_for_all`` says that every column will be asked for, which makes it worth
        adding them all up beforehand.
        """
        return lambda values, _, columns: log(values + self.alpha_of(columns))

    def _formula(self, counts: CountTable, census: Census) -> Formula:
        """Return ``weights`` as a formula."""
        logs = self._log_formula(counts, False)
        normaliser = self._normaliser(census.totals, census.n_columns)
        return lambda values, k, j: logs(values, k, j) - normaliser[k]

    def _zeros_differ(self) -> bool:
        """Say whether the log count of a zero depends on its column."""
        return isinstance(self.alpha, np.ndarray)

    def _listed(self, counts: CountTable, formula: Formula) -> _Listed:
        of_zeros = None
        if self._zeros_differ():
            of_zeros = formula(0.0, np.zeros(1, np.intp), np.arange(counts.n_columns))
        return _Listed(corrections(counts, formula), of_zeros)

    def _listed_term(self, logs: _Listed, totals: Array) -> simd.Term:
        lists, of_zeros = logs
        by_class = -self._normaliser(totals, lists.n_columns)
        if of_zeros is None:
            return simd.ListedTerm(lists, by_class + log(self.alpha or 1.0))
        return simd.ListedTerm(lists, by_class, of_zeros)

    def _smooth_lists(self, counts: Counts) -> Smoothed:
        table = counts.table
        logs = self._log_formula(table)
        if self._is_local():
            listed = self._listed(table, logs)
            return Smoothed([self._listed_term(listed, counts.totals)])
        listed = self._listed(table, lambda *cells: finite(logs(*cells)))
        lists, of_zeros = self._listed(
            table, lambda *cells: np.isinf(logs(*cells)) * 1.0
        )
        by_class = np.full(table.n_classes, float(of_zeros is None))
        votes = simd.ListedTerm(lists, by_class, of_zeros, counting=True)
        term = self._listed_term(listed, counts.totals)
        return Smoothed([term, simd.Veto(votes, np.zeros(table.n_classes))])

    def _normaliser(self, totals: Array, n_columns: int) -> Array:
        alpha = self.alpha
        added = alpha * n_columns if isinstance(alpha, float) else alpha.sum()
        return log_or_zero(totals, added)

    def _listed_divergence(self, counts: Counts) -> ListedDivergence:
        normaliser = self._normaliser(counts.totals, counts.table.n_columns)
        return ListedDivergence(counts.table, self.alpha, np.exp(-normaliser))

    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        table = self._log_counts(counts.table, self.alpha, n_threads)
        table -= self._normaliser(counts.totals, len(table))
        return table

    def _whole(
        self, counts: Counts, n_threads: int | None, assigned: Array | None
    ) -> Array:
        if assigned is None:
            return self.weights(counts, n_threads)
        return simd.tabulate(assigned, n_threads)

    def smooth(
        self, counts: Counts, n_threads: int | None, assigned: Array | None = None
    ) -> Smoothed:
        if self._scores_lists(counts, assigned):
            return self._smooth_lists(counts)
        if assigned is not None or not self._is_local():
            weights = self._whole(counts, n_threads, assigned)
            return Smoothed(terms_for(weights, counts.class_count))
        table = self._log_counts(counts.table, self.alpha, n_threads)
        term = simd.LinearTerm(table, self._normaliser(counts.totals, len(table)))
        return Smoothed([term])

    def from_counts(self, counts: Counts, census: Census) -> Smoothed:
        normaliser = self._normaliser(census.totals, census.n_columns)
        if full := self._least_full(counts.table, census):
            normaliser -= log(self.alpha)
        reader, alpha = counts.table.reader(), cast("float", self.alpha)
        return Smoothed([simd.CountedTerm(reader, alpha, normaliser, False, full)])

    def evidence_from_counts(
        self, names: Sequence[Any], counts: Counts, census: Census
    ) -> Evidence:
        logs = Weights(counts.table, self._formula(counts.table, census))
        return MultinomialEvidence(names, logs)

    def evidence(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
        if self._scores_lists(counts, assigned):
            return self.evidence_from_counts(names, *self._snapshot(counts))
        weights = self._whole(counts, n_threads, assigned)
        return MultinomialEvidence(
            names, _without_certainty(weights, counts.class_count)
        )


@dataclass(eq=False)
class Complement(Multinomial):
    """Scores a class by how badly the counts of all the other classes fit."""

    # Whether each class's weights are scaled to sum to 1.
    norm: bool = False

    def _is_local(self) -> bool:
        return not self.norm and super()._is_local()

    def _log_counts(
        self, counts: CountTable, alpha: float | Array, n_threads: int | None
    ) -> Array:
        return counts.tabulate(
            n_threads, out_of=counts.by_column(), by_feature=alpha, log=True, scale=-1
        )

    def _log_formula(self, counts: CountTable, is_for_all: bool = True) -> Formula:
        sums = counts.by_column().take if is_for_all else counts.sums_of
        return lambda values, _, j: -log(sums(j) - values + self.alpha_of(j))

    def _zeros_differ(self) -> bool:
        return True

    def _needs_table(self) -> str | None:
        return None if super()._is_local() else "alpha=0"

    @property
    def has_summary(self) -> bool:
        return self.norm

    def summary(self, counts: CountTable) -> Array:
        """Return each class's sum of log counts."""
        lists, of_zeros = self._listed(counts, self._log_formula(counts))
        assert of_zeros is not None
        return ListTable(lists).by_class() + of_zeros.sum()

    def _scales(self, census: Census) -> Array:
        """Return what ``norm`` multiplies each class's weights by."""
        if not self.norm:
            return np.ones(len(census.totals))
        n_columns, totals, sums = census
        sizes = sums - n_columns * self._normaliser(totals, n_columns)
        return 1 / np.where(sizes > 0, sizes, 1.0)

    def _smooth_lists(self, counts: Counts) -> Smoothed:
        if not self.norm:
            return super()._smooth_lists(counts)
        table, scales = counts.table, self._scales(self.census(counts))
        logs, columns = self._log_formula(table), np.arange(table.n_columns)
        lists = corrections(table, lambda values, k, j: logs(values, k, j) * scales[k])
        by_class = -self._normaliser(counts.totals, table.n_columns) * scales
        of_zeros = logs(0.0, np.zeros(1, np.intp), columns)
        return Smoothed([simd.ListedTerm(lists, by_class, of_zeros, scales)])

    def _normaliser(self, totals: Array, n_columns: int) -> Array:
        return -super()._normaliser(totals.sum() - totals, n_columns)

    def _listed_divergence(self, counts: Counts) -> ListedDivergence:
        by_class = np.exp(self._normaliser(counts.totals, counts.table.n_columns))
        return ListedDivergence(counts.table, self.alpha, by_class, complement=True)

    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        table = super().weights(counts, n_threads)
        if self.norm:
            sizes = table.sum(axis=0, where=np.isfinite(table))
            table /= np.where(sizes > 0, sizes, 1.0)
        return table

    def start(self, log_prior: Array, class_count: Array) -> Array:
        """Use no prior, as scikit-learn does not, unless there is only one class."""
        if len(log_prior) == 1:
            return log_prior
        return np.where(class_count > 0, 0, -np.inf)

    def evidence(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
        if self._scores_lists(counts, assigned):
            return self.evidence_from_counts(names, *self._snapshot(counts))
        weights = self._whole(counts, n_threads, assigned)
        scaled = self.norm and assigned is None
        logs = -(super().weights(counts, n_threads) if scaled else weights)
        weights = _without_certainty(weights, counts.class_count)
        return ComplementEvidence(names, logs, weights)

    def from_counts(self, counts: Counts, census: Census) -> Smoothed:
        term = simd.CountedTerm(
            counts.table.reader(),
            cast("float", self.alpha),
            self._normaliser(census.totals, census.n_columns),
            True,
            self._least_full(counts.table, census),
            scales=self._scales(census) if self.norm else None,
        )
        return Smoothed([term])

    def evidence_from_counts(
        self, names: Sequence[Any], counts: Counts, census: Census
    ) -> Evidence:
        table, scales = counts.table, self._scales(census)
        formula = self._formula(table, census)
        return ComplementEvidence(
            names,
            Weights(table, lambda *cells: -formula(*cells)),
            Weights(table, lambda values, k, j: formula(values, k, j) * scales[k]),
        )


def terms_for(weights: Array, class_count: Array) -> list[simd.Term]:
    """Return the terms for a table of weights, whose infinities are overwritten."""
    forbidden = np.isinf(_without_certainty(weights, class_count))
    weights[forbidden] = 0
    return [simd.LinearTerm(weights), *veto(forbidden)]


def _without_certainty(weights: Array, class_count: Array) -> Array:
    """Replace +inf in place: a column that proves some classes rules out the others."""
    certain = weights == np.inf
    if certain.any():
        proves = (certain & (class_count > 0)).any(axis=1, keepdims=True)
        weights[proves & ~certain] = -np.inf
        weights[certain] = 0
    return weights


class MultinomialEvidence(BagEvidence):
    kind = "multinomial"
    meaning = "P(feature | class)"
    ignores_zeros = True

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        return times(values, self.logs[features, classes])

    def divergence(self, block: slice, shares: Array) -> Array:
        return surprise(self.probabilities(block), shares)


class ReweighedEvidence(MultinomialEvidence):
    """``logs`` are what tables and plots show; ``weights`` are what the scorer uses."""

    def __init__(
        self, names: Sequence[Any], logs: Array | Weights, weights: Array | Weights
    ) -> None:
        super().__init__(names, logs)
        self.weights = weights

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        return times(values, self.weights[features, classes])


class ComplementEvidence(ReweighedEvidence):
    """Its ``logs`` describe all the other classes."""

    kind = "complement"
    meaning = "P(feature | other classes)"

    def divergence(self, block: slice, shares: Array) -> Array:
        # Large classes have small complements, which their shares would overweigh.
        live = shares > 0
        return -super().divergence(block, live / live.sum())
