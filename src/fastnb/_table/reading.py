"""From what the user passes to ``predict``, to a view for each of a scorer's terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastnb._base.views import Pieces, Views
from fastnb._distributions.categorical import Binary
from fastnb._distributions.column import AS_DOCUMENTS, AS_NOTHING, Distribution
from fastnb._distributions.ignored import Ignored
from fastnb._distributions.registry import DISTRIBUTIONS
from fastnb._distributions.text import Text
from fastnb._inputs.categories import (
    category_of,
    infinity_in,
    refuse_twins,
)
from fastnb._inputs.columns import (
    BOOLEANS,
    DATES,
    DURATIONS,
    EMPTY,
    NUMBERS,
    NUMERIC,
    STRINGS,
    read_cell,
)
from fastnb._inputs.documents import read_documents
from fastnb._inputs.features import by_field
from fastnb._inputs.frames import as_objects, as_python
from fastnb._inputs.matching import Matcher
from fastnb._inputs.spellings import is_all_blank, tidied
from fastnb._inputs.tables import Table, read_table
from fastnb._kernels import simd
from fastnb._kernels.cells import copy_dense
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.records import Field, RecordReader
from fastnb._kernels.rows import Problem, Rows
from fastnb._kernels.text import Documents
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.table import TableStatistics, too_large, wrong_type
from fastnb._statistics.words import WordCounts
from fastnb._table.review import warn_of_nothing_known
from fastnb._typing import Array

Dense, select_columns, ndarray = simd.Dense, simd.select_columns, np.ndarray
PLAIN = (NUMBERS, BOOLEANS)
_ROWS_REVIEWED = 1024


class TableReader:
    """Reads input for the ``groups`` of a fitted table. Threads may share one."""

    def __init__(
        self,
        statistics: TableStatistics,
        groups: list[Distribution],
        warns: bool = True,
        carried: dict[Any, Any] | None = None,
    ) -> None:
        self.statistics, self.groups, self.warns = statistics, groups, warns
        self._matchers = matchers_for(statistics, {} if carried is None else carried)
        self._binary = next(
            (at for at, g in enumerate(groups) if type(g) is Binary), None
        )
        self.selections = tuple(g.columns for g in groups if not isinstance(g, Text))
        self.texts = [group for group in groups if isinstance(group, Text)]
        self.transforming = [(at, g) for at, g in enumerate(groups) if g.transforms]
        # The width of an array of numbers that can be scored as it is, if any can.
        plain = set(statistics.holds) <= {*PLAIN, EMPTY} and not (
            self.transforming
            or self._matchers
            or any(type(g) is Ignored for g in groups)
        )
        self.width = len(statistics.names) if plain else None

    def following(
        self, statistics: TableStatistics, carried: dict[Any, Any]
    ) -> TableReader | None:
        """Return this reader for after an update that changed no column's kind.

        None if the update has changed which categories are in use.
        """
        for j, matcher in self._matchers.items():
            if carried.get(j) is not matcher:
                return None
        new = TableReader.__new__(TableReader)
        groups = [
            type(own)(statistics, own.options, own.columns, carried=self._matchers)
            for own in self.groups
        ]
        vars(new).update(vars(self), statistics=statistics, groups=groups)
        return new

    def read(self, X: Any, n_threads: int | None) -> Views | Pieces:
        """Read any table. Arrays of numbers and lists of records have quick paths."""
        if type(X) is ndarray:
            if X.ndim == 2 and X.shape[1] == self.width and X.dtype.kind in "fiub":
                views = select_columns(Dense(X), self.selections)
                return views if len(X) < 2 else self._reviewed(views)
        elif (
            type(X) is list
            and X
            and (matrix := self._read_records(X)) is not None
            and (len(X) == 1 or not self._has_unmatched_column(matrix))
        ):
            views = select_columns(Dense(matrix), self.selections)
            for at, group in self.transforming:  # in a copy, as grids read it as it is
                values = map(
                    partial(_transformed, group), group.names, matrix.T[group.columns]
                )
                views = (*views[:at], Dense(list(values)), *views[at + 1 :])
            for text in self.texts:
                position = text.columns[0]
                name = self.statistics.names[position]
                column = [row[name if type(row) is dict else position] for row in X]
                views += text.views(documents_in(name, column))
            return views if len(X) == 1 else self._reviewed(views)
        table = match_columns(X, self.statistics)
        if table.n_rows <= table.batch_rows:
            return self.views(table, n_threads)
        pieces = (self.views(part, n_threads) for _, part in table.batches())
        return self._plain_views(table) or Pieces(
            pieces, lambda: self.views(table, n_threads), table.n_rows
        )

    def _read_records(self, records: list[Any]) -> Array | None:
        if len(records) > 1:  # for many, it pays to index all the categories first
            for matcher in self._matchers.values():
                if 8 * len(records) > matcher.n_used:
                    matcher.by_value()
        return self._records.read(records)

    def _has_unmatched_column(self, matrix: Array) -> bool:
        """Say whether no record had a known category in some column."""
        first = matrix[0].tolist()
        suspects = [j for j in self._matchers if not first[j] >= 0]
        return not all((matrix[:, j] >= 0).any() for j in suspects)

    def _reviewed(self, views: tuple[Rows, ...]) -> tuple[Rows, ...]:
        """Warn of a column that was fitted on 0 and 1, and now has only others."""
        if self._binary is None or not self.warns or views[0].n_rows < 2:
            return views
        view, names = views[self._binary], self.groups[self._binary].names
        first = copy_dense(view, 0, 1)[0].tolist()
        if {*first} <= {0, 1}:
            return views
        values = copy_dense(view, 0, min(view.n_rows, _ROWS_REVIEWED))
        for j in np.flatnonzero(~((values == 0) | (values == 1)).any(axis=0)).tolist():
            given = np.unique(values[np.isfinite(values[:, j]), j]).tolist()
            warn_of_nothing_known(names[j], given, 1)
        return views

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

    def _plain_views(self, table: Table) -> tuple[Rows, ...] | None:
        """Read a table of plain numbers, which needs no batches; else return None."""
        if self.width and table.n_rows and (stack := table.stacked()):
            return self._reviewed(select_columns(stack.view(), self.selections))
        return None

    def views(self, table: Table, n_threads: int | None) -> tuple[Rows, ...]:
        """Read a table that ``match_columns`` gave."""
        read: dict[int, Array] = {}
        return self._plain_views(table) or self._reviewed(
            tuple(
                view
                for group in self.groups
                for view in self.views_of(group, table, n_threads, read)
            )
        )

    def views_of(
        self,
        group: Distribution,
        table: Table,
        n_threads: int | None,
        read: dict[int, Array],
    ) -> tuple[Rows, ...]:
        """Return a view for each of one group's terms. ``read`` keeps the columns."""
        names, columns = self.statistics.names, group.columns.tolist()
        if isinstance(group, Text):
            name = names[columns[0]]
            return group.views(documents_in(name, table.native(name)))
        if group.reads == AS_NOTHING:
            return (Dense(np.broadcast_to(np.nan, (table.n_rows, len(columns)))),)
        read |= {j: self.values(j, table, n_threads) for j in columns if j not in read}
        values = [read[j] for j in columns]
        if group.transforms:
            values = list(map(partial(_transformed, group), group.names, values))
        return (Dense(values),)

    def values(self, position: int, table: Table, n_threads: int | None) -> Array:
        """Return a column's numbers or codes, once its type suits the model."""
        column = table.column(self.statistics.names[position])
        fitted, own = self.statistics.holds[position], self.statistics.details[position]
        if fitted == EMPTY:
            return np.broadcast_to(np.nan, len(column))
        if isinstance(own, CategoryCounts):
            codes, missed = self._matchers[position].codes(column, n_threads)
            if not _agree(column.holds, fitted):
                has_times = {column.holds, fitted} & {DATES, DURATIONS}
                if has_times and not is_all_blank(column):
                    raise wrong_type(column.name, column.holds, fitted)
                refuse_twins(column.name, map(category_of, missed), own.dictionary)
            if missed and self.warns and codes.max() < 0:
                given = [category_of(key) for key in filter(tidied, missed[:9])]
                warn_of_nothing_known(column.name, given, own)
            return codes
        if _agree(column.holds, fitted):
            return column.numbers()
        if is_all_blank(column):
            return np.broadcast_to(np.nan, len(column))
        raise wrong_type(column.name, column.holds, fitted)

    def typed(self, X: Any, position: int, rows: Array) -> list[Any]:
        """Return some cells of a column as they were given, with None if missing."""
        name = self.statistics.names[position]
        column = match_columns(X, self.statistics).native(name)
        cells = as_objects(as_python(column))[rows]
        return [None if read_cell(name, cell)[0] == EMPTY else cell for cell in cells]

    @cached_property
    def _records(self) -> RecordReader:
        statistics, fields = self.statistics, []
        for j, name in enumerate(statistics.names):
            fitted, own = statistics.holds[j], statistics.details[j]
            codes = match = None
            if isinstance(own, WordCounts):
                fitted = EMPTY  # its words are read apart
            elif isinstance(own, CategoryCounts):
                codes, match = self._matchers[j].known, self._matchers[j].match
            holds = PLAIN if fitted in PLAIN else (fitted,)
            types = [float] if fitted in PLAIN else [str] if fitted == STRINGS else []
            read = _read_nothing if fitted == EMPTY else read_cell
            is_ignored = reads(statistics.requested[j]) == AS_NOTHING
            fields.append(
                Field(name, codes, holds, types, None if is_ignored else read, match)
            )
        return RecordReader(fields)


