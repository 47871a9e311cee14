"""Tests each of some models on each split, sharing all the work that they can."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from fastnb._base.costs import check_costs
from fastnb._base.fit import Fit
from fastnb._base.model import Model
from fastnb._base.predicting import LABELS, PROBA
from fastnb._inputs.labels import check_lengths, encode_labels
from fastnb._inputs.progress import with_progress
from fastnb._inputs.tables import read_table, split_target
from fastnb._inputs.weights import NO_WEIGHT, read_weights
from fastnb._kernels.problems import BadValuesError
from fastnb._statistics.protocol import EVERYWHERE, spread_rows
from fastnb._threads import side_by_side
from fastnb._typing import Array
from fastnb._validation.folds import FoldData, Training
from fastnb._validation.outcome import Answers, part_rows
from fastnb._validation.splits import Split
from fastnb._validation.tuning import needs_tuning, tuned, tuning_rows

# Takes a setting, a fold and their answers. Several threads may call it at once.
Record = Callable[[int, int, Answers], None]

# Classes times columns, over the models of all the folds that are scored at once.
_MOST_CELLS_AT_ONCE = 1 << 24


@dataclass
class Trials:
    """The models to compare, and the data: as ``fit`` takes it, and as it was read."""

    models: list[Any]
    X: Any
    y: Any
    classes: Array
    codes: Array
    weights: Array | None
    # None for models whose fitting is not fastnb's own, and so cannot be shared.
    data: FoldData | None = None

    def run(self, splits: Sequence[Split], record: Record) -> None:
        steps = (
            self._refit_all(splits, record)
            if self.data is None
            else self._share(self.data, splits, record)
        )
        total = len(splits) * len(self.models)
        try:
            for _ in with_progress(steps, int, "fits", "Evaluating", total):
                pass
        except BadValuesError as error:
            raise error.naming(self.models[0]) from None

    def answers_of(self, at: int, splits: Sequence[Split]) -> Iterator[Answers]:
        """Yield one setting's answers for each split."""
        model, data = self.models[at], self.data
        if data is None:
            yield from (self._refit(model, split) for split in splits)
            return
        settings = model._settings()
        trainings = data.trainings(splits, model, settings)
        for split, training in zip(splits, trainings, strict=True):
            views = self._views(training, split)
            yield self._answers(data, model, settings, training, split, views)

    def fit(self, model: Any, X: Any, y: Any, weights: Array | None) -> Any:
        return model.fit(
            X, y, **({} if weights is None else {_weigher(model): weights})
        )

    def _share(
        self, data: FoldData, splits: Sequence[Split], record: Record
    ) -> Iterator[int]:
        settings = [model._settings() for model in self.models]
        keys = list(map(data.key, settings))
        leaders = list(map(keys.index, keys))

        def test(group: list[int], item: tuple[int, Training]) -> int:
            fold, training = item
            views = self._views(training, split := splits[fold])
            for at in group:
                fitting = self.models[at], settings[at], training, split
                record(at, fold, self._answers(data, *fitting, views))
            return len(group)

        # In order of key, so that those which tokenise alike follow each other.
        for leader in sorted(set(leaders), key=lambda at: repr(keys[at])):
            group = [at for at, own in enumerate(leaders) if own == leader]
            model = self.models[leader]
            trainings = data.trainings(splits, model, settings[leader])
            first = next(trainings)
            n_columns = model._n_columns(first.fit(settings[leader]))
            cells = n_columns * len(self.classes)
            n_values = cells + len(splits[0].test) * (
                min(n_columns, 100) + len(self.classes)
            )
            n_values *= len(group)
            at_once = min(len(splits), _MOST_CELLS_AT_ONCE // (cells + 1))
            # Through an iterator, so that the first training is freed once it is used.
            items = enumerate(chain(iter([first]), trainings))
            del first
            step = partial(test, group)
            yield from side_by_side(step, items, at_once, n_values, data.n_threads)

    def _views(self, training: Training, split: Split) -> list[Any]:
        test, size = split.test, part_rows(len(self.classes))
        return [
            training.views(test[at : at + size]) for at in range(0, len(test), size)
        ]

    def _answers(
        self,
        data: FoldData,
        model: Model,
        settings: Any,
        training: Training,
        split: Split,
        views: list[Any],
    ) -> Answers:
        fit = training.fit(settings)
        if not fit.statistics.class_count.any():
            raise ValueError(f"A training set has no weight. {NO_WEIGHT}")
        model.n_threads = n_threads = data.n_threads  # this fold's share of them
        model._check_settings(fit)
        check_costs(fit)
        model._check_values(fit, EVERYWHERE, None)
        if needs_tuning(settings):
            fit = self._tuned(fit, model, data, split.training_rows(len(self.codes)))
        scorer, predicted = model._scorer(fit), None
        if getattr(settings, "costs", None) is not None:
            labels = [scorer.run(view, LABELS, n_threads) for view in views]
            predicted = self._codes_of(np.concatenate(labels))
        return Answers(
            model, lambda: (scorer.run(v, PROBA, n_threads) for v in views), predicted
        )

    def _tuned(self, fit: Fit, model: Model, data: FoldData, rows: Array) -> Fit:
        """Tune as ``fit`` would: on these rows alone, with only their classes."""
        present = np.flatnonzero(np.bincount(self.codes[rows]))
        if getattr(
            fit.settings, "learns_grids", False
        ):  # grids allow for absent classes
            present = np.arange(len(self.classes))
        own = data.of_classes(present)
        codes, _, weights, _ = own.grouping(rows)
        some = tuning_rows(codes, weights, data.n_columns)
        fit = tuned(
            fit, model, own, rows if some is None else rows[some], model._settings()
        )
        if (intercepts := fit.intercepts) is not None:
            fit = fit.changed(
                intercepts=spread_rows(intercepts, present, len(self.classes))
            )
        return fit

    def _codes_of(self, labels: Any) -> Array:
        return self.classes.searchsorted(np.ravel(labels)).astype(np.int32)

    def _refit_all(self, splits: Sequence[Split], record: Record) -> Iterator[int]:
        for fold, split in enumerate(splits):
            for at, model in enumerate(self.models):
                record(at, fold, self._refit(model, split))
                yield 1

    def _refit(self, model: Any, split: Split) -> Answers:
        from sklearn import clone
        from sklearn.utils import _safe_indexing, indexable

        X, train = indexable(self.X)[0], split.training_rows(len(self.codes))
        check_lengths(X.shape[0] if hasattr(X, "shape") else len(X), len(self.codes))
        labels = self.y if np.isscalar(self.y) else self.classes[self.codes[train]]
        weights = None if self.weights is None else self.weights[train]
        fitted = self.fit(clone(model), _safe_indexing(X, train), labels, weights)
        known, size = self._codes_of(fitted.classes_), 16 * part_rows(len(self.classes))
        starts = range(0, len(split.test), size)
        parts = [_safe_indexing(X, split.test[at : at + size]) for at in starts]

        def probabilities() -> Iterator[Array]:
            for part in parts:
                found = fitted.predict_proba(part)
                whole = np.zeros((len(found), len(self.classes)))
                whole[:, known] = found
                yield whole

        predicted = [self._codes_of(fitted.predict(part)) for part in parts]
        return Answers(model, probabilities, np.concatenate(predicted))


def _weigher(model: Any) -> str:
    """Return the keyword that takes weights to a model or a pipeline's last step."""
    if hasattr(model, "steps"):
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            name, last = model.steps[-1]
            return f"{name}__{_weigher(last)}"
    return "sample_weight"


def _without_target(X: Any, name: Any) -> tuple[Any, Array]:
    """Return the other columns, as the same kind of frame, and the labels."""
    import narwhals as nw

    frame = nw.from_native(X, pass_through=True)
    if not isinstance(frame, nw.DataFrame | Mapping):
        raise TypeError(
            f"y={name!r} can name a column only if X is a data frame, not a "
            f"{type(X).__name__}. Pass the labels themselves."
        )
    _, classes, codes = split_target(read_table(X), name, None)
    if isinstance(frame, Mapping):
        return {key: X[key] for key in X if key != name}, classes[codes]
    return frame.drop([name]).to_native(), classes[codes]


def read_trials(models: list[Any], X: Any, y: Any, sample_weight: Any) -> Trials:
    model = models[0]
    reads_names = isinstance(model, Model) and hasattr(model, "distributions")
    if np.isscalar(y) and not reads_names:
        X, y = _without_target(X, y)
    if not isinstance(model, Model) or type(model) is not model._public:
        classes, codes = (
            split_target(read_table(X), y, None)[1:]
            if np.isscalar(y)
            else encode_labels(y)
        )
        weights = read_weights(sample_weight, len(codes))
        return Trials(models, X, y, classes, codes, weights)
    X, y = model._in_memory(X, y)
    if (batch := model._read_batch(X, y, sample_weight)) is None:
        raise ValueError("X has no rows.")
    data = model._folds(batch)
    data.scores_weightless = True
    return Trials(models, X, y, batch.classes, batch.codes, batch.weights, data)
