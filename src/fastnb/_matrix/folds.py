"""A matrix as cross-validation takes it."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Batch
from fastnb._inputs.features import Features
from fastnb._inputs.matrix import as_numbers, read_matrix
from fastnb._inputs.subsets import take
from fastnb._kernels import simd
from fastnb._typing import Array
from fastnb._validation.folds import FoldData, Training
from fastnb._validation.merging import training_statistics
from fastnb._validation.splits import Split


class MatrixFolds(FoldData):
    def __init__(self, batch: Batch, n_threads: int | None) -> None:
        super().__init__(batch, n_threads)
        X, whole, names = batch.data
        self.n_values = whole.n_values
        self.columns = Features.of(whole.n_columns, names)
        self.values: Any
        if isinstance(whole, simd.Sparse | simd.Scattered):
            whole = whole.by_rows()
            self.values = sys.modules["scipy.sparse"].csr_array(
                (whole.data, whole.indices, whole.indptr),
                shape=(whole.n_rows, whole.n_columns),
            )
            self.values.check_format()  # SciPy's indexing trusts the structure
        elif names is None:
            self.values = as_numbers(X)
        elif hasattr(X, "iloc"):  # pandas may repeat a name, which narwhals refuses
            self.values = [as_numbers(column.to_numpy()) for _, column in X.items()]
        else:
            import narwhals as nw

            columns = nw.from_native(X).iter_columns()
            self.values = [as_numbers(column.to_numpy()) for column in columns]

    def key(self, settings: Any) -> Any:
        return getattr(settings, "binarize", None)

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: Any
    ) -> Iterator[Training]:
        def summarise(rows: Array) -> Any:
            return model._accumulate(self._view(rows), self.grouping(rows), settings)

        def fit(statistics: Any, settings: Any) -> Fit:
            return Fit(self.classes, statistics, settings, self.columns)

        each = training_statistics(
            splits, summarise, len(self.codes), self.n_values, self.n_threads
        )
        return (Training(partial(fit, statistics), self._view) for statistics in each)

    def _view(self, rows: Array) -> Any:
        if isinstance(self.values, np.ndarray):
            return simd.Dense(take(self.values, rows))
        if isinstance(self.values, list):
            return simd.Dense([take(column, rows) for column in self.values])
        return read_matrix(self.values[rows])[0]
