"""Learns tables of scores that minimise log-loss, on four folds at once.

It is logistic regression with a Gaussian-process prior on each table, solved by
conjugate gradients that the prior's covariance preconditions. Early steps fit what is
broad and well supported, so the rows that each fold holds out say when to stop.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastnb._kernels.lattice import N_FOLDS, Lattice
from fastnb._typing import Array

_MOST_STEPS = 60
_MOST_HALVINGS = 8
# The descent ends after so many steps that gain less than this held-out log-loss a row.
_PATIENCE, _LEAST_GAIN = 2, 5e-4
_RIDGE = 0.1
# A term's variance is its share of the first gradient, to this power.
_RELEVANCE, _RELEVANCE_OF_FEW = 0.25, 1.5
# Scores that are further apart would give float32 subnormals, which are slow.
_FAR = 30


class State(NamedTuple):
    """Every fold's scores and probabilities for every row, and their losses."""

    scores: Array
    shares: Array
    training_loss: float
    held_out_loss: float


class Refined(NamedTuple):
    # The mean of the folds' tables, as (cells, classes).
    cells: Array
    # Each row's (rows, classes) scores from the fold that held it out.
    held_out: Array
    state: State


class Refiner:
    """Takes each row's class, weight and fold. Two classes need only one score."""

    def __init__(
        self, codes: Array, n_classes: int, weights: Array, folds: Array
    ) -> None:
        self.n_classes, self.folds = n_classes, folds
        self.outputs = slice(int(n_classes == 2), None)
        held = folds[:, None] == np.arange(N_FOLDS)
        self.held = (held * weights[:, None]).astype(np.float32)
        self.training = (~held * weights[:, None]).astype(np.float32)
        truth = codes == np.arange(n_classes)[self.outputs, None]
        self.truth = truth.repeat(N_FOLDS).reshape(-1, *held.shape).astype(np.float32)

    def state(self, scores: Array) -> State:
        binary = self.n_classes == 2
        highest = 0 if binary else scores.max(axis=0)
        shifted = (scores if binary else scores - highest).clip(-_FAR, _FAR)
        shares = np.exp(shifted)
        total = 1 + shares[0] if binary else shares.sum(axis=0)
        shares /= total
        losses = np.log(total) - _over_outputs(shifted * self.truth)
        return State(
            scores, shares, _dot(losses, self.training), _dot(losses, self.held)
        )

    def start(self, scores: Array) -> State:
        """Take (rows, classes) scores, the same for every fold."""
        own = (scores - scores[:, :1] * (self.n_classes == 2)).T[self.outputs]
        return self.state(
            own.astype(np.float32).repeat(N_FOLDS).reshape(self.truth.shape)
        )

    def slopes(self, state: State) -> Array:
        """Return the slope of each fold's loss by its scores."""
        return (state.shares - self.truth) * self.training

    def descend(self, lattice: Lattice, start: State, variances: Array) -> Refined:
        """Add to the scores of ``start``. ``variances`` are by term and fold."""
        scales = np.repeat(
            variances.astype(np.float32), np.diff(lattice.starts), axis=0
        )
        # The tables are the covariance times ``dual``, which makes the penalty cheap.
        cells = np.zeros((len(self.truth), lattice.n_cells, N_FOLDS), np.float32)
        dual = step = dual_step = smoothed = cells
        state, best = start, (start, cells)
        size, idle, least = np.inf, 0, _LEAST_GAIN * lattice.n_rows
        for _ in range(_MOST_STEPS):
            slope = lattice.scatter(self.slopes(state))
            slope += _RIDGE * dual
            overlap, smoothed = _dot(slope, smoothed), lattice.smooth(slope) * scales
            before, size = size, _dot(slope, smoothed)
            if not size > 1e-9:
                break
            carried = max((size - overlap) / before, 0)  # Polak and Ribiere's
            step, dual_step = carried * step - smoothed, carried * dual_step - slope
            penalty = _RIDGE * _dot(dual, step), _RIDGE * _dot(dual_step, step)
            length, state = self._along(
                state, lattice.gather(step), _dot(slope, step), *penalty
            )
            cells, dual = cells + length * step, dual + length * dual_step
            gain = best[0].held_out_loss - state.held_out_loss
            best = (state, cells) if gain > 0 else best
            if (idle := 0 if gain > least else idle + 1) == _PATIENCE:
                break
        state, cells = best
        added = (state.scores - start.scores)[:, np.arange(len(self.folds)), self.folds]
        mean = np.einsum("kcf->kc", cells) / N_FOLDS
        return Refined(self._by_class(mean), self._by_class(added), state)

    def _along(
        self, state: State, moves: Array, slope: float, linear: float, square: float
    ) -> tuple[float, State]:
        """Take Newton's step along a line, halved until the penalised loss falls."""
        weighed = state.shares * moves
        mean = _over_outputs(weighed)
        spread = _over_outputs(weighed * moves) - mean * mean
        length = -slope / max(_dot(spread, self.training) + square, 1e-30)
        for _ in range(_MOST_HALVINGS):
            trial = self.state(state.scores + length * moves)
            penalty = length * (linear + length * square / 2)
            if trial.training_loss + penalty < state.training_loss:
                return length, trial
            length /= 2
        return 0.0, state

    def _by_class(self, values: Array) -> Array:
        values = values.T.astype(float)
        return values * [-0.5, 0.5] if self.n_classes == 2 else values


def strengths(lattice: Lattice, slopes: Array) -> Array:
    """Return, by term and fold, how steeply the loss falls along its best table."""
    sums = lattice.scatter(slopes)
    by_cell = _over_outputs(np.multiply(sums, lattice.smooth(sums), out=sums))
    by_term = [np.add.reduceat(own, lattice.starts[:-1]) for own in by_cell.T]
    return np.maximum(np.transpose(by_term).astype(float), 0)


def relevance(strengths: Array, few: bool = False) -> Array:
    """Return variances that favour the terms that each fold's own rows favour."""
    shares = strengths / np.maximum(strengths.max(axis=0), 1e-30)
    return shares ** (_RELEVANCE_OF_FEW if few else _RELEVANCE)


def _over_outputs(values: Array) -> Array:
    return values[0] if len(values) == 1 else values.sum(axis=0)


def _dot(first: Array, second: Array) -> float:
    """Not by BLAS, whose sums depend on its threads."""
    return float(np.einsum("i,i", first.ravel(), second.ravel()))
