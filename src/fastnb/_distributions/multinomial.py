"""The multinomial distribution, and its complement (Rennie et al., 2003)."""

from __future__ import annotations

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
from fastnb._distributions.evidence import Evidence, surprise, times
from fastnb._kernels import simd
from fastnb._statistics.counts import Counts, CountTable
from fastnb._statistics.protocol import Positions
from fastnb._typing import Array


class Multinomial(BagDistribution):
    """A weight is a log count less its class's normaliser.

    The two are kept apart, so that new counts in a few columns change few weights.
    """

    def _is_local(self) -> bool:
        """Say whether log counts are finite and depend on their own column alone."""
        return (self.alpha if isinstance(self.alpha, float) else self.alpha.min()) > 0

    def _log_counts(
        self, counts: CountTable, alpha: float | Array, n_threads: int | None
    ) -> Array:
        return counts.tabulate(n_threads, log=True, by_feature=alpha)

    def _normaliser(self, totals: Array, n_columns: int) -> Array:
        alpha = self.alpha
        added = alpha * n_columns if isinstance(alpha, float) else alpha.sum()
        return log_or_zero(totals + added)

    def _reach(self, at: Positions) -> Positions:
        """Return the weights that change when the counts ``at`` these places do."""
        return at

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
        if assigned is not None or not self._is_local():
            weights = self._whole(counts, n_threads, assigned)
            return Smoothed(terms_for(weights, counts.class_count))
        table = self._log_counts(counts.table, self.alpha, n_threads)
        term = simd.LinearTerm(table, self._normaliser(counts.totals, len(table)))
        return Smoothed([term], 0.0, table)

    def refreshed(
        self,
        old: Smoothed,
        counts: CountTable,
        at: Positions,
        rows: Array,
        totals: Array,
        n_columns: int,
    ) -> Smoothed | None:
        if (table := old.table) is None:
            return None
        if len(table) < n_columns:  # spare rows make a new word cost the same always
            longer = simd.new_table(n_columns + n_columns // 2, len(totals))
            longer[: len(table)], table = table, longer
        at = self._reach(at)
        logs = self._log_counts(counts.take(at), self.alpha_of(at.columns), 1)
        table[rows if at.classes is None else (rows[:, None], at.classes)] = logs
        term = simd.LinearTerm(table[:n_columns], self._normaliser(totals, n_columns))
        return Smoothed([term], 0.0, table)

    def evidence(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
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

    def _normaliser(self, totals: Array, n_columns: int) -> Array:
        return -super()._normaliser(totals.sum() - totals, n_columns)

    def _reach(self, at: Positions) -> Positions:
        return Positions(None, at.columns)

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
        weights = self._whole(counts, n_threads, assigned)
        scaled = self.norm and assigned is None
        logs = -(super().weights(counts, n_threads) if scaled else weights)
        weights = _without_certainty(weights, counts.class_count)
        return ComplementEvidence(names, logs, weights)


def terms_for(weights: Array, class_count: Array) -> list[simd.Term]:
    """Return the terms for whole weights, which may be infinite. It changes them."""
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


class ComplementEvidence(MultinomialEvidence):
    """``logs`` describe all the other classes; ``weights`` are what the scorer uses."""

    kind = "complement"
    meaning = "P(feature | other classes)"

    def __init__(self, names: Sequence[Any], logs: Array, weights: Array) -> None:
        super().__init__(names, logs)
        self.weights = weights

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        return times(values, self.weights[features, classes])

    def divergence(self, block: slice, shares: Array) -> Array:
        # Large classes have small complements, which their shares would overweigh.
        live = shares > 0
        return -super().divergence(block, live / live.sum())
