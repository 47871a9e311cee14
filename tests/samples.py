"""The five drop-in models, data that suits each, and comparisons between two fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastnb import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

LINEAR = [MultinomialNB, ComplementNB, BernoulliNB]
DISCRETE = [*LINEAR, CategoricalNB]
MODELS = [GaussianNB, *DISCRETE]
SCORES = ["predict_joint_log_proba", "predict_log_proba", "predict_proba"]
METHODS = ["predict", *SCORES]
ATTRIBUTES = [
    *("classes_", "class_count_", "n_features_in_", "feature_names_in_"),
    *("class_prior_", "theta_", "var_", "epsilon_"),
    *("class_log_prior_", "feature_count_", "feature_log_prob_", "feature_all_"),
    *("category_count_", "n_categories_"),
]


def each(models):
    return pytest.mark.parametrize("Model", models)


def counts(rng, n_rows=90, n_features=7, n_classes=3):
    """Whole numbers from 0 to 4, many of them 0, which every model and dtype takes."""
    y = rng.permutation(np.arange(n_rows) % n_classes)
    rates = rng.uniform(0.15, 0.5, (n_classes, n_features))
    return rng.binomial(4, rates[y]).astype(float), y


def sample(Model, rng, *shape):
    """Data whose sums round, wherever the model takes fractions."""
    X, y = counts(rng, *shape)
    if Model is not CategoricalNB:
        X *= rng.uniform(0.5, 1.5, X.shape)
    return X, y


def fit_in_batches(model, X, y, cuts, weight=None):
    for start, stop in zip([0, *cuts], [*cuts, len(y)], strict=True):
        weights = None if weight is None else weight[start:stop]
        model.partial_fit(X[start:stop], y[start:stop], np.unique(y), weights)
    return model


def attributes(model):
    """Return copies of the fitted attributes, a list's arrays one by one."""
    found = {}
    for name in ATTRIBUTES:
        value = getattr(model, name, None)
        if isinstance(value, list):
            found |= {f"{name}[{i}]": np.array(part) for i, part in enumerate(value)}
        elif value is not None:
            found[name] = np.array(value)
    return found


def snapshot(model, X):
    """Return all that a user can see of a model."""
    return attributes(model) | {name: getattr(model, name)(X) for name in METHODS}


def assert_close(actual, expected, tolerance=1e-9, name=""):
    assert np.shape(actual) == np.shape(expected), name
    if not np.allclose(actual, expected, tolerance, tolerance):  # which is quicker
        assert_allclose(actual, expected, tolerance, tolerance, False, name)


def assert_same(actual, expected, tolerance=1e-9):
    """Compare two snapshots; labels may differ only where the best classes tie."""
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        if name == "predict" and tolerance:
            joint = expected["predict_joint_log_proba"]
            chosen = np.searchsorted(expected["classes_"], actual[name])
            assert_array_equal(expected["classes_"][chosen], actual[name])
            assert_best(chosen, joint, tolerance)
        elif value.dtype.kind == "f":
            assert_close(actual[name], value, tolerance, name)
        else:
            assert_array_equal(actual[name], value, name)


def assert_best(chosen, joint, tolerance=1e-9):
    assert_close(joint[np.arange(len(joint)), chosen], joint.max(axis=1), tolerance)


def rows_of(X):
    if isinstance(X, dict):
        return [dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)]
    return list(X)
