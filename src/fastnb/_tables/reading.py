"""From what the user passes to ``predict``, to a view for each of a scorer's terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastnb._distributions.columnwise import Distribution, Text
from fastnb._distributions.levels import Levels
from fastnb._distributions.statistics import Array
from fastnb._distributions.table import TableStatistics, too_large, wrong_type
from fastnb._distributions.words import WordCounts
from fastnb._inputs.categories import (
    categories_of,
    check_spelling,
    encode_categories,
    infinity_in,
)
from fastnb._inputs.columns import (
    BOOLEANS,
    DATES,
    DURATIONS,
    EMPTY,
    NUMBERS,
    NUMERIC,
    STRINGS,
    Column,
    read_cell,
)
from fastnb._inputs.documents import read_documents
from fastnb._inputs.features import by_field
from fastnb._inputs.tables import Table, read_table
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.records import Field, RecordReader
from fastnb._kernels.rows import Problem, Rows
from fastnb._kernels.text import Documents

Dense, select_columns, ndarray = simd.Dense, simd.select_columns, np.ndarray
PLAIN = (NUMBERS, BOOLEANS)


class TableReader:
    """Reads input for the ``groups`` of a fitted table. Threads may share one."""

    def __init__(self, statistics: TableStatistics, groups: list[Distribution]) -> None:
        self.statistics, self.groups = statistics, groups
        self.selections = tuple(g.columns for g in groups if not isinstance(g, Text))
        self.texts = [group for group in groups if isinstance(group, Text)]
        # The width of an array of numbers that can be scored as it is, if any can.
        plain = set(statistics.holds) <= {*PLAIN, EMPTY} and not any(
            isinstance(own, Levels) for own in statistics.details
        )
        self.width = len(statistics.names) if plain else None

    def quick_views(self, X: Any) -> tuple[Rows, ...] | None:
        """Read arrays of numbers and lists of records; None for anything else."""
        if type(X) is ndarray:
            if X.ndim == 2 and X.shape[1] == self.width and X.dtype.kind in "fiub":
                return select_columns(Dense(X), self.selections) if len(X) else None
        elif type(X) is list and X and (matrix := self._records.read(X)) is not None:
            views = select_columns(Dense(matrix), self.selections)
            for text in self.texts:
                position = text.columns[0]
                name = self.statistics.names[position]
                column = [row[name if type(row) is dict else position] for row in X]
                views += _text_views(text, name, column)
            return views
        return None

    def as_batch(self, x: Any) -> Any:
        """Return one dict or row as a batch of one."""
        if isinstance(x, Mapping | list):
            return [x]
        if isinstance(x, tuple):
            return [by_field(x, self.statistics.names)]
        if isinstance(x, ndarray) and x.ndim == 1:
            return x[None] if self.width or hasattr(x, "mask") else [list(x)]
        if hasattr(x, "to_dict") and np.ndim(x) == 1:  # a row of a pandas frame
            record, fitted = x.to_dict(), self.statistics
            by_name = fitted.named or record.keys() == set(fitted.names)
            return [record if by_name else x.tolist()]
        raise ValueError(
            f"Expected one row, as a dict or a 1-D sequence, not {type(x).__name__} of "
            f"shape {np.shape(x)}. For a table, use predict."
        )

    def whole_views(self, table: Table) -> tuple[Rows, ...] | None:
        """Read a table of plain numbers, which needs no batches; else return None."""
        if self.width and table.n_rows and (stack := table.stacked()):
            return select_columns(stack.view(), self.selections)
        return None

    def views(self, table: Table, n_threads: int | None) -> tuple[Rows, ...]:
        """Read a table that ``match_columns`` gave."""
        return self.whole_views(table) or tuple(
            view
            for group in self.groups
            for view in self.views_of(group, table, n_threads)
        )

    def views_of(
        self, group: Distribution, table: Table, n_threads: int | None
    ) -> tuple[Rows, ...]:
        """Return a view for each of one group's terms."""
        names, columns = self.statistics.names, group.columns.tolist()
        if isinstance(group, Text):
            name = names[columns[0]]
            return _text_views(group, name, table.native(name))
        values = [self._values(j, table.column(names[j]), n_threads) for j in columns]
        return (Dense(values),)

    def _values(self, position: int, column: Column, n_threads: int | None) -> Array:
        """Return a column's numbers or codes, once its type suits the model."""
        fitted, own = self.statistics.holds[position], self.statistics.details[position]
        if fitted == EMPTY:
            return np.broadcast_to(np.nan, len(column))
        if isinstance(own, Levels):
            codes = encode_categories(column, own.dictionary, False, n_threads)
            if _agree(column.holds, fitted):
                return codes
            if not {column.holds, fitted} & {DATES, DURATIONS}:
                check_spelling(column, own.dictionary, n_threads)
                return codes
        elif _agree(column.holds, fitted):
            return column.numbers()
        raise wrong_type(column.name, column.holds, fitted)

    @cached_property
    def _records(self) -> RecordReader:
        statistics, fields = self.statistics, []
        for name, fitted, own in zip(
            statistics.names, statistics.holds, statistics.details, strict=True
        ):
            codes = None
            if isinstance(own, WordCounts):
                fitted = EMPTY  # its words are read apart
            elif isinstance(own, Levels):
                categories = categories_of(own.dictionary)
                codes = {category: code for code, category in enumerate(categories)}
            holds = PLAIN if fitted in PLAIN else (fitted,)
            types = [float] if fitted in PLAIN else [str] if fitted == STRINGS else []
            read = _read_nothing if fitted == EMPTY else read_cell
            fields.append(Field(name, codes, holds, types, read))
        return RecordReader(fields)


