"""A saved, pickled or copied model comes back whole."""

import copy
import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from round_trips import through_file, through_joblib, through_pickle
from samples import MODELS, assert_close, assert_same, each, sample, snapshot
from scipy import sparse
from stored_models import CASES, LABELS, MATRIX, fitted

from fastnb import GaussianNB, MultinomialNB, NaiveBayes, TextNB
from fastnb._kernels import LEVELS

once = pytest.mark.once


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "duplicate", [through_file, through_pickle, through_joblib, copy.deepcopy]
)
def test_same_bits_and_learning_goes_on(case, duplicate):
    model, X = fitted(case)
    expected, twin = snapshot(model, X), duplicate(model)
    assert type(twin) is type(model)
    assert_equal(twin.get_params(), model.get_params())
    assert_same(snapshot(twin, X), expected, 0)
    if hasattr(model, "partial_fit"):
        twin.partial_fit(X, LABELS[::-1])
        assert_same(snapshot(model, X), expected, 0)
        expected = snapshot(model.partial_fit(X, LABELS[::-1]), X)
        assert_same(snapshot(twin, X), expected, 0)
        assert_same(snapshot(duplicate(twin), X), expected, 0)


@once
@pytest.mark.parametrize("level", LEVELS)
def test_other_simd_levels_need_only_numpy(level, run_python, tmp_path):
    models = {case: fitted(case) for case in CASES}
    (tmp_path / "all.pickle").write_bytes(pickle.dumps(models))
    for case, (model, _) in models.items():
        model.save(tmp_path / case)
    code = """
        import json, pickle, sys
        sys.modules.update(dict.fromkeys("sklearn scipy pandas narwhals".split()))
        import fastnb
        for case, (model, X) in pickle.load(open("all.pickle", "rb")).items():
            for each in model, fastnb.load(case):
                print(json.dumps(each.predict_proba(X).tolist()))
    """
    lines = run_python(code, FASTNB_SIMD=level).splitlines()
    expected = [model.predict_proba(X) for model, X in models.values()]
    assert_close(list(map(json.loads, lines)), np.repeat(expected, 2, axis=0))


@each(MODELS)
@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
def test_weighted_batches_with_an_empty_class(Model, form, rng):
    X, y = sample(Model, rng, 200, 900, 20)
    X[190:, 50:] = 0  # few enough values for an update in place
    X, weight, model = form(X), 10 ** rng.uniform(-2, 2, 200), Model()
    for rows in np.split(np.arange(200), [100, *range(190, 200)]):
        model.partial_fit(X[rows], y[rows], range(21), weight[rows]).predict(X[:1])
    assert_same(snapshot(through_file(model), X), snapshot(model, X), 0)


@once
@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
@pytest.mark.parametrize("value", [0.1, -1e-300, 1e9 + 0.1, 1e140])
def test_rounding_in_nearly_constant_columns_is_not_refused(Model, value, rng):
    X = value * (1 + 2e-16 * rng.integers(0, 2, (600, 50)) * (np.arange(50) % 2))
    y, weight, model = np.arange(600) % 3, 10 ** rng.uniform(-12, 12, 600), Model()
    for rows in np.split(np.arange(600), [300, 301, 310]):
        model.partial_fit(X[rows], y[rows], range(3), weight[rows])
        assert_array_equal(through_file(model).predict_proba(X), model.predict_proba(X))


@once
@pytest.mark.parametrize(
    "classes",
    [
        *(np.array([0, 1, 9], dtype) for dtype in ["i1", "u8", ">i4", "f2", "f8"]),
        *(np.array(["", "né", "猫"], dtype) for dtype in ["U", object, "T"]),
        np.array([False, True, True]),
        np.array([b"a", b"b", b"\xff"]),
        np.array([1, 2, 3], "M8[ns]"),
        np.array([1, 2, 3], "m8[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_label_types(classes):
    model = GaussianNB().fit(MATRIX, classes[np.arange(24) % 3])
    assert_array_equal(through_file(model).classes_, model.classes_, strict=True)


@once
@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
@pytest.mark.parametrize(
    "names",
    [
        ["a", "$array", "猫"],
        [7, 3, 2**62],
        [0.5, 1.5, np.inf],
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
        pd.date_range("2020-01-01", periods=3, tz="UTC"),
        [datetime.date(2020, 1, day) for day in (1, 2, 3)],
    ],
    ids=lambda names: type(names[0]).__name__,
)
def test_column_names(Model, names):
    X = pd.DataFrame(MATRIX, columns=names)
    model = Model().fit(X, LABELS)
    record = dict(reversed(X.iloc[1].to_dict().items()))
    loaded = through_file(model)
    assert loaded.predict_proba_one(record) == model.predict_proba_one(record)
    assert_same(snapshot(loaded, X), snapshot(model, X), 0)


@once
@pytest.mark.parametrize(
    "value",
    [
        *(3, 2.0, np.inf, True, None, "text", b"\0", np.float32(0.1), np.int8(2)),
        *([1, (2, 3)], {1: "a", ("b",): [2]}, {"a", "b"}, frozenset("a"), np.eye(2)),
        {"$array": "<f8"},
        np.zeros(0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameter_changed_since_fit(value):
    model = MultinomialNB(alpha=0.25).fit(MATRIX, LABELS).set_params(alpha=value)
    loaded = through_file(model)
    assert type(loaded.alpha) is type(value)
    assert_equal(loaded.alpha, value)
    assert_array_equal(loaded.predict_proba(MATRIX), model.predict_proba(MATRIX))


@once
def test_series_of_priors_keeps_its_meaning():
    priors = pd.Series({"cow": 0.5, "ant": 0.3, "bee": 0.2})
    for Model in GaussianNB, NaiveBayes:
        model = Model(priors=priors).fit(MATRIX, LABELS)
        refitted = through_file(model).fit(MATRIX, LABELS)
        assert_array_equal(refitted.class_prior_, model.class_prior_)


@once
def test_stream_that_awaits_a_class_can_be_resumed():
    model = NaiveBayes(priors=[0.2, 0.3, 0.5]).partial_fit(MATRIX[:2], LABELS[:2])
    loaded = through_file(model).partial_fit(MATRIX, LABELS)
    assert_close(loaded.class_prior_, [0.2, 0.3, 0.5])


@once
@each(MODELS)
def test_assigned_attributes(Model):
    model, other = Model().fit(MATRIX, LABELS), Model().fit(MATRIX[1:], LABELS[:-1])
    model.classes_ = [30, 10, 20]
    for name in (
        "theta_",
        "var_",
        "class_prior_",
        "class_log_prior_",
        "feature_log_prob_",
    ):
        if hasattr(model, name):
            setattr(model, name, getattr(other, name))
    assert_same(snapshot(through_file(model), MATRIX), snapshot(model, MATRIX), 0)


@once
def test_empty_vocabulary():
    with pytest.warns(UserWarning, match="empty"):
        model = TextNB().fit(["a", "b"], [0, 1])
    assert through_file(model).partial_fit(["word"], [1]).vocabulary_ == {"word": 0}
