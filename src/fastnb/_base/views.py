"""What a scorer reads: views of the input, whole or a piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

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

    def score(self, scorer: simd.Scorer, output: int, n_threads: int | None) -> Array:
        parts = (scorer.run(views, output, n_threads) for views in self.views)
        if self.n_rows is None:
            return np.concatenate(
                list(parts) or [scorer.run(self.whole(), output, n_threads)]
            )
        start = 0
        for part in parts:
            if not start:
                result = np.empty((self.n_rows, *part.shape[1:]), part.dtype)
            result[start : start + len(part)] = part
            start += len(part)
        return result