def documents_in(name: Any, values: Any) -> Documents:
    try:
        return read_documents(values)
    except TypeError as error:
        raise TypeError(f"Column {name!r} cannot be read as text. {error}") from None


def _text_views(text: Text, name: Any, values: Any) -> tuple[Rows, ...]:
    return (text.evidence.rows(documents_in(name, values)),) * len(text.evidence.terms)


def _read_nothing(name: Any, value: Any) -> tuple[str, float]:
    return EMPTY, np.nan


def _agree(given: str, fitted: str) -> bool:
    return given in (fitted, EMPTY) or (given in PLAIN and fitted in PLAIN)


def match_columns(X: Any, statistics: TableStatistics) -> Table:
    """Return the columns that were fitted: by name if both sides have names."""
    table, names = read_table(X), statistics.names
    # The order of a record's keys says nothing, so it never stands in for names.
    keyed = isinstance(X, list | tuple)
    if table.named and (statistics.named or keyed or set(table.names) == set(names)):
        return table.select(names)
    if len(table.names) != len(names):
        raise ValueError(
            f"X has {len(table.names)} features, but NaiveBayes is expecting "
            f"{len(names)} features as input."
        )
    return table.rename(names)


def locate_problem(
    error: BadValuesError, table: Table, names: Sequence[Any]
) -> Exception:
    """Return an error that says which of these columns a kernel has refused."""
    largest, culprit = -1.0, None
    for name in names:
        if (column := table.column(name)).holds not in NUMERIC:
            continue
        low, high = (float(f.reduce(column.numbers())) for f in (np.fmin, np.fmax))
        if error.problem == Problem.NEGATIVE and low < 0:
            return ValueError(
                f"Column {name!r} holds negative values, which cannot be 'poisson' "
                "counts. Correct them, or choose another distribution."
            )
        if max(-low, high) > largest:
            largest, culprit = max(-low, high), name
    if largest == np.inf:
        return infinity_in(culprit)
    if error.problem == Problem.OVERFLOW and culprit is not None:
        return too_large(culprit)
    return error.naming("NaiveBayes")
