"""What one model made of some held-out rows, in the forms that metrics need."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastnb._kernels.verdicts import count_rivals, judge, tally
from fastnb._typing import Array

# The most probabilities in one part, and the most that are kept for a second pass.
MOST_CELLS = 1 << 18
MOST_KEPT = 1 << 22


def part_rows(n_classes: int) -> int:
    return max(MOST_CELLS // n_classes, 256)


class Answers(NamedTuple):
    """A model's answers for some rows."""

    # As it was set up; it may not be fitted.
    model: Any
    # Each call yields the rows' probabilities again, some rows at a time.
    parts: Callable[[], Iterable[Array]]
    # Class codes, if they may not be the most probable ones.
    predicted: Array | None = None


class Ranking(NamedTuple):
    """Each class against the rest, at every probability that one of its own rows got.

    These thresholds are in order of class, then rising. The other arrays are weights.
    """

    codes: Array
    # Of the class's own rows: those at the threshold, and those at or above it.
    own_at: Array
    own_reaching: Array
    # The same for the rows of other classes.
    rivals_at: Array
    rivals_reaching: Array


class Outcome:
    """``truth`` and ``predicted`` are class codes; ``own`` is the truth's probability.

    ``right``, ``true`` and ``said`` are weights by class: of the right predictions, the
    labels and all predictions. ``total`` is the weight of all the rows.
    """

    def __init__(
        self,
        answers: Answers,
        classes: Array,
        truth: Array,
        weights: Array | None,
        own: Array | None = None,
    ) -> None:
        self.model, self._parts, predicted = answers
        self.classes, self.truth, self.weights = classes, truth, weights
        # The parts, if they are small.
        self.kept: list[Array] | None = None
        if own is None or predicted is None:
            if len(truth) * len(classes) <= MOST_KEPT:
                self.kept = list(self._parts())
            found = [judge(part, truth[rows]) for rows, part in self.parts()]
            likeliest, own = (
                found[0]
                if len(found) == 1
                else map(np.hstack, zip(*found, strict=True))
            )
            predicted = likeliest if predicted is None else predicted
        self.predicted, self.own = predicted, own
        sums, self.loss = tally(predicted, truth, own, weights, len(classes))
        self.right, self.true, self.said = sums
        self.total = len(truth) if weights is None else float(weights.sum())

    def parts(self) -> Iterator[tuple[slice, Array]]:
        """Yield some of the rows, and their probabilities."""
        start = 0
        for part in self.kept or self._parts():
            yield slice(start, start := start + len(part)), part

    def sum(self, values: Array) -> float:
        """Return the weighted sum of a value for each row."""
        return float((values if self.weights is None else values * self.weights).sum())

    def ranking(self, wanted: Array) -> Ranking:
        """Rank the rows for the classes of a mask, with no sort of a whole column."""
        n_classes, weights = len(self.classes), self.weights
        rows = np.flatnonzero(wanted.take(self.truth))
        rows = rows if weights is None else rows[weights[rows] > 0]
        rows = rows[self.own[rows].argsort()]
        small = self.truth[rows].astype(np.min_scalar_type(n_classes))  # sorts by radix
        rows = rows[small.argsort(kind="stable")]
        codes, levels = self.truth[rows], self.own[rows]
        is_new = np.ones(len(rows), bool)
        is_new[1:] = (codes[1:] != codes[:-1]) | (levels[1:] != levels[:-1])
        codes, levels = codes[is_new], levels[is_new]
        shares = None if weights is None else weights[rows]
        own_at = np.bincount(is_new.cumsum() - 1, shares).astype(float)
        starts = codes.searchsorted(np.arange(n_classes + 1)).astype(np.int64)
        rivals = np.zeros((2, len(codes)))
        for some, part in self.parts():
            shares = None if weights is None else weights[some]
            rivals += count_rivals(part, self.truth[some], shares, levels, starts)

        def reaching(at: Array) -> Array:
            above = np.append(at[::-1].cumsum()[::-1], 0)
            return above[:-1] - above[starts[codes + 1]]

        return Ranking(codes, own_at, reaching(own_at), rivals[1], reaching(rivals[0]))
