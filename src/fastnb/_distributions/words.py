"""The statistics of text: counts by class, over a vocabulary that grows."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastnb._distributions.counts import Counts
from fastnb._distributions.statistics import Array, refuse_overflow
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.text import Counter, Documents, Tokenizer

# Token ids held at once: this many, or half the counts' memory if that is more.
_BATCH_TOKENS = 1 << 22
_FEW_TOKENS = 256


@dataclass(frozen=True)
class Tokenization:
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


class Update(NamedTuple):
    """The words that an update touched, and their columns of counts before it."""

    words: Array
    before: Array


@dataclass(eq=False)
class WordCounts:
    """Counts with a column for each word of the vocabulary, in order of first sight."""

    tokenization: Tokenization
    vocabulary: Dictionary
    counts: Counts
    # How many documents hold each word, and how many there are; weights play no part.
    document_counts: Array
    n_documents: int

    def __post_init__(self) -> None:
        # Wider arrays, which the cells and the document counts are the start of.
        self._room: tuple[Array, Array] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return WordCounts, tuple(getattr(self, each.name) for each in fields(self))

    @classmethod
    def empty(cls, n_classes: int, tokenization: Tokenization) -> Self:
        counts = Counts(
            np.zeros(n_classes), np.zeros((n_classes, 0)), np.zeros(n_classes)
        )
        return cls(tokenization, Dictionary(), counts, np.zeros(0), 0)

    @classmethod
    def of(
        cls,
        documents: Documents,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        n_threads: int | None,
        tokenization: Tokenization = Tokenization(),
    ) -> Self:
        """Count the words of the documents."""
        statistics = cls.empty(n_classes, tokenization)
        statistics.learn(documents, codes, weights, n_threads)
        return statistics

    @property
    def class_count(self) -> Array:
        return self.counts.class_count

    def learn(
        self,
        documents: Documents,
        codes: Array,
        weights: Array | None,
        n_threads: int | None,
    ) -> None:
        """Add documents in bounded batches. If this raises, discard the statistics."""
        counter = self._counter(documents, codes, weights, n_threads)
        while not counter.done:
            counter.read(_BATCH_TOKENS, len(self.class_count))
            self._add(counter, weights)

    def update(
        self,
        documents: Documents,
        codes: Array,
        weights: Array | None,
        n_threads: int | None,
    ) -> Update | None:
        """Add documents, or raise and change nothing. Describe a small change."""
        counter = self._counter(documents, codes, weights, n_threads)
        update = None
        try:
            counter.read(sys.maxsize, 0)
            if counter.n_tokens < max(_FEW_TOKENS, len(self.vocabulary) // 4):
                words = counter.words()
                update = Update(words, self._room_for(counter)[0][:, words])
            self._add(counter, weights)
        except BaseException:
            self.vocabulary.truncate(len(self.document_counts))
            raise
        return update

    def _counter(
        self,
        documents: Documents,
        codes: Array,
        weights: Array | None,
        n_threads: int | None,
    ) -> Counter:
        tokenizer = tokenizer_for(self.tokenization)
        return Counter(tokenizer, documents, self.vocabulary, codes, weights, n_threads)

    def _room_for(self, counter: Counter) -> tuple[Array, Array]:
        return self._make_room(spare=self.n_documents > 0 or not counter.done)

    def _make_room(self, spare: bool) -> tuple[Array, Array]:
        width = len(self.vocabulary)
        if self._room is None or len(self._room[1]) < width:
            # Spare columns make a new word cost the same in any size of vocabulary.
            if spare:
                width += width // 2
            self._room = (
                widened(self.counts.cells, width),
                widened(self.document_counts, width),
            )
        return self._room

    def _add(self, counter: Counter, weights: Array | None) -> None:
        n_words, old = len(self.vocabulary), self.counts
        if weights is not None:
            most = float(weights.sum()) * counter.n_tokens
            so_far = sum(old.totals.tolist() + old.class_count.tolist())
            refuse_overflow(np.array(most + so_far))
        cells, document_counts = self._room_for(counter)
        new = Counts(old.class_count.copy(), cells[:, :n_words], old.totals.copy())
        binary = self.tokenization.binary
        self.n_documents += counter.add(
            new.class_count, cells, new.totals, document_counts, binary
        )
        self.counts, self.document_counts = new, document_counts[:n_words]

    def spread(self, classes: Array, n_classes: int) -> Self:
        return type(self)(
            self.tokenization,
            self.vocabulary.copy(),
            self.counts.spread(classes, n_classes),
            self.document_counts.copy(),
            self.n_documents,
        )

    def plus(self, other: Self) -> Self:
        # With no room of its own yet, it copies the arrays before it writes to them.
        total = replace(self, vocabulary=self.vocabulary.copy())
        with total.absorbing(other, np.arange(len(self.class_count))):
            return total

    @contextmanager
    def absorbing(self, other: Self, classes: Array) -> Iterator[None]:
        """Add the counts of ``other``, whose classes are at these positions here.

        What can fail comes before the block, and is undone if either raises.
        """
        class_count, totals = self.class_count.copy(), self.counts.totals.copy()
        with np.errstate(over="ignore"):
            class_count[classes] += other.class_count
            totals[classes] += other.counts.totals
            refuse_overflow(class_count.sum() + totals.sum())
        try:
            words = self.vocabulary.merge(other.vocabulary).astype(np.intp)
            cells, document_counts = self._make_room(spare=self._room is not None)
            pairs = zip(classes, other.counts.cells, strict=True)
            sums = [(cells[k], cells[k][words] + theirs) for k, theirs in pairs]
            documents = document_counts[words] + other.document_counts
            yield
        except BaseException:
            self.vocabulary.truncate(len(self.document_counts))
            raise
        for row, values in [*sums, (document_counts, documents)]:
            row[words] = values
        n_words = len(self.vocabulary)
        self.counts = Counts(class_count, cells[:, :n_words], totals)
        self.document_counts = document_counts[:n_words]
        self.n_documents += other.n_documents

    def counts_of(self, words: Array) -> Counts:
        """Return the counts as if the vocabulary held only these words."""
        cells = self.counts.cells[:, words]
        return Counts(self.class_count, cells, cells.sum(axis=1))


def widened(values: Array, width: int) -> Array:
    """Return a copy whose last axis is filled up with zeros."""
    wider = np.zeros((*values.shape[:-1], width), values.dtype)
    wider[..., : values.shape[-1]] = values
    return wider
