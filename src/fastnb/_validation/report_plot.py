"""The picture of a cross-validation: scores over folds, mistakes and curves."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._inspection.display import label
from fastnb._inspection.plotting import PLAIN, make_room, name_ticks, panels
from fastnb._typing import Array
from fastnb._validation.curve_plots import plot_curves
from fastnb._validation.scores import Scores

_MOST_SETTINGS = 20
_MOST_WRITTEN = 10
_MOST_NAMED = 25
_MOST_CHARACTERS = 32
_BEST, _OTHER = "#6baed6", "#e5e5e5"


def plot_report(report: Any, names: list[str], ax: Any) -> Any:
    """Draw a report, given the names of its settings."""
    best, scores = report.best_index, report._scores
    metrics = ["accuracy", "kappa" if report.scoring == "accuracy" else report.scoring]
    values = scores.values[[scores.names.index(name) for name in metrics]]
    if ax is not None and np.size(ax) == 1:
        result, (only,) = panels(ax)
        _boxes(only, values[:, best], metrics, [True, True])
        return result
    has_curves = not report._probabilities.is_lost if ax is None else np.size(ax) >= 6
    result, axes = panels(ax, 6 if has_curves else 3, (4.4, 4.0))
    order = np.argsort(-scores.gains(), kind="stable")
    shown = sorted({best, *order[:_MOST_SETTINGS].tolist()})
    labels = [names[at] for at in shown]
    for own, folds, metric in zip(axes, values, metrics, strict=False):
        first = own is axes[0] and any(labels)
        _boxes(own, folds[shown], labels if first else [], np.equal(shown, best))
        own.set_title(f"{metric} over {values.shape[2]} folds", **PLAIN)
    heading = ", ".join(report.table.columns[: -2 * len(scores.names)])
    if len(shown) < len(names):
        heading += f" (the best {len(shown)} of {len(names)})"
    axes[0].set_ylabel(heading, **PLAIN)
    _confusion(axes[2], scores, best)
    if has_curves:
        plot_curves(axes[3:], scores, report._probabilities, ax is None)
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
    ax.locator_params(axis="x", nbins=5)


def _confusion(ax: Any, scores: Scores, setting: int) -> None:
    predicted, true, shares = scores.confusion(setting)
    classes, title = scores.classes, "Confusion matrix, % of rows"
    shown = np.arange(len(classes))
    if len(classes) > _MOST_NAMED:
        worst = np.lexsort((-shares, predicted == true))
        met = np.column_stack([predicted[worst], true[worst]]).ravel()
        shown = np.sort(
            met[np.sort(np.unique(met, return_index=True)[1])[:_MOST_NAMED]]
        )
        title += f"\nthe {len(shown)} most confused of {len(classes):,} classes"
    inside = np.isin(predicted, shown) & np.isin(true, shown)
    percent, classes = np.zeros((len(shown), len(shown))), classes[shown]
    cells = shown.searchsorted(predicted[inside]), shown.searchsorted(true[inside])
    percent[cells] = shares[inside]
    image = ax.imshow(percent, cmap="Blues", vmin=0, aspect="auto")
    ax.set(title=title, xlabel="true", ylabel="predicted")
    names = [label(name, _MOST_CHARACTERS) for name in classes]
    size = {"fontsize": "medium" if len(classes) <= _MOST_WRITTEN else "x-small"}
    slant: dict[str, Any] = {}
    if len(classes) > _MOST_WRITTEN:
        slant = {"rotation": 90} if max(map(len, names)) > 1 else {}
    elif len(names) * (max(map(len, names)) + 1) > 30:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    name_ticks(ax.xaxis, names, **size, **slant)
    name_ticks(ax.yaxis, names, **size)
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
