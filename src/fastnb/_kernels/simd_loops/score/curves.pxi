# The kernel-density term: each class's log-density as a piecewise cubic.
#
# An even grid of cells says which piece nearly every value falls in. The other values
# use a binary search of the knots and, for a class with no cubic, the exact kernel sum.

cdef enum:
    SUMMED_VECTORS = 4
    # Columns are scored this many at a time, so that their tables stay in the cache.
    COLUMNS_AT_ONCE = 8


cdef struct Place:
    # A piece's coefficients, and a position measured in cells: in the grid, that of the
    # piece's middle; for a value, its own from that middle.
    const double* line
    double position


cdef struct Grid:
    double scale
    double shift
    double last_cell
    # Cell 0 is for NaN, and the next and the last for all values beyond the grid.
    const Place* cells
    double weight
    bint packed


@cython.final
cdef class Curves:
    """One column's cubics, whose sum is multiplied by ``weight``.

    ``cubics`` has the shape (pieces, 4, classes), or (pieces, 2, classes) if packed.
    Each takes the distance from its piece's middle, in ``step``s. Where one is NaN, the
    kernels are summed. ``pieces`` has the piece of each cell from ``first * step`` on,
    or -1 to search for it.
    """

    cdef Mixtures mixtures
    cdef cnp.ndarray knots, missing, table, cells
    cdef Py_ssize_t n_pieces, line_size
    cdef Grid grid

    def __cinit__(
        self, Mixtures mixtures not None, knots, cubics, pieces, step, first, weight
    ):
        cdef Py_ssize_t n_classes = mixtures.n_classes, n_pieces = len(cubics), i
        cdef Py_ssize_t n_planes = 2 if cubics.shape[1] == 2 else 4
        self.mixtures, self.n_pieces = mixtures, n_pieces
        self.knots = knots = checked_vector(knots, cnp.NPY_FLOAT64, n_pieces + 1)
        # One more piece, with no cubics, stands for all that lies beyond the knots.
        padded = np.zeros((n_pieces + 1, n_planes, round_up(n_classes, LANES)))
        self.missing = missing = np.ones((n_pieces + 1, n_classes), bool)
        missing[:n_pieces] = np.isnan(cubics[:, 0])
        np.copyto(padded[:n_pieces, :, :n_classes], cubics, where=~missing[:-1, None])
        # A line has, for each vector of classes, each plane.
        self.table, self.line_size = aligned_zeros(padded.size), padded[0].size
        by_vector = padded.reshape(n_pieces + 1, n_planes, -1, LANES)
        self.table[:] = by_vector.transpose(0, 2, 1, 3).ravel()

        self.cells = np.zeros((len(pieces) + 3, 2))  # a Place fits in two doubles
        cdef Place* cells = <Place*>doubles(self.cells)
        cdef cnp.ndarray quick = np.where(missing.any(axis=1)[pieces], -1, pieces)
        quick = checked_vector(quick, cnp.NPY_INT64, len(pieces))
        cdef const int64_t* found = <int64_t*>cnp.PyArray_DATA(quick)
        self.grid = Grid(
            1 / step, first - 2, len(pieces) + 2, cells, weight, n_planes == 2
        )
        cells[0].line = self.line(n_pieces)
        for i in range(len(pieces)):
            if found[i] >= 0:
                cells[i + 2].line = self.line(found[i])
                cells[i + 2].position = (
                    self.middle(found[i]) * self.grid.scale - self.grid.shift
                )

    cdef inline const double* line(self, Py_ssize_t piece) noexcept nogil:
        return <double*>cnp.PyArray_DATA(self.table) + piece * self.line_size

    cdef inline double middle(self, Py_ssize_t piece) noexcept nogil:
        cdef const double* knots = <double*>cnp.PyArray_DATA(self.knots) + piece
        return knots[0] + (knots[1] - knots[0]) / 2

    cdef Place search(self, double x, double* scores, Py_ssize_t stride) noexcept nogil:
        """Return a value's place, and score the classes that have no cubic there."""
        cdef const double* knots = <double*>cnp.PyArray_DATA(self.knots)
        cdef Py_ssize_t k, piece = count_up_to(knots, self.n_pieces + 1, x) - 1
        cdef double position = 0
        if 0 <= piece < self.n_pieces:
            position = (x - self.middle(piece)) * self.grid.scale
        else:
            piece = self.n_pieces
        cdef const char* missing = <char*>cnp.PyArray_DATA(self.missing)
        for k in range(self.mixtures.n_classes):
            if missing[piece * self.mixtures.n_classes + k]:
                scores[k * stride] += self.grid.weight * self.mixtures.at(k, x)
        return Place(self.line(piece), position if isfinite(position) else 0)


cdef inline void sum_cubics(
    int n_vectors,
    const Grid* grids,
    const Place* places,
    Py_ssize_t n_columns,
    Py_ssize_t first,
    double* sums,
) noexcept nogil:
    """Add one row's columns to the sums of some vectors of classes."""
    cdef vec totals[SUMMED_VECTORS]
    cdef vec t, weight, c0, c1, c2, c3
    cdef const double* c
    cdef Py_ssize_t j
    cdef int v
    for v in range(n_vectors):
        totals[v] = load(sums + (first + v) * LANES)
    for j in range(n_columns):
        t, weight = splat(places[j].position), splat(grids[j].weight)
        if grids[j].packed:  # see _packed in cubics.py
            for v in range(n_vectors):
                c = places[j].line + 2 * LANES * (first + v)
                c0, c1 = load(c), load(c + LANES)
                c3, c2 = from_bits(to_bits(c0) << 40), from_bits(to_bits(c1) << 32)
                totals[v] = totals[v] + weight * (((c3 * t + c2) * t + c1) * t + c0)
        else:
            for v in range(n_vectors):
                c = places[j].line + 4 * LANES * (first + v)
                c0, c1 = load(c), load(c + LANES)
                c2, c3 = load(c + 2 * LANES), load(c + 3 * LANES)
                totals[v] = totals[v] + weight * (((c3 * t + c2) * t + c1) * t + c0)
    for v in range(n_vectors):
        store(sums + (first + v) * LANES, totals[v])


