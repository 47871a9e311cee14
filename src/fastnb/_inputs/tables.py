"""Tables as users hold them: frames, dicts of columns, records and plain arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastnb._inputs.columns import Column, read_column, read_series
from fastnb._inputs.frames import (
    as_frame,
    is_masked,
    offers,
    pandas_array,
    polars_kinds,
)
from fastnb._inputs.labels import encode_labels
from fastnb._inputs.matrix import read_numbers
from fastnb._typing import Array
from fastnb._warn import warn

# Codes and converted columns are made for this many cells at a time, but no fewer rows
# than repay the Python work for each column.
BATCH_CELLS = 1 << 23
FEWEST_BATCH_ROWS = 1 << 16
WHOLE = slice(None)


class Stack(NamedTuple):
    """Columns of numbers as one array or frame, and whether each holds booleans."""

    source: Any
    booleans: list[bool]

    def view(self) -> Any:
        return read_numbers(self.source, True in self.booleans)


@dataclass(slots=True)
class Table:
    """Named columns of one length, each read only when it is asked for."""

    names: Sequence[Any]
    n_rows: int
    # From a name and a slice of rows to the values there, as their owner holds them.
    fetch: Callable[[Any, slice], Any]
    read: Callable[[Any, Any], Column] = read_column
    # An array's columns have positions for names.
    named: bool = True
    # From names to those columns at once, if they are all real numbers.
    stack: Callable[[Sequence[Any]], Stack | None] = lambda names: None
    # If set to a dict, each column is read only once. A derived table starts without.
    kept: dict[Any, Column] | None = field(default=None, init=False)

    def column(self, name: Any) -> Column:
        if self.kept is None:
            return self.read(name, self.fetch(name, WHOLE))
        if name not in self.kept:
            self.kept[name] = self.read(name, self.fetch(name, WHOLE))
        return self.kept[name]

    def native(self, name: Any) -> Any:
        values = self.fetch(name, WHOLE)
        return values.to_native() if self.read in (read_series, _read_held) else values

    def select(self, names: Sequence[Any]) -> Table:
        """Return the table of these columns, in this order."""
        if names == self.names:
            return self
        present = set(self.names)
        if absent := [name for name in names if name not in present]:
            raise ValueError(
                f"X has no column {', '.join(map(repr, absent[:10]))}. Its columns are "
                f"{list(self.names)[:30]}. For values that are unknown, pass None."
            )
        return replace(self, names=names)

    def with_unread(self, names: Sequence[Any]) -> Table:
        """Return the table with these further names, whose columns nothing may read."""
        blank = set(names)
        return replace(
            self,
            names=[*self.names, *names],
            fetch=lambda name, rows: None if name in blank else self.fetch(name, rows),
            stack=lambda names: None,
        )

    def rename(self, names: Sequence[Any]) -> Table:
        """Return the table with a new name for each column."""
        if names == self.names:
            return self
        old = dict(zip(names, self.names, strict=True))
        return replace(
            self,
            names=names,
            fetch=lambda name, rows: self.fetch(old[name], rows),
            stack=lambda wanted: self.stack([old[name] for name in wanted]),
        )

    @property
    def matrix(self) -> Array | None:
        """The array that the table is, if it is one of real numbers."""
        stack = None if self.named else self.stacked()
        return stack.source if stack and isinstance(stack.source, np.ndarray) else None

    def stacked(self) -> Stack | None:
        return self.stack(self.names)

    @property
    def batch_rows(self) -> int:
        """How many rows to read at once, to bound the memory that reading takes."""
        return max(BATCH_CELLS // len(self.names), FEWEST_BATCH_ROWS)

    def batches(self) -> Iterator[tuple[slice, Table]]:
        if self.n_rows <= (size := self.batch_rows):
            yield WHOLE, self
            return
        for start in range(0, self.n_rows, size):
            rows = slice(start, min(start + size, self.n_rows))
            yield rows, self._part(rows)

    def _part(self, rows: slice) -> Table:
        return replace(
            self,
            n_rows=rows.stop - rows.start,
            fetch=lambda name, _: self.fetch(name, rows),
            stack=lambda names: None,
        )


def is_table_stream(data: Any) -> bool:
    """Say whether ``data`` gives tables one after another."""
    if isinstance(data, list | tuple):
        return bool(data) and offers(data[0], "columns")
    return isinstance(data, Iterator) or hasattr(type(data), "read_next_batch")


def read_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    if type(data) is list and data and type(data[0]) is dict:
        return _read_records(data)
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return _read_columns({name: data[name] for name in data.dtype.names})
        return _read_matrix(data)
    if hasattr(type(data), "nnz"):
        raise TypeError(
            "NaiveBayes takes tables, not sparse matrices. Use MultinomialNB, "
            "BernoulliNB or GaussianNB, or pass X.toarray()."
        )
    if isinstance(data, Mapping):
        return _read_columns(data)
    if is_table_stream(data):
        raise TypeError(
            "X is a stream of tables, which only fit and partial_fit take, with y "
            "naming the target column. Here, pass one table at a time."
        )
    if isinstance(data, list | tuple):
        if data and offers(data[0], "_asdict"):  # named tuples match by name too
            data = [row._asdict() for row in data]
        if data and isinstance(data[0], Mapping):
            return _read_records(data)
        return _read_matrix(_as_array(data))
    return _read_frame(data)


def split_target(
    table: Table, y: Any, n_threads: int | None
) -> tuple[Table, Array, Array]:
    """Return the predictors, the classes and a code a row."""
    if not np.isscalar(y):
        classes, codes = encode_labels(y, n_threads)
        return _without_target(table, y, classes, codes), classes, codes
    labels = table.select([y]).native(y)
    try:
        classes, codes = encode_labels(labels, n_threads)
    except ValueError as error:
        raise ValueError(f"Column {y!r} cannot be the target. {error}") from None
    return table.select([name for name in table.names if name != y]), classes, codes


def _without_target(table: Table, y: Any, classes: Array, codes: Array) -> Table:
    """Leave out the column that ``y`` was taken from: it has y's name and values."""
    if offers(y, "columns"):
        name = as_frame(y).columns[0]
    else:
        name = getattr(y, "name" if offers(y, "name") else "_name", None)  # in pyarrow
    if name is None or not table.named or name not in table.names:
        return table
    try:
        own_classes, own_codes = encode_labels(table.native(name))
    except (TypeError, ValueError):
        return table
    if len(own_classes) != len(classes) or len(own_codes) != len(codes):
        return table
    if own_classes.tolist() == classes.tolist() and np.array_equal(own_codes, codes):
        return table.select([other for other in table.names if other != name])
    pairs = own_codes * np.intp(len(classes)) + codes
    if isinstance(name, str) and 1 < len(np.unique(pairs)) == len(classes) < len(codes):
        warn(
            f"Column {name!r} has the name of y, and gives its labels away. If it is "
            f"the target, pass distributions={{{name!r}: 'ignore'}}."
        )
    return table


