from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

def renumber(
    codes: NDArray[np.int32], numbers: ArrayLike, n_threads: int | None = None
) -> None: ...
def encode_close_numbers(
    y: NDArray[Any], n_threads: int | None = None
) -> tuple[NDArray[Any], NDArray[np.int32]] | None: ...
