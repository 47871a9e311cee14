"""How a model holds its ``Fit``, safely among threads.

Updates take turns on a lock, and each ends in one ``Edits.commit``. Readers take no
lock. As with a sequence lock, one that finds afterwards that its fit has been outdated
reads again, and this time holds the lock. A reader that cannot start again, such as
``save``, borrows the fit, and an update then copies what it would have changed.
"""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, ClassVar, Self, TypeVar

from fastnb._base.costs import plain_costs
from fastnb._base.fit import Fit
from fastnb._base.parameters import Settings
from fastnb._base.protocol import Classifier
from fastnb._base.stored import Stored
from fastnb._kernels.edits import Edits

Result = TypeVar("Result")


class _Locks(dict[int, Any]):
    """A lock for each process, since a forked child may inherit one that is held."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


class Stateful(Stored[Fit], Classifier):
    """Holds the fit, and changes it all at once."""

    # The record of the model's parameters.
    _settings_type: ClassVar[type[Settings]]
    _fixed_classes: ClassVar[bool]
    _transient = "_fit", "_locks"
    _locks: _Locks
    # For a subclass whose constructor, written for scikit-learn, does not set it.
    n_threads: int | None = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        object.__setattr__(self, "_locks", _Locks())  # a subclass may skip __init__
        return self

    @abstractmethod
    def _check_settings(self, fit: Fit) -> None:
        """Refuse settings that do not suit the fit's classes and columns."""

    def _lock(self) -> RLock:
        locks, process = self._locks, os.getpid()
        return locks.get(process) or locks.setdefault(process, RLock())

    def _commit(
        self, old: Fit | None, new: Fit | None, edits: Edits | None = None
    ) -> None:
        """Make the edits and replace the fit, as one step. Hold the lock for this."""
        if self._fit is not old:  # this thread came back in, as from a signal handler
            raise RuntimeError("The model was updated in the middle of an update.")
        (edits or Edits(True)).commit(self, old, new)

    def _adopt(self, fit: Fit) -> Self:
        """Become the model that ``fit`` describes."""
        self._check_settings(fit)
        with self._lock():
            self._commit(self._fit, fit)
        return self

    def _assign(self, name: str, change: Callable[[Fit], Fit]) -> None:
        """Assign a fitted attribute. ``change`` makes the new fit from the old."""
        with self._lock():
            old = self._fitted(f" Until then, {name} cannot be assigned.")
            self._commit(old, change(old))

    def _consistently(self, read: Callable[[Fit], Result]) -> Result:
        """Return what ``read`` makes of the model before or after any update."""
        fit = self._fit or self._fitted()
        try:
            result = read(fit)
            if not fit.outdated:
                return result
        except Exception:
            if not fit.outdated:
                raise
        with self._lock():
            return read(self._fitted())

    def _lend(self, borrower: object) -> Fit:
        with self._lock():
            fit = self._fitted()
            fit.borrowers.add(borrower)
        return fit

    @contextmanager
    def _borrowed(self) -> Iterator[Fit]:
        """Yield a fit that stays as it is. Updates meanwhile work on a copy."""
        fit = self._lend(borrower := object())
        try:
            yield fit
        finally:
            fit.borrowers.discard(borrower)

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> Fit:
        """Return the fit that has these stored fields."""
        settings: Any = cls._settings_type.of(cls._public(**stored["settings"]))
        return Fit(**stored | {"settings": settings})

    @classmethod
    def _loaded(cls, parameters: dict[str, Any], stored: dict[str, Any]) -> Self:
        assigned = stored.pop("assigned")
        model = cls(**parameters)._adopt(cls._restored(stored))
        for name, value in assigned.items():
            if not hasattr(getattr(cls, name), "check"):
                raise ValueError(f"{name} is not a fitted attribute")
            setattr(model, name, value)
        model._prepare()
        return model

    def _prepare(self) -> None:
        """Build now what the first prediction would."""

    def _parameters_to_save(self) -> dict[str, Any]:
        parameters = super()._parameters_to_save()
        priors: Any = parameters.get("priors")
        # NaiveBayes and TextNB read a pandas series by label; GaussianNB by position.
        if hasattr(priors, "keys") and not self._fixed_classes:
            parameters["priors"] = dict(priors)
        if "costs" in parameters:
            parameters["costs"] = plain_costs(parameters["costs"])
        return parameters

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if type(state.get("costs")) is dict:  # skops cannot write keys that are tuples
            state["_cost_items"] = list(state.pop("costs").items())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_cost_items" in (state := dict(state)):
            state["costs"] = dict(state.pop("_cost_items"))
        super().__setstate__({"_locks": _Locks()} | state)
