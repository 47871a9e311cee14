"""What the four smoothed classifiers share: alpha, the prior, and tables of counts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from fastnb._base.attributes import FittedAttribute, replacement
from fastnb._base.fit import Fit
from fastnb._base.learning import Followers
from fastnb._base.parameters import (
    Settings,
    read_amount,
    read_flag,
    read_vector,
    setting,
)
from fastnb._base.priors import log_prior_attribute, read_priors
from fastnb._distributions.bag import BagDistribution, Census
from fastnb._distributions.evidence import Evidence
from fastnb._inputs.frames import offers
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._kernels.small import log_shares
from fastnb._matrix.model import MatrixModel
from fastnb._statistics.count_tables import MOST_TABULATED
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import Change, Grouping, Positions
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
    also_reads = "n_threads", "force_alpha"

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
    # Up to this many weights get a table, even if their counts are listed.
    _most_tabulated: ClassVar[int] = MOST_TABULATED
    _log_prior = discrete_log_prior
    class_log_prior_ = log_prior_attribute()

    @abstractmethod
    def _distribution(self, settings: Any) -> BagDistribution:
        """Return how the sums are weighed."""

    def _accumulate(
        self, rows: Rows, grouping: Grouping, settings: Any, to_add: bool = False
    ) -> Counts:
        return Counts.of(rows, grouping, modest=self._most_tabulated)

    def _check_settings(self, fit: Fit) -> None:
        super()._check_settings(fit)
        alpha = fit.settings.alpha
        if isinstance(alpha, np.ndarray) and len(alpha) != fit.columns.count:
            raise ValueError(
                "When alpha is an array, it should contains `n_features` values: "
                f"{fit.columns.count}, not {len(alpha)}."
            )

    def _table_cost(self, fit: Fit) -> int:
        return self._distribution(fit.settings).table_cost(fit.statistics.table)

    def _suits_counts(self, X: Any) -> bool:
        return offers(X, "tocsr")

    def _census(self, fit: Fit, distribution: BagDistribution) -> Census:
        if not distribution.has_summary:
            return distribution.census(fit.statistics)
        if "census" not in fit.carried:
            fit.carried["census"] = distribution.census(fit.statistics)
        return fit.carried["census"]

    def _prepare(self) -> None:
        super()._prepare()
        if self._table_cost(fit := self._fitted()):
            self._census(fit, self._distribution(fit.settings))

    def _follow(self, old: Fit, new: Fit, change: Change) -> Followers:
        if change.touched is None or new.settings.difference(old.settings):
            return {}
        n_columns, _, summary = old.carried["census"]
        at = Positions(None, change.touched)
        distribution = self._distribution(new.settings)
        before = old.statistics.table.take(at)

        def finish() -> Census:
            after = new.statistics.table.take(at)
            updated = distribution.updated_summary(summary, before, after, None)
            return Census(n_columns, new.statistics.totals, updated)

        return {"census": finish}

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        counts, distribution = fit.statistics, self._distribution(fit.settings)
        if fit.allowance is None:
            assigned = fit.assigned.get("feature_log_prob_")
            terms, bias = distribution.smooth(counts, self.n_threads, assigned)
        else:
            terms, bias = distribution.from_counts(
                counts, self._census(fit, distribution)
            )
        log_prior = self._effective_prior(fit)
        start = distribution.start(log_prior, counts.class_count)
        return simd.Scorer(fit.classes, start + bias, terms, log_prior)

    def _evidence(self, fit: Fit, names: Sequence[Any]) -> Evidence:
        assigned = fit.assigned.get("feature_log_prob_")
        counts, distribution = fit.statistics, self._distribution(fit.settings)
        if fit.allowance is None:
            return distribution.described(names, counts, self.n_threads, assigned)
        census = self._census(fit, distribution)
        return distribution.evidence_from_counts(names, counts, census)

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
