"""The categorical distribution: of strings, codes, and columns of 0 and 1."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fastnb._distributions.column import AS_CATEGORIES, Distribution, weighed
from fastnb._distributions.evidence import (
    Evidence,
    Parameters,
    surprise,
    unseen,
)
from fastnb._distributions.listed import log
from fastnb._distributions.listed_levels import LevelLogs, SmoothedLevels
from fastnb._distributions.numeric import as_time
from fastnb._inputs.categories import categories_of, category_of
from fastnb._inputs.columns import BOOLEANS, DATES, DURATIONS
from fastnb._inputs.frames import as_objects
from fastnb._kernels import simd
from fastnb._kernels.contrast import Contrast, LookupContrast
from fastnb._kernels.small import log_or_zero
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.tallies import Tallies, ranges
from fastnb._typing import Array

# Up to so many categories, of so many rows each, need no correction for chance.
_FEW_LEVELS, _COMMON = 10, 10


class Categorical(Distribution):
    reads = AS_CATEGORIES
    details_type: ClassVar[type] = CategoryCounts

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        dense: list[int] = []
        listed: list[int] = []
        for j, own in enumerate(self.details):
            (listed if own.table.is_listed else dense).append(j)
        term: Any = None
        if self.carried is None:
            term = simd.LookupTerm(self.weighed_table(listed), self.n_levels(listed))
        elif dense:
            term = self._counted(None, dense)
        return [self._counted(term, listed) if listed else term]

    def _levels(self, j: int) -> SmoothedLevels:
        own = self.statistics.details[position := int(self.columns[j])]
        if self.carried is None:
            return SmoothedLevels.of(own.table, self.options.alpha)
        n_used = self.carried[position].n_used
        return SmoothedLevels(own.table, self.options.alpha, own.totals, n_used)

    def _counted(self, rest: simd.Term | None, places: list[int]) -> simd.Term:
        """Return a term that adds some columns, from their counts, to the rest."""
        levels, weights = list(map(self._levels, places)), self.weights
        return simd.CountedLevelsTerm(
            rest,
            len(self.columns),
            places,
            [own.counts.reader() for own in levels],
            [0] * len(places),
            [own.counts.n_columns for own in levels],
            np.array([own.signed_totals for own in levels]),
            self.options.alpha,
            None if weights is None else weights[places],
        )

    def evidence(self) -> Evidence:
        # An update only adds to a dictionary, so its keys can be read later.
        labels = partial(_labels, [own.dictionary for own in self.details], self.holds)
        evidence = CategoryEvidence(
            self.names, self._inspected_logs(), self.n_levels(), labels
        )
        evidence.hides_values = True
        if self.carried is not None:  # only explain uses this, and needs no more
            return evidence
        tables = [own.table for own in self.details]
        evidence.in_use = np.concatenate([table.by_column() for table in tables]) > 0
        evidence.trust = np.hstack(
            [repeatability(t, np.array([t.n_columns])) for t in tables]
        )
        for j, own in enumerate(self.details):
            if own.order:
                rank = {category: at for at, category in enumerate(own.order)}
                found = categories_of(own.dictionary)
                evidence.ranks[j] = [rank.get(each, len(rank)) for each in found]
        return evidence

    def counted(self) -> Array:
        return np.array([own.totals.sum() for own in self.details])

    def n_levels(self, left_out: Sequence[int] = ()) -> Array:
        n_levels = np.array([own.table.n_columns for own in self.details])
        if left_out:
            n_levels[left_out] = 0
        return n_levels

    def weighed_table(self, left_out: Sequence[int] = ()) -> Array:
        if self.weights is None:
            return self.log_table(left_out)
        weights = np.append(self.weights.repeat(self.n_levels(left_out)), 1)
        return weighed(self.log_table(left_out), weights)

    def _inspected_logs(self) -> Any:
        if self.carried is not None or any(own.table.is_listed for own in self.details):
            return LevelLogs(list(map(self._levels, range(len(self.columns)))))
        return self.log_table()

    def log_table(self, left_out: Sequence[int] = ()) -> Array:
        """Return a row for each level of each column, and then a row of zeros."""
        tables = [own.table for j, own in enumerate(self.details) if j not in left_out]
        parts = [_smoothed(table.dense().T, self.options.alpha) for table in tables]
        table = np.concatenate([*parts, np.ones((1, len(self.statistics.class_count)))])
        return log(table)


class Binary(Distribution):
    """The categorical distribution of numbers that have only been 0 and 1."""

    @np.errstate(divide="ignore")
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        logs = np.log(_smoothed(self._counts(), self.options.alpha))
        return [simd.BinaryTerm(*(weighed(logs[:, x], self.weights) for x in (1, 0)))]

    @np.errstate(divide="ignore")
    def evidence(self) -> Evidence:
        counts = self._counts()
        logs = np.log(_smoothed(counts, self.options.alpha))
        evidence = BinaryEvidence(
            self.names,
            logs.reshape(-1, logs.shape[2]),
            np.full(len(logs), 2),
            partial(_labels, None, self.holds),
        )
        evidence.in_use = counts.sum(axis=2).ravel() > 0
        return evidence

    def _counts(self) -> Array:
        """Return the (columns, 2, classes) weights of the zeros and the ones."""
        own = self.moments()[0]
        ones = own.mean_and_variance()[0].clip(0, 1).T
        return np.stack([1 - ones, ones], axis=1) * own.weight.T[:, None]


def log_probabilities(tallies: Tallies, alpha: float, n_threads: int | None) -> Array:
    """Smooth as scikit-learn does: a row a level, seen or not, then one of zeros."""
    counts, n_levels = tallies.table, tallies.n_levels
    normaliser = log_or_zero(tallies.totals + alpha * n_levels)
    table = simd.new_table(counts.n_columns + 1, counts.n_classes)
    table[:-1] = counts.tabulate(n_threads, log=True, by_feature=alpha)
    table[:-1] -= normaliser.T.repeat(n_levels, axis=0)
    return table


@np.errstate(divide="ignore", invalid="ignore")
def repeatability(table: CountTable, widths: Array) -> Array:
    """Return the share of each column's tie to the class that chance would not give.

    Shuffled labels give a mean chi-squared that is known exactly, however rare the
    categories (Bergsma, 2013). A column of ids has just that, and so gets 0.
    A few common categories are left alone: chance gives them no more than a Gaussian.
    The columns have ``widths`` levels each, end to end, and counted the same rows.
    """
    counts, classes, levels = table.entries()
    by_class, by_level = table.by_class() / len(widths), table.by_column()
    owners = np.arange(len(widths)).repeat(widths)

    def by_owner(values: Array) -> Array:
        if values.ndim == 2:
            values = values.sum(axis=0)
        return np.bincount(owners[levels], values, len(widths))

    n_levels = np.bincount(owners, by_level > 0, len(widths))
    # Weights may be shares, but there was a row for each cell that is not empty.
    n_rows = np.maximum(by_class.sum(), by_owner(counts > 0))
    freedom = (np.count_nonzero(by_class) - 1) * (n_levels - 1)
    ties = counts / by_class[classes] * (counts / by_level[levels])
    phi_squared = by_owner(np.where(counts > 0, ties, 0)) - 1
    share = 1 - freedom / (n_rows - 1) / phi_squared
    share = np.where((phi_squared > 0) & (share > 1e-9), share, 0.0)
    is_common = (n_levels <= _FEW_LEVELS) & (n_rows >= _COMMON * n_levels)
    return np.where(is_common, 1.0, share)


def _smoothed(counts: Array, alpha: float) -> Array:
    """Return probabilities for (..., categories, classes) counts.

    A category that no class has counted gets 1, which is no evidence. A class that has
    counted nothing takes the counts of all classes.
    """
    pooled = counts.sum(axis=-1, keepdims=True)
    seen = pooled > 0
    counts = np.where(counts.any(axis=-2, keepdims=True), counts, pooled)
    n_seen = seen.sum(axis=-2, keepdims=True)
    totals = counts.sum(axis=-2, keepdims=True) + alpha * n_seen
    return np.divide(counts + alpha, totals, out=np.ones(counts.shape), where=seen)


def _labels(
    dictionaries: list[Any] | None, holds: list[str], j: int, levels: list[int]
) -> list[Any]:
    """Return some of column j's categories, which are 0 and 1 by default."""
    found: list[Any] = levels
    if dictionaries:
        found = list(map(category_of, map(dictionaries[j].key, levels)))
    if holds[j] == BOOLEANS:
        found = list(map(bool, found))
    elif holds[j] in (DATES, DURATIONS):
        found = [as_time(seconds, holds[j]) for seconds in found]
    return found


