"""The Gaussian: moments by class and column, and the quadratic term."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._distributions.statistics import (
    Array,
    Positions,
    assigned,
    refuse_overflow,
    spread_rows,
)
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows

WEIGHT, SQUARE = 0, 3  # among the planes of Moments.cells


@dataclass(eq=False)
class Moments:
    """Weighted moments of the values present: not NaN, nor left out of a sparse row.

    ``cells`` has the shape (classes, 4, columns). The four are the weight, a centre
    near the mean, and the sums of deviations from it and of their squares.
    """

    class_count: Array
    cells: Array

    @classmethod
    def of(
        cls,
        rows: Rows,
        codes: Array | None,
        n_classes: int,
        weights: Array | None,
        n_threads: int | None,
        gaps: bool = False,
        non_binary: bytearray | None = None,
    ) -> Self:
        """Accumulate ``rows``; with ``gaps``, skip NaN rather than refuse it."""
        totals, cells = simd.sum_moments(
            rows, codes, n_classes, weights, n_threads, gaps, non_binary
        )
        return cls(totals, cells)._checked()

    @classmethod
    def with_parameters(cls, class_count: Array, mean: Array, variance: Array) -> Self:
        """Return the moments of complete data with these means and variances."""
        weight = np.broadcast_to(class_count[:, None], mean.shape)
        planes = weight, mean, np.zeros(mean.shape), weight * variance
        return cls(class_count.astype(float), np.stack(planes, 1, dtype=float))

    def _checked(self) -> Self:
        refuse_overflow(self.class_count, self.cells[:, SQUARE])
        return self

    def plus(self, other: Self) -> Self:
        cells = simd.merge_moments(self.cells, other.cells)
        return type(self)(self.class_count + other.class_count, cells)._checked()

    def spread(self, classes: Array, n_classes: int) -> Self:
        return type(self)(
            spread_rows(self.class_count, classes, n_classes),
            spread_rows(self.cells, classes, n_classes),
        )

    def take(self, at: Positions) -> Self:
        cells = self.cells[at.in_cells(self.cells)]
        return type(self)(self.class_count[at.by_class], cells)

    def assign(self, block: Self, at: Positions) -> None:
        self.cells = assigned(self.cells, at.in_cells(self.cells), block.cells)
        self.class_count = assigned(self.class_count, at.by_class, block.class_count)

    def pooled(self) -> Self:
        """Return the moments of all classes together, as one class."""
        # Summed in order, as the cells are: a complete column then has no zeros left.
        total = self.class_count.cumsum()[-1:]
        return type(self)(total, simd.pool_moments(self.cells))._checked()

    def with_zeros(self) -> Self:
        """Return the moments with every absent value counted as a zero."""
        absent = self.class_count[:, None] - self.cells[:, WEIGHT]
        if not absent.any():
            return self
        zeros = np.zeros(self.cells.shape)
        np.maximum(absent, 0, out=zeros[:, WEIGHT])
        cells = simd.merge_moments(self.cells, zeros)
        return type(self)(self.class_count, cells)._checked()

    def mean_and_variance(self) -> tuple[Array, Array]:
        """Return two (classes, columns) arrays, with 0 where there are no values."""
        return simd.describe_moments(self.cells)


@dataclass(eq=False)
class GaussianStatistics:
    """Moments by class, and the unweighted ones of all rows that set a floor.

    ``single`` says that the data was float32, as the fitted attributes then are.
    """

    by_class: Moments
    overall: Moments
    single: bool

    @classmethod
    def of(
        cls,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        n_threads: int | None,
    ) -> Self:
        by_class = Moments.of(rows, codes, n_classes, weights, n_threads)
        if weights is None:
            overall = by_class.pooled()
        else:
            overall = Moments.of(rows, None, 1, weights, n_threads)
        return cls(by_class, overall, rows.dtype.char in "ef")

    @property
    def class_count(self) -> Array:
        return self.by_class.class_count

    def plus(self, other: Self) -> Self:
        by_class = self.by_class.plus(other.by_class)
        return type(self)(by_class, self.overall.plus(other.overall), self.single)

    def spread(self, classes: Array, n_classes: int) -> Self:
        by_class = self.by_class.spread(classes, n_classes)
        return type(self)(by_class, self.overall, self.single)

    def take(self, at: Positions) -> Self:
        overall = self.overall.take(Positions(None, at.columns))
        return type(self)(self.by_class.take(at), overall, self.single)

    def assign(self, block: Self, at: Positions) -> None:
        self.by_class.assign(block.by_class, at)
        self.overall.assign(block.overall, Positions(None, at.columns))


def quadratic_term(
    mean: Array,
    variance: Array,
    n_threads: int | None,
    gaps: bool = False,
    column_weights: Array | None = None,
) -> simd.QuadraticTerm:
    """Return the term for (classes, columns) parameters.

    A cell of variance 0 is no evidence; with ``gaps``, neither is a NaN in the input.
    """
    ignored = variance <= 0
    variance = np.maximum(variance, np.finfo(float).tiny)
    constants = simd.tabulate(variance, n_threads, log=True, scale=-0.5)
    weights = np.divide(-0.5, variance, out=variance)
    constants -= 0.5 * np.log(2 * np.pi)
    if ignored.any():
        weights[ignored] = constants[ignored.T] = 0
    if column_weights is not None:
        weights *= column_weights
        constants *= column_weights[:, None]
    return simd.QuadraticTerm(
        simd.tabulate(mean, n_threads),
        simd.tabulate(weights, n_threads),
        constants,
        gaps,
    )
