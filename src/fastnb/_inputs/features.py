"""The columns that a matrix model was fitted on, and how later input must match."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fastnb._warn import warn


@dataclass(frozen=True)
class Features:
    """The number of columns, and their names if they came from a frame."""

    count: int
    names: list[Any] | None = None

    @classmethod
    def of(cls, count: int, names: list[Any] | None) -> Self:
        if names and len(_textual(names)) > 1:
            raise TypeError(
                "Feature names are only supported if all input features have string "
                "names, but X mixes strings with other types. Convert them, with "
                "X.columns = X.columns.astype(str) for example."
            )
        return cls(count, names)

    @property
    def feature_names(self) -> list[str] | None:
        """The names, if they are what scikit-learn counts as names: strings."""
        return self.names if _is_text(self.names) else None

    def check(self, count: int, names: list[Any] | None, model: str) -> None:
        """Refuse input whose columns are not these."""
        if names != self.names:
            self._check_names(self.of(count, names), model)
        if count != self.count:
            raise ValueError(
                f"X has {count} features, but {model} is expecting {self.count} "
                "features as input."
            )

    def _check_names(self, other: Features, model: str) -> None:
        fitted, given = self.feature_names, other.feature_names
        if given and not fitted:
            message = f"X has feature names, but {model} was fitted without"
            warn(f"{message} feature names")
        elif fitted and not given:
            message = f"X does not have valid feature names, but {model} was fitted"
            warn(f"{message} with feature names")
        elif self.names and other.names:
            old, new = set(self.names), set(other.names)
            if fitted or old == new:
                raise ValueError(
                    "The feature names should match those that were passed during "
                    "fit.\n"
                    + (
                        _listed("unseen at fit time", new - old)
                        + _listed("seen at fit time, yet now missing", old - new)
                        or "Feature names must be in the same order as they were in "
                        "fit.\n"
                    )
                )

    def difference(self, other: Features) -> str:
        """Say briefly how these columns, the first, differ from the second."""
        if not (self.names and other.names):
            first, second = (
                f"{c.count} {'named' if c.names else 'unnamed'}" for c in (self, other)
            )
            return f"the first has {first}, and the second {second}"
        mine, theirs = set(self.names), set(other.names)
        if mine == theirs:
            return f"in another order, {self.names[:9]} and {other.names[:9]}"
        return (
            f"only the first has {[n for n in self.names if n not in theirs][:9]}, and "
            f"only the second has {[n for n in other.names if n not in mine][:9]}"
        )

    def values_in(self, record: Mapping[Any, Any]) -> list[Any]:
        """Return a record's values in the order of the columns."""
        try:
            return [record[name] for name in self.names or range(self.count)]
        except KeyError as error:
            hint = "" if self.names else " The model was fitted without feature names."
            raise ValueError(f"The record has no column {error}.{hint}") from None


def by_field(row: Any, names: Sequence[Any] | None) -> Any:
    """Turn a named tuple that has all these columns, in any order, into a dict."""
    if isinstance(row, tuple) and names:
        fields = getattr(row, "_fields", ())
        if set(fields).issuperset(names):
            return dict(zip(fields, row, strict=True))
    return row


def _is_text(names: list[Any] | None) -> bool:
    return names is not None and False not in _textual(names)


def _textual(names: list[Any]) -> set[bool]:
    """Return whether each name is a string, without repeats."""
    return {issubclass(kind, str) for kind in set(map(type, names))}


def _listed(what: str, names: set[str]) -> str:
    shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
    lines = "".join(f"- {name}\n" for name in shown)
    return f"Feature names {what}:\n{lines}" if names else ""
