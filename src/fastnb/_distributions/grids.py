"""Terms beyond one distribution a column: gaps, pairs and refined columns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from fastnb._distributions.column import Distribution, weighed
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.grid_evidence import GridEvidence
from fastnb._kernels import simd
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.grids import Axis, Grid, united_cuts
from fastnb._statistics.rounding import SHORTFALL
from fastnb._statistics.table import TableStatistics
from fastnb._typing import Array

_COLUMN = attrgetter("column")


class Grids(Distribution):
    """Reads columns that other groups may read too, as they are or as codes."""

    @property
    @abstractmethod
    def grids(self) -> Sequence[Grid]:
        """The tables to score, already weighed."""

    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        n_classes = len(self.statistics.class_count)
        places = {j: at for at, j in enumerate(self.columns.tolist())}
        keys = {axis: _key(axis) for grid in self.grids for axis in grid.axes}
        distinct = {key: axis for axis, key in keys.items()}
        numbers = {key: at for at, key in enumerate(sorted(distinct))}
        axes = [
            (places[column], *each)
            for column, own in groupby(map(distinct.__getitem__, numbers), _COLUMN)
            for each in _on_shared_cuts(list(own))
        ]
        tables = []
        for grid in self.grids:
            first, second = grid.axes[0], grid.axes[-1]
            across = numbers[keys[second]] if len(grid.axes) == 2 else -1
            width = second.size if across >= 0 else 1
            scores = grid.scores.reshape(-1, width, n_classes)
            tables.append((numbers[keys[first]], across, scores))
        return [simd.GridTerm(len(places), n_classes, axes, tables)]


def _on_shared_cuts(axes: list[Axis]) -> list[tuple[Array | None, Array]]:
    """Return the cuts and levels of one column's axes, so that it is binned once."""
    if len(axes) == 1 or axes[0].cuts is None:
        return [(axis.cuts, axis.levels) for axis in axes]
    cuts = united_cuts(axes)
    return [(cuts, axis.levels_on(cuts)) for axis in axes]


def _key(axis: Axis) -> tuple[int, bytes, bytes]:
    cuts = b"" if axis.cuts is None else axis.cuts.tobytes()
    return axis.column, cuts, axis.levels.tobytes()


class Gaps(Grids):
    """Whether each column is missing. The columns' own counts imply it."""

    @cached_property
    @np.errstate(divide="ignore")
    def grids(self) -> list[Grid]:
        rows, grids = self.statistics.class_count, []
        gaps = missing_weights(self.statistics)[:, self.columns].T
        counts = np.stack([rows - gaps, gaps], axis=1)
        shares = np.where(rows > 0, counts, 1) + self.options.alpha
        logs = np.log(shares / shares.sum(axis=1, keepdims=True))
        scores = weighed(logs.reshape(len(logs), -1), self.weights).reshape(logs.shape)
        for at, j in enumerate(self.columns.tolist()):
            if isinstance(self.statistics.details[j], CategoryCounts):
                axis = Axis(j, None, np.array([0, 1], np.int32))
            else:
                axis = Axis(j, np.zeros(0), np.array([0, 0, 1], np.int32))
            grids.append(Grid([axis], scores[at], counts[at]))
        return grids

    def evidence(self) -> Evidence:
        names = [f"{name} is missing" for name in self.names]
        return GridEvidence(self, self.grids, names, ["missing"] * len(names))


def missing_weights(statistics: TableStatistics) -> Array:
    """Return the (classes, columns) weight of the rows that had no value."""
    rows, present = statistics.class_count[:, None], statistics.moments.weight.copy()
    for j, own in statistics.categories().items():
        present[:, j] = own.totals
    # Less is only rounding, which forgetting magnifies. Half a row is more than that.
    least = np.clip(0.5, 1e-10 * rows, SHORTFALL * rows)
    return np.where(rows - present > least, rows - present, 0)


@dataclass
class Learned(Grids):
    """The grids of a fit. That of a ``replaced`` column has taken in its counts."""

    learned: Sequence[Grid] = ()
    replaced: Sequence[int] = ()

    @property
    def grids(self) -> Sequence[Grid]:
        return self.learned

    def evidence(self) -> Evidence:
        names, kinds, replaced = [], [], set(self.replaced)
        for grid in self.grids:
            own = [self.statistics.names[j] for j in grid.columns]
            if len(own) == 2:
                names.append(f"{own[0]} & {own[1]}")
            else:
                is_whole = grid.columns[0] in replaced
                names.append(own[0] if is_whole else f"{own[0]} refined")
            kinds.append("pair" if len(own) == 2 else "refined")
        return GridEvidence(self, self.grids, names, kinds, replaced)
