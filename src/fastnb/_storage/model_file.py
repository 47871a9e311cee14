"""The model file: the stored state and the parameters, in an archive."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._kernels.jobs import count_threads
from fastnb._storage.archive import read_tree, write_tree
from fastnb._storage.classes import CLASSES
from fastnb._storage.kinds import Loading, require
from fastnb._storage.state import read_state, write_state
from fastnb._storage.values import BY_NAME

_FIELDS = {"format", "version", "model", "parameters", "state"}


def write_model(cls: Any, parameters: dict[str, Any], fit: Any, target: Any) -> None:
    if cls is not cls._public:
        raise TypeError(
            "A model file holds no code, so it cannot hold the subclass "
            f"{cls.__name__}. Use pickle for it."
        )
    tree = write_state(cls, fit) | {"parameters": BY_NAME.write(parameters)}
    try:  # never replace a good file with one that would be refused
        _checked(tree)
    except ValueError as error:
        raise ValueError(f"Cannot save this {cls.__name__}: {error}") from None
    write_tree(tree, target)


def _checked(tree: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the fields of the fit, and the parameters."""
    state = read_state(tree, trusted=False)
    require(tree.keys() == _FIELDS, "some of its fields are missing or unknown")
    parameters = BY_NAME.read(tree["parameters"], Loading())
    count_threads(parameters.get("n_threads"))
    return state, parameters


@np.errstate(all="ignore")
def read_model(source: Any) -> Any:
    tree = read_tree(source)
    state, parameters = _checked(tree)
    # A parameter that an older release lacked takes its value from the fit.
    return CLASSES[tree["model"]]._loaded(state["settings"] | parameters, state)
