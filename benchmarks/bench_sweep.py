"""A seeded draw of jobs against scikit-learn, the worst ratios first."""

import warnings

import numpy as np
import sklearn.naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

import fastnb
from benchmarks.harness import OURS, best_time
from benchmarks.sweep_cases import Case

PEER = "scikit-learn"
SHOWN = 20


class TextPipeline:
    """CountVectorizer into MultinomialNB, with all the methods of the latter."""

    def fit(self, X, y, sample_weight=None):
        self.words = CountVectorizer()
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
    if case.model == "Text":
        return fastnb.TextNB(n_threads=case.n_threads), TextPipeline()
    if case.model == "NaiveBayes":
        ours = fastnb.NaiveBayes(distributions="gaussian", n_threads=case.n_threads)
        return ours, sklearn.naive_bayes.GaussianNB()
    name = f"{case.model}NB"
    ours = getattr(fastnb, name)(n_threads=case.n_threads)
    return ours, getattr(sklearn.naive_bayes, name)()


def job(case, model, training, X, y, weights):
    """Return the call to time, on a model that is ready for it."""
    if case.method == "fit+predict":  # fastnb builds its tables at the first predict
        return lambda: model.fit(*training).predict(X)
    if case.method == "fit":
        return lambda: model.fit(X, y, sample_weight=weights)
    model.fit(*training)
    if case.method in ("partial_fit", "score"):
        return lambda: getattr(model, case.method)(X, y, sample_weight=weights)
    if case.method == "predict_one":
        row = next(iter(X))
        batch = [row] if case.model == "Text" else X[:1]
        if hasattr(model, "predict_one"):
            return lambda: model.predict_one(row)
        return lambda: model.predict(batch)
    return lambda: getattr(model, case.method)(X)


def comparable(case, theirs):
    """Say whether scikit-learn's answer is one that fastnb should give too."""
    if case.model not in ("Gaussian", "NaiveBayes"):
        return True
    # In float32 its Gaussian is only rough. Where a class has no variance, the two
    # models have different floors, and with none at all its answer is NaN.
    floored = theirs.var_.min() <= 2 * theirs.epsilon_
    return case.dtype != "float32" and not floored


def measure(case, row):
    X, y, weights = case.data(case.n_rows)
    enough = case.n_rows >= 2 * case.n_classes
    training = (X, y) if enough else case.data(2 * case.n_classes)[:2]
    answers = []
    for who, model in zip((OURS, PEER), models(case), strict=True):
        call = job(case, model, training, X, y, weights)
        call()
        with np.errstate(all="ignore"):
            answers.append(model.predict_proba(X[:20]))
        row.seconds[who] = best_time(call, 0.01)
    # The pipeline's partial_fit drops new words.
    drops_words = (case.model, case.method, enough) == ("Text", "partial_fit", False)
    if comparable(case, model) and not drops_words:
        np.testing.assert_allclose(*answers, atol=1e-4, err_msg=str(case))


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
        f"all: geometric mean {np.exp(np.log(ratios).mean()):.1f}× (target 20×), "
        f"{(ratios < 3).sum()} under 3× (target 0). Shapes are rows × features × "
        "classes; a number after a slash is the entries or words in a row. 'one "
        "thread' limits both libraries."
    )
