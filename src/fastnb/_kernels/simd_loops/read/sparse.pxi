# Sparse input, read a few rows at a time. No index is trusted before it is checked.

ctypedef fused index_t:
    int32_t
    int64_t


cdef cnp.ndarray index_array(object values):
    cdef cnp.ndarray array = np.asarray(values)
    if array.ndim != 1 or array.descr.kind not in b"iu":
        report(MALFORMED)
    narrow = array.descr.kind == c"i" and cnp.PyArray_ITEMSIZE(array) <= 4
    return cnp.PyArray_FROMANY(
        array,
        cnp.NPY_INT32 if narrow else cnp.NPY_INT64,
        1,
        1,
        cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST,
    )


cdef int check_shape(data, Py_ssize_t n_rows, Py_ssize_t n_columns) except -1:
    if data.ndim != 1 or n_rows < 0 or n_columns < 0:
        report(MALFORMED)
    if n_columns > INT32_MAX:
        raise ValueError(f"X has {n_columns} features; the limit is {INT32_MAX}.")
    return 0


cdef struct Indices:
    const void* data
    bint wide


cdef inline Indices indices_of(cnp.ndarray array) noexcept:
    return Indices(cnp.PyArray_DATA(array), cnp.PyArray_ITEMSIZE(array) == 8)


cdef inline int64_t index_at(Indices indices, Py_ssize_t i) noexcept nogil:
    if indices.wide:
        return (<const int64_t*>indices.data)[i]
    return (<const int32_t*>indices.data)[i]


cdef inline bint all_below(
    const index_t* indices, Py_ssize_t count, index_t limit
) noexcept nogil:
    """Say whether all are in [0, limit). Any other sets the sign bit: no branches."""
    cdef index_t signs = 0
    cdef Py_ssize_t i
    for i in range(count):
        signs |= indices[i] | <index_t>(<uint64_t>limit - 1 - <uint64_t>indices[i])
    return signs >= 0


cdef inline bint copy_below(
    const index_t* indices, Py_ssize_t count, index_t limit, int32_t* out
) noexcept nogil:
    """As ``all_below``, and copy them. Each is read once, for both purposes."""
    cdef index_t index, signs = 0
    cdef Py_ssize_t i
    for i in range(count):
        index = indices[i]
        out[i] = <int32_t>index
        signs |= index | <index_t>(<uint64_t>limit - 1 - <uint64_t>index)
    return signs >= 0


cdef Py_ssize_t longest_line(
    cnp.ndarray offsets, Py_ssize_t n_lines, Py_ssize_t n_entries
) except -1:
    """Check the offsets of a compressed matrix; return its most entries in a line."""
    cdef Indices starts = indices_of(offsets)
    cdef int64_t signs = 0, longest = 0, length
    cdef Py_ssize_t i
    if offsets.shape[0] != n_lines + 1 or index_at(starts, 0) != 0:
        report(MALFORMED)
    for i in range(n_lines):
        length = <uint64_t>index_at(starts, i + 1) - <uint64_t>index_at(starts, i)
        signs |= length | index_at(starts, i + 1)
        longest = max(longest, length)
    if signs < 0 or index_at(starts, n_lines) > n_entries:
        report(MALFORMED)
    return longest


