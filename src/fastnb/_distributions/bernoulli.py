"""The Bernoulli distribution, smoothed from counts of the values present."""

import numpy as np

from fastnb._distributions.counts import Counts, veto
from fastnb._distributions.statistics import Array, log_or_zero
from fastnb._kernels import simd


def log_probabilities(
    counts: Counts, alpha: float | Array, n_threads: int | None
) -> tuple[Array, Array]:
    """Return the (columns, classes) tables for a value's presence and its absence."""
    normaliser = log_or_zero(counts.class_count + 2 * np.reshape(alpha, (-1, 1)))
    present = simd.tabulate(counts.cells, n_threads, log=True, by_feature=alpha)
    rows = counts.class_count[:, None]
    absent = simd.tabulate(
        counts.cells, n_threads, out_of=rows, by_feature=alpha, log=True
    )
    present -= normaliser
    absent -= normaliser
    return present, absent


def terms_and_bias(
    present: Array, absent: Array, threshold: float
) -> tuple[list[simd.Term], Array]:
    """Return the terms, and the score of a row of zeros. Both tables are used up."""
    vetoes: list[simd.Term] = []
    if min(present.min(initial=0), absent.min(initial=0)) == -np.inf:
        forbidden, required = np.isinf(present), np.isinf(absent)
        present[forbidden] = absent[required] = 0
        vetoes = veto(forbidden, required, threshold)
    present -= absent
    return [simd.LinearTerm(present, None, threshold), *vetoes], absent.sum(axis=0)


def check_probabilities(counts: Counts, alpha: float | Array) -> None:
    """Refuse sums of values that were not binarised, if they are not probabilities."""
    rows = counts.class_count[:, None]
    margin = alpha + 1e-9 * rows  # a scaler's output may pass 1 by a rounding error
    if (counts.cells < -margin).any() or (counts.cells > rows + margin).any():
        raise ValueError(
            "With binarize=None, X must hold values from 0 to 1, but these give a "
            "probability outside that range. Set binarize to a threshold."
        )
