"""What each mistake costs, for predicting the class of least expected cost."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.parameters import InvalidParameterError
from fastnb._inputs.frames import offers
from fastnb._kernels import simd
from fastnb._typing import Array
from fastnb._warn import warn

_EXPECTED = (
    "a square matrix of finite numbers, true class by predicted, or a dict of them by "
    "(true, predicted)"
)


def read_costs(model: Any, name: str) -> Array | dict[tuple[Any, Any], float] | None:
    costs = plain_costs(getattr(model, name, None))
    if costs is None:
        return None
    if isinstance(costs, Mapping):
        if all(
            type(pair) is tuple
            and len(pair) == 2
            and isinstance(cost, Real)
            and math.isfinite(cost)
            for pair, cost in costs.items()
        ):
            return {pair: float(cost) for pair, cost in costs.items()}
        raise InvalidParameterError.of(model, name, _EXPECTED)
    try:
        matrix = np.array(costs, np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    if not (is_square and np.isfinite(matrix).all()):
        raise InvalidParameterError.of(model, name, _EXPECTED)
    return matrix


def plain_costs(costs: Any) -> Any:
    """Turn a pandas frame into a dict, unless its labels are just 0, 1, 2..."""
    if offers(costs, "iloc") and costs.ndim == 2:
        positions = list(range(len(costs)))
        if costs.index.tolist() != positions or costs.columns.tolist() != positions:
            return {
                (t, p): cost
                for p, column in costs.items()
                for t, cost in column.items()
            }
    return costs


def awaits_costed_classes(fit: Fit) -> bool:
    costs = getattr(fit.settings, "costs", None)
    return isinstance(costs, np.ndarray) and len(costs) > len(fit.classes)


def check_costs(fit: Fit) -> None:
    """Refuse costs that do not suit the classes, when no class is still to come."""
    costs = getattr(fit.settings, "costs", None)
    if isinstance(costs, dict):
        if problem := _unknown_names(fit, costs):
            raise ValueError(problem)
    elif costs is not None and len(costs) != len(fit.classes):
        raise ValueError(
            f"costs is {len(costs)} by {len(costs)}, but there are {len(fit.classes)} "
            "classes. To give costs before all the classes have come, use a dict."
        )


def _unknown_names(fit: Fit, costs: dict[tuple[Any, Any], float]) -> str | None:
    known = {*fit.classes.tolist(), *(fit.former_names or ())}
    if unknown := {name for pair in costs for name in pair} - known:
        return (
            f"costs names {', '.join(sorted(map(repr, unknown))[:30])}, but the "
            f"classes are {fit.classes[:30].tolist()}."
        )
    return None


class CostTable(NamedTuple):
    """Every mistake costs ``base``, and these pairs of class codes ``extra`` more."""

    true: Array
    predicted: Array
    extra: Array
    base: float
    n_classes: int

    @classmethod
    def of(cls, costs: Any, names: list[Any]) -> CostTable:
        n_classes = len(names)
        if not isinstance(costs, dict):
            true, predicted = costs.nonzero()
            return cls(true, predicted, costs[true, predicted], 0, n_classes)
        codes = {name: code for code, name in enumerate(names)}
        entries = sorted(
            (codes[true], codes[predicted], cost)
            for (true, predicted), cost in costs.items()
            if true in codes and predicted in codes
        )
        *pairs, given = np.reshape(entries, (-1, 3)).T
        true, predicted = np.array(pairs, np.intp)
        # With many classes, list only how the given costs differ from 1.
        if n_classes**2 > 4 * (len(entries) + n_classes):
            return cls(true, predicted, given - (true != predicted), 1, n_classes)
        matrix = 1 - np.eye(n_classes)
        matrix[true, predicted] = given
        return cls.of(matrix, names)

    def charged(self, true: Array, predicted: Array) -> Array:
        """Return the cost of each prediction."""
        listed = np.append(
            self.true * self.n_classes + self.predicted, self.n_classes**2
        )
        keys = true * np.int64(self.n_classes) + predicted
        at = listed.searchsorted(keys)
        extra = np.append(self.extra, 0)[at] * (listed[at] == keys)
        return self.base * (true != predicted) + extra


def scorer_costs(fit: Fit) -> simd.Costs | None:
    if (costs := fit.settings.costs) is None:
        return None
    names = fit.classes.tolist()
    if not isinstance(costs, dict):
        check_costs(fit)
    else:
        if problem := _unknown_names(fit, costs):
            warn(f"{problem} Those costs have no effect until the classes come.")
        # As with priors, a dict goes on using the names that the classes first had.
        named, former = {name for pair in costs for name in pair}, fit.former_names
        if former and len(named & {*former}) >= len(named & {*names}):
            names = former
    return simd.Costs(*CostTable.of(costs, names))
