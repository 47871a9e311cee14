"""Numeric input: arrays, lists, sparse matrices and frames, as views for kernels."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from fastnb._inputs.columns import DATES, DURATIONS, MIXED, STRINGS, read_series
from fastnb._inputs.frames import as_frame, is_masked, offers, polars_kinds
from fastnb._kernels import simd
from fastnb._kernels.arrow_numbers import number_columns
from fastnb._kernels.problems import report
from fastnb._kernels.rows import Problem, Rows
from fastnb._kernels.small import rising_columns
from fastnb._typing import Array

# Below both, one copy of a frame costs less than asking it for each column.
_SHORT_FRAME_ROWS = 8192
_SMALL_FRAME_CELLS = 2**22
# Below this, even a copy as objects does.
_TINY_FRAME_CELLS = 2000


def read_matrix(X: Any) -> tuple[Rows, list[Any] | None]:
    """Return a view of ``X``, which must not be empty, and any column names."""
    names = None
    sparse = sys.modules.get("scipy.sparse")
    if isinstance(X, np.ndarray | list | tuple):
        rows = _read_array(X)
    elif sparse and sparse.issparse(X):
        rows = _read_sparse(X)
    else:
        rows, names = _read_other(X)
    for count, what in (rows.n_rows, "sample"), (rows.n_columns, "feature"):
        if count == 0:
            raise ValueError(
                f"Found array with 0 {what}(s) (shape={(rows.n_rows, rows.n_columns)}) "
                "while a minimum of 1 is required."
            )
    return rows, names


def as_numbers(values: Any) -> Array:
    """Return an array of a real dtype, without a copy if ``values`` is one already."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return values
    if is_masked(values):
        raise ValueError(
            "X has masked cells. fastnb.NaiveBayes accepts them as missing values."
        )
    array = np.asarray(values)
    kind = array.dtype.kind
    if kind in "fiub":
        return array
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind != "O":
        raise ValueError(
            f"X must hold numbers, not {array.dtype}. fastnb.NaiveBayes takes "
            "strings and dates."
        )
    try:
        return array.astype(np.float64)
    except ValueError as error:
        raise ValueError(f"{error}. fastnb.NaiveBayes takes strings.") from None
    except TypeError:
        pandas = sys.modules.get("pandas")
        if pandas and pandas.isna(array).any():
            report(Problem.MISSING)
        raise


def compact(rows: simd.Sparse) -> tuple[Array, simd.Sparse]:
    """Return the columns that hold entries, and a view of those columns alone."""
    columns, indices = rising_columns(rows.indices, rows.n_values) or np.unique(
        rows.indices[: rows.n_values], return_inverse=True
    )
    if len(columns) and not 0 <= columns[0] <= columns[-1] < rows.n_columns:
        report(Problem.MALFORMED)
    view = simd.Sparse(rows.data, indices, rows.indptr, rows.n_rows, len(columns))
    return columns, view


def _check_dimensions(ndim: int) -> None:
    if ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {ndim}D array instead. Reshape your data to have "
            "a row for each sample and a column for each feature."
        )


def _read_array(X: Any) -> Rows:
    array = as_numbers(X)
    _check_dimensions(array.ndim)
    return simd.Dense(array)


def _read_sparse(X: Any) -> Rows:
    _check_dimensions(X.ndim)
    if X.format == "csr":
        return simd.Sparse(as_numbers(X.data), X.indices, X.indptr, *X.shape)
    if X.format == "csc":
        return simd.Scattered(as_numbers(X.data), X.indices, X.indptr, X.shape, True)
    if X.format == "coo":
        return simd.Scattered(as_numbers(X.data), X.row, X.col, X.shape, False)
    # SciPy's conversions trust the structure that they are given.
    if X.format == "bsr":
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format()
    elif X.format == "dia":
        X = type(X)((X.data, X.offsets), shape=X.shape)
    elif X.format == "lil":
        lengths = list(map(len, X.rows))
        if len(lengths) != X.shape[0] or lengths != list(map(len, X.data)):
            report(Problem.MALFORMED)
    return _read_sparse(X.tocoo() if X.format == "dok" else X.tocsr())


