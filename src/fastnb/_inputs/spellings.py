"""One category, typed in several ways: with stray spaces, other accents or case.

Only distinct values are looked at.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastnb._inputs.categories import (
    NUMBER,
    by_row,
    category_of,
    encode_values,
    keys_of,
    translated,
)
from fastnb._inputs.columns import STRINGS, Column
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.spellings import Survey
from fastnb._kernels.strings import encode_strings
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
