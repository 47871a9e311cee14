"""Accuracy, Cohen's kappa and log-loss, for each setting on each fold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastnb._kernels.verdicts import judge
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._validation.splits import Split

METRICS = "accuracy", "kappa", "log_loss"
# Means this close are a tie: they can differ by the order of their sums alone.
_ROUNDING = 1e-12


class Scores:
    """``values`` has the shape (metrics, settings, folds). Undefined kappas are NaN."""

    def __init__(
        self, codes: Array, n_classes: int, splits: Sequence[Split], n_settings: int
    ) -> None:
        self.n_rows, self.n_classes = len(codes), n_classes
        self.sizes = np.array([len(split.test) for split in splits])
        self.values = np.empty((len(METRICS), n_settings, len(splits)))
        # The folds' held-out rows, end to end.
        self._starts = (self.sizes.cumsum() - self.sizes).tolist()
        self._truth = np.concatenate([codes.take(split.test) for split in splits])
        shape = n_settings, len(self._truth)
        self._predicted = np.empty(shape, np.min_scalar_type(n_classes))

    def record(self, setting: int, fold: int, parts: Iterable[Array]) -> None:
        """Score a fold from the probabilities of its rows, some rows at a time."""
        start, tally, loss = self._starts[fold], np.zeros((3, self.n_classes)), 0.0
        for probabilities in parts:
            rows = slice(start, start + len(probabilities))
            predicted, counts, part = judge(probabilities, self._truth[rows])
            self._predicted[setting, rows] = predicted
            start, tally, loss = rows.stop, tally + counts, loss + part
        n_rows, right = self.sizes[fold], tally[0].sum()
        kappa = _kappa(right, tally[1], tally[2])
        self.values[:, setting, fold] = right / n_rows, kappa, loss / n_rows

    def counts(self, setting: int) -> Array:
        """Return how often each class (a row) was predicted for each (a column)."""
        pairs = self._predicted[setting] * np.intp(self.n_classes) + self._truth
        counts = np.bincount(pairs, minlength=self.n_classes**2)
        return counts.reshape(self.n_classes, self.n_classes)

    @np.errstate(divide="ignore", invalid="ignore")
    def means_and_spreads(self) -> tuple[Array, Array]:
        """Return two (metrics, settings) arrays, over the folds that define them."""
        n_folds = np.count_nonzero(~np.isnan(self.values), axis=2)
        means = np.nansum(self.values, axis=2) / n_folds
        squares = np.nansum((self.values - means[..., None]) ** 2, axis=2)
        spreads = np.sqrt(squares / np.maximum(n_folds - 1, 0))
        if self.sizes.max() == 1:  # one row has no kappa, so the folds are pooled
            for setting in range(means.shape[1]):
                counts = self.counts(setting)
                means[1, setting] = _kappa(counts.trace(), counts.sum(0), counts.sum(1))
            spreads[1] = np.nan
        return means, spreads

    def best(self, metric: str) -> int:
        """Return the first setting that no other beats."""
        means = self.means_and_spreads()[0][METRICS.index(metric)]
        gains = np.nan_to_num(-means if metric == "log_loss" else means, nan=-np.inf)
        return int((gains >= gains.max() - _ROUNDING).argmax())


def _kappa(right: float, true: Array, predicted: Array) -> float:
    n_rows, chance = true.sum(), true @ predicted
    if chance == n_rows**2:
        return np.nan
    return (right * n_rows - chance) / (n_rows**2 - chance)