def _read_other(X: Any) -> tuple[Rows, list[Any] | None]:
    # For each column, narwhals would take longer than the kernels do on a short frame.
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(X, pandas.DataFrame):
        return _read_pandas(X), X.columns.tolist()
    if polars and isinstance(X, polars.DataFrame):
        kinds = set(polars_kinds(X))
        if "O" in kinds:
            return _read_series(as_frame(X)), X.columns
        return _read_polars(X, "b" in kinds), X.columns
    if (frame := as_frame(X)) is not None:
        return _read_series(frame), frame.columns
    return _read_array(X), None


def read_numbers(source: Any, has_booleans: bool) -> Rows:
    """View an array, or a frame of pandas or polars, known to hold plain numbers."""
    if isinstance(source, np.ndarray):
        return simd.Dense(source)
    if offers(source, "iloc"):
        return _read_pandas(source)
    return _read_polars(source, has_booleans)


def _read_polars(frame: Any, has_booleans: bool) -> Rows:
    n_rows, n_columns = frame.shape
    if n_columns > 100 and n_rows < 1000 and not has_booleans:
        return _read_array(frame.to_numpy())
    # Exporting a frame can rearrange its chunks, so another thread must not share it.
    if n_rows and n_columns and frame.n_chunks() == 1:
        columns = number_columns(frame.clone())
        if columns is not None:
            return simd.Dense(columns)
    return _read_columns(frame.get_columns())


def _read_columns(columns: Iterable[Any]) -> Rows:
    return simd.Dense([as_numbers(column.to_numpy()) for column in columns])


def _read_series(frame: Any) -> Rows:
    """Read a narwhals frame as a table's columns are, whatever dtypes hold them."""
    columns = []
    for series in frame.iter_columns():
        column = read_series(series.name, series)
        if column.holds in (DATES, DURATIONS):
            raise ValueError(
                f"X must hold numbers, but column {series.name!r} holds "
                f"{column.holds}. fastnb.NaiveBayes takes strings and dates."
            )
        is_text = column.holds in (STRINGS, MIXED)
        columns.append(as_numbers(series.to_numpy()) if is_text else column.numbers())
    return simd.Dense(columns)


def _read_pandas(frame: Any) -> Rows:
    n_rows, n_columns = frame.shape
    # In pandas 3.0, DataFrame.sparse.from_spmatrix calls a float matrix's zeros NaN.
    nan_is_zero = sys.modules["pandas"].__version__.startswith("3.0.")
    if nan_is_zero and _is_sparse(set(frame.dtypes), True):
        return _read_sparse_columns(frame)
    if n_rows * n_columns < _TINY_FRAME_CELLS:
        return _read_array(frame.to_numpy())
    head = frame.iloc[:1]
    first = head.to_numpy()
    short = n_rows < _SHORT_FRAME_ROWS and n_rows * n_columns < _SMALL_FRAME_CELLS
    if first.dtype != object and (short or np.may_share_memory(first, head.to_numpy())):
        return _read_array(frame.to_numpy())  # a small copy, or none of a single block
    dtypes = set(frame.dtypes)
    if _is_sparse(dtypes, False):
        return _read_sparse_columns(frame)
    if short and all(isinstance(d, np.dtype) and d.kind in "fiub" for d in dtypes):
        return _read_array(frame.to_numpy(np.float64))  # booleans beside numbers
    return _read_columns(column for _, column in frame.items())


def _is_sparse(dtypes: set[Any], nan_is_zero: bool) -> bool:
    fills = [getattr(dtype, "fill_value", None) for dtype in dtypes]
    is_zero = (
        isinstance(f, Real | np.bool_) and (f == 0 or (nan_is_zero and f != f))
        for f in fills
    )
    return bool(fills) and all(is_zero)


def _read_sparse_columns(frame: Any) -> Rows:
    """View pandas's sparse columns as one CSC matrix, whatever their dtypes."""
    columns = [column.array for _, column in frame.items()]
    values = np.concatenate([as_numbers(own.sp_values) for own in columns])
    rows = np.concatenate([own.sp_index.to_int_index().indices for own in columns])
    starts = np.cumsum([0, *(len(own.sp_values) for own in columns)])
    return simd.Scattered(values, rows, starts, (len(columns[0]), len(columns)), True)
