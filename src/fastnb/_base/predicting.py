"""The one way that a model scores: read the input, run the scorer, check the fit."""

from __future__ import annotations

import sys
from abc import abstractmethod
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.priors import awaits_classes, effective_log_prior
from fastnb._base.state import Stateful
from fastnb._base.views import Pieces, Views
from fastnb._inputs.labels import (
    check_lengths,
    encode_labels,
    rows_in,
    unite_classes,
    warn_of_none_in_common,
)
from fastnb._inputs.weights import NO_WEIGHT, read_weights
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._typing import Array

LABELS, PROBA, LOG_PROBA, JOINT = simd.LABELS, simd.PROBA, simd.LOG_PROBA, simd.JOINT
TOP, ONE_LABEL, ONE_PROBA = simd.TOP, simd.ONE_LABEL, simd.ONE_PROBA
# Scoring from the counts takes as long as tabulating this many weights: for each class
# of each row, and for each call.
_WEIGHTS_A_SCORE, _WEIGHTS_A_CALL = 32, 1 << 13
# A call within the first two limits is free if the table has this many weights, so
# that a small request never waits for a large table to be built.
_FEW_ROWS, _FEW_SCORES, _LARGE_TABLE = 16, 1024, 1 << 18


def _how_many(name: str, count: Any) -> int:
    """Check a number of classes to return."""
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise ValueError(f"{name} must be a positive integer, not {count!r}.")
    return min(int(count), sys.maxsize)


def _charge(twin: Any, n_rows: int) -> bool:
    """Take the cost of a call from a twin's allowance; say whether any is left."""
    n_scores = n_rows * len(twin.classes)
    if n_rows > _FEW_ROWS or n_scores > _FEW_SCORES or twin.allowance < _LARGE_TABLE:
        twin.allowance -= _WEIGHTS_A_SCORE * n_scores + _WEIGHTS_A_CALL
    return twin.allowance > 0


