"""A model's parameters, checked and copied into a typed record of settings."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from numbers import Real
from operator import attrgetter, is_
from typing import Any, ClassVar, Self, cast

import numpy as np

from fastnb._typing import Array

Reader = Callable[[Any, str], Any]


class InvalidParameterError(ValueError, TypeError):
    """A parameter of the wrong type or value; as scikit-learn's, it is both errors."""

    @classmethod
    def of(cls, model: object, name: str, expected: str) -> InvalidParameterError:
        return cls(
            f"The {name!r} parameter of {type(model).__name__} must be {expected}. "
            f"Got {getattr(model, name)!r} instead."
        )


class UnmergeableError(ValueError, AttributeError):
    """Also an AttributeError, since scikit-learn finds partial_fit by hasattr."""


def setting(read: Reader) -> Any:
    """Declare a field whose value is ``read(model, name)``."""
    return field(metadata={"read": read})


@functools.cache
def _readers(record: type) -> list[tuple[str, Reader]]:
    return [(each.name, each.metadata["read"]) for each in fields(record)]


def _is_fixed(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_fixed, value))
    return value is None or isinstance(value, str | int | float | np.generic)


@dataclass(eq=False)
class Settings:
    """The parameters that answers depend on. A subclass declares each ``setting``."""

    # The field that holds the priors that the user gave, or None.
    prior_name: ClassVar[str] = "priors"
    # Parameters that are no settings, but which reading the others depends on.
    also_reads: ClassVar[tuple[str, ...]] = ("n_threads",)

    # The parameter objects that these were read from, if all of them are immutable.
    _given = None  # type: tuple[Any, ...] | None

    @classmethod
    def of(cls, model: object) -> Self:
        return cls(*[read(model, name) for name, read in _readers(cast("type", cls))])

    @classmethod
    @functools.cache
    def _parameters(cls) -> Callable[[object], tuple[Any, ...]]:
        return attrgetter(*[each.name for each in fields(cls)], *cls.also_reads)

    def note(self, model: object) -> None:
        """Remember the model's parameters, so that an update need not check them."""
        given = self._parameters()(model)
        if all(map(_is_fixed, given)):
            self._given = given

    def are_of(self, model: object) -> bool:
        """Say whether the model still has the very parameters that were noted."""
        return self._given is not None and all(
            map(is_, self._given, self._parameters()(model))
        )

    @property
    def given_priors(self) -> Any:
        return getattr(self, self.prior_name)

    @staticmethod
    def needing_all_rows(parameters: Any) -> str | None:
        """Name any parameter that rules out batches. It takes a model or settings."""
        return None

    def conflict(self, old: Self) -> str | None:
        """Name a setting whose change since ``old`` makes the statistics useless."""
        return None

    def difference(self, other: Self, names: Iterable[str] | None = None) -> str | None:
        """Name the first setting that differs, among all or some."""
        if other is self:
            return None
        for name in names or [each.name for each in fields(self)]:
            if not is_same(getattr(self, name), getattr(other, name)):
                return name
        return None

    @classmethod
    def refuse_parts(cls, parameters: Any, action: str) -> None:
        """Raise if a parameter needs the whole training set."""
        if name := cls.needing_all_rows(parameters):
            raise UnmergeableError(
                f"{action} is not possible with {name}={getattr(parameters, name)!r}, "
                "which needs all the rows at once. Call fit on all of them."
            )


def is_same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    # A min_df of 1 is a count, and one of 1.0 a share.
    return first == second and isinstance(first, int) == isinstance(second, int)


def is_true(value: Any) -> bool:
    return value is True or value is np.True_


def one_of(*choices: str | None) -> Reader:
    def read(model: object, name: str) -> Any:
        value = getattr(model, name)
        if not (value is None or isinstance(value, str)) or value not in choices:
            raise InvalidParameterError.of(model, name, f"one of {choices}")
        return choices[choices.index(value)]

    return read


def read_flag(model: object, name: str) -> bool:
    value = getattr(model, name)
    if type(value) not in (bool, np.bool_):
        raise InvalidParameterError.of(model, name, "True or False")
    return bool(value)


def read_amount(model: object, name: str) -> float:
    """Return a finite number that is not negative."""
    value: Any = getattr(model, name)
    if (
        not (type(value) is float or isinstance(value, Real))
        or not 0 <= float(value) < math.inf
    ):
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
