"""Count tables that gain a class or decay without being rewritten.

The counts stay where they are, and a note for each class says where it now stands and
what it is multiplied by. Updates and small reads go through the notes. Whatever needs
the whole table carries them out first, in a copy that the next update keeps.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.edits import Edits
from fastnb._kernels.lists import Lists
from fastnb._statistics.count_tables import TINY_CELLS, CountTable, ListTable
from fastnb._statistics.protocol import Positions, refuse_overflow
from fastnb._statistics.rounding import LEAST_COUNT, shrunk
from fastnb._typing import Array

# New counts are divided by the scale, so it is carried out before it falls below this.
_LEAST_SCALE = 1e-60


class _Deferred(CountTable):
    """The class ``stored`` at k stands at ``places[k]``, times ``scales[k]``."""

    def __init__(self, stored: CountTable, places: Array, scales: Array) -> None:
        self.stored, self.places, self.scales = stored, places, scales
        self.n_classes, self.n_columns = stored.n_classes, stored.n_columns

    @cached_property
    def plain(self) -> CountTable:
        return self._carried_out(self.stored)

    def _carried_out(self, table: CountTable) -> CountTable:
        if (self.scales != 1).any():
            table = table.scaled(self.scales)
            if (self.places[1:] > self.places[:-1]).all():
                return table
        return table.spread(self.places, self.n_classes)

    def _stored_at(self, classes: Array | None) -> Array:
        slots = np.empty_like(self.places)
        slots[self.places] = np.arange(len(slots))
        return slots if classes is None else slots[classes]

    @property
    def nbytes(self) -> int:
        return self.stored.nbytes

    def count_entries(self) -> int:
        return self.stored.count_entries()

    def reader(self, *arrangement: Any) -> simd.CountReader:
        return self.stored.reader(self.places, self.scales, LEAST_COUNT)

    def at(self, classes: Array, columns: Array) -> Array:
        slots = self._stored_at(classes)
        return shrunk(self.stored.at(slots, columns), self.scales[slots])

    def above(self, limits: Array) -> tuple[Array, ...]:
        slots, columns = self.stored.above(limits[self.places] / self.scales)
        return self.places[slots], columns

    def copy(self) -> CountTable:
        return type(self)(self.stored.copy(), self.places, self.scales)

    def take(self, at: Positions) -> CountTable:
        if at.columns is None or at.classes is not None:
            return self.plain.take(at)
        return self._carried_out(self.stored.take(at))

    def added(
        self, other: CountTable, at: Positions, edits: Edits, n_columns: int = 0
    ) -> CountTable:
        if self._is_due(other, edits):
            return self.plain.added(other, at, edits, n_columns)
        stored = self.stored.added(*self._as_stored(other, at), edits, n_columns)
        return type(self)(stored, self.places, self.scales)

    def removed(self, other: CountTable, at: Positions, edits: Edits) -> CountTable:
        if self._is_due(other, edits):
            return self.plain.removed(other, at, edits)
        # This finds a shortfall under the class's own number.
        self.take(Positions(None, at.columns)).removed(
            other, Positions(at.classes), Edits(False)
        )
        stored = self.stored.removed(*self._as_stored(other, at), edits)
        return type(self)(stored, self.places, self.scales)

    def _is_due(self, other: CountTable, edits: Edits) -> bool:
        """Say whether carrying out the notes is done already, or adds little."""
        return "plain" in vars(self) or not edits.in_place or 8 * other.size > self.size

    def _as_stored(self, other: CountTable, at: Positions) -> tuple[CountTable, Any]:
        slots = self._stored_at(at.classes)
        if ((scales := self.scales[slots]) != 1).any():
            with np.errstate(over="ignore"):
                other = other.scaled(1 / scales)
                refuse_overflow(other.by_class() * 1e20)  # leaves room for later sums
        return other, Positions(slots, at.columns)


class _DeferredArray(_Deferred):
    @cached_property
    def _cells(self) -> Array:  # type: ignore[override]
        return self.plain.dense()


class _DeferredLists(_Deferred, ListTable):
    @cached_property
    def _lists(self) -> Lists:  # type: ignore[override]
        return self.plain.lists()


def _notes(table: CountTable) -> tuple[CountTable, Array, Array]:
    if isinstance(table, _Deferred):
        if "plain" not in vars(table):
            return table.stored, table.places, table.scales
        table = table.plain
    return table, np.arange(table.n_classes), np.ones(table.n_classes)


def _deferred(stored: CountTable, places: Array, scales: Array) -> CountTable:
    kind = _DeferredLists if stored.is_listed else _DeferredArray
    table = kind(stored, places, scales)
    return (
        table
        if table.size > TINY_CELLS and scales.min() > _LEAST_SCALE
        else table.plain
    )


def spread_table(table: CountTable, classes: Array, n_classes: int) -> CountTable:
    """As ``table.spread``, but sharing the counts if there is room for the classes."""
    stored, places, scales = _notes(table)
    if table.size <= TINY_CELLS or (more := stored.with_classes(n_classes)) is None:
        return table.spread(classes, n_classes)
    is_new = np.ones(n_classes, bool)
    is_new[classes] = False
    places = np.concatenate([classes[places], is_new.nonzero()[0]])
    return _deferred(more, places, np.append(scales, np.ones(n_classes - len(scales))))


def scaled_table(table: CountTable, factors: Array) -> CountTable:
    """As ``table.scaled``, but sharing the counts."""
    stored, places, scales = _notes(table)
    return _deferred(stored, places, scales * factors[places])
