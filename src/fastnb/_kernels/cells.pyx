"""Copies rows out of any view, so that Python sees exactly what a scorer reads."""

cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fastnb._kernels.rows cimport TILE_CELLS, TILE_SLACK, Reading, Rows, Span, Window

import numpy as np

from fastnb._kernels.problems import report

cnp.import_array()

cdef enum:
    TILE_ROWS = 8


cdef check_range(Rows rows, Py_ssize_t start, Py_ssize_t stop, bint sparse):
    if rows.sparse != sparse or not 0 <= start <= stop <= rows.n_rows:
        raise ValueError("The view does not have these rows, in this form.")


def copy_dense(Rows rows not None, Py_ssize_t start, Py_ssize_t stop):
    """Return some rows of a dense view as a float64 array."""
    check_range(rows, start, stop, False)
    cdef Reading how = Reading(0, NAN, False, NULL, 0)
    cdef cnp.ndarray copy = np.empty((stop - start, rows.n_columns))
    cdef cnp.ndarray room = np.zeros(
        TILE_CELLS + TILE_SLACK + rows.scratch_for(&how) // 8 + 1
    )
    cdef double* tile = <double*>cnp.PyArray_DATA(room)
    cdef char* scratch = <char*>(tile + TILE_CELLS + TILE_SLACK)
    cdef double* out
    cdef Window w = Window(start, 0, 0, 0)
    cdef Py_ssize_t i, j
    while w.row < stop:
        w.n_rows, w.column = min(<Py_ssize_t>TILE_ROWS, stop - w.row), 0
        while w.column < rows.n_columns:
            w.n_columns = min(TILE_CELLS // TILE_ROWS, rows.n_columns - w.column)
            rows.read_by_column(w, &how, tile, TILE_ROWS, scratch)
            for i in range(w.n_rows):
                out = <double*>cnp.PyArray_GETPTR2(copy, w.row - start + i, w.column)
                for j in range(w.n_columns):
                    out[j] = tile[j * TILE_ROWS + i]
            w.column += w.n_columns
        w.row += w.n_rows
    return copy


def copy_sparse(Rows rows not None, Py_ssize_t start, Py_ssize_t stop):
    """Return some rows of a sparse view as CSR arrays, with duplicates added up."""
    check_range(rows, start, stop, True)
    cdef Reading how = Reading(0, NAN, True, NULL, 0)
    cdef cnp.ndarray room = np.zeros(rows.scratch_for(&how) // 8 + TILE_SLACK)
    cdef cnp.ndarray values = np.empty(0), columns = np.empty(0, np.int32)
    cdef cnp.ndarray starts = np.zeros(stop - start + 1, np.int64)
    cdef int64_t* ends = <int64_t*>cnp.PyArray_DATA(starts) + 1
    cdef Py_ssize_t i, count, row = start, size = 0
    cdef Span span
    while row < stop:
        problems = rows.read_span(row, stop, &how, &span, cnp.PyArray_BYTES(room))
        if problems:
            report(problems)
        count = span.entries.count
        if size + count > values.shape[0]:
            values = np.resize(values, 2 * (size + count))
            columns = np.resize(columns, 2 * (size + count))
        memcpy(<double*>cnp.PyArray_DATA(values) + size, span.entries.values, 8 * count)
        memcpy(
            <int32_t*>cnp.PyArray_DATA(columns) + size, span.entries.columns, 4 * count
        )
        for i in range(span.n_rows):
            ends[row - start + i] = size + span.ends[i]
        row += span.n_rows
        size += count
    return values[:size], columns[:size], starts
