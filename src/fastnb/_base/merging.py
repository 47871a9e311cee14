"""``merge``, which adds up the statistics of two fitted models."""

from __future__ import annotations

from typing import Self

import numpy as np

from fastnb._base.classes import find_classes
from fastnb._base.fit import Fit
from fastnb._base.learning import Increment, Learner
from fastnb._base.priors import awaits_classes, given_priors
from fastnb._inputs.spellings import warn_of_twin_labels
from fastnb._statistics.protocol import COPYING
from fastnb._typing import Array


class Merger(Learner):
    """Learns from another model, as from a batch of rows."""

    def merge(self, other: Self) -> Self:
        """Return the model that fitting on the data of both would give.

        Parameters
        ----------
        other : a fitted model of the same class, parameters and columns
            It may have seen other classes, categories or words. Neither model changes.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> first = MultinomialNB().fit([[2, 0]], ["a"])
        >>> second = MultinomialNB().fit([[0, 2]], ["b"])
        >>> first.merge(second).predict_proba([[1, 0]])
        array([[0.75, 0.25]])
        """
        if type(other) is not type(self):
            raise TypeError(
                f"Cannot merge a {type(self).__name__} with a {type(other).__name__}."
            )
        merged = self._blank()
        with self._borrowed() as mine, other._borrowed() as theirs:
            if name := mine.settings.difference(theirs.settings):
                first, second = (getattr(f.settings, name) for f in (mine, theirs))
                raise ValueError(
                    f"Cannot merge models fitted with different {name}: {first!r} and "
                    f"{second!r}."
                )
            mine.settings.refuse_parts(mine.settings, "merge")
            fit, theirs = (self._resumed(f, mine.settings) for f in (mine, theirs))
            find_classes(theirs, theirs.classes)  # raises if two have one name
            at = self._learn(fit, Increment.of(theirs), COPYING)
        fit.assigned, fit.declared = {}, mine.declared or theirs.declared
        warn_of_twin_labels(fit.classes, mine.classes)
        _inherit_priors(fit, theirs, at.classes)
        return merged._adopt(fit)


def _inherit_priors(merged: Fit, other: Fit, at: Array | None) -> None:
    """Let the classes of ``other``, now ``at`` these places, keep their priors."""
    places = np.arange(len(other.classes)) if at is None else at
    if other.former_names is not None:
        labels = merged.classes.tolist()
        names = list(merged.former_names or labels)
        for place, name in zip(places.tolist(), other.former_names, strict=True):
            if names[place] == labels[place]:
                names[place] = name
        merged.former_names = names
    if merged.former_names is None or awaits_classes(other):
        return
    mine, theirs = given_priors(merged), given_priors(other)
    if (
        mine is not None
        and theirs is not None
        and not np.array_equal(mine[places], theirs)
    ):
        raise ValueError(
            "Cannot merge models whose classes_ were renamed so that one class has two "
            "priors. Merge first, and rename afterwards."
        )
