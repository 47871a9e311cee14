"""One category, typed in several ways: with stray spaces, other accents or case.

Only distinct values are looked at, and in prediction only those with no exact match.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from fastnb._inputs.categories import (
    NUMBER,
    UNSEEN,
    by_row,
    categories_of,
    category_of,
    encode_values,
    key_of,
    keys_of,
    translated,
)
from fastnb._inputs.columns import STRINGS, Column
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.spellings import SomeStrings, Survey
from fastnb._kernels.strings import encode_strings, read_strings
from fastnb._typing import Array
from fastnb._warn import warn

_NUMBER_KEY = re.compile(NUMBER + r"-?\d+(\.\d+)?(e-\d+)?")
_UNUSUAL_SPACE = re.compile(r"[^\S ]")


def tidied(key: str) -> str | None:
    """Return a key as it is kept: trimmed and in NFC. A blank one is missing."""
    if not _NUMBER_KEY.fullmatch(key):
        return unicodedata.normalize("NFC", key.strip()) or None
    # float32's 0.1 is 0.10000000149 as a float64, but it was written as 0.1.
    number = category_of(key)
    if isinstance(number, float) and float(narrow := np.float32(number)) == number:
        return NUMBER + repr(float(str(narrow)))
    return key


def folded(key: str) -> str | None:
    """Return what a key shares with those that differ from it only in case."""
    tidy = tidied(key)
    return tidy and unicodedata.normalize("NFC", tidy.casefold())


def _is_tidy(name: Any, dictionary: Dictionary) -> bool:
    survey = Survey(dictionary)
    if survey.untidy or not survey.foreign:
        return not survey.untidy
    text = "|".join(keys_of(name, dictionary))
    return unicodedata.is_normalized("NFC", text) and not _UNUSUAL_SPACE.search(text)


def find_categories(
    column: Column, known: Dictionary | None, n_threads: int | None
) -> tuple[Dictionary, Array]:
    """Return a column's categories, tidied unless they are ``known``, and its codes."""
    found = Dictionary()
    codes = encode_values(column, found, True, n_threads)
    if not _is_tidy(column.name, found):
        keys = [
            key if known and known.find(key) >= 0 else tidied(key)
            for key in keys_of(column.name, found)
        ]
        found = Dictionary()
        codes = translated(codes, encode_strings(keys, found, True))
    return found, by_row(column, codes)


def is_all_blank(column: Column) -> bool:
    """Say whether a column of text has only empty cells, and so could be any other."""
    return column.holds == STRINGS and not len(find_categories(column, None, 1)[0])


