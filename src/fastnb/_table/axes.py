"""How each column is divided into levels, for ``refine`` and ``pairs``."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from fastnb._distributions.binned import Bins
from fastnb._inputs.categories import UNSEEN
from fastnb._kernels.axes import (
    Labels,
    Numbers,
    Places,
    information_gain,
    levels_on,
    united,
)
from fastnb._statistics.grids import BINARY_CUTS, Axis
from fastnb._typing import Array

_FINE_BINS = 32
_MOST_PAIRED_CATEGORIES = 32
# A level must fit in 16 bits.
_MOST_LEVELS = 60_000
_FEWEST_IDS = 50
_BINARY_LEVELS = np.array([-1, 0, -1, 1, -1], np.int32)
# How many standard errors show that whole numbers are codes.
_SURE = 5
# The nats that each supervised cut must gain to be used; and those that are enough if
# the cuts explain this share of the classes' entropy.
_SURE_GAIN, _DECISIVE_GAIN, _DECISIVE_SHARE = 60, 5, 0.3


class Ruler(NamedTuple):
    """An axis with its training rows' levels, and its ``shapes`` for a ``Lattice``."""

    axis: Axis
    rows: Array
    shapes: Array


@dataclass
class Rulers:
    """One column's axes."""

    # Those that its own scores are learned on, and those that it is counted on.
    fine: list[Ruler] = field(default_factory=list)
    counted: list[Ruler] = field(default_factory=list)
    # The one that its pairs have, if it may have any.
    coarse: Ruler | None = None


@dataclass
class Divider:
    """What is the same for all the columns."""

    labels: Labels
    gaps_count: bool
    n_coarse: int

    def categories(self, column: int, codes: Array, n_codes: int, own: bool) -> Rulers:
        """Divide a column of codes. Rare ones share a level, or have their ``own``."""
        places = Places(codes, n_codes)
        levels, count = places.seen()
        fine = [self._ruler(column, None, places, levels, count)] if own else []
        if own and count <= _MOST_PAIRED_CATEGORIES:
            return Rulers(fine, fine, fine[0])
        seen = np.flatnonzero(levels >= 0)
        ranks = np.argsort(-places.tallies[seen], kind="stable").argsort()
        levels[seen] = np.minimum(ranks, _MOST_PAIRED_CATEGORIES - 1)
        count = min(count, _MOST_PAIRED_CATEGORIES)
        coarse = self._ruler(column, None, places, levels, count)
        return Rulers(fine or [coarse], fine, coarse)

    def ids(self, column: int, codes: Array, n_codes: int) -> Rulers:
        """Tell a gap from an id. One that is new is like any other."""
        places = Places(codes, n_codes)
        ruler = self._ruler(column, None, places, np.zeros(n_codes, np.int32), 1)
        ruler.axis.levels[UNSEEN] = 0
        return Rulers([ruler])

    def binary(self, column: int, values: Array) -> Rulers:
        places = Numbers(values).places(BINARY_CUTS)
        ruler = self._ruler(column, BINARY_CUTS, places, _BINARY_LEVELS, 2)
        return Rulers([ruler], [ruler], ruler)

    def numbers(
        self, column: int, values: Array, bins: Bins | None, may_be_codes: bool
    ) -> Rulers:
        """Cut numbers into bins of equal frequency, and at the cuts of ``bins``."""
        numbers = Numbers(values)
        n_distinct = len(numbers.distinct)
        is_whole = may_be_codes and n_distinct > _FINE_BINS and numbers.are_whole()
        has_cuts = bins is not None and len(bins.cuts) > 0
        if is_whole and _FEWEST_IDS <= n_distinct == len(values) and not has_cuts:
            return Rulers()  # an id
        even = cuts = numbers.even_cuts(_FINE_BINS)
        sharp = None
        if bins and n_distinct > _FINE_BINS and _are_sure(bins):
            sharp, cuts = bins.cuts, united(even, bins.cuts)
        places, count = numbers.places(cuts), len(cuts) + 1
        fine = coarse = self._ruler(column, cuts, places, np.arange(count), count, True)

        def on_fewer(fewer: Array, is_ordered: bool) -> Ruler:
            merged = levels_on(fewer, np.arange(len(fewer) + 3), cuts)[:-2]
            levels, rows, shapes = places.axis(
                merged, len(fewer) + 1, self.gaps_count, is_ordered
            )
            own = np.arange(len(fewer) + 3, dtype=np.int32)
            own[-2:] = levels[-2:]
            return Ruler(Axis(column, fewer, own), rows, shapes)

        if count > self.n_coarse:
            coarse = on_fewer(even[_spaced(len(even), self.n_coarse)], True)
        counted = coarse if sharp is None else on_fewer(sharp, False)
        found = Rulers([fine], [counted] if bins else [], coarse)
        if (
            is_whole
            and n_distinct <= min(0.7 * len(values), _MOST_LEVELS)
            and self.labels.code_evidence(numbers, cuts) > _SURE
        ):
            exact = self._exact(column, numbers)
            found.fine.append(exact)
            found.counted.append(exact)
        return found

    def _exact(self, column: int, numbers: Numbers) -> Ruler:
        """Give each whole number a level, and those between them no evidence."""
        cuts = united(numbers.distinct - 0.5, numbers.distinct + 0.5)
        places = numbers.places(cuts)
        return self._ruler(column, cuts, places, *places.seen())

    def _ruler(
        self,
        column: int,
        cuts: Array | None,
        places: Places,
        levels: Array,
        count: int,
        is_ordered: bool = False,
    ) -> Ruler:
        """Finish an axis, given the level of each place: -1 if it is no evidence."""
        levels, rows, shapes = places.axis(levels, count, self.gaps_count, is_ordered)
        return Ruler(Axis(column, cuts, levels), rows, shapes)


@cache
def _spaced(n_cuts: int, n_bins: int) -> Array:
    """Return which of some even cuts to keep, for fewer even bins."""
    step = (n_cuts + 1) / min(n_bins, n_cuts + 1)
    return np.arange(step - 0.5, n_cuts, step).astype(np.intp)


def _are_sure(bins: Bins) -> bool:
    """Say whether cuts tell so much that little of it can be chance.

    They were chosen on all the rows, so weaker ones would flatter the held-out scores.
    """
    if not 0 < len(bins.cuts) < _MOST_LEVELS:
        return False
    counts = bins.table.dense()
    if (gain := information_gain(counts)) > _SURE_GAIN * min(len(bins.cuts), 4):
        return True
    return gain > _DECISIVE_GAIN * (len(bins.cuts) + 2) and (
        gain > _DECISIVE_SHARE * _entropy(counts.sum(axis=1))
    )


def _entropy(counts: Array) -> float:
    """Return it in nats, for all the rows together."""
    counts = counts[counts > 0]
    return float((counts * np.log(counts.sum() / counts)).sum())
