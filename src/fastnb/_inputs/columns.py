"""One column of a table, however it is held: what it holds, and its numbers."""

from __future__ import annotations

import datetime
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastnb._inputs.frames import decoded, offers
from fastnb._inputs.labels import exact_array
from fastnb._kernels.strings import is_missing
from fastnb._typing import Array

# What a column holds. Dates and durations are read as seconds, dates from 1970 in UTC.
EMPTY = "only missing values"
NUMBERS = "numbers"
BOOLEANS = "booleans"
DATES = "dates"
DURATIONS = "durations"
STRINGS = "text"
MIXED = "both text and other values"

NUMERIC = (NUMBERS, BOOLEANS, DATES, DURATIONS)
EPOCH = datetime.datetime(1970, 1, 1)


@dataclass(slots=True)
class Column:
    """Real numbers with NaN for gaps; or strings or mixed values as they were given."""

    name: Any
    holds: str
    values: Any
    # Whether its dtype declares it a category.
    declared: bool = False
    # If given, row i has ``values[picks[i]]``, and -1 is missing. This keeps category
    # codes, and integers with gaps, which float64 could round.
    picks: Array | None = None
    # If its dtype puts its categories in order, a column of them in that order.
    order: Column | None = None

    def __len__(self) -> int:
        return len(self.values if self.picks is None else self.picks)

    def numbers(self) -> Array:
        """Return an empty or numeric column as an array, with NaN for gaps."""
        if self.picks is None:
            return self.values
        return np.append(self.values, np.nan).take(self.picks)


def read_column(name: Any, values: Any) -> Column:
    """Read an array, a list, or any series that narwhals knows."""
    if isinstance(values, list | tuple | range):
        return _read_objects(name, values)
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        present = ~np.ma.getmaskarray(values)
        return _with_gaps(_read_array(name, np.asarray(values)[present]), present)
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return _read_array(name, np.asarray(values))
    if hasattr(getattr(values, "dtype", None), "ordered"):
        return _read_pandas_category(name, values)
    import narwhals as nw

    if hasattr(values, "__arrow_c_array__") and offers(values, "buffers"):
        import pyarrow

        values = pyarrow.chunked_array([values])
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return read_series(name, series)
    return _read_array(name, np.asarray(values))


def read_series(name: Any, series: Any) -> Column:
    """Read a narwhals series, copying neither strings nor numbers without gaps."""
    import narwhals as nw

    native = series.to_native()
    native_dtype = getattr(native, "dtype", None)
    if isinstance(native_dtype, np.dtype):
        return _read_array(name, np.asarray(native))
    if hasattr(native_dtype, "ordered"):
        return _read_pandas_category(name, native)

    dtype = series.dtype
    if dtype == nw.String or dtype in (nw.Categorical, nw.Enum):
        column = _read_strings(name, series, declared=dtype != nw.String)
        if dtype != nw.String:
            column.order = _declared_order(name, series)
        return column
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif dtype == nw.Date:
        series = series.cast(nw.Datetime("ms"))
    elif dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        series = series.cast(nw.Float64)
    elif dtype.is_integer() or dtype == nw.Boolean:
        if series.null_count():
            present = ~series.is_null().to_numpy()
            column = _read_array(name, series.drop_nulls().to_numpy())
            return _with_gaps(column, present)
    elif not dtype.is_float() and dtype not in (nw.Datetime, nw.Duration):
        return _read_objects(name, series.to_list())
    return _read_array(name, series.to_numpy())


def _read_pandas_category(name: Any, values: Any) -> Column:
    """Read a series, an index or a bare Categorical, with no need of pyarrow."""
    categorical = getattr(values, "array", values)
    if categorical.codes.max(initial=-1) < 0:
        return empty_column(name, len(values))
    categories = categorical.categories
    if type(categories.array).__name__ == "ArrowStringArray":  # read in place
        column = Column(name, STRINGS, categories.array)
    else:
        column = _read_array(name, np.asarray(categories))
    if categorical.ordered:
        column.order = replace(column)
    column.declared, column.picks = True, categorical.codes
    return column


def _read_strings(name: Any, series: Any, declared: bool) -> Column:
    # Counting pandas's gaps can be slow, and pyarrow crashes on a malformed cell.
    native, is_arrow = series.to_native(), series.implementation.is_pyarrow()
    first = series[0] if len(series) and not is_arrow else None
    if is_missing(first):
        if series.null_count() == len(series):
            return empty_column(name, len(series))
        if not declared or (is_arrow and "string" in str(native.type.value_type)):
            first = ""
        else:
            first = series[int(series.is_null().to_numpy().argmin())]
    if isinstance(first, str):
        return Column(name, STRINGS, native, declared)
    column = read_column(name, decoded(native))  # an Arrow dictionary of numbers
    column.declared = True
    return column


def _declared_order(name: Any, series: Any) -> Column | None:
    """Return the categories of an Enum or an ordered Arrow dictionary."""
    native = series.to_native()
    if series.implementation.is_polars():
        is_enum = type(native.dtype).__name__ == "Enum"
        return read_column(name, list(native.dtype.categories)) if is_enum else None
    array = native.array.__arrow_array__() if offers(native, "iloc") else native
    if not array.type.ordered:
        return None
    lists = (chunk.dictionary.to_pylist() for chunk in array.chunks)
    return read_column(name, max(lists, key=len, default=[]))


