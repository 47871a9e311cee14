"""CategoricalNB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._base.attributes import FittedAttribute, replacement
from fastnb._base.fit import Fit
from fastnb._base.parameters import InvalidParameterError, read_amount, setting
from fastnb._base.priors import log_prior_attribute
from fastnb._distributions.categorical import (
    CategoryEvidence,
    log_probabilities,
    repeatability,
)
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.listed_levels import SmoothedCodes
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._matrix.discrete import DiscreteSettings, discrete_log_prior, read_alpha
from fastnb._matrix.model import MatrixModel
from fastnb._statistics.count_tables import MOST_TABULATED
from fastnb._statistics.protocol import Grouping
from fastnb._statistics.tallies import STRICT, Tallies, checked_levels
from fastnb._storage.classes import public
from fastnb._typing import Array


def _read_one_alpha(model: Any, name: str) -> float | Array:
    read_amount(model, name)  # unlike in the count models, never one a feature
    return read_alpha(model, name)


def _read_min_categories(model: Any, name: str) -> Array:
    fewest = np.array(1 if model.min_categories is None else model.min_categories)
    if fewest.dtype.kind not in "iu":
        raise InvalidParameterError(
            f"'min_categories' should have integral type. Got {fewest.dtype}."
        )
    if fewest.ndim == 0 and fewest < 1:
        raise InvalidParameterError.of(model, name, "at least 1")
    return fewest


@dataclass(eq=False)
class CategoricalSettings(DiscreteSettings):
    alpha: float = setting(_read_one_alpha)
    min_categories: Array = setting(_read_min_categories)


@public
class CategoricalNB(MatrixModel):
    """Naive Bayes for features coded 0, 1, 2 and so on.

    At prediction, a code above those of training is no evidence.

    Parameters
    ----------
    alpha : float, default=1.0
        Added to every count.
    force_alpha : bool, default=True
        If false, an ``alpha`` below 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        Whether the prior is the classes' shares of the data, or uniform.
    class_prior : array-like of shape (n_classes,), optional
        Class probabilities, which override ``fit_prior``.
    min_categories : int or array-like of shape (n_features,), optional
        The fewest categories that each feature has, seen in training or not.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    category_count_, feature_log_prob_ : list of ndarray
        One array a feature, of shape (n_classes, n_categories). Assigning
        ``feature_log_prob_`` or ``class_log_prior_`` changes predictions.
    n_categories_ : ndarray of shape (n_features,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from fastnb import CategoricalNB
    >>> model = CategoricalNB().fit([[0], [0], [1], [2]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[0]])  # 3/5 against 1/5
    array([[0.75, 0.25]])
    """

    _settings_type = CategoricalSettings
    _log_prior = discrete_log_prior
    class_log_prior_ = log_prior_attribute()

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories
        self.n_threads = n_threads

    def _check_settings(self, fit: Fit) -> None:
        super()._check_settings(fit)
        fewest, seen = fit.settings.min_categories, fit.statistics.n_levels
        if fewest.shape not in ((), (1,), seen.shape):
            raise ValueError(
                f"'min_categories' should have shape {seen.shape}, not {fewest.shape}."
            )
        if fewest.max() > 1 and (fewest > seen).any():
            checked_levels(np.maximum(fewest, seen), len(fit.classes))

    def _accumulate(
        self, rows: Rows, grouping: Grouping, settings: Any, to_add: bool = False
    ) -> Tallies:
        return Tallies.of_codes(rows, grouping, to_add)

    def _table_cost(self, fit: Fit) -> int:
        tallies = fit.statistics
        # The counts lack the zeros that sparse rows left out, so those need a table.
        return 0 if tallies.absent().any() else tallies.table.size

    def _suits_counts(self, X: Any) -> bool:
        return isinstance(X, np.ndarray | list | tuple)

    def _prepare(self) -> None:
        super()._prepare()
        self._table_cost(self._fitted())  # which adds up the totals for an update

    def _table(self, fit: Fit) -> tuple[Array, Array]:
        """Return the table of a ``LookupTerm``, and each column's number of levels."""
        tallies = _tallies(fit)
        if "feature_log_prob_" in fit.assigned:
            blank = np.zeros((len(fit.classes), 1))
            table = np.hstack([*fit.assigned["feature_log_prob_"], blank]).T
        else:
            table = log_probabilities(tallies, fit.settings.alpha, self.n_threads)
        return table, tallies.n_levels

    def _evidence(self, fit: Fit, names: Sequence[Any]) -> Evidence:
        if codes := _untabulated(fit):
            evidence = CategoryEvidence(names, codes, codes.n_levels)
        else:
            evidence = CategoryEvidence(names, *self._table(fit))
        if fit.allowance is None and "feature_log_prob_" not in fit.assigned:
            tallies = _tallies(fit)
            evidence.trust = repeatability(tallies.table, tallies.n_levels)
        return evidence

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        codes = _untabulated(fit)
        term = codes.term() if codes else simd.LookupTerm(*self._table(fit), STRICT)
        log_prior = self._effective_prior(fit)
        return simd.Scorer(fit.classes, log_prior, [term], log_prior)

    @FittedAttribute
    def n_categories_(self, fit: Fit) -> Array:
        """The number of categories of each feature."""
        return _tallies(fit).n_levels

    @FittedAttribute
    def category_count_(self, fit: Fit) -> list[Array]:
        """For each feature, the weight of each category in each class."""
        tallies = _tallies(fit)
        return tallies.by_column(tallies.table.dense().copy())

    @FittedAttribute
    def feature_log_prob_(self, fit: Fit) -> list[Array]:
        """For each feature, the log probability of each category in each class."""
        tallies = _tallies(fit)
        table = log_probabilities(tallies, fit.settings.alpha, self.n_threads)
        return tallies.by_column(table.T)

    @feature_log_prob_.assignable
    def _check_feature_log_prob(self, fit: Fit, value: Any) -> list[Array]:
        counts = self.category_count_
        if len(value) != len(counts):
            raise ValueError(f"feature_log_prob_ must be {len(counts)} arrays.")
        return [
            replacement("feature_log_prob_", table, current.shape)
            for table, current in zip(value, counts, strict=True)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags


def _tallies(fit: Fit) -> Tallies:
    return fit.statistics.completed(fit.settings.min_categories)


def _is_large(fit: Fit) -> bool:
    """Say whether a table of every weight would be far larger than the counts."""
    table = fit.statistics.table
    n_levels = np.maximum(fit.statistics.n_levels, fit.settings.min_categories).sum()
    is_large = table.is_listed and table.n_classes * n_levels > MOST_TABULATED
    return is_large and "feature_log_prob_" not in fit.assigned


def _untabulated(fit: Fit) -> SmoothedCodes | None:
    """Return what scores from the counts, if the model is to have no table."""
    tallies, settings = fit.statistics, fit.settings
    if fit.allowance is None:
        if not _is_large(fit):
            return None
        tallies = _tallies(fit)
        tallies.table = tallies.table.copy()
    return SmoothedCodes(tallies, settings.alpha, settings.min_categories)
