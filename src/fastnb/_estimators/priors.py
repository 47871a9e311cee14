"""The priors that a user gives: in the order of the classes, or by class."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._estimators.fit import Fit, replacement
from fastnb._estimators.parameters import InvalidParameterError, read_vector


def read_priors(model: object, name: str) -> Array | None:
    """Return ``None``, or class priors of any sum above 0."""
    if getattr(model, name) is None:
        return None
    return checked_priors(read_vector(model, name))


def checked_priors(priors: Array) -> Array:
    if (priors < 0).any():
        raise ValueError("Priors must be non-negative.")
    if not 0 < priors.sum() < math.inf:
        raise ValueError("Priors must be finite, and not all zero.")
    return priors


def checked_log_prior(value: Any, class_count: Array) -> Array:
    log_prior = replacement("class_log_prior_", value, class_count)
    if not np.isfinite(log_prior.max()):
        raise ValueError("The largest value of class_log_prior_ must be finite.")
    return log_prior


def check_one_prior_each(priors: Array | None, classes: Array) -> None:
    if priors is not None and len(priors) != len(classes):
        raise ValueError(
            "Number of priors must match number of classes: there are "
            f"{len(priors)} priors for {len(classes)} classes."
        )


def read_class_priors(model: Any) -> Array | dict[Any, float] | None:
    if not hasattr(model.priors, "keys"):  # a pandas series is by class too
        return read_priors(model, "priors")
    priors = dict(model.priors)
    if not all(isinstance(prior, Real) for prior in priors.values()):
        raise InvalidParameterError.of(model, "priors", "a number for each class")
    values = checked_priors(np.array(list(priors.values()), float))
    return dict(zip(priors, values.tolist(), strict=True))


def class_priors(priors: Any, classes: Array) -> Array | None:
    """Return the priors that were given, in the order of the classes."""
    if not isinstance(priors, dict):
        check_one_prior_each(priors, classes)
        return priors
    try:
        return np.array([priors[label] for label in classes.tolist()])
    except KeyError as error:
        raise ValueError(
            f"priors has no entry for the class {error}, only for {list(priors)}."
        ) from None


def prior_weights(fit: Fit) -> Array:
    """Return the priors that were given, unscaled, or else the classes' counts."""
    priors = class_priors(fit.settings["priors"], fit.classes)
    return fit.statistics.class_count if priors is None or not priors.any() else priors


def check_priors_so_far(priors: Any, classes: Array) -> None:
    """Refuse priors that no later batch of classes could make right."""
    if not isinstance(priors, np.ndarray) or len(priors) < len(classes):
        class_priors(priors, classes)
