"""Finds how much to trust each column's evidence, from how it did on held-out rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.descent import minimise
from fastnb._typing import Array

_BLOCK = simd.LOSS_BLOCK_ROWS
# The one weight for all columns that the search starts from is the best of these.
_STARTS = 4.0 ** np.arange(-7, 2)
# The penalty is this times half the squared distance from the centre, in rows' losses.
_STIFFNESS, _NEAR_STIFFNESS = 2.0, 8.0
# An intercept is held more loosely, since it must match its class's share of the rows.
_INTERCEPT_STIFFNESS = 0.25
_TOLERANCE, _NEAR_TOLERANCE = 1e-6, 1e-3


class HeldOut:
    """Each column's log-likelihoods for the rows of some folds, of these sizes."""

    def __init__(self, sizes: Sequence[int], n_columns: int, n_classes: int) -> None:
        n_blocks = sum(-(-size // _BLOCK) for size in sizes)
        shape = n_blocks, 1 + n_columns, n_classes, _BLOCK
        self._evidence = np.zeros(shape, np.float32)
        self._row_weights = np.zeros(n_blocks * _BLOCK)
        self._truth = np.zeros(n_blocks * _BLOCK, np.int32)
        self._filled = 0
        # The summed log-loss at the weights that ``best_weights`` last searched for.
        self.least_loss = 0.0

    def add(
        self,
        truth: Array,
        weights: Array | None,
        bias: Array | None,
        columns: Iterable[tuple[int, Array] | tuple[int, Array, Array]],
    ) -> None:
        """Add a fold: a ``bias`` by class, and (rows, classes) scores by position.

        A column may give a table of scores instead, and then each row's line in it.
        """
        n_rows = len(truth)
        first, self._filled = self._filled, self._filled - (-n_rows // _BLOCK)
        evidence = self._evidence[first : self._filled]
        row_weights = self._row_weights[first * _BLOCK :][:n_rows]
        row_weights[:] = 1 if weights is None else weights
        own = self._truth[first * _BLOCK :][:n_rows]
        own[:] = truth
        if bias is not None:
            lines = np.zeros(n_rows, np.intp)
            simd.add_margins(evidence, row_weights, own, 0, bias[None], lines)
        for position, *scores in columns:
            simd.add_margins(evidence, row_weights, own, 1 + position, *scores)

    def best_weights(
        self,
        centre: float,
        n_threads: int | None,
        intercepts: bool = False,
        near: Array | None = None,
    ) -> Array:
        """Return the weights of least log-loss, drawn lightly towards ``centre``.

        With ``intercepts``, one for each class follows them, drawn towards 0. With
        nothing at all to go by, the weights are 1. Given weights that are ``near``
        the best, the search starts there, and ends sooner.
        """
        _, n_columns, n_classes, _ = self._evidence.shape
        counts = n_columns - 1, n_classes * intercepts
        ones = np.repeat([1.0, 0.0], counts)
        used = self._row_weights[self._row_weights > 0]
        if not len(used) or not any(block[1:].any() for block in self._evidence):
            return ones
        # The penalty is worth so many rows, whatever the unit of their weights.
        row_weights = self._row_weights / used.mean()
        loss = simd.Loss(
            self._evidence, row_weights, self._truth if intercepts else None
        )
        stiffness = np.repeat([_STIFFNESS, _INTERCEPT_STIFFNESS], counts)
        if near is not None and not centre:
            # What it leaves out must earn its place, among however many.
            stiffness[: len(near)][near == 0] = max(_NEAR_STIFFNESS, len(near) / 2)

        def penalised(point: Array) -> tuple[float, Array]:
            value, slope = loss.at(point, n_threads)
            away = point - centre * ones
            return value + float(stiffness @ away**2) / 2, slope + stiffness * away

        if near is None:
            start = min(_STARTS, key=lambda weight: penalised(weight * ones)[0])
            first, tolerance = start * ones, _TOLERANCE
        else:
            start, tolerance = 1, _NEAR_TOLERANCE
            first = np.append(near, np.zeros(counts[1]))
        sample = self._evidence[:: len(self._evidence) // 32 + 1, 1:]
        # A logistic loss bends by a fraction of the squared margin, until it saturates.
        squares = np.square(np.clip(sample, -10 / start, 10 / start))
        curvature = 0.1 * len(used) * squares.mean(axis=(0, 2, 3), dtype=float)
        if intercepts:
            by_class = np.bincount(self._truth, row_weights, n_classes)
            curvature = np.append(curvature, 0.2 * by_class)
        lowest = np.repeat([0, -np.inf], counts)
        best = minimise(penalised, first, curvature + stiffness, tolerance, lowest)
        self.least_loss = loss.at(best, n_threads)[0]
        return best
