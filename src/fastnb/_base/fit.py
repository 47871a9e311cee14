"""A model's fitted state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from fastnb._kernels import simd
from fastnb._typing import Array


@dataclass(eq=False)
class Fit:
    """Everything that fitting learned. An update or an assignment makes a new one.

    The fields are the whole state. The rest is derived from them when first needed.
    """

    # Distinct, and sorted unless the user has renamed them.
    classes: Array
    statistics: Any
    # The parameters as they were at fit, checked: the model's own ``Settings``.
    settings: Any
    # What the model knows of its input's columns, if the statistics do not say.
    columns: Any = None
    # Fitted attributes that the user has overwritten.
    assigned: dict[str, Any] = field(default_factory=dict)
    # If the classes were renamed, what each was called when it was first seen.
    former_names: list[Any] | None = None
    # What ``learn_weights`` and ``calibrate`` found.
    column_weights: Array | None = None
    temperature: float = 1.0
    intercepts: Array | None = None
    # What ``alpha="auto"`` and ``refine`` found for ``TextNB``.
    refinement: Any = None
    # The tables that ``pairs`` and ``refine`` learned for ``NaiveBayes``.
    grids: list[Any] | None = None
    # For a model that takes no new classes: whether ``partial_fit`` was told them.
    declared: bool = False

    # Whether the fit came from an update, and so may soon be followed by another.
    is_updated = False
    # Until such a fit has its tables, a twin that scores from the counts themselves.
    recent = None  # type: Fit | None
    # In that twin: how many more weights it may work out before tables are cheaper.
    allowance = None  # type: float | None

    def __post_init__(self) -> None:
        self.scorer: simd.Scorer | None = None
        self.derived: dict[str, Any] = {}
        # What an update hands on to the next fit, since it would take a pass over the
        # whole model to derive again.
        self.carried: dict[Any, Any] = {}
        # Set when the model moves on. An update may then have changed the statistics.
        self.outdated = False
        # While there are any, an update must leave these statistics as they are.
        self.borrowers: set[object] = set()

    def changed(self, **changes: Any) -> Fit:
        """Return a fit with other fields, which may share these statistics."""
        fit = replace(self, **changes)
        fit.borrowers = self.borrowers
        return fit

    def twin(self, allowance: float) -> Fit:
        """Return the ``recent`` twin, which is outdated whenever this fit is."""
        twin = Fit.__new__(Fit)
        vars(twin).update(vars(self), derived={}, scorer=None, allowance=allowance)
        return twin

    def derive(self, name: str, compute: Callable[[Fit], Any]) -> Any:
        """Return what was assigned to ``name``, or else ``compute(self)``, kept."""
        if name in self.assigned:
            return self.assigned[name]
        if name in self.derived:
            return self.derived[name]
        # If two threads compute it at once, both go on with the first result.
        return self.derived.setdefault(name, compute(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """Serve a subclass whose own ``__getstate__`` copies ``vars(self)``."""
        return Fit, tuple(getattr(self, each.name) for each in fields(self))
