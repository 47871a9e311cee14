"""Values whose types the user chose: parameters, labels and column names."""

from __future__ import annotations

import datetime
import math
import numbers
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from fastnb._storage.kinds import Kind, Loading, require

MOST_NESTING = 16

# What a ``dtype`` parameter may be, besides a string or a dtype.
_NUMBER_TYPES = {kind.__name__: kind for kind in (bool, int, float)} | {
    f"numpy.{np.dtype(code).name}": np.dtype(code).type for code in "?bBhHiIqQlLefd"
}

# JSON has no type for these. Each is a record of one field: {"tuple": [1, 2]}.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "float": float,
    "bytes": bytes.fromhex,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "dtype": np.dtype,
    "type": lambda name: _NUMBER_TYPES[name],
}
_FROM_ITEMS: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "objects": lambda items: np.fromiter(items, object),
    "strings": lambda items: np.fromiter(items, object).astype("T"),
    "object": lambda items: items[0],
    "scalar": lambda items: items[0].reshape(())[()],
}


class Value(Kind):
    """Any plain value, with its type. ``check`` gets the value that was read."""

    def __init__(self, check: Callable[[Any], object] | None = None) -> None:
        self.check = check

    def write(self, value: Any) -> Any:
        return _write(value)

    def read(self, node: Any, loading: Loading) -> Any:
        value = _read(node, MOST_NESTING)
        if self.check:
            self.check(value)
        return value


def _write(value: Any) -> Any:
    if isinstance(value, type):
        names = [name for name, kind in _NUMBER_TYPES.items() if kind is value]
        return {"type": names[0]} if names else {"object": [value]}
    if isinstance(value, np.dtype) and value.kind in "biuf":
        return {"dtype": value.name}
    if isinstance(value, np.generic) and not isinstance(value, str):
        return {"scalar": [np.array(value)]}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, datetime.date) and not getattr(value, "nanosecond", 0):
        tag = "datetime" if isinstance(value, datetime.datetime) else "date"
        return {tag: value.isoformat()}
    if isinstance(value, Mapping):
        return {"dict": [[_write(key), _write(item)] for key, item in value.items()]}
    if isinstance(value, set | frozenset):
        tag = "set" if isinstance(value, set) else "frozenset"
        return {tag: sorted(map(_write, value), key=repr)}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind not in "OT":
            return array
        if array.ndim == 1:
            tag = "objects" if array.dtype == object else "strings"
            return {tag: list(map(_write, array))}
    elif isinstance(value, Collection):
        items = list(map(_write, value))
        return {"tuple": items} if isinstance(value, tuple) else items
    return {"object": [value]}  # which a pickle can hold, but not a file


def _read(node: Any, depth: int) -> Any:
    require(depth, "a value is nested too deeply")
    if type(node) is list:
        return [_read(item, depth - 1) for item in node]
    if type(node) is not dict:
        return node
    require(len(node) == 1, "a typed value must have one field")
    [(tag, content)] = node.items()
    if tag in _FROM_TEXT and type(content) is str:
        return _FROM_TEXT[tag](content)
    require(tag in _FROM_ITEMS and type(content) is list, "a value's type is unknown")
    return _FROM_ITEMS[tag](_read(content, depth))


def _check_by_name(values: Any) -> None:
    named = type(values) is dict and all(type(name) is str for name in values)
    require(named, "must be a dict by name")


BY_NAME = Value(_check_by_name)
NAME = Value(hash)
