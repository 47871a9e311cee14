"""``pairs`` and ``refine``: learns grids of scores, and blends them with the counts.

Every part is scored on rows that it did not learn from. One last regression on those
scores gives each part its weight and each class an intercept, which calibrates the sum.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._distributions.categorical import Binary
from fastnb._distributions.grids import Learned
from fastnb._distributions.registry import group, kinds_of
from fastnb._inputs.columns import NUMBERS
from fastnb._kernels import simd
from fastnb._kernels.axes import Labels
from fastnb._kernels.small import log_shares
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.grids import Axis, Grid, united_cuts
from fastnb._statistics.protocol import Grouping, spread_rows
from fastnb._table.axes import Divider, Ruler, Rulers
from fastnb._table.review import holds_ids
from fastnb._typing import Array
from fastnb._validation.refining import N_FOLDS, Refined, Refiner, relevance
from fastnb._validation.splits import Split
from fastnb._validation.tuning import softened
from fastnb._validation.weighing import HeldOut

_PAIRS_A_COLUMN, _MOST_PAIRS = 3, 80
# Bounds on time and memory: look-ups in the search for pairs, and cells held at once.
_MOST_LOOKUPS = 1 << 28
# Beyond the pairs of the 64 strongest columns, the search gets a quarter of those.
_LIKELY_PAIRS = 64 * 64 // 2
_MOST_CELLS = 1 << 21
_MOST_BLENDED_ROWS, _MOST_BLENDED_CELLS = 1 << 15, 1 << 23
# In a pair, numbers get bins enough to leave about this many rows a cell and class.
_ROWS_A_CELL, _FEWEST_BINS, _MOST_BINS = 2, 5, 16
_INTERCEPT_VARIANCE = 0.1
_MANY_TERMS = 64
# A pair needs this share of the best one's strength.
_WEAKEST_PAIR = 0.02

Term = tuple[Ruler, ...]
Scores = Iterable[tuple[int, Array]]


@dataclass
class GridLearner:
    """Takes a fit of counts alone, and some of its rows, none of them weightless."""

    fit: Fit
    grouping: Grouping
    # From a column's position to its numbers or codes in those rows.
    values_of: Callable[[int], Array]
    # For each split, the held-out scores of the columns that keep their distribution.
    held_out: Callable[[Sequence[Split]], Iterator[Scores]]

    def __post_init__(self) -> None:
        statistics, self.settings = self.fit.statistics, self.fit.settings
        codes, _, weights, self.n_threads = self.grouping
        self.present = np.flatnonzero(np.bincount(codes))
        self.codes = self.present.searchsorted(codes).astype(np.int32)
        self.n_classes, self.n_rows = len(self.present), len(codes)
        unit = 1 if weights is None else weights.mean()
        self.weights = np.ones(len(codes)) if weights is None else weights / unit
        self.log_prior = log_shares(np.bincount(self.codes, self.weights))
        self.n_columns = len(statistics.names)
        groups = group(statistics, self.settings)
        own = next((each for each in groups if isinstance(each, Learned)), None)
        self.columns = own.columns.tolist() if own else []
        self.replaced = set(own.replaced if own else ())
        coded = statistics.categories() if self.settings.refine else ()
        self.ids = {j for j in coded if holds_ids(statistics, j, unit)}

        # Dealt in turn, class by class, so that the folds are stratified.
        order = np.random.default_rng(0).permutation(self.n_rows)
        self.folds = np.empty(self.n_rows, np.int32)
        self.folds[order[self.codes[order].argsort(kind="stable")]] = (
            np.arange(self.n_rows) % N_FOLDS
        )
        most = _MOST_BLENDED_CELLS // (self.n_columns * self.n_classes)
        self.blended = np.sort(order[: min(max(most, 256), _MOST_BLENDED_ROWS)])
        rows = self.codes, self.n_classes, self.weights, self.folds
        self.labels = Labels(*rows, N_FOLDS)

    def learned(self) -> Fit:
        """Return the fit with its grids, weights and intercepts."""
        rulers = self._rulers()
        counted = [each for j in sorted(self.replaced) for each in rulers[j].counted]
        logs = [
            self.labels.log_likelihoods(r.rows, len(r.shapes), self.settings.alpha)
            for r in counted
        ]
        parts = self._own_scores()
        n_own, folds = len(parts), self.folds[self.blended].astype(np.intp)
        scores = chain(
            zip(parts.values()),
            (
                (own, folds * len(ruler.shapes) + ruler.rows.take(self.blended))
                for ruler, own in zip(counted, logs, strict=True)
            ),
        )
        terms, refined = self._refine(rulers)
        weights, trust, intercepts = self._blend(scores, n_own + len(logs), refined)

        cells = np.zeros(refined[-1].cells.shape if refined else 0)
        for weight, model in zip(trust, refined, strict=True):
            cells[: len(model.cells)] += weight * model.cells
        tables = _split(cells, terms)
        owners = [*parts, *(ruler.axis.column for ruler in counted)]
        column_weights = np.zeros(self.n_columns)
        np.maximum.at(column_weights, np.array(owners, np.intp), weights)
        pieces: dict[int, list[tuple[Ruler, Array]]] = {j: [] for j in self.replaced}
        pairs = []
        for term, table in zip(terms, tables, strict=True):
            if len(term) == 1:
                pieces.setdefault(term[0].axis.column, []).append((term[0], table))
            elif not term:
                intercepts = intercepts + table[0]
            elif np.count_nonzero(table):
                pairs.append(self._grid(term, table))
        for ruler, weight, own in zip(counted, weights[n_own:], logs, strict=True):
            whole = own[-len(ruler.shapes) :]
            pieces[ruler.axis.column].append((ruler, weight * whole))
        singles = [self._joined(j, pieces[j]) for j in sorted(pieces)]
        return self.fit.changed(
            column_weights=column_weights,
            intercepts=self._spread(intercepts[None])[0],
            grids=singles + pairs,
        )

    def _rulers(self) -> dict[int, Rulers]:
        statistics, found = self.fit.statistics, {}
        kinds = kinds_of(statistics, self.settings)
        n_coarse = round((self.n_rows / self.n_classes / _ROWS_A_CELL) ** 0.5)
        divider = Divider(
            self.labels,
            self.settings.missing == "evidence",
            min(max(n_coarse, _FEWEST_BINS), _MOST_BINS),
        )
        for j in self.columns:
            values, own = self.values_of(j), statistics.details[j]
            if j in self.ids:
                found[j] = divider.ids(j, values, len(own.dictionary))
            elif isinstance(own, CategoryCounts):
                n_codes = len(own.dictionary)
                found[j] = divider.categories(j, values, n_codes, j in self.replaced)
            elif kinds[j] is Binary:
                found[j] = divider.binary(j, values)
            else:
                bins = own if j in self.replaced else None
                plain = statistics.holds[j] == NUMBERS and not statistics.requested[j]
                found[j] = divider.numbers(j, values, bins, plain)
        return found

    def _own_scores(self) -> dict[int, Array]:
        """Return held-out scores for the columns that keep their distribution."""
        requested = self.fit.statistics.requested
        kept = [j for j, own in enumerate(requested) if own != "ignore"]
        shape = len(self.blended), self.n_classes
        found = {j: np.zeros(shape) for j in sorted({*kept} - self.replaced - self.ids)}
        folds = self.folds[self.blended]
        used = np.unique(folds).tolist() if found and self.n_rows > 1 else []
        splits = [
            Split(self.blended[folds == fold], np.flatnonzero(self.folds != fold))
            for fold in used
        ]
        for fold, scores in zip(used, self.held_out(splits), strict=False):
            for position, own in scores:
                if position in found:
                    found[position][folds == fold] += softened(own[:, self.present])
        return found

    @cached_property
    def refiner(self) -> Refiner:
        rows = self.codes, self.n_classes, self.weights, self.folds
        return Refiner(*rows, self.n_threads)

    def _lattice(self, terms: Sequence[Term]) -> simd.Lattice:
        distinct = {id(ruler): ruler for term in terms for ruler in term}
        numbers = {key: at for at, key in enumerate(distinct)}
        axes = [[*map(numbers.get, map(id, term)), -1, -1][:2] for term in terms]
        return self._lattice_on(distinct.values(), axes)

    def _lattice_on(self, rulers: Collection[Ruler], axes: Any) -> simd.Lattice:
        rows, shapes = [r.rows for r in rulers], [r.shapes for r in rulers]
        return simd.Lattice(self.refiner.softmax, rows, shapes, axes)

    def _refine(self, rulers: dict[int, Rulers]) -> tuple[list[Term], list[Refined]]:
        """Return the terms, and models of them: the columns alone, then with pairs."""
        if self.n_classes < 2:
            return [], []
        terms: list[Term] = [(), *((r,) for own in rulers.values() for r in own.fine)]
        refiner, lattice = self.refiner, self._lattice(terms)
        start = refiner.scores_of(self.log_prior)
        strong = refiner.strengths(lattice, start)
        variances = relevance(strong)
        variances[0] = _INTERCEPT_VARIANCE
        alone = refiner.descend(lattice, start, variances)
        if len(terms) > _MANY_TERMS:  # perhaps only a few of them matter
            sharp = np.vstack([variances[:1], relevance(strong[1:], few=True)])
            other = refiner.descend(lattice, start, sharp)
            if other.held_out_loss < alone.held_out_loss:
                alone, variances = other, sharp
        by_column = dict.fromkeys(rulers, 0.0)
        for term, own in zip(terms[1:], strong[1:].sum(axis=1).tolist(), strict=True):
            by_column[term[0].axis.column] += own
        coarse = [rulers[j].coarse for j in sorted(rulers, key=lambda j: -by_column[j])]
        pairs, shares = self._pairs([r for r in coarse if r], alone.scores)
        if not pairs:
            return (terms, [alone]) if self.settings.refine else ([], [])
        if not self.settings.refine:
            # The columns' tables only showed what is left for the pairs to add.
            return pairs, [refiner.descend(self._lattice(pairs), alone.scores, shares)]
        terms += pairs
        variances = np.concatenate([variances, shares])
        return terms, [alone, refiner.descend(self._lattice(terms), start, variances)]

    def _pairs(self, rulers: list[Ruler], scores: Array) -> tuple[list[Term], Array]:
        """Return the pairs that best mend the ``scores``, and their variances.

        ``rulers`` are the columns', strongest first. Each fold chooses by its own rows,
        so that those which it holds out remain a fair test.
        """
        rulers = [ruler for ruler in rulers if len(ruler.shapes) > 2]
        most = self.settings.pairs
        if most == "auto":
            most = min(_PAIRS_A_COLUMN * len(rulers), _MOST_PAIRS)
        if not most or len(rulers) < 2:
            return [], np.zeros(0)
        cells = len(scores) * max(len(ruler.shapes) for ruler in rulers) ** 2
        room = _MOST_LOOKUPS // (len(scores) * self.n_rows + 10 * cells)
        room = min(room, max(room // 4, _LIKELY_PAIRS))
        rulers = sorted(
            rulers[: max(int((2 * room) ** 0.5), 2)], key=lambda r: r.axis.column
        )
        places = np.arange(len(rulers))
        pairs = np.argwhere(places[:, None] < places)
        strong = self.refiner.strengths(self._lattice_on(rulers, pairs), scores)
        most = min(most, max(_MOST_CELLS // cells, 1))
        ranks = np.full(strong.shape, most)
        for own, order in zip(ranks.T, _highest(strong.T, most), strict=True):
            own[order] = np.arange(len(order))
        chosen = np.argsort(ranks.min(axis=1), kind="stable")[:most]
        shares = relevance(strong) * (ranks <= ranks[chosen].min(axis=1).max())
        totals = strong[chosen].sum(axis=1)
        n_kept = np.count_nonzero(totals > _WEAKEST_PAIR * totals.max())
        chosen = chosen[np.argsort(-totals, kind="stable")[:n_kept]]
        terms: list[Term] = [(rulers[a], rulers[b]) for a, b in pairs[chosen].tolist()]
        return terms, shares[chosen]

    def _blend(
        self, counted: Iterable[tuple[Array, ...]], count: int, refined: list[Refined]
    ) -> tuple[Array, Array, Array]:
        """Return the weights of the counted and refined scores, and the intercepts."""
        rows, apart = self.blended, self.settings.learn_weights
        places = np.arange(count) * apart
        first = count if apart else 1
        held_out = HeldOut([len(rows)], first + len(refined), self.n_classes)
        columns: Iterable[Any] = chain(
            ((at, *own) for at, own in zip(places.tolist(), counted, strict=True)),
            enumerate((self.refiner.held_out(own, rows) for own in refined), first),
        )
        held_out.add(self.codes[rows], self.weights[rows], self.log_prior, columns)
        near = np.repeat([0, 1 / max(len(refined), 1)], [first, len(refined)])
        best = held_out.best_weights(0, self.n_threads, True, near)
        return best[places], best[first : len(near)], best[len(near) :]

    def _spread(self, values: Array) -> Array:
        """Give (cells, classes) values a column for each of the model's classes."""
        if len(self.present) == len(self.fit.classes):
            return values
        return spread_rows(
            values.T.copy(), self.present, len(self.fit.classes)
        ).T.copy()

    def _grid(self, term: Term, scores: Array) -> Grid:
        sides: list[Any] = [each for r in term for each in (r.rows, len(r.shapes))]
        counts = self.labels.tally(*sides)
        return Grid([r.axis for r in term], self._spread(scores), self._spread(counts))

    def _joined(self, column: int, pieces: list[tuple[Ruler, Array]]) -> Grid:
        """Add up a column's tables. The first axis has all cuts but those of codes."""
        if not pieces:  # an id
            nothing = np.zeros((1, len(self.fit.classes)))
            axis = Axis(column, np.zeros(0), np.zeros(3, np.int32))
            return Grid([axis], nothing, nothing)
        (fine, scores), others = pieces[0], pieces[1:]
        if column in self.ids:  # no value has the level that is no evidence
            grid = self._grid((fine,), scores)
            return Grid(grid.axes, grid.scores[:2], grid.counts[:2])
        if all(ruler is fine for ruler, _ in others):
            return self._grid((fine,), sum((table for _, table in others), scores))
        cuts, axis = united_cuts(ruler.axis for ruler, _ in pieces), fine.axis
        if more := len(cuts) + 3 - len(axis.levels):
            levels = np.append(np.arange(len(cuts) + 1), axis.levels[-2:] + more)
            axis = Axis(column, cuts, levels.astype(np.int32))
            fine = Ruler(axis, axis.find(self.values_of(column)), np.empty(axis.size))
        scores = np.empty((len(fine.shapes), self.n_classes))
        scores[axis.levels] = sum(t.take(r.axis.levels_on(cuts), 0) for r, t in pieces)
        return self._grid((fine,), scores)


def _highest(lines: Array, count: int) -> Iterator[Array]:
    """Yield the places of each line's highest values, in order; of ties, the first."""
    for line, least in zip(lines, np.sort(lines)[:, -count:][:, 0], strict=True):
        places = np.flatnonzero(line >= least)
        yield places[np.argsort(-line[places], kind="stable")[:count]]


def _split(cells: Array, terms: list[Term]) -> list[Array]:
    """Return each term's part of a lattice's cells."""
    ends = accumulate(math.prod(len(ruler.shapes) for ruler in term) for term in terms)
    return [cells[start:stop] for start, stop in pairwise([0, *ends])]
