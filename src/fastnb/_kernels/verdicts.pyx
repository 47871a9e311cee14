"""How well held-out rows were predicted: the passes that every score is made from."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t

from fastnb._kernels.density cimport count_up_to

import numpy as np

cnp.import_array()

include "array_data.pxi"
include "checked_vector.pxi"


cdef cnp.ndarray checked_weights(weights, Py_ssize_t n_rows):
    return None if weights is None else checked_vector(weights, cnp.NPY_FLOAT64, n_rows)


def judge(probabilities, truth):
    """Return each row's first most probable class, and its true one's probability."""
    cdef cnp.ndarray table = checked_matrix(probabilities)
    cdef Py_ssize_t i, k, winner, n_rows = table.shape[0], n_classes = table.shape[1]
    truth = checked_codes(truth, n_rows, n_classes)
    predicted, own = np.empty(n_rows, np.int32), np.empty(n_rows)
    cdef const double* row = doubles(table)
    cdef const int32_t* codes = ints(truth)
    cdef int32_t* winners = ints(predicted)
    cdef double* shares = doubles(own)
    cdef double highest
    with nogil:
        for i in range(n_rows):
            winner, highest = 0, 0
            for k in range(n_classes):
                winner += (k - winner) * (row[k] > highest)
                highest = max(highest, row[k])
            winners[i], shares[i] = <int32_t>winner, row[codes[i]]
            row += n_classes
    return predicted, own


def tally(predicted, truth, own, weights, Py_ssize_t n_classes):
    """Return three rows of weights by class, and the weighted sum of log-losses.

    The rows are the right predictions, the true labels and all predictions. No
    probability in ``own`` counts as less than 2**-52.
    """
    cdef Py_ssize_t i, n_rows = len(truth)
    predicted = checked_codes(predicted, n_rows, n_classes)
    truth = checked_codes(truth, n_rows, n_classes)
    own = checked_vector(own, cnp.NPY_FLOAT64, n_rows)
    weights = checked_weights(weights, n_rows)
    sums = np.zeros((3, n_classes))
    cdef const int32_t* winners = ints(predicted)
    cdef const int32_t* codes = ints(truth)
    cdef const double* shares = doubles(own)
    cdef const double* row_weights = doubles(weights)
    cdef double* counts = doubles(sums)
    cdef double weight = 1, product = 1, loss = 0
    with nogil:
        for i in range(n_rows):
            weight = row_weights[i] if row_weights else 1
            counts[codes[i]] += weight * (winners[i] == codes[i])
            counts[n_classes + codes[i]] += weight
            counts[2 * n_classes + winners[i]] += weight
            product *= max(shares[i], DBL_EPSILON)
            # One log serves 16 rows of equal weight, whose product cannot underflow.
            if row_weights or i % 16 == 15:
                loss, product = loss - weight * log(product), 1
    return sums, loss - log(product)


def count_rivals(probabilities, truth, weights, thresholds, starts):
    """Weigh the rows of other classes that reach each class's thresholds.

    Class ``k`` has the rising ``thresholds`` from ``starts[k]`` to the next. A row
    counts for the highest that it reaches: in the first row of the result, and also in
    the second if it equals it.
    """
    cdef cnp.ndarray table = checked_matrix(probabilities)
    cdef Py_ssize_t i, k, at, n_rows = table.shape[0], n_classes = table.shape[1]
    cdef Py_ssize_t size = len(thresholds)
    truth = checked_vector(truth, cnp.NPY_INT32, n_rows)
    weights = checked_weights(weights, n_rows)
    thresholds = checked_vector(thresholds, cnp.NPY_FLOAT64, size)
    starts = checked_vector(starts, cnp.NPY_INT64, n_classes + 1)
    if (np.diff(starts, prepend=0, append=size) < 0).any():
        raise ValueError("The classes must start in order, within the thresholds.")
    sums = np.zeros((2, size))
    cdef const double* row = doubles(table)
    cdef const int32_t* codes = ints(truth)
    cdef const double* row_weights = doubles(weights)
    cdef const double* levels = doubles(thresholds)
    cdef const int64_t* edges = <int64_t*>cnp.PyArray_DATA(starts)
    cdef double* counts = doubles(sums)
    cdef double weight
    with nogil:
        for i in range(n_rows):
            weight = row_weights[i] if row_weights else 1
            for k in range(n_classes):
                at = edges[k]
                if at < edges[k + 1] and row[k] >= levels[at] and k != codes[i]:
                    at += count_up_to(levels + at + 1, edges[k + 1] - at - 1, row[k])
                    counts[at] += weight
                    counts[size + at] += weight * (row[k] == levels[at])
            row += n_classes
    return sums


def deal_groups(codes, ends, Py_ssize_t n_classes, Py_ssize_t n_folds):
    """Return a fold for each group of rows, whose class ``codes`` lie end to end.

    Each goes to the fold that has the least share of its classes so far or, in a tie,
    the fewest rows. With large groups first, that is greedy number partitioning.
    """
    cdef Py_ssize_t group, i, fold, best, start = 0, n_groups = len(ends)
    codes = checked_codes(codes, len(codes), n_classes)
    ends = checked_vector(ends, cnp.NPY_INT64, n_groups)
    if n_folds < 1 or (np.diff(ends, prepend=0, append=len(codes)) < 0).any():
        raise ValueError("The groups must end in order, within the rows.")
    steps = 1 / np.maximum(np.bincount(codes, minlength=n_classes), 1.0) ** 2
    folds, work = np.empty(n_groups, np.int32), np.zeros((n_classes + 2, n_folds))
    cdef const int32_t* labels = ints(codes)
    cdef const int64_t* stops = <int64_t*>cnp.PyArray_DATA(ends)
    cdef const double* step = doubles(steps)
    cdef int32_t* chosen = ints(folds)
    cdef double* loads = doubles(work)
    cdef double* costs = loads + n_classes * n_folds
    cdef double* sizes = costs + n_folds
    with nogil:
        for group in range(n_groups):
            best = 0
            for fold in range(n_folds):
                costs[fold] = 0
            for i in range(start, stops[group]):
                for fold in range(n_folds):
                    costs[fold] += loads[labels[i] * n_folds + fold]
            for fold in range(n_folds):
                if costs[fold] < costs[best] or (
                    costs[fold] == costs[best] and sizes[fold] < sizes[best]
                ):
                    best = fold
            for i in range(start, stops[group]):
                loads[labels[i] * n_folds + best] += step[labels[i]]
            sizes[best] += stops[group] - start
            chosen[group], start = <int32_t>best, stops[group]
    return folds
