"""A table of classes by columns that stores only its non-zeros, a list a column.

The lists lie in one heap and never change. An update writes new lists for the columns
that it touches after the old ones, where no reader looks, and then redirects those
columns' spans. It thus costs the batch and is all or nothing. When the heap is full,
the live lists move to a new one, as in a copying garbage collector.

A reader of a table that is out of date may meet a class that came with the update.
Whatever uses classes as indices must therefore read a column by ``known_column``.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT32_MAX
from libc.string cimport memcmp, memcpy, memset

import numpy as np

cnp.import_array()

include "array_data.pxi"
include "checked_places.pxi"
include "checked_vector.pxi"


cdef extern from "bits.h" nogil:
    void prefetch(const void* address)
    void return_free_pages()


cdef enum:
    LARGE_HEAP = 1 << 21  # in doubles
    COLUMNS_BETWEEN_SIGNALS = 1 << 12

MOST_CLASSES = (1 << LENGTH_BITS) - 1


cdef inline Py_ssize_t whole_lines(Py_ssize_t count) noexcept:
    return (count + LINE - 1) // LINE * LINE


cdef inline Py_ssize_t room_for(const Layout* layout, Py_ssize_t length) noexcept:
    """Return the most doubles that a column of up to this many entries takes."""
    if length >= layout.least_full:
        return whole_lines(layout.n_classes) + LINE
    return length + (length + 1) // 2


cdef inline int32_t class_at(Column column, Py_ssize_t at) noexcept:
    return column.classes[at] if column.classes else <int32_t>at


cdef bint is_rising(cnp.ndarray places) noexcept:
    cdef Py_ssize_t at
    for at in range(1, 0 if places is None else places.shape[0]):
        if places_in(places)[at] <= places_in(places)[at - 1]:
            return False
    return True


cdef inline int allow_interrupt(Py_ssize_t column) except -1:
    return 0 if (column + 1) % COLUMNS_BETWEEN_SIGNALS else PyErr_CheckSignals()


@cython.final
cdef class Lists:
    """A column that has at least ``least_full`` entries is kept whole.

    By default none is, so that a table can take more classes without being rewritten.
    """

    def __cinit__(
        self,
        Py_ssize_t n_classes,
        Py_ssize_t n_columns,
        Py_ssize_t least_full=INT32_MAX,
    ):
        if not (0 < n_classes < 1 << LENGTH_BITS and 0 <= n_columns <= INT32_MAX):
            raise ValueError(f"A table cannot be {n_classes} by {n_columns}.")
        self.n_classes, self.n_columns = n_classes, n_columns
        self.layout.n_classes, self.layout.least_full = n_classes, max(least_full, 1)

    cdef int allocate(self, Py_ssize_t n_spans, Py_ssize_t room) except -1:
        # Pages that are never written take no memory.
        self.span_array = zeros(n_spans, cnp.NPY_INT64)
        cdef cnp.npy_intp size = room + LINE
        if size > LARGE_HEAP:  # what was freed to make it should not add to the peak
            return_free_pages()
        self.heap_array = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0)
        cdef double* heap = doubles(self.heap_array)
        self.layout.spans = <int64_t*>cnp.PyArray_DATA(self.span_array)
        self.layout.heap = heap + -<size_t>heap // sizeof(double) % LINE
        self.used, self.room = 0, room
        return 0

    cdef int lay_out(self, const int32_t* lengths) except -1:
        """Make columns of these lengths, for ``put_entry`` to fill."""
        cdef Py_ssize_t j, room = 0
        for j in range(self.n_columns):
            room += room_for(&self.layout, lengths[j])
            self.n_entries += lengths[j]
        # With some to spare, the first updates need not move the heap.
        self.allocate(
            self.n_columns + self.n_columns // 16, room + (room + self.n_columns) // 8
        )
        for j in range(self.n_columns):
            self.layout.spans[j] = self.claim(lengths[j])
        return 0

    cdef int64_t claim(self, Py_ssize_t length) noexcept:
        """Return the span of a new column, for which the heap must have room."""
        cdef int64_t start = self.used
        if length >= self.layout.least_full:
            start = whole_lines(start)
            self.used = start + whole_lines(self.n_classes)
            memset(self.layout.heap + start, 0, (self.used - start) * sizeof(double))
        else:
            self.used += room_for(&self.layout, length)
        return start << LENGTH_BITS | length

    cdef int64_t append(self, Column column, Py_ssize_t length) noexcept:
        """Copy a column of ``length`` entries to the heap, and return its span."""
        cdef int64_t span = self.claim(length)
        cdef Column own = column_of(&self.layout, span)
        cdef Py_ssize_t at
        if not own.classes and not column.classes:
            memcpy(own.values, column.values, own.count * sizeof(double))
        else:
            for at in range(length):
                put_entry(own, at, column.classes[at], column.values[at])
        return span

    cdef Lists sharing(self, cnp.ndarray spans, Py_ssize_t n_columns):
        """Return a table with other spans into this heap, which it cannot write."""
        cdef Lists view = Lists.__new__(Lists, self.n_classes, n_columns)
        view.layout, view.heap_array = self.layout, self.heap_array
        view.span_array, view.layout.spans = spans, <int64_t*>cnp.PyArray_DATA(spans)
        return view

    def __init__(self, *arguments):
        raise TypeError("Lists are made by from_entries and from_dense.")

    def __reduce__(self):
        return from_entries, (self.n_classes, *self.entries())

    @property
    def nbytes(self):
        return self.span_array.nbytes + self.heap_array.nbytes

    def take(self, columns):
        """Return some columns, or all for None. No later update changes the result."""
        if isinstance(columns, slice):
            columns = np.arange(*columns.indices(self.n_columns))
        cdef Py_ssize_t j, count = self.n_columns if columns is None else len(columns)
        cdef cnp.ndarray chosen = checked_places(columns, count, self.n_columns)
        cdef const cnp.npy_intp* places = places_in(chosen)
        cdef Lists view = self.sharing(zeros(count, cnp.NPY_INT64), count)
        for j in range(count):
            view.layout.spans[j] = self.layout.spans[places[j] if places else j]
            view.n_entries += length_of(view.layout.spans[j])
        return view

    def lengths(self):
        """Return each column's number of entries."""
        cdef cnp.ndarray result = zeros(self.n_columns, cnp.NPY_INT32)
        cdef int32_t* lengths = ints(result)
        cdef Py_ssize_t j
        for j in range(self.n_columns):
            lengths[j] = length_of(self.layout.spans[j])
        return result

    def entries(self):
        """Return the ``lengths``, and the entries' classes and values by column."""
        cdef Lists own = self.take(None)
        # One more, since the zeros of a full column are written and then written over.
        cdef cnp.ndarray class_array = zeros(own.n_entries + 1, cnp.NPY_INT32)
        cdef cnp.ndarray value_array = zeros(own.n_entries + 1, cnp.NPY_FLOAT64)
        cdef int32_t* classes = ints(class_array)
        cdef double* values = doubles(value_array)
        cdef Py_ssize_t j, at, size = 0
        cdef Column column
        for j in range(own.n_columns):
            column = column_of(&own.layout, own.layout.spans[j])
            for at in range(column.count):
                classes[size], values[size] = class_at(column, at), column.values[at]
                size += column.classes != NULL or column.values[at] != 0
        return own.lengths(), class_array[:size], value_array[:size]

    def add_to(self, cnp.ndarray cells not None):
        """Add the table to a (classes, columns) array, whose strides may be 0."""
        if not (
            cnp.PyArray_TYPE(cells) == cnp.NPY_FLOAT64
            and cnp.PyArray_ISBEHAVED(cells)
            and (<object>cells).shape == (self.n_classes, self.n_columns)
        ):
            raise ValueError("The array does not have the table's shape.")
        cdef Py_ssize_t j, at, step = cells.strides[0]
        cdef Column column
        cdef char* line
        for j in range(self.n_columns):
            allow_interrupt(j)
            column = known_column(&self.layout, self.layout.spans[j])
            line = cnp.PyArray_BYTES(cells) + j * cells.strides[1]
            for at in range(column.count):
                (<double*>(line + class_at(column, at) * step))[0] += column.values[at]

    def above(self, limits):
        """Return the class and the column of each value above its class's limit."""
        cdef cnp.ndarray most = checked_vector(limits, cnp.NPY_FLOAT64, self.n_classes)
        cdef Py_ssize_t j, at, code
        cdef Column column
        found = []
        for j in range(self.n_columns):
            column = known_column(&self.layout, self.layout.spans[j])
            for at in range(column.count):
                code = class_at(column, at)
                if column.values[at] > doubles(most)[code]:
                    found.append((code, j))
        return tuple(np.array(found, np.intp).reshape(-1, 2).T)

    def values_at(self, classes, columns):
        """Return the value for each pair of a class and a column."""
        cdef Py_ssize_t i, at, half, count = len(columns)
        cdef cnp.ndarray codes = checked_places(classes, count, self.n_classes)
        cdef cnp.ndarray places = checked_places(columns, count, self.n_columns)
        cdef cnp.ndarray result = zeros(count, cnp.NPY_FLOAT64)
        cdef double* values = doubles(result)
        cdef Column column
        cdef Py_ssize_t code
        for i in range(0 if codes is None else count):
            column = column_of(&self.layout, self.layout.spans[places_in(places)[i]])
            at = code = places_in(codes)[i]
            if column.classes:
                at = 0
                while column.count > 1:  # binary search
                    half = column.count // 2
                    at += half if column.classes[at + half] <= code else 0
                    column.count -= half
            if column.count and class_at(column, at) == code:
                values[i] = column.values[at]
        return result

    def spread(self, classes, Py_ssize_t n_classes):
        """Return a copy with its classes at these positions among ``n_classes``."""
        cdef Lists new = Lists.__new__(Lists, n_classes, self.n_columns)
        cdef cnp.ndarray places = checked_places(classes, self.n_classes, n_classes)
        cdef cnp.ndarray lengths
        lengths, codes, values = self.entries()
        codes = places.astype(np.int32)[codes]
        if not is_rising(places):
            order = np.lexsort((codes, np.arange(self.n_columns).repeat(lengths)))
            codes, values = codes[order], values[order]
        new.lay_out(ints(lengths))
        fill(new, 0, new.n_columns, codes, values)
        return new

    def mapped(self, function, Py_ssize_t block, Py_ssize_t least_full=INT32_MAX):
        """Return a table of ``function(values, classes, columns)`` at each entry.

        The function is given about ``block`` entries at a time.
        """
        cdef Lists own = self.take(None)
        cdef Lists new = Lists.__new__(Lists, own.n_classes, own.n_columns, least_full)
        cdef cnp.ndarray lengths = own.lengths()
        new.lay_out(ints(lengths))
        cdef Py_ssize_t size, start = 0, stop = 0
        while stop < own.n_columns:
            start, size = stop, 0
            while stop < own.n_columns and size < block:
                size += 1 + length_of(own.layout.spans[stop])
                stop += 1
            columns = np.arange(start, stop)
            counts, classes, values = own.take(columns).entries()
            values = function(values, classes, columns.repeat(counts))
            fill(new, start, stop, classes, values)
        own = lengths = None
        if new.room > LARGE_HEAP:
            return_free_pages()
        return new

    def with_classes(self, Py_ssize_t n_classes):
        """Return the table with more classes after its own. The lists are shared."""
        cdef Lists more = Lists.__new__(Lists, n_classes, self.n_columns)
        if n_classes < self.n_classes or self.layout.least_full != INT32_MAX:
            raise ValueError("Only a table with no whole columns can gain classes.")
        more.span_array, more.heap_array = self.span_array, self.heap_array
        more.layout.spans, more.layout.heap = self.layout.spans, self.layout.heap
        more.used, more.room, more.n_entries = self.used, self.room, self.n_entries
        return more

    def added(self, Lists other not None, classes, columns, n_columns, edits):
        """Return the table with ``other`` added at these places. A sum of 0 is dropped.

        It grows to ``n_columns``. If the ``edits`` are in place, the result is complete
        once they are committed, and this table is then out of date.
        """
        cdef Update update = Update(self, other, classes, columns, n_columns)
        if edits.in_place and self.used + update.room <= self.room:
            return update.appended(edits)
        return update.moved(edits.in_place)


