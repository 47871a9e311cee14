"""GaussianNB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastnb._base.attributes import FittedAttribute, replacement
from fastnb._base.fit import Fit
from fastnb._base.parameters import Settings, read_amount, setting
from fastnb._base.priors import check_class_prior, read_priors
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.gaussian import GaussianEvidence, quadratic_term
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._matrix.model import MatrixModel
from fastnb._statistics.moments import GaussianStatistics, Moments
from fastnb._statistics.protocol import Grouping
from fastnb._storage.classes import public
from fastnb._typing import Array


def _read_shares(model: Any, name: str) -> Array | None:
    priors = read_priors(model, name)
    if priors is not None and abs(priors.sum() - 1) > 1.001e-5:
        raise ValueError("The sum of the priors should be 1.")
    return priors


@dataclass(eq=False)
class GaussianSettings(Settings):
    priors: Array | None = setting(_read_shares)
    var_smoothing: float = setting(read_amount)


@public
class GaussianNB(MatrixModel):
    """Naive Bayes for real-valued features, each normal within a class.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), optional
        Class probabilities that sum to 1. By default, the classes' shares of the data.
    var_smoothing : float, default=1e-9
        This share of the largest variance of any feature is added to every variance.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        Means and variances. Assigning these or ``class_prior_`` changes predictions.
    epsilon_ : float
        What was added to each variance.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from fastnb import GaussianNB
    >>> model = GaussianNB().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.predict_proba([[2]]).round(3)  # 3 and 1 deviations away: 1 to e**4
    array([[0.018, 0.982]])
    """

    _settings_type = GaussianSettings

    def __init__(
        self,
        *,
        priors: Any = None,
        var_smoothing: float = 1e-9,
        n_threads: int | None = None,
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.n_threads = n_threads

    def _accumulate(
        self, rows: Rows, grouping: Grouping, settings: Any, to_add: bool = False
    ) -> GaussianStatistics:
        return GaussianStatistics.of(rows, grouping)

    def _resumed(self, fit: Fit, settings: GaussianSettings) -> Fit:
        """Go on learning from any assigned attributes, as scikit-learn does."""
        new = super()._resumed(fit, settings)
        if "theta_" in fit.assigned or "var_" in fit.assigned:
            mean, variance = _parameters(fit)
            variance = np.maximum(variance - _epsilon(fit), 0)
            moments = Moments.with_parameters(
                new.statistics.class_count, mean, variance
            )
            new.statistics = replace(new.statistics, by_class=moments)
        if "class_prior_" in fit.assigned and settings.priors is not None:
            new.assigned["class_prior_"] = fit.assigned["class_prior_"]
        return new

    @np.errstate(divide="ignore")
    def _log_prior(self, fit: Fit) -> Array:
        return np.log(fit.assigned.get("class_prior_", _prior(fit)))

    def _omits_shared(self, fit: Fit) -> bool:
        return True

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        mean, variance, shared = _scored_parameters(fit)
        seen = fit.statistics.class_count > 0
        used = seen[:, None] & (whole | ~shared)
        term = quadratic_term(mean, variance * used, self.n_threads)
        log_prior, single = self._effective_prior(fit), fit.statistics.float32
        return simd.Scorer(fit.classes, log_prior, [term], log_prior, single=single)

    def _evidence(self, fit: Fit, names: Sequence[Any]) -> Evidence:
        mean, variance, _ = _scored_parameters(fit)
        return GaussianEvidence(names, mean.T, variance.T)

    @FittedAttribute
    def class_count_(self, fit: Fit) -> Array:
        """The weight of the training rows in each class."""
        return _in_precision(fit.statistics.class_count, fit)

    @FittedAttribute
    def class_prior_(self, fit: Fit) -> Array:
        """The probability of each class."""
        return _in_precision(_prior(fit), fit)

    class_prior_.check = check_class_prior

    @FittedAttribute
    def theta_(self, fit: Fit) -> Array:
        """The mean of each feature in each class."""
        return _in_precision(_parameters(fit)[0], fit)

    @theta_.assignable
    def _check_theta(self, fit: Fit, value: Any) -> Array:
        return np.asarray_chkfinite(replacement("theta_", value, self.theta_.shape))

    @FittedAttribute
    def var_(self, fit: Fit) -> Array:
        """The variance of each feature in each class, plus ``epsilon_``."""
        return _in_precision(_parameters(fit)[1], fit)

    @var_.assignable
    def _check_var(self, fit: Fit, value: Any) -> Array:
        variance = np.asarray_chkfinite(replacement("var_", value, self.var_.shape))
        if (variance < 0).any():
            raise ValueError("var_ must not be negative.")
        return variance

    @FittedAttribute
    def epsilon_(self, fit: Fit) -> Any:
        """What was added to each variance."""
        return _in_precision(_epsilon(fit), fit)


def _epsilon(fit: Fit) -> Any:
    variance = fit.statistics.overall.with_zeros().mean_and_variance()[1]
    return fit.settings.var_smoothing * variance.max()


def _parameters(fit: Fit) -> tuple[Array, Array]:
    """Return the means and variances that predictions use, in float64."""
    mean, variance = fit.statistics.by_class.with_zeros().mean_and_variance()
    variance += _epsilon(fit)
    return fit.assigned.get("theta_", mean), fit.assigned.get("var_", variance)


def _scored_parameters(fit: Fit) -> tuple[Array, Array, Array]:
    """Return means and variances to score with, and the columns that may be skipped."""
    mean, variance = _parameters(fit)
    seen = fit.statistics.class_count > 0
    first = seen.argmax()
    alike = (mean == mean[first]) & (variance == variance[first])
    # A column that is alike in all classes cancels, and would only cost digits.
    shared = alike[seen].all(axis=0)
    if not variance.all():  # with no floor, a point mass still needs a width
        width = 1e-30 * np.abs(mean).max(axis=0) ** 2 + 1e-300
        variance = np.where((variance > 0) | shared, variance, width)
    return mean, variance, shared


def _prior(fit: Fit) -> Array:
    counts, priors = fit.statistics.class_count, fit.settings.priors
    return counts / counts.sum() if priors is None else priors


def _in_precision(values: Any, fit: Fit) -> Any:
    return values.astype(np.float32) if fit.statistics.float32 else values
