"""What ``explain``, ``tables`` and ``plot`` need to know of a fitted distribution."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastnb._inputs.frames import as_objects
from fastnb._kernels.contrast import Contrast
from fastnb._typing import Array

# Features times classes in one step of a pass over a model, to bound its scratch.
BLOCK_CELLS = 1 << 16
# A feature is "stiff" if a zero scores beyond this. Subtracting such a score from a
# sum would cancel the digits that matter, so it is never put into the sum.
_STIFF = 1e4


class Parameters(NamedTuple):
    """The lines of conditional tables: whose each is, its label, a value a class."""

    features: Array
    labels: Array
    values: Array


class Zeros(NamedTuple):
    """By class, the log-likelihood of zeros in all the features but the stiff ones."""

    total: Array
    is_stiff: Array


class LazyNames(Sequence[Any]):
    """Stands for an array of names, and spells only those that are asked for."""

    def __init__(self, spell: Callable[[int], Any], count: int) -> None:
        self._spell, self._count = spell, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Array:  # type: ignore[override]
        places = range(self._count)[index] if type(index) is slice else index.tolist()
        return as_objects([self._spell(at % self._count) for at in places])

    def __reduce__(self) -> tuple[Any, ...]:
        return as_objects, (self[:],)


class Evidence(ABC):
    """The fitted distributions of some features. It smooths nothing itself.

    A feature is a column or a word. Methods take its index among these features.
    """

    # The distribution's name, and what the labels and values of ``parameters`` are.
    kind: str
    label_heading = "parameter"
    # Whether a value of 0 says nothing.
    ignores_zeros = False
    # Whether the scorer reads codes, which do not tell what an unseen value was.
    hides_values = False
    # Whether features are so slight that they are shown together, as words are.
    is_bag = False
    # Features times classes times this is the size of ``divergence``'s scratch.
    scratch = 1
    # For the words of a table's text column, that column's name.
    owner: Any = None
    # For counts that are stored as lists, a ``ListedDivergence``.
    listed: Any = None

    def __init__(self, names: Sequence[Any], n_classes: int) -> None:
        self.names: Any = names if isinstance(names, LazyNames) else as_objects(names)
        self.n_classes = n_classes

    @abstractmethod
    def log_likelihood(self, features: Array, values: Array, classes: Array) -> Array:
        """Return log P(value | class), less anything that all classes share.

        The three arrays broadcast together. This is what the scorer adds for a cell.
        """

    @abstractmethod
    def divergence(self, block: slice, shares: Array) -> Array:
        """Return, as (features, classes), how far each class is from all together.

        It is Kullback and Leibler's divergence. In a bag, it is negated where the class
        has less of the feature.
        """

    def contrast(self, classes: Array) -> Contrast | None:
        """Return ``log_likelihood`` for these classes as a kernel, if there is one."""
        return None

    def _at(self, value: float, classes: Array) -> Array:
        """Return the (classes, features) log-likelihoods of one value."""
        features = np.arange(len(self.names))
        return self.log_likelihood(features, np.full(1, value), classes[:, None])

    def trait(self, feature: int, code: int, shares: Array) -> Any:
        """Return the value that is most telling of a class."""
        return "present"

    def shown(self, features: Array, values: Array) -> Array:
        """Return the values that the scorer read, as their owner would write them."""
        return as_objects(values.tolist())

    def unnamed(self, features: Array, values: Array) -> Array:
        """If it ``hides_values``, say which cells were missing or unseen."""
        return np.zeros(values.shape, bool)

    @abstractmethod
    def parameters(self, features: Array) -> Parameters:
        """Return the lines of these features' conditional tables."""

    def view_of(self, view: Any) -> Any:
        """From what the scorer reads, return a view that has a column a feature."""
        return view

    def kind_of(self, feature: int) -> str:
        return self.kind

    def title(self, feature: int) -> str:
        """Return what a feature's table holds."""
        return self.kind

    def blocks(self, n_features: int | None = None) -> Iterator[slice]:
        n_features = len(self.names) if n_features is None else n_features
        step = max(BLOCK_CELLS // (self.n_classes * self.scratch), 1)
        for start in range(0, n_features, step):
            yield slice(start, min(start + step, n_features))

    @cached_property
    def zeros(self) -> Zeros:
        """What scoring the cells that a sparse row leaves out starts from."""
        total, is_stiff = np.zeros(self.n_classes), np.zeros(len(self.names), bool)
        for block in self.blocks():
            features = np.arange(block.start, block.stop)[:, None]
            scores = self.log_likelihood(features, np.zeros(1), np.arange(len(total)))
            is_stiff[block] = abs(scores).max(axis=1) > _STIFF
            total += scores[~is_stiff[block]].sum(axis=0)
        return Zeros(total, is_stiff)


def unseen(value: Any) -> str:
    """Return how to show a value that training never had."""
    whole = isinstance(value, float) and value.is_integer()
    return f"{int(value) if whole else value} (unseen)"


def times(amounts: Array, logs: Array) -> Array:
    """Multiply as the scorer does: -inf rules a class out, unless the amount is 0."""
    possible = np.isfinite(logs)
    if possible.all():
        return amounts * logs
    product = amounts * np.where(possible, logs, 0)
    return np.where(possible | (amounts == 0), product, -np.inf)


def surprise(probabilities: Array, shares: Array) -> Array:
    """Return each outcome's part of the divergence, negated where it is the rarer.

    Classes are the last axis. The part is p log(p / q) - p + q, where q is the
    probability over all classes; unlike p log(p / q), it is never below 0.
    """
    pooled = np.einsum("...k,k->...", probabilities, shares)[..., None]
    return surprise_given(probabilities, pooled)


def surprise_given(probabilities: Array, pooled: Array) -> Array:
    """As ``surprise``, given the probabilities over all classes."""
    tiny = np.finfo(float).tiny
    gain = probabilities - pooled
    part = np.log((probabilities + tiny) / (pooled + tiny))
    part *= probabilities
    part -= gain
    part[part < 1e-14 * pooled] = 0  # only rounding tells these classes apart
    return np.copysign(part, gain, out=part)
