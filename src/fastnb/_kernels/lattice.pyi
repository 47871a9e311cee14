from typing import Any

from numpy.typing import ArrayLike, NDArray

N_FOLDS: int

class Lattice:
    starts: NDArray[Any]
    n_rows: int
    n_cells: int
    def __init__(
        self,
        levels: NDArray[Any],
        sizes: ArrayLike,
        shapes: NDArray[Any],
        terms: ArrayLike,
        n_threads: int | None,
    ) -> None: ...
    def gather(self, cells: NDArray[Any]) -> NDArray[Any]: ...
    def scatter(self, rows: NDArray[Any]) -> NDArray[Any]: ...
    def smooth(self, cells: NDArray[Any]) -> NDArray[Any]: ...
