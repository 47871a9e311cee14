"""How far each class is from all together, at the cost of the counts that are not zero.

Where a count is zero, its probability is a column's factor times a class's. Sums over
the classes then have a closed form, which the non-zeros correct.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastnb._distributions.evidence import BLOCK_CELLS, surprise_given
from fastnb._statistics.count_tables import CountTable, ListTable
from fastnb._typing import Array

# How many columns ``leading_columns`` compares with the leaders in one step.
_SIFTED_AT_ONCE = 256


class _Block(NamedTuple):
    """Some neighbouring columns, and their non-zeros."""

    columns: slice
    pooled: Array  # each column's probability over all classes
    places: Array  # each non-zero's column, from the block's first
    classes: Array
    probabilities: Array


class ListedDivergence:
    """``Evidence.divergence`` for probabilities of ``(count + alpha) * by_class``.

    Counts are first multiplied by their classes' ``scales``. With ``complement``, the
    count is that of all the other classes. With ``binary``, a feature's absence is an
    outcome too, and ``alpha`` is one number.
    """

    def __init__(
        self,
        counts: CountTable,
        alpha: float | Array,
        by_class: Array,
        scales: float | Array = 1.0,
        *,
        complement: bool = False,
        binary: bool = False,
    ) -> None:
        self._lists = counts.lists().take(None)
        self._by_column = np.broadcast_to(alpha, counts.n_columns)
        if complement:
            self._by_column = self._by_column + counts.by_column()
        self._by_class, self._binary = by_class, binary
        self._sign = -1 if complement else 1
        self._scales = np.broadcast_to(self._sign * scales, len(by_class))

    def _blocks(self, shares: Array) -> Iterator[_Block]:
        if self._sign < 0:  # as in ComplementEvidence
            shares = (shares > 0) / np.count_nonzero(shares)
        ends = np.cumsum(self._lists.lengths() + 1, dtype=np.int64)
        of_zeros, start = (shares * self._by_class).sum(), 0
        while start < len(ends):
            stop = int(ends.searchsorted(ends[start] + BLOCK_CELLS))
            columns, start = slice(start, stop), stop
            counts, classes, places = ListTable(self._lists.take(columns)).entries()
            counts *= self._scales[classes]
            by_column, by_class = self._by_column[columns], self._by_class[classes]
            pooled = of_zeros * by_column + np.bincount(
                places, counts * by_class * shares[classes], len(by_column)
            )
            probabilities = (by_column[places] + counts) * by_class
            yield _Block(
                columns, pooled.clip(0, 1), places, classes, probabilities.clip(0, 1)
            )

    def _divergence(self, probabilities: Array, pooled: Array) -> Array:
        part = surprise_given(probabilities, pooled)
        if self._binary:
            absent = surprise_given(1 - probabilities, 1 - pooled)
            return np.copysign(abs(part) + abs(absent), part)
        return self._sign * part

    def information(self, shares: Array) -> Array:
        """Return each column's mean divergence over the classes, without its sign."""
        found = np.empty(self._lists.n_columns)
        # The mean divergence from any point is that from the classes' own mean, plus
        # the mean's from the point. This holds for every Bregman divergence.
        mean = (shares * self._by_class).sum()
        scale = self._by_column[:1] if self._binary else np.ones(1)
        spread = abs(self._divergence(scale * self._by_class, scale * mean))
        spread = (shares * spread).sum()
        for columns, pooled, places, classes, probabilities in self._blocks(shares):
            by_column = self._by_column[columns]
            own = abs(self._divergence(by_column * mean, pooled))
            own += spread if self._binary else spread * by_column
            rounding = 1e-14 * own
            of_zeros = by_column[places] * self._by_class[classes]
            change = abs(self._divergence(probabilities, pooled[places]))
            change -= abs(self._divergence(of_zeros, pooled[places]))
            own += np.bincount(places, shares[classes] * change, len(own))
            found[columns] = np.where(own > rounding, own, 0)
        return found

    def leading_columns(self, shares: Array, n: int) -> Array:
        """Return columns that hold every zero that is among a class's ``n`` best.

        A zero's divergence grows with its column's factor, and with the distance of
        the pooled probability over that factor. A count there would only add to it. So
        a column is left out if ``n`` others lead it in both (an n-skyband).
        """
        lag = np.empty(self._lists.n_columns)
        for block in self._blocks(shares):
            lag[block.columns] = self._sign * block.pooled
        if np.ptp(self._by_column) == 0:
            return np.sort(lag.argsort(kind="stable")[:n])
        lag /= np.maximum(self._by_column, 1e-300)
        order = np.lexsort((lag, -self._by_column))
        leading, least, step = [order[:n]], np.sort(lag[order[:n]]), _SIFTED_AT_ONCE
        for start in range(n, len(order), step):
            columns = order[start : start + step]
            if len(columns := columns[lag[columns] < least[-1]]):
                leading.append(columns)
                least = np.sort(np.concatenate([least, lag[columns]]))[:n]
        return np.sort(np.concatenate(leading))

    def entries(self, shares: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the non-zeros' columns, classes and divergences, a block at a time."""
        for columns, pooled, places, classes, probabilities in self._blocks(shares):
            divergences = self._divergence(probabilities, pooled[places])
            yield columns.start + places, classes, divergences
