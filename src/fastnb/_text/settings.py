"""TextNB's parameters, checked."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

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
from fastnb._distributions.text import MODELS
from fastnb._inputs.tokenization import Tokenization, token_finder
from fastnb._kernels.text import ANALYZERS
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
    if isinstance(value, int | Integral):
        if int(value) >= 1:
            return int(value)
    elif isinstance(value, Real) and 0 <= float(value) <= 1:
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


@dataclass(eq=False)
class TextSettings(Settings):
    model: str = setting(one_of(*MODELS))
    alpha: float = setting(read_amount)
    priors: Array | dict[Any, float] | None = setting(read_class_priors)
    analyzer: str = setting(one_of(*ANALYZERS))
    token_pattern: str | None = setting(read_token_pattern)
    ngram_range: tuple[int, int] = setting(read_ngram_range)
    lowercase: bool = setting(read_flag)
    strip_accents: str | None = setting(one_of(None, "unicode", "ascii"))
    stop_words: tuple[str, ...] = setting(_read_stop_words)
    min_df: float = setting(read_document_count)
    calibrate: bool = setting(read_flag)

    @property
    def distribution(self) -> BagDistribution:
        return MODELS[self.model](self.alpha)

    @property
    def tokenization(self) -> Tokenization:
        return Tokenization(
            self.analyzer,
            self.ngram_range,
            self.lowercase,
            self.strip_accents,
            self.stop_words,
            MODELS[self.model].binary,
            self.token_pattern,
        )

    @staticmethod
    def needing_all_rows(parameters: Any) -> str | None:
        return "calibrate" if is_true(getattr(parameters, "calibrate", None)) else None

    def conflict(self, old: Self) -> str | None:
        if self.tokenization == old.tokenization:
            return "calibrate" if old.calibrate else None
        rules = [name for name in Tokenization._fields if name in vars(self)]
        return self.difference(old, [*rules, "model"])
