"""A model's name, parameters and state, to and from a file."""

from __future__ import annotations

from typing import IO, Any

import numpy as np

from fastnb._kernels.jobs import count_threads
from fastnb._storage.archive import read_tree, write_tree
from fastnb._storage.kinds import Choice, Count, Record, require
from fastnb._storage.schema import MODELS, VERSION
from fastnb._storage.values import BY_NAME


def _document(name: str) -> Record:
    return Record(
        format=Choice("fastnb"),
        version=Count(least=1),
        model=Choice(name),
        parameters=BY_NAME,
        state=MODELS[name],
        check=lambda document: count_threads(document["parameters"].get("n_threads")),
    )


def write_model(cls: type, parameters: dict[str, Any], fit: Any, target: Any) -> None:
    name = cls.__name__
    if name not in MODELS or not cls.__module__.startswith("fastnb."):
        raise TypeError(
            f"A model file holds no code, so it cannot hold the subclass {name}. Use "
            "pickle for it."
        )
    if name in ("NaiveBayes", "TextNB") and hasattr(parameters["priors"], "keys"):
        # Only these models read a pandas series by label, not by position.
        parameters = parameters | {"priors": dict(parameters["priors"])}
    heading = {"format": "fastnb", "version": VERSION, "model": name}
    tree = _document(name).write(heading | {"parameters": parameters, "state": fit})
    try:  # never replace a good file with one that would be refused
        _checked(tree)
    except ValueError as error:
        raise ValueError(f"Cannot save this {name}: {error}") from None
    write_tree(tree, target)


def read_model(file: IO[bytes]) -> dict[str, Any]:
    """Return a file's ``model``, ``parameters`` and ``state``, checked."""
    return _checked(read_tree(file))


@np.errstate(all="ignore")  # a sum that overflows fails its check
def _checked(tree: Any) -> dict[str, Any]:
    ours = type(tree) is dict and tree.get("format") == "fastnb"
    require(ours, "it is not a fastnb model file")
    version = Count(least=1).read(tree.get("version"), {})
    require(
        version <= VERSION,
        f"it has format version {version}, and this fastnb reads up to {VERSION}. "
        "Install a newer fastnb",
    )
    require(tree.get("model") in list(MODELS), "it holds an unknown kind of model")
    return _document(tree["model"]).read(tree, {})
