"""The models' public names, which are the only ones that anything stored may hold."""

from typing import Any, TypeVar

AnyClass = TypeVar("AnyClass", bound=type)

CLASSES: dict[str, Any] = {}


def public(cls: AnyClass) -> AnyClass:
    """Make a class known to pickle and to ``load`` as ``fastnb.<name>``."""
    CLASSES[cls.__name__] = cls
    cls.__module__, cls._public = "fastnb", cls  # type: ignore[attr-defined]
    return cls
