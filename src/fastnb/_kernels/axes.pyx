"""Divides a column's training rows into levels, for ``refine`` and ``pairs``.

A column first has places: its bins or codes, then an unseen value's and a gap's. An
axis then gives each place a level.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport exp, fabs, floor, log, sqrt
from libc.stdint cimport INT32_MAX, UINT16_MAX, int32_t, uint16_t

import numpy as np

cnp.import_array()

include "array_data.pxi"
include "checked_vector.pxi"

# The share of an axis over which the correlation of its scores falls to 1 / e.
cdef double REACH = 0.8
# The deviation of a straight line's slope, beside 1 for the rest of a curve.
cdef double STRAIGHT = 0.7
# Standardised values are clipped at this many deviations.
cdef double OUTLYING = 3.0


@cython.final
cdef class Places:
    """Takes each row's code, which is -1 for a gap and -2 for an unseen value."""

    cdef cnp.ndarray rows
    # By place: its rows, and the sum of their standardised values if they have any.
    cdef readonly cnp.ndarray tallies
    cdef cnp.ndarray lines
    cdef Py_ssize_t count

    def __cinit__(self, codes, Py_ssize_t count):
        if not 0 <= count < INT32_MAX - 2:
            raise ValueError("The number of places is out of range.")
        self.count, self.tallies = count, zeros(count + 2, cnp.NPY_FLOAT64)
        self.lines = zeros(count + 2, cnp.NPY_FLOAT64)
        cdef cnp.ndarray given = cast_vector(codes, cnp.NPY_INT32)
        self.rows = zeros(given.shape[0], cnp.NPY_INT32)
        cdef cnp.ndarray sizes = zeros(count + 2, cnp.NPY_INT32)
        cdef Py_ssize_t i, code
        for i in range(given.shape[0]):
            code = ints(given)[i]
            if not -2 <= code < count:
                raise ValueError("A code is out of range.")
            code += (code < 0) * (count + 2)
            ints(self.rows)[i] = <int32_t>code
            ints(sizes)[code] += 1
        for i in range(count + 2):
            doubles(self.tallies)[i] = ints(sizes)[i]

    def seen(self):
        """Return a level for each place with rows, -1 for others, and how many."""
        cdef cnp.ndarray levels = zeros(self.count, cnp.NPY_INT32)
        cdef int32_t n_seen = 0
        cdef Py_ssize_t i
        for i in range(self.count):
            ints(levels)[i] = n_seen if doubles(self.tallies)[i] else -1
            n_seen += doubles(self.tallies)[i] > 0
        return levels, n_seen

    def axis(self, levels, int32_t count, bint gaps_count, bint is_ordered):
        """Return an ``Axis``'s levels, each row's, and their shapes for a ``Lattice``.

        ``levels`` are below ``count``, or -1 for a place that is no evidence. A level
        for gaps follows them, if those count, and last the level that is none.
        """
        cdef cnp.ndarray given = cast_vector(levels, cnp.NPY_INT32)
        if given.shape[0] != self.count or not 0 <= count < UINT16_MAX - 2:
            raise ValueError("The levels do not fit the places.")
        cdef const double* tallies = doubles(self.tallies)
        cdef int32_t blank = count + (gaps_count and tallies[self.count + 1] > 0)
        cdef cnp.ndarray found = zeros(self.count + 2, cnp.NPY_INT32)
        cdef int32_t* level = ints(found)
        cdef Py_ssize_t i, n_rows = self.rows.shape[0]
        for i in range(self.count):
            level[i] = ints(given)[i] if 0 <= ints(given)[i] < count else blank
        level[self.count], level[self.count + 1] = blank, count
        cdef cnp.ndarray rows = zeros(n_rows, cnp.NPY_UINT16)
        cdef uint16_t* own = <uint16_t*>cnp.PyArray_DATA(rows)
        cdef const int32_t* places = ints(self.rows)
        for i in range(n_rows):
            own[i] = <uint16_t>level[places[i]]
        return found, rows, self.shapes(level, count if is_ordered else 0, blank)

    cdef cnp.ndarray shapes(
        self, const int32_t* levels, Py_ssize_t n_ordered, Py_ssize_t blank
    ):
        cdef cnp.npy_intp[2] shape = [blank + 1, 3]
        cdef cnp.ndarray found = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT32, 0)
        cdef float* own = <float*>cnp.PyArray_DATA(found)
        cdef double total = 0, link = exp(-1 / (REACH * max(n_ordered - 1, 1)))
        cdef Py_ssize_t i
        for i in range(self.count + 2):
            if levels[i] < blank:
                own[3 * levels[i] + 1] += <float>doubles(self.lines)[i]
                own[3 * levels[i] + 2] += <float>doubles(self.tallies)[i]
                total += doubles(self.tallies)[i]
        for i in range(blank):
            own[3 * i] = <float>link if 0 < i < n_ordered else 0
            own[3 * i + 1] *= <float>(STRAIGHT if i < n_ordered else 0)
            own[3 * i + 1] /= max(own[3 * i + 2], 1)
            own[3 * i + 2] /= <float>max(total, 1)
        return found


