"""The rules by which documents become tokens."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from fastnb._kernels.text import LONE_STRINGS, STRINGS, TOKENS, Documents, Tokenizer
from fastnb._warn import warn

# scikit-learn's default, which the kernel follows without a regular expression.
SKLEARN_PATTERN = r"(?u)\b\w\w+\b"
NATIVE_PATTERNS = SKLEARN_PATTERN, r"\b\w\w+\b", r"(?u)\w\w+", r"\w\w+", r"\w{2,}"
# What a model of release 0.1.0 reads: it did not record which it had learned from.
EITHER = "either"

_UNWRAP = "pass the strings themselves, as [row[0] for row in rows]"


class Tokenization(NamedTuple):
    """How documents become counts. With ``binary``, a word counts once a document."""

    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    strip_accents: str | None = None
    stop_words: tuple[str, ...] = ()
    binary: bool = False
    # None is the rule for every script.
    token_pattern: str | None = None
    # What the model has learned from: STRINGS, TOKENS, EITHER, or None for nothing yet.
    reads: str | None = None

    @property
    def needs_regex(self) -> bool:
        native = self.token_pattern is None or self.token_pattern in NATIVE_PATTERNS
        return self.analyzer == "word" and not native

    def settled(self, documents: Documents) -> Tokenization:
        """Return the rules of a model that goes on to learn from these documents."""
        holds = documents.holds
        if holds is None or holds == self.reads or self.reads == EITHER:
            return self
        if holds != LONE_STRINGS:
            if self.reads:
                raise _other_form(self.reads, documents)
            return self._replace(reads=holds)
        if self.reads:
            return self
        if self.analyzer != "word" or self.token_pattern is not None:
            return self._replace(reads=STRINGS)
        if documents.doubtful is not None:
            raise ValueError(
                f"Each row of {_source(documents)} holds one string, such as "
                f"{documents.doubtful[:60]!r}, which could be a message or a token. If "
                f"they are messages, {_UNWRAP}. If they are tokens, "
                + (
                    "use TextNB(token_pattern='(?s).+', lowercase=False)."
                    if documents.name is None
                    else "do the same, and make the column 'categorical'."
                )
            )
        return self._replace(reads=TOKENS)

    def joined(self, other: Tokenization) -> Tokenization:
        """Return the rules of two sets of counts together."""
        if self == other:
            return self
        if self.token_pattern != other.token_pattern:
            raise ValueError(
                "Cannot merge text that was cut into words by different rules, as that "
                "of a model from fastnb 0.1.0 was. Fit the older model again."
            )
        forms = {self.reads, other.reads} - {None}
        if forms == {STRINGS, TOKENS}:
            raise ValueError(
                "Cannot join what was learned from strings with what was learned from "
                "lists of tokens. Give all the documents in one form."
            )
        return self._replace(reads=EITHER if EITHER in forms else forms.pop())


@functools.lru_cache(maxsize=16)
def tokenizer_for(how: Tokenization) -> Tokenizer:
    takes = TOKENS if how.reads == TOKENS else None if how.needs_regex else STRINGS
    return Tokenizer(
        how.analyzer,
        how.ngram_range,
        how.lowercase,
        how.strip_accents,
        how.stop_words,
        how.token_pattern is None,
        takes,
        functools.partial(_converted, how),
    )


def _converted(how: Tokenization, documents: Documents) -> Documents:
    """Return the documents as the kernel must read them for this model."""
    reads, holds = how.reads or how.settled(documents).reads, documents.holds
    if holds == TOKENS:
        # Words that the user has cut will do, but several messages in a row will not.
        if reads == STRINGS and documents.any_spaces():
            raise _other_form(reads, documents)
        return documents
    if holds == STRINGS and reads == TOKENS:
        raise _other_form(reads, documents)
    if holds == LONE_STRINGS and reads != STRINGS and how.analyzer == "word":
        if reads == EITHER and documents.doubtful is not None:
            warn(
                f"A model from fastnb 0.1.0 reads a row that holds one string, such as "
                f"{documents.doubtful[:60]!r}, as one token. For messages, {_UNWRAP}."
            )
        rows = (None if text is None else (text,) for text in documents.texts())
        return Documents(rows, True)
    if not how.needs_regex:
        return documents
    find = token_finder(how.token_pattern or "")
    clean = functools.partial(preprocess, how.lowercase, how.strip_accents)
    tokens = (find(clean(text)) if text else None for text in documents.texts())
    return Documents(tokens, True)


def _source(documents: Documents) -> str:
    return "X" if documents.name is None else f"column {documents.name!r}"


def _other_form(reads: str, documents: Documents) -> TypeError:
    if reads == TOKENS:
        return TypeError(
            f"The model learned from lists of tokens, but {_source(documents)} holds "
            "strings. Cut each into a list of tokens, as the training documents were."
        )
    return TypeError(
        f"The model learned from strings, but {_source(documents)} holds lists of "
        "tokens, or rows of several strings. Pass one string for each document, as "
        "[' '.join(row) for row in rows]."
    )


def token_finder(pattern: str) -> Callable[[str], list[str]]:
    """Return what finds a pattern's matches, or those of its one group."""
    compiled = re.compile(pattern)
    if compiled.groups > 1:
        raise ValueError(
            "More than 1 capturing group in token pattern. Write the others as (?:...)."
        )
    return compiled.findall


def preprocess(
    lowercase: bool, strip_accents: str | Callable[[str], str] | None, text: str
) -> str:
    """Do in Python what the kernel does to characters, for a tokeniser in Python."""
    if lowercase:
        text = text.lower()
    if callable(strip_accents):
        return strip_accents(text)
    if not strip_accents or text.isascii():
        return text
    from unicodedata import combining, normalize

    text = normalize("NFKD", text)
    if strip_accents == "ascii":
        return text.encode("ascii", "ignore").decode()
    return "".join(itertools.filterfalse(combining, text))
