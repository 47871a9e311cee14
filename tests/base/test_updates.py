"""After an update, a large model scores from its counts, with its tables' bits."""

import pickle

import numpy as np
import pytest
from round_trips import through_file
from samples import assert_close
from scipy import sparse
from sizes import pretend
from subjects import CLASSES, every_variant

from fastnb import CategoricalNB, ComplementNB, MultinomialNB, NaiveBayes, TextNB


def has_tables(model):
    return model._fit.scorer is not None


def messages(rng, n, length=12):
    return [" ".join(f"w{w}" for w in row) for row in rng.zipf(1.2, (n, length)) % 9000]


def text(rng, n_classes, **params):
    X, y = (
        messages(rng, 3000) + messages(rng, 9, 400),
        rng.integers(n_classes, size=3009),
    )
    return TextNB(ngram_range=(1, 2), **params), X, y


def counts(rng, Model):
    X = sparse.random_array((3009, 40_000), density=1e-3, format="csr", rng=rng)
    return Model(alpha=0.3), X, rng.integers(11, size=3009)


def table(rng, n_classes):
    rows = [
        {"id": int(i), "kind": f"k{i % 9}" if i % 5 else None, "x": i % 7 / 2}
        for i in rng.integers(60_000, size=60_009)
    ]
    model = NaiveBayes(alpha=0.3, distributions={"id": "categorical"})
    return model, rows, rng.integers(n_classes, size=len(rows))


def codes(rng, n_classes):
    X = rng.integers([60_000, 5], size=(3009, 2))
    X[-9:, 0] += 5000
    return CategoricalNB(min_categories=7), X, rng.integers(n_classes, size=3009)


LARGE = {
    "text": lambda rng: text(rng, 17),
    "text-lists": lambda rng: text(rng, 203),
    "text-min_df": lambda rng: text(rng, 17, min_df=2),
    "text-complement": lambda rng: text(rng, 17, model="complement"),
    "text-complement-lists": lambda rng: text(rng, 203, model="complement"),
    "text-bernoulli": lambda rng: text(rng, 17, model="bernoulli"),
    "text-bernoulli-lists": lambda rng: text(rng, 203, model="bernoulli", min_df=2),
    "multinomial": lambda rng: counts(rng, MultinomialNB),
    "complement": lambda rng: counts(rng, ComplementNB),
    "table": lambda rng: table(rng, 9),
    "table-lists": lambda rng: table(rng, 203),
    "codes": lambda rng: codes(rng, 5),
    "codes-lists": lambda rng: codes(rng, 203),
}


@pytest.mark.parametrize("make", LARGE.values(), ids=LARGE)
def test_no_table_is_built_and_no_bit_changes(make, rng):
    model, X, y = make(rng)
    n = len(y) - 9
    if isinstance(model, TextNB | NaiveBayes):
        y[-9::2] = -1 - np.arange(5)  # new classes, which sort first
    model = through_file(model.fit(X[:n], y[:n]))
    for row in range(n, n + 9):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
        model.predict(X[row : row + 1])
        model.explain(X[row : row + 1])
    model.forget(X[:1], y[:1])
    found = model.predict_joint_log_proba(X[-4:])
    assert not has_tables(model)
    for other in through_file(model), model:
        other.predict(X)
        assert has_tables(other)
        assert np.array_equal(other.predict_joint_log_proba(X[-4:]), found)


@pytest.mark.parametrize("form", ["coo", "csc", "lil"])
def test_no_sparse_format_waits_for_tables(form, rng):
    model, X, y = counts(rng, MultinomialNB)
    rows = X[-4:].asformat(form)
    model.fit(X, y).partial_fit(rows, y[-4:])
    found, why = model.predict_joint_log_proba(rows), model.explain(rows)
    assert not has_tables(model)
    loaded = through_file(model)
    assert np.array_equal(loaded.predict_joint_log_proba(rows), found)
    assert_close(why.log_odds, loaded.explain(rows).log_odds)


@pytest.mark.once
def test_many_rows_earn_tables_but_single_requests_never_wait(rng):
    model, X, y = text(rng, 17)
    model.fit(X, y).partial_fit(X[:1], y[:1])
    for message in X[:2000]:
        model.predict_one(message)
    assert not has_tables(model)
    for _ in range(100):
        model.predict(X[:50])
    assert has_tables(model)


@pytest.mark.once
@every_variant
def test_an_explanation_outlasts_updates(subject, rng, monkeypatch):
    pretend("listed", monkeypatch)
    first = subject.batch(rng, CLASSES * 60, reach=3)
    model, queries = subject.new().fit(*first).decay(0.5), subject.queries()
    expected, why = through_file(model).explain(queries), model.explain(queries)
    model.partial_fit(*subject.batch(rng, CLASSES * 2, reach=9))
    for each in why, pickle.loads(pickle.dumps(why)):
        assert each.features.tolist() == expected.features.tolist()
        assert_close(each.to_numpy(), expected.to_numpy())
        assert sorted(map(str, each.table["value"])) == sorted(
            map(str, expected.table["value"])
        )


def test_categorical_counts_cost_their_non_zeros(rng):
    from sklearn import naive_bayes

    X, y = rng.integers([90_000, 4], size=(4000, 2)), rng.integers(400, size=4000)
    model = through_file(CategoricalNB().fit(X, y))
    assert model._fit.statistics.table.nbytes < 2e6
    expected = naive_bayes.CategoricalNB().fit(X, y).predict_log_proba(X[:50])
    for form in np.asarray, sparse.csr_array, sparse.coo_array:
        assert_close(model.predict_log_proba(form(X[:50])), expected)
