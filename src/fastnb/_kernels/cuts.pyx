"""Supervised cut points by minimum description length.

This is Fayyad and Irani's method: cut where the classes' entropy falls most, keep the
cut if it shortens their description, and go on with each side. Descriptions are
counted exactly, as Kononenko proposed, since the estimate from entropies stops too soon
with many classes or tied values.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, lgamma, log
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from fastnb._kernels.jobs cimport Job

import numpy as np

cnp.import_array()

include "checked_vector.pxi"

cdef enum:
    DIGIT_BITS = 10
    FEW_ITEMS = 24
    # Balanced cuts never go this deep. A pattern that repeats does, since each cut
    # takes one stretch off its end, and that would take quadratic time.
    LOPSIDED_DEPTH = 48

# The extra nats that a cut must save, so that noise is not cut.
cdef double MARGIN = 1
cdef uint64_t SIGN = <uint64_t>1 << 63


cdef struct Item:
    # A value's bits, arranged to sort as unsigned integers.
    uint64_t key
    int32_t code
    float weight


cdef struct Side:
    # The weight of some rows by class and in all, and the sum of w log w over classes.
    double* by_class
    double weight
    double n_log_n
    Py_ssize_t n_classes


cdef struct Search:
    const Item* items
    Side left
    Side right
    double* cuts
    Py_ssize_t n_cuts
    # The classes in the column. Counting only a side's own would favour cutting it.
    Py_ssize_t n_classes


cdef inline uint64_t sort_key(double value) noexcept nogil:
    cdef uint64_t bits
    value += 0.0  # -0.0 is 0.0
    memcpy(&bits, &value, 8)
    return ~bits if bits & SIGN else bits | SIGN


cdef inline double value_of(uint64_t key) noexcept nogil:
    cdef double value
    key = key ^ SIGN if key & SIGN else ~key
    memcpy(&value, &key, 8)
    return value


cdef void insertion_sort(Item* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Item item
    for i in range(1, count):
        item, j = items[i], i
        while j and items[j - 1].key > item.key:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef void radix_sort(Item* items, Item* spare, Py_ssize_t count) noexcept nogil:
    """MSD radix sort: bucket by the highest bits that differ, then sort each bucket."""
    cdef int32_t ends[1 << DIGIT_BITS]
    cdef uint64_t low = UINT64_MAX, high = 0
    cdef Py_ssize_t i, digit, start = 0, shift = 0
    for i in range(count):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if low >= high:
        return
    while (high - low) >> shift >= <uint64_t>min(2 * count, 1 << DIGIT_BITS):
        shift += 1
    cdef Py_ssize_t n_digits = ((high - low) >> shift) + 1
    memset(ends, 0, n_digits * sizeof(int32_t))
    for i in range(count):
        ends[(items[i].key - low) >> shift] += 1
    for digit in range(n_digits):
        ends[digit], start = <int32_t>start, start + ends[digit]
    for i in range(count):
        digit = (items[i].key - low) >> shift
        spare[ends[digit]] = items[i]
        ends[digit] += 1
    memcpy(items, spare, count * sizeof(Item))
    start = 0
    for digit in range(n_digits):
        if ends[digit] - start > FEW_ITEMS:
            radix_sort(items + start, spare, ends[digit] - start)
        else:
            insertion_sort(items + start, ends[digit] - start)
        start = ends[digit]


cdef Py_ssize_t join_ties(Item* items, Py_ssize_t count, int32_t* last) noexcept nogil:
    """Make one item of those with the same value and class; return how many remain.

    ``last`` starts as zeros, and says where each class's latest item is.
    """
    cdef Py_ssize_t i, at, kept = 0
    cdef Item item
    for i in range(count):
        item = items[i]
        at = last[item.code]
        if at < kept and items[at].key == item.key and items[at].code == item.code:
            items[at].weight += item.weight
        else:
            items[kept], last[item.code] = item, <int32_t>kept
            kept += 1
    return kept


@cython.final
cdef class Cutting(Job):
    # Once a column has been read, its cuts take its place.
    cdef double* values
    cdef const int32_t* codes
    cdef const double* weights
    # n log n for each number of rows, if they have no weights.
    cdef const double* table
    cdef int64_t* n_cuts
    cdef Py_ssize_t n_rows, n_classes

    cdef int run_task(self, Py_ssize_t column, char* scratch) noexcept nogil:
        cdef double* values = self.values + column * self.n_rows
        cdef Item* items = <Item*>scratch
        cdef double* sums = <double*>(items + 2 * self.n_rows)
        cdef Py_ssize_t row, count = 0
        cdef Search search
        cdef float weight
        for row in range(self.n_rows):
            weight = <float>self.weights[row] if self.weights else 1
            items[count] = Item(sort_key(values[row]), self.codes[row], weight)
            count += (values[row] == values[row]) & (weight > 0)
        radix_sort(items, items + self.n_rows, count)
        memset(sums, 0, self.n_classes * sizeof(int32_t))
        count = join_ties(items, count, <int32_t*>sums)
        search.items, search.cuts = items, values
        search.n_cuts = search.n_classes = 0
        search.left.by_class, search.right.by_class = sums, sums + self.n_classes
        self.divide(&search, 0, count, 0)
        self.n_cuts[column] = search.n_cuts
        return 0

    cdef inline double n_log_n(self, double n) noexcept nogil:
        if self.table:
            return self.table[<Py_ssize_t>n]
        return n * log(n) if n > 0 else 0

    cdef inline double information(self, Side side) noexcept nogil:
        """Return the rows' weight times the entropy of their classes."""
        return self.n_log_n(side.weight) - side.n_log_n

    cdef void measure(
        self, Side* side, const Item* items, Py_ssize_t count
    ) noexcept nogil:
        cdef Py_ssize_t i
        memset(side.by_class, 0, self.n_classes * sizeof(double))
        for i in range(count):
            side.by_class[items[i].code] += items[i].weight
        side.weight = side.n_log_n = side.n_classes = 0
        for i in range(self.n_classes):
            side.weight += side.by_class[i]
            side.n_log_n += self.n_log_n(side.by_class[i])
            side.n_classes += side.by_class[i] > 0

    cdef inline void add(self, Side* side, int32_t code, double weight) noexcept nogil:
        cdef double before = side.by_class[code]
        side.by_class[code] = before + weight
        side.weight += weight
        side.n_log_n += self.n_log_n(before + weight) - self.n_log_n(before)

    cdef Py_ssize_t best_place(
        self, Side left, Side right, const Item* items, Py_ssize_t count
    ) noexcept nogil:
        """Return how many items to move from right to left, or 0 if all are tied."""
        cdef Py_ssize_t i, place = 0
        # Of places that differ only by rounding, the first is kept.
        cdef double left_over, least = INFINITY, rounding = 1e-10 * right.weight
        for i in range(1, count):
            self.add(&left, items[i - 1].code, items[i - 1].weight)
            self.add(&right, items[i - 1].code, -items[i - 1].weight)
            left_over = self.information(left) + self.information(right)
            if left_over < least and items[i - 1].key != items[i].key:
                least, place = left_over - rounding, i
        return place

    cdef Py_ssize_t worthy_place(
        self, Search* search, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """Return the item to cut before, or 0 if no cut repays its description."""
        cdef const Item* items = search.items + start
        cdef Py_ssize_t i, place, n_places = 0, count = stop - start
        self.measure(&search.right, items, count)
        if search.right.n_classes < 2:
            return 0
        search.n_classes = search.n_classes or search.right.n_classes
        cdef double saved = self.code_length(search.right, search.n_classes)
        self.measure(&search.left, items, 0)
        place = self.best_place(search.left, search.right, items, count)
        if not place:
            return 0
        self.measure(&search.left, items, place)
        self.measure(&search.right, items + place, count - place)
        saved -= self.code_length(search.left, search.n_classes)
        saved -= self.code_length(search.right, search.n_classes)
        for i in range(1, count):
            n_places += items[i - 1].key != items[i].key
        return start + place if saved > log(n_places) + MARGIN else 0

    cdef void divide(
        self, Search* search, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t depth
    ) noexcept nogil:
        """Append the cuts among these items, in any order."""
        cdef const Item* items = search.items
        cdef Py_ssize_t place, edge
        while True:
            place = 0
            if depth >= LOPSIDED_DEPTH:  # a cut in the middle half keeps a balance
                edge = (stop - start) // 4
                place = self.worthy_place(search, start + edge, stop - edge)
            place = place or self.worthy_place(search, start, stop)
            if not place:
                return
            search.cuts[search.n_cuts] = between(items[place - 1].key, items[place].key)
            search.n_cuts += 1
            depth += 1
            # Only the smaller side recurses, so the stack stays shallow.
            if place - start < stop - place:
                self.divide(search, start, place, depth)
                start = place
            else:
                self.divide(search, place, stop, depth)
                stop = place

    cdef double code_length(self, Side side, Py_ssize_t n_classes) noexcept nogil:
        """Return the nats that encode the class counts, and then the rows' classes."""
        cdef double length = lgamma(side.weight + n_classes) - lgamma(n_classes)
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            if side.by_class[k] > 0:
                length -= lgamma(side.by_class[k] + 1)
        return length


cdef inline double between(uint64_t below, uint64_t above) noexcept nogil:
    cdef double middle = value_of(below) / 2 + value_of(above) / 2
    return middle if value_of(below) <= middle < value_of(above) else value_of(below)


def find_cuts(columns, codes, Py_ssize_t n_classes, weights, n_threads):
    """Return the rising cuts of each of the ``columns``. NaN is skipped.

    A value that equals a cut belongs below it. A weight counts as that many rows.
    """
    cdef Cutting job = Cutting.__new__(Cutting)
    cdef cnp.ndarray values = checked_matrix(np.array(columns, float))
    cdef Py_ssize_t n_columns = values.shape[0], n_rows = values.shape[1]
    if not 0 < n_rows < 1 << 24:  # float32 counts exactly up to here
        raise ValueError("Expected at least one row, and under 2**24.")
    labels = checked_codes(np.array(codes, np.int32), n_rows, n_classes)
    cdef cnp.ndarray amounts
    if weights is None:
        amounts = np.arange(n_rows + 1.0)
        amounts[1:] *= np.log(amounts[1:])
        job.table = <const double*>cnp.PyArray_DATA(amounts)
    else:
        amounts = checked_vector(np.minimum(weights, 1e30), cnp.NPY_FLOAT64, n_rows)
        job.weights = <const double*>cnp.PyArray_DATA(amounts)
    cdef cnp.ndarray n_cuts = np.zeros(n_columns, np.int64)
    job.values = <double*>cnp.PyArray_DATA(values)
    job.codes = <const int32_t*>cnp.PyArray_DATA(labels)
    job.n_cuts = <int64_t*>cnp.PyArray_DATA(n_cuts)
    job.n_rows, job.n_classes = n_rows, n_classes
    cdef Py_ssize_t scratch = 2 * (n_rows * sizeof(Item) + n_classes * sizeof(double))
    job.run(n_columns, 50.0 * n_rows * n_columns, scratch, n_threads)
    return [np.sort(own[:count]) for own, count in zip(values, n_cuts)]
