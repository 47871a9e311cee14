"""What fits, failed calls and copies leave in the five matrix models."""

import copy
import pickle

import numpy as np
import pytest
from samples import (
    METHODS,
    MODELS,
    assert_close,
    assert_same,
    attributes,
    counts,
    each,
    sample,
    snapshot,
)
from scipy import sparse

from fastnb import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

dense_and_sparse = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@each(MODELS)
@dense_and_sparse
@pytest.mark.parametrize("n_rows", [3, 30_000])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("fault", ["NaN", "inf", "weight", "label"])
def test_failed_call_changes_nothing(Model, form, n_rows, method, fault, rng):
    X, y = counts(rng)
    model, untouched = Model().fit(X, y), Model().fit(X, y)
    batch, labels = counts(rng, n_rows)
    batch, labels, weight = batch + 3, labels.astype(float), np.ones(n_rows)
    array, value = {
        "NaN": (batch, np.nan),
        "inf": (batch, np.inf),
        "weight": (weight, -1),
        "label": (labels, np.nan),
    }[fault]
    array.flat[-1] = value
    with pytest.raises(ValueError, match=f"(?i){fault}|NaN"):
        getattr(model, method)(form(batch), labels, sample_weight=weight)
    assert_same(snapshot(model, X), snapshot(untouched, X), 0)
    model.partial_fit(X, y)
    assert_same(snapshot(model, X), snapshot(untouched.partial_fit(X, y), X), 0)


@pytest.mark.parametrize(
    ("Model", "params", "value"),
    [
        (GaussianNB, {}, 1e200),
        (MultinomialNB, {}, -1),
        (MultinomialNB, {}, 1e308),
        (BernoulliNB, {"binarize": None}, 500),
        (CategoricalNB, {}, 1e10),
    ],
)
def test_batch_refused_for_its_values_changes_nothing(Model, params, value, rng):
    X, y = counts(rng)
    X = np.sign(X)
    model = Model(**params).fit(X, y)
    with pytest.raises(ValueError, match=r"."):
        model.partial_fit(np.vstack([X[:1], np.full((2, 7), value)]), [0, 1, 1])
    assert_same(snapshot(model, X), snapshot(Model(**params).fit(X, y), X), 0)


@each(MODELS)
def test_failed_first_call_leaves_the_model_unfitted(Model):
    model = Model()
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit([[np.nan]], [0], classes=[0, 1])
    assert not attributes(model)
    assert model.partial_fit([[1, 2]], ["a"], classes=["a"]).predict([[1, 2]]) == "a"


@each(MODELS)
@dense_and_sparse
def test_updates_and_predictions_may_alternate(Model, form, rng):
    X, y = sample(Model, rng, 40)
    model = Model().fit(X[:30], y[:30])
    for row in range(30, 40):
        model.partial_fit(form(X[row : row + 1]), y[row : row + 1])
        expected = snapshot(Model().fit(X[: row + 1], y[: row + 1]), X)
        assert_close(model.predict_proba(form(X)), expected["predict_proba"])
        if row % 3 == 0:
            assert_same(snapshot(model, X), expected)


@each(MODELS)
def test_refit_forgets(Model, rng):
    X, y = counts(rng)
    model = Model().fit(*counts(rng, 50, 4, 5))
    model.predict(np.ones((1, 4)))
    assert_same(snapshot(model.fit(X, y), X), snapshot(Model().fit(X, y), X), 0)


CHANGES = {
    "priors": [0.9, 0.05, 0.05],
    "var_smoothing": 0.5,
    "alpha": 50,
    "class_prior": [0.9, 0.05, 0.05],
    "norm": True,
    "binarize": 2,
    "min_categories": 20,
}


@each(MODELS)
def test_parameters_are_read_at_fit(Model, rng):
    X, y = counts(rng)
    changes = {k: v for k, v in CHANGES.items() if k in Model().get_params()}
    model = Model().fit(X, y).set_params(**changes)
    assert_same(snapshot(model, X), snapshot(Model().fit(X, y), X), 0)
    expected = snapshot(Model(**changes).fit(X, y), X)
    assert_same(snapshot(model.fit(X, y), X), expected, 0)


@each(MODELS)
def test_model_does_not_share_the_callers_arrays(Model, rng):
    X, y = counts(rng)
    priors, classes, batch = np.array([0.2, 0.3, 0.5]), np.arange(3), X.copy()
    name = "priors" if Model is GaussianNB else "class_prior"
    expected = snapshot(Model(**{name: priors.copy()}).fit(X, y), X)
    model = Model(**{name: priors}).partial_fit(batch, y, classes)
    priors[:], classes[:], batch[:] = 1 / 3, 9, 0
    assert_same(snapshot(model, X), expected)


@each(MODELS)
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_copy_is_whole_and_independent(Model, duplicate, rng):
    X, y = sample(Model, rng)
    model = Model().fit(X, y)
    before = snapshot(model, X)
    twin = duplicate(model)
    assert_same(snapshot(twin, X), before, 0)
    twin.partial_fit(X[:1], y[:1])
    assert_same(snapshot(model, X), before, 0)
    assert_same(snapshot(twin, X), snapshot(model.partial_fit(X[:1], y[:1]), X), 0)


@each(MODELS)
def test_predicting_leaves_the_instance_dictionary_alone(Model, rng):
    X, y = counts(rng)
    model = Model().fit(X, y)
    before = dict(vars(model))
    for method in METHODS:
        getattr(model, method)(X)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
