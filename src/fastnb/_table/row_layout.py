"""How a predictor reads a table's row: a number a column, and its texts apart."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from fastnb._base.frozen import RowLayout, frozen_text
from fastnb._distributions.column import AS_NOTHING
from fastnb._distributions.lognormal import LogNormal
from fastnb._distributions.text import Text
from fastnb._inputs.categories import categories_of
from fastnb._inputs.columns import EMPTY, NUMERIC, read_column
from fastnb._inputs.tables import read_table
from fastnb._kernels.text import FrozenText
from fastnb._statistics.categories import CategoryCounts
from fastnb._table.reading import TableReader, reads
from fastnb._typing import Array


def row_layout(reader: TableReader) -> RowLayout:
    statistics = reader.statistics
    sources: list[tuple[Array, bool] | int] = []
    texts: list[FrozenText] = []
    unread = set()
    for group in reader.groups:
        if isinstance(group, Text):
            how, owner = group.details[0].tokenization, f"column {group.names[0]!r}"
            sources += [len(texts)] * len(group.terms(1, False))
            texts.append(frozen_text(group.words, how, owner))
        elif group.transforms and type(group) is not LogNormal:
            raise ValueError(f"A predictor cannot transform column {group.names[0]!r}.")
        else:
            sources.append((group.columns, group.transforms))
    for j, holds in enumerate(statistics.holds):
        if holds == EMPTY or reads(statistics.requested[j]) == AS_NOTHING:
            unread.add(j)
    coded, numbered = {}, {}
    for j, own in statistics.categories().items():
        if j in unread:
            continue
        in_use = own.table.by_column() > 0
        if statistics.holds[j] in NUMERIC and (found := _by_number(own, in_use)):
            numbered[j] = found
        else:
            coded[j] = own.dictionary, in_use
    unread_cells = unread | {text.columns[0] for text in reader.texts}
    code = partial(_code, reader, frozenset(numbered), frozenset(unread_cells))
    return RowLayout(
        len(statistics.names), sources, False, texts, coded, numbered, [*unread], code
    )


def _by_number(own: CategoryCounts, in_use: Array) -> tuple[Array, Array] | None:
    """Return rising numbers and their codes, unless a double cannot hold them all."""
    codes, categories = np.flatnonzero(in_use), categories_of(own.dictionary)
    found = [categories[code] for code in codes.tolist()]
    if not found or any(
        abs(number) > 2**53 and type(number) is int for number in found
    ):
        return None
    # As in ``predict``, float32's 0.1 also matches 0.1.
    numbers = np.array(found, float)
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    alike = np.flatnonzero((narrow != numbers) & (numbers % 1 != 0))
    alike = alike[narrow[alike].astype(str).astype(float) == numbers[alike]]
    numbers, first = np.unique(np.append(numbers, narrow[alike]), return_index=True)
    return numbers, np.append(codes, codes[alike])[first].astype(float)


def _code(
    reader: TableReader,
    numbered: frozenset[int],
    unread: frozenset[int],
    column: Any,
    value: Any,
) -> float:
    names = reader.statistics.names
    if column in names:
        column = names.index(column)
    elif not isinstance(column, int | np.integer) or not 0 <= column < len(names):
        raise ValueError(f"The model has no column {column!r}; it has {names[:30]}.")
    if column in unread:
        return math.nan
    code = float(reader.values(column, read_table({names[column]: [value]}), 1)[0])
    if not isinstance(reader.statistics.details[column], CategoryCounts):
        return code
    if code == -1:
        return math.nan
    if column not in numbered:
        return code
    cell = read_column(names[column], [value])
    # Text in such a column is unseen, as is the largest double.
    return float(cell.numbers()[0] if cell.holds in NUMERIC else np.finfo(float).max)
