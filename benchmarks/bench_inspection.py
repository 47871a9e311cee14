"""Explaining and ranking on wide models: each cost beside that of predict_proba."""

import numpy as np
from scipy import sparse

import fastnb
from benchmarks.harness import best_time, duration, peak_megabytes, timed

N_EXPLAINED = 1000
# The model, its features and classes, and whether the rows are sparse.
CASES = [
    ("MultinomialNB", 100_000, 500, True),
    ("BernoulliNB", 1_000_000, 20, True),
    ("GaussianNB", 100_000, 50, True),
    ("CategoricalNB", 100_000, 20, True),
    ("GaussianNB", 50, 5000, False),
    ("NaiveBayes", 20_000, 10, False),
]


def run(report):
    for kind, n_features, n_classes, is_sparse in CASES:
        name = f"{kind}, {n_features:,} features, {n_classes:,} classes"
        if report.wants(name):
            X, y = make_data(n_features, n_classes, is_sparse)
            measure(
                report.add(name), getattr(fastnb, kind)().fit(X, y), X[:N_EXPLAINED]
            )


def make_data(n_features, n_classes, is_sparse):
    rng, n_rows = np.random.default_rng(0), max(N_EXPLAINED, 4 * n_classes)
    y = np.arange(n_rows) % n_classes
    if not is_sparse:
        return rng.random((n_rows, n_features), np.float32), y
    cells = np.arange(n_rows).repeat(50), rng.integers(0, n_features, 50 * n_rows)
    return sparse.csr_array((np.ones(50 * n_rows), cells), (n_rows, n_features)), y


def measure(row, model, X):
    logs = np.sort(model.predict_log_proba(X.astype(float)))
    first, explanation = timed(lambda: model.explain(X))
    expected = logs[:, -1] - logs[:, -2]
    np.testing.assert_allclose(explanation.log_odds, expected, 1e-8, 1e-8)
    seconds = {
        "predict_proba": best_time(lambda: model.predict_proba(X)),
        "first explain": first,
        "explain": best_time(lambda: model.explain(X)),
        "explain 1 row": best_time(lambda: model.explain(X[:1])),
        "importances": timed(lambda: model.feature_importances_)[0],
        "top_features": timed(lambda: str(model.top_features()))[0],
    }
    row.figures |= {what: duration(value) for what, value in seconds.items()}
    row.figures["explain MB"] = peak_megabytes(lambda: model.explain(X))
