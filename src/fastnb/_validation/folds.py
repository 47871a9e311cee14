"""Labelled data that was read once, for models to be fitted and tested on its rows."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Batch
from fastnb._base.views import Views
from fastnb._statistics.protocol import Grouping
from fastnb._threads import own_threads
from fastnb._typing import Array
from fastnb._validation.splits import Split


class Training(NamedTuple):
    """What one split's training rows give, before any smoothing."""

    # From settings to the state of a model, which serves only to score ``views``.
    fit: Callable[[Any], Fit]
    # From row numbers to what that model's scorer reads.
    views: Callable[[Array], Views]


class FoldData(ABC):
    """Labels and weights. Each family's subclass holds the predictors."""

    # How many columns there are to weigh.
    n_columns = 1
    # Whether rows of weight 0 may be held out, and so must be read.
    scores_weightless = False

    def __init__(self, batch: Batch, n_threads: int | None) -> None:
        _, self.classes, self.codes, self.weights = batch
        self._n_threads = n_threads

    @property
    def n_threads(self) -> int | None:
        """The threads for this fold, which may be one of several at work."""
        return own_threads(self._n_threads)

    @abstractmethod
    def key(self, settings: Any) -> Any:
        """Return a key that is equal for settings that can share a ``Training``."""

    @abstractmethod
    def trainings(
        self, splits: Sequence[Split], model: Any, settings: Any
    ) -> Iterator[Training]:
        """Yield what each split gives the ``model``, which is not changed."""

    def column_scores(self, fit: Fit, rows: Array) -> Iterator[tuple[int, Array]]:
        """Yield each column's position, and its (rows, classes) log-likelihoods."""
        raise TypeError("This model has no columns to weigh.")

    def with_grids(self, fit: Fit, rows: Array) -> Fit:
        """Return the fit with what ``pairs`` and ``refine`` learn from these rows."""
        raise TypeError("This model has no columns to pair.")

    def of_classes(self, present: Array) -> Self:
        """Return the data with only these class codes; other rows must not be used."""
        if len(present) == len(self.classes):
            return self
        own, places = copy.copy(self), np.zeros(len(self.classes), np.int32)
        places[present] = np.arange(len(present))
        own.classes, own.codes = self.classes[present], places[self.codes]
        return own

    def grouping(self, rows: Array) -> Grouping:
        weights = None if self.weights is None else self.weights.take(rows)
        return Grouping(
            self.codes.take(rows), len(self.classes), weights, self.n_threads
        )
