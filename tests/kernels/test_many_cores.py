"""With many threads a fit is cut up in other ways, which must change no bit."""

import threading

import numpy as np
import pytest
from samples import MODELS, assert_same, each, sample, snapshot
from scipy import sparse

from fastnb import MultinomialNB, NaiveBayes
from fastnb._threads import own_threads, side_by_side


@each(MODELS)
@pytest.mark.parametrize(
    ("form", "shape"),
    [
        (np.asarray, (6_001, 70, 900)),
        (np.asfortranarray, (20_001, 21, 900)),
        (np.float32, (30_001, 9, 2_000)),
        (sparse.csr_array, (150, 6_001, 2)),
        (sparse.csr_array, (2_001, 301, 40)),
    ],
)
def test_same_bits_by_classes_strips_and_mail(Model, form, shape, rng):
    X, y = sample(Model, rng, *shape)
    X, weight = form(X), rng.uniform(0.5, 2, len(y)) * (rng.random(len(y)) < 0.9)
    one, many = (Model(n_threads=n).fit(X, y, weight) for n in (1, 64))
    many.set_params(n_threads=1)
    assert_same(snapshot(many, X[:20]), snapshot(one, X[:20]), 0)


def test_mailed_entries_add_up_and_are_checked(rng):
    n_rows, each_row, n_columns = 30_000, 40, 600_000  # more than one round
    columns = rng.integers(0, n_columns, n_rows * each_row)
    parts = rng.random(len(columns)), columns, np.arange(n_rows + 1) * each_row
    X, y = sparse.csr_array(parts, (n_rows, n_columns)), rng.integers(0, 2, n_rows)
    model = MultinomialNB(n_threads=16).fit(X, y)
    np.testing.assert_allclose(model.feature_count_, np.eye(2)[y].T @ X)
    np.testing.assert_array_equal(model.class_count_, np.bincount(y))
    X.data[-1] = -1
    with pytest.raises(ValueError, match="Negative"):
        model.fit(X, y)
    X.indices[-1] = n_columns
    with pytest.raises(ValueError, match="malformed"):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("n_columns", "n_classes"), [(25_000, 13), (700_000, 60)], ids=["array", "lists"]
)
def test_long_sparse_rows_are_summed_class_by_class(n_columns, n_classes, rng):
    n_rows, each_row = 40_000, 80
    columns = (n_columns * rng.random(n_rows * each_row) ** 3).astype(np.int32)
    parts = rng.random(len(columns)), columns, np.arange(n_rows + 1) * each_row
    X, y = sparse.csr_array(parts, (n_rows, n_columns)), rng.permutation(n_rows)
    y, weight = y % n_classes, rng.random(n_rows) * (y % 7 > 0)
    one, many = (MultinomialNB(n_threads=n).fit(X, y, weight) for n in (1, 40))
    counts, classes, columns = one._fit.statistics.table.entries()
    assert one._fit.statistics.table.is_listed == (n_classes == 60)
    np.testing.assert_array_equal(counts, many._fit.statistics.table.entries()[0])
    expected = sparse.csr_array((weight, (y, np.arange(n_rows)))) @ X
    at = [a.ravel() for a in np.broadcast_arrays(classes, columns)]
    found = sparse.csr_array((counts.ravel(), at), expected.shape)
    assert abs(found - expected).max() < 1e-9


@pytest.mark.parametrize("weighted", [False, True])
def test_kernel_densities_have_the_same_bits(weighted, rng):
    X, y = rng.gamma(2, size=(30_000, 3)), rng.integers(0, 7, 30_000)
    X[y == 6, 1] = X[::5, 2] = np.nan
    weight = rng.integers(0, 3, len(y)) * (y != 0) if weighted else None
    one, many = (
        NaiveBayes(numeric="kde", n_threads=n).fit(X, y, weight) for n in (1, 16)
    )
    np.testing.assert_array_equal(one.predict_proba(X), many.predict_proba(X))


@pytest.mark.once
def test_steps_keep_their_order_and_leave_no_thread_behind():
    def step(item):
        if item == 9:
            raise KeyError(item)
        return item

    before, results = threading.active_count(), []
    with pytest.raises(KeyError):
        results.extend(side_by_side(step, range(50), 50, 1e9, 4))
    assert results == list(range(9))
    assert threading.active_count() == before
    assert own_threads(4) == 4
