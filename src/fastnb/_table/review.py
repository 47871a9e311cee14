"""Warnings about columns that were read, but probably not as they were meant."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from fastnb._inputs.categories import categories_of, category_of
from fastnb._inputs.columns import MIXED, STRINGS
from fastnb._inputs.spellings import warn_of_case_twins
from fastnb._kernels.dictionary import Dictionary
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.protocol import COPYING
from fastnb._statistics.table import TableStatistics
from fastnb._table.guessing import are_formatted
from fastnb._warn import warn

# With fewer categories, nothing is unusual about how they repeat or are spelled.
_MANY = 20
# With this many categories for each value, the values almost never repeat.
_UNIQUE = 0.9
# A column of numbers may hold this many distinct marks, such as "n/a" or "?".
_MOST_MARKS = 2
# The square of a smaller number is close to underflow.
_SMALLEST = 1e-150
# As a spreadsheet shows a number: "1,037.5", "2,5", "$12", "40%" or "3.1 kg".
_FORMATTED = re.compile(
    r"[-+]?[$€£¥]?\d+(?:[,'\s]\d{3})*(?:[.,]\d+)?(?:\s?[%$€£]|\s[a-z]{1,3})?"
)


def review(statistics: TableStatistics, row_weight: float, finds_ids: bool) -> None:
    """Look over a new model's categories. ``row_weight`` is the mean of the weights."""
    _refuse_underflow(statistics)
    for j, own in statistics.categories().items():
        name, dictionary = statistics.names[j], own.dictionary
        if statistics.holds[j] not in (STRINGS, MIXED):
            continue
        if finds_ids and holds_ids(statistics, j, row_weight):
            continue
        if statistics.requested[j] or not _never_repeats(own, row_weight):
            warn_of_case_twins(name, dictionary)
        elif odd_value(dictionary) is None:  # otherwise, it was warned of already
            warn(
                f"Column {name!r} has values that almost never repeat, such as "
                f"{category_of(dictionary.key(0))!r:.60}, so as categories they will "
                f"seldom match. Pass distributions={{{name!r}: 'text'}} for sentences, "
                "or 'ignore' for ids; convert it, if it holds numbers or dates."
            )


def holds_ids(statistics: TableStatistics, position: int, row_weight: float) -> bool:
    """Say whether a column of categories is one of ids, kept only for its gaps."""
    own = statistics.details[position]
    return (
        statistics.holds[position] == STRINGS
        and not statistics.requested[position]
        and _never_repeats(own, row_weight)
        and not are_formatted(map(own.dictionary.key, range(_MANY)))
    )


def _refuse_underflow(statistics: TableStatistics) -> None:
    """Refuse a column whose classes differ, by so little that squares of it are 0."""
    means = statistics.moments.mean_and_variance()[0]
    sizes = abs(means).max(axis=0)
    for j in np.flatnonzero((sizes > 0) & (sizes < _SMALLEST)).tolist():
        spread = np.ptp(means[statistics.moments.weight[:, j] > 0, j])
        if spread > 1e-9 * sizes[j] and statistics.details[j] is None:
            raise ValueError(
                f"Column {statistics.names[j]!r} holds values so small that their "
                "squares underflow float64. Rescale it."
            )


def _never_repeats(own: CategoryCounts, row_weight: float = 1) -> bool:
    if len(own.dictionary) < _MANY:
        return False
    by_level = own.table.by_column()
    n_seen = np.count_nonzero(by_level)
    return bool(n_seen >= max(_MANY, _UNIQUE * by_level.sum() / row_weight))


def review_addition(known: TableStatistics, more: TableStatistics) -> None:
    """Warn of a new category that is another in a different case."""
    for j, theirs in more.categories().items():
        mine = known.details[j]
        old = mine.dictionary if type(mine) is CategoryCounts else Dictionary()
        # It reads all the categories, so a small batch cannot afford a huge column.
        is_cheap = len(old) < 16 * len(theirs.dictionary) + 4096
        if is_cheap and old.ids_of(theirs.dictionary)[1] > len(old):
            both = COPYING.extend(old, theirs.dictionary)[0]
            warn_of_case_twins(known.names[j], both, len(old))


def warn_of_nothing_known(name: Any, given: list[Any], known: Any) -> None:
    """Warn of a batch with several distinct values, all of them unseen."""
    if isinstance(known, CategoryCounts):
        if _never_repeats(known) or not len(known.dictionary):
            return  # that is to be expected
        known = category_of(known.dictionary.key(int(known.table.by_column().argmax())))
    if len(given) > 1:
        warn(
            f"No value of column {name!r} is one that the model knows, so it gives no "
            f"evidence: it has {given[0]!r:.60}, and the model {known!r:.60}. Spell or "
            "code it as it was in fit."
        )


def odd_value(dictionary: Dictionary) -> str | None:
    """If many categories are nearly all numbers, return one that kept them as text.

    Strings of digits alone are more likely codes, such as postcodes, than numbers.
    """
    first = map(dictionary.key, range(min(len(dictionary), _MANY)))
    if len(dictionary) < _MANY or sum(map(_is_number, first)) < _MANY - _MOST_MARKS:
        return None
    if dictionary.to_arrays()[0].tobytes().isdigit():
        return None
    keys = [key for key in categories_of(dictionary) if not str(key).isdigit()]
    marks = [key for key in keys if not _is_number(key)]
    return None if len(marks) > _MOST_MARKS else next(iter(marks or keys), None)


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return bool(_FORMATTED.fullmatch(text))