@cython.final
cdef class CurvesTerm(Term):
    """Takes the ``Curves`` of each column, for dense views. NaN is no evidence."""

    cdef tuple columns
    cdef PyObject** items
    cdef Grid* grids

    def __cinit__(self, columns):
        self.columns = tuple(columns)
        self.items = PySequence_Fast_ITEMS(self.columns)
        self.n_columns = len(self.columns)
        self.grids = <Grid*>PyMem_Malloc(self.n_columns * sizeof(Grid))
        if self.grids == NULL:
            raise MemoryError
        cdef Curves curves
        cdef Py_ssize_t j
        for j, curves in enumerate(self.columns):
            if curves is None or j and self.n_classes != curves.mixtures.n_classes:
                raise ValueError("Every column needs a curve for every class.")
            self.n_classes, self.grids[j] = curves.mixtures.n_classes, curves.grid
        self.long_blocks = self.n_classes > 2 * LANES

    def __dealloc__(self):
        PyMem_Free(self.grids)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, 0, NAN)  # locate checks for infinity

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        cdef Py_ssize_t width = round_up(self.n_classes, LANES)
        return stride * (
            (width + tile_columns(rows, stride)) * sizeof(double)
            + COLUMNS_AT_ONCE * sizeof(Place)
        )

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i, j, count, width = round_up(self.n_classes, LANES)
        cdef double* sums = <double*>scratch
        cdef double* tile = sums + block.stride * width
        cdef Place* places = <Place*>(
            tile + tile_columns(rows, block.stride) * block.stride
        )
        cdef Window w = Window(0, 0, 0, 0)
        cdef const double* values
        cdef Ahead ahead
        cdef Regions regions
        cdef int problems = 0
        scratch += self.scratch_for(rows, block.stride)
        memset(sums, 0, block.stride * width * sizeof(double))
        while not problems and advance(&w, rows, block):
            problems = rows.read_by_column(w, how, tile, block.stride, scratch)
            ahead = look_ahead(rows, following(w, rows, block), w.n_columns, &regions)
            for j in range(w.n_columns):
                prefetch_step(&ahead)
                values, count = tile + j * block.stride, j % COLUMNS_AT_ONCE + 1
                if width == LANES:
                    problems |= self.locate(
                        True, w.column + j, values, block, NULL, sums
                    )
                    continue
                problems |= self.locate(
                    False, w.column + j, values, block, places + count - 1, NULL
                )
                if not problems and (count == COLUMNS_AT_ONCE or j == w.n_columns - 1):
                    self.add_rows(w.column + j + 1 - count, count, places, block, sums)
        for i in range(block.stride // LANES):
            flush_sums(sums + i * LANES * width, self.n_classes, block, i * LANES)
        return problems

    cdef inline int locate(
        self,
        bint adding,
        Py_ssize_t column,
        const double* values,
        Block block,
        Place* places,
        double* sums,
    ) noexcept nogil:
        """Write the place of each of a column's values, COLUMNS_AT_ONCE apart.

        With one vector of classes, ``adding`` to the sums at once is quicker.
        """
        cdef Grid grid = self.grids[column]
        cdef double positions[MOST_BLOCK_ROWS]
        cdef int32_t cells[MOST_BLOCK_ROWS]
        cdef vec x, position, last = splat(grid.last_cell)
        cdef Place place
        cdef Py_ssize_t i
        for i in range(block.stride // LANES):
            x = load(values + i * LANES)
            position = greater(x * splat(grid.scale) - splat(grid.shift), splat(1))
            position = if_greater(position, last, last, position)
            position = if_equal(x, x, position, splat(0))
            store(positions + i * LANES, position)
            store_truncated(cells + i * LANES, position, 0)
        for i in range(block.n_rows):
            place = grid.cells[cells[i]]
            place.position = positions[i] - place.position
            if place.line == NULL:
                if not isfinite(values[i]):
                    return INFINITE
                place = (<Curves>self.items[column]).search(
                    values[i], block.scores + i, block.stride
                )
            if adding:
                sum_cubics(1, &grid, &place, 1, 0, sums + i * LANES)
            else:
                places[i * COLUMNS_AT_ONCE] = place
        return 0

    cdef void add_rows(
        self,
        Py_ssize_t column,
        Py_ssize_t count,
        const Place* places,
        Block block,
        double* sums,
    ) noexcept nogil:
        cdef Py_ssize_t _row, first, n_vectors = ceil_divide(self.n_classes, LANES)
        cdef const Grid* grids = self.grids + column
        for _row in range(block.n_rows):
            first = 0
            while first + SUMMED_VECTORS <= n_vectors:
                sum_cubics(SUMMED_VECTORS, grids, places, count, first, sums)
                first += SUMMED_VECTORS
            if n_vectors & 2:
                sum_cubics(2, grids, places, count, first, sums)
            if n_vectors & 1:
                sum_cubics(1, grids, places, count, n_vectors - 1, sums)
            places += COLUMNS_AT_ONCE
            sums += n_vectors * LANES
