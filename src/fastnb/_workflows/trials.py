"""Tests each of some models on each split, sharing all the work that they can."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._estimators.datasets import (
    Dataset,
    MatrixDataset,
    TableDataset,
    TextDataset,
)
from fastnb._estimators.model import PROBA, Model
from fastnb._estimators.naive_bayes import NaiveBayes
from fastnb._estimators.table_learning import split_target
from fastnb._estimators.text import TextNB
from fastnb._estimators.tuning import tuned_on_rows
from fastnb._folds.splits import Split
from fastnb._inputs import documents, tables
from fastnb._inputs.labels import check_lengths, encode_labels
from fastnb._inputs.progress import with_progress
from fastnb._inspection.scores import Scores
from fastnb._kernels.problems import BadValuesError

# The most probabilities that are held at once.
_MOST_CELLS = 1 << 18


@dataclass
class Trials:
    """The models to compare, and the data: as ``fit`` takes it, and as it was read."""

    models: list[Any]
    X: Any
    y: Any
    classes: Array
    codes: Array
    # None for models whose fitting is not fastnb's own, and so cannot be shared.
    data: Dataset | None = None

    def run(self, splits: Sequence[Split], scores: Scores) -> None:
        steps = (
            self._refit(splits, scores)
            if self.data is None
            else self._share(self.data, splits, scores)
        )
        total = len(splits) * len(self.models)
        try:
            for _ in with_progress(steps, lambda _: 1, "fits", "Evaluating", total):
                pass
        except BadValuesError as error:
            raise error.naming(self.models[0]) from None

    def _share(
        self, data: Dataset, splits: Sequence[Split], scores: Scores
    ) -> Iterator[None]:
        settings = [model._settings() for model in self.models]
        keys = list(map(data.key, settings))
        leaders = list(map(keys.index, keys))
        size = max(_MOST_CELLS // len(self.classes), 256)
        # In order of key, so that those which tokenise alike follow each other.
        for leader in sorted(set(leaders), key=lambda at: repr(keys[at])):
            group = [at for at, own in enumerate(leaders) if own == leader]
            trainings = data.trainings(splits, self.models[leader], settings[leader])
            for fold, training in enumerate(trainings):
                test = splits[fold].test
                starts = range(0, len(test), size)
                views = [training.views(test[at : at + size]) for at in starts]
                for at in group:
                    model, fit = self.models[at], training.fit(settings[at])
                    if fit.settings.get("learn_weights") or fit.settings.get(
                        "calibrate"
                    ):
                        train = splits[fold].training_rows(len(self.codes))
                        fit = tuned_on_rows(fit, model, data, train)
                    scorer = model._adopt(fit)._scorer(fit)
                    parts = (scorer.run(v, PROBA, model.n_threads) for v in views)
                    scores.record(at, fold, parts)
                    model._fit = None
                    yield

    def _refit(self, splits: Sequence[Split], scores: Scores) -> Iterator[None]:
        from sklearn import clone
        from sklearn.utils import _safe_indexing, indexable

        X = indexable(self.X)[0]
        check_lengths(X.shape[0] if hasattr(X, "shape") else len(X), len(self.codes))
        for fold, split in enumerate(splits):
            train = split.training_rows(len(self.codes))
            for at, model in enumerate(self.models):
                named = np.isscalar(self.y)
                labels = self.y if named else self.classes[self.codes[train]]
                fitted = clone(model).fit(_safe_indexing(X, train), labels)
                known = self.classes.searchsorted(fitted.classes_)
                whole = np.zeros((len(split.test), len(self.classes)))
                whole[:, known] = fitted.predict_proba(_safe_indexing(X, split.test))
                scores.record(at, fold, [whole])
                yield


def read_trials(models: list[Any], X: Any, y: Any) -> Trials:
    model = models[0]
    if not (isinstance(model, Model) and type(model).__module__.startswith("fastnb.")):
        if isinstance(model, NaiveBayes):
            _, classes, codes = split_target(tables.read_table(X), y, None)
            return Trials(models, X, y, classes, codes)
        return Trials(models, X, y, *encode_labels(y))
    n_threads = model.n_threads
    data: Dataset
    if isinstance(model, NaiveBayes):
        table, classes, codes = split_target(tables.read_table(X), y, n_threads)
        data = TableDataset(table, classes, codes, None, n_threads)
    elif isinstance(model, TextNB):
        X, y = (list(each) if documents.is_stream(each) else each for each in (X, y))
        texts = documents.read_documents(X)
        data = TextDataset(texts, *encode_labels(y, n_threads), None, n_threads)
    else:
        data = MatrixDataset(X, *encode_labels(y, n_threads), None, n_threads)
    return Trials(models, X, y, data.classes, data.codes, data)
