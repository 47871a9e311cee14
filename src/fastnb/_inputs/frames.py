"""Telling apart the containers that users hold, without importing their libraries."""

from __future__ import annotations

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from fastnb._typing import Array

# The polars dtypes that NumPy has too, and their kinds there.
POLARS_KINDS = {"Boolean": "b", "Float32": "f", "Float64": "f"} | {
    f"{sign}Int{bits}": "i" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def offers(value: Any, attribute: str) -> bool:
    """As ``hasattr``, which in pandas would also find a column or a row's label."""
    return hasattr(type(value), attribute)


def polars_kinds(frame: Any) -> list[str]:
    """Return NumPy's kind of each column of a polars frame, or "O" if it has none."""
    types = list(map(type, frame.dtypes))
    kinds = {own: POLARS_KINDS.get(own.__name__, "O") for own in set(types)}
    return list(map(kinds.__getitem__, types))


def is_masked(values: Any) -> bool:
    return offers(values, "recordmask") and bool(np.ma.is_masked(values))


def as_frame(data: Any) -> Any:
    """Return a data frame as narwhals's, or None for anything else."""
    import narwhals as nw

    pyarrow = sys.modules.get("pyarrow")
    if pyarrow and isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.table(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame
    is_lazy = isinstance(frame, nw.LazyFrame)
    if offers(data, "__arrow_c_stream__") and (
        is_lazy or not offers(data, "__array__")
    ):
        return nw.from_arrow(data, backend="pyarrow")  # such as a DuckDB relation
    if is_lazy:
        raise TypeError(
            "X is a lazy frame. Collect it first, learn from it in batches, or for "
            "Dask use fastnb.dask."
        )
    return None


def pandas_array(frame: Any, position: int) -> Any:
    """Return the array that holds a pandas frame's column. It must not be changed."""
    # pandas's own way is ten times as quick as making a series, but it is not public.
    if offers(frame, "_get_column_array"):
        return frame._get_column_array(position)
    return frame.iloc[:, position].array


def decoded(values: Any) -> Any:
    """Return an Arrow dictionary's plain values. NumPy would fill in its nulls."""
    if (pyarrow := sys.modules.get("pyarrow")) is None:
        return values
    if offers(values, "dtype") and hasattr(values.dtype, "pyarrow_dtype"):  # in pandas
        if not pyarrow.types.is_dictionary(values.dtype.pyarrow_dtype):
            return values
        values = pyarrow.array(values)
    is_arrow = isinstance(values, pyarrow.Array | pyarrow.ChunkedArray)
    if is_arrow and pyarrow.types.is_dictionary(values.type):
        return values.cast(values.type.value_type)
    return values


def as_python(values: Any) -> Any:
    """Return a series or an Arrow array as a list, and anything else as it is."""
    if offers(values, "to_pylist"):
        return values.to_pylist()
    return values.to_list() if offers(values, "to_list") else values


def as_objects(values: Collection[Any]) -> Array:
    """Return a flat array of objects, where ``np.array`` would unpack any tuples."""
    return np.fromiter(values, object, len(values))
