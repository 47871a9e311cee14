"""Which words get columns, and how they are weighed: scikit-learn's rules."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastnb._typing import Array


def document_range(min_df: float, max_df: float, n_documents: int) -> tuple[int, int]:
    """Return the fewest and most documents for a word. A float is a share."""
    least = min_df if isinstance(min_df, int) else math.ceil(min_df * n_documents)
    most = max_df if isinstance(max_df, int) else math.floor(max_df * n_documents)
    return max(1, least), most


def words_within(document_counts: Array, least: int, most: float) -> Array:
    """Return the ids of the words that are in that many documents."""
    return ((document_counts >= least) & (document_counts <= most)).nonzero()[0]


def most_frequent(ordered: Array, frequencies: Array, limit: int | None) -> Array:
    """Keep ``limit`` of the ids, which are and stay in the order of their words.

    scikit-learn breaks ties with NumPy's unstable sort. To break them alike, this sorts
    the same array, so the dtype of the ``frequencies`` matters.
    """
    if limit is None or len(ordered) <= limit:
        return ordered
    keys = frequencies.take(ordered)
    return ordered[np.sort(np.negative(keys, out=keys).argsort()[:limit])]


def columns_for(ids: Array, n_words: int) -> Array:
    """Return each word's place among ``ids``, or -1."""
    columns = np.full(n_words, -1, np.int32)
    columns[ids] = np.arange(len(ids), dtype=np.int32)
    return columns


def inverse_frequencies(
    document_counts: Array, n_documents: int, smooth: bool = True, dtype: Any = float
) -> Array:
    """Return 1 + log(n / df). To ``smooth``, one more document holds every word."""
    counts = document_counts.astype(dtype) + smooth
    return np.log(counts.dtype.type(n_documents + smooth) / counts) + 1
