# CSC and COO input, regrouped by row. SciPy's own conversions trust their indices.


@cython.final
cdef class Regrouping(Job):
    """A counting sort. Each task owns a range of rows, and reads every row index."""

    cdef Indices rows, columns  # with ``compressed``, the columns are CSC's offsets
    cdef bint compressed, placing
    cdef Run values
    cdef Py_ssize_t n_entries, n_rows, n_columns, task_rows
    cdef int64_t* next_place
    cdef int32_t* placed_columns
    cdef char* placed_values

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef uint64_t first = task * self.task_rows, row
        cdef Py_ssize_t i, place, size = self.values.itemsize
        cdef int64_t column = 0
        for i in range(self.n_entries):
            row = index_at(self.rows, i)
            if row >= <uint64_t>self.n_rows:
                return MALFORMED
            if row - first >= <uint64_t>self.task_rows:
                continue
            place = self.next_place[row]
            self.next_place[row] += 1
            if not self.placing:
                continue
            if self.compressed:
                while index_at(self.columns, column + 1) <= i:
                    column += 1
            else:
                column = index_at(self.columns, i)
                if <uint64_t>column >= <uint64_t>self.n_columns:
                    return MALFORMED
            self.placed_columns[place] = <int32_t>column
            copy_item(
                self.placed_values + place * size,
                self.values.data + i * self.values.stride,
                size,
            )
        return 0


cdef inline void copy_item(char* out, const char* item, Py_ssize_t size) noexcept nogil:
    if size == 8:
        memcpy(out, item, 8)
    elif size == 4:
        memcpy(out, item, 4)
    else:
        memcpy(out, item, size)


def regroup(data, rows, columns, shape, bint compressed, n_threads):
    """Return a ``Sparse`` view of COO arrays, or if ``compressed`` of CSC's."""
    cdef Regrouping job = Regrouping.__new__(Regrouping)
    data, rows, columns = np.asarray(data), index_array(rows), index_array(columns)
    job.n_rows, job.n_columns = shape
    if data.ndim != 1 or (not compressed and not len(data) == len(rows) == len(columns)):
        report(MALFORMED)
    job.n_entries = len(data)
    if compressed:
        longest_line(columns, job.n_columns, min(len(data), len(rows)))
        job.n_entries = columns[job.n_columns]
    job.rows, job.columns = indices_of(rows), indices_of(columns)
    job.values, job.compressed = run_of(data, 0), compressed

    cdef Py_ssize_t n_tasks = count_threads(n_threads) if job.n_entries > 50_000 else 1
    cdef cnp.ndarray offsets = np.zeros(job.n_rows + 2, dtype=np.int64)
    cdef cnp.ndarray placed_columns = np.empty(job.n_entries, dtype=np.int32)
    cdef cnp.ndarray placed_values = np.empty(job.n_entries, dtype=data.dtype)
    job.task_rows = ceil_divide(job.n_rows, n_tasks)
    job.placed_columns = <int32_t*>cnp.PyArray_DATA(placed_columns)
    job.placed_values = cnp.PyArray_BYTES(placed_values)
    # Counted two places on and placed from one place on, the offsets end up in place.
    job.next_place = <int64_t*>cnp.PyArray_DATA(offsets) + 2
    report(job.run(n_tasks, 2.0 * job.n_entries, 0, n_threads))
    offsets.cumsum(out=offsets)
    job.next_place -= 1
    job.placing = True
    report(job.run(n_tasks, 5.0 * job.n_entries, 0, n_threads))
    return Sparse(placed_values, placed_columns, offsets[:job.n_rows + 1], *shape)
