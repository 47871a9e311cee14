"""The distributions that a table's columns can have, and which column gets which."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastnb._distributions.binned import Binned
from fastnb._distributions.categorical import Binary, Categorical
from fastnb._distributions.column import AS_NUMBERS, Distribution, Options
from fastnb._distributions.gaussian import Gaussian
from fastnb._distributions.grids import Gaps, Learned, missing_weights
from fastnb._distributions.ignored import Ignored
from fastnb._distributions.kde import KernelDensity
from fastnb._distributions.lognormal import LogNormal
from fastnb._distributions.poisson import Poisson
from fastnb._distributions.text import Text
from fastnb._inputs.columns import DATES, DURATIONS, EMPTY
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.grids import Grid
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
# ``refine`` learns from a sample, so a column with more levels keeps its counts.
_MOST_REFINED_LEVELS = 1024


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


def kinds_of(statistics: TableStatistics, options: Options) -> list[type[Distribution]]:
    """Return the class that scores each column by its counts."""
    kinds, varies = [], None
    for j, name in enumerate(choose(statistics, options)):
        own, kind = statistics.details[j], DISTRIBUTIONS[name]
        if kind is Categorical and not isinstance(own, CategoryCounts):
            kind = Binary
        elif own is None and kind not in (Gaussian, Ignored):
            varies = varies or statistics.varying().tolist()
            kind = kind if varies[j] else Gaussian  # whose variance of 0 is no evidence
        kinds.append(kind)
    return kinds


def replaced_columns(statistics: TableStatistics, options: Options) -> list[int]:
    """Return the columns that are small tables, which ``refine`` rewrites."""
    if not options.refine:
        return []
    return [
        j
        for j, kind in enumerate(kinds_of(statistics, options))
        if kind is Binary
        or (kind in (Binned, Categorical) and _is_small(statistics.details[j].table))
    ]


def _is_small(table: CountTable) -> bool:
    most = _MOST_REFINED_LEVELS
    return table.n_columns <= most or bool(np.count_nonzero(table.by_column()) <= most)


def group(
    statistics: TableStatistics,
    options: Options,
    weights: Array | None = None,
    grids: Sequence[Grid] | None = None,
    carried: dict[Any, Any] | None = None,
) -> list[Distribution]:
    """Sort the columns by how they are scored. Text columns come last, each alone.

    Which groups there are, and what they read, depends on no weights or grids.
    """
    kinds = kinds_of(statistics, options)
    replaced = replaced_columns(statistics, options)
    own: dict[type[Distribution], list[int]] = {}
    for j in sorted({*range(len(kinds))} - {*replaced}):
        own.setdefault(kinds[j], []).append(j)

    def made(kind: Any, columns: list[int], *more: Any) -> Distribution:
        positions = np.array(columns, np.int32)
        return kind(statistics, options, positions, weights, *more, carried=carried)

    texts = [made(Text, [j]) for j in own.pop(Text, [])]
    groups = [made(*each) for each in own.items()]
    plain = [
        j
        for j, kind in enumerate(kinds)
        if kind not in (Text, Ignored) and statistics.holds[j] != EMPTY
    ]
    if options.missing == "evidence" and {*plain} - {*replaced}:
        has_gaps = missing_weights(statistics).sum(axis=0)
        has_gaps[replaced] = 0
        if gappy := [j for j in plain if has_gaps[j]]:
            groups.append(made(Gaps, gappy))
    if (options.refine or options.pairs) and (read := sorted({*plain, *replaced})):
        groups.append(made(Learned, read, grids or (), replaced))
    return groups + texts
