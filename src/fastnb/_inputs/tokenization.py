"""The rules by which documents become tokens."""

import functools
from typing import NamedTuple

from fastnb._kernels.text import Tokenizer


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