@cython.final
cdef class Numbers:
    """A column's values, which may have NaN but not infinity."""

    cdef cnp.ndarray values, counts
    cdef readonly cnp.ndarray distinct
    cdef Py_ssize_t n_distinct, n_present

    def __cinit__(self, values):
        self.values = cast_vector(values, cnp.NPY_FLOAT64)
        cdef cnp.ndarray rising = cnp.PyArray_Copy(self.values)
        cnp.PyArray_Sort(rising, 0, cnp.NPY_QUICKSORT)
        cdef Py_ssize_t i, last = 0, n_present = rising.shape[0]
        cdef double* own = doubles(rising)
        while n_present and own[n_present - 1] != own[n_present - 1]:
            n_present -= 1
        self.counts = zeros(n_present + 1, cnp.NPY_FLOAT64)
        cdef double* counts = doubles(self.counts)
        cdef double value, before = own[0] if n_present else 0
        for i in range(n_present):  # first, where each run ends
            value = own[i]
            last += value != before
            own[last], counts[last], before = value, i + 1, value
        for i in range(last, 0, -1):
            counts[i] -= counts[i - 1]
        self.n_present, self.n_distinct = n_present, last + (n_present > 0)
        self.distinct = rising[:self.n_distinct]

    def are_whole(self):
        cdef Py_ssize_t i
        for i in range(self.n_distinct):
            if floor(doubles(self.distinct)[i]) != doubles(self.distinct)[i]:
                return False
        return True

    def even_cuts(self, Py_ssize_t n_bins):
        """Cut into bins of equal frequency. A very common value takes only one."""
        cdef const double* counts = doubles(self.counts)
        cdef const double* distinct = doubles(self.distinct)
        cdef double most, low, middle, total = self.n_present, passed = 0
        cdef Py_ssize_t i, level, before = 0, n_cuts = 0
        cdef cnp.ndarray cuts = zeros(max(n_bins, 1), cnp.NPY_FLOAT64)
        for _ in range(3):
            most, total = total / cuts.shape[0], 0
            for i in range(self.n_distinct):
                total += min(counts[i], most)
        cdef double scale = cuts.shape[0] / total
        for i in range(self.n_distinct):
            level = i
            if self.n_distinct > n_bins:
                level = <Py_ssize_t>((passed + min(counts[i], most) / 2) * scale)
                passed += min(counts[i], most)
            if i and level != before and n_cuts < n_bins:
                low = distinct[i - 1]
                middle = low / 2 + distinct[i] / 2
                doubles(cuts)[n_cuts] = middle if middle < distinct[i] else low
                n_cuts += 1
            before = level
        return cuts[:n_cuts].copy()

    def places(self, cuts):
        """Return the rows' bins. A value that equals a cut is in the bin below."""
        cdef cnp.ndarray tops = cast_vector(cuts, cnp.NPY_FLOAT64)
        cdef Py_ssize_t n_cuts = tops.shape[0], n_rows = self.values.shape[0]
        cdef Places found = Places(zeros(0, cnp.NPY_INT32), n_cuts + 1)
        found.rows = zeros(n_rows, cnp.NPY_INT32)
        find_bins(doubles(tops), n_cuts, doubles(self.values), n_rows, ints(found.rows))
        doubles(found.tallies)[n_cuts + 2] = n_rows - self.n_present
        self.add_up(doubles(tops), n_cuts, doubles(found.tallies), doubles(found.lines))
        return found

    cdef void add_up(
        self, const double* cuts, Py_ssize_t n_cuts, double* tallies, double* lines
    ) noexcept:
        cdef const double* counts = doubles(self.counts)
        cdef const double* distinct = doubles(self.distinct)
        if not self.n_distinct:
            return
        # In units of the range, so that no square overflows.
        cdef double low = distinct[0], span = distinct[self.n_distinct - 1] - low
        cdef double x, unit = 1 / max(span, 1e-300), mean = 0, square = 0
        cdef Py_ssize_t i, place = 0
        for i in range(self.n_distinct):
            x = (distinct[i] - low) * unit
            mean += counts[i] * x
            square += counts[i] * x * x
        mean /= self.n_present
        cdef double scale = 1 / sqrt(max(square / self.n_present - mean * mean, 1e-30))
        for i in range(self.n_distinct):
            while place < n_cuts and distinct[i] > cuts[place]:
                place += 1
            x = ((distinct[i] - low) * unit - mean) * scale
            tallies[place] += counts[i]
            lines[place] += counts[i] * max(min(x, OUTLYING), -OUTLYING)


