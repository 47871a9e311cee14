"""Shapes and types that have kernels of their own, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastnb import GaussianNB, MultinomialNB


def fitted(rng, n_columns, n_classes):
    X = rng.integers(0, 4, (2 * n_classes, n_columns))
    return MultinomialNB().fit(X, np.arange(len(X)) % n_classes)


def joint(model, X):
    return X @ model.feature_log_prob_.T + model.class_log_prior_


@pytest.mark.parametrize("n_classes", [1, 2, 3, 5, 9, 16, 17, 30])
@pytest.mark.parametrize(("longest", "n_columns"), [(3, 50), (90, 40_000)])
def test_sparse_rows_of_uneven_lengths(n_classes, longest, n_columns, rng):
    model, lengths = fitted(rng, n_columns, n_classes), rng.integers(0, longest, 601)
    rows = np.arange(len(lengths)).repeat(lengths)
    cells = rows, rng.integers(0, n_columns, len(rows))
    X = sparse.coo_array((rng.random(len(rows)), cells), (604, n_columns))
    found = model.predict_joint_log_proba(X)
    assert_allclose(found, joint(model, X), rtol=1e-12)
    parts = X.data, X.col, rows.searchsorted(np.arange(605))
    alone = model.predict_joint_log_proba(sparse.csr_array(parts, X.shape)[[301]])
    assert_array_equal(alone[0], found[301])


@pytest.mark.parametrize("n_classes", [8, 13, 35])
def test_dense_rows_have_the_same_bits_in_any_block(n_classes, rng):
    model, X = fitted(rng, 4_001, n_classes), rng.random((150, 4_001))
    whole = model.predict_joint_log_proba(X)
    assert_allclose(whole, joint(model, X), rtol=1e-12)
    for n_rows in (5, 9, 13, 17, 21, 29, 70):
        for part in X[:n_rows], np.asfortranarray(X[:n_rows]):
            assert_array_equal(model.predict_joint_log_proba(part), whole[:n_rows])


@pytest.mark.parametrize("count", [1, 3, 8, 9])
def test_ties_and_impossible_classes_rank_in_order(count, rng):
    X = rng.integers(0, 2, (90, 4))
    model = MultinomialNB(alpha=0).fit(X + (X.sum(axis=1) == 0)[:, None], range(90))
    queries = rng.integers(0, 2, (37, 4))
    order = np.argsort(-model.predict_joint_log_proba(queries), 1, kind="stable")
    assert_array_equal(model.predict_top(queries, count)[0], order[:, :count])


@pytest.mark.parametrize("edge", [2**51 - 1, 2**51, -(2**51), -(2**51) - 1, -(2**63)])
def test_large_integers_are_converted_exactly(edge, rng):
    X = rng.integers(-9, 9, (2, 40))
    X[1, 21] = edge
    assert_array_equal(GaussianNB().fit(X, [0, 1]).theta_, X.astype(float))


@pytest.mark.once
@pytest.mark.parametrize("first", [0, 3, 8])
def test_polars_columns_of_every_type_are_read_from_any_offset(first, rng):
    pl = pytest.importorskip("polars")
    types = [bool, *"bBhHiIlLfd"]
    columns = {
        str(t): rng.integers(0, 2 if t is bool else 99, 45).astype(t) for t in types
    }
    frame = pl.DataFrame(columns)[first:]
    expected = np.column_stack([*columns.values()])[first:]
    for each in frame, pl.concat([frame[:5], frame[5:]], rechunk=False):
        assert_array_equal(GaussianNB().fit(each, range(len(frame))).theta_, expected)
    gapped = frame.with_columns(pl.Series("b", [None, *range(len(frame) - 1)]))
    with pytest.raises(ValueError, match="NaN"):
        GaussianNB().fit(gapped, range(len(frame)))
