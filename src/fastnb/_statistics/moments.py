"""Means and variances by class and column, in a form that can be added up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
from fastnb._kernels.rows import Rows
from fastnb._statistics.protocol import (
    COPYING,
    Grouping,
    Positions,
    refuse_overflow,
    spread_rows,
)
from fastnb._statistics.rounding import NotLearnedError, lowered, refuse_excess, shrunk
from fastnb._statistics.unmerging import without
from fastnb._typing import Array

WEIGHT, LINEAR, SQUARE = 0, 2, 3  # among the planes of Moments.cells


@dataclass(eq=False)
class Moments:
    """Weighted moments of the values present: not NaN, nor left out of a sparse row.

    ``cells`` has the shape (classes, 4, columns). The four are the weight, a centre
    near the mean, and the sums of deviations from it and of their squares. Two sets
    are combined by Chan's update, which keeps its digits however large the mean is.
    """

    class_count: Array
    cells: Array
    # Once values have been removed: by class and column, the largest sum of squares
    # that any were taken from. The rounding of that sum is still in the cells.
    peaks: Array | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        grouping: Grouping,
        gaps: bool = False,
        non_binary: bytearray | None = None,
    ) -> Self:
        """Accumulate ``rows``; with ``gaps``, skip NaN rather than refuse it."""
        return cls(*simd.sum_moments(rows, *grouping, gaps, non_binary))._checked()

    @classmethod
    def with_parameters(cls, class_count: Array, mean: Array, variance: Array) -> Self:
        """Return the moments of complete data with these means and variances."""
        weight = np.broadcast_to(class_count[:, None], mean.shape)
        planes = weight, mean, np.zeros(mean.shape), weight * variance
        return cls(class_count.astype(float), np.stack(planes, 1, dtype=float))

    @property
    def weight(self) -> Array:
        """The (classes, columns) weight of the values present."""
        return self.cells[:, WEIGHT]

    def _checked(self) -> Self:
        refuse_overflow(self.class_count, self.cells[:, SQUARE])
        return self

    def spread(self, classes: Array, n_classes: int) -> Self:
        return type(self)(
            spread_rows(self.class_count, classes, n_classes),
            spread_rows(self.cells, classes, n_classes),
            None if self.peaks is None else spread_rows(self.peaks, classes, n_classes),
        )

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        class_count = COPYING.add(self.class_count, other.class_count, at.classes)
        cells = simd.merge_moments(at.pick(self.cells), other.cells)
        refuse_overflow(class_count, cells[:, SQUARE])
        if at.classes is not None or at.columns is not None:
            cells = edits.put(self.cells, cells, *at)
        peaks = self.peaks
        if other.peaks is not None:
            peaks = np.zeros(self.weight.shape) if peaks is None else peaks
            peaks = COPYING.add(peaks, other.peaks, *at)
        return type(self)(class_count, cells, peaks)

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        class_count = lowered(self.class_count, other.class_count, at.classes)
        taken = COPYING.put(np.zeros(self.cells.shape), other.cells, at.classes)
        cells, peaks = without(self.cells, taken, self.peaks)
        refuse_excess(cells[:, WEIGHT], self.class_count, class_count)
        np.minimum(cells[:, WEIGHT], class_count[:, None], out=cells[:, WEIGHT])
        return type(self)(class_count, cells, peaks)

    def scaled(self, factors: Array) -> Self:
        cells, weight = self.cells.copy(), shrunk(self.weight, factors[:, None])
        cells[:, LINEAR:] *= (weight / np.where(weight > 0, self.weight, 1))[:, None]
        cells[:, WEIGHT] = weight
        peaks = None if self.peaks is None else self.peaks * factors[:, None]
        return type(self)(self.class_count * factors, cells, peaks)

    def kept(self, classes: Array) -> Self:
        peaks = None if self.peaks is None else self.peaks[classes]
        return type(self)(self.class_count[classes], self.cells[classes], peaks)

    def in_full(self, columns: Array | None, n_columns: int) -> Self:
        """Return them among all the columns, with absent values counted as zeros."""
        if columns is None:
            return self.with_zeros()
        cells = np.zeros((*self.cells.shape[:2], n_columns))
        cells[..., columns] = self.cells
        return type(self)(self.class_count, cells).with_zeros()

    def of_columns(self, columns: Array) -> Self:
        peaks = None if self.peaks is None else self.peaks.take(columns, 1)
        return type(self)(self.class_count, self.cells.take(columns, 2), peaks)

    def pooled(self) -> Self:
        """Return the moments of all classes together, as one class."""
        # Added in the cells' order, so that a complete column's weight equals it.
        total = self.class_count.cumsum()[-1:]
        return type(self)(total, simd.pool_moments(self.cells))._checked()

    def with_zeros(self) -> Self:
        """Return the moments with every absent value counted as a zero."""
        absent = self.class_count[:, None] - self.weight
        if not absent.any():
            return self
        zeros = np.zeros(self.cells.shape)
        np.maximum(absent, 0, out=zeros[:, WEIGHT])
        cells = simd.merge_moments(self.cells, zeros)
        return type(self)(self.class_count, cells, self.peaks)._checked()

    def mean_and_variance(self) -> tuple[Array, Array]:
        """Return two (classes, columns) arrays, with 0 where there are no values."""
        return simd.describe_moments(self.cells)


@dataclass(eq=False)
class GaussianStatistics:
    """Moments by class, and the unweighted ones of all rows that set a floor."""

    by_class: Moments
    overall: Moments
    # Whether the data was float32, as the fitted attributes then are.
    float32: bool

    @classmethod
    def of(cls, rows: Rows, grouping: Grouping) -> Self:
        by_class = Moments.of(rows, grouping)
        if grouping.weights is None:
            overall = by_class.pooled()
        else:  # with no codes, the kernel counts each row that has a weight once
            overall = Moments(*simd.sum_moments(rows, None, 1, *grouping[2:]))
        return cls(by_class, overall._checked(), rows.dtype.char in "ef")

    @property
    def class_count(self) -> Array:
        return self.by_class.class_count

    def spread(self, classes: Array, n_classes: int) -> Self:
        return replace(self, by_class=self.by_class.spread(classes, n_classes))

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        return type(self)(
            self.by_class.added(other.by_class, at, edits),
            self.overall.added(other.overall, Positions(None, at.columns), edits),
            self.float32,
        )

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        def rest(own: Moments, taken: Moments, classes: Array | None) -> Moments:
            taken = taken.in_full(at.columns, own.cells.shape[2])
            return own.with_zeros().removed(taken, Positions(classes), edits)

        by_class = rest(self.by_class, other.by_class, at.classes)
        try:
            overall = rest(self.overall, other.overall, None)
        except NotLearnedError:  # rows may go a part of their weight at a time
            overall = by_class.pooled()
        if not overall.class_count[0]:
            overall = by_class.pooled()
        return type(self)(by_class, overall, self.float32)

    def scaled(self, factors: Array) -> Self:
        return replace(self, by_class=self.by_class.scaled(factors))

    def kept(self, classes: Array) -> Self:
        overall = self.overall.kept(np.zeros(1, np.intp))
        return type(self)(self.by_class.kept(classes), overall, self.float32)
