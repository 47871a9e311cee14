# The term of the count models: a sum over columns of x * (weight - normaliser).

cdef enum:
    # So few rows would leave most lanes empty, so their lanes hold classes instead.
    FEW_ROWS = 3


cdef int32_t IN_ORDER[TILE_CELLS]
IN_ORDER[:] = range(TILE_CELLS)


@cython.final
cdef class LinearTerm(GatheringTerm):
    """Takes a (columns, classes) table of finite weights, and does not copy it.

    Keeping each class's ``normaliser`` apart lets an update rewrite only the weights
    of the columns it touches. With a ``threshold``, x is 1 above it and 0 otherwise.
    """

    cdef readonly cnp.ndarray weights
    cdef cnp.ndarray normaliser
    cdef const double* table
    cdef const double* offsets
    cdef Py_ssize_t width
    cdef double threshold

    def __cinit__(self, weights, normaliser=None, double threshold=NAN):
        self.weights = checked_table(weights)
        self.n_columns, self.n_classes = self.weights.shape[0], self.weights.shape[1]
        self.width = table_width(self.n_classes)
        self.normaliser = np.zeros(self.width)
        if normaliser is not None:
            self.normaliser[:self.n_classes] = normaliser
        self.table, self.offsets = doubles(self.weights), doubles(self.normaliser)
        self.is_large = self.n_columns * self.width * 8 > 2 * SLICE_BYTES
        self.threshold, self.spreads_errors = threshold, isnan(threshold)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, MISSING | INFINITE, self.threshold)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        if rows.sparse or rows.n_rows <= FEW_ROWS:
            return sums_size(self.n_classes) * 8
        return tile_columns(rows, stride) * stride * 8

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
        cdef Picks picks = Picks(
            entries.columns, 1, entries.values, entries.count, self.offsets, later
        )
        gather(True, self.table, self.width, picks, sums)
        return 0

    cdef int add_few(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* sums = <double*>scratch
        cdef Py_ssize_t i, k
        cdef Window window
        cdef Tile tile
        cdef Picks picks = Picks(&IN_ORDER[0], 1, NULL, 0, self.offsets, NULL)
        cdef const double* table
        cdef int problems = 0
        scratch += self.scratch_for(rows, block.stride)
        for i in range(block.n_rows):
            memset(sums, 0, self.width * sizeof(double))
            window = Window(0, 0, 0, 0)
            while advance(&window, rows, Block(block.row + i, 1, LANES, NULL)):
                problems |= rows.read_by_row(window, how, &tile, scratch)
                picks.factors, picks.count = tile.values, window.n_columns
                table = self.table + window.column * self.width
                gather(True, table, self.width, picks, sums)
            for k in range(self.n_classes):
                block.scores[k * block.stride + i] += sums[k]
        return problems

    cdef int add_dense(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* tile = <double*>scratch
        cdef Window window = Window(0, 0, 0, 0)
        cdef Panel panel = Panel(tile, 0, NULL, NULL, self.offsets, self.width)
        cdef int problems = 0
        scratch += self.scratch_for(rows, block.stride)
        while not problems and advance(&window, rows, block):
            problems = rows.read_by_column(window, how, tile, block.stride, scratch)
            panel.n_columns = window.n_columns
            panel.weights = self.table + window.column * self.width
            add_tile(LINEAR, panel, self.n_classes, rows, window, block)
        return problems
