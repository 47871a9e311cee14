"""``alpha="auto"`` and ``refine``: leave-one-out, then a support vector machine."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastnb._base.priors import log_shares
from fastnb._distributions.refined import Refinement, class_scales
from fastnb._kernels.lists import from_entries
from fastnb._kernels.refinement import Examples, Refiner
from fastnb._kernels.rows import Rows
from fastnb._statistics.counts import ListTable
from fastnb._statistics.protocol import Grouping, spread_rows
from fastnb._statistics.vocabulary import document_range
from fastnb._statistics.words import WordCounts
from fastnb._text.settings import TextSettings
from fastnb._typing import Array
from fastnb._validation.weighing import HeldOut

# The alphas that are tried are powers of this, times the mean non-zero of a document.
_ALPHA_STEP = 3.0
_MOST_ALPHA_STEPS = 5
# In the same unit, the alpha of the weights that scale the words for the machine.
_SCALING_ALPHA = 0.25
# The machine's passes without the rows that test it, and then with them.
_PASSES_BEFORE, _PASSES_AFTER = 2, 2
_N_AVERAGED = 16
# The largest share of all rows that test it.
_MOST_WITHHELD = 0.2
# The gain in log-likelihood that one more parameter may well make by chance.
_CHANCE_GAIN = 3.0
# How many rows are left out: fewer where there are more classes, within these bounds.
_LEFT_OUT_CELLS = 1 << 15
_FEWEST_LEFT_OUT, _MOST_LEFT_OUT = 256, 2048


def refined(
    rows: Rows, grouping: Grouping, words: WordCounts, settings: TextSettings
) -> Refinement:
    """Learn the weights of the weighed ``rows``, whose sums are in ``words``.

    Rows and classes of no weight play no part at all.
    """
    codes, n_classes, weights, _ = grouping
    weights = np.ones(len(codes)) if weights is None else weights
    chosen, live = np.flatnonzero(weights), np.flatnonzero(words.class_count)
    examples = Examples(rows, chosen, int(words.document_counts.sum()))
    alpha = None if isinstance(settings.alpha, str) else settings.alpha
    offsets = np.zeros(len(live))
    if len(live) > 1 and examples.n_values:
        lesson = _Lesson(examples, codes[chosen], weights[chosen], words, settings)
        alpha = alpha or lesson.best_alpha()
        (lengths, classes, values), offsets = lesson.learn(alpha, settings.refine)
    else:
        lengths, classes = np.zeros(rows.n_columns, np.int32), np.zeros(0, np.int32)
        values = np.zeros(0)
    table = ListTable(from_entries(n_classes, lengths, live[classes], values)).settled()
    return Refinement(alpha or 1.0, table, spread_rows(offsets, live, n_classes))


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
    ) -> None:
        is_live = words.class_count > 0
        places, self._mean_weight = is_live.cumsum() - 1, float(weights.mean())
        self._codes = places[codes]
        self._weights = np.maximum(weights / self._mean_weight, 1e-100)
        self._log_prior = log_shares(words.class_count[is_live])
        totals = words.counts.totals[is_live] / self._mean_weight
        self._unit = float(totals.sum()) / examples.n_values
        scales, self._total = class_scales(totals)
        lengths, classes, sums = words.counts.table.lists().entries()
        entries = lengths, places[classes], sums / self._mean_weight
        self._refiner = Refiner(examples, self._codes, self._weights, entries, scales)

        self._random = np.random.default_rng(0)
        self._sample = self._draw_sample()
        least = document_range(settings.min_df, settings.max_df, words.n_documents)[0]
        self._is_shared = words.document_counts > least
        # TF-IDF gives a new document a length of 1 without the words that only it has.
        self._stretch = np.ones((len(self._sample), 1))
        if settings.tfidf:
            squares = examples.squares(self._sample, self._is_shared)
            self._stretch /= np.sqrt(np.where(squares, squares, 1))[:, None]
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

        return alpha(_walk_down(lambda power: self._trial(alpha(power)).loss))

    def learn(self, alpha: float, refine: bool) -> tuple[tuple[Array, ...], Array]:
        """Return the weights as ``Lists.entries`` would, and the classes' offsets."""
        refiner, trial = self._refiner, self._trial(alpha)
        trust, of_prior = trial.weights
        if not refine:
            entries = refiner.blend(self._relative(alpha), trust, 0)
            return entries, (of_prior - 1) * self._log_prior
        everything = np.arange(len(self._codes))
        tested = self._sample[: int(_MOST_WITHHELD * len(everything))]
        # This turns margins into log-odds, roughly.
        sharpness = 1 + math.log(len(self._log_prior))
        refiner.scale_words(_SCALING_ALPHA * self._unit, tested)
        biases = self._train(np.delete(everything, tested), _PASSES_BEFORE)
        margins = refiner.margins(tested) * self._stretch[: len(tested)]
        of_counts, of_machine, of_prior = self._best_shares(
            trust * trial.evidence[: len(tested)],
            sharpness * (margins + biases) - self._log_prior,  # which they hold
        )
        refiner.scale_words(_SCALING_ALPHA * self._unit, tested[:0])
        refiner.train(tested)
        biases = self._train(everything, _PASSES_AFTER)
        shares = of_counts * trust, of_machine * sharpness
        offsets = shares[1] * biases
        offsets += (of_prior - of_machine - 1) * self._log_prior
        return refiner.blend(self._relative(alpha), *shares), offsets

    def _train(self, rows: Array, n_passes: int) -> Array:
        """Return the biases, averaged over the last pass since every row jolts them."""
        for _ in range(n_passes - 1):
            self._refiner.train(self._random.permutation(rows))
        biases = []
        for part in np.array_split(self._random.permutation(rows), _N_AVERAGED):
            self._refiner.train(part)
            biases.append(self._refiner.biases())
        return np.mean(biases, axis=0)

    def _relative(self, alpha: float) -> float:
        return min(max(alpha / self._mean_weight, 1e-100), 1e100)

    def _trial(self, alpha: float) -> _Trial:
        if alpha not in self._trials:
            evidence = self._stretch * self._refiner.left_out(
                self._sample, self._relative(alpha), self._total, self._is_shared
            )
            self._trials[alpha] = _Trial(evidence, *self._best_weights(evidence))
        return self._trials[alpha]

    def _best_shares(self, first: Array, second: Array) -> Array:
        """Return how far to trust two models, and the prior.

        The models count alike unless the sample shows otherwise: their difference is
        shrunk by how little it gains, as in James and Stein's estimator.
        """
        loss, alike = self._best_weights((first + second) / 2)
        lower, apart = self._best_weights(first / 2, second / 2)
        shrinkage = _CHANCE_GAIN / max(loss - lower, _CHANCE_GAIN)
        return (apart + shrinkage * (alike[[0, 0, 1]] - apart)) / [2, 2, 1]

    def _best_weights(self, *scores: Array) -> tuple[float, Array]:
        """Return the least log-loss, summed over the sample's first rows, and weights.

        Those are for each of the scores, and last for the log prior. It needs one since
        smoothing favours some sizes of class.
        """
        rows = self._sample[: len(scores[0])]
        scores += (np.tile(self._log_prior, (len(rows), 1)),)
        if not len(rows):
            return 0.0, np.ones(len(scores))
        truth, weights = self._codes[rows], self._weights[rows]
        held_out = HeldOut([len(rows)], len(scores), len(self._log_prior))
        held_out.add(truth, weights, np.zeros_like(self._log_prior), enumerate(scores))
        best = held_out.best_weights(1, 1)
        total = np.einsum("s,srk->rk", best, scores)
        total -= total.max(axis=1, keepdims=True)
        losses = np.log(np.exp(total).sum(axis=1)) - total[np.arange(len(rows)), truth]
        return len(rows) * float(np.average(losses, weights=weights)), best


def _walk_down(loss: Callable[[int], float]) -> int:
    """Step from 0 for as long as the loss falls by an amount that matters."""
    at = 0
    for step in 1, -1:
        while abs(at) < _MOST_ALPHA_STEPS and loss(at + step) < loss(at) - 0.1:
            at += step
    return at