def matchers_for(
    statistics: TableStatistics, carried: dict[Any, Any]
) -> dict[int, Matcher]:
    """Return a matcher for each column of categories, which ``carried`` then keeps."""
    return {
        j: carried.get(j)
        or carried.setdefault(
            j, Matcher(statistics.names[j], own.dictionary, own.table.by_column() > 0)
        )
        for j, own in statistics.categories().items()
    }


def documents_in(name: Any, values: Any) -> Documents:
    try:
        documents = read_documents(values)
    except TypeError as error:
        raise TypeError(f"Column {name!r} cannot be read as text. {error}") from None
    documents.name = name
    return documents


def reads(distribution: str | None) -> str | None:
    """Return what a column is read as, if its distribution is named."""
    return distribution and DISTRIBUTIONS[distribution].reads


def check_domain(distribution: type[Distribution], name: Any, values: Array) -> None:
    if len(values) and distribution.outside(values):
        raise ValueError(
            f"Column {name!r} holds {distribution.excluded}. Correct them, or choose "
            "another distribution."
        )


def _transformed(group: Distribution, name: Any, values: Array) -> Array:
    check_domain(type(group), name, values)
    return group.transform(values)


def _read_nothing(name: Any, value: Any) -> tuple[str, float]:
    return EMPTY, np.nan


