"""What ``TextNB(alpha="auto")`` and ``refine`` learn from documents, beyond counts.

A word has a weight for each class that it occurs in or, if that is a good share of
them, for all. So time and memory follow the non-zero counts.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, log
from libc.stdint cimport int32_t, int64_t

from fastnb._kernels.rows cimport Entries, Reading, Rows

import numpy as np

cnp.import_array()

include "checked_vector.pxi"


cdef extern from "bits.h" nogil:
    void prefetch(const void* address)


cdef enum:
    # A word that occurs in one class in this many has a weight for every class.
    FULLNESS = 4
    # The most wrong classes that one document pushes against.
    MOST_RIVALS = 8
    ROWS_BETWEEN_SIGNALS = 1 << 10

# The square of the feature that every document has, whose weights are the biases.
cdef double CONSTANT = 0.09
# Scores this close are equal but for rounding, which must not choose the rival.
cdef double TIE = 1e-9
# A log-ratio below this comes from keeping the values as float32.
cdef double ROUNDING = 1e-5


cdef struct Word:
    # Where its cells start, how many there are, and the square of its scale.
    int64_t start
    int32_t count
    float reach


cdef struct Rival:
    int32_t code
    double dual  # 0 if the place is free


include "examples.pxi"


@cython.final
cdef class Refiner:
    """Labelled examples, and their sums by class as ``Lists.entries`` gives them.

    ``scales`` bring the classes to one total. A word's Naive Bayes weight in a class
    is then log(1 + sum * scale / alpha), less what all classes share.
    """

    cdef Examples examples
    cdef list arrays
    cdef const int64_t* codes
    cdef const double* row_weights
    cdef const double* scales
    cdef Py_ssize_t n_classes, n_cells, n_rivals
    cdef Word* words
    # By cell: its class, its scaled sum, and the machine's weight.
    cdef int32_t* classes
    cdef double* sums
    cdef double* weights
    cdef Rival* rivals
    # By class.
    cdef double* bias
    cdef double* scores
    cdef double* steps

    def __cinit__(self, Examples examples not None, codes, weights, entries, scales):
        cdef Py_ssize_t n_rows = examples.n_rows, n_classes = len(scales)
        self.examples, self.n_classes, self.arrays = examples, n_classes, []
        codes = checked_vector(checked_indices(codes, n_classes), cnp.NPY_INT64, n_rows)
        self.codes = <int64_t*>self.keep(codes)
        weights = checked_vector(weights, cnp.NPY_FLOAT64, n_rows)
        self.row_weights = <double*>self.keep(weights)
        self.scales = <double*>self.keep(np.array(scales, float))
        self.lay_out(*entries)
        self.n_rivals = max(min(n_classes - 1, <Py_ssize_t>MOST_RIVALS), 0)
        self.rivals = <Rival*>self.zeros(n_rows * self.n_rivals * sizeof(Rival))
        self.weights = <double*>self.zeros(8 * self.n_cells)
        self.bias = <double*>self.zeros(24 * n_classes)
        self.scores, self.steps = self.bias + n_classes, self.bias + 2 * n_classes

    cdef void* keep(self, cnp.ndarray array) except NULL:
        self.arrays.append(array)
        return data(array)

    cdef void* zeros(self, Py_ssize_t n_bytes) except NULL:
        return self.keep(np.zeros(n_bytes // 8 + 1))

    def lay_out(self, lengths, classes, sums):
        cdef Py_ssize_t j, at, cell, n_words = self.examples.n_columns, first = 0
        if self.words != NULL:
            raise ValueError("The cells have been laid out.")
        lengths = checked_indices(lengths, self.n_classes + 1)
        lengths = checked_vector(lengths, cnp.NPY_INT64, n_words)
        classes = checked_indices(classes, self.n_classes)
        classes = checked_vector(classes, cnp.NPY_INT64, lengths.sum())
        sums = checked_vector(sums, cnp.NPY_FLOAT64, len(classes))
        cdef const int64_t* length = <int64_t*>data(lengths)
        cdef const int64_t* code = <int64_t*>data(classes)
        cdef const double* total = <double*>data(sums)
        cdef Word word
        self.words = <Word*>self.zeros(n_words * sizeof(Word))
        for j in range(n_words):
            at = self.n_classes if length[j] * FULLNESS >= self.n_classes else length[j]
            self.words[j] = Word(self.n_cells, <int32_t>at, 0)
            self.n_cells += at
        self.classes = <int32_t*>self.zeros(4 * self.n_cells)
        self.sums = <double*>self.zeros(8 * self.n_cells)
        for j in range(n_words):
            word = self.words[j]
            for at in range(word.count):
                self.classes[word.start + at] = <int32_t>at
            for at in range(first, first + length[j]):
                cell = code[at] if word.count == self.n_classes else at - first
                self.classes[word.start + cell] = <int32_t>code[at]
                self.sums[word.start + cell] = total[at] * self.scales[code[at]]
            first += length[j]

    def left_out(self, rows, double alpha, double total, is_shared):
        """Return the Naive Bayes evidence for some rows, each as if it were new.

        Only the words that ``is_shared`` marks would then be known. ``total`` is the
        one total of the scaled classes.
        """
        cdef cnp.ndarray places = checked_indices(rows, self.examples.n_rows)
        is_shared = checked_vector(is_shared, cnp.NPY_BOOL, self.examples.n_columns)
        cdef const unsigned char* shared = <unsigned char*>data(is_shared)
        cdef cnp.ndarray result = np.zeros((len(places), self.n_classes))
        cdef double* out = <double*>data(result)
        cdef const int64_t* chosen = <int64_t*>data(places)
        cdef Py_ssize_t i, n_rows = len(places)
        with nogil:
            for i in range(n_rows):
                self.leave_out(chosen[i], 1 / alpha, total, shared, out)
                out += self.n_classes
        return result

    cdef void leave_out(
        self,
        Py_ssize_t row,
        double per_alpha,
        double total,
        const unsigned char* shared,
        double* out,
    ) noexcept nogil:
        cdef Row own = self.examples.row(row)
        cdef Py_ssize_t at, cell, code = self.codes[row]
        cdef double x, count, mass = 0, part = self.row_weights[row] * self.scales[code]
        cdef Word word
        for at in range(own.count):
            mass += own.entries[at].value * part
        # The rest of the row's class is scaled up, unless that rest is only rounding.
        cdef double regain = total / (total - mass) if mass < 0.9999 * total else 0
        for at in range(own.count):
            if not shared[own.entries[at].column]:
                continue
            word, x = self.words[own.entries[at].column], own.entries[at].value
            for cell in range(word.start, word.start + word.count):
                count = self.sums[cell]
                if self.classes[cell] == code:
                    count = (count - x * part) * regain
                if count > 0:
                    out[self.classes[cell]] += x * log(1 + count * per_alpha)

    def scale_words(self, double alpha, without):
        """Scale each word by the range of its Naive Bayes weights, less some rows'.

        This is Wang and Manning's log-count ratio (2012), for any number of classes.
        The examples then have a mean square of 1.
        """
        cdef cnp.ndarray places = checked_indices(without, self.examples.n_rows)
        cdef cnp.ndarray taken_array = np.zeros(self.n_cells if len(places) else 0)
        cdef double* taken = <double*>data(taken_array) if len(places) else NULL
        cdef Py_ssize_t j, cell, at
        cdef double low, high, count, square = 0
        cdef const Entry* entries = self.examples.entries
        cdef Word* word
        for at in range(len(places)):
            self.add_row((<int64_t*>data(places))[at], taken)
        with nogil:
            for j in range(self.examples.n_columns):
                word, high = self.words + j, 0
                low = INFINITY if word.count == self.n_classes else 0
                for cell in range(word.start, word.start + word.count):
                    count = self.sums[cell] - (taken[cell] if taken else 0)
                    low, high = min(low, count), max(high, count)
                high = log((high + alpha) / (max(low, 0) + alpha))
                word.reach = <float>(high * high if high > ROUNDING else 0)
            for at in range(self.examples.n_values):
                high = entries[at].value
                square += high * high * self.words[entries[at].column].reach
            square = self.examples.n_rows / square if square else 0
            for j in range(self.examples.n_columns):
                self.words[j].reach = <float>(self.words[j].reach * square)

    cdef void add_row(self, Py_ssize_t row, double* sums) noexcept nogil:
        cdef Row own = self.examples.row(row)
        cdef Py_ssize_t at, cell, code = self.codes[row]
        cdef double part = self.row_weights[row] * self.scales[code]
        cdef Word word
        for at in range(own.count):
            word = self.words[own.entries[at].column]
            for cell in range(word.start, word.start + word.count):
                if self.classes[cell] == code:
                    sums[cell] += own.entries[at].value * part

    def margins(self, rows):
        """Return the machine's scores for some rows, without its biases."""
        cdef cnp.ndarray places = checked_indices(rows, self.examples.n_rows)
        cdef cnp.ndarray result = np.empty((len(places), self.n_classes))
        cdef double* out = <double*>data(result)
        cdef Py_ssize_t i, k
        for i in range(len(places)):
            self.score(self.examples.row((<int64_t*>data(places))[i]))
            for k in range(self.n_classes):
                out[i * self.n_classes + k] = self.scores[k] - self.bias[k]
        return result

    def train(self, order):
        """Make one pass of a support vector machine over the rows, in this order.

        The loss is Crammer and Singer's hinge, squared. It is minimised by coordinate
        descent on the dual (Hsieh et al., 2008), which needs no learning rate.
        """
        cdef cnp.ndarray places = checked_indices(order, self.examples.n_rows)
        cdef const int64_t* rows = <int64_t*>data(places)
        cdef Py_ssize_t i, first, n_rows = len(places) if self.n_rivals else 0
        for first in range(0, n_rows, ROWS_BETWEEN_SIGNALS):
            PyErr_CheckSignals()
            with nogil:
                for i in range(first, min(first + ROWS_BETWEEN_SIGNALS, n_rows)):
                    if i + 4 < n_rows:
                        self.fetch(rows + i)
                    self.visit(rows[i])

    cdef inline void fetch(self, const int64_t* rows) noexcept nogil:
        """Ask for what the next four rows need, each one link further on."""
        cdef const int64_t* starts = self.examples.starts
        cdef const Entry* entries = self.examples.entries
        cdef Py_ssize_t at
        prefetch(starts + rows[4])
        for at in range(starts[rows[3]], starts[rows[3] + 1], 8):
            prefetch(entries + at)
        prefetch(self.codes + rows[2])
        prefetch(self.row_weights + rows[2])
        prefetch(self.rivals + rows[2] * self.n_rivals)
        for at in range(starts[rows[2]], starts[rows[2] + 1]):
            prefetch(self.words + entries[at].column)
        for at in range(starts[rows[1]], starts[rows[1] + 1]):
            prefetch(self.weights + self.words[entries[at].column].start)

    cdef void visit(self, Py_ssize_t row) noexcept nogil:
        cdef Row own = self.examples.row(row)
        cdef int32_t moved[2 * MOST_RIVALS + 1]
        cdef double square = self.score(own)
        cdef Py_ssize_t n_moved = self.solve(row, square, moved)
        if n_moved > 1:
            self.move(own, moved, n_moved)

    cdef inline double score(self, Row row) noexcept nogil:
        """Fill ``scores``, and return the square of the scaled row."""
        cdef Py_ssize_t at, k, n_classes = self.n_classes
        cdef double x, square = CONSTANT, first = 0, second = 0
        cdef double* scores = self.scores
        cdef const double* weights
        cdef const int32_t* classes
        cdef Word word
        for k in range(n_classes):
            scores[k] = self.bias[k]
        for at in range(row.count):
            word, x = self.words[row.entries[at].column], row.entries[at].value
            weights, classes = self.weights + word.start, self.classes + word.start
            square += x * x * word.reach
            if word.count < n_classes:
                for k in range(word.count):
                    scores[classes[k]] += x * weights[k]
            elif n_classes == 2:  # the commonest case stays in registers
                first, second = first + x * weights[0], second + x * weights[1]
            else:
                for k in range(n_classes):
                    scores[k] += x * weights[k]
        scores[0] += first
        scores[1] += second
        return square

    cdef inline Py_ssize_t solve(
        self, Py_ssize_t row, double square, int32_t* moved
    ) noexcept nogil:
        """Improve a row's duals. Fill ``steps``, list their classes, say how many."""
        cdef Rival* rivals = self.rivals + row * self.n_rivals
        cdef double* scores = self.scores
        cdef int32_t code, own = <int32_t>self.codes[row]
        cdef double step, duals = 0, slack = 1 / self.row_weights[row]
        cdef Py_ssize_t _, at, newest, n_moved = 1
        moved[0] = own
        for at in range(self.n_rivals):
            duals += rivals[at].dual
        for _ in range(min(self.n_rivals, 2)):
            newest = self.admit(rivals, own)
            for at in range(self.n_rivals):
                if at != newest and not rivals[at].dual:
                    continue
                code = rivals[at].code
                step = 2 - scores[own] + scores[code] - slack * duals
                step = max(step / (2 * square + slack), -rivals[at].dual)
                if step:
                    moved[n_moved] = code
                    n_moved += self.steps[code] == 0
                    rivals[at].dual += step
                    duals += step
                    self.steps[own] += step
                    self.steps[code] -= step
                    scores[own] += square * step
                    scores[code] -= square * step
            if n_moved == 1:
                break
        return n_moved

    cdef inline Py_ssize_t admit(self, Rival* rivals, int32_t own) noexcept nogil:
        """Give the best wrong class a free place and return it, or else -1."""
        cdef Py_ssize_t k, best = 0, free = -1
        cdef double highest = -INFINITY
        for k in range(self.n_classes):
            if self.scores[k] > highest and k != own:
                best, highest = k, self.scores[k] + TIE
        for k in range(self.n_rivals):
            if not rivals[k].dual:
                free = k
            elif rivals[k].code == best:
                return -1
        if free >= 0:
            rivals[free].code = <int32_t>best
        return free

    cdef inline void move(
        self, Row row, const int32_t* moved, Py_ssize_t count
    ) noexcept nogil:
        cdef double* steps = self.steps
        cdef double* weights
        cdef const int32_t* classes
        cdef Py_ssize_t at, k
        cdef double x
        cdef Word word
        for at in range(row.count):
            word = self.words[row.entries[at].column]
            x = <double>row.entries[at].value * word.reach
            weights, classes = self.weights + word.start, self.classes + word.start
            if word.count < self.n_classes:
                for k in range(word.count):
                    weights[k] += x * steps[classes[k]]
            else:
                for k in range(count):
                    weights[moved[k]] += x * steps[moved[k]]
        for k in range(count):
            self.bias[moved[k]] += CONSTANT * steps[moved[k]]
            steps[moved[k]] = 0

    def biases(self):
        return np.array([self.bias[k] for k in range(self.n_classes)])

    def blend(self, double alpha, double of_counts, double of_machine):
        """Return a weighted sum of both kinds of weight, as ``Lists.entries`` would."""
        cdef cnp.ndarray length_array = np.zeros(self.examples.n_columns, np.int32)
        cdef cnp.ndarray class_array = np.empty(self.n_cells, np.int32)
        cdef cnp.ndarray value_array = np.empty(self.n_cells)
        cdef int32_t* lengths = <int32_t*>data(length_array)
        cdef int32_t* classes = <int32_t*>data(class_array)
        cdef double* values = <double*>data(value_array)
        cdef Py_ssize_t j, cell, kept = 0
        cdef double value
        cdef Word word
        with nogil:
            for j in range(self.examples.n_columns):
                word = self.words[j]
                for cell in range(word.start, word.start + word.count):
                    value = of_machine * self.weights[cell]
                    if self.sums[cell]:
                        value += of_counts * log(1 + self.sums[cell] / alpha)
                    classes[kept], values[kept] = self.classes[cell], value
                    kept += value != 0
                    lengths[j] += value != 0
        return length_array, class_array[:kept], value_array[:kept]
