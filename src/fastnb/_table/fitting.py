"""From a table and its class codes to statistics."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from fastnb._distributions.column import AS_CATEGORIES, AS_DOCUMENTS, AS_NOTHING
from fastnb._distributions.registry import DISTRIBUTIONS, NUMERIC, choose
from fastnb._inputs import columns
from fastnb._inputs.categories import (
    categories_of,
    refuse_twins,
)
from fastnb._inputs.columns import BOOLEANS, EMPTY, MIXED, NUMBERS, STRINGS, Column
from fastnb._inputs.spellings import find_categories, is_all_blank
from fastnb._inputs.tables import WHOLE, Stack, Table
from fastnb._inputs.tokenization import Tokenization
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._kernels.problems import BadValuesError
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.moments import Moments
from fastnb._statistics.protocol import EVERYWHERE, Grouping
from fastnb._statistics.table import TableStatistics, check_size, wrong_type
from fastnb._statistics.tallies import tally_columns
from fastnb._statistics.words import WordCounts
from fastnb._table.reading import check_domain, documents_in, locate_problem, reads
from fastnb._table.review import odd_value
from fastnb._table.settings import TableSettings
from fastnb._typing import Array
from fastnb._warn import warn


@dataclass
class Fitting:
    """What is the same for every column of one batch of training rows."""

    grouping: Grouping
    settings: TableSettings
    # The distribution that the user has named for each column, or None.
    requested: list[str | None]

    def summarise(self, table: Table, known: TableStatistics | None) -> TableStatistics:
        """Return the table's own statistics, of kinds that ``known`` can take."""
        named = set(self.requested)
        plain = named <= {None, *NUMERIC} and not (known and known.categories())
        stack, total = table.stacked() if plain else None, None
        for rows, part in [(WHOLE, table)] if stack else table.batches():
            try:
                if stack is None:
                    earlier = [each for each in (known, total) if each]
                    batch = self._of_rows(rows)._summarise_columns(part, earlier)
                else:
                    batch = self._summarise_stack(part, stack)
            except BadValuesError as error:
                raise locate_problem(error, part, self.requested) from None
            if total is not None:
                batch = total.added(batch, EVERYWHERE, edits := Edits(True))
                edits.commit()
            total = batch
        assert total is not None
        for name in NUMERIC:
            if name == self.settings.numeric or name in named:
                self._complete(table, total, name)
        return total

    def _of_rows(self, rows: slice) -> Fitting:
        if rows is WHOLE:
            return self
        codes, n_classes, weights, n_threads = self.grouping
        weights = None if weights is None else weights[rows]
        grouping = Grouping(codes[rows], n_classes, weights, n_threads)
        return replace(self, grouping=grouping)

    def _complete(self, table: Table, statistics: TableStatistics, name: str) -> None:
        """Check the columns of one numeric distribution, and add its own statistics."""
        distribution = DISTRIBUTIONS[name]
        if not (distribution.excluded or distribution.details_type):
            return
        chosen = np.array(choose(statistics, self.settings)) == name
        if distribution.excluded and (
            table.matrix is None or distribution.outside(table.matrix)
        ):
            for j in np.flatnonzero(chosen).tolist():
                column = table.column(table.names[j])
                check_domain(distribution, column.name, column.numbers())
        if not distribution.details_type:
            return
        if distribution.mergeable:  # a column of 0 and 1 may yet turn out to need them
            positions = [
                j
                for j, own in enumerate(self.requested)
                if (own or self.settings.numeric) == name
                and statistics.details[j] is None
                and statistics.holds[j] != EMPTY
            ]
        else:
            positions = np.flatnonzero(chosen & statistics.varying()).tolist()
        values = (table.column(table.names[j]).numbers() for j in positions)
        if positions:
            found = distribution.summarise(values, self.grouping, self.settings)
            for j, own in zip(positions, found, strict=True):
                statistics.details[j] = own

    def _summarise_stack(self, table: Table, stack: Stack) -> TableStatistics:
        moments, non_binary = self._moments(stack.view())
        holds = [NUMBERS] * len(table.names)
        if True in stack.booleans:
            holds = [BOOLEANS if boolean else NUMBERS for boolean in stack.booleans]
        for j in np.flatnonzero(~moments.weight.any(axis=0)).tolist():
            holds[j] = EMPTY
        names, details = list(table.names), [None] * len(holds)
        return TableStatistics(
            names, table.named, self.requested, holds, moments, non_binary, details
        )

    def _summarise_columns(
        self, table: Table, known: list[TableStatistics]
    ) -> TableStatistics:
        names, chosen = list(table.names), self.requested
        codes, n_classes, weights, n_threads = self.grouping
        holds, details = [EMPTY] * len(names), cast("list[Any]", [None] * len(names))
        numbers, categories = {}, {}
        for j, name in enumerate(names):
            if reads(chosen[j]) == AS_DOCUMENTS:
                documents = documents_in(name, table.native(name))
                words = (each.details[j] for each in known if each.details[j])
                how = next((own.tokenization for own in words), Tokenization())
                holds[j] = STRINGS
                details[j] = WordCounts.of(documents, self.grouping, how)
                continue
            if (
                reads(chosen[j]) == AS_NOTHING
                or (column := table.column(name)).holds == EMPTY
            ):
                continue
            before = next((each for each in known if each.holds[j] != EMPTY), None)
            if _is_categorical(column, chosen[j], before, j):
                own = before.details[j].dictionary if before else None
                found, found_codes = find_categories(column, own, n_threads)
                if not len(found) and column.holds == STRINGS:  # all were blank
                    continue
                if column.holds == MIXED:
                    refuse_twins(name, categories_of(found), found)
                if not chosen[j] and not column.declared:
                    _check_automatic(column, found, before.holds[j] if before else None)
                categories[j] = found, found_codes, _order_of(column)
            elif is_all_blank(column):
                continue
            elif column.holds in columns.NUMERIC:
                numbers[j] = column.numbers()
            elif before:
                raise wrong_type(name, column.holds, before.holds[j])
            else:
                raise ValueError(
                    f"Column {name!r} holds {column.holds}, but {chosen[j]!r} needs "
                    "numbers. Convert the column, or make it 'categorical'. The "
                    "parameter numeric chooses for numeric columns alone."
                )
            holds[j] = column.holds

        cells = np.zeros((n_classes, 4, len(names)))
        non_binary, class_count = np.zeros(len(names), bool), None
        if numbers:
            at = list(numbers)
            moments, non_binary[at] = self._moments(simd.Dense(list(numbers.values())))
            class_count, cells[..., at] = moments.class_count, moments.cells
        if categories:
            sizes = {j: len(found) for j, (found, *_) in categories.items()}
            check_size(names, sizes, n_classes)
            class_count = self._tally(categories, details)
        if class_count is None:
            class_count = 1.0 * np.bincount(codes, weights, n_classes)
        moments = Moments(class_count, cells)
        return TableStatistics(
            names, table.named, self.requested, holds, moments, non_binary, details
        )

    def _tally(
        self, categories: dict[int, tuple[Dictionary, Array, Any]], details: list[Any]
    ) -> Array:
        """Put each column's counts in ``details``; return the weight of each class."""
        coded = [codes for _, codes, _ in categories.values()]
        n_levels = [len(found) for found, *_ in categories.values()]
        class_count, tables = tally_columns(coded, self.grouping, n_levels)
        for j, table in zip(categories, tables, strict=True):
            details[j] = CategoryCounts(categories[j][0], table, categories[j][2])
        return class_count

    def _moments(self, rows: simd.Dense) -> tuple[Moments, Array]:
        non_binary = bytearray(rows.n_columns)
        try:  # complete data has the quicker kernel
            moments = Moments.of(rows, self.grouping, False, non_binary)
        except BadValuesError:
            non_binary = bytearray(rows.n_columns)
            moments = Moments.of(rows, self.grouping, True, non_binary)
        if len(moments.class_count) > 1:
            moments.pooled()  # refuses now what would overflow in scoring
        return moments, np.array(non_binary, bool)


