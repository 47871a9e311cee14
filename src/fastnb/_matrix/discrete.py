"""What the four smoothed classifiers share: alpha, the prior, and tables of counts."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from fastnb._base.attributes import FittedAttribute, replacement
from fastnb._base.fit import Fit
from fastnb._base.learning import Increment
from fastnb._base.parameters import (
    Settings,
    is_same,
    read_amount,
    read_flag,
    read_vector,
    setting,
)
from fastnb._base.priors import log_prior_attribute, log_shares, read_priors
from fastnb._distributions.bag import BagDistribution, Smoothed
from fastnb._distributions.evidence import Evidence
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._matrix.model import MatrixModel
from fastnb._statistics.counts import MOST_TABULATED, Counts
from fastnb._statistics.protocol import Grouping, Positions
from fastnb._typing import Array
from fastnb._warn import warn

_SMALLEST_ALPHA = 1e-10


def read_alpha(model: Any, name: str) -> float | Array:
    alpha: Any
    if type(model.alpha) is float or isinstance(model.alpha, Real):
        alpha = smallest = read_amount(model, name)
    else:
        alpha = read_vector(model, name)
        smallest = alpha.min(initial=np.inf)
        if not smallest >= 0 or np.isinf(alpha).any():
            raise ValueError(
                "All values in alpha must be greater than 0. None may be infinite."
            )
    if read_flag(model, "force_alpha") or smallest >= _SMALLEST_ALPHA:
        return alpha
    warn(
        "alpha too small will result in numeric errors, setting alpha = "
        f"{_SMALLEST_ALPHA:.1e}. Pass force_alpha=True to keep it."
    )
    return np.maximum(alpha, _SMALLEST_ALPHA)


@dataclass(eq=False)
class DiscreteSettings(Settings):
    prior_name = "class_prior"

    alpha: float | Array = setting(read_alpha)
    fit_prior: bool = setting(read_flag)
    class_prior: Array | None = setting(read_priors)


def discrete_log_prior(model: MatrixModel, fit: Fit) -> Array:
    if "class_log_prior_" in fit.assigned:
        return fit.assigned["class_log_prior_"]
    if fit.settings.class_prior is not None:
        with np.errstate(divide="ignore"):
            return np.log(fit.settings.class_prior)
    if fit.settings.fit_prior:
        return log_shares(fit.statistics.class_count)
    return log_shares(np.ones(len(fit.classes)))


class CountModel(MatrixModel):
    """A model whose statistics are sums of columns."""

    _settings_type: ClassVar[type[Settings]] = DiscreteSettings
    _most_tabulated: ClassVar[int] = MOST_TABULATED
    _log_prior = discrete_log_prior
    class_log_prior_ = log_prior_attribute()

    @abstractmethod
    def _distribution(self, settings: Any) -> BagDistribution:
        """Return how the sums are weighed."""

    def _accumulate(self, rows: Rows, grouping: Grouping, settings: Any) -> Counts:
        return Counts.of(rows, grouping, modest=self._most_tabulated)

    def _check_settings(self, fit: Fit) -> None:
        super()._check_settings(fit)
        alpha = fit.settings.alpha
        if isinstance(alpha, np.ndarray) and len(alpha) != fit.columns.count:
            raise ValueError(
                "When alpha is an array, it should contains `n_features` values: "
                f"{fit.columns.count}, not {len(alpha)}."
            )

    def _smooth(self, fit: Fit) -> Smoothed:
        assigned = fit.assigned.get("feature_log_prob_")
        distribution = self._distribution(fit.settings)
        return distribution.smooth(fit.statistics, self.n_threads, assigned)

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        terms, bias, _ = fit.derive("smoothed", self._smooth)
        log_prior, class_count = self._effective_prior(fit), fit.statistics.class_count
        start = self._distribution(fit.settings).start(log_prior, class_count)
        return simd.Scorer(fit.classes, start + bias, terms, log_prior)

    def _carry(self, old: Fit, new: Fit, more: Increment, at: Positions) -> None:
        smoothed, counts = old.derived.get("smoothed"), new.statistics
        if smoothed is None or at.columns is None:
            return
        before, after = (self._distribution(fit.settings) for fit in (old, new))
        if all(map(is_same, vars(before).values(), vars(after).values())) and (
            smoothed := after.refreshed(
                smoothed, counts.table, at, at.columns, counts.totals, new.columns.count
            )
        ):
            new.derived.setdefault("smoothed", smoothed)

    def _evidence(self, fit: Fit, names: list[Any]) -> Evidence:
        assigned = fit.assigned.get("feature_log_prob_")
        distribution = self._distribution(fit.settings)
        return distribution.described(names, fit.statistics, self.n_threads, assigned)

    @FittedAttribute
    def feature_count_(self, fit: Fit) -> Array:
        """The weighted sum of each feature in each class."""
        table = fit.statistics.table
        return table.dense() if table.is_listed else table.dense().copy()

    @FittedAttribute
    def feature_log_prob_(self, fit: Fit) -> Array:
        """The weight of each feature in each class."""
        distribution = self._distribution(fit.settings)
        return distribution.weights(fit.statistics, self.n_threads).T

    @feature_log_prob_.assignable
    def _check_feature_log_prob(self, fit: Fit, value: Any) -> Array:
        shape = len(fit.classes), fit.columns.count
        return replacement("feature_log_prob_", value, shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = True
        return tags
