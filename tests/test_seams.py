"""Every option meets every method: the answer is right, or the option is refused.

Each of ``OPTIONS`` goes through each of ``CHANGES``, and then answers every way of
predicting. The right answer is scikit-learn's or the textbook's. Weights that are
learned have no such twin, so there it is that of a plain fit of a small model.
"""

import functools
from dataclasses import dataclass

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import reference
from frozen_samples import answers
from numpy.testing import assert_array_equal
from round_trips import through_file, through_pickle
from samples import DISCRETE, assert_close, rows_of
from scipy import sparse
from scipy.special import softmax
from sizes import pretend
from sklearn import naive_bayes
from sklearn.feature_extraction.text import TfidfVectorizer
from subjects import KINDS, Matrix, SparseMatrix, Subject, Table, Text

import fastnb
from fastnb import GaussianNB, MultinomialNB, NaiveBayes, TextNB

pytestmark = pytest.mark.once

COSTS = {("b", "d"): 6, ("f", "b"): 0.2, ("d", "f"): 3}
AUTO_TEXT, AUTO_TABLE = (Model.auto().get_params() for Model in (TextNB, NaiveBayes))


class Paired(Table):
    """Its colour and shape say more together than apart."""

    def row(self, rng, code, reach):
        colour = rng.integers(3)
        pair = {"colour": f"c{colour}", "shape": f"s{(colour + code) % 3}"}
        return super().row(rng, code, reach) | pair


