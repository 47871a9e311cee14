# Weighted sums of each column, by class: the statistics of the count models.


@cython.final
cdef class SumAccumulator(Accumulator):
    cdef int add_window(
        self, Window window, Ahead ahead, Partial partial, char* scratch
    ) noexcept nogil:
        if isnan(self.how.threshold):
            return self.add_rows(False, window, ahead, partial, scratch)
        return self.add_rows(True, window, ahead, partial, scratch)

    cdef inline int add_rows(
        self, bint binary, Window window, Ahead ahead, Partial partial, char* scratch
    ) noexcept nogil:
        cdef Tile tile = self.read_unchecked(window, scratch)
        cdef Py_ssize_t i, j, code, n_vectors = ceil_divide(window.n_columns, LANES)
        cdef Py_ssize_t class_cells = self.class_cells
        cdef vec value, weight, threshold = splat(self.how.threshold)
        cdef Watch watch = new_watch()
        cdef double* sums
        for i in range(window.n_rows):
            prefetch_step(&ahead)
            code = self.class_of(window.row + i)
            weight = splat(self.weight_of(window.row + i))
            partial.totals[code] += lane(weight, 0)
            sums = partial.cells + code * class_cells + window.column
            for j in range(n_vectors):
                value = watched(&watch, tile.values + i * tile.stride + j * LANES)
                if binary:
                    value = if_greater(value, threshold, splat(1), splat(0))
                store(sums + j * LANES, load(sums + j * LANES) + weight * value)
        return self.problems_of(watch, window, scratch)

    cdef int add_entries(
        self, Entries entries, double weight, double* cells
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(entries.count):
            cells[entries.columns[i]] += weight * entries.values[i]
        return 0


def sum_columns(
    Rows rows not None,
    codes,
    Py_ssize_t n_classes,
    weights,
    n_threads,
    double threshold=NAN,
    bint signed=False,
):
    """Return each class's weight, and its sums as a (classes, columns) array.

    With a ``threshold``, count the values above it. ``signed`` allows negative ones.
    """
    cdef SumAccumulator job = SumAccumulator.__new__(SumAccumulator)
    job.how = reading(rows, MISSING | INFINITE | (0 if signed else NEGATIVE), threshold)
    if type(rows) is Scattered:
        result = sum_scattered(rows, job.how, codes, n_classes, weights)
        if result is not None:
            return result
    job.prepare(rows, codes, n_classes, weights)
    totals, sums = job.accumulate(rows.n_columns, 1 if rows.sparse else 0.2, n_threads)
    return totals, sums[:, :rows.n_columns]
