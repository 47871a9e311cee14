"""The probabilities of NaiveBayes, and the parameters and weights that shape them."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator
from table_samples import POISSON, mixed_table

from fastnb import NaiveBayes


def textbook(frame, y, alpha, ddof):
    """Return each row's joint log-probabilities, a class and a column at a time."""
    joint = []
    for _, rows in frame.groupby(y):
        total = np.log(len(rows) / len(frame))
        for name, column in frame.items():
            own = rows[name].dropna()
            if name in ("word", "bit"):
                counts = own.value_counts().reindex(column.dropna().unique()).fillna(0)
                shares = (counts + alpha) / (len(own) + alpha * len(counts))
                logs = np.log(column.map(shares).astype(float))
            elif name == "count":
                logs = stats.poisson.logpmf(column, (own.sum() + alpha) / len(own))
            else:
                logs = stats.norm.logpdf(column, own.mean(), own.std(ddof=ddof))
            total = total + np.where(column.isna(), 0, logs)
        joint.append(total)
    return np.array(joint).T


@pytest.mark.parametrize(
    ("n_classes", "alpha", "ddof"), [(2, 1, 0), (3, 0, 1), (13, 0.3, 1)]
)
def test_it_is_the_textbook_model(rng, n_classes, alpha, ddof):
    frame, y = mixed_table(rng, 701, n_classes)
    model = NaiveBayes(distributions=POISSON, alpha=alpha, ddof=ddof).fit(frame, y)
    expected = textbook(frame, y, alpha, ddof)
    np.testing.assert_allclose(
        model.predict_joint_log_proba(frame), expected, atol=1e-7
    )


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_an_array_is_the_frame_by_position(rng, layout):
    X, y = rng.poisson(3, (500, 140)).astype(np.float32), rng.integers(0, 3, 500)
    X[:, rng.random(140) < 0.4] //= 100
    X[:, 20:45] = rng.random((500, 25)) < 0.3
    X[499, 21], X[7, 22] = 2, np.nan
    chosen = {1: "poisson", 50: "categorical", 51: "kde"}
    array = NaiveBayes(distributions=chosen).fit(layout(X), y)
    frame = NaiveBayes(distributions=chosen).fit(pd.DataFrame(X), y)
    assert (array.distributions_[21], array.distributions_[22]) == (
        "gaussian",
        "categorical",
    )
    expected = frame.predict_joint_log_proba(pd.DataFrame(X))
    np.testing.assert_allclose(array.predict_joint_log_proba(layout(X)), expected)
    del chosen[50]
    array = NaiveBayes(distributions=chosen).fit(layout(X), y)
    expected = array.predict_proba(pd.DataFrame(X))
    np.testing.assert_allclose(array.predict_proba(layout(X)), expected)
    np.testing.assert_allclose(
        list(array.predict_proba_one(X[7]).values()), expected[7]
    )


def test_priors_by_position_or_by_class():
    data, unknown = {"x": [1.0, 2, 3]}, {"x": [None]}
    for priors in [0.2, 0.8], {"b": 0.8, "a": 0.2}, {"a": 1, "b": 4, "c": 5}:
        model = NaiveBayes(priors=priors).fit(data, ["b", "a", "a"])
        np.testing.assert_allclose(model.predict_proba(unknown), [[0.2, 0.8]])
    model.class_prior_ = [0.6, 0.4]
    for same in model, pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(same.predict_proba(unknown), [[0.6, 0.4]])
    model = NaiveBayes(priors=[0.2, 0.8]).partial_fit(data, ["b"] * 3)
    model.partial_fit(data, ["a"] * 3)
    np.testing.assert_allclose(model.predict_proba(unknown), [[0.2, 0.8]])


def test_a_declared_class_with_no_rows_is_impossible():
    model = NaiveBayes(priors=[1, 1, 1])
    model.partial_fit([[1], [2], [5], [6]], [0, 0, 1, 1], classes=[0, 1, 2])
    assert model.predict_proba([[3.5]]).tolist() == [[0.5, 0.5, 0]]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"numeric": "normal"}, "'numeric' parameter"),
        ({"distributions": {"x": "beta"}}, "must be one of"),
        ({"distributions": {"z": "gaussian"}}, "names 'z'"),
        ({"distributions": "gaussian"}, "'w' holds text"),
        ({"distributions": {"x": "poisson"}}, "'x' holds negative"),
        ({"alpha": -1}, "alpha"),
        ({"ddof": np.nan}, "ddof"),
        ({"bandwidth": "SJ"}, "bandwidth"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"adjust": 0}, "adjust"),
        ({"priors": [1]}, "priors"),
        ({"priors": [1, 1, 1]}, "priors"),
        ({"priors": [-1, 2]}, "non-negative"),
        ({"priors": [0, 0]}, "not all zero"),
        ({"priors": {0: 1}}, "priors has no entry for the class 1"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(**params).fit({"x": [-1, 2], "w": ["a", "b"]}, [0, 1])


def test_parameters_are_read_at_fit(rng):
    frame, y = mixed_table(rng, 50, 2)
    expected = NaiveBayes().fit(frame, y).predict_proba(frame)
    model = NaiveBayes().fit(frame, y).set_params(alpha=9, numeric="kde")
    np.testing.assert_array_equal(model.predict_proba(frame), expected)


def test_weights_count_rows(rng):
    frame, y = mixed_table(rng, 200, 3)
    weights = rng.integers(0, 4, 200)
    frame.loc[0, ["word", "bit"]], weights[0] = ["weightless", 5], 0
    model = NaiveBayes(distributions=POISSON, ddof=1)
    weighted = model.fit(frame, y, sample_weight=weights).predict_proba(frame)
    model.fit(frame.loc[frame.index.repeat(weights)], y.repeat(weights))
    np.testing.assert_allclose(weighted, model.predict_proba(frame), atol=1e-8)


def test_threads_copies_and_pickles_give_the_same_bits(rng):
    frame, y = mixed_table(rng, 40_000, 5)
    chosen = POISSON | {"other": "kde"}
    model = NaiveBayes(distributions=chosen, n_threads=1).fit(frame, y)
    for same in (
        NaiveBayes(distributions=chosen, n_threads=3).fit(frame, y),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(
            same.predict_proba(frame), model.predict_proba(frame)
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("numeric", ["gaussian", "kde"])
def test_check_estimator(numeric):
    results = check_estimator(NaiveBayes(numeric=numeric), on_fail=None)
    assert not [
        (r["check_name"], r["exception"]) for r in results if r["status"] == "failed"
    ]
