"""Builds a model from its file."""

from __future__ import annotations

import contextlib
import os
from typing import Any

import numpy as np

from fastnb._estimators.fit import Fit, FittedAttribute


def load(path: Any) -> Any:
    """Return the model that ``model.save(path)`` wrote. No code in the file is run.

    Parameters
    ----------
    path : str, path or seekable binary file

    Returns
    -------
    A model that predicts the same bits as the saved one, and can go on learning.

    Raises
    ------
    ValueError
        If the file is cut, corrupt, inconsistent or of a newer format.

    Examples
    --------
    >>> import io, fastnb
    >>> file = io.BytesIO()
    >>> fastnb.MultinomialNB(alpha=0.5).fit([[2, 0], [0, 2]], ["a", "b"]).save(file)
    >>> fastnb.load(file)
    MultinomialNB(alpha=0.5)
    """
    from fastnb._storage.model_file import read_model

    with contextlib.ExitStack() as stack:
        name = "the file" if hasattr(path, "read") else repr(os.fspath(path))
        file = path if hasattr(path, "read") else stack.enter_context(open(path, "rb"))
        try:
            return _build(read_model(file))
        # All that Python and NumPy raise for a value of the wrong type or size.
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            ArithmeticError,
            RecursionError,
        ) as error:
            reason = str(error).rstrip(".")
            raise ValueError(f"Cannot load a model from {name}: {reason}.") from error


@np.errstate(all="ignore")
def _build(document: dict[str, Any]) -> Any:
    """Make the model, passing settings and assignments through its own checks."""
    import fastnb

    cls, state = getattr(fastnb, document["model"]), document["state"]
    assigned, settings = state.pop("assigned"), cls(**state["settings"])._read_params()
    fit = Fit(**state | {"settings": settings})
    model = cls(**document["parameters"])._adopt(fit)
    for name, value in assigned.items():
        if not isinstance(getattr(cls, name), FittedAttribute):
            raise ValueError(f"{name} is not a fitted attribute")
        setattr(model, name, value)
    priors = settings.get("priors")
    # With more priors than classes so far, a model can learn but not yet predict.
    if not isinstance(priors, np.ndarray) or len(priors) <= len(fit.classes):
        model._scorer(model._fit)
    return model
