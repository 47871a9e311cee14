from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.one_row import RowScorer, TextReader

WRONG_SIZE: int

class Cells:
    def __init__(
        self,
        n_columns: int,
        coded: dict[int, tuple[Dictionary, NDArray[Any]]],
        numbered: dict[int, tuple[NDArray[Any], NDArray[Any]]],
        unread: list[int],
        checked: set[int],
    ) -> None: ...

class Engine:
    def __init__(
        self,
        dense: RowScorer,
        sparse: RowScorer | None,
        cells: Cells,
        readers: Iterable[TextReader],
    ) -> None: ...

class Compiled:
    n_classes: int
    n_columns: int
    n_texts: int
    @property
    def capsule(self) -> object: ...
    def classify(self, row: Any, out: NDArray[Any] | None = None) -> int: ...
    def classify_sparse(
        self, columns: Any, values: Any, out: NDArray[Any] | None = None
    ) -> int: ...
    def classify_mixed(
        self,
        row: Any,
        texts: Sequence[str | bytes | None],
        out: NDArray[Any] | None = None,
    ) -> int: ...
