"""Tells sentences and ids from categories, for a model that is to choose by itself."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastnb._inputs.columns import STRINGS, Column
from fastnb._inputs.spellings import find_categories
from fastnb._inputs.tables import Table

_FEWEST_VALUES = 20
_FIRST_ROWS = 2048
_EXAMPLES = 50
_FEWEST_GAPS, _MOST_KEPT_IDS = 5, 1 << 20
# Distinct values over all values: from here on, strings may be sentences, or ids.
_VARIED, _UNIQUE = 0.3, 0.9
# Dates and amounts as text are for the user to convert, so they keep their warning.
_FORMATTED = re.compile(r"\W?[\d\s.,:/+TZ-]*[.,:/-][\d\s.,:/+TZ-]*(\W|[AP]M)?")
_WORD = re.compile(r"[^\W\d]{2,}")
# Where the scripts that are written without spaces begin: Thai, and later Chinese.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{5}")


def guess_distribution(table: Table, name: Any, gaps_count: bool) -> str | None:
    """Return "text" or "ignore" for a column of strings that are no categories.

    Ids with gaps that count are kept as categories, for the sake of the gaps.
    """
    is_long = table.kept is None and table.n_rows > _FIRST_ROWS
    first = (
        table.read(name, table.fetch(name, slice(_FIRST_ROWS)))
        if is_long
        else table.column(name)
    )
    if first.holds != STRINGS or len(first.values) < _FEWEST_VALUES:
        return None
    share, examples, n_gaps = _variety(first)
    if share < _VARIED and examples is not None:
        return None
    if is_long:  # values may repeat only further on
        share, examples, n_gaps = _variety(table.column(name))
    if not examples or are_formatted(examples):
        return None
    if share >= _VARIED and _mostly(map(_is_prose, examples)):
        return "text"
    if (
        gaps_count
        and n_gaps >= _FEWEST_GAPS
        and table.n_rows - n_gaps <= _MOST_KEPT_IDS
    ):
        return None
    return "ignore" if share >= _UNIQUE else None


def are_formatted(texts: Iterable[str]) -> bool:
    """Say whether most are dates or amounts."""
    return _mostly(map(_FORMATTED.fullmatch, texts))


def _variety(column: Column) -> tuple[float, list[str] | None, int]:
    """Return the share of values that are distinct; some, if enough; and the gaps."""
    found, codes = find_categories(column, None, None)
    codes = codes[codes >= 0]
    if len(codes) < _FEWEST_VALUES or column.holds != STRINGS:
        return 0, None, 0
    used = np.flatnonzero(np.bincount(codes))
    some = (
        used[:: len(used) // _EXAMPLES + 1] if len(used) >= _FEWEST_VALUES else used[:0]
    )
    return (
        len(used) / len(codes),
        [*map(found.key, some.tolist())],
        len(column) - len(codes),
    )


def _is_prose(text: str) -> bool:
    spaced = sum(bool(_WORD.search(word)) for word in text[:200].split())
    return spaced > 1 or bool(_UNSPACED.search(text))


def _mostly(verdicts: Iterable[Any]) -> bool:
    return bool(np.mean(list(map(bool, verdicts))) > 0.5)