class Predictor(Stateful):
    """A family says how its input is read, and how its scorer is built."""

    @abstractmethod
    def _read(self, X: Any, fit: Fit) -> Views | Pieces:
        """Return what the scorer reads of ``X``."""

    @abstractmethod
    def _read_one(self, x: Any, fit: Fit) -> Views:
        """As ``_read``, for one sample."""

    @abstractmethod
    def _log_prior(self, fit: Fit) -> Array:
        """Return the log prior: as fitted, given or assigned."""

    @abstractmethod
    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        """Return the scorer. Unless ``whole``, it may omit what all classes share."""

    def _named_error(
        self, error: BadValuesError, X: Any, one: bool, fit: Fit
    ) -> Exception:
        """Return what to raise when a kernel has refused ``X``, perhaps one row."""
        return error.naming(self)

    def _table_cost(self, fit: Fit) -> int:
        """Return how many weights the scorer's tables take, if it can do without."""
        return 0

    def _suits_counts(self, X: Any) -> bool:
        """Say whether a scorer that has no tables can read ``X``."""
        return True

    def _recent(self, X: Any, one: bool) -> Fit | None:
        """Return the fit's ``recent`` twin, unless it is time to build tables.

        As in the ski rental problem, that is when scoring from the counts has cost as
        much as the tables would.
        """
        fit = self._fit or self._fitted()
        if not fit.is_updated or fit.scorer is not None or not self._suits_counts(X):
            return None
        if (n_rows := 1 if one else rows_in(X)) is None:
            return None
        twin = fit.recent
        if twin is not None and twin.scorer is not None:
            return twin if _charge(twin, n_rows) else None
        with self._lock():
            if not (fit := self._fitted()).is_updated:
                return None
            twin = fit.recent = fit.recent or fit.twin(self._table_cost(fit))
            if not _charge(twin, n_rows):
                return None
            self._scorer(twin)
        return twin

    def _scorer(self, fit: Fit) -> simd.Scorer:
        if fit.scorer is None:
            fit.scorer = self._build_scorer(fit)
        return fit.scorer

    def _effective_prior(self, fit: Fit) -> Array:
        return effective_log_prior(self._log_prior(fit), fit.statistics.class_count)

    def _run(self, X: Any, output: int, top: int = 0) -> Any:
        """Score ``X``. It does what ``_consistently`` does, inline for speed."""
        fit: Any = self._fit
        if fit is None or fit.scorer is None:
            fit = self._recent(X, output >= ONE_LABEL) or self._ready()
        try:
            views: Any = (
                self._read_one(X, fit) if output >= ONE_LABEL else self._read(X, fit)
            )
            if type(views) is not Pieces:
                scorer = self._joint_scorer(fit) if output == JOINT else fit.scorer
                result = scorer.run(views, output, self.n_threads, top)
                if not fit.outdated:
                    return result
        except Exception as error:
            if not fit.outdated:
                if isinstance(error, BadValuesError):
                    raise self._named_error(
                        error, X, output >= ONE_LABEL, fit
                    ) from None
                raise
            views = None
        if type(views) is Pieces:
            return self._run_pieces(X, output, top)
        with self._lock():
            return self._run(X, output, top)

    def _run_pieces(self, X: Any, output: int, top: int) -> Any:
        """Score long input on a borrowed fit, since a stream cannot be read twice."""
        with self._borrowed() as fit:
            scorer = self._joint_scorer(fit) if output == JOINT else self._scorer(fit)
            try:
                views = self._read(X, fit)
                if isinstance(views, Pieces):
                    return views.score(scorer, output, self.n_threads, top)
                return scorer.run(views, output, self.n_threads, top)
            except BadValuesError as error:
                raise self._named_error(error, X, False, fit) from None

    def _ready(self) -> Fit:
        """Return the fit, with a scorer. One thread builds it while the others wait."""
        self._fitted()
        with self._lock():
            self._scorer(fit := self._fitted())
        return fit

    def _prepare(self) -> None:
        """Build the scorer now, unless the settings are still waiting for classes."""
        if not awaits_classes(self._fitted()):
            self._ready()

    def _joint_scorer(self, fit: Fit) -> simd.Scorer:
        if not self._omits_shared(fit):
            return self._scorer(fit)
        return fit.derive("joint", lambda fit: self._build_scorer(fit, True))

    def _omits_shared(self, fit: Fit) -> bool:
        """Say whether the scorer leaves out terms that are the same for all classes."""
        return False

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each sample; the first, in a tie.

        With ``costs``, it is the class of least expected cost.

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

    def predict_top(self, X: Any, k: int) -> tuple[Array, Array]:
        """Return each sample's ``k`` most probable classes, and their probabilities.

        Unlike :meth:`predict_proba`, it needs no memory for samples times classes.

        Parameters
        ----------
        X : samples, in any form that ``fit`` takes
        k : int
            A model with fewer classes gives all that it has.

        Returns
        -------
        labels : ndarray of shape (n_samples, k)
            Best first; in a tie, in the order of ``classes_``.
        probabilities : ndarray of shape (n_samples, k)
            As from :meth:`predict_proba`, so a row may sum to less than 1.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [1, 1], [0, 2]], ["a", "b", "c"])
        >>> labels, probabilities = model.predict_top([[0, 1]], 2)
        >>> labels.tolist(), probabilities.round(2).tolist()
        ([['c', 'b']], [[0.5, 0.33]])
        """
        return self._run(X, TOP, _how_many("k", k))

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

    def predict_proba_one(self, x: Any, top: int | None = None) -> dict[Any, float]:
        """Return one sample's probabilities, by class.

        Parameters
        ----------
        x : 1-D row, dict by column name, or for text a string
        top : int, optional
            Give only this many classes, best first, as :meth:`predict_top` does.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_proba_one([1, 1])
        {'a': 0.5, 'b': 0.5}
        >>> list(model.predict_proba_one([0, 1], top=1))
        ['b']
        """
        return self._run(x, ONE_PROBA, 0 if top is None else _how_many("top", top))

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
        warn_of_none_in_common(given, self._fitted().classes)
        _, given_at, found_at = unite_classes(given, found)
        correct = given_at.take(given_codes) == found_at.take(found_codes)
        weights = read_weights(sample_weight, len(correct))
        if weights is None:
            return int(np.count_nonzero(correct)) / len(correct)
        if not weights.any():
            raise ValueError(NO_WEIGHT)
        return float(np.average(correct, weights=weights))
