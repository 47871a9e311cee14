"""Columns that are ignored, that a formula leaves out, or that are the target."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import clone

import fastnb
from fastnb import NaiveBayes

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error")]

RNG = np.random.default_rng(0)
Y = np.arange(200) % 2
DATA = pd.DataFrame(
    {"leak": Y, "x": RNG.normal(0.3 * Y), "c": RNG.choice(["u", "v"], 200), "y": Y}
)
USED = DATA[["x", "c"]]


@pytest.mark.parametrize("junk", [[np.inf] * 200, [[1]] * 200, Y])
@pytest.mark.parametrize("options", [{}, {"learn_weights": True}])
def test_an_ignored_column_is_never_read(junk, options):
    X = USED.assign(id=junk)[["id", "x", "c"]]
    model = NaiveBayes(distributions={"id": "ignore"}, **options).fit(X, Y)
    expected = NaiveBayes(**options).fit(USED, Y).predict_proba(USED)
    for each in X, USED, X.to_numpy(), USED.to_numpy(), USED.to_dict("records"):
        assert_allclose(model.predict_proba(each), expected, 1e-3 if options else 1e-12)
    assert model.distributions_["id"] == "ignore"
    assert model.feature_importances_[0] == 0
    assert model.explain(USED).contributions[0]["id"] == 0


def test_an_ignored_column_in_batches_folds_and_files():
    blank = NaiveBayes(distributions={"leak": "ignore"})
    model = clone(blank).fit(DATA[:99], "y").partial_fit(USED[99:], Y[99:])
    model.save(file := io.BytesIO())
    expected = NaiveBayes().fit(USED, Y).predict_proba(USED)
    assert_allclose(fastnb.load(file).predict_proba(USED), expected)
    grid = {"distributions": [None, {"leak": "ignore"}]}
    leaking, honest = fastnb.evaluate(blank, DATA, "y", grid=grid).table["accuracy"]
    assert (leaking, honest < 0.7) == (1, True)


def through_file(model):
    model.save(file := io.BytesIO())
    return fastnb.load(file)


@pytest.mark.parametrize("formula", ["y ~ . - leak", "y ~ x + c"])
@pytest.mark.parametrize(
    "carry",
    [
        clone,
        through_file,
        lambda m: pickle.loads(pickle.dumps(clone(m))),
        lambda m: m.merge(m),
    ],
)
def test_a_formula_keeps_its_columns(formula, carry):
    model, more = carry(fastnb.naive_bayes(formula, DATA)), DATA.assign(later=Y)
    report = fastnb.evaluate(model, more, "y", grid={"distributions": [{"x": "kde"}]})
    assert report.table["accuracy"][0] < 0.7
    for each in report.best_model, clone(model).fit(more, "y"), model.fit(more, Y):
        assert list(each.distributions_) == ["x", "c"]


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_the_target_is_not_its_own_predictor(hold):
    data = hold(DATA.drop(columns="leak"))
    model = NaiveBayes().fit(data, data["y"]).partial_fit(data, data["y"])
    assert list(model.distributions_) == ["x", "c"]
    assert fastnb.evaluate(model, data, data["y"]).table["accuracy"][0] < 0.7


def test_a_column_that_only_shares_the_name_of_y():
    other = pd.Series(np.arange(200) % 3, name="y")
    assert "y" in NaiveBayes().fit(DATA, other).distributions_
    with pytest.warns(fastnb.FastNBWarning, match="gives its labels away"):
        NaiveBayes().fit(DATA, DATA["y"].map({0: "no", 1: "yes"}))
