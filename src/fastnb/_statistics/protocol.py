"""What all statistics have in common: a row a class, and one way to change them."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, Self, TypeVar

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

    def located(self, classes: Array, columns: Array) -> tuple[Array, Array]:
        """Return where some of these classes and columns are in the whole."""
        return (
            classes if self.classes is None else self.classes[classes],
            columns if self.columns is None else self.columns[columns],
        )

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
# The metadata of a field that is no part of the stored state.
NOT_STORED = {"stored": False}
# Edits that change no array or dictionary that exists: they make new ones.
COPYING = Edits(False)


class Change(NamedTuple):
    """What an update does to some statistics, for whatever is derived from them."""

    # The statistics that it adds or removes, and which columns they have, if not all.
    batch: Any = None
    touched: Array | None = None
    # If it brings new classes, where the old ones now stand.
    classes: Array | None = None
    # If it scales the classes, by what.
    factors: Array | None = None
    removes: bool = False


class Statistics(Protocol):
    """What a model keeps of its training rows. Smoothing and priors play no part."""

    def spread(self, classes: Array, n_classes: int) -> Self:
        """Return them with their classes at these positions among ``n_classes``.

        Like that of ``scaled``, the result may share large arrays with ``self``.
        """

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        """Return the statistics of both, given where those of ``other`` belong.

        It changes nothing. If the edits are in place, the result shares large arrays
        with ``self``, and is complete only once they are committed. Otherwise it is
        complete at once, and shares nothing that a later update could change.
        """

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        """As ``added``, but take ``other`` away, or raise ``NotLearnedError``."""

    def scaled(self, factors: Array) -> Self:
        """Return them as if each class's rows had weighed that many times as much."""

    def kept(self, classes: Array) -> Self:
        """Return a copy of these classes, which holds nothing that was forgotten."""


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
