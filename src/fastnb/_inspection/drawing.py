"""Pictures of a model's distributions, and of an explanation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastnb._distributions.evidence import surprise
from fastnb._distributions.grid_evidence import GridEvidence
from fastnb._distributions.numeric import NumericEvidence, as_time
from fastnb._inputs.columns import DATES, DURATIONS
from fastnb._inspection.description import (
    Description,
    ModelColumn,
    as_list,
    largest,
    read_count,
)
from fastnb._inspection.display import ResultTable, label
from fastnb._inspection.grid_drawing import draw_grid
from fastnb._inspection.plotting import (
    PLAIN,
    add_legend,
    class_bars,
    class_colours,
    make_room,
    name_ticks,
    panels,
)
from fastnb._typing import Array

# As many as matplotlib has colours by default.
_MOST_CLASSES = 10
_MOST_PANELS = 9
_MOST_BARS = 12
_TITLE_CHARACTERS = 60
# The dates that an axis can hold, in seconds.
_YEARS_2_TO_9998 = -6.21e10, 2.533e11


def draw_model(
    model: Description, columns: Any, classes: Any, n: int | None, ax: Any
) -> Any:
    if classes is None:
        codes = np.sort(largest(model.class_count, _MOST_CLASSES))
        codes = codes[model.class_count[codes] > 0]
    else:
        codes = model.codes(as_list(classes))
    model, part = model.among(codes), model.parts[0]
    one_bag = part.evidence.is_bag and not part.is_one_column
    if columns is not None:
        positions = model.find(columns)
    elif n is not None:
        positions = largest(model.importances, read_count(n))
    else:
        room = _MOST_PANELS if ax is None else np.size(ax)
        positions = largest(model.importances, _MOST_BARS if one_bag else room)
    if not len(positions) or not len(codes):
        raise ValueError(f"There is no {model.unit} or no class to plot.")

    if one_bag:
        height = 1.2 + len(positions) * (0.2 + 0.04 * len(codes))
        result, axes = panels(ax, 1, (6.4, height))
        shown = [
            ModelColumn(f"{model.unit.capitalize()}s", part, model.features(positions))
        ]
    else:
        result, axes = panels(ax, len(positions))
        shown = [model.column(position) for position in positions]
    for own, column in zip(axes, shown, strict=True):
        own.set_title(label(column.name, 40), **PLAIN)
        if isinstance(column.part.evidence, NumericEvidence):
            _draw_curves(own, column.part.evidence, column.features[0], codes)
        elif isinstance(column.part.evidence, GridEvidence):
            draw_grid(own, model, column.part.evidence, column.features[0], codes)
        else:
            _draw_bars(
                own, model, column, codes, len(positions) if one_bag else _MOST_BARS
            )

    from matplotlib.patches import Patch

    handles = [Patch(color=colour) for colour in class_colours(len(codes))]
    title = None
    if len(codes) < np.count_nonzero(model.class_count):
        title = f"{len(codes)} of {len(model.classes):,} classes"
    # A legend hides nothing outside the axes, but only a new figure has room there.
    holder = axes[0].figure if ax is None else axes[0]
    add_legend(holder, handles, [model.labels[code] for code in codes], title)
    if ax is None:
        make_room(axes)
    return result


def _draw_curves(
    ax: Any, evidence: NumericEvidence, feature: int, codes: Array
) -> None:
    if not evidence.variance[feature].any():
        _say_no_evidence(ax)
        return
    points, densities = evidence.curves(feature, codes)
    holds, counts = evidence.times.get(feature), evidence.is_discrete
    if holds == DATES:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        points = points.clip(*_YEARS_2_TO_9998)
        points = np.array([as_time(point, DATES) for point in points.tolist()])
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        ax.margins(x=0)
    else:
        ax.locator_params(axis="x", nbins=5, integer=counts)
    for colour, density in zip(class_colours(len(codes)), densities.T, strict=True):
        marker = "o" if counts and len(points) <= 40 else None
        ax.plot(points, density, color=colour, marker=marker, markersize=4)
        ax.fill_between(points, density, color=colour, alpha=0.15, linewidth=0)
    peaks = densities.max(axis=0)
    # A class that never varied has a spike, which would flatten all the others.
    spikes = peaks > 100 * peaks.min()
    ax.set_ylim(0, (1.5 if spikes.any() else 1.05) * peaks[~spikes].max() or 1)
    ax.set_ylabel("probability" if counts else "density")
    if holds == DURATIONS:
        ax.set_xlabel("seconds")


def _draw_bars(
    ax: Any, model: Description, column: ModelColumn, codes: Array, most: int
) -> None:
    evidence: Any = column.part.evidence
    features = column.features
    if column.part.is_one_column:
        features = largest(model.information[column.part], most)
    _, labels, probabilities = evidence.parameters(features)
    if not len(labels):
        _say_no_evidence(ax)
        return
    if evidence.is_bag:
        labels = evidence.names[features]
    elif len(labels) > most:
        ax.set_ylabel(f"{most} of {len(labels):,} categories")
        kept = largest(abs(surprise(probabilities, model.shares)) @ model.shares, most)
        kept = np.sort(kept) if evidence.is_ordered(features[0]) else kept
        labels, probabilities = labels[kept], probabilities[kept]
    class_bars(ax, probabilities[:, codes])
    name_ticks(ax.yaxis, labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xlabel(evidence.meaning if evidence.is_bag else "P(category | class)")


def _say_no_evidence(ax: Any) -> None:
    ax.text(0.5, 0.5, "no evidence", ha="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])


def draw_contributions(
    table: ResultTable, title: str, classes: Sequence[Any], words: bool, ax: Any
) -> Any:
    is_ours = ax is None
    result, (ax,) = panels(ax, 1, (7.0, 1.5 + 0.3 * len(table)))
    added = table["contribution"]
    # An infinite contribution gets the longest bar, and its label says what it is.
    limit = 1.2 * abs(added[np.isfinite(added)]).max(initial=0) or 1
    colours = np.where(added >= 0, "teal", "indianred")
    bars = ax.barh(range(len(table)), added.clip(-limit, limit), color=colours)
    ax.bar_label(
        bars,
        [f"{value:+.2f}" if abs(value) < 1e4 else f"{value:+.3g}" for value in added],
        padding=3,
        fontsize="small",
    )
    names = [
        _bar_name(name, value, words)
        for name, value in zip(table["feature"], table["value"], strict=True)
    ]
    name_ticks(ax.yaxis, names)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    ax.set_ylim(len(table) - 0.4, -0.6)
    first, second = (label(name, 24) for name in classes)
    ax.set_xlabel(f"← for {second}      log-odds      for {first} →", **PLAIN)
    if len(title) > _TITLE_CHARACTERS:
        title = title.replace(": log-odds", ":\nlog-odds")
    ax.set_title(title.replace(" (every", "\n(every"), **PLAIN)
    if is_ours:
        make_room([ax])
    return result


def _bar_name(name: Any, value: Any, words: bool) -> Any:
    if value is None or (words and value in (1, "present")):
        return name
    is_number = isinstance(value, float)
    shown = f"{value:.6g}" if is_number else label(value, 22)
    return f"{label(name, 23)} {'×' if words and is_number else '='} {shown}"
