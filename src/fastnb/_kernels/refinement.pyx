"""What ``TextNB(alpha="auto")`` and ``refine`` learn from documents, beyond counts.

A word has a cell for each class that it occurs in or, if that is a good share of them,
for all. So time and memory follow the non-zero counts.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastnb._kernels.jobs cimport Job
from fastnb._kernels.lists cimport Column, Lists, column_of, put_entry
from fastnb._kernels.rows cimport Entries, Reading, Rows

import numpy as np

cnp.import_array()

include "checked_vector.pxi"
include "float_math.pxi"

cdef extern from "narrow.h" nogil:
    void prefetch(const void* address)


cdef enum:
    # A word that occurs in one class in this many has a cell for every class.
    FULLNESS = 4
    ROWS_BETWEEN_SIGNALS = 1 << 10
    # This many words outgrow a core's cache.
    MANY_WORDS = 1 << 16


cdef struct Word:
    # Where its cells start, and how many there are.
    int64_t start
    int32_t count
    # Only while the cells are laid out: the latest class that it was seen in.
    int32_t latest


include "examples.pxi"


@cython.final
cdef class Cells:
    """Labelled examples, and each word's sums by class.

    ``scales`` bring the classes to one total. A word's Naive Bayes weight in a class
    is then log(1 + sum * scale / alpha), less what all classes share.
    """

    cdef Examples examples
    cdef Memory memory
    cdef const int64_t* codes
    cdef const double* row_weights
    cdef const double* scales
    cdef Py_ssize_t n_classes, n_cells
    cdef Word* words
    # By cell: its class, and its scaled sum.
    cdef int32_t* classes
    cdef double* sums

    def __cinit__(self, Examples examples not None, codes, weights, scales):
        cdef Py_ssize_t n_rows = examples.n_rows, n_classes = len(scales)
        self.examples, self.n_classes, self.memory = examples, n_classes, Memory()
        codes = checked_vector(checked_indices(codes, n_classes), cnp.NPY_INT64, n_rows)
        self.codes = <int64_t*>self.memory.keep(codes)
        weights = checked_vector(weights, cnp.NPY_FLOAT64, n_rows)
        self.row_weights = <double*>self.memory.keep(weights)
        self.scales = <double*>self.memory.keep(np.array(scales, float))
        self.words = <Word*>self.memory.zeros(examples.n_columns * sizeof(Word))
        by_class = np.arange(n_rows, dtype=np.int64)
        if n_classes > FULLNESS:  # a narrow type gets the radix sort
            narrow = codes.astype(np.min_scalar_type(n_classes))
            by_class = by_class[narrow.argsort(kind="stable")]
        cdef const int64_t* rows = <int64_t*>data(by_class)
        with nogil:
            self.lay_out(rows)
        self.classes = <int32_t*>self.memory.zeros(4 * self.n_cells)
        self.sums = <double*>self.memory.zeros(8 * self.n_cells)
        with nogil:
            self.add_up(rows)

    cdef void lay_out(self, const int64_t* by_class) noexcept nogil:
        cdef Py_ssize_t i, at, n_rows = self.examples.n_rows, n_classes = self.n_classes
        cdef int32_t mark
        cdef Word* word
        cdef Row own
        for i in range(n_rows if n_classes > FULLNESS else 0):
            self.fetch(by_class + i, n_rows - i)
            own = self.examples.row(by_class[i])
            mark = <int32_t>self.codes[by_class[i]] + 1
            for at in range(own.count):
                word = self.words + own.entries[at].column
                word.count += word.latest != mark
                word.latest = mark
        for i in range(self.examples.n_columns):
            at = self.words[i].count
            at = n_classes if max(at, 1) * FULLNESS >= n_classes else at
            self.words[i] = Word(self.n_cells, <int32_t>at, 0)
            self.n_cells += at

    cdef void add_up(self, const int64_t* by_class) noexcept nogil:
        """A word's ``latest`` is now its place among its cells."""
        cdef Py_ssize_t i, at, cell, n_rows = self.examples.n_rows
        cdef int32_t code, n_classes = <int32_t>self.n_classes
        cdef double part
        cdef Word* word
        cdef Row own
        memset(self.classes, -1, 4 * self.n_cells)
        for i in range(self.examples.n_columns):
            word = self.words + i
            for code in range(n_classes if word.count == n_classes else 0):
                self.classes[word.start + code] = code
        for i in range(n_rows):
            self.fetch(by_class + i, n_rows - i)
            own, code = self.examples.row(by_class[i]), <int32_t>self.codes[by_class[i]]
            part = self.row_weights[by_class[i]] * self.scales[code]
            for at in range(own.count):
                word = self.words + own.entries[at].column
                cell = word.start + code
                if word.count != n_classes:
                    cell = self.classes[word.start + word.latest]
                    word.latest += (cell >= 0) & (cell != code)
                    cell = word.start + word.latest
                    self.classes[cell] = code
                self.sums[cell] += own.entries[at].value * part

    cdef inline void fetch(self, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        """Ask for what the next rows need, each one link further on."""
        if count < 5 or self.examples.n_columns < MANY_WORDS:
            return
        cdef Row own = self.examples.row(rows[3])
        cdef Py_ssize_t at, start
        prefetch(self.examples.starts + rows[4])
        for at in range(4):
            prefetch(own.entries + min(8 * at, own.count))
        own = self.examples.row(rows[2])
        for at in range(own.count):
            prefetch(self.words + own.entries[at].column)
        own = self.examples.row(rows[1])
        for at in range(own.count if self.sums else 0):
            start = self.words[own.entries[at].column].start
            prefetch(self.sums + start)
            prefetch(self.classes + start)

    cdef inline Py_ssize_t cell_of(self, Word word, Py_ssize_t code) noexcept nogil:
        """Find the cell of a word in the class of a row that has it."""
        cdef Py_ssize_t cell = word.start + code * (word.count == self.n_classes)
        while self.classes[cell] != code:
            cell += 1
        return cell

    def blend(self, double alpha, double of_counts, Machine machine, double of_machine):
        """Return a weighted sum of the Naive Bayes weights and a machine's, if any."""
        cdef Py_ssize_t j, cell, n_words = self.examples.n_columns
        cdef Memory memory = Memory()
        cdef double* values = <double*>memory.zeros(8 * self.n_cells)
        cdef int32_t* lengths = <int32_t*>memory.zeros(4 * n_words)
        cdef double total, before = 0, logged = 0, per_alpha = 1 / alpha
        cdef Word word
        if machine is not None:
            if machine.cells is not self:
                raise ValueError("The machine has learned other examples.")
            machine.write_weights(values, of_machine)
        with nogil:
            for j in range(n_words):
                word = self.words[j]
                for cell in range(word.start, word.start + word.count):
                    total = self.sums[cell]
                    if total:
                        if total != before:  # a document's new words have equal sums
                            before, logged = total, log(1 + total * per_alpha)
                        values[cell] += of_counts * logged
                    lengths[j] += values[cell] != 0
        return self.listed(values, lengths)

    cdef Lists listed(self, const double* values, const int32_t* lengths):
        cdef Lists lists = Lists.__new__(Lists, self.n_classes, self.examples.n_columns)
        cdef Py_ssize_t j, cell, at
        cdef Column column
        cdef Word word
        lists.lay_out(lengths)
        for j in range(self.examples.n_columns):
            word, at = self.words[j], 0
            column = column_of(&lists.layout, lists.layout.spans[j])
            for cell in range(word.start, word.start + word.count):
                if values[cell] != 0:
                    put_entry(column, at, self.classes[cell], values[cell])
                    at += 1
        return lists


include "leaving_out.pxi"
include "hinge.pxi"