@cython.final
cdef class Sparse(Rows):
    """A view of CSR arrays. Entries may be unsorted, and duplicates add up."""

    cdef readonly cnp.ndarray data, indices, indptr
    cdef Run values
    cdef Indices columns, starts
    cdef Py_ssize_t room  # for the entries of a span

    def __cinit__(self, data, indices, indptr, Py_ssize_t n_rows, Py_ssize_t n_columns):
        self.data = np.asarray(data)
        self.indices = index_array(indices)
        self.indptr = index_array(indptr)
        check_shape(self.data, n_rows, n_columns)
        cdef Py_ssize_t longest = longest_line(
            self.indptr, n_rows, min(self.data.shape[0], self.indices.shape[0])
        )
        self.values = run_of(self.data, 0)
        self.columns = indices_of(self.indices)
        self.starts = indices_of(self.indptr)
        self.sparse = True
        self.dtype = self.data.descr
        self.n_rows = n_rows
        self.n_columns = n_columns
        self.n_values = index_at(self.starts, n_rows)
        self.room = max(longest, min(self.n_values, <Py_ssize_t>SPAN_ENTRIES))

    def by_rows(self):
        return self

    cdef Py_ssize_t scratch_for(self, const Reading* how) noexcept nogil:
        cdef Py_ssize_t slots = self.n_columns if how.unique else 0
        return (
            (self.room + how.n_always) * (sizeof(double) + sizeof(int32_t))
            + slots * sizeof(uint32_t)
        )

    cdef const int32_t* columns_ahead(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t distance = 48  # about as many misses as a core keeps in flight
        cdef Py_ssize_t start = index_at(self.starts, row)
        if self.columns.wide or not 0 <= start <= self.n_values - self.room - distance:
            return NULL
        return <const int32_t*>self.columns.data + start + distance

    cdef void prefetch_row(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t start = index_at(self.starts, row)
        cdef Py_ssize_t count = min(index_at(self.starts, row + 1) - start, 256)
        cdef Py_ssize_t size = 8 if self.columns.wide else 4
        prefetch_range(<const char*>self.columns.data + start * size, count * size)
        prefetch_range(
            self.values.data + start * self.values.stride, count * self.values.itemsize
        )

    cdef int read_span(
        self,
        Py_ssize_t row,
        Py_ssize_t stop,
        const Reading* how,
        Span* span,
        char* scratch,
    ) noexcept nogil:
        # Another thread may rewrite the arrays, so what is checked is a copy.
        cdef Py_ssize_t i, end, count = 0, start = index_at(self.starts, row)
        cdef Py_ssize_t room = self.room + how.n_always
        cdef double* values = <double*>scratch
        cdef int32_t* columns = <int32_t*>(values + room)
        for i in range(1 if how.n_always else min(stop - row, <Py_ssize_t>SPAN_ROWS)):
            end = <uint64_t>index_at(self.starts, row + i + 1) - <uint64_t>start
            if i and end > SPAN_ENTRIES:
                break
            if end < count:
                return MALFORMED
            span.ends[i], span.n_rows, count = end, i + 1, end
        if count > self.room or not 0 <= start <= self.n_values - count:
            return MALFORMED
        cdef Entries* entries = &span.entries
        if not self.get_entries(start, count, entries, columns, values):
            return MALFORMED
        if how.unique and (how.n_always or not rows_ascend(span)):
            make_unique(span, how, columns, values, <uint32_t*>(columns + room))
            if self.values.kind == c"b":  # True and True make True
                binarize(values, entries.count, 0, values)
        cdef int checks = how.checks & possible_problems(self.values.kind)
        cdef int problems = inspect(entries.values, entries.count, checks)
        if not isnan(how.threshold):
            binarize(entries.values, entries.count, how.threshold, values)
            entries.values = values
        return problems

    cdef inline bint unchecked_row(
        self, Py_ssize_t row, Entries* entries, double* values
    ) noexcept nogil:
        """Get a row whose 32-bit columns the caller checks; say if it is in range."""
        cdef Py_ssize_t start = index_at(self.starts, row)
        cdef int64_t count = <uint64_t>index_at(self.starts, row + 1) - <uint64_t>start
        if not (0 <= count <= self.room and 0 <= start <= self.n_values - count):
            return False
        entries.columns = <const int32_t*>self.columns.data + start
        entries.values, entries.count = self.get_values(start, count, values), count
        return True

    cdef inline const double* get_values(
        self, Py_ssize_t start, Py_ssize_t count, double* spare
    ) noexcept nogil:
        cdef Run run = self.values
        run.data += start * run.stride
        if is_plain(run):
            return <const double*>run.data
        convert(run, count, spare)
        return spare

    cdef inline bint get_entries(
        self,
        Py_ssize_t start,
        Py_ssize_t count,
        Entries* entries,
        int32_t* columns,
        double* values,
    ) noexcept nogil:
        """Get entries, their values in place if possible; say if they are in range."""
        entries[0] = Entries(columns, self.get_values(start, count, values), count)
        if self.columns.wide:
            return copy_below[int64_t](
                <const int64_t*>self.columns.data + start,
                count,
                self.n_columns,
                columns,
            )
        return copy_below[int32_t](
            <const int32_t*>self.columns.data + start, count, self.n_columns, columns
        )


cdef inline Entries row_of(const Span* span, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start = span.ends[i - 1] if i else 0
    return Entries(
        span.entries.columns + start, span.entries.values + start, span.ends[i] - start
    )


cdef inline bint rows_ascend(const Span* span) noexcept nogil:
    """Say whether the columns rise strictly within every row."""
    cdef const int32_t* columns = span.entries.columns
    cdef Py_ssize_t i, end, previous = 0
    cdef uint32_t falls = 0
    for i in range(span.entries.count - 1):
        falls += columns[i + 1] <= columns[i]
    for i in range(span.n_rows - 1):
        end = span.ends[i]
        if previous < end < span.entries.count:
            falls -= columns[end] <= columns[end - 1]
        previous = end
    return falls == 0


cdef void make_unique(
    Span* span, const Reading* how, int32_t* columns, double* values, uint32_t* slots
) noexcept nogil:
    """Add up each row's duplicates, and append zeros for ``how.always`` if absent."""
    cdef Py_ssize_t row, i, slot, first, count = 0, start = 0
    cdef int32_t column
    cdef double value
    for row in range(span.n_rows):
        first = count
        for i in range(start, span.ends[row] + how.n_always):
            if i < span.ends[row]:
                column, value = span.entries.columns[i], span.entries.values[i]
            else:
                column, value = how.always[i - span.ends[row]], 0
            # Briggs and Torczon's sparse set: a slot is valid only if its entry points
            # back at the column, so the slots never need clearing.
            slot = min(<Py_ssize_t>slots[column], count)
            if (columns[slot] == column) & (first <= slot) & (slot < count):
                values[slot] += value
            else:
                slots[column] = count
                columns[count], values[count] = column, value
                count += 1
        start, span.ends[row] = span.ends[row], count
    span.entries = Entries(columns, values, count)
