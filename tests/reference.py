"""Every model as the textbook writes it: slow, dense and easy to check.

Each takes training data, weights and queries, and returns the joint log-probabilities.
"""

import math
import re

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


def multinomial(X, y, weight, queries, alpha=1):
    shares = _log_shares(_sums(X, y, weight) + alpha)
    return queries @ shares.T + _log_prior(y, weight)


def complement(X, y, weight, queries, alpha=1):
    others = np.array([weight[~rows] @ X[~rows] for rows in _classes(y)])
    return -queries @ _log_shares(others + alpha).T


def bernoulli(X, y, weight, queries, alpha=1):
    on, off = _sums(X > 0, y, weight) + alpha, _sums(X <= 0, y, weight) + alpha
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


def table(X, y, weight, queries, kinds, alpha=1, ddof=0, priors=None):
    """``X`` and ``queries`` are dicts of lists, in which None is a missing value.

    Each class must have values in every column, and its numbers must vary.
    """
    n_queries = len(next(iter(queries.values())))
    joint = np.tile(_log_prior(y, weight, priors), (n_queries, 1))
    for name, kind in kinds.items():
        if kind == "text":
            joint += text(X[name], y, weight, queries[name], alpha=alpha)
            joint -= _log_prior(y, weight)
            continue
        column = np.array(X[name], object)
        present = np.not_equal(column, None) & (weight > 0)
        levels = set(column[present])
        for k, rows in enumerate(_classes(y)):
            values, w = column[rows & present], weight[rows & present]
            for row, x in enumerate(queries[name]):
                if x is None:
                    continue
                if kind == "gaussian":
                    joint[row, k] += _log_normal_density(x, values, w, ddof)
                elif kind == "lognormal":
                    logs = np.log(values.astype(float))
                    density = _log_normal_density(math.log(x), logs, w, ddof)
                    joint[row, k] += density - math.log(x)
                elif kind == "poisson":
                    rate = (values @ w + alpha) / w.sum()
                    joint[row, k] += x * math.log(rate) - rate - math.lgamma(x + 1)
                elif x in levels:  # an unseen category is no evidence
                    count = w[values == x].sum() + alpha
                    joint[row, k] += math.log(count / (w.sum() + alpha * len(levels)))
    return joint


def tokens(document, ngram_range=(1, 1)):
    words = re.findall(r"\w\w+", (document or "").lower())
    return [
        " ".join(words[start : start + n])
        for n in range(ngram_range[0], ngram_range[1] + 1)
        for start in range(len(words) - n + 1)
    ]


def vocabulary(documents, weight, ngram_range=(1, 1), min_df=1):
    """Return the sorted tokens that enough documents of some weight hold."""
    held = [
        set(tokens(document, ngram_range))
        for document, w in zip(documents, weight, strict=True)
        if w > 0
    ]
    least = min_df * len(held) if isinstance(min_df, float) else min_df
    return sorted(t for t in set().union(*held) if sum(t in s for s in held) >= least)


def text(X, y, weight, queries, model="multinomial", alpha=1, priors=None, **options):
    """``X`` and ``queries`` are documents; ``options`` are those of `vocabulary`."""
    known = vocabulary(X, weight, **options)

    def count(documents):
        cut = [tokens(each, options.get("ngram_range", (1, 1))) for each in documents]
        return np.array([[own.count(token) for token in known] for own in cut])

    joint = {"multinomial": multinomial, "complement": complement}.get(model, bernoulli)
    scores = joint(count(X), y, weight, count(queries), alpha)
    if model == "complement":  # which has no priors
        return scores
    return scores - _log_prior(y, weight) + _log_prior(y, weight, priors)


def _log_normal_density(x, values, weight, ddof):
    mean = values @ weight / weight.sum()
    var = (values - mean) ** 2 @ weight / (weight.sum() - ddof)
    return -0.5 * (math.log(2 * math.pi * var) + (x - mean) ** 2 / var)


def _classes(y):
    return (y == label for label in np.unique(y))


def _sums(X, y, weight):
    return np.array([weight[rows] @ X[rows] for rows in _classes(y)])


def _log_prior(y, weight, priors=None):
    if priors is not None:
        return np.log(np.divide(priors, sum(priors)))
    return np.log([weight[rows].sum() / weight.sum() for rows in _classes(y)])


def _log_shares(counts):
    return np.log(counts / counts.sum(axis=1, keepdims=True))
