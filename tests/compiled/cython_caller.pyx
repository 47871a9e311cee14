# distutils: language = c++
"""Calls a predictor as a user's Cython would. As C++, it tries the header in that."""

from cpython.bytes cimport PyBytes_AsString

from fastnb.predictor cimport fastnb_buffers, fastnb_predictor, fastnb_predictor_of


def classify_row(predictor, size_t row, size_t out):
    """Take the addresses of a row and of its probabilities."""
    cdef const fastnb_predictor* own = fastnb_predictor_of(predictor)
    cdef fastnb_buffers buffers = fastnb_buffers(<double*>out, own.n_classes, NULL, 0)
    cdef int found
    with nogil:
        found = own.classify(own, <const double*>row, own.n_columns, &buffers)
    return found


def classify_text(predictor, bytes text):
    cdef const fastnb_predictor* own = fastnb_predictor_of(predictor)
    return own.classify_text(own, PyBytes_AsString(text), len(text), NULL)
