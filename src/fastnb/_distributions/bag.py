"""What the distributions of counts share: the multinomial, its complement, Bernoulli.

They model a bag: many slight features, such as words, that are weighed together.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastnb._distributions.evidence import Evidence, Parameters
from fastnb._distributions.listed import Weights, check_expansion, least_full
from fastnb._distributions.listed_divergence import ListedDivergence
from fastnb._kernels import simd
from fastnb._kernels.contrast import Contrast, LinearContrast
from fastnb._statistics.count_tables import FEW_CELLS, CountTable
from fastnb._statistics.counts import Counts
from fastnb._typing import Array

# A distribution that ``has_summary`` always builds tables of fewer weights than this.
_WORTH_A_SUMMARY = 1 << 17


class Smoothed(NamedTuple):
    """Counts made ready to score: the terms, and by class the score of an empty row."""

    terms: list[simd.Term]
    bias: Array | float = 0.0


class Census(NamedTuple):
    """What scoring from a table of counts needs to know of all the columns that count.

    An update brings it up to date from the columns that it touches.
    """

    n_columns: int
    totals: Array
    # The distribution's ``summary``.
    summary: Any = None


@dataclass(eq=False)
class BagDistribution(ABC):
    """A way to weigh counts. ``alpha`` is a number, or one a column.

    Where a method takes ``assigned``, that is a user's own ``feature_log_prob_``.
    """

    # Whether a feature counts once in a row, however often it occurs.
    binary: ClassVar[bool] = False

    alpha: float | Array
    # Up to this many weights get a table, even if their counts are listed.
    most_tabulated: int = field(default=FEW_CELLS, kw_only=True)

    @abstractmethod
    def weights(self, counts: Counts, n_threads: int | None) -> Array:
        """Return ``feature_log_prob_``, as a (columns, classes) table."""

    @abstractmethod
    def smooth(
        self, counts: Counts, n_threads: int | None, assigned: Array | None = None
    ) -> Smoothed:
        """Return what scores with these counts."""

    @abstractmethod
    def evidence(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
        """Return what explains, prints and plots these counts."""

    @property
    def has_summary(self) -> bool:
        """Whether a score depends on the counts of columns that its row lacks."""
        return False

    def start(self, log_prior: Array, class_count: Array) -> Array:
        """Return each class's score before any evidence."""
        return log_prior

    def table_cost(self, counts: CountTable) -> int:
        """Return how many weights ``smooth`` works out; 0 if there is no other way."""
        if isinstance(self.alpha, np.ndarray) or not self.alpha:
            return 0
        if self._is_large(counts, counts.n_columns):
            cost = 4 * counts.size
        else:
            cost = counts.n_classes * counts.n_columns
        # A summary is added up in another order, which changes the last bits.
        return 0 if self.has_summary and cost < _WORTH_A_SUMMARY else cost

    def census(self, counts: Counts) -> Census:
        """Take a census of all these columns."""
        summary = self.summary(counts.table) if self.has_summary else None
        return Census(counts.table.n_columns, counts.totals, summary)

    def _snapshot(self, counts: Counts) -> tuple[Counts, Census]:
        """Return listed counts that no update changes, and their census."""
        counts = Counts(counts.class_count, counts.table.copy(), counts.totals)
        return counts, self.census(counts)

    def summary(self, counts: CountTable) -> Any:
        """If it ``has_summary``: what the weights need of these columns, as a sum."""
        raise NotImplementedError

    def updated_summary(
        self, summary: Any, before: CountTable, after: CountTable, classes: Array | None
    ) -> Any:
        """Return the summary once some columns have gone from ``before`` to ``after``.

        If there are new classes, ``classes`` says where the old ones now stand.
        """
        return summary + (self.summary(after) - self.summary(before))

    def from_counts(self, counts: Counts, census: Census) -> Smoothed:
        """As ``smooth``, for sparse rows, with terms that read the counts."""
        raise NotImplementedError

    def evidence_from_counts(
        self, names: Sequence[Any], counts: Counts, census: Census
    ) -> Evidence:
        """As ``evidence``, with no table, for ``explain`` to use before any update."""
        raise NotImplementedError

    def _least_full(self, counts: CountTable, census: Census) -> int:
        """Return what makes a ``CountedTerm`` add up as the term of ``smooth`` does."""
        return self._is_large(counts, census.n_columns) * least_full(counts.n_classes)

    def _is_large(self, counts: CountTable, n_columns: int) -> bool:
        return counts.is_listed and counts.n_classes * n_columns > self.most_tabulated

    def _scores_lists(self, counts: Counts, assigned: Array | None) -> bool:
        """Say whether to do without a table of every weight."""
        table = counts.table
        if assigned is not None or not self._is_large(table, table.n_columns):
            return False
        if cause := self._needs_table():
            check_expansion(table.n_classes, table.n_columns, cause)
        return not cause

    def _needs_table(self) -> str | None:
        """Name any setting with which the weights of zeros follow no simple rule."""
        return None

    def described(
        self,
        names: Sequence[Any],
        counts: Counts,
        n_threads: int | None,
        assigned: Array | None = None,
    ) -> Evidence:
        """Return the ``evidence``, able to rank listed counts at their own cost."""
        evidence = self.evidence(names, counts, n_threads, assigned)
        if counts.table.is_listed and assigned is None and not self._needs_table():
            evidence.listed = self._listed_divergence(counts)
        return evidence

    @abstractmethod
    def _listed_divergence(self, counts: Counts) -> ListedDivergence:
        """Return what ranks the columns of listed counts."""

    def alpha_of(self, columns: Array | None) -> float | Array:
        if columns is not None and isinstance(self.alpha, np.ndarray):
            return self.alpha[columns]
        return self.alpha


def veto(
    forbidden: Array, required: Array | None = None, threshold: float = math.nan
) -> list[simd.Term]:
    """Return the term, if one is needed, that stands in for weights of -inf.

    The (columns, classes) masks say where a class is ruled out by a value that is not
    0, and where by one that is not 1.
    """
    if required is None:
        required = np.zeros_like(forbidden)
    if not forbidden.any() and not required.any():
        return []
    votes = simd.LinearTerm(forbidden - required.astype(float), None, threshold)
    return [simd.Veto(votes, required.sum(axis=0))]


class BagEvidence(Evidence):
    """Features with one probability a class: ``logs`` is (features, classes)."""

    is_bag = True
    # What the probabilities are of.
    meaning: str
    # A value above this counts as 1, and any other as 0; unless it is NaN.
    threshold = math.nan

    def __init__(self, names: Sequence[Any], logs: Array | Weights) -> None:
        super().__init__(names, logs.shape[1])
        self.logs = logs

    def contrast(self, classes: Array) -> Contrast | None:
        """A score is linear in the value, so two values of it give the line."""
        at_zero = self._at(0, classes)
        at_one = self._at(1 if math.isnan(self.threshold) else math.inf, classes)
        if not (np.isfinite(at_zero).all() and np.isfinite(at_one).all()):
            return None
        return LinearContrast(at_zero, at_one - at_zero, self.threshold)

    def probabilities(self, features: Array | slice) -> Array:
        return np.exp(np.minimum(self.logs[features], 0))

    def parameters(self, features: Array) -> Parameters:
        labels = np.full(len(features), self.meaning, object)
        return Parameters(features, labels, self.probabilities(features))
