"""Checks of the parameters that say how text is cut up and which words count."""

from __future__ import annotations

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from fastnb._distributions.words import Tokenization
from fastnb._estimators.parameters import InvalidParameterError

TOKEN_SETTINGS = "analyzer", "ngram_range", "lowercase", "strip_accents", "stop_words"
SMOOTHING_SETTINGS = "alpha", "model", "min_df"


def read_choice(model: object, name: str, choices: tuple[str | None, ...]) -> Any:
    value = getattr(model, name)
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InvalidParameterError.of(model, name, f"one of {choices}")
    return choices[choices.index(value)]


def read_ngram_range(model: Any) -> tuple[int, int]:
    match model.ngram_range:
        case (int() | Integral() as low, int() | Integral() as high):
            if 1 <= int(low) <= int(high):
                return int(low), int(high)
    raise InvalidParameterError.of(
        model, "ngram_range", "a pair of integers with 1 <= shortest <= longest"
    )


def read_min_df(model: Any) -> float:
    """Return an int, which is a number of documents, or a float, which is a share."""
    value = model.min_df
    if isinstance(value, int | Integral):
        if int(value) >= 1:
            return int(value)
    elif isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise InvalidParameterError.of(
        model, "min_df", "an integer from 1, or a float from 0.0 to 1.0"
    )


def read_stop_words(model: Any) -> tuple[str, ...]:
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
            "stop_words",
            "None or a collection of str, such as "
            "sklearn.feature_extraction.text.ENGLISH_STOP_WORDS",
        )
    return tuple(sorted(set(map(str, words))))


def tokenization_of(settings: dict[str, Any]) -> Tokenization:
    shared = {name: settings[name] for name in TOKEN_SETTINGS}
    return Tokenization(**shared, binary=settings["model"] == "bernoulli")
