# Weighted sums of each column, by class: the statistics of the count models.


@cython.final
cdef class SumAccumulator(Accumulator):
    cdef int add_window(self, Window window, Part part, char* scratch) noexcept nogil:
        cdef Tile tile
        cdef int problems = self.rows.read_by_row(window, &self.how, &tile, scratch)
        cdef Py_ssize_t i, j, code, n_vectors = ceil_divide(window.n_columns, LANES)
        cdef Py_ssize_t class_cells = self.class_cells
        cdef Ahead ahead = next_window(self.rows, window)
        cdef const double* row
        cdef double* sums
        cdef double weight
        for i in range(window.n_rows):
            code, weight = self.class_of(window.row + i), self.weight_of(window.row + i)
            part.totals[code] += weight
            row = tile.values + i * tile.stride
            sums = part.cells + code * class_cells + window.column
            prefetch_range(ahead.start + i * ahead.stride, ahead.n_bytes)
            for j in range(n_vectors):
                store(
                    sums + j * LANES,
                    load(sums + j * LANES) + splat(weight) * load(row + j * LANES),
                )
        return problems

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
    job.prepare(rows, codes, n_classes, weights)
    job.how = reading(rows, MISSING | INFINITE | (0 if signed else NEGATIVE), threshold)
    totals, sums = job.accumulate(rows.n_columns, 1 if rows.sparse else 0.2, n_threads)
    return totals, sums[:, :rows.n_columns]
