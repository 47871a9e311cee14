"""A model's fit, to and from a tree of plain values and arrays that has a version."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._storage.kinds import Count, Loading, require
from fastnb._storage.migrations import STEPS
from fastnb._storage.schema import MODELS, VERSION


def write_state(cls: type, fit: Any) -> dict[str, Any]:
    """Return the tree. Its arrays are read-only views of the fit's own."""
    name = cls.__name__
    heading = {"format": "fastnb", "version": VERSION, "model": name}
    return heading | {"state": MODELS[name].write(fit)}


@np.errstate(all="ignore")  # a sum that overflows fails its check
def read_state(tree: Any, trusted: bool) -> dict[str, Any]:
    """Return the fields of the fit. Unless it is ``trusted``, check every value.

    A pickle is trusted: it could run any code, and must never be refused for rounding.
    """
    ours = type(tree) is dict and tree.get("format") == "fastnb"
    require(ours, "it is not a fastnb model file")
    version = Count(least=1).read(tree.get("version"), Loading())
    require(
        version <= VERSION,
        f"it has format version {version}, and this fastnb reads up to {VERSION}. "
        "Install a newer fastnb",
    )
    require(tree.get("model") in list(MODELS), "it holds an unknown kind of model")
    name, state = tree["model"], tree["state"]
    for step in STEPS[version - 1 :]:
        state = step(name, state)
    return MODELS[name].read(state, Loading(trusted))
