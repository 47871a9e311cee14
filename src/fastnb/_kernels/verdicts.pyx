"""How well held-out rows were predicted, in one pass over their probabilities."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t

import numpy as np

cnp.import_array()

include "checked_vector.pxi"


def judge(probabilities, truth):
    """Return each row's first most probable class, a tally, and the sum of log-losses.

    The tally has three rows, which count by class: the rows predicted rightly, the
    true labels and the predictions. No probability counts as less than 2**-52.
    """
    cdef cnp.ndarray table = checked_matrix(probabilities)
    cdef Py_ssize_t i, k, n_rows = table.shape[0], n_classes = table.shape[1]
    cdef cnp.ndarray labels = checked_vector(truth, cnp.NPY_INT32, n_rows)
    cdef cnp.ndarray predicted = np.empty(n_rows, np.int32)
    cdef cnp.ndarray tally = np.zeros((3, n_classes), np.int64)
    cdef const double* row = <const double*>cnp.PyArray_DATA(table)
    cdef const int32_t* codes = <const int32_t*>cnp.PyArray_DATA(labels)
    cdef int32_t* winners = <int32_t*>cnp.PyArray_DATA(predicted)
    cdef int64_t* counts = <int64_t*>cnp.PyArray_DATA(tally)
    cdef Py_ssize_t winner, code
    cdef double highest, product = 1, loss = 0
    for i in range(n_rows):
        code, winner, highest = codes[i], 0, 0
        if not 0 <= code < n_classes:
            raise ValueError("A class code is out of range.")
        for k in range(n_classes):
            winner += (k - winner) * (row[k] > highest)
            highest = max(highest, row[k])
        winners[i] = <int32_t>winner
        counts[code] += winner == code
        counts[n_classes + code] += 1
        counts[2 * n_classes + winner] += 1
        # One log serves 16 rows, whose product cannot underflow.
        product *= max(row[code], DBL_EPSILON)
        if i % 16 == 15:
            loss, product = loss - log(product), 1
        row += n_classes
    return predicted, tally, loss - log(product)