cdef int fill(Lists lists, Py_ssize_t start, Py_ssize_t stop, codes, numbers) except -1:
    """Write the entries of some columns that were laid out."""
    cdef Py_ssize_t j, at, last, size = 0
    for j in range(start, stop):
        size += length_of(lists.layout.spans[j])
    cdef cnp.ndarray class_array = checked_vector(codes, cnp.NPY_INT32, size)
    cdef cnp.ndarray value_array = checked_vector(numbers, cnp.NPY_FLOAT64, size)
    cdef const int32_t* classes = ints(class_array)
    cdef const double* values = doubles(value_array)
    cdef Column column
    for j in range(start, stop):
        column, last = column_of(&lists.layout, lists.layout.spans[j]), -1
        size = length_of(lists.layout.spans[j])
        for at in range(size):
            if not last < classes[at] < lists.n_classes:
                raise ValueError("a column's classes must be the model's, in order")
            last = classes[at]
            put_entry(column, at, <int32_t>last, values[at])
        classes, values = classes + size, values + size
    return 0


def from_entries(Py_ssize_t n_classes, lengths, classes, values):
    """Rebuild a table from what ``entries`` gave, trusting none of it."""
    cdef Lists lists = Lists.__new__(Lists, n_classes, len(lengths))
    cdef cnp.ndarray own = np.array(lengths, np.int32).ravel()
    if (
        own.shape[0] != lists.n_columns
        or not 0 <= own.min(initial=0) <= own.max(initial=0) <= n_classes
        or not own.sum(dtype=np.int64) == len(classes) == len(values)
    ):
        raise ValueError("the columns' lengths do not match their entries")
    if not np.all(values):
        raise ValueError("an entry is 0")
    lists.lay_out(ints(own))
    cdef Py_ssize_t start, stop, first, last = 0
    for start in range(0, lists.n_columns, COLUMNS_BETWEEN_SIGNALS):
        # A block at a time, since narrow types are widened on the way.
        stop = min(start + COLUMNS_BETWEEN_SIGNALS, lists.n_columns)
        first, last = last, last + own[start:stop].sum(dtype=np.int64)
        codes = classes[first:last].astype(np.int32, copy=False)
        fill(lists, start, stop, codes, values[first:last])
    return lists


