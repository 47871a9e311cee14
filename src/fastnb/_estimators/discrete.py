"""What the four smoothed, count-based classifiers share: alpha and the prior."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from fastnb._distributions.priors import effective_log_prior, log_shares
from fastnb._distributions.statistics import Array
from fastnb._estimators.fit import Fit, FittedAttribute, replacement
from fastnb._estimators.matrix_model import MatrixModel
from fastnb._estimators.parameters import read_amount, read_flag, read_vector
from fastnb._estimators.priors import (
    check_one_prior_each,
    checked_log_prior,
    read_priors,
)
from fastnb._warn import warn

_SMALLEST_ALPHA = 1e-10


class DiscreteModel(MatrixModel):
    """A model with ``alpha``, ``force_alpha``, ``fit_prior`` and ``class_prior``."""

    alpha: Any

    def _read_params(self) -> dict[str, Any]:
        return {
            "alpha": self._read_alpha(),
            "fit_prior": read_flag(self, "fit_prior"),
            "class_prior": read_priors(self, "class_prior"),
        }

    def _read_alpha(self) -> float | Array:
        alpha: Any
        if isinstance(self.alpha, float | Real):
            alpha = smallest = read_amount(self, "alpha")
        else:
            alpha = read_vector(self, "alpha")
            smallest = alpha.min(initial=np.inf)
            if not smallest >= 0 or np.isinf(alpha).any():
                raise ValueError(
                    "All values in alpha must be greater than 0. None may be infinite."
                )
        if read_flag(self, "force_alpha") or smallest >= _SMALLEST_ALPHA:
            return alpha
        warn(
            "alpha too small will result in numeric errors, setting alpha = "
            f"{_SMALLEST_ALPHA:.1e}. Pass force_alpha=True to keep it."
        )
        return np.maximum(alpha, _SMALLEST_ALPHA)

    def _check_settings(self, fit: Fit) -> None:
        check_one_prior_each(fit.settings["class_prior"], fit.classes)
        alpha = fit.settings["alpha"]
        if isinstance(alpha, np.ndarray) and len(alpha) != fit.columns.count:
            raise ValueError(
                "When alpha is an array, it should contains `n_features` values: "
                f"{fit.columns.count}, not {len(alpha)}."
            )

    def _log_prior(self, fit: Fit) -> Array:
        """Return the log prior that predictions use."""
        return effective_log_prior(self.class_log_prior_, fit.statistics.class_count)

    @FittedAttribute
    def class_log_prior_(self, fit: Fit) -> Array:
        """The log probability of each class."""
        if fit.settings["class_prior"] is not None:
            with np.errstate(divide="ignore"):
                return np.log(fit.settings["class_prior"])
        if fit.settings["fit_prior"]:
            return log_shares(fit.statistics.class_count)
        return log_shares(np.ones(len(fit.classes)))

    @class_log_prior_.assignable
    def _check_log_prior(self, value: Any) -> Array:
        return checked_log_prior(value, self.class_count_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = True
        return tags


class CountModel(DiscreteModel):
    """A discrete model whose statistics are sums of columns."""

    def _feature_log_prob(self, fit: Fit) -> Array:
        """Return the (columns, classes) table that the statistics give."""
        raise NotImplementedError

    @FittedAttribute
    def feature_count_(self, fit: Fit) -> Array:
        """The weighted sum of each feature in each class."""
        return fit.statistics.cells

    @FittedAttribute
    def feature_log_prob_(self, fit: Fit) -> Array:
        """The weight of each feature in each class."""
        return self._feature_log_prob(fit).T

    @feature_log_prob_.assignable
    def _check_feature_log_prob(self, value: Any) -> Array:
        return replacement("feature_log_prob_", value, self.feature_count_)
