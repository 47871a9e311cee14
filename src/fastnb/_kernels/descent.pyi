from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

def minimise(
    function: Callable[[NDArray[Any]], tuple[float, NDArray[Any]]],
    start: NDArray[Any],
    curvature: NDArray[Any],
    tolerance: float,
    lowest: NDArray[Any],
) -> NDArray[Any]: ...
