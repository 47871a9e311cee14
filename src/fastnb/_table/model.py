"""NaiveBayes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._base.attributes import FittedAttribute
from fastnb._base.costs import scorer_costs
from fastnb._base.fit import Fit
from fastnb._base.learning import Batch, Followers, Increment
from fastnb._base.model import Model
from fastnb._base.named import count_attribute, names_attribute
from fastnb._base.priors import calibrated, check_class_prior, prior_weights
from fastnb._base.views import Pieces, Views
from fastnb._distributions.registry import DISTRIBUTIONS, choose
from fastnb._inputs.labels import check_lengths, has_no_rows
from fastnb._inputs.progress import with_progress
from fastnb._inputs.tables import is_table_stream, read_table, split_target
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.small import log_shares
from fastnb._statistics.protocol import Change, Grouping, Positions
from fastnb._statistics.rounding import refuse
from fastnb._storage.classes import public
from fastnb._table.fitting import Fitting
from fastnb._table.following import follow_columns, reader_of
from fastnb._table.reading import (
    by_position,
    check_domain,
    locate_problem,
    match_columns,
)
from fastnb._table.review import review, review_addition
from fastnb._table.settings import TableSettings
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._base.frozen import RowLayout
    from fastnb._inspection.description import Part
    from fastnb._validation.folds import FoldData

_MOST_ACCURATE: dict[str, Any] = {
    "numeric": "binned",
    "learn_weights": True,
    "pairs": "auto",
    "missing": "evidence",
    "refine": True,
}


def _renamed(fit: Fit, names: list[str] | None) -> Fit:
    if names is None:  # it keeps them for messages, tables and records
        return fit.changed(statistics=replace(fit.statistics, named=False))
    if len(set(names)) < len(names):
        raise ValueError("feature_names_in_ must be distinct names.")
    return fit.changed(statistics=replace(fit.statistics, names=names, named=True))


@public
class NaiveBayes(Model):
    """Naive Bayes for tables as they come, with one distribution a column.

    Strings, booleans, category dtypes and columns of 0 and 1 are categorical. Missing
    values and unseen categories are no evidence. Columns are matched by name.

    ``X`` is a pandas, polars or Arrow table, a dict of columns, a list of dicts or a
    2-D array. To fit on an iterator of tables or a batch reader, name the target.

    Parameters
    ----------
    numeric : {"gaussian", "lognormal", "poisson", "kde", "binned"}
        The distribution of the other numbers, dates and durations: "gaussian" by
        default. "binned" cuts them into the intervals that best tell classes apart.
    distributions : str or dict, optional
        One distribution for all columns, or some by column name: those above,
        "categorical", "text" or "ignore". An ignored column may be absent later.
    alpha : float, default=1.0
        Added to each count of a category or word, and to a Poisson's sum. May be 0.
    priors : sequence in the order of ``classes_``, dict by class or "uniform", optional
        Scaled to sum to 1. By default, the classes' shares of the data.
    costs : matrix, true class by predicted, or dict by (true, predicted), optional
        ``predict`` then gives the class of least expected cost; probabilities do not
        change. A matrix is in the order of ``classes_``. Mistakes that a dict leaves
        out cost 1.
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
        Divide the evidence by a temperature, and add an intercept for each class, so
        as to minimise out-of-fold log-loss. Labels may change.
    pairs : int or "auto", default=0
        The most pairs of columns that get a table of their own, for what the two say
        together. They are chosen, learned and calibrated on folds of the rows.
    missing : {"ignore", "evidence"}, default="ignore"
        With "evidence", how often a column is missing in each class counts too.
    refine : bool, default=False
        Adjust each column's scores so as to minimise log-loss, and calibrate them.
        Unless ``distributions`` names them, sentences are read as text, ids are
        ignored, and whole numbers may also act as categories.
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
    _settings_type = TableSettings
    # The columns that a formula chose, until a fit holds them.
    _predictors: list[Any] | None = None

    n_features_in_ = count_attribute()
    feature_names_in_ = names_attribute(
        lambda fit: fit.statistics.names if fit.statistics.named else None, _renamed
    )

    def __init__(
        self,
        *,
        numeric: str = "gaussian",
        distributions: str | Mapping[Any, str] | None = None,
        alpha: float = 1.0,
        priors: Any = None,
        costs: Any = None,
        ddof: float = 0,
        bandwidth: str | float = "nrd0",
        adjust: float = 1.0,
        learn_weights: bool = False,
        calibrate: bool = False,
        pairs: int | str = 0,
        missing: str = "ignore",
        refine: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.numeric = numeric
        self.distributions = distributions
        self.alpha = alpha
        self.priors = priors
        self.costs = costs
        self.ddof = ddof
        self.bandwidth = bandwidth
        self.adjust = adjust
        self.learn_weights = learn_weights
        self.calibrate = calibrate
        self.pairs = pairs
        self.missing = missing
        self.refine = refine
        self.n_threads = n_threads

    @classmethod
    def auto(cls, **params: Any) -> Self:
        """Return an unfitted model with the most accurate settings.

        It bins numbers, weighs columns, finds pairs, takes missing values as evidence
        and refines its tables. It needs all the rows at once.

        Parameters
        ----------
        **params
            Any of the class's parameters. They override those settings.

        Examples
        --------
        Neither switch says anything alone, but together they decide.

        >>> from fastnb import NaiveBayes
        >>> stairs = {"top": ["up", "down"] * 50, "foot": ["up"] * 50 + ["down"] * 50}
        >>> lit = [top == foot for top, foot in zip(*stairs.values())]
        >>> model = NaiveBayes.auto().fit(stairs, lit)
        >>> model.score(stairs, lit), list(model.tables())
        (1.0, ['top', 'foot', 'top & foot'])
        """
        return cls(**_MOST_ACCURATE | params)

    def _formula_columns(self) -> list[Any] | None:
        fit = self._fit
        return (
            fit.statistics.names
            if fit and fit.statistics.by_formula
            else self._predictors
        )

    def _blank(self, **changes: Any) -> Self:
        twin = super()._blank(**changes)
        if predictors := self._formula_columns():
            twin._predictors = predictors
        return twin

    def __sklearn_clone__(self) -> Self:
        """Clone as scikit-learn does, but keep to the columns that a formula chose."""
        from sklearn import clone

        twin = self._blank(**clone(self.get_params(deep=False), safe=False))
        if hasattr(self, "_metadata_request"):
            twin._metadata_request = self.get_metadata_routing()
        return twin

    def _read_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch | None:
        if has_no_rows(X, y):
            return None
        table = read_table(X)
        if not table.n_rows and (np.isscalar(y) or not np.size(y)):
            return None
        table, classes, codes = split_target(table, y, self.n_threads)
        check_lengths(table.n_rows, len(codes))
        if predictors := self._formula_columns():
            table = (
                table.select(predictors)
                if table.named
                else by_position(table, predictors)
            )
        return Batch(table, classes, codes, read_weights(sample_weight, len(codes)))

    def _read_stream(
        self, X: Any, y: Any, sample_weight: Any
    ) -> Iterator[Batch] | None:
        if not is_table_stream(X):
            return None
        if not np.isscalar(y) or sample_weight is not None:
            raise ValueError(
                "With a stream of tables, y must be the name of the target column, and "
                "there is no sample_weight. Call partial_fit on each table otherwise."
            )
        batches = filter(None, (self._read_batch(table, y, None) for table in X))
        return with_progress(batches, lambda batch: len(batch.codes))

    def _summarise(
        self, batch: Batch, grouping: Grouping, settings: Any, known: Fit | None
    ) -> Increment:
        table, before = batch.data, known.statistics if known else None
        if before:
            table = match_columns(table, before)
        if settings.learns_grids and table.names and table.n_rows <= table.batch_rows:
            table.kept = {}  # each column is needed several times
        requested = before.requested if before else settings.requested(table)
        statistics = Fitting(grouping, settings, requested).summarise(table, before)
        statistics.by_formula = self._formula_columns() is not None
        return Increment(batch.classes, statistics)

    def _check_values(self, fit: Fit, at: Positions, more: Increment | None) -> None:
        if not more:
            return
        both = fit.statistics, more.statistics.in_order(fit.statistics.names)
        review_addition(*both)
        if not (distribution := DISTRIBUTIONS[fit.settings.numeric]).excluded:
            return
        # A column that was categorical until other numbers came may have held zeros.
        for one, other in both, both[::-1]:
            pooled = one.moments.pooled()
            has_zeros = (pooled.mean_and_variance()[0] < 1) & (pooled.weight > 0)
            for j in np.flatnonzero(has_zeros[0] & other.non_binary & ~one.non_binary):
                if not one.requested[j]:
                    check_domain(distribution, one.names[j], np.zeros(1))

    def _column_name(self, fit: Fit, column: int) -> str:
        return f"column {fit.statistics.names[column]!r}"

    def _check_remainder(
        self, old: Fit, new: Fit, less: Increment, at: Positions
    ) -> None:
        if "poisson" in (chosen := choose(new.statistics, new.settings)):
            is_negative = new.statistics.moments.mean_and_variance()[0] < -1e-9
            is_count = np.equal(chosen, "poisson")
            refuse(is_negative & is_count, *np.ogrid[: len(new.classes), : len(chosen)])

    def _follow(self, old: Fit, new: Fit, change: Change) -> Followers:
        return follow_columns(old, new, change)

    def _table_cost(self, fit: Fit) -> int:
        counted = (getattr(own, "counts", own) for own in fit.statistics.details)
        return sum(own.table.size for own in counted if hasattr(own, "table"))

    def _prepare(self) -> None:
        super()._prepare()
        for own in self._fitted().statistics.categories().values():
            own.totals  # noqa: B018 (the first update would have to add them up)

    def _review(self, fit: Fit, batch: Batch | None) -> None:
        weights = batch.weights if batch else None
        row_weight = 1 if weights is None else weights[weights > 0].mean()
        review(fit.statistics, row_weight, fit.settings.refine)

    def _typed(self, X: Any, one: bool, fit: Fit, column: int, rows: Array) -> Any:
        reader = reader_of(fit)
        return reader.typed(reader.as_batch(X) if one else X, column, rows)

    def _completed(self, fit: Fit, batch: Batch | None) -> Fit:
        own = fit.settings
        if not batch or not (own.learn_weights or own.calibrate or own.learns_grids):
            return fit
        from fastnb._table.folds import TableFolds
        from fastnb._validation.tuning import tuned, tuning_rows

        rows = tuning_rows(batch.codes, batch.weights, self._n_columns(fit))
        data = TableFolds(batch, self.n_threads, rows, fit.statistics.requested)
        return tuned(fit, self, data, np.arange(len(data.codes)), fit.settings)

    def _folds(self, batch: Batch) -> FoldData:
        from fastnb._table.folds import TableFolds

        return TableFolds(batch, self.n_threads)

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

    class_prior_.check = check_class_prior

    @property
    def distributions_(self) -> dict[Any, str]:
        """The name of each column's distribution."""
        fit = self._fitted()
        chosen = choose(fit.statistics, fit.settings)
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
        """What the evidence is divided by; above 1, the model was overconfident."""
        return fit.temperature

    def _n_columns(self, fit: Fit) -> int:
        return len(fit.statistics.names)

    def _log_prior(self, fit: Fit) -> Array:
        assigned = fit.assigned.get("class_prior_")
        return log_shares(prior_weights(fit) if assigned is None else assigned)

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        groups = reader_of(fit).groups
        log_prior = calibrated(fit, self._effective_prior(fit))
        terms = [term for own in groups for term in own.terms(self.n_threads, whole)]
        return simd.Scorer(
            fit.classes,
            log_prior,
            terms,
            log_prior,
            fit.temperature,
            costs=scorer_costs(fit),
        )

    def _omits_shared(self, fit: Fit) -> bool:
        return any(own.omits_shared for own in reader_of(fit).groups)

    # Building the scorer has derived the reader, so these two need not ask for it.
    def _read(self, X: Any, fit: Fit) -> Views | Pieces:
        return fit.derived["reader"].read(X, self.n_threads)

    def _read_one(self, x: Any, fit: Fit) -> Any:
        reader = fit.derived["reader"]
        return reader.read([x] if type(x) is dict else reader.as_batch(x), 1)

    def _named_error(
        self, error: BadValuesError, X: Any, one: bool, fit: Fit
    ) -> Exception:
        table = match_columns(reader_of(fit).as_batch(X) if one else X, fit.statistics)
        return locate_problem(error, table, choose(fit.statistics, fit.settings))

    def _row_layout(self, fit: Fit, scorer: simd.Scorer) -> RowLayout:
        from fastnb._table.row_layout import row_layout

        return row_layout(reader_of(fit))

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.description import Part

        positions = count(self._n_columns(fit))
        return [Part.of(own, positions) for own in reader_of(fit).groups]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
