"""A table as cross-validation takes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Batch
from fastnb._distributions.column import AS_DOCUMENTS, AS_NOTHING
from fastnb._distributions.grids import Learned
from fastnb._distributions.registry import UNMERGEABLE, group
from fastnb._inputs.subsets import read_once, sample_rows, take_rows
from fastnb._inputs.tables import Table
from fastnb._kernels import simd
from fastnb._table.fitting import Fitting
from fastnb._table.learning import GridLearner
from fastnb._table.reading import TableReader, reads
from fastnb._table.settings import TableSettings
from fastnb._typing import Array
from fastnb._validation.folds import FoldData, Training
from fastnb._validation.merging import training_statistics
from fastnb._validation.splits import Split

# Rows times classes that grids are learned from; fewer, for a wide table.
_MOST_GRID_SCORES, _FEWEST_GRID_ROWS = 1 << 19, 1 << 12


class TableFolds(FoldData):
    """Keeps only ``rows``, if given. ``requested`` reuses a fit's distributions."""

    def __init__(
        self,
        batch: Batch,
        n_threads: int | None,
        rows: Array | None = None,
        requested: list[str | None] | None = None,
    ) -> None:
        super().__init__(batch, n_threads)
        if rows is not None:
            self.codes, _, self.weights, _ = self.grouping(rows)
        self._source, self._rows = batch.data, rows
        self.n_columns = len(batch.data.names)
        self._tables: dict[Any, Table] = {}
        self._fitted, self._found = requested, dict[str, list[str | None]]()

    def _requested(self, settings: TableSettings) -> list[str | None]:
        key = repr((settings.distributions, settings.refine))
        if key not in self._found:
            self._found[key] = self._fitted or settings.requested(self._source)
        return self._found[key]

    def _table(self, settings: TableSettings) -> Table:
        pairs = list(zip(self._source.names, self._requested(settings), strict=True))
        texts, ignored = (
            frozenset(name for name, own in pairs if reads(own) == way)
            for way in (AS_DOCUMENTS, AS_NOTHING)
        )
        if (texts, ignored) not in self._tables:
            self._tables[texts, ignored] = read_once(
                self._source, texts, ignored, self.n_threads, self._rows
            )
        return self._tables[texts, ignored]

    def _is_mergeable(self, settings: TableSettings) -> bool:
        chosen = {own or settings.numeric for own in self._requested(settings)}
        return chosen.isdisjoint(UNMERGEABLE)

    def key(self, settings: TableSettings) -> Any:
        # With alpha=0, a text column has a second term, which needs a view of its own.
        is_smoothed = bool(settings.alpha)
        views = settings.missing, settings.refine, bool(settings.pairs), is_smoothed
        key = settings.numeric, settings.distributions, *views
        # Statistics that can be added up depend on no other setting.
        widths = settings.bandwidth, settings.adjust
        return key if self._is_mergeable(settings) else key + widths

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: TableSettings
    ) -> Iterator[Training]:
        table, n_rows = self._table(settings), len(self.codes)
        requested = self._requested(settings)

        def summarise(rows: Array) -> Any:
            fitting = Fitting(self.grouping(rows), settings, requested)
            return fitting.summarise(take_rows(table, rows), None)

        if self._is_mergeable(settings):
            n_values = n_rows * self.n_columns
            each = training_statistics(
                splits, summarise, n_rows, n_values, self.n_threads
            )
        else:
            each = (summarise(split.training_rows(n_rows)) for split in splits)
        return (self._training(statistics, table, settings) for statistics in each)

    def _training(
        self, statistics: Any, table: Table, settings: TableSettings
    ) -> Training:
        reader = TableReader(statistics, group(statistics, settings), warns=False)
        return Training(
            lambda settings: Fit(self.classes, statistics, settings),
            lambda rows: reader.views(take_rows(table, rows), self.n_threads),
        )

    def column_scores(self, fit: Fit, rows: Array) -> Iterator[tuple[int, Array]]:
        reader = TableReader(fit.statistics, group(fit.statistics, fit.settings), False)
        table, n_threads = take_rows(self._table(fit.settings), rows), self.n_threads
        zeros = np.zeros(len(self.classes))
        for together in reader.groups:
            if isinstance(together, Learned):
                continue
            for position in together.columns.tolist():
                alone = replace(together, columns=np.array([position], np.int32))
                scorer = simd.Scorer(zeros, zeros, alone.terms(n_threads, False), zeros)
                views = reader.views_of(alone, table, n_threads, {})
                yield position, scorer.run(views, simd.JOINT, n_threads)

    def with_grids(self, fit: Fit, rows: Array) -> Fit:
        settings = fit.settings
        codes, n_classes, weights, _ = self.grouping(rows)
        most = _MOST_GRID_SCORES // (n_classes * max(self.n_columns // 32, 1))
        some = sample_rows(codes, weights, max(most, _FEWEST_GRID_ROWS))
        if some is not None:
            rows = rows[some]
        reader = TableReader(fit.statistics, [], warns=False)
        chosen = rows if self._rows is None else self._rows[rows]
        n_rows = self._source.n_rows
        is_whole = len(chosen) == n_rows and np.array_equal(chosen, np.arange(n_rows))

        def held_out(splits: Sequence[Split]) -> Iterator[Iterator[tuple[int, Array]]]:
            splits = [Split(rows[own.test], rows[own.train]) for own in splits]
            trainings = self.trainings(splits, None, settings)
            for split, training in zip(splits, trainings, strict=True):
                yield self.column_scores(training.fit(settings), split.test)

        def values_of(position: int) -> Array:
            values = reader.values(position, self._source, self.n_threads)
            return values if is_whole else values[chosen]

        return GridLearner(fit, self.grouping(rows), values_of, held_out).learned()
