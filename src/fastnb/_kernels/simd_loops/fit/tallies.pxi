# The weight of each level of each column, by class: the categorical statistics.


@cython.final
cdef class TallyAccumulator(Accumulator):
    cdef Levels levels

    cdef int add_window(
        self, Window window, Ahead ahead, Partial partial, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i, j, code, stride = round_up(window.n_rows, LANES)
        cdef int32_t* positions = <int32_t*>scratch
        cdef int32_t position, blank = self.levels.blank
        cdef double* cells
        cdef double weight
        cdef int problems = locate_window(
            self.levels,
            self.rows,
            window,
            &self.how,
            stride,
            positions,
            <char*>(positions + TILE_CELLS),
        )
        for i in range(window.n_rows):
            code, weight = self.class_of(window.row + i), self.weight_of(window.row + i)
            partial.totals[code] += weight
            cells = partial.cells + code * self.class_cells
            prefetch_step(&ahead)
            for j in range(window.n_columns):
                position = positions[j * stride + i]
                if position != blank:
                    cells[position] += weight
        return problems

    cdef int add_entries(
        self, const Entries* entries, double weight, double* cells
    ) noexcept nogil:
        cdef int32_t position
        cdef int problems = 0
        cdef Py_ssize_t i
        for i in range(entries.count):
            problems |= locate(
                self.levels, entries.columns[i], entries.values[i], &position
            )
            if position != self.levels.blank:
                cells[position] += weight
        return problems


def tally_levels(
    Rows rows not None,
    codes,
    Py_ssize_t n_classes,
    weights,
    n_threads,
    n_levels,
    int checks,
    tops=None,
):
    """Return each class's weight, and its tallies with the columns' levels end to end.

    A code that is no level is skipped, unless ``checks`` has its ``Problem``.
    With each level's ``tops``, tally numbers by the bins that they fall in.
    """
    cdef TallyAccumulator job = TallyAccumulator.__new__(TallyAccumulator)
    starts = level_starts(checked_vector(n_levels, cnp.NPY_INT64, rows.n_columns))
    job.prepare(rows, codes, n_classes, weights)
    tops = checked_tops(tops, starts)
    job.levels = levels_of(starts, checks, tops)
    job.how = reading(rows, checks & (MISSING | INFINITE), NAN)
    job.how.unique = True
    job.rows_in_lanes = True
    job.own_scratch = TILE_CELLS * (sizeof(int32_t) + sizeof(double))
    totals, cells = job.accumulate(job.levels.blank, 3 if rows.sparse else 1, n_threads)
    return totals, cells[:, :job.levels.blank]


@cython.final
cdef class MaximumAccumulator(Accumulator):
    cdef int add_window(
        self, Window window, Ahead ahead, Partial partial, char* scratch
    ) noexcept nogil:
        cdef Tile tile
        cdef int problems = self.rows.read_by_row(window, &self.how, &tile, scratch)
        cdef Py_ssize_t i
        for i in range(window.n_rows):
            prefetch_step(&ahead)
            if self.weight_of(window.row + i) > 0:
                partial.totals[0] += 1
                keep_greater(
                    partial.cells + window.column,
                    tile.values + i * tile.stride,
                    window.n_columns,
                )
        return problems

    cdef int add_entries(
        self, const Entries* entries, double weight, double* cells
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(entries.count):
            if entries.values[i] > cells[entries.columns[i]]:
                cells[entries.columns[i]] = entries.values[i]
        return 0

    cdef void combine(self, double* cells, const double* other) noexcept nogil:
        keep_greater(cells, other, self.class_cells)


cdef inline void keep_greater(
    double* highest, const double* values, Py_ssize_t count
) noexcept nogil:
    cdef vec old, new
    cdef Py_ssize_t j
    for j in range(ceil_divide(count, LANES)):
        old, new = load(highest + j * LANES), load(values + j * LANES)
        store(highest + j * LANES, greater(new, old))


def column_maxima(Rows rows not None, weights, n_threads, Py_ssize_t n_rows):
    """Return each column's maximum, at least 0, in the first rows of weight > 0."""
    cdef MaximumAccumulator job = MaximumAccumulator.__new__(MaximumAccumulator)
    job.prepare(rows, None, 1, weights)
    job.n_rows = max(0, min(n_rows, rows.n_rows))
    job.how = reading(rows, MISSING | INFINITE, NAN)
    job.how.unique = True
    return job.accumulate(rows.n_columns, 0.2, n_threads)[1][0, :rows.n_columns]
