"""The five models as the textbook writes them: slow, dense and easy to check.

Each takes training data, weights and queries, and returns the joint log-probabilities.
"""

import numpy as np


def log_proba(joint):
    shifted = joint - joint.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def gaussian(X, y, weight, queries):
    floor = 1e-9 * X.var(axis=0).max()
    columns = []
    for rows in _classes(y):
        mean = np.average(X[rows], axis=0, weights=weight[rows])
        var = np.average((X[rows] - mean) ** 2, axis=0, weights=weight[rows]) + floor
        terms = np.log(2 * np.pi * var) + (queries - mean) ** 2 / var
        columns.append(-0.5 * terms.sum(axis=1))
    return np.column_stack(columns) + _log_prior(y, weight)


def multinomial(X, y, weight, queries):
    return queries @ _log_shares(_sums(X, y, weight) + 1).T + _log_prior(y, weight)


def complement(X, y, weight, queries):
    others = np.array([weight[~rows] @ X[~rows] for rows in _classes(y)])
    return -queries @ _log_shares(others + 1).T


def bernoulli(X, y, weight, queries):
    on, off = _sums(X > 0, y, weight) + 1, _sums(X <= 0, y, weight) + 1
    return (
        (queries > 0) @ np.log(on / (on + off)).T
        + (queries <= 0) @ np.log(off / (on + off)).T
        + _log_prior(y, weight)
    )


def categorical(X, y, weight, queries):
    joint = np.tile(_log_prior(y, weight), (len(queries), 1))
    codes = np.unique(y, return_inverse=True)[1]
    for seen, asked in zip(X.T.astype(int), queries.T.astype(int), strict=True):
        counts = np.ones((codes.max() + 1, seen.max() + 1))
        np.add.at(counts, (codes, seen), weight)
        known = asked <= seen.max()
        joint[known] += _log_shares(counts)[:, asked[known]].T
    return joint


JOINT_LOG_PROBA = {
    "GaussianNB": gaussian,
    "MultinomialNB": multinomial,
    "ComplementNB": complement,
    "BernoulliNB": bernoulli,
    "CategoricalNB": categorical,
}


def _classes(y):
    return (y == label for label in np.unique(y))


def _sums(X, y, weight):
    return np.array([weight[rows] @ X[rows] for rows in _classes(y)])


def _log_prior(y, weight):
    return np.log([weight[rows].sum() / weight.sum() for rows in _classes(y)])


def _log_shares(counts):
    return np.log(counts / counts.sum(axis=1, keepdims=True))
