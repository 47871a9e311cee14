"""Which of the tokens that a vectoriser has found become its columns."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np

from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.text import (
    TokenIds,
    sort_words,
    take_words,
)
from fastnb._statistics.lexicon import Aliases, Lexicon, spelled_out
from fastnb._statistics.vocabulary import (
    columns_for,
    document_range,
    most_frequent,
    words_within,
)
from fastnb._text.settings import (
    check_document_range,
    read_document_count,
    read_max_features,
)
from fastnb._typing import Array


class TermChoice(NamedTuple):
    """The vectoriser's parameters that decide it, checked."""

    min_df: float
    max_df: float
    max_features: int | None
    binary: bool
    dtype: np.dtype[Any]
    n_threads: int | None

    @classmethod
    def of(cls, vectorizer: Any) -> Self:
        return cls(
            read_document_count(vectorizer, "min_df"),
            read_document_count(vectorizer, "max_df"),
            read_max_features(vectorizer, "max_features"),
            vectorizer.binary,
            np.dtype(vectorizer.dtype),
            vectorizer.n_threads,
        )

    def choose(
        self, words: Dictionary, aliases: Aliases, found: TokenIds
    ) -> tuple[Array, Array]:
        """Return the id of each column's word, and how many documents hold it."""
        if not len(words):
            raise ValueError(
                "The documents give an empty vocabulary. Words need two characters, "
                "and must not be stop words."
            )
        min_df, max_df = self.min_df, self.max_df
        holding, occurrences = found.frequencies()
        check_document_range(min_df, max_df, found.n_rows)
        ids = words_within(holding, *document_range(min_df, max_df, found.n_rows))
        if not len(ids):
            raise ValueError(
                "After pruning, no terms remain. Lower min_df, or raise max_df."
            )
        if aliases:
            terms = spelled_out(words, aliases)
            ids = np.array(sorted(ids.tolist(), key=terms.__getitem__))
        else:
            ids = sort_words(words, ids, self.n_threads)
        # Ties fall as in scikit-learn only if the sums have the dtype of its own.
        dtype = self.dtype if self.dtype.kind == "f" else np.dtype(np.int64)
        frequencies = (holding if self.binary else occurrences).astype(
            dtype, copy=False
        )
        ids = most_frequent(ids, frequencies, self.max_features)
        return ids, holding[ids]


def lexicon_of(words: Dictionary, ordered: Array, aliases: Aliases) -> Lexicon:
    """Return the lexicon whose columns are the words that have these ids."""
    columns = columns_for(ordered, len(words))
    if len(ordered) < len(words):
        ids = np.flatnonzero(columns >= 0)
        words, columns = take_words(words, ids), columns[ids]
    kept = {term: alias for term, alias in aliases.items() if words.find(alias) >= 0}
    return Lexicon(words, columns, kept)
