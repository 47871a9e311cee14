# Adds one table of lists to some columns of another.


cdef Py_ssize_t merge(
    Column first, Column second, const cnp.npy_intp* classes, Column out
) noexcept:
    """Write the entries of two columns' sum to ``out``, and return their number.

    The classes of the second stand for these rising ``classes``, if any are given.
    """
    cdef Py_ssize_t i = 0, j = 0, size = 0
    cdef int32_t one, other
    cdef double value
    while i < first.count or j < second.count:
        one = class_at(first, i) if i < first.count else INT32_MAX
        other = INT32_MAX
        if j < second.count:
            other = class_at(second, j)
            other = <int32_t>classes[other] if classes else other
        value = first.values[i] if one <= other else 0
        value += second.values[j] if other <= one else 0
        out.values[size], out.classes[size] = value, min(one, other)
        i, j, size = i + (one <= other), j + (other <= one), size + (value != 0)
    return size


@cython.final
cdef class Update:
    """Adds ``other`` to ``old``, in the spare room of its heap or in a new one."""

    cdef Lists old, other
    cdef cnp.ndarray class_array, column_array, scratch
    cdef const cnp.npy_intp* columns
    cdef Py_ssize_t n_columns
    cdef Py_ssize_t room  # the most that the touched columns will take
    cdef Column sums

    def __cinit__(self, Lists old, Lists other, classes, columns, Py_ssize_t n_columns):
        self.class_array = checked_places(classes, other.n_classes, old.n_classes)
        if not is_rising(self.class_array):
            other, self.class_array = other.spread(classes, old.n_classes), None
        self.old, self.other = old, other.take(None)
        self.n_columns = max(n_columns, old.n_columns)
        self.column_array = checked_places(columns, other.n_columns, self.n_columns)
        self.columns = places_in(self.column_array)
        self.scratch = zeros(2 * old.n_classes, cnp.NPY_FLOAT64)
        self.sums.values = doubles(self.scratch)
        self.sums.classes = <int32_t*>(self.sums.values + old.n_classes)
        cdef Py_ssize_t i, length
        cdef int64_t span
        for i in range(other.n_columns):
            span = self.old_span(self.place_of(i))
            prefetch(column_of(&old.layout, span).values)
            length = length_of(span) + length_of(self.other.layout.spans[i])
            self.room += room_for(&old.layout, length)

    cdef inline Py_ssize_t place_of(self, Py_ssize_t i) noexcept:
        return self.columns[i] if self.columns else i

    cdef inline int64_t old_span(self, Py_ssize_t j) noexcept:
        return self.old.layout.spans[j] if j < self.old.n_columns else 0

    cdef int64_t write(self, Lists new, Py_ssize_t i, int64_t before) noexcept:
        """Give ``new`` what becomes of an old column, and return its span."""
        cdef int64_t span = self.other.layout.spans[i]
        cdef Column given = known_column(&self.other.layout, span)
        cdef Column known = known_column(&self.old.layout, before)
        return new.append(
            self.sums, merge(known, given, places_in(self.class_array), self.sums)
        )

    cdef Lists appended(self, edits):
        """Write the touched columns in the heap's spare room."""
        cdef Lists old = self.old
        spans = old.span_array
        if self.n_columns > len(spans):
            spans = zeros(self.n_columns + self.n_columns // 2, cnp.NPY_INT64)
            spans[:old.n_columns] = old.span_array[:old.n_columns]
        cdef Lists new = old.sharing(spans, self.n_columns)
        new.used, new.room, new.n_entries = old.used, old.room, old.n_entries
        cdef cnp.ndarray written = zeros(self.other.n_columns, cnp.NPY_INT64)
        cdef int64_t* after = <int64_t*>cnp.PyArray_DATA(written)
        cdef int64_t before
        cdef Py_ssize_t i
        for i in range(self.other.n_columns):
            allow_interrupt(i)
            before = self.old_span(self.place_of(i))
            after[i] = self.write(new, i, before)
            new.n_entries += length_of(after[i]) - length_of(before)
        # Edits take only float64, and ``put`` copies its bits unchanged.
        edits.put(spans.view(np.float64), written.view(np.float64), self.column_array)
        return new

    cdef Lists moved(self, bint growing):
        """Write every column to a new heap."""
        cdef Lists new = Lists.__new__(Lists, self.old.n_classes, self.n_columns)
        new.layout.least_full = self.old.layout.least_full
        self.old = self.old.take(None)
        # For each column, one more than its position in the other table, or 0.
        cdef cnp.ndarray source_array = zeros(self.n_columns, cnp.NPY_INT32)
        cdef int32_t* sources = ints(source_array)
        cdef Py_ssize_t i, j, length, room = 0
        for i in range(self.other.n_columns):
            sources[self.place_of(i)] = i + 1
        for j in range(self.n_columns):
            length = length_of(self.old_span(j))
            if sources[j]:
                length += length_of(self.other.layout.spans[sources[j] - 1])
            room += room_for(&new.layout, length)
        # Spare room in proportion to the table keeps moves rare.
        room += (room + self.n_columns) // (1 if growing else 8)
        new.allocate(self.n_columns + self.n_columns // (2 if growing else 16), room)
        cdef int64_t span
        for j in range(self.n_columns):
            allow_interrupt(j)
            span = self.old_span(j)
            if sources[j]:
                span = self.write(new, sources[j] - 1, span)
            else:
                span = new.append(column_of(&self.old.layout, span), length_of(span))
            new.layout.spans[j] = span
            new.n_entries += length_of(span)
        return new
