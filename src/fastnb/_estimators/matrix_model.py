"""Fitting on a numeric matrix, as scikit-learn's five classifiers do."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._distributions.statistics import Array, BlockStatistics, Positions
from fastnb._estimators.fit import Fit, FittedAttribute, read_only
from fastnb._estimators.model import Model
from fastnb._inputs.features import Features, by_field
from fastnb._inputs.labels import check_lengths, encode_labels, recode_labels
from fastnb._inputs.matrix import as_numbers, compact, read_matrix
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.problems import BadValuesError
from fastnb._kernels.rows import Rows, is_numeric_array

if TYPE_CHECKING:
    from fastnb._inspection.description import Part
    from fastnb._inspection.evidence import Evidence

Dense = simd.Dense
_SPARSE = simd.Sparse, simd.Scattered

# A model with fewer cells is updated whole: that is quicker than finding what changed.
_SMALL_MODEL_CELLS = 4096
# Private methods through which scikit-learn's classes let a subclass change the model.
_SKLEARN_HOOKS = {
    "_check_X",
    "_check_X_y",
    "_check_alpha",
    "_count",
    "_init_counters",
    "_joint_log_likelihood",
    "_partial_fit",
    "_update_class_log_prior",
    "_update_feature_log_prob",
    "_update_mean_variance",
}


class MatrixModel(Model):
    """A model of a fixed number of numeric columns, and of classes known at first."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hooks := sorted(name for name in _SKLEARN_HOOKS if hasattr(cls, name)):
            raise TypeError(
                f"{cls.__name__} defines {', '.join(hooks)}, which scikit-learn calls "
                "but fastnb does not. Override the public methods instead, or assign "
                "the fitted attributes after fit."
            )

    def _accumulate(
        self,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        settings: dict[str, Any],
    ) -> BlockStatistics:
        """Return the statistics of one batch."""
        raise NotImplementedError

    def _check_block(self, block: Any, at: Positions, settings: dict[str, Any]) -> None:
        """Refuse statistics that are about to become the model's, at ``at``."""

    def _lasting_attributes(self, fit: Fit) -> set[str]:
        """Return the attributes whose assignments outlast an update."""
        return {"classes_"}

    def _carry_scorer(self, old: Fit, new: Fit, at: Positions) -> None:
        """Give ``new`` a scorer, if the old one is cheap to bring up to date."""

    def _evidence(self, fit: Fit, names: list[Any]) -> Evidence:
        """Return the distributions that the scorer applies, for inspection."""
        raise NotImplementedError

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.description import Part

        names = fit.columns.names or [f"x{j}" for j in range(fit.columns.count)]
        return [Part.whole(self._evidence(fit, names))]

    @FittedAttribute
    def n_features_in_(self, fit: Fit) -> int:
        """The number of columns."""
        return fit.columns.count

    @property
    def feature_names_in_(self) -> Array:
        """The column names, if the model was fitted on a frame that has strings."""
        if (names := self._fitted().derive("feature_names", _feature_names)) is None:
            raise AttributeError("The model was fitted without feature_names_in_.")
        return read_only(names)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        fit = self._fitted_for("feature_names_in_")
        names = None if names is None else [str(name) for name in names]
        if names is not None and len(names) != fit.columns.count:
            raise ValueError(f"feature_names_in_ must be {fit.columns.count} names.")
        self._fit = replace(fit, columns=Features(fit.columns.count, names))

    @feature_names_in_.deleter
    def feature_names_in_(self) -> None:
        self.feature_names_in_ = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model afresh.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Not negative. A row of weight 0 is ignored.

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import GaussianNB
        >>> GaussianNB().fit([[0], [1], [2], [3]], [0, 0, 1, 1]).theta_
        array([[0.5],
               [2.5]])
        """
        try:
            return self._start(X, y, None, sample_weight)
        except BadValuesError as error:
            raise error.naming(self) from None

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from one more batch. Any batching gives the model that ``fit`` does.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), optional
            Every label that will occur. Required on the first call.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().partial_fit([[2, 0]], [0], classes=[0, 1])
        >>> model.partial_fit([[0, 2]], [1]).class_count_
        array([1., 1.])
        """
        if classes is not None:
            classes = encode_labels(classes, self.n_threads)[0]
        try:
            if self._fit is not None:
                return self._update(self._fit, X, y, classes, sample_weight)
            if classes is None:
                raise ValueError(
                    "classes must be passed on the first call to partial_fit."
                )
            return self._start(X, y, classes, sample_weight)
        except BadValuesError as error:
            raise error.naming(self) from None

    def to_sklearn(self) -> Any:
        """Return scikit-learn's model of the same name, fitted as this one is.

        It shares nothing with this model and can go on learning. Tools that know only
        scikit-learn's classes, such as skl2onnx, accept it.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"]).to_sklearn()
        >>> type(model).__module__, model.predict_proba([[1, 0]])
        ('sklearn.naive_bayes', array([[0.75, 0.25]]))
        """
        from sklearn import naive_bayes

        settings, lineage = self._fitted().settings, type(self).__mro__
        ours = next(cls for cls in lineage if cls.__module__.startswith("fastnb."))
        twin = getattr(naive_bayes, ours.__name__)()
        state = {name: getattr(self, name) for name in twin.get_params()}
        if "binarize" in settings:  # scikit-learn reads it again at each prediction
            state["binarize"] = settings["binarize"]
        for name in {*dir(ours)} - {"feature_importances_"}:
            if name.endswith("_") and name[0] != "_" and hasattr(self, name):
                state[name] = getattr(self, name)
        vars(twin).update(copy.deepcopy(state))
        return twin

    def _start(self, X: Any, y: Any, classes: Array | None, sample_weight: Any) -> Self:
        settings = self._settings()
        rows, names = read_matrix(X)
        columns = Features.of(rows.n_columns, names)
        if classes is None:
            classes, codes = encode_labels(y, self.n_threads)
        else:
            codes = recode_labels(y, classes, self.n_threads)
        check_lengths(rows.n_rows, len(codes))
        weights = read_weights(sample_weight, rows.n_rows)
        statistics = self._accumulate(rows, codes, len(classes), weights, settings)
        fit = Fit(_fixed_width(classes), statistics, settings, columns)
        self._check_settings(fit)
        self._check_block(statistics, Positions(), settings)
        self._fit = fit
        return self

    def _update(
        self, old: Fit, X: Any, y: Any, classes: Array | None, sample_weight: Any
    ) -> Self:
        known = old.labels
        order = np.argsort(known) if "classes_" in old.assigned else None
        ordered = known if order is None else known[order]
        if classes is not None and not np.array_equal(classes, ordered):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to "
                f"partial_fit, was: {known!r}"
            )
        new = Fit(old.classes, self._statistics(old), self._settings(), old.columns)
        if old.assigned:
            lasting = self._lasting_attributes(new) & old.assigned.keys()
            new.assigned = {name: old.assigned[name] for name in lasting}
        self._check_settings(new)
        rows = self._read(X, old)
        codes = recode_labels(y, ordered, self.n_threads)
        check_lengths(rows.n_rows, len(codes))
        weights = read_weights(sample_weight, rows.n_rows)

        codes = codes if order is None else order[codes].astype(np.int32)
        at, rows, codes = _touched(rows, codes, len(known))
        n_classes = len(known if at.classes is None else at.classes)
        batch = self._accumulate(rows, codes, n_classes, weights, new.settings)
        block = new.statistics.take(at).plus(batch)
        self._check_block(block, at, new.settings)
        if at.classes is None and at.columns is None:
            new.statistics = block
        else:
            new.statistics.assign(block, at)
        self._fit = new
        with suppress(MemoryError):  # the update is made; a scorer can be built later
            self._carry_scorer(old, new, at)
        return self

    def _read(self, X: Any, fit: Fit) -> Rows:
        columns = fit.columns
        if is_numeric_array(X, 2, columns.count) and not columns.names:
            return Dense(X)
        rows, names = read_matrix(X)
        columns.check(rows.n_columns, names, type(self).__name__)
        return rows

    def _read_one(self, x: Any, fit: Fit) -> Rows:
        columns = fit.columns
        if is_numeric_array(x, 1, columns.count):
            return Dense(x)
        if hasattr(x, "tocsr"):
            return self._read(x.reshape(1, -1) if x.ndim == 1 else x, fit)
        if len(getattr(x, "shape", ())) == 2 and hasattr(x, "columns"):
            return self._read(x, fit)
        x = by_field(x, columns.names)
        if isinstance(x, Mapping) or (columns.names and hasattr(x, "keys")):
            x = columns.values_in(x)
        x = as_numbers(x)
        if x.shape != (columns.count,):
            raise ValueError(
                f"Expected one row of {columns.count} features, got shape {x.shape}."
            )
        return Dense(x)

    def _check_mergeable(self, mine: Fit, theirs: Fit) -> None:
        super()._check_mergeable(mine, theirs)
        if mine.columns != theirs.columns:
            difference = mine.columns.difference(theirs.columns)
            raise ValueError(
                f"Cannot merge models with different columns: {difference}."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _feature_names(fit: Fit) -> Array | None:
    names = fit.columns.feature_names
    return None if names is None else np.array(names, dtype=object)


def _fixed_width(classes: Array) -> Array:
    """Hold strings as scikit-learn does, unless that would drop a trailing NUL."""
    if classes.dtype != object:
        return classes
    fixed = classes.astype(str)
    return fixed if fixed.tolist() == classes.tolist() else classes


def _touched(rows: Rows, codes: Array, n_classes: int) -> tuple[Positions, Rows, Array]:
    """Narrow a small batch to the classes and columns that it touches."""
    classes = columns = None
    if n_classes * rows.n_columns > _SMALL_MODEL_CELLS:
        if len(codes) == 1:
            classes, codes = codes, np.zeros(1, dtype=np.int32)
        elif len(codes) <= 4 * n_classes:
            present, places = np.unique(codes, return_inverse=True)
            if 2 * len(present) <= n_classes:
                classes, codes = present, places
        if isinstance(rows, _SPARSE) and 8 * rows.n_values < rows.n_columns:
            columns, rows = compact(rows.by_rows())
    return Positions(classes, columns), rows, codes.astype(np.int32, copy=False)
