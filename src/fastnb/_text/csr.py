"""SciPy's matrices, for the vectorisers to return."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from fastnb._typing import Array


@functools.cache
def scipy_sparse() -> Any:
    try:
        from scipy import sparse
    except ImportError as error:
        raise ImportError(
            "The vectorisers give SciPy's matrices. Install scipy, or use TextNB."
        ) from error
    return sparse


def sorted_csr(data: Array, indices: Array, indptr: Array, n_columns: int) -> Any:
    """Return valid arrays, whose rows are sorted, as scikit-learn's kind of matrix."""
    sparse, sklearn = scipy_sparse(), sys.modules.get("sklearn")
    arrays = sklearn and sklearn.get_config().get("sparse_interface") == "sparray"
    kind = sparse.csr_array if arrays else sparse.csr_matrix
    shape = len(indptr) - 1, n_columns
    if max(len(data), *shape) < 2**31:
        indptr = indptr.astype(np.int32)
        if data.dtype.kind in "if" and data.itemsize >= 4 and (blank := _blank(kind)):
            # The constructor's checks take longer than counting a few documents.
            matrix = kind.__new__(kind)
            own = {"data": data, "indices": indices, "indptr": indptr, "_shape": shape}
            vars(matrix).update(blank | own)
            return matrix
    return _constructed(kind, (data, indices, indptr), shape)


def _constructed(kind: Any, arrays: Any, shape: tuple[int, int]) -> Any:
    matrix = kind(arrays, shape=shape)
    matrix.has_sorted_indices = True
    return matrix


@functools.cache
def _blank(kind: Any) -> dict[str, Any] | None:
    """Return a matrix's attributes, if they are those that SciPy is known to have."""
    state = getattr(_constructed(kind, ([1], [0], [0, 1]), (1, 1)), "__dict__", {})
    known = {"data", "indices", "indptr", "_shape", "_has_sorted_indices"}
    return state if state.keys() - {"maxprint"} == known else None
