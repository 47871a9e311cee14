"""A call holds the model, its output, a class code a row and bounded scratch."""

import tracemalloc

import numpy as np
import pytest
from samples import LINEAR, MODELS, each
from scipy import sparse

from fastnb import MultinomialNB

pytestmark = pytest.mark.once
MB = 1e6


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    X = np.random.default_rng(0).integers(0, 4, (100_000, 50)).astype(float)
    path = tmp_path_factory.mktemp("memory") / "X.npy"
    np.save(path, X)
    return {
        "C": X,
        "F": np.asfortranarray(X),
        "strided": X[::-1, ::2],
        "memory-mapped": np.load(path, mmap_mode="r"),
        "float32": X.astype("f4"),
        "uint8": X.astype("u1"),
        "csr": sparse.csr_array(X),
    }


@each(MODELS)
def test_input_is_not_copied(Model, layouts):
    y = np.arange(100_000) % 3
    for name, X in layouts.items():
        model = Model()
        assert peak_bytes(lambda: model.fit(X, y)) < 4 * MB, name  # noqa: B023
        assert peak_bytes(lambda: model.predict(X)) < 4 * MB, name  # noqa: B023


@each(MODELS)
def test_many_classes_need_no_rows_by_classes_array(Model, rng):
    X, y = rng.integers(0, 2, (200_000, 10)), np.arange(200_000) % 5_000
    model = Model()
    assert peak_bytes(lambda: model.fit(X, y)) < 70 * MB
    assert peak_bytes(lambda: model.predict(X[:2_000])) < 10 * MB


@each(MODELS)
def test_sparse_input_is_not_made_dense(Model):
    X = sparse.eye_array(10_000, format="csr")  # 800 MB when dense
    y = np.arange(10_000) % 2
    assert peak_bytes(lambda: Model().fit(X, y).predict_proba(X)) < 70 * MB


def one_row_and_a_wide_model(Model):
    X = sparse.eye_array(50, 2**18, format="csr")
    model = Model().fit(X, np.arange(50))
    model.predict(X)
    return X[[7]], model


@each(LINEAR)
def test_one_sparse_row_does_not_copy_the_model(Model):
    row, model = one_row_and_a_wide_model(Model)
    assert peak_bytes(lambda: model.predict(row)) < 0.1 * MB
    assert model.predict(row) == 7
    assert peak_bytes(lambda: model.partial_fit(row, [7])) < 0.1 * MB


def test_multinomial_alternates_updates_and_predictions_in_place():
    row, model = one_row_and_a_wide_model(MultinomialNB)
    assert peak_bytes(lambda: model.partial_fit(row, [7]).predict(row)) < 0.1 * MB
