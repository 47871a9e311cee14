"""The scores of each setting on each fold, and what a report needs of their rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fastnb._inputs.weights import NO_WEIGHT
from fastnb._typing import Array
from fastnb._validation.metrics import METRICS, USUAL, Metric, kappa
from fastnb._validation.outcome import Answers, Outcome, part_rows
from fastnb._validation.splits import Split

# Means this close are a tie: they can differ by the order of their sums alone.
_ROUNDING = 1e-12


class Scores:
    """``values`` has the shape (metrics, settings, folds); NaN where undefined."""

    def __init__(
        self,
        classes: Array,
        codes: Array,
        weights: Array | None,
        splits: Sequence[Split],
        n_settings: int,
        scoring: tuple[str, Metric],
    ) -> None:
        self.classes, self.n_rows, self.scoring = classes, len(codes), scoring[0]
        self.metrics = {name: METRICS[name] for name in USUAL} | dict([scoring])
        self.names, self.is_loss = list(self.metrics), scoring[1].is_loss
        self.sizes = np.array([len(split.test) for split in splits])
        self.values = np.empty((len(self.names), n_settings, len(splits)))
        # The folds' held-out rows, end to end.
        self.rows = np.concatenate([split.test for split in splits])
        self.truth = codes.take(self.rows)
        self.weights = None if weights is None else weights.take(self.rows)
        if self.weights is not None and not self.weights.any():
            raise ValueError(f"The held-out rows have no weight. {NO_WEIGHT}")
        self._folds = [slice(*ends) for ends in pairwise([0, *self.sizes.cumsum()])]
        shape = n_settings, len(self.rows)
        self._predicted = np.empty(shape, np.min_scalar_type(len(classes)))

    def outcome(self, answers: Answers, fold: int | None, own: Any = None) -> Outcome:
        """Return the outcome of one fold, or of all together."""
        rows = slice(None) if fold is None else self._folds[fold]
        weights = None if self.weights is None else self.weights[rows]
        return Outcome(answers, self.classes, self.truth[rows], weights, own)

    def record(self, setting: int, fold: int, outcome: Outcome) -> None:
        self._predicted[setting, self._folds[fold]] = outcome.predicted
        self.values[:, setting, fold] = [
            metric.score(outcome) if outcome.total else np.nan
            for metric in self.metrics.values()
        ]

    def pooled(self, setting: int) -> Outcome:
        """Return a setting's predictions for all the folds, without probabilities."""
        answers = Answers(None, tuple, self._predicted[setting].astype(np.int32))
        return self.outcome(answers, None, np.ones(len(self.rows)))

    def confusion(self, setting: int) -> tuple[Array, Array, Array]:
        """Return the pairs of predicted and true classes that occur, and percents."""
        n_classes = len(self.classes)
        keys = self._predicted[setting] * np.int64(n_classes) + self.truth
        pairs = np.arange(min(n_classes**2, len(keys)))
        if len(pairs) < n_classes**2:
            pairs, keys = np.unique(keys, return_inverse=True)
        sums = np.bincount(keys, self.weights, len(pairs))
        return *np.divmod(pairs[sums > 0], n_classes), sums[sums > 0] * 100 / sums.sum()

    def baseline(self, model: Any) -> tuple[int, dict[str, float]]:
        """Return the commonest class, and the mean scores of always guessing it.

        The probabilities that go with the guess are the classes' shares.
        """
        shares = np.bincount(self.truth, self.weights, len(self.classes)).astype(float)
        shares /= shares.sum()
        code, size = int(shares.argmax()), part_rows(len(shares))
        found: dict[str, list[float]] = {"accuracy": [], self.scoring: []}
        for fold, n_rows in enumerate(self.sizes.tolist()):

            def parts(n_rows: int = n_rows) -> Iterator[Array]:
                for start in range(0, n_rows, size):
                    yield np.tile(shares, (min(size, n_rows - start), 1))

            answers = Answers(model, parts, np.full(n_rows, code, np.int32))
            own = shares[self.truth[self._folds[fold]]]
            if (outcome := self.outcome(answers, fold, own)).total:
                for name, values in found.items():
                    values.append(self.metrics[name].score(outcome))
        return code, {name: float(_means(np.array(v))) for name, v in found.items()}

    @np.errstate(divide="ignore", invalid="ignore")
    def means_and_spreads(self) -> tuple[Array, Array]:
        """Return two (metrics, settings) arrays, over the folds that define them."""
        means, n_folds = _means(self.values), np.sum(~np.isnan(self.values), axis=2)
        squares = np.nansum((self.values - means[..., None]) ** 2, axis=2)
        spreads = np.sqrt(squares / np.maximum(n_folds - 1, 0))
        if self.sizes.max() == 1:  # one row has no kappa, so the folds are pooled
            means[1] = [kappa(self.pooled(at)) for at in range(means.shape[1])]
            spreads[1] = np.nan
        return means, spreads

    def gains(self) -> Array:
        """Return each setting's chosen score, such that higher is better."""
        means = self.means_and_spreads()[0][self.names.index(self.scoring)]
        if self.scoring not in USUAL and np.isnan(means).all():
            raise ValueError(
                f"{self.scoring} is undefined in every fold, so it cannot choose. If "
                "each fold holds only one class, use fewer folds, or shuffle the rows."
            )
        return np.nan_to_num(-means if self.is_loss else means, nan=-np.inf)

    def best(self) -> int:
        """Return the first setting that no other beats."""
        gains = self.gains()
        return int(
            (gains >= gains.max() - _ROUNDING * min(abs(gains.max()), 1)).argmax()
        )


@np.errstate(divide="ignore", invalid="ignore")
def _means(values: Array) -> Array:
    return np.nansum(values, axis=-1) / np.sum(~np.isnan(values), axis=-1)
