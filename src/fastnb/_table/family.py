"""How NaiveBayes reads, counts and scores tables: the hooks that ``Model`` calls."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._base.costs import scorer_costs
from fastnb._base.fit import Fit
from fastnb._base.learning import Batch, Followers, Increment
from fastnb._base.model import Model
from fastnb._base.priors import calibrated, prior_weights
from fastnb._base.views import Pieces, Views
from fastnb._distributions.registry import DISTRIBUTIONS, choose
from fastnb._inputs.labels import check_lengths, has_no_rows
from fastnb._inputs.progress import with_progress
from fastnb._inputs.tables import is_table_stream, read_table, split_target
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.small import log_shares
from fastnb._statistics.protocol import Change, Grouping, Positions
from fastnb._statistics.rounding import refuse
from fastnb._table.fitting import Fitting
from fastnb._table.following import follow_columns, reader_of
from fastnb._table.reading import (
    by_position,
    check_domain,
    locate_problem,
    match_columns,
)
from fastnb._table.review import review, review_addition
from fastnb._table.settings import TableSettings
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._base.frozen import RowLayout
    from fastnb._inspection.description import Part
    from fastnb._validation.folds import FoldData


class TableFamily(Model):
    """The private half of ``NaiveBayes``."""

    _unit = "column"
    _settings_type = TableSettings
    # The columns that a formula chose, until a fit holds them.
    _predictors: list[Any] | None = None

    def _formula_columns(self) -> list[Any] | None:
        fit = self._fit
        return (
            fit.statistics.names
            if fit and fit.statistics.by_formula
            else self._predictors
        )

    def _blank(self, **changes: Any) -> Self:
        twin = super()._blank(**changes)
        if predictors := self._formula_columns():
            twin._predictors = predictors
        return twin

    def _read_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch | None:
        if has_no_rows(X, y):
            return None
        table = read_table(X)
        if not table.n_rows and (np.isscalar(y) or not np.size(y)):
            return None
        table, classes, codes = split_target(table, y, self.n_threads)
        check_lengths(table.n_rows, len(codes))
        if predictors := self._formula_columns():
            table = (
                table.select(predictors)
                if table.named
                else by_position(table, predictors)
            )
        return Batch(table, classes, codes, read_weights(sample_weight, len(codes)))

    def _read_stream(
        self, X: Any, y: Any, sample_weight: Any
    ) -> Iterator[Batch] | None:
        if not is_table_stream(X):
            return None
        if not np.isscalar(y) or sample_weight is not None:
            raise ValueError(
                "With a stream of tables, y must be the name of the target column, and "
                "there is no sample_weight. Call partial_fit on each table otherwise."
            )
        batches = filter(None, (self._read_batch(table, y, None) for table in X))
        return with_progress(batches, lambda batch: len(batch.codes))

    def _summarise(
        self, batch: Batch, grouping: Grouping, settings: Any, known: Fit | None
    ) -> Increment:
        table, before = batch.data, known.statistics if known else None
        if before:
            table = match_columns(table, before)
        if settings.learns_grids and table.names and table.n_rows <= table.batch_rows:
            table.kept = {}  # each column is needed several times
        requested = before.requested if before else settings.requested(table)
        statistics = Fitting(grouping, settings, requested).summarise(table, before)
        statistics.by_formula = self._formula_columns() is not None
        return Increment(batch.classes, statistics)

    def _check_values(self, fit: Fit, at: Positions, more: Increment | None) -> None:
        if not more:
            return
        both = fit.statistics, more.statistics.in_order(fit.statistics.names)
        review_addition(*both)
        if not (distribution := DISTRIBUTIONS[fit.settings.numeric]).excluded:
            return
        # A column that was categorical until other numbers came may have held zeros.
        for one, other in both, both[::-1]:
            pooled = one.moments.pooled()
            has_zeros = (pooled.mean_and_variance()[0] < 1) & (pooled.weight > 0)
            for j in np.flatnonzero(has_zeros[0] & other.non_binary & ~one.non_binary):
                if not one.requested[j]:
                    check_domain(distribution, one.names[j], np.zeros(1))

    def _column_name(self, fit: Fit, column: int) -> str:
        return f"column {fit.statistics.names[column]!r}"

    def _check_remainder(
        self, old: Fit, new: Fit, less: Increment, at: Positions
    ) -> None:
        if "poisson" in (chosen := choose(new.statistics, new.settings)):
            is_negative = new.statistics.moments.mean_and_variance()[0] < -1e-9
            is_count = np.equal(chosen, "poisson")
            refuse(is_negative & is_count, *np.ogrid[: len(new.classes), : len(chosen)])

    def _follow(self, old: Fit, new: Fit, change: Change) -> Followers:
        return follow_columns(old, new, change)

    def _table_cost(self, fit: Fit) -> int:
        counted = (getattr(own, "counts", own) for own in fit.statistics.details)
        return sum(own.table.size for own in counted if hasattr(own, "table"))

    def _prepare(self) -> None:
        super()._prepare()
        for own in self._fitted().statistics.categories().values():
            own.totals  # noqa: B018 (the first update would have to add them up)

    def _review(self, fit: Fit, batch: Batch | None) -> None:
        weights = batch.weights if batch else None
        row_weight = 1 if weights is None else weights[weights > 0].mean()
        review(fit.statistics, row_weight, fit.settings.refine)

    def _typed(self, X: Any, one: bool, fit: Fit, column: int, rows: Array) -> Any:
        reader = reader_of(fit)
        return reader.typed(reader.as_batch(X) if one else X, column, rows)

    def _completed(self, fit: Fit, batch: Batch | None) -> Fit:
        own = fit.settings
        if not batch or not (own.learn_weights or own.calibrate or own.learns_grids):
            return fit
        from fastnb._table.folds import TableFolds
        from fastnb._validation.tuning import tuned, tuning_rows

        rows = tuning_rows(batch.codes, batch.weights, self._n_columns(fit))
        data = TableFolds(batch, self.n_threads, rows, fit.statistics.requested)
        return tuned(fit, self, data, np.arange(len(data.codes)), fit.settings)

    def _folds(self, batch: Batch) -> FoldData:
        from fastnb._table.folds import TableFolds

        return TableFolds(batch, self.n_threads)

    def _n_columns(self, fit: Fit) -> int:
        return len(fit.statistics.names)

    def _log_prior(self, fit: Fit) -> Array:
        assigned = fit.assigned.get("class_prior_")
        return log_shares(prior_weights(fit) if assigned is None else assigned)

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        groups = reader_of(fit).groups
        log_prior = calibrated(fit, self._effective_prior(fit))
        terms = [term for own in groups for term in own.terms(self.n_threads, whole)]
        return simd.Scorer(
            fit.classes,
            log_prior,
            terms,
            log_prior,
            fit.temperature,
            costs=scorer_costs(fit),
        )

    def _omits_shared(self, fit: Fit) -> bool:
        return any(own.omits_shared for own in reader_of(fit).groups)

    # Building the scorer made the reader, so these two can skip ``reader_of``.
    def _read(self, X: Any, fit: Fit) -> Views | Pieces:
        return fit.derived["reader"].read(X, self.n_threads)

    def _read_one(self, x: Any, fit: Fit) -> Any:
        reader = fit.derived["reader"]
        return reader.read([x] if type(x) is dict else reader.as_batch(x), 1)

    def _named_error(
        self, error: BadValuesError, X: Any, one: bool, fit: Fit
    ) -> Exception:
        table = match_columns(reader_of(fit).as_batch(X) if one else X, fit.statistics)
        return locate_problem(error, table, choose(fit.statistics, fit.settings))

    def _row_layout(self, fit: Fit, scorer: simd.Scorer) -> RowLayout:
        from fastnb._table.row_layout import row_layout

        return row_layout(reader_of(fit))

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.description import Part

        positions = count(self._n_columns(fit))
        return [Part.of(own, positions) for own in reader_of(fit).groups]
