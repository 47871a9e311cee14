"""What each cell of a dense view adds to the log-odds of two classes."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int64_t

from fastnb._kernels.jobs cimport Job
from fastnb._kernels.rows cimport TILE_CELLS, Reading, Rows, Tile, Window

import numpy as np

cnp.import_array()

include "array_data.pxi"
include "checked_vector.pxi"

cdef enum:
    TASK_CELLS = 1 << 16


cdef class Contrast(Job):
    """A subclass says what a run of one row's cells adds, from tables by class."""

    cdef Rows rows
    cdef cnp.ndarray first, second, scales, out
    cdef Py_ssize_t n_classes, n_columns, task_rows
    cdef double threshold

    def between(self, Rows rows not None, first, second, scales, n_threads):
        """Return the (rows, columns) log-odds of each row's two classes, scaled.

        Return None if the view cannot be read by row.
        """
        if rows.sparse or rows.n_columns != self.n_columns or not rows.n_values:
            raise ValueError("The view does not have the tables' columns.")
        self.rows, self.task_rows = rows, 1 + TASK_CELLS // rows.n_columns
        self.first, self.second = [
            checked_codes(np.array(codes, np.int32), rows.n_rows, self.n_classes)
            for codes in (first, second)
        ]
        self.scales = checked_vector(scales, cnp.NPY_FLOAT64, self.n_columns)
        self.out = np.empty((rows.n_rows, rows.n_columns))
        if rows.dtype.char in "ef":  # compared in its own precision, as in scoring
            with np.errstate(over="ignore"):
                self.threshold = rows.dtype.type(self.threshold)
        cdef Reading how = Reading(0, self.threshold, False, NULL, 0)
        cdef Py_ssize_t n_tasks = (rows.n_rows - 1) // self.task_rows + 1
        if self.run(n_tasks, 2.0 * rows.n_values, rows.scratch_for(&how), n_threads):
            return None
        return self.out

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Reading how = Reading(0, self.threshold, False, NULL, 0)
        cdef Py_ssize_t i, j, stop = min((task + 1) * self.task_rows, self.rows.n_rows)
        cdef Py_ssize_t width = min(self.n_columns, <Py_ssize_t>TILE_CELLS // 8)
        cdef Window w = Window(task * self.task_rows, 0, 0, 0)
        cdef const double* scales
        cdef double* out
        cdef Tile tile
        while w.row < stop:
            w.n_rows, w.column = min(TILE_CELLS // width, stop - w.row), 0
            while w.column < self.n_columns:
                w.n_columns = min(width, self.n_columns - w.column)
                if self.rows.read_by_row(w, &how, &tile, scratch):
                    return 1
                scales = doubles(self.scales) + w.column
                for i in range(w.n_rows):
                    out = <double*>cnp.PyArray_GETPTR2(self.out, w.row + i, w.column)
                    self.subtract(
                        ints(self.first)[w.row + i],
                        ints(self.second)[w.row + i],
                        w,
                        tile.values + i * tile.stride,
                        out,
                    )
                    for j in range(w.n_columns):
                        out[j] *= scales[j]
                w.column += w.n_columns
            w.row += w.n_rows
        return 0

    cdef void subtract(
        self, Py_ssize_t a, Py_ssize_t b, Window w, const double* x, double* out
    ) noexcept nogil:
        pass


@cython.final
cdef class QuadraticContrast(Contrast):
    """A class scores ``constant + (x - centre)**2 * weight``, and 0 for NaN."""

    cdef cnp.ndarray tables

    def __cinit__(self, constants, centres, weights):
        self.tables = np.array([constants, centres, weights], float, order="C")
        _, self.n_classes, self.n_columns = np.shape(self.tables)
        self.threshold = NAN

    cdef void subtract(
        self, Py_ssize_t a, Py_ssize_t b, Window w, const double* x, double* out
    ) noexcept nogil:
        cdef const double* p = doubles(self.tables) + a * self.n_columns + w.column
        cdef const double* q = doubles(self.tables) + b * self.n_columns + w.column
        cdef Py_ssize_t j, plane = self.n_classes * self.n_columns
        cdef double one, two
        for j in range(w.n_columns):
            one, two = x[j] - p[plane + j], x[j] - q[plane + j]
            one = p[j] + one * p[2 * plane + j] * one
            two = q[j] + two * q[2 * plane + j] * two
            out[j] = one - two if x[j] == x[j] and one != two else 0


@cython.final
cdef class LinearContrast(Contrast):
    """A class scores ``constant + x * weight``. With a threshold, x is 1 or 0."""

    cdef cnp.ndarray tables

    def __cinit__(self, constants, weights, double threshold=NAN):
        self.tables = np.array([constants, weights], float, order="C")
        _, self.n_classes, self.n_columns = np.shape(self.tables)
        self.threshold = threshold

    cdef void subtract(
        self, Py_ssize_t a, Py_ssize_t b, Window w, const double* x, double* out
    ) noexcept nogil:
        cdef const double* p = doubles(self.tables) + a * self.n_columns + w.column
        cdef const double* q = doubles(self.tables) + b * self.n_columns + w.column
        cdef Py_ssize_t j, plane = self.n_classes * self.n_columns
        for j in range(w.n_columns):
            out[j] = p[j] - q[j] + x[j] * (p[plane + j] - q[plane + j])


@cython.final
cdef class LookupContrast(Contrast):
    """A class scores the level's cell of a (classes, levels) table, or else 0."""

    cdef cnp.ndarray table, starts

    def __cinit__(self, table, n_levels):
        self.table = np.array(table, float, order="C")
        self.starts = np.append(0, np.cumsum(n_levels)).astype(np.int64)
        self.n_classes, n_cells = np.shape(self.table)
        self.n_columns, self.threshold = len(n_levels), NAN
        if np.min(n_levels) < 0 or self.starts.max() > n_cells:
            raise ValueError("The table needs a cell for each level.")

    cdef void subtract(
        self, Py_ssize_t a, Py_ssize_t b, Window w, const double* x, double* out
    ) noexcept nogil:
        cdef const double* p = <double*>cnp.PyArray_GETPTR1(self.table, a)
        cdef const double* q = <double*>cnp.PyArray_GETPTR1(self.table, b)
        cdef const int64_t* starts = <int64_t*>cnp.PyArray_DATA(self.starts) + w.column
        cdef Py_ssize_t j, at
        cdef double code
        for j in range(w.n_columns):
            code, out[j] = x[j], 0
            if -1 < code < starts[j + 1] - starts[j]:
                at = starts[j] + <Py_ssize_t>code
                out[j] = p[at] - q[at]
