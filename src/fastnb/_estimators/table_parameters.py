"""The checks on NaiveBayes's parameters."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from fastnb._distributions.columnwise import DISTRIBUTIONS, NUMERIC
from fastnb._estimators.parameters import InvalidParameterError, read_amount, read_flag
from fastnb._estimators.priors import (
    read_class_priors,
)
from fastnb._inputs.tables import Table


def read_table_parameters(model: Any) -> dict[str, Any]:
    if not is_among(model.numeric, NUMERIC):
        raise InvalidParameterError.of(model, "numeric", f"one of {NUMERIC}")
    chosen = model.distributions
    if chosen is not None and not all(
        is_among(n, DISTRIBUTIONS) for n in named_in(chosen)
    ):
        expected = f"one of {tuple(DISTRIBUTIONS)}, or a dict of them by column"
        raise InvalidParameterError.of(model, "distributions", expected)
    bandwidth = model.bandwidth
    if not is_among(bandwidth, ("nrd0", "scott")) and not _is_positive(bandwidth):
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


def named_in(distributions: Any) -> list[Any]:
    if isinstance(distributions, Mapping):
        return list(distributions.values())
    return [distributions]


def is_among(value: Any, names: Any) -> bool:
    return isinstance(value, str) and value in names


def _is_positive(value: Any) -> bool:
    return isinstance(value, float | Real) and 0 < float(value) < math.inf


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
