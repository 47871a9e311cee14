"""Categories rank by what they tell, and show in order and as they were typed."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastnb
from fastnb import CategoricalNB, NaiveBayes

pytestmark = pytest.mark.once


@pytest.mark.filterwarnings("ignore:.*never repeat")
def test_a_column_that_memorises_its_rows_does_not_lead(rng):
    y = rng.random(800) < 0.3
    X = {
        "name": [f"n{i}" for i in range(800)],
        "ticket": [f"t{i}" for i in rng.integers(1500, size=800)],
        "age": rng.normal(0.3 * y),
        "street": [f"s{i}" for i in rng.integers(50, size=800) + 25 * y],
    }
    model = NaiveBayes().fit(X, y)
    assert model.summary().features["column"][:2].tolist() == ["street", "age"]
    assert model.feature_importances_[0] == 0
    assert all("name" not in own["feature"] for own in model.top_features().values())
    codes = np.c_[np.arange(800), y ^ (rng.random(800) < 0.4)]
    assert CategoricalNB().fit(codes, y).feature_importances_.tolist() == [0, 1]


SIZES, CELLS = ["small", "medium", "large"], ["large", "small", "medium", "small"]
ORDERED = pd.DataFrame({"size": pd.Categorical(CELLS, SIZES, ordered=True)})


@pytest.mark.parametrize(
    "X",
    [ORDERED, pa.table(ORDERED), pl.DataFrame({"size": CELLS}).cast(pl.Enum(SIZES))],
    ids=["pandas", "arrow", "polars"],
)
def test_an_ordered_category_keeps_its_order(X):
    model = NaiveBayes().fit({"size": ["medium"]}, [0]).partial_fit(X, [0, 1, 0, 1])
    model.save(file := io.BytesIO())
    model = fastnb.load(file)
    assert model.tables()["size"]["category"].tolist() == SIZES
    assert [tick.get_text() for tick in model.plot().get_yticklabels()] == SIZES


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_explain_shows_an_unseen_value_as_typed(hold):
    known = {"c": pd.Categorical(["a", "b"], ["a", "b", "Zed"]), "bit": [0, 1]}
    model = NaiveBayes().fit(known, [0, 1])
    why = model.explain(
        hold({"c": ["a", " Oslo", None, "Zed"], "bit": [1, 7, None, 0]})
    )
    shown = {name: why.table["value"][why.table["feature"] == name] for name in known}
    assert shown["c"].tolist() == ["a", " Oslo (unseen)", "(missing)", "Zed (unseen)"]
    assert shown["bit"].tolist() == [1, "7 (unseen)", "(missing)", 0]
    assert "Oslo (unseen)" in model.explain({"c": "Oslo", "bit": 0})[0]["value"]
