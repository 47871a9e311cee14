"""The kinds of entry that the schema is made of. Each writes, and reads with checks."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastnb._kernels.dictionary import from_arrays


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


class Loading:
    """The lengths met so far in a tree, by name. One name is one length."""

    def __init__(self, trusted: bool = False, **lengths: int) -> None:
        self.trusted, self.lengths = trusted, lengths

    def match(self, name: str | int, length: int) -> None:
        known = name if isinstance(name, int) else self.lengths.setdefault(name, length)
        require(length == known, f"the number of {name} is {length}, not {known}")

    def nested(self) -> Loading:
        """Return a copy, whose new lengths are its own."""
        return Loading(self.trusted, **self.lengths)


class Kind:
    """Turns a value into a node of JSON values and arrays, and a node back."""

    def write(self, value: Any) -> Any:
        return value

    def read(self, node: Any, loading: Loading) -> Any:
        """Return the value, or raise ValueError: a node may be anything."""
        raise NotImplementedError


class Choice(Kind):
    """One of a few constants."""

    def __init__(self, *options: Any) -> None:
        self.options = options

    def read(self, node: Any, loading: Loading) -> Any:
        known = any(type(node) is type(it) and node == it for it in self.options)
        require(known, f"must be one of {self.options}")
        return node


class Named(Kind):
    """One of a few constants, each written as its keyword."""

    def __init__(self, **options: Any) -> None:
        self.options = options

    def write(self, value: Any) -> str:
        return {option: name for name, option in self.options.items()}[value]

    def read(self, node: Any, loading: Loading) -> Any:
        return self.options[Choice(*self.options).read(node, loading)]


class Count(Kind):
    """A whole number, at least ``least``; perhaps the length of that ``name``."""

    def __init__(self, name: str | None = None, least: int = 0) -> None:
        self.name, self.least = name, least

    def read(self, node: Any, loading: Loading) -> int:
        require(
            type(node) is int and self.least <= node < 2**63,
            f"must be an integer of at least {self.least}",
        )
        if self.name:
            loading.match(self.name, node)
        return node


class Numbers(Kind):
    """An array of finite numbers, at least ``least``, with named or fixed lengths."""

    def __init__(self, *shape: str | int, dtype: str = "f8", least: float = 0) -> None:
        self.shape, self.dtype, self.least = shape, np.dtype(dtype), least

    def write(self, value: Any) -> Any:
        # Read-only, so that a model made from it copies it before any update.
        view = np.asarray(value, self.dtype).view()
        view.flags.writeable = False
        return view

    def read(self, node: Any, loading: Loading) -> Any:
        require(
            isinstance(node, np.ndarray)
            and (node.dtype, node.ndim) == (self.dtype, len(self.shape)),
            f"must be an array of {self.dtype} with the shape {self.shape}",
        )
        for name, length in zip(self.shape, node.shape, strict=True):
            loading.match(name, length)
        if node.size and not loading.trusted:
            lowest, highest = node.min(), node.max()
            require(math.isfinite(lowest) and math.isfinite(highest), "must be finite")
            require(lowest >= self.least, f"must not be below {self.least}")
        return node


class Narrowed(Kind):
    """As ``Numbers``, but written as the smallest unsigned type that holds them all."""

    def __init__(self, *shape: str | int, dtype: str = "f8", least: float = 0) -> None:
        codes = "u1", "u2", "u4", dtype
        self.kinds = {np.dtype(c): Numbers(*shape, dtype=c, least=least) for c in codes}
        self.widest = self.kinds[np.dtype(dtype)]

    def write(self, value: Any) -> Any:
        if value.min(initial=0) >= 0 and (highest := value.max(initial=0)) < 2**32:
            narrow = value.astype(np.min_scalar_type(int(highest)))
            if (narrow == value).all():
                return narrow
        return self.widest.write(value)

    def read(self, node: Any, loading: Loading) -> Any:
        """Return the array as narrow as it was written."""
        kind = self.kinds.get(getattr(node, "dtype", self.widest.dtype), self.widest)
        return kind.read(node, loading)


class Strings(Kind):
    """A ``Dictionary``: distinct strings, as many as the length of that ``name``."""

    def __init__(self, name: str) -> None:
        self.name = name

    def write(self, value: Any) -> Any:
        return _STRINGS.write(
            dict(zip(_STRINGS.fields, value.to_arrays(), strict=True))
        )

    def read(self, node: Any, loading: Loading) -> Any:
        data, offsets = _STRINGS.read(node, Loading(loading.trusted)).values()
        dictionary = from_arrays(data, offsets.astype(np.int64, copy=False))
        loading.match(self.name, len(dictionary))
        if loading.trusted:
            return dictionary
        str(data.data, "utf-8", "surrogatepass")
        first_bytes = data[offsets[offsets < len(data)]]
        require((first_bytes >> 6 != 0b10).all(), "a string starts within a character")
        return dictionary


class Optional(Kind):
    """``None``, or another kind."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    def write(self, value: Any) -> Any:
        return None if value is None else self.kind.write(value)

    def read(self, node: Any, loading: Loading) -> Any:
        return None if node is None else self.kind.read(node, loading)


