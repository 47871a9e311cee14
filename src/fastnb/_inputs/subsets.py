"""Input that has been read once, so that any of its rows are quick to take."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._inputs.categories import categories_of
from fastnb._inputs.columns import MIXED, STRINGS, Column, empty_column
from fastnb._inputs.frames import as_objects, as_python
from fastnb._inputs.spellings import find_categories
from fastnb._inputs.tables import WHOLE, Table, read_table
from fastnb._typing import Array


def take(values: Array, rows: Array) -> Array:
    """Return some rows. ``take`` is quickest, but would copy other layouts whole."""
    if values.flags.c_contiguous:
        return values.take(rows, axis=0)
    return values.T.take(rows, axis=1).T if values.flags.f_contiguous else values[rows]


def sample_rows(codes: Array, weights: Array | None, most: int) -> Array | None:
    """Return about ``most`` rows with a weight, always the same; None if that is all.

    Rare classes keep more than their share.
    """
    kept = np.ones(len(codes), bool) if weights is None else weights > 0
    if (n_rows := np.count_nonzero(kept)) > most:
        sizes = np.maximum(np.bincount(codes if weights is None else codes[kept]), 1)
        chances = np.maximum(most / n_rows, most / (8 * len(sizes) * sizes))
        draws = np.random.default_rng(0).random(len(codes), np.float32)
        kept &= draws < chances.astype(np.float32).take(codes, mode="clip")
    return None if kept.all() else np.flatnonzero(kept)


def read_once(
    table: Table,
    texts: Collection[Any],
    ignored: Collection[Any],
    n_threads: int | None,
    rows: Array | None = None,
) -> Table:
    """Return the table, or some rows of it, with strings coded but for ``texts``."""
    if table.matrix is not None:
        return table if rows is None else take_rows(table, rows)
    columns = {}
    for name in table.names:
        if name in texts:
            values: Any = as_objects(as_python(table.native(name)))
        elif name in ignored:
            values = empty_column(name, table.n_rows)
        else:
            values = _coded(table.column(name), n_threads)
        columns[name] = values if rows is None else _take_values(values, rows)
    return Table(
        table.names,
        table.n_rows if rows is None else len(rows),
        lambda name, rows: _take_values(columns[name], rows),
        lambda name, column: column,
        table.named,
    )


def take_rows(table: Table, rows: Array) -> Table:
    """Return some rows of a table that ``read_once`` gave."""
    if table.matrix is not None:
        return read_table(take(table.matrix, rows)).rename(table.names)

    def fetch(name: Any, part: slice) -> Any:
        return _take_values(table.fetch(name, WHOLE), rows[part])

    return replace(table, n_rows=len(rows), fetch=fetch)


def _take_values(values: Any, rows: Any) -> Any:
    if not isinstance(values, Column):
        return values[rows]
    name, holds, declared = values.name, values.holds, values.declared
    if values.picks is None:
        return Column(name, holds, values.values[rows], declared)
    return Column(name, holds, values.values, declared, values.picks[rows])


def _coded(column: Column, n_threads: int | None) -> Column:
    if column.holds not in (STRINGS, MIXED):
        return column
    found, codes = find_categories(column, None, n_threads)
    # Declared, so that a warning about the column is not given again for each fold.
    declared = column.declared or column.holds == STRINGS
    return Column(column.name, column.holds, categories_of(found), declared, codes)
