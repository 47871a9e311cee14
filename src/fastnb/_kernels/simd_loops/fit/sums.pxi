# Weighted sums of each column, by class: the statistics of the count models.


@cython.final
cdef class SumAccumulator(Accumulator):
    cdef Sparse plain  # the rows, if ``add_lone_row`` can read them in place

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

    cdef int add_span(
        self, const Span* span, Py_ssize_t row, Partial partial
    ) noexcept nogil:
        """Add sparse rows, fetching the next row's cells while adding each one."""
        cdef const int32_t* later = self.rows.columns_ahead(row)
        if not later or span.n_rows < 2:
            return Accumulator.add_span(self, span, row, partial)
        cdef const int32_t* columns = span.entries.columns
        cdef const double* values = span.entries.values
        cdef bint is_large = 8 * self.n_classes * self.class_cells > SLICE_BYTES
        cdef Py_ssize_t i, j, step, end, start = 0
        cdef double* cells
        cdef double* next_cells
        cdef double weight
        for i in range(span.n_rows):
            end, weight = span.ends[i], self.weight_of(row + i)
            # Misses among the cells stall the CPU's own prefetching of the input.
            prefetch_range(later + start + 2 * SPAN_ENTRIES, (end - start) * 4)
            prefetch_range(values + start + 2 * SPAN_ENTRIES, (end - start) * 8)
            cells = self.cells_of(partial, row + i)
            partial.totals[self.class_of(row + i)] += weight
            step = end - start
            if is_large and end + step <= span.entries.count and i + 1 < span.n_rows:
                next_cells = self.cells_of(partial, row + i + 1)
                for j in range(start, end):
                    prefetch(next_cells + columns[j + step])
                    cells[columns[j]] += weight * values[j]
            else:
                for j in range(start, end):
                    cells[columns[j]] += weight * values[j]
            start = end
        return 0

    cdef int add_lone_row(
        self, Py_ssize_t row, Py_ssize_t later, Partial partial, char* scratch
    ) noexcept nogil:
        """Check, add and prefetch in one loop, so that all the cache misses overlap."""
        if self.plain is None:
            return Accumulator.add_lone_row(self, row, later, partial, scratch)
        cdef Entries entries
        if not self.plain.unchecked_row(row, &entries, <double*>scratch):
            return MALFORMED
        cdef Py_ssize_t first = index_at(self.plain.starts, later)
        cdef Py_ssize_t n_later = index_at(self.plain.starts, later + 1) - first
        cdef Py_ssize_t i, at = 0, stride = self.plain.values.stride
        cdef const int32_t* columns = <const int32_t*>self.plain.columns.data + first
        cdef const char* values = self.plain.values.data + first * stride
        cdef double* cells = self.cells_of(partial, row)
        cdef double weight = self.weight_of(row)
        cdef uint32_t n_columns = self.rows.n_columns
        cdef uint64_t signs = 0
        while at + 8 <= entries.count:
            prefetch(columns + at)
            prefetch(values + at * stride)
            for i in range(8):
                if not add_checked(entries, at + i, weight, cells, n_columns, &signs):
                    return MALFORMED
            at += 8
        n_later = min(n_later, at + 256) - at + 8
        prefetch_range(columns + at, (n_later + 8) * 4)
        prefetch_range(values + at * stride, n_later * self.plain.values.itemsize)
        for i in range(at, entries.count):
            if not add_checked(entries, i, weight, cells, n_columns, &signs):
                return MALFORMED
        partial.totals[self.class_of(row)] += weight
        if signs >> 63:
            return inspect(entries.values, entries.count, self.how.checks)
        return 0

    cdef int add_entries(
        self, const Entries* entries, double weight, double* cells
    ) noexcept nogil:
        cdef const int32_t* columns = entries.columns
        cdef const double* values = entries.values
        cdef Py_ssize_t i
        for i in range(entries.count):
            cells[columns[i]] += weight * values[i]
        return 0


cdef inline bint add_checked(
    Entries entries,
    Py_ssize_t i,
    double weight,
    double* cells,
    uint32_t n_columns,
    uint64_t* signs,
) noexcept nogil:
    """Add an entry if its column is in range. A doubtful value sets a sign bit."""
    cdef uint32_t column = entries.columns[i]
    cdef uint64_t bits
    if unlikely(column >= n_columns):
        return False
    memcpy(&bits, entries.values + i, 8)
    signs[0] |= bits | (bits + (<uint64_t>1 << 52))  # NaN and infinity carry into it
    cells[column] += weight * entries.values[i]
    return True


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
    if type(job.rows) is Sparse and isnan(threshold):
        job.plain = None if (<Sparse>job.rows).columns.wide else job.rows
    totals, sums = job.accumulate(rows.n_columns, 1 if rows.sparse else 0.2, n_threads)
    return totals, sums[:, :rows.n_columns]
