# The term of the count models: a sum over columns of x * (weight - normaliser).

cdef enum:
    # Up to here, most of a vector of rows would be padding.
    FEW_ROWS = 3


cdef int32_t IN_ORDER[TILE_CELLS]
IN_ORDER[:] = range(TILE_CELLS)


cdef inline double total_of(const double* values, Py_ssize_t count) noexcept nogil:
    cdef vec sums = splat(0)
    cdef Py_ssize_t i
    for i in range(count // LANES):
        sums = sums + load(values + i * LANES)
    cdef double total = sum_lanes(sums)
    for i in range(count - count % LANES, count):
        total += values[i]
    return total


@cython.final
cdef class LinearTerm(GatheringTerm):
    """Takes a (columns, classes) table of finite weights, and does not copy it.

    Keeping each class's ``normaliser`` apart lets an update rewrite only the weights
    of the columns it touches. With a ``threshold``, x is 1 above it and 0 otherwise.
    """

    cdef readonly cnp.ndarray weights
    cdef cnp.ndarray normaliser
    cdef const double* table
    cdef const double* normaliser_data
    cdef Py_ssize_t width
    cdef double threshold

    def __cinit__(self, weights, normaliser=None, double threshold=NAN):
        self.weights = checked_table(weights)
        self.n_columns, self.n_classes = self.weights.shape[0], self.weights.shape[1]
        if normaliser is not None:
            self.normaliser = checked_vector(
                normaliser, cnp.NPY_FLOAT64, self.n_classes
            )
        self.table, self.normaliser_data = doubles(self.weights), doubles(self.normaliser)
        self.width = table_width(self.n_classes)
        self.threshold, self.spreads_errors = threshold, isnan(threshold)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, MISSING | INFINITE, self.threshold)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        if rows.sparse or rows.n_rows <= FEW_ROWS:
            return sums_size(self.n_classes) * 8
        return (tile_columns(rows, stride) + 1) * stride * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        if rows.sparse:
            return self.add_sparse(rows, how, block, scratch)
        if rows.n_rows <= FEW_ROWS:
            return self.add_few(rows, how, block, scratch)
        return self.add_dense(rows, how, block, scratch)

    cdef int add_entries(
        self, Entries entries, const int32_t* later, double* sums
    ) noexcept nogil:
        cdef Picks picks = Picks(entries.columns, 1, entries.values, entries.count, NULL)
        if self.n_columns * self.width * 8 > 2 * SLICE_BYTES:
            picks.later = later
        self.add_picks(self.table, picks, sums)
        return 0

    cdef void add_picks(
        self, const double* table, Picks picks, double* sums
    ) noexcept nogil:
        cdef double total
        cdef Py_ssize_t k
        gather(True, table, self.width, picks, sums)
        if self.normaliser_data:
            total = total_of(picks.factors, picks.count)
            for k in range(self.n_classes):
                sums[k] -= total * self.normaliser_data[k]

    cdef int add_few(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* sums = <double*>scratch
        cdef Py_ssize_t i, k
        cdef Window window
        cdef Tile tile
        cdef int problems = 0
        scratch += self.scratch_for(rows, block.stride)
        for i in range(block.n_rows):
            memset(sums, 0, self.width * sizeof(double))
            window = Window(0, 0, 0, 0)
            while advance(&window, rows, Block(block.row + i, 1, LANES, NULL)):
                problems |= rows.read_by_row(window, how, &tile, scratch)
                self.add_picks(
                    self.table + window.column * self.width,
                    Picks(&IN_ORDER[0], 1, tile.values, window.n_columns, NULL),
                    sums,
                )
            for k in range(self.n_classes):
                block.scores[k * block.stride + i] += sums[k]
        return problems

    cdef int add_dense(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* totals = <double*>scratch
        cdef double* tile = totals + block.stride
        cdef Window window = Window(0, 0, 0, 0)
        cdef Panel panel = Panel(tile, 0, NULL, NULL, NULL, self.width)
        cdef int problems = 0
        cdef Py_ssize_t i, k
        scratch += self.scratch_for(rows, block.stride)
        memset(totals, 0, block.stride * sizeof(double))
        while not problems and advance(&window, rows, block):
            problems = rows.read_by_column(window, how, tile, block.stride, scratch)
            panel.n_columns = window.n_columns
            panel.weights = self.table + window.column * self.width
            add_tile(LINEAR, panel, self.n_classes, rows, window, block)
            if self.normaliser_data:
                add_columns(tile, window.n_columns, block.stride, totals)
        if self.normaliser_data:
            for k in range(self.n_classes):
                for i in range(block.stride):
                    block.scores[k * block.stride + i] -= (
                        totals[i] * self.normaliser_data[k]
                    )
        return problems


cdef void add_columns(
    const double* tile, Py_ssize_t n_columns, Py_ssize_t stride, double* totals
) noexcept nogil:
    cdef vec total
    cdef Py_ssize_t i, j
    for i in range(stride // LANES):
        total = load(totals + i * LANES)
        for j in range(n_columns):
            total = total + load(tile + j * stride + i * LANES)
        store(totals + i * LANES, total)
