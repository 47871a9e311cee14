"""``alpha="auto"`` and ``refine``: leave-one-out, then a support vector machine."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fastnb._distributions.refined import Refinement, class_scales, table_of
from fastnb._kernels.lists import Lists, from_entries
from fastnb._kernels.refinement import N_ALPHAS, Cells, Examples, LeavingOut, Machine
from fastnb._kernels.rows import Rows
from fastnb._kernels.small import log_shares
from fastnb._statistics.protocol import Grouping, spread_rows
from fastnb._statistics.vocabulary import document_range
from fastnb._statistics.words import WordCounts
from fastnb._text.settings import TextSettings
from fastnb._typing import Array
from fastnb._validation.confidence import honest_weights
from fastnb._validation.weighing import HeldOut

# The alphas that are tried are powers of this, times the mean non-zero of a document.
_ALPHA_STEP = 3.0
_MOST_ALPHA_STEPS = 5
# They are tried a few at a time, from this power on at first.
_FIRST_POWER = -1
_FIRST_SPREAD = 3.0
# In the same unit, the alpha of the weights that scale the words for the machine.
_SCALING_ALPHA = 0.25
# The machine's passes without the rows that test it, and then with them.
_PASSES_BEFORE, _PASSES_AFTER = 2, 1
# More classes need one more, since a document meets two new rivals a pass at most.
_FEW_CLASSES = 16
# The largest share of all rows that test it.
_MOST_WITHHELD = 0.2
# The gain in log-likelihood that one more parameter may well make by chance.
_CHANCE_GAIN = 3.0
# How many rows are left out: fewer where there are more classes, within these bounds.
_LEFT_OUT_CELLS = 1 << 14
_FEWEST_LEFT_OUT, _MOST_LEFT_OUT = 400, 2048


def refined(
    rows: Rows, grouping: Grouping, words: WordCounts, settings: TextSettings
) -> Refinement:
    """Learn the weights of the weighed ``rows``, whose sums are in ``words``.

    Rows and classes of no weight play no part at all.
    """
    # Apart, so that the lesson's memory is free again before the table takes its own.
    alpha, lists, offsets = _learned(rows, grouping, words, settings)
    return Refinement(alpha, table_of(lists), offsets)


def _learned(
    rows: Rows, grouping: Grouping, words: WordCounts, settings: TextSettings
) -> tuple[float, Lists, Array]:
    codes, n_classes, weights, n_threads = grouping
    weights = np.ones(len(codes)) if weights is None else weights
    chosen, live = np.flatnonzero(weights), np.flatnonzero(words.class_count)
    examples = Examples(rows, chosen, int(words.document_counts.sum()))
    alpha = None if isinstance(settings.alpha, str) else settings.alpha
    offsets = np.zeros(len(live))
    if len(live) > 1 and examples.n_values:
        lesson = _Lesson(
            examples, codes[chosen], weights[chosen], words, settings, n_threads
        )
        alpha = alpha or lesson.best_alpha()
        lists, offsets = lesson.learn(alpha, settings.refine)
        if len(live) < n_classes:
            lengths, classes, values = lists.entries()
            lists = from_entries(n_classes, lengths, live[classes], values)
    else:
        lengths, classes = np.zeros(rows.n_columns, np.int32), np.zeros(0, np.int32)
        lists = from_entries(n_classes, lengths, classes, np.zeros(0))
    return alpha or 1.0, lists, spread_rows(offsets, live, n_classes)


class _Trial(NamedTuple):
    """An alpha's evidence for the rows left out, and ``_best_weights`` of that."""

    evidence: Array
    loss: float
    weights: Array


