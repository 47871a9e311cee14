"""The best setting's held-out probabilities: kept if small, or else made again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fastnb._typing import Array
from fastnb._validation.outcome import Outcome
from fastnb._validation.scores import Scores
from fastnb._validation.splits import Split
from fastnb._validation.trials import Trials

# The most probabilities that are kept unasked, over all settings. Other libraries'
# models get more room, since they are slow to fit again and may be random.
_MOST_KEPT = 1 << 21
_MOST_KEPT_OF_REFITS = 1 << 25
_MOST_PICKLED = 1 << 25


class Probabilities:
    def __init__(self, trials: Trials, splits: Sequence[Split], scores: Scores) -> None:
        self._source: tuple[Trials, Sequence[Split]] | None = trials, splits
        self._scores, self._best = scores, 0
        self._cells = len(scores.rows) * len(scores.classes)
        most = _MOST_KEPT if trials.data else _MOST_KEPT_OF_REFITS
        self._keeps_all = self._cells * len(trials.models) <= most
        # By setting and fold.
        self._kept: dict[tuple[int, int], list[Array]] = {}

    def record(self, setting: int, fold: int, outcome: Outcome) -> None:
        if self._keeps_all:
            parts = outcome.kept or [part for _, part in outcome.parts()]
            self._kept[setting, fold] = parts

    def choose(self, best: int) -> None:
        """Let go of what only the other settings need."""
        self._best = best
        self._kept = {key: own for key, own in self._kept.items() if key[0] == best}
        if self._keeps_all:
            self._source = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle never holds the data, so it gets the probabilities if they fit."""
        kept = self._kept
        if self._source and self._cells <= _MOST_PICKLED:
            with suppress(ValueError):  # the rest of the report is still worth saving
                again = enumerate(self._again())
                kept = {(self._best, fold): list(parts) for fold, parts in again}
        return vars(self) | {"_kept": kept, "_source": None}

    @property
    def is_lost(self) -> bool:
        return not self._kept and self._source is None

    def _parts(self) -> Iterator[tuple[int, Array, Array]]:
        """Yield a fold, some of its row numbers and their probabilities."""
        scores = self._scores
        if self.is_lost:
            raise ValueError(
                "These probabilities could not be pickled with the report. Read "
                "report.probabilities before pickling it."
            )
        tests = np.split(scores.rows, scores.sizes.cumsum()[:-1])
        kept = (self._kept[self._best, fold] for fold in range(len(tests)))
        for fold, parts in enumerate(kept if self._kept else self._again()):
            start = 0
            for part in parts:
                yield fold, tests[fold][start : (start := start + len(part))], part

    def _again(self) -> Iterator[Iterable[Array]]:
        assert self._source is not None
        (trials, splits), scores = self._source, self._scores
        losses = scores.values[scores.names.index("log_loss"), self._best]
        for fold, answers in enumerate(trials.answers_of(self._best, splits)):
            outcome = scores.outcome(answers, fold)
            if outcome.total and not np.isclose(
                outcome.loss / outcome.total, losses[fold], rtol=1e-9, atol=1e-12
            ):
                raise ValueError(
                    "The probabilities were too many to keep, and fitting again gave "
                    "others. Read them before changing X, and give a model that is "
                    "random a random_state."
                )
            yield (part for _, part in outcome.parts())

    def by_row(self, columns: Any = slice(None)) -> Array:
        """Return some columns: the mean for a row held out twice, NaN for never."""
        scores = self._scores
        times = np.bincount(scores.rows, minlength=scores.n_rows)
        whole = np.zeros((scores.n_rows, len(scores.classes[columns])))
        repeats = times.max() > 1
        for _, rows, part in self._parts():
            if repeats:
                np.add.at(whole, rows, part[:, columns] / times[rows, None])
            else:
                whole[rows] = part[:, columns]
        whole[times == 0] = np.nan
        return whole
