"""From a table and its class codes to statistics."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fastnb._distributions import columnwise
from fastnb._distributions.bins import MOST_ROWS, fit_bins
from fastnb._distributions.categorical import Tallies
from fastnb._distributions.gaussian import WEIGHT, Moments
from fastnb._distributions.kde import fit_density
from fastnb._distributions.levels import Levels, check_size
from fastnb._distributions.statistics import Array
from fastnb._distributions.table import TableStatistics, wrong_type
from fastnb._distributions.words import WordCounts
from fastnb._inputs.categories import (
    categories_of,
    encode_categories,
    misread_numbers,
    refuse_twins,
)
from fastnb._inputs.columns import (
    BOOLEANS,
    EMPTY,
    MIXED,
    NUMBERS,
    NUMERIC,
    STRINGS,
    Column,
)
from fastnb._inputs.tables import WHOLE, Stack, Table
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem
from fastnb._tables.reading import documents_in, locate_problem
from fastnb._warn import warn


@dataclass
class Fitting:
    """What is the same for every column of one batch of training rows."""

    codes: Array
    n_classes: int
    weights: Array | None
    settings: dict[str, Any]
    n_threads: int | None

    def summarise(self, table: Table, known: TableStatistics | None) -> TableStatistics:
        """Return the table's own statistics, of kinds that ``known`` can absorb."""
        requested = columnwise.requested(list(table.names), self.settings)
        chosen = set(requested)
        plain = chosen <= {None, *columnwise.NUMERIC} and not (
            known and any(known.details)
        )
        stack, total = table.stacked() if plain else None, None
        for rows, part in [(WHOLE, table)] if stack else table.batches():
            weights = None if self.weights is None else self.weights[rows]
            fitting = Fitting(
                self.codes[rows], self.n_classes, weights, self.settings, self.n_threads
            )
            try:
                if stack is None:
                    earlier = [each for each in (known, total) if each]
                    batch = fitting._summarise_columns(part, requested, earlier)
                else:
                    batch = fitting._summarise_stack(part, stack)
            except BadValuesError as error:
                pairs = zip(part.names, requested, strict=True)
                names = [name for name, kind in pairs if kind != "text"]
                raise locate_problem(error, part, names) from None
            if total is None:
                total = batch
            else:
                total.absorb(batch, np.arange(self.n_classes))
        assert total is not None

        if "poisson" in (self.settings["numeric"], *chosen):
            self._check_counts(table, total)
        if "kde" in (self.settings["numeric"], *chosen):
            self._add_densities(table, total)
        if "binned" in (self.settings["numeric"], *chosen):
            self._add_bins(table, total)
        return total

    def _summarise_stack(self, table: Table, stack: Stack) -> TableStatistics:
        moments, non_binary = self._moments(stack.view())
        holds = [NUMBERS] * len(table.names)
        if True in stack.booleans:
            holds = [BOOLEANS if boolean else NUMBERS for boolean in stack.booleans]
        for j in np.flatnonzero(~moments.cells[:, WEIGHT].any(axis=0)).tolist():
            holds[j] = EMPTY
        names, details = list(table.names), [None] * len(holds)
        return TableStatistics(names, table.named, holds, moments, non_binary, details)

    def _summarise_columns(
        self, table: Table, chosen: list[str | None], known: list[TableStatistics]
    ) -> TableStatistics:
        names = list(table.names)
        holds, details = [EMPTY] * len(names), cast("list[Any]", [None] * len(names))
        numbers, categories = {}, {}
        for j, name in enumerate(names):
            if chosen[j] == "text":
                documents = documents_in(name, table.native(name))
                holds[j], details[j] = STRINGS, WordCounts.of(documents, *self._job())
                continue
            if (column := table.column(name)).holds == EMPTY:
                continue
            before = next((each for each in known if each.holds[j] != EMPTY), None)
            if _is_categorical(column, chosen[j], before, j):
                found = Dictionary()
                codes = encode_categories(column, found, True, self.n_threads)
                check_size(name, len(found), self.n_classes)
                if not chosen[j] and not column.declared:
                    _check_automatic(column, found, before.holds[j] if before else None)
                if column.holds == MIXED:
                    refuse_twins(name, categories_of(found), found)
                categories[j] = found, codes
            elif column.holds in NUMERIC:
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

        cells = np.zeros((self.n_classes, 4, len(names)))
        non_binary, class_count = np.zeros(len(names), bool), None
        if numbers:
            at = list(numbers)
            moments, non_binary[at] = self._moments(simd.Dense(list(numbers.values())))
            class_count, cells[..., at] = moments.class_count, moments.cells
        if categories:
            class_count = self._tally(categories, details)
        if class_count is None:
            class_count = 1.0 * np.bincount(self.codes, self.weights, self.n_classes)
        moments = Moments(class_count, cells)
        return TableStatistics(names, table.named, holds, moments, non_binary, details)

    def _job(self) -> tuple[Array, int, Array | None, int | None]:
        return self.codes, self.n_classes, self.weights, self.n_threads

    def _tally(
        self, categories: dict[int, tuple[Dictionary, Array]], details: list[Any]
    ) -> Array:
        """Put each column's counts in ``details``; return the weight of each class."""
        rows = simd.Dense([codes for _, codes in categories.values()])
        n_levels = np.array([len(found) for found, _ in categories.values()])
        tallies = Tallies.of(rows, *self._job(), n_levels)
        for j, counts in zip(categories, tallies.by_column(tallies.cells), strict=True):
            details[j] = Levels(categories[j][0], counts.T.copy())
        return tallies.class_count

    def _moments(self, rows: simd.Dense) -> tuple[Moments, Array]:
        non_binary = bytearray(rows.n_columns)
        try:  # complete data has the quicker kernel
            moments = Moments.of(rows, *self._job(), False, non_binary)
        except BadValuesError:
            non_binary = bytearray(rows.n_columns)
            moments = Moments.of(rows, *self._job(), True, non_binary)
        moments.pooled()  # refuses now what would overflow in scoring
        return moments, np.array(non_binary, bool)

    def _check_counts(self, table: Table, statistics: TableStatistics) -> None:
        chosen = columnwise.choose(statistics, self.settings)
        counts = [n for n, c in zip(table.names, chosen, strict=True) if c == "poisson"]
        if table.matrix is not None and not np.fmin.reduce(table.matrix, None) < 0:
            return
        if any(np.fmin.reduce(table.column(name).numbers()) < 0 for name in counts):
            raise locate_problem(BadValuesError(Problem.NEGATIVE), table, counts)

    def _add_bins(self, table: Table, statistics: TableStatistics) -> None:
        chosen = np.array(columnwise.choose(statistics, self.settings)) == "binned"
        positions = np.flatnonzero(chosen & columnwise.varying(statistics)).tolist()
        # Some columns at a time, since each is copied; but enough for many threads.
        step = 16 * MOST_ROWS // min(table.n_rows, MOST_ROWS)
        for start in range(0, len(positions), step):
            some = positions[start : start + step]
            columns = [table.column(table.names[j]).numbers() for j in some]
            for j, bins in zip(some, fit_bins(columns, *self._job()), strict=True):
                statistics.details[j] = bins

    def _add_densities(self, table: Table, statistics: TableStatistics) -> None:
        # Small integers sort by radix.
        codes = self.codes.astype(np.min_scalar_type(self.n_classes))
        order, weights = codes.argsort(kind="stable"), self.weights
        if weights is not None:
            order = order[weights[order] > 0]
            weights = weights[order]
        starts = codes[order].searchsorted(
            np.arange(self.n_classes + 1, dtype=codes.dtype)
        )
        chosen = np.array(columnwise.choose(statistics, self.settings)) == "kde"
        for j in np.flatnonzero(chosen & columnwise.varying(statistics)).tolist():
            statistics.details[j] = fit_density(
                table.column(table.names[j]).numbers().take(order),
                weights,
                starts,
                self.settings["bandwidth"],
                self.settings["adjust"],
            )


def _is_categorical(
    column: Column, chosen: str | None, before: TableStatistics | None, position: int
) -> bool:
    """Say whether a column needs a dictionary; one of only 0 and 1 does not."""
    if chosen:
        return chosen == "categorical"
    if before:
        return isinstance(before.details[position], Levels)
    return column.holds not in NUMERIC or (column.declared and column.holds != BOOLEANS)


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
    if not before and column.holds == STRINGS and (example := misread_numbers(found)):
        warn(
            f"Column {column.name!r} holds numbers as text, so each one is a category. "
            f"Convert it, minding values such as {example!r}, or tell the CSV reader "
            f"what marks a missing value. {remedy}"
        )
