"""Cross-validates a model over a grid of settings."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._base.model import Model

if TYPE_CHECKING:
    from fastnb._validation.report import Report


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    scoring: str = "accuracy",
    random_state: Any = None,
) -> Report:
    """Cross-validate each setting of a model, and refit the best on all the rows.

    The figures are those of refitting on each training set, but the data is read once.

    Parameters
    ----------
    model : a fastnb model
        It is left as it is. Any other scikit-learn classifier with ``predict_proba``,
        such as a pipeline, works too, and is refitted for each fold and setting.
    X, y : as ``model.fit`` takes them
    cv : int, splitter, iterable of (train, test) rows, or a fold a row, default=10
        A number gives that many shuffled, stratified folds. Rows of fold -1 only train.
    grid : dict of lists, or list of such dicts, optional
        Values of parameters by name. Every combination is tried.
    scoring : {"accuracy", "kappa", "log_loss"}, default="accuracy"
        The mean over folds that chooses the best setting; the first, in a tie.
    random_state : int or NumPy generator, optional
        Shuffles the rows, if ``cv`` is a number.

    Returns
    -------
    Report
        It prints, and has ``table``, ``folds``, ``confusion``, ``best_params``,
        ``best_model`` and ``plot()``.

    Examples
    --------
    >>> import fastnb
    >>> texts = ["win cash", "win now", "cash now", "see you", "you too", "see me"]
    >>> labels = ["spam"] * 3 + ["ham"] * 3
    >>> report = fastnb.evaluate(
    ...     fastnb.TextNB(), texts, labels, cv=3, grid={"alpha": [1, 0.1]},
    ...     scoring="log_loss", random_state=0,
    ... )
    >>> report.best_params, report.table["accuracy"]
    ({'alpha': 0.1}, array([1., 1.]))
    """
    from fastnb._validation.report import Report
    from fastnb._validation.scores import METRICS, Scores
    from fastnb._validation.splits import read_splits
    from fastnb._validation.trials import read_trials

    if not isinstance(scoring, str) or scoring not in METRICS:
        raise ValueError(f"scoring must be one of {METRICS}, not {scoring!r}.")
    if isinstance(model, type) or not hasattr(model, "set_params"):
        raise TypeError(f"Expected a model, such as NaiveBayes(), not {model!r}.")
    settings = list(_combinations({} if grid is None else grid))
    if not settings:
        raise ValueError("grid has no settings.")
    trials = read_trials([_with_params(model, each) for each in settings], X, y)
    splits = read_splits(cv, trials.X, trials.classes, trials.codes, random_state)
    scores = Scores(trials.codes, len(trials.classes), splits, len(settings))
    trials.run(splits, scores)
    best = scores.best(scoring)
    best_model = _with_params(model, settings[best]).fit(trials.X, trials.y)
    return Report(best_model, settings, best, scoring, scores, trials.classes)


def _combinations(grid: Any) -> Iterator[dict[str, Any]]:
    for part in grid if isinstance(grid, list | tuple) else [grid]:
        if not isinstance(part, Mapping):
            raise TypeError(f"grid must be a dict of lists, or several, not {part!r}.")
        for name, values in part.items():
            listed = isinstance(values, Sequence | np.ndarray)
            if not listed or isinstance(values, str) or not len(values):
                raise ValueError(
                    f"grid[{name!r}] must be a list of one or more values, not "
                    f"{values!r}."
                )
        lists = [
            values.tolist() if isinstance(values, np.ndarray) else values
            for values in part.values()
        ]
        for values in product(*lists):
            yield dict(zip(part, values, strict=True))


def _with_params(model: Any, params: dict[str, Any]) -> Any:
    """Return an unfitted copy of the model, with some parameters changed."""
    if isinstance(model, Model):
        twin = type(model)(**copy.deepcopy(model.get_params(deep=False)))
    else:
        from sklearn import clone

        twin = clone(model)
    return twin.set_params(**copy.deepcopy(params))
