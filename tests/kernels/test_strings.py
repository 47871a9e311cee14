"""The dictionary and the string columns, against Python's dict."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastnb._kernels.dictionary import Dictionary, from_arrays
from fastnb._kernels.edits import Edits
from fastnb._kernels.strings import encode_strings, read_strings

RNG = np.random.default_rng(0)
KEYS = list(
    dict.fromkeys(
        "".join("ab\0é€😀"[i] for i in RNG.integers(0, RNG.integers(1, 7), length))
        for length in [*RNG.integers(0, 40, 5000), 300]
    )
)
COLUMN = [KEYS[i] if i % 9 else None for i in RNG.integers(0, len(KEYS), 50_000)]
HOLDERS = {
    "list": list,
    "view": read_strings,
    "strided objects": lambda column: np.array(column[::-1], object)[::-1],
    "NaN": lambda column: [np.nan if s is None else s for s in column],
    "pandas": pd.Series,
    "pandas NA": lambda column: pd.Series(column, dtype="string[python]"),
    "polars": pl.Series,
    "polars category": lambda column: pl.Series(column, dtype=pl.Categorical),
    "utf8": lambda column: pa.array(["x", None, "y", *column])[3:],
    "large_utf8": lambda column: pa.array(column, pa.large_string()),
    "utf8_view": lambda column: pa.array(["x", *column], pa.string_view())[1:],
    "dictionary": lambda column: pa.array(column).dictionary_encode(),
    "int16 dictionary": lambda column: (
        pa.array(column).dictionary_encode().cast(pa.dictionary("int16", "string"))
    ),
    "chunks": lambda column: pa.chunked_array([column[:300], [], column[300:]]),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_codes_follow_first_sight(hold):
    ids = {}
    expected = np.array(
        [-1 if s is None else ids.setdefault(s, len(ids)) for s in COLUMN]
    )
    column, dictionary = hold(COLUMN), Dictionary()
    np.testing.assert_array_equal(encode_strings(column, dictionary, True), expected)
    assert dictionary.keys() == list(ids)
    dictionary = Dictionary(list(ids)[:100])
    expected[expected >= 100] = -2
    np.testing.assert_array_equal(encode_strings(column, dictionary), expected)
    assert dictionary.keys() == list(ids)[:100]


def test_fixed_width_masked_and_null_columns():
    dictionary = Dictionary(["é", "", "abc"])
    column = np.array(["abc", "", "é", "z"])
    assert encode_strings(column, dictionary).tolist() == [2, 1, 0, -2]
    masked = np.ma.array(column, mask=[1, 0, 0, 0])
    assert encode_strings(masked, dictionary).tolist() == [-1, 1, 0, -2]
    assert encode_strings(pa.nulls(2), dictionary).tolist() == [-1, -1]


@pytest.mark.parametrize("column", [["new", 1], pa.array([1]), np.ones(2)])
def test_other_values_leave_the_dictionary_alone(column):
    dictionary = Dictionary(["old"])
    with pytest.raises(TypeError, match="Expected"):
        encode_strings(column, dictionary, True)
    assert dictionary.keys() == ["old"]


def test_malformed_arrow_offsets_are_refused():
    offsets = np.array([0, 1, 2], np.int32)
    column = pa.StringArray.from_buffers(2, pa.py_buffer(offsets), pa.py_buffer(b"ab"))
    offsets[1] = 10**9
    with pytest.raises(ValueError, match="malformed"):
        encode_strings(column, Dictionary())


def test_pickle_copy_and_merge_keep_ids():
    dictionary = Dictionary([*KEYS, "\ud800"])
    assert pickle.loads(pickle.dumps(dictionary)).keys() == [*KEYS, "\ud800"]
    other, copy = Dictionary(["new", KEYS[7]]), dictionary.copy()
    edits = Edits(True)
    assert edits.extend(copy, other)[1].tolist() == [len(KEYS) + 1, 7]
    assert copy.find("new") == -1
    edits.commit()
    assert (copy.find("new"), dictionary.find("new")) == (len(KEYS) + 1, -1)


@pytest.mark.parametrize(
    "offsets", [[], [0, 3], [1, 2], [0, 9, 2], [0, 1, 2], [0.0, 2]]
)
def test_bad_arrays_are_refused(offsets):
    with pytest.raises(ValueError, match="A dictionary"):
        from_arrays(np.frombuffer(b"aa", np.uint8), np.array(offsets))
