"""Sums over the cells of many small tables, for four models at once.

A term is a table over two axes, and each row falls in one of its cells. The four
models are those of four folds. They share every look-up, so they cost little more than
one: arrays are float32, shaped (outputs, rows or cells, 4).
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy, memset

from fastnb._kernels.jobs cimport Job

import numpy as np

cnp.import_array()

cdef enum:
    FOLDS = 4
    # Terms that share a pass over the rows, so that their sums do not wait in line.
    TOGETHER = 4
    BLOCK_ROWS = 1024

N_FOLDS = FOLDS


cdef enum Work:
    GATHER
    SCATTER
    SMOOTH


cdef struct Quad:
    float of[FOLDS]


cdef struct Level:
    # Its correlation with the level before, and its share of the rows.
    float link
    float share
    # Its place on a straight line, and 0 if its score is held at zero, else 1.
    float line
    float free


cdef struct Lookup:
    const uint16_t* first
    const uint16_t* second
    Py_ssize_t width
    Quad* cells


cdef inline Quad plus(Quad a, float factor, Quad b) noexcept nogil:
    cdef int k
    for k in range(FOLDS):
        a.of[k] += factor * b.of[k]
    return a


cdef inline Quad* cell_of(Lookup term, Py_ssize_t row) noexcept nogil:
    return term.cells + term.first[row] * term.width + term.second[row]


cdef inline void gather_rows(
    int count, const Lookup* given, Quad* rows, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Lookup terms[TOGETHER]
    cdef Py_ssize_t row, t
    cdef Quad total
    memcpy(terms, given, count * sizeof(Lookup))
    for row in range(start, stop):
        total = rows[row]
        for t in range(count):
            total = plus(total, 1, cell_of(terms[t], row)[0])
        rows[row] = total


cdef inline void scatter_rows(
    int count, const Lookup* given, const Quad* rows, Py_ssize_t n_rows
) noexcept nogil:
    cdef Lookup terms[TOGETHER]
    cdef Py_ssize_t row, t
    cdef Quad* cell
    cdef Quad value
    memcpy(terms, given, count * sizeof(Lookup))
    for row in range(n_rows):
        value = rows[row]
        for t in range(count):
            cell = cell_of(terms[t], row)
            cell[0] = plus(cell[0], 1, value)


cdef void smooth_line(
    Quad* cells, Py_ssize_t step, const Level* levels, Py_ssize_t size, Quad* spare
) noexcept nogil:
    """Multiply by an axis's covariance: exponential plus linear, centred each side."""
    cdef Quad zero, total, slope, running, mean, value
    cdef Py_ssize_t i
    memset(&zero, 0, sizeof(Quad))
    total = slope = running = mean = zero
    for i in range(size):
        total = plus(total, levels[i].free, cells[i * step])
    for i in range(size):
        value = plus(zero, levels[i].free, cells[i * step])
        cells[i * step] = value = plus(value, -levels[i].share, total)
        slope = plus(slope, levels[i].line, value)
        spare[i] = running = plus(value, levels[i].link, running)
    running = zero
    for i in range(size - 1, -1, -1):
        spare[i] = plus(plus(spare[i], 1, running), levels[i].line, slope)
        mean = plus(mean, levels[i].share, spare[i])
        running = plus(zero, levels[i].link, plus(running, 1, cells[i * step]))
    for i in range(size):
        cells[i * step] = plus(zero, levels[i].free, plus(spare[i], -1, mean))


