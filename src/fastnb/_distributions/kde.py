"""Kernel densities: each class's values, condensed to a few hundred kernels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise, product
from typing import Any

import numpy as np

from fastnb._distributions.column import Options
from fastnb._distributions.cubics import Density, curves_of
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.gaussian import Gaussian
from fastnb._distributions.numeric import CUTS, NumericEvidence, normal_below
from fastnb._kernels import simd
from fastnb._kernels.density import condense
from fastnb._kernels.jobs import count_threads
from fastnb._statistics.protocol import Grouping
from fastnb._threads import own_threads, side_by_side
from fastnb._typing import Array

# Few columns are also cut by class, to make about this many steps for the threads.
_STEPS = 64


class KernelDensity(Gaussian):
    """It has a Gaussian's means and variances to print, but scores by its kernels."""

    details_type = Density
    mergeable = False

    @staticmethod
    def summarise(
        columns: Iterable[Array], grouping: Grouping, options: Options
    ) -> Iterable[Density]:
        codes, n_classes, weights, n_threads = grouping
        codes = codes.astype(np.min_scalar_type(n_classes))  # which sorts by radix
        order = codes.argsort(kind="stable")
        if weights is not None:
            order = order[weights[order] > 0]
            weights = weights[order]
        starts = codes[order].searchsorted(np.arange(n_classes + 1, dtype=codes.dtype))
        columns = list(columns)
        n_parts = (
            min(_STEPS // len(columns), len(order) >> 15, count_threads(n_threads)) or 1
        )
        cuts = starts.searchsorted(np.linspace(0, len(order), n_parts + 1)[:-1])
        parts = list(pairwise(np.unique([*cuts, n_classes])))

        def fit(task: tuple[Array, tuple[int, int]]) -> Density:
            values, (first, last) = task
            rows = slice(starts[first], starts[last])
            own = None if weights is None else weights[rows]
            edges = starts[first : last + 1] - rows.start
            return _fit_samples(values[order[rows]], own, edges, options)

        # Sorting a value takes as long as a kernel takes to read forty.
        n_tasks, n_values = len(columns) * len(parts), 40 * len(order) / len(parts)
        tasks = product(columns, parts)
        fits = side_by_side(fit, tasks, n_tasks, n_values, n_threads)
        for values in columns:
            density = _joined(list(islice(fits, len(parts))))
            if not np.diff(density.starts).all():
                ends = starts[[0, -1]]
                pooled = _fit_samples(values[order], weights, ends, options)
                density = _filled(density, pooled)
            yield density

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        weights = np.ones(len(self.columns)) if self.weights is None else self.weights

        def tabulate(j: int) -> Any:
            return curves_of(self.details[j], own_threads(n_threads), weights[j])

        # With few classes the time goes to Python, which threads cannot share.
        n_values = 400 * len(self.details[0].centres)
        columns = range(len(weights))
        curves = side_by_side(tabulate, columns, len(columns), n_values, n_threads)
        return [simd.CurvesTerm(curves)]

    def evidence(self) -> Evidence:
        mean, variance = self.mean_and_variance()
        return DensityEvidence(self.names, mean.T, variance.T, self.times, self.details)


def _fit_samples(
    values: Array, weights: Array | None, starts: Array, options: Options
) -> Density:
    """Condense values that are grouped by class, and may be sorted in place."""
    weights = None if weights is None else weights.copy()
    for rows in map(slice, starts[:-1].tolist(), starts[1:].tolist()):
        if weights is None:
            values[rows].sort()
        else:
            order = values[rows].argsort()
            values[rows], weights[rows] = values[rows][order], weights[rows][order]
    rule, adjust = options.bandwidth, options.adjust
    return Density(*condense(values, weights, starts, rule, adjust))


def _joined(parts: list[Density]) -> Density:
    """Return the classes of several densities, end to end."""
    if len(parts) == 1:
        return parts[0]
    return Density(
        np.concatenate([part.centres for part in parts]),
        np.concatenate([part.shares for part in parts]),
        np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(),
        np.concatenate([part.bandwidths for part in parts]),
    )


def _filled(density: Density, pooled: Density) -> Density:
    """Give the classes that have no values the density of all classes together."""
    centres, shares, widths = density.centres, density.shares, density.bandwidths
    return _joined(
        [
            Density(centres[a:b], shares[a:b], np.array([0, b - a]), widths[k : k + 1])
            if b > a
            else pooled
            for k, (a, b) in enumerate(pairwise(density.starts))
        ]
    )


class DensityEvidence(NumericEvidence):
    """Its means and variances are those of the training values."""

    kind = "kde"

    def __init__(
        self,
        names: Sequence[Any],
        mean: Array,
        variance: Array,
        times: Mapping[int, str],
        densities: Sequence[Density],
    ) -> None:
        super().__init__(names, mean, variance, times)
        self.densities = densities
        self._scorers: dict[int, simd.Scorer] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scorers": {}}

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        """Take a feature for each column of ``values``, which is dense."""
        logs = []
        for feature, column in zip(features.ravel().tolist(), values.T, strict=True):
            # The kernel's own table, which is only close to the sum of the kernels.
            scores = self._scorer(feature).run(simd.Dense([column]), simd.JOINT, 1)
            logs.append(scores[np.arange(len(column))[:, None], classes])
        return np.hstack(logs)

    def _scorer(self, feature: int) -> simd.Scorer:
        if feature not in self._scorers:
            term = simd.CurvesTerm([curves_of(self.densities[feature], 1)])
            zeros = np.zeros(self.n_classes)
            self._scorers[feature] = simd.Scorer(zeros, zeros, [term], zeros)
        return self._scorers[feature]

    def _cuts(self, block: slice, shares: Array) -> Array:
        # Quantiles, since a skewed column has nearly all its rows in one deviation.
        cuts = []
        for own in self.densities[block]:
            order = own.centres.argsort()
            ranks = (own.shares * shares.repeat(np.diff(own.starts)))[order].cumsum()
            cuts.append(np.interp(normal_below(CUTS), ranks, own.centres[order]))
        return np.array(cuts)

    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        below = []
        for own, at in zip(self.densities[block], cuts, strict=True):
            widths = own.bandwidths.repeat(np.diff(own.starts))
            kernels = normal_below((at[:, None] - own.centres) / widths) * own.shares
            below.append(np.add.reduceat(kernels, own.starts[:-1], axis=1))
        return np.array(below)

    def _named(self, features: Array) -> dict[str, Array]:
        bandwidths = np.array([self.densities[j].bandwidths for j in features])
        return super()._named(features) | {"bandwidth": bandwidths}

    def _ranges(self, feature: int, classes: Array) -> tuple[Array, Array]:
        own, ends = self.densities[feature], []
        for code in classes:  # a few outliers must not squeeze the rest into a line
            kernels = slice(own.starts[code], own.starts[code + 1])
            ranks = own.shares[kernels].cumsum()
            ends.append(own.centres[kernels][ranks.searchsorted([0.005, 0.995])])
        low, high = np.transpose(ends)
        reach = 3 * own.bandwidths[classes]
        return low - reach, high + reach
