"""The Gaussian distribution."""

from __future__ import annotations

import numpy as np

from fastnb._distributions.column import Distribution
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.numeric import NumericEvidence, normal_below
from fastnb._kernels import simd
from fastnb._kernels.contrast import Contrast, QuadraticContrast
from fastnb._kernels.small import are_comparable, has_zeros
from fastnb._statistics.moments import Moments
from fastnb._typing import Array

_ROUNDING = 2 * np.finfo(float).eps
_TINY, _LOG_ROOT_TWO_PI = np.finfo(float).tiny, 0.5 * np.log(2 * np.pi)
# A class's variance over that within all classes: above the first it is used as it is,
# and below the second it counts as 0.
_NARROW, _CONSTANT = 1e-4, 1e-8
# How fast a constant class narrows with its squared distance from the column's mean.
_APART = 8


class Gaussian(Distribution):
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        mean, variance = self.mean_and_variance()
        return [quadratic_term(mean, variance, n_threads, True, self.weights)]

    def evidence(self) -> Evidence:
        mean, variance = self.mean_and_variance()
        return GaussianEvidence(self.names, mean.T, variance.T, self.times)

    def mean_and_variance(self) -> tuple[Array, Array]:
        """Return (classes, columns) arrays. Only a constant column has variance 0."""
        mean, variance = self._corrected(self.own_moments())
        if are_comparable(mean, variance, _NARROW, _ROUNDING):
            return mean, variance
        own, pooled = self.moments()
        mean, variance = self._corrected(own)
        centre, total = self._corrected(pooled)
        # Such a variance is only the rounding of a mean.
        total[total <= np.square(_ROUNDING * centre)] = 0
        variance[(variance <= np.square(_ROUNDING * mean)) | (total == 0)] = 0
        spiked = variance.min(axis=0) <= _NARROW * variance.max(axis=0)
        if (at := np.flatnonzero(spiked & (total[0] > 0))).size:
            columns = (each[:, at] for each in (own.weight, mean, variance, total))
            variance[:, at] = _without_spikes(*columns)
        return mean, variance

    def _corrected(self, moments: Moments) -> tuple[Array, Array]:
        mean, variance = moments.mean_and_variance()
        if ddof := self.options.ddof:
            # This is n / (n - ddof). Below one degree of freedom, which only weights
            # can give, it falls back to 1 where that would rise without bound.
            freedom = np.maximum(moments.weight - ddof, 0)
            variance *= 1 + ddof * freedom / np.maximum(freedom, 1) ** 2
        return mean, variance


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _without_spikes(n: Array, mean: Array, variance: Array, total: Array) -> Array:
    """Widen the classes that are constant, or nearly so, in columns that are not.

    A constant class that lies in the middle of the others has most likely just missed
    a few rare values, as in a column that is mostly 0. It then takes the variance
    within all classes. One that stands apart is real evidence, and stays narrow.
    Each degree below is from 0 to 1, and changes smoothly with the data.
    """

    def average(values: Array, weights: Array) -> Array:
        return np.nan_to_num((weights * values).sum(axis=0) / weights.sum(axis=0))

    within = average(variance, n)
    ratio = np.nan_to_num(variance / within)
    flat = np.clip(np.log(ratio / _NARROW) / np.log(_CONSTANT / _NARROW), 0, 1)
    apart = (mean - average(mean, n)) ** 2 / total
    # Flat classes that tell each other apart must go on doing so.
    between = average((mean - average(mean, n * flat)) ** 2, n * flat)
    noise = average(variance + np.square(8 * _ROUNDING * mean), n * flat)
    alike = 1 - np.nan_to_num(between / (between + noise)) ** 2
    # Interpolate the logarithms, from the class's own variance to its share of the
    # column's, and from that to the variance within classes.
    share = total / (n + 1)
    borrowed = (
        share * np.maximum(within / (1 + _APART * apart) ** 2 / share, 1) ** alike
    )
    degree = np.where(variance > 0, flat * alike, 1)
    return np.maximum(variance ** (1 - degree) * borrowed**degree, variance)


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
    ignored = variance <= 0 if has_zeros(variance) else None
    variance = np.maximum(variance, _TINY)
    constants = simd.tabulate(variance, n_threads, log=True, scale=-0.5)
    weights = np.divide(-0.5, variance, out=variance)
    constants -= _LOG_ROOT_TWO_PI
    if added is not None:
        constants += added.T
    if ignored is not None:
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

    @np.errstate(divide="ignore", over="ignore")
    def contrast(self, classes: Array) -> Contrast | None:
        variance = self.variance[:, classes].T
        constants, weights = -0.5 * np.log(2 * np.pi * variance), -0.5 / variance
        constants[variance <= 0] = weights[variance <= 0] = 0
        if not np.isfinite(weights).all():
            return None
        return QuadraticContrast(constants, self.mean[:, classes].T, weights)

    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        # In a column that is nearly always 0, a few rows make the variances differ a
        # millionfold. Meeting their mean halfway keeps it from outranking all others.
        variance = self.variance[block]
        variance = (variance + np.einsum("jk,k->j", variance, shares)[:, None]) / 2
        distances = cuts[..., None] - self.mean[block, None]
        return normal_below(distances / np.sqrt(variance)[:, None])
