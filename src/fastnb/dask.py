"""Fit and predict on Dask collections, with whatever scheduler is in use.

Each task runs on one thread, since Dask already gives every core a task.
"""

from __future__ import annotations

import copy
import sys
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from fastnb._base.model import Model
from fastnb._base.priors import check_class_settings
from fastnb._inputs.frames import offers
from fastnb._inputs.labels import check_lengths

__all__ = ["fit", "predict", "predict_proba"]

AnyModel = TypeVar("AnyModel", bound=Model)

# How many models one task merges.
_FAN_IN = 8


def fit(model: AnyModel, X: Any, y: Any) -> AnyModel:
    """Fit a model afresh on each partition, and merge the results in a tree.

    Parameters
    ----------
    model : a fastnb model
        Its options must not need all the rows at once.
    X : Dask array, data frame, or series of texts
    y : Dask array or series, array-like, or the name of a column of ``X``
        Matched with the rows of ``X`` by position. Beside a frame or a series, it must
        be a name or a series, since Dask may have sorted the rows by their index.

    Returns
    -------
    model
        As ``model.fit`` would leave it, to rounding. Unchanged, if the call raises.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastnb
    >>> X = da.from_array([[0], [1], [2], [3]], chunks=2)
    >>> fastnb.dask.fit(fastnb.GaussianNB(), X, [0, 0, 1, 1]).theta_
    array([[0.5],
           [2.5]])
    """
    _check(model, X)
    from dask import delayed

    settings = model._settings()
    settings.refuse_parts(settings, "Fitting with Dask")
    # Priors and costs are for all the classes, and a partition may have only some.
    changes = {"n_threads": 1, settings.prior_name: None, "costs": None}
    blank = model._blank(**{k: changes[k] for k in changes.keys() & model.get_params()})
    models = _fit_partitions(blank, X, y)
    while len(models) > 1:
        groups = (models[at : at + _FAN_IN] for at in range(0, len(models), _FAN_IN))
        models = [delayed(_merge)(*group) for group in groups]
    if (merged := models[0].compute()) is None:
        raise ValueError("X has no rows.")
    state = merged._fitted().changed(settings=settings)
    check_class_settings(state)
    model._review(state, None)
    return model._adopt(model._completed(state, None))


def predict(model: Model, X: Any) -> Any:
    """Return the most probable class of each row, lazily.

    Parameters
    ----------
    model : a fitted fastnb model
        It is copied as it is now, and sent once to each worker.
    X : Dask array, data frame, or series of texts

    Returns
    -------
    Dask array for an array; otherwise a Dask series with the index of ``X``

    Examples
    --------
    >>> import dask.array as da
    >>> import fastnb
    >>> model = fastnb.MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> fastnb.dask.predict(model, da.from_array([[1, 0], [1, 3]])).compute()
    array(['a', 'b'], dtype='<U1')
    """
    return _score_partitions(model, X, proba=False)


def predict_proba(model: Model, X: Any) -> Any:
    """Return each row's probability of each class, lazily and as float64.

    Parameters
    ----------
    model, X : as for :func:`predict`

    Returns
    -------
    Dask array for an array; otherwise a Dask frame with a column a class

    Examples
    --------
    >>> import dask.array as da
    >>> import fastnb
    >>> model = fastnb.MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> fastnb.dask.predict_proba(model, da.from_array([[1, 0]])).compute()
    array([[0.75, 0.25]])
    """
    return _score_partitions(model, X, proba=True)


def _is_array(values: Any) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(values, module.Array)


def _is_frame(values: Any) -> bool:
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(values, module.DataFrame | module.Series)


def _check(model: Any, X: Any) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            f"Expected a fastnb model, such as NaiveBayes(), not {model!r}."
        )
    if not (_is_array(X) or _is_frame(X)):
        raise TypeError(
            f"X must be a Dask array, data frame or series, not {type(X).__name__}. "
            "For data in memory, call the model's own methods."
        )
    if X.ndim not in (1, 2):
        raise ValueError(f"X must have 1 or 2 dimensions, not {X.ndim}.")


def _fit_partitions(blank: Model, X: Any, y: Any) -> list[Any]:
    """Return a delayed model, or None, for each run of rows."""
    from dask import compute, delayed

    if y is None:
        raise ValueError("y must be the labels, or the name of a column of X.")
    if np.isscalar(y):
        if y not in getattr(X, "columns", ()):
            raise ValueError(f"y is {y!r}, but X has no column of that name.")
        parts = X.to_delayed()
        labels = [y] * len(parts)
    elif _is_array(X):
        return _fit_blocks(blank, X, _as_vector(y))
    elif _is_frame(y) and _cut_alike(X, y):
        # Dask's optimiser may give each its own copy of a shuffle that they share, and
        # the two copies need not put the rows in one order.
        parts, labels = (each.to_delayed(optimize_graph=False) for each in (X, y))
    else:
        _check_order(X, y)
        parts = X.to_delayed()
        sizes = compute(*map(delayed(len), parts))
        labels = _cut(_as_vector(y), sizes).to_delayed()
    learn = delayed(partial(_fit_partition, blank))
    return [learn(*pair) for pair in zip(parts, labels, strict=True)]


