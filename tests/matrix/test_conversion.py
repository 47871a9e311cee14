"""Fitted models move between fastnb and scikit-learn, and on to ONNX Runtime."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import (
    DISCRETE,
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
from sklearn import naive_bayes
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from fastnb import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
    from_sklearn,
)

pytestmark = pytest.mark.once

CASES = [
    *((Model, {}) for Model in MODELS),
    (GaussianNB, {"priors": [0.2, 0.3, 0.5], "var_smoothing": 0.01}),
    (MultinomialNB, {"alpha": np.linspace(0.1, 2, 7), "fit_prior": False}),
    (ComplementNB, {"norm": True}),
    (BernoulliNB, {"binarize": 1.5, "class_prior": [1, 2, 3]}),
    (CategoricalNB, {"min_categories": 9, "alpha": 0.3}),
]


def theirs(Model, **params):
    return getattr(naive_bayes, Model.__name__)(**params)


def types(model):
    return {name: value.dtype for name, value in attributes(model).items()}


@pytest.mark.parametrize(("Model", "params"), CASES)
@pytest.mark.parametrize("weighted", [False, True])
def test_both_ways_give_the_model_that_fit_does(Model, params, weighted, rng):
    X, y = sample(Model, rng)
    X, y = pd.DataFrame(X, columns=list("abcdefg")), np.array(["x", "y", "z"])[y]
    weight = rng.uniform(0.1, 9, len(y)) if weighted else None
    original = theirs(Model, **params).fit(X, y, weight)
    imported = from_sklearn(original)
    exported = Model(**params).fit(X, y, weight).to_sklearn()
    assert (type(imported), type(exported)) == (Model, type(original))
    assert vars(exported).keys() == vars(original).keys()
    assert not imported._fit.assigned
    for model in imported, exported:
        assert_same(snapshot(model, X), snapshot(original, X))
        assert types(model) == types(original)


@each(MODELS)
def test_learning_goes_on_and_nothing_is_shared(Model, rng):
    X, y = sample(Model, rng, 200)
    original, ours = (m.fit(X[:90], y[:90]) for m in (theirs(Model), Model()))
    before = snapshot(original, X), snapshot(ours, X)
    imported = from_sklearn(original).partial_fit(X[90:], y[90:])
    exported = ours.to_sklearn().partial_fit(X[90:], y[90:])
    assert_same(snapshot(original, X), before[0], 0)
    assert_same(snapshot(ours, X), before[1], 0)
    assert_same(snapshot(imported, X), snapshot(Model().fit(X, y), X))
    original.partial_fit(X[90:], y[90:])
    assert_same(snapshot(exported, X), snapshot(original, X))


@each(MODELS)
def test_float32_keeps_its_types(Model, rng):
    X, y = sample(Model, rng)
    X, y = X.astype(np.float32), y.astype(np.int8)
    original = theirs(Model).fit(X, y)
    for model in from_sklearn(original), Model().fit(X, y).to_sklearn():
        assert types(model) == types(original)
        assert model.predict_proba(X).dtype == original.predict_proba(X).dtype
        assert_close(model.predict_proba(X), original.predict_proba(X), 1e-5)


@each(MODELS)
def test_edited_attributes_are_kept(Model, rng):
    X, y = sample(Model, rng)
    original, other = theirs(Model).fit(X, y), theirs(Model).fit(X[5:], y[:-5])
    original.classes_ = np.array(["z", "x", "y"])
    for name in [
        "theta_",
        "var_",
        "class_prior_",
        "class_log_prior_",
        "feature_log_prob_",
    ]:
        if hasattr(other, name):
            setattr(original, name, getattr(other, name))
    imported = from_sklearn(original)
    for model in imported, imported.to_sklearn():
        assert_array_equal(model.predict(X), original.predict(X))
        assert_close(model.predict_log_proba(X), original.predict_log_proba(X))
    imported.partial_fit(X[:1], ["z"])
    assert_array_equal(imported.class_count_, [31, 30, 30])


@each(DISCRETE)
def test_parameters_set_after_fit_change_no_prediction(Model, rng):
    X, y = counts(rng)
    original = theirs(Model).fit(X, y).set_params(alpha=9, fit_prior=False)
    assert_close(from_sklearn(original).predict_proba(X), original.predict_proba(X))
    ours = Model().fit(X, y).set_params(alpha=9)
    if Model is BernoulliNB:
        ours.set_params(binarize=2)
    assert ours.to_sklearn().alpha == 9
    assert_close(ours.to_sklearn().predict_proba(X), ours.predict_proba(X))


@each(MODELS)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_model_fitted_in_batches_with_a_class_still_to_come(Model, rng):
    X, y = sample(Model, rng)
    original = theirs(Model).partial_fit(X[:60], y[:60], classes=range(4))
    original.partial_fit(X[60:], y[60:])
    imported, expected = from_sklearn(original), attributes(original)
    if Model is CategoricalNB:  # scikit-learn reports the last batch's
        expected["n_categories_"] = X.max(axis=0).astype(int) + 1
    assert_same(attributes(imported), expected)
    assert imported.partial_fit(X[:2], [3, 3]).class_count_[3] == 2


@each(MODELS)
def test_model_fitted_on_a_sparse_matrix(Model, rng):
    X, y = sample(Model, rng)
    exported = Model().fit(sparse.csr_array(X), y).to_sklearn()
    assert_same(snapshot(exported, X), snapshot(theirs(Model).fit(X, y), X))


def test_subclass_of_ours_is_exported_as_its_base(rng):
    class Mine(MultinomialNB):
        pass

    assert type(Mine().fit(*counts(rng)).to_sklearn()) is naive_bayes.MultinomialNB


def test_what_cannot_be_converted(rng):
    with pytest.raises(NotFittedError):
        from_sklearn(theirs(GaussianNB))
    with pytest.raises(NotFittedError):
        GaussianNB().to_sklearn()
    with pytest.raises(TypeError, match="Pipeline"):
        from_sklearn(make_pipeline(theirs(GaussianNB)).fit(*counts(rng)))


@each(MODELS)
@pytest.mark.parametrize("labels", [[3, 5, 8], ["x", "y", "z"]], ids=str)
def test_onnx_runtime_gives_the_same_labels(Model, labels, rng):
    skl2onnx = pytest.importorskip("skl2onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    X, y = sample(Model, rng, 300)
    X = X.astype(np.int64 if Model is CategoricalNB else np.float32)
    model = Model().fit(X, np.array(labels)[y])
    graph = skl2onnx.to_onnx(model.to_sklearn(), X[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    predicted, proba = session.run(None, {"X": X})
    assert_array_equal(predicted, model.predict(X))
    assert_close(proba, model.predict_proba(X), 1e-4)
