"""NaiveBayes's parameters, checked."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

from fastnb._base.costs import read_costs
from fastnb._base.parameters import (
    InvalidParameterError,
    Settings,
    is_true,
    one_of,
    read_amount,
    read_flag,
    setting,
)
from fastnb._base.priors import read_class_priors
from fastnb._distributions.registry import DISTRIBUTIONS, NUMERIC, UNMERGEABLE
from fastnb._inputs.tables import Table
from fastnb._kernels.strings import is_missing
from fastnb._table.guessing import guess_distribution
from fastnb._typing import Array

# The settings that decide which statistics are kept.
_STRUCTURAL = (
    "numeric",
    "distributions",
    "learn_weights",
    "calibrate",
    "refine",
    "pairs",
)


def _read_distributions(model: Any, name: str) -> Any:
    chosen = model.distributions
    if chosen is not None and not all(
        _is_among(each, DISTRIBUTIONS) for each in _named_in(chosen)
    ):
        expected = f"one of {tuple(DISTRIBUTIONS)}, or a dict of them by column"
        raise InvalidParameterError.of(model, name, expected)
    return dict(chosen) if isinstance(chosen, Mapping) else chosen


def _read_bandwidth(model: Any, name: str) -> str | float:
    if _is_among(model.bandwidth, ("nrd0", "scott")):
        return model.bandwidth
    return _read_positive(model, name, "'nrd0', 'scott' or ")


def _read_positive(model: Any, name: str, others: str = "") -> float:
    value = getattr(model, name)
    if not (isinstance(value, float | Real) and 0 < float(value) < math.inf):
        raise InvalidParameterError.of(model, name, f"{others}a number above 0")
    return float(value)


def _read_pairs(model: Any, name: str) -> int | str:
    if _is_among(pairs := model.pairs, ("auto",)):
        return "auto"
    if not isinstance(pairs, Integral) or isinstance(pairs, bool) or int(pairs) < 0:
        raise InvalidParameterError.of(model, name, "'auto' or a whole number from 0")
    return int(pairs)


@dataclass(eq=False)
class TableSettings(Settings):
    numeric: str = setting(one_of(*NUMERIC))
    distributions: str | dict[Any, str] | None = setting(_read_distributions)
    alpha: float = setting(read_amount)
    priors: Array | dict[Any, float] | str | None = setting(read_class_priors)
    costs: Array | dict[tuple[Any, Any], float] | None = setting(read_costs)
    ddof: float = setting(read_amount)
    bandwidth: str | float = setting(_read_bandwidth)
    adjust: float = setting(_read_positive)
    learn_weights: bool = setting(read_flag)
    calibrate: bool = setting(read_flag)
    pairs: int | str = setting(_read_pairs)
    missing: str = setting(one_of("ignore", "evidence"))
    refine: bool = setting(read_flag)

    @property
    def learns_grids(self) -> bool:
        return self.refine or bool(self.pairs)

    @staticmethod
    def needing_all_rows(parameters: Any) -> str | None:
        for name in _STRUCTURAL:
            for each in _named_in(getattr(parameters, name, None)):
                if is_true(each) or _is_among(each, UNMERGEABLE):
                    return name
        pairs = getattr(parameters, "pairs", 0)
        return "pairs" if isinstance(pairs, str | Integral) and pairs else None

    def conflict(self, old: Self) -> str | None:
        return self.difference(old, _STRUCTURAL)

    def requested(self, table: Table) -> list[str | None]:
        """Return each column's distribution, if the user or ``refine`` names one."""
        named = self._named(table)
        if not self.refine or table.stacked():
            return named
        pairs = zip(table.names, named, strict=True)
        gaps = self.missing == "evidence"
        return [own or guess_distribution(table, name, gaps) for name, own in pairs]

    def _named(self, table: Table) -> list[str | None]:
        if not table.names:
            raise ValueError(
                f"Found array with 0 feature(s) (shape=({table.n_rows}, 0)) while a "
                "minimum of 1 is required."
            )
        if any(map(is_missing, table.names)):
            raise ValueError(
                "A column's name is missing, as under an empty header cell. Name the "
                "column, or drop it."
            )
        chosen = self.distributions
        if not isinstance(chosen, dict):
            return [chosen] * len(table.names)
        if unknown := chosen.keys() - table.names:
            raise ValueError(
                f"distributions names {', '.join(sorted(map(repr, unknown)))}, but the "
                f"columns to fit are {list(table.names)[:30]}."
            )
        return list(map(chosen.get, table.names))


def _named_in(distributions: Any) -> list[Any]:
    if isinstance(distributions, Mapping):
        return list(distributions.values())
    return [distributions]


def _is_among(value: Any, names: Any) -> bool:
    return isinstance(value, str) and value in names