cdef void find_bins(
    const double* cuts,
    Py_ssize_t n_cuts,
    const double* values,
    Py_ssize_t n_rows,
    int32_t* places,
) noexcept:
    """Branchless binary search, a step for many rows at a time so that none waits."""
    cdef Py_ssize_t i, size, stop, start = 0
    cdef int32_t half
    while start < n_rows:
        size, stop = n_cuts + 1, min(start + 256, n_rows)
        while size > 1:
            half = <int32_t>(size >> 1)
            for i in range(start, stop):
                places[i] += half & -<int32_t>(cuts[places[i] + half - 1] < values[i])
            size -= half
        for i in range(start, stop):
            places[i] = places[i] if values[i] == values[i] else <int32_t>n_cuts + 2
        start = stop


def united(first, second):
    """Return the distinct values of two rising arrays, in order."""
    cdef cnp.ndarray left = cast_vector(first, cnp.NPY_FLOAT64)
    cdef cnp.ndarray right = cast_vector(second, cnp.NPY_FLOAT64)
    cdef Py_ssize_t i = 0, j = 0, count = 0, n = left.shape[0], m = right.shape[0]
    cdef cnp.ndarray both = zeros(n + m, cnp.NPY_FLOAT64)
    cdef double value
    while i < n or j < m:
        if j == m or (i < n and doubles(left)[i] <= doubles(right)[j]):
            value, i = doubles(left)[i], i + 1
        else:
            value, j = doubles(right)[j], j + 1
        if not count or value != doubles(both)[count - 1]:
            doubles(both)[count] = value
            count += 1
    return both[:count]


def levels_on(cuts, levels, finer):
    """Return an axis's ``levels`` for ``finer`` cuts, among which are all its own."""
    cdef cnp.ndarray own = cast_vector(cuts, cnp.NPY_FLOAT64)
    cdef cnp.ndarray more = cast_vector(finer, cnp.NPY_FLOAT64)
    cdef cnp.ndarray given = cast_vector(levels, cnp.NPY_INT32)
    cdef Py_ssize_t i, place = 0, n_cuts = own.shape[0], n_finer = more.shape[0]
    if given.shape[0] != n_cuts + 3:
        raise ValueError("The levels do not fit the cuts.")
    cdef cnp.ndarray found = zeros(n_finer + 3, cnp.NPY_INT32)
    for i in range(n_finer):
        while place < n_cuts and doubles(own)[place] < doubles(more)[i]:
            place += 1
        ints(found)[i] = ints(given)[place]
    for i in range(3):
        ints(found)[n_finer + i] = ints(given)[n_cuts + i]
    return found


include "level_counts.pxi"
