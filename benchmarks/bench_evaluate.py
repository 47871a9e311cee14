"""evaluate beside GridSearchCV: ten folds, six settings, and the refit of the best."""

import numpy as np
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline

import fastnb
from benchmarks.bench_tables import mixed_frame
from benchmarks.bench_text import read_corpus
from benchmarks.harness import OURS, Call, peak_megabytes

PEER, PARALLEL = "GridSearchCV", "n_jobs=-1"
ALPHAS = [0.01, 0.03, 0.1, 0.3, 1, 3]
FLOORS = [1e-9, 1e-7, 1e-5, 1e-3, 1e-1, 1]


def ours(model, X, y, grid):
    return Call(
        lambda: fastnb.evaluate(model, X, y, grid=grid, random_state=0),
        lambda report: report.table["accuracy"],
    )


def theirs(model, X, y, grid, n_jobs=None):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return Call(
        lambda: GridSearchCV(model, grid, cv=folds, n_jobs=n_jobs).fit(X, y),
        lambda search: search.cv_results_["mean_test_score"],
    )


def compare(report, name, own, peer, goal):
    def check(first, second):  # rounding may settle a tie the other way
        np.testing.assert_allclose(first, second, atol=3e-4)

    contenders = {OURS: ours(*own), PEER: theirs(*peer)}
    if goal:
        contenders[PARALLEL] = theirs(*peer, n_jobs=-1)
    row = report.compare(name, contenders, targets=goal and {PEER: goal}, check=check)
    row.figures["peak MB"] = peak_megabytes(contenders[OURS].run)


def matrix(report, kind, n_rows, n_columns, n_classes, goal=None):
    name = f"{kind} {n_rows:,} × {n_columns} × {n_classes}"
    if not report.wants(name):
        return
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n_rows)
    X = rng.normal(rng.normal(0, 0.3, (n_classes, n_columns))[y])
    grid = {"var_smoothing": FLOORS}
    if kind != "GaussianNB":
        X, grid = abs(X).round().clip(0, 2), {"alpha": ALPHAS}
    own, peer = (getattr(module, kind)() for module in (fastnb, naive_bayes))
    compare(report, name, (own, X, y, grid), (peer, X, y, grid), goal)


def text(report, corpus):
    if not report.wants(name := f"text, {corpus}"):
        return
    X, y = read_corpus(corpus)
    steps = [("words", CountVectorizer()), ("model", naive_bayes.MultinomialNB())]
    own = fastnb.TextNB(), X, y, {"alpha": ALPHAS}
    compare(report, name, own, (Pipeline(steps), X, y, {"model__alpha": ALPHAS}), 100)


def table(report):
    if report.wants(name := "mixed table 100,000 × 20, searching fastnb.NaiveBayes"):
        X, y = mixed_frame(100_000, 10, 10)
        job = fastnb.NaiveBayes(), X.to_pandas(), y, {"alpha": ALPHAS}
        compare(report, name, job, job, None)


def run(report):
    matrix(report, "GaussianNB", 100_000, 30, 3, goal=50)
    matrix(report, "GaussianNB", 150, 4, 3)
    matrix(report, "MultinomialNB", 20_000, 200, 20)
    matrix(report, "CategoricalNB", 20_000, 20, 2)
    text(report, "sms")
    text(report, "banking")
    table(report)
    report.notes.append(
        "GridSearchCV scores accuracy alone; evaluate also gives kappa, log-loss and "
        "the confusion matrix. Both use the same folds."
    )
