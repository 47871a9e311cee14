"""Splits the log-odds of two classes into what each cell of a row adds to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastnb._distributions.evidence import Evidence
from fastnb._inspection.description import Description, as_list
from fastnb._kernels import simd
from fastnb._kernels.cells import copy_dense, copy_sparse
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._kernels.rows import Rows

# The feature that stands for all those that a sparse row leaves out.
ABSENT = -1
# In a model with no more features than this, those are named one by one.
MOST_NAMED_ZEROS = 100
_BATCH_CELLS = 1 << 19


class Contributions(NamedTuple):
    """The cells of one part that have something to say, row after row."""

    rows: Array
    features: Array
    values: Array
    contributions: Array


class Pairs(NamedTuple):
    """For each row, the codes of the two classes that are compared."""

    predicted: Array
    against: Array

    def at(self, rows: Any) -> Pairs:
        return Pairs(self.predicted[rows], self.against[rows])


def contributions_of(
    evidence: Evidence, features: Array, values: Array, pairs: Pairs
) -> Array:
    """Return what cells add to the log-odds. Every contribution is made here."""
    return _difference(*(evidence.log_likelihood(features, values, c) for c in pairs))


def _difference(first: Array, second: Array) -> Array:
    return np.subtract(first, second, out=np.zeros(first.shape), where=first != second)


def split_log_odds(
    model: Description,
    scorer: simd.Scorer,
    views: Rows | tuple[Rows, ...],
    against: Any,
    n_threads: int | None,
) -> tuple[Pairs, Array, list[Contributions], Array]:
    """Return the classes, the prior's share, each part's entries, and rows ruled out.

    ``views`` are the scorer's: one for all its terms, or one each, in which case the
    terms of a part have the same object.
    """
    if isinstance(views, simd.Scattered):
        views = views.by_rows()
    views = views if isinstance(views, tuple) else (views,) * len(scorer.terms)
    distinct = list(dict.fromkeys(views))
    n_rows, n_classes = views[0].n_rows, len(model.classes)
    # The kernel names the winner, so that a near tie goes as it does in predict.
    coder = simd.Scorer(
        np.arange(n_classes), scorer.bias, scorer.terms, scorer.log_prior
    )
    pairs = Pairs(coder.run(views, simd.LABELS, n_threads), np.zeros(n_rows, np.intp))
    if against is not None:
        pairs.against[:] = _named_rivals(model, against, n_rows)
    ruled_out, row_type = np.zeros(n_rows, bool), np.min_scalar_type(n_rows)

    found: list[list[Contributions]] = [[] for _ in model.parts]
    width = n_classes + sum(view.n_values for view in distinct) // max(n_rows, 1)
    step = max(_BATCH_CELLS // (width + MOST_NAMED_ZEROS), 1)
    for start in range(0, max(n_rows, 1), step):
        batch = slice(start, min(start + step, n_rows))
        copies = {view: _Copy(view, batch) for view in distinct}
        scores = coder.run(tuple(copies[v].view for v in views), simd.JOINT, n_threads)
        ruled_out[batch] = scores.max(axis=1) == -np.inf
        if against is None:
            scores[ruled_out[batch]] = scorer.log_prior
            pairs.against[batch] = _runners_up(scores, pairs.predicted[batch])
        for part, copy, own in zip(model.parts, copies.values(), found, strict=True):
            entries = _entries(part.evidence, copy, pairs.at(batch))
            if part.weights is not None:
                weights = part.weights[entries.features]
                entries.contributions[weights == 0] = 0  # even an infinite one
                entries.contributions[:] *= weights
            entries.contributions[:] /= scorer.temperature
            entries.contributions[ruled_out[batch][entries.rows]] = 0
            own.append(entries._replace(rows=(entries.rows + start).astype(row_type)))

    prior = _difference(*(scorer.log_prior[codes] for codes in pairs))
    if model.parts[0].evidence.kind == "complement":  # which falls back on it, at most
        prior[~ruled_out] = _difference(*(scorer.bias[c[~ruled_out]] for c in pairs))
    return pairs, prior / scorer.temperature, [_joined(own) for own in found], ruled_out


def _named_rivals(model: Description, against: Any, n_rows: int) -> Array:
    codes = model.codes(as_list(against))
    if len(codes) not in (1, n_rows):
        raise ValueError(
            f"against must be one class, or one for each of the {n_rows} rows, but it "
            f"has {len(codes)}."
        )
    return codes


def _runners_up(scores: Array, predicted: Array) -> Array:
    scores = np.maximum(scores, np.finfo(float).min)
    scores[np.arange(len(scores)), predicted] = -np.inf
    return scores.argmax(axis=1)


class _Copy:
    """Some rows of a view: an array, or CSR arrays, and a view of those."""

    def __init__(self, source: Rows, batch: slice) -> None:
        self.shape = batch.stop - batch.start, source.n_columns
        # A narrow float is compared with a threshold in its own precision.
        dtype = source.dtype if source.dtype.char in "ef" else np.dtype(float)
        self.view: Rows
        if source.sparse:
            values, self.columns, starts = copy_sparse(source, batch.start, batch.stop)
            self.values = values.astype(dtype, copy=False)
            self.rows = np.arange(self.shape[0]).repeat(np.diff(starts))
            self.view = simd.Sparse(self.values, self.columns, starts, *self.shape)
        else:
            values = copy_dense(source, batch.start, batch.stop)
            self.values = values.astype(dtype, copy=False)
            self.view = simd.Dense(self.values)

    def dense(self) -> Array:
        if not self.view.sparse:
            return self.values
        values = np.zeros(self.shape, self.values.dtype)
        values[self.rows, self.columns] = self.values
        return values

    def non_zero(self) -> tuple[Array, Array, Array]:
        if not self.view.sparse:
            rows, columns = self.values.nonzero()
            return rows, columns, self.values[rows, columns]
        kept = self.values != 0
        return self.rows[kept], self.columns[kept], self.values[kept]


def _entries(evidence: Evidence, copy: _Copy, pairs: Pairs) -> Contributions:
    n_rows, n_features = copy.shape
    wide = copy.view.sparse and n_features > MOST_NAMED_ZEROS
    if not (wide or evidence.ignores_zeros):
        features, values = np.arange(n_features, dtype=np.int32), copy.dense()
        rows = np.arange(n_rows)
        added = contributions_of(evidence, features, values, pairs.at(rows[:, None]))
        return Contributions(
            rows.repeat(n_features),
            np.tile(features, n_rows),
            values.ravel(),
            added.ravel(),
        )
    rows, features, values = copy.non_zero()
    added = contributions_of(evidence, features, values, pairs.at(rows))
    entries = Contributions(rows, features, values, added)
    if evidence.ignores_zeros:
        return entries
    absent = _absent_contributions(evidence, entries, pairs)
    zeros = np.zeros(n_rows, values.dtype)
    both = _joined(
        [
            entries,
            Contributions(np.arange(n_rows), np.full(n_rows, ABSENT), zeros, absent),
        ]
    )
    order = both.rows.argsort(kind="stable")
    return Contributions(*(column[order] for column in both))


def _absent_contributions(
    evidence: Evidence, stored: Contributions, pairs: Pairs
) -> Array:
    """Return what all of each row's zeros add, at the cost of its other cells."""
    (total, is_stiff), zero = evidence.zeros, np.zeros(1)
    loose = ~is_stiff[stored.features]
    rows, features = stored.rows[loose], stored.features[loose]
    taken_back = contributions_of(evidence, features, zero, pairs.at(rows))
    added = total[pairs.predicted] - total[pairs.against]
    added -= np.bincount(rows, taken_back, len(added))

    stiff = np.flatnonzero(is_stiff)
    rows, places = stored.rows[~loose], stiff.searchsorted(stored.features[~loose])
    step = max(_BATCH_CELLS // max(len(stiff), 1), 1)
    for start in range(0, len(added) if len(stiff) else 0, step):
        batch = np.arange(start, min(start + step, len(added)))
        zeros = contributions_of(evidence, stiff, zero, pairs.at(batch[:, None]))
        within = slice(*rows.searchsorted([start, start + step]))
        zeros[rows[within] - start, places[within]] = 0
        with np.errstate(invalid="ignore"):  # in a row that rules out every class
            added[batch] += zeros.sum(axis=1)
    return added


def _joined(pieces: list[Contributions]) -> Contributions:
    """Join the pieces, and use them up: only one column is ever held twice."""
    columns = list(zip(*pieces, strict=True))
    pieces.clear()
    return Contributions(
        *[np.concatenate(columns.pop(0)) for _ in Contributions._fields]
    )
