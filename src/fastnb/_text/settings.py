"""TextNB's parameters, checked."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self, cast

from fastnb._base.costs import read_costs
from fastnb._base.parameters import (
    InvalidParameterError,
    Settings,
    is_true,
    one_of,
    read_amount,
    read_flag,
    setting,
)
from fastnb._base.priors import read_class_priors
from fastnb._distributions.bag import BagDistribution
from fastnb._distributions.word_weights import MODELS
from fastnb._inputs.tokenization import Tokenization, token_finder
from fastnb._kernels.text import ANALYZERS, Weighting
from fastnb._statistics.vocabulary import inverse_frequencies
from fastnb._typing import Array


def read_ngram_range(model: Any, name: str) -> tuple[int, int]:
    match model.ngram_range:
        case (int() | Integral() as low, int() | Integral() as high):
            if 1 <= int(low) <= int(high):
                return int(low), int(high)
            if int(low) > int(high):
                raise InvalidParameterError(
                    f"Invalid value for ngram_range={model.ngram_range} lower boundary "
                    "larger than the upper boundary."
                )
    raise InvalidParameterError.of(
        model, name, "a pair of integers with 1 <= shortest <= longest"
    )


def read_token_pattern(model: Any, name: str) -> str | None:
    if (pattern := model.token_pattern) is None:
        return None
    if not isinstance(pattern, str):
        raise InvalidParameterError.of(model, name, "None or a str")
    try:
        token_finder(pattern)
    except re.error as error:
        expected = f"a regular expression ({error})"
        raise InvalidParameterError.of(model, name, expected) from None
    return str(pattern)


def read_document_count(model: Any, name: str) -> float:
    """Return an int, which is a number of documents, or a float, which is a share."""
    value = getattr(model, name)
    if type(value) is not float and isinstance(value, (int, Integral)):
        if int(value) >= 1:
            return int(value)
    elif isinstance(value, (float, Real)) and 0 <= float(value) <= 1:
        return float(value)
    raise InvalidParameterError.of(
        model, name, "an integer from 1, or a float from 0.0 to 1.0"
    )


def check_document_range(min_df: float, max_df: float, n_documents: int) -> None:
    least, most = (n if type(n) is int else n * n_documents for n in (min_df, max_df))
    if most < least and n_documents:
        raise ValueError(
            f"max_df corresponds to < documents than min_df: {most:g} against "
            f"{least:g}, of {n_documents}."
        )


def read_max_features(model: Any, name: str) -> int | None:
    value: Any = model.max_features
    if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
        raise InvalidParameterError.of(model, name, "None or an integer from 1")
    return None if value is None else int(value)


@functools.cache
def english_stop_words() -> tuple[str, ...]:
    try:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    except ImportError as error:
        raise ImportError(
            "stop_words='english' takes its words from scikit-learn. Install that, or "
            "pass a list of words."
        ) from error
    return tuple(sorted(ENGLISH_STOP_WORDS))


def _read_stop_words(model: Any, name: str) -> tuple[str, ...]:
    words = model.stop_words
    if words is None:
        return ()
    if isinstance(words, str) and words == "english":
        return english_stop_words()
    if (
        isinstance(words, str)
        or not isinstance(words, Collection)
        or not all(issubclass(kind, str) for kind in set(map(type, words)))
    ):
        expected = "None, 'english' or a collection of str"
        raise InvalidParameterError.of(model, name, expected)
    return tuple(sorted(set(map(str, words))))


def _read_alpha(model: Any, name: str) -> float | str:
    if not isinstance(model.alpha, str):
        return read_amount(model, name)
    if model.alpha != "auto":
        raise InvalidParameterError.of(model, name, "'auto' or a number from 0")
    return "auto"


@dataclass(eq=False)
class TextSettings(Settings):
    model: str = setting(one_of(*MODELS))
    alpha: float | str = setting(_read_alpha)
    priors: Array | dict[Any, float] | str | None = setting(read_class_priors)
    costs: Array | dict[tuple[Any, Any], float] | None = setting(read_costs)
    analyzer: str = setting(one_of(*ANALYZERS))
    token_pattern: str | None = setting(read_token_pattern)
    ngram_range: tuple[int, int] = setting(read_ngram_range)
    lowercase: bool = setting(read_flag)
    strip_accents: str | None = setting(one_of(None, "unicode", "ascii"))
    stop_words: tuple[str, ...] = setting(_read_stop_words)
    min_df: float = setting(read_document_count)
    max_df: float = setting(read_document_count)
    max_features: int | None = setting(read_max_features)
    binary: bool = setting(read_flag)
    tfidf: bool = setting(read_flag)
    sublinear_tf: bool = setting(read_flag)
    refine: bool = setting(read_flag)
    calibrate: bool = setting(read_flag)

    def __post_init__(self) -> None:
        if self.learns_weights and self.model != "multinomial":
            cause = "refine=True" if self.refine else "alpha='auto'"
            raise InvalidParameterError(
                f"{cause} needs model='multinomial', not {self.model!r}."
            )
        if self.refine and not self.alpha:
            raise InvalidParameterError("refine=True needs an alpha above 0.")

    @property
    def learns_weights(self) -> bool:
        """Whether the words' weights come from the documents, and not from counts."""
        return self.refine or self.alpha == "auto"

    @property
    def distribution(self) -> BagDistribution:
        """What smooths the counts, unless the weights are learned."""
        return MODELS[self.model](cast("float", self.alpha))

    @property
    def tokenization(self) -> Tokenization:
        return Tokenization(
            self.analyzer,
            self.ngram_range,
            self.lowercase,
            self.strip_accents,
            self.stop_words,
            MODELS[self.model].binary or self.binary,
            self.token_pattern,
        )

    @property
    def prunes(self) -> bool:
        """Whether ``fit`` chooses the vocabulary for good, and keeps no other word."""
        return self.tfidf or self.max_features is not None or self.learns_weights

    @property
    def weighs(self) -> bool:
        """Whether the words must all be known, or be counted, before they are added."""
        return self.prunes or self.sublinear_tf

    @property
    def limits(self) -> tuple[float, float]:
        """The ``min_df`` and ``max_df`` that the counts have yet to pass."""
        return (1, 1.0) if self.prunes else (self.min_df, self.max_df)

    def weighting(self, holding: Array, n_documents: int) -> Weighting | None:
        """Return what becomes of counts, given how many documents hold each column."""
        if MODELS[self.model].binary:  # its terms ask only whether a word occurs
            return None
        if self.tfidf:
            idf = inverse_frequencies(holding, n_documents)
            return Weighting(self.binary, self.sublinear_tf, idf, "l2")
        if self.binary or self.sublinear_tf:
            return Weighting(self.binary, self.sublinear_tf)
        return None

    @staticmethod
    def needing_all_rows(parameters: Any) -> str | None:
        for name in "refine", "calibrate", "tfidf":
            if is_true(getattr(parameters, name, None)):
                return name
        alpha = getattr(parameters, "alpha", 1)
        if isinstance(alpha, str) and alpha == "auto":
            return "alpha"
        is_limited = getattr(parameters, "max_features", None) is not None
        return "max_features" if is_limited else None

    def conflict(self, old: Self) -> str | None:
        if self.tokenization == old.tokenization:
            if self.sublinear_tf != old.sublinear_tf:
                return "sublinear_tf"
            return self.needing_all_rows(old)
        rules = [name for name in Tokenization._fields if name in vars(self)]
        return self.difference(old, [*rules, "model"])