class ListOf(Kind):
    """A list with a named length. Lengths first named in an item are its own."""

    def __init__(self, name: str, kind: Kind) -> None:
        self.name, self.kind = name, kind

    def write(self, value: Any) -> Any:
        return [self.kind.write(item) for item in value]

    def read(self, node: Any, loading: Loading) -> list[Any]:
        require(type(node) is list, "must be a list")
        loading.match(self.name, len(node))
        return [self.kind.read(item, loading.nested()) for item in node]


class Record(Kind):
    """A dataclass, named tuple or dict with exactly these fields, read in order.

    The fields' keywords are their names in the file, and never change.

    - ``check`` gets what was read, to compare the fields with each other.
    - ``tidy`` gets what is about to be written, and returns what to write.
    - ``renamed`` maps a name in the file to Python's, where the two differ.
    """

    def __init__(
        self,
        make: Callable[..., Any] = dict,
        *,
        check: Callable[[Any], object] = lambda value: None,
        tidy: Callable[[Any], Any] = lambda value: value,
        renamed: dict[str, str] | None = None,
        **fields: Any,
    ) -> None:
        self.make, self.check, self.tidy = make, check, tidy
        self.fields: dict[str, Kind] = fields
        self.names = {name: name for name in fields} | (renamed or {})

    def write(self, value: Any) -> Any:
        value = self.tidy(value)
        if hasattr(value, "_asdict"):
            value = value._asdict()
        elif not isinstance(value, dict):
            value = {
                each.name: getattr(value, each.name)
                for each in dataclasses.fields(value)
                if each.metadata.get("stored", True)
            }
        if strays := value.keys() ^ self.names.values():
            raise TypeError(f"The file format does not match the fields {strays}.")
        return {
            name: kind.write(value[self.names[name]])
            for name, kind in self.fields.items()
        }

    def read(self, node: Any, loading: Loading) -> Any:
        require(type(node) is dict, "must be a record")
        values = {}
        strays = node.keys() ^ self.fields.keys()
        require(not strays, f"the fields {sorted(strays)} are missing or unknown")
        for name, kind in self.fields.items():
            try:
                values[self.names[name]] = kind.read(node[name], loading)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        value = self.make(**values)
        if not loading.trusted:
            self.check(value)
        return value


class OneOf(Kind):
    """A record of one of several classes, as ``{keyword: record}``."""

    def __init__(self, **records: Record) -> None:
        self.records = records

    def write(self, value: Any) -> Any:
        for tag, record in self.records.items():
            if record.make is type(value):
                return {tag: record.write(value)}
        raise TypeError(f"The file format has no record for {type(value).__name__}.")

    def read(self, node: Any, loading: Loading) -> Any:
        require(type(node) is dict and len(node) == 1, "must have one field")
        tag = Choice(*self.records).read(next(iter(node)), loading)
        return self.records[tag].read(node[tag], loading)


FLAG = Choice(False, True)
_STRINGS = Record(utf8=Numbers("bytes", dtype="u1"), offsets=Narrowed("n", dtype="i8"))
