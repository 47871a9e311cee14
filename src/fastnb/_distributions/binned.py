"""A numeric column cut into intervals, which are then its categories."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from fastnb._distributions.categorical import Categorical, CategoryEvidence
from fastnb._distributions.column import AS_NUMBERS, Options
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.numeric import as_time
from fastnb._inputs.frames import as_objects
from fastnb._inputs.subsets import sample_rows, take
from fastnb._kernels import simd
from fastnb._kernels.cuts import find_cuts
from fastnb._kernels.rows import Problem
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.protocol import Grouping
from fastnb._statistics.tallies import Tallies
from fastnb._typing import Array

# Cuts are sought among about this many rows, to bound the memory of sorting.
MOST_ROWS = 1 << 18


@dataclass(eq=False)
class Bins:
    """The table has a column a bin. A value that equals a cut is in the bin below."""

    cuts: Array
    table: CountTable


class Binned(Categorical):
    reads = AS_NUMBERS
    details_type = Bins
    mergeable = False

    @staticmethod
    def summarise(
        columns: Iterable[Array], grouping: Grouping, options: Options
    ) -> Iterable[Bins]:
        """Cut each column where that best tells the classes apart; count the bins."""
        codes, n_classes, weights, n_threads = grouping
        rows = sample_rows(codes, weights, MOST_ROWS)

        def sampled(values: Array) -> Array:
            return values if rows is None else take(values, rows)

        amounts = None if weights is None else sampled(weights)
        if amounts is not None:
            # A weight counts as that many rows. Small ones, such as shares, are scaled
            # up to a mean of 1, or no cut would seem worth making.
            amounts = amounts / min(amounts.mean(), 1.0)
        # Some columns at a time, since each is copied; but enough for many threads.
        columns, step = iter(columns), 16 * MOST_ROWS // min(len(codes), MOST_ROWS)
        while some := list(islice(columns, step)):
            sample = list(map(sampled, some))
            cuts = find_cuts(sample, sampled(codes), n_classes, amounts, n_threads)
            n_levels = np.array([len(own) + 1 for own in cuts])
            tallies = Tallies.of(simd.Dense(some), grouping, n_levels, 0, _tops(cuts))
            yield from map(Bins, cuts, tallies.tables())

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        table, tops = self.weighed_table(), _tops([own.cuts for own in self.details])
        return [simd.LookupTerm(table, self.n_levels(), Problem.INFINITE, tops)]

    def counted(self) -> Array:
        return np.array([own.table.by_class().sum() for own in self.details])

    def evidence(self) -> Evidence:
        cuts = [own.cuts for own in self.details]
        return BinEvidence(self.names, self.log_table(), cuts, self.times)


def _tops(cuts: Sequence[Array]) -> Array:
    """Return the upper ends of all the columns' bins."""
    return np.concatenate([part for own in cuts for part in (own, [np.inf])])


class BinEvidence(CategoryEvidence):
    """Takes each feature's ``cuts``; ``times`` says which hold dates or durations."""

    kind = "binned"
    label_heading = "interval"
    is_coded = False

    def __init__(
        self,
        names: Sequence[Any],
        table: Array,
        cuts: list[Array],
        times: dict[int, str],
    ) -> None:
        n_levels = np.array([len(own) + 1 for own in cuts])
        super().__init__(names, table, n_levels, self._some_intervals)
        self._known: dict[int, list[str]] = {}
        self.cuts, self.times = cuts, times
        self.ranks = {
            j: list(range(count)) for j, count in enumerate(n_levels.tolist())
        }

    def levels(self, features: Array, values: Array) -> Array:
        features, values = np.broadcast_arrays(features, values.astype(float))
        levels = np.empty(features.size, np.intp)
        order, numbers = features.argsort(None, kind="stable"), values.ravel()
        ends = np.bincount(features.ravel()).cumsum().tolist()
        for cuts, (start, stop) in zip(self.cuts, pairwise([0, *ends]), strict=False):
            levels[order[start:stop]] = cuts.searchsorted(numbers[order[start:stop]])
        return np.where(np.isnan(values), -1, levels.reshape(values.shape))

    def shown(self, features: Array, values: Array) -> Array:
        cells = zip(features.tolist(), values.tolist(), strict=True)
        levels = self.levels(features, values).tolist()
        return as_objects(
            [self._placed(*c, at) for c, at in zip(cells, levels, strict=True)]
        )

    def _placed(self, feature: int, value: float, level: int) -> Any:
        """Return a value with its interval."""
        shown = self._shown(feature, value)
        if level < 0 or not len(self.cuts[feature]):
            return shown
        text = f"{shown:.7g}" if isinstance(shown, float) else shown
        interval = self._some_intervals(feature, [level])[0]
        return f"{text} in {interval}" if interval[0] == "(" else f"{text} ({interval})"

    def _shown(self, feature: int, value: float) -> Any:
        if value != value:
            return "(missing)"
        return as_time(value, self.times[feature]) if feature in self.times else value

    def _some_intervals(self, feature: int, levels: list[int]) -> list[str]:
        if feature not in self._known:
            cuts = self.cuts[feature].tolist()
            self._known[feature] = intervals(cuts, self.times.get(feature))
        return [self._known[feature][level] for level in levels]


def intervals(cuts: list[float], time: str | None) -> list[str]:
    """Name the bins. ``time`` says if the cuts are dates or durations."""
    if not cuts:
        return ["any"]
    if time:
        ends = [str(as_time(cut, time)) for cut in cuts]
    else:  # with as many digits as it takes to tell the cuts apart
        tries = ([f"{cut:.{digits}g}" for cut in cuts] for digits in range(7, 18))
        ends = next(each for each in tries if len(set(each)) == len(cuts))
    inner = [f"({low}, {high}]" for low, high in pairwise(ends)]
    return [f"<= {ends[0]}", *inner, f"> {ends[-1]}"]
