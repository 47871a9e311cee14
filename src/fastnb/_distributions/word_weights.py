"""Text: word counts smoothed into terms, and the rows of tokens that those read."""

from __future__ import annotations

import numpy as np

from fastnb._distributions.bag import BagDistribution
from fastnb._distributions.bernoulli import Bernoulli
from fastnb._distributions.evidence import Evidence, LazyNames
from fastnb._distributions.multinomial import Complement, Multinomial
from fastnb._distributions.word_census import (
    ALL_WORDS,
    WordCensus,
    common_words,
    word_range,
)
from fastnb._inputs.tokenization import tokenizer_for
from fastnb._kernels.text import Documents, TokenRows, Weighting
from fastnb._statistics.counts import Counts
from fastnb._statistics.vocabulary import columns_for
from fastnb._statistics.words import WordCounts
from fastnb._typing import Array

# What ``TextNB(model=...)`` chooses among.
MODELS: dict[str, type[BagDistribution]] = {
    "multinomial": Multinomial,
    "complement": Complement,
    "bernoulli": Bernoulli,
}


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
        self._statistics, self._weighting = statistics, weighting
        self.distribution, self._n_threads = distribution, n_threads
        self._tokenizer = tokenizer_for(statistics.tokenization)
        # Each word's column, or -1. If all words count, a word's id is its column.
        self._columns: Array | None = None
        counts = statistics.counts
        if statistics.n_forgotten or word_range(statistics, limits) != ALL_WORDS:
            words = common_words(statistics, limits)
            self._columns = columns_for(words, counts.table.n_columns)
            counts = counts.of_columns(words)
        self._n_columns = counts.table.n_columns
        self.smoothed = distribution.smooth(counts, n_threads)

    def rows(self, documents: Documents) -> TokenRows:
        """Return the view of the documents that the terms read."""
        vocabulary = self._statistics.vocabulary
        rows = TokenRows(
            self._tokenizer, documents, vocabulary, self._columns, self._n_columns
        )
        return rows.weighed(self._weighting) if self._weighting else rows

    def evidence(self) -> Evidence:
        """Return the evidence, with a feature for each column."""
        ids, counts = self.by_column()
        words = self._statistics.vocabulary.keys()
        if self._columns is not None:
            words = [words[each] for each in ids.tolist()]
        return self.distribution.described(words, counts, self._n_threads)

    def by_column(self) -> tuple[Array, Counts]:
        """Return the id of each column's word, and the counts in that order."""
        counts = self._statistics.counts
        if self._columns is None:
            return np.arange(self._n_columns), counts
        words = np.flatnonzero(self._columns >= 0)
        return words, counts.of_columns(words)


class RecentWords(WordWeights):
    """Scores from the counts themselves. A word's id is its column, if it counts."""

    def __init__(
        self,
        statistics: WordCounts,
        distribution: BagDistribution,
        census: WordCensus,
        weighting: Weighting | None = None,
    ) -> None:
        self._statistics, self._weighting = statistics, weighting
        self.distribution, self._census = distribution, census.census
        self._tokenizer = tokenizer_for(statistics.tokenization)
        self._n_columns = statistics.counts.table.n_columns
        self._columns = census.columns_for(self._n_columns)
        self.smoothed = distribution.from_counts(statistics.counts, self._census)

    def evidence(self) -> Evidence:
        words = LazyNames(self._statistics.vocabulary.key, self._n_columns)
        counts = self._statistics.counts
        return self.distribution.evidence_from_counts(words, counts, self._census)

    def counting(self) -> Array:
        """Say for each id whether its word counts."""
        if self._columns is None:
            return np.broadcast_to(True, self._n_columns)
        return self._columns >= 0
