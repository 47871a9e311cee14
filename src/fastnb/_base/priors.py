"""Class priors: those that a user gives, in order or by class, and those in effect."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np

from fastnb._base.attributes import FittedAttribute, replacement
from fastnb._base.costs import awaits_costed_classes, check_costs
from fastnb._base.fit import Fit
from fastnb._base.parameters import InvalidParameterError, one_of, read_vector
from fastnb._kernels.small import has_zeros, log_shares
from fastnb._typing import Array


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


def log_prior_attribute() -> Any:
    def class_log_prior_(model: Any, fit: Fit) -> Array:
        """The log probability of each class."""
        return model._log_prior(fit)

    def check(model: Any, fit: Fit, value: Any) -> Array:
        log_prior = replacement("class_log_prior_", value, fit.classes.shape)
        if not np.isfinite(log_prior.max()):
            raise ValueError("The largest value of class_log_prior_ must be finite.")
        return log_prior

    return FittedAttribute(class_log_prior_, check)


def check_class_prior(model: Any, fit: Fit, value: Any) -> Array:
    return checked_priors(replacement("class_prior_", value, fit.classes.shape))


def read_class_priors(model: Any, name: str) -> Array | dict[Any, float] | str | None:
    if isinstance(model.priors, str):
        return one_of("uniform")(model, name)
    if not hasattr(model.priors, "keys"):  # a pandas series is by class too
        return read_priors(model, name)
    priors = dict(model.priors)
    if not all(isinstance(prior, Real) for prior in priors.values()):
        raise InvalidParameterError.of(model, name, "a number for each class")
    values = checked_priors(np.array(list(priors.values()), float))
    return dict(zip(priors, values.tolist(), strict=True))


def given_priors(fit: Fit) -> Array | None:
    """Return the priors that were given, in the order of the classes."""
    priors = fit.settings.given_priors
    if isinstance(priors, str):
        return np.ones(len(fit.classes))
    if not isinstance(priors, dict):
        if priors is not None and len(priors) != len(fit.classes):
            raise ValueError(
                "Number of priors must match number of classes: there are "
                f"{len(priors)} priors for {len(fit.classes)} classes."
            )
        return priors
    names = fit.former_names
    if names is None or not priors.keys() >= {*names}:
        names = fit.classes.tolist()
    try:
        return np.array([priors[name] for name in names])
    except KeyError as error:
        raise ValueError(
            f"priors has no entry for the class {error}, only for {list(priors)}."
        ) from None


def check_class_settings(fit: Fit) -> None:
    """Refuse priors or costs that do not suit the classes, which have all come."""
    given_priors(fit)
    check_costs(fit)


def awaits_classes(fit: Fit) -> bool:
    """Say whether there are priors or costs, in order, for more classes than came."""
    priors = fit.settings.given_priors
    if isinstance(priors, np.ndarray) and len(priors) > len(fit.classes):
        return True
    return awaits_costed_classes(fit)


def prior_weights(fit: Fit) -> Array:
    """Return the priors that were given, unscaled, or else the classes' counts."""
    priors = given_priors(fit)
    return fit.statistics.class_count if priors is None or not priors.any() else priors


def calibrated(fit: Fit, log_prior: Array) -> Array:
    """Return where a scorer starts, so that its temperature divides only evidence.

    A model that 0.1.0 calibrated has no intercepts, and had its prior divided too.
    """
    if fit.intercepts is None:
        return log_prior
    return fit.temperature * (log_prior + fit.intercepts)


def effective_log_prior(log_prior: Array, class_count: Array) -> Array:
    """Rule out the classes that have no rows yet, whatever their prior."""
    if not has_zeros(class_count):
        return log_prior
    effective = np.where(class_count > 0, log_prior, -np.inf)
    if effective.max() == -np.inf:  # the prior is all on classes still to come
        return log_shares(class_count)
    return effective
