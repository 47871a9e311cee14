"""A model knows whether it learned from strings or from tokens."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from round_trips import through_file, through_pickle
from stored_models import FOLDER
from text_samples import TEXTS, Y

import fastnb
from fastnb import FastNBWarning, NaiveBayes, TextNB

pytestmark = pytest.mark.once

ROWS = [(text or None,) for text in TEXTS]
TOKENS = [text.split() for text in TEXTS]


@pytest.fixture(params=["TextNB", "NaiveBayes"])
def family(request):
    """Return what makes a model, and what makes its input of some documents."""
    if request.param == "TextNB":
        return TextNB, list
    return lambda: NaiveBayes(distributions="text"), lambda X: pd.DataFrame({"m": X})


def test_a_model_of_strings_reads_a_lone_string_as_a_message(family):
    new, hold = family
    model = through_file(through_pickle(new().fit(hold(TEXTS), Y)))
    expected = model.predict_proba(hold(TEXTS))
    assert_array_equal(model.predict_proba(hold(ROWS)), expected)
    assert_array_equal(model.predict_proba(hold([[t] for t in TEXTS])), expected)
    assert str(model.explain(hold(ROWS[:3]))) == str(model.explain(hold(TEXTS[:3])))
    twice = new().fit(hold(TEXTS * 2), np.tile(Y, 2)).predict_proba(hold(TEXTS))
    assert_allclose(model.partial_fit(hold(ROWS), Y).predict_proba(hold(TEXTS)), twice)


@pytest.mark.parametrize("row_factory", [None, sqlite3.Row])
def test_a_cursor(row_factory):
    model = TextNB().fit(TEXTS, Y)
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = row_factory
        database.execute("create table mail (body)")
        database.executemany("insert into mail values (?)", ROWS)
        query, expected = "select body from mail", model.predict(TEXTS)
        assert_array_equal(model.predict(database.execute(query)), expected)
        row = database.execute(query).fetchone()
        assert model.predict_proba_one(row) == model.predict_proba_one(TEXTS[0])
        with pytest.raises(TypeError, match="several strings"):
            model.predict(database.execute("select 'a b', 'c d'").fetchall())


def test_one_row_of_a_table():
    model = NaiveBayes(distributions="text").fit({"m": TEXTS}, Y)
    expected = model.predict_proba_one({"m": TEXTS[0]})
    assert model.predict_proba_one({"m": ROWS[0]}) == expected


def test_a_model_of_tokens_refuses_strings(family):
    new, hold = family
    model = through_file(new().fit(hold(TOKENS), Y))
    expected = model.predict_proba(hold([["wé3"], ["wé3", "unknown"]]))
    assert_array_equal(model.predict_proba(hold([("wé3",)] * 2)), expected)
    for method in model.predict, model.explain, lambda X: model.partial_fit(X, Y):
        with pytest.raises(TypeError, match="learned from lists of tokens"):
            method(hold(TEXTS))
    with pytest.raises(ValueError, match="one form"):
        model.merge(new().fit(hold(TEXTS), Y))


def test_the_first_text_decides():
    with pytest.warns(FastNBWarning, match="empty"):
        model = TextNB().fit([None, ""], [0, 1])
    model.predict(["ab"])
    assert model.partial_fit([["C#"]], [1]).predict_one(["C#"]) == 1
    with pytest.raises(TypeError, match="tokens"):
        model.predict_one("C#")


@pytest.mark.parametrize(
    "rows",
    [ROWS, [[text] for text in TEXTS], [("ab",)] * 300, [["电影非常好看"]] * 300],
)
def test_an_unclear_fit_is_refused(family, rows):
    new, hold = family
    for learn in new().fit, new().partial_fit, lambda *a: fastnb.evaluate(new(), *a):
        with pytest.raises(ValueError, match="a message or a token"):
            learn(hold(rows), Y)
    with pytest.raises(ValueError, match="a message or a token"):
        TextNB().fit(iter(rows), Y)


def test_the_remedy_for_tokens_works():
    model = TextNB(token_pattern="(?s).+", lowercase=False)
    model.fit([("New York",), ("C#",)], [0, 1])
    assert list(model.vocabulary_) == ["C#", "New York"]
    assert model.predict([["C#"], ["New York"]]).tolist() == [1, 0]


def test_dask():
    dask = pytest.importorskip("dask")
    frames = pytest.importorskip("dask.dataframe")
    with dask.config.set({"dataframe.convert-string": False}):
        rows, tokens, texts = (
            frames.from_pandas(pd.Series(X), 3) for X in (ROWS, TOKENS, TEXTS)
        )
        y = frames.from_pandas(pd.Series(Y), 3)
        model = fastnb.dask.fit(TextNB(), texts, y)
        predicted = fastnb.dask.predict(model, rows).compute()
        assert_array_equal(predicted, model.predict(TEXTS))
        with pytest.raises(ValueError, match="a message or a token"):
            fastnb.dask.fit(TextNB(), rows, y)
        with pytest.raises(TypeError, match="lists of tokens"):
            fastnb.dask.predict(fastnb.dask.fit(model, tokens, y), texts).compute()


def test_a_model_of_the_first_release_reads_both():
    model = through_file(fastnb.load(FOLDER / "format-1/text.fnb"))
    expected = model.predict_proba(["café1"])
    assert_array_equal(model.predict_proba([["café1"]]), expected)
    model.partial_fit([["C#", "rocks"]], ["bee"]).partial_fit(["Hi there"], ["cow"])
    with pytest.warns(FastNBWarning, match="as one token"):
        model.predict([("café1 end",)])
