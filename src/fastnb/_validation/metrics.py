"""A fold's scores. A new one is a function of an ``Outcome``, listed in METRICS."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastnb._base.costs import CostTable, read_costs
from fastnb._typing import Array
from fastnb._validation.outcome import Outcome


class Metric(NamedTuple):
    # It gives NaN where it is undefined.
    score: Callable[[Outcome], float]
    is_loss: bool = False
    # Whether, of two classes, it is about the positive one.
    has_positive: bool = False


def positive_class(classes: Array) -> int:
    """Of two classes, return the code of the label 1 or, failing that, the second."""
    return int(not (classes.dtype.kind in "biufO" and classes[0] == 1))


def ratios(above: Array, below: Array) -> Array:
    """Divide, with 0 where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(len(below)), where=below > 0)


def accuracy(fold: Outcome) -> float:
    return fold.right.sum() / fold.total


def kappa(fold: Outcome) -> float:
    total = fold.true.sum()
    chance = (fold.true / total) @ (fold.said / total)
    return (accuracy(fold) - chance) / (1 - chance) if chance < 1 else np.nan


def log_loss(fold: Outcome) -> float:
    return fold.loss / fold.total


def balanced_accuracy(fold: Outcome) -> float:
    return ratios(fold.right, fold.true)[fold.true > 0].mean()


def f1_by_class(fold: Outcome) -> Array:
    return ratios(2 * fold.right, fold.true + fold.said)


def f1(fold: Outcome) -> float:
    return f1_by_class(fold)[positive_class(fold.classes)]


def f1_macro(fold: Outcome) -> float:
    return f1_by_class(fold)[fold.true + fold.said > 0].mean()


def brier(fold: Outcome) -> float:
    squares = [np.einsum("ik,ik->i", p, p, dtype=float) for _, p in fold.parts()]
    total = fold.sum(np.hstack(squares) - fold.own**2 + (1 - fold.own) ** 2)
    return total / fold.total / (2 if len(fold.classes) == 2 else 1)


def _ranked_classes(fold: Outcome, code: int) -> Array:
    """Return a mask of the classes that have rows; of two classes, only ``code``."""
    present = fold.true > 0
    return present & (np.arange(2) == code) if len(present) == 2 else present


def roc_auc(fold: Outcome) -> float:
    """Return the chance that a class's row outranks a rival; a tie counts half."""
    if np.count_nonzero(fold.true) < 2:
        return np.nan
    ranks = fold.ranking(wanted := _ranked_classes(fold, 1))
    size = fold.true[ranks.codes]
    beaten = (ranks.rivals_reaching - ranks.rivals_at / 2) / (fold.total - size)
    return 1 - (beaten * ranks.own_at / size).sum() / wanted.sum()


def average_precision(fold: Outcome) -> float:
    if not (wanted := _ranked_classes(fold, positive_class(fold.classes))).any():
        return np.nan
    ranks = fold.ranking(wanted)
    precision = ratios(ranks.own_reaching, ranks.own_reaching + ranks.rivals_reaching)
    return (precision * ranks.own_at / fold.true[ranks.codes]).sum() / wanted.sum()


def cost(fold: Outcome) -> float:
    """Return the mean cost of a prediction. Without ``costs``, a mistake costs 1."""
    model = fold.model
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    costs = read_costs(model, "costs")
    table = CostTable.of({} if costs is None else costs, fold.classes.tolist())
    return fold.sum(table.charged(fold.truth, fold.predicted)) / fold.total


METRICS = {
    "accuracy": Metric(accuracy),
    "kappa": Metric(kappa),
    "log_loss": Metric(log_loss, is_loss=True),
    "roc_auc": Metric(roc_auc),
    "average_precision": Metric(average_precision, has_positive=True),
    "f1": Metric(f1, has_positive=True),
    "f1_macro": Metric(f1_macro),
    "balanced_accuracy": Metric(balanced_accuracy),
    "brier": Metric(brier, is_loss=True),
    "cost": Metric(cost, is_loss=True),
}
# Every report has these.
USUAL = "accuracy", "kappa", "log_loss"


def read_scoring(scoring: Any, is_weighted: bool) -> tuple[str, Metric]:
    """Return the name and the metric of a name or a user's function."""
    if isinstance(scoring, str) and scoring in METRICS:
        return scoring, METRICS[scoring]
    if not callable(scoring) or hasattr(scoring, "_score_func"):  # one of make_scorer's
        raise ValueError(
            f"scoring must be one of {', '.join(map(repr, METRICS))}, or a function of "
            f"labels and probabilities, not {scoring!r}."
        )
    keywords = {"sample_weight": None} if is_weighted else {}
    try:
        inspect.signature(scoring).bind(None, None, **keywords)
    except TypeError as error:
        raise TypeError(
            f"scoring is called as scoring(labels, probabilities"
            f"{', sample_weight=weights' * is_weighted}), but: {error}."
        ) from None
    except ValueError:  # compiled code may have no signature
        pass
    name = getattr(getattr(scoring, "func", scoring), "__name__", "")
    name = name if name.isidentifier() else "score"
    is_loss = name.rpartition("_")[2] in ("loss", "error")
    turn = threading.Lock()  # folds run in threads, which the function may not expect

    def score(fold: Outcome) -> float:
        with turn:
            whole = np.concatenate([part for _, part in fold.parts()])
            weights = {key: np.copy(fold.weights) for key in keywords}  # type: ignore
            value = scoring(fold.classes[fold.truth], whole, **weights)
        if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
            raise TypeError(f"scoring must return one number, not {value!r}.")
        return float(value)

    return name + "_" * (name in (*USUAL, "fold", "rows")), Metric(score, is_loss)
