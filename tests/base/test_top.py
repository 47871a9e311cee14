"""``predict_top`` and ``predict_proba_one(top=)`` against sorting every class."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastnb

MODELS = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB"]
MODELS += ["CategoricalNB", "NaiveBayes", "TextNB"]


def assert_top(model, X, k, found):
    order = np.argsort(-model.predict_joint_log_proba(X), axis=1, kind="stable")[:, :k]
    assert_array_equal(found[0], model.classes_[order])
    expected = np.take_along_axis(model.predict_proba(X), order, axis=1)
    assert_allclose(found[1], expected, rtol=0, atol=1e-12)


def documents(X):
    return [" ".join(f"w{j}x{count}" for j, count in enumerate(row)) for row in X]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("k", [1, 2, 5, 37, 10**30])
def test_top_classes_of_every_model(rng, name, k):
    X, y = rng.integers(0, 4, (703, 6)), [f"c{i % 37}" for i in range(703)]
    X = documents(X) if name == "TextNB" else X
    model = getattr(fastnb, name)().fit(X, y)
    labels, probabilities = found = model.predict_top(X, k)
    assert_top(model, X, min(k, 37), found)
    assert_array_equal(labels[:, 0], model.predict(X))
    one = model.predict_proba_one(X[3], top=k)
    assert list(one) == labels[3].tolist()
    assert_allclose(list(one.values()), probabilities[3], atol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_ties_underflow_and_impossible_classes():
    X = [[1, 3, 0], [3, 1, 0], [2, 2, 0], [3, 1, 0], [0, 0, 1]]
    model = fastnb.MultinomialNB(alpha=0).fit(X, list("abcde"))
    labels, probabilities = model.predict_top([[9000, 0, 0], [1, 0, 1]], 5)
    assert labels.tolist() == [list("bdcae"), list("abcde")]
    assert_allclose(probabilities, [[0.5, 0.5, 0, 0, 0], [0.2] * 5])


@pytest.mark.once
def test_a_stream_and_a_long_table(rng):
    X, y = rng.integers(0, 4, (300, 6)), np.arange(300) % 7
    texts = documents(X)
    model = fastnb.TextNB().fit(texts, y)
    assert_top(model, texts, 3, model.predict_top(iter(texts), 3))
    table = {"word": np.array(list("abcd"))[X[:, 0]], "size": X[:, 1] / 2}
    model = fastnb.NaiveBayes().fit(table, y)
    long = {name: np.tile(column, 1000) for name, column in table.items()}
    assert_top(model, long, 3, model.predict_top(long, 3))


def test_many_classes_never_take_rows_times_classes(rng):
    X = sparse.random_array((3000, 400), density=0.02, rng=rng, format="csr")
    model = fastnb.MultinomialNB().fit(X, np.arange(3000) % 500)
    assert_top(model, X, 4, model.predict_top(X, 4))
    tracemalloc.start()
    try:
        model.predict_top(X, 4)
        assert tracemalloc.get_traced_memory()[1] < 3000 * 500
    finally:
        tracemalloc.stop()


@pytest.mark.once
@pytest.mark.parametrize("count", [0, -1, 1.5, True, "2"])
def test_bad_counts(count):
    model = fastnb.MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    with pytest.raises(ValueError, match="k must be a positive integer"):
        model.predict_top([[1, 0]], count)
    with pytest.raises(ValueError, match="top must be a positive integer"):
        model.predict_proba_one([1, 0], top=count)
