"""GaussianNB."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._distributions.gaussian import GaussianStatistics, Moments, quadratic_term
from fastnb._distributions.priors import effective_log_prior
from fastnb._distributions.statistics import Array
from fastnb._estimators.fit import Fit, FittedAttribute, replacement
from fastnb._estimators.matrix_model import MatrixModel
from fastnb._estimators.parameters import read_amount
from fastnb._estimators.priors import check_one_prior_each, checked_priors, read_priors
from fastnb._kernels import simd

if TYPE_CHECKING:
    from fastnb._inspection.evidence import Evidence
    from fastnb._kernels.rows import Rows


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

    def _read_params(self) -> dict[str, Any]:
        priors = read_priors(self, "priors")
        if priors is not None and abs(priors.sum() - 1) > 1.001e-5:
            raise ValueError("The sum of the priors should be 1.")
        return {"priors": priors, "var_smoothing": read_amount(self, "var_smoothing")}

    def _check_settings(self, fit: Fit) -> None:
        check_one_prior_each(fit.settings["priors"], fit.classes)

    def _accumulate(
        self,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        settings: dict[str, Any],
    ) -> GaussianStatistics:
        return GaussianStatistics.of(rows, codes, n_classes, weights, self.n_threads)

    def _statistics(self, fit: Fit) -> GaussianStatistics:
        if "theta_" not in fit.assigned and "var_" not in fit.assigned:
            return fit.statistics
        mean, variance = _parameters(fit)  # learning goes on from what was assigned
        variance = np.maximum(variance - _epsilon(fit), 0)
        moments = Moments.with_parameters(fit.statistics.class_count, mean, variance)
        return replace(fit.statistics, by_class=moments)

    def _lasting_attributes(self, fit: Fit) -> set[str]:
        given = set() if fit.settings["priors"] is None else {"class_prior_"}
        return super()._lasting_attributes(fit) | given

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        mean, variance, shared = _scored_parameters(fit)
        seen = fit.statistics.class_count > 0
        used = seen[:, None] & (whole | ~shared)
        term = quadratic_term(mean, variance * used, self.n_threads)
        with np.errstate(divide="ignore"):
            log_prior = np.log(fit.assigned.get("class_prior_", _prior(fit)))
        log_prior = effective_log_prior(log_prior, fit.statistics.class_count)
        return simd.Scorer(
            self.classes_, log_prior, [term], log_prior, single=fit.statistics.single
        )

    def _joint_scorer(self, fit: Fit) -> simd.Scorer:
        return fit.derive("joint", lambda fit: self._build_scorer(fit, whole=True))

    def _evidence(self, fit: Fit, names: list[Any]) -> Evidence:
        from fastnb._inspection.numeric import GaussianEvidence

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

    @class_prior_.assignable
    def _check_prior(self, value: Any) -> Array:
        return checked_priors(replacement("class_prior_", value, self.class_prior_))

    @FittedAttribute
    def theta_(self, fit: Fit) -> Array:
        """The mean of each feature in each class."""
        return _in_precision(_parameters(fit)[0], fit)

    @theta_.assignable
    def _check_theta(self, value: Any) -> Array:
        return np.asarray_chkfinite(replacement("theta_", value, self.theta_))

    @FittedAttribute
    def var_(self, fit: Fit) -> Array:
        """The variance of each feature in each class, plus ``epsilon_``."""
        return _in_precision(_parameters(fit)[1], fit)

    @var_.assignable
    def _check_var(self, value: Any) -> Array:
        variance = np.asarray_chkfinite(replacement("var_", value, self.var_))
        if (variance < 0).any():
            raise ValueError("var_ must not be negative.")
        return variance

    @FittedAttribute
    def epsilon_(self, fit: Fit) -> Any:
        """What was added to each variance."""
        return _in_precision(_epsilon(fit), fit)


def _epsilon(fit: Fit) -> Any:
    variance = fit.statistics.overall.with_zeros().mean_and_variance()[1]
    return fit.settings["var_smoothing"] * variance.max()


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
    counts, priors = fit.statistics.class_count, fit.settings["priors"]
    return counts / counts.sum() if priors is None else priors


def _in_precision(values: Any, fit: Fit) -> Any:
    return values.astype(np.float32) if fit.statistics.single else values
