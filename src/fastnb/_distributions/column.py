"""What a distribution for the columns of a table has to provide.

To add one, subclass ``Distribution`` in a file of its own and list it in ``registry``.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from fastnb._distributions.evidence import Evidence
from fastnb._inputs.columns import DATES, DURATIONS
from fastnb._kernels import simd
from fastnb._statistics.moments import Moments
from fastnb._statistics.protocol import Grouping
from fastnb._statistics.table import TableStatistics
from fastnb._typing import Array

# What a distribution reads a column as.
AS_NUMBERS, AS_CATEGORIES, AS_DOCUMENTS = "numbers", "categories", "documents"
AS_NOTHING = "nothing"


class Options(Protocol):
    """The settings of ``NaiveBayes`` that distributions use."""

    numeric: str
    alpha: float
    ddof: float
    bandwidth: str | float
    adjust: float
    missing: str
    pairs: int | str
    refine: bool


@dataclass
class Distribution(ABC):
    """Some fitted columns of one kind, whose terms all read the same view."""

    reads: ClassVar[str] = AS_NUMBERS
    # The class of a column's own statistics, if moments are not enough.
    details_type: ClassVar[type | None] = None
    # Whether those can be added up. If not, fitting needs all the rows at once.
    mergeable: ClassVar[bool] = True
    # Whether the terms leave out a part that all classes share, unless ``whole``.
    omits_shared: ClassVar[bool] = False
    # Whether the terms read what ``transform`` gives, not the values themselves.
    transforms: ClassVar[bool] = False
    # If some numbers cannot occur, what to call them. ``outside`` finds them.
    excluded: ClassVar[str | None] = None

    statistics: TableStatistics
    options: Options
    columns: Array
    # If learned, the weight on the log-likelihood of each of the table's columns.
    table_weights: Array | None = None
    # To score from the counts, with no tables: by column, what updates keep up to date.
    carried: dict[Any, Any] | None = field(default=None, kw_only=True)

    @staticmethod
    def outside(values: Array) -> bool:
        """Say whether any of the values is ``excluded``. NaN never is."""
        return False

    @staticmethod
    def summarise(
        columns: Iterable[Array], grouping: Grouping, options: Options
    ) -> Iterable[Any]:
        """Yield the ``details_type`` statistics of each of these numeric columns."""
        return ()

    def transform(self, values: Array) -> Array:
        """Return what the terms read in place of these numbers."""
        return values

    @abstractmethod
    def terms(self, n_threads: int | None, whole: bool) -> list[simd.Term]:
        """Return what scores the columns."""

    @abstractmethod
    def evidence(self) -> Evidence:
        """Return what explains, prints and plots the columns."""

    def counted(self) -> Array:
        """Return the weight of the values that each column had in training."""
        return self.statistics.moments.weight.sum(axis=0)[self.columns]

    @property
    def weights(self) -> Array | None:
        return None if self.table_weights is None else self.table_weights[self.columns]

    @property
    def names(self) -> list[Any]:
        return [self.statistics.names[j] for j in self.columns.tolist()]

    @property
    def holds(self) -> list[str]:
        return [self.statistics.holds[j] for j in self.columns.tolist()]

    @property
    def times(self) -> dict[int, str]:
        """The columns of dates or durations, by their place among these."""
        return {j: own for j, own in enumerate(self.holds) if own in (DATES, DURATIONS)}

    @property
    def details(self) -> list[Any]:
        return [self.statistics.details[j] for j in self.columns.tolist()]

    def own_moments(self) -> Moments:
        """Return the moments of what the terms read."""
        moments = self.statistics.moments
        whole = len(self.columns) == len(self.statistics.names)
        return moments if whole else moments.of_columns(self.columns)

    def moments(self) -> tuple[Moments, Moments]:
        """Return the moments by class, and pooled; an empty class takes the pooled."""
        own = self.own_moments()
        pooled = own.pooled()
        if own.weight.all():
            return own, pooled
        cells = np.where(own.weight[:, None] > 0, own.cells, pooled.cells)
        return Moments(own.class_count, cells), pooled


def weighed(logs: Array, weights: Array | None) -> Array:
    """Multiply each row by its weight, if any. A weight of 0 cancels even -inf."""
    if weights is None:
        return logs
    weights = weights[:, None]
    return np.multiply(logs, weights, out=np.zeros(logs.shape), where=weights > 0)
