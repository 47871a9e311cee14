"""``pairs`` and ``refine``: learns grids of scores, and blends them with the counts.

Every part is scored on rows that it did not learn from. One last regression on those
scores gives each part its weight and each class an intercept, which calibrates the sum.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.priors import log_shares
from fastnb._distributions.categorical import Binary
from fastnb._distributions.grids import Learned
from fastnb._distributions.registry import group, kinds_of
from fastnb._inputs.categories import UNSEEN
from fastnb._inputs.columns import NUMBERS
from fastnb._kernels.lattice import N_FOLDS, Lattice
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.grids import Axis, Grid, united_cuts
from fastnb._statistics.protocol import Grouping, spread_rows
from fastnb._table.axes import Divider, Ruler, Rulers
from fastnb._typing import Array
from fastnb._validation.refining import Refined, Refiner, relevance, strengths
from fastnb._validation.splits import Split
from fastnb._validation.tuning import softened
from fastnb._validation.weighing import HeldOut

_PAIRS_A_COLUMN, _MOST_PAIRS = 3, 80
# Bounds on time and memory: look-ups in the search for pairs, and cells held at once.
_MOST_LOOKUPS = 1 << 28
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
        self.weights = (
            np.ones(len(codes)) if weights is None else weights / weights.mean()
        )
        self.log_prior = log_shares(np.bincount(self.codes, self.weights))
        self.n_columns = len(statistics.names)
        groups = group(statistics, self.settings)
        own = next((each for each in groups if isinstance(each, Learned)), None)
        self.columns = own.columns.tolist() if own else []
        self.replaced = set(own.replaced if own else ())

        # Dealt in turn, class by class, so that the folds are stratified.
        order = np.random.default_rng(0).permutation(self.n_rows)
        self.folds = np.empty(self.n_rows, np.intp)
        self.folds[order[self.codes[order].argsort(kind="stable")]] = (
            np.arange(self.n_rows) % N_FOLDS
        )
        most = _MOST_BLENDED_CELLS // (self.n_columns * self.n_classes)
        self.blended = np.sort(order[: min(max(most, 256), _MOST_BLENDED_ROWS)])
        self.refiner = Refiner(self.codes, self.n_classes, self.weights, self.folds)

    def learned(self) -> Fit:
        """Return the fit with its grids, weights and intercepts."""
        rulers = self._rulers()
        counted = [each for j in sorted(self.replaced) for each in rulers[j].counted]
        logs = list(map(self._log_likelihoods, counted))
        parts = self._own_scores()
        n_own, scores = len(parts), list(parts.values())
        folds = self.folds[self.blended]
        scores += [
            own[folds, ruler.rows[self.blended]]
            for ruler, own in zip(counted, logs, strict=True)
        ]
        terms, refined = self._refine(rulers)
        weights, trust, intercepts = self._blend(scores, refined)

        cells = np.sum(
            [w * own.cells for w, own in zip(trust, refined, strict=True)], 0
        )
        tables = _split(cells, terms)
        owners = [*parts, *(ruler.axis.column for ruler in counted)]
        column_weights = np.zeros(self.n_columns)
        np.maximum.at(column_weights, np.array(owners, np.intp), weights)
        pieces: dict[int, list[tuple[Ruler, Array]]] = {j: [] for j in self.replaced}
        for ruler, weight, own in zip(counted, weights[n_own:], logs, strict=True):
            pieces[ruler.axis.column].append((ruler, weight * own[N_FOLDS]))
        pairs = []
        for term, table in zip(terms, tables, strict=True):
            if len(term) == 1:
                pieces.setdefault(term[0].axis.column, []).append((term[0], table))
            elif not term:
                intercepts = intercepts + table[0]
            elif table.any():
                pairs.append(self._grid(term, table))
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
            Grouping(self.codes, self.n_classes, None, self.n_threads),
            self.settings.missing == "evidence",
            min(max(n_coarse, _FEWEST_BINS), _MOST_BINS),
        )
        for j in self.columns:
            values, own = self.values_of(j), statistics.details[j]
            if isinstance(own, CategoryCounts):
                n_codes = len(own.dictionary)
                found[j] = divider.categories(j, values, n_codes, j in self.replaced)
            elif kinds[j] is Binary:
                found[j] = divider.binary(j, values)
            else:
                bins = own if j in self.replaced else None
                plain = statistics.holds[j] == NUMBERS and not statistics.requested[j]
                found[j] = divider.numbers(j, values, bins, plain)
        return found

    def _tally(self, cells: Array, n_cells: int) -> Array:
        """Return the (cells, classes) weight of the rows."""
        places = cells * np.intp(self.n_classes) + self.codes
        sums = np.bincount(places, self.weights, n_cells * self.n_classes)
        return sums.reshape(n_cells, self.n_classes)

    def _log_likelihoods(self, ruler: Ruler) -> Array:
        """Return (levels, classes) logs without each fold in turn, then with all."""
        size = len(ruler.shapes)
        held = self._tally(self.folds * size + ruler.rows, (N_FOLDS + 1) * size)
        held = held.reshape(N_FOLDS + 1, size, -1)
        counts = np.maximum(held.sum(axis=0) - held, 0)
        counts[:, -1] = 0
        seen = counts.sum(axis=2, keepdims=True) > 1e-9
        counts += max(self.settings.alpha, 1e-9)
        totals = (counts * seen).sum(axis=1, keepdims=True)
        logs = np.log(counts / np.maximum(totals, 1e-9))
        return (logs - logs.mean(axis=2, keepdims=True)) * seen

    def _own_scores(self) -> dict[int, Array]:
        """Return held-out scores for the columns that keep their distribution."""
        requested = self.fit.statistics.requested
        kept = [j for j, own in enumerate(requested) if own != "ignore"]
        shape = len(self.blended), self.n_classes
        found = {j: np.zeros(shape) for j in kept if j not in self.replaced}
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

    def _lattice(self, terms: Sequence[Term]) -> Lattice:
        distinct = {id(ruler): ruler for term in terms for ruler in term}
        numbers = {key: at for at, key in enumerate(distinct, 1)}
        axes = [[*(numbers[id(ruler)] for ruler in term), 0, 0][:2] for term in terms]
        return self._lattice_on(distinct.values(), axes)

    def _lattice_on(self, rulers: Collection[Ruler], axes: Any) -> Lattice:
        """Each term's two ``axes`` count the rulers from 1; 0 is none."""
        rows = [np.zeros(self.n_rows, np.uint16), *(r.rows for r in rulers)]
        shapes = [np.ones((1, 4), np.float32), *(r.shapes for r in rulers)]
        sizes = list(map(len, shapes))
        return Lattice(np.array(rows), sizes, np.vstack(shapes), axes, self.n_threads)

    def _refine(self, rulers: dict[int, Rulers]) -> tuple[list[Term], list[Refined]]:
        """Return the terms, and models of them: the columns alone, then with pairs."""
        terms: list[Term] = [(), *((r,) for own in rulers.values() for r in own.fine)]
        refiner = self.refiner
        start = refiner.start(np.tile(self.log_prior, (self.n_rows, 1)))
        lattice = self._lattice(terms)
        strong = strengths(lattice, refiner.slopes(start))
        variances = relevance(strong)
        variances[0] = _INTERCEPT_VARIANCE
        found = [refiner.descend(lattice, start, variances)]
        if len(terms) > _MANY_TERMS:  # perhaps only a few of them matter
            sharp = np.vstack([variances[:1], relevance(strong[1:], few=True)])
            other = refiner.descend(lattice, start, sharp)
            if other.state.held_out_loss < found[0].state.held_out_loss:
                found, variances = [other], sharp
        by_column = np.zeros(self.n_columns)
        for term, own in zip(terms[1:], strong[1:].sum(axis=1).tolist(), strict=True):
            by_column[term[0].axis.column] += own
        coarse = [rulers[j].coarse for j in sorted(rulers, key=lambda j: -by_column[j])]
        pairs, shares = self._pairs(
            [r for r in coarse if r], refiner.slopes(found[0].state)
        )
        if not self.settings.refine:
            if not pairs:
                return [], []
            # The columns' tables only showed what is left for the pairs to add.
            return pairs, [
                refiner.descend(self._lattice(pairs), found[0].state, shares)
            ]
        if pairs:
            terms += pairs
            variances = np.vstack([variances, shares])
            found.append(refiner.descend(self._lattice(terms), start, variances))
            padding = (0, len(found[1].cells) - len(found[0].cells)), (0, 0)
            found[0] = found[0]._replace(cells=np.pad(found[0].cells, padding))
        return terms, found

    def _pairs(self, rulers: list[Ruler], slopes: Array) -> tuple[list[Term], Array]:
        """Return the pairs that best explain the ``slopes``, and their variances.

        ``rulers`` are the columns', strongest first. Each fold chooses by its own rows,
        so that those which it holds out remain a fair test.
        """
        rulers = [ruler for ruler in rulers if len(ruler.shapes) > 2]
        most = self.settings.pairs
        if most == "auto":
            most = min(_PAIRS_A_COLUMN * len(rulers), _MOST_PAIRS)
        if not most or len(rulers) < 2:
            return [], np.zeros(0)
        cells = len(slopes) * max(len(ruler.shapes) for ruler in rulers) ** 2
        room = _MOST_LOOKUPS // (len(slopes) * self.n_rows + 10 * cells)
        rulers = sorted(
            rulers[: max(int((2 * room) ** 0.5), 2)], key=lambda r: r.axis.column
        )
        pairs = np.transpose(np.triu_indices(len(rulers), 1))
        step = max(_MOST_CELLS // cells, 1)
        strong = np.vstack(
            [
                strengths(self._lattice_on(rulers, pairs[at : at + step] + 1), slopes)
                for at in range(0, len(pairs), step)
            ]
        )
        most = min(most, step)
        ranks = (-strong).argsort(axis=0, kind="stable").argsort(axis=0)
        chosen = np.argsort(ranks.min(axis=1), kind="stable")[:most]
        shares = relevance(strong) * (ranks <= ranks[chosen].min(axis=1).max())
        totals = strong[chosen].sum(axis=1)
        n_kept = np.count_nonzero(totals > _WEAKEST_PAIR * totals.max())
        chosen = chosen[np.argsort(-totals, kind="stable")[:n_kept]]
        return [(rulers[a], rulers[b]) for a, b in pairs[chosen].tolist()], shares[
            chosen
        ]

    def _blend(
        self, counted: list[Array], refined: list[Refined]
    ) -> tuple[Array, Array, Array]:
        """Return the weights of the counted and refined scores, and the intercepts."""
        rows, apart = self.blended, self.settings.learn_weights
        places = np.arange(len(counted)) * apart
        first = len(counted) if apart else 1
        held_out = HeldOut([len(rows)], first + len(refined), self.n_classes)
        columns = chain(
            zip(places.tolist(), counted, strict=True),
            enumerate((own.held_out[rows] for own in refined), first),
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
        cells = term[0].rows.astype(np.intp)
        if len(term) == 2:
            cells = cells * len(term[1].shapes) + term[1].rows
        counts = self._tally(cells, len(scores))
        return Grid([r.axis for r in term], self._spread(scores), self._spread(counts))

    def _joined(self, column: int, pieces: list[tuple[Ruler, Array]]) -> Grid:
        """Add up a column's tables, on an axis that has all their cuts."""
        if not pieces:  # an id
            nothing = np.zeros((1, len(self.fit.classes)))
            axis = Axis(column, np.zeros(0), np.zeros(3, np.int32))
            return Grid([axis], nothing, nothing)
        if all(ruler is pieces[0][0] for ruler, _ in pieces):
            return self._grid(
                (pieces[0][0],), np.sum([table for _, table in pieces], 0)
            )
        cuts = united_cuts(ruler.axis for ruler, _ in pieces)
        fine = max((ruler for ruler, _ in pieces), key=lambda ruler: len(ruler.shapes))
        scores = np.sum([table[r.axis.levels_on(cuts)] for r, table in pieces], axis=0)
        # The bins, then a gap if that is evidence, and last the level that is none.
        unseen, gap = fine.axis.levels[UNSEEN:]
        scores = (
            scores[:-1] if unseen == gap else scores[[*range(len(cuts) + 1), -1, -2]]
        )
        levels = np.append(np.arange(len(cuts) + 1), [len(scores) - 1, len(cuts) + 1])
        axis = Axis(column, cuts, levels.astype(np.int32))
        is_same = np.array_equal(levels, fine.axis.levels)
        rows = fine.rows if is_same else axis.find(self.values_of(column))
        return self._grid((Ruler(axis, rows, scores),), scores)


def _split(cells: Array, terms: list[Term]) -> list[Array]:
    """Return each term's part of a lattice's cells."""
    ends = accumulate(math.prod(len(ruler.shapes) for ruler in term) for term in terms)
    return [cells[start:stop] for start, stop in pairwise([0, *ends])]
