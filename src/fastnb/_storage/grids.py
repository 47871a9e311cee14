"""The file format's record for the grids of ``pairs`` and ``refine``."""

from __future__ import annotations

from math import inf, prod
from typing import Any

from fastnb._distributions.grids import Learned
from fastnb._distributions.registry import group
from fastnb._statistics.grids import Axis, Grid
from fastnb._statistics.table import TableStatistics
from fastnb._storage.kinds import Count, ListOf, Numbers, Optional, Record, require

# No sum of scores can then overflow.
_LARGEST_SCORE = 1e100


def _check_axis(axis: Axis) -> None:
    require(len(axis.levels) >= 2, "there are no levels for unseen and missing values")
    if axis.cuts is not None:
        require(
            len(axis.levels) == len(axis.cuts) + 3, "the cuts do not match the levels"
        )
        require((axis.cuts[1:] > axis.cuts[:-1]).all(), "the cuts do not rise")


def _check_grid(grid: Grid) -> None:
    require(len(set(grid.columns)) == len(grid.axes) in (1, 2), "needs 1 or 2 columns")
    require(prod(grid.shape) == len(grid.scores), "the axes do not match the cells")
    require(abs(grid.scores).max() < _LARGEST_SCORE, "a score is too large")
    require(grid.counts.sum() < inf, "the counts overflow")


AXIS = Record(
    Axis,
    column=Count(),
    cuts=Optional(Numbers("cuts", least=-inf)),
    levels=Numbers("places", dtype="i4"),
    check=_check_axis,
)
GRID = Record(
    Grid,
    axes=ListOf("axes", AXIS),
    scores=Numbers("cells", "classes", least=-inf),
    counts=Numbers("cells", "classes"),
    check=_check_grid,
)
GRIDS = Optional(ListOf("grids", GRID))


def check_grids(grids: list[Grid] | None, table: TableStatistics, options: Any) -> None:
    """Require that the grids read the columns as the table has them."""
    require(
        (grids is not None) == bool(options.refine or options.pairs),
        "the grids are not the settings'",
    )
    if grids is None:
        return
    own = next((g for g in group(table, options) if isinstance(g, Learned)), None)
    read, categories = set(own.columns.tolist() if own else ()), table.categories()
    for axis in (axis for grid in grids for axis in grid.axes):
        coded = categories.get(axis.column)
        require(axis.column in read, "a grid reads a column that has no values")
        require(
            len(axis.levels) == len(coded.dictionary) + 2 and axis.cuts is None
            if coded
            else axis.cuts is not None,
            "an axis does not fit its column",
        )
    singles = [grid.columns[0] for grid in grids if len(grid.axes) == 1]
    require(len(set(singles)) == len(singles), "a column has two grids")
    require(set(own.replaced if own else ()) <= set(singles), "a column has no grid")
