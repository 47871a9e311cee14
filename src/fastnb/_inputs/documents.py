"""Views a corpus, however it is held, whole or in batches."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from fastnb._inputs.frames import as_python
from fastnb._inputs.labels import encode_labels
from fastnb._inputs.weights import read_weights
from fastnb._kernels.strings import is_missing
from fastnb._kernels.text import LONE_STRINGS, Documents, is_row, take_batch
from fastnb._typing import Array

# Documents, the sorted classes, and each document's class code and weight.
Labelled = tuple[Documents, Array, Array, Array | None]

BATCH_CHARACTERS = 4 << 20
_COLUMN_METHODS = "__array__", "__arrow_c_array__", "__arrow_c_stream__"
_BYTES = bytes, bytearray, memoryview
# More than one word: a space, or five characters of a script that is written without.
_PHRASE = r"\s|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff]{5}"


def is_column(X: Any) -> bool:
    return any(hasattr(X, method) for method in _COLUMN_METHODS)


def is_streamed(X: Any) -> bool:
    """Say whether ``X`` offers its documents or labels only one after another."""
    return (
        not isinstance(X, (list, tuple, str, *_BYTES, Mapping))
        and not is_column(X)
        and isinstance(X, Iterable)
    )


def read_documents(X: Any) -> Documents:
    """View a column of strings, of rows that hold one, or of lists of tokens."""
    if not isinstance(X, list | tuple):
        X = as_column(X)
    try:
        return Documents(X)
    except TypeError:
        values = as_python(X)
    first = next((value for value in values if not is_missing(value)), None)
    if is_row(first):
        return _lone_strings(values) or Documents(values, True)
    for row, value in enumerate(values):
        if not isinstance(value, str) and not is_missing(value):
            raise _not_text(value, row)
    return Documents(list(values))  # as from an Arrow column of numbers, all missing


def _lone_strings(rows: Iterable[Any]) -> Documents | None:
    """View rows that each hold at most one string, as a database's cursor gives."""
    strings, has_records = [], False
    for row in rows:
        if is_row(row):
            if len(row) > 1:
                return None
            has_records = has_records or not isinstance(row, list | np.ndarray)
            strings.append(row[0] if len(row) else None)
        elif is_missing(row):
            strings.append(None)
        else:
            return None
    try:
        documents = Documents(strings)
    except TypeError:
        return None
    present = [string for string in strings if isinstance(string, str)]
    if present:
        documents.holds = LONE_STRINGS
        phrases = filter(re.compile(_PHRASE).search, present)
        documents.doubtful = next(phrases, present[0] if has_records else None)
    return documents


def _not_text(wrong: Any, row: int) -> TypeError:
    advice = "Decode it first, as with .decode('utf-8')."
    if not isinstance(wrong, _BYTES):
        advice = "Documents must all be strings, or all be lists of tokens."
    return TypeError(
        f"Expected a str in row {row}, not {type(wrong).__name__}. {advice}"
    )


def as_column(X: Any) -> Any:
    """Return an array or series as it is, and a table as its one column."""
    if isinstance(X, str):
        raise ValueError(
            "Expected a collection of documents, not one string. Pass [text], or call "
            "predict_one(text)."
        )
    if isinstance(X, _BYTES):
        raise TypeError(
            "Expected a collection of documents, not bytes. Decode them first, as with "
            "[data.decode('utf-8')]."
        )
    if not is_column(X):
        raise TypeError(f"Expected a collection of documents, not {type(X).__name__}.")
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2:
        return X
    if shape[1] != 1:
        raise ValueError(
            f"Expected one column of documents, but X has {shape[1]}. Select one, or "
            "use NaiveBayes(distributions={name: 'text'}) for a table."
        )
    return X.column(0) if hasattr(type(X), "column") else getattr(X, "iloc", X)[:, 0]


def read_stream(X: Iterable[Any]) -> Iterator[Documents]:
    """Yield views of batches of bounded size."""
    documents = iter(X)
    while batch := take_batch(documents, BATCH_CHARACTERS):
        yield read_documents(batch)


def read_labelled_stream(
    X: Iterable[Any], y: Any, sample_weight: Any, n_threads: int | None
) -> Iterator[Labelled]:
    """Yield batches with their labels and weights, which may be streams too."""
    if not is_streamed(y):
        classes, all_codes = encode_labels(y, n_threads)
    else:
        y = iter(y)
    if sample_weight is not None and (
        is_streamed(sample_weight) or np.ndim(sample_weight)
    ):
        sample_weight = iter(sample_weight)
    start = 0
    for documents in read_stream(X):
        n_rows, weights = documents.n_rows, sample_weight
        if isinstance(y, Iterator):
            classes, codes = encode_labels(list(islice(y, n_rows)), n_threads)
        else:
            codes = all_codes[start : start + n_rows]
        if len(codes) < n_rows:
            raise _mismatch("y", "fewer")
        if isinstance(weights, Iterator):
            weights = list(islice(weights, n_rows))
            if len(weights) < n_rows:
                raise _mismatch("sample_weight", "fewer")
        yield documents, classes, codes, read_weights(weights, n_rows)
        start += n_rows
    if list(islice(y, 1)) if isinstance(y, Iterator) else len(all_codes) > start:
        raise _mismatch("y", "more")
    if isinstance(sample_weight, Iterator) and list(islice(sample_weight, 1)):
        raise _mismatch("sample_weight", "more")


def _mismatch(name: str, comparison: str) -> ValueError:
    return ValueError(
        "Found input variables with inconsistent numbers of samples: "
        f"{name} has {comparison} values than X has documents."
    )
