"""Documents as cross-validation takes them: tokenised once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Batch
from fastnb._distributions.refined import Refinement
from fastnb._inputs.tokenization import tokenizer_for
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._kernels.text import Corpus, CorpusRows, Counter, Weighting
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import Positions
from fastnb._statistics.vocabulary import columns_for
from fastnb._statistics.words import WordCounts
from fastnb._text.refinement import refined
from fastnb._text.settings import TextSettings
from fastnb._text.weighing import choose_words, threshold_for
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
        self._words = Dictionary()

    def key(self, settings: TextSettings) -> Any:
        # As text, since a min_df of 1 is not one of 1.0.
        limits = repr((settings.min_df, settings.max_df, settings.max_features))
        weighting = (
            settings.binary,
            settings.tfidf,
            settings.sublinear_tf,
            settings.weighs,
        )
        return settings.tokenization, limits, weighting, settings.distribution.binary

    def _corpus(self, settings: TextSettings) -> Corpus:
        how = settings.tokenization._replace(binary=False)
        if self._last is None or self._last[0] != how:
            self._last, self._words = None, Dictionary()
            reading = tokenizer_for(how), self._documents, self._words
            weights = None if self.scores_weightless else self.weights
            counter = Counter(*reading, self.codes, weights, self.n_threads)
            self._last = how, Corpus(counter)
        return self._last[1]

    def trainings(
        self, splits: Sequence[Split], model: Any, settings: TextSettings
    ) -> Iterator[Training]:
        corpus = self._corpus(settings)
        words, everything = self._words, np.arange(corpus.n_words, dtype=np.int32)

        def by_word(rows: Array, threshold: float) -> Array:
            view = CorpusRows(corpus, rows, everything, len(everything))
            sums = simd.sum_columns(view, None, 1, None, self.n_threads, threshold)[1]
            return sums[0]

        def summarise(rows: Array) -> _CorpusCounts:
            rows = self._with_weight(rows)
            view = CorpusRows(corpus, rows, everything, len(everything))
            threshold = 0.0 if settings.tokenization.binary else np.nan
            counts = Counts.of(view, self.grouping(rows), threshold)
            return _CorpusCounts(counts, by_word(rows, 0.0), len(rows))

        def merged(counted: _CorpusCounts) -> Training:
            holding, n_documents = counted.document_counts, counted.n_documents
            ids = choose_words(settings, words, holding, holding, n_documents, 1)
            views = _views(corpus, ids, settings.weighting(holding[ids], n_documents))
            counts = counted.counts.of_columns(ids)
            return self._training(counts, holding[ids], n_documents, settings, views)

        def weighed(split: Split) -> Training:
            rows = self._with_weight(split.training_rows(corpus.n_rows))
            holding, occurrences = by_word(rows, 0.0), by_word(rows, np.nan)
            ids = choose_words(
                settings, words, holding, occurrences, len(rows), self.n_threads
            )
            views = _views(corpus, ids, settings.weighting(holding[ids], len(rows)))
            counts = Counts.of(
                views(rows), self.grouping(rows), threshold_for(settings)
            )
            training = self._training(counts, holding[ids], len(rows), settings, views)
            return self._refining(training, rows)

        # Either way, a split keeps the words that its training rows alone would admit.
        if settings.weighs:
            return map(weighed, splits)
        each = training_statistics(
            splits, summarise, corpus.n_rows, corpus.n_values, self.n_threads
        )
        return map(merged, each)

    def _refining(self, training: Training, rows: Array) -> Training:
        """Return the training whose fits learn their weights, if they should."""
        last: dict[Any, Refinement] = {}

        def fit(settings: TextSettings) -> Fit:
            own, key = training.fit(settings), (settings.alpha, settings.refine)
            if settings.learns_weights and key not in last:
                last.clear()
                examples = cast("CorpusRows", training.views(rows)), self.grouping(rows)
                last[key] = refined(*examples, own.statistics, settings)
            own.refinement = last.get(key)
            return own

        return training._replace(fit=fit)

    def _with_weight(self, rows: Array) -> Array:
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def _training(
        self,
        counts: Counts,
        holding: Array,
        n_documents: int,
        settings: TextSettings,
        views: Callable[[Array], CorpusRows],
    ) -> Training:
        statistics = WordCounts(
            settings.tokenization,
            Dictionary(),  # the views need no spellings
            counts,
            CountTable(holding[None]),
            n_documents,
        )

        def fit(settings: TextSettings) -> Fit:
            return Fit(
                self.classes, statistics, replace(settings, min_df=1, max_df=1.0)
            )

        return Training(fit, views)


def _views(
    corpus: Corpus, ids: Array, weighting: Weighting | None
) -> Callable[[Array], CorpusRows]:
    """Return what views some documents, with a column for each of these words."""
    columns = columns_for(ids, corpus.n_words)

    def view(rows: Array) -> CorpusRows:
        counts = CorpusRows(corpus, rows, columns, len(ids))
        return counts.weighed(weighting) if weighting else counts

    return view
