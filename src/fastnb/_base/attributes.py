"""Fitted attributes, which are read from a model's fit when they are asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.state import Stateful
from fastnb._typing import Array

Check = TypeVar("Check", bound=Callable[..., Any])


class FittedAttribute:
    """Decorates a method of ``(model, fit)`` to make it a fitted attribute.

    Its arrays are read-only, since a write to them would go unnoticed.
    """

    def __init__(
        self,
        compute: Callable[[Any, Fit], Any],
        check: Callable[[Any, Fit, Any], Any] | None = None,
    ) -> None:
        self.compute = compute
        self.check = check
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def assignable(self, check: Check) -> Check:
        """Allow assignment; ``check(model, fit, value)`` returns the copy to keep."""
        # Looked up by name, so that a subclass can override it.
        self.check = lambda model, *given: getattr(model, check.__name__)(*given)
        return check

    def __get__(self, model: Stateful | None, owner: type | None = None) -> Any:
        if model is None:
            return self
        if model._fit is None:
            raise AttributeError(
                f"This {type(model).__name__} has no {self.name}: it is not fitted yet."
            )

        def compute(fit: Fit) -> Any:
            return read_only(self.compute(model, fit))

        # ``derive`` returns an assigned value as it is, so that needs wrapping too.
        return read_only(model._consistently(lambda f: f.derive(self.name, compute)))

    def __set__(self, model: Stateful, value: Any) -> None:
        def change(fit: Fit) -> Fit:
            if self.check is None:
                raise AttributeError(
                    f"{self.name} describes the training data and cannot be assigned."
                )
            kept = self.check(model, fit, value)
            return fit.changed(assigned=fit.assigned | {self.name: kept})

        model._assign(self.name, change)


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


def replacement(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    """Return a float64 copy of ``value``, if it can be an attribute of this shape."""
    array = np.array(value, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
    if np.isnan(array).any():
        raise ValueError(f"{name} must not contain NaN.")
    return array
