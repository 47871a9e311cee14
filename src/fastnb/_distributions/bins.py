"""A numeric column cut into intervals, which are then its categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._inputs.subsets import sample_rows, take
from fastnb._kernels import simd
from fastnb._kernels.cuts import find_cuts

# Cuts are sought among about this many rows, to bound the memory of sorting.
MOST_ROWS = 1 << 18


@dataclass(eq=False)
class Bins:
    """``counts`` has a row a bin. A value that equals a cut is in the bin below it."""

    cuts: Array
    counts: Array


def fit_bins(
    columns: Sequence[Array],
    codes: Array,
    n_classes: int,
    weights: Array | None,
    n_threads: int | None,
) -> list[Bins]:
    """Cut each column where that best tells the classes apart, and count the bins."""
    rows = sample_rows(codes, weights, MOST_ROWS)

    def sampled(values: Array) -> Array:
        return values if rows is None else take(values, rows)

    amounts = None if weights is None else sampled(weights)
    if amounts is not None:
        # Weights count rows, but the rows are never fewer than they are.
        amounts = amounts / min(amounts.mean(), 1.0)
    sample = list(map(sampled, columns))
    cuts = find_cuts(sample, sampled(codes), n_classes, amounts, n_threads)
    n_levels, tops = levels_and_tops(cuts)
    cells = simd.tally_levels(
        simd.Dense(columns), codes, n_classes, weights, n_threads, n_levels, 0, tops
    )[1]
    counts = np.split(np.ascontiguousarray(cells.T), n_levels.cumsum()[:-1])
    return list(map(Bins, cuts, counts))


def levels_and_tops(cuts: Sequence[Array]) -> tuple[Array, Array]:
    """Return each column's number of bins, and all the bins' upper ends."""
    tops = np.concatenate([part for own in cuts for part in (own, [np.inf])])
    return np.array([len(own) + 1 for own in cuts]), tops
