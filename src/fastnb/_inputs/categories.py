"""Categories, matched by value: one dictionary holds a column's strings and numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastnb._inputs.columns import EMPTY, MIXED, STRINGS, Column, read_cells
from fastnb._inputs.frames import as_python
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.labels import encode_close_numbers
from fastnb._kernels.strings import Records, encode_strings
from fastnb._typing import Array

# Starts the key of a number. No text has it: a lone surrogate is not valid Unicode.
NUMBER = "\ud800"
# The code of a value that is present, but is no known category.
UNSEEN = -2
_MISSING = np.full(1, -1, np.int32)


def key_of(cell: Any) -> str | None:
    """Return the key of a string or a number, the same for 1, 1.0 and True."""
    if isinstance(cell, str):
        return cell
    if cell != cell:
        return None
    return NUMBER + repr(int(cell) if cell % 1 == 0 else float(cell))


def categories_of(dictionary: Dictionary) -> list[Any]:
    """Return the strings and numbers that a dictionary holds, in order of code."""
    return list(map(category_of, dictionary.keys()))


def category_of(key: str) -> Any:
    return _as_number(key[1:]) if key[:1] == NUMBER else key


def encode_values(
    column: Column, dictionary: Dictionary, grow: bool, n_threads: int | None
) -> Array:
    """Return the code of each of ``column.values``, exactly as it is spelled.

    That is -1 if it is missing, and without ``grow``, UNSEEN if it is new. A text
    column that turns out to hold other values too is marked as mixed.
    """
    if column.holds == EMPTY:
        return np.full(len(column.values), -1, np.int32)
    if column.holds == STRINGS:
        try:
            return encode_strings(column.values, dictionary, grow, n_threads)
        except TypeError:
            cells = read_cells(column.name, as_python(column.values))
            column.holds, column.values = cells.holds, cells.values
            return by_row(cells, encode_values(column, dictionary, grow, n_threads))
    if column.holds == MIXED:
        return _encode_cells(column.name, column.values, dictionary, grow)
    distinct, picks = _distinct(column.values, n_threads)
    return _encode_cells(column.name, distinct.tolist(), dictionary, grow).take(picks)


def by_row(column: Column, codes: Array) -> Array:
    """From a code for each of ``column.values``, return one for each row."""
    return codes if column.picks is None else translated(column.picks, codes)


def translated(codes: Array, new: Array) -> Array:
    """Return ``new[codes]``, where -1 stays missing."""
    return np.concatenate((new, _MISSING)).take(codes)


def keys_of(name: Any, dictionary: Dictionary) -> list[str]:
    """Return the keys, or refuse bytes that are not UTF-8, which Arrow lets in."""
    try:
        return dictionary.keys()
    except UnicodeDecodeError as error:
        raise ValueError(
            f"Column {name!r} holds {error.object[:50]!r}, which is not UTF-8."
        ) from None


def refuse_twins(name: Any, cells: Iterable[Any], known: Dictionary) -> None:
    """Refuse a value that is a known category in another type."""
    for cell in cells:
        for twin in _twins(cell):
            if _has(known, twin):
                raise ValueError(
                    f"Column {name!r} holds {cell!r}, but was fitted with {twin!r}. "
                    "Give it the same type everywhere, as .map(str) would."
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
