"""Which two classes each explained row compares, and what the model says of them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastnb._inspection.contributions import BATCH_CELLS, Pairs, RowCopy, difference
from fastnb._inspection.description import Description, as_list
from fastnb._kernels import simd
from fastnb._kernels.rows import Rows
from fastnb._typing import Array


class Verdicts(NamedTuple):
    """A value for each row. Classes are codes."""

    predicted: Array
    pairs: Pairs
    # Of the class that is explained.
    probability: Array
    # The log-odds before any feature is seen.
    prior: Array
    # Whether every class is ruled out, so that the prior decides.
    ruled_out: Array


def judge(
    model: Description,
    scorer: simd.Scorer,
    views: tuple[Rows, ...],
    label: Any,
    against: Any,
    n_threads: int | None,
) -> Verdicts:
    """Score the rows. ``views`` has one for each of the scorer's terms."""
    n_rows, n_classes = views[0].n_rows, len(model.classes)
    # The kernel names the prediction, so that a near tie goes as it does in predict.
    codes = scorer.with_classes(np.arange(n_classes))
    predicted = codes.run(views, simd.LABELS, n_threads)
    pairs = Pairs(
        predicted if label is None else _named(model, "label", label, n_rows),
        np.zeros(n_rows, np.intp)
        if against is None
        else _named(model, "against", against, n_rows),
    )
    probability, ruled_out = np.empty(n_rows), np.empty(n_rows, bool)
    step = n_rows
    if n_rows * n_classes > 4 * BATCH_CELLS:  # then some rows at a time are copied
        step = BATCH_CELLS // (n_classes + sum(v.n_values for v in views) // n_rows)
    for start in range(0, n_rows, step := max(step, 1)):
        batch, some = slice(start, min(start + step, n_rows)), views
        if step < n_rows:
            copies = {view: RowCopy(view, batch).view for view in {*views}}
            some = tuple(map(copies.__getitem__, views))
        scores = codes.run(some, simd.JOINT, n_threads)
        ruled_out[batch] = scores.max(axis=1) == -np.inf
        scores[ruled_out[batch]] = scorer.log_prior / scorer.temperature
        own = np.arange(len(scores)), pairs.label[batch]
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        probability[batch] = shares[own] / shares.sum(axis=1)
        if against is None:  # the best of the other classes
            np.maximum(scores, np.finfo(float).min, out=scores)[own] = -np.inf
            pairs.against[batch] = scores.argmax(axis=1)

    prior = difference(*(scorer.log_prior[codes] for codes in pairs))
    if model.parts[0].evidence.kind == "complement":  # which starts from no prior
        prior[~ruled_out] = difference(*(scorer.bias[c[~ruled_out]] for c in pairs))
    return Verdicts(
        predicted, pairs, probability, prior / scorer.temperature, ruled_out
    )


def _named(model: Description, name: str, classes: Any, n_rows: int) -> Array:
    codes = model.codes(as_list(classes))
    if len(codes) not in (1, n_rows):
        raise ValueError(
            f"{name} must be one class, or one for each of the {n_rows} rows, but it "
            f"has {len(codes)}."
        )
    return np.resize(codes, n_rows)
