import numpy as np
from numpy.typing import ArrayLike, NDArray

def condense(
    values: ArrayLike,
    weights: ArrayLike | None,
    starts: ArrayLike,
    rule: str | float,
    adjust: float,
) -> tuple[
    NDArray[np.float64], NDArray[np.float64], NDArray[np.intp], NDArray[np.float64]
]: ...

class Mixtures:
    def __init__(
        self,
        centres: ArrayLike,
        shares: ArrayLike,
        starts: ArrayLike,
        bandwidths: ArrayLike,
    ) -> None: ...
    @property
    def n_classes(self) -> int: ...
    def log_density(
        self, labels: ArrayLike, points: ArrayLike, n_threads: int | None = None
    ) -> NDArray[np.float64]: ...
