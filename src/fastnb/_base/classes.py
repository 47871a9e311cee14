"""Where a batch's classes go among a model's, which may have been renamed."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._inputs.labels import unite_classes
from fastnb._typing import Array


def find_classes(fit: Fit, classes: Array) -> Array | None:
    """Return the positions of these classes in the fit, or None if any is new."""
    places = fit.derived.get("places") or fit.derive("places", _places)
    found = [places.get(label) for label in classes.tolist()]
    if None not in found:
        return np.array(found, np.intp)
    if classes.dtype.kind not in "Mm":
        return None
    # Dates in two units are equal as arrays, but not as Python objects.
    both, own, at = unite_classes(fit.classes, classes)
    return own.argsort()[at] if len(both) == len(own) else None


def _places(fit: Fit) -> dict[Any, int]:
    places = {label: code for code, label in enumerate(fit.classes.tolist())}
    if len(places) < len(fit.classes):
        raise ValueError(
            "Two of this model's classes_ have one name, so it cannot tell which a "
            "label means. Assign distinct names."
        )
    return places


def admit(fit: Fit, classes: Array) -> Array | None:
    """Make room for any new classes; return all their positions, or None for all.

    The classes stay sorted. If they were renamed out of order, new ones go last.
    """
    if (at := find_classes(fit, classes)) is None:
        both, own, at = unite_classes(fit.classes, classes)
        if (own[1:] < own[:-1]).any():
            order = np.concatenate([own, np.setdiff1d(at, own)])
            both, own, at = both[order], np.arange(len(own)), order.argsort()[at]
        fit.statistics = fit.statistics.spread(own, len(both))
        if fit.former_names is not None:
            former = dict(zip(own.tolist(), fit.former_names, strict=True))
            fit.former_names = [former.get(*each) for each in enumerate(both.tolist())]
        fit.classes = both
        fit.derived.pop("places")
    in_order = len(at) == len(fit.classes) and at.tolist() == list(range(len(at)))
    return None if in_order else at


def unknown_labels(labels: Array, classes: Array) -> ValueError:
    known = set(classes.tolist())
    unknown = labels[[label not in known for label in labels.tolist()]]
    return ValueError(
        f"The target label(s) {unknown} in y do not exist in the initial classes "
        f"{classes}"
    )
