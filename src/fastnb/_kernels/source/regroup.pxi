# CSC and COO input, regrouped by row. SciPy's own conversions trust their indices.

cdef enum:
    REGROUPED_PER_TASK = 1 << 16  # entries whose places stay in a core's cache


@cython.final
cdef class Regrouping(Job):
    """A counting sort, in which each task counts and then places a range of rows."""

    cdef Indices rows, columns  # with ``compressed``, the columns are CSC's offsets
    cdef bint compressed, ordered, placing
    cdef Run values
    cdef Py_ssize_t n_entries, n_rows, n_columns, task_rows
    cdef int64_t* next_place
    cdef int32_t* placed_columns
    cdef char* placed_values

    cdef inline Py_ssize_t n_lines(self) noexcept nogil:
        return self.n_columns if self.compressed else 1

    cdef inline int64_t line_start(self, Py_ssize_t line) noexcept nogil:
        if self.compressed:
            return index_at(self.columns, line)
        return line * self.n_entries

    cdef int check_rows(self) except -1:
        """Check the row indices, and see whether they rise within each line."""
        cdef Py_ssize_t line, start, count
        cdef bint in_range = True, ordered = True
        cdef const int32_t* narrow = <const int32_t*>self.rows.data
        cdef const int64_t* wide = <const int64_t*>self.rows.data
        with nogil:
            for line in range(self.n_lines()):
                start = self.line_start(line)
                count = self.line_start(line + 1) - start
                if self.rows.wide:
                    in_range &= all_below[int64_t](wide + start, count, self.n_rows)
                    ordered = ordered and never_falls[int64_t](wide + start, count)
                else:
                    in_range &= all_below[int32_t](
                        narrow + start, count, min(self.n_rows, INT32_MAX)
                    )
                    ordered = ordered and never_falls[int32_t](narrow + start, count)
        self.ordered = ordered
        report(0 if in_range else MALFORMED)

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef uint64_t first = task * self.task_rows, n_rows = self.task_rows, row
        cdef Py_ssize_t line, i, start, stop
        for line in range(self.n_lines()):
            start, stop = self.line_start(line), self.line_start(line + 1)
            if self.ordered:
                start = first_from(self.rows, start, stop, first)
            for i in range(start, stop):
                row = index_at(self.rows, i)
                if row - first >= n_rows:
                    if self.ordered:
                        break
                    continue
                if self.placing:
                    self.place(i, line, self.next_place[row])
                self.next_place[row] += 1
        return 0

    cdef inline void place(
        self, Py_ssize_t entry, int64_t column, Py_ssize_t place
    ) noexcept nogil:
        cdef Py_ssize_t size = self.values.itemsize
        if not self.compressed:  # one out of range stays so, for the view to refuse
            column = min(<uint64_t>index_at(self.columns, entry), <uint64_t>INT32_MAX)
        self.placed_columns[place] = <int32_t>column
        copy_item(
            self.placed_values + place * size,
            self.values.data + entry * self.values.stride,
            size,
        )


cdef inline bint never_falls(const index_t* indices, Py_ssize_t count) noexcept nogil:
    cdef index_t falls = 0
    cdef Py_ssize_t i
    for i in range(count - 1):
        falls |= indices[i + 1] < indices[i]
    return not falls


cdef inline Py_ssize_t first_from(
    Indices sorted, Py_ssize_t start, Py_ssize_t stop, int64_t least
) noexcept nogil:
    cdef Py_ssize_t half, count = stop - start
    while count > 1:
        half = count // 2
        start += half * (index_at(sorted, start + half - 1) < least)
        count -= half
    if count and index_at(sorted, start) < least:
        start += 1
    return start


def regroup(data, rows, columns, shape, bint compressed, n_threads):
    """Return a ``Sparse`` view of COO arrays, or if ``compressed`` of CSC's."""
    cdef Regrouping job = Regrouping.__new__(Regrouping)
    data, rows, columns = np.asarray(data), index_array(rows), index_array(columns)
    job.n_rows, job.n_columns = shape
    if data.ndim != 1 or not (compressed or len(data) == len(rows) == len(columns)):
        report(MALFORMED)
    job.n_entries = len(data)
    if compressed:
        longest_line(columns, job.n_columns, min(len(data), len(rows)))
        job.n_entries = columns[job.n_columns]
    job.rows, job.columns = indices_of(rows), indices_of(columns)
    job.values, job.compressed = run_of(data, 0), compressed
    job.check_rows()

    # Ordered lines can be searched, so tasks can be many and small. Otherwise every
    # task reads all the rows' indices.
    cdef Py_ssize_t n_tasks = count_threads(n_threads) if job.n_entries > 20_000 else 1
    if job.ordered:
        n_tasks *= 1 + job.n_entries // (
            n_tasks * max(<Py_ssize_t>REGROUPED_PER_TASK, 128 * job.n_lines())
        )
    job.task_rows = ceil_divide(job.n_rows, n_tasks)
    # Counted two places on and placed from one place on, the offsets end up in place.
    cdef cnp.ndarray offsets = np.zeros(job.n_rows + 2, dtype=np.int64)
    job.next_place = <int64_t*>cnp.PyArray_DATA(offsets) + 2
    job.run(n_tasks, job.n_entries, 0, n_threads)
    add_up(job.next_place, job.n_rows)
    if job.ordered and not compressed:
        return Sparse(data, columns, offsets[1:], *shape)

    cdef cnp.ndarray placed_columns = np.empty(job.n_entries, dtype=np.int32)
    cdef cnp.ndarray placed_values = np.empty(job.n_entries, dtype=data.dtype)
    job.placed_columns = <int32_t*>cnp.PyArray_DATA(placed_columns)
    job.placed_values = cnp.PyArray_BYTES(placed_values)
    job.next_place -= 1
    job.placing = True
    job.run(n_tasks, 3.0 * job.n_entries, 0, n_threads)
    return Sparse(placed_values, placed_columns, offsets[:job.n_rows + 1], *shape)


cdef void add_up(int64_t* counts, Py_ssize_t n_counts) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(n_counts):
        total += counts[i]
        counts[i] = total
