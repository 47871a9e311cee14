"""Chan's update in reverse: the moments that are left when some values are taken away.

Unlike adding, it cancels digits. What is left may be only rounding, which would make a
constant column look like perfect evidence; or rounding may have swamped what is left.
"""

from __future__ import annotations

import numpy as np

from fastnb._kernels import simd
from fastnb._statistics.rounding import SHORTFALL, refuse, remainder
from fastnb._typing import Array

# Shares of the sums of squares that were subtracted: the rounding in one subtraction,
# and the most that many of them leave behind.
_ROUNDING, _RESIDUE = 1e-15, 1e-11
# Shares of a column's variance: a residue that can go, and an error that cannot stay.
_NEGLIGIBLE, _HARMFUL = 1e-6, 1e-3


class SwampedError(ValueError):
    """Values that are taken away were so large that the others' spread is lost."""

    def __init__(self, column: int) -> None:
        super().__init__(column)
        self.column = column


def _variances(cells: Array) -> Array:
    return simd.describe_moments(simd.pool_moments(cells))[1]


@np.errstate(over="ignore", invalid="ignore")
def without(cells: Array, taken: Array, peaks: Array | None) -> tuple[Array, Array]:
    """Return ``cells`` less ``taken``, and the new ``peaks``. See ``Moments``."""
    before, centre, linear, square = cells.transpose(1, 0, 2)
    lost, lost_centre, lost_linear, lost_square = taken.transpose(1, 0, 2)
    places = np.ogrid[: len(before), : before.shape[1]]
    weight, is_touched = remainder(before, lost, *places), lost > 0
    divisor = np.where(weight > 0, weight, np.inf)

    # Subtract about the old centre, and then move to the new mean.
    apart = (lost_centre - centre) * is_touched
    first = linear - (lost_linear + lost * apart)
    second = square - (lost_square + apart * (2 * lost_linear + lost * apart))
    mean = centre + first / divisor
    step = mean - centre
    linear = first - weight * step
    size, square = square + before * step**2, second - step * (first + linear)

    peaks = np.maximum(size * is_touched, 0 if peaks is None else peaks)
    # Pooling would hide the spread of a class that has all but decayed.
    widest = np.maximum(_variances(cells), simd.describe_moments(cells)[1].max(axis=0))
    slack = SHORTFALL * (size + before * widest)
    slack += before * (1e-10 * centre) ** 2 + 10 * _ROUNDING * peaks
    # Rows that are too light to stay may still account for what is left.
    is_left = (before - lost <= 10 * _ROUNDING * before) & (
        (square > slack) | (abs(first) > (before * slack) ** 0.5)
    )
    refuse(is_touched & (is_left | ~(square >= -slack)), *places)

    rest = np.stack([weight, mean, linear, np.maximum(square, 0)], axis=1)
    rest = np.where(is_touched[:, None], rest * (weight > 0)[:, None], cells)
    in_doubt = is_touched & (weight > 0) & (square <= _RESIDUE * size)
    reach = 1e-10 * (size / divisor) ** 0.5 + 4 * _ROUNDING * abs(centre)
    flat = _flattened(rest, in_doubt, reach * in_doubt)
    overall, variance = _variances(flat), square / divisor
    is_flat = in_doubt & ((variance <= _NEGLIGIBLE * overall) | (overall == 0))
    error = _ROUNDING * peaks / divisor
    is_swamped = (error > _HARMFUL * np.maximum(variance, overall)) & (overall > 0)
    if is_swamped.any():
        raise SwampedError(int(is_swamped.any(axis=0).argmax()))
    return np.where(is_flat[:, None], flat, rest), peaks * (weight > 0)


@np.errstate(over="ignore", invalid="ignore")
def left_binary(before: Array, after: Array) -> Array:
    """Say which columns hold only 0 and 1, once some values have been taken away.

    They do if x * (x - 1) has a mean of 0 in every class, barring a coincidence.
    """
    old_mean, old_variance = simd.describe_moments(before)
    mean, variance = simd.describe_moments(after)
    shrinkage = before[:, 0] / np.where(after[:, 0] > 0, after[:, 0], np.inf)
    error = 10 * _ROUNDING * (old_variance + old_mean**2) * shrinkage
    error = np.minimum(error, _HARMFUL) + 1e-8 * _variances(after)
    return (abs(variance + mean * (mean - 1)) <= error).all(axis=0)


def _flattened(cells: Array, chosen: Array, reach: Array) -> Array:
    """Make some cells constant, at a value that is within ``reach`` of their mean.

    A whole number is likeliest, and then that of the column's surest constant class.
    """
    if not chosen.any():
        return cells
    weight, mean, _, square = cells.transpose(1, 0, 2)
    mean = np.where(abs(mean.round() - mean) <= reach, mean.round(), mean)
    is_constant = chosen | ((square == 0) & (weight > 0))
    surest = np.where(is_constant, reach, np.inf).argmin(axis=0)
    shared = np.take_along_axis(mean, surest[None], axis=0)
    mean = np.where(abs(shared - mean) <= reach, shared, mean)
    flat = np.stack([weight, mean, *np.zeros((2, *mean.shape))], axis=1)
    return np.where(chosen[:, None], flat, cells)
