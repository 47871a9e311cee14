"""An explanation's parts are right, and sum to the log-odds that the model predicts."""

import datetime
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import DISCRETE, MODELS, counts, each, sample
from scipy import sparse, stats
from table_samples import KINDS, mixed

from fastnb import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
    NaiveBayes,
    TextNB,
)

FORMS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]


def assert_exact(model, X, against=None):
    """Compare with the kernels, which share no arithmetic with explanations."""
    explanation, logs = model.explain(X, against), model.predict_log_proba(X)
    assert_array_equal(explanation.predicted, model.predict(X))
    rows, known = np.arange(len(logs)), model.classes_.tolist()
    first = logs[rows, [known.index(c) for c in explanation.predicted]]
    second = logs[rows, [known.index(c) for c in explanation.against]]
    if against is None:
        assert_allclose(second, np.sort(logs)[:, -2], 1e-9, 1e-9)
        assert (explanation.against != explanation.predicted).all()
    sums = [sum(row.values()) for row in explanation.contributions]
    for found in (
        explanation.log_odds,
        explanation.prior + sums,
        [table["contribution"].sum() for table in explanation],
    ):
        assert_allclose(found, first - second, 1e-9, 1e-9, equal_nan=False)
    return explanation


@each(MODELS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("width", [7, 600])
def test_sums_are_exact(Model, form, width, rng):
    X, y = sample(Model, rng, 40, width)
    model = Model().fit(X[:31], y[:31])
    assert_exact(model, form(X))
    assert_exact(model, form(X), against=1)
    assert_exact(model, form(X), against=y)


@each(DISCRETE)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [3, 200])
def test_classes_that_are_ruled_out(Model, form, width, rng):
    X, y = (rng.random((60, width)) < 0.4).astype(float), np.arange(60) % 3
    model = Model(alpha=0).fit(X[:7], y[:7])
    explanation = assert_exact(model, form(X))
    assert np.isinf(explanation.log_odds).any()


def test_a_row_that_rules_out_every_class_is_explained_by_the_prior():
    model = MultinomialNB(alpha=0).fit([[2, 0], [0, 2], [0, 1]], ["a", "b", "b"])
    explanation = assert_exact(model, [[1, 1]])
    assert explanation.contributions == [{"x0": 0, "x1": 0}]
    assert "ruled out" in str(explanation)


@pytest.mark.parametrize(
    "model",
    [
        ComplementNB(norm=True),
        ComplementNB(class_prior=[0.8, 0.1, 0.1]),
        MultinomialNB(class_prior=[0, 0.5, 0.5]),
        BernoulliNB(binarize=None),
        BernoulliNB(binarize=0.1),
        GaussianNB(var_smoothing=0),
    ],
    ids=repr,
)
def test_options(model, rng):
    X, y = counts(rng)
    X = X.astype(np.float32) / 10  # some equal the threshold, but only in float32
    explanation = model.fit(X.astype(float), y).explain(X)
    logs = np.sort(model.predict_log_proba(X))
    assert_allclose(explanation.log_odds, logs[:, -1] - logs[:, -2], atol=1e-5)
    assert_exact(model, X.astype(float))


@each(MODELS)
def test_assigned_attributes_and_updates_are_followed(Model, rng):
    X, y = counts(rng)
    model = Model().partial_fit(X, y, classes=[0, 1, 2, 3])
    before = assert_exact(model, X)
    printed = str(before)
    other = Model().partial_fit(X, rng.integers(0, 4, len(y)), classes=[0, 1, 2, 3])
    for name in (
        "theta_",
        "var_",
        "class_prior_",
        "class_log_prior_",
        "feature_log_prob_",
    ):
        if hasattr(model, name):
            setattr(model, name, getattr(other, name))
            assert_exact(model, X)
    assert_exact(model.partial_fit(X[:5], [3] * 5), X)
    model.classes_ = list("dcba")
    assert_exact(model, X, against="d")
    assert str(before) == printed


def test_contributions_are_those_of_the_textbook(rng):
    X, y = rng.normal(size=(50, 2)), np.arange(50) % 2
    frame = pd.DataFrame(X, columns=["u", "v"])
    model = GaussianNB().fit(frame, y)
    explanation = model.explain(frame, against=0)
    logs = stats.norm.logpdf(X[:, None], model.theta_, np.sqrt(model.var_))
    expected = logs[np.arange(50), explanation.predicted] - logs[:, 0]
    assert_allclose(pd.DataFrame(explanation.contributions)[["u", "v"]], expected, 1e-9)


def test_a_sparse_gaussian_row_keeps_its_digits(rng):
    X = sparse.random_array((60, 150), density=0.3, rng=rng).toarray()
    X[:, 0], X[:, 1] = 1000, 1e6 + rng.normal(size=60)
    assert_exact(GaussianNB().fit(X, np.arange(60) % 3), sparse.csr_array(X))


