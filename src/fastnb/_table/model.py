"""NaiveBayes: its parameters, and the methods and attributes that only it has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastnb._base.attributes import FittedAttribute
from fastnb._base.fit import Fit
from fastnb._base.named import count_attribute, names_attribute
from fastnb._base.priors import check_class_prior, prior_weights
from fastnb._distributions.registry import choose
from fastnb._inputs.tables import read_table
from fastnb._storage.classes import public
from fastnb._table.family import TableFamily
from fastnb._typing import Array

_MOST_ACCURATE: dict[str, Any] = {
    "numeric": "binned",
    "learn_weights": True,
    "pairs": "auto",
    "missing": "evidence",
    "refine": True,
}


def _renamed(fit: Fit, names: list[str] | None) -> Fit:
    if names is None:  # the names stay, for messages, tables and dicts
        return fit.changed(statistics=replace(fit.statistics, named=False))
    if len(set(names)) < len(names):
        raise ValueError("feature_names_in_ must be distinct names.")
    return fit.changed(statistics=replace(fit.statistics, names=names, named=True))


@public
class NaiveBayes(TableFamily):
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

    def __sklearn_clone__(self) -> Self:
        """Clone as scikit-learn does, but keep to the columns that a formula chose."""
        from sklearn import clone

        twin = self._blank(**clone(self.get_params(deep=False), safe=False))
        if hasattr(self, "_metadata_request"):
            twin._metadata_request = self.get_metadata_routing()
        return twin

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
