"""A fitted model as inspection sees it, and how much each of its columns tells."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastnb._distributions.column import Distribution
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.grid_evidence import GridEvidence
from fastnb._inputs.frames import as_objects
from fastnb._typing import Array


@dataclass(eq=False)
class Part:
    """Some evidence, and where it stands among the model's columns."""

    evidence: Evidence
    # Each feature's column; the words of a table's text column share one.
    columns: Array
    # How many values a training row had in each column, on average.
    values_per_row: Array
    # If learned, the weight on each feature's log-likelihood.
    weights: Array | None = None
    # For terms that come after the model's columns, such as pairs: what each reads.
    sources: dict[int, list[int]] = field(default_factory=dict)

    @classmethod
    def whole(cls, evidence: Evidence) -> Part:
        return cls(evidence, np.arange(len(evidence.names)), np.ones(1))

    @classmethod
    def of(cls, group: Distribution, positions: Iterator[int]) -> Part:
        """Describe a group of a table's columns. Extra terms take new ``positions``."""
        evidence, rows = group.evidence(), group.statistics.class_count.sum()
        if isinstance(evidence, GridEvidence):
            part = cls(evidence, np.zeros(len(evidence.grids), np.intp), np.ones(1))
            for at, grid in enumerate(evidence.grids):
                if evidence.is_column[at]:
                    part.columns[at] = grid.columns[0]
                else:
                    part.columns[at] = position = next(positions)
                    part.sources[position] = grid.columns
            return part
        part = cls(evidence, group.columns, group.counted() / rows)
        if group.weights is not None:  # the words of a text column share one
            part.weights = np.broadcast_to(group.weights, len(evidence.names))
        return part

    def placed(self) -> tuple[Array | slice, Array]:
        """Return the features that are among the model's columns, and where."""
        return slice(None), self.columns

    @property
    def is_one_column(self) -> bool:
        return self.evidence.owner is not None

    def per_row(self) -> Array:
        """Return how much each feature counts in a training row."""
        per_row = np.broadcast_to(self.values_per_row, len(self.evidence.names))
        return per_row if self.weights is None else per_row * self.weights

    def names(self, features: Array) -> Array:
        """Return names that tell a table's words from its columns."""
        names, owner = self.evidence.names[features], self.evidence.owner
        return (
            as_objects([f"{owner}: {n}" for n in names])
            if self.is_one_column
            else names
        )


@dataclass(eq=False)
class UnplacedPart(Part):
    """Words that are sorted into columns only if somebody asks for them all.

    ``features`` gives the words that count, in the order of the model's columns.
    """

    features: Callable[[], Array] = field(kw_only=True)

    def placed(self) -> tuple[Array | slice, Array]:
        features = self.features()
        return features, np.arange(len(features))


class ModelColumn(NamedTuple):
    """One of a model's columns. Unless it is text, it is one feature."""

    name: Any
    part: Part
    features: Array


