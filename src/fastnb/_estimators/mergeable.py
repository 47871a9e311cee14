"""Refuses to learn in parts where an option needs the whole training set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from fastnb._distributions.columnwise import UNMERGEABLE
from fastnb._estimators.table_parameters import is_among, named_in

Method = TypeVar("Method", bound=Callable[..., Any])


class UnmergeableError(ValueError, AttributeError):
    """Also an AttributeError, since scikit-learn finds partial_fit by hasattr."""


def refuse_unmergeable(parameters: Mapping[str, Any], action: str) -> None:
    """Raise if an option needs the whole training set."""
    for name in "numeric", "distributions", "learn_weights", "calibrate":
        if any(
            each is True or each is np.True_ or is_among(each, UNMERGEABLE)
            for each in named_in(parameters.get(name))
        ):
            raise UnmergeableError(
                f"{action} is not possible with {name}={parameters[name]!r}, which "
                "needs all the rows at once. Call fit on all of them."
            )


class _IfMergeable:
    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is not None:
            refuse_unmergeable(vars(model), self.method.__name__)
        return self.method.__get__(model, owner)


def needs_mergeable(method: Method) -> Method:
    """Hide a method from a model whose parameters need the whole training set."""
    return cast("Method", _IfMergeable(method))
