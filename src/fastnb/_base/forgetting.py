"""Taking evidence away again: some rows' in full, or a share of all."""

from __future__ import annotations

from numbers import Real
from typing import Any, Self

import numpy as np

from fastnb._base.classes import find_classes
from fastnb._base.fit import Fit
from fastnb._base.learning import Increment, Learner, if_mergeable
from fastnb._kernels.edits import Edits
from fastnb._statistics.protocol import Change, Positions
from fastnb._statistics.rounding import NotLearnedError, decay_factors, lowered
from fastnb._statistics.unmerging import SwampedError


class Forgetter(Learner):
    def _column_name(self, fit: Fit, column: int) -> str | None:
        """Return what to call one of the statistics' columns in a message."""
        return None

    def _check_remainder(
        self, old: Fit, new: Fit, less: Increment, at: Positions
    ) -> None:
        """Raise ``NotLearnedError`` if no rows could have given what is left."""

    @if_mergeable
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Undo learning some rows, whether in ``fit`` or in ``partial_fit``.

        A word, category or class that is left with nothing is gone. A class stays if
        ``priors`` or ``costs`` need it, or if one of scikit-learn's five models was
        told it by ``partial_fit``. A model that forgets all its rows is unfitted again.

        Parameters
        ----------
        X, y : as they were learned
        sample_weight : array-like of shape (n_samples,), optional
            As it was learned, times every factor of :meth:`decay` since.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If the model cannot have learned these rows. It is then unchanged.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["win cash", "see you", "my pin"], [1, 0, 1])
        >>> model.forget(["my pin"], [1]).get_feature_names_out().tolist()
        ['cash', 'see', 'win', 'you']
        """
        settings = self._settings_to_update(known := self._fitted())
        less = self._summarise_input(X, y, sample_weight, settings, known)[0]
        if less is None or not np.count_nonzero(less.statistics.class_count):
            return self
        with self._lock():
            if (old := self._fitted()) is not known:  # another thread has had its turn
                self._check_unchanged(old, settings)
            try:
                self._unlearn(old, less, settings)
            except (NotLearnedError, SwampedError) as error:
                raise self._refusal(old, error) from None
        return self

    def _unlearn(self, old: Fit, less: Increment, settings: Any) -> None:
        new, batch, labels = self._resumed(old, settings), less.statistics, less.classes
        if new.columns is not less.columns and new.columns != less.columns:
            raise NotLearnedError(what="these columns")
        if not batch.class_count.all():  # a row of no weight was never learned
            weighty = batch.class_count.nonzero()[0]
            batch, labels = batch.kept(weighty), labels[weighty]
        if (codes := find_classes(new, labels)) is None:
            unknown = {*labels.tolist()} - {*old.classes.tolist()}
            raise NotLearnedError(what=f"the class {unknown.pop()!r}")
        at, before = Positions(codes, less.touched), new.statistics.class_count
        after = lowered(before, batch.class_count, codes)
        is_emptied = (after == 0) & (before > 0)
        # Dropping a class reads the statistics, so they must be complete at once.
        edits = Edits(not (old.borrowers or is_emptied.any()))
        new.statistics = new.statistics.removed(batch, at, edits)
        self._check_remainder(old, new, less._replace(statistics=batch), at)
        if not after.any():
            self._commit(old, None)
            return
        if not edits.in_place:
            new.borrowers = set()
        if is_emptied.any():
            self._check_settings(new := _without_classes(new, is_emptied))
            self._commit(old, new)
        else:
            self._move_on(old, new, edits, Change(batch, less.touched, removes=True))

    def _refusal(self, fit: Fit, error: NotLearnedError | SwampedError) -> ValueError:
        column = None if error.column is None else self._column_name(fit, error.column)
        if isinstance(error, SwampedError):
            return ValueError(
                f"Cannot forget these rows: their values in {column} are so large that "
                "the spread of the other rows was lost in rounding. Fit again without "
                "them. The model is unchanged."
            )
        what = " in ".join(filter(None, [error.what, column])) or "their rows"
        if error.code is not None:
            what += f" for the class {fit.classes.tolist()[error.code]!r}"
        return ValueError(
            "Cannot forget rows that the model cannot have learned: nothing in it "
            f"matches {what}. Give the rows, labels and weights that it learned, with "
            "the weights multiplied by any decay since. The model is unchanged."
        )

    @if_mergeable
    def decay(self, factor: float) -> Self:
        """Multiply the weight of every row so far, so that later rows count for more.

        However often it is repeated, no class or count vanishes. ``min_df`` and
        ``max_df`` go on counting documents, whatever their weights.

        Parameters
        ----------
        factor : float
            Above 0, and at most 1.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["win cash", "see you"], ["spam", "ham"])
        >>> model.decay(0.5).partial_fit(["cash back"], ["ham"]).class_count_
        array([1.5, 0.5])
        """
        if isinstance(factor, bool) or not (
            isinstance(factor, Real) and 0 < float(factor) <= 1
        ):
            raise ValueError(f"factor must be above 0 and at most 1, not {factor!r}.")
        with self._lock():
            settings = self._settings_to_update(old := self._fitted())
            new = self._resumed(old, settings)
            factors = decay_factors(new.statistics.class_count, float(factor))
            new.statistics = new.statistics.scaled(factors)
            self._move_on(old, new, Edits(True), Change(factors=factors))
        return self


def _without_classes(fit: Fit, is_emptied: Any) -> Fit:
    """Drop the classes that have lost their last rows, unless the user named them."""
    left, stay = np.flatnonzero(~is_emptied), np.flatnonzero(~is_emptied | _named(fit))
    statistics = fit.statistics.kept(left)
    if len(left) < len(stay):  # with nothing of theirs, not even rounding
        statistics = statistics.spread(stay.searchsorted(left), len(stay))
    names = fit.former_names and [fit.former_names[code] for code in stay.tolist()]
    return fit.changed(
        classes=fit.classes[stay], statistics=statistics, former_names=names
    )


def _named(fit: Fit) -> Any:
    """Say which classes ``partial_fit`` was told, or ``priors`` or ``costs`` need."""
    priors, costs = fit.settings.given_priors, getattr(fit.settings, "costs", None)
    if fit.declared or isinstance(priors, np.ndarray) or isinstance(costs, np.ndarray):
        return True
    named, labels = (
        {name for pair in costs or () for name in pair},
        fit.classes.tolist(),
    )
    pairs = zip(labels, fit.former_names or labels, strict=True)
    return np.array([not named.isdisjoint(names) for names in pairs])
