"""Takes over a fitted scikit-learn model."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._inputs.features import Features
from fastnb._matrix.bernoulli import BernoulliNB
from fastnb._matrix.categorical import CategoricalNB
from fastnb._matrix.complement import ComplementNB
from fastnb._matrix.gaussian import GaussianNB
from fastnb._matrix.model import MatrixModel
from fastnb._matrix.multinomial import MultinomialNB
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.counts import Counts
from fastnb._statistics.moments import SQUARE, GaussianStatistics, Moments
from fastnb._statistics.tallies import Tallies

_CLASSES = GaussianNB, MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB
_PREDICTED_FROM = [
    "class_prior_",
    "theta_",
    "var_",
    "class_log_prior_",
    "feature_log_prob_",
]


def twins() -> dict[type, Any]:
    """Return fastnb's class for each of scikit-learn's."""
    from sklearn import naive_bayes

    return {getattr(naive_bayes, cls.__name__): cls for cls in _CLASSES}


def twin_of(model: Any) -> MatrixModel:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    twin = twins()[type(model)](**copy.deepcopy(model.get_params()))
    names = getattr(model, "feature_names_in_", None)
    columns = Features(model.n_features_in_, None if names is None else list(names))
    fit = Fit(np.array(model.classes_), _statistics(model), twin._settings(), columns)
    if not (fit.classes[:-1] < fit.classes[1:]).all():  # renamed after fitting
        fit.former_names = list(range(len(fit.classes)))
    fit.declared = True  # scikit-learn does not record whether they were
    twin._adopt(fit)
    for name in _PREDICTED_FROM:
        if hasattr(twin, name) and not _agree(getattr(twin, name), model, name):
            setattr(twin, name, getattr(model, name))
    return twin


def _statistics(model: Any) -> Any:
    class_count = np.array(model.class_count_, float)
    if hasattr(model, "category_count_"):
        n_levels = np.array([part.shape[1] for part in model.category_count_], np.int64)
        cells = np.ascontiguousarray(np.hstack(model.category_count_), float)
        return Tallies(class_count, CountTable(cells), n_levels)
    if hasattr(model, "feature_count_"):
        cells = np.array(model.feature_count_, float, order="C")
        return Counts.of_table(class_count, CountTable(cells))

    mean, floor = np.asarray(model.theta_), float(model.epsilon_)
    variance = np.maximum(np.asarray(model.var_, float) - floor, 0)
    by_class = Moments.with_parameters(class_count, mean, variance)
    overall = by_class.pooled()
    # Weights or batches give scikit-learn a floor that the classes' moments do not.
    pooled_floor = model.var_smoothing * overall.mean_and_variance()[1].max()
    if floor and pooled_floor:
        overall.cells[:, SQUARE] *= floor / pooled_floor
    return GaussianStatistics(by_class, overall, mean.dtype == np.float32)


def _agree(ours: Any, model: Any, name: str) -> bool:
    """Say whether an attribute follows from the statistics, or was edited."""
    theirs = getattr(model, name)
    if isinstance(ours, list):
        ours, theirs = np.hstack(ours), np.hstack(theirs)
    rounding = 1e-6 if ours.dtype == np.float32 else 1e-12
    close = np.isclose(ours, theirs, rounding, rounding if "log" in name else 0)
    return bool((close | np.isnan(theirs)).all())  # NaN is 0 / 0, which fastnb avoids
