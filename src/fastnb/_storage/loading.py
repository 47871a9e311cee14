"""Builds a model from its file."""

from __future__ import annotations

import os
import re
from typing import Any


def load(path: Any) -> Any:
    """Return the model that ``model.save(path)`` wrote. No code in the file is run.

    Parameters
    ----------
    path : str, path or any binary stream
        A stream is read to its end; from its start, if it is at its end already.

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

    name = "the file" if hasattr(path, "read") else repr(os.fspath(path))
    try:
        return read_model(path)
    # All that Python and NumPy raise for a value of the wrong type or size.
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        re.error,
    ) as error:
        reason = str(error).rstrip(".")
        raise ValueError(f"Cannot load a model from {name}: {reason}.") from error
