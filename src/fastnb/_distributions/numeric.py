"""What the evidence of all numeric columns shares: ranking, tables and curves."""

from __future__ import annotations

import datetime
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastnb._distributions.evidence import Evidence, Parameters, surprise
from fastnb._inputs.columns import DATES, DURATIONS, EPOCH
from fastnb._inputs.frames import as_objects
from fastnb._typing import Array

# Where a column is cut to compare classes, in deviations from the mean of them all.
CUTS = np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.7, 2.5])
CUTS = np.concatenate([-CUTS[::-1], CUTS])
_UNITS = {DATES: ", in seconds since 1970", DURATIONS: ", in seconds"}
CURVE_POINTS = 400


class NumericEvidence(Evidence):
    """Takes (features, classes) tables. ``times`` names the dates and durations."""

    scratch = 4
    # Whether only whole numbers occur, so that a curve shows probabilities.
    is_discrete = False

    def __init__(
        self,
        names: Sequence[Any],
        mean: Array,
        variance: Array,
        times: Mapping[int, str] | None = None,
    ) -> None:
        super().__init__(names, mean.shape[1])
        self.mean, self.variance, self.times = mean, variance, times or {}

    @abstractmethod
    def _below(self, block: slice, cuts: Array, shares: Array) -> Array:
        """Return the (features, cuts, classes) probability of a value below a cut."""

    def _cuts(self, block: slice, shares: Array) -> Array:
        mean, variance = self.mean[block], self.variance[block]
        centre = np.einsum("jk,k->j", mean, shares)[:, None]
        spread = np.einsum("jk,k->j", variance + (mean - centre) ** 2, shares)
        return centre + np.sqrt(spread)[:, None] * CUTS

    def divergence(self, block: slice, shares: Array) -> Array:
        # Classes are compared on shared bins. That costs time in proportion to their
        # number, and keeps a very narrow peak from scoring without bound.
        with np.errstate(all="ignore"):
            below = self._below(block, self._cuts(block, shares), shares)
        bins = np.diff(np.nan_to_num(below, copy=False), axis=1, prepend=0, append=1)
        found = abs(surprise(np.maximum(bins, 0, out=bins), shares)).sum(axis=1)
        return found * self.variance[block].any(axis=1, keepdims=True)

    def trait(self, feature: int, code: int, shares: Array) -> str:
        mean, variance = self.mean[feature], self.variance[feature]
        shift = mean - mean @ shares
        spread = (variance + shift**2) @ shares
        if shift[code] ** 2 > 0.1 * abs(spread - variance[code]):
            words = ("early", "late") if self.times.get(feature) == DATES else ()
            return (words or ("low", "high"))[int(shift[code] > 0)]
        return "central" if variance[code] < spread else "extreme"

    def shown(self, features: Array, values: Array) -> Array:
        cells = super().shown(features, values)
        for at in np.flatnonzero(
            np.isin(features, list(self.times)) & (values == values)
        ):
            cells[at] = as_time(cells[at], self.times[features[at]])
        cells[np.isnan(values)] = "(missing)"
        return cells

    def _named(self, features: Array) -> dict[str, Array]:
        return {"mean": self.mean[features], "sd": np.sqrt(self.variance[features])}

    def parameters(self, features: Array) -> Parameters:
        named = self._named(features)
        return Parameters(
            features.repeat(len(named)),
            np.tile(as_objects(list(named)), len(features)),
            np.stack(list(named.values()), axis=1).reshape(-1, self.n_classes),
        )

    def title(self, feature: int) -> str:
        return self.kind + _UNITS.get(self.times.get(feature, ""), "")

    def _ranges(self, feature: int, classes: Array) -> tuple[Array, Array]:
        """Return where each class's curve begins and ends."""
        mean = self.mean[feature, classes]
        reach = 3.5 * np.sqrt(self.variance[feature, classes])
        return mean - reach, mean + reach

    def curves(self, feature: int, classes: Array) -> tuple[Array, Array]:
        """Return points, and the (points, classes) densities at them."""
        low, high = self._ranges(feature, classes)
        overall = np.linspace(low.min(), high.max(), CURVE_POINTS)
        points = np.union1d(overall, np.linspace(low, high, 61))  # no peak is missed
        logs = self.log_likelihood(np.array([[feature]]), points[:, None], classes)
        return points, np.exp(logs)


def normal_below(deviations: Array) -> Array:
    """Return the normal distribution function, to within 0.0002. NumPy has no erf."""
    return 0.5 + 0.5 * np.tanh(deviations * (0.797885 + 0.035677 * deviations**2))


def as_time(seconds: float, holds: str) -> Any:
    try:
        span = datetime.timedelta(seconds=seconds)
        return EPOCH + span if holds == DATES else span
    except OverflowError:
        return seconds
