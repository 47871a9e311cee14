# The kernel-density term: each class's log-density as a piecewise cubic.
#
# Nearly all values fall on an even grid, so arithmetic alone finds their cubics. The
# others use a binary search of uneven knots or, failing that, the exact kernel sum.

cdef enum:
    # A grid has a line of coefficients for each cell, and three more: zeros for a
    # missing value, and NaN for values below the grid and above it.
    BLANK_LINE = -1
    EXTRA_LINES = 3


cdef struct Grid:
    # Line i is centred where x * scale - shift is i; its cubics take the offset from i.
    double scale
    double shift
    double last_line
    const double* lines


cdef inline Py_ssize_t vector_classes(Py_ssize_t n_classes) noexcept nogil:
    """Round to whole vectors; a rest of half a vector or less is scored apart."""
    return (n_classes + (LANES - 1) // 2) // LANES * LANES


cdef inline Py_ssize_t line_classes(Py_ssize_t n_classes) noexcept nogil:
    return max(vector_classes(n_classes), round_up(n_classes, min(<int>LANES, 2)))


@cython.final
cdef class Curves:
    """One column's cubics. ``cubics`` and ``cells`` have shape (pieces, classes, 4).

    ``cubics`` lie between the ``knots``, on [0, 1]. ``cells`` are ``step`` wide from
    ``first * step`` on, on [-0.5, 0.5]. Where a cubic is NaN, a slower method is used.
    The log-density is multiplied by ``weight``.
    """

    cdef Mixtures mixtures
    cdef cnp.ndarray knots, cubics, table
    cdef Grid grid
    cdef double weight

    def __cinit__(
        self,
        Mixtures mixtures not None,
        knots,
        cubics,
        cells,
        step,
        double first,
        double weight,
    ):
        cdef Py_ssize_t size, n_classes = mixtures.n_classes
        cdef Py_ssize_t code = 0, width = line_classes(n_classes)
        self.mixtures, self.weight = mixtures, weight
        self.knots = checked_vector(knots, cnp.NPY_FLOAT64, len(cubics) + 1)
        self.cubics = checked_vector(
            np.ravel(cubics), cnp.NPY_FLOAT64, len(cubics) * n_classes * 4
        )
        padded = np.zeros((len(cells) + EXTRA_LINES, width, 4))
        padded[2:len(cells) + 2, :n_classes] = cells * weight
        padded[~np.isfinite(padded).all(axis=(1, 2))] = NAN
        padded[1] = padded[len(cells) + 2] = NAN
        # A line has, for each group of classes and each power, the coefficients.
        self.table = aligned_zeros(padded.size).reshape(len(padded), 4 * width)
        while code < width:
            size = min(<Py_ssize_t>LANES, width - code)
            group = padded[:, code:code + size].transpose(0, 2, 1)
            self.table[:, 4 * code:4 * (code + size)] = group.reshape(len(padded), -1)
            code += size
        self.grid = Grid(
            1 / step, first - 0.5, len(cells) + 1, doubles(self.table) + 4 * width
        )

    cdef void add_searched(
        self, double x, double* scores, Py_ssize_t stride
    ) noexcept nogil:
        cdef const double* knots = <double*>cnp.PyArray_DATA(self.knots)
        cdef const double* c = <double*>cnp.PyArray_DATA(self.cubics)
        cdef Py_ssize_t k, n_knots = cnp.PyArray_DIM(self.knots, 0)
        cdef Py_ssize_t piece = count_up_to(knots, n_knots, x) - 1
        cdef double value, t = NAN
        if 0 <= piece < n_knots - 1:
            t = (x - knots[piece]) / (knots[piece + 1] - knots[piece])
            c += 4 * piece * self.mixtures.n_classes
        for k in range(self.mixtures.n_classes):
            value = t if isnan(t) else ((c[3] * t + c[2]) * t + c[1]) * t + c[0]
            value = self.mixtures.at(k, x) if isnan(value) else value
            scores[k * stride] += self.weight * value
            c += 4


cdef struct Places:
    # For one column of LANES rows: the address of each line, and the offset within it.
    uint64_t lines[MOST_LANES]
    double offsets[MOST_LANES]


cdef inline void find_places(
    Grid grid, vec x, Py_ssize_t line_bytes, Places* places
) noexcept nogil:
    # Adding 1.5 * 2**52 rounds to an integer, and leaves it in the low bits.
    cdef vec rounder = splat(6755399441055744.0)
    cdef vec place = x * splat(grid.scale) - splat(grid.shift)
    place = if_greater(place, splat(0), place, splat(0))
    place = if_greater(place, splat(grid.last_line), splat(grid.last_line), place)
    place = if_equal(x, x, place, splat(BLANK_LINE))
    cdef vec line = (place + rounder) - rounder
    cdef vec_bits addresses = to_bits(line * splat(line_bytes) + rounder)
    addresses = addresses - to_bits(rounder) + <uint64_t><size_t>grid.lines
    memcpy(places.lines, &addresses, sizeof(addresses))
    store(places.offsets, place - line)


cdef inline const double* line_at(const Places* places, int row) noexcept nogil:
    return <const double*><size_t>places.lines[row]


cdef inline void sum_cubics(
    int narrow,
    const Places* places,
    Py_ssize_t n_columns,
    int row,
    Py_ssize_t n_vectors,
    double* sums,
) noexcept nogil:
    """Write one row's sums: for whole vectors of classes, then ``narrow`` more."""
    cdef double narrow_sums[4]
    cdef const double* c
    cdef double offset, upper
    cdef vec t, total, value
    cdef Py_ssize_t j, v
    cdef int k
    for v in range(n_vectors):
        total = splat(0)
        for j in range(n_columns):
            c = line_at(places + j, row) + 4 * LANES * v
            t = splat(places[j].offsets[row])
            value = load(c + 3 * LANES) * t + load(c + 2 * LANES)
            total = total + ((value * t + load(c + LANES)) * t + load(c))
        store(sums + v * LANES, total)
    for k in range(narrow):
        narrow_sums[k] = 0
    for j in range(n_columns if narrow else 0):
        c = line_at(places + j, row) + 4 * LANES * n_vectors
        offset = places[j].offsets[row]
        for k in range(narrow):
            upper = c[3 * narrow + k] * offset + c[2 * narrow + k]
            narrow_sums[k] += (upper * offset + c[narrow + k]) * offset + c[k]
    for k in range(narrow):
        sums[n_vectors * LANES + k] = narrow_sums[k]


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

    def __dealloc__(self):
        PyMem_Free(self.grids)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, 0, NAN)  # add_off_grid checks for infinity

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        cdef Py_ssize_t n_columns = tile_columns(rows, stride)
        return (sums_size(self.n_classes) + n_columns * stride) * 8 + (
            n_columns * sizeof(Places)
        )

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t narrow = (
            line_classes(self.n_classes) - vector_classes(self.n_classes)
        )
        if narrow == 0:
            return self.add_windows(0, rows, how, block, scratch)
        if narrow == 2:
            return self.add_windows(2, rows, how, block, scratch)
        return self.add_windows(4, rows, how, block, scratch)

    cdef inline int add_windows(
        self, int narrow, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t n_vectors = vector_classes(self.n_classes) // LANES
        cdef Py_ssize_t line_bytes = 4 * line_classes(self.n_classes) * sizeof(double)
        cdef Py_ssize_t j, row, group, size = sums_size(self.n_classes)
        cdef double* sums = <double*>scratch
        cdef double* tile = sums + size
        cdef Places* places = <Places*>(
            tile + tile_columns(rows, block.stride) * block.stride
        )
        cdef Window w = Window(0, 0, 0, 0)
        cdef const Grid* grids
        cdef double* own
        cdef Ahead ahead
        cdef Regions regions
        cdef vec x
        cdef int i, problems = 0
        scratch += self.scratch_for(rows, block.stride)
        memset(sums, 0, size * sizeof(double))
        while not problems and advance(&w, rows, block):
            problems = rows.read_by_column(w, how, tile, block.stride, scratch)
            ahead = look_ahead(rows, following(w, rows, block), block.n_rows, &regions)
            grids = self.grids + w.column
            for group in range(ceil_divide(block.n_rows, LANES)):
                row = group * LANES
                for j in range(w.n_columns):
                    x = load(tile + j * block.stride + row)
                    find_places(grids[j], x, line_bytes, places + j)
                for i in range(min(<Py_ssize_t>LANES, block.n_rows - row)):
                    prefetch_step(&ahead)
                    own = sums + i * (size // LANES)
                    sum_cubics(narrow, places, w.n_columns, i, n_vectors, own)
                    if isnan(own[0]):
                        problems |= self.add_off_grid(places, w, row + i, tile, block)
                        sum_cubics(narrow, places, w.n_columns, i, n_vectors, own)
                flush_sums(sums, self.n_classes, block, row)
        return problems

    cdef int add_off_grid(
        self, Places* places, Window w, Py_ssize_t row, const double* tile, Block block
    ) noexcept nogil:
        """Score a row's cells whose lines are NaN, and point them at zeros instead."""
        cdef Py_ssize_t j, line_size = 4 * line_classes(self.n_classes)
        cdef double x
        for j in range(w.n_columns):
            if isnan(line_at(places + j, row % LANES)[0]):
                x = tile[j * block.stride + row]
                if not isfinite(x):
                    return INFINITE
                (<Curves>self.items[w.column + j]).add_searched(
                    x, block.scores + row, block.stride
                )
                places[j].lines[row % LANES] = <size_t>(
                    self.grids[w.column + j].lines + BLANK_LINE * line_size
                )
        return 0
