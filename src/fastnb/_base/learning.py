"""The one way that a model learns, for ``fit``, ``partial_fit``, streams and ``merge``.

Rows are first summarised apart from the model, with no lock held. ``_learn`` then works
out the sum, and one commit makes it the model's.
"""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar, cast

import numpy as np

from fastnb._base.classes import (
    admit,
    find_classes,
    unknown_labels,
)
from fastnb._base.costs import check_costs
from fastnb._base.fit import Fit
from fastnb._base.parameters import is_same
from fastnb._base.priors import awaits_classes, check_class_settings, given_priors
from fastnb._base.state import Stateful
from fastnb._inputs.labels import encode_labels
from fastnb._inputs.spellings import warn_of_twin_labels
from fastnb._inputs.weights import NO_WEIGHT
from fastnb._kernels.edits import Edits
from fastnb._kernels.jobs import count_threads
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.small import total
from fastnb._statistics.protocol import EVERYWHERE, Change, Grouping, Positions
from fastnb._typing import Array

Method = TypeVar("Method", bound=Callable[..., Any])
# For each item in ``Fit.carried``: a function that returns it as it is after an update,
# or None to drop it.
Followers: TypeAlias = dict[Any, Callable[[], Any] | None]


class Batch(NamedTuple):
    """Training rows that have been read: the family's view of them, and the labels."""

    data: Any
    classes: Array
    codes: Array
    weights: Array | None


class Increment(NamedTuple):
    """The statistics of some rows, for their own classes."""

    classes: Array
    statistics: Any
    # As ``Fit.columns``.
    columns: Any = None
    # If the statistics are of only some of the model's columns, which.
    touched: Array | None = None
    # As ``Fit.refinement``, which only a fit of all the rows at once can have.
    refinement: Any = None

    @classmethod
    def of(cls, fit: Fit) -> Increment:
        return cls(fit.classes, fit.statistics, fit.columns)


class _IfMergeable:
    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, model: Learner | None, owner: type | None = None) -> Any:
        if model is not None and not model._noted_settings():
            model._settings_type.refuse_parts(model, self.method.__name__)
        return self.method.__get__(model, owner)


def if_mergeable(method: Method) -> Method:
    """Hide a method from a model whose parameters need the whole training set."""
    return cast("Method", _IfMergeable(method))


