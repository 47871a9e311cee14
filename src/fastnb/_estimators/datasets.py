"""Labelled data that was read once, for models to be fitted and tested on its rows.

The methods take an unfitted or a scratch ``model``, and its checked ``settings``.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastnb._distributions import columnwise
from fastnb._distributions.counts import Counts
from fastnb._distributions.statistics import Array, Positions
from fastnb._distributions.text import least_documents
from fastnb._distributions.words import WordCounts, tokenizer_for
from fastnb._estimators.fit import Fit
from fastnb._estimators.table_parameters import check_columns
from fastnb._estimators.text_parameters import tokenization_of
from fastnb._folds.merging import training_statistics
from fastnb._folds.splits import Split
from fastnb._inputs.features import Features
from fastnb._inputs.labels import check_lengths
from fastnb._inputs.matrix import as_numbers, read_matrix
from fastnb._inputs.subsets import read_once, take, take_rows
from fastnb._inputs.tables import Table
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.text import Corpus, CorpusRows, Counter, Documents
from fastnb._tables.fitting import Fitting
from fastnb._tables.reading import TableReader


class Training(NamedTuple):
    """What one split's training rows give, before any smoothing."""

    # From settings to the state of a model, which serves only to score ``views``.
    fit: Callable[[dict[str, Any]], Fit]
    # From row numbers to what that model's scorer reads.
    views: Callable[[Array], Any]


@dataclass(eq=False)
class Dataset:
    """Labels and weights. A subclass holds the predictors."""

    classes: Array
    codes: Array
    weights: Array | None
    n_threads: int | None

    def key(self, settings: dict[str, Any]) -> Any:
        """Return what is equal for all the settings that can share a ``Training``."""
        raise NotImplementedError

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: dict[str, Any]
    ) -> Iterator[Training]:
        raise NotImplementedError

    def labels_of(self, rows: Array) -> tuple[Array, int, Array | None]:
        """Return the codes, the number of classes and the weights, as kernels want."""
        weights = None if self.weights is None else self.weights.take(rows)
        return self.codes.take(rows), len(self.classes), weights


class MatrixDataset(Dataset):
    def __init__(self, X: Any, *labels: Any) -> None:
        super().__init__(*labels)
        whole, names = read_matrix(X)
        check_lengths(whole.n_rows, len(self.codes))
        self.n_values, self.columns = (
            whole.n_values,
            Features.of(whole.n_columns, names),
        )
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

    def key(self, settings: dict[str, Any]) -> Any:
        return settings.get("binarize")

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: dict[str, Any]
    ) -> Iterator[Training]:
        def summarise(rows: Array) -> Any:
            return model._accumulate(self._view(rows), *self.labels_of(rows), settings)

        def fit(statistics: Any, settings: dict[str, Any]) -> Fit:
            model._check_block(statistics, Positions(), settings)
            return Fit(self.classes, statistics, settings, self.columns)

        each = training_statistics(splits, summarise, len(self.codes), self.n_values)
        return (Training(partial(fit, statistics), self._view) for statistics in each)

    def _view(self, rows: Array) -> Any:
        if isinstance(self.values, np.ndarray):
            return simd.Dense(take(self.values, rows))
        if isinstance(self.values, list):
            return simd.Dense([take(column, rows) for column in self.values])
        return read_matrix(self.values[rows])[0]


