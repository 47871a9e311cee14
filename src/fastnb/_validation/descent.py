"""Minimises a smooth function of numbers with lower bounds, by projected L-BFGS."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from fastnb._typing import Array

_MEMORY = 12
_MOST_STEPS = 200
_MOST_HALVINGS = 30


def minimise(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    curvature: Array,
    tolerance: float,
    lowest: Array | float = 0.0,
) -> Array:
    """Return a local minimum of ``function``, which gives a value and its gradient.

    ``curvature`` is a guess at the Hessian's diagonal. The descent ends after three
    steps in a row that each gain less than ``tolerance`` times the value.
    """
    point, (value, slope), idle = start, function(start), 0
    history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        step = -_newton_step(slope, history, curvature, (point > lowest) | (slope < 0))
        for _ in range(_MOST_HALVINGS):
            trial = np.maximum(point + step, lowest)
            lower, next_slope = function(trial)
            if lower <= value + 1e-4 * min(slope @ (trial - point), 0):
                break
            step /= 2
        else:
            break
        idle = idle + 1 if value - lower <= tolerance * value else 0
        history.append((trial - point, next_slope - slope))
        point, value, slope = trial, lower, next_slope
        if idle == 3:
            break
    return point


def _newton_step(
    slope: Array, history: deque[tuple[Array, Array]], curvature: Array, free: Array
) -> Array:
    """Divide the slope by the Hessian that past steps imply, where no bound holds."""
    step, pairs = slope * free, []
    for moved, turned in reversed(history):
        moved, turned = moved * free, turned * free
        if (bend := moved @ turned) > 0:
            share = moved @ step / bend
            step -= share * turned
            pairs.append((moved, turned, bend, share))
    step /= curvature
    if pairs:
        _, turned, bend, _ = pairs[0]
        step *= bend / (turned @ (turned / curvature))
    for moved, turned, bend, share in reversed(pairs):
        step += (share - turned @ step / bend) * moved
    return step
