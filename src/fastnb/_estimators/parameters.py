"""Checks that turn a model's parameters into plain values of its own."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np

from fastnb._distributions.statistics import Array


class InvalidParameterError(ValueError, TypeError):
    """A parameter of the wrong type or value; as scikit-learn's, it is both errors."""

    @classmethod
    def of(cls, model: object, name: str, expected: str) -> InvalidParameterError:
        return cls(
            f"The {name!r} parameter of {type(model).__name__} must be {expected}. "
            f"Got {getattr(model, name)!r} instead."
        )


def read_flag(model: object, name: str) -> bool:
    value = getattr(model, name)
    if not isinstance(value, bool | np.bool_):
        raise InvalidParameterError.of(model, name, "True or False")
    return bool(value)


def read_amount(model: object, name: str) -> float:
    """Return a finite number that is not negative."""
    value: Any = getattr(model, name)
    if not isinstance(value, float | Real) or not 0 <= float(value) < math.inf:
        raise InvalidParameterError.of(model, name, "a number in the range [0, inf)")
    return float(value)


def read_vector(model: object, name: str) -> Array:
    """Return a copy of a sequence of numbers."""
    try:
        vector = np.array(getattr(model, name), dtype=np.float64)
    except (TypeError, ValueError):
        vector = None
    if vector is None or vector.ndim != 1:
        raise InvalidParameterError.of(model, name, "a sequence of numbers")
    return vector
