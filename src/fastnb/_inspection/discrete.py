"""The evidence of categories, of counts, and of what is present or absent."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastnb._distributions.categorical import ranges
from fastnb._distributions.statistics import Array
from fastnb._inspection.evidence import (
    Evidence,
    Parameters,
    as_objects,
    surprise,
    times,
)


class CategoryEvidence(Evidence):
    """Takes a (levels, classes) table of logs, with the features' levels end to end.

    ``categories`` gives a feature's labels, with None for a level that is not in use;
    by default they are the codes.
    """

    kind = "categorical"
    label_heading = "category"

    def __init__(
        self,
        names: Sequence[Any],
        table: Array,
        n_levels: Array,
        categories: Callable[[int], list[Any]] | None = None,
    ) -> None:
        super().__init__(names, table.shape[1])
        self.table, self.n_levels, self._categories = table, n_levels, categories
        self.starts = n_levels.cumsum() - n_levels
        self.scratch = math.ceil(n_levels.mean()) or 1
        self._labels: dict[int, Array] = {}

    def levels(self, features: Array, values: Array) -> Array:
        """Return each value's level in its feature, or -1 if it is no evidence."""
        known = (values > -1) & (values < self.n_levels[features])
        return np.where(known, values, -1).astype(np.intp)

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        levels = self.levels(features, values)
        return np.where(
            levels < 0, 0, self.table[self.starts[features] + levels, classes]
        )

    def _probabilities(self, lines: Array | slice) -> Array:
        return np.exp(np.minimum(self.table[lines], 0))

    def divergence(self, block: slice, shares: Array) -> Array:
        starts, n_levels = self.starts[block], self.n_levels[block]
        lines = slice(starts[0], starts[-1] + n_levels[-1])
        parts = abs(surprise(self._probabilities(lines), shares))
        found, filled = np.zeros((len(starts), self.n_classes)), n_levels > 0
        found[filled] = np.add.reduceat(parts, starts[filled] - starts[0])
        return found

    def trait(self, feature: int, code: int, shares: Array) -> Any:
        _, labels, probabilities = self.parameters(np.array([feature]))
        return labels[surprise(probabilities, shares)[:, code].argmax()]

    def _labels_of(self, feature: int) -> Array:
        assert self._categories is not None
        if feature not in self._labels:
            self._labels[feature] = as_objects(self._categories(feature))
        return self._labels[feature]

    def shown(self, features: Array, values: Array) -> Array:
        levels = self.levels(features, values)
        if self._categories is None:
            return np.where(levels < 0, "(unseen)", levels.astype(object))
        labels = (
            None if level < 0 else self._labels_of(feature)[level]
            for feature, level in zip(features.tolist(), levels.tolist(), strict=True)
        )
        return as_objects(["(missing or unseen)" if v is None else v for v in labels])

    def parameters(self, features: Array) -> Parameters:
        n_levels = self.n_levels[features]
        owners, lines = (
            features.repeat(n_levels),
            ranges(self.starts[features], n_levels),
        )
        labels = (lines - self.starts[owners]).astype(object)
        if self._categories is not None:
            labels = np.concatenate([self._labels_of(j) for j in features.tolist()])
            order = self._in_order(owners.tolist(), labels)
            owners, lines, labels = owners[order], lines[order], labels[order]
        return Parameters(owners, labels, self._probabilities(lines))

    def _in_order(self, owners: list[int], labels: Array) -> list[int]:
        """Return the lines in use, each feature's sorted by label."""
        return sorted(
            (at for at, label in enumerate(labels) if label is not None),
            key=lambda at: (owners[at], isinstance(labels[at], str), labels[at]),
        )


class BinaryEvidence(CategoryEvidence):
    """The categories 0 and 1, of columns that are read as numbers."""

    def levels(self, features: Array, values: Array) -> Array:
        return np.where((values == 0) | (values == 1), values, -1).astype(np.intp)


class BagEvidence(Evidence):
    """Features with one probability a class: ``logs`` is (features, classes)."""

    is_bag = True
    # What the probabilities are of.
    meaning: str

    def __init__(self, names: Sequence[Any], logs: Array) -> None:
        super().__init__(names, logs.shape[1])
        self.logs = logs

    def probabilities(self, features: Array | slice) -> Array:
        return np.exp(np.minimum(self.logs[features], 0))

    def parameters(self, features: Array) -> Parameters:
        labels = np.full(len(features), self.meaning, object)
        return Parameters(features, labels, self.probabilities(features))


class MultinomialEvidence(BagEvidence):
    kind = "multinomial"
    meaning = "P(feature | class)"
    ignores_zeros = True

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        return times(values, self.logs[features, classes])

    def divergence(self, block: slice, shares: Array) -> Array:
        return surprise(self.probabilities(block), shares)


class ComplementEvidence(MultinomialEvidence):
    """``logs`` describe all the other classes; ``weights`` are what the scorer uses."""

    kind = "complement"
    meaning = "P(feature | other classes)"

    def __init__(self, names: Sequence[Any], logs: Array, weights: Array) -> None:
        super().__init__(names, logs)
        self.weights = weights

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        return times(values, self.weights[features, classes])

    def divergence(self, block: slice, shares: Array) -> Array:
        # Large classes have small complements, which their shares would overweigh.
        live = shares > 0
        return -super().divergence(block, live / live.sum())


class BernoulliEvidence(BagEvidence):
    """Takes the logs of presence and of absence. A NaN ``threshold`` is none."""

    kind = "bernoulli"
    meaning = "P(present | class)"

    def __init__(
        self, names: Sequence[Any], present: Array, absent: Array, threshold: float
    ) -> None:
        super().__init__(names, present)
        self.absent, self.threshold = absent, threshold

    @np.errstate(over="ignore")
    def _presence(self, values: Array) -> Array:
        if math.isnan(self.threshold):
            return values.astype(float)
        return (values > self.threshold).astype(float)

    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        presence = self._presence(values)
        present, absent = self.logs[features, classes], self.absent[features, classes]
        return times(presence, present) + times(1 - presence, absent)

    def divergence(self, block: slice, shares: Array) -> Array:
        present = self.probabilities(block)
        part = surprise(present, shares)
        return np.copysign(abs(part) + abs(surprise(1 - present, shares)), part)

    def shown(self, features: Array, values: Array) -> Array:
        if math.isnan(self.threshold):
            return super().shown(features, values)
        return as_objects(["absent", "present"])[self._presence(values).astype(np.intp)]