def empty_column(name: Any, n_rows: int) -> Column:
    return Column(name, EMPTY, np.broadcast_to(np.nan, n_rows))


def _with_gaps(column: Column, present: Array) -> Column:
    """Spread a column over the rows that are ``present``."""
    if column.holds == EMPTY:
        return empty_column(column.name, len(present))
    picks = np.full(len(present), -1, np.intp)
    own = np.arange(len(column.values)) if column.picks is None else column.picks
    picks[present], column.picks = own, picks
    return column


def _read_array(name: Any, array: Array) -> Column:
    if array.ndim != 1:
        raise ValueError(
            f"Column {name!r} must be a sequence of one value a row, not of shape "
            f"{array.shape}. For a single record, use predict_one or a list of dicts."
        )
    kind, holds = array.dtype.kind, NUMBERS
    if kind in "OTS":
        return _read_objects(name, array)
    if kind in "Mm":
        holds = DATES if kind == "M" else DURATIONS
        origin = np.datetime64(0, "s") if kind == "M" else np.timedelta64(0, "s")
        array = (array - origin) / np.timedelta64(1, "s")
    elif kind in "bU":
        holds = BOOLEANS if kind == "b" else STRINGS
    elif kind not in "iuf":
        raise _no_model(name, str(array.dtype))
    if not len(array) or (array[0] != array[0] and np.isnan(array).all()):
        return empty_column(name, len(array))
    return Column(name, holds, array)


def _read_objects(name: Any, values: Any) -> Column:
    present = (value for value in values if not is_missing(value))
    if (first := next(present, None)) is None:
        return empty_column(name, len(values))
    if _is_blank(first):  # as an empty cell may be, also among numbers
        first = next((value for value in present if not _is_blank(value)), first)
    if isinstance(first, str):  # any other value is found when they are encoded
        return Column(name, STRINGS, values)
    types = set(map(type, values))
    if types <= {float, np.float64, type(None)}:
        return Column(name, NUMBERS, np.array(values, np.float64))
    if types == {bool}:
        return Column(name, BOOLEANS, np.array(values, bool))
    return read_cells(name, values, types)


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def read_cells(name: Any, values: Any, types: set[type] | None = None) -> Column:
    """Read Python objects of any types."""
    if types and types <= {int, float, type(None)}:
        holds, cells = {NUMBERS}, [np.nan if v is None else v for v in values]
    else:
        read = [read_cell(name, value) for value in values]
        holds, cells = {what for what, _ in read} - {EMPTY}, [cell for _, cell in read]
    if not holds:
        return empty_column(name, len(cells))
    if holds == {NUMBERS, BOOLEANS}:
        holds = {NUMBERS}
    if STRINGS in holds:
        return Column(name, STRINGS if len(holds) == 1 else MIXED, cells)
    if len(holds) > 1:
        raise TypeError(
            f"Column {name!r} holds {' and '.join(sorted(holds))}. Give it one type."
        )
    try:
        array = np.array(cells, np.float64)
    except OverflowError:
        raise ValueError(f"Column {name!r} holds a number beyond float64.") from None
    present = array == array
    if abs(array[present]).max() < 2**53:
        return Column(name, holds.pop(), array)
    exact = exact_array([cell for cell in cells if cell == cell])
    exact = array[present] if exact.dtype == object else exact
    return _with_gaps(Column(name, holds.pop(), exact), present)


def read_cell(name: Any, value: Any) -> tuple[str, Any]:
    """Return what one value is, and the number or string that stands for it."""
    if isinstance(value, str) and value.strip():
        return STRINGS, value
    if is_missing(value) or value is np.ma.masked or isinstance(value, str):
        return EMPTY, np.nan
    if isinstance(value, bool | np.bool_):
        return BOOLEANS, int(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        column = _read_array(name, np.array([value]))
        return column.holds, column.values.item()
    if isinstance(value, numbers.Integral):
        return NUMBERS, int(value)
    if isinstance(value, numbers.Real) or type(value).__name__ == "Decimal":
        return NUMBERS, float(value)
    if isinstance(value, datetime.timedelta):
        return DURATIONS, value.total_seconds()
    if isinstance(value, datetime.time):
        moment = datetime.datetime.combine(EPOCH, value, None)
        return DURATIONS, (moment - EPOCH).total_seconds()
    if hasattr(value, "to_timestamp"):  # a pandas period
        value = value.to_timestamp()
    if isinstance(value, datetime.datetime):
        offset = value.utcoffset() or datetime.timedelta()
        return DATES, (value.replace(tzinfo=None) - offset - EPOCH).total_seconds()
    if isinstance(value, datetime.date):
        return DATES, (value - EPOCH.date()).total_seconds()
    if isinstance(value, bytes):
        return STRINGS, value.decode(errors="backslashreplace")
    # What names a category: an Enum's member, a UUID, an interval from pandas.cut.
    if {kind.__name__ for kind in type(value).__mro__} & {"Enum", "UUID", "Interval"}:
        return STRINGS, str(value)
    raise _no_model(name, type(value).__name__)


def _no_model(name: Any, type_name: str) -> Exception:
    remedy = "Convert it to numbers or strings, or leave it out."
    if type_name.startswith("complex"):
        return ValueError(f"Complex data not supported, in column {name!r}. {remedy}")
    return TypeError(
        f"Column {name!r} holds values of type {type_name}, with no model. {remedy}"
    )
