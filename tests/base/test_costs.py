"""With costs, every way of predicting gives the class of least expected cost."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

import fastnb
from fastnb import FastNBWarning, NaiveBayes, TextNB

pytestmark = pytest.mark.parametrize("Model", [NaiveBayes, TextNB])


def sample(Model, rng, n_rows=301, n_classes=3):
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(y[:, None] / n_classes * 2, 1, (n_rows, 4))
    if Model is TextNB:
        X = np.array(
            [" ".join(f"w{abs(v):.0f}x{j}" for j, v in enumerate(x)) for x in X]
        )
    return X, y


def assert_cheapest(model, X, matrix):
    expected = model.predict_proba(X) @ matrix
    codes = model.classes_.searchsorted(model.predict(X))
    assert_allclose(expected[range(len(X)), codes], expected.min(axis=1), 1e-12)


@pytest.mark.parametrize("n_classes", [2, 3, 40])
@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("scale", [1, 1e-30])
def test_a_matrix(Model, n_classes, calibrate, scale, rng):
    X, y = sample(Model, rng, 1001, n_classes)
    matrix = scale * (rng.uniform(0, 9, (n_classes,) * 2) - 9 * np.eye(n_classes))
    plain = Model(calibrate=calibrate).fit(X, y)
    model = Model(costs=matrix, calibrate=calibrate).fit(X, y)
    assert_cheapest(model, X, matrix)
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert (model.predict(X) != plain.predict(X)).any()
    assert [model.predict_one(x) for x in X[:30]] == model.predict(X[:30]).tolist()
    assert_array_equal(model.explain(X).predicted, model.predict(X))


@pytest.mark.parametrize("n_classes", [3, 40])
def test_a_dict_and_a_frame(Model, n_classes, rng):
    X, y = sample(Model, rng, 1001, n_classes)
    matrix = 1 - np.eye(n_classes)
    matrix[2, 0], matrix[1, 1] = 7, -0.2
    frame = pd.DataFrame(matrix).iloc[::-1, rng.permutation(n_classes)]
    for costs in {(2, 0): 7, (1, 1): -0.2}, frame:
        model = Model(costs=costs).fit(X, y)
        model.save(file := io.BytesIO())
        loaded = fastnb.load(io.BytesIO(file.getvalue()))
        for each in (
            model,
            loaded,
            pickle.loads(pickle.dumps(model)),
            clone(model).fit(X, y),
        ):
            assert_cheapest(each, X, matrix)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([[0, 1], [1, 0]], "2 by 2, but there are 3 classes"),
        (np.ones((4, 4)), "4 by 4, but there are 3 classes"),
        ({(0, "1"): 2}, "costs names '1', but the classes are"),
        *(
            (bad, "square matrix")
            for bad in ([1, 2, 3], "high", 3, {0: 2}, {(0, 1): np.nan}, [[np.inf]])
        ),
    ],
)
def test_bad_costs(Model, costs, message, rng):
    X, y = sample(Model, rng)
    with pytest.raises(ValueError, match=message):
        Model(costs=costs).fit(X, y)
    with pytest.raises(ValueError, match=message):
        fastnb.evaluate(Model(costs=costs), X, y)


def test_classes_that_come_later(Model, rng):
    X, y = sample(Model, rng)
    matrix = np.array([[0, 1, 1], [1, 0, 1], [5, 1, 0]])
    by_pair, in_order = (
        Model(costs=costs).partial_fit(X[y < 2], y[y < 2])
        for costs in ({(2, 0): 5}, matrix)
    )
    with pytest.warns(FastNBWarning, match="costs names 2"):
        by_pair.predict(X)
    with pytest.raises(ValueError, match="use a dict"):
        in_order.predict(X)
    for model in by_pair, in_order:
        assert_cheapest(model.partial_fit(X[y == 2], y[y == 2]), X, matrix)


def test_renamed_classes_keep_their_costs(Model, rng):
    X, y = sample(Model, rng)
    model = Model(costs={(2, 0): 9}).fit(X, y)
    before = model.predict(X)
    model.classes_ = np.array([2, 0, 1])
    assert_array_equal(model.predict(X), model.classes_[before])


def test_an_impossible_class_is_not_predicted(Model, rng):
    X, y = sample(Model, rng)
    model = Model(costs=[[0, 1, 0], [1, 0, 0], [1, 1, 0]], priors=[1, 1, 0]).fit(X, y)
    assert {*model.predict(X)} == {0, 1}


@pytest.mark.parametrize("wrap", [clone, make_pipeline])
@pytest.mark.parametrize("n_classes", [3, 12])
def test_the_cost_score_is_that_of_refitting(Model, wrap, n_classes, rng):
    X, y = sample(Model, rng, n_classes=n_classes)
    matrix, weights = 1 - np.eye(n_classes), rng.uniform(1, 2, len(y))
    matrix[2, 0] = matrix[2, 1] = 6
    model = Model(costs={(2, 0): 6, (2, 1): 6}, calibrate=True)
    folds = list(StratifiedKFold(3).split(X, y))
    report = fastnb.evaluate(
        wrap(model), X, y, cv=folds, scoring="cost", sample_weight=weights
    )
    for found, (train, test) in zip(report.folds["cost"], folds, strict=True):
        said = clone(model).fit(X[train], y[train], weights[train]).predict(X[test])
        assert_allclose(found, np.average(matrix[y[test], said], weights=weights[test]))


def test_uniform_priors(Model, rng):
    X, y = sample(Model, rng)
    y[:100] = 0
    expected = Model(priors=[1, 1, 1]).fit(X, y).predict_proba(X)
    model = Model(priors="uniform").fit(X[y < 2], y[y < 2])
    assert_allclose(model.partial_fit(X[y == 2], y[y == 2]).predict_proba(X), expected)
    with pytest.raises(ValueError, match="uniform"):
        Model(priors="equal").fit(X, y)
