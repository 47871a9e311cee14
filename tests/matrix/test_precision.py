"""The matrix models keep their digits at any scale, and break ties one way."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import (
    MODELS,
    assert_close,
    counts,
    each,
    fit_in_batches,
)
from scipy import sparse
from sklearn import naive_bayes

from fastnb import CategoricalNB, GaussianNB

dense_and_sparse = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@each(MODELS)
@dense_and_sparse
@pytest.mark.parametrize("scale", [0, 1e-300, 1e3, 1e100, 1e200, 4e307])
def test_probabilities_are_finite_and_sum_to_one(Model, form, scale, rng):
    X, y = counts(rng)
    queries = X * scale if Model is not CategoricalNB else np.floor(X * scale)
    model = Model().fit(X, y)
    try:
        proba = model.predict_proba(form(queries))
    except ValueError:
        if scale < 1e200:  # beyond this, a score may overflow
            raise
        return
    assert (proba >= 0).all()
    assert_close(proba.sum(axis=1), np.ones(len(X)), 1e-14)


@pytest.mark.parametrize("cuts", [[], [1, 2, 5_000]])
@pytest.mark.parametrize("first", [1e9, 0])
def test_variance_survives_a_large_mean(cuts, first, rng):
    X, y = rng.normal(1e9, 1, (20_000, 3)), np.arange(20_000) % 2
    X[0], weight = first, np.ones(len(y))
    weight[0] = 1e-30  # a poor value to shift the sums by
    model = fit_in_batches(GaussianNB(var_smoothing=0), X, y, cuts, weight)
    expected = [X[2::2].var(axis=0), X[1::2].var(axis=0)]
    assert_close(model.var_, expected, 1e-6)


def test_scores_survive_a_large_mean(rng):
    X, y = counts(rng)
    expected = naive_bayes.GaussianNB().fit(X, y).predict_log_proba(X)
    actual = GaussianNB().fit(X + 1e8, y).predict_log_proba(X + 1e8)
    assert_close(actual, expected, 1e-6)


@each(MODELS)
@dense_and_sparse
@pytest.mark.parametrize("n_classes", [2, 3, 9, 33])
def test_ties_go_to_the_first_class(Model, form, n_classes):
    X = np.tile([[0.0, 1, 2], [2, 3, 0]], (n_classes, 1))
    model = Model().fit(X, np.arange(n_classes).repeat(2))
    assert_array_equal(model.predict(form(X)), 0)
    assert model.predict(form(X[:1])) == 0
