"""The evidence of numeric columns: Gaussians, Poissons and kernel densities."""

from __future__ import annotations

import datetime
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastnb._distributions.kde import Density, curves_of
from fastnb._distributions.statistics import Array
from fastnb._inputs.columns import DATES, DURATIONS, EPOCH
from fastnb._inspection.evidence import (
    Evidence,
    Parameters,
    as_objects,
    surprise,
    times,
)
from fastnb._kernels import simd

# Where a column is cut to compare classes, in deviations from the mean of them all.
_CUTS = np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.7, 2.5])
_CUTS = np.concatenate([-_CUTS[::-1], _CUTS])
_UNITS = {DATES: ", in seconds since 1970", DURATIONS: ", in seconds"}
_CURVE_POINTS = 400


class NumericEvidence(Evidence):
    """Takes (features, classes) tables. ``times`` says which features are not plain."""

    scratch = 4

    def __init__(
        self,
        names: Sequence[Any],
        mean: Array,
        variance: Array,
        times: Mapping[int, str] | None = None,
    ) -> None:
        super().__init__(names, mean.shape[1])
        self.mean, self.variance, self.times = mean, variance, times or {}

    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        """Return the (features, cuts, classes) probability of a value below a cut."""
        raise NotImplementedError

    def _cuts(self, block: slice, shares: Array) -> Array:
        mean, variance = self.mean[block], self.variance[block]
        centre = np.einsum("jk,k->j", mean, shares)[:, None]
        spread = np.einsum("jk,k->j", variance + (mean - centre) ** 2, shares)
        return centre + np.sqrt(spread)[:, None] * _CUTS

    def divergence(self, block: slice, shares: Array) -> Array:
        # Shared bins keep the cost linear in the classes, and a narrow peak in bounds.
        with np.errstate(all="ignore"):
            below = self._below(block, self._cuts(block, shares), shares)
        bins = np.diff(np.nan_to_num(below, copy=False), axis=1, prepend=0, append=1)
        found = abs(surprise(np.maximum(bins, 0, out=bins), shares)).sum(axis=1)
        return found * self.variance[block].any(axis=1, keepdims=True)

    def trait(self, feature: int, code: int, shares: Array) -> str:
        mean, variance = self.mean[feature], self.variance[feature]
        shift = mean - mean @ shares
        spread = (variance + shift**2) @ shares
        if shift[code] ** 2 > 0.1 * abs(spread - variance[code]):
            words = ("early", "late") if self.times.get(feature) == DATES else ()
            return (words or ("low", "high"))[int(shift[code] > 0)]
        return "central" if variance[code] < spread else "extreme"

    def shown(self, features: Array, values: Array) -> Array:
        cells = super().shown(features, values)
        for at in np.flatnonzero(
            np.isin(features, list(self.times)) & (values == values)
        ):
            cells[at] = as_time(cells[at], self.times[features[at]])
        cells[np.isnan(values)] = "(missing)"
        return cells

    def _named(self, features: Array) -> dict[str, Array]:
        return {"mean": self.mean[features], "sd": np.sqrt(self.variance[features])}

    def parameters(self, features: Array) -> Parameters:
        named = self._named(features)
        return Parameters(
            features.repeat(len(named)),
            np.tile(as_objects(list(named)), len(features)),
            np.stack(list(named.values()), axis=1).reshape(-1, self.n_classes),
        )

    def title(self, feature: int) -> str:
        return self.kind + _UNITS.get(self.times.get(feature, ""), "")

    def _ranges(self, feature: int, classes: Array) -> tuple[Array, Array]:
        """Return where each class's curve begins and ends."""
        mean = self.mean[feature, classes]
        reach = 3.5 * np.sqrt(self.variance[feature, classes])
        return mean - reach, mean + reach

    def curves(self, feature: int, classes: Array) -> tuple[Array, Array]:
        """Return points, and the (points, classes) densities at them."""
        low, high = self._ranges(feature, classes)
        overall = np.linspace(low.min(), high.max(), _CURVE_POINTS)
        points = np.union1d(overall, np.linspace(low, high, 61))  # no peak is missed
        logs = self.log_likelihood(np.array([[feature]]), points[:, None], classes)
        return points, np.exp(logs)


class GaussianEvidence(NumericEvidence):
    kind = "gaussian"

    @np.errstate(all="ignore")
    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        variance = self.variance[features, classes]
        logs = np.square(values - self.mean[features, classes])
        logs /= variance
        logs += np.log(2 * np.pi * variance)
        logs *= -0.5
        logs[(variance <= 0) | np.isnan(values)] = 0
        return logs

    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        # In a column that is nearly always 0, a few rows make the variances differ a
        # millionfold. Meeting their mean halfway keeps it from outranking all others.
        variance = self.variance[block]
        variance = (variance + np.einsum("jk,k->j", variance, shares)[:, None]) / 2
        distances = cuts[..., None] - self.mean[block, None]
        return _normal_below(distances / np.sqrt(variance)[:, None])


class PoissonEvidence(NumericEvidence):
    kind = "poisson"

    def __init__(self, names: Sequence[Any], rate: Array) -> None:
        super().__init__(names, rate, rate)

    @np.errstate(divide="ignore")
    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        rate = self.mean[features, classes]
        return np.where(values == values, times(values, np.log(rate)) - rate, 0)

    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        # Wilson and Hilferty's approximation.
        count = np.floor(np.maximum(cuts, 0))[..., None] + 1
        roots = np.cbrt(self.mean[block, None]) / np.cbrt(count)
        return _normal_below(3 * np.sqrt(count) * (1 - 1 / (9 * count) - roots))

    def _named(self, features: Array) -> dict[str, Array]:
        return {"rate": self.mean[features]}

    def curves(self, feature: int, classes: Array) -> tuple[Array, Array]:
        low, high = self._ranges(feature, classes)
        points = np.linspace(max(low.min(), 0), high.max() + 1, _CURVE_POINTS)
        points = np.unique(points.round())
        factorials = np.array([[math.lgamma(point + 1)] for point in points])
        logs = self.log_likelihood(np.array([[feature]]), points[:, None], classes)
        return points, np.exp(logs - factorials)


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
            cuts.append(np.interp(_normal_below(_CUTS), ranks, own.centres[order]))
        return np.array(cuts)

    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        below = []
        for own, at in zip(self.densities[block], cuts, strict=True):
            widths = own.bandwidths.repeat(np.diff(own.starts))
            kernels = _normal_below((at[:, None] - own.centres) / widths) * own.shares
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


def _normal_below(deviations: Array) -> Array:
    """Return the normal distribution function, to within 0.0002. NumPy has no erf."""
    return 0.5 + 0.5 * np.tanh(deviations * (0.797885 + 0.035677 * deviations**2))


def as_time(seconds: float, holds: str) -> Any:
    try:
        span = datetime.timedelta(seconds=seconds)
        return EPOCH + span if holds == DATES else span
    except OverflowError:
        return seconds
