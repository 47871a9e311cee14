"""Arithmetic on small arrays, each in one call.

An update of one row and the prediction after it do a little arithmetic in many places.
NumPy would take several calls for each of these, and far longer to start them than to
do the work.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, isfinite, log

cnp.import_array()

include "array_data.pxi"


cdef inline cnp.ndarray as_doubles(values):
    return cnp.PyArray_FROMANY(values, cnp.NPY_FLOAT64, 0, 0, cnp.NPY_ARRAY_IN_ARRAY)


cdef inline cnp.ndarray alike(cnp.ndarray array):
    return cnp.PyArray_EMPTY(array.ndim, array.shape, cnp.NPY_FLOAT64, 0)


cdef double sum_of(cnp.ndarray array) noexcept:
    cdef double total = 0
    cdef Py_ssize_t at
    for at in range(cnp.PyArray_SIZE(array)):
        total += doubles(array)[at]
    return total


def has_zeros(values):
    """As ``not values.all()``."""
    cdef cnp.ndarray array = as_doubles(values)
    cdef Py_ssize_t at
    for at in range(cnp.PyArray_SIZE(array)):
        if doubles(array)[at] == 0:
            return True
    return False


def total(values):
    """Return the sum, added in order. It overflows with no warning."""
    return sum_of(as_doubles(values))


def log_shares(weights):
    """Return the log of each weight's share of their sum."""
    cdef cnp.ndarray array = as_doubles(weights), logs = alike(array)
    cdef double of_sum = log(sum_of(array))
    cdef Py_ssize_t at
    for at in range(cnp.PyArray_SIZE(array)):
        doubles(logs)[at] = log(doubles(array)[at]) - of_sum
    return logs


def log_or_zero(totals, double added=0):
    """Return each log(total + added), or 0 where that sum is not positive."""
    cdef cnp.ndarray array = as_doubles(totals), logs = alike(array)
    cdef double value
    cdef Py_ssize_t at
    for at in range(cnp.PyArray_SIZE(array)):
        value = doubles(array)[at] + added
        doubles(logs)[at] = log(value) if value > 0 else 0
    return logs


def row_sums(cells):
    """As ``cells.sum(axis=1)``, added in order. It overflows with no warning."""
    cdef cnp.ndarray array = cnp.PyArray_FROMANY(
        cells, cnp.NPY_FLOAT64, 2, 2, cnp.NPY_ARRAY_ALIGNED
    )
    cdef cnp.ndarray sums = zeros(array.shape[0], cnp.NPY_FLOAT64)
    cdef Py_ssize_t k, j
    for k in range(array.shape[0]):
        for j in range(array.shape[1]):
            doubles(sums)[k] += (<double*>cnp.PyArray_GETPTR2(array, k, j))[0]
    return sums


def rising_columns(indices, Py_ssize_t count):
    """Return ``count`` indices and their positions; None unless they strictly rise."""
    cdef cnp.ndarray columns = cnp.PyArray_Copy(
        cast_vector(indices[:count], cnp.NPY_INTP)
    )
    cdef cnp.ndarray places = cnp.PyArray_EMPTY(1, columns.shape, cnp.NPY_INT32, 0)
    cdef const cnp.npy_intp* found = <cnp.npy_intp*>cnp.PyArray_DATA(columns)
    cdef Py_ssize_t at
    for at in range(columns.shape[0]):
        if at and found[at] <= found[at - 1]:
            return None
        ints(places)[at] = <int32_t>at
    return columns, places


def are_comparable(means, variances, double narrow, double rounding):
    """Say whether no class of any column is constant, or far narrower than another.

    That is, whether its variance exceeds the share ``narrow`` of the widest class's,
    and its deviation the share ``rounding`` of every mean.
    """
    cdef cnp.ndarray mean = as_doubles(means), variance = as_doubles(variances)
    if variance.ndim != 2 or not cnp.PyArray_SAMESHAPE(mean, variance):
        raise ValueError("Means and variances must be tables of one shape.")
    cdef Py_ssize_t k, j, n_columns = variance.shape[1]
    cdef double least, most, farthest
    for j in range(n_columns):
        least, most, farthest = INFINITY, 0, 0
        for k in range(variance.shape[0]):
            least = min(least, doubles(variance)[k * n_columns + j])
            most = max(most, doubles(variance)[k * n_columns + j])
            farthest = max(farthest, fabs(doubles(mean)[k * n_columns + j]))
        farthest *= 2 * rounding
        if not (isfinite(most) and least > max(narrow * most, farthest * farthest)):
            return False
    return True
