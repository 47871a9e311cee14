from typing import Any

from numpy.typing import NDArray

from fastnb._kernels.rows import Rows

def copy_dense(rows: Rows, start: int, stop: int) -> NDArray[Any]: ...
def copy_sparse(
    rows: Rows, start: int, stop: int
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
