from collections.abc import Callable, Container, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Field:
    def __init__(
        self,
        name: Any,
        codes: dict[Any, int] | None,
        holds: tuple[str, ...],
        types: Container[type],
        read: Callable[[Any, Any], tuple[str, Any]] | None,
        match: Callable[[Any], float] | None,
    ) -> None: ...

class RecordReader:
    def __init__(self, fields: Iterable[Field]) -> None: ...
    def read(self, records: Iterable[Any]) -> NDArray[np.float64] | None: ...
