# Training rows, copied into a form that is quick to read in any order.


cdef struct Entry:
    int32_t column
    float value


cdef struct Row:
    const Entry* entries
    Py_ssize_t count


cdef inline void* data(cnp.ndarray array) noexcept nogil:
    return cnp.PyArray_DATA(array)


@cython.final
cdef class Memory:
    """Keeps arrays alive for as long as there are pointers to them."""

    cdef list arrays

    def __cinit__(self):
        self.arrays = []

    cdef void* keep(self, cnp.ndarray array) except NULL:
        self.arrays.append(array)
        return data(array)

    cdef void* zeros(self, Py_ssize_t n_bytes) except NULL:
        return self.keep(np.zeros(n_bytes // 8 + 1))


@cython.final
cdef class Examples:
    """A copy of some sparse rows, for reading many times: 8 bytes a non-zero."""

    cdef cnp.ndarray start_array, entry_array
    cdef int64_t* starts
    cdef Entry* entries
    cdef readonly Py_ssize_t n_rows, n_columns, n_values

    def __cinit__(self, Rows rows not None, chosen, Py_ssize_t most_values):
        if not rows.sparse:
            raise TypeError("The rows must be sparse.")
        cdef cnp.ndarray places = checked_indices(chosen, rows.n_rows)
        self.n_rows, self.n_columns = len(places), rows.n_columns
        self.start_array = np.zeros(self.n_rows + 1, np.int64)
        self.entry_array = np.empty(most_values, np.int64)
        self.starts = <int64_t*>data(self.start_array)
        self.entries = <Entry*>data(self.entry_array)
        cdef Reading how = Reading(0, NAN, True, NULL, 0)
        cdef cnp.ndarray scratch = np.empty(rows.scratch_for(&how) // 8 + 1)
        cdef Entries found
        cdef Py_ssize_t i, at, row
        for i in range(self.n_rows):
            if i % ROWS_BETWEEN_SIGNALS == 0:
                with nogil:  # other threads get a turn
                    pass
                PyErr_CheckSignals()
            row = (<int64_t*>data(places))[i]
            if rows.read_entries(row, &how, &found, <char*>data(scratch)):
                raise MemoryError("Cannot read a document.")
            if self.n_values + found.count > most_values:
                raise ValueError("The rows have more values than was said.")
            for at in range(found.count):
                self.entries[self.n_values + at] = Entry(
                    found.columns[at], <float>found.values[at]
                )
            self.n_values += found.count
            self.starts[i + 1] = self.n_values

    cdef inline Row row(self, Py_ssize_t i) noexcept nogil:
        return Row(self.entries + self.starts[i], self.starts[i + 1] - self.starts[i])

    def squares(self, rows, is_counted):
        """Return some rows' sums of squares over the columns that are marked."""
        cdef cnp.ndarray places = checked_indices(rows, self.n_rows)
        is_counted = checked_vector(is_counted, cnp.NPY_BOOL, self.n_columns)
        cdef const unsigned char* counted = <unsigned char*>data(is_counted)
        cdef cnp.ndarray result = np.zeros(len(places))
        cdef Py_ssize_t i, at
        cdef double x
        cdef Row own
        for i in range(len(places)):
            own = self.row((<int64_t*>data(places))[i])
            for at in range(own.count):
                x = own.entries[at].value
                (<double*>data(result))[i] += x * x * counted[own.entries[at].column]
        return result


cdef cnp.ndarray checked_indices(values, Py_ssize_t limit):
    array = np.array(values, np.int64).ravel()
    if len(array) and not 0 <= array.min() <= array.max() < limit:
        raise IndexError("An index is out of range.")
    return array