@dataclass(eq=False)
class Option:
    subject: Subject
    # The parameter to be named, if the model cannot learn in steps.
    obstacle: str | None = None
    classes: str = "bdf"
    n_rows: int = 72

    @functools.cached_property
    def data(self):
        """Rows and labels. The last third has new words and categories."""
        rng, n_rows = np.random.default_rng(0), self.n_rows
        labels = np.resize(list(self.classes), n_rows)
        rows = self.subject.draw(rng, labels[: 2 * n_rows // 3])
        return rows + self.subject.draw(rng, labels[len(rows) :], 2), labels

    def batch(self, chosen):
        rows, labels = self.data
        return self.subject.hold([rows[i] for i in chosen]), labels[chosen]

    def fit(self, chosen):
        return self.subject.new().fit(*self.batch(chosen))

    @property
    def all(self):
        return np.arange(self.n_rows)

    @functools.cache  # noqa: B019 (the options last as long as the tests)
    def expected(self, weights, asked=None):
        """Return the probabilities of the queries, or of the rows that are asked."""
        weights, params = np.array(weights), self.subject.new().get_params()
        X, y = self.batch(chosen := weights.nonzero()[0])
        queries = self.batch(list(asked))[0] if asked else self.subject.queries()
        if params.get("refine") or params.get("pairs") or params.get("alpha") == "auto":
            return self.fit(chosen).predict_proba(queries)
        data, Model = (X, y, weights[chosen], queries), self.subject.Model
        if Model is TextNB:
            return pipeline_answer(*data, params)
        if Model is NaiveBayes:
            return softmax(table_scores(*data, params["missing"]), axis=1)
        data = (own.toarray() if sparse.issparse(own) else own for own in data)
        return softmax(reference.JOINT_LOG_PROBA[Model.__name__](*data), axis=1)

    def labels(self, shares):
        """Return the classes of least expected cost."""
        costs = self.subject.params.get("costs") or {}
        classes = list(self.classes)
        matrix = [[costs.get((t, p), t != p) for p in classes] for t in classes]
        return np.array(classes)[(shares @ matrix).argmin(axis=1)]


def pipeline_answer(X, y, weights, queries, params):
    shared = "min_df", "max_df", "max_features", "binary", "sublinear_tf", "ngram_range"
    vectorizer = TfidfVectorizer(
        use_idf=params["tfidf"],
        norm="l2" if params["tfidf"] else None,
        token_pattern=params["token_pattern"] or r"\w\w+",
        **{name: params[name] for name in shared},
    )
    model = getattr(naive_bayes, f"{params['model'].title()}NB")()
    model.fit(vectorizer.fit_transform(X), y, weights)
    return model.predict_proba(vectorizer.transform(queries))


def table_scores(X, y, weights, queries, missing):
    kinds = dict.fromkeys(X, "categorical") | KINDS
    kinds |= {"size": "gaussian", "price": "gaussian"}
    for name in list(kinds) if missing == "evidence" else ():
        if kinds[name] != "text" and None in X[name]:
            kinds[gap := f"no {name}"] = "categorical"
            X, queries = (
                own | {gap: [value is None for value in own[name]]}
                for own in (X, queries)
            )
    return reference.table(X, y, weights, queries, kinds)


def text(obstacle=None, **params):
    return Option(Text(TextNB, params), obstacle)


def table(obstacle=None, **params):
    subject = Paired(NaiveBayes, params | {"distributions": KINDS})
    return Option(subject, obstacle, n_rows=240 if obstacle else 72)


MANY = "abcdefghijklmnopqrstuvwx"
OPTIONS = {
    **{Model.__name__: Option(SparseMatrix(Model)) for Model in DISCRETE},
    "screened counts": Option(Matrix(MultinomialNB), None, MANY),
    "screened moments": Option(Matrix(GaussianNB), None, MANY, 216),
    "screened words": Option(Text(TextNB), None, MANY),
    "binary": text(binary=True, model="complement"),
    "sublinear_tf": text(sublinear_tf=True),
    "max_df": text(max_df=0.4, min_df=2, model="bernoulli"),
    "token_pattern": text(token_pattern=r"\w\d"),
    "text costs": text(costs=COSTS, min_df=2),
    "tfidf": text("tfidf", tfidf=True, min_df=2, ngram_range=(1, 2)),
    "max_features": text("max_features", max_features=6, model="complement"),
    "alpha=auto": text("alpha", alpha="auto", min_df=2),
    "text refine": text("refine", refine=True),
    "TextNB.auto": text("refine", **AUTO_TEXT | {"costs": COSTS}),
    "missing": table(missing="evidence"),
    "table costs": table(costs=COSTS),
    "pairs": table("pairs", pairs=2, missing="evidence"),
    "table refine": table("refine", refine=True),
    "NaiveBayes.auto": table("numeric", **AUTO_TABLE | {"costs": COSTS}),
}


# Each change returns a model, and what each of the option's rows should weigh in it.
def partial_fit(option, first, last):
    model = option.fit(first)
    for rows in last[:1], last[1:2], last[2:]:
        model.predict(option.subject.queries())
        model.partial_fit(*option.batch(rows))
    return model, 1


def forget(option, first, last):
    model = option.fit(option.all)
    for rows in last[:-2], last[-2:-1], last[-1:]:
        model.predict(option.subject.queries())
        model.forget(*option.batch(rows))
    return model, np.isin(option.all, first)


def decay(option, first, last):
    model = option.fit(first).decay(0.25).partial_fit(*option.batch(last))
    return model, np.where(np.isin(option.all, first), 0.25, 1)


def merge(option, first, last):
    return option.fit(first).merge(option.fit(last)), 1


def lazily(X):
    if isinstance(X, dict):
        return dd.from_pandas(pd.DataFrame(X), npartitions=3)
    if isinstance(X, list):
        return dd.from_pandas(pd.Series(X), npartitions=3)
    return da.from_array(X, chunks=(X.shape[0] // 3, -1), asarray=False)


def fit_with_dask(option, first, last):
    X, y = option.batch(option.all)
    return fastnb.dask.fit(option.subject.new(), lazily(X), pd.Series(y)), 1


def through_skops(model):
    skops = pytest.importorskip("skops.io")
    data = skops.dumps(model)
    return skops.loads(data, trusted=skops.get_untrusted_types(data=data))


def pruned(model):
    return model.prune() if isinstance(model, TextNB) else model


def after_fit(change):
    return lambda option, first, last: (change(option.fit(option.all)), 1)


IN_STEPS = {
    "partial_fit": partial_fit,
    "forget": forget,
    "decay": decay,
    "merge": merge,
    "Fitting with Dask": fit_with_dask,
}
CHANGES = IN_STEPS | {
    "fit and prune": after_fit(pruned),
    "save": after_fit(through_file),
    "pickle": after_fit(through_pickle),
    "skops": after_fit(through_skops),
}


def assert_explains(model, X, shares, labels):
    why, classes = model.explain(X), model.classes_
    own, other = (
        shares[np.arange(len(shares)), classes.searchsorted(each)]
        for each in (why.label, why.against)
    )
    assert_array_equal(why.predicted, labels)
    assert_close(why.probability, own, 1e-7)
    assert_close(why.prior + why.to_numpy().sum(axis=1), np.log(own / other), 1e-6)


def assert_freezes(model, X, shares, labels):
    if getattr(model, "token_pattern", None):
        with pytest.raises(ValueError, match="token_pattern"):
            model.predictor()
        return
    found = answers(model, model.predictor(), X.toarray() if sparse.issparse(X) else X)
    assert_array_equal(found[0], labels)
    assert_close(found[1], shares, 1e-7)


def assert_answers(model, option, shares):
    X, labels = option.subject.queries(), option.labels(shares)
    assert [model.predict_one(x) for x in rows_of(X)[:2]] == labels[:2].tolist()
    assert_explains(model, X, shares, labels)
    assert_close(model.predict_proba(X), shares, 1e-7)
    best, order = model.predict_top(X, 2), np.argsort(-shares, 1, "stable")[:, :2]
    assert_array_equal(best[0], model.classes_[order])
    assert_close(best[1], np.take_along_axis(shares, order, 1), 1e-7)
    assert_freezes(model, X, shares, labels)
    assert_array_equal(model.predict(X), labels)
    if option.classes == MANY:  # so many rows are worth screening
        many = X * 2000 if isinstance(X, list) else np.tile(X, (2000, 1))
        assert_array_equal(model.predict(many), np.tile(labels, 2000))


@pytest.fixture(autouse=True)
def no_dask_threads():
    with dask.config.set(scheduler="synchronous"):
        yield


every_option = pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)
either_storage = pytest.mark.parametrize("size", ["small", "listed"])


@every_option
@either_storage
@pytest.mark.parametrize("name", CHANGES)
def test_each_option_with_each_change(option, size, name, monkeypatch):
    parts = np.split(option.all, [2 * option.n_rows // 3])
    if option.obstacle and name in IN_STEPS:
        with pytest.raises(ValueError, match=f"{name} .* with {option.obstacle}="):
            CHANGES[name](option, *parts)
        return
    with monkeypatch.context() as patch:
        option.expected((1,) * option.n_rows)  # while models are still small
        pretend(size, patch)
        model, weights = CHANGES[name](option, *parts)
        shares = option.expected(tuple(weights * np.ones(option.n_rows)))
        assert_answers(model, option, shares)


@every_option
def test_each_option_predicts_with_dask(option):
    model, X = option.fit(option.all), lazily(option.subject.queries())
    shares = option.expected((1,) * option.n_rows)
    found = dask.compute(
        fastnb.dask.predict(model, X), fastnb.dask.predict_proba(model, X)
    )
    assert_array_equal(found[0], option.labels(shares))
    assert_close(found[1], shares, 1e-7)


@every_option
@either_storage
def test_each_option_is_evaluated_as_by_refitting(option, size, monkeypatch):
    folds, (X, y) = option.all // len(option.classes) % 3, option.batch(option.all)
    shares = np.empty((option.n_rows, len(option.classes)))
    for held in (folds == fold for fold in range(3)):
        shares[held] = option.expected(tuple(1.0 * ~held), tuple(option.all[held]))
    pretend(size, monkeypatch)
    report = fastnb.evaluate(option.subject.new(), X, y, cv=folds)
    assert_close(report.probabilities, shares, 1e-6)
    by_fold = np.bincount(folds, option.labels(shares) == y) / np.bincount(folds)
    assert_close(report.table["accuracy"], [by_fold.mean()])
