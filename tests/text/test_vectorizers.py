"""The vectorisers give scikit-learn's matrices, and are stored as the models are."""

import copy
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from round_trips import through_file, through_pickle
from sklearn.feature_extraction import text
from text_samples import QUERIES, TEXTS, awkward_texts, corpus

import fastnb
from fastnb import CountVectorizer, FastNBWarning, TfidfVectorizer

pytestmark = pytest.mark.once

# Short and long documents, which are sorted in different ways.
LONG = [" ".join(TEXTS[at : at + 3 * at]) + " of the" for at in range(30)]
MIXED = [*TEXTS, *awkward_texts(60), *LONG]
both = pytest.mark.parametrize("name", ["CountVectorizer", "TfidfVectorizer"])


def assert_same_matrix(ours, theirs):
    assert (type(ours), ours.dtype, ours.shape) == (
        type(theirs),
        theirs.dtype,
        theirs.shape,
    )
    theirs.sort_indices()
    assert_array_equal(ours.indptr, theirs.indptr, strict=True)
    assert_array_equal(ours.indices, theirs.indices, strict=True)
    assert_allclose(ours.data, theirs.data, 1e-5 if ours.dtype == "f4" else 1e-13)


def assert_agree(ours, theirs, texts=MIXED, queries=QUERIES + LONG):
    assert_same_matrix(ours.fit_transform(texts), theirs.fit_transform(texts))
    assert list(ours.vocabulary_.items()) == list(theirs.vocabulary_.items())
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert_same_matrix(ours.transform(queries), theirs.transform(queries))
    for query in queries[:20]:
        assert ours.build_analyzer()(query) == theirs.build_analyzer()(query)


def pair(name, **options):
    return getattr(fastnb, name)(**options), getattr(text, name)(**options)


def initials(document):
    return [word[0] for word in document.split()]


@both
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ngram_range": (1, 3), "min_df": 2, "max_df": 0.4, "strip_accents": "ascii"},
        {"stop_words": "english", "max_features": 700, "ngram_range": (1, 2)},
        {"max_features": 150, "binary": True, "lowercase": False},
        {"max_features": 150, "dtype": np.float32, "min_df": 0.001, "max_df": 100},
        {"analyzer": "char", "ngram_range": (1, 4)},
        {"analyzer": "char_wb", "ngram_range": (2, 4), "preprocessor": str.upper},
        {"token_pattern": r"\S+", "ngram_range": (2, 2), "stop_words": ["of", "wé1"]},
        {"tokenizer": initials, "token_pattern": None, "strip_accents": "unicode"},
        {"strip_accents": str.title},
        {"analyzer": initials},
        {"vocabulary": {"wé2": 1, "absent": 2, "wé1": 0}},
    ],
    ids=",".join,
)
def test_matrices_match(name, options):
    assert_agree(*pair(name, **options))


@pytest.mark.parametrize("norm", ["l1", "l2", None])
@pytest.mark.parametrize("flag", ["use_idf", "smooth_idf", "sublinear_tf"])
def test_weights_match(norm, flag):
    ours, theirs = pair("TfidfVectorizer", norm=norm, **{flag: flag == "sublinear_tf"})
    assert_agree(ours, theirs)
    assert_same_matrix(ours.transform(QUERIES), ours.to_sklearn().transform(QUERIES))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, float, "f4"])
def test_dtypes_match(dtype):
    ours, theirs = pair("CountVectorizer", dtype=dtype)
    assert_agree(ours, theirs)
    assert through_file(ours).dtype == dtype


@both
@pytest.mark.parametrize("token", [len, lambda word: (word[-1], len(word))])
def test_tokens_need_not_be_strings(name, token):
    ours, theirs = pair(name, analyzer=lambda s: [*map(token, s.split())], min_df=2)
    assert_same_matrix(ours.fit_transform(MIXED), theirs.fit_transform(MIXED))
    assert ours.vocabulary_ == theirs.vocabulary_
    queries = ["x" * 999, *QUERIES]
    assert_same_matrix(copy.copy(ours).transform(queries), theirs.transform(queries))


@pytest.mark.parametrize("method", ["analyzer", "tokenizer", "preprocessor"])
def test_a_subclass_may_override_a_step(method):
    def subclass(base):
        def build(self):
            step = getattr(base, f"build_{method}")(self)
            return lambda document: step(document)[::-1][:9]

        return type("Own", (base,), {f"build_{method}": build})(ngram_range=(1, 2))

    assert_agree(subclass(TfidfVectorizer), subclass(text.TfidfVectorizer))


def encoded(texts):
    return [document.encode() for document in texts]


@pytest.mark.parametrize("options", [{}, {"token_pattern": r"\w+"}])
@pytest.mark.parametrize(
    "hold", [iter, np.array, pd.Series, pd.DataFrame, pl.Series, pa.array, encoded]
)
def test_every_container(hold, options, monkeypatch):
    monkeypatch.setattr("fastnb._text.analysis.BATCH_CHARACTERS", 3000)
    ours, theirs = pair("TfidfVectorizer", **options)
    assert_same_matrix(ours.fit_transform(hold(TEXTS)), theirs.fit_transform(TEXTS))
    assert_same_matrix(ours.transform(hold(LONG)), theirs.transform(LONG))


