from fastnb._kernels.rows import Rows
from fastnb._typing import Array

class Contrast:
    def between(
        self,
        rows: Rows,
        first: Array,
        second: Array,
        scales: Array,
        n_threads: int | None,
    ) -> Array | None: ...

class QuadraticContrast(Contrast):
    def __init__(self, constants: Array, centres: Array, weights: Array) -> None: ...

class LinearContrast(Contrast):
    def __init__(
        self, constants: Array, weights: Array, threshold: float = ...
    ) -> None: ...

class LookupContrast(Contrast):
    def __init__(self, table: Array, n_levels: Array) -> None: ...
