"""Categories, matched by value: one dictionary holds a column's strings and numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastnb._inputs.columns import EMPTY, MIXED, STRINGS, Column, read_cells
from fastnb._kernels.dictionary import Dictionary, from_arrays
from fastnb._kernels.labels import encode_close_numbers
from fastnb._kernels.strings import Records, encode_strings
from fastnb._typing import Array

# Starts the key of a number. No text has it: a lone surrogate is not valid Unicode.
NUMBER = "\ud800"
FEWEST_MISREAD = 20
MOST_INSPECTED = 200


def key_of(cell: Any) -> str | None:
    """Return the key of a string or a number, the same for 1, 1.0 and True."""
    if isinstance(cell, str):
        return cell
    if cell != cell:
        return None
    return NUMBER + repr(int(cell) if cell % 1 == 0 else float(cell))


def categories_of(dictionary: Dictionary) -> list[Any]:
    """Return the strings and numbers that a dictionary holds, in order of code."""
    keys = dictionary.keys()
    return [_as_number(key[1:]) if key[:1] == NUMBER else key for key in keys]


def encode_categories(
    column: Column, dictionary: Dictionary, grow: bool, n_threads: int | None
) -> Array:
    """Return each row's code: -1 if it is missing, or unseen without ``grow``.

    A text column that turns out to hold other values too is marked as mixed.
    """
    if column.holds == EMPTY:
        return np.full(len(column), -1, np.int32)
    if column.holds == STRINGS:
        try:
            codes = encode_strings(column.values, dictionary, grow, n_threads)
        except TypeError:
            cells = read_cells(column.name, column.values)
            column.holds, column.values = cells.holds, cells.values
            return encode_categories(column, dictionary, grow, n_threads)
        if grow and hasattr(column.values, "__arrow_c_stream__"):
            _check_encoding(column.name, dictionary)
    elif column.holds == MIXED:
        codes = _encode_cells(column.name, column.values, dictionary, grow)
    else:
        distinct, picks = _distinct(column.values, n_threads)
        codes = _encode_cells(column.name, distinct.tolist(), dictionary, grow)
        codes = codes.take(picks)
    if column.picks is None:
        return codes
    return np.append(codes, np.int32(-1)).take(column.picks)


def _check_encoding(name: Any, dictionary: Dictionary) -> None:
    """Refuse categories that could never be shown or saved. Arrow does not check."""
    if dictionary.to_arrays()[0].max(initial=0) > 127:
        try:
            dictionary.keys()
        except UnicodeDecodeError as error:
            raise ValueError(
                f"Column {name!r} holds {error.object[:50]!r}, which is not UTF-8."
            ) from None


def check_spelling(
    column: Column, dictionary: Dictionary, n_threads: int | None
) -> None:
    """Refuse an unseen category that is a known one in another type, as 1 is "1"."""
    found = Dictionary()
    encode_categories(column, found, True, n_threads)
    unseen = (c for c in categories_of(found) if not _has(dictionary, c))
    refuse_twins(column.name, unseen, dictionary)


def refuse_twins(name: Any, cells: Iterable[Any], known: Dictionary) -> None:
    """Refuse a value that is a known category in another type."""
    for cell in cells:
        for twin in _twins(cell):
            if _has(known, twin):
                raise ValueError(
                    f"Column {name!r} holds {cell!r}, but was fitted with {twin!r}. "
                    "Give it the same type everywhere."
                )


def _has(dictionary: Dictionary, cell: Any) -> bool:
    return dictionary.find(key_of(cell) or "") >= 0


def _twins(cell: Any) -> list[Any]:
    if not isinstance(cell, str):
        words = [str(bool(cell))] if cell in (0, 1) else []
        cases = [case(word) for word in words for case in (str, str.upper, str.lower)]
        return [str(cell), str(float(cell)), *cases]
    try:
        number = float({"true": 1, "false": 0}.get(cell.lower(), cell))
    except ValueError:
        return []
    return [number] if np.isfinite(number) else []


def _as_number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _distinct(values: Array, n_threads: int | None) -> tuple[Array, Array]:
    if close := encode_close_numbers(values, n_threads):
        return close
    found = Dictionary()
    picks = encode_strings(Records(values), found, True, n_threads)
    return found.to_arrays()[0].view(values.dtype), picks


def _encode_cells(
    name: Any, cells: list[Any], dictionary: Dictionary, grow: bool
) -> Array:
    if np.inf in cells or -np.inf in cells:
        raise infinity_in(name)
    return encode_strings(list(map(key_of, cells)), dictionary, grow)


def infinity_in(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} contains infinity. Replace it with a number, or with NaN to "
        "skip those cells."
    )


def misread_numbers(dictionary: Dictionary) -> str | None:
    """If many categories are nearly all numbers, return one that kept them as text.

    Strings of digits alone are more likely codes, such as postcodes, than numbers.
    """
    if len(dictionary) < FEWEST_MISREAD:
        return None
    data, offsets = dictionary.to_arrays()
    offsets = offsets[: MOST_INSPECTED + 1]
    keys = from_arrays(data[: offsets[-1]], offsets).keys()
    words = []
    for key in keys:
        if not _twins(key):
            words.append(key)
            if len(words) > 2:
                return None
    return next(iter(words or (key for key in keys if not key.isdigit())), None)
