"""Small batches update a large model in place, and give the model that fit gives."""

import joblib
import numpy as np
import pytest
from samples import MODELS, assert_close, assert_same, each, sample, snapshot
from scipy import sparse

from fastnb import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB

N_FEATURES, FIRST = 900, 60
CONFIGURATIONS = [(Model, {}) for Model in MODELS] + [
    (MultinomialNB, {"alpha": np.linspace(0.1, 2, N_FEATURES)}),
    (MultinomialNB, {"alpha": 0}),
    (ComplementNB, {"norm": True}),
    (BernoulliNB, {"binarize": 1.0}),
    (CategoricalNB, {"min_categories": 3}),
]


def documents(Model, rng):
    X, y = sample(Model, rng, 80, N_FEATURES, 11)
    X *= rng.random(X.shape) < 0.02
    X[FIRST + 3] = 0
    return X, y


@pytest.mark.parametrize(("Model", "params"), CONFIGURATIONS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [1, 4])
def test_updates_alternate_with_predictions(Model, params, form, size, rng):
    X, y = documents(Model, rng)
    weight = rng.uniform(0.5, 2, len(y))
    weight[FIRST + 1] *= size == 1
    y[-6:] = 11  # a class that arrives late

    def start(stop):
        return Model(**params).partial_fit(X[:stop], y[:stop], range(12), weight[:stop])

    model = start(FIRST)
    for stop in range(FIRST + size, len(y) + 1, size):
        batch = slice(stop - size, stop)
        model.partial_fit(form(X[batch]), y[batch], sample_weight=weight[batch])
        expected = start(stop).predict_joint_log_proba(X)
        assert_close(model.predict_joint_log_proba(form(X)), expected)
    assert_same(snapshot(model, X), snapshot(start(len(y)), X))


@each(MODELS)
@pytest.mark.parametrize("fault", ["NaN", "column", "label"])
def test_refused_row_changes_nothing(Model, fault, rng):
    X, y = documents(Model, rng)
    model = Model().fit(X, y)
    model.predict(X)
    row = sparse.csr_array(([9.0, 1], [3, 8], [0, 2]), (1, N_FEATURES))
    if fault == "NaN":
        row.data[1] = np.nan
    if fault == "column":
        row.indices[1] = N_FEATURES
    with pytest.raises(ValueError, match=r"NaN|malformed|77"):
        model.partial_fit(row, [77 if fault == "label" else 0])
    assert_same(snapshot(model, X), snapshot(Model().fit(X, y), X), 0)


@each(MODELS)
def test_model_mapped_from_a_read_only_file_keeps_learning(Model, rng, tmp_path):
    X, y = documents(Model, rng)
    joblib.dump(Model().fit(X[:-1], y[:-1]), tmp_path / "model")
    model = joblib.load(tmp_path / "model", mmap_mode="r")
    model.predict(X)
    model.partial_fit(sparse.csr_array(X[-1:]), y[-1:])
    assert_same(snapshot(model, X), snapshot(Model().fit(X, y), X))
