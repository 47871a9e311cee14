"""The log-normal distribution: a Gaussian of the logarithms of positive values."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from fastnb._distributions.column import Options
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.gaussian import Gaussian, GaussianEvidence, quadratic_term
from fastnb._kernels import simd
from fastnb._statistics.moments import Moments
from fastnb._statistics.protocol import Grouping
from fastnb._typing import Array


class LogNormal(Gaussian):
    details_type = Moments
    omits_shared = True  # the density's factor of 1 / x
    transforms = True
    excluded = "values that are not positive, which cannot be 'lognormal'"

    @staticmethod
    def outside(values: Array) -> bool:
        return np.fmin.reduce(values, None) <= 0

    @staticmethod
    def summarise(
        columns: Iterable[Array], grouping: Grouping, options: Options
    ) -> Iterable[Moments]:
        for values in columns:
            # Zeros get this far in a column of 0 and 1, which is still categorical.
            logs = np.log(np.where(values > 0, values, np.nan), dtype=float)
            yield Moments.of(simd.Dense([logs]), grouping, gaps=True)

    def transform(self, values: Array) -> Array:
        return np.log(values, dtype=float)

    def own_moments(self) -> Moments:
        cells = np.concatenate([own.cells for own in self.details], axis=2)
        return Moments(self.statistics.class_count, cells)

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        if not whole:
            return super().terms(n_threads, whole)
        # Completing the square takes -log(x) into the Gaussian of log(x).
        mean, variance = self.mean_and_variance()
        centre, added = mean - variance, variance / 2 - mean
        return [quadratic_term(centre, variance, n_threads, True, self.weights, added)]

    def evidence(self) -> Evidence:
        mean, variance = self.mean_and_variance()
        return LogNormalEvidence(self.names, mean.T, variance.T, self.times)


class LogNormalEvidence(GaussianEvidence):
    kind = "lognormal"

    def shown(self, features: Array, values: Array) -> Array:
        # Rounded, since exp(log(5)) is not quite 5.
        typed = [float(f"{value:.13g}") for value in np.exp(values).tolist()]
        return super().shown(features, np.array(typed))

    def _named(self, features: Array) -> dict[str, Array]:
        return {f"{name}log": own for name, own in super()._named(features).items()}

    def curves(self, feature: int, classes: Array) -> tuple[Array, Array]:
        logs, densities = super().curves(feature, classes)
        return np.exp(logs), densities * np.exp(-logs)[:, None]
