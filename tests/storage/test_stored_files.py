"""The files that earlier releases wrote go on opening."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from round_trips import through_file, through_pickle
from samples import assert_close
from stored_models import CASES, FOLDER, LABELS, MATRIX, TABLE, TEXTS, answers, fitted

import fastnb
from fastnb import NaiveBayes, TextNB
from fastnb._distributions.registry import DISTRIBUTIONS
from fastnb._storage.schema import VERSION

once = pytest.mark.once


@once
def test_every_model_distribution_and_option_has_a_case():
    public = [getattr(fastnb, name) for name in fastnb.__all__]
    models = [fitted(case)[0] for case in CASES]
    assert set(map(type, models)) == {cls for cls in public if hasattr(cls, "predict")}
    tables = [model for model in models if type(model) is NaiveBayes]
    assert {d for m in tables for d in m.distributions_.values()} == {*DISTRIBUTIONS}
    for cls in NaiveBayes, TextNB:
        for name, default in cls().get_params().items():
            if default is False:
                assert any(getattr(m, name) for m in models if type(m) is cls), name
    stored = {path.stem for path in FOLDER.glob(f"format-{VERSION}/*.fnb")}
    assert stored >= set(CASES), "run tests/stored_models.py"


PICKLES = FOLDER / "pickles-0.1.0"
# The input of each file. Those that are not cases are of models with a history.
INPUTS = {name: X for name, (_, _, X) in CASES.items()} | {
    "bernoulli_named": pd.DataFrame(MATRIX, columns=list("abc")),
    "categorical_sparse": MATRIX,
    "gaussian_edited": MATRIX,
    "table_renamed": TABLE,
    "text_updated": TEXTS,
}
OPENERS = {
    "pickle": lambda path: pickle.loads(path.with_suffix(".pickle").read_bytes()),
    "joblib": lambda path: joblib.load(path.with_suffix(".joblib")),
    "mapped": lambda path: joblib.load(path.with_suffix(".joblib"), mmap_mode="r"),
}


def assert_answers_and_learns(model, path):
    X, expected = INPUTS[path.stem], json.loads(path.with_suffix(".json").read_text())
    for each in model, through_file(model), through_pickle(model):
        actual = answers(each, X)
        shown = {
            k: v.replace("memmap(", "array(") for k, v in actual["parameters"].items()
        }
        assert shown.items() >= expected["parameters"].items()
        assert actual["labels"] == expected["labels"]
        assert_close(actual["joint"], expected["joint"])
    classes = model.classes_.tolist()
    y = np.resize(classes, len(LABELS))
    if path.stem == "gaussian_edited":  # two of its classes have one name
        with pytest.raises(ValueError, match="class"):
            model.partial_fit(X, y)
        assert model.predict(X).tolist() == expected["labels"]
    elif hasattr(model, "partial_fit"):
        model.partial_fit(X, y)
        assert model.classes_.tolist() == classes
        assert model.class_count_.tolist() == [16, 16, 16]
        assert_close(through_file(model).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.fnb")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_stored_file_opens(path):
    assert_answers_and_learns(fastnb.load(path), path)


@once
@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize(
    "name", sorted({p.stem for p in PICKLES.iterdir()} - {"pipeline", "unfitted"})
)
def test_stored_pickle_opens(name, opener):
    model = OPENERS[opener](PICKLES / name)
    assert type(model) is getattr(fastnb, type(model).__name__)
    assert_answers_and_learns(model, PICKLES / name)


@once
@pytest.mark.parametrize(
    "path",
    [FOLDER / "format-1/table_renamed.fnb", PICKLES / "table_renamed.pickle"],
    ids=["file", "pickle"],
)
def test_stored_priors_follow_their_renamed_classes(path):
    model = fastnb.load(path) if path.suffix == ".fnb" else OPENERS["pickle"](path)
    model.partial_fit(TABLE, ["x"] * len(LABELS))
    assert model.classes_.tolist() == ["z", "y", "x"]
    assert_close(model.class_prior_, [3 / 6, 2 / 6, 1 / 6])


@once
@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_stored_pipeline_opens(opener):
    pytest.importorskip("sklearn")
    pipeline = OPENERS[opener](PICKLES / "pipeline")
    expected = json.loads((PICKLES / "pipeline.json").read_text())
    assert pipeline.predict(MATRIX).tolist() == expected["labels"]
    assert_close(pipeline.predict_proba(MATRIX)[:6], expected["probabilities"])
    model = pipeline[-1].partial_fit(pipeline[0].transform(MATRIX), LABELS)
    assert through_file(model).class_count_.tolist() == [16, 16, 16]


@once
def test_stored_unfitted_model_opens():
    model, expected = OPENERS["pickle"](PICKLES / "unfitted"), TextNB(alpha=0.5)
    assert model.get_params() == expected.get_params()
    assert not hasattr(model, "classes_")
    assert_close(
        through_file(model.partial_fit(TEXTS, LABELS)).predict_proba(TEXTS),
        expected.fit(TEXTS, LABELS).predict_proba(TEXTS),
    )
