"""CategoricalNB."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._distributions.categorical import STRICT, Tallies, checked_levels
from fastnb._distributions.statistics import Array
from fastnb._estimators.discrete import DiscreteModel
from fastnb._estimators.fit import Fit, FittedAttribute, replacement
from fastnb._estimators.parameters import InvalidParameterError, read_amount
from fastnb._kernels import simd

if TYPE_CHECKING:
    from fastnb._inspection.evidence import Evidence
    from fastnb._kernels.rows import Rows


class CategoricalNB(DiscreteModel):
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

    def _read_params(self) -> dict[str, Any]:
        read_amount(self, "alpha")  # unlike in the count models, never one a feature
        fewest = np.array(1 if self.min_categories is None else self.min_categories)
        if fewest.dtype.kind not in "iu":
            raise InvalidParameterError(
                f"'min_categories' should have integral type. Got {fewest.dtype}."
            )
        if fewest.ndim == 0 and fewest < 1:
            raise InvalidParameterError.of(self, "min_categories", "at least 1")
        return {**super()._read_params(), "min_categories": fewest}

    def _check_settings(self, fit: Fit) -> None:
        super()._check_settings(fit)
        fewest, seen = fit.settings["min_categories"], fit.statistics.n_levels
        if fewest.shape not in ((), (1,), seen.shape):
            raise ValueError(
                f"'min_categories' should have shape {seen.shape}, not {fewest.shape}."
            )
        if fewest.max() > 1:
            checked_levels(np.maximum(fewest, seen), len(fit.classes))

    def _accumulate(
        self,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        settings: dict[str, Any],
    ) -> Tallies:
        return Tallies.of_codes(rows, codes, n_classes, weights, self.n_threads)

    def _table(self, fit: Fit) -> tuple[Array, Array]:
        """Return the table of a ``LookupTerm``, and each column's number of levels."""
        tallies = _tallies(fit)
        if "feature_log_prob_" in fit.assigned:
            blank = np.zeros((len(fit.classes), 1))
            table = np.hstack([*fit.assigned["feature_log_prob_"], blank]).T
        else:
            table = tallies.log_probabilities(fit.settings["alpha"], self.n_threads)
        return table, tallies.n_levels

    def _evidence(self, fit: Fit, names: list[Any]) -> Evidence:
        from fastnb._inspection.discrete import CategoryEvidence

        return CategoryEvidence(names, *self._table(fit))

    def _build_scorer(self, fit: Fit) -> simd.Scorer:
        term = simd.LookupTerm(*self._table(fit), STRICT)
        log_prior = self._log_prior(fit)
        return simd.Scorer(self.classes_, log_prior, [term], log_prior)

    @FittedAttribute
    def n_categories_(self, fit: Fit) -> Array:
        """The number of categories of each feature."""
        return _tallies(fit).n_levels

    @FittedAttribute
    def category_count_(self, fit: Fit) -> list[Array]:
        """For each feature, the weight of each category in each class."""
        tallies = _tallies(fit)
        return tallies.by_column(tallies.cells)

    @FittedAttribute
    def feature_log_prob_(self, fit: Fit) -> list[Array]:
        """For each feature, the log probability of each category in each class."""
        tallies = _tallies(fit)
        table = tallies.log_probabilities(fit.settings["alpha"], self.n_threads)
        return tallies.by_column(table.T)

    @feature_log_prob_.assignable
    def _check_feature_log_prob(self, value: Any) -> list[Array]:
        counts = self.category_count_
        if len(value) != len(counts):
            raise ValueError(f"feature_log_prob_ must be {len(counts)} arrays.")
        return [
            replacement("feature_log_prob_", table, current)
            for table, current in zip(value, counts, strict=True)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _tallies(fit: Fit) -> Tallies:
    return fit.statistics.with_zeros().widened(fit.settings["min_categories"])
