"""Columns that are constant, empty or extreme still give sound probabilities."""

import numpy as np
import pytest
from table_samples import POISSON, mixed_table

from fastnb import NaiveBayes


def test_no_columns_unit_matters():
    X = [[0, -1e6], [0.1, 1e6], [1, -1e6], [1.1, 1e6]]
    proba = NaiveBayes().fit(X, [0, 0, 1, 1]).predict_proba([[0.05, 0]])
    np.testing.assert_allclose(proba, [[1, 1.4e-87]], rtol=0.02)


def test_a_class_that_does_not_vary_gets_a_share_of_the_variance():
    x = np.array([0.1, 0.1, 0.1, 2, 4, 7])
    model = NaiveBayes(ddof=1).fit({"x": x}, [0, 0, 0, 1, 1, 2])
    expected = [x.var(ddof=1) / 4, 2, x.var(ddof=1) / 2]
    np.testing.assert_allclose(
        np.square([model.tables()["x"][k][1] for k in range(3)]), expected
    )


@pytest.mark.parametrize("usual", [0, 0.3, -1e6])
@pytest.mark.parametrize("noise", [0, 1e-16, 1e-9, 1e-5])
@pytest.mark.parametrize("n_rare", [5, 50])
def test_a_class_that_missed_the_rare_values_gets_no_spike(usual, noise, n_rare, rng):
    y = np.repeat(["ok", "fraud", "late"], [5000, 300, 200])
    x = usual + noise * rng.normal(size=len(y))
    x[:n_rare] += 20
    model = NaiveBayes()
    for rows in np.array_split(rng.permutation(len(y)), 7):
        model.partial_fit(x[rows, None], y[rows])
    for each in model, NaiveBayes().fit(x[:, None], y):
        np.testing.assert_allclose(
            each.predict_proba([[usual]])[0], each.class_prior_, atol=0.015
        )


@pytest.mark.parametrize("sd", [0, 1e-3])
def test_narrow_classes_stay_apart_beside_a_wide_one(sd, rng):
    y = np.arange(300) % 3
    x = rng.normal(np.choose(y, [0, 1, 50]), np.choose(y, [sd, sd, 1000]))[:, None]
    assert NaiveBayes().fit(x, y).score(x[y < 2], y[y < 2]) == 1


def test_ddof_has_no_cliff_at_a_class_weight(rng):
    x, y = rng.normal(size=(20, 1)), np.arange(20) % 2
    deviations = [
        NaiveBayes(ddof=1).fit(x, y, np.full(20, total / 10)).tables()[0][0][1]
        for total in (1 - 1e-9, 1 + 1e-15, 1 + 1e-9, 2 - 1e-9, 2)
    ]
    expected = x[::2].std() * np.sqrt([1, 1, 1, 2, 2])
    np.testing.assert_allclose(deviations, expected, 1e-6)


@pytest.mark.parametrize("name", ["gaussian", "poisson", "kde", "categorical"])
@pytest.mark.parametrize("value", [0, 1, 7.3, None])
def test_a_constant_or_empty_column_is_no_evidence(name, value):
    for params in {"distributions": name}, {}:
        model = NaiveBayes(**params).fit({"x": [value] * 4}, [0, 1, 1, 1])
        proba = model.predict_proba({"x": [value, 0, 1, 1e9]})
        np.testing.assert_allclose(proba, [[0.25, 0.75]] * 4)


def test_a_class_with_no_values_takes_the_pooled_distribution(rng):
    frame, y = mixed_table(rng, 90, 3)
    frame[y == 2] = None
    model = NaiveBayes(distributions=POISSON).fit(frame, y)
    pooled = NaiveBayes(distributions=POISSON).fit(frame, y * 0)
    np.testing.assert_allclose(
        model.predict_joint_log_proba(frame)[:, 2] - np.log(np.mean(y == 2)),
        pooled.predict_joint_log_proba(frame)[:, 0],
        atol=1e-8,
    )


@pytest.mark.parametrize("numeric", ["gaussian", "kde"])
def test_nothing_underflows(rng, numeric):
    X = np.tile(rng.normal(0, 1, (30, 1000 if numeric == "gaussian" else 9)), (2, 1))
    X[30:] += 10
    model = NaiveBayes(numeric=numeric).fit(X, np.arange(60) // 30)
    proba = model.predict_proba(np.full((2, X.shape[1]), [[45], [100]]))
    assert proba.tolist() == [[0, 1], [0, 1]]


def test_alpha_zero_rules_classes_out():
    data = {"w": ["a", "b", "b"], "bit": [0, 1, 1], "count": [0, 2, 3]}
    model = NaiveBayes(alpha=0, distributions=POISSON).fit(data, [0, 1, 1])
    rows = [["a", None, 0], [None, 1, None], [None, None, 1], ["a", 1, 0]]
    expected = [[1, 0], [0, 1], [0, 1], [1 / 3, 2 / 3]]
    np.testing.assert_allclose(model.predict_proba(rows), expected)


def test_values_too_small_to_square_are_refused():
    with pytest.raises(ValueError, match=r"'p'.*underflow"):
        NaiveBayes().fit({"p": np.array([1, 2, 8, 9]) * 1e-200}, [0, 0, 1, 1])
