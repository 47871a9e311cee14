# The term of the count models: a sum over columns of x * (weight - normaliser).

cdef enum:
    # So few rows would leave most lanes empty, so their lanes hold classes instead.
    FEW_ROWS = 3
    # With fewer classes, a pass over the entries for each strip gains nothing.
    MANY_CLASSES = 64
    COLUMNS_IN_LINE = 256  # of a single row, scored at once


cdef int32_t IN_ORDER[TILE_CELLS]
IN_ORDER[:] = range(TILE_CELLS)


@cython.final
cdef class LinearTerm(GatheringTerm):
    """Takes a (columns, classes) table of finite weights, and does not copy it.

    Each class's ``normaliser`` is subtracted as a row is scored, as ``CountedTerm``
    must do it. With a ``threshold``, x is 1 above it and 0 otherwise.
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
        self.in_strips = self.is_large and self.n_classes > MANY_CLASSES
        self.threshold, self.spreads_errors = threshold, isnan(threshold)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, MISSING | INFINITE, self.threshold)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        if rows.sparse and self.in_strips and stride > LANES:
            return batch_bytes(batch_room(rows))
        if rows.sparse and self.width <= GATHERED_VECTORS * LANES:
            return stride * round_up(self.n_classes, LANES) * 8
        if rows.sparse or rows.n_rows <= FEW_ROWS:
            return sums_size(self.n_classes) * 8
        return tile_columns(rows, stride) * stride * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        if rows.sparse and self.in_strips and block.stride > LANES:
            return self.add_strips(rows, how, block, scratch)
        cdef NarrowTable narrow
        if rows.sparse and self.width <= GATHERED_VECTORS * LANES:
            narrow = NarrowTable(self.table, self.offsets, self.width, self.is_large)
            return add_narrow_rows(narrow, self.n_classes, rows, how, block, scratch)
        if rows.sparse:
            return self.add_sparse(rows, how, block, scratch)
        if rows.n_rows <= FEW_ROWS:
            return self.add_few(rows, how, block, scratch)
        return self.add_dense(rows, how, block, scratch)

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        return line_bytes(self.n_classes)

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        """A dense row must have just the term's columns, in order."""
        if rows.sparse:
            return GatheringTerm.add_row(self, rows, row, sums, scratch)
        cdef double flags[COLUMNS_IN_LINE]
        cdef double* own = cleared(scratch, self.width)
        cdef Panel panel = Panel(NULL, 0, NULL, NULL, self.offsets, self.width)
        cdef Py_ssize_t column = 0
        while column < self.n_columns:
            panel.n_columns = min(self.n_columns - column, <Py_ssize_t>COLUMNS_IN_LINE)
            panel.tile = row.entries.values + column
            panel.weights = self.table + column * self.width
            if not isnan(row.how.threshold):
                binarize(panel.tile, panel.n_columns, row.how.threshold, flags)
                panel.tile = flags
            add_line(LINEAR, panel, &IN_ORDER[0], own)
            column += panel.n_columns
        add_sums(sums, own, self.width)
        return inspect(row.entries.values, self.n_columns, row.how.checks)

    cdef int add_entries(
        self, Entries entries, const int32_t* later, double* sums
    ) noexcept nogil:
        cdef Picks picks = Picks(
            entries.columns, 1, entries.values, entries.count, self.offsets, later
        )
        gather(True, self.table, self.width, picks, sums)
        return 0

    cdef int add_strips(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        """Take many rows through each strip of classes before the next."""
        cdef Py_ssize_t strip, stop = block.row + block.n_rows
        cdef Batch batch
        cdef int problems
        start_batches(&batch, block.row, batch_room(rows), scratch)
        scratch += self.scratch_for(rows, block.stride)
        while batch.row + batch.n_rows < stop:
            problems = read_batch(&batch, rows, stop, how, scratch)
            if problems:
                return problems
            for strip in range(ceil_divide(self.width, STRIP_VECTORS * LANES)):
                self.add_strip(&batch, strip * STRIP_VECTORS * LANES, block)
        return 0

    cdef void add_strip(
        self, const Batch* batch, Py_ssize_t code, Block block
    ) noexcept nogil:
        cdef double sums[MOST_LANES * STRIP_VECTORS * MOST_LANES]
        cdef Py_ssize_t n_classes = min(STRIP_VECTORS * LANES, self.n_classes - code)
        cdef Py_ssize_t i, start, row, pitch = round_up(n_classes, LANES)
        cdef Picks picks = Picks(NULL, 1, NULL, 0, self.offsets + code, NULL)
        cdef const double* table = self.table + code
        cdef double* own
        memset(sums, 0, LANES * pitch * sizeof(double))
        block.scores += code * block.stride
        for i in range(batch.n_rows):
            start, row = batch.starts[i], batch.row - block.row + i
            picks.positions = batch.entries.columns + start
            picks.factors = batch.entries.values + start
            picks.count = batch.starts[i + 1] - start
            picks.later = batch.later + start if batch.later else NULL
            own = &sums[row % LANES * pitch]
            if pitch == STRIP_VECTORS * LANES:
                gather_vectors(STRIP_VECTORS, True, table, self.width, picks, own, 0)
            else:
                gather_part(pitch // LANES, True, table, self.width, picks, own)
            if row % LANES == LANES - 1 or i == batch.n_rows - 1:
                flush_sums(sums, n_classes, block, row - row % LANES)

    cdef double screen_payback(self, Rows rows) noexcept:
        if not rows.sparse:
            return product_payback(rows, self.n_classes, False)
        if self.n_classes <= LANES or self.n_columns == 0:
            return 0
        return rows.n_values / (
            self.n_columns * (12 + 200.0 / self.n_classes) + 1e6 / self.n_classes
        )

    cdef Screen build_screen(self, bint sparse, n_threads):
        if sparse:
            return sparse_screen(self, n_threads)
        return linear_screen(self.weights - self.normaliser[:self.n_classes])

    cdef int rescore(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        if not rows.sparse:
            return self.add(rows, how, block, scratch)
        cdef double sums[MOST_LANES]
        cdef Py_ssize_t k, code = -LANES
        cdef Span span
        cdef int problems = rows.read_span(
            block.row, block.row + 1, how, &span, scratch
        )
        if problems:
            return problems
        cdef Entries row = span.entries
        cdef Picks picks = Picks(row.columns, 1, row.values, row.count, NULL, NULL)
        for k in range(self.n_classes):
            if block.scores[k * block.stride] == -INFINITY:
                continue
            if k >= code + LANES:  # the very arithmetic of ``add``, for the same bits
                code = k - k % LANES
                picks.offsets = self.offsets + code
                store(sums, splat(0))
                gather_part(1, True, self.table + code, self.width, picks, sums)
            block.scores[k * block.stride] += sums[k - code]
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
