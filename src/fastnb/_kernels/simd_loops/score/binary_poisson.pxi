# The Bernoulli and Poisson terms of a table's columns. NaN is no evidence.


cdef inline const double* table_row(cnp.ndarray table, Py_ssize_t row) noexcept nogil:
    return <double*>cnp.PyArray_GETPTR1(table, row)


cdef class WholeNumberTerm(Term):
    """Takes two (columns, classes) tables, which may hold -inf, for dense views."""

    cdef cnp.ndarray weights, at_zero

    def __cinit__(self, weights, at_zero, *_options):
        if np.shape(weights) != np.shape(at_zero):
            raise ValueError("The tables of a term must have one shape.")
        self.weights, self.at_zero = checked_table(weights), checked_table(at_zero)
        self.n_columns, self.n_classes = np.shape(weights)
        self.rules_out = np.isinf(weights).any() or np.isinf(at_zero).any()

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return tile_columns(rows, stride) * stride * 8

    cdef inline Panel panel(self, const double* tile, Window window) noexcept nogil:
        return Panel(
            tile,
            window.n_columns,
            table_row(self.weights, window.column),
            NULL,
            table_row(self.at_zero, window.column),
            table_width(self.n_classes),
        )


cdef bint is_binary(const double* tile, Py_ssize_t n_vectors) noexcept nogil:
    cdef vec_bits found = to_bits(splat(0))
    cdef Py_ssize_t i
    for i in range(n_vectors):
        found |= to_bits(not_binary(load(tile + i * LANES)))
    return sum_lanes(from_bits(found << 1 >> 1)) == 0


@cython.final
cdef class BinaryTerm(WholeNumberTerm):
    """Scores 1 by ``weights`` and 0 by ``at_zero``; any other value is no evidence."""

    # A tile of only 0 and 1 is scored linearly: x * gains, plus the score of all zeros.
    # That score is a difference of two ``totals``, the running sums of ``at_zero``.
    cdef cnp.ndarray gains, totals, negated_totals

    def __cinit__(self, weights, at_zero):
        if not self.rules_out:
            totals = np.pad(np.cumsum(at_zero, axis=0), [(1, 0), (0, 0)])
            self.totals = checked_table(totals)
            self.negated_totals = checked_table(-totals)
            self.gains = checked_table(weights - at_zero)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, 0, NAN)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* tile = <double*>scratch
        cdef Window w = Window(0, 0, 0, 0)
        cdef Py_ssize_t n_cells, end, n_classes = self.n_classes
        cdef int problems = 0
        cdef Panel panel
        scratch += self.scratch_for(rows, block.stride)
        while not problems and advance(&w, rows, block):
            problems = rows.read_by_column(w, how, tile, block.stride, scratch)
            panel, n_cells = self.panel(tile, w), w.n_columns * block.stride
            if self.rules_out or not is_binary(tile, n_cells // LANES):
                problems |= inspect(tile, n_cells, INFINITE)
                add_tile(BINARY, panel, n_classes, rows, w, block)
                continue
            panel.weights = table_row(self.gains, w.column)
            panel.constants = table_row(self.totals, 0)  # zeros
            add_tile(LINEAR, panel, n_classes, rows, w, block)
            end = w.column + w.n_columns
            add_by_class(block, table_row(self.totals, end), n_classes)
            if w.column:
                add_by_class(block, table_row(self.negated_totals, w.column), n_classes)
        return problems

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        return 0

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        cdef Window whole = Window(0, 1, 0, self.n_columns)
        cdef Panel panel = self.panel(row.entries.values, whole)
        cdef const int32_t* columns = row.entries.columns
        cdef vec_bits others = to_bits(splat(self.rules_out))
        cdef Py_ssize_t j
        for j in range(self.n_columns):
            others |= to_bits(not_binary(splat(panel.tile[columns[j]])))
        if lane(from_bits(others), 0) != 0:
            add_line(BINARY, panel, columns, sums)
            return inspect_row(row, INFINITE)
        panel.weights = table_row(self.gains, 0)
        panel.constants = table_row(self.totals, 0)  # zeros
        add_line(LINEAR, panel, columns, sums)
        add_sums(sums, table_row(self.totals, self.n_columns), panel.width)
        return 0


@cython.final
cdef class PoissonTerm(WholeNumberTerm):
    """Scores ``x * weights + at_zero``, less log(x!) with ``factorials``; x >= 0."""

    cdef bint factorials

    def __cinit__(self, weights, at_zero, bint factorials=False):
        self.factorials = factorials

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, INFINITE | NEGATIVE, NAN)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* tile = <double*>scratch
        cdef Window w = Window(0, 0, 0, 0)
        cdef int problems = 0
        scratch += self.scratch_for(rows, block.stride)
        while not problems and advance(&w, rows, block):
            problems = rows.read_by_column(w, how, tile, block.stride, scratch)
            add_tile(POISSON, self.panel(tile, w), self.n_classes, rows, w, block)
            if self.factorials:
                subtract_factorials(tile, w.n_columns, self.n_classes, block)
        return problems

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        if self.factorials:
            return Term.add_row(self, rows, row, sums, scratch)
        cdef Window whole = Window(0, 1, 0, self.n_columns)
        cdef Panel panel = self.panel(row.entries.values, whole)
        add_line(POISSON, panel, row.entries.columns, sums)
        return inspect_row(row, row.how.checks)


cdef void subtract_factorials(
    const double* tile, Py_ssize_t n_columns, Py_ssize_t n_classes, Block block
) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef double total
    for i in range(block.n_rows):
        total = 0
        for j in range(n_columns):
            if tile[j * block.stride + i] > 0:
                total += lgamma(tile[j * block.stride + i] + 1)
        for k in range(n_classes):
            block.scores[k * block.stride + i] -= total
