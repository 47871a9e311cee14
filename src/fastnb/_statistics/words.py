"""The statistics of text: counts by class, over a vocabulary that grows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fastnb._inputs.tokenization import Tokenization, tokenizer_for
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._kernels.text import Counter, Documents, take_words
from fastnb._statistics.count_tables import (
    BLOCK_ENTRIES,
    CountTable,
    ListTable,
    TokenTable,
    ones_at,
    sums_to_lists,
    widened,
)
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import (
    COPYING,
    EVERYWHERE,
    NOT_STORED,
    Grouping,
    Positions,
)
from fastnb._statistics.rounding import NotLearnedError
from fastnb._typing import Array

# Token ids held at once: this many, and more as the counts that they join grow.
_BATCH_TOKENS = 1 << 22
_FEW_CELLS = 4096


@dataclass(eq=False)
class WordCounts:
    """Counts with a column for each word of the vocabulary, in order of first sight."""

    tokenization: Tokenization
    vocabulary: Dictionary
    counts: Counts
    # How many documents hold each word, as one row, and how many there are in all.
    # Weights play no part in these.
    documents: CountTable
    n_documents: int
    # Whether some words were dropped, with their counts, by ``prune``.
    pruned: bool = False
    # At least the number that were forgotten. Until ``kept``, they stay in the
    # vocabulary, and are in no document.
    n_forgotten: int = field(default=0, metadata=NOT_STORED)

    @classmethod
    def of(
        cls,
        documents: Documents,
        grouping: Grouping,
        tokenization: Tokenization,
        to_add: bool = False,
        vocabulary: Dictionary | None = None,
    ) -> Self:
        """Count the words of the documents, a bounded number of tokens at a time.

        Counts that are only ``to_add`` to others need no table of their own.
        """
        codes, n_classes, weights, n_threads = grouping
        tokenization = tokenization.settled(documents)
        tokenizer, vocabulary = tokenizer_for(tokenization), vocabulary or Dictionary()
        counter = Counter(tokenizer, documents, vocabulary, codes, weights, n_threads)
        class_count, totals, n_documents = np.zeros(n_classes), np.zeros(n_classes), 0
        # The last row counts documents.
        cells, known, n_tokens = np.zeros((n_classes + 1, 0)), 0, 0
        while not counter.done:
            start = counter.row
            counter.read(_BATCH_TOKENS, min(n_classes, 4))
            width, is_all = len(vocabulary), counter.done and not n_documents
            n_tokens += counter.n_tokens
            if sums_to_lists(n_classes, width, n_tokens):
                so_far = Counts(class_count, CountTable(cells[:-1, :known]), totals)
                holding = CountTable(cells[-1:, :known].copy())
                words = cls(tokenization, vocabulary, so_far, holding, n_documents)
                del cells, so_far
                return words._with_the_rest(counter, start, grouping)
            known = width
            if to_add and is_all and width * n_classes > counter.n_tokens + _FEW_CELLS:
                return cls._of_tokens(counter, vocabulary, grouping, tokenization)
            if width > cells.shape[1]:
                cells = widened(cells, width + width // (16 if counter.done else 2))
            n_documents += counter.add(
                class_count, cells[:-1], totals, cells[-1], tokenization.binary
            )
        table, documents_row = CountTable(cells[:-1], known).settled(), cells[-1:]
        if table.is_listed:  # a view would keep all the cells alive
            documents_row = documents_row.copy()
        counts = Counts(class_count, table, totals).checked()
        holding = CountTable(documents_row, known)
        return cls(tokenization, vocabulary, counts, holding, n_documents)

    @np.errstate(over="ignore")
    def _with_the_rest(self, counter: Counter, start: int, grouping: Grouping) -> Self:
        """Go on counting into lists, from the batch that was read from ``start``."""
        codes, n_classes, weights, n_threads = grouping
        counts, holding = self.counts, self.document_counts
        counts.table = ListTable(counts.table.lists())
        while True:
            rows, width = slice(start, counter.row), len(self.vocabulary)
            own = None if weights is None else weights[rows]
            holding = widened(holding, width)
            words, ends = counter.tokens(holding, self.tokenization.binary)
            view = ones_at(words, np.append(0, ends), width)
            weight, lists = simd.sum_lists(view, codes[rows], n_classes, own, n_threads)
            del view, words
            table: CountTable = ListTable(lists)
            counts.class_count += weight
            counts.totals += table.by_class()
            if counts.table.n_columns:
                table = counts.table.added(table, EVERYWHERE, COPYING, width)
            counts.table, start = table, counter.row
            del lists
            if counter.done:
                break
            counter.read(_BATCH_TOKENS + table.count_entries() // 2, 0)
        counts.checked().table = table.settled()
        self.documents = CountTable.with_room(holding[None])
        self.n_documents = int(len(codes) if weights is None else (weights > 0).sum())
        return self

    @classmethod
    @np.errstate(over="ignore")
    def _of_tokens(
        cls,
        counter: Counter,
        vocabulary: Dictionary,
        grouping: Grouping,
        tokenization: Tokenization,
    ) -> Self:
        codes, n_classes, weights, _ = grouping
        weights = np.ones(len(codes)) if weights is None else weights
        holding = np.zeros((1, len(vocabulary)))
        words, ends = counter.tokens(holding[0], tokenization.binary)
        lengths = ends.copy()
        lengths[1:] -= ends[:-1]
        counts = Counts(
            np.bincount(codes, weights, n_classes),
            TokenTable(words, ends, codes, weights, n_classes, len(vocabulary)),
            np.bincount(codes, weights * lengths, n_classes),
        ).checked()
        n_documents = int(np.count_nonzero(weights))
        return cls(tokenization, vocabulary, counts, CountTable(holding), n_documents)

    @property
    def class_count(self) -> Array:
        return self.counts.class_count

    @property
    def document_counts(self) -> Array:
        """How many documents hold each word."""
        return self.documents.dense()[0]

    def spread(self, classes: Array, n_classes: int) -> Self:
        return replace(self, counts=self.counts.spread(classes, n_classes))

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        vocabulary, words, size = edits.extend(self.vocabulary, other.vocabulary)
        return type(self)(
            self.tokenization.joined(other.tokenization),
            vocabulary,
            self.counts.added(other.counts, Positions(at.classes, words), edits, size),
            self.documents.added(other.documents, Positions(None, words), edits, size),
            self.n_documents + other.n_documents,
            self.pruned or other.pruned,
            self.n_forgotten + other.n_forgotten,
        )

    def removed(self, other: Self, at: Positions, edits: Edits) -> Self:
        if 2 * self.n_forgotten > len(self.vocabulary):
            return self.kept(np.arange(len(self.class_count))).removed(other, at, edits)
        ids = self.vocabulary.ids_of(other.vocabulary)[0]
        known = (ids < len(self.vocabulary)).nonzero()[0]
        at, taken = Positions(at.classes, ids[known]), other.counts
        try:
            if self.pruned:
                taken = self._within_counts(taken.of_columns(known), at)
            elif len(known) < len(ids):
                raise NotLearnedError(None, ids.max())
            counts = self.counts.removed(taken, at, edits)
            if self.tokenization.binary:
                self.counts.check_presence(taken, at)
        except NotLearnedError as error:
            if error.column in ids:
                word = other.vocabulary.key((ids == error.column).argmax())
            elif error.column is not None:
                word = self.vocabulary.key(error.column)
            error.what = "" if error.column is None else f"the token {word!r}"
            raise
        is_gone = self.counts.table.emptied(taken.table, ids[known])
        # A document may be forgotten a part of its weight at a time.
        holding, fewer = self.document_counts[at.columns], other.document_counts[known]
        if self.pruned:  # a word that has returned may owe nothing to these documents
            fewer = fewer * (taken.table.by_column() > 0)
        left = np.maximum(holding - fewer, 1) * ~is_gone
        change = CountTable((left - holding)[None])
        return type(self)(
            self.tokenization,
            self.vocabulary if edits.in_place else self.vocabulary.copy(),
            counts,
            self.documents.added(change, Positions(None, at.columns), edits),
            max(self.n_documents - other.n_documents, 1),
            self.pruned,
            self.n_forgotten + int(is_gone.sum()),
        )

    def _within_counts(self, taken: Counts, at: Positions) -> Counts:
        """Return no more than there is, since pruning may have taken the rest."""

        def least(values: Array, classes: Array, columns: Array) -> Array:
            return np.minimum(
                values, self.counts.table.at(*at.located(classes, columns))
            )

        lists = taken.table.lists().mapped(least, BLOCK_ENTRIES)
        return Counts.of_table(taken.class_count, ListTable(lists))

    def scaled(self, factors: Array) -> Self:
        return replace(self, counts=self.counts.scaled(factors))

    def kept(self, classes: Array, words: Array | None = None) -> Self:
        """As for any statistics, and perhaps for only the words with these ids."""
        if words is None:
            words = self.document_counts.nonzero()[0]
        holding = self.document_counts[words]
        return type(self)(
            self.tokenization,
            take_words(self.vocabulary, words),
            self.counts.kept(classes, words),
            CountTable(holding[None]),
            max(self.n_documents, int(holding.max(initial=0))),
            self.pruned,
        )