def _agree(given: str, fitted: str) -> bool:
    return given in (fitted, EMPTY) or (given in PLAIN and fitted in PLAIN)


def match_columns(X: Any, statistics: TableStatistics) -> Table:
    """Return the columns that were fitted: by name if both sides have names."""
    table, names = read_table(X), statistics.names
    # The order of a record's keys says nothing, so it never stands in for names.
    keyed = isinstance(X, list | tuple)
    by_name = table.named and (
        statistics.named or keyed or set(table.names) == set(names)
    )
    if AS_NOTHING in map(reads, set(statistics.requested)):
        return _match_unignored(table, statistics, by_name)
    return table.select(names) if by_name else by_position(table, names)


def by_position(table: Table, names: list[Any]) -> Table:
    if len(table.names) != len(names):
        raise ValueError(
            f"X has {len(table.names)} features, but NaiveBayes is expecting "
            f"{len(names)} features as input."
        )
    return table.rename(names)


def _match_unignored(table: Table, statistics: TableStatistics, by_name: bool) -> Table:
    """As ``match_columns``, for a model whose ignored columns need not be there."""
    pairs = zip(statistics.names, statistics.requested, strict=True)
    used = [name for name, own in pairs if reads(own) != AS_NOTHING]
    if not by_name:
        is_short = len(table.names) == len(used)
        table = by_position(table, used if is_short else statistics.names)
    ignored = list({*statistics.names} - {*used})
    return table.select(used).with_unread(ignored).select(statistics.names)


def locate_problem(
    error: BadValuesError, table: Table, distributions: Sequence[str | None]
) -> Exception:
    """Return an error that says which column a kernel has refused."""
    largest, culprit = -1.0, None
    for name, chosen in zip(table.names, distributions, strict=True):
        if reads(chosen) in (AS_DOCUMENTS, AS_NOTHING):
            continue
        if (column := table.column(name)).holds not in NUMERIC:
            continue
        try:
            if chosen:
                check_domain(DISTRIBUTIONS[chosen], name, column.numbers())
        except ValueError as outside:
            return outside
        low, high = (float(f.reduce(column.numbers())) for f in (np.fmin, np.fmax))
        if max(-low, high) > largest:
            largest, culprit = max(-low, high), name
    if largest == np.inf:
        return infinity_in(culprit)
    if error.problem == Problem.OVERFLOW and culprit is not None:
        return too_large(culprit)
    return error.naming("NaiveBayes")
