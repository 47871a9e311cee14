"""How each column is divided into levels, for ``refine`` and ``pairs``."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastnb._distributions.binned import Bins
from fastnb._statistics.grids import BINARY_CUTS, MISSING, Axis
from fastnb._statistics.protocol import Grouping
from fastnb._typing import Array

_FINE_BINS = 32
_MOST_PAIRED_CATEGORIES = 32
# A level must fit in 16 bits.
_MOST_LEVELS = 60_000
_FEWEST_IDS = 50
# The share of an axis over which the correlation of its scores falls to 1 / e.
_REACH = 0.8
# The deviation of a straight line's slope, beside 1 for the rest of a curve.
_STRAIGHT = 0.7
_OUTLYING = 3.0
# How many standard errors show that whole numbers are codes.
_SURE = 5
# The nats that each supervised cut must gain to be used.
_SURE_GAIN = 60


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

    grouping: Grouping
    gaps_count: bool
    n_coarse: int

    def categories(self, column: int, codes: Array, n_codes: int, own: bool) -> Rulers:
        """Divide a column of codes. Rare ones share a level, or have their ``own``."""
        places = codes.astype(np.intp) % (n_codes + 2)
        tallies = np.bincount(places, minlength=n_codes + 2)
        seen = np.flatnonzero(tallies[:n_codes])
        levels = np.full(n_codes, -1)
        levels[seen] = np.arange(len(seen))
        fine = [self._ruler(column, None, levels, places, tallies)] if own else []
        if own and len(seen) <= _MOST_PAIRED_CATEGORIES:
            return Rulers(fine, fine, fine[0])
        ranks = np.argsort(-tallies[seen], kind="stable").argsort()
        levels[seen] = np.minimum(ranks, _MOST_PAIRED_CATEGORIES - 1)
        coarse = self._ruler(column, None, levels, places, tallies)
        return Rulers(fine or [coarse], fine, coarse)

    def binary(self, column: int, values: Array) -> Rulers:
        places = np.where(np.isnan(values), 6, BINARY_CUTS.searchsorted(values))
        levels, tallies = np.array([-1, 0, -1, 1, -1]), np.bincount(places, minlength=7)
        ruler = self._ruler(column, BINARY_CUTS, levels, places, tallies)
        return Rulers([ruler], [ruler], ruler)

    def numbers(
        self, column: int, values: Array, bins: Bins | None, may_be_codes: bool
    ) -> Rulers:
        """Cut numbers into bins of equal frequency, and at the cuts of ``bins``."""
        values = np.ascontiguousarray(values)
        order = values.argsort()
        order = order[: len(order) - np.count_nonzero(values != values)]
        rising = values[order].astype(float, copy=False)
        is_new = np.append(True, rising[1:] != rising[:-1])[: len(order)]
        distinct = rising[is_new]
        # Each row's place among the distinct values, with a gap's last of all.
        places = np.full(len(values), len(distinct) + 1)
        places[order] = is_new.cumsum() - 1
        tallies = np.bincount(places, minlength=len(distinct) + 2)
        counts, line = tallies[:-2], _standardised(distinct, tallies[:-2])

        def ruler(cuts: Array, is_ordered: bool = True) -> Ruler:
            levels, own = cuts.searchsorted(distinct), line if is_ordered else None
            found = self._ruler(
                column, cuts, levels, places, tallies, own, len(cuts) + 1
            )
            bins = np.append(np.arange(len(cuts) + 1), found.axis.levels[-2:])
            return found._replace(axis=Axis(column, cuts, bins.astype(np.int32)))

        is_whole = (
            may_be_codes and len(distinct) > _FINE_BINS and not (distinct % 1).any()
        )
        has_cuts = bins is not None and len(bins.cuts) > 0
        if is_whole and _FEWEST_IDS <= len(distinct) == len(values) and not has_cuts:
            return Rulers()  # an id
        even = _even_cuts(distinct, counts, _FINE_BINS)
        sharp = (
            bins.cuts
            if bins and len(distinct) > _FINE_BINS and _are_sure(bins)
            else None
        )
        fine = coarse = ruler(even if sharp is None else np.union1d(even, sharp))
        if len(fine.axis.levels) - 2 > self.n_coarse:
            step = (len(even) + 1) / min(self.n_coarse, len(even) + 1)
            coarse = ruler(even[np.arange(step - 0.5, len(even), step).astype(np.intp)])
        counted = coarse if sharp is None else ruler(sharp, False)
        found = Rulers([fine], [counted] if bins else [], coarse)
        if is_whole and self._are_codes(places, len(distinct), fine):
            exact = self._exact(column, distinct, places, tallies)
            found.fine.append(exact)
            found.counted.append(exact)
        return found

    def _exact(
        self, column: int, distinct: Array, places: Array, tallies: Array
    ) -> Ruler:
        """Give each whole number a level, and those between them no evidence."""
        cuts = np.union1d(distinct - 0.5, distinct + 0.5)
        found = self._ruler(column, cuts, np.arange(len(distinct)), places, tallies)
        ends = found.axis.levels[-2:]
        bins = np.append(np.full(len(cuts) + 1, ends[0]), ends)
        bins[cuts.searchsorted(distinct)] = np.arange(len(distinct))
        return found._replace(axis=Axis(column, cuts, bins))

    def _are_codes(self, places: Array, n_distinct: int, bins: Ruler) -> bool:
        """Say whether numbers that share a bin differ in class, by Pearson's test."""
        codes, n_classes, *_ = self.grouping
        if n_distinct > min(0.7 * len(places), _MOST_LEVELS):
            return False
        in_bin = np.bincount(cells := bins.rows * np.intp(n_classes) + codes)
        _, at, together = np.unique(
            places * n_classes + codes, return_inverse=True, return_counts=True
        )
        sizes = np.bincount(bins.rows)[bins.rows]
        expected = np.bincount(places)[places] * in_bin[cells] / sizes
        chi_squared = (together[at] / expected).sum() - len(places)
        n_values = np.bincount(bins.rows, 1 / np.bincount(places)[places])
        n_kinds = np.bincount(bins.rows, 1 / in_bin[cells])
        rows = np.bincount(bins.rows)
        freedom = (
            (n_values - 1) * (n_kinds - 1) * rows / np.maximum(rows - 1, 1)
        ).sum()
        return bool(chi_squared - freedom > _SURE * (2 * abs(freedom) + 1) ** 0.5)

    def _ruler(
        self,
        column: int,
        cuts: Array | None,
        levels: Array,
        places: Array,
        tallies: Array,
        line: Array | None = None,
        count: int | None = None,
    ) -> Ruler:
        """Finish an axis, given the level of each place: -1 if it is no evidence.

        After those places come an unseen value's and a gap's. ``tallies`` counts the
        rows in each, and ``line`` has their numbers, if their order means something.
        """
        count = count or int(levels.max(initial=-1)) + 1
        blank = count + bool(self.gaps_count and tallies[MISSING])
        levels = np.concatenate([levels, [blank, count]]).astype(np.int32)
        levels[levels < 0] = blank
        sizes = np.bincount(levels, tallies, blank + 1)[:blank]
        shapes = np.zeros((blank + 1, 4), np.float32)
        links, shares, places_on_line, is_free = shapes[:blank].T
        shares[:], is_free[:] = sizes / max(sizes.sum(), 1), 1
        if line is not None:
            links[1:count] = np.exp(-1 / (_REACH * max(count - 1, 1)))
            sums = np.bincount(levels[:-2], line * tallies[:-2], blank)
            places_on_line[:] = _STRAIGHT * sums / np.maximum(sizes, 1)
        rows = levels.astype(np.uint16).take(places)
        return Ruler(Axis(column, cuts, levels), rows, shapes)