def test_files():
    files = map(io.BytesIO, encoded(TEXTS))
    ours = CountVectorizer(input="file").fit(files).set_params(input="content")
    assert_same_matrix(
        ours.transform(TEXTS), text.CountVectorizer().fit_transform(TEXTS)
    )


@both
def test_many_documents_on_any_threads(name):
    texts = corpus(6000)[0] * 5
    expected = getattr(text, name)(min_df=6).fit_transform(texts)
    for n_threads in 1, 3:
        ours = getattr(fastnb, name)(min_df=6, n_threads=n_threads)
        fitted = ours.fit_transform(texts)
        assert_same_matrix(fitted, expected)
        assert_array_equal(ours.transform(texts).data, fitted.data)


@pytest.mark.parametrize("n_words", [3000, 80_000])
def test_words_sort_as_pythons_strings(n_words, rng):
    letters = ["a", "b", "\0", "é", "\ud800", "\uffff", "😀"]
    starts = ["", "", "a" * 6, "a" * 14, "b" * 40]
    words = [
        starts[row[0] % 5] + "".join(letters[i % 7] for i in row[2 : 2 + row[1]])
        for row in rng.integers(0, 12, (n_words, 14)).tolist()
    ]
    ours = CountVectorizer(analyzer=list).fit([words])
    assert ours.get_feature_names_out().tolist() == sorted(set(words))


@both
@pytest.mark.parametrize("store", [through_file, through_pickle, copy.deepcopy])
def test_stored(name, store):
    ours = getattr(fastnb, name)(stop_words="english", dtype=np.float32).fit(MIXED)
    stored = store(ours)
    assert stored.get_params() == ours.get_params()
    assert json.dumps(stored.vocabulary_) == json.dumps(ours.vocabulary_)
    assert_same_matrix(stored.transform(LONG), ours.transform(LONG))
    assert_same_matrix(stored.transform(LONG), stored.to_sklearn().transform(LONG))


def test_scikit_learn_is_needed_only_to_fetch_its_stop_words(tmp_path, run_python):
    path = tmp_path / "words.fnb"
    TfidfVectorizer(stop_words="english", ngram_range=(2, 2)).fit(["cat dog"]).save(
        path
    )
    code = f"""
        import sys
        sys.modules["sklearn"] = None
        import fastnb
        print(fastnb.load({str(path)!r}).transform(["cat and dog"]).sum())
        print(fastnb.CountVectorizer().fit_transform(["cat and dog"]).sum())
        try:
            fastnb.CountVectorizer(stop_words="english").fit(["cat"])
        except ImportError as error:
            print("scikit-learn" in str(error))
    """
    assert run_python(code).split() == ["1.0", "3", "True"]


@pytest.mark.parametrize("order", [("idf_", "vocabulary_"), ("vocabulary_", "idf_")])
def test_fitted_attributes_can_be_assigned(order):
    theirs, ours = text.TfidfVectorizer().fit(TEXTS), TfidfVectorizer()
    for name in order:
        with pytest.raises(ValueError, match="not fitted"):
            ours.transform(QUERIES)
        setattr(ours, name, getattr(theirs, name))
    assert_same_matrix(through_file(ours).transform(QUERIES), theirs.transform(QUERIES))
    with pytest.raises(TypeError, match="read-only"):
        ours.vocabulary_["new"] = 0
    ours.vocabulary_ = {"new": 0}
    with pytest.raises(ValueError, match="idf_"):
        ours.transform(QUERIES)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, ["ab", None], "missing"),
        ({}, pd.Series(["ab", np.nan]), "missing"),
        ({}, ["ab", 7], "not int"),
        ({}, [], "empty vocabulary"),
        ({"min_df": 2}, ["ab", "cd"], "no terms remain"),
        ({"min_df": 2, "max_df": 1}, ["ab", "cd"], "max_df corresponds"),
        ({"max_features": 0}, ["ab"], "max_features"),
        ({"norm": "max"}, ["ab"], "norm"),
        ({"stop_words": "french"}, ["ab"], "stop_words"),
        ({"token_pattern": None}, ["ab"], "token_pattern"),
    ],
)
def test_bad_input_changes_nothing(options, X, message):
    ours = TfidfVectorizer().fit(["to be"])
    with pytest.raises((TypeError, ValueError), match=message):
        ours.set_params(**options).fit_transform(X)
    assert ours.vocabulary_ == {"be": 0, "to": 1}


def test_stop_words_that_cannot_match_warn():
    with pytest.warns(FastNBWarning, match=r"\['ll', 'you'\]"):
        CountVectorizer(stop_words=["you'll"]).fit(["to be"])


def test_a_file_holds_no_code():
    with pytest.raises(TypeError, match="this analyzer"):
        CountVectorizer(analyzer=initials).fit(TEXTS).save(io.BytesIO())


@pytest.mark.once
@pytest.mark.parametrize("texts", [["to be", "", "be be or"], []])
def test_a_matrix_is_as_scipy_would_construct_it(texts):
    ours = fastnb.CountVectorizer().fit(["to be or"]).transform(texts)
    theirs = type(ours)((ours.data, ours.indices, ours.indptr), shape=(len(texts), 3))
    assert theirs.has_sorted_indices
    np.testing.assert_equal(vars(ours), vars(theirs))
    assert ours.indptr.dtype == ours.indices.dtype == theirs.indices.dtype
