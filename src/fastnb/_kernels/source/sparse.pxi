# Sparse input, read a row at a time. No index is trusted before it is checked.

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
    cdef index_t signs = 0
    cdef Py_ssize_t i
    for i in range(count):
        signs |= indices[i] | <index_t>(<uint64_t>limit - 1 - <uint64_t>indices[i])
    return signs >= 0


cdef inline bint ascending(const int32_t* columns, Py_ssize_t count) noexcept nogil:
    cdef int32_t signs = 0
    cdef Py_ssize_t i
    for i in range(count - 1):
        signs |= columns[i + 1] - columns[i] - 1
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
    cdef Py_ssize_t longest

    def __cinit__(self, data, indices, indptr, Py_ssize_t n_rows, Py_ssize_t n_columns):
        self.data = np.asarray(data)
        self.indices = index_array(indices)
        self.indptr = index_array(indptr)
        if self.data.ndim != 1 or n_rows < 0 or n_columns < 0:
            report(MALFORMED)
        if n_columns > INT32_MAX:
            raise ValueError(f"X has {n_columns} features; the limit is {INT32_MAX}.")
        self.longest = longest_line(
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

    cdef Py_ssize_t scratch_for(self, const Reading* how) noexcept nogil:
        cdef Py_ssize_t slots = self.n_columns if how.unique else 0
        return (
            (self.longest + how.n_always) * (sizeof(double) + sizeof(int32_t))
            + slots * sizeof(uint32_t)
        )

    cdef const int32_t* columns_ahead(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t distance = 48  # about as many misses as a core keeps in flight
        if self.columns.wide or index_at(self.starts, row + 1) + distance > self.n_values:
            return NULL
        return <const int32_t*>self.columns.data + index_at(self.starts, row) + distance

    cdef void expect(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t start = index_at(self.starts, row)
        cdef Py_ssize_t count = min(index_at(self.starts, row + 1) - start, 256)
        cdef Py_ssize_t size = 8 if self.columns.wide else 4
        prefetch_range(<const char*>self.columns.data + start * size, count * size)
        prefetch_range(
            self.values.data + start * self.values.stride, count * self.values.itemsize
        )

    cdef int read_entries(
        self, Py_ssize_t row, const Reading* how, Entries* entries, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i, start = index_at(self.starts, row)
        cdef Py_ssize_t count = index_at(self.starts, row + 1) - start
        cdef Py_ssize_t room = self.longest + how.n_always
        cdef double* values = <double*>scratch
        cdef int32_t* columns = <int32_t*>(values + room)
        cdef const int64_t* wide
        entries[0] = Entries(columns, values, count)

        if self.columns.wide:
            wide = <const int64_t*>self.columns.data + start
            if not all_below[int64_t](wide, count, self.n_columns):
                return MALFORMED
            for i in range(count):
                columns[i] = <int32_t>wide[i]
        else:
            entries.columns = <const int32_t*>self.columns.data + start
            if not all_below[int32_t](entries.columns, count, self.n_columns):
                return MALFORMED

        cdef Run run = self.values
        run.data += start * run.stride
        if is_plain(run):
            entries.values = <const double*>run.data
        else:
            convert(run, count, values)

        if how.unique and (how.n_always or not ascending(entries.columns, count)):
            make_unique(entries, how, columns, values, <uint32_t*>(columns + room))
            if run.kind == c"b":  # True and True make True
                binarize(values, entries.count, 0, values)
        cdef int problems = inspect(
            entries.values, entries.count, how.checks & possible_problems(run.kind)
        )
        if not isnan(how.threshold):
            binarize(entries.values, entries.count, how.threshold, values)
            entries.values = values
        return problems


cdef void make_unique(
    Entries* entries,
    const Reading* how,
    int32_t* columns,
    double* values,
    uint32_t* slots,
) noexcept nogil:
    """Add up duplicates, and append zeros for the absent among ``how.always``."""
    # A slot counts only if the entry it names points back, so none needs clearing.
    cdef Py_ssize_t i, count = 0
    cdef int32_t column
    cdef double value
    for i in range(entries.count + how.n_always):
        if i < entries.count:
            column, value = entries.columns[i], entries.values[i]
        else:
            column, value = how.always[i - entries.count], 0
        if columns[min(<Py_ssize_t>slots[column], count)] == column and (
            slots[column] < count
        ):
            values[slots[column]] += value
        else:
            slots[column] = count
            columns[count], values[count] = column, value
            count += 1
    entries[0] = Entries(columns, values, count)
