"""Finds a model's category for a value: exactly, once tidied, or in another case."""

from __future__ import annotations

import copy
import math
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastnb._inputs.categories import (
    UNSEEN,
    by_row,
    categories_of,
    encode_values,
    key_of,
    keys_of,
)
from fastnb._inputs.columns import STRINGS, Column
from fastnb._inputs.spellings import folded, tidied
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.spellings import SomeStrings, Survey
from fastnb._kernels.strings import encode_strings, read_strings
from fastnb._kernels.text import take_words
from fastnb._typing import Array

# In place of a code: several categories have this folded key.
_SEVERAL = UNSEEN - 1


class Matcher:
    """Matches the categories that are ``in_use``: a dtype may list others."""

    def __init__(self, name: Any, dictionary: Dictionary, in_use: Array) -> None:
        self.name, self._dictionary = name, dictionary
        # It may have spare room, and the matchers of later updates rewrite it.
        self._in_use, self._size = in_use, len(in_use)
        self.n_used = int(np.count_nonzero(in_use))
        # The codes of the values that have had an exact match.
        self.known: dict[Any, int] = {}

    def by_value(self) -> dict[Any, int]:
        """Return the code of each category, which are then all ``known``."""
        if len(self.known) < self.n_used:
            codes, used = self._used()
            self.known.update(zip(categories_of(used), codes.tolist(), strict=True))
        return self.known

    def _used(self) -> tuple[Array, Dictionary]:
        codes = self._in_use[: self._size].nonzero()[0]
        if len(codes) == len(self._dictionary):
            return codes, self._dictionary
        return codes, take_words(self._dictionary, codes)

    def uses(self, codes: Array) -> bool:
        """Say whether all these categories are in use."""
        return all(code < self._size and self._in_use[code] for code in codes.tolist())

    def updated(self, codes: Array, in_use: Array, size: int) -> Self:
        """Return the matcher for after an update, which has left these codes so."""
        # A copy, so that what a reader of the old fit goes on to cache stays with it.
        new = copy.copy(self)
        if len(self._in_use) < size:
            new._in_use = np.append(
                self._in_use, np.zeros(size // 2 + size - self._size, bool)
            )
        new._size = size
        if not np.count_nonzero(changed := new._in_use[codes] != in_use):
            return new
        new._in_use[codes], new.known = in_use, {}
        for code, is_used in zip(
            codes[changed].tolist(), in_use[changed].tolist(), strict=True
        ):
            new.n_used += 1 if is_used else -1
            if "_caseless" in vars(new) and not new._refold(code, is_used):
                del new._caseless
        return new

    def _refold(self, code: int, is_used: bool) -> bool:
        """Bring ``_caseless`` up to date for one category, if that is cheap; say so."""
        caseless, categories = self._caseless
        fold = folded(key := self._dictionary.key(code))
        if categories is None or fold is None:
            return fold == key
        if (place := caseless.add(fold)) >= len(categories):
            categories = np.append(
                categories, np.full(place // 2 + 1, UNSEEN, np.int32)
            )
            self._caseless = caseless, categories
        before = categories[place]
        categories[place] = (
            (code if before == UNSEEN else _SEVERAL) if is_used else UNSEEN
        )
        return is_used or before != _SEVERAL

    @cached_property
    def _caseless(self) -> tuple[Dictionary, Array | None]:
        """The folded keys, and each one's category unless folding changed none."""
        codes, used = self._used()
        survey = Survey(used)
        if not (survey.capitals or survey.untidy or survey.foreign):
            return self._dictionary, None
        fold: Any = folded if survey.untidy or survey.foreign else str.lower
        caseless = Dictionary()
        places = encode_strings(list(map(fold, used.keys())), caseless, True)
        # The last place takes any blank key, whose place is -1.
        categories = np.empty(len(caseless) + 1, np.int32)
        categories[places] = codes
        categories[:-1][np.bincount(places[places >= 0]) > 1] = _SEVERAL
        return caseless, categories[:-1]

    def _if_in_use(self, codes: Array) -> Array:
        """Replace with UNSEEN the codes of categories that have no rows."""
        if self.n_used < self._size:
            codes[(codes >= 0) & ~self._in_use[np.maximum(codes, 0)]] = UNSEEN
        return codes

    def _find(self, key: str) -> int:
        code = self._dictionary.find(key)
        return code if code >= 0 and self._in_use[code] else UNSEEN

    def _loosely(self, keys: list[str], survey: Survey) -> Array:
        """Return the code of each key that has no exact match."""
        plain = not (survey.untidy or survey.foreign)
        caseless, categories = self._caseless
        fold: Any = str.lower if plain else folded
        codes = encode_strings(list(map(fold, keys)), caseless, False, 1)
        if categories is None:
            codes = self._if_in_use(codes)
        else:
            codes[codes >= 0] = np.maximum(categories[codes[codes >= 0]], UNSEEN)
        if plain:
            return codes
        tidy = encode_strings(list(map(tidied, keys)), self._dictionary, False, 1)
        return np.where(self._if_in_use(tidy) == UNSEEN, codes, tidy)

    def match(self, cell: Any) -> float:
        """Return the code of one value that is not ``known``; NaN if it is blank."""
        if (key := key_of(cell)) is None:
            return math.nan
        if (code := self._find(key)) >= 0:
            self.known[cell] = code
            return code
        if (tidy := tidied(key)) is None:
            return math.nan
        if (code := self._find(tidy)) >= 0:
            return code
        (caseless, categories), fold = self._caseless, folded(tidy) or ""
        if categories is None:
            return self._find(fold)
        place = caseless.find(fold)
        return UNSEEN if place < 0 else max(categories[place], UNSEEN)

    def codes(self, column: Column, n_threads: int | None) -> tuple[Array, list[str]]:
        """Return each row's code, below 0 if it has none, and the keys that missed."""
        codes = self._if_in_use(
            encode_values(column, self._dictionary, False, n_threads)
        )
        if codes.min(initial=0) > UNSEEN:
            return _by_row(column, codes), []
        missed, found = np.flatnonzero(codes == UNSEEN), Dictionary()
        picks = encode_values(_some(column, missed), found, True, n_threads)
        keys = keys_of(self.name, found)
        codes[missed] = self._loosely(keys, Survey(found))[picks]
        if column.picks is not None:  # a dtype may list categories that no row has
            in_use = picks[np.isin(missed, column.picks)]
            keys = [keys[pick] for pick in dict.fromkeys(in_use.tolist())]
        return _by_row(column, codes), keys


def _by_row(column: Column, codes: Array) -> Array:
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
