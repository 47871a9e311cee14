"""The evidence of text: word counts smoothed into terms, and the rows that they read.

For a text column, ``WordCounts.of(read_documents(column), ...)`` are the statistics;
score ``TextEvidence(statistics, alpha).rows(documents)`` with each of its ``terms``.
"""

from __future__ import annotations

import math

import numpy as np

from fastnb._distributions import bernoulli
from fastnb._distributions.counts import Counts
from fastnb._distributions.multinomial import Multinomial
from fastnb._distributions.statistics import Array
from fastnb._distributions.words import Update, WordCounts, tokenizer_for, widened
from fastnb._kernels import simd
from fastnb._kernels.text import Documents, TokenRows

MODELS = "multinomial", "complement", "bernoulli"


def least_documents(min_df: float, n_documents: int) -> int:
    """Return how many documents a word needs. A float ``min_df`` is a share."""
    return max(
        1, min_df if isinstance(min_df, int) else math.ceil(min_df * n_documents)
    )


def common_words(statistics: WordCounts, min_df: float) -> Array:
    """Return the ids of the words that count."""
    least = least_documents(min_df, statistics.n_documents)
    return np.flatnonzero(statistics.document_counts >= least)


class TextEvidence:
    """The ``terms`` and the ``bias`` of a text model, without the class prior."""

    def __init__(
        self,
        statistics: WordCounts,
        alpha: float,
        model: str = "multinomial",
        min_df: float = 1,
        n_threads: int | None = None,
    ) -> None:
        self._statistics, self._min_df = statistics, min_df
        self._tokenizer = tokenizer_for(statistics.tokenization)
        self._least = least_documents(min_df, statistics.n_documents)
        # Each word's column, or -1. Without min_df, a word's id is its column.
        self._columns: Array | None = None
        counts = statistics.counts
        if self._least > 1:
            words = common_words(statistics, min_df)
            counts = statistics.counts_of(words)
            self._column_room = np.full(len(statistics.vocabulary), -1, np.int32)
            self._column_room[words] = np.arange(len(words))
            self._columns = self._column_room
        self._n_columns, self._totals = counts.cells.shape[1], counts.totals

        self.bias: Array | float = 0.0
        self._multinomial = Multinomial(alpha, model == "complement")
        self._table: Array | None = None
        if model == "bernoulli":
            tables = bernoulli.log_probabilities(counts, alpha, n_threads)
            self.terms, self.bias = bernoulli.terms_and_bias(*tables, 0.0)
        else:
            self.terms = self._multinomial.terms(counts, n_threads)
            if self._multinomial.is_local and isinstance(
                self.terms[0], simd.LinearTerm
            ):
                self._table = self.terms[0].weights

    def rows(self, documents: Documents) -> TokenRows:
        """Return the view of the documents that the terms read."""
        return TokenRows(
            self._tokenizer,
            documents,
            self._statistics.vocabulary,
            self._columns,
            self._n_columns,
        )

    def by_column(self) -> tuple[Array, Counts]:
        """Return the id of each column's word, and the counts in that order."""
        statistics = self._statistics
        if self._columns is None:
            return np.arange(self._n_columns), statistics.counts
        words = self._columns.argsort()[len(self._columns) - self._n_columns :]
        return words, statistics.counts_of(words)

    def refresh(self, update: Update, n_threads: int | None) -> bool:
        """Catch up with an update at the cost of its words, if that is possible."""
        statistics = self._statistics
        least = least_documents(self._min_df, statistics.n_documents)
        if self._table is None or least != self._least:
            return False
        n_columns, totals = len(statistics.vocabulary), statistics.counts.totals
        columns = words = update.words
        if self._columns is not None:
            words, columns, totals = self._admit(update, self._columns)
            n_columns = max(self._n_columns, int(columns.max(initial=-1)) + 1)
        if len(self._table) < n_columns:
            table = simd.new_table(n_columns + n_columns // 2, len(totals))
            table[: self._n_columns] = self._table[: self._n_columns]
            self._table = table
        cells = statistics.counts.cells
        self._table[columns] = self._multinomial.log_counts(cells, n_threads, words)
        normaliser = self._multinomial.normaliser(totals, n_columns)
        self.terms = [simd.LinearTerm(self._table[:n_columns], normaliser)]
        self._n_columns, self._totals = n_columns, totals
        return True

    def _admit(self, update: Update, known: Array) -> tuple[Array, Array, Array]:
        """Give columns to words that are now common enough.

        Return the update's common words, their columns, and all common words' totals.
        """
        statistics = self._statistics
        n_words = len(statistics.vocabulary)
        if len(self._column_room) < n_words:
            self._column_room = widened(known, n_words + n_words // 2)
        self._column_room[len(known) : n_words] = -1
        self._columns = self._column_room[:n_words]

        is_common = statistics.document_counts[update.words] >= self._least
        words = update.words[is_common]
        columns = self._columns[words]
        is_new = columns < 0
        columns[is_new] = self._n_columns + np.arange(np.count_nonzero(is_new))
        self._columns[words] = columns
        counted = update.before[:, is_common] * ~is_new
        gains = (statistics.counts.cells[:, words] - counted).sum(axis=1)
        return words, columns, self._totals + gains
