"""The multinomial and its complement, smoothed from counts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastnb._distributions.counts import Counts, linear_terms
from fastnb._distributions.statistics import Array, Positions, log_or_zero
from fastnb._kernels import simd


@dataclass(eq=False)
class Multinomial:
    """A way to weigh counts. ``alpha`` is a number, or one a column.

    A weight is a log count less its class's normaliser. The two are kept apart, so
    that new counts in a few columns change only a few weights.
    """

    alpha: float | Array
    complement: bool = False
    norm: bool = False

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Multinomial)
            and (self.complement, self.norm) == (other.complement, other.norm)
            and np.array_equal(self.alpha, other.alpha)
        )

    @property
    def is_local(self) -> bool:
        """Whether ``log_counts`` are finite and depend on their own column alone."""
        smallest = self.alpha if isinstance(self.alpha, float) else np.min(self.alpha)
        return not self.norm and smallest > 0

    def log_counts(
        self, cells: Array, n_threads: int | None, columns: Array | None = None
    ) -> Array:
        """Return the table of log counts for all ``cells``, or for some columns."""
        alpha = self.alpha
        if columns is not None:
            cells = cells[:, columns]
            alpha = alpha[columns] if isinstance(alpha, np.ndarray) else alpha
        if not self.complement:
            return simd.tabulate(cells, n_threads, log=True, by_feature=alpha)
        # NumPy would add picked columns pairwise, to other bits than all of them.
        sums = cells.sum(axis=0) if columns is None else cells.cumsum(axis=0)[-1]
        return simd.tabulate(
            cells,
            n_threads,
            out_of=sums,
            by_feature=alpha,
            log=True,
            scale=-1,
        )

    def normaliser(self, totals: Array, n_columns: int) -> Array:
        """Return what each class subtracts from its log counts."""
        alpha = self.alpha
        added = alpha.sum() if isinstance(alpha, np.ndarray) else alpha * n_columns
        if self.complement:
            return -log_or_zero(totals.sum() - totals + added)
        return log_or_zero(totals + added)

    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        """Return the (columns, classes) table of whole weights."""
        table = self.log_counts(counts.cells, n_threads)
        table -= self.normaliser(counts.totals, len(table))
        if self.norm:
            sizes = table.sum(axis=0, where=np.isfinite(table))
            table /= np.where(sizes > 0, sizes, 1.0)
        return table

    def terms(self, counts: Counts, n_threads: int | None) -> list[simd.Term]:
        """Return the terms that score with these counts."""
        if not self.is_local:
            return terms_for(self.weights(counts, n_threads), counts.class_count)
        table = self.log_counts(counts.cells, n_threads)
        return [simd.LinearTerm(table, self.normaliser(counts.totals, len(table)))]

    def refreshed(
        self, table: Array, counts: Counts, at: Positions, n_threads: int | None
    ) -> list[simd.Term]:
        """Rewrite the table of a local term where counts changed; return new terms."""
        if self.complement or at.classes is None:
            table[at.columns] = self.log_counts(counts.cells, n_threads, at.columns)
        else:
            for code in at.classes:
                row = counts.cells[code : code + 1]
                table[at.columns, code] = self.log_counts(row, 1, at.columns)[:, 0]
        return [simd.LinearTerm(table, self.normaliser(counts.totals, len(table)))]


def complement_bias(log_prior: Array, class_count: Array) -> Array:
    """Return where the complement's scores start: it has no use for a prior."""
    return log_prior if len(log_prior) == 1 else np.where(class_count > 0, 0, -np.inf)


def terms_for(weights: Array, class_count: Array) -> list[simd.Term]:
    """Return the terms for whole weights, which may be infinite of either sign."""
    return linear_terms(without_certainty(weights, class_count))


def without_certainty(weights: Array, class_count: Array) -> Array:
    """Replace +inf in place: a column that proves some classes rules out the others."""
    certain = weights == np.inf
    if certain.any():
        proves = (certain & (class_count > 0)).any(axis=1, keepdims=True)
        weights[proves & ~certain] = -np.inf
        weights[certain] = 0
    return weights
