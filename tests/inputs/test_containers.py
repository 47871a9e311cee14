"""Any container gives what the plain form of the same data gives.

``make test-oldest`` runs these on the oldest pandas, polars and pyarrow too.
"""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastnb import GaussianNB, MultinomialNB, NaiveBayes, evaluate

pytestmark = pytest.mark.once

X, Y = np.array([[0.0], [1], [5], [6]]), [0, 0, 1, 1]


def dictionary(values):
    return pa.chunked_array([pa.array(values).dictionary_encode()])


@pytest.mark.parametrize(
    "hold",
    [
        dictionary,
        lambda values: dictionary(values).chunk(0),
        lambda values: pd.Series(pd.arrays.ArrowExtensionArray(dictionary(values))),
    ],
    ids=["chunked", "array", "pandas"],
)
@pytest.mark.parametrize("cells", [[10, 20, None, 10], [1.0, 2.0, None, 1.0]])
def test_a_null_in_an_arrow_dictionary_is_missing(hold, cells):
    with pytest.raises(ValueError, match="missing"):
        GaussianNB().fit(X, hold(cells))
    with pytest.raises((ValueError, TypeError), match=r"NaN|NAType"):
        GaussianNB().fit(X, Y, hold(cells))
    make = pd.DataFrame if isinstance(hold(cells), pd.Series) else pa.table
    with pytest.raises(ValueError, match="NaN"):
        GaussianNB().fit(make({"c": hold(cells)}), Y)
    model = NaiveBayes(distributions="categorical").fit(make({"c": hold(cells)}), Y)
    expected = NaiveBayes(distributions="categorical").fit({"c": cells}, Y)
    assert model.tables()["c"].to_dict() == expected.tables()["c"].to_dict()


def test_stringdtype_labels():
    y = np.array(["b", "b", "c", "c"], "T")
    model = GaussianNB().partial_fit(X, y, classes=["a", "b", "c"]).partial_fit(X, y)
    assert model.class_count_.tolist() == [0, 4, 4]
    table = NaiveBayes().fit(X, y).partial_fit(X, ["a"] * 4)
    assert table.merge(NaiveBayes().fit(X, y)).class_count_.tolist() == [4, 4, 4]
    assert evaluate(GaussianNB(), X, y, cv=2).best_model.score(X, y) == 1


@pytest.mark.parametrize("word", ["nnz", "columns", "_mask", "tocsr", "to_pylist"])
def test_a_pandas_label_is_not_taken_for_an_attribute(word):
    index = [word, "b", "c", "d"]
    frame = pd.DataFrame({word: X[:, 0]}, index)
    for Model in GaussianNB, NaiveBayes:
        model = Model().fit(frame, pd.Series(Y, index), pd.Series([1] * 4, index))
        assert model.predict_one(frame.iloc[3]) == 1


def test_bytes_labels_in_a_frame():
    frame = pd.DataFrame({"x": X[:, 0], "y": [b"no", b"no", b"yes", b"yes"]})
    assert NaiveBayes().fit(frame, "y").predict(frame).tolist() == frame["y"].tolist()


def test_a_column_with_no_name():
    frame = pd.DataFrame(np.c_[X, X, Y], columns=["x", np.nan, "y"])
    with pytest.raises(ValueError, match="name is missing"):
        NaiveBayes().fit(frame, "y")
    assert NaiveBayes().fit(frame[["x", "y"]], "y").predict(frame).tolist() == Y


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["z", "u", "v"])])
def test_polars_categories(dtype):
    frame = pl.DataFrame({"c": pl.Series([None, "u", "v", "v"], dtype=dtype)})
    model, expected = (NaiveBayes().fit(X, Y) for X in (frame, {"c": [None, *"uvv"]}))
    assert_allclose(model.predict_proba(frame), expected.predict_proba(frame))
    assert GaussianNB().fit(X[1:], frame["c"][1:]).classes_.tolist() == ["u", "v"]


@pytest.mark.parametrize("width", [1, 150])
def test_the_width_of_a_polars_frame_changes_no_meaning(width):
    frame = pl.DataFrame(np.tile(X, width))
    with pytest.raises(ValueError, match="holds dates"):
        GaussianNB().fit(frame.with_columns(day=datetime.date(2020, 1, 1)), Y)
    wide = frame.cast(getattr(pl, "Int128", pl.Int64))
    assert_allclose(GaussianNB().fit(wide, Y).theta_[:, -1], [0.5, 5.5])


@pytest.mark.parametrize("n_rows", [10, 20_000])
@pytest.mark.filterwarnings("ignore:Allowing arbitrary scalar")  # within pandas 2
def test_sparse_pandas_frames(n_rows, rng):
    values, y = rng.integers(0, 2, (n_rows, 3)), np.arange(n_rows) % 2
    mixed = pd.DataFrame(values).astype(
        {0: pd.SparseDtype(bool), 1: pd.SparseDtype(int), 2: pd.SparseDtype(float, 0)}
    )
    floats = pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(1.0 * values))
    expected = MultinomialNB().fit(values, y).feature_count_
    for frame in mixed, floats:
        assert_allclose(MultinomialNB().fit(frame, y).feature_count_, expected)


@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
def test_a_lazy_frame_is_named(Model):
    with pytest.raises(TypeError, match="lazy frame"):
        Model().fit(pl.LazyFrame({"x": X[:, 0]}), Y)


@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
def test_a_duckdb_relation_is_read_through_arrow(Model):
    duckdb = pytest.importorskip("duckdb")
    relation = duckdb.sql("from (values (0.0, 0), (1, 0), (5, 1), (6, 1)) t(x, y)")
    with pytest.warns(UserWarning, match="column-vector"):
        model = Model().fit(relation.select("x"), relation.select("y"))
    assert model.predict(relation.select("x")).tolist() == Y
