"""A saved model comes back whole, and saving loses nothing that was there."""

import copy
import datetime
import enum
import io
import json
import os
import pickle
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from samples import MODELS, assert_close, assert_same, each, sample, snapshot
from scipy import sparse
from stored_models import CASES, FOLDER, LABELS, MATRIX, TABLE, answers, fitted

import fastnb
from fastnb import CategoricalNB, GaussianNB, MultinomialNB, NaiveBayes, TextNB
from fastnb._distributions.columnwise import DISTRIBUTIONS
from fastnb._kernels import LEVELS
from fastnb._storage.schema import VERSION

once = pytest.mark.once
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def through_file(model):
    file = io.BytesIO()
    model.save(file)
    return fastnb.load(file)


def through_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    return joblib.load(io.BytesIO(file.getvalue()))


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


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
def test_every_model_distribution_and_option_has_a_case():
    public = [getattr(fastnb, name) for name in fastnb.__all__]
    models = [fitted(case)[0] for case in CASES]
    assert set(map(type, models)) == {cls for cls in public if hasattr(cls, "fit")}
    tables = [model for model in models if type(model) is NaiveBayes]
    assert {d for m in tables for d in m.distributions_.values()} == {*DISTRIBUTIONS}
    for cls in NaiveBayes, TextNB:
        for name, default in cls().get_params().items():
            if default is False:
                assert any(getattr(m, name) for m in models if type(m) is cls), name
    stored = {path.stem for path in FOLDER.glob(f"format-{VERSION}/*.fnb")}
    assert stored == set(CASES), "run tests/stored_models.py"


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.fnb")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_stored_file_opens(path):
    model, X = fastnb.load(path), CASES[path.stem][2]
    expected = json.loads(path.with_suffix(".json").read_text())
    actual = answers(model, X)
    assert actual["parameters"].items() >= expected["parameters"].items()
    assert actual["labels"] == expected["labels"]
    assert_close(actual["joint"], expected["joint"])
    if hasattr(model, "partial_fit"):
        assert model.partial_fit(X, LABELS).class_count_.sum() == 2 * len(LABELS)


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
    ids=repr,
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


@once
def test_same_model_same_bytes(tmp_path):
    fitted("text")[0].save(tmp_path / "first")
    fastnb.load(str(tmp_path / "first")).save(str(tmp_path / "second"))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]


@pytest.fixture
def old_file(tmp_path):
    """A path whose file must be as it was at the end of the test."""
    path = tmp_path / "model.fnb"
    path.write_bytes(b"old")
    yield path
    assert path.read_bytes() == b"old"


@once
def test_what_cannot_be_saved(old_file):
    with pytest.raises(ValueError, match="not fitted"):
        GaussianNB().save(old_file)
    with pytest.raises(TypeError, match="subclass"):
        type("GaussianNB", (GaussianNB,), {})().fit(MATRIX, LABELS).save(old_file)
    model = CategoricalNB().fit(MATRIX, LABELS)
    with pytest.raises(ValueError, match=r"Cannot save.*n_threads"):
        model.set_params(n_threads=0).save(old_file)
    model.set_params(n_threads=1).classes_ = list(enum.Enum("Animal", "ant bee cow"))
    with pytest.raises(TypeError, match="Animal"):
        model.save(old_file)


@once
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_failed_save_leaves_no_trace(error, old_file, monkeypatch):
    def fail(descriptor):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(error):
        NaiveBayes().fit(TABLE, LABELS).save(old_file)
    assert os.listdir(old_file.parent) == [old_file.name]


@once
@posix
def test_killed_save_leaves_the_old_file(old_file):
    code = """if True:
        import resource, signal, sys, numpy, fastnb
        model = fastnb.GaussianNB().fit(numpy.eye(100), range(100))
        sys.dont_write_bytecode = True
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        model.save(sys.argv[1])
    """
    done = subprocess.run([sys.executable, "-c", code, old_file])
    assert done.returncode == -signal.SIGXFSZ


@once
@posix
def test_permissions_and_links(tmp_path):
    path, link, plain = tmp_path / "model", tmp_path / "link", tmp_path / "plain"
    plain.touch()
    fitted("gaussian")[0].save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    fitted("text")[0].save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert type(fastnb.load(path)) is TextNB


@once
@posix
def test_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        fitted("text")[0].save(pipe)
    assert pipe.is_fifo()
    assert type(fastnb.load(io.BytesIO(received.result()))) is TextNB


@once
def test_missing_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        fastnb.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"model\.fnb"):
        fitted("gaussian")[0].save(tmp_path / "absent" / "model.fnb")
