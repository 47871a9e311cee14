"""Sums of columns by class, and the linear term that the count models share."""

from __future__ import annotations

import math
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


@dataclass(eq=False)
class Counts:
    """Each class's weight, its sum of each column, and its sum of all columns."""

    class_count: Array
    cells: Array
    totals: Array

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(
        cls,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        n_threads: int | None,
        threshold: float = math.nan,
        signed: bool = False,
    ) -> Self:
        """Sum the values, or count those above a ``threshold``."""
        class_count, cells = simd.sum_columns(
            rows, codes, n_classes, weights, n_threads, threshold, signed
        )
        return cls(class_count, cells, cells.sum(axis=1))._checked()

    def _checked(self) -> Self:
        refuse_overflow(self.class_count.sum() + self.totals.sum())
        return self

    @np.errstate(over="ignore")
    def plus(self, other: Self) -> Self:
        return type(self)(
            self.class_count + other.class_count,
            self.cells + other.cells,
            self.totals + other.totals,
        )._checked()

    def spread(self, classes: Array, n_classes: int) -> Self:
        arrays = self.class_count, self.cells, self.totals
        return type(self)(*(spread_rows(a, classes, n_classes) for a in arrays))

    def take(self, at: Positions) -> Self:
        """Return a block, whose ``totals`` are still those of all columns."""
        return type(self)(
            self.class_count[at.by_class],
            self.cells[at.in_cells(self.cells)],
            self.totals[at.by_class],
        )

    def assign(self, block: Self, at: Positions) -> None:
        self.cells = assigned(self.cells, at.in_cells(self.cells), block.cells)
        self.class_count = assigned(self.class_count, at.by_class, block.class_count)
        self.totals = assigned(self.totals, at.by_class, block.totals)


def veto(
    forbidden: Array, required: Array | None = None, threshold: float = math.nan
) -> list[simd.Term]:
    """Return the term, if one is needed, that stands in for weights of -inf.

    The (columns, classes) masks say where a class is ruled out by a value that is not
    0, and where by one that is not 1.
    """
    if required is None:
        required = np.zeros_like(forbidden)
    if not forbidden.any() and not required.any():
        return []
    votes = simd.LinearTerm(forbidden - required.astype(float), None, threshold)
    return [simd.Veto(votes, required.sum(axis=0))]


def linear_terms(weights: Array) -> list[simd.Term]:
    """Return the terms for a table that may hold -inf, and is ours to change."""
    forbidden = np.isinf(weights)
    weights[forbidden] = 0
    return [simd.LinearTerm(weights), *veto(forbidden)]
