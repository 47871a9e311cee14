"""Pictures of grids: a heat map for a pair, and steps or bars for one column."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._distributions.grid_evidence import GridEvidence
from fastnb._inspection.description import Description, largest
from fastnb._inspection.display import label
from fastnb._inspection.plotting import PLAIN, class_bars, class_colours
from fastnb._typing import Array

_MOST_TICKS = 12


def draw_grid(
    ax: Any, model: Description, evidence: GridEvidence, feature: int, codes: Array
) -> None:
    if len(evidence.grids[feature].axes) == 2:
        _draw_pair(ax, model, evidence, feature, codes)
        return
    _, labels, scores = evidence.parameters(np.array([feature]))
    scores = _centred(scores)[:, codes]
    colours, cuts = class_colours(len(codes)), evidence.grids[feature].axes[0].cuts
    if cuts is not None and len(labels) > _MOST_TICKS:
        for colour, own in zip(colours, scores.T, strict=True):
            ax.stairs(
                own,
                np.arange(len(own) + 1) - 0.5,
                baseline=None,
                color=colour,
                lw=1.5,
                orientation="horizontal",
            )
    else:
        if len(labels) > _MOST_TICKS:
            ax.set_ylabel(f"{_MOST_TICKS} of {len(labels):,} categories")
            kept = np.sort(largest(abs(scores).max(axis=1), _MOST_TICKS))
            labels, scores = labels[kept], scores[kept]
        class_bars(ax, scores)
    _name_some(ax.yaxis, labels.tolist())
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.set_xlabel("score")


def _draw_pair(
    ax: Any, model: Description, evidence: GridEvidence, feature: int, codes: Array
) -> None:
    """Show the log-odds of two classes, or the score of the one that varies most."""
    grid = evidence.grids[feature]
    scores = _centred(grid.scores)[:, codes]
    if len(codes) == 2:
        shown = scores[:, 1] - scores[:, 0]
        second, first = (label(model.labels[code], 16) for code in codes)
        meaning = f"log-odds of {first} against {second}"
    else:
        at = np.einsum("ik,i->k", scores**2, grid.counts.sum(axis=1)).argmax()
        shown, meaning = scores[:, at], f"score of {label(model.labels[codes[at]], 24)}"
    orders = list(map(evidence.in_order, grid.axes))
    shown = shown.reshape(grid.shape)[np.ix_(*orders)]
    limit = abs(shown).max() or 1
    image = ax.imshow(shown, "RdBu_r", aspect="auto", vmin=-limit, vmax=limit)
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.05, 1))).set_label(
        meaning, **PLAIN
    )
    for side, axis, order in zip((ax.yaxis, ax.xaxis), grid.axes, orders, strict=True):
        style = {"rotation": 90} if side is ax.xaxis else {}
        _name_some(side, [evidence.labels(axis)[level] for level in order], **style)
        side.set_label_text(label(evidence.column_names[axis.column], 30), **PLAIN)


def _centred(scores: Array) -> Array:
    """Take away what all classes share. One that is ruled out is drawn far below."""
    scores = np.nan_to_num(scores, neginf=np.log(np.finfo(float).eps))
    return scores - scores.mean(axis=1, keepdims=True)


def _name_some(side: Any, names: list[Any], **style: Any) -> None:
    places = np.unique(
        np.linspace(0, len(names) - 1, min(len(names), _MOST_TICKS)).round()
    )
    shown = [label(names[int(at)], 30) for at in places]
    side.set_ticks(places, shown, **PLAIN, **style)
