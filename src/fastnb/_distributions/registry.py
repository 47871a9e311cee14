"""The distributions that a table's columns can have, and which column gets which."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._distributions.binned import Binned
from fastnb._distributions.categorical import Binary, Categorical
from fastnb._distributions.column import AS_NUMBERS, Distribution, Options
from fastnb._distributions.gaussian import Gaussian
from fastnb._distributions.ignored import Ignored
from fastnb._distributions.kde import KernelDensity
from fastnb._distributions.lognormal import LogNormal
from fastnb._distributions.poisson import Poisson
from fastnb._distributions.text import Text
from fastnb._inputs.columns import DATES, DURATIONS, EMPTY
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.table import TableStatistics
from fastnb._typing import Array

DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "gaussian": Gaussian,
    "lognormal": LogNormal,
    "poisson": Poisson,
    "kde": KernelDensity,
    "binned": Binned,
    "categorical": Categorical,
    "text": Text,
    "ignore": Ignored,
}
NUMERIC = tuple(name for name, own in DISTRIBUTIONS.items() if own.reads == AS_NUMBERS)
UNMERGEABLE = tuple(name for name, own in DISTRIBUTIONS.items() if not own.mergeable)


def choose(statistics: TableStatistics, options: Options) -> list[str]:
    """Return the name of each column's distribution."""
    return [
        name
        or (
            "categorical"
            if isinstance(own, CategoryCounts)
            or not (non_binary or holds in (EMPTY, DATES, DURATIONS))
            else options.numeric
        )
        for name, own, non_binary, holds in zip(
            statistics.requested,
            statistics.details,
            statistics.non_binary.tolist(),
            statistics.holds,
            strict=True,
        )
    ]


def group(
    statistics: TableStatistics, options: Options, weights: Array | None = None
) -> list[Distribution]:
    """Sort the columns by how they are scored. Text columns come last, each alone."""
    groups: dict[type[Distribution], list[int]] = {}
    varies = statistics.varying().tolist()
    for j, name in enumerate(choose(statistics, options)):
        own, kind = statistics.details[j], DISTRIBUTIONS[name]
        if kind is Categorical and not isinstance(own, CategoryCounts):
            kind = Binary
        elif own is None and not varies[j] and kind is not Ignored:
            kind = Gaussian  # with a variance of 0, which is no evidence
        groups.setdefault(kind, []).append(j)
    texts: list[Any] = [(Text, [j]) for j in groups.pop(Text, [])]
    return [
        kind(statistics, options, np.array(columns, np.int32), weights)
        for kind, columns in [*groups.items(), *texts]
    ]
