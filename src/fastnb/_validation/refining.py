"""Learns tables of scores that minimise log-loss, on four folds at once.

It is logistic regression with a Gaussian-process prior on each table, solved by
conjugate gradients that the prior's covariance preconditions. Early steps fit what is
broad and well supported, so the rows that each fold holds out say when to stop.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastnb._kernels import simd
from fastnb._typing import Array

N_FOLDS = simd.N_FOLDS
_MOST_STEPS = 60
# The descent ends after so many steps that gain less than this held-out log-loss a row.
_PATIENCE, _LEAST_GAIN = 2, 5e-4
_RIDGE, _RIDGE_OF_TWO = 0.1, 0.2
# A term's variance is its share of the first gradient, to this power.
_RELEVANCE, _RELEVANCE_OF_FEW = 0.25, 1.5


class Refined(NamedTuple):
    # The mean of the folds' tables, as (cells, classes).
    cells: Array
    # The scores that it started from and ended with, as a ``Softmax`` has them.
    start: Array
    scores: Array
    held_out_loss: float


class Refiner:
    """Takes each row's class, weight and fold."""

    def __init__(
        self,
        codes: Array,
        n_classes: int,
        weights: Array,
        folds: Array,
        n_threads: int | None,
    ) -> None:
        self.n_classes, self.folds = n_classes, folds
        self.softmax = simd.Softmax(codes, n_classes, weights, folds, n_threads)

    def scores_of(self, log_prior: Array) -> Array:
        """Return a ``Softmax``'s scores for the same probabilities in every row."""
        ahead = log_prior[:-1] - log_prior[-1]
        shift = self.softmax.of_last * ahead.sum() / self.n_classes**0.5
        return (ahead + shift).astype(np.float32)[:, None, None]

    def strengths(self, lattice: simd.Lattice, scores: Array) -> Array:
        """Return, by term and fold, how steeply the loss falls along its best table."""
        self.softmax.start_at(scores)
        return lattice.strengths()

    def descend(self, lattice: simd.Lattice, start: Array, variances: Array) -> Refined:
        """Add to the scores of ``start``. ``variances`` are by term and fold."""
        softmax, idle = self.softmax, 0
        softmax.start_at(start)
        lattice.begin(variances, _RIDGE_OF_TWO if self.n_classes == 2 else _RIDGE)
        scores, least = softmax.scores.copy(), softmax.held_out_loss
        for _ in range(_MOST_STEPS):
            if not lattice.advance():
                break
            if (gain := least - softmax.held_out_loss) > 0:
                scores[:], least = softmax.scores, softmax.held_out_loss
                lattice.keep()
            idle = 0 if gain > _LEAST_GAIN * len(self.folds) else idle + 1
            if idle == _PATIENCE:
                break
        mean = np.einsum("kcf->kc", lattice.tables()) / N_FOLDS
        return Refined(self._by_class(mean), start, scores, least)

    def held_out(self, refined: Refined, rows: Array) -> Array:
        """Return what the fold that held out each of these rows added to its scores."""
        added = (refined.scores - refined.start).reshape(self.n_classes - 1, -1)
        return self._by_class(added.take(rows * N_FOLDS + self.folds[rows], axis=1))

    def _by_class(self, outputs: Array) -> Array:
        """From (outputs, lines) to (lines, classes), centred."""
        total, of_last = outputs.sum(axis=0, dtype=float), self.softmax.of_last
        scores = np.concatenate([outputs, of_last * total[None]])
        scores -= total * ((1 + of_last) / self.n_classes)
        return scores.T


def relevance(strengths: Array, few: bool = False) -> Array:
    """Return variances that favour the terms that each fold's own rows favour."""
    shares = strengths / np.maximum(strengths.max(axis=0), 1e-30)
    return shares ** (_RELEVANCE_OF_FEW if few else _RELEVANCE)
