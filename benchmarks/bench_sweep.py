"""A seeded draw of jobs against scikit-learn, the worst ratios first."""

import warnings

import numpy as np
import sklearn.naive_bayes
from sklearn.feature_extraction import text
from threadpoolctl import threadpool_limits

import fastnb
from benchmarks.harness import OURS, alternating_times
from benchmarks.sweep_cases import VECTORIZERS, Case

PEER = "scikit-learn"
SHOWN, TOP, BUDGET = 20, 3, 0.015


class TextPipeline:
    """CountVectorizer into MultinomialNB, with all the methods of the latter."""

    def fit(self, X, y, sample_weight=None):
        self.words = text.CountVectorizer()
        counts = self.words.fit_transform(X)
        self.model = sklearn.naive_bayes.MultinomialNB().fit(counts, y, sample_weight)
        return self

    def __getattr__(self, name):
        own = getattr(self.model, name)
        if not callable(own):
            return own
        return lambda X, *args, **kwargs: own(self.words.transform(X), *args, **kwargs)


def models(case):
    """Return fastnb's model and scikit-learn's."""
    if case.model in VECTORIZERS:
        ours = getattr(fastnb, case.model)(n_threads=case.n_threads)
        return ours, getattr(text, case.model)()
    if case.model == "Text":
        return fastnb.TextNB(n_threads=case.n_threads), TextPipeline()
    if case.model == "NaiveBayes":
        ours = fastnb.NaiveBayes(distributions="gaussian", n_threads=case.n_threads)
        return ours, sklearn.naive_bayes.GaussianNB()
    name = f"{case.model}NB"
    ours = getattr(fastnb, name)(n_threads=case.n_threads)
    return ours, getattr(sklearn.naive_bayes, name)()


def top_classes(model, X):
    """Return what ``predict_top`` does, from scikit-learn's probabilities."""
    shares = model.predict_proba(X)
    count = min(TOP, shares.shape[1])
    codes = np.argpartition(shares, -count, axis=1)[:, -count:]
    best = np.take_along_axis(shares, codes, 1)
    order = best.argsort(axis=1)[:, ::-1]
    codes, best = (np.take_along_axis(a, order, 1) for a in (codes, best))
    return model.classes_[codes], best


def job(case, model, training, X, y, weights):
    """Return the call to time. Unless that fits, the model must have been fitted."""
    method = case.method
    if method == "fit+predict":  # fastnb builds its tables at the first predict
        own = (X, y) if len(y) >= case.fewest_rows else training
        return lambda: model.fit(*own).predict(X)
    if method in ("fit", "partial_fit", "score") and case.model not in VECTORIZERS:
        return lambda: getattr(model, method)(X, y, sample_weight=weights)
    if method == "predict_top":
        if hasattr(model, method):
            return lambda: model.predict_top(X, TOP)
        return lambda: top_classes(model, X)
    if method.endswith("_one"):
        row = next(iter(X))
        if hasattr(model, method):
            return lambda: getattr(model, method)(row)
        X, method = [row] if case.is_text else X, method.removesuffix("_one")
    return lambda: getattr(model, method)(X)


def answer(case, model, X):
    if case.model in VECTORIZERS:
        return model.transform(X[:20]).toarray()
    with np.errstate(all="ignore"):
        return model.predict_proba(X[:20])


def comparable(case, theirs):
    """Say whether scikit-learn's answer is one that fastnb should give too."""
    if case.model not in ("Gaussian", "NaiveBayes"):
        return True
    # In float32 its Gaussian is only rough. Where a class has no variance, the two
    # models have different floors, and with none at all its answer is NaN.
    floored = theirs.var_.min() <= 2 * theirs.epsilon_
    return case.dtype != "float32" and not floored


def calls_for(case):
    """Return fastnb's call, then scikit-learn's, once their answers agree.

    Where scikit-learn gets a share of the rows, a third call gives it the fewest.
    """
    data = case.data(n_rows := case.peer_rows())
    enough = n_rows >= case.fewest_rows
    training = (data if enough else case.data(case.fewest_rows))[:2]
    calls, answers = [], []
    for model in (pair := models(case)):
        if not case.method.startswith("fit"):
            model.fit(*training)
        calls.append(job(case, model, training, *data))
        calls[-1]()
        answers.append(answer(case, model, data[0]))
    # The pipeline's partial_fit drops new words.
    drops_words = (case.model, case.method, enough) == ("Text", "partial_fit", False)
    if comparable(case, pair[1]) and not drops_words:
        np.testing.assert_allclose(*answers, atol=1e-4, err_msg=str(case))
    if n_rows < case.n_rows:
        calls[0] = job(case, pair[0], training, *case.data(case.n_rows))
        calls[0]()
        calls.append(job(case, pair[1], training, *case.data(case.fewest_rows)))
    return calls


def measure(case, row):
    ours, theirs, *fewest = alternating_times(calls_for(case), BUDGET)
    if fewest:  # along the line through both times, so that fixed costs count once
        further = case.n_rows - case.peer_rows()
        each = (theirs - fewest[0]) / (case.peer_rows() - case.fewest_rows)
        theirs += further * max(each, 0)
        row.estimated.append(PEER)
    row.seconds |= {OURS: ours, PEER: theirs}


def run(report):
    rng = np.random.default_rng(report.options.seed)
    for case in [Case.draw(rng) for _ in range(report.options.cases)]:
        if report.wants(str(case)):
            with threadpool_limits(case.n_threads), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                measure(case, report.add(str(case)))
    if not report.rows:
        return
    report.rows.sort(key=lambda row: row.speedup(PEER))
    ratios = np.array([row.speedup(PEER) for row in report.rows])
    del report.rows[SHOWN:]
    report.notes.append(
        f"The worst of {len(ratios)} jobs drawn with seed {report.options.seed}. Over "
        f"all: geometric mean {np.exp(np.log(ratios).mean()):.1f}× (target 30×), "
        f"{(ratios < 3).sum()} under 3× (target 1%), {(ratios < 2).sum()} under 2× "
        "(target 0). ~ marks a time scaled up from a share of the rows. "
        "Shapes are rows × features × "
        "classes; a number after a slash is the entries or words in a row. 'one "
        "thread' limits both libraries."
    )
