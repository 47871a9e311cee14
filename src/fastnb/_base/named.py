"""``n_features_in_`` and ``feature_names_in_``, for the models that have columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fastnb._base.attributes import FittedAttribute, read_only
from fastnb._base.fit import Fit
from fastnb._typing import Array


def count_attribute() -> Any:
    def n_features_in_(model: Any, fit: Fit) -> int:
        """The number of columns."""
        return model._n_columns(fit)

    return FittedAttribute(n_features_in_)


def names_attribute(
    names_of: Callable[[Fit], list[Any] | None],
    renamed: Callable[[Fit, list[str] | None], Fit],
) -> Any:
    """Return the attribute, given how a model's fit has and takes its names."""

    def as_array(fit: Fit) -> Array | None:
        names = names_of(fit)
        strings = names and all(isinstance(name, str) for name in names)
        return np.array(names, dtype=object) if strings else None

    def get(model: Any) -> Array:
        """The column names, if they are all strings. Assign None to go by position."""
        if (names := model._fitted().derive("feature_names", as_array)) is None:
            raise AttributeError("The model was fitted without feature_names_in_.")
        return read_only(names)

    def assign(model: Any, names: Any = None) -> None:
        def change(fit: Fit) -> Fit:
            if names is None:
                return renamed(fit, None)
            if len(names) != (count := model._n_columns(fit)):
                raise ValueError(f"feature_names_in_ must be {count} names.")
            return renamed(fit, [str(name) for name in names])

        model._assign("feature_names_in_", change)

    return property(get, assign, assign)
