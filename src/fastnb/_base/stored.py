"""The one stored state, which the model file, pickle, ``copy`` and skops all carry."""

from __future__ import annotations

from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Generic, Self, TypeVar

from fastnb._base.protocol import Estimator, parameter_defaults

Learned = TypeVar("Learned")


class Stored(Estimator, Generic[Learned]):
    """An estimator whose ``_fit`` has a record in ``_storage/schema.py``."""

    # The public class that this is or extends.
    _public: ClassVar[Any]
    # The attributes that are not stored as they are.
    _transient: ClassVar[tuple[str, ...]] = ("_fit",)
    _fit: Learned | None = None

    @classmethod
    @abstractmethod
    def _restored(cls, stored: dict[str, Any]) -> Learned:
        """Return the fit that has these stored fields."""

    @classmethod
    @abstractmethod
    def _loaded(cls, parameters: dict[str, Any], stored: dict[str, Any]) -> Self:
        """Make the estimator from a file, passing its fields through its own checks."""

    def _fitted(self, advice: str = "") -> Learned:
        if self._fit is None:
            raise self._not_fitted(advice)
        return self._fit

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def _lend(self, borrower: object) -> Learned:
        """Return a fit that nothing will change."""
        return self._fitted()

    def _borrowed(self) -> AbstractContextManager[Learned]:
        return nullcontext(self._fitted())

    def _parameters_to_save(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    def __getstate__(self) -> dict[str, Any]:
        from fastnb._storage.state import write_state

        state = {k: v for k, v in vars(self).items() if k not in self._transient}
        if self._fit is not None:
            # The pickler reads the arrays later, so the fit stays borrowed for good.
            state["_stored"] = write_state(self._public, self._lend("pickle"))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from fastnb._storage.state import read_state

        # One at a time, since a use of vars(self) slows all later calls of methods.
        for name, value in state.items():
            if name == "_stored":
                name, value = "_fit", self._restored(read_state(value, trusted=True))
            object.__setattr__(self, name, value)
        # A parameter that an older release lacked takes its value from the fit.
        settings = getattr(self._fit, "settings", None)
        for name, default in parameter_defaults(self._public.__init__).items():
            if not hasattr(self, name):
                object.__setattr__(self, name, getattr(settings, name, default))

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
            write_model(type(self), self._parameters_to_save(), fit, path)
