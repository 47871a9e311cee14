"""Minimises a smooth function of numbers with lower bounds, by projected L-BFGS."""

cimport cython
cimport numpy as cnp

import numpy as np

cnp.import_array()

include "array_data.pxi"
include "checked_vector.pxi"

cdef enum:
    MEMORY = 12
    MOST_STEPS = 200
    MOST_HALVINGS = 30


@cython.final
cdef class History:
    """The last few steps, and how the slope turned along each."""

    cdef cnp.ndarray memory
    cdef Py_ssize_t size, count
    # 1 for a number that no bound holds, else 0.
    cdef double* free

    def __cinit__(self, Py_ssize_t size):
        self.size, self.memory = size, np.zeros((2 * MEMORY + 1, size))
        self.free = doubles(self.memory) + 2 * MEMORY * size

    cdef double* moved(self, Py_ssize_t step) noexcept:
        return doubles(self.memory) + step % MEMORY * 2 * self.size

    cdef double* turned(self, Py_ssize_t step) noexcept:
        return self.moved(step) + self.size

    cdef double dot(self, const double* first, const double* second) noexcept:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            total += first[i] * second[i] * self.free[i]
        return total

    cdef void add(self, double* target, double factor, const double* source) noexcept:
        cdef Py_ssize_t i
        for i in range(self.size):
            target[i] += factor * source[i] * self.free[i]

    cdef void divide(self, double* step, const double* curvature) noexcept:
        """Divide by the Hessian that the steps imply: Nocedal's two loops."""
        cdef double bends[MEMORY]
        cdef double shares[MEMORY]
        cdef double bend, share, scale = 0
        cdef Py_ssize_t i, at, first = max(self.count - MEMORY, 0)
        for at in range(self.count - 1, first - 1, -1):
            bends[at - first] = bend = self.dot(self.moved(at), self.turned(at))
            if bend > 0:
                shares[at - first] = share = self.dot(self.moved(at), step) / bend
                self.add(step, -share, self.turned(at))
                if not scale:
                    for i in range(self.size):
                        scale += self.free[i] * self.turned(at)[i] ** 2 / curvature[i]
                    scale = bend / scale
        for i in range(self.size):
            step[i] *= (scale or 1) / curvature[i]
        for at in range(first, self.count):
            if bends[at - first] > 0:
                share = self.dot(self.turned(at), step) / bends[at - first]
                self.add(step, shares[at - first] - share, self.moved(at))


def minimise(function, start, curvature, double tolerance, lowest):
    """Return a local minimum of ``function``, which gives a value and its gradient.

    ``curvature`` is a guess at the Hessian's diagonal. The descent ends after three
    steps in a row that each gain less than ``tolerance`` times the value.
    """
    cdef Py_ssize_t i, size = len(start), idle = 0
    cdef cnp.ndarray point = checked_vector(start, cnp.NPY_FLOAT64, size), trial
    cdef cnp.ndarray bends = checked_vector(curvature, cnp.NPY_FLOAT64, size)
    cdef cnp.ndarray bounds = checked_vector(lowest, cnp.NPY_FLOAT64, size)
    cdef cnp.ndarray step = np.empty(size), slope, next_slope
    cdef const double* floor = doubles(bounds)
    cdef History history = History(size)
    cdef double value, lower, expected
    value, given = function(point)
    slope = checked_vector(given, cnp.NPY_FLOAT64, size)
    while idle < 3 and history.count < MOST_STEPS:
        for i in range(size):
            history.free[i] = doubles(point)[i] > floor[i] or doubles(slope)[i] < 0
            doubles(step)[i] = doubles(slope)[i] * history.free[i]
        history.divide(doubles(step), doubles(bends))
        for _ in range(MOST_HALVINGS):
            trial, expected = cnp.PyArray_Copy(point), 0
            for i in range(size):
                doubles(trial)[i] = max(doubles(point)[i] - doubles(step)[i], floor[i])
                expected += doubles(slope)[i] * (doubles(trial)[i] - doubles(point)[i])
                doubles(step)[i] /= 2
            lower, given = function(trial)
            if lower <= value + 1e-4 * min(expected, 0):
                break
        else:
            break
        next_slope = checked_vector(given, cnp.NPY_FLOAT64, size)
        for i in range(size):
            history.moved(history.count)[i] = doubles(trial)[i] - doubles(point)[i]
            history.turned(history.count)[i] = (
                doubles(next_slope)[i] - doubles(slope)[i]
            )
        history.count += 1
        idle = idle + 1 if value - lower <= tolerance * value else 0
        point, value, slope = trial, lower, next_slope
    return point
