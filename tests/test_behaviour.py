"""What every model promises about its results and its state."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import (
    DISCRETE,
    METHODS,
    MODELS,
    assert_close,
    assert_same,
    attributes,
    counts,
    each,
    fit_in_batches,
    sample,
    snapshot,
)
from scipy import sparse
from sklearn import naive_bayes

from fastnb import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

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
