from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def find_cuts(
    columns: Sequence[NDArray[Any]],
    codes: NDArray[Any],
    n_classes: int,
    weights: NDArray[Any] | None,
    n_threads: int | None,
) -> list[NDArray[Any]]: ...