def _are_sure(bins: Bins) -> bool:
    """Say whether cuts tell so much that little of it can be chance.

    They were chosen on all the rows, so weaker ones would flatter the held-out scores.
    """
    if not 0 < len(bins.cuts) < _MOST_LEVELS:
        return False
    counts = bins.table.dense() + 1e-300
    shares = counts / counts.sum(axis=0) / counts.sum(axis=1)[:, None] * counts.sum()
    gain = (counts * np.log(shares)).sum()
    return bool(gain > _SURE_GAIN * min(len(bins.cuts), 4))


def _standardised(distinct: Array, counts: Array) -> Array:
    if len(distinct) < 2:
        return np.zeros(len(distinct))
    shares = counts / counts.sum()
    centred = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    centred -= (centred * shares).sum()
    centred /= (centred * centred * shares).sum() ** 0.5
    return np.minimum(np.maximum(centred, -_OUTLYING), _OUTLYING)


def _even_cuts(distinct: Array, counts: Array, n_bins: int) -> Array:
    """Cut into bins of equal frequency. A value that is very common takes only one."""
    low, high = distinct[:-1], distinct[1:]
    if len(distinct) > n_bins:
        most = counts.sum() / n_bins
        for _ in range(2):
            most = np.minimum(counts, most).sum() / n_bins
        kept = np.minimum(counts, most)
        middles = kept.cumsum() - kept / 2
        bins = (middles * (n_bins / kept.sum())).astype(np.intp)
        ends = bins[1:] != bins[:-1]
        low, high = low[ends], high[ends]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)
