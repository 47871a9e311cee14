"""TextNB's parameters, checked."""

from __future__ import annotations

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


def _read_ngram_range(model: Any, name: str) -> tuple[int, int]:
    match model.ngram_range:
        case (int() | Integral() as low, int() | Integral() as high):
            if 1 <= int(low) <= int(high):
                return int(low), int(high)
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


def _read_min_df(model: Any, name: str) -> float:
    """Return an int, which is a number of documents, or a float, which is a share."""
    value = model.min_df
    if isinstance(value, int | Integral):
        if int(value) >= 1:
            return int(value)
    elif isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise InvalidParameterError.of(
        model, name, "an integer from 1, or a float from 0.0 to 1.0"
    )


def _read_stop_words(model: Any, name: str) -> tuple[str, ...]:
    words = model.stop_words
    if words is None:
        return ()
    if (
        isinstance(words, str)
        or not isinstance(words, Collection)
        or not all(issubclass(kind, str) for kind in set(map(type, words)))
    ):
        raise InvalidParameterError.of(
            model,
            name,
            "None or a collection of str, such as "
            "sklearn.feature_extraction.text.ENGLISH_STOP_WORDS",
        )
    return tuple(sorted(set(map(str, words))))


@dataclass(eq=False)
class TextSettings(Settings):
    model: str = setting(one_of(*MODELS))
    alpha: float = setting(read_amount)
    priors: Array | dict[Any, float] | None = setting(read_class_priors)
    analyzer: str = setting(one_of(*ANALYZERS))
    token_pattern: str | None = setting(read_token_pattern)
    ngram_range: tuple[int, int] = setting(_read_ngram_range)
    lowercase: bool = setting(read_flag)
    strip_accents: str | None = setting(one_of(None, "unicode", "ascii"))
    stop_words: tuple[str, ...] = setting(_read_stop_words)
    min_df: float = setting(_read_min_df)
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
