"""The sums behind pairs and refine, against dense matrices."""

import numpy as np
import pytest
from scipy import linalg, special

from fastnb._kernels import simd
from fastnb._kernels.axes import Labels, Numbers, information_gain

N_ROWS = 1101
SIZES = [3, 5, 4, 1]
TERMS = [(-1, -1), (0, -1), (1, -1), (-1, 2), (0, 1), (1, 2), (2, 0), (1, 0), (2, -1)]


def covariance(shapes):
    links, line, shares = shapes.T.astype(float)
    places = np.arange(len(links))
    own = np.array(
        [[links[min(i, j) + 1 : max(i, j) + 1].prod() for i in places] for j in places]
    )
    free = places < len(links) - 1
    centre = np.outer(free, free) * (np.eye(len(links)) - shares)
    return centre @ (own + np.outer(line, line)) @ centre.T if len(links) > 1 else [[1]]


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_lattice_minimises_the_penalised_loss(n_classes, rng):
    levels = [rng.integers(0, size, N_ROWS).astype(np.uint16) for size in SIZES]
    shapes = [rng.random((size, 3), np.float32) / size for size in SIZES]
    design = np.hstack(
        [
            np.eye(SIZES[a] * SIZES[b])[levels[a] * SIZES[b] + levels[b]]
            for a, b in TERMS
        ]
    )
    blocks = [np.kron(covariance(shapes[a]), covariance(shapes[b])) for a, b in TERMS]
    codes = (levels[0] * levels[1] + rng.integers(0, 2, N_ROWS)) % n_classes
    folds, weights = rng.integers(0, 4, N_ROWS, np.int32), rng.random(N_ROWS)
    softmax = simd.Softmax(codes.astype(np.int32), n_classes, weights, folds, None)
    lattice = simd.Lattice(softmax, levels[:-1], shapes[:-1], TERMS)
    basis = np.vstack([np.eye(n_classes - 1), np.full(n_classes - 1, softmax.of_last)])
    centred = basis - basis.mean(axis=0)
    np.testing.assert_allclose(centred.T @ centred, np.eye(n_classes - 1), atol=1e-6)

    def loss_and_slopes(tables, fold):
        logs = special.log_softmax(design @ tables @ basis.T, axis=1)
        errors = (np.exp(logs) - np.eye(n_classes)[codes]) @ basis
        losses = -weights * logs[np.arange(N_ROWS), codes]
        slopes = design.T @ (errors * (weights * (folds != fold))[:, None])
        return losses[folds == fold].sum(), slopes

    softmax.start_at(np.zeros(1))
    strengths, zeros = lattice.strengths(), np.zeros((lattice.n_cells, n_classes - 1))
    variances, ridge = 0.5 + rng.random((len(TERMS), 4)), 20
    lattice.begin(variances, ridge)
    while lattice.advance():
        lattice.keep()
        reported = softmax.held_out_loss
    held_out, sizes = 0, list(map(len, blocks))
    for fold, tables in enumerate(lattice.tables().T):
        prior, first = linalg.block_diag(*blocks), loss_and_slopes(zeros, fold)[1]
        by_cell = (first * (prior @ first)).sum(axis=1)
        by_term = np.add.reduceat(by_cell, np.cumsum(sizes) - sizes)
        np.testing.assert_allclose(strengths[:, fold], by_term, rtol=1e-3, atol=0.01)
        loss, slopes = loss_and_slopes(tables, fold)
        best = -variances[:, fold].repeat(sizes)[:, None] * (prior @ slopes) / ridge
        np.testing.assert_allclose(tables, best, atol=0.01)
        assert abs(tables).max() > 0.05
        held_out += loss
    assert reported == pytest.approx(held_out, rel=1e-4)
    with pytest.raises(ValueError, match="do not fit"):
        simd.Lattice(softmax, [own + 1 for own in levels], shapes, TERMS)
    with pytest.raises(ValueError, match="do not fit"):
        simd.Lattice(softmax, levels, shapes, [(4, 0)])


@pytest.mark.once
def test_levels_and_their_counts(rng):
    values = np.where(rng.random(900) < 0.1, np.nan, rng.normal(size=900).round(2))
    codes, folds = rng.integers(0, [[3], [4]], (2, 900), np.int32)
    weights, present = rng.random(900), ~np.isnan(values)
    numbers = Numbers(values)
    np.testing.assert_array_equal(numbers.distinct, np.unique(values[present]))
    cuts = np.append(numbers.even_cuts(8), numbers.distinct[-2])
    levels, rows, shapes = numbers.places(cuts).axis(np.arange(9), 9, True, True)
    assert levels.tolist() == [*range(9), 10, 9]
    np.testing.assert_array_equal(rows, np.where(present, cuts.searchsorted(values), 9))
    np.testing.assert_allclose(shapes[:-1, 2], np.bincount(rows) / 900, rtol=1e-6)
    assert np.bincount(rows)[:7] == pytest.approx(present.sum() / 8, rel=0.1)

    counts = np.zeros((5, 11, 3))
    np.add.at(counts, (folds, rows, codes), weights)
    labels = Labels(codes, 3, weights, folds, 4)
    np.testing.assert_allclose(labels.tally(rows, 11), counts.sum(axis=0))
    logs = labels.log_likelihoods(rows, 11, 0.5).reshape(counts.shape)
    for own, rest in zip(logs, counts.sum(axis=0) - counts, strict=True):
        seen = rest.sum(axis=1) > 1e-9
        expected = np.log((rest[seen] + 0.5) / (rest[seen] + 0.5).sum(axis=0))
        np.testing.assert_allclose(own[seen], expected - expected.mean(1)[:, None])
        assert not own[~seen].any()
    table = counts.sum(axis=0)[:8]
    independent = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    gain = special.rel_entr(table, independent).sum()
    assert information_gain(table) == pytest.approx(gain)
    with pytest.raises(ValueError, match="out of range"):
        labels.tally(rows, 9)


@pytest.mark.parametrize("n_classes", [2, 3, 19])
def test_grid_term_adds_each_table_s_cell(n_classes, rng):
    X = np.column_stack([rng.normal(size=(301, 40)), rng.integers(-3, 6, 301)])
    X[rng.random(X.shape) < 0.1] = np.nan
    axes, found = [], []
    for j, values in enumerate(X.T):
        cuts = np.sort(rng.normal(size=5 * j)) if j < 40 else None
        levels = rng.integers(0, 5, 5 * j + 3 if j < 40 else 6)
        places = (
            cuts.searchsorted(values) if j < 40 else np.where(values < 4, values, -2)
        )
        axes.append((j, cuts, levels))
        found.append(
            levels[np.where(np.isnan(values), -1, places).clip(-2).astype(int)]
        )
    found.append(0)
    pairs = [(j, rng.integers(-1, 41)) for j in range(41)]
    tables = [(a, b, rng.normal(size=(5, 5, n_classes))) for a, b in pairs]
    zeros = np.zeros(n_classes)
    scorer = simd.Scorer(
        zeros, zeros, [simd.GridTerm(41, n_classes, axes, tables)], zeros
    )
    expected = sum(scores[found[a], found[b]] for a, b, scores in tables)
    np.testing.assert_allclose(scorer.run(simd.Dense(X), simd.JOINT, None), expected)
    with pytest.raises(ValueError, match="does not fit"):
        simd.GridTerm(41, n_classes, axes, [(40, 39, np.zeros((1, 1, n_classes)))])
