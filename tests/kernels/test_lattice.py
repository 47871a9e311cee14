"""The sums behind pairs and refine, against dense matrices."""

import numpy as np
import pytest

from fastnb._kernels import simd
from fastnb._kernels.lattice import N_FOLDS, Lattice

SIZES = [1, 3, 5, 4]
TERMS = [(0, 0), (1, 0), (2, 0), (1, 2), (2, 3), (3, 1)]


def covariance(shapes):
    links, shares, line, free = shapes.T.astype(float)
    places = np.arange(len(links))
    own = np.array(
        [[links[min(i, j) + 1 : max(i, j) + 1].prod() for i in places] for j in places]
    )
    centre = free[:, None] * (np.eye(len(links)) - shares)
    return centre @ (own + np.outer(line, line)) @ centre.T if len(links) > 1 else [[1]]


@pytest.mark.once
def test_lattice_is_three_matrix_products(rng):
    levels = np.array([rng.integers(0, size, 1500) for size in SIZES], np.uint16)
    shapes = [rng.random((size, 4), np.float32) for size in SIZES]
    lattice = Lattice(levels, SIZES, np.vstack(shapes), TERMS, None)
    design = np.hstack(
        [
            np.eye(SIZES[a] * SIZES[b])[levels[a] * SIZES[b] + levels[b]]
            for a, b in TERMS
        ]
    )
    cells = rng.random((3, lattice.n_cells, N_FOLDS), np.float32)
    rows = rng.random((3, 1500, N_FOLDS), np.float32)
    np.testing.assert_allclose(lattice.gather(cells), design @ cells, rtol=1e-4)
    np.testing.assert_allclose(lattice.scatter(rows), design.T @ rows, rtol=1e-4)
    for (a, b), start in zip(TERMS, lattice.starts, strict=False):
        both = np.kron(covariance(shapes[a]), covariance(shapes[b]))
        own = np.s_[:, start : start + len(both)]
        np.testing.assert_allclose(
            lattice.smooth(cells)[own], both @ cells[own], atol=1e-4
        )
    with pytest.raises(ValueError, match="do not fit"):
        Lattice(levels + 1, SIZES, np.vstack(shapes), TERMS, None)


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
