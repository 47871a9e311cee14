"""The Gaussian distribution."""

from __future__ import annotations

import numpy as np

from fastnb._distributions.column import Distribution
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.numeric import NumericEvidence, normal_below
from fastnb._kernels import simd
from fastnb._statistics.moments import Moments
from fastnb._typing import Array


class Gaussian(Distribution):
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        mean, variance = self.mean_and_variance()
        return [quadratic_term(mean, variance, n_threads, True, self.weights)]

    def evidence(self) -> Evidence:
        mean, variance = self.mean_and_variance()
        return GaussianEvidence(self.names, mean.T, variance.T, self.times)

    def mean_and_variance(self) -> tuple[Array, Array]:
        """Return (classes, columns) arrays. Only a constant column has variance 0."""
        own, pooled = self.moments()
        mean, variance = self._corrected(own)
        if not variance.all():
            share = self._corrected(pooled)[1] / (own.weight + 1)
            np.copyto(variance, share, where=variance == 0)
        return mean, variance

    def _corrected(self, moments: Moments) -> tuple[Array, Array]:
        mean, variance = moments.mean_and_variance()
        n, ddof = moments.weight, self.options.ddof
        if ddof:
            variance *= np.divide(n, n - ddof, np.ones(n.shape), where=n > ddof)
        return mean, variance


def quadratic_term(
    mean: Array,
    variance: Array,
    n_threads: int | None,
    gaps: bool = False,
    column_weights: Array | None = None,
    added: Array | None = None,
) -> simd.QuadraticTerm:
    """Return the term for (classes, columns) parameters.

    A cell of variance 0 is no evidence; with ``gaps``, neither is a NaN in the input.
    Every log-density in a cell is raised by what is ``added`` there.
    """
    ignored = variance <= 0
    variance = np.maximum(variance, np.finfo(float).tiny)
    constants = simd.tabulate(variance, n_threads, log=True, scale=-0.5)
    weights = np.divide(-0.5, variance, out=variance)
    constants -= 0.5 * np.log(2 * np.pi)
    if added is not None:
        constants += added.T
    if ignored.any():
        weights[ignored] = constants[ignored.T] = 0
    if column_weights is not None:
        weights *= column_weights
        constants *= column_weights[:, None]
    return simd.QuadraticTerm(
        simd.tabulate(mean, n_threads),
        simd.tabulate(weights, n_threads),
        constants,
        gaps,
    )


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
        return normal_below(distances / np.sqrt(variance)[:, None])
