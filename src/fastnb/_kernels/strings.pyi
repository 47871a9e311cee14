from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnb._kernels.dictionary import Dictionary

class Strings:
    @property
    def n_rows(self) -> int: ...

class Records(Strings):
    def __init__(self, array: NDArray[Any]) -> None: ...

def is_missing(value: object) -> bool: ...
def read_strings(column: Any) -> Strings: ...
def encode_strings(
    column: Any,
    dictionary: Dictionary,
    grow: bool = False,
    n_threads: int | None = None,
) -> NDArray[np.int32]: ...
