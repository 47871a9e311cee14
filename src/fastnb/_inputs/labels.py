"""Turns labels, however they are held, into sorted classes and a code a row."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from fastnb._inputs.frames import as_frame, decoded, is_masked, offers
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.labels import encode_close_numbers, renumber
from fastnb._kernels.strings import Records, encode_strings, is_missing
from fastnb._typing import Array
from fastnb._warn import FastNBWarning, warn

Encoded = tuple[Array, Array]

MISSING = "Input y contains NaN or another missing value. Drop those rows first."


def encode_labels(y: Any, n_threads: int | None = None) -> Encoded:
    """Return the sorted classes in ``y``, and each row's index into them."""
    if type(y) is not np.ndarray or y.ndim != 1:
        if (encoded := _encode_container(y, n_threads)) is not None:
            return encoded
        y = _as_flat_array(y)
    return encode_close_numbers(y, n_threads) or _encode_array(y, n_threads)


def check_lengths(n_rows: int, n_labels: int) -> None:
    if n_rows != n_labels:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: "
            f"{[n_rows, n_labels]}"
        )


def unite_classes(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """Return the sorted classes of both, and where the classes of each are in them."""
    if first.dtype == second.dtype and len(first) == len(second):  # often the same
        same = not np.count_nonzero(first != second)
        if same and not np.count_nonzero(first[1:] <= first[:-1]):
            return first.copy(), np.arange(len(first)), np.arange(len(first))
    if not len(second):
        second = first[:0]
    elif len(first) and isinstance(first[0], str) != isinstance(second[0], str):
        raise ValueError(
            f"Mix of label input types (string and number): {first} and {second}."
        )
    both = np.concatenate([first, second])
    if both.dtype.kind == "f" and {first.dtype.kind, second.dtype.kind} & {"i", "u"}:
        both = exact_array(first.tolist() + second.tolist())
    classes, at = np.unique(both, return_inverse=True)
    return classes, at[: len(first)], at[len(first) :]


def warn_of_none_in_common(labels: Array, classes: Array) -> None:
    """Warn if a model could not have predicted any of these labels."""
    if not len(labels) or (labels.dtype == classes.dtype and labels[0] in classes):
        return
    if len(unite_classes(classes, labels)[0]) == len(classes) + len(labels):
        warn(
            f"No label is one of the model's classes: y has {labels[:3].tolist()}, "
            f"and the model {classes[:3].tolist()}. Spell them alike."
        )


def exact_array(values: Any) -> Array:
    """As ``np.asarray``, which would round large integers that lie beside floats."""
    array = np.asarray(values)
    if (
        isinstance(values, list | tuple)
        and array.dtype.kind == "f"
        and array.ndim == 1
        and 2**53 <= abs(array).max(initial=0) < np.inf
        and (array % 1 == 0).all()
        and any(isinstance(value, int | np.integer) for value in values)
    ):
        whole = list(map(int, values))
        for dtype in np.int64, np.uint64:
            if np.iinfo(dtype).min <= min(whole) <= max(whole) <= np.iinfo(dtype).max:
                return np.array(whole, dtype)
        return np.array(whole, object)
    return array


def has_no_rows(X: Any, y: Any) -> bool:
    """Say whether a batch is empty, so that its types and columns mean nothing."""
    return _length(X) == 0 == _length(y)


def rows_in(X: Any) -> int | None:
    """Return the number of rows, if that is known without reading them."""
    return _length(next(iter(X.values()), None) if type(X) is dict else X)


def _length(values: Any) -> int | None:
    if shape := getattr(values, "shape", None):
        return shape[0] if isinstance(shape[0], int) else None  # Dask's is lazy
    return len(values) if isinstance(values, list | tuple) else None


def _encode_container(y: Any, n_threads: int | None) -> Encoded | None:
    """Encode what would be slow to turn into an array; None for anything else."""
    if isinstance(y, list | tuple):
        is_single = len(y) == 1 and type(y[0]) in (int, str)  # a one-row update
        if is_single and (label := np.array(y)).dtype.kind != "O":
            return label, np.zeros(1, np.int32)
        if y and isinstance(y[0], str):
            return _encode_strings(y, str, n_threads)
        return None
    if isinstance(y, np.ndarray):
        return None
    if offers(y, "columns") and (frame := as_frame(y)) is not None:
        if frame.shape[1] != 1:
            return None
        _warn_of_column()
        return encode_labels(frame[:, 0].to_native(), n_threads)
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype):
        return None
    if hasattr(dtype, "ordered"):  # a pandas category
        categorical = getattr(y, "array", y)
        used, codes = encode_labels(categorical.codes, n_threads)
        if len(used) and used[0] < 0:
            raise ValueError(MISSING)
        classes, numbers = encode_labels(np.asarray(categorical.categories)[used])
        renumber(codes, numbers, n_threads)
        return classes, codes
    if (
        hasattr(y, "__arrow_c_stream__") or hasattr(y, "__arrow_c_array__")
    ) and getattr(dtype, "kind", "O") in "OU":
        return _encode_strings(y, object, n_threads)
    return None