@cython.final
cdef class Lattice(Job):
    """Takes each row's level on each axis, and each term's two axes.

    ``shapes`` has a line for each level of each axis: the four numbers of ``Level``.
    An axis of size 1 makes a term of one column. One thread at a time may use it.
    """

    cdef const uint16_t[:, ::1] levels
    cdef const int64_t[:, ::1] terms
    cdef const int64_t[::1] sizes, level_starts, cell_starts
    cdef const float[:, ::1] shapes
    cdef readonly object starts
    cdef readonly Py_ssize_t n_rows, n_cells
    cdef Py_ssize_t n_terms, n_parts, longest
    cdef object n_threads
    cdef Work work
    cdef Quad* rows
    cdef Quad* cells

    def __cinit__(self, levels, sizes, shapes, terms, n_threads):
        sizes, terms = np.array(sizes, np.int64), np.array(terms, np.int64, order="C")
        if (
            terms.shape[1:] != (2,)
            or len(levels) != len(sizes)
            or not 0 <= terms.min() <= terms.max() < len(sizes)
            or (levels.max(axis=1) >= sizes).any()
            or shapes.shape != (sizes.sum(), 4)
        ):
            raise ValueError("The levels, axes and terms do not fit each other.")
        self.levels, self.sizes, self.shapes, self.terms = levels, sizes, shapes, terms
        self.level_starts = sizes.cumsum() - sizes
        self.starts = np.append(0, sizes[terms].prod(axis=1).cumsum())
        self.cell_starts = self.starts.copy()
        self.n_rows, self.n_cells = levels.shape[1], self.starts[len(terms)]
        self.n_terms, self.longest, self.n_threads = len(terms), sizes.max(), n_threads

    def gather(self, const float[:, :, ::1] cells):
        """Return for each row the sum of its cells."""
        rows = np.zeros((cells.shape[0], self.n_rows, FOLDS), np.float32)
        self.launch(GATHER, rows, cells)
        return rows

    def scatter(self, const float[:, :, ::1] rows):
        """Return for each cell the sum of its rows."""
        cells = np.zeros((rows.shape[0], self.n_cells, FOLDS), np.float32)
        self.launch(SCATTER, rows, cells)
        return cells

    def smooth(self, cells):
        """Return each table times the covariance of its two axes."""
        cells = np.array(cells, np.float32, order="C")
        self.launch(SMOOTH, None, cells)
        return cells

    cdef int launch(
        self, Work work, const float[:, :, ::1] rows, const float[:, :, ::1] cells
    ) except -1:
        if cells.shape[1] != self.n_cells or cells.shape[2] != FOLDS or (
            work != SMOOTH and (rows.shape[1] != self.n_rows or rows.shape[2] != FOLDS)
        ):
            raise ValueError("An array does not have the lattice's shape.")
        cdef double nanoseconds = 8.0 * self.n_cells
        self.work, self.cells = work, <Quad*>&cells[0, 0, 0]
        self.n_parts = (self.n_terms + TOGETHER - 1) // TOGETHER
        if work != SMOOTH:
            self.rows = <Quad*>&rows[0, 0, 0]
            nanoseconds = 0.7 * self.n_rows * self.n_terms
        if work == GATHER:
            self.n_parts = (self.n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS
        return self.run(
            self.n_parts * cells.shape[0],
            nanoseconds * cells.shape[0],
            self.longest * sizeof(Quad),
            self.n_threads,
        )

    cdef int look_up(
        self, Py_ssize_t output, Py_ssize_t first, Lookup* terms
    ) noexcept nogil:
        """Describe the terms from ``first`` that go together; return how many."""
        cdef int t, count = min(<Py_ssize_t>TOGETHER, self.n_terms - first)
        for t in range(count):
            terms[t] = Lookup(
                &self.levels[self.terms[first + t, 0], 0],
                &self.levels[self.terms[first + t, 1], 0],
                self.sizes[self.terms[first + t, 1]],
                self.cells + output * self.n_cells + self.cell_starts[first + t],
            )
        return count

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t output = task // self.n_parts, part = task % self.n_parts
        cdef Lookup terms[TOGETHER]
        cdef Py_ssize_t t, count
        if self.work == GATHER:
            self.gather_block(output, part * BLOCK_ROWS)
            return 0
        count = self.look_up(output, part * TOGETHER, terms)
        if self.work == SMOOTH:
            for t in range(count):
                self.smooth_term(part * TOGETHER + t, terms[t].cells, <Quad*>scratch)
        elif count == TOGETHER:
            scatter_rows(TOGETHER, terms, self.rows + output * self.n_rows, self.n_rows)
        else:
            scatter_rows(count, terms, self.rows + output * self.n_rows, self.n_rows)
        return 0

    cdef void gather_block(self, Py_ssize_t output, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t first = 0, stop = min(start + BLOCK_ROWS, self.n_rows)
        cdef Quad* rows = self.rows + output * self.n_rows
        cdef Lookup terms[TOGETHER]
        cdef int count
        while first < self.n_terms:
            count = self.look_up(output, first, terms)
            if count == TOGETHER:
                gather_rows(TOGETHER, terms, rows, start, stop)
            else:
                gather_rows(count, terms, rows, start, stop)
            first += count

    cdef void smooth_term(self, Py_ssize_t t, Quad* cells, Quad* spare) noexcept nogil:
        cdef Py_ssize_t i, down = self.terms[t, 0], across = self.terms[t, 1]
        cdef Py_ssize_t height = self.sizes[down], width = self.sizes[across]
        cdef const Level* levels = <const Level*>&self.shapes[0, 0]
        for i in range(height if width > 1 else 0):
            smooth_line(
                cells + i * width, 1, levels + self.level_starts[across], width, spare
            )
        for i in range(width if height > 1 else 0):
            smooth_line(
                cells + i, width, levels + self.level_starts[down], height, spare
            )
