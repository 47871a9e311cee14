"""BernoulliNB."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._distributions import bernoulli
from fastnb._distributions.counts import Counts
from fastnb._distributions.statistics import Array, Positions
from fastnb._estimators.discrete import CountModel
from fastnb._estimators.fit import Fit
from fastnb._estimators.parameters import read_amount
from fastnb._kernels import simd

if TYPE_CHECKING:
    from fastnb._inspection.evidence import Evidence
    from fastnb._kernels.rows import Rows


class BernoulliNB(CountModel):
    """Naive Bayes for features that are present or absent; both are evidence.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        Added to every count.
    force_alpha : bool, default=True
        If false, an ``alpha`` below 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        Whether the prior is the classes' shares of the data, or uniform.
    class_prior : array-like of shape (n_classes,), optional
        Class probabilities, which override ``fit_prior``.
    binarize : float or None, default=0.0
        A value above this is present. With ``None``, values must lie from 0 to 1.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        Assigning ``feature_log_prob_`` or ``class_log_prior_`` changes predictions.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from fastnb import BernoulliNB
    >>> model = BernoulliNB().fit([[1, 0], [0, 1]], ["a", "b"])
    >>> model.predict_proba([[5, 0]])  # (2/3)**2 against (1/3)**2
    array([[0.8, 0.2]])
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.binarize = binarize
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_threads = n_threads

    def _read_params(self) -> dict[str, Any]:
        binarize = None if self.binarize is None else read_amount(self, "binarize")
        return {**super()._read_params(), "binarize": binarize}

    def _accumulate(
        self,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        settings: dict[str, Any],
    ) -> Counts:
        threshold = _threshold(settings)
        return Counts.of(
            rows, codes, n_classes, weights, self.n_threads, threshold, signed=True
        )

    def _check_block(self, block: Any, at: Positions, settings: dict[str, Any]) -> None:
        if settings["binarize"] is None:
            alpha = settings["alpha"]
            if isinstance(alpha, np.ndarray) and at.columns is not None:
                alpha = alpha[at.columns]
            bernoulli.check_probabilities(block, alpha)

    def _tables(self, fit: Fit) -> tuple[Array, Array]:
        if "feature_log_prob_" not in fit.assigned:
            alpha = fit.settings["alpha"]
            return bernoulli.log_probabilities(fit.statistics, alpha, self.n_threads)
        present = self.feature_log_prob_
        return (
            simd.tabulate(present, self.n_threads),
            simd.tabulate(-np.expm1(present), self.n_threads, log=True),
        )

    def _feature_log_prob(self, fit: Fit) -> Array:
        return self._tables(fit)[0]

    def _check_feature_log_prob(self, value: Any) -> Array:
        present = super()._check_feature_log_prob(value)
        if present.max() > 0:
            raise ValueError("feature_log_prob_ holds a probability above 1.")
        return present

    def _build_scorer(self, fit: Fit) -> simd.Scorer:
        threshold = _threshold(fit.settings)
        terms, bias = bernoulli.terms_and_bias(*self._tables(fit), threshold)
        log_prior = self._log_prior(fit)
        return simd.Scorer(self.classes_, log_prior + bias, terms, log_prior)

    def _evidence(self, fit: Fit, names: list[Any]) -> Evidence:
        from fastnb._inspection.discrete import BernoulliEvidence

        return BernoulliEvidence(names, *self._tables(fit), _threshold(fit.settings))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags


def _threshold(settings: dict[str, Any]) -> float:
    return math.nan if settings["binarize"] is None else settings["binarize"]
