"""What all statistics have in common: a row a class, and ways to combine them."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


class Statistics(Protocol):
    """What a model keeps of its training data; enough to merge two models."""

    @property
    def class_count(self) -> Array:
        """The weight of each class."""

    def spread(self, classes: Array, n_classes: int) -> Self:
        """Return a copy with its classes at these positions among ``n_classes``."""

    def plus(self, other: Self) -> Self:
        """Return the statistics of both, which have the same classes."""


class Positions(NamedTuple):
    """Some classes and some columns, each without repeats. ``None`` is all of them."""

    classes: Array | None = None
    columns: Array | None = None

    @property
    def by_class(self) -> Array | slice:
        """The index into a vector with a value a class."""
        return slice(None) if self.classes is None else self.classes

    def in_cells(self, cells: Array) -> tuple[Any, ...]:
        """Return the index into ``cells``: classes first, columns last."""
        if self.columns is None:
            return (self.by_class,)
        if self.classes is None:
            return ..., self.columns
        return np.ix_(self.classes, *map(np.arange, cells.shape[1:-1]), self.columns)


class BlockStatistics(Statistics, Protocol):
    """Statistics that can be updated at the cost of the cells that a batch touches.

    ``assign(take(at).plus(batch), at)`` changes nothing until nothing more can fail.
    """

    def take(self, at: Positions) -> Self:
        """Return the statistics of some classes and columns, perhaps as a view."""

    def assign(self, block: Self, at: Positions) -> None:
        """Overwrite some classes and columns."""


def spread_rows(values: Array, classes: Array, n_classes: int) -> Array:
    """Return the rows of ``values`` at these positions among ``n_classes`` of zeros."""
    spread = np.zeros((n_classes, *values.shape[1:]))
    spread[classes] = values
    return spread


def assigned(values: Array, index: Any, block: Array) -> Array:
    """Write a block in place, or to a copy of a model that was loaded read-only."""
    if not values.flags.writeable:
        values = values.copy()
    values[index] = block
    return values


def refuse_overflow(*sums: Array) -> None:
    """Raise if finite input has added up to something that is not."""
    for values in sums:
        if not np.isfinite(values).all():
            raise BadValuesError(Problem.OVERFLOW)


def weighed(logs: Array, weights: Array | None) -> Array:
    """Multiply each row by its weight, if any. A weight of 0 cancels even -inf."""
    if weights is None:
        return logs
    weights = weights[:, None]
    return np.multiply(logs, weights, out=np.zeros(logs.shape), where=weights > 0)


def log_or_zero(totals: Array) -> Array:
    """Return the log of a normaliser; one of 0 has nothing to normalise."""
    return np.log(np.where(totals > 0, totals, 1.0))
