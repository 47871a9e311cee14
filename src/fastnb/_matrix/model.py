"""Fitting on a numeric matrix, as scikit-learn's five classifiers do."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._base.classes import find_classes
from fastnb._base.fit import Fit
from fastnb._base.learning import Batch, Increment
from fastnb._base.model import Model
from fastnb._base.named import count_attribute, names_attribute
from fastnb._distributions.evidence import Evidence, LazyNames
from fastnb._inputs.features import Features, by_field
from fastnb._inputs.frames import offers
from fastnb._inputs.labels import check_lengths, encode_labels, has_no_rows
from fastnb._inputs.matrix import as_numbers, compact, read_matrix
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows, is_numeric_array
from fastnb._statistics.protocol import Grouping
from fastnb._typing import Array

if TYPE_CHECKING:
    from fastnb._base.frozen import RowLayout
    from fastnb._inspection.description import Part
    from fastnb._validation.folds import FoldData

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
    """A model of a fixed number of numeric columns.

    ``X`` is an array, a list of rows, a SciPy sparse matrix or a numeric data frame.
    """

    _fixed_classes = True

    n_features_in_ = count_attribute()
    feature_names_in_ = names_attribute(
        lambda fit: fit.columns.names,
        lambda fit, names: fit.changed(columns=Features(fit.columns.count, names)),
    )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hooks := sorted(name for name in _SKLEARN_HOOKS if hasattr(cls, name)):
            raise TypeError(
                f"{cls.__name__} defines {', '.join(hooks)}, which scikit-learn calls "
                "but fastnb does not. Override the public methods instead, or assign "
                "the fitted attributes after fit."
            )

    @abstractmethod
    def _accumulate(
        self, rows: Rows, grouping: Grouping, settings: Any, to_add: bool = False
    ) -> Any:
        """Return the rows' statistics. ``to_add`` says that they are for an update."""

    @abstractmethod
    def _evidence(self, fit: Fit, names: Sequence[Any]) -> Evidence:
        """Return the distributions that the scorer applies, for inspection."""

    def _read_declared(self, classes: Any, known: Fit | None) -> Array | None:
        declared = super()._read_declared(classes, known)
        if declared is None:
            if known is None:
                raise ValueError(
                    "classes must be passed on the first call to partial_fit."
                )
            return None
        if known and (
            len(declared) != len(known.classes) or find_classes(known, declared) is None
        ):
            raise ValueError(
                f"`classes={declared!r}` is not the same as on last call to "
                f"partial_fit, was: {known.classes!r}"
            )
        return _fixed_width(declared)

    def _read_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch | None:
        rows: Rows
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
            rows, names = Dense(X), None
        elif has_no_rows(X, y):
            return None
        else:
            rows, names = read_matrix(X)
        classes, codes = encode_labels(y, self.n_threads)
        check_lengths(rows.n_rows, len(codes))
        weights = read_weights(sample_weight, rows.n_rows)
        return Batch((X, rows, names), _fixed_width(classes), codes, weights)

    def _summarise(
        self, batch: Batch, grouping: Grouping, settings: Any, known: Fit | None
    ) -> Increment:
        _, rows, names = batch.data
        touched = None
        if known is None:
            columns = Features.of(rows.n_columns, names)
        else:
            columns = known.columns
            columns.check(rows.n_columns, names, type(self).__name__)
            if (
                isinstance(rows, _SPARSE)
                and 8 * rows.n_values < rows.n_columns
                and len(known.classes) * rows.n_columns > _SMALL_MODEL_CELLS
            ):
                touched, rows = compact(rows.by_rows())
        statistics = self._accumulate(rows, grouping, settings, known is not None)
        return Increment(batch.classes, statistics, columns, touched)

    def _column_name(self, fit: Fit, column: int) -> str:
        names = fit.columns.names
        return f"column {names[column]!r}" if names else f"column {column}"

    def _folds(self, batch: Batch) -> FoldData:
        from fastnb._matrix.folds import MatrixFolds

        return MatrixFolds(batch, self.n_threads)

    def _n_columns(self, fit: Fit) -> int:
        return fit.columns.count

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.description import Part

        count, given = fit.columns.count, fit.columns.names
        names: Any = LazyNames(given.__getitem__ if given else "x{}".format, count)
        if fit.allowance is None:
            names = given or [f"x{j}" for j in range(count)]
        return [Part.whole(self._evidence(fit, names))]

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

        def state_of(fit: Fit) -> dict[str, Any]:
            state = {name: getattr(self, name) for name in twin.get_params()}
            if "binarize" in state:  # scikit-learn reads it again at each prediction
                state["binarize"] = fit.settings.binarize
            for name in {*dir(self._public)} - {"feature_importances_"}:
                if name.endswith("_") and name[0] != "_" and hasattr(self, name):
                    state[name] = getattr(self, name)
            return copy.deepcopy(state)

        twin = getattr(naive_bayes, self._public.__name__)()
        vars(twin).update(self._consistently(state_of))
        return twin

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
        if offers(x, "tocsr"):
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

    def _row_layout(self, fit: Fit, scorer: simd.Scorer) -> RowLayout:
        from fastnb._base.frozen import RowLayout

        whole = np.arange(fit.columns.count, dtype=np.int32), False
        return RowLayout(fit.columns.count, [whole] * len(scorer.terms), True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _fixed_width(classes: Array) -> Array:
    """Hold strings as scikit-learn does, unless that would drop a trailing NUL."""
    if classes.dtype != object:
        return classes
    fixed = classes.astype(str)
    return fixed if fixed.tolist() == classes.tolist() else classes
