"""Which words count, and their census, kept up to date at the cost of each batch."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastnb._distributions.bag import BagDistribution, Census
from fastnb._kernels.dictionary import Dictionary
from fastnb._statistics.count_tables import widened
from fastnb._statistics.protocol import Change, Positions, spread_rows
from fastnb._statistics.rounding import remainder, shrunk
from fastnb._statistics.vocabulary import document_range, words_within
from fastnb._statistics.words import WordCounts
from fastnb._typing import Array

# The fewest and the most documents, if there are no limits.
ALL_WORDS = 1, math.inf
# Up to this many words, or a sixteenth of them all, an update beats a new census.
_FEW_WORDS = 256


def word_range(
    statistics: WordCounts, limits: tuple[float, float]
) -> tuple[int, float]:
    """Return the fewest and the most documents that a word which counts is in."""
    least, most = document_range(*limits, statistics.n_documents)
    return least, most if most < statistics.n_documents else math.inf


def common_words(statistics: WordCounts, limits: tuple[float, float]) -> Array:
    """Return the ids of the words that count."""
    return words_within(statistics.document_counts, *word_range(statistics, limits))


@dataclass(eq=False)
class WordCensus:
    distribution: BagDistribution
    # ``min_df`` and ``max_df``.
    limits: tuple[float, float]
    census: Census
    # For each word, its id if it counts and otherwise -1, then spare room. None if all
    # words count. An update rewrites it, and readers of the old fit start again.
    columns: Array | None = None

    @classmethod
    def of(
        cls,
        statistics: WordCounts,
        distribution: BagDistribution,
        limits: tuple[float, float] = (1, 1.0),
    ) -> WordCensus:
        counts, columns = statistics.counts, None
        if statistics.n_forgotten or word_range(statistics, limits) != ALL_WORDS:
            ids, n_words = common_words(statistics, limits), counts.table.n_columns
            columns = np.full(n_words + n_words // 16, -1, np.int32)
            columns[ids], counts = ids, counts.of_columns(ids)
        return cls(distribution, limits, distribution.census(counts), columns)

    def columns_for(self, n_words: int) -> Array | None:
        return None if self.columns is None else self.columns[:n_words]

    def follow(
        self, old: WordCounts, new: WordCounts, change: Change
    ) -> Callable[[], WordCensus] | None:
        """Look at an update before it is committed, and return what finishes the job.

        That gives the census of ``new``. None means that a fresh one is as cheap.
        """
        n_columns, totals, summary = self.census
        if new.vocabulary is not old.vocabulary:
            return None
        if change.factors is not None:
            census = Census(n_columns, shrunk(totals, change.factors))
            scaled = WordCensus(self.distribution, self.limits, census, self.columns)
            return None if self.distribution.has_summary else lambda: scaled
        least, most = word_range(new, self.limits)
        takes_all = self.columns is None and (least, most) == ALL_WORDS
        takes_all = takes_all and not new.n_forgotten
        n_old, n_new = old.counts.table.n_columns, new.counts.table.n_columns
        if takes_all and summary is None:
            census = Census(n_new, new.counts.totals)
            return lambda: WordCensus(self.distribution, self.limits, census)
        batch = change.batch.vocabulary if change.batch else Dictionary()
        if len(batch) > max(_FEW_WORDS, n_new // 16):
            return None
        ids = old.vocabulary.ids_of(batch)[0]
        ids = _with_crossing(ids[ids < n_new], old, self.limits, (least, most))
        counted = ids[ids < n_old]
        if self.columns is not None:
            counted = counted[self.columns[counted] >= 0]
        before = old.counts.table.take(Positions(None, counted))

        def finish() -> WordCensus:
            holding = new.document_counts[ids]
            counting = ids[(holding >= least) & (holding <= most)]
            after = new.counts.table.take(Positions(None, counting))
            sums, lost = totals, before.by_class()
            if change.classes is not None:
                sums, lost = (
                    spread_rows(each, change.classes, after.n_classes)
                    for each in (sums, lost)
                )
            sums = sums + after.by_class()
            census = Census(
                n_columns + len(counting) - len(counted),
                remainder(sums, np.minimum(lost, sums), None),
                None
                if summary is None
                else self.distribution.updated_summary(
                    summary, before, after, change.classes
                ),
            )
            columns = None if takes_all else self._with_room(n_old, n_new)
            if columns is not None:
                columns[ids], columns[counting] = -1, counting
            return WordCensus(self.distribution, self.limits, census, columns)

        return finish

    def _with_room(self, n_old: int, n_new: int) -> Array:
        if self.columns is None:
            return np.arange(n_new + n_new // 16, dtype=np.int32)
        if len(self.columns) < n_new:
            return widened(self.columns[:n_old], n_new + n_new // 2)
        return self.columns


def _with_crossing(
    ids: Array, old: WordCounts, limits: tuple[float, float], now: tuple[int, float]
) -> Array:
    """Add the words that a limit has passed, as a share of more or fewer documents."""
    (least, most), holding = word_range(old, limits), old.document_counts
    for before, after in (least - 1, now[0] - 1), (most, now[1]):
        if before != after:
            above = np.flatnonzero(holding > min(before, after))
            ids = np.union1d(ids, above[holding[above] <= max(before, after)])
    return ids