class TableDataset(Dataset):
    """Given ``rows``, the labels are those of these rows, and only they are kept."""

    def __init__(self, table: Table, *labels: Any, rows: Array | None = None) -> None:
        super().__init__(*labels)
        check_lengths(table.n_rows if rows is None else len(rows), len(self.codes))
        self._source, self._rows = table, rows
        self._tables: dict[frozenset[Any], Table] = {}

    def table(self, settings: dict[str, Any]) -> Table:
        names = list(self._source.names)
        pairs = zip(names, columnwise.requested(names, settings), strict=True)
        texts = frozenset(name for name, chosen in pairs if chosen == "text")
        if texts not in self._tables:
            self._tables[texts] = read_once(
                self._source, texts, self.n_threads, self._rows
            )
        return self._tables[texts]

    def key(self, settings: dict[str, Any]) -> Any:
        names = ["numeric", "distributions"]
        if "kde" in self._chosen(settings):
            names += ["bandwidth", "adjust"]
        return [settings[name] for name in names]

    def _chosen(self, settings: dict[str, Any]) -> set[str]:
        requested = columnwise.requested(list(self._source.names), settings)
        return {chosen or settings["numeric"] for chosen in requested}

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: dict[str, Any]
    ) -> Iterator[Training]:
        check_columns(self._source, settings)
        table, n_rows = self.table(settings), len(self.codes)

        def summarise(rows: Array) -> Any:
            fitting = Fitting(*self.labels_of(rows), settings, self.n_threads)
            return fitting.summarise(take_rows(table, rows), None)

        if self._chosen(settings).isdisjoint(columnwise.UNMERGEABLE):
            n_values = n_rows * len(table.names)
            each = training_statistics(splits, summarise, n_rows, n_values)
        else:
            each = (summarise(split.training_rows(n_rows)) for split in splits)
        return (self._training(statistics, table, settings) for statistics in each)

    def _training(
        self, statistics: Any, table: Table, settings: dict[str, Any]
    ) -> Training:
        reader = TableReader(statistics, columnwise.group(statistics, settings))
        return Training(
            lambda settings: Fit(self.classes, statistics, settings),
            lambda rows: reader.views(take_rows(table, rows), self.n_threads),
        )


@dataclass(eq=False)
class _CorpusCounts:
    """As ``WordCounts``, over the whole corpus's words: merging needs no look-ups."""

    counts: Counts
    document_counts: Array
    n_documents: int

    def plus(self, other: Self) -> Self:
        return type(self)(
            self.counts.plus(other.counts),
            self.document_counts + other.document_counts,
            self.n_documents + other.n_documents,
        )


class TextDataset(Dataset):
    """A document of weight 0 is not tokenised, and must be in no split."""

    def __init__(self, documents: Documents, *labels: Any) -> None:
        super().__init__(*labels)
        check_lengths(documents.n_rows, len(self.codes))
        self._documents = documents
        self._last: tuple[Any, Corpus] | None = None

    def key(self, settings: dict[str, Any]) -> Any:
        # As text, since a min_df of 1 is not one of 1.0.
        return tokenization_of(settings), repr(settings["min_df"])

    def _corpus(self, settings: dict[str, Any]) -> Corpus:
        how = replace(tokenization_of(settings), binary=False)
        if self._last is None or self._last[0] != how:
            self._last = None
            reading = tokenizer_for(how), self._documents, Dictionary()
            counter = Counter(*reading, self.codes, self.weights, self.n_threads)
            self._last = how, Corpus(counter)
        return self._last[1]

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: dict[str, Any]
    ) -> Iterator[Training]:
        corpus, n_threads = self._corpus(settings), self.n_threads
        words = np.arange(corpus.n_words, dtype=np.int32)
        threshold = 0.0 if tokenization_of(settings).binary else np.nan

        def summarise(rows: Array) -> _CorpusCounts:
            view = CorpusRows(corpus, rows, words, len(words))
            counts = Counts.of(view, *self.labels_of(rows), n_threads, threshold)
            present = simd.sum_columns(view, None, 1, None, n_threads, 0.0)[1][0]
            return _CorpusCounts(counts, present, len(rows))

        each = training_statistics(splits, summarise, corpus.n_rows, corpus.n_values)
        return (self._training(counted, corpus, settings) for counted in each)

    def _training(
        self, counted: _CorpusCounts, corpus: Corpus, settings: dict[str, Any]
    ) -> Training:
        """Keep the words that these training rows alone would have admitted."""
        least = least_documents(settings["min_df"], counted.n_documents)
        words = np.flatnonzero(counted.document_counts >= least)
        columns = np.full(corpus.n_words, -1, np.int32)
        columns[words] = np.arange(len(words))
        cells = counted.counts.cells.take(words, axis=1)
        statistics = WordCounts(
            tokenization_of(settings),
            Dictionary(),  # the views need no spellings
            Counts(counted.counts.class_count, cells, cells.sum(axis=1)),
            counted.document_counts[words],
            counted.n_documents,
        )
        return Training(
            lambda settings: Fit(self.classes, statistics, settings | {"min_df": 1}),
            lambda rows: CorpusRows(corpus, rows, columns, len(words)),
        )
