"""The mathematics of NaiveBayes, its degenerate cases, and learning in batches."""

import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

from fastnb import NaiveBayes

POISSON = {"count": "poisson"}


def mixed_table(rng, n, n_classes):
    y = rng.integers(0, n_classes, n)
    frame = pd.DataFrame(
        {
            "real": 1e6 + rng.normal(y, 1 + y / 4),
            "word": rng.choice(list("abcdef"), n),
            "bit": (rng.random(n) < 0.2 + y / 30).astype(int),
            "count": rng.poisson(2 + y),
            "other": rng.normal(0, 1e-3, n),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1), y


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


BATCHES = [
    {"a": [None, None], "b": [None, None], "c": [0, 1], "d": [1, 2], "y": ["m", "m"]},
    {"a": [], "b": [], "c": [], "d": [], "y": []},
    {"a": ["u", "v"], "b": [4, 6], "c": [1, 1], "d": [2.5, 0.5], "y": ["z", "m"]},
    {"a": ["w", None], "b": [None, 7.5], "c": [0, 5], "d": [3, 3], "y": ["aa", "z"]},
    {"a": [None, None], "b": [1, 0], "c": [0, 1], "d": [None, None], "y": ["aa", "m"]},
]


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pa.table])
@pytest.mark.parametrize("params", [{}, {"distributions": {"d": "categorical"}}])
def test_any_batching_gives_what_fit_gives(hold, params):
    whole = {name: [v for batch in BATCHES for v in batch[name]] for name in "abcdy"}
    expected = NaiveBayes(**params).fit(whole, "y")
    batches = [hold(batch) for batch in BATCHES]
    stepwise, merged = NaiveBayes(**params), NaiveBayes(**params).fit(batches[-1], "y")
    for batch in batches:
        stepwise.partial_fit(batch, "y").predict(batches[0])
    for batch in BATCHES[0], *BATCHES[2:-1]:
        reordered = hold(dict(reversed(batch.items())))
        merged = merged.merge(NaiveBayes(**params).fit(reordered, "y"))
    for model in stepwise, merged, NaiveBayes(**params).fit(iter(batches), "y"):
        assert model.classes_.tolist() == ["aa", "m", "z"]
        assert model.distributions_ == expected.distributions_
        np.testing.assert_allclose(
            model.predict_joint_log_proba(whole),
            expected.predict_joint_log_proba(whole),
        )


def test_a_record_batch_reader(rng):
    frame, y = mixed_table(rng, 300, 3)
    reader = pa.table(frame.assign(y=y)).to_reader(max_chunksize=70)
    np.testing.assert_allclose(
        NaiveBayes().fit(reader, "y").predict_proba(frame),
        NaiveBayes().fit(frame, y).predict_proba(frame),
        atol=1e-8,
    )


def test_merge_shares_nothing_with_its_inputs():
    first = NaiveBayes().fit({"a": ["u", "v"], "b": [None, None]}, [0, 1])
    second = NaiveBayes().fit({"a": ["w", "v"], "b": ["s", "t"]}, [2, 1])
    before = pickle.dumps((first, second))
    first.merge(second).partial_fit({"a": ["new"], "b": ["new"]}, [3])
    assert pickle.dumps((first, second)) == before


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({"alpha": 2}, {"a": [1.5]}, [0], "alpha"),
        ({}, {"b": [1.5]}, [0], "'a'.*'b'"),
        ({}, {"a": ["x"]}, [0], "'a' holds text"),
        ({}, pd.DataFrame({"a": pd.Categorical([2])}), [0], "'a' is a category"),
        ({}, {"a": [1.5]}, ["0"], "label input types"),
    ],
)
def test_merge_names_the_difference(params, X, y, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes().fit({"a": [2.5]}, [0]).merge(NaiveBayes(**params).fit(X, y))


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
