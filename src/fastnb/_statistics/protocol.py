"""What all statistics have in common: a row a class, and one way to add to them."""

from __future__ import annotations

from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from fastnb._kernels.edits import Edits, all_finite
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem
from fastnb._typing import Array


class Grouping(NamedTuple):
    """How to sum some rows: their class codes and weights, as the kernels take them."""

    codes: Array
    n_classes: int
    weights: Array | None
    n_threads: int | None


class Positions(NamedTuple):
    """Some classes and some columns, each without repeats. ``None`` is all of them."""

    classes: Array | None = None
    columns: Array | None = None

    def pick(self, cells: Array) -> Array:
        """Return these of the ``cells``, which have classes first and columns last."""
        if self.columns is None:
            return cells if self.classes is None else cells[self.classes]
        if self.classes is None:
            return cells[..., self.columns]
        if len(self.classes) == 1:
            return cells[self.classes[0], None][..., self.columns]
        planes = map(np.arange, cells.shape[1:-1])
        return cells[np.ix_(self.classes, *planes, self.columns)]


EVERYWHERE = Positions()
# Edits that change no array or dictionary that exists: they make new ones.
COPYING = Edits(False)


class Statistics(Protocol):
    """What a model keeps of its training rows. Smoothing and priors play no part."""

    def spread(self, classes: Array, n_classes: int) -> Self:
        """Return a copy with its classes at these positions among ``n_classes``."""

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        """Return the statistics of both, given where those of ``other`` belong.

        It changes nothing. If the edits are in place, the result shares large arrays
        with ``self``, and is complete only once they are committed. Otherwise it is
        complete at once, and shares nothing that a later update could change.
        """


AnyStatistics = TypeVar("AnyStatistics", bound=Statistics)


def plus(first: AnyStatistics, second: AnyStatistics) -> AnyStatistics:
    """Return the statistics of two sets of rows that have the same classes."""
    return first.added(second, EVERYWHERE, COPYING)


def spread_rows(values: Array, classes: Array, n_classes: int) -> Array:
    """Return the rows of ``values`` at these positions among ``n_classes`` of zeros."""
    return COPYING.add(
        np.zeros((n_classes, *values.shape[1:])), values, classes, own=True
    )


def refuse_overflow(*sums: Array) -> None:
    """Raise if finite input has added up to something that is not."""
    if not all(map(all_finite, sums)):
        raise BadValuesError(Problem.OVERFLOW)