class Matcher:
    """Finds a category: exactly, or once tidied, or as the only one in any case."""

    def __init__(self, name: Any, dictionary: Dictionary, in_use: Array) -> None:
        self.name, self._dictionary, self._codes = name, dictionary, None
        if not in_use.all():  # a dtype may list categories that no row had
            self._codes, self._dictionary = np.flatnonzero(in_use), Dictionary()
            keys = list(compress(dictionary.keys(), in_use.tolist()))
            encode_strings(keys, self._dictionary, True)

    def by_value(self) -> dict[Any, int]:
        """Return the code of each category."""
        found = categories_of(self._dictionary)
        codes = range(len(found)) if self._codes is None else self._codes.tolist()
        return dict(zip(found, codes, strict=True))

    @cached_property
    def _caseless(self) -> tuple[Dictionary, Array | None]:
        """The folded keys, and each one's category: UNSEEN if it has several."""
        survey = Survey(self._dictionary)
        if not (survey.capitals or survey.untidy or survey.foreign):
            return self._dictionary, None
        fold: Any = folded if survey.untidy or survey.foreign else str.lower
        caseless, keys = Dictionary(), list(map(fold, self._dictionary.keys()))
        places = encode_strings(keys, caseless, True)
        codes = np.empty(len(caseless) + 1, np.int32)  # the last is for a blank key
        codes[places] = np.arange(len(places))
        codes[:-1][np.bincount(places[places >= 0]) > 1] = UNSEEN
        return caseless, codes[:-1]

    def _loosely(self, keys: list[str], survey: Survey) -> Array:
        """Return the code of each key that has no exact match."""
        plain = not (survey.untidy or survey.foreign)
        caseless, categories = self._caseless
        fold: Any = str.lower if plain else folded
        codes = encode_strings(list(map(fold, keys)), caseless, False, 1, True)
        if categories is not None:
            codes = np.where(codes < 0, codes, np.append(categories, [0, 0])[codes])
        if plain:
            return codes
        tidy = encode_strings(list(map(tidied, keys)), self._dictionary, False, 1, True)
        return np.where(tidy == UNSEEN, codes, tidy)

    def match(self, cell: Any) -> float:
        """Return the code of one value that has no exact match; NaN if blank."""
        if (key := key_of(cell)) is None or (tidy := tidied(key)) is None:
            return math.nan
        if (code := self._dictionary.find(tidy)) < 0:
            caseless, categories = self._caseless
            if (
                code := caseless.find(folded(tidy) or "")
            ) >= 0 and categories is not None:
                code = categories[code]
        if code < 0:
            return UNSEEN
        return code if self._codes is None else self._codes[code]

    def codes(self, column: Column, n_threads: int | None) -> tuple[Array, list[str]]:
        """Return each row's code, below 0 if it has none, and the keys that missed."""
        codes = encode_values(column, self._dictionary, False, n_threads)
        if codes.min(initial=0) > UNSEEN:
            return self._by_row(column, codes), []
        missed, found = np.flatnonzero(codes == UNSEEN), Dictionary()
        picks = encode_values(_some(column, missed), found, True, n_threads)
        keys = keys_of(self.name, found)
        codes[missed] = self._loosely(keys, Survey(found))[picks]
        if column.picks is not None:  # a dtype may list categories that no row has
            in_use = picks[np.isin(missed, column.picks)]
            keys = [keys[pick] for pick in dict.fromkeys(in_use.tolist())]
        return self._by_row(column, codes), keys

    def _by_row(self, column: Column, codes: Array) -> Array:
        if self._codes is not None:
            codes = translated(codes, np.append(self._codes, UNSEEN).astype(np.int32))
        if column.picks is not None and (codes == np.arange(len(codes))).all():
            return column.picks  # the dtype is the one that was fitted
        return by_row(column, codes)


def _some(column: Column, places: Array) -> Column:
    """Return some of ``column.values``."""
    values = column.values
    if isinstance(values, np.ndarray):
        values = values[places]
    elif column.holds == STRINGS and not isinstance(values, list | tuple):
        values = SomeStrings(read_strings(values), places)
    else:
        values = [values[place] for place in places.tolist()]
    return Column(column.name, column.holds, values)


def find_twins(keys: Iterable[str], since: int = 0) -> tuple[str, str] | None:
    """Return two keys that differ only in case or spaces; the second from ``since``."""
    seen: dict[str | None, str] = {}
    for at, key in enumerate(keys):
        if (first := seen.setdefault(folded(key), key)) != key and at >= since:
            return first, key
    return None


def warn_of_case_twins(name: Any, dictionary: Dictionary, since: int = 0) -> None:
    """Warn of two categories, one with a code from ``since``, that may be one."""
    survey = Survey(dictionary)
    if not (survey.both_cases or survey.foreign):
        return
    keys = dictionary.keys()
    if len(set(map(str.casefold, keys))) < len(keys) and (
        twins := find_twins(keys, since)
    ):
        warn(
            f"Column {name!r} holds both {twins[0]!r} and {twins[1]!r}, which are kept "
            "as two categories. If they are one, change the column to one case."
        )


def warn_of_twin_labels(classes: Array, known: Array | None = None) -> None:
    """Warn of two labels that may be one, unless both were ``known``."""
    if classes.dtype.kind in "OUT" and classes is not known:
        earlier = [] if known is None else known.tolist()
        labels = dict.fromkeys(earlier + classes.tolist())
        texts = (label for label in labels if isinstance(label, str))
        if twins := find_twins(texts, len(earlier)):
            warn(
                f"The labels {twins[0]!r} and {twins[1]!r} differ only in case, spaces "
                "or accents' encoding, and are kept as two classes. If they are one, "
                "spell them alike."
            )