class CategoryEvidence(Evidence):
    """Takes a (levels, classes) table of logs, with the features' levels end to end.

    ``categories`` gives the labels of some of a feature's levels. By default
    they are the codes.
    """

    kind = "categorical"
    label_heading = "category"
    # Whether the scorer reads codes from a dictionary, and not the values themselves.
    is_coded = True

    def __init__(
        self,
        names: Sequence[Any],
        table: Any,
        n_levels: Array,
        categories: Callable[[int, list[int]], list[Any]] | None = None,
    ) -> None:
        super().__init__(names, table.shape[1])
        self.table, self.n_levels, self._categories = table, n_levels, categories
        self.starts = n_levels.cumsum() - n_levels
        self.scratch = math.ceil(n_levels.mean()) or 1
        # If some levels have no rows, and so no labels: for each, whether it has any.
        self.in_use: Array | None = None
        # By feature: what its information counts for, and any order of its levels.
        self.trust = np.ones(len(n_levels))
        self.ranks: dict[int, list[int]] = {}

    def levels(self, features: Array, values: Array) -> Array:
        """Return each value's level in its feature, or -1 if it is no evidence."""
        known = (values > -1) & (values < self.n_levels[features])
        return np.where(known, values, -1).astype(np.intp)

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        levels = self.levels(features, values)
        lines = self.starts[features] + np.maximum(levels, 0)
        return np.where(levels < 0, 0, self.table[lines, classes])

    def contrast(self, classes: Array) -> Contrast | None:
        if not self.is_coded:
            return None
        lines = np.arange(self.n_levels.sum())
        table = self.table[lines, classes[:, None]]
        return (
            LookupContrast(table, self.n_levels) if np.isfinite(table).all() else None
        )

    def _probabilities(self, lines: Array | slice) -> Array:
        return np.exp(np.minimum(self.table[lines], 0))

    def divergence(self, block: slice, shares: Array) -> Array:
        starts, n_levels = self.starts[block], self.n_levels[block]
        lines = slice(starts[0], starts[-1] + n_levels[-1])
        parts = abs(surprise(self._probabilities(lines), shares))
        found, filled = np.zeros((len(starts), self.n_classes)), n_levels > 0
        found[filled] = np.add.reduceat(parts, starts[filled] - starts[0])
        return found * self.trust[block, None]

    def trait(self, feature: int, code: int, shares: Array) -> Any:
        _, labels, probabilities = self.parameters(np.array([feature]))
        return labels[surprise(probabilities, shares)[:, code].argmax()]

    def _labels_of(self, features: Array, levels: Array) -> Array:
        """Return a label for each pair, or None for a level that is not in use."""
        if self._categories is None:
            return levels.astype(object)
        labels, known = np.full(len(levels), None), np.flatnonzero(levels >= 0)
        if self.in_use is not None:
            known = known[self.in_use[self.starts[features[known]] + levels[known]]]
        known = known[features[known].argsort(kind="stable")]
        for own in np.split(known, np.flatnonzero(np.diff(features[known])) + 1):
            if len(own):
                distinct, places = np.unique(levels[own], return_inverse=True)
                found = self._categories(features[own[0]], distinct.tolist())
                labels[own] = as_objects(found)[places]
        return labels

    def shown(self, features: Array, values: Array) -> Array:
        levels = self.levels(features, values)
        cells = self._labels_of(features, levels)
        for at, (level, cell) in enumerate(zip(levels.tolist(), cells, strict=True)):
            if level < 0 or cell is None:
                value = values.item(at)
                cells[at] = "(missing)" if value != value else unseen(value)
        return cells

    def unnamed(self, features: Array, values: Array) -> Array:
        return self.levels(features, values) < 0

    def is_ordered(self, feature: int) -> bool:
        return feature in self.ranks

    def parameters(self, features: Array) -> Parameters:
        n_levels = self.n_levels[features]
        owners = features.repeat(n_levels)
        lines = ranges(self.starts[features], n_levels)
        labels = self._labels_of(owners, levels := lines - self.starts[owners])
        if self._categories is not None:
            order = self._in_order(owners.tolist(), levels.tolist(), labels)
            owners, lines, labels = owners[order], lines[order], labels[order]
        return Parameters(owners, labels, self._probabilities(lines))

    def _in_order(
        self, owners: list[int], levels: list[int], labels: Array
    ) -> list[int]:
        """Return the lines in use: each feature's in its own order, or by label."""

        def key(at: int) -> tuple[Any, ...]:
            rank = self.ranks[owners[at]][levels[at]] if owners[at] in self.ranks else 0
            return owners[at], rank, isinstance(labels[at], str), labels[at]

        return sorted((at for at, own in enumerate(labels) if own is not None), key=key)


class BinaryEvidence(CategoryEvidence):
    """The categories 0 and 1, of columns that are read as numbers."""

    is_coded = False

    def levels(self, features: Array, values: Array) -> Array:
        return np.where((values == 0) | (values == 1), values, -1).astype(np.intp)