def _fit_blocks(blank: Model, X: Any, y: Any) -> list[Any]:
    import dask.array as da

    if not np.isnan(X.shape[0]):
        y = _cut(y, X.chunks[0])
    # After a filter on both, they match, and counting their rows would be another pass.
    elif not np.isnan(y.size) or X.numblocks[0] != y.npartitions:
        y = _cut(y, X.copy().compute_chunk_sizes().chunks[0])
    fitted = da.blockwise(
        partial(_fit_partition, blank),
        "i",
        *(X, "ij"[: X.ndim], y, "i"),
        meta=np.empty(0, object),
        align_arrays=False,
    )
    return list(fitted.to_delayed())


def _cut_alike(X: Any, y: Any) -> bool:
    """Say whether two frames have the same partitions, as far as is known."""
    if X.known_divisions and y.known_divisions:
        return X.divisions == y.divisions
    return X.npartitions == y.npartitions


def _check_order(X: Any, y: Any) -> None:
    """Refuse labels that may have been left behind when the frame ``X`` was sorted."""
    remedy = (
        "Make y a column of the frame before it becomes Dask's, and pass that column "
        "or its name."
    )
    # An array of unknown size was taken from a frame, and so is in Dask's order.
    if _is_frame(y) or (_is_array(y) and np.isnan(y.size)):
        return
    if not offers(y, "iloc"):
        raise ValueError(
            "y has no index, so its rows cannot be matched with those of a Dask frame, "
            f"which from_pandas sorts. {remedy}"
        )
    if X.known_divisions and not y.index.is_monotonic_increasing:
        raise ValueError(
            "X is sorted by its index, as from_pandas leaves it, but y is not, so "
            f"their rows may not match. {remedy}"
        )


def _as_vector(y: Any) -> Any:
    import dask.array as da

    if _is_frame(y):
        y = y.map_partitions(np.asarray, meta=np.asarray(y._meta))
    elif not _is_array(y):
        y = da.from_array(np.asarray(y), chunks=-1, name=False)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y must have one label a row, but has the shape {y.shape}.")
    return y


def _cut(y: Any, sizes: tuple[int, ...]) -> Any:
    if np.isnan(y.size):
        y = y.copy().compute_chunk_sizes()
    check_lengths(sum(sizes), y.size)
    return y.rechunk((sizes,))


def _joined(blocks: Any) -> Any:
    """Return a run of rows, which an array gives as a list of blocks side by side."""
    if not isinstance(blocks, list):
        return blocks
    if len(blocks) == 1:
        return blocks[0]
    if hasattr(blocks[0], "tocsr"):
        return sys.modules["scipy.sparse"].hstack(blocks, format="csr")
    masked = any(map(np.ma.isMaskedArray, blocks))
    return np.ma.hstack(blocks) if masked else np.hstack(blocks)


def _fit_partition(blank: Any, X: Any, y: Any) -> Model | None:
    X = _joined(X)
    if np.isscalar(y):
        X, y = X.drop(columns=y), X[y]
    if X.shape[0] != len(y):
        raise ValueError(
            f"A partition has {X.shape[0]} rows of X but {len(y)} of y. Give X and y "
            "the same partitions, or make y a column of X."
        )
    if not len(y):
        return None
    return copy.copy(blank)._fit_part(X, y)


def _merge(*models: Any) -> Model | None:
    fitted = [model for model in models if model is not None]
    return reduce(lambda first, second: first.merge(second), fitted) if fitted else None


def _score_partitions(model: Model, X: Any, proba: bool) -> Any:
    _check(model, X)
    import dask.array as da
    from dask import delayed

    model._fitted()
    twin = copy.copy(model).set_params(n_threads=1)
    # One node of the graph, which all the tasks depend on.
    shared = delayed(twin, pure=False, traverse=False)
    if _is_frame(X):
        meta = _score_frame(X._meta, twin, proba)
        return X.map_partitions(_score_frame, shared, proba, meta=meta)
    return da.blockwise(
        _score_rows,
        "ik" if proba else "i",
        *(X, "ij"[: X.ndim], shared, None, proba, None),
        new_axes={"k": len(twin.classes_)} if proba else None,
        meta=_no_scores(twin, proba),
        align_arrays=False,
    )


def _no_scores(model: Model, proba: bool) -> Any:
    return np.empty((0, len(model.classes_))) if proba else model.classes_[:0]


def _score_rows(X: Any, model: Model, proba: bool) -> Any:
    X = _joined(X)
    if not X.shape[0]:
        return _no_scores(model, proba)
    return (
        model.predict_proba(X).astype(float, copy=False) if proba else model.predict(X)
    )


def _score_frame(X: Any, model: Model, proba: bool) -> Any:
    import pandas as pd

    scores = _score_rows(X, model, proba)
    if proba:
        return pd.DataFrame(scores, X.index, model.classes_.copy(), copy=False)
    # Named outright, since pandas would infer another type from no labels at all.
    return pd.Series(scores, X.index, pd.Series(model.classes_).dtype, copy=False)
