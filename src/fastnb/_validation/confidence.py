"""Makes a model as sure of its labels as they are right, where log-loss would not.

No sum of scores can say that some labels are wrong whatever the evidence. If many are,
the least log-loss leaves the best class's probability well off its chance of being
right, for the sake of the other classes. So that gap gets a penalty of its own, and so
do those between the classes' mean probabilities and their shares of the rows.
"""

from __future__ import annotations

import numpy as np

from fastnb._kernels.descent import minimise
from fastnb._typing import Array

# How many standard errors show that there is a gap.
_SURE = 2.5
# A row's penalty is this times half the squared gaps.
_STIFFNESS = 60.0
_TOLERANCE = 1e-4


def honest_weights(
    evidence: Array, log_prior: Array, of_prior: float, truth: Array, weights: Array
) -> Array:
    """Return a factor for held-out (rows, classes) evidence, and the prior's weight.

    They stay 1 and ``of_prior`` unless confidence and accuracy are clearly apart.
    """
    start, rows = np.array([1.0, of_prior]), np.arange(len(truth))
    if not len(rows):
        return start
    parts = np.empty((2, len(log_prior), len(rows)))
    parts[0], parts[1] = evidence.T, log_prior[:, None]
    weights = weights / weights.sum()

    def shares_at(point: Array) -> Array:
        scores = point[0] * parts[0] + point[1] * parts[1]
        shares = np.exp(scores - scores.max(axis=0))
        return shares / shares.sum(axis=0)

    shares = shares_at(start)
    sure = shares.max(axis=0)
    accuracy = (weights * (shares.argmax(axis=0) == truth)).sum()
    variance = (weights**2 * (sure * (1 - sure) + 1 / len(rows))).sum()
    if ((weights * sure).sum() - accuracy) ** 2 <= _SURE**2 * variance:
        return start

    rates = np.bincount(truth, weights, len(log_prior))

    def penalised(point: Array) -> tuple[float, Array]:
        shares = shares_at(point)
        best, means = shares.argmax(axis=0), (parts * shares).sum(axis=1)
        sure = weights * shares[best, rows]
        gap = sure.sum() - accuracy
        loss = -(weights * np.log(shares[truth, rows] + 1e-300)).sum()
        slopes = weights * (means - parts[:, truth, rows])
        slopes += _STIFFNESS * gap * sure * (parts[:, best, rows] - means)
        gaps = (shares * weights).sum(axis=1) - rates
        pulls = shares * weights * gaps[:, None]
        slopes += _STIFFNESS * (pulls * (parts - means[:, None])).sum(axis=1)
        return loss + _STIFFNESS * (gap**2 + (gaps**2).sum()) / 2, slopes.sum(axis=1)

    return minimise(penalised, start, np.full(2, 4.0), _TOLERANCE, np.zeros(2))
