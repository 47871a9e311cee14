"""What a scorer reads: views of the input, whole or a piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._typing import Array

# One view for all of a scorer's terms, or one for each.
Views: TypeAlias = Rows | tuple[Rows, ...]


class Pieces(NamedTuple):
    """Input that is read some rows at a time, to bound the memory that this takes."""

    views: Iterator[Views]
    # Reads all the rows at once instead.
    whole: Callable[[], Views]
    # Unknown for a stream.
    n_rows: int | None = None

    def score(
        self, scorer: simd.Scorer, output: int, n_threads: int | None, top: int = 0
    ) -> Any:
        """Return what ``scorer.run`` would for all the rows: an array, or a pair."""

        def arrays_for(views: Views) -> tuple[Array, ...]:
            result = scorer.run(views, output, n_threads, top)
            return result if output == simd.TOP else (result,)

        parts = map(arrays_for, self.views)
        if self.n_rows is None:
            gathered = list(parts) or [arrays_for(self.whole())]
            results = tuple(map(np.concatenate, zip(*gathered, strict=True)))
        else:
            results = _fill(parts, self.n_rows)
        return results if output == simd.TOP else results[0]


def _fill(parts: Iterator[tuple[Array, ...]], n_rows: int) -> tuple[Array, ...]:
    """Join arrays that come some rows at a time, without holding them twice."""
    start = 0
    for arrays in parts:
        if not start:
            results = tuple(np.empty((n_rows, *a.shape[1:]), a.dtype) for a in arrays)
        for result, array in zip(results, arrays, strict=True):
            result[start : start + len(array)] = array
        start += len(arrays[0])
    return results
