"""How a vectoriser's parameters, and any methods that a subclass overrides, cut text.

The user's own steps run in Python. Whatever follows the last of them is native.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from fastnb._base.parameters import InvalidParameterError, one_of
from fastnb._base.protocol import Estimator
from fastnb._inputs.documents import BATCH_CHARACTERS, as_column, is_column
from fastnb._inputs.tokenization import (
    NATIVE_PATTERNS,
    SKLEARN_PATTERN,
    Tokenization,
    preprocess,
    token_finder,
    tokenizer_for,
)
from fastnb._kernels.text import (
    ANALYZERS,
    STRINGS,
    TOKENS,
    Documents,
    Tokenizer,
    list_tokens,
    take_batch,
)
from fastnb._text.settings import english_stop_words, read_ngram_range
from fastnb._warn import warn

Step = Callable[[Any], Any]

_AS_THEY_ARE = Tokenization(token_pattern=SKLEARN_PATTERN, reads=TOKENS)
_MISSING = (
    "np.nan is an invalid document, as is any missing value. Replace them with '', as "
    "with fillna('')."
)


@dataclass
class Reading:
    """The step in Python for each document, and the native rules for what it gives."""

    step: Step
    how: Tokenization
    # Whether the step leaves a string as it is, and so may be skipped for one.
    optional: bool = False

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_for(self.how)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reading, (self.step, self.how, self.optional)

    def batches(self, X: Any, spell: Step) -> Iterator[Documents]:
        """Yield the documents. ``spell`` names the tokens that are not strings."""
        if isinstance(X, str | bytes):
            raise ValueError(
                "Iterable over raw text documents expected, string object received. "
                "Pass [text]."
            )
        whole = isinstance(X, list | tuple)
        if not whole and is_column(X):
            whole = True
            X = as_column(X) if self.optional or hasattr(X, "columns") else X
        if whole and self.optional and (documents := _in_place(X)):
            yield documents
            return
        values = iter(X.to_pylist() if hasattr(X, "to_pylist") else X)
        source = values if self.optional else map(self.step, values)
        while batch := take_batch(source, BATCH_CHARACTERS):
            if self.how.reads == TOKENS:
                has_ngrams = self.how.ngram_range[1] > 1  # which join only strings
                yield Documents(batch, True, None if has_ngrams else spell)
            else:
                yield _in_place(batch) or _strings(list(map(self._decoded, batch)))

    def _decoded(self, document: Any) -> Any:
        return self.step(document) if self.optional else document

    def tokens(self, document: Any) -> list[Any]:
        """Return one document's tokens."""
        value = self.step(document)
        if self.how.reads != TOKENS:
            return list_tokens(self.tokenizer, _strings((value,)))
        return list_tokens(self.tokenizer, Documents((value,), True))


def _rules(
    analyzer: str,
    ngram_range: tuple[int, int],
    stop_words: tuple[str, ...],
    reads: str,
    lowercase: bool = False,
    strip_accents: Any = None,
) -> Tokenization:
    return Tokenization(
        analyzer,
        ngram_range,
        lowercase=lowercase,
        strip_accents=strip_accents,
        stop_words=stop_words,
        token_pattern=SKLEARN_PATTERN,
        reads=reads,
    )


def _strings(column: Any) -> Documents:
    documents = Documents(column)
    if documents.any_missing():
        raise ValueError(_MISSING)
    return documents


def _in_place(column: Any) -> Documents | None:
    try:
        return _strings(column)
    except TypeError:  # bytes, perhaps
        return None


def _both(first: Step, second: Step, value: Any) -> Any:
    return second(first(value))


def _cut(decode: Step, prepare: Step, cut: Step, document: Any) -> list[Any]:
    return _as_list(cut(prepare(decode(document))))


@lru_cache(maxsize=16)
def _only_strings(words: tuple[Any, ...]) -> tuple[str, ...]:
    return tuple(word for word in words if isinstance(word, str))


def _as_list(tokens: Any) -> list[Any]:
    return tokens if type(tokens) is list else list(tokens)


def _without(words: Collection[Any], tokens: Any) -> list[Any]:
    return [token for token in tokens if token not in words]


