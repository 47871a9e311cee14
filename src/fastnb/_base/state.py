"""How a model holds its ``Fit``: safe among threads, and the same however it is stored.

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

from fastnb._base.fit import Fit
from fastnb._base.parameters import Settings
from fastnb._base.protocol import Classifier
from fastnb._kernels.edits import Edits

Result = TypeVar("Result")


class _Locks(dict[int, Any]):
    """A lock for each process, since a forked child may inherit one that is held."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


class Stateful(Classifier):
    """Holds the fit, changes it all at once, and stores it."""

    # The record of the model's parameters, and the public class that it is or extends.
    _settings_type: ClassVar[type[Settings]]
    _public: ClassVar[type[Stateful]]
    _fit: Fit | None = None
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

    def _fitted(self, advice: str = "") -> Fit:
        if self._fit is None:
            raise self._not_fitted(advice)
        return self._fit

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def _lock(self) -> RLock:
        locks, process = self._locks, os.getpid()
        return locks.get(process) or locks.setdefault(process, RLock())

    def _commit(self, old: Fit | None, new: Fit, edits: Edits | None = None) -> None:
        """Make the edits and replace the fit, as one step. Hold the lock for this."""
        if self._fit is not old:  # only the thread that holds the lock can do that
            raise RuntimeError("The model was updated in the middle of an update.")
        (edits or Edits(True)).commit(self, old, new)

    def _adopt(self, fit: Fit) -> Self:
        """Become the model that ``fit`` describes."""
        self._check_settings(fit)
        with self._lock():
            self._commit(self._fit, fit)
        return self

    def _assign(self, name: str, change: Callable[[Fit], Fit]) -> None:
        """Assign a fitted attribute, given the fit that it leads to."""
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
        """Yield a fit that no update changes meanwhile, without holding one up."""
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

    def __getstate__(self) -> dict[str, Any]:
        from fastnb._storage.state import write_state

        state = {k: v for k, v in vars(self).items() if k not in ("_fit", "_locks")}
        if self._fit is not None:
            # There is no telling when the arrays have been read, so this loan stays.
            state["_stored"] = write_state(self._public, self._lend("pickle"))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from fastnb._storage.state import read_state

        # One at a time, since a use of vars(self) slows all later calls of methods.
        for name, value in ({"_locks": _Locks()} | state).items():
            if name == "_stored":
                name, value = "_fit", self._restored(read_state(value, trusted=True))
            object.__setattr__(self, name, value)

    def save(self, path: Any) -> None:
        """Write the fitted model to one file, which :func:`fastnb.load` reads.

        The file holds no code, and every later release of fastnb opens it.

        Parameters
        ----------
        path : str, path or any binary stream
            A file already at the path stays whole until the new one is complete.

        Examples
        --------
        >>> import pathlib, tempfile, fastnb
        >>> model = fastnb.MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(pathlib.Path(folder, "model.fnb"))
        ...     fastnb.load(pathlib.Path(folder, "model.fnb")).predict_one([1, 0])
        'a'
        """
        from fastnb._storage.model_file import write_model

        with self._borrowed() as fit:
            write_model(type(self), self.get_params(deep=False), fit, path)
