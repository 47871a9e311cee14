"""``learn_weights`` and ``calibrate``: what a model learns from folds of its rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.model import Model
from fastnb._inputs.subsets import sample_rows
from fastnb._kernels import simd
from fastnb._kernels.small import log_shares
from fastnb._typing import Array
from fastnb._validation.folds import FoldData, Training
from fastnb._validation.splits import Split, stratified
from fastnb._validation.weighing import HeldOut

N_FOLDS = 3
# Time and memory are bounded by sampling: the rows that train, and those scored.
_MOST_ROWS = 1 << 18
_MOST_SCORED = 1 << 16
_MOST_CELLS = 1 << 24
_FEWEST_ROWS = 1 << 10
_MOST_TEMPERATURE = 1e6
# How far below the best class ``softened`` puts one that is ruled out.
_RULED_OUT = np.log(np.finfo(float).eps)


def needs_tuning(settings: Any) -> bool:
    names = "learn_weights", "calibrate", "learns_grids"
    return any(getattr(settings, name, False) for name in names)


def tuning_rows(codes: Array, weights: Array | None, n_columns: int) -> Array | None:
    """Return the rows to tune on, or None for all of them."""
    most = np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS)
    return sample_rows(codes, weights, most)


def tuned(fit: Fit, model: Model, data: FoldData, rows: Array, settings: Any) -> Fit:
    """Return the fit with the weights and the calibration that the settings ask for.

    ``rows`` of the data are cross-validated. ``model`` is not changed.
    """
    if getattr(settings, "learns_grids", False):
        return data.with_grids(fit, rows)
    weighs = getattr(settings, "learn_weights", False)
    splits = _inner_splits(data, rows, data.n_columns if weighs else 1)
    trainings: Iterable[Training] = (
        data.trainings(splits, model, settings) if splits else []
    )
    sizes, n_classes = [len(split.test) for split in splits], len(data.classes)
    if weighs:
        trainings = list(trainings) if settings.calibrate else trainings
        held_out = HeldOut(sizes, data.n_columns, n_classes)
        for split, training in zip(splits, trainings, strict=True):
            _add_columns(held_out, data, training.fit(settings), split.test)
        fit = fit.changed(column_weights=held_out.best_weights(0, data.n_threads))
    if settings.calibrate:
        held_out = HeldOut(sizes, 1, n_classes)
        for split, training in zip(splits, trainings, strict=True):
            inner = training.fit(replace(settings, priors=None, costs=None)).changed(
                column_weights=fit.column_weights, intercepts=np.zeros(n_classes)
            )
            scorer, views = model._scorer(inner), training.views(split.test)
            _add_scores(held_out, data, scorer, views, split.test)
        best = held_out.best_weights(1, data.n_threads, intercepts=True)
        temperature = 1 / max(float(best[0]), 1 / _MOST_TEMPERATURE)
        fit = fit.changed(temperature=temperature, intercepts=best[1:])
    return fit


def _inner_splits(data: FoldData, rows: Array, n_columns: int) -> list[Split]:
    """Return folds that are the same for the same rows, with bounded held-out sets."""
    n_classes, n_folds = len(data.classes), min(N_FOLDS, len(rows))
    if min(n_classes, n_folds) < 2:
        return []
    most = min(_MOST_CELLS // ((n_columns + 1) * n_classes), _MOST_SCORED) // n_folds
    most, splits = max(most, simd.LOSS_BLOCK_ROWS), []
    for split in stratified(data.codes[rows], n_folds, 0):
        test = split.test
        if len(test) > most:
            test = np.sort(np.random.default_rng(0).choice(test, most, replace=False))
        splits.append(Split(rows[test], rows[split.training_rows(len(rows))]))
    return splits


def _add_columns(held_out: HeldOut, data: FoldData, inner: Fit, rows: Array) -> None:
    truth, _, weights, _ = data.grouping(rows)
    scores = data.column_scores(inner, rows)
    if not inner.settings.alpha:
        scores = ((position, softened(own)) for position, own in scores)
    # The rows' own prior, since they follow it whatever the user's is.
    held_out.add(truth, weights, log_shares(inner.statistics.class_count), scores)


def _add_scores(
    held_out: HeldOut, data: FoldData, scorer: simd.Scorer, views: Any, rows: Array
) -> None:
    """Add a fold's evidence apart from its prior, which calibration leaves alone."""
    truth, _, weights, n_threads = data.grouping(rows)
    scores = scorer.run(views, simd.LOG_PROBA, n_threads)
    scores -= np.where(scorer.log_prior > -np.inf, scorer.log_prior, 0)
    held_out.add(truth, weights, scorer.log_prior, [(0, scores)])


def softened(scores: Array) -> Array:
    """Make ruling a class out finite evidence, so that it earns a weight above 0."""
    lowest = scores.max(axis=1, keepdims=True) + _RULED_OUT
    return np.where(scores == -np.inf, lowest, scores)
