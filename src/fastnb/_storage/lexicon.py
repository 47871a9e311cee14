"""The file format's record for a vectoriser, and what must be true of it."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from fastnb._storage.kinds import Loading, Numbers, Optional, Record, Strings, require
from fastnb._storage.values import Value


class Idf(Numbers):
    """Weights of float64 or float32. Unsmoothed, an unseen term's is infinite."""

    def write(self, value: Any) -> Any:
        return Numbers(dtype=value.dtype.str).write(value)

    def read(self, node: Any, loading: Loading) -> Any:
        flat = isinstance(node, np.ndarray) and node.ndim == 1
        require(flat and node.dtype in ("f4", "f8"), "must be a flat array of floats")
        require(loading.trusted or (node > -inf).all(), "must be numbers")
        return node


def _check(state: dict[str, Any]) -> None:
    columns, idf, aliases = state["columns"], state["idf"], state["aliases"]
    in_order = np.sort(columns) == np.arange(len(columns))
    require(len(columns) and in_order.all(), "each term needs a column of its own")
    require(idf is None or len(idf) == len(columns), "each term needs an idf")
    require(type(aliases) is dict, "aliases must be a dict")
    for strings in aliases.values(), state["english"] or ():
        require(set(map(type, strings)) <= {str}, "a word is not a string")


def lexicon(**settings: Any) -> Record:
    return Record(
        terms=Strings("terms"),
        columns=Numbers("terms", dtype="i4"),
        aliases=Value(),
        english=Value(),
        idf=Optional(Idf()),
        settings=Record(**settings),
        check=_check,
    )
