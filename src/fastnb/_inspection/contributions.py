"""What each cell of some rows adds to the log-odds of two classes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastnb._distributions.evidence import Evidence
from fastnb._kernels import simd
from fastnb._kernels.cells import copy_dense, copy_sparse
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._kernels.rows import Rows

# The feature that stands for all those that a sparse row leaves out.
ABSENT = -1
# In a model with no more features than this, each absent one gets its own line.
MOST_NAMED_ZEROS = 100
BATCH_CELLS = 1 << 19


class Contributions(NamedTuple):
    """The cells of one part that have something to say, row after row."""

    rows: Array
    features: Array
    values: Array
    contributions: Array


class Pairs(NamedTuple):
    """For each row, the codes of the two classes that are compared."""

    label: Array
    against: Array

    def at(self, rows: Any) -> Pairs:
        return Pairs(self.label[rows], self.against[rows])


def contributions_of(
    evidence: Evidence, features: Array, values: Array, pairs: Pairs
) -> Array:
    """Return what cells add to the log-odds. Every contribution is made here."""
    return difference(*(evidence.log_likelihood(features, values, c) for c in pairs))


def difference(first: Array, second: Array) -> Array:
    """Subtract, with 0 and not NaN where both are the same infinity."""
    return np.subtract(first, second, out=np.zeros(first.shape), where=first != second)


class RowCopy:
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


def entries_of(evidence: Evidence, copy: RowCopy, pairs: Pairs) -> Contributions:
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
    both = joined(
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
    added = total[pairs.label] - total[pairs.against]
    added -= np.bincount(rows, taken_back, len(added))

    stiff = np.flatnonzero(is_stiff)
    rows, places = stored.rows[~loose], stiff.searchsorted(stored.features[~loose])
    step = max(BATCH_CELLS // max(len(stiff), 1), 1)
    for start in range(0, len(added) if len(stiff) else 0, step):
        batch = np.arange(start, min(start + step, len(added)))
        zeros = contributions_of(evidence, stiff, zero, pairs.at(batch[:, None]))
        within = slice(*rows.searchsorted([start, start + step]))
        zeros[rows[within] - start, places[within]] = 0
        with np.errstate(invalid="ignore"):  # in a row that rules out every class
            added[batch] += zeros.sum(axis=1)
    return added


def joined(pieces: list[Contributions]) -> Contributions:
    """Join the pieces, and use them up: only one column is ever held twice."""
    columns = list(zip(*pieces, strict=True))
    pieces.clear()
    return Contributions(
        *[np.concatenate(columns.pop(0)) for _ in Contributions._fields]
    )
