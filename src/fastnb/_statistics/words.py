"""The statistics of text: counts by class, over a vocabulary that grows."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.edits import Edits
from fastnb._kernels.text import Counter, Documents, Tokenizer
from fastnb._statistics.counts import Counts, CountTable, widened
from fastnb._statistics.protocol import Grouping, Positions
from fastnb._typing import Array

# Token ids held at once: this many, or half the counts' memory if that is more.
_BATCH_TOKENS = 1 << 22


class Tokenization(NamedTuple):
    """How documents become counts. With ``binary``, a word counts once a document."""

    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    strip_accents: str | None = None
    stop_words: tuple[str, ...] = ()
    binary: bool = False


@functools.lru_cache(maxsize=16)
def tokenizer_for(how: Tokenization) -> Tokenizer:
    return Tokenizer(
        how.analyzer, how.ngram_range, how.lowercase, how.strip_accents, how.stop_words
    )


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

    @classmethod
    def of(
        cls,
        documents: Documents,
        grouping: Grouping,
        tokenization: Tokenization,
    ) -> Self:
        """Count the words of the documents, a bounded number of tokens at a time."""
        codes, n_classes, weights, n_threads = grouping
        tokenizer, vocabulary = tokenizer_for(tokenization), Dictionary()
        counter = Counter(tokenizer, documents, vocabulary, codes, weights, n_threads)
        class_count, totals, n_documents = np.zeros(n_classes), np.zeros(n_classes), 0
        # The last row counts documents.
        cells = np.zeros((n_classes + 1, 0))
        while not counter.done:
            counter.read(_BATCH_TOKENS, n_classes)
            if (width := len(vocabulary)) > cells.shape[1]:
                cells = widened(cells, width if counter.done else width + width // 2)
            n_documents += counter.add(
                class_count, cells[:-1], totals, cells[-1], tokenization.binary
            )
        table = CountTable(cells[:-1], len(vocabulary))
        counts = Counts(class_count, table, totals).checked()
        holding = CountTable(cells[-1:], len(vocabulary))
        return cls(tokenization, vocabulary, counts, holding, n_documents)

    @property
    def class_count(self) -> Array:
        return self.counts.class_count

    @property
    def document_counts(self) -> Array:
        """How many documents hold each word."""
        return self.documents.dense()[0]

    def spread(self, classes: Array, n_classes: int) -> Self:
        return type(self)(
            self.tokenization,
            self.vocabulary.copy(),
            self.counts.spread(classes, n_classes),
            CountTable(self.documents.dense().copy()),
            self.n_documents,
        )

    def added(self, other: Self, at: Positions, edits: Edits) -> Self:
        vocabulary, words, size = edits.extend(self.vocabulary, other.vocabulary)
        return type(self)(
            self.tokenization,
            vocabulary,
            self.counts.added(other.counts, Positions(at.classes, words), edits, size),
            self.documents.added(other.documents, Positions(None, words), edits, size),
            self.n_documents + other.n_documents,
        )
