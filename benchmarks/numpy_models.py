"""Naive Bayes in NumPy alone, twice: as one would first write it, and at its fastest.

Neither checks its input, and both take labels that are already 0, 1, 2...
"""

import numpy as np
from scipy import sparse

BLOCK_CELLS = 2**16  # a block of rows and its temporaries stay in the cache
FEW_CLASSES = 4


class Plain:
    """Statistics class by class; predictions row by row."""

    def __init__(self, kind):
        self.kind = kind

    def fit(self, X, y):
        if self.kind == "Bernoulli":
            X = X > 0
        groups = [X[y == label] for label in np.unique(y)]
        sizes = np.array([group.shape[0] for group in groups])
        self.bias = np.log(sizes / sizes.sum())
        if self.kind == "Gaussian":
            self.mean = np.array([group.mean(axis=0) for group in groups])
            self.var = np.array([group.var(axis=0) for group in groups])
            self.bias -= 0.5 * np.log(2 * np.pi * self.var).sum(axis=1)
        elif self.kind == "Categorical":
            levels = range(int(X.max()) + 1)
            counts = [[(group == v).sum(axis=0) for v in levels] for group in groups]
            self.table = _log_shares(np.array(counts) + 1.0, axis=1)
        else:
            counts = np.array([group.sum(axis=0) for group in groups])
            self.weights, self.bias = _linear(self.kind, counts, sizes)
        return self

    def predict(self, X):
        return np.array([np.argmax(self._score(row) + self.bias) for row in X])

    def _score(self, row):
        if self.kind == "Gaussian":
            return -0.5 * ((row - self.mean) ** 2 / self.var).sum(axis=1)
        if self.kind == "Categorical":
            return self.table[:, row.astype(int), np.arange(len(row))].sum(axis=1)
        return (row > 0 if self.kind == "Bernoulli" else row) @ self.weights


class Tuned:
    """Matrix products through BLAS on cache-sized blocks; SciPy's for sparse input."""

    def __init__(self, kind):
        self.kind = kind

    def fit(self, X, y):
        sizes = np.bincount(y)
        self.bias = np.log(sizes / len(y))
        if self.kind == "Gaussian":
            self._fit_gaussian(X, y, sizes)
        elif self.kind == "Categorical":
            self._fit_categorical(X, y, len(sizes))
        else:
            counts = self._sums(X, y, len(sizes))
            self.weights, self.bias = _linear(self.kind, counts, sizes)
        return self

    def predict(self, X):
        return np.concatenate(list(map(_best, self._joints(X))))

    def predict_proba(self, X):
        proba, start = np.empty((X.shape[0], len(self.bias))), 0
        for joint in self._joints(X):
            joint = np.ascontiguousarray(joint.T)  # long inner loops for the reductions
            joint -= joint.max(axis=0)
            np.exp(joint, out=joint)
            stop = start + joint.shape[1]
            np.divide(joint, joint.sum(axis=0), out=proba[start:stop].T)
            start = stop
        return proba

    def _fit_gaussian(self, X, y, sizes):
        sums, squares = np.zeros((2, len(sizes), X.shape[1]))
        if len(sizes) > 16:  # gathering each class now beats a one-hot product
            for label, rows in enumerate(np.split(y.argsort(), sizes.cumsum()[:-1])):
                group = X.take(rows, axis=0)
                sums[label] = np.ones(len(rows)) @ group
                squares[label] = np.einsum("ij,ij->j", group, group)
        else:
            for rows in _blocks(X):
                members = np.eye(len(sizes)).take(y[rows], axis=0).T
                sums += members @ X[rows]
                squares += members @ np.square(X[rows])
        mean = sums / sizes[:, None]
        var = squares / sizes[:, None] - mean**2
        self.weights, self.curvature = (mean / var).T.copy(), (-0.5 / var).T.copy()
        self.bias -= 0.5 * (np.log(2 * np.pi * var) + mean**2 / var).sum(axis=1)

    def _fit_categorical(self, X, y, n_classes):
        n_levels, counts = int(X.max()) + 1, 1.0
        self.offsets = np.arange(X.shape[1]) * n_levels
        size = X.shape[1] * n_levels
        for rows in _blocks(X):
            cells = X[rows].astype(np.intp)
            cells += self.offsets
            cells += y[rows, None] * size
            counts += np.bincount(cells.ravel(), minlength=n_classes * size)
        table = _log_shares(counts.reshape(n_classes, -1, n_levels), axis=2)
        self.weights = table.reshape(n_classes, size).T.copy()

    def _sums(self, X, y, n_classes):
        if sparse.issparse(X):
            groups = (X[y == label] for label in range(n_classes))
            return np.array(
                [
                    np.bincount(g.indices, self._values(g.data), X.shape[1])
                    for g in groups
                ]
            )
        one_hot = np.eye(n_classes)
        return sum(
            one_hot.take(y[rows], axis=0).T @ self._values(X[rows])
            for rows in _blocks(X)
        )

    def _values(self, values):
        return (values > 0).astype(float) if self.kind == "Bernoulli" else values

    def _joints(self, X):
        if sparse.issparse(X):
            X = type(X)((self._values(X.data), X.indices, X.indptr), X.shape)
            yield X @ self.weights + self.bias
            return
        for rows in _blocks(X):
            if self.kind == "Categorical":
                cells = (X[rows].astype(np.intp) + self.offsets).T
                joint = self.weights.take(cells, axis=0).sum(axis=0)
            else:
                joint = _product(self._values(X[rows]), self.weights)
            if self.kind == "Gaussian":
                joint += _product(np.square(X[rows]), self.curvature)
            joint += self.bias
            yield joint


def _product(block, weights):
    """With few classes, NumPy's later loops are faster along rows than across them."""
    return (
        (weights.T @ block.T).T if weights.shape[1] <= FEW_CLASSES else block @ weights
    )


def _best(joint):
    if joint.shape[1] > FEW_CLASSES:
        return joint.argmax(axis=1)
    best, labels = joint[:, 0], np.zeros(len(joint), np.intp)
    for label, score in enumerate(joint.T[1:], 1):
        np.maximum(labels, (score > best) * label, out=labels)
        best = np.maximum(best, score)
    return labels


def _blocks(X):
    step = max(BLOCK_CELLS // X.shape[1], 1024)
    return (slice(start, start + step) for start in range(0, len(X), step))


def _log_shares(counts, axis):
    return np.log(counts / counts.sum(axis=axis, keepdims=True))


def _linear(kind, counts, sizes):
    """Return a count model's weights, feature-major, and its bias."""
    bias = np.log(sizes / sizes.sum())
    if kind == "Multinomial":
        weights = _log_shares(counts + 1.0, axis=1)
    elif kind == "Complement":
        weights, bias = -_log_shares(counts.sum(axis=0) - counts + 1.0, 1), bias * 0
    else:
        on = (counts + 1.0) / (sizes[:, None] + 2)
        off = np.log1p(-on)
        weights, bias = np.log(on) - off, bias + off.sum(axis=1)
    return weights.T.copy(), bias
