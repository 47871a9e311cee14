"""However documents are held, the model is the same; what is not text is refused."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from text_samples import TEXTS, Y, assert_same

from fastnb import TextNB


def tokenized(texts):
    return [(text and text.split()) or None for text in texts]


HOLDERS = {
    "tuple": tuple,
    "iterator": iter,
    "objects": lambda texts: np.array(texts, object),
    "U": lambda texts: np.array([text or "" for text in texts]),
    "column": lambda texts: np.array(texts, object)[:, None],
    "dict values": lambda texts: dict(enumerate(texts)).values(),
    "pandas": pd.Series,
    "pandas objects": lambda texts: pd.Series(texts, dtype=object),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "pandas frame": lambda texts: pd.DataFrame({"text": texts}),
    "polars": pl.Series,
    "polars frame": lambda texts: pl.DataFrame({"text": texts}),
    "arrow": lambda texts: pa.chunked_array([texts[:9], texts[9:]]),
    "tokens": tokenized,
    "token iterator": lambda texts: iter(tokenized(texts)),
    "pandas tokens": lambda texts: pd.Series(tokenized(texts)),
    "polars tokens": lambda texts: pl.Series(tokenized(texts)),
    "arrow tokens": lambda texts: pa.array(tokenized(texts)),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_container_gives_the_same_bits(hold):
    gapped = [text or None for text in TEXTS]
    expected = TextNB(ngram_range=(1, 2)).fit(TEXTS, Y).predict_proba(TEXTS)
    model = TextNB(ngram_range=(1, 2)).fit(hold(gapped), Y)
    assert_array_equal(model.predict_proba(hold(gapped)), expected)


def test_a_column_of_any_type_may_be_all_missing():
    model = TextNB(analyzer="char").fit(["a", "b", "b"], [0, 1, 1])
    assert model.predict(pl.Series([None], dtype=pl.Float64)).tolist() == [1]


def test_a_stream_is_read_in_batches(monkeypatch, rng):
    monkeypatch.setattr("fastnb._inputs.documents.BATCH_CHARACTERS", 2000)
    order, weights = np.argsort(-Y), rng.random(len(Y))
    texts, labels = itertools.tee((TEXTS[row], Y[row]) for row in order)
    streamed = TextNB().fit(
        (text for text, _ in texts), (label for _, label in labels), weights[order]
    )
    whole = TextNB().fit(TEXTS, Y, weights)
    assert_same(streamed, whole)
    assert_same(TextNB().fit(iter(TEXTS), Y, iter(weights)), whole)
    assert_array_equal(whole.predict(iter(TEXTS)), whole.predict(TEXTS))
    assert whole.predict_proba(iter([])).shape == (0, 3)


def test_a_stream_shows_progress_on_a_terminal(monkeypatch):
    counted = []
    monkeypatch.setattr("tqdm.tqdm.update", lambda bar, n: counted.append(n))
    TextNB().fit(iter(TEXTS), Y)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    TextNB().fit(iter(TEXTS), Y)
    assert counted == [len(TEXTS)]


BROKEN_UTF8 = pa.array([b"new \xff"]).view(pa.string())


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ("new", [0], None, r"Pass \[text\]"),
        (b"new", [0], None, "Decode"),
        (["new", b"new"], [0, 1], None, "row 1, not bytes. Decode"),
        (["new", 7], [0, 1], None, "row 1, not int"),
        ([["new"], "new"], [0, 1], None, "list of tokens in row 1"),
        ([["new", 7]], [0], None, "Tokens must be str"),
        (np.ones((1, 2)), [0], None, "one column"),
        (None, [0], None, "collection of documents"),
        ({"text": ["new"]}, [0], None, "not dict"),
        (BROKEN_UTF8, [0], None, "UTF-8"),
        (["new"], [0, 1], None, "inconsistent numbers"),
        (iter(["new"]), [0, 1], None, "y has more"),
        (iter(["new"]), iter([]), None, "y has fewer"),
        (["new"], ["label"], None, "Mix of label"),
        (["new"], [0], [-1], "Negative"),
        (["new new"], [0], [1e308], "overflow"),
    ],
)
def test_bad_input_changes_nothing(X, y, weights, message):
    model = TextNB().fit(TEXTS, Y)
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.partial_fit(X, y, sample_weight=weights)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [([], [], None, "0 documents"), (iter(["new"]), [0], [0], "non-zero")],
)
def test_a_fit_on_nothing_changes_nothing(X, y, weights, message):
    model = TextNB().fit(TEXTS, Y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, sample_weight=weights)
    assert pickle.dumps(model) == before