def test_duplicate_entries_are_one_cell():
    X = sparse.csr_array(([1, 2], [1, 1], [0, 2]), shape=(1, 2))
    for Model in MultinomialNB, BernoulliNB, CategoricalNB:
        model = Model().fit([[3, 0], [0, 3]], [0, 1])
        assert str(assert_exact(model, X)) == str(model.explain([[0, 3]]))


def test_absent_features_of_a_huge_vocabulary_are_one_line(rng):
    X = sparse.random_array((3000, 200_000), density=5e-5, rng=rng, format="csr")
    model = BernoulliNB().fit(X, np.arange(3000) % 3)
    model.explain(X[[0]])
    tracemalloc.start()
    model.explain(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    names = assert_exact(model, X[:20]).contributions[0].keys()
    assert names == {"(absent features)", *(f"x{j}" for j in X[[0]].indices)}


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas])
def test_every_distribution_of_a_table(alpha, hold, rng):
    frame, y = mixed(rng)
    model = NaiveBayes(distributions=KINDS, alpha=alpha).fit(frame[:90], y[:90])
    frame.loc[0] = [np.nan, 900, 2.5, "mauve", 2, pd.NaT, "red zzz red", 8, 1]
    row = pickle.loads(pickle.dumps(assert_exact(model, hold(frame))))[0]
    values = dict(zip(row["feature"], row["value"], strict=True))
    added = dict(zip(row["feature"], row["contribution"], strict=True))
    assert [values[n] for n in ("size", "colour", "note: red")] == [
        "(missing)",
        "mauve (unseen)",
        2,
    ]
    assert {added[n] for n in ("size", "colour", "flag", "day", "same", "void")} == {0}


def test_values_are_shown_as_they_were_given():
    days = [datetime.datetime(2020, 1, day) for day in (1, 2, 8, 9)]
    data = {"day": days, "ok": [True, True, False, True], "w": ["<b>", "b", "c", "c"]}
    model = NaiveBayes().fit(data, [0, 0, 1, 1])
    record = {name: values[0] for name, values in data.items()}
    explanation = model.explain(record)
    shown = {line["feature"]: line["value"] for line in explanation[0]}
    assert shown == {"(prior)": None, **record}
    assert "&lt;b&gt;" in explanation._repr_html_()


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli"])
@pytest.mark.parametrize(("alpha", "min_df"), [(1, 1), (0, 1), (0.5, 3)])
def test_text(kind, alpha, min_df, rng):
    y = np.arange(200) % 3
    texts = [" ".join(f"w{w}" for w in rng.integers(9 * k, 250, 6)) for k in y]
    model = TextNB(model=kind, alpha=alpha, min_df=min_df).fit(texts[:150], y[:150])
    assert_exact(model, [*texts, "", None, "unknown"])
    model.partial_fit(texts[150:153], y[150:153])
    words = assert_exact(model, texts).contributions[0].keys() - {"(absent words)"}
    assert words == set(texts[0].split()) & model.vocabulary_.keys()
    assert_array_equal(model.explain(iter(texts)).predicted, model.predict(texts))


def test_words_by_hand():
    model = TextNB().fit(["win cash", "see you"], ["spam", "ham"])
    (found,) = model.explain("Win, win you!").contributions
    assert found == pytest.approx({"win": np.log(4), "you": -np.log(2)})


def test_rows_are_explained_in_batches(rng):
    X, y = counts(rng, 1500, 4, 700)
    model = GaussianNB().fit(X + rng.random(X.shape), y)
    explanation = assert_exact(model, X)
    assert explanation.to_pandas().shape == (1500 * 5, 4)


def test_one_sample_and_one_class():
    model = GaussianNB().fit([[0, 1], [2, 5]], ["a", "a"])
    for x in [1, 2], np.array([1, 2]), {0: 1, 1: 2}:
        explanation = model.explain(x)
        assert (list(explanation.against), list(explanation.log_odds)) == (["a"], [0])


def test_bad_input_is_named():
    model = NaiveBayes().fit({"x": [1, 2, 4, 6]}, list("aabb"))
    with pytest.raises(ValueError, match="'x' contains infinity"):
        model.explain({"x": [np.inf]})
    with pytest.raises(ValueError, match="no class 'c'"):
        model.explain({"x": [1]}, against="c")
    with pytest.raises(ValueError, match="one for each of the 3 rows"):
        model.explain({"x": [1, 2, 3]}, against=["a", "b"])
    with pytest.raises(IndexError, match="no row 1"):
        model.explain({"x": 1}).plot(1)
    with pytest.raises(ValueError, match="not fitted"):
        TextNB().explain(["a"])
