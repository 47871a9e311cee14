"""Cross-validates a model over a grid of settings."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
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
    scoring: str | Callable[..., float] = "accuracy",
    groups: Any = None,
    sample_weight: Any = None,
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
        If ``X`` is a data frame, ``y`` may name one of its columns, for any model.
    cv : int, splitter, iterable of (train, test) rows, or a fold a row, default=10
        A number gives that many shuffled, stratified folds. Rows of fold -1 only train.
    grid : dict of lists, or list of such dicts, optional
        Values of parameters by name. Every combination is tried.
    scoring : str or function, default="accuracy"
        The score whose mean over folds chooses the best setting; the first, in a tie.
        One of "accuracy", "kappa", "log_loss", "roc_auc", "average_precision", "f1",
        "f1_macro", "balanced_accuracy", "brier" and "cost", the mean by the model's
        ``costs``. A function takes a fold's labels and (rows, classes) probabilities.
        Higher is better, unless its name ends in ``_loss`` or ``_error``.
    groups : array-like of shape (n_samples,), optional
        Rows of one group are held out together.
    sample_weight : array-like of shape (n_samples,), optional
        How many times each row counts, in fitting and in every score.
    random_state : int or NumPy generator, optional
        Shuffles the rows, if ``cv`` is a number.

    Returns
    -------
    Report
        It prints, and has ``table``, ``folds``, ``by_class``, ``confusion``,
        ``probabilities``, ``best_params``, ``best_model`` and ``plot()``.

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
    from fastnb._validation.metrics import read_scoring
    from fastnb._validation.probabilities import Probabilities
    from fastnb._validation.report import Report
    from fastnb._validation.scores import Scores
    from fastnb._validation.splits import read_splits
    from fastnb._validation.trials import read_trials

    chosen = read_scoring(scoring, sample_weight is not None)
    if isinstance(model, type) or not hasattr(model, "set_params"):
        raise TypeError(f"Expected a model, such as NaiveBayes(), not {model!r}.")
    settings = list(_combinations({} if grid is None else grid))
    if not settings:
        raise ValueError("grid has no settings.")
    models = [_with_params(model, each) for each in settings]
    trials = read_trials(models, X, y, sample_weight)
    classes, codes, weights = trials.classes, trials.codes, trials.weights
    if scoring == "f1" and len(classes) != 2:
        raise ValueError(
            f"scoring='f1' needs two classes, but y has {len(classes)}. Use 'f1_macro'."
        )
    splits = read_splits(cv, trials.X, classes, codes, groups, random_state)
    scores = Scores(classes, codes, weights, splits, len(settings), chosen)
    probabilities = Probabilities(trials, splits, scores)

    def record(setting: int, fold: int, answers: Any) -> None:
        outcome = scores.outcome(answers, fold)
        scores.record(setting, fold, outcome)
        probabilities.record(setting, fold, outcome)

    trials.run(splits, record)
    probabilities.choose(best := scores.best())
    best_model = _with_params(model, settings[best])
    trials.fit(best_model, trials.X, trials.y, weights)
    report = Report(best_model, settings, best, scores, probabilities)
    if callable(scoring):
        report._release_scoring()
    return report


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
        twin = model._blank()
    else:
        from sklearn import clone

        twin = clone(model)
    return twin.set_params(**copy.deepcopy(params))
