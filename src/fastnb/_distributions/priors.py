"""The class prior."""

import numpy as np

from fastnb._distributions.statistics import Array


@np.errstate(divide="ignore")
def log_shares(weights: Array) -> Array:
    """Return the log of each class's share of the weight."""
    return np.log(weights) - np.log(weights.sum())


def effective_log_prior(log_prior: Array, class_count: Array) -> Array:
    """Rule out the classes that have no rows yet, whatever their prior."""
    effective = np.where(class_count > 0, log_prior, -np.inf)
    if effective.max() == -np.inf:  # the prior is all on classes still to come
        return log_shares(class_count)
    return effective
