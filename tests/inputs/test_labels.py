"""Labels of every kind get the classes and codes that np.unique gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from subjects import every_subject

from fastnb import GaussianNB
from fastnb._inputs.labels import encode_labels

PICKS = np.random.default_rng(0).integers(0, 5, 70_000)
WORDS = np.array(["spam", "", "żółć", "a label longer than sixteen bytes", "ham"])[
    PICKS
]
LABELS = {
    **{
        dtype: PICKS.astype(dtype)
        for dtype in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 g >i4 >f8 M8[D] m8[s]".split()  # noqa: SIM905
    },
    "negative": PICKS * 3 - 7,
    "years": PICKS + 2050,
    "far apart": PICKS * 10**17,
    "one outlier": np.append(PICKS, 10**6),
    "huge unsigned": np.array([1, 2**64 - 1, 0], "u8"),
    "extremes": np.array([0, -(2**63), 2**63 - 1]),
    "signed zeros": np.array([0.0, -0.0, 1e18]),
    "strided": PICKS[::-3],
    "many": np.arange(50_000)[::-1],
    "empty": PICKS[:0],
    "list": PICKS.tolist(),
    "range": range(5),
    "unmasked": np.ma.array(PICKS),
    "U": WORDS,
    "sorted U": np.sort(WORDS),
    "swapped U": WORDS.astype(">U40"),
    "StringDType": WORDS.astype("T"),
    "objects": WORDS.astype(object),
    "str list": WORDS.tolist(),
    "surrogates": ["\ud800", "\U00010000", "\ud800\udc00", "a", "a\0"],
    "mixed list": ["a", 1],
    "pandas": pd.Series(PICKS),
    "pandas index": pd.Index(WORDS),
    "pandas nullable": pd.Series(PICKS, dtype="Int64"),
    "pandas str": pd.Series(WORDS, dtype="string[pyarrow]"),
    "pandas python str": pd.Series(WORDS, dtype="string[python]"),
    "pandas arrow int": pd.Series(PICKS, dtype="int64[pyarrow]"),
    "pandas category": pd.Series(pd.Categorical(PICKS, [4, 9, 3, 2, 1, 0])),
    "pandas str category": pd.Categorical(WORDS),
    "polars": pl.Series(PICKS),
    "polars bool": pl.Series(PICKS > 1),
    "polars str": pl.Series(WORDS),
    "polars category": pl.Series(WORDS).cast(pl.Categorical),
    "arrow": pa.array(PICKS),
    "arrow chunks": pa.chunked_array([WORDS[:7], WORDS[7:]]),
}


@pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)
def test_labels_match_numpy(y):
    expected, inverse = np.unique(np.asarray(y), return_inverse=True)
    if isinstance(y, pl.Series) and expected.dtype.kind == "U":
        expected = expected.astype(object)
    classes, codes = encode_labels(y)
    np.testing.assert_array_equal(classes, expected, strict=True)
    np.testing.assert_array_equal(codes, inverse.astype(np.int32), strict=True)
    assert not len(inverse) or counted(y, classes) == np.bincount(inverse).tolist()


def test_numbers_held_as_objects_are_numbers():
    classes, codes = encode_labels(np.array([3, 1, 3], object))
    assert (classes.tolist(), codes.tolist()) == ([1, 3], [1, 0, 1])


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame, pl.DataFrame, pa.table])
def test_one_column_warns(wrap):
    y = wrap([["b"], ["a"]] if wrap is np.array else {"y": ["b", "a"]})
    with pytest.warns(DataConversionWarning, match="column-vector y"):
        assert encode_labels(y)[1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "the target y is None"),
        ([0.5, 1], "Unknown label type: continuous"),
        ([0.0] * 2000 + [0.5], "Unknown label type: continuous"),
        (np.array(["a", 1], object), "Unknown label type"),
        ([1, np.inf], "infinity"),
        ([1j], "Complex data not supported"),
        (np.zeros((2, 2)), "1d array"),
        (pd.DataFrame({"a": [1], "b": [1]}), "1d array"),
        ("ab", "1d array"),
        ([1, np.nan], "NaN"),
        ([1, None], "missing"),
        (["a", np.nan], "missing"),
        ([np.nan, "a"], "missing"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing"),
        (np.array(["2020", "NaT"], "M8[Y]"), "missing"),
        (pd.Series(["a", None]), "missing"),
        (pd.Series([True, None], dtype="boolean"), "missing"),
        (pd.Series(["a", None], dtype="category"), "missing"),
        (pl.Series([1, None]), "missing"),
        (pl.Series(["a", None]), "missing"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


def test_sparse_labels_are_refused():
    with pytest.raises(TypeError, match="Sparse"):
        encode_labels(sparse.csr_array([[1], [0]]))


def test_recoding_places_labels_among_more_classes():
    assert counted([5.0, 1.0], np.array([0, 1, 5])) == [0, 1, 1]
    assert counted(["c"], np.array(["a", "c"], object)) == [0, 1]


@pytest.mark.parametrize(
    ("y", "named"), [([1, 1, 7], "7"), (["1"], "'1'"), (pd.Series(["1"]), "'1'")]
)
def test_recoding_names_unknown_labels(y, named):
    with pytest.raises(ValueError, match=rf"(?=.*\[{named}\]).*\[0 1\]"):
        counted(y, np.array([0, 1]))


@pytest.mark.once
@every_subject
def test_float_labels_do_not_join_large_integer_classes(subject, rng):
    classes = [1, 2**53, 2**53 + 1]
    model = subject.new().fit(*subject.batch(rng, classes * 4))
    model.partial_fit(*subject.batch(rng, [1.0, 1.0]))
    assert model.classes_.tolist() == classes
    assert model.class_count_.tolist() == [6, 4, 4]
    model.partial_fit(*subject.batch(rng, [2**53 + 1]))
    model = model.merge(subject.new().fit(*subject.batch(rng, [1.0] * 4)))
    assert model.classes_.tolist() == classes
    assert model.class_count_.tolist() == [10, 4, 5]


def counted(y, classes):
    model = GaussianNB().partial_fit(np.zeros((len(y), 1)), y, classes)
    return model.class_count_.tolist()