class Learner(Stateful):
    """A family says how its rows are read, and what it keeps of them."""

    # The one difference of policy. As in scikit-learn, the matrix models must be told
    # all their classes by the first ``partial_fit``; the others take new ones any time.
    _fixed_classes: ClassVar[bool] = False
    # What to call the rows in a message.
    _samples: ClassVar[str] = "sample(s)"

    @abstractmethod
    def _read_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch | None:
        """Read training rows that are all in memory; None if there are none."""

    def _read_stream(
        self, X: Any, y: Any, sample_weight: Any
    ) -> Iterator[Batch] | None:
        """Return the batches of ``X``, not yet read, if it is a stream."""
        return None

    def _in_memory(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows and labels in a form that can be read more than once."""
        return X, y

    @abstractmethod
    def _summarise(
        self, batch: Batch, grouping: Grouping, settings: Any, known: Fit | None
    ) -> Increment:
        """Return a batch's statistics, with its columns read as those ``known`` are."""

    @abstractmethod
    def _folds(self, batch: Batch) -> Any:
        """Return the batch as ``FoldData``, for cross-validation."""

    def _check_values(self, fit: Fit, at: Positions, more: Increment | None) -> None:
        """Refuse statistics, plus any ``more`` at these places, that make no sense."""

    def _review(self, fit: Fit, batch: Batch | None) -> None:
        """Warn if a model's first rows may not have been read as they were meant."""

    def _blank(self, **changes: Any) -> Self:
        """Return an unfitted model like this one, but for some parameters."""
        return type(self)(**copy.deepcopy(self.get_params(deep=False)) | changes)

    def _fit_part(self, X: Any, y: Any) -> Self:
        """Fit on some rows, leaving it to the caller to review the merged whole."""
        settings = self._settings()
        more = self._summarise_input(X, y, None, settings, None)[0]
        return self._adopt(self._started(more, settings))

    def _completed(self, fit: Fit, batch: Batch | None) -> Fit:
        """Finish a ``fit``, given its one batch unless it was of a stream."""
        return fit

    def _resumed(self, fit: Fit, settings: Any) -> Fit:
        """Return the fit that learning goes on from, without assigned attributes."""
        former_names, priors = fit.former_names, settings.given_priors
        if former_names and isinstance(priors, dict):
            labels = fit.classes.tolist()
            is_new = not is_same(priors, fit.settings.given_priors)
            former_names = labels if is_new and {*labels} <= {*priors} else former_names
        new = Fit(fit.classes, fit.statistics, settings, fit.columns, {}, former_names)
        new.borrowers, new.declared = fit.borrowers, fit.declared
        if "places" in fit.derived:
            new.derived["places"] = fit.derived["places"]
        return new

    def _follow(self, old: Fit, new: Fit, change: Change) -> Followers:
        """Look at an update before it is committed, to hand on what ``old`` carried.

        After the commit, each function gives that item for ``new``.
        """
        return {}

    def _settings(self) -> Any:
        if self.n_threads is not None:
            count_threads(self.n_threads)
        return self._settings_type.of(self)

    def _noted_settings(self) -> Any:
        """Return the fit's settings, if no parameter has changed since an update."""
        fit = self._fit
        return fit.settings if fit and fit.settings.are_of(self) else None

    def _settings_to_update(self, known: Fit | None) -> Any:
        """Return the settings, if the ``known`` fit can go on learning with them."""
        if (settings := self._noted_settings()) is None:
            settings = self._settings()
            if known and not settings.needing_all_rows(settings):
                settings.note(self)
        if known:
            self._check_unchanged(known, settings)
        return settings

    def _check_settings(self, fit: Fit) -> None:
        if self._fixed_classes or not awaits_classes(fit):
            given_priors(fit)
            if isinstance(getattr(fit.settings, "costs", None), np.ndarray):
                check_costs(fit)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model afresh.

        Parameters
        ----------
        X : matrix, table or documents
            The model's class says which forms it takes. ``NaiveBayes`` and ``TextNB``
            also take an iterator, which they read a batch at a time.
        y : array-like of shape (n_samples,)
            For ``NaiveBayes``, it may be the name of a column of ``X``.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts. A row of weight 0 is ignored.

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import GaussianNB
        >>> GaussianNB().fit([[0], [1], [2], [3]], [0, 0, 1, 1]).theta_
        array([[0.5],
               [2.5]])
        """
        settings = self._settings()
        more, batch = self._summarise_input(X, y, sample_weight, settings, None)
        fit = self._started(more, settings)
        check_class_settings(fit)
        self._review(fit, batch)
        fit = self._completed(fit, batch)
        with self._lock():
            self._commit(self._fit, fit)
        return self

    @if_mergeable
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from more rows. Any batching gives the model that ``fit`` does.

        Parameters
        ----------
        X, y, sample_weight : as for :meth:`fit`
        classes : array-like of shape (n_classes,), optional
            Labels to list in ``classes_`` before they occur. scikit-learn's five
            classes need them all on the first call; the others take new ones any time.

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().partial_fit([[2, 0]], [0], classes=[0, 1])
        >>> model.partial_fit([[0, 2]], [1]).class_count_
        array([1., 1.])
        """
        settings = self._settings_to_update(known := self._fit)
        declared = self._read_declared(classes, known)
        more, batch = self._summarise_input(X, y, sample_weight, settings, known)
        with self._lock():
            if (old := self._fit) is None:
                # Another thread has forgotten all, and the summary may lack columns.
                if known and self._fixed_classes:
                    return Learner.partial_fit(self, X, y, classes, sample_weight)
                if more or self._fixed_classes:
                    self._review(fit := self._started(more, settings, declared), batch)
                    self._commit(None, fit)
            elif more or declared is not None:
                if old is not known:  # another thread has had its turn
                    self._check_unchanged(old, settings)
                self._update(old, more, settings, declared)
        return self

    def _read_declared(self, classes: Any, known: Fit | None) -> Array | None:
        """Return the sorted ``classes`` of ``partial_fit``, if it has any."""
        return None if classes is None else encode_labels(classes, self.n_threads)[0]

    def _check_unchanged(self, old: Fit, settings: Any) -> None:
        if settings is not old.settings and (name := settings.conflict(old.settings)):
            raise ValueError(
                f"{name} has changed since the model was fitted with {name}="
                f"{getattr(old.settings, name)!r}, so it cannot go on learning. Call "
                "fit to start afresh."
            )

    def _summarise_input(
        self, X: Any, y: Any, sample_weight: Any, settings: Any, known: Fit | None
    ) -> tuple[Increment | None, Batch | None]:
        """Return the statistics of the rows, and their batch if they are no stream."""

        def summarise(batch: Batch, known: Fit | None) -> Increment:
            labels = batch.codes, len(batch.classes), batch.weights
            grouping = Grouping(*labels, self.n_threads)
            return self._summarise(batch, grouping, settings, known)

        try:
            if (stream := self._read_stream(X, y, sample_weight)) is None:
                batch = self._read_batch(X, y, sample_weight)
                return batch and summarise(batch, known), batch
            settings.refuse_parts(settings, "Fitting on a stream")
            so_far = None
            for batch in stream:
                more = summarise(batch, so_far or known)
                if so_far is None:
                    so_far = Fit(more.classes, more.statistics, settings, more.columns)
                else:
                    self._learn(so_far, more, edits := Edits(True))
                    edits.commit()
                if known is None:  # fail now, and not after hours of reading
                    self._check_settings(so_far)
            return Increment.of(so_far) if so_far else None, None
        except BadValuesError as error:
            raise error.naming(self) from None

    def _started(
        self, more: Increment | None, settings: Any, declared: Array | None = None
    ) -> Fit:
        """Return the fit of a model's first rows."""
        if more is None:
            raise ValueError(
                f"X has no rows. Found 0 {self._samples}, while a minimum of 1 is "
                "required."
            )
        if not np.count_nonzero(more.statistics.class_count):
            raise ValueError(NO_WEIGHT)
        fit = Fit(more.classes, more.statistics, settings, more.columns)
        fit.refinement = more.refinement
        if declared is not None:
            admit(fit, declared)
            fit.declared = self._fixed_classes
            if len(fit.classes) == len(declared):
                fit.classes = declared  # to keep their dtype, not the batch's
            elif self._fixed_classes:
                raise unknown_labels(more.classes, declared)
        self._check_settings(fit)
        self._check_values(fit, EVERYWHERE, None)
        warn_of_twin_labels(fit.classes)
        return fit

    def _learn(self, fit: Fit, more: Increment, edits: Edits) -> Positions:
        """Add ``more`` to a fit that no model holds yet, and return where it went.

        The sum is complete only once the edits are committed.
        """
        if fit.columns is not more.columns and fit.columns != more.columns:
            difference = fit.columns.difference(more.columns)
            raise ValueError(
                f"Cannot merge models with different columns: {difference}."
            )
        at = Positions(admit(fit, more.classes), more.touched)
        self._check_values(fit, at, more)
        try:
            fit.statistics = fit.statistics.added(more.statistics, at, edits)
        except BadValuesError as error:
            raise error.naming(self) from None
        fit.borrowers = set()
        return at

    def _update(
        self, old: Fit, more: Increment | None, settings: Any, declared: Array | None
    ) -> None:
        new, edits = self._resumed(old, settings), Edits(not old.borrowers)
        if declared is not None:
            admit(new, declared)
        if more:
            if total(more.statistics.class_count):
                self._learn(new, more, edits)
            else:  # as in fit, a row of no weight only lists its class
                admit(new, more.classes)
                more = None
        moved = None
        if new.classes is not old.classes:
            if self._fixed_classes:
                raise unknown_labels(new.classes, old.classes)
            warn_of_twin_labels(new.classes, old.classes)
            moved = find_classes(new, old.classes)
        change = Change(more and more.statistics, more and more.touched, moved)
        self._move_on(old, new, edits, change)

    def _move_on(self, old: Fit, new: Fit, edits: Edits, change: Change) -> None:
        """Commit an update, and hand on what scoring from the counts needs."""
        self._check_settings(new)
        new.is_updated = True
        following = self._follow(old, new, change) if old.carried else {}
        self._commit(old, new, edits)
        # The update is made. Without this, the next prediction just takes longer.
        with suppress(MemoryError):
            for name, finish in following.items():
                if finish and (item := finish()) is not None:
                    new.carried[name] = item