@dataclass(eq=False)
class Description:
    """The classes, and the parts in the order of the scorer's views."""

    classes: Array
    class_count: Array
    # The class prior as the model applies it; it sums to 1.
    shares: Array
    # What one of the model's columns is called: a column, a feature or a word.
    unit: str
    n_columns: int
    # Empty for the summary of a large model, since they are as large as it is.
    parts: list[Part]

    @property
    def n_terms(self) -> int:
        """The columns, and the terms that follow them."""
        return self.n_columns + sum(len(part.sources) for part in self.parts)

    @cached_property
    def names(self) -> Array:
        names = np.empty(self.n_terms, object)
        for part in self.parts:
            own, (features, columns) = part.evidence, part.placed()
            names[columns] = (
                as_objects([own.owner]) if part.is_one_column else own.names[features]
            )
        return names

    @cached_property
    def _places(self) -> Array:
        """For each column, the number of its part and its index there."""
        places = np.empty((self.n_terms, 2), np.intp)
        for number, part in enumerate(self.parts):
            places[part.columns, 0] = number
            places[part.columns, 1] = np.arange(len(part.columns))
        return places

    @cached_property
    def positions(self) -> dict[Any, int]:
        return {name: position for position, name in enumerate(self.names)}

    def column(self, position: int) -> ModelColumn:
        number, feature = self._places[position]
        part = self.parts[number]
        features = (
            np.arange(len(part.evidence.names)) if part.is_one_column else [feature]
        )
        return ModelColumn(self.names[position], part, np.asarray(features))

    def features(self, positions: Array) -> Array:
        """Return the index of each of these columns in its part."""
        return self._places[positions, 1]

    def find(self, names: Any) -> Array:
        """Return the positions of one or more columns, by name or else position."""
        found = []
        for name in as_list(names, self.positions):
            if name in self.positions:
                found.append(self.positions[name])
            elif isinstance(name, Integral) and 0 <= int(name) < self.n_columns:
                found.append(int(name))
            else:
                raise ValueError(
                    f"The model has no {self.unit} {name!r}. The first of its "
                    f"{self.n_columns} are {self.names[:10].tolist()}."
                )
        return np.array(found, np.intp)

    @cached_property
    def labels(self) -> list[Any]:
        """The classes, as ``predict_one`` returns them."""
        dated = self.classes.dtype.kind in "Mm"
        return list(self.classes) if dated else self.classes.tolist()

    def codes(self, labels: Iterable[Any]) -> Array:
        """Return the positions of some classes."""
        known = {label: code for code, label in enumerate(self.labels)}
        try:
            return np.array([known[label] for label in labels], np.intp)
        except KeyError as error:
            raise ValueError(
                f"The model has no class {error}. Its classes are {self.labels[:30]}."
            ) from None

    def among(self, codes: Array) -> Description:
        """Return one that ranks columns by how well they tell these classes apart."""
        shares = np.zeros(len(self.shares))
        shares[codes] = self.shares[codes]
        if not 1 < np.count_nonzero(shares) < np.count_nonzero(self.shares):
            return self
        return replace(self, shares=shares / shares.sum())

    def divergences(self, part: Part, n: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield features, classes and their divergences in a training row.

        The three broadcast together. A cell that is not among its class's ``n`` best
        may be left out.
        """
        evidence, per_row = part.evidence, part.per_row()
        classes, features = np.arange(len(self.classes)), np.arange(len(per_row))
        blocks: Iterable[Any] = evidence.blocks()
        if evidence.listed:
            whole = evidence.listed.leading_columns(self.shares, n)
            is_whole = np.isin(features, whole, kind="table")
            for columns, codes, found in evidence.listed.entries(self.shares):
                yield columns, codes, found * per_row[columns] * ~is_whole[columns]
            blocks = (whole[block] for block in evidence.blocks(len(whole)))
        for block in blocks:
            found = evidence.divergence(block, self.shares)
            yield features[block, None], classes, found * per_row[block, None]

    @cached_property
    def information(self) -> dict[Part, Array]:
        """For each part, its features' mutual information with the class, in nats."""
        return {
            part: self._information(part.evidence) * abs(part.per_row())
            for part in self.parts
        }

    def _information(self, evidence: Evidence) -> Array:
        if evidence.listed:
            return evidence.listed.information(self.shares)
        found = np.zeros(len(evidence.names))
        for block in evidence.blocks():
            divergence = evidence.divergence(block, self.shares)
            found[block] = np.einsum("jk,k->j", abs(divergence), self.shares)
        return found

    @cached_property
    def importances(self) -> Array:
        """Each column's share of the information in all of them."""
        found, shares = np.zeros(self.n_terms), self.shares[self.shares > 0]
        entropy = -(shares * np.log(shares)).sum()
        for part, own in self.information.items():
            # Many words repeat each other, and can tell no more than the class itself.
            found[part.columns] = min(own.sum(), entropy) if part.is_one_column else own
        return found / (found.sum() or 1)

    def column_importances(self) -> Array:
        """Return the importances, with each further term's shared among its columns."""
        found = self.importances[: self.n_columns].copy()
        for part in self.parts:
            for position, columns in part.sources.items():
                found[columns] += self.importances[position] / len(columns)
        return found


def as_list(values: Any, known: Any = ()) -> list[Any]:
    """Return several names as a list, or one name as a list of one."""
    one = isinstance(values, str | bytes) or not np.iterable(values)
    return (
        [values] if one or (type(values) is tuple and values in known) else list(values)
    )


def largest(scores: Array, count: int) -> Array:
    """Return the positions of the highest scores, highest first; ties keep order."""
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    candidates = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


def read_count(n: Any) -> int:
    if not isinstance(n, Integral) or int(n) < 1:
        raise ValueError(f"n must be a whole number, at least 1, not {n!r}.")
    return int(n)