def _order_of(column: Column) -> list[Any] | None:
    if column.order is None:
        return None
    return categories_of(find_categories(column.order, None, 1)[0])


def _is_categorical(
    column: Column, chosen: str | None, before: TableStatistics | None, position: int
) -> bool:
    """Say whether a column needs a dictionary; one of only 0 and 1 does not."""
    if chosen:
        return reads(chosen) == AS_CATEGORIES
    if before:
        return isinstance(before.details[position], CategoryCounts)
    return column.holds not in columns.NUMERIC or (
        column.declared and column.holds != BOOLEANS
    )


def _check_automatic(column: Column, found: Dictionary, before: str | None) -> None:
    """Refuse or warn of a column that is categorical only by an accident of reading."""
    if before and before != MIXED and (before == STRINGS) != (column.holds == STRINGS):
        raise wrong_type(column.name, column.holds, before)
    remedy = (
        f"To keep it as it is, pass distributions={{{column.name!r}: 'categorical'}}."
    )
    if column.holds == MIXED:
        raise ValueError(
            f"Column {column.name!r} holds {MIXED}. Give it one type, with None or NaN "
            f"for missing values. {remedy}"
        )
    if not before and column.holds == STRINGS and (example := odd_value(found)):
        warn(
            f"Column {column.name!r} holds numbers as text, so each one is a category. "
            f"Convert it, minding values such as {example!r}, or tell the CSV reader "
            f"what marks a missing value. {remedy}"
        )
