"""Tables of scores over one or two columns, as ``pairs`` and ``refine`` learn them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fastnb._inputs.categories import UNSEEN
from fastnb._kernels.axes import levels_on, united
from fastnb._typing import Array

MISSING = -1
# They leave exactly 0 in the second bin, and exactly 1 in the fourth.
BINARY_CUTS = np.array([-np.finfo(float).tiny, 0, np.nextafter(1, 0), 1])


@dataclass(eq=False)
class Axis:
    """Sorts a column's values into levels, numbered from 0."""

    column: int
    # A value that equals a cut is in the bin below. None, for category codes.
    cuts: Array | None
    # The level of each bin or code, then of an unseen value, then of a missing one.
    levels: Array

    @cached_property
    def size(self) -> int:
        return int(self.levels.max()) + 1

    def find(self, values: Array) -> Array:
        """Return the level of each number or code."""
        if self.cuts is None:
            places = np.where(values < len(self.levels) - 2, values, UNSEEN)
        else:
            places = self.cuts.searchsorted(values)
        if values.dtype.kind == "f":
            places = np.where(np.isnan(values), MISSING, places)
        return self.levels.take(places.astype(np.intp, copy=False))

    def levels_on(self, cuts: Array) -> Array:
        """Return the ``levels`` for more cuts, among which are all of its own."""
        assert self.cuts is not None
        return levels_on(self.cuts, self.levels, cuts)


def united_cuts(axes: Iterable[Axis]) -> Array:
    return reduce(united, [axis.cuts for axis in axes if axis.cuts is not None])


@dataclass(eq=False)
class Grid:
    """What each cell adds to each class's score, and its training rows' weight."""

    axes: list[Axis]
    # Both are (cells, classes). The second axis, if any, varies fastest.
    scores: Array
    counts: Array

    @property
    def columns(self) -> list[int]:
        return [axis.column for axis in self.axes]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)
