"""The checks on NaiveBayes's parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np

from fastnb._distributions.columnwise import DISTRIBUTIONS, NUMERIC, UNMERGEABLE
from fastnb._distributions.statistics import Array
from fastnb._estimators.parameters import (
    InvalidParameterError,
    check_one_prior_each,
    checked_priors,
    read_amount,
    read_flag,
    read_priors,
)
from fastnb._inputs.tables import Table

Method = TypeVar("Method", bound=Callable[..., Any])


def read_table_parameters(model: Any) -> dict[str, Any]:
    if not _is_among(model.numeric, NUMERIC):
        raise InvalidParameterError.of(model, "numeric", f"one of {NUMERIC}")
    chosen = model.distributions
    if chosen is not None and not all(
        _is_among(n, DISTRIBUTIONS) for n in _named(chosen)
    ):
        expected = f"one of {tuple(DISTRIBUTIONS)}, or a dict of them by column"
        raise InvalidParameterError.of(model, "distributions", expected)
    bandwidth = model.bandwidth
    if not _is_among(bandwidth, ("nrd0", "scott")) and not _is_positive(bandwidth):
        expected = "'nrd0', 'scott' or a number above 0"
        raise InvalidParameterError.of(model, "bandwidth", expected)
    if not _is_positive(model.adjust):
        raise InvalidParameterError.of(model, "adjust", "a number above 0")
    return {
        "numeric": model.numeric,
        "distributions": dict(chosen) if isinstance(chosen, Mapping) else chosen,
        "alpha": read_amount(model, "alpha"),
        "priors": read_class_priors(model),
        "ddof": read_amount(model, "ddof"),
        "bandwidth": bandwidth if isinstance(bandwidth, str) else float(bandwidth),
        "adjust": float(model.adjust),
        "learn_weights": read_flag(model, "learn_weights"),
        "calibrate": read_flag(model, "calibrate"),
    }


def _named(distributions: Any) -> list[Any]:
    if isinstance(distributions, Mapping):
        return list(distributions.values())
    return [distributions]


def _is_among(value: Any, names: Any) -> bool:
    return isinstance(value, str) and value in names


def _is_positive(value: Any) -> bool:
    return isinstance(value, float | Real) and 0 < float(value) < math.inf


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


def check_priors_so_far(priors: Any, classes: Array) -> None:
    """Refuse priors that no later batch of classes could make right."""
    if not isinstance(priors, np.ndarray) or len(priors) < len(classes):
        class_priors(priors, classes)


def check_columns(table: Table, settings: dict[str, Any]) -> None:
    if not table.names:
        raise ValueError(
            f"Found array with 0 feature(s) (shape=({table.n_rows}, 0)) while a "
            "minimum of 1 is required."
        )
    chosen = settings["distributions"]
    if isinstance(chosen, dict) and (unknown := chosen.keys() - table.names):
        raise ValueError(
            f"distributions names {', '.join(sorted(map(repr, unknown)))}, but the "
            f"columns to fit are {list(table.names)[:30]}."
        )


class UnmergeableError(ValueError, AttributeError):
    """Also an AttributeError, since scikit-learn finds partial_fit by hasattr."""


def refuse_unmergeable(parameters: Mapping[str, Any], action: str) -> None:
    """Raise if an option needs the whole training set."""
    for name in "numeric", "distributions", "learn_weights", "calibrate":
        if any(
            each is True or each is np.True_ or _is_among(each, UNMERGEABLE)
            for each in _named(parameters.get(name))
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
