cimport numpy as cnp


cdef class Mixtures:
    cdef readonly Py_ssize_t n_classes
    cdef cnp.ndarray centres
    cdef cnp.ndarray shares
    cdef cnp.ndarray starts
    cdef cnp.ndarray bandwidths

    cdef double at(self, Py_ssize_t label, double x) noexcept nogil


cdef inline Py_ssize_t count_up_to(
    const double* values, Py_ssize_t size, double x
) noexcept nogil:
    """Count the sorted values that are at most ``x``, by branchless binary search."""
    cdef Py_ssize_t half, low = 0
    while size > 1:
        half = size >> 1
        low = low + half if values[low + half - 1] <= x else low
        size -= half
    return low + (size > 0 and values[low] <= x)
