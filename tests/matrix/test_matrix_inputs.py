"""The matrix models, on every form of input, give scikit-learn's answer."""

import io
import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import (
    MODELS,
    assert_close,
    assert_same,
    counts,
    each,
    snapshot,
)
from scipy import sparse
from sklearn import datasets
from twins import frame, names, theirs

from fastnb import GaussianNB


def unaligned(X):
    view = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    view[:] = X
    return view


def record_field(X):
    """Strides that are no multiple of the item size."""
    records = np.zeros(X.shape, [("value", X.dtype), ("flag", "u1")])
    records["value"] = X
    return records["value"]


def read_only(X):
    return np.lib.stride_tricks.as_strided(X, writeable=False)


def memory_mapped(X):
    with tempfile.TemporaryFile() as file:
        file.write(X.tobytes())
        file.flush()
        return np.memmap(file, X.dtype, "r", shape=X.shape)


def with_indices(matrix, indices, indptr):
    matrix.indices = matrix.indices.astype(indices)
    matrix.indptr = matrix.indptr.astype(indptr)
    return matrix


def unsorted(M):
    lines = np.repeat(np.arange(len(M.indptr) - 1), np.diff(M.indptr))
    order = np.lexsort((-M.indices, lines))
    return type(M)((M.data[order], M.indices[order], M.indptr), M.shape)


def duplicated(M):
    """Each value as two entries, of which only the sum means anything."""
    data = np.outer(M.data, [0.25, 0.75]).ravel()
    return type(M)((data, M.indices.repeat(2), M.indptr * 2), M.shape)


def explicit_zeros(X):
    matrix = sparse.csr_array(X + 1)
    matrix.data -= 1
    return matrix


def strided_parts(M):
    M.data, M.indices = M.data.repeat(2)[::2], M.indices.repeat(2)[::2]
    return M


def polars_frame(X):
    return pl.DataFrame(X, schema=names(X), orient="row")


DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "g", "O"]
LAYOUTS = {
    "list": np.ndarray.tolist,
    "tuples": lambda X: tuple(map(tuple, X.astype(int).tolist())),
    "list of arrays": list,
    "F": np.asfortranarray,
    "F int16": lambda X: np.asfortranarray(X, "i2"),
    "strided": lambda X: X.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "row-strided": lambda X: np.hstack([X, X + 1])[:, : X.shape[1]],
    "negative strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "record field": record_field,
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "byte-swapped int": lambda X: X.astype(np.dtype("i4").newbyteorder()),
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "masked, no cell": np.ma.masked_array,
    "pandas": frame,
    "pandas mixed": lambda X: frame(X).astype({"x0": "i1", "x1": "f4", "x2": "u8"}),
    "pandas nullable": lambda X: frame(X).astype("Int64"),
    "pandas arrow": lambda X: frame(X).astype("double[pyarrow]"),
    "pandas unnamed": pd.DataFrame,
    "pandas read": lambda X: pd.read_csv(io.StringIO(frame(X).to_csv(index=False))),
    "polars": polars_frame,
    "polars mixed": lambda X: polars_frame(X).cast({"x0": pl.Int8, "x1": pl.Float32}),
    "polars chunked": lambda X: pl.concat(
        [polars_frame(X[:9]), polars_frame(X[9:])], rechunk=False
    ),
} | {dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in DTYPES}
SPARSE = {
    "csr int64": lambda X: with_indices(sparse.csr_array(X), "i8", "i8"),
    "csc int64": lambda X: with_indices(sparse.csc_array(X), "i8", "i8"),
    "csr mixed indices": lambda X: with_indices(sparse.csr_array(X), "i4", "i8"),
    "csr unsorted": lambda X: unsorted(sparse.csr_array(X)),
    "csc unsorted": lambda X: unsorted(sparse.csc_array(X)),
    "csr duplicates": lambda X: duplicated(sparse.csr_array(X)),
    "csr unsorted duplicates": lambda X: unsorted(duplicated(sparse.csr_array(X))),
    "csc duplicates": lambda X: duplicated(sparse.csc_array(X)),
    "coo duplicates": lambda X: duplicated(sparse.csr_array(X)).tocoo(),
    "csr explicit zeros": explicit_zeros,
    "csr strided parts": lambda X: strided_parts(sparse.csr_array(X)),
}
SPARSE |= {
    f"{form}_{kind}": getattr(sparse, f"{form}_{kind}")
    for form in ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]
    for kind in ["array", "matrix"]
}
SPARSE |= {
    f"csr {dtype}": lambda X, dtype=dtype: sparse.csr_array(X.astype(dtype))
    for dtype in ["u1", "i4", "i8", "f4", "g"]
}


