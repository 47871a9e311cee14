"""From a table and its class codes to statistics."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._distributions import columnwise
from fastnb._distributions.categorical import Tallies
from fastnb._distributions.gaussian import WEIGHT, Moments
from fastnb._distributions.kde import fit_density
from fastnb._distributions.levels import Levels, check_size
from fastnb._distributions.statistics import Array
from fastnb._distributions.table import TableStatistics, wrong_type
from fastnb._estimators.table_reading import locate_problem
from fastnb._inputs.categories import encode_categories, misread_numbers
from fastnb._inputs.columns import (
    BOOLEANS,
    EMPTY,
    MIXED,
    NUMBERS,
    NUMERIC,
    STRINGS,
    Column,
)
from fastnb._inputs.tables import WHOLE, Table
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem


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
        chosen = {*columnwise.requested(list(table.names), self.settings)}
        in_place = table.matrix is not None and chosen <= {None, *columnwise.NUMERIC}
        total = None
        for rows, part in [(WHOLE, table)] if in_place else table.batches():
            weights = None if self.weights is None else self.weights[rows]
            fitting = Fitting(
                self.codes[rows], self.n_classes, weights, self.settings, self.n_threads
            )
            try:
                batch = fitting._summarise_batch(part, [known, total])
            except BadValuesError as error:
                raise locate_problem(error, part, part.names) from None
            if total is None:
                total = batch
            else:
                total.absorb(batch, np.arange(self.n_classes))
        assert total is not None

        if "poisson" in (self.settings["numeric"], *chosen):
            self._check_counts(table, total)
        if "kde" in (self.settings["numeric"], *chosen):
            self._add_densities(table, total)
        return total

    def _summarise_batch(
        self, table: Table, earlier: list[TableStatistics | None]
    ) -> TableStatistics:
        names, n_columns = list(table.names), len(table.names)
        chosen = columnwise.requested(names, self.settings)
        known = [each for each in earlier if each]
        if (
            table.matrix is not None
            and set(chosen) <= {None, *columnwise.NUMERIC}
            and not any(any(each.details) for each in known)
        ):
            moments, non_binary = self._moments(simd.Dense(table.matrix))
            held = BOOLEANS if table.matrix.dtype == bool else NUMBERS
            filled = (moments.cells[:, WEIGHT].sum(axis=0) > 0).tolist()
            holds = [held if has_values else EMPTY for has_values in filled]
            details: list[Any] = [None] * n_columns
            return TableStatistics(
                names, table.named, holds, moments, non_binary, details
            )

        holds, details = [EMPTY] * n_columns, [None] * n_columns
        numbers, codes, dictionaries = {}, {}, {}
        for j, name in enumerate(names):
            column = table.column(name)
            before = next((each for each in known if each.holds[j] != EMPTY), None)
            if column.holds == EMPTY:
                continue
            if _is_categorical(column, chosen[j], before, j):
                dictionaries[j] = found = Dictionary()
                codes[j] = encode_categories(column, found, True, self.n_threads)
                check_size(name, len(found), self.n_classes)
                if not chosen[j] and not column.declared:
                    _check_automatic(column, found, before.holds[j] if before else None)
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

        cells = np.zeros((self.n_classes, 4, n_columns))
        non_binary, class_count = np.zeros(n_columns, bool), None
        if numbers:
            at = list(numbers)
            moments, non_binary[at] = self._moments(simd.Dense(list(numbers.values())))
            class_count, cells[..., at] = moments.class_count, moments.cells
        if codes:
            n_levels = np.array(list(map(len, dictionaries.values())))
            rows = simd.Dense(list(codes.values()))
            tallies = Tallies.of(
                rows, self.codes, self.n_classes, self.weights, self.n_threads, n_levels
            )
            class_count = tallies.class_count
            for j, counts in zip(codes, tallies.by_column(tallies.cells), strict=True):
                details[j] = Levels(dictionaries[j], counts.T.copy())
        if class_count is None:
            class_count = 1.0 * np.bincount(self.codes, self.weights, self.n_classes)
        moments = Moments(class_count, cells)
        return TableStatistics(names, table.named, holds, moments, non_binary, details)

    def _moments(self, rows: simd.Dense) -> tuple[Moments, Array]:
        non_binary = bytearray(rows.n_columns)
        job = rows, self.codes, self.n_classes, self.weights, self.n_threads
        try:  # complete data has the quicker kernel
            moments = Moments.of(*job, False, non_binary)
        except BadValuesError:
            moments = Moments.of(*job, True, non_binary)
        moments.pooled()  # refuses now what would overflow in scoring
        return moments, np.array(non_binary, bool)

    def _check_counts(self, table: Table, statistics: TableStatistics) -> None:
        chosen = columnwise.choose(statistics, self.settings)
        counts = [n for n, c in zip(table.names, chosen, strict=True) if c == "poisson"]
        if table.matrix is not None and not np.fmin.reduce(table.matrix, None) < 0:
            return
        if any(np.fmin.reduce(table.column(name).numbers()) < 0 for name in counts):
            raise locate_problem(BadValuesError(Problem.NEGATIVE), table, counts)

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
        warnings.warn(
            f"Column {column.name!r} holds numbers as text, so each one is a category. "
            f"Convert it, minding values such as {example!r}, or tell the CSV reader "
            f"what marks a missing value. {remedy}",
            stacklevel=7,
        )
