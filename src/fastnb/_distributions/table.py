"""The statistics of a mixed table, and how those of two tables combine."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastnb._distributions.gaussian import SQUARE, Moments
from fastnb._distributions.levels import Levels, check_size
from fastnb._distributions.statistics import Array, Positions
from fastnb._inputs.categories import categories_of, refuse_twins
from fastnb._inputs.columns import BOOLEANS, EMPTY, MIXED, NUMBERS, STRINGS
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError


@dataclass(eq=False)
class TableStatistics:
    """What is kept of each column. Nothing here depends on alpha, ddof or the priors.

    Every column has a place in ``moments``, left empty unless it holds numbers. These
    serve Gaussians, Poissons and columns of 0 and 1 alike, so the choice among them can
    wait for the last batch.
    """

    # Positions, if the table was an array.
    names: list[Any]
    named: bool
    # What each column has held: a constant of ``_inputs.columns``.
    holds: list[str]
    moments: Moments
    # Whether a column has held a number other than 0 and 1.
    non_binary: Array
    # For a column that moments cannot describe, its own statistics; otherwise None.
    details: list[Any]

    @property
    def class_count(self) -> Array:
        return self.moments.class_count

    def spread(self, classes: Array, n_classes: int) -> Self:
        return replace(
            self,
            moments=self.moments.spread(classes, n_classes),
            details=[own and own.spread(classes, n_classes) for own in self.details],
        )

    def plus(self, other: Self) -> Self:
        classes = np.arange(len(self.class_count))
        total = self.spread(classes, len(classes))
        total.absorb(other, classes)
        return total

    def absorb(self, other: Self, classes: Array) -> None:
        """Add ``other``, with its classes at these positions, or change nothing."""
        other, n_classes = other._in_order(self.names), len(self.class_count)
        holds = self.holds
        if other.holds != holds:
            holds = list(
                map(self._joined, range(len(holds)), other.holds, other.details)
            )
        detailed = any(self.details) or any(other.details)
        pairs = [
            (j, self.details[j], theirs)
            for j, theirs in enumerate(other.details if detailed else ())
            if theirs or self.details[j]
        ]
        for j, mine, theirs in pairs:
            if isinstance(mine, Levels) and theirs:
                size = len(mine.dictionary) + len(theirs.dictionary)
                check_size(self.names[j], size, n_classes)
                if holds[j] == MIXED:
                    cells = categories_of(theirs.dictionary)
                    refuse_twins(self.names[j], cells, mine.dictionary)
            elif not (mine and theirs) and EMPTY not in (self.holds[j], other.holds[j]):
                raise ValueError(
                    f"Column {self.names[j]!r} is a category in some of the data, and "
                    "plain numbers in the rest. Give it one dtype, or name it in "
                    "distributions."
                )
        pooled = simd.pool_moments(np.vstack([self.moments.cells, other.moments.cells]))
        if not (finite := np.isfinite(pooled[0, SQUARE])).all():
            raise too_large(self.names[finite.argmin()])
        details, non_binary = list(self.details), self.non_binary | other.non_binary
        try:
            moments = self.moments.take(Positions(classes)).plus(other.moments)
            with ExitStack() as changes:
                for j, mine, theirs in pairs:
                    if mine and theirs:
                        changes.enter_context(mine.absorbing(theirs, classes))
                    elif theirs:
                        details[j] = theirs.spread(classes, n_classes)
                self.moments.assign(moments, Positions(classes))
        except BadValuesError as error:
            raise error.naming("NaiveBayes") from None
        self.details, self.holds, self.non_binary = details, holds, non_binary

    def _joined(self, column: int, new: str, theirs: Any) -> str:
        """Return what a column holds once it has also held ``new``."""
        both = {self.holds[column], new} - {EMPTY}
        if len(both) < 2:
            return both.pop() if both else EMPTY
        if both == {NUMBERS, BOOLEANS}:
            return NUMBERS
        coded = isinstance(self.details[column], Levels) and isinstance(theirs, Levels)
        if coded and both <= {NUMBERS, BOOLEANS, STRINGS, MIXED}:
            return MIXED
        raise wrong_type(self.names[column], new, self.holds[column])

    def _in_order(self, names: list[Any]) -> Self:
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
            holds=[self.holds[j] for j in order],
            moments=self.moments.take(Positions(None, np.array(order))),
            non_binary=self.non_binary[order],
            details=[self.details[j] for j in order],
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
