from typing import Any

from numpy.typing import NDArray

def judge(
    probabilities: NDArray[Any], truth: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], float]: ...
