"""Kernel densities: each class's values, condensed to a few hundred kernels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fastnb._distributions.column import Options
from fastnb._distributions.cubics import Density, curves_of
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.gaussian import Gaussian
from fastnb._distributions.numeric import CUTS, NumericEvidence, normal_below
from fastnb._kernels import simd
from fastnb._kernels.density import condense
from fastnb._statistics.protocol import Grouping
from fastnb._typing import Array


class KernelDensity(Gaussian):
    """It has a Gaussian's means and variances to print, but scores by its kernels."""

    details_type = Density
    mergeable = False

    @staticmethod
    def summarise(
        columns: Iterable[Array], grouping: Grouping, options: Options
    ) -> Iterable[Density]:
        codes, n_classes, weights, _ = grouping
        codes = codes.astype(np.min_scalar_type(n_classes))  # which sorts by radix
        order = codes.argsort(kind="stable")
        if weights is not None:
            order = order[weights[order] > 0]
            weights = weights[order]
        starts = codes[order].searchsorted(np.arange(n_classes + 1, dtype=codes.dtype))
        for values in columns:
            yield _fit_density(values.take(order), weights, starts, options)

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        weights = np.ones(len(self.columns)) if self.weights is None else self.weights
        pairs = zip(self.details, weights, strict=True)
        return [simd.CurvesTerm([curves_of(own, n_threads, w) for own, w in pairs])]

    def evidence(self) -> Evidence:
        mean, variance = self.mean_and_variance()
        return DensityEvidence(self.names, mean.T, variance.T, self.times, self.details)


def _fit_density(
    values: Array, weights: Array | None, starts: Array, options: Options
) -> Density:
    """Condense a column whose rows are grouped by class. NaN is skipped."""
    fits = [
        _fit_sample(values[a:b], None if weights is None else weights[a:b], options)
        for a, b in pairwise(starts)
    ]
    pooled = _fit_sample(values, weights, options) if None in fits else None
    centres, shares, bandwidths = zip(*(fit or pooled for fit in fits), strict=True)
    return Density(
        np.concatenate(centres),
        np.concatenate(shares),
        np.cumsum([0, *map(len, centres)]),
        np.array(bandwidths),
    )


def _fit_sample(values: Array, weights: Array | None, options: Options) -> Any:
    """Return centres, shares and the bandwidth; None if every value is missing."""
    if weights is None:
        values = np.sort(values)
    else:
        order = values.argsort()
        values, weights = values[order], weights[order]
    values = values.astype(np.float64, copy=False)
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        return None
    if weights is not None:
        # A weight counts as that many rows, but small ones are scaled to a mean of 1.
        weights = weights[: len(values)] / min(weights[: len(values)].mean(), 1.0)
    rule, adjust = options.bandwidth, options.adjust
    width = _bandwidth(values, weights, rule) if isinstance(rule, str) else rule
    width = min(max(float(width) * adjust, 1e-300), 1e300)  # its inverse is finite too
    return *condense(values, weights, width), width


def _bandwidth(values: Array, weights: Array | None, rule: str) -> float:
    """Apply Silverman's rule of thumb ("nrd0") or Scott's to sorted values."""
    n = len(values) if weights is None else weights.sum()
    spread = 0.0
    if (span := values[-1] - values[0]) > 0:
        squares = values - np.average(values, weights=weights)
        squares /= span
        squares *= squares
        spread = span * np.sqrt(np.average(squares, weights=weights) * n / (n - 1))
    if rule == "nrd0":
        ranks = np.array([0.25, 0.75]) * (n - 1)
        around = ranks.astype(np.float64) // 1 + [[0], [1]]
        if weights is not None:
            around = weights.cumsum().searchsorted(around, "right")
        below, above = values.take(around.astype(np.intp), mode="clip")
        low, high = below + ranks % 1 * (above - below)
        spread = min(spread, (high - low) / 1.34) or spread
    return (0.9 if rule == "nrd0" else 1) * (spread or abs(values[0]) or 1) * n**-0.2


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
