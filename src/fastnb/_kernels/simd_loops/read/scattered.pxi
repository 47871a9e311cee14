# CSC and COO input, whose entries come in any order of rows.
#
# Sums do not depend on the order, so they read it as it is. Other kernels need it as
# CSR. It is converted here because SciPy would not check the indices.

cdef enum:
    CHUNK_ENTRIES = 512
    ENTRIES_PER_TASK = 1 << 16
    # Stops a scan that cannot allow duplicates: unsorted entries might hold some.
    UNORDERED = OUT_OF_RANGE


cdef struct Chunk:
    Py_ssize_t count
    int64_t rows[CHUNK_ENTRIES + ENTRIES_AHEAD]
    int64_t columns[CHUNK_ENTRIES + ENTRIES_AHEAD]
    double values[CHUNK_ENTRIES]


@cython.final
cdef class Scattered(Rows):
    """A view of COO arrays or, if ``compressed``, of CSC: ``columns`` is indptr."""

    cdef cnp.ndarray data, row_array, column_array
    cdef Indices rows, columns
    cdef Run values
    cdef bint compressed, is_examined, is_by_row
    cdef Sparse regrouped

    def __cinit__(self, data, rows, columns, shape, bint compressed):
        self.data = data = np.asarray(data)
        self.row_array = rows = index_array(rows)
        self.column_array = columns = index_array(columns)
        self.n_rows, self.n_columns = shape
        check_shape(data, self.n_rows, self.n_columns)
        if compressed:
            longest_line(columns, self.n_columns, min(len(data), len(rows)))
        elif not len(data) == len(rows) == len(columns):
            report(MALFORMED)
        self.n_values = columns[self.n_columns] if compressed else len(data)
        self.rows = indices_of(self.row_array)
        self.columns = indices_of(self.column_array)
        self.values, self.dtype = run_of(data, 0), data.dtype
        self.sparse, self.compressed = True, compressed

    cdef bint rows_never_fall(self) except -1:
        """Say whether the entries are in order of row, and so are CSR's as they lie."""
        if self.compressed or self.is_examined:
            return self.is_by_row
        cdef cnp.ndarray offsets = np.zeros(self.n_rows + 1, dtype=np.int64)
        cdef int64_t* ends = <int64_t*>cnp.PyArray_DATA(offsets) + 1
        with nogil:
            self.is_by_row = find_ends(self.rows, self.n_values, self.n_rows, ends)
        if self.is_by_row:
            self.regrouped = Sparse(
                self.data, self.column_array, offsets, self.n_rows, self.n_columns
            )
        self.is_examined = True
        return self.is_by_row

    cpdef Sparse by_rows(self):
        """Return the same matrix as CSR."""
        if self.regrouped is None and not self.rows_never_fall():
            self.regrouped = (<Regrouping>Regrouping()).regroup(self)
        return self.regrouped


cdef bint find_ends(
    Indices rows, Py_ssize_t count, uint64_t n_rows, int64_t* ends
) noexcept nogil:
    """Write where each row's entries end, unless a row falls or is out of range."""
    cdef uint64_t row, last = 0
    cdef int64_t i, end = 0
    for i in range(count):
        row = index_at(rows, i)
        if unlikely(row < last or row >= n_rows):
            return False
        ends[row], last = i + 1, row
    for row in range(n_rows):  # an empty row ends where the one before it does
        ends[row] = end = max(end, ends[row])
    return True


cdef inline Rows by_rows(Rows rows):
    return (<Scattered>rows).by_rows() if type(rows) is Scattered else rows


