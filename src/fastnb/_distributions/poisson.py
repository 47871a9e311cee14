"""The Poisson distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastnb._distributions.column import Distribution, weighed
from fastnb._distributions.evidence import Evidence, times
from fastnb._distributions.numeric import CURVE_POINTS, NumericEvidence, normal_below
from fastnb._kernels import simd
from fastnb._typing import Array


class Poisson(Distribution):
    omits_shared = True  # the log of the count's factorial
    excluded = "negative values, which cannot be 'poisson' counts"

    @staticmethod
    def outside(values: Array) -> bool:
        return np.fmin.reduce(values, None) < 0

    @np.errstate(divide="ignore")
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        rate = self._rate()
        slope, at_zero = (weighed(t.T, self.weights) for t in (np.log(rate), -rate))
        return [simd.PoissonTerm(slope, at_zero, whole and self.weights is None)]

    def evidence(self) -> Evidence:
        return PoissonEvidence(self.names, self._rate().T)

    def _rate(self) -> Array:
        own = self.moments()[0]
        return own.mean_and_variance()[0] + self.options.alpha / own.weight


class PoissonEvidence(NumericEvidence):
    kind = "poisson"
    is_discrete = True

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
        return normal_below(3 * np.sqrt(count) * (1 - 1 / (9 * count) - roots))

    def _named(self, features: Array) -> dict[str, Array]:
        return {"rate": self.mean[features]}

    def curves(self, feature: int, classes: Array) -> tuple[Array, Array]:
        low, high = self._ranges(feature, classes)
        points = np.linspace(max(low.min(), 0), high.max() + 1, CURVE_POINTS)
        points = np.unique(points.round())
        factorials = np.array([[math.lgamma(point + 1)] for point in points])
        logs = self.log_likelihood(np.array([[feature]]), points[:, None], classes)
        return points, np.exp(logs - factorials)
