"""Documents as cross-validation takes them: tokenised once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Batch
from fastnb._distributions.text import least_documents
from fastnb._inputs.tokenization import tokenizer_for
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._kernels.text import Corpus, CorpusRows, Counter
from fastnb._statistics.counts import Counts, CountTable
from fastnb._statistics.protocol import Positions
from fastnb._statistics.words import WordCounts
from fastnb._text.settings import TextSettings
from fastnb._typing import Array
from fastnb._validation.folds import FoldData, Training
from fastnb._validation.merging import training_statistics
from fastnb._validation.splits import Split


@dataclass(eq=False)
class _CorpusCounts:
    """As ``WordCounts``, over the whole corpus's words: merging needs no look-ups."""

    counts: Counts
    document_counts: Array
    n_documents: int

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        return type(self)(
            self.counts.added(other.counts, at, edits),
            self.document_counts + other.document_counts,
            self.n_documents + other.n_documents,
        )


class TextFolds(FoldData):
    """A document of weight 0 is tokenised only if it may be held out."""

    def __init__(self, batch: Batch, n_threads: int | None) -> None:
        super().__init__(batch, n_threads)
        self._documents = batch.data
        self._last: tuple[Any, Corpus] | None = None

    def key(self, settings: TextSettings) -> Any:
        # As text, since a min_df of 1 is not one of 1.0.
        return settings.tokenization, repr(settings.min_df)

    def _corpus(self, settings: TextSettings) -> Corpus:
        how = settings.tokenization._replace(binary=False)
        if self._last is None or self._last[0] != how:
            self._last = None
            reading = tokenizer_for(how), self._documents, Dictionary()
            weights = None if self.scores_weightless else self.weights
            counter = Counter(*reading, self.codes, weights, self.n_threads)
            self._last = how, Corpus(counter)
        return self._last[1]

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: TextSettings
    ) -> Iterator[Training]:
        corpus = self._corpus(settings)
        words = np.arange(corpus.n_words, dtype=np.int32)
        threshold = 0.0 if settings.tokenization.binary else np.nan

        def summarise(rows: Array) -> _CorpusCounts:
            rows = rows if self.weights is None else rows[self.weights[rows] > 0]
            view = CorpusRows(corpus, rows, words, len(words))
            counts = Counts.of(view, self.grouping(rows), threshold)
            present = simd.sum_columns(view, None, 1, None, self.n_threads, 0.0)[1][0]
            return _CorpusCounts(counts, present, len(rows))

        each = training_statistics(
            splits, summarise, corpus.n_rows, corpus.n_values, self.n_threads
        )
        return (self._training(counted, corpus, settings) for counted in each)

    def _training(
        self, counted: _CorpusCounts, corpus: Corpus, settings: TextSettings
    ) -> Training:
        """Keep the words that these training rows alone would have admitted."""
        least = least_documents(settings.min_df, counted.n_documents)
        words = np.flatnonzero(counted.document_counts >= least)
        columns = np.full(corpus.n_words, -1, np.int32)
        columns[words] = np.arange(len(words))
        statistics = WordCounts(
            settings.tokenization,
            Dictionary(),  # the views need no spellings
            counted.counts.of_columns(words),
            CountTable(counted.document_counts[None, words]),
            counted.n_documents,
        )
        return Training(
            lambda settings: Fit(self.classes, statistics, replace(settings, min_df=1)),
            lambda rows: CorpusRows(corpus, rows, columns, len(words)),
        )
