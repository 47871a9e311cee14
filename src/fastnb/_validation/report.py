"""What ``evaluate`` returns: tables to read, print and plot."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fastnb._inspection.display import Displayed, ResultTable, counted, label
from fastnb._typing import Array
from fastnb._validation.metrics import f1_by_class, positive_class, ratios
from fastnb._validation.probabilities import Probabilities
from fastnb._validation.scores import Scores

_MOST_CLASSES = 10
_MOST_NAMED = 4
_MOST_SIZES = 12


class Report(Displayed):
    """The result of :func:`fastnb.evaluate`. Print it, or show it in a notebook.

    Attributes
    ----------
    table : ResultTable
        A row a setting: its parameters, then ``accuracy``, ``kappa``, ``log_loss`` and
        the chosen score, each a mean over folds, with deviations such as ``kappa_sd``.
    folds : ResultTable
        A row for each setting and fold: the parameters, ``fold``, ``rows`` and scores.
    by_class : ResultTable
        The best setting's ``precision``, ``recall``, ``f1`` and ``support`` for each
        ``class``, over all held-out rows.
    probabilities : ndarray of shape (n_samples, n_classes)
        For each row of ``X``, those that the best setting gave while it was held out:
        their mean if it was held out several times, and NaN if never.
    confusion : ndarray of shape (n_classes, n_classes)
        The best setting's percentage of all held-out rows. A row is a predicted class
        and a column a true one, in the order of ``classes``.
    classes : ndarray of shape (n_classes,)
    best_params : dict
    best_index : int
        The row of ``table`` that has ``best_params``.
    best_model : the model with ``best_params``, fitted on all the rows
    """

    def __init__(
        self,
        best_model: Any,
        settings: list[dict[str, Any]],
        best_index: int,
        scores: Scores,
        probabilities: Probabilities,
    ) -> None:
        self.best_model, self.best_params = best_model, settings[best_index]
        self.best_index, self.scoring = best_index, scores.scoring
        self.classes, self._probabilities = scores.classes, probabilities
        self._settings, self._scores = settings, scores

    def _release_scoring(self) -> None:
        """Use the user's function one last time and drop it: it might not pickle."""
        self._baseline = self._scores.baseline(self.best_model)
        del self._scores.metrics[self.scoring]

    def _parameters(self, repeats: int) -> list[tuple[str, list[Any]]]:
        names = dict.fromkeys(name for each in self._settings for name in each)
        return [
            (name, [each.get(name) for each in self._settings for _ in range(repeats)])
            for name in names
        ]

    @cached_property
    def table(self) -> ResultTable:
        columns: list[tuple[str, Any]] = [*self._parameters(1)]
        summary = zip(
            self._scores.names, *self._scores.means_and_spreads(), strict=True
        )
        for metric, means, spreads in summary:
            columns += [(metric, means), (f"{metric}_sd", spreads)]
        return ResultTable(columns)

    @cached_property
    def folds(self) -> ResultTable:
        sizes, n_settings = self._scores.sizes, len(self._settings)
        return ResultTable(
            [
                *self._parameters(len(sizes)),
                ("fold", np.tile(np.arange(len(sizes)) + 1, n_settings)),
                ("rows", np.tile(sizes, n_settings)),
                *zip(
                    self._scores.names, map(np.ravel, self._scores.values), strict=True
                ),
            ]
        )

    @cached_property
    def confusion(self) -> Array:
        predicted, true, percent = self._scores.confusion(self.best_index)
        matrix = np.zeros((len(self.classes), len(self.classes)))
        matrix[predicted, true] = percent
        return matrix

    @cached_property
    def probabilities(self) -> Array:
        return self._probabilities.by_row()

    @cached_property
    def by_class(self) -> ResultTable:
        pooled = self._scores.pooled(self.best_index)
        columns = {
            "class": self.classes,
            "precision": ratios(pooled.right, pooled.said),
            "recall": ratios(pooled.right, pooled.true),
            "f1": f1_by_class(pooled),
            "support": pooled.true.astype(int if pooled.weights is None else float),
        }
        return ResultTable(columns, "Scores of each class", most_rows=20)

    @cached_property
    def _baseline(self) -> tuple[int, dict[str, float]]:
        return self._scores.baseline(self.best_model)

    def plot(self, ax: Any = None) -> Any:
        """Draw the scores over folds, the confusion matrix, and three kinds of curve.

        They are the best setting's ROC, precision-recall and calibration curves.

        Parameters
        ----------
        ax : six matplotlib axes, or three, or one, optional
            Three get no curves, and one only the best setting's box plots. By default,
            a new figure.

        Returns
        -------
        The axes.

        Examples
        --------
        >>> from fastnb import GaussianNB, evaluate
        >>> X, y = [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
        >>> len(evaluate(GaussianNB(), X, y, cv=3).plot())
        6
        """
        from fastnb._validation.report_plot import plot_report

        names = [", ".join(map(label, each.values())) for each in self._settings]
        return plot_report(self, names, ax)

    def _blocks(self) -> Iterator[str | ResultTable]:
        yield self._heading()
        yield self.table
        if len(self._settings) > 1:
            chosen = ", ".join(f"{k}={label(v)}" for k, v in self.best_params.items())
            way = "lowest" if self._scores.is_loss else "highest"
            chosen = chosen or "the model as it was given"
            yield f"Best by {self.scoring} ({way}): {chosen}"
        yield self._baseline_line()
        yield self._confusion_table()
        yield self.by_class
        sizes = self._scores.sizes
        values = self._scores.values[:, self.best_index]
        scores = zip(self._scores.names, values, strict=True)
        columns = [("fold", np.arange(len(sizes)) + 1), ("rows", sizes), *scores]
        yield ResultTable(columns, "Scores of each fold", most_rows=20)

    def _baseline_line(self) -> str:
        code, scores = self._baseline
        found = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        name = label(self.classes[code], 24)
        line = f"Always guessing the commonest class, {name}: {found}"
        metric = self._scores.metrics.get(self.scoring)
        if metric and metric.has_positive and len(self.classes) == 2:
            positive = label(self.classes[positive_class(self.classes)], 24)
            line += f"\nThe positive class for {self.scoring}: {positive}"
        return line

    def _heading(self) -> str:
        model, sizes = self.best_model, self._scores.sizes.tolist()
        facts = [counted(self._scores.n_rows, "row")]
        if hasattr(model, "n_features_in_"):
            facts.append(counted(model.n_features_in_, "predictor"))
        elif hasattr(model, "vocabulary_"):
            facts.append(counted(len(model.vocabulary_), "token") + " as predictors")
        names = [label(name, 24) for name in self.classes[:_MOST_NAMED]]
        names += ["..."] * (len(self.classes) > _MOST_NAMED)
        facts.append(counted(len(self.classes), "class", "classes"))
        if min(sizes) == max(sizes):
            held_out = f"{sizes[0]:,} each"
        elif len(sizes) > _MOST_SIZES:
            held_out = f"{min(sizes):,} to {max(sizes):,}"
        else:
            held_out = ", ".join(map(str, sizes))
        return (
            f"{type(model).__name__}, cross-validated\n"
            f"{', '.join(facts)}: {', '.join(names)}\n"
            f"{counted(len(sizes), 'fold')}; rows held out: {held_out}"
        )

    def _confusion_table(self) -> ResultTable:
        if len(self.classes) <= _MOST_CLASSES:
            columns = zip(self.classes.tolist(), self.confusion.T.round(1), strict=True)
            return ResultTable(
                [("predicted \\ true", self.classes), *columns],
                "Confusion matrix, in percent of held-out rows",
            )
        predicted, true, percent = self._scores.confusion(self.best_index)
        shares = np.where(predicted == true, 0, percent)
        worst = np.argsort(-shares, kind="stable")[:_MOST_CLASSES]
        worst = worst[shares[worst] > 0]
        return ResultTable(
            {
                "predicted": self.classes[predicted[worst]],
                "true": self.classes[true[worst]],
                "percent": shares[worst],
            },
            "Commonest mistakes, in percent of held-out rows",
            digits=2,
        )
