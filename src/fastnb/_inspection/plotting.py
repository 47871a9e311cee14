"""What every plot needs of matplotlib. Users' text is drawn as it was typed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastnb._inspection.display import label
from fastnb._typing import Array

# Pass to any call that makes a text, or "$5 or $6" would be read as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_CHARACTERS = 48
_MOST_ACROSS = 3
_LEGEND_ROWS = 20
# The digits that fit along the narrowest panel.
_CHARACTERS_ACROSS = 32


def pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib. Install it, or fastnb with its 'plot' extra: "
            "fastnb[plot]."
        ) from error
    return pyplot


def panels(
    ax: Any, count: int = 1, size: tuple[float, float] = (4.2, 3.0)
) -> tuple[Any, list[Any]]:
    """Return what a plot should return, and the ``count`` axes to draw on.

    Without ``ax``, they are those of a new figure, each ``size`` inches.
    """
    if ax is not None:
        given = list(np.ravel(ax))
        if not all(isinstance(each, pyplot().Axes) for each in given):
            raise TypeError(f"ax must be matplotlib axes, not {type(ax).__name__}.")
        if len(given) < count:
            raise ValueError(f"This plot needs {count} axes, but ax has {len(given)}.")
        return ax, given[:count]
    down = math.ceil(count / _MOST_ACROSS)
    across = math.ceil(count / down)
    figure = pyplot().figure(
        figsize=(size[0] * across, size[1] * down), layout="constrained"
    )
    axes = [figure.add_subplot(down, across, at + 1) for at in range(count)]
    return axes[0] if count == 1 else np.array(axes), axes


def make_room(axes: Sequence[Any]) -> None:
    """Enlarge a figure from ``panels``, so that long names leave room to draw."""
    figure = axes[0].figure
    grid = axes[0].get_gridspec()
    # By how many inches each axis's labels are larger than usual.
    excess = np.zeros((2, grid.nrows * grid.ncols))
    for at, ax in enumerate(axes):
        for side, axis in enumerate((ax.yaxis, ax.xaxis)):
            if box := axis.get_tightbbox():
                excess[side, at] = max(box.size[side] / figure.dpi - 0.8, 0)
    wider, taller = excess.reshape(2, grid.nrows, grid.ncols)
    width = figure.get_figwidth() + wider.max(axis=0).sum()
    height = figure.get_figheight() + taller.max(axis=1).sum()
    for legend in figure.legends:
        size = legend.get_window_extent().size / figure.dpi
        width, height = width + size[0], max(height, 1.1 * size[1])
    figure.set_size_inches(width, height)
    for ax in axes:
        _space_ticks(ax.xaxis)


def _space_ticks(axis: Any) -> None:
    """Have no more numbers along an axis than fit with a gap between them."""
    from matplotlib.ticker import MaxNLocator

    if isinstance(locator := axis.get_major_locator(), MaxNLocator):
        longest = max(
            (len(text.get_text()) for text in axis.get_ticklabels()), default=0
        )
        locator.set_params(nbins=min(5, max(2, _CHARACTERS_ACROSS // (longest + 2))))


def class_colours(count: int) -> list[Any]:
    """Return a different colour for each class: the style's own, if it has enough."""
    if count <= len(pyplot().rcParams["axes.prop_cycle"]):
        return [f"C{at}" for at in range(count)]
    return list(pyplot().colormaps["turbo"](np.linspace(0, 1, count)))


def class_bars(ax: Any, lengths: Array) -> None:
    """Draw a group of bars for each row of a (groups, classes) array."""
    n_groups, n_classes = lengths.shape
    height = 0.8 / n_classes
    for at, colour in enumerate(class_colours(n_classes)):
        places = np.arange(n_groups) - 0.4 + (at + 0.5) * height
        ax.barh(places, lengths[:, at], height, color=colour)


def name_ticks(axis: Any, names: Iterable[Any], **style: Any) -> None:
    """Label the positions 0, 1, 2 and so on of ``ax.xaxis`` or ``ax.yaxis``."""
    labels = [label(name, _MOST_CHARACTERS) for name in names]
    axis.set_ticks(range(len(labels)), labels, **PLAIN, **style)


def add_legend(
    holder: Any,
    handles: Sequence[Any],
    names: Iterable[Any],
    title: str | None = None,
    place: str | None = None,
) -> Any:
    """Put a legend in some axes, or beside those of a figure from ``panels``."""
    if place is None:
        place = "best" if isinstance(holder, pyplot().Axes) else "outside right upper"
    # Named afterwards, since matplotlib may skip a label that starts with "_".
    blanks, across = ["-"] * len(handles), math.ceil(len(handles) / _LEGEND_ROWS)
    legend = holder.legend(handles, blanks, loc=place, title=title, ncols=across)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=label(name, _MOST_CHARACTERS), **PLAIN)
    return legend
