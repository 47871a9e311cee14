from fastnb._kernels.dictionary import Dictionary
from fastnb._typing import Array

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
    def extend(
        self, dictionary: Dictionary, other: Dictionary
    ) -> tuple[Dictionary, Array, int]: ...
    def commit(
        self, model: object = ..., old: object = ..., new: object = ...
    ) -> None: ...
