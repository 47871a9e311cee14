"""A predictor inside Numba, against loops written by hand for the same model."""

from functools import partial

import numba
import numpy as np

import fastnb
from benchmarks.bench_core import make_data
from benchmarks.harness import OURS, best_time

BY_HAND, N_ROWS, N_COLUMNS = "Numba by hand", 2_000, 19


@numba.njit
def by_predictor(predictor, rows):
    found = np.empty(len(rows), np.intp)
    for i in range(len(rows)):
        found[i] = predictor.classify(rows[i])
    return found


@numba.njit
def by_hand(rows, start, means, weights, logs):
    """Gaussian columns, then categorical ones; nothing is checked or missing."""
    found, n_numbers = np.empty(len(rows), np.intp), means.shape[1]
    for i in range(len(rows)):
        best, winner = -np.inf, 0
        for k in range(len(start)):
            score = start[k]
            for j in range(n_numbers):
                score += (rows[i, j] - means[k, j]) ** 2 * weights[k, j]
            for j in range(logs.shape[1]):
                score += logs[k, j, np.uint32(rows[i, n_numbers + j])]
            if score > best:
                best, winner = score, k
        found[i] = winner
    return found


def tables_by_hand(numbers, codes, y):
    groups = [y == k for k in range(y.max() + 1)]
    means = np.array([numbers[own].mean(axis=0) for own in groups])
    variances = np.array([numbers[own].var(axis=0) for own in groups])
    start = np.log(np.mean(groups, axis=1)) - np.log(variances).sum(axis=1) / 2
    levels = codes[:, :, None] == np.arange(codes.max(initial=0) + 1)
    counts = np.array([levels[own].sum(axis=0) for own in groups]) + levels.any(axis=0)
    with np.errstate(divide="ignore"):
        logs = np.log(counts / counts.sum(axis=2, keepdims=True))
    return start, means, -0.5 / variances, logs


def fitted(kind, n_classes):
    """Return a model, rows for its predictor, and the arguments of ``by_hand``."""
    X, y = make_data("normal", (N_ROWS, N_COLUMNS, n_classes))
    n_numbers = {"mixed": 10, "CategoricalNB": 0}.get(kind, N_COLUMNS)
    numbers, codes = X[:, :n_numbers], np.digitize(X[:, n_numbers:], [-1, 0, 1])
    rows = np.hstack([numbers, codes])
    theirs = rows.copy(), *tables_by_hand(numbers, codes, y)
    if kind != "mixed":
        return getattr(fastnb, kind)().fit(rows, y), rows, theirs
    columns = [*numbers.T, *codes.T.astype(str)]
    model = fastnb.NaiveBayes().fit(dict(enumerate(columns)), y)
    code = model.predictor().code
    for j in range(n_numbers, N_COLUMNS):
        own = np.array([code(j, str(level)) for level in range(4)])
        rows[:, j] = own[codes[:, j - n_numbers]]
    return model, rows, theirs


def agree(ours, theirs):
    assert np.mean(ours == theirs) > 0.999


def compare(report, name, kind, n_classes):
    model, rows, theirs = fitted(kind, n_classes)
    predictor = model.predictor()
    calls = {
        OURS: partial(by_predictor, predictor, rows),
        BY_HAND: partial(by_hand, *theirs),
    }
    for call in calls.values():
        call()  # which compiles it
    row = report.compare(name, calls, targets={BY_HAND: 0.5}, check=agree)
    row.seconds = {who: seconds / N_ROWS for who, seconds in row.seconds.items()}
    row.figures["µs from Python"] = 1e6 * best_time(
        partial(predictor.classify, rows[0])
    )
