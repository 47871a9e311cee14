"""The statistics of a mixed table, and how those of two tables combine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastnb._inputs.categories import categories_of, refuse_twins
from fastnb._inputs.columns import BOOLEANS, EMPTY, MIXED, NUMBERS, STRINGS
from fastnb._kernels import simd
from fastnb._kernels.edits import Edits, all_finite
from fastnb._kernels.small import total
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.moments import SQUARE, Moments
from fastnb._statistics.protocol import COPYING, Positions, refuse_overflow
from fastnb._statistics.rounding import NotLearnedError, refuse, refuse_excess
from fastnb._statistics.tallies import MOST_CELLS
from fastnb._statistics.unmerging import SwampedError, left_binary
from fastnb._statistics.words import WordCounts
from fastnb._typing import Array


@dataclass(eq=False)
class TableStatistics:
    """What is kept of each column.

    Every column has a place in ``moments``, left empty unless it holds numbers. These
    serve Gaussians, Poissons and columns of 0 and 1 alike, so the choice among them can
    wait for the last batch.
    """

    # Positions, if the table was an array.
    names: list[Any]
    named: bool
    # The distribution that the user named for each column, or None.
    requested: list[str | None]
    # What each column has held: a constant of ``_inputs.columns``.
    holds: list[str]
    moments: Moments
    # Whether a column has held a number other than 0 and 1.
    non_binary: Array
    # For a column that moments cannot describe, its own statistics; otherwise None.
    details: list[Any]
    # Whether a formula chose these columns, so that fitting again keeps to them.
    by_formula: bool = False

    @property
    def class_count(self) -> Array:
        return self.moments.class_count

    def categories(self) -> dict[int, CategoryCounts]:
        """Return the columns that are read through a dictionary, by position."""
        pairs = enumerate(self.details if any(self.details) else ())
        return {j: own for j, own in pairs if type(own) is CategoryCounts}

    def varying(self) -> Array:
        """Say for each column whether it has held two different numbers."""
        return self.moments.pooled().mean_and_variance()[1][0] > 0

    def spread(self, classes: Array, n_classes: int) -> Self:
        sizes = {j: len(own.dictionary) for j, own in self.categories().items()}
        check_size(self.names, sizes, n_classes)
        return replace(
            self,
            moments=self.moments.spread(classes, n_classes),
            details=[own and own.spread(classes, n_classes) for own in self.details],
        )

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        other, holds = other.in_order(self.names), self.holds
        if other.holds != holds:
            holds = [self._joined(other, j) for j in range(len(holds))]
        self._check_addition(other, holds)
        moments, details = self._added_moments(other.moments, at, edits), self.details
        if any(details) or any(other.details):
            details = [self._details(other, j, at, edits) for j in range(len(holds))]
        non_binary = self.non_binary | other.non_binary
        return self._holding(holds, moments, non_binary, details)

    def _holding(self, *contents: Any) -> Self:
        """As ``replace`` for four of the fields, in a fraction of its time."""
        columns = self.names, self.named, self.requested
        return type(self)(*columns, *contents, by_formula=self.by_formula)  # type: ignore[misc]

    def _joined(self, other: Self, j: int) -> str:
        """Return what column ``j`` holds in both together."""
        both = {self.holds[j], other.holds[j]} - {EMPTY}
        if len(both) < 2:
            return both.pop() if both else EMPTY
        if both == {NUMBERS, BOOLEANS}:
            return NUMBERS
        coded = type(self.details[j]) is type(other.details[j]) is CategoryCounts
        if coded and both <= {NUMBERS, BOOLEANS, STRINGS, MIXED}:
            return MIXED
        raise wrong_type(self.names[j], other.holds[j], self.holds[j])

    def _check_addition(self, other: Self, holds: list[str]) -> None:
        """Refuse a sum that would be too large, or that would confuse categories."""
        mine, theirs = self.categories(), other.categories()
        sizes = {j: own.table.n_columns for j, own in (theirs | mine).items()}
        added = sum([own.table.n_columns for own in theirs.values()])
        may_not_fit = (sum(sizes.values()) + added) * len(self.class_count) > MOST_CELLS
        for j in mine.keys() & theirs.keys():
            known, found = mine[j].dictionary, theirs[j].dictionary
            if holds[j] == MIXED:
                refuse_twins(self.names[j], categories_of(found), known)
            if may_not_fit:
                sizes[j] = known.ids_of(found)[1]
        if may_not_fit:
            check_size(self.names, sizes, len(self.class_count))

    def _added_moments(self, more: Moments, at: Positions, edits: Edits) -> Moments:
        if edits.in_place and not total(more.weight):  # the batch has no numbers
            class_count = COPYING.add(self.class_count, more.class_count, at.classes)
            refuse_overflow(class_count)
            return Moments(class_count, self.moments.cells, self.moments.peaks)
        pooled = simd.merge_moments(
            *(simd.pool_moments(each.cells) for each in (self.moments, more))
        )
        if not all_finite(squares := pooled[0, SQUARE]):
            raise too_large(self.names[np.isfinite(squares).argmin()])
        return self.moments.added(more, at, edits)

    def _details(self, other: Self, j: int, at: Positions, edits: Edits) -> Any:
        mine, theirs = self.details[j], other.details[j]
        if type(mine) is type(theirs):
            return mine and mine.added(theirs, at, edits)
        if EMPTY not in (self.holds[j], other.holds[j]):
            raise ValueError(
                f"Column {self.names[j]!r} is a category in some of the data, and "
                "plain numbers in the rest. Give it one dtype, or name it in "
                "distributions."
            )
        if mine:
            return _unchanged(mine, len(self.class_count), edits)
        theirs = _unchanged(theirs, len(other.class_count), edits)
        if at.classes is None:
            return theirs
        return theirs.spread(at.classes, len(self.class_count))

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        other = other.in_order(self.names)
        moments = self.moments.removed(other.moments, at, edits)
        refuse(other.non_binary & ~self.non_binary, None, np.arange(len(self.names)))
        holds, details = list(self.holds), list(self.details)
        has_values = np.count_nonzero(moments.weight, axis=0).tolist()
        for j, (mine, theirs) in enumerate(zip(details, other.details, strict=True)):
            try:
                own = details[j] = self._rest(mine, theirs, at, edits)
                if isinstance(own, CategoryCounts):
                    rows = self.class_count, moments.class_count
                    refuse_excess(own.totals[:, None], *rows)
                    has_values[j] = own.totals.any()
            except (NotLearnedError, SwampedError) as error:
                error.column = j
                raise
            if not (has_values[j] or isinstance(own, WordCounts)):
                holds[j], details[j] = EMPTY, None
        is_binary = left_binary(self.moments.cells, moments.cells)
        non_binary = self.non_binary & ~(other.non_binary & is_binary)
        return self._holding(holds, moments, non_binary, details)

    def _rest(self, mine: Any, theirs: Any, at: Positions, edits: Edits) -> Any:
        """Return a column's own statistics, less a batch's."""
        if type(mine) is not type(theirs):
            if isinstance(theirs, CategoryCounts) and theirs.totals.any():
                raise NotLearnedError
            return mine and _unchanged(mine, len(self.class_count), edits)
        if isinstance(mine, Moments):  # which knows nothing of batches with no values
            mine = replace(mine, class_count=self.class_count)
        return mine and mine.removed(theirs, at, edits)

    def scaled(self, factors: Array) -> Self:
        details = [own and own.scaled(factors) for own in self.details]
        return replace(self, moments=self.moments.scaled(factors), details=details)

    def kept(self, classes: Array) -> Self:
        details = [own and own.kept(classes) for own in self.details]
        return replace(self, moments=self.moments.kept(classes), details=details)

    def in_order(self, names: list[Any]) -> Self:
        """Return the statistics with their columns in the order of ``names``."""
        if names == self.names:
            return self
        position = {name: j for j, name in enumerate(self.names)}
        if position.keys() != (wanted := set(names)):
            raise ValueError(
                "Cannot merge models with different columns: only the first has "
                f"{[name for name in names if name not in position]}, and only the "
                f"second has {[name for name in self.names if name not in wanted]}."
            )
        order = [position[name] for name in names]
        return replace(
            self,
            names=names,
            requested=[self.requested[j] for j in order],
            holds=[self.holds[j] for j in order],
            moments=self.moments.of_columns(np.array(order)),
            non_binary=self.non_binary[order],
            details=[self.details[j] for j in order],
        )


def _unchanged(details: Any, n_classes: int, edits: Edits) -> Any:
    return details if edits.in_place else details.kept(np.arange(n_classes))


def check_size(names: list[Any], sizes: Mapping[int, int], n_classes: int) -> None:
    """Refuse too many categories, given their number in each column by position."""
    if (total := sum(sizes.values())) * n_classes > MOST_CELLS:
        largest = max(sizes, key=sizes.__getitem__)
        raise ValueError(
            f"Column {names[largest]!r} has {sizes[largest]} categories, of {total} in "
            f"all, for each of {n_classes} classes; the limit is {MOST_CELLS} pairs. "
            "If it is an id, give it the distribution 'ignore'."
        )


def too_large(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} holds values so large that their squares overflow float64. "
        "Rescale it."
    )


def wrong_type(name: Any, given: str, fitted: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds {given}, but was fitted on {fitted}. Give it the same "
        "type everywhere, with None or NaN for missing values."
    )
