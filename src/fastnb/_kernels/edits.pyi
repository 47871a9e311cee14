from fastnb._kernels.dictionary import Dictionary
from fastnb._typing import Array

def all_finite(values: Array) -> bool: ...

class Edits:
    in_place: bool
    def __init__(self, in_place: bool) -> None: ...
    def add(
        self,
        array: Array,
        block: Array,
        classes: Array | None = ...,
        columns: Array | None = ...,
        own: bool = ...,
    ) -> Array: ...
    def put(
        self,
        array: Array,
        block: Array,
        classes: Array | None = ...,
        columns: Array | None = ...,
    ) -> Array: ...
    def add_tokens(
        self,
        array: Array,
        tokens: tuple[Array, Array, Array, Array, int, int],
        classes: Array | None,
        columns: Array | None,
        own: bool,
    ) -> Array: ...
    def extend(
        self, dictionary: Dictionary, other: Dictionary
    ) -> tuple[Dictionary, Array, int]: ...
    def commit(
        self, model: object = ..., old: object = ..., new: object = ...
    ) -> None: ...
