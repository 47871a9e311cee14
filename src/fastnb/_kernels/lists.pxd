cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t


cdef enum:
    # A span is one word, so that a reader sees all of a change to it or none: where a
    # column starts in the heap, above this many bits for its number of entries.
    LENGTH_BITS = 24
    # A full column starts on a cache line, and is padded with zeros to whole ones.
    LINE = 8


cdef struct Column:
    double* values
    int32_t* classes  # rising; NULL if the column is full, with a value for each class
    Py_ssize_t count


cdef struct Layout:
    int64_t* spans
    double* heap
    Py_ssize_t n_classes
    Py_ssize_t least_full  # a column with this many entries is stored in full


cdef class Lists:
    cdef Layout layout
    cdef cnp.ndarray span_array, heap_array
    cdef readonly Py_ssize_t n_classes, n_columns, n_entries
    # Doubles of the heap: those written so far, and those that this table may write.
    cdef Py_ssize_t used, room

    cdef int allocate(self, Py_ssize_t n_spans, Py_ssize_t room) except -1
    cdef int lay_out(self, const int32_t* lengths) except -1
    cdef int64_t claim(self, Py_ssize_t length) noexcept
    cdef int64_t append(self, Column column, Py_ssize_t length) noexcept
    cdef Lists sharing(self, cnp.ndarray spans, Py_ssize_t n_columns)


cdef inline Py_ssize_t length_of(int64_t span) noexcept nogil:
    return span & ((1 << LENGTH_BITS) - 1)


cdef inline Column column_of(const Layout* layout, int64_t span) noexcept nogil:
    cdef double* values = layout.heap + (span >> LENGTH_BITS)
    cdef Py_ssize_t length = length_of(span)
    if length >= layout.least_full:
        return Column(values, NULL, layout.n_classes)
    return Column(values, <int32_t*>(values + length), length)


cdef inline Column known_column(const Layout* layout, int64_t span) noexcept nogil:
    """As ``column_of``, without the classes that later updates have brought."""
    cdef Column column = column_of(layout, span)
    if column.classes:
        while column.count and column.classes[column.count - 1] >= layout.n_classes:
            column.count -= 1
    return column


cdef inline void put_entry(
    Column column, Py_ssize_t at, int32_t code, double value
) noexcept nogil:
    """Write the entry that is number ``at`` of a column."""
    if column.classes:
        column.values[at], column.classes[at] = value, code
    else:
        column.values[code] = value
