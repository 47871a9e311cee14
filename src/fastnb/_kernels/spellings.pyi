from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.strings import Strings
from fastnb._typing import Array

class Survey:
    untidy: bool
    foreign: bool
    capitals: bool
    both_cases: bool
    def __init__(self, dictionary: Dictionary) -> None: ...

class SomeStrings(Strings):
    def __init__(self, whole: Strings, rows: Array) -> None: ...
