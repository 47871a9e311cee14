"""Sample weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._inputs.frames import decoded, is_masked
from fastnb._typing import Array

NO_WEIGHT = "Sample weights must contain at least one non-zero number."


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Return one finite, non-negative float64 a row, or ``None`` for no weights."""
    if sample_weight is None:
        return None
    if is_masked(sample_weight):
        raise ValueError("sample_weight has masked values.")
    weights = np.asarray(decoded(sample_weight))
    if weights.dtype.kind == "c":
        raise ValueError("Complex data not supported in sample_weight.")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}!"
        )
    weights = np.ascontiguousarray(weights, dtype=np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        total = weights.sum()
    if not total < np.inf:
        raise ValueError(
            "sample_weight contains NaN or infinity, or its sum overflows."
        )
    if weights.min(initial=0) < 0:
        raise ValueError("Negative values in data passed to `sample_weight`.")
    return weights
