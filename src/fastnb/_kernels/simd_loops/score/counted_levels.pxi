# The categorical term, scored from counts: after an update, and wherever the counts are
# mostly zeros, so that a table of every weight would be far larger.


cdef extern from "Python.h":
    PyObject* item_of "PyTuple_GET_ITEM"(PyObject* items, Py_ssize_t at) nogil


@cython.final
cdef class CountedLevelsTerm(Term):
    """Adds a score for some ``columns`` of codes to any term for the ``rest``.

    There is one reader for each column, or one for all. A column's ``n_levels`` counts
    begin at its entry of ``starts`` in that reader.

    A level scores log((count + alpha) / total) times the column's weight, given
    ``totals`` by column and class. A class whose total is negative takes the counts of
    all classes, and a level that no class has counted is no evidence.

    With ``n_scored``, the rules are scikit-learn's: each column has that many levels,
    all of them evidence, and ``totals`` are logs to subtract.
    """

    cdef Term rest
    cdef tuple readers
    cdef cnp.ndarray columns, starts, n_levels, bounds, totals, weights
    cdef Levels levels
    cdef Py_ssize_t n_readers, pitch
    cdef double alpha
    cdef bint scores_all

    def __cinit__(
        self,
        Term rest,
        Py_ssize_t n_columns,
        columns,
        readers,
        starts,
        n_levels,
        totals,
        double alpha,
        weights=None,
        n_scored=None,
        int checks=0,
    ):
        cdef Py_ssize_t t, start, length, count = len(columns)
        self.rest, self.readers, self.alpha = rest, tuple(readers), alpha
        self.n_readers, self.scores_all = len(self.readers), n_scored is not None
        cdef cnp.ndarray by_column = checked_matrix(totals)
        self.n_classes, self.n_columns = by_column.shape[1], n_columns
        self.pitch = round_up(self.n_classes, LANES)
        self.columns = checked_places(columns, count, n_columns)
        self.starts = checked_places(starts, count, INT32_MAX)
        self.n_levels = checked_places(n_levels, count, INT32_MAX)
        self.bounds = level_starts(n_scored if self.scores_all else self.n_levels)
        self.levels = levels_of(self.bounds, checks, None)
        self.totals = padded(by_column, self.n_classes, 1)
        if weights is not None:
            self.weights = checked_vector(weights, cnp.NPY_FLOAT64, count)
        self.rules_out = alpha == 0 or (rest is not None and rest.rules_out)
        cdef bint fits = self.totals.shape[0] == self.bounds.shape[0] - 1 == count
        fits &= self.n_readers in (1, count)
        if rest is not None:
            fits &= rest.n_classes == self.n_classes and rest.n_columns == n_columns
        cdef CountReader reader
        for t in range(count if fits else 0):
            reader = self.readers[t % self.n_readers]
            start, length = places_in(self.starts)[t], places_in(self.n_levels)[t]
            fits &= reader is not None and reader.n_classes == self.n_classes
            fits = fits and start + length <= reader.n_columns
        if not fits:
            raise ValueError("Each column needs its counts, for every class.")

    cdef Reading reading_for(self, Rows rows) except *:
        if rows.sparse and self.rest is not None:
            raise ValueError("Codes that two terms share must be dense.")
        return Reading(self.levels.checks & (MISSING | INFINITE), NAN, True, NULL, 0)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        cdef Py_ssize_t n_codes = self.n_columns if rows.sparse else stride
        return max(
            0 if self.rest is None else self.rest.scratch_for(rows, stride),
            ((stride + 2) * self.pitch + n_codes + TILE_SLACK) * 8,
        )

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef int problems = 0
        if self.rest is not None:
            problems = self.rest.add(rows, how, block, scratch)
        cdef double* sums = <double*>scratch
        cdef double* lines = sums + block.stride * self.pitch
        cdef double* codes = lines + 2 * self.pitch
        cdef const cnp.npy_intp* columns = <cnp.npy_intp*>self.columns.data
        cdef Py_ssize_t t, i
        cdef Window window
        cdef Span span
        scratch = <char*>(codes + (self.n_columns if rows.sparse else block.stride))
        scratch += TILE_SLACK * 8
        memset(sums, 0, block.stride * self.pitch * sizeof(double))
        for t in range(0 if rows.sparse else self.columns.shape[0]):
            window = Window(block.row, block.n_rows, columns[t], 1)
            problems |= rows.read_by_column(window, how, codes, block.stride, scratch)
            problems |= self.add_column(t, codes, block.n_rows, lines, sums)
        for i in range(block.n_rows if rows.sparse else 0):
            problems |= rows.read_span(
                block.row + i, block.row + i + 1, how, &span, scratch
            )
            if problems & ~FRACTION:
                break
            fill_row(row_of(&span, 0), codes, self.n_columns)
            for t in range(self.columns.shape[0]):
                problems |= self.add_column(
                    t, codes + columns[t], 1, lines, sums + i * self.pitch
                )
        for i in range(block.stride // LANES):
            flush_sums(sums + i * LANES * self.pitch, self.n_classes, block, i * LANES)
        return problems

    cdef int add_column(
        self,
        Py_ssize_t t,
        const double* codes,
        Py_ssize_t n_rows,
        double* line,
        double* sums,
    ) noexcept nogil:
        cdef const double* totals = <double*>self.totals.data + t * self.pitch
        cdef PyObject* reader = item_of(<PyObject*>self.readers, t % self.n_readers)
        cdef Py_ssize_t start = (<cnp.npy_intp*>self.starts.data)[t]
        cdef double weight = 1
        if self.weights is not None:
            weight = (<double*>self.weights.data)[t]
        cdef double* of_zeros = line + self.pitch
        cdef double* own
        cdef Py_ssize_t i, k, v, level
        cdef int32_t position
        cdef int problems = 0
        cdef vec count, logs
        cdef bint borrows = False
        for k in range(0 if self.scores_all else self.n_classes):
            borrows |= totals[k] < 0
        for v in range(self.pitch // LANES):
            logs = self.score(splat(0), load(totals + v * LANES), weight)
            store(of_zeros + v * LANES, logs)
        for i in range(n_rows if weight > 0 else 0):
            problems |= locate(self.levels, t, codes[i], &position)
            if position == self.levels.blank:
                continue
            level, own = position - self.levels.starts[t], sums + i * self.pitch
            if level < (<cnp.npy_intp*>self.n_levels.data)[t]:
                (<CountReader>reader).read(start + level, line)
            else:
                memset(line, 0, self.pitch * sizeof(double))
            if not (self.scores_all or is_counted(line, self.pitch)):
                continue
            if borrows:
                lend_counts(line, totals, self.n_classes)
            for v in range(self.pitch // LANES):
                count, logs = load(line + v * LANES), load(of_zeros + v * LANES)
                if any_bits(to_bits(count)):
                    logs = self.score(count, load(totals + v * LANES), weight)
                store(own + v * LANES, load(own + v * LANES) + logs)
        return problems

    cdef inline vec score(self, vec count, vec total, double weight) noexcept nogil:
        count = count + splat(self.alpha)
        if self.scores_all:
            return vector_log(count) - total
        total = if_greater(total, splat(0), total, -total)
        return splat(weight) * vector_log(count / total)


cdef void fill_row(Entries entries, double* row, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t i
    memset(row, 0, n_columns * sizeof(double))
    for i in range(entries.count):
        row[entries.columns[i]] = entries.values[i]


cdef inline bint is_counted(const double* line, Py_ssize_t pitch) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(pitch // LANES):
        if any_bits(to_bits(load(line + v * LANES))):
            return True
    return False


cdef inline void lend_counts(
    double* line, const double* totals, Py_ssize_t n_classes
) noexcept nogil:
    cdef double pooled = sum_in_order(line, n_classes)
    cdef Py_ssize_t k
    for k in range(n_classes):
        if totals[k] < 0:
            line[k] = pooled
