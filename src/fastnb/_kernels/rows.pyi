from enum import IntEnum
from typing import Any

import numpy as np

class Problem(IntEnum):
    MISSING = 1
    INFINITE = 2
    NEGATIVE = 4
    MALFORMED = 8
    OVERFLOW = 16
    OUT_OF_RANGE = 32
    NO_MEMORY = 64
    FRACTION = 128

class Rows:
    n_rows: int
    n_columns: int
    n_values: int
    dtype: np.dtype[Any]
    sparse: bool

def is_numeric_array(X: object, ndim: int, n_columns: int) -> bool: ...
