"""The base of every model, with the methods that show what it has learned."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._base.attributes import FittedAttribute, read_only
from fastnb._base.fit import Fit
from fastnb._base.forgetting import Forgetter
from fastnb._base.freezing import Freezer
from fastnb._base.merging import Merger
from fastnb._base.views import Pieces
from fastnb._inputs.frames import offers
from fastnb._kernels.problems import BadValuesError
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._inspection.description import Description, Part
    from fastnb._inspection.explanation import Explanation
    from fastnb._inspection.tables import ConditionalTables, Summary, TopFeatures

# A notebook shows a model unasked, so above this many cells it ranks no columns.
_MOST_RANKED_CELLS = 1 << 21


class Model(Forgetter, Merger, Freezer):
    """A whole model. A family of models subclasses it and fills in its hooks."""

    # What to call one of the model's columns.
    _unit = "feature"

    @abstractmethod
    def _parts(self, fit: Fit) -> list[Part]:
        """Return the evidence for each of the views that the scorer reads."""

    @abstractmethod
    def _n_columns(self, fit: Fit) -> int:
        """Return how many columns or words the model has."""

    @property
    def classes_(self) -> Array:
        """The labels, sorted. Assign to rename them: each keeps its place and prior."""
        return read_only(self._fitted().classes)

    @classes_.setter
    def classes_(self, value: Any) -> None:
        def renamed(fit: Fit) -> Fit:
            names = np.array(value)
            if names.shape != fit.classes.shape:
                raise ValueError(f"classes_ must have shape {fit.classes.shape}.")
            if len(set(names.tolist())) < len(names):
                raise ValueError(
                    f"classes_ must be distinct, not {names}. To join classes, fit on "
                    "labels that are joined."
                )
            former_names = fit.former_names or fit.classes.tolist()
            return fit.changed(classes=names, former_names=former_names)

        self._assign("classes_", renamed)

    @FittedAttribute
    def class_count_(self, fit: Fit) -> Array:
        """The weight of the training rows in each class."""
        return fit.statistics.class_count

    def _is_one_sample(self, X: Any) -> bool:
        """Say whether ``X`` is for ``predict_one``, rather than for ``predict``."""
        if isinstance(X, Mapping):
            return not any(np.ndim(value) for value in X.values())
        if isinstance(X, list | tuple):
            return bool(X) and (X[0] is None or np.isscalar(X[0]))
        return getattr(X, "ndim", 2) == 1 and not getattr(X.dtype, "names", None)

    def _typed(self, X: Any, one: bool, fit: Fit, column: int, rows: Array) -> Array:
        """Return some cells as they are in ``X``, if the scorer reads them as codes."""
        raise TypeError("This model reads no codes.")

    def _describe(self, fit: Fit, parts: list[Part]) -> Description:
        from fastnb._inspection.description import Description

        logs = self._effective_prior(fit)
        shares = np.exp(logs - logs.max())
        shares /= shares.sum()
        class_count, n_columns = fit.statistics.class_count, self._n_columns(fit)
        return Description(
            read_only(fit.classes), class_count, shares, self._unit, n_columns, parts
        )

    def _description_of(self, fit: Fit) -> Description:
        return fit.derive("description", lambda f: self._describe(f, self._parts(f)))

    def _description(self) -> Description:
        return self._consistently(self._description_of)

    def explain(self, X: Any, against: Any = None, *, label: Any = None) -> Explanation:
        """Say what each column or word adds to the odds of a class.

        Parameters
        ----------
        X : samples as for ``predict``, or one as for ``predict_one``
        against : a class, or one for each sample, optional
            The class to compare with. By default, the most probable of the others.
        label : a class, or one for each sample, optional
            The class to explain. By default, the predicted one. With one class, every
            sample's contributions point the same way.

        Returns
        -------
        Explanation
            It prints as tables and has a ``plot``. Each row's ``prior`` and
            ``contributions`` sum to its ``log_odds``.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["win cash", "see you"], ["spam", "ham"])
        >>> model.explain("win, win you")  # each word doubles or halves the odds
        Row 0, spam against ham: log-odds 0.693, probability 0.667
        feature  value  contribution
        (prior)                0.000
        win      2             1.386
        you      1            -0.693
        """
        from fastnb._inspection.explanation import Explanation
        from fastnb._inspection.ledgers import split_log_odds

        X = list(X) if isinstance(X, Iterator) else X
        one = self._is_one_sample(X)
        index = _index_of(X, one)

        def explained(fit: Fit) -> Explanation:
            fit = self._recent(X, one) or fit
            model, scorer = self._description_of(fit), self._scorer(fit)
            try:
                views = self._read_one(X, fit) if one else self._read(X, fit)
                whole = views.whole() if isinstance(views, Pieces) else views
                split = split_log_odds(
                    model, scorer, whole, label, against, self.n_threads
                )
            except BadValuesError as error:
                raise self._named_error(error, X, one, fit) from None
            return Explanation(model, *split, index, partial(self._typed, X, one, fit))

        return self._consistently(explained)

    def top_features(self, n: int = 10) -> TopFeatures:
        """Return the columns or words that most mark each class.

        Parameters
        ----------
        n : int, default=10
            The most for each class.

        Returns
        -------
        mapping from class to table
            The ``score`` of a ``feature`` is how far its distribution in the class is
            from that in all classes. Its ``value`` is the most telling one.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["win win cash", "see you"], ["spam", "ham"])
        >>> model.top_features(2)["spam"]["feature"]
        array(['win', 'cash'], dtype=object)
        """
        from fastnb._inspection.tables import TopFeatures

        return TopFeatures(self._description(), n)

    @property
    def feature_importances_(self) -> Array:
        """Each column's mutual information with the class, as a share of their sum."""
        return self._description().column_importances()

    def tables(self, columns: Any = None) -> ConditionalTables:
        """Return the priors, and each column's distribution in each class.

        Parameters
        ----------
        columns : name or list of names, optional
            By default, all.

        Returns
        -------
        mapping from column name to table
            It has ``priors`` too, and ``to_pandas()``.

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> pets = {"kg": [3, 5, 20, 30], "pet": ["cat", "cat", "dog", "dog"]}
        >>> NaiveBayes().fit(pets, "pet").tables()["kg"]
        kg (gaussian)
        parameter  cat  dog
        mean         4   25
        sd           1    5
        """
        from fastnb._inspection.tables import ConditionalTables

        return ConditionalTables(self._description(), columns)

    def summary(self) -> Summary:
        """Return the model's size, its priors and its most informative columns.

        Examples
        --------
        >>> from fastnb import GaussianNB
        >>> model = GaussianNB().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
        >>> print(str(model.summary()).splitlines()[1])
        4 rows, 2 classes, 1 feature (gaussian)
        """
        from fastnb._inspection.tables import Summary

        return Summary(repr(self), self._description())

    def plot(
        self,
        columns: Any = None,
        *,
        classes: Any = None,
        n: int | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw each class's distribution: curves for numbers, and bars for the rest.

        Parameters
        ----------
        columns : name or list of names, optional
            By default, the most informative. Each gets a panel, except that words and
            counts share one.
        classes : list of classes, optional
            By default, the ten largest.
        n : int, optional
            How many columns to choose: by default 12 words or counts, or else one for
            each of the given axes, or else 9.
        ax : matplotlib axes, or an array of them, optional

        Returns
        -------
        ``ax`` if given; otherwise the new axes, in an array if there are several.

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> pets = {"kg": [3, 5, 20, 30], "pet": ["cat", "cat", "dog", "dog"]}
        >>> NaiveBayes().fit(pets, "pet").plot("kg").get_ylabel()
        'density'
        """
        from fastnb._inspection.drawing import draw_model

        return draw_model(self._description(), columns, classes, n, ax)

    def _repr_html_(self) -> str:
        from fastnb._inspection.tables import Summary, Unfitted

        if (fit := self._fit) is None:
            return Unfitted(repr(self), self.get_params(deep=False))._repr_html_()
        if len(fit.classes) * self._n_columns(fit) > _MOST_RANKED_CELLS:
            return Summary(repr(self), self._describe(fit, []))._repr_html_()
        return self.summary()._repr_html_()


def _index_of(X: Any, one: bool) -> Array | None:
    """Return a pandas object's row labels, unless they are just the positions."""
    if not offers(X, "iloc"):
        return None
    if one:
        return None if X.name is None else np.fromiter([X.name], object)
    index = X.index.to_numpy(copy=True)
    is_plain = index.dtype.kind == "i" and (index == np.arange(len(index))).all()
    return None if is_plain else index
