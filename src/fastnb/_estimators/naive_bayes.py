"""NaiveBayes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._distributions import columnwise
from fastnb._distributions.priors import effective_log_prior, log_shares
from fastnb._distributions.statistics import Array
from fastnb._estimators.fit import Fit, FittedAttribute, replacement
from fastnb._estimators.mergeable import needs_mergeable, refuse_unmergeable
from fastnb._estimators.model import JOINT, ONE_LABEL, Model
from fastnb._estimators.priors import (
    check_priors_so_far,
    checked_priors,
    class_priors,
    prior_weights,
)
from fastnb._estimators.table_learning import learn
from fastnb._estimators.table_parameters import read_table_parameters
from fastnb._inputs.progress import with_progress
from fastnb._inputs.tables import is_stream, read_table
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Problem, Rows
from fastnb._tables.reading import TableReader, locate_problem, match_columns

if TYPE_CHECKING:
    from fastnb._inspection.description import Part


class NaiveBayes(Model):
    """Naive Bayes for tables as they come, with one distribution a column.

    Strings, booleans, category dtypes and columns of 0 and 1 are categorical. Missing
    values and unseen categories are no evidence. Columns are matched by name.

    Parameters
    ----------
    numeric : {"gaussian", "poisson", "kde", "binned"}, default="gaussian"
        The distribution of the other numbers, dates and durations. "binned" cuts them
        into the intervals that best tell the classes apart.
    distributions : str or dict, optional
        One distribution for all columns, or some by column name: those above,
        "categorical" or "text".
    alpha : float, default=1.0
        Added to each count of a category or word, and to a Poisson's sum. May be 0.
    priors : sequence in the order of ``classes_``, or dict by class, optional
        Scaled to sum to 1. By default, the classes' shares of the data.
    ddof : float, default=0
        A Gaussian's sum of squares is divided by n - ddof. R uses 1.
    bandwidth : {"nrd0", "scott"} or float, default="nrd0"
        The width of a density's kernels: R's rule, SciPy's, or a number.
    adjust : float, default=1.0
        Multiplies the bandwidth.
    learn_weights : bool, default=False
        Weigh each column's log-likelihood so as to minimise out-of-fold log-loss.
        Columns that repeat each other then share one vote.
    calibrate : bool, default=False
        Divide the scores by the temperature that minimises out-of-fold log-loss. It
        changes probabilities, and no label.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
        Assigning ``class_prior_`` changes predictions.
    distributions_ : dict
        The name of each column's distribution.
    weights_ : dict
        Each column's weight, by name: 1 without ``learn_weights``.
    temperature_ : float
        1 without ``calibrate``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    Will we play tennis on a sunny, humid day with a weak wind? The joint probability
    of "no" is 5/15 * 4/5 * 4/5 * 2/5, and of "yes" 10/15 * 2/10 * 4/10 * 6/10.

    >>> import numpy as np
    >>> from fastnb import NaiveBayes
    >>> days = {
    ...     "outlook": ["sunny"] * 2 + ["overcast"] * 4 + ["rain"] * 5 + ["sunny"] * 4,
    ...     "humidity": ["high"] * 4 + ["low"] * 7 + ["high"] * 4,
    ...     "wind": ["weak"] * 6 + ["strong"] * 7 + ["weak"] * 2,
    ... }
    >>> model = NaiveBayes(alpha=0).fit(days, ["yes"] * 10 + ["no"] * 5)
    >>> today = {"outlook": "sunny", "humidity": "high", "wind": "weak"}
    >>> np.exp(model.predict_joint_log_proba([today])).round(4)
    array([[0.0853, 0.032 ]])
    >>> model.predict_one(today)
    'no'
    """

    _unit = "column"

    def __init__(
        self,
        *,
        numeric: str = "gaussian",
        distributions: str | Mapping[Any, str] | None = None,
        alpha: float = 1.0,
        priors: Any = None,
        ddof: float = 0,
        bandwidth: str | float = "nrd0",
        adjust: float = 1.0,
        learn_weights: bool = False,
        calibrate: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.numeric = numeric
        self.distributions = distributions
        self.alpha = alpha
        self.priors = priors
        self.ddof = ddof
        self.bandwidth = bandwidth
        self.adjust = adjust
        self.learn_weights = learn_weights
        self.calibrate = calibrate
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model afresh.

        Parameters
        ----------
        X : table, or iterator of tables
            A pandas, polars or Arrow table, a dict of columns, a list of dicts or a 2-D
            array. An iterator or a record-batch reader is read a batch at a time.
        y : array-like of shape (n_samples,), or the name of a column of ``X``
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> pets = {"kg": [4, None, 22, 30], "pet": ["cat", "cat", "dog", "dog"]}
        >>> NaiveBayes().fit(pets, "pet").distributions_
        {'kg': 'gaussian'}
        """
        settings = self._settings()
        if is_stream(X):
            fit = self._learn_stream(X, y, sample_weight, settings)
        else:
            fit = learn(None, X, y, None, sample_weight, settings, self.n_threads)
        if fit is None or not fit.statistics.class_count.any():
            raise ValueError("X has no rows, or none with a weight above zero.")
        class_priors(settings["priors"], fit.classes)
        if settings["learn_weights"] or settings["calibrate"]:
            from fastnb._estimators.tuning import tuned_on_table

            fit = tuned_on_table(fit, self, X, y, sample_weight)
        return self._adopt(fit)

    def _learn_stream(
        self,
        tables: Iterable[Any],
        y: Any,
        sample_weight: Any,
        settings: dict[str, Any],
    ) -> Fit | None:
        refuse_unmergeable(settings, "Fitting on a stream")
        if not np.isscalar(y) or sample_weight is not None:
            raise ValueError(
                "With a stream of tables, y must be the name of the target column, and "
                "there is no sample_weight. Call partial_fit on each table otherwise."
            )
        fit = None
        for table in with_progress(map(read_table, tables), lambda t: t.n_rows):
            fit = learn(fit, table, y, None, None, settings, self.n_threads)
        return fit

    @needs_mergeable
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from one more table. Any batching gives the model that ``fit`` does.

        Parameters
        ----------
        X : table
        y : array-like of shape (n_samples,), or the name of a column of ``X``
        classes : array-like, optional
            Classes to list before they have rows. Others may arrive at any time.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> model = NaiveBayes().partial_fit([{"sound": "miaow"}], ["cat"])
        >>> model.partial_fit([{"sound": "woof"}], ["dog"]).classes_
        array(['cat', 'dog'], dtype='<U3')
        """
        settings = self._settings()
        self._fit = learn(
            self._fit, X, y, classes, sample_weight, settings, self.n_threads
        )
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of :meth:`predict`; ``y`` may name a column of ``X``.

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> pets = {"kg": [4, 5, 22, 30], "pet": ["cat", "cat", "dog", "dog"]}
        >>> NaiveBayes().fit(pets, "pet").score(pets, "pet")
        1.0
        """
        if np.isscalar(y):
            table = read_table(X)
            X = table.select([name for name in table.names if name != y])
            y = table.select([y]).native(y)
        return super().score(X, y, sample_weight)

    @FittedAttribute
    def class_prior_(self, fit: Fit) -> Array:
        """The probability of each class."""
        priors = prior_weights(fit)
        return priors / priors.sum()

    @class_prior_.assignable
    def _check_prior(self, value: Any) -> Array:
        return checked_priors(replacement("class_prior_", value, self.class_count_))

    @property
    def distributions_(self) -> dict[Any, str]:
        """The name of each column's distribution."""
        fit = self._fitted()
        chosen = columnwise.choose(fit.statistics, fit.settings)
        return dict(zip(fit.statistics.names, chosen, strict=True))

    @property
    def weights_(self) -> dict[Any, float]:
        """The weight on each column's log-likelihood."""
        fit = self._fitted()
        names, learned = fit.statistics.names, fit.column_weights
        weights = [1.0] * len(names) if learned is None else learned.tolist()
        return dict(zip(names, weights, strict=True))

    @FittedAttribute
    def temperature_(self, fit: Fit) -> float:
        """What the scores are divided by; above 1, the model was overconfident."""
        return fit.temperature

    @FittedAttribute
    def n_features_in_(self, fit: Fit) -> int:
        """The number of columns."""
        return len(fit.statistics.names)

    @FittedAttribute
    def feature_names_in_(self, fit: Fit) -> Array:
        """The column names, if they are all strings."""
        if not all(isinstance(name, str) for name in fit.statistics.names):
            raise AttributeError("The model was fitted without feature_names_in_.")
        return np.array(fit.statistics.names, dtype=object)

    def _read_params(self) -> dict[str, Any]:
        return read_table_parameters(self)

    def _check_settings(self, fit: Fit) -> None:
        check_priors_so_far(fit.settings["priors"], fit.classes)

    def _check_mergeable(self, mine: Fit, theirs: Fit) -> None:
        super()._check_mergeable(mine, theirs)
        refuse_unmergeable(mine.settings, "merge")

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        groups = _reader(fit).groups
        terms = [
            term for group in groups for term in group.terms(self.n_threads, whole)
        ]
        log_prior = log_shares(self.class_prior_)
        log_prior = effective_log_prior(log_prior, fit.statistics.class_count)
        return simd.Scorer(self.classes_, log_prior, terms, log_prior, fit.temperature)

    def _joint_scorer(self, fit: Fit) -> simd.Scorer:
        if not any(type(g) is columnwise.Poisson for g in _reader(fit).groups):
            return self._scorer(fit)
        return fit.derive("joint", lambda fit: self._build_scorer(fit, whole=True))

    def _run(self, X: Any, output: int) -> Any:
        fit = self._fit or self._fitted()
        reader = fit.derived.get("reader") or _reader(fit)
        if output == JOINT:
            scorer = self._joint_scorer(fit)
        else:
            scorer = fit.scorer or self._scorer(fit)
        if output >= ONE_LABEL:
            X = [X] if type(X) is dict else reader.as_batch(X)
        try:
            if views := reader.quick_views(X):
                return scorer.run(views, output, self.n_threads)
            return self._run_batches(X, output, scorer, reader)
        except BadValuesError as error:
            negative = error.problem == Problem.NEGATIVE
            names = [
                name
                for name, chosen in self.distributions_.items()
                if chosen == "poisson" or not (negative or chosen == "text")
            ]
            raise locate_problem(
                error, match_columns(X, fit.statistics), names
            ) from None

    def _run_batches(
        self, X: Any, output: int, scorer: simd.Scorer, reader: TableReader
    ) -> Any:
        table = match_columns(X, reader.statistics)
        if views := reader.whole_views(table):
            return scorer.run(views, output, self.n_threads)
        for rows, batch in table.batches():
            part = scorer.run(
                reader.views(batch, self.n_threads), output, self.n_threads
            )
            if batch is table:
                return part
            if not rows.start:
                result = np.empty((table.n_rows, *part.shape[1:]), part.dtype)
            result[rows] = part
        return result

    def _read(self, X: Any, fit: Fit) -> tuple[Rows, ...]:
        return _reader(fit).views(match_columns(X, fit.statistics), self.n_threads)

    def _read_one(self, x: Any, fit: Fit) -> tuple[Rows, ...]:
        reader, batch = _reader(fit), _reader(fit).as_batch(x)
        return reader.quick_views(batch) or self._read(batch, fit)

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.columns import table_part

        return list(map(table_part, _reader(fit).groups))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _reader(fit: Fit) -> TableReader:
    return fit.derive(
        "reader",
        lambda fit: TableReader(
            fit.statistics,
            columnwise.group(fit.statistics, fit.settings, fit.column_weights),
        ),
    )