cdef inline void copy_indices(
    Indices indices, Py_ssize_t start, Py_ssize_t count, int64_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = index_at(indices, start + i)


cdef class Scan(Job):
    """One pass over scattered entries, in order, a checked chunk at a time."""

    cdef Scattered source
    cdef Reading how
    cdef bint rows_only
    cdef Py_ssize_t line
    cdef int64_t last_row, last_column

    cdef void add_chunk(self, const Chunk* chunk) noexcept nogil:
        pass

    cdef bint scan(self, Scattered source) except -1:
        """Run the pass; return False if it stopped at unordered entries."""
        self.source, self.line, self.last_column = source, 0, -1
        cdef Py_ssize_t n_tasks = ceil_divide(source.n_values, ENTRIES_PER_TASK)
        cdef int problems = self.run(n_tasks, 3.0 * source.n_values, 0, 1)
        if problems & ~UNORDERED:
            report(problems & ~UNORDERED)
        return not problems

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t start = task * ENTRIES_PER_TASK
        cdef Py_ssize_t stop = min(start + ENTRIES_PER_TASK, self.source.n_values)
        cdef Chunk chunk
        cdef int problems
        while start < stop:
            chunk.count = min(<Py_ssize_t>CHUNK_ENTRIES, stop - start)
            problems = self.read_chunk(start, &chunk)
            if problems:
                return problems
            self.add_chunk(&chunk)
            start += chunk.count
        return 0

    cdef int read_chunk(self, Py_ssize_t start, Chunk* chunk) noexcept nogil:
        """Fill the chunk, and the indices of the few entries after it, to prefetch."""
        cdef Py_ssize_t i, count = chunk.count
        cdef Py_ssize_t known = min(count + ENTRIES_AHEAD, self.source.n_values - start)
        copy_indices(self.source.rows, start, known, chunk.rows)
        for i in range(known, count + ENTRIES_AHEAD):
            chunk.rows[i] = chunk.columns[i] = 0
        if not all_below[int64_t](chunk.rows, known, self.source.n_rows):
            return MALFORMED
        if self.rows_only:
            return 0
        if self.source.compressed:
            self.expand_columns(start, known, chunk.columns)
            self.line = chunk.columns[count - 1]
        else:
            copy_indices(self.source.columns, start, known, chunk.columns)
            if not all_below[int64_t](chunk.columns, known, self.source.n_columns):
                return MALFORMED
        if self.how.unique and not self.in_order(chunk):
            return UNORDERED
        cdef Run run = self.source.values
        run.data += start * run.stride
        convert(run, count, chunk.values)
        cdef int problems = inspect(chunk.values, count, self.how.checks)
        if not isnan(self.how.threshold):
            binarize(chunk.values, count, self.how.threshold, chunk.values)
        return problems

    cdef void expand_columns(
        self, Py_ssize_t start, Py_ssize_t count, int64_t* columns
    ) noexcept nogil:
        cdef Py_ssize_t i, end, done = 0, line = self.line
        while done < count:
            end = min(index_at(self.source.columns, line + 1) - start, count)
            for i in range(done, end):
                columns[i] = line
            done, line = max(done, end), line + 1

    cdef bint in_order(self, const Chunk* chunk) noexcept nogil:
        """Say whether the entries so far are strictly sorted by column, then row."""
        cdef Py_ssize_t i, last = chunk.count - 1
        cdef int64_t falls = not rises(
            self.last_column, self.last_row, chunk.columns[0], chunk.rows[0]
        )
        for i in range(last):
            falls |= not rises(
                chunk.columns[i], chunk.rows[i], chunk.columns[i + 1], chunk.rows[i + 1]
            )
        self.last_column, self.last_row = chunk.columns[last], chunk.rows[last]
        return not falls


cdef inline bint rises(
    int64_t column, int64_t row, int64_t next_column, int64_t next_row
) noexcept nogil:
    return (column < next_column) | ((column == next_column) & (row < next_row))


@cython.final
cdef class Regrouping(Scan):
    """A counting sort: one pass counts each row's entries, and one places them."""

    cdef int64_t* places
    cdef int32_t* columns
    cdef double* values

    cdef void add_chunk(self, const Chunk* chunk) noexcept nogil:
        cdef int64_t* places = self.places
        cdef int64_t place
        cdef Py_ssize_t i
        if self.rows_only:
            for i in range(chunk.count):
                places[chunk.rows[i]] += 1
            return
        for i in range(chunk.count):
            place = places[chunk.rows[i + ENTRIES_AHEAD]]
            prefetch(self.columns + place)
            prefetch(self.values + place)
            place = places[chunk.rows[i]]
            places[chunk.rows[i]] = place + 1
            self.columns[place] = <int32_t>chunk.columns[i]
            self.values[place] = chunk.values[i]

    cdef Sparse regroup(self, Scattered source):
        cdef Py_ssize_t i, n_rows = source.n_rows, n_columns = source.n_columns
        # Row r is counted in offsets[r + 2], so the running sum puts its start in
        # offsets[r + 1]. Placing its entries moves that to its end, as CSR needs.
        cdef cnp.ndarray offsets = np.zeros(n_rows + 2, dtype=np.int64)
        self.places = <int64_t*>cnp.PyArray_DATA(offsets) + 2
        self.how, self.rows_only = Reading(0, NAN, False, NULL, 0), True
        self.scan(source)
        for i in range(1, n_rows):
            self.places[i] += self.places[i - 1]
        cdef cnp.ndarray columns = np.empty(source.n_values, dtype=np.int32)
        cdef cnp.ndarray values = np.empty(source.n_values)
        self.columns, self.values = <int32_t*>cnp.PyArray_DATA(columns), doubles(values)
        self.places, self.rows_only = self.places - 1, False
        self.scan(source)
        if source.dtype.itemsize < 8:  # a threshold is compared in this precision
            values = values.astype(source.dtype)
        return Sparse(values, columns, offsets[:n_rows + 1], n_rows, n_columns)
