"""Tests each of some models on each split, sharing all the work that they can."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._base.model import Model
from fastnb._base.predicting import PROBA
from fastnb._inputs.labels import check_lengths, encode_labels
from fastnb._inputs.progress import with_progress
from fastnb._inputs.tables import read_table, split_target
from fastnb._kernels.problems import BadValuesError
from fastnb._statistics.protocol import EVERYWHERE
from fastnb._typing import Array
from fastnb._validation.folds import FoldData
from fastnb._validation.scores import Scores
from fastnb._validation.splits import Split
from fastnb._validation.tuning import needs_tuning, tuned, tuning_rows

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
    data: FoldData | None = None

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
        self, data: FoldData, splits: Sequence[Split], scores: Scores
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
                    model._check_settings(fit)
                    model._check_values(fit, EVERYWHERE, None)
                    if needs_tuning(settings[at]):  # as fit would, on these rows alone
                        train = splits[fold].training_rows(len(self.codes))
                        some = tuning_rows(self.codes[train], None, data.n_columns)
                        train = train if some is None else train[some]
                        fit = tuned(fit, model, data, train, settings[at])
                    scorer = model._scorer(fit)
                    parts = (scorer.run(v, PROBA, model.n_threads) for v in views)
                    scores.record(at, fold, parts)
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
    if not isinstance(model, Model) or type(model) is not model._public:
        if np.isscalar(y) and isinstance(model, Model):
            return Trials(models, X, y, *split_target(read_table(X), y, None)[1:])
        return Trials(models, X, y, *encode_labels(y))
    X, y = model._in_memory(X, y)
    if (batch := model._read_batch(X, y, None)) is None:
        raise ValueError("X has no rows.")
    return Trials(models, X, y, batch.classes, batch.codes, model._folds(batch))
