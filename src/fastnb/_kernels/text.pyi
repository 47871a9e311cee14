from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from numpy.typing import NDArray

from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.one_row import TextReader
from fastnb._kernels.rows import Rows

ANALYZERS: tuple[str, ...]
STRINGS: str
TOKENS: str
LONE_STRINGS: str

class Documents:
    n_rows: int
    size: int
    holds: str | None
    doubtful: str | None
    name: Any
    def __init__(
        self,
        column: Any,
        tokenized: bool = False,
        spell: Callable[[Any], str] | None = None,
    ) -> None: ...
    def texts(self) -> Iterator[str | None]: ...
    def any_missing(self) -> bool: ...
    def any_spaces(self) -> bool: ...

class Tokenizer:
    def __init__(
        self,
        analyzer: str,
        ngram_range: tuple[int, int],
        lowercase: bool,
        strip_accents: str | None,
        stop_words: Iterable[str],
        every_script: bool,
        takes: str | None,
        convert: Callable[[Documents], Documents],
    ) -> None: ...

class Counter:
    done: bool
    row: int
    n_tokens: int
    def __init__(
        self,
        tokenizer: Tokenizer,
        documents: Documents,
        vocabulary: Dictionary,
        codes: NDArray[Any],
        weights: NDArray[Any] | None,
        n_threads: int | None,
    ) -> None: ...
    def read(self, most_tokens: int, tokens_per_word: int) -> None: ...
    def add(
        self,
        class_count: NDArray[Any],
        cells: NDArray[Any],
        totals: NDArray[Any],
        document_counts: NDArray[Any],
        binary: bool,
    ) -> int: ...
    def tokens(
        self, document_counts: NDArray[Any], binary: bool
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...

class Corpus:
    n_rows: int
    n_words: int
    n_values: int
    def __init__(self, counter: Counter) -> None: ...

class CorpusRows(Rows):
    def __init__(
        self, corpus: Corpus, rows: NDArray[Any], columns: NDArray[Any], n_columns: int
    ) -> None: ...
    def weighed(self, weighting: Weighting) -> Self: ...

class Weighting:
    def __init__(
        self,
        binary: bool = False,
        sublinear: bool = False,
        idf: NDArray[Any] | None = None,
        norm: str | None = None,
    ) -> None: ...

class WordRows(Rows):
    def weighed(self, weighting: Weighting) -> Self: ...

class TokenIds:
    n_rows: int
    n_words: int
    n_tokens: int
    def __init__(self, keep: bool) -> None: ...
    def add(self, counter: Counter) -> None: ...
    def frequencies(self) -> tuple[NDArray[Any], NDArray[Any]]: ...

class KeptRows(WordRows):
    def __init__(
        self, found: TokenIds, columns: NDArray[Any] | None, n_columns: int
    ) -> None: ...

class MatrixWriter:
    def __init__(self, dtype: Any, n_threads: int | None) -> None: ...
    def add(self, rows: WordRows) -> None: ...
    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...

class TokenRows(WordRows):
    def __init__(
        self,
        tokenizer: Tokenizer,
        documents: Documents,
        vocabulary: Dictionary,
        columns: NDArray[Any] | None,
        n_columns: int,
    ) -> None: ...

class FrozenText(TextReader):
    def __init__(self, rows: TokenRows) -> None: ...

def take_batch(documents: Iterator[Any], size: int) -> list[Any]: ...
def is_row(value: object) -> bool: ...
def sort_words(
    vocabulary: Dictionary, ids: NDArray[Any], n_threads: int | None
) -> NDArray[Any]: ...
def take_words(vocabulary: Dictionary, ids: NDArray[Any]) -> Dictionary: ...
def list_tokens(tokenizer: Tokenizer, documents: Documents) -> list[str]: ...