def _as_array(rows: Sequence[Any]) -> Array:
    """Return rows of floats or of integers as such, and any mix as objects."""
    first = np.array(rows[:1], dtype=object)
    for kind, types in ("f", {float}), ("i", {int}):
        if set(map(type, first.flat)) == types:
            array = np.array(rows)
            if array.dtype.kind == kind:
                return array
    return np.array(rows, dtype=object)


class _Held(NamedTuple):
    """Some rows of a pandas column, which is made a series only if need be."""

    frame: Any
    position: int
    rows: slice

    def to_native(self) -> Any:
        series = self.frame.iloc[:, self.position]
        return series if self.rows is WHOLE else series.iloc[self.rows]


def _read_held(name: Any, held: _Held) -> Column:
    array = pandas_array(held.frame, held.position)
    if type(array) is np.ndarray or hasattr(array.dtype, "ordered"):
        return read_column(name, array if held.rows is WHOLE else array[held.rows])
    return read_column(name, held.to_native())


def _read_pandas(frame: Any) -> Table:
    """Read it without narwhals, which would take most of a short frame's fit."""
    columns = frame.columns.tolist()
    positions = dict(zip(columns, range(len(columns)), strict=True))
    return Table(
        columns,
        len(frame),
        lambda name, rows: _Held(frame, positions[name], rows),
        _read_held,
        stack=_Stacker(frame, columns, _pandas_kinds),
    )


