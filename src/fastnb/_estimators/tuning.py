"""``learn_weights`` and ``calibrate``: what a model learns from folds of its rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._distributions import columnwise
from fastnb._distributions.priors import log_shares
from fastnb._distributions.statistics import Array
from fastnb._estimators.datasets import Dataset, TableDataset, TextDataset, Training
from fastnb._estimators.fit import Fit
from fastnb._estimators.table_learning import split_target
from fastnb._folds.splits import Split, stratified
from fastnb._folds.weighing import HeldOut
from fastnb._inputs.subsets import sample_rows, take_rows
from fastnb._inputs.tables import read_table
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.text import Documents
from fastnb._tables.reading import TableReader

N_FOLDS = 3
# Time and memory are bounded by sampling: the rows that train, and those scored.
_MOST_ROWS = 1 << 18
_MOST_SCORED = 1 << 16
_MOST_CELLS = 1 << 24
_FEWEST_ROWS = 1 << 10
_MOST_TEMPERATURE = 1e6
_RULED_OUT = np.log(np.finfo(float).eps)


def tuned_on_table(fit: Fit, model: Any, X: Any, y: Any, sample_weight: Any) -> Fit:
    table, classes, codes = split_target(read_table(X), y, model.n_threads)
    weights = read_weights(sample_weight, len(codes))
    rows = _tuning_rows(codes, weights, len(table.names))
    if rows is not None:
        codes, weights = codes[rows], None if weights is None else weights[rows]
    data = TableDataset(table, classes, codes, weights, model.n_threads, rows=rows)
    return _tuned(fit, model, data, np.arange(len(codes)))


def tuned_on_text(
    fit: Fit,
    model: Any,
    documents: Documents,
    classes: Array,
    codes: Array,
    weights: Array | None,
) -> Fit:
    rows = _tuning_rows(codes, weights, 1)
    if rows is None:
        rows = np.arange(len(codes))
    else:  # the others get no weight, which keeps them from being tokenised
        given, weights = weights, np.zeros(len(codes))
        weights[rows] = 1 if given is None else given[rows]
    data = TextDataset(documents, classes, codes, weights, model.n_threads)
    return _tuned(fit, model, data, rows)


def tuned_on_rows(fit: Fit, model: Any, data: Dataset, rows: Array) -> Fit:
    """Tune as the model's ``fit`` would, given only these rows of unweighted data."""
    n_columns = len(fit.statistics.names) if isinstance(data, TableDataset) else 1
    sample = _tuning_rows(data.codes[rows], None, n_columns)
    return _tuned(fit, model, data, rows if sample is None else rows[sample])


def _tuning_rows(codes: Array, weights: Array | None, n_columns: int) -> Array | None:
    """Return the rows to tune on, or None for all of them."""
    most = np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS)
    return sample_rows(codes, weights, most)


def _tuned(fit: Fit, model: Any, data: Dataset, rows: Array) -> Fit:
    """Return the fit with the weights and the temperature that its settings ask for.

    ``rows`` of the data are cross-validated. ``model`` is not changed.
    """
    settings = model._settings()
    splits = _inner_splits(data, rows, settings)
    scratch = type(model)(**model.get_params(deep=False))
    trainings: Any = data.trainings(splits, scratch, settings) if splits else []
    if settings.get("learn_weights"):
        assert isinstance(data, TableDataset)
        trainings = list(trainings) if settings["calibrate"] else trainings
        held_out = _by_column(data, splits, trainings, settings)
        fit = replace(fit, column_weights=held_out.best_weights(0, data.n_threads))
    if settings["calibrate"]:
        held_out = _in_total(data, splits, trainings, scratch, fit.column_weights)
        (sharpness,) = held_out.best_weights(1, data.n_threads).tolist()
        fit = replace(fit, temperature=1 / max(sharpness, 1 / _MOST_TEMPERATURE))
    return fit


def _inner_splits(data: Dataset, rows: Array, settings: dict[str, Any]) -> list[Split]:
    """Return folds that are the same for the same rows, with bounded held-out sets."""
    n_classes, n_folds = len(data.classes), min(N_FOLDS, len(rows))
    if min(n_classes, n_folds) < 2:
        return []
    n_columns = 1
    if isinstance(data, TableDataset) and settings["learn_weights"]:
        n_columns = len(data.table(settings).names)
    most = min(_MOST_CELLS // ((n_columns + 1) * n_classes), _MOST_SCORED) // n_folds
    most, splits = max(most, simd.LOSS_BLOCK_ROWS), []
    for split in stratified(data.codes[rows], n_folds, 0):
        test = split.test
        if len(test) > most:
            test = np.sort(np.random.default_rng(0).choice(test, most, replace=False))
        splits.append(Split(rows[test], rows[split.training_rows(len(rows))]))
    return splits


def _by_column(
    data: TableDataset, splits: list[Split], trainings: Any, settings: dict[str, Any]
) -> HeldOut:
    table = data.table(settings)
    sizes = [len(split.test) for split in splits]
    held_out = HeldOut(sizes, len(table.names), len(data.classes))
    for split, training in zip(splits, trainings, strict=True):
        truth, _, weights = data.labels_of(split.test)
        statistics = training.fit(settings).statistics
        reader = TableReader(statistics, columnwise.group(statistics, settings))
        scores = _column_scores(reader, take_rows(table, split.test), data.n_threads)
        if not settings["alpha"]:
            scores = ((position, _softened(own)) for position, own in scores)
        # The rows' own prior, since they follow it whatever the user's is.
        held_out.add(truth, weights, log_shares(statistics.class_count), scores)
    return held_out


def _column_scores(
    reader: TableReader, table: Any, n_threads: int | None
) -> Iterator[tuple[int, Array]]:
    zeros = np.zeros(len(reader.statistics.class_count))
    for group in reader.groups:
        for position in group.columns.tolist():
            alone = replace(group, columns=np.array([position], np.int32))
            scorer = simd.Scorer(zeros, zeros, alone.terms(n_threads, False), zeros)
            views = reader.views_of(alone, table, n_threads)
            yield position, scorer.run(views, simd.JOINT, n_threads)


def _softened(scores: Array) -> Array:
    """Make ruling a class out finite evidence, so that it earns a weight above 0."""
    lowest = scores.max(axis=1, keepdims=True) + _RULED_OUT
    return np.where(scores == -np.inf, lowest, scores)


def _in_total(
    data: Dataset,
    splits: list[Split],
    trainings: Any,
    scratch: Any,
    column_weights: Array | None,
) -> HeldOut:
    held_out = HeldOut([len(split.test) for split in splits], 1, len(data.classes))
    training: Training
    for split, training in zip(splits, trainings, strict=True):
        truth, n_classes, weights = data.labels_of(split.test)
        inner = replace(
            training.fit(scratch._settings()), column_weights=column_weights
        )
        scorer = scratch._adopt(inner)._scorer(inner)
        scores = scorer.run(training.views(split.test), simd.LOG_PROBA, data.n_threads)
        held_out.add(truth, weights, np.zeros(n_classes), [(0, scores)])
    return held_out
