from collections.abc import Callable

from fastnb._kernels.edits import Edits
from fastnb._typing import Array

MOST_CLASSES: int

class Lists:
    n_classes: int
    n_columns: int
    n_entries: int
    nbytes: int
    def take(self, columns: Array | slice | None) -> Lists: ...
    def lengths(self) -> Array: ...
    def entries(self) -> tuple[Array, Array, Array]: ...
    def add_to(self, cells: Array) -> None: ...
    def values_at(self, classes: Array, columns: Array) -> Array: ...
    def spread(self, classes: Array, n_classes: int) -> Lists: ...
    def mapped(
        self,
        function: Callable[[Array, Array, Array], Array],
        fullness: float,
        block: int,
    ) -> Lists: ...
    def updated(
        self,
        other: Lists,
        columns: Array | None,
        n_columns: int,
        edits: Edits,
        adds: bool,
    ) -> Lists: ...

def from_entries(
    n_classes: int, lengths: Array, classes: Array, values: Array
) -> Lists: ...
def from_dense(array: Array) -> Lists: ...