def _pandas_kinds(frame: Any) -> list[str]:
    return [d.kind if isinstance(d, np.dtype) else "O" for d in frame.dtypes.tolist()]


def _read_frame(data: Any) -> Table:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame) and data.columns.is_unique:
        return _read_pandas(data)
    frame = None  # narwhals's; polars's plain numbers never need it

    def fetch(name: Any, rows: slice) -> Any:
        nonlocal frame
        frame = as_frame(data) if frame is None else frame
        series = frame.get_column(name)
        return series if rows is WHOLE else series[rows]

    if polars and isinstance(data, polars.DataFrame):
        stack = _Stacker(data, columns := data.columns, polars_kinds)
        return Table(columns, len(data), fetch, read_series, stack=stack)
    if (frame := as_frame(data)) is None:
        return _read_matrix(np.asarray(data))
    return Table(frame.columns, len(frame), fetch, read_series)


@dataclass
class _Stacker:
    """Gives a frame of plain numbers whole, which saves Python work on each column."""

    frame: Any
    columns: list[Any]
    find_kinds: Callable[[Any], list[str]]
    kinds: list[str] | None = None

    def __call__(self, names: Sequence[Any]) -> Stack | None:
        frame, positions = self.frame, None
        kinds = self.kinds = self.kinds or self.find_kinds(frame)
        if names != self.columns:
            position = {name: j for j, name in enumerate(self.columns)}
            positions = [position[name] for name in names]
            kinds = [kinds[j] for j in positions]
        if not kinds or not len(frame) or not (found := set(kinds)) <= set("biuf"):
            return None
        if positions:  # not names, since pandas takes True and False for a mask
            frame = getattr(frame, "iloc", frame)[:, positions]
        booleans = [k == "b" for k in kinds] if "b" in found else [False] * len(kinds)
        return Stack(frame, booleans)


def _read_columns(columns: Mapping[Any, Any]) -> Table:
    n_rows = None
    for name, values in columns.items():
        if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
            raise ValueError(
                f"Column {name!r} is of type {type(values).__name__}, not a sequence. "
                "For a single record, use predict_one, or pass a list of dicts."
            )
        n_rows = len(values) if n_rows is None else n_rows
        if len(values) != n_rows:
            raise ValueError(
                f"Column {name!r} has {len(values)} rows, but the first has {n_rows}."
            )

    def fetch(name: Any, rows: slice) -> Any:
        return columns[name] if rows is WHOLE else columns[name][rows]

    return Table(list(columns), n_rows or 0, fetch)


def _read_records(records: Sequence[Any]) -> Table:
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        raise TypeError("X mixes dicts with other rows. Give every record as a dict.")
    return Table(
        list(dict.fromkeys(chain.from_iterable(records))),
        len(records),
        lambda name, rows: [record.get(name) for record in records[rows]],
    )


def _read_matrix(array: Array) -> Table:
    if array.ndim != 2:
        raise ValueError(
            f"Expected a table or 2D array, got {array.ndim}D array instead. Reshape "
            "your data to rows of one length, or use predict_one for a single row."
        )
    if not is_masked(array):
        array = np.asarray(array)
    plain = type(array) is np.ndarray and array.dtype.kind in "biuf"
    positions = list(range(array.shape[1]))

    def stack(names: Sequence[Any]) -> Stack | None:
        if not plain or names != positions:
            return None
        return Stack(array, [array.dtype.kind == "b"] * len(names))

    return Table(
        positions,
        len(array),
        lambda at, rows: array[rows, at],
        named=False,
        stack=stack,
    )
