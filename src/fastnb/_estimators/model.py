"""What every fastnb model does once it is fitted: predict, score and merge."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._estimators.fit import Fit, FittedAttribute
from fastnb._estimators.inspectable import Inspectable
from fastnb._inputs.labels import check_lengths, encode_labels, unite_classes
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.jobs import count_threads
from fastnb._kernels.problems import BadValuesError

if TYPE_CHECKING:
    from fastnb._kernels.rows import Rows

LABELS, PROBA, LOG_PROBA, JOINT = simd.LABELS, simd.PROBA, simd.LOG_PROBA, simd.JOINT
ONE_LABEL, ONE_PROBA = simd.ONE_LABEL, simd.ONE_PROBA


class Model(Inspectable):
    """The base of every model. A subclass fits, reads input and builds a scorer."""

    # For a subclass whose constructor, written for scikit-learn, does not set it.
    n_threads: int | None = None
    _fit: Fit | None = None

    def _read_params(self) -> dict[str, Any]:
        """Return the parameters but ``n_threads``, checked and copied."""
        raise NotImplementedError

    def _check_settings(self, fit: Fit) -> None:
        """Refuse settings that do not suit the fit's classes and columns."""

    def _read(self, X: Any, fit: Fit) -> Rows | tuple[Rows, ...]:
        """Return the view of ``X`` that the scorer's terms read, or one for each."""
        raise NotImplementedError

    def _read_one(self, x: Any, fit: Fit) -> Rows | tuple[Rows, ...]:
        """As ``_read``, for one sample."""
        raise NotImplementedError

    def _build_scorer(self, fit: Fit) -> simd.Scorer:
        """Return the scorer; it may leave out terms that all classes share."""
        raise NotImplementedError

    def _joint_scorer(self, fit: Fit) -> simd.Scorer:
        """Return a scorer that leaves nothing out."""
        return self._scorer(fit)

    def _statistics(self, fit: Fit) -> Any:
        """Return the statistics that further learning starts from."""
        return fit.statistics

    def _settings(self) -> dict[str, Any]:
        count_threads(self.n_threads)
        return self._read_params()

    def _adopt(self, fit: Fit) -> Self:
        """Become the model that ``fit`` describes."""
        self._check_settings(fit)
        self._fit = fit
        return self

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise self._not_fitted()
        return self._fit

    def _fitted_for(self, name: str) -> Fit:
        """As ``_fitted``, for the assignment of an attribute."""
        if self._fit is None:
            raise self._not_fitted(f" Until then, {name} cannot be assigned.")
        return self._fit

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __copy__(self) -> Self:
        # partial_fit updates statistics in place, so two models cannot share them.
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _fit=copy.deepcopy(self._fit))
        return twin

    @FittedAttribute
    def classes_(self, fit: Fit) -> Array:
        """The labels, sorted. Assign to rename them."""
        return fit.classes

    @classes_.assignable
    def _rename_classes(self, value: Any) -> Array:
        names = np.array(value)
        if names.shape != self.classes_.shape:
            raise ValueError(f"classes_ must have shape {self.classes_.shape}.")
        return names

    @FittedAttribute
    def class_count_(self, fit: Fit) -> Array:
        """The weight of the training rows in each class."""
        return fit.statistics.class_count

    def _scorer(self, fit: Fit) -> simd.Scorer:
        if fit.scorer is None:
            fit.scorer = self._build_scorer(fit)
        return fit.scorer

    def _run(self, X: Any, output: int) -> Any:
        fit = self._fit or self._fitted()
        try:
            if output >= ONE_LABEL:
                views = self._read_one(X, fit)
            else:
                views = self._read(X, fit)
            if output == JOINT:
                scorer = self._joint_scorer(fit)
            else:
                scorer = fit.scorer or self._scorer(fit)
            return scorer.run(views, output, self.n_threads)
        except BadValuesError as error:
            raise error.naming(self) from None

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each sample; the first, in a tie.

        Parameters
        ----------
        X : samples, in any form that ``fit`` takes

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict([[1, 0], [1, 3]])
        array(['a', 'b'], dtype='<U1')
        """
        return self._run(X, LABELS)

    def predict_proba(self, X: Any) -> Array:
        """Return each sample's probability of each class.

        Parameters
        ----------
        X : samples, in any form that ``fit`` takes

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``. Each row is finite and sums to 1.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_proba([[1, 0]])
        array([[0.75, 0.25]])
        """
        return self._run(X, PROBA)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log of :meth:`predict_proba`, computed without underflow.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_log_proba([[1000, 0]]).round()
        array([[    0., -1099.]])
        """
        return self._run(X, LOG_PROBA)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return log P(x, y) for each sample and class, before normalising.

        Examples
        --------
        >>> import numpy as np
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> np.exp(model.predict_joint_log_proba([[1, 0]]))
        array([[0.375, 0.125]])
        """
        return self._run(X, JOINT)

    def predict_one(self, x: Any) -> Any:
        """Return the most probable class of one sample.

        Parameters
        ----------
        x : 1-D row, dict by column name, or for text a string

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_one([1, 0])
        'a'
        """
        return self._run(x, ONE_LABEL)

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """Return one sample's probabilities, by class.

        Parameters
        ----------
        x : 1-D row, dict by column name, or for text a string

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_proba_one([1, 1])
        {'a': 0.5, 'b': 0.5}
        """
        return self._run(x, ONE_PROBA)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of :meth:`predict`.

        Parameters
        ----------
        X : samples, in any form that ``fit`` takes
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.score([[1, 0], [0, 1]], ["a", "a"])
        0.5
        """
        # Codes compare quickly whatever the labels are.
        given, given_codes = encode_labels(y, self.n_threads)
        found, found_codes = encode_labels(self.predict(X), self.n_threads)
        check_lengths(len(found_codes), len(given_codes))
        _, given_at, found_at = unite_classes(given, found)
        correct = given_at.take(given_codes) == found_at.take(found_codes)
        weights = read_weights(sample_weight, len(correct))
        if weights is None:
            return int(np.count_nonzero(correct)) / len(correct)
        return float(np.average(correct, weights=weights))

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
        mine, theirs = self._fitted(), other._fitted()
        self._check_mergeable(mine, theirs)
        classes, at, other_at = unite_classes(self.classes_, other.classes_)
        # Priors go by position, and two classes cannot be spread to one place.
        if any((np.diff(places) <= 0).any() for places in (at, other_at)):
            raise ValueError(
                "Cannot merge a model whose classes_ were renamed out of order, or to "
                "the same name. Merge first, and rename afterwards."
            )
        statistics = (
            self._statistics(mine)
            .spread(at, len(classes))
            .plus(other._statistics(theirs).spread(other_at, len(classes)))
        )
        merged = type(self)(**copy.deepcopy(self.get_params(deep=False)))
        return merged._adopt(Fit(classes, statistics, mine.settings, mine.columns))

    def save(self, path: Any) -> None:
        """Write the fitted model to one file, which :func:`fastnb.load` reads.

        The file holds no code, and every later release of fastnb opens it.

        Parameters
        ----------
        path : str, path or binary file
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

        write_model(type(self), self.get_params(deep=False), self._fitted(), path)

    def _check_mergeable(self, mine: Fit, theirs: Fit) -> None:
        for name, value in mine.settings.items():
            if not _same(value, theirs.settings[name]):
                raise ValueError(
                    f"Cannot merge models fitted with different {name}: "
                    f"{value!r} and {theirs.settings[name]!r}."
                )


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    # A min_df of 1 is a count, and one of 1.0 a share.
    return first == second and isinstance(first, int) == isinstance(second, int)
