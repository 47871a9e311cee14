"""A fitted attribute that is assigned takes effect, as in scikit-learn."""

import copy
import pickle

import numpy as np
import pytest
from samples import (
    DISCRETE,
    assert_close,
    assert_same,
    counts,
    snapshot,
)
from scipy import sparse
from sklearn import naive_bayes

from fastnb import GaussianNB

dense_and_sparse = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


assignable = pytest.mark.parametrize(
    ("Model", "name"),
    [(GaussianNB, name) for name in ("class_prior_", "theta_", "var_")]
    + [
        (M, name)
        for M in DISCRETE
        for name in ("class_log_prior_", "feature_log_prob_")
    ],
)


def both_fitted(Model, X, y):
    """Return our model, its scorer already built, and scikit-learn's."""
    ours = Model().fit(X, y)
    ours.predict(X)
    return ours, getattr(naive_bayes, Model.__name__)().fit(X, y)


@assignable
@dense_and_sparse
def test_assigned_attribute_changes_predictions(Model, name, form, rng):
    X, y = counts(rng, 91)
    ours, theirs = both_fitted(Model, X, y)
    old = getattr(theirs, name)
    new = [a[::-1] * 1.1 for a in old] if isinstance(old, list) else old[::-1] * 1.1
    for model in ours, theirs:
        setattr(model, name, new)
    for model in ours, pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours):
        assert_same(snapshot(model, form(X)), snapshot(theirs, X))


@pytest.mark.parametrize("priors", [None, [0.2, 0.3, 0.5]])
def test_learning_goes_on_from_assigned_attributes(priors, rng):
    X, y = counts(rng)
    models = GaussianNB(priors=priors), naive_bayes.GaussianNB(priors=priors)
    for model in models:
        model.fit(X, y)
        model.theta_, model.class_prior_ = model.theta_ + 1, np.array([0.8, 0.1, 0.1])
        model.partial_fit(X, y)
    assert_same(*(snapshot(model, X) for model in models))


@assignable
def test_write_in_place_is_never_ignored(Model, name, rng):
    X, y = counts(rng)
    ours, theirs = both_fitted(Model, X, y)
    for model in ours, pickle.loads(pickle.dumps(ours)):
        expected = copy.deepcopy(theirs)
        try:
            getattr(model, name)[0] = getattr(theirs, name)[0] * 1.5
        except (ValueError, TypeError):
            pass
        else:
            getattr(expected, name)[0] *= 1.5
        assert_close(model.predict_proba(X), expected.predict_proba(X))


@assignable
def test_assigning_the_wrong_shape_is_refused(Model, name, rng):
    X, y = counts(rng)
    model = Model().fit(X, y)

    def assign_and_predict():
        setattr(model, name, getattr(model, name)[:2])
        model.predict(X)

    with pytest.raises(ValueError, match=name):
        assign_and_predict()
