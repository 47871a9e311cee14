"""The evidence of numbers that were cut into intervals."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._inspection.discrete import CategoryEvidence
from fastnb._inspection.evidence import as_objects
from fastnb._inspection.numeric import as_time


class BinEvidence(CategoryEvidence):
    """Takes each feature's ``cuts``; ``times`` says which hold dates or durations."""

    kind = "binned"
    label_heading = "interval"

    def __init__(
        self,
        names: Sequence[Any],
        table: Array,
        cuts: list[Array],
        times: dict[int, str],
    ) -> None:
        n_levels = np.array([len(own) + 1 for own in cuts])
        super().__init__(names, table, n_levels, self._intervals)
        self.cuts, self.times = cuts, times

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
        return as_objects([self._shown(*cell) for cell in cells])

    def _shown(self, feature: int, value: float) -> Any:
        if value != value:
            return "(missing)"
        return as_time(value, self.times[feature]) if feature in self.times else value

    def _intervals(self, feature: int) -> list[str]:
        cuts = self.cuts[feature].tolist()
        if not cuts:
            return ["any"]
        if feature in self.times:
            ends = [str(self._shown(feature, cut)) for cut in cuts]
        else:  # with as many digits as it takes to tell the cuts apart
            tries = ([f"{cut:.{digits}g}" for cut in cuts] for digits in range(7, 18))
            ends = next(each for each in tries if len(set(each)) == len(cuts))
        inner = [f"({low}, {high}]" for low, high in pairwise(ends)]
        return [f"<= {ends[0]}", *inner, f"> {ends[-1]}"]

    def _in_order(self, owners: list[int], labels: Array) -> list[int]:
        return np.argsort(owners, kind="stable").tolist()
