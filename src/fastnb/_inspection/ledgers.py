"""The contributions of one part of a model, for all the rows that are explained."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastnb._inspection.contributions import (
    ABSENT,
    BATCH_CELLS,
    MOST_NAMED_ZEROS,
    Contributions,
    RowCopy,
    contributions_of,
    entries_of,
    joined,
)
from fastnb._inspection.description import Description, Part
from fastnb._inspection.verdicts import Verdicts, judge
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._typing import Array

# From this many cells, a kernel repays building its tables.
_MANY_CELLS = 1 << 15
# Up to this many cells, the rows' values are copied.
_MOST_COPIED = 1 << 22


class Ledger(ABC):
    """Contributions after the part's weights and the model's temperature."""

    def __init__(self, part: Part, verdicts: Verdicts, temperature: float) -> None:
        self.part, self.pairs = part, verdicts.pairs
        self._ruled_out = verdicts.ruled_out
        weights = 1.0 if part.weights is None else part.weights
        self._scales = np.broadcast_to(weights / temperature, len(part.evidence.names))

    @abstractmethod
    def lines(self, start: int, stop: int) -> Contributions:
        """Return the cells of some rows that have something to say."""

    @abstractmethod
    def totals(self) -> Array:
        """Return each row's sum."""

    @abstractmethod
    def matrix(self) -> Array:
        """Return a (rows, features) array."""

    def _scaled(self, added: Array, rows: Array, features: Array) -> Array:
        scales = self._scales[features]
        added[(scales == 0) | self._ruled_out[rows]] = 0  # even an infinite one
        return np.multiply(added, scales, out=added)

    def _of_cells(self, rows: Array, values: Array) -> Array:
        """Return the (rows, features) contributions of these values."""
        rows, features = rows[:, None], np.arange(len(self._scales))
        added = contributions_of(
            self.part.evidence, features, values, self.pairs.at(rows)
        )
        return self._scaled(added, rows, features)

    def _batches(self, width: int) -> Iterator[slice]:
        n_rows, step = len(self._ruled_out), max(BATCH_CELLS // (width + 1), 1)
        for start in range(0, max(n_rows, 1), step):
            yield slice(start, min(start + step, n_rows))


class SparseLedger(Ledger):
    """A list of the cells that sparse rows or documents hold."""

    def __init__(self, view: Rows, *shared: Any) -> None:
        super().__init__(*shared)
        found, row_type = [], np.min_scalar_type(view.n_rows)
        for batch in self._batches(
            view.n_values // max(view.n_rows, 1) + MOST_NAMED_ZEROS
        ):
            own = entries_of(
                self.part.evidence, RowCopy(view, batch), self.pairs.at(batch)
            )
            own = own._replace(rows=(own.rows + batch.start).astype(row_type))
            self._scaled(own.contributions, own.rows, own.features)
            found.append(own)
        self._all = joined(found)

    def lines(self, start: int, stop: int) -> Contributions:
        rows = self._all.rows
        within = slice(*rows.searchsorted(np.array([start, stop], rows.dtype)))
        return Contributions(*(column[within] for column in self._all))

    def totals(self) -> Array:
        return np.bincount(
            self._all.rows, self._all.contributions, len(self._ruled_out)
        )

    def matrix(self) -> Array:
        rows, features, _, added = self._all
        matrix = np.zeros((len(self._ruled_out), len(self._scales)))
        listed = features != ABSENT
        if not listed.all():  # the zeros are evidence, and were summed
            for batch in self._batches(len(self._scales)):
                matrix[batch] = self._of_cells(
                    np.arange(batch.start, batch.stop), np.zeros(1)
                )
        matrix[rows[listed], features[listed]] = added[listed]
        return matrix


class DenseLedger(Ledger):
    """An array with a cell for each of a dense view's."""

    def __init__(self, view: Rows, *shared: Any, n_threads: int | None) -> None:
        super().__init__(*shared)
        # A copy of many values would double the memory, so those are read when shown.
        self._is_copy = view.n_values <= _MOST_COPIED
        self._values: Any = view
        if self._is_copy:
            self._values = RowCopy(view, slice(0, view.n_rows)).values
        source = simd.Dense(self._values) if self._is_copy else view
        added = self._by_kernel(source, n_threads)
        if added is None:
            added = np.empty((view.n_rows, view.n_columns))
            for batch in self._batches(view.n_columns):
                added[batch] = self._of_cells(
                    np.arange(batch.start, batch.stop), self._read(batch)
                )
        added.flags.writeable = False
        self._added = added

    def _by_kernel(self, view: Rows, n_threads: int | None) -> Array | None:
        classes, places = np.unique(self.pairs, return_inverse=True)
        if view.n_values < _MANY_CELLS or 4 * len(classes) > view.n_rows:
            return None
        if (contrast := self.part.evidence.contrast(classes)) is None:
            return None
        first, second = places.reshape(2, -1)
        added = contrast.between(view, first, second, self._scales.copy(), n_threads)
        if added is not None:
            added[self._ruled_out] = 0
        return added

    def _read(self, rows: slice) -> Array:
        values = self._values
        return values[rows] if self._is_copy else RowCopy(values, rows).values

    def _unchanged(self, rows: slice) -> Array:
        """Return some rows' values, which must be those that were explained."""
        values = self._read(rows)
        if not self._is_copy:
            again = self._of_cells(np.arange(rows.start, rows.stop), values)
            if not np.allclose(again, self._added[rows], 1e-6, 1e-6):
                raise RuntimeError(
                    "X has changed since it was explained, so its values cannot be "
                    "shown. A large X is not copied: explain a copy of it."
                )
        return values

    def __getstate__(self) -> dict[str, Any]:
        values = self._unchanged(slice(0, len(self._added)))
        return vars(self) | {"_values": values, "_is_copy": True}

    def lines(self, start: int, stop: int) -> Contributions:
        values = self._unchanged(slice(start, stop))
        shown = (
            values != 0
            if self.part.evidence.ignores_zeros
            else np.ones(values.shape, bool)
        )
        rows, features = shown.nonzero()
        return Contributions(
            rows + start, features, values[shown], self._added[start:stop][shown]
        )

    def totals(self) -> Array:
        return np.einsum("ij->i", self._added)

    def matrix(self) -> Array:
        return self._added

    def unnamed(self) -> Iterator[tuple[Array, Array]]:
        """Yield the rows and features of cells whose codes stand for no category."""
        evidence, features = self.part.evidence, np.arange(len(self._scales))
        for batch in self._batches(len(features)):
            rows, columns = evidence.unnamed(features, self._read(batch)).nonzero()
            yield rows + batch.start, columns


def split_log_odds(
    model: Description,
    scorer: simd.Scorer,
    views: Rows | tuple[Rows, ...],
    label: Any,
    against: Any,
    n_threads: int | None,
) -> tuple[Verdicts, list[Ledger]]:
    """Split the log-odds of each row.

    ``views`` are the scorer's: one for all its terms, or one each, in which case the
    terms of a part have the same object.
    """
    if isinstance(views, simd.Scattered):
        views = views.by_rows()
    views = views if isinstance(views, tuple) else (views,) * len(scorer.terms)
    verdicts = judge(model, scorer, views, label, against, n_threads)
    return verdicts, [
        SparseLedger(view, part, verdicts, scorer.temperature)
        if view.sparse
        else DenseLedger(
            part.evidence.view_of(view),
            part,
            verdicts,
            scorer.temperature,
            n_threads=n_threads,
        )
        for part, view in zip(model.parts, dict.fromkeys(views), strict=True)
    ]
