"""Counting in two passes: find and choose the words, then add up their weights."""

from __future__ import annotations

import math

import numpy as np

from fastnb._inputs.tokenization import Tokenization, tokenizer_for
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.rows import Rows
from fastnb._kernels.text import (
    Counter,
    Documents,
    KeptRows,
    TokenIds,
    sort_words,
    take_words,
)
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import Grouping
from fastnb._statistics.vocabulary import (
    columns_for,
    document_range,
    most_frequent,
    words_within,
)
from fastnb._statistics.words import WordCounts
from fastnb._text.settings import TextSettings
from fastnb._typing import Array


def choose_words(
    settings: TextSettings,
    words: Dictionary,
    holding: Array,
    occurrences: Array,
    n_documents: int,
    n_threads: int | None,
) -> Array:
    """Return the ids of the words that pass the limits, in rising order."""
    limits = document_range(settings.min_df, settings.max_df, n_documents)
    ids, most = words_within(holding, *limits), settings.max_features
    if most is None or len(ids) <= most:
        return ids
    ids = sort_words(words, ids, n_threads)
    # Ties fall as in a vectoriser with these options only if the sums have its dtype.
    dtype = np.float64 if settings.tfidf or settings.sublinear_tf else np.int64
    frequencies = (holding if settings.binary else occurrences).astype(
        dtype, copy=False
    )
    return np.sort(most_frequent(ids, frequencies, most))


def weighed_counts(
    documents: Documents, grouping: Grouping, how: Tokenization, settings: TextSettings
) -> tuple[WordCounts, Rows]:
    """As ``WordCounts.of``, for settings that weigh; the rows hold 4 bytes a token."""
    codes, _, weights, n_threads = grouping
    how, words, found = how.settled(documents), Dictionary(), TokenIds(True)
    found.add(Counter(tokenizer_for(how), documents, words, codes, weights, n_threads))
    holding, occurrences = found.frequencies()
    n_documents = len(codes) if weights is None else int(np.count_nonzero(weights))
    columns = None
    if settings.prunes:
        ids = choose_words(
            settings, words, holding, occurrences, n_documents, n_threads
        )
        if len(ids) < len(words):
            columns = columns_for(ids, len(words))
            words, holding = take_words(words, ids), holding[ids]
    rows = KeptRows(found, columns, len(words))
    if weighting := settings.weighting(holding, n_documents):
        rows = rows.weighed(weighting)
    counts = Counts.of(rows, grouping, threshold_for(settings))
    table = CountTable(holding[None].astype(float))
    return WordCounts(how, words, counts, table, n_documents), rows


def threshold_for(settings: TextSettings) -> float:
    """Return the threshold under which weighed rows are added up."""
    return 0.0 if settings.distribution.binary else math.nan
