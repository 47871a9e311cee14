"""BernoulliNB."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Increment
from fastnb._base.parameters import read_amount, setting
from fastnb._distributions.bernoulli import Bernoulli, check_probabilities
from fastnb._kernels.rows import Rows
from fastnb._matrix.discrete import CountModel, DiscreteSettings
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import Grouping, Positions
from fastnb._storage.classes import public
from fastnb._typing import Array


def _read_binarize(model: Any, name: str) -> float | None:
    return None if model.binarize is None else read_amount(model, name)


@dataclass(eq=False)
class BernoulliSettings(DiscreteSettings):
    binarize: float | None = setting(_read_binarize)


@public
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

    _settings_type = BernoulliSettings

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

    def _distribution(self, settings: BernoulliSettings) -> Bernoulli:
        binarize = settings.binarize
        threshold = math.nan if binarize is None else binarize
        return Bernoulli(settings.alpha, threshold, most_tabulated=self._most_tabulated)

    def _accumulate(
        self, rows: Rows, grouping: Grouping, settings: Any, to_add: bool = False
    ) -> Counts:
        threshold = self._distribution(settings).threshold
        return Counts.of(rows, grouping, threshold, True, self._most_tabulated)

    def _check_values(self, fit: Fit, at: Positions, more: Increment | None) -> None:
        if fit.settings.binarize is not None:
            return
        counts = fit.statistics
        # Only the cells that change can go wrong, since a class's rows only grow.
        sums, classes, columns = (more.statistics if more else counts).table.entries()
        rows = more.statistics.class_count[classes] if more else 0
        classes = classes if at.classes is None else at.classes[classes]
        columns = columns if at.columns is None else at.columns[columns]
        if more:
            sums = sums + counts.table.at(classes, columns)
        self._check_settings(fit)  # that there is an alpha for each column
        alpha = self._distribution(fit.settings).alpha_of(columns)
        check_probabilities(sums, rows + counts.class_count[classes], alpha)

    def _check_remainder(
        self, old: Fit, new: Fit, less: Increment, at: Positions
    ) -> None:
        slack = 0 if new.settings.binarize is not None else np.min(new.settings.alpha)
        old.statistics.check_presence(less.statistics, at, slack)

    def _check_feature_log_prob(self, fit: Fit, value: Any) -> Array:
        present = super()._check_feature_log_prob(fit, value)
        if present.max() > 0:
            raise ValueError("feature_log_prob_ holds a probability above 1.")
        return present

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
