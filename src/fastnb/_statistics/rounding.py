"""Lowering and scaling sums, in which rounding must not pass for evidence."""

from __future__ import annotations

import numpy as np

from fastnb._typing import Array

# What is left of a sum counts as nothing if it is under this share of the sum.
_RESIDUE = 1e-10
# A sum may fall short by this share through rounding alone.
SHORTFALL = 1e-7
# Decay takes no count, class or whole model below these weights. Each is nothing beside
# one new row, and far enough above the last to keep the proportions within it.
LEAST_COUNT, LEAST_CLASS, LEAST_MODEL = 1e-200, 1e-180, 1e-160


class NotLearnedError(ValueError):
    """Statistics hold less than is to be taken. Each layer adds what it knows."""

    def __init__(
        self, code: int | None = None, column: int | None = None, what: str = ""
    ) -> None:
        super().__init__(code, column, what)
        self.code, self.column, self.what = code, column, what


def remainder(
    sums: Array, taken: Array, classes: Array | None, columns: Array | None = None
) -> Array:
    """Return ``sums - taken``, with exactly 0 for what is only rounding.

    ``classes`` and ``columns`` say whose they are, in case one is too small.
    """
    rest = sums - taken
    if np.count_nonzero(is_small := rest <= _RESIDUE * sums):
        refuse(rest < -SHORTFALL * sums, classes, columns)
        is_exact = (rest >= 1) & (sums < 2.0**53) & (sums % 1 == 0) & (rest % 1 == 0)
        rest[is_small & ~is_exact] = 0
    return rest


def refuse(wrong: Array, classes: Array | None, columns: Array | None = None) -> None:
    """Raise for the first that is ``wrong``. The three broadcast together."""
    if np.count_nonzero(wrong):
        code, column = (
            None if at is None else int(np.broadcast_to(at, wrong.shape)[wrong][0])
            for at in (classes, columns)
        )
        raise NotLearnedError(code, column)


def lowered(by_class: Array, taken: Array, classes: Array | None) -> Array:
    """Return sums that have a row a class, less some that belong to these classes."""
    classes = np.arange(len(taken)) if classes is None else classes
    rest = by_class.copy()
    if rest.ndim == 1:
        rest[classes] = remainder(rest[classes], taken, classes)
    else:
        columns = np.arange(rest.shape[1])
        rest[classes] = remainder(rest[classes], taken, classes[:, None], columns)
    return rest


def most_left(before: Array, after: Array) -> Array:
    """Return the most that a part of a sum can be, once the sum has been lowered."""
    return after * (1 + SHORTFALL) + 2 * _RESIDUE * before * (after < before)


def refuse_excess(weights: Array, before: Array, after: Array) -> None:
    """Refuse (classes, columns) weights that are more than their classes have left."""
    classes, columns = np.ogrid[: len(weights), : weights.shape[1]]
    refuse(weights > most_left(before, after)[:, None], classes, columns)


def shrunk(counts: Array, factors: Array) -> Array:
    """Return ``counts * factors``, in which a positive count stays positive."""
    product = counts * factors
    return np.maximum(product, LEAST_COUNT, out=product, where=counts > 0)


def decay_factors(class_count: Array, factor: float) -> Array:
    """Return ``factor`` for each class, or as little as keeps it from underflow."""
    factor = max(factor, LEAST_MODEL / class_count.sum())
    least = LEAST_CLASS / np.where(class_count > 0, class_count, np.inf)
    return np.minimum(np.maximum(least, factor), 1)
