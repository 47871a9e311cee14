"""The picture of a cross-validation: scores over folds, and the confusion matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._inspection.plotting import PLAIN, make_room, name_ticks, panels
from fastnb._typing import Array

_MOST_SETTINGS = 20
_MOST_WRITTEN = 10
_MOST_NAMED = 25
_BEST, _OTHER = "#6baed6", "#e5e5e5"


def plot_report(report: Any, names: list[str], values: Array, ax: Any) -> Any:
    """Draw a report from its settings' names and (metrics, settings, folds) scores."""
    best = report.best_index
    if ax is not None and np.size(ax) == 1:
        result, (only,) = panels(ax)
        _boxes(only, values[:2, best], ["accuracy", "kappa"], [True, True])
        return result
    result, axes = panels(ax, 3, (4.4, 4.0))
    means = report.table[report.scoring] * (1 if report.scoring == "log_loss" else -1)
    shown = sorted({best, *means.argsort(kind="stable")[:_MOST_SETTINGS].tolist()})
    labels = [names[at] for at in shown]
    for own, scores, metric in zip(axes, values, ("Accuracy", "Kappa"), strict=False):
        first = own is axes[0] and any(labels)
        _boxes(own, scores[shown], labels if first else [], np.equal(shown, best))
        own.set_title(f"{metric} over {values.shape[2]} folds")
    heading = ", ".join(report.table.columns[: -2 * len(values)])
    if len(shown) < len(names):
        heading += f" (the best {len(shown)} of {len(names)})"
    axes[0].set_ylabel(heading, **PLAIN)
    _confusion(axes[2], report.confusion, report.classes)
    if ax is None:
        make_room(axes)
    return result


def _boxes(ax: Any, scores: Array, names: list[str], is_best: Any) -> None:
    from matplotlib import __version_info__ as version

    sideways = {"orientation": "horizontal"} if version >= (3, 10) else {"vert": False}
    drawn = ax.boxplot(
        [row[~np.isnan(row)] for row in scores],
        positions=range(len(scores)),
        widths=0.6,
        patch_artist=True,
        medianprops={"color": "black", "linewidth": 2},
        flierprops={"markersize": 4},
        **sideways,
    )
    for box, chosen in zip(drawn["boxes"], is_best, strict=True):
        box.set_facecolor(_BEST if chosen else _OTHER)
    name_ticks(ax.yaxis, names)
    ax.set_ylim(len(scores) - 0.25, -0.75)
    ax.grid(axis="x", alpha=0.3)
    ax.locator_params(axis="x", nbins=6)


def _confusion(ax: Any, percent: Array, classes: Array) -> None:
    image = ax.imshow(percent, cmap="Blues", vmin=0)
    ax.set(title="Confusion matrix, % of rows", xlabel="true", ylabel="predicted")
    if len(classes) <= _MOST_NAMED:
        crowded = sum(len(str(name)) + 1 for name in classes) > 30
        size = {"fontsize": "medium" if len(classes) <= _MOST_WRITTEN else "x-small"}
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        name_ticks(ax.xaxis, classes, **size, **(slant if crowded else {}))
        name_ticks(ax.yaxis, classes, **size)
    if len(classes) > _MOST_WRITTEN:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
        return
    for (row, column), share in np.ndenumerate(percent):
        ax.text(
            column,
            row,
            f"{share:.1f}",
            ha="center",
            va="center",
            color="white" if share > 0.6 * percent.max() else "black",
            fontsize="medium" if len(classes) <= 6 else "x-small",
        )