def _as_flat_array(y: Any) -> Array:
    if y is None:
        raise ValueError(
            "This model requires y to be passed, but the target y is None."
        )
    if offers(y, "nnz"):
        raise TypeError("Sparse data was passed for y, but dense data is required.")
    array = exact_array(decoded(y))
    if is_masked(y):
        raise ValueError(MISSING)
    if array.dtype.kind == "U" and isinstance(y, list | tuple):
        # Among strings, NumPy would turn NaN into the label "nan".
        _check_present(np.asarray(y, dtype=object).ravel())
    if array.ndim == 2 and array.shape[1] == 1:
        _warn_of_column()
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"y should be a 1d array, got an array of shape {array.shape} instead."
        )
    return array


def _warn_of_column() -> None:
    exceptions = sys.modules.get("sklearn.exceptions")
    warn(
        "A column-vector y was passed when a 1d array was expected. "
        "Pass y.ravel(), or one column of the frame.",
        _also(exceptions.DataConversionWarning) if exceptions else FastNBWarning,
    )


@functools.cache
def _also(category: type[Warning]) -> type[Warning]:
    """Return a warning that filters for scikit-learn's class catch, as ours do."""
    return type(category.__name__, (category, FastNBWarning), {})


def _check_present(labels: Array) -> None:
    if any(map(is_missing, labels)):
        raise ValueError(MISSING)


def _encode_strings(y: Any, dtype: Any, n_threads: int | None) -> Encoded | None:
    """Encode strings; None if ``y`` holds anything else."""
    dictionary = Dictionary()
    try:
        codes = encode_strings(y, dictionary, True, n_threads)
    except TypeError:
        return None
    found = dictionary.keys()
    # As fixed-width strings, labels that differ by trailing NULs are the same.
    if dtype is str:
        found = [label.rstrip("\0") for label in found]
    classes = sorted(set(found))
    if len(codes) and codes[codes.argmin()] < 0:
        raise ValueError(MISSING)
    numbers = {label: number for number, label in enumerate(classes)}
    renumber(codes, [numbers[label] for label in found], n_threads)
    return np.array(classes, dtype), codes


def _encode_array(y: Array, n_threads: int | None) -> Encoded:
    kind = y.dtype.kind
    if kind in "OT":
        return _encode_strings(y, y.dtype, n_threads) or _encode_objects(y, n_threads)
    if kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    if kind == "V":
        raise ValueError(f"Unknown label type: {y.dtype}.")
    if kind == "f":
        _check_whole(y[:1024])  # refuses a regression target before hashing all of it
    dictionary = Dictionary()
    codes = encode_strings(Records(y), dictionary, True, n_threads)
    found = dictionary.to_arrays()[0].view(y.dtype)
    if kind in "mM" and np.isnat(found).any():
        raise ValueError(MISSING)
    if kind == "f":
        _check_whole(found)
        classes = np.unique(found)  # equal floats can differ in their bytes
    else:
        classes = found[found.argsort()]
    renumber(codes, classes.searchsorted(found), n_threads)
    return classes, codes


def _check_whole(labels: Array) -> None:
    if np.isnan(labels).any():
        raise ValueError(MISSING)
    if np.isinf(labels).any():
        raise ValueError("Input y contains infinity, which cannot be a class.")
    if (labels != np.floor(labels)).any():
        raise ValueError(
            "Unknown label type: continuous. A classifier needs classes, but y holds "
            "fractions, as a regression target does."
        )


def _encode_objects(y: Array, n_threads: int | None) -> Encoded:
    """Encode numbers that are held as objects, as in a column that once had gaps."""
    _check_present(y)
    types = set(map(type, y))
    if all(issubclass(kind, bytes) for kind in types):  # as scipy.io.arff gives
        return encode_labels(np.array(y.tolist(), bytes), n_threads)
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in types):
        numbers = exact_array(y.tolist())
        if numbers.dtype != object:
            return encode_labels(numbers, n_threads)
    names = " and ".join(sorted(kind.__name__ for kind in types))
    raise ValueError(
        f"Unknown label type: y holds {names}. Use only strings or only whole numbers "
        "that fit in 64 bits."
    )
