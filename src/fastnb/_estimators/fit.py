"""A model's fitted state, and the attributes that are read from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fastnb._distributions.statistics import Array

if TYPE_CHECKING:
    from fastnb._estimators.model import Model
    from fastnb._kernels import simd

Check = TypeVar("Check", bound=Callable[..., Any])


@dataclass(eq=False)
class Fit:
    """Everything that fitting learned. An update or an assignment makes a new one.

    The fields are the whole state. The rest is derived from them when first needed,
    and published by one assignment, so threads that predict at once need no lock.
    """

    classes: Array
    statistics: Any
    # The parameters as they were at fit, checked.
    settings: dict[str, Any]
    # What the model knows of its input's columns, if the statistics do not say.
    columns: Any = None
    # Fitted attributes that the user has overwritten.
    assigned: dict[str, Any] = field(default_factory=dict)
    # What ``learn_weights`` and ``calibrate`` found.
    column_weights: Array | None = None
    temperature: float = 1.0

    def __post_init__(self) -> None:
        self.scorer: simd.Scorer | None = None
        self.derived: dict[str, Any] = {}

    @property
    def labels(self) -> Array:
        """The classes as the user knows them: renamed, if ``classes_`` was assigned."""
        return self.assigned.get("classes_", self.classes)

    def derive(self, name: str, compute: Callable[[Fit], Any]) -> Any:
        """Return what was assigned to ``name``, or else ``compute(self)``, once."""
        if name in self.assigned:
            return self.assigned[name]
        if name not in self.derived:
            self.derived[name] = compute(self)
        return self.derived[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, tuple(getattr(self, each.name) for each in fields(self))


class FittedAttribute:
    """Decorates a method of ``(model, fit)`` to make it a fitted attribute.

    Its arrays are read-only, since a write to them would go unnoticed.
    """

    def __init__(self, compute: Callable[[Any, Fit], Any]) -> None:
        self.compute = compute
        self.check: str | None = None
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def assignable(self, check: Check) -> Check:
        """Allow assignment; ``check(model, value)`` returns the copy to keep."""
        self.check = check.__name__  # by name, so that a subclass can override it
        return check

    def __get__(self, model: Model | None, owner: type | None = None) -> Any:
        if model is None:
            return self
        if model._fit is None:
            raise AttributeError(
                f"This {type(model).__name__} has no {self.name}: it is not fitted yet."
            )
        # A list is kept read-only, so that a loop over its items wraps them only once.
        return read_only(
            model._fit.derive(
                self.name, lambda fit: read_only(self.compute(model, fit))
            )
        )

    def __set__(self, model: Model, value: Any) -> None:
        fit = model._fitted_for(self.name)
        if self.check is None:
            raise AttributeError(
                f"{self.name} describes the training data and cannot be assigned."
            )
        assigned = {**fit.assigned, self.name: getattr(model, self.check)(value)}
        model._fit = replace(fit, assigned=assigned)


class ReadOnlyList(list[Array]):
    """A list of arrays that refuses changes, which the model would not notice."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("This list is read-only. Assign the whole attribute instead.")

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = extend = insert = pop = remove = clear = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    elif type(value) is list:
        value = ReadOnlyList(map(read_only, value))
    return value


def replacement(name: str, value: Any, current: Array) -> Array:
    """Return a float64 copy of ``value``, if it can stand in for ``current``."""
    array = np.array(value, dtype=np.float64)
    if array.shape != current.shape:
        raise ValueError(f"{name} must have shape {current.shape}, not {array.shape}.")
    if np.isnan(array).any():
        raise ValueError(f"{name} must not contain NaN.")
    return array