class _Lesson:
    """Documents to learn from, and a sample of them that tests what was learned.

    Within it, the classes are only those that have rows, and a row's mean weight is 1.
    """

    def __init__(
        self,
        examples: Examples,
        codes: Array,
        weights: Array,
        words: WordCounts,
        settings: TextSettings,
        n_threads: int | None,
    ) -> None:
        self._n_threads = n_threads
        is_live = words.class_count > 0
        places, self._mean_weight = is_live.cumsum() - 1, float(weights.mean())
        self._codes = places[codes]
        self._weights = np.maximum(weights / self._mean_weight, 1e-100)
        self._log_prior = log_shares(words.class_count[is_live])
        totals = words.counts.totals[is_live] / self._mean_weight
        self._unit = float(totals.sum()) / examples.n_values
        scales, total = class_scales(totals)
        self._cells = Cells(examples, self._codes, self._weights, scales)

        self._random = np.random.default_rng(0)
        self._sample = self._draw_sample()
        least = document_range(settings.min_df, settings.max_df, words.n_documents)[0]
        is_shared = words.document_counts > least
        self._leaving = LeavingOut(self._cells, self._sample, total, is_shared)
        # TF-IDF gives a new document a length of 1 without the words that only it has.
        self._stretch = np.ones((len(self._sample), 1))
        if settings.tfidf:
            squares = examples.squares(self._sample, is_shared)
            self._stretch /= np.sqrt(np.where(squares, squares, 1))[:, None]
        self._evidence: dict[float, Array] = {}
        self._trials: dict[float, _Trial] = {}

    def _draw_sample(self) -> Array:
        """Draw some of the rows whose class would still have one without them.

        They are in an order that gives each class its share of any first few.
        """
        rows = np.flatnonzero(np.bincount(self._codes)[self._codes] > 1)
        most = _LEFT_OUT_CELLS // len(self._log_prior)
        most = min(max(most, _FEWEST_LEFT_OUT), _MOST_LEFT_OUT)
        rows = self._random.choice(rows, min(32 * most, len(rows)), replace=False)
        rows = rows[self._codes[rows].argsort(kind="stable")]
        codes = self._codes[rows]
        sizes = np.bincount(codes)
        ranks = np.arange(len(rows)) - (sizes.cumsum() - sizes)[codes]
        turns = (ranks + self._random.random(len(rows))) / sizes[codes]
        return rows[turns.argsort()[:most]]

    def best_alpha(self) -> float:
        def alpha(power: int) -> float:
            return self._mean_weight * self._unit * _ALPHA_STEP**power

        def loss(power: int) -> float:
            if alpha(power) not in self._evidence:
                first = power - (power - _FIRST_POWER) % N_ALPHAS
                self._leave_out(list(map(alpha, range(first, first + N_ALPHAS))))
            return self._trial(alpha(power)).loss

        return alpha(_walk_down(loss))

    def learn(self, alpha: float, refine: bool) -> tuple[Lists, Array]:
        """Return the words' weights, and the classes' offsets."""
        if alpha not in self._evidence:
            self._leave_out([alpha] * N_ALPHAS)
        cells, trial = self._cells, self._trial(alpha)
        trust, of_prior = trial.weights
        if not refine:
            lists = cells.blend(self._relative(alpha), trust, None, 0)
            return lists, (of_prior - 1) * self._log_prior
        machine, everything = Machine(cells), np.arange(len(self._codes))
        tested = self._sample[: int(_MOST_WITHHELD * len(everything))]
        # This turns margins into log-odds, roughly.
        sharpness = 1 + math.log(len(self._log_prior))
        machine.scale_words(_SCALING_ALPHA * self._unit, tested)
        biases = self._train(machine, np.delete(everything, tested), _PASSES_BEFORE)
        margins = machine.margins(tested) * self._stretch[: len(tested)]
        of_counts, of_machine, of_prior = self._best_shares(
            trust * trial.evidence[: len(tested)],
            sharpness * (margins + biases) - self._log_prior,  # which they hold
        )
        machine.scale_words(_SCALING_ALPHA * self._unit, tested[:0])
        machine.train(tested)
        n_passes = _PASSES_AFTER + (len(self._log_prior) > _FEW_CLASSES)
        biases = self._train(machine, everything, n_passes)
        offsets = of_machine * sharpness * biases
        offsets += (of_prior - of_machine - 1) * self._log_prior
        shares = of_counts * trust, machine, of_machine * sharpness
        return cells.blend(self._relative(alpha), *shares), offsets

    def _train(self, machine: Machine, rows: Array, n_passes: int) -> Array:
        """Return the biases of the last pass."""
        for _ in range(n_passes):
            biases = machine.train(self._random.permutation(rows))
        return biases

    def _relative(self, alpha: float) -> float:
        return min(max(alpha / self._mean_weight, 1e-100), 1e100)

    def _leave_out(self, alphas: list[float]) -> None:
        found = self._leaving.evidence([*map(self._relative, alphas)], self._n_threads)
        self._evidence |= zip(alphas, found.transpose(2, 0, 1), strict=True)

    def _trial(self, alpha: float) -> _Trial:
        if alpha not in self._trials:
            evidence = self._stretch * self._evidence[alpha]
            best = min(self._trials.values(), key=attrgetter("loss"), default=None)
            near = best.weights if best else _first_guess(evidence)
            found = self._best_weights([evidence], near)
            self._trials[alpha] = _Trial(evidence, *found)
        return self._trials[alpha]

    def _best_shares(self, first: Array, second: Array) -> Array:
        """Return how far to trust two models, and the prior.

        The models count alike unless the sample shows otherwise: their difference is
        shrunk by how little it gains, as in James and Stein's estimator.
        """
        loss, alike = self._best_weights([(first + second) / 2], np.ones(2))
        lower, apart = self._best_weights([first / 2, second / 2], alike[[0, 0, 1]])
        shrinkage = _CHANCE_GAIN / max(loss - lower, _CHANCE_GAIN)
        shares = (apart + shrinkage * (alike[[0, 0, 1]] - apart)) / [2, 2, 1]
        evidence = shares[0] * first + shares[1] * second
        factor, of_prior = self._honest(evidence, shares[2])
        return np.append(factor * shares[:2], of_prior)

    def _honest(self, evidence: Array, of_prior: float) -> Array:
        rows = self._sample[: len(evidence)]
        truth, weights = self._codes[rows], self._weights[rows]
        return honest_weights(evidence, self._log_prior, of_prior, truth, weights)

    def _best_weights(self, scores: list[Array], near: Array) -> tuple[float, Array]:
        """Return the least log-loss, summed over the sample's first rows, and weights.

        Those are for each of the scores, and last for the log prior. It needs one since
        smoothing favours some sizes of class.
        """
        rows = self._sample[: len(scores[0])]
        if not len(rows):
            return 0.0, np.ones(len(scores) + 1)
        truth, weights = self._codes[rows], self._weights[rows]
        held_out = HeldOut([len(rows)], len(scores) + 1, len(self._log_prior))
        prior = len(scores), self._log_prior[None], np.zeros(len(rows), np.intp)
        held_out.add(truth, weights, None, [*enumerate(scores), prior])
        best = held_out.best_weights(1, 1, near=near)
        return held_out.least_loss, best


def _first_guess(evidence: Array) -> Array:
    """Return weights for it and the prior that give the classes a moderate spread."""
    spread = (evidence - evidence[:, :1]).std() if len(evidence) else 0
    return np.array([min(_FIRST_SPREAD / max(spread, 1e-9), 4), 1])


def _walk_down(loss: Callable[[int], float]) -> int:
    """Step from 0 for as long as the loss falls by an amount that matters."""
    at = 0
    for step in 1, -1:
        while abs(at) < _MOST_ALPHA_STEPS and loss(at + step) < loss(at) - 0.1:
            at += step
    return at
