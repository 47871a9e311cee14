"""One row gets the answer that it gets in a batch, and leaves nothing behind."""

import gc
import sys

import numpy as np
import pandas as pd
import pytest
from samples import MODELS, assert_best, assert_close, each, rows_of, sample
from scipy import sparse
from stored_models import CASES, fitted

from fastnb import GaussianNB, NaiveBayes


def assert_rows_match_batch(model, X, rows):
    classes = model.classes_.tolist()
    probabilities = [model.predict_proba_one(row) for row in rows]
    assert all(list(each) == classes for each in probabilities)
    assert_close([list(p.values()) for p in probabilities], model.predict_proba(X))
    chosen = [classes.index(model.predict_one(row)) for row in rows]
    if getattr(model, "costs", None) is None:
        assert_best(chosen, model.predict_joint_log_proba(X))
    else:
        assert model.classes_[chosen].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_model(case):
    model, X = fitted(case)
    assert_rows_match_batch(model, X, rows_of(X))


@each([*MODELS, NaiveBayes])
@pytest.mark.parametrize("seed", range(8))
def test_any_shape_and_form(Model, seed):
    rng = np.random.default_rng(seed)
    X, y = sample(Model, rng, 70, rng.integers(1, 80), rng.integers(1, 35))
    model = Model().fit(X, y)
    assert_rows_match_batch(model, X, X)
    assert_rows_match_batch(model, X, np.asfortranarray(X))
    assert_rows_match_batch(model, X, X.tolist())
    assert_rows_match_batch(model, X, [dict(enumerate(row)) for row in X])
    if Model is not NaiveBayes:
        assert_rows_match_batch(model, X[:9], sparse.csr_matrix(X[:9]))
    for size in 1, 2, 7, 33:
        assert_close(model.predict_proba(X[:size]), model.predict_proba(X)[:size])


@pytest.mark.once
@pytest.mark.parametrize("case", CASES)
def test_calls_keep_no_objects_or_references(case):
    model, X = fitted(case)
    row = rows_of(X)[0]

    def use(times):
        for _ in range(times):
            model.predict_one(row), model.predict_proba_one(row), model.predict([row])
            with pytest.raises((ValueError, TypeError)):
                model.predict_one([np.inf] * 3)
        gc.collect()
        return sys.getallocatedblocks(), sys.getrefcount(row), sys.getrefcount(model)

    before, after = use(300), use(1_000)
    assert after[0] - before[0] < 500
    assert after[1:] == before[1:]


@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
def test_named_tuples_are_read_by_name(Model):
    frame = pd.DataFrame({"a": [0, 1, 5, 7], "b": [6, 4, 2, 1]})
    model = Model().fit(frame, [0, 0, 1, 1])
    for index in False, True:
        rows = list(frame[["b", "a"]].itertuples(index=index))
        assert_rows_match_batch(model, frame, rows)


def test_a_frame_of_one_row():
    frame = pd.DataFrame({"a": [0, 1, 5, 7], "b": [6, 4, 2, 1]})
    model = GaussianNB().fit(frame, [0, 0, 1, 1])
    assert model.predict_one(frame[3:]) == 1
    with pytest.raises(ValueError, match="Expected one row, got 4"):
        model.predict_one(frame)