class Analyzing(Estimator):
    """scikit-learn's methods for the steps from a document to its tokens."""

    input: str
    encoding: str
    decode_error: str
    strip_accents: Any
    lowercase: bool
    preprocessor: Step | None
    tokenizer: Step | None
    stop_words: Any
    token_pattern: str | None
    ngram_range: tuple[int, int]
    analyzer: Any

    def decode(self, doc: Any) -> Any:
        """Return a document as a string, reading it first if ``input`` says to.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer(encoding="latin-1").decode(b"caf\\xe9")
        'café'
        """
        if self.input == "file":
            doc = doc.read()
        elif self.input == "filename":
            with open(doc, "rb") as file:
                doc = file.read()
        if doc is np.nan:
            raise ValueError(_MISSING)
        is_text = not isinstance(doc, bytes)
        return doc if is_text else doc.decode(self.encoding, self.decode_error)

    def build_preprocessor(self) -> Step:
        """Return the function that prepares a string to be cut.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer(strip_accents="ascii").build_preprocessor()("Café")
        'cafe'
        """
        if self.preprocessor is not None:
            return self.preprocessor
        return partial(preprocess, self.lowercase, self._accents())

    def build_tokenizer(self) -> Step:
        """Return the function that cuts a string into words.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer().build_tokenizer()("To be, or I")
        ['To', 'be', 'or']
        """
        if self.tokenizer is not None:
            return self.tokenizer
        if not isinstance(self.token_pattern, str):
            raise InvalidParameterError.of(
                self, "token_pattern", "a str, unless there is a tokenizer"
            )
        return token_finder(self.token_pattern)

    def build_analyzer(self) -> Step:
        """Return the function from a document to the tokens that are counted.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer(ngram_range=(1, 2)).build_analyzer()("To be")
        ['to', 'be', 'to be']
        """
        if callable(self.analyzer):
            return partial(_both, self.decode, self.analyzer)
        reading = self._steps()
        is_complete = reading.how._replace(lowercase=True) == _AS_THEY_ARE
        return reading.step if is_complete else reading.tokens

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the words that are dropped, or None.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> "the" in CountVectorizer(stop_words="english").get_stop_words()
        True
        """
        words = self._stop_words()
        return None if words is None else frozenset(words)

    def _english(self) -> tuple[str, ...]:
        return english_stop_words()

    def _stop_words(self) -> Collection[Any] | None:
        words = self.stop_words
        if isinstance(words, str) and words == "english":
            return self._english()
        if isinstance(words, str) or not isinstance(words, Collection | None):
            raise InvalidParameterError.of(
                self, "stop_words", "'english', a collection of words or None"
            )
        return words

    def _accents(self) -> Any:
        if callable(self.strip_accents) or not self.strip_accents:
            return self.strip_accents or None
        return one_of(None, "ascii", "unicode")(self, "strip_accents")

    def _overrides(self, method: str) -> bool:
        own = getattr(getattr(self, method), "__func__", None)
        return own is not getattr(Analyzing, method)

    def _reading(self) -> Reading:
        if callable(self.analyzer) or self._overrides("build_analyzer"):
            return Reading(
                partial(_both, self.build_analyzer(), _as_list), _AS_THEY_ARE
            )
        return self._steps()

    def _steps(self) -> Reading:
        analyzer = one_of(*ANALYZERS)(self, "analyzer")
        ngram_range = read_ngram_range(self, "ngram_range")
        words: tuple[str, ...] = ()
        if analyzer == "word":
            overridden = self._overrides("get_stop_words")
            listed = self.get_stop_words() if overridden else self._stop_words()
            listed = () if listed is None else tuple(listed)
            words = _only_strings(listed)
            if (
                self.tokenizer is not None
                or self._overrides("build_tokenizer")
                or self.token_pattern not in NATIVE_PATTERNS
            ):
                steps = self.decode, self.build_preprocessor(), self.build_tokenizer()
                step = partial(_cut, *steps)
                if len(words) < len(listed):
                    step = partial(_both, step, partial(_without, frozenset(listed)))
                return Reading(step, _rules(analyzer, ngram_range, words, TOKENS))
        if (
            self.preprocessor is not None
            or self._overrides("build_preprocessor")
            or callable(self.strip_accents)
        ):
            step = partial(_both, self.decode, self.build_preprocessor())
            return Reading(step, _rules(analyzer, ngram_range, words, STRINGS))
        how = _rules(
            analyzer, ngram_range, words, STRINGS, bool(self.lowercase), self._accents()
        )
        optional = self.input == "content" and not self._overrides("decode")
        return Reading(self.decode, how, optional)

    def _warn_of_unused(self) -> None:
        pattern, unused = self.token_pattern, []
        if self.tokenizer is not None and pattern is not None:
            unused.append(("token_pattern", "'tokenizer' is not None"))
        if callable(self.analyzer):
            given = {
                "preprocessor": self.preprocessor is not None,
                "ngram_range": self.ngram_range not in ((1, 1), None),
            }
            unused += [
                (name, "'analyzer' is callable") for name in given if given[name]
            ]
        if self.analyzer != "word":
            given = {
                "stop_words": self.stop_words is not None,
                "token_pattern": pattern not in (None, SKLEARN_PATTERN),
                "tokenizer": self.tokenizer is not None,
            }
            unused += [(name, "'analyzer' != 'word'") for name in given if given[name]]
        for name, reason in unused:
            warn(f"The parameter {name!r} will not be used since {reason}.")

    def _warn_of_stop_words(self) -> None:
        """Warn of stop words that the text's own steps would change."""
        if self.analyzer != "word" or not (words := self.get_stop_words()):
            return
        prepare, cut = self.build_preprocessor(), self.build_tokenizer()
        try:
            strays = sorted({t for word in words for t in cut(prepare(word))} - words)
        except Exception:  # the user's steps may take documents that are not strings
            return
        if strays:
            warn(
                "Your stop_words may be inconsistent with your preprocessing. In a "
                f"document, some of them become {strays}, which are not dropped."
            )
