"""The statistics of each training set, from one pass over the rows where that pays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from typing import Any, TypeAlias

import numpy as np

from fastnb._statistics.protocol import plus
from fastnb._threads import side_by_side
from fastnb._typing import Array
from fastnb._validation.splits import Split, other_rows

Summarise: TypeAlias = Callable[[Array], Any]

# The most that the statistics of all the folds may hold.
_MOST_BYTES = 1 << 27
# Merging this many bytes of statistics takes as long as accumulating one value.
_BYTES_A_VALUE = 2


def training_statistics(
    splits: Sequence[Split],
    summarise: Summarise,
    n_rows: int,
    n_values: int,
    n_threads: int | None,
) -> Iterator[Any]:
    """Yield each split's statistics, which its held-out rows have never touched.

    ``summarise`` takes row numbers; ``n_values`` is the size of all the data.
    """
    for run in _disjoint_runs(splits, n_rows):
        if len(run) > 2:
            first = summarise(run[0].test)
            size = _size_of(first)
            if size * len(run) < _MOST_BYTES and size < _BYTES_A_VALUE * n_values:
                tests = [split.test for split in run[1:]]
                others = side_by_side(
                    summarise, tests, len(tests), n_values / len(run), n_threads
                )
                parts = [first, *others]
                rest = other_rows((split.test for split in run), n_rows)
                yield from _all_but_each(parts, summarise(rest) if len(rest) else None)
                continue
            del first
        for split in run:
            yield summarise(split.training_rows(n_rows))


def _disjoint_runs(splits: Sequence[Split], n_rows: int) -> Iterator[list[Split]]:
    """Group neighbouring splits that train on each other's held-out rows."""
    run: list[Split] = []
    held_out = np.zeros(n_rows, bool)
    for split in splits:
        if run and (
            split.train is not None
            or run[0].train is not None
            or held_out[split.test].any()
        ):
            yield run
            run, held_out = [], np.zeros(n_rows, bool)
        run.append(split)
        held_out[split.test] = True
    yield run


def _all_but_each(parts: list[Any], before: Any) -> Iterator[Any]:
    """Yield ``before`` plus all parts but one, from sums of prefixes and suffixes.

    Subtracting the part from the whole would lose digits.
    """
    after = [None]
    for part in parts[:0:-1]:
        after.append(_plus(part, after[-1]))
    for part in parts:
        yield _plus(before, after.pop())
        if after:
            before = _plus(before, part)


def _plus(first: Any, second: Any) -> Any:
    return plus(first, second) if first and second else first or second


def _size_of(value: Any) -> int:
    if is_dataclass(value):
        value = list(vars(value).values())
    if isinstance(value, list):
        return sum(map(_size_of, value))
    return getattr(value, "nbytes", 0)
