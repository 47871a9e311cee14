"""Binned columns: cuts by minimum description length, then the categorical model."""

import datetime

import numpy as np
import pytest
from scipy import stats
from scipy.special import binom, gammaln
from sklearn.naive_bayes import CategoricalNB

from fastnb import NaiveBayes
from fastnb._distributions import binned as bins
from fastnb._kernels.cuts import find_cuts


def information(counts):
    return counts.sum(axis=1) * stats.entropy(counts, axis=1)


def code_length(counts):
    """The ways to choose the counts, times the ways to order the labels."""
    n, k = counts.sum(), len(counts)
    orders = gammaln(n + 1) - gammaln(counts + 1).sum()
    return np.log(binom(n + k - 1, k - 1)) + orders


def reference_cuts(x, y, weights, classes=None):
    values, present = np.unique(x[x == x]), np.unique(y[x == x])
    classes = present if classes is None else classes
    if min(len(values), len(present)) < 2:
        return []
    places = values[:-1] / 2 + values[1:] / 2
    rows = (y[:, None] == classes) * weights[:, None]
    left, right = (x <= places[:, None]) @ rows, (x > places[:, None]) @ rows
    best = (information(left) + information(right)).round(8).argmin()
    cut, parts = places[best], code_length(left[best]) + code_length(right[best])
    if code_length(left[0] + right[0]) <= parts + np.log(len(places)) + 1:
        return []
    below, above = (
        reference_cuts(x[s], y[s], weights[s], classes) for s in (x <= cut, x > cut)
    )
    return [*below, cut, *above]


def cuts_of(model):
    return [own.cuts for own in model._fit.statistics.details]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_cuts_are_the_references(n_classes, weighted, rng):
    y = rng.integers(0, n_classes, 400)
    x = rng.normal(2 * y - 3, 0.7)
    gappy = np.where(rng.random(400) < 0.3, np.nan, x)
    columns = [x, x.round(), gappy, np.exp(9 * x), x + 1.7e9, rng.random(400), 0 * x]
    weights = rng.integers(0, 9, 400) / 4 if weighted else np.ones(400)
    found = find_cuts(columns, y, n_classes, weights if weighted else None, None)
    kept = weights > 0
    for column, cuts in zip(columns, found, strict=True):
        assert cuts.tolist() == reference_cuts(column[kept], y[kept], weights[kept])
    assert len(found[0]) >= n_classes - 1


@pytest.mark.parametrize("n_runs", [5, 300])  # compared with each cut, and searched
def test_is_the_categorical_model_of_the_bins(n_runs, rng):
    runs = rng.integers(0, n_runs, 40 * n_runs)
    X = np.column_stack([runs, rng.normal(runs, 3), rng.random(len(runs))])
    model = NaiveBayes(numeric="binned", alpha=0.5).fit(X, runs)
    cuts = cuts_of(model)
    assert cuts[0].tolist() == (np.arange(n_runs - 1) + 0.5).tolist()

    def coded(X):
        return np.column_stack([*map(np.searchsorted, cuts, X.T)])

    theirs = CategoricalNB(alpha=0.5).fit(coded(X), runs)
    queries = np.vstack([X[:50], X[:50] + 0.5, [[-1e300] * 3, [1e300] * 3]])
    np.testing.assert_allclose(
        model.predict_joint_log_proba(queries),
        theirs.predict_joint_log_proba(coded(queries)),
    )
    assert model.predict_one(X[0]) == model.predict(X)[0]
    np.testing.assert_allclose(
        model.predict_proba([[np.nan] * 3])[0], model.class_prior_
    )
    with pytest.raises(ValueError, match="Column 1 contains infinity"):
        model.predict(np.array([[0, np.inf, 0]]))


def test_noise_is_seldom_cut(rng):
    cuts = find_cuts(rng.random((300, 200)), rng.integers(0, 2, 200), 2, None, None)
    assert sum(map(len, cuts)) <= 3


def test_many_small_classes_are_not_cut_to_shreds(rng):
    y = rng.integers(0, 1000, 10_000)
    (cuts,) = find_cuts([rng.normal(y / 50)], y, 1000, None, None)
    assert 3 <= len(cuts) <= 15


def test_neighbouring_floats_are_told_apart():
    for low in 1.0, np.nextafter(1, 2), -5e-324, 1e150:
        X, y = (
            np.repeat([low, np.nextafter(low, np.inf)], 20)[:, None],
            [0] * 20 + [1] * 20,
        )
        (cuts,) = find_cuts(X.T, np.array(y), 2, None, 1)
        assert cuts.searchsorted(X[:, 0]).tolist() == y


def test_weights_count_rows_whatever_their_unit(rng):
    y, repeats = rng.integers(0, 3, 200), rng.integers(0, 4, 200)
    X = rng.normal(y[:, None], 0.6, (200, 2))
    model = NaiveBayes(numeric="binned")
    expected = model.fit(X.repeat(repeats, 0), y.repeat(repeats)).predict_proba(X)
    np.testing.assert_allclose(model.fit(X, y, repeats).predict_proba(X), expected)
    expected = cuts_of(model.fit(X, y))[0].tolist()
    assert cuts_of(model.fit(X, y, np.full(200, 2.0**-30)))[0].tolist() == expected


def test_a_sample_finds_the_cuts_and_all_rows_are_counted(monkeypatch, rng):
    monkeypatch.setattr(bins, "MOST_ROWS", 1000)
    y = np.repeat([0, 1, 2], [50_000, 50_000, 20])
    X = (10 * y + rng.random(len(y)))[:, None].astype(np.float32)
    model = NaiveBayes(numeric="binned", alpha=0).fit(X, y)
    assert model._fit.statistics.details[0].table.by_class().sum() == len(y)
    assert model.score(X, y) == 1


def test_tables_show_intervals():
    day = datetime.datetime(2020, 1, 1)
    table = {
        "kg": [*range(30), None],
        "day": [day + datetime.timedelta(2 * (i > 9)) for i in range(31)],
        "noise": [2, 3] * 15 + [4],
        "constant": [5] * 31,
    }
    model = NaiveBayes(distributions="binned").fit(table, np.arange(31) // 10 % 3)
    tables = model.tables()
    assert tables["kg"]["interval"].tolist() == ["<= 9.5", "(9.5, 19.5]", "> 19.5"]
    assert tables["day"]["interval"][1] == "> 2020-01-02 00:00:00"
    assert tables["noise"]["interval"].tolist() == ["any"]
    assert (
        model.explain({"kg": 3, "day": None, "noise": 2, "constant": 1})[0]["value"][1]
        == "3 (<= 9.5)"
    )
    assert len(model.plot()) == 4


@pytest.mark.parametrize("n_runs", [209, 3000])
def test_a_pattern_that_repeats_gets_a_bin_for_each_stretch(n_runs):
    x = np.arange(60 * n_runs)
    model = NaiveBayes(numeric="binned").fit(x[:, None], x // 60 % 2)
    assert cuts_of(model)[0].tolist() == (np.arange(1, n_runs) * 60 - 0.5).tolist()