def from_dense(array):
    """Return the non-zeros of a (classes, columns) array."""
    cdef cnp.ndarray cells = cnp.PyArray_FROMANY(
        array, cnp.NPY_FLOAT64, 2, 2, cnp.NPY_ARRAY_ALIGNED
    )
    cdef Lists lists = Lists.__new__(Lists, cells.shape[0], cells.shape[1])
    cdef cnp.ndarray length_array = zeros(lists.n_columns, cnp.NPY_INT32)
    cdef cnp.ndarray placed_array = zeros(lists.n_columns, cnp.NPY_INT32)
    cdef int32_t* lengths = ints(length_array)
    cdef int32_t* placed = ints(placed_array)
    cdef Py_ssize_t k, j
    cdef double value
    for k in range(lists.n_classes):
        PyErr_CheckSignals()
        for j in range(lists.n_columns):
            lengths[j] += (<double*>cnp.PyArray_GETPTR2(cells, k, j))[0] != 0
    lists.lay_out(lengths)
    cdef const Layout* layout = &lists.layout
    for k in range(lists.n_classes):
        PyErr_CheckSignals()
        for j in range(lists.n_columns):
            value = (<double*>cnp.PyArray_GETPTR2(cells, k, j))[0]
            if value != 0 and placed[j] < lengths[j]:
                put_entry(column_of(layout, layout.spans[j]), placed[j], k, value)
                placed[j] += 1
    if memcmp(placed, lengths, lists.n_columns * sizeof(int32_t)):
        raise RuntimeError("The counts changed while they were read.")
    return lists


include "list_updates.pxi"
