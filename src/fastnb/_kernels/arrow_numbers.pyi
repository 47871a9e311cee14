from typing import Any

from fastnb._typing import Array

def number_columns(frame: Any) -> list[Array] | None: ...
