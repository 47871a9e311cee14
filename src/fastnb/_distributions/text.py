"""A table's column of documents."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from fastnb._distributions.column import AS_DOCUMENTS, Distribution, weighed
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.listed import check_expansion
from fastnb._distributions.multinomial import Multinomial, terms_for
from fastnb._distributions.word_census import WordCensus
from fastnb._distributions.word_weights import RecentWords, WordWeights
from fastnb._kernels import simd
from fastnb._kernels.text import Documents, TokenRows
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import COPYING, Positions
from fastnb._statistics.words import WordCounts
from fastnb._typing import Array


class Text(Distribution):
    """One column of documents, as ``TextNB()`` models it."""

    reads = AS_DOCUMENTS
    details_type = WordCounts

    @cached_property
    def words(self) -> WordWeights:
        own, distribution = self.details[0], Multinomial(self.options.alpha)
        counts = own.counts
        # A class that has rows but no words takes those of all classes.
        wordless = np.flatnonzero((counts.totals == 0) & (counts.class_count > 0))
        if len(wordless):
            if counts.table.is_listed:
                cause = "classes that have no words in a text column"
                check_expansion(len(wordless), counts.table.n_columns, cause)
            pooled = CountTable(np.tile(counts.table.by_column(), (len(wordless), 1)))
            table = counts.table.added(pooled, Positions(wordless), COPYING)
            own = replace(own, counts=Counts.of_table(counts.class_count, table))
        elif self.carried is not None and distribution.table_cost(counts.table):
            if (census := self.carried.get(j := int(self.columns[0]))) is None:
                census = self.carried[j] = WordCensus.of(own, distribution)
            return RecentWords(own, distribution, census)
        return WordWeights(own, distribution, n_threads=1)

    @cached_property
    def _terms(self) -> list[simd.Term]:
        if self.weights is None:
            return self.words.smoothed.terms
        counts = self.words.by_column()[1]
        if counts.table.is_listed:
            check_expansion(len(counts.totals), counts.table.n_columns, "learn_weights")
        logs = self.words.distribution.weights(counts, 1)
        terms = terms_for(weighed(logs, self.weights), counts.class_count)
        # A weight of 0 cancels any veto. Cross-validation makes its views before it has
        # the weights, so the term, which adds nothing, takes the veto's place too.
        return terms if self.weights[0] else terms * len(self.words.smoothed.terms)

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        return self._terms

    def views(self, documents: Documents) -> tuple[TokenRows, ...]:
        """Return a view of the documents for each term."""
        return (self.words.rows(documents),) * len(self._terms)

    def evidence(self) -> Evidence:
        evidence = self.words.evidence()
        evidence.owner, evidence.kind = self.names[0], "text"
        return evidence

    def counted(self) -> Array:
        return self.details[0].counts.totals.sum(keepdims=True)