def contents(X):
    return pickle.dumps(X.to_numpy() if hasattr(X, "columns") else X)


def check(Model, given, X, y, weight=None):
    """Fit and predict from ``given``; scikit-learn gets ``X``, its clean float64."""
    before = contents(given)
    actual = snapshot(Model().fit(given, y, weight), given)
    expected = snapshot(theirs(Model).fit(X, y, weight), X)
    actual.pop("feature_names_in_", None)
    narrow = Model is GaussianNB and getattr(given, "dtype", None) in ("f2", "f4")
    assert_same(actual, expected, 1e-5 if narrow else 1e-9)
    assert contents(given) == before


@each(MODELS)
@pytest.mark.parametrize("form", LAYOUTS | SPARSE)
@pytest.mark.filterwarnings("ignore:Constructing a DIA matrix")
def test_values(Model, form, rng):
    X, y = counts(rng)
    X[[0, 40, -1]] = 0
    given = (LAYOUTS | SPARSE)[form](X)
    check(Model, given, X, y)
    check(Model, given, X, y, rng.uniform(0.5, 2, len(y)))


@each(MODELS)
def test_values_in_many_blocks(Model, rng):
    """Large inputs are cut into tasks, and large frames are read column by column."""
    X, y = counts(rng, 17_003, 13, 5)
    X[-1] = 9  # a category that the first rows do not show
    expected = theirs(Model).fit(X, y).predict_joint_log_proba(X)
    for form, convert in (LAYOUTS | SPARSE).items():
        if not form.startswith(("lil", "dok", "dia", "list", "tuples")):
            given = convert(X)
            actual = Model().fit(given, y).predict_joint_log_proba(given)
            assert_close(actual, expected, 1e-6 if actual.dtype == "f4" else 1e-9, form)


@each(MODELS)
@pytest.mark.parametrize("form", ["f4", "list", "pandas arrow", "i1", "strided", "g"])
def test_weights_in_any_form(Model, form, rng):
    X, y = counts(rng)
    weight = rng.integers(1, 4, len(y)).astype(float)
    given = np.array(LAYOUTS[form](weight[:, None]), copy=None)[:, 0]
    expected = snapshot(theirs(Model).fit(X, y, weight), X)
    for weights in given, given.tolist(), pd.Series(given, index=np.arange(90)[::-1]):
        assert_same(snapshot(Model().fit(X, y, weights), X), expected)


@each(MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, frame, polars_frame])
def test_booleans(Model, form, rng):
    X, y = counts(rng)
    check(Model, form(X > 0), (X > 0).astype(float), y)


@each(MODELS)
def test_broadcast(Model, rng):
    X, y = counts(rng)
    columns = np.broadcast_to(X[:, :1], X.shape)
    check(Model, columns, columns.copy(), y)
    rows = np.broadcast_to(X[0], X.shape)
    assert_same(
        snapshot(Model().fit(X, y), rows), snapshot(theirs(Model).fit(X, y), rows)
    )


@pytest.mark.once
@each(MODELS)
@pytest.mark.parametrize("form", ["list", "u1", "i8", "f4", "f8", "pandas", "polars"])
def test_attributes_and_results_have_the_same_types(Model, form, rng):
    X, y = counts(rng)
    X = LAYOUTS[form](X)
    ours, expected = Model().fit(X, y), theirs(Model).fit(X, y)
    for name, value in vars(expected).items():
        assert isinstance(getattr(ours, name), type(value)), name
    dtypes = [
        {name: value.dtype for name, value in snapshot(model, X).items()}
        for model in (ours, expected)
    ]
    assert dtypes[0] == dtypes[1]


@each(MODELS)
def test_one_class(Model, rng):
    check(Model, *[counts(rng)[0]] * 2, np.full(90, 5))


@each(MODELS)
def test_digits(Model):
    X, y = datasets.load_digits(return_X_y=True)
    check(Model, X, X, y)
    weight = 1 + y % 3
    expected = theirs(Model).fit(X, y).score(X, y, weight)
    assert Model().fit(X, y).score(X, y, weight) == pytest.approx(expected)


@pytest.mark.once
@each(MODELS)
@pytest.mark.parametrize("form", [frame, polars_frame])
def test_feature_names(Model, form, rng):
    X, y = counts(rng)
    model = Model().fit(form(X), y)
    assert model.feature_names_in_.tolist() == names(X)
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(form(X))
