"""The files that earlier releases wrote go on opening."""

import json

import pytest
from samples import assert_close
from stored_models import CASES, FOLDER, LABELS, answers, fitted

import fastnb
from fastnb import NaiveBayes, TextNB
from fastnb._distributions.columnwise import DISTRIBUTIONS
from fastnb._storage.schema import VERSION

once = pytest.mark.once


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
