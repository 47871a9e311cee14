"""ROC, precision-recall and calibration curves, each of a class against the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastnb._inspection.display import label
from fastnb._inspection.plotting import add_legend, class_colours
from fastnb._typing import Array
from fastnb._validation.metrics import (
    average_precision,
    positive_class,
    ratios,
    roc_auc,
)
from fastnb._validation.outcome import Answers, Outcome
from fastnb._validation.probabilities import Probabilities
from fastnb._validation.scores import Scores

_MOST_CURVES = 6
_MOST_POINTS = 2000
_N_BINS = 10
_CHANCE: dict[str, Any] = {"color": "grey", "linestyle": ":", "linewidth": 1}


def plot_curves(
    axes: Sequence[Any], scores: Scores, found: Probabilities, owns_figure: bool
) -> None:
    """Draw on three axes, from the held-out rows of all the folds together."""
    classes = scores.classes
    sizes = np.bincount(scores.truth, scores.weights, len(classes))
    codes, note = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CURVES]), ""
    if len(classes) == 2:
        codes = np.array([positive_class(classes)])
    elif len(classes) > _MOST_CURVES:
        note = f"\nthe {len(codes)} commonest of {len(classes):,} classes"
    codes = codes[(sizes[codes] > 0) & (sizes[codes] < sizes.sum())]
    columns, colours = found.by_row(codes)[scores.rows].T, class_colours(len(codes))
    lines, names = [], []
    for code, column, colour in zip(codes, columns, colours, strict=True):
        outcome = _against_rest(column, scores.truth == code, scores.weights)
        curves = *_rank_curves(outcome), _calibration(column, outcome)
        for ax, points, marker in zip(axes, curves, ("", "", "o"), strict=True):
            (line,) = ax.plot(*points, color=colour, marker=marker, markersize=4)
        areas = f"{roc_auc(outcome):.3f}, {average_precision(outcome):.3f}"
        lines.append(line)
        names.append(f"{label(classes[code], 32)}: {areas}")
        axes[1].axhline(sizes[code] / sizes.sum(), **_CHANCE | {"color": colour})
    words = [
        ("ROC", "false positive rate", "true positive rate"),
        ("Precision and recall", "recall", "precision"),
        ("Calibration", "predicted probability", "observed share"),
    ]
    for ax, (title, across, up) in zip(axes, words, strict=True):
        ax.set(title=title + note, xlabel=across, ylabel=up)
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        if ax is not axes[1]:
            ax.plot([0, 1], [0, 1], **_CHANCE)
    if lines:
        beside = owns_figure and len(lines) > 1  # there it hides no curve
        holder = axes[0].figure if beside else axes[0]
        place = "outside right lower" if beside else "lower right"
        add_legend(holder, lines, names, "ROC area, average precision", place)


def _against_rest(column: Array, is_own: Array, weights: Array | None) -> Outcome:
    answers = Answers(None, lambda: [np.column_stack([1 - column, column])])
    return Outcome(answers, np.arange(2), is_own.astype(np.int32), weights)


def _rank_curves(outcome: Outcome) -> tuple[Array, Array]:
    """Return the (2, points) corners of the ROC and precision-recall curves."""
    _, at, hits, tied, rivals = (a[::-1] for a in outcome.ranking(np.arange(2) == 1))
    # Each threshold gives a point without its own rows, and one with them.
    recall = np.column_stack([hits - at, hits]).ravel() / outcome.true[1]
    false = np.column_stack([rivals - tied, rivals]).ravel() / outcome.true[0]
    precision = ratios(hits, hits + rivals).repeat(2)
    some = np.linspace(0, len(recall) - 1, min(len(recall), _MOST_POINTS)).astype(int)
    roc = np.column_stack([[0, 0], [false[some], recall[some]], [1, 1]])
    return roc, np.array([recall[some], precision[some]])


def _calibration(column: Array, outcome: Outcome) -> Array:
    """Return the mean probability and the class's share in each even bin with rows."""
    bins = np.minimum(column * _N_BINS, _N_BINS - 1).astype(np.intp)
    weights = np.ones(len(column)) if outcome.weights is None else outcome.weights
    sums = np.array(
        [np.bincount(bins, weights * v) for v in (column, outcome.truth, 1)]
    )
    sums = sums[:, sums[2] > 0]
    return sums[:2] / sums[2]
