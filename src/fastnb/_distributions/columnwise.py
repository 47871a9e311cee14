"""The distributions that a table's columns can have, and which column gets which.

To add one, subclass ``Distribution`` and name it in ``DISTRIBUTIONS``. If moments are
not enough for it, ``_tables/fitting.py`` fills in the column's ``details``.
``_inspection/columns.py`` says how it is explained and shown.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastnb._distributions.bins import levels_and_tops
from fastnb._distributions.gaussian import WEIGHT, Moments, quadratic_term
from fastnb._distributions.kde import curves_of
from fastnb._distributions.levels import Levels, smoothed
from fastnb._distributions.multinomial import Multinomial, terms_for
from fastnb._distributions.statistics import Array, Positions, weighed
from fastnb._distributions.table import TableStatistics
from fastnb._distributions.text import TextEvidence
from fastnb._inputs.columns import DATES, DURATIONS, EMPTY
from fastnb._kernels import simd
from fastnb._kernels.rows import Problem


@dataclass
class Distribution:
    """Some columns of one kind, whose terms all read the same view."""

    statistics: TableStatistics
    settings: dict[str, Any]
    columns: Array
    # If learned, the weight on the log-likelihood of each of the table's columns.
    table_weights: Array | None = None

    @property
    def weights(self) -> Array | None:
        return None if self.table_weights is None else self.table_weights[self.columns]

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        """Return the terms; unless ``whole``, they may omit what all classes share."""
        raise NotImplementedError

    def details(self) -> list[Any]:
        return [self.statistics.details[j] for j in self.columns]

    def moments(self) -> tuple[Moments, Moments]:
        """Return the moments by class, and the pooled ones that fill its gaps."""
        own = self.statistics.moments
        if len(self.columns) < len(self.statistics.names):
            own = own.take(Positions(None, self.columns))
        pooled = own.pooled()
        if own.cells[:, WEIGHT].all():
            return own, pooled
        cells = np.where(own.cells[:, [WEIGHT]] > 0, own.cells, pooled.cells)
        return Moments(own.class_count, cells), pooled


class Gaussian(Distribution):
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        mean, variance = self.mean_and_variance()
        return [quadratic_term(mean, variance, n_threads, True, self.weights)]

    def mean_and_variance(self) -> tuple[Array, Array]:
        """Return (classes, columns) arrays. Only a constant column has variance 0."""
        own, pooled = self.moments()
        mean, variance = self._corrected(own)
        if not variance.all():
            share = self._corrected(pooled)[1] / (own.cells[:, WEIGHT] + 1)
            np.copyto(variance, share, where=variance == 0)
        return mean, variance

    def _corrected(self, moments: Moments) -> tuple[Array, Array]:
        mean, variance = moments.mean_and_variance()
        n, ddof = moments.cells[:, WEIGHT], self.settings["ddof"]
        if ddof:
            variance *= np.divide(n, n - ddof, np.ones(n.shape), where=n > ddof)
        return mean, variance


class Poisson(Distribution):
    @np.errstate(divide="ignore")
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        rate = self.rate()
        slope, at_zero = (weighed(t.T, self.weights) for t in (np.log(rate), -rate))
        return [simd.PoissonTerm(slope, at_zero, whole and self.weights is None)]

    def rate(self) -> Array:
        own = self.moments()[0]
        return (
            own.mean_and_variance()[0] + self.settings["alpha"] / own.cells[:, WEIGHT]
        )


class Binary(Distribution):
    """The categorical distribution of numbers that have only been 0 and 1."""

    @np.errstate(divide="ignore")
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        logs = np.log(smoothed(self.counts(), self.settings["alpha"]))
        return [simd.BinaryTerm(*(weighed(logs[:, x], self.weights) for x in (1, 0)))]

    def counts(self) -> Array:
        own = self.moments()[0]
        ones = own.mean_and_variance()[0].clip(0, 1).T
        return np.stack([1 - ones, ones], axis=1) * own.cells[:, [WEIGHT]].T


class Categorical(Distribution):
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        n_levels = [len(levels.dictionary) for levels in self.details()]
        return [simd.LookupTerm(self.weighed_table(n_levels), n_levels)]

    def weighed_table(self, n_levels: Any) -> Array:
        if self.weights is None:
            return self.log_table()
        return weighed(self.log_table(), np.append(self.weights.repeat(n_levels), 1))

    @np.errstate(divide="ignore")
    def log_table(self) -> Array:
        """Return a row for each level of each column, and then a row of zeros."""
        alpha = self.settings["alpha"]
        parts = [smoothed(levels.counts, alpha) for levels in self.details()]
        table = np.concatenate([*parts, np.ones((1, len(self.statistics.class_count)))])
        return np.log(table, out=table)


class Binned(Categorical):
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        n_levels, tops = levels_and_tops([bins.cuts for bins in self.details()])
        table = self.weighed_table(n_levels)
        return [simd.LookupTerm(table, n_levels, Problem.INFINITE, tops)]


class KernelDensity(Distribution):
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        weights = np.ones(len(self.columns)) if self.weights is None else self.weights
        pairs = zip(self.details(), weights, strict=True)
        return [simd.CurvesTerm([curves_of(own, n_threads, w) for own, w in pairs])]


class Text(Distribution):
    """One column of documents, as ``TextNB()`` models it."""

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        return self.evidence.terms

    @cached_property
    def evidence(self) -> TextEvidence:
        words = self.details()[0]
        if not (counts := words.counts).totals.all():
            wordless = counts.totals[:, None] == 0
            cells = np.where(wordless, counts.cells.sum(axis=0), counts.cells)
            words = replace(
                words, counts=replace(counts, cells=cells, totals=cells.sum(1))
            )
        evidence = TextEvidence(words, self.settings["alpha"], n_threads=1)
        if self.weights is not None:
            logs = Multinomial(self.settings["alpha"]).weights(words.counts, 1)
            evidence.terms = terms_for(weighed(logs, self.weights), words.class_count)
        return evidence


DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "gaussian": Gaussian,
    "poisson": Poisson,
    "kde": KernelDensity,
    "binned": Binned,
    "categorical": Categorical,
    "text": Text,
}
# Those for numbers, and those of them that need all the rows at once.
NUMERIC = ("gaussian", "poisson", "kde", "binned")
UNMERGEABLE = ("kde", "binned")


def requested(names: list[Any], settings: dict[str, Any]) -> list[str | None]:
    """Return the distribution that the user has named for each column, if any."""
    chosen = settings["distributions"]
    if isinstance(chosen, dict):
        return list(map(chosen.get, names))
    return [chosen] * len(names)


def choose(statistics: TableStatistics, settings: dict[str, Any]) -> list[str]:
    """Return the name of each column's distribution."""
    numeric = settings["numeric"]
    return [
        name
        or (
            "categorical"
            if isinstance(own, Levels)
            or not (non_binary or holds in (EMPTY, DATES, DURATIONS))
            else numeric
        )
        for name, own, non_binary, holds in zip(
            requested(statistics.names, settings),
            statistics.details,
            statistics.non_binary.tolist(),
            statistics.holds,
            strict=True,
        )
    ]


def varying(statistics: TableStatistics) -> Array:
    """Say for each column whether it has held two different numbers."""
    return statistics.moments.pooled().mean_and_variance()[1][0] > 0


def group(
    statistics: TableStatistics, settings: dict[str, Any], weights: Array | None = None
) -> list[Distribution]:
    """Sort the columns by how they are scored. Text columns come last, each alone."""
    groups: dict[type[Distribution], list[int]] = {}
    varies = varying(statistics).tolist()
    for j, name in enumerate(choose(statistics, settings)):
        own, kind = statistics.details[j], DISTRIBUTIONS[name]
        if own is None and kind is Categorical:
            kind = Binary
        elif own is None and not varies[j]:
            kind = Gaussian  # with a variance of 0, which is no evidence
        groups.setdefault(kind, []).append(j)
    texts: list[Any] = [(Text, [j]) for j in groups.pop(Text, [])]
    return [
        kind(statistics, settings, np.array(columns, np.int32), weights)
        for kind, columns in [*groups.items(), *texts]
    ]
