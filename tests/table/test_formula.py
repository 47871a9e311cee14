import re

import numpy as np
import pandas as pd
import pytest

from fastnb import NaiveBayes, naive_bayes

DATA = {
    "id": [1, 2, 3, 4],
    "a": [0.1, 0.3, 2.0, 2.5],
    "b.c": ["u", "v", "v", "v"],
    "mass (g) + ~": [5.0, 6.0, 9.0, 7.0],
    "año": [1, 0, 0, 1],
    "y": ["p", "p", "q", "q"],
}


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("y ~ .", ["id", "a", "b.c", "mass (g) + ~", "año"]),
        ("y~b.c+a", ["b.c", "a"]),
        ("y ~ . - id - `mass (g) + ~`", ["a", "b.c", "año"]),
        ("`y` ~ `mass (g) + ~` +\n año + año", ["mass (g) + ~", "año"]),
        ("y ~ a + id - a", ["id"]),
    ],
)
def test_a_formula_fits_the_columns_it_names(formula, columns):
    model = naive_bayes(formula, DATA, alpha=0.5)
    assert model.feature_names_in_.tolist() == columns
    by_hand = NaiveBayes(alpha=0.5).fit({c: DATA[c] for c in columns}, DATA["y"])
    np.testing.assert_array_equal(
        model.predict_proba(DATA), by_hand.predict_proba(DATA)
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a:id", "interaction 'a:id'"),
        ("y ~ a * id", "interaction 'a * id'"),
        ("y ~ .^2", "interaction '.^2'"),
        ("y ~ log(a)", "transform log("),
        ("factor(y) ~ a", "transform factor("),
        ("y ~ __import__('os').getcwd()", "transform __import__("),
        ("y ~ a + b", "names 'b'"),
        ("z ~ .", "names 'z'"),
        ("y ~ a - a", "no column"),
        *[(text, "Cannot read") for text in ("", "y", "~ a", "y ~", "y ~ a id")],
        *[
            (text, "Cannot read")
            for text in (". ~ a", "y ~ `a", "y ~ a ~ id", "y ~ a +")
        ],
    ],
)
def test_anything_else_is_refused_by_name(formula, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        naive_bayes(formula, DATA)


def test_a_formula_takes_a_stream_and_integer_names():
    frame = pd.DataFrame({0: DATA["y"], 1: DATA["id"], 2: DATA["a"]})
    streamed = naive_bayes("0 ~ . - 1", iter([frame[:3], frame[3:]]))
    whole = NaiveBayes().fit(frame[[2]], frame[0])
    np.testing.assert_allclose(
        streamed.predict_proba(frame), whole.predict_proba(frame)
    )
