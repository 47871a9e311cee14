"""What explains, prints and plots grids of scores."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from fastnb._distributions.binned import intervals
from fastnb._distributions.column import Distribution
from fastnb._distributions.evidence import (
    Evidence,
    Parameters,
    surprise,
    unseen,
)
from fastnb._distributions.numeric import as_time
from fastnb._inputs.categories import UNSEEN, categories_of
from fastnb._inputs.columns import BOOLEANS, DATES, DURATIONS
from fastnb._inputs.frames import as_objects
from fastnb._kernels import simd
from fastnb._kernels.cells import copy_dense
from fastnb._kernels.rows import Rows
from fastnb._statistics.grids import BINARY_CUTS, MISSING, Axis, Grid
from fastnb._typing import Array


class GridEvidence(Evidence):
    """Each grid is a feature, whose value is the number of a row's cell.

    That of a ``replaced`` column stands for the column, and has the column's values.
    """

    kind = "grid"
    label_heading = "value"
    hides_values = True

    def __init__(
        self,
        group: Distribution,
        grids: Sequence[Grid],
        names: Sequence[Any],
        kinds: Sequence[str],
        replaced: Collection[int] = (),
    ) -> None:
        statistics = group.statistics
        super().__init__(names, len(statistics.class_count))
        self.grids, self.kinds = grids, kinds
        self.is_column = [
            len(grid.axes) == 1 and grid.columns[0] in replaced for grid in grids
        ]
        self._places = {j: at for at, j in enumerate(group.columns.tolist())}
        self._holds, self.column_names = statistics.holds, statistics.names
        # Updates change the dictionaries in place. Only a model whose grids are gaps
        # can be updated, and those need no categories.
        self._categories, self._labels = statistics.categories(), dict[Axis, Any]()
        if "missing" in kinds:
            self._categories = {}

    def view_of(self, view: Rows) -> Rows:
        values = copy_dense(view, 0, view.n_rows).T
        found, levels = np.empty((len(self.grids), view.n_rows)), dict[Axis, Array]()
        for own, grid, is_column in zip(found, self.grids, self.is_column, strict=True):
            for axis in () if is_column else {*grid.axes} - levels.keys():
                levels[axis] = axis.find(values[self._places[axis.column]])
            if is_column:
                own[:] = values[self._places[grid.columns[0]]]
            else:
                own[:] = np.ravel_multi_index(
                    [levels[a] for a in grid.axes], grid.shape
                )
        return simd.Dense(found.T)

    def _by_feature(self, features: Array, values: Array) -> Iterator[tuple[int, Any]]:
        """Yield each feature, and the index of its values."""
        if values.ndim == 2:
            yield from ((j, np.s_[:, at]) for at, j in enumerate(features.tolist()))
        else:
            yield from ((j, features == j) for j in np.unique(features).tolist())

    def _cells(self, feature: int, values: Array) -> Array:
        if self.is_column[feature]:
            return self.grids[feature].axes[0].find(values)
        return values.astype(np.intp)

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        classes, found = np.broadcast_to(classes, values.shape), np.empty(values.shape)
        for j, at in self._by_feature(features, values):
            found[at] = self.grids[j].scores[self._cells(j, values[at]), classes[at]]
        return found

    def _implied(self, feature: int, shares: Array) -> Array:
        """Return the P(cell | class) that would give these scores."""
        grid = self.grids[feature]
        odds = np.exp(grid.scores - grid.scores.max(axis=1, keepdims=True))
        totals = np.einsum("ik,k->i", odds, shares) + 1e-300
        joint = odds * (grid.counts.sum(axis=1) / totals)[:, None]
        return joint / (joint.sum(axis=0) + 1e-300)

    def divergence(self, block: slice, shares: Array) -> Array:
        implied = (self._implied(j, shares) for j in range(block.start, block.stop))
        return np.array([abs(surprise(own, shares)).sum(axis=0) for own in implied])

    def trait(self, feature: int, code: int, shares: Array) -> Any:
        cell = surprise(self._implied(feature, shares), shares)[:, code].argmax()
        return self._cell_labels(feature)[cell]

    def labels(self, axis: Axis) -> list[Any]:
        """Return what each level is called: None, if it only stands for no evidence."""
        if axis not in self._labels:
            self._labels[axis] = self._find_labels(axis)
        return self._labels[axis]

    def _find_labels(self, axis: Axis) -> list[Any]:
        holds = self._holds[axis.column]
        time = holds if holds in (DATES, DURATIONS) else None
        named: list[Any]
        if axis.cuts is None:
            named = categories_of(self._categories[axis.column].dictionary)
            named = [as_time(each, time) for each in named] if time else named
        elif np.array_equal(axis.cuts, BINARY_CUTS):
            named = [0, 0, 0, 1, 0]
        else:
            named = intervals(axis.cuts.tolist(), time)
        if holds == BOOLEANS:
            named = [each if isinstance(each, str) else bool(each) for each in named]
        labels: list[Any] = [None] * axis.size
        for level, name in zip(axis.levels.tolist(), named, strict=False):
            labels[level] = name if labels[level] is None else "(others)"
        labels[axis.levels[MISSING]], labels[axis.levels[UNSEEN]] = "(missing)", None
        if axis.levels[UNSEEN] < axis.levels[MISSING]:  # ids, which are all alike
            labels[0] = "(present)"
        return labels

    def _cell_labels(self, feature: int) -> list[Any]:
        if self.kinds[feature] == "missing":
            return [False, True]
        each = list(map(self.labels, self.grids[feature].axes))
        if len(each) == 1:
            return each[0]
        return [
            None if None in own else "{} & {}".format(*own) for own in product(*each)
        ]

    def shown(self, features: Array, values: Array) -> Array:
        found = np.empty(len(values), object)
        for j, at in self._by_feature(features, values):
            axis, labels = self.grids[j].axes[0], self._cell_labels(j)
            own = [labels[cell] for cell in self._cells(j, values[at]).tolist()]
            if self.is_column[j] and axis.cuts is not None:
                pairs = zip(values[at].tolist(), own, strict=True)
                own = [self._number(axis, *each) for each in pairs]
            found[at] = as_objects(
                ["(missing or unseen)" if v is None else v for v in own]
            )
        return found

    def _number(self, axis: Axis, value: float, label: Any) -> Any:
        if value != value:
            return "(missing)"
        if (holds := self._holds[axis.column]) in (DATES, DURATIONS):
            return as_time(value, holds)
        if len(axis.levels) > 3 and label is None:
            return unseen(value)
        return label if isinstance(label, int) else value

    def unnamed(self, features: Array, values: Array) -> Array:
        found = np.zeros(values.shape, bool)
        for j, at in self._by_feature(features, values):
            if self.is_column[j] and (axis := self.grids[j].axes[0]).cuts is None:
                found[at] = axis.find(values[at]) == axis.levels[UNSEEN]
        return found

    def in_order(self, axis: Axis) -> list[int]:
        """Return the levels that have names: bins as they rise, categories by name."""
        labels = self.labels(axis)
        levels = [level for level, own in enumerate(labels) if own is not None]
        if axis.cuts is not None:
            return levels
        order = self._categories[axis.column].order or []
        ranks = {"(others)": np.inf, "(missing)": np.inf}
        ranks |= {category: at for at, category in enumerate(order)}

        def key(level: int) -> tuple[Any, ...]:
            own = labels[level]
            return ranks.get(own, len(order)), isinstance(own, str), own

        return sorted(levels, key=key)

    def parameters(self, features: Array) -> Parameters:
        owners, labels, scores = [], [], []
        for j in features.tolist():
            grid, named, cells = self.grids[j], self._cell_labels(j), [0, 1]
            if self.kinds[j] != "missing":
                every = np.arange(len(named)).reshape(grid.shape)
                orders = (np.array(self.in_order(axis), np.intp) for axis in grid.axes)
                cells = every[np.ix_(*orders)].ravel().tolist()
            owners += [j] * len(cells)
            labels += [named[cell] for cell in cells]
            scores.append(grid.scores[cells])
        return Parameters(
            np.array(owners, np.intp), as_objects(labels), np.vstack(scores)
        )

    def kind_of(self, feature: int) -> str:
        return self.kinds[feature]

    def title(self, feature: int) -> str:
        return f"{self.kinds[feature]}, added to each class's score"
