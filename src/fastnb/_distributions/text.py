"""Text: word counts smoothed into terms, and the rows of tokens that those read."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from fastnb._distributions.bag import BagDistribution
from fastnb._distributions.bernoulli import Bernoulli
from fastnb._distributions.column import AS_DOCUMENTS, Distribution, weighed
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.listed import check_expansion
from fastnb._distributions.multinomial import Complement, Multinomial, terms_for
from fastnb._inputs.tokenization import tokenizer_for
from fastnb._kernels import simd
from fastnb._kernels.text import Documents, TokenRows, Weighting
from fastnb._statistics.counts import Counts, CountTable, widened
from fastnb._statistics.protocol import COPYING, Positions
from fastnb._statistics.vocabulary import columns_for, document_range, words_within
from fastnb._statistics.words import WordCounts
from fastnb._typing import Array

# What ``TextNB(model=...)`` chooses among.
MODELS: dict[str, type[BagDistribution]] = {
    "multinomial": Multinomial,
    "complement": Complement,
    "bernoulli": Bernoulli,
}


def common_words(statistics: WordCounts, min_df: float, max_df: float = 1.0) -> Array:
    """Return the ids of the words that count."""
    limits = document_range(min_df, max_df, statistics.n_documents)
    return words_within(statistics.document_counts, *limits)


class WordWeights:
    """The ``smoothed`` counts of the words that pass the limits, a column each."""

    def __init__(
        self,
        statistics: WordCounts,
        distribution: BagDistribution,
        limits: tuple[float, float] = (1, 1.0),
        n_threads: int | None = None,
        weighting: Weighting | None = None,
    ) -> None:
        self._statistics, self._limits, self._weighting = statistics, limits, weighting
        self.distribution = distribution
        self._tokenizer = tokenizer_for(statistics.tokenization)
        self._least, most = document_range(*limits, statistics.n_documents)
        self._has_most = most < statistics.n_documents
        # Each word's column, or -1. Without limits, a word's id is its column.
        self._columns: Array | None = None
        counts = statistics.counts
        if self._least > 1 or self._has_most:
            words = common_words(statistics, *limits)
            self._column_room = columns_for(words, counts.table.n_columns)
            self._columns, counts = self._column_room, counts.of_columns(words)
        self._n_columns, self._totals = counts.table.n_columns, counts.totals
        self.smoothed = distribution.smooth(counts, n_threads)

    def rows(self, documents: Documents) -> TokenRows:
        """Return the view of the documents that the terms read."""
        vocabulary = self._statistics.vocabulary
        rows = TokenRows(
            self._tokenizer, documents, vocabulary, self._columns, self._n_columns
        )
        return rows.weighed(self._weighting) if self._weighting else rows

    def by_column(self) -> tuple[Array, Counts]:
        """Return the id of each column's word, and the counts in that order."""
        counts = self._statistics.counts
        if self._columns is None:
            return np.arange(self._n_columns), counts
        words = self._columns.argsort()[len(self._columns) - self._n_columns :]
        return words, counts.of_columns(words)

    def refresh(self, total: WordCounts, batch: WordCounts, at: Positions) -> bool:
        """Catch up with the batch that led to ``total``, if that is cheap; say so."""
        least, most = document_range(*self._limits, total.n_documents)
        if least != self._least or most < total.n_documents or self._has_most:
            return False
        self._statistics, counts = total, total.counts
        columns = words = total.vocabulary.ids_of(batch.vocabulary)[0]
        if self._columns is None:
            self._n_columns, self._totals = counts.table.n_columns, counts.totals
        else:
            words, columns = self._admit(words, batch.counts, at)
        smoothed = self.distribution.refreshed(
            self.smoothed,
            counts.table,
            Positions(None, words),  # a new word needs a weight in every class
            columns,
            self._totals,
            self._n_columns,
        )
        self.smoothed = smoothed or self.smoothed
        return smoothed is not None

    def _admit(self, words: Array, batch: Counts, at: Positions) -> tuple[Array, Array]:
        """Give columns to a batch's words that are now common enough.

        Return those of its words that have columns, and their columns.
        """
        assert self._columns is not None
        statistics, n_known = self._statistics, len(self._columns)
        n_words = len(statistics.vocabulary)
        if len(self._column_room) < n_words:
            self._column_room = widened(self._columns, n_words + n_words // 2)
        self._column_room[n_known:n_words] = -1
        self._columns = self._column_room[:n_words]

        had_column = self._columns[words] >= 0
        is_common = statistics.document_counts[words] >= self._least
        admitted = words[is_common & ~had_column]
        self._columns[admitted] = self._n_columns + np.arange(len(admitted))
        self._n_columns += len(admitted)
        # A word that had a column adds the batch's counts; a new one adds all its own.
        gained = batch.table.take(Positions(None, np.flatnonzero(had_column)))
        self._totals = COPYING.add(self._totals, gained.by_class(), at.classes)
        if len(admitted):
            self._totals += statistics.counts.of_columns(admitted).totals
        return words[is_common], self._columns[words[is_common]]


class Text(Distribution):
    """One column of documents, as ``TextNB()`` models it."""

    reads = AS_DOCUMENTS
    details_type = WordCounts

    @cached_property
    def words(self) -> WordWeights:
        own = self.details[0]
        if not (counts := own.counts).totals.all():
            # A class that has no words takes those of all classes.
            wordless = np.flatnonzero(counts.totals == 0)
            if counts.table.is_listed:
                cause = "classes that have no words in a text column"
                check_expansion(len(wordless), counts.table.n_columns, cause)
            pooled = CountTable(np.tile(counts.table.by_column(), (len(wordless), 1)))
            table = counts.table.added(pooled, Positions(wordless), COPYING)
            own = replace(own, counts=Counts.of_table(counts.class_count, table))
        return WordWeights(own, Multinomial(self.options.alpha), n_threads=1)

    @cached_property
    def _terms(self) -> list[simd.Term]:
        if self.weights is None:
            return self.words.smoothed.terms
        counts = self.words.by_column()[1]
        if counts.table.is_listed:
            check_expansion(len(counts.totals), counts.table.n_columns, "learn_weights")
        logs = self.words.distribution.weights(counts, 1)
        return terms_for(weighed(logs, self.weights), counts.class_count)

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        return self._terms

    def views(self, documents: Documents) -> tuple[TokenRows, ...]:
        """Return a view of the documents for each term."""
        return (self.words.rows(documents),) * len(self._terms)

    def evidence(self) -> Evidence:
        words, counts = self.details[0].vocabulary.keys(), self.words.by_column()[1]
        evidence = self.words.distribution.described(words, counts, 1)
        evidence.owner, evidence.kind = self.names[0], "text"
        return evidence

    def counted(self) -> Array:
        return self.details[0].counts.totals.sum(keepdims=True)
