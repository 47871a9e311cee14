# The kernel-density term: each class's log-density as a cubic on each interval.


cdef inline Py_ssize_t vector_classes(Py_ssize_t n_classes) noexcept nogil:
    """Return the classes that are scored in whole vectors. The rest go in pairs."""
    return (n_classes + (LANES - 1) // 2) // LANES * LANES


cdef inline Py_ssize_t group_size(Py_ssize_t code, Py_ssize_t n_classes) noexcept nogil:
    return LANES if code < vector_classes(n_classes) else 2


cdef inline Py_ssize_t grouped_classes(Py_ssize_t n_classes) noexcept nogil:
    return max(vector_classes(n_classes), round_up(n_classes, min(<int>LANES, 2)))


@cython.final
cdef class Curves:
    """One column's cubics, as (intervals, classes, 4), in ``(x - knot) / step``.

    Where a cubic is NaN, and outside the knots, the ``mixtures`` give the density.
    """

    cdef Intervals intervals
    cdef Mixtures mixtures
    cdef tuple arrays
    cdef const double* origins
    # For each group of classes, each interval and each power: the group's coefficients.
    cdef const double* table
    cdef Py_ssize_t n_classes, n_lines

    def __cinit__(self, Mixtures mixtures not None, knots, cubics, grid):
        self.mixtures, self.n_classes = mixtures, mixtures.n_classes
        self.n_lines = len(knots) + 2
        lines = np.zeros((self.n_lines, grouped_classes(self.n_classes), 4))
        lines[0] = lines[len(knots)] = NAN
        lines[1:len(knots), :self.n_classes] = cubics
        self.intervals = Intervals(knots, *grid, np.isnan(lines).any(axis=(1, 2)))
        table = aligned_zeros(lines.size)
        cdef Py_ssize_t size, code = 0
        while code < self.n_classes:
            size = group_size(code, self.n_classes)
            group = lines[:, code:code + size].transpose(0, 2, 1).ravel()
            table[4 * self.n_lines * code:][:len(group)] = group
            code += size
        origins = np.concatenate([[0.0], knots, [0.0]])
        self.arrays = table, origins
        self.table, self.origins = doubles(table), doubles(origins)

    cdef inline void locate(
        self, double* values, Block block, int32_t* at
    ) noexcept nogil:
        """Find each value's interval, and replace it with its offset in there."""
        cdef const int16_t* guide = self.intervals.guide
        cdef const double* origins = self.origins
        cdef double scale = self.intervals.scale
        cdef Py_ssize_t i, interval
        cdef vec offsets
        self.intervals.find_cells(values, block.stride, at)
        for i in range(block.n_rows):
            interval = guide[at[i]]
            if interval == SEARCH:
                self.add_searched(values[i], block.scores + i, block.stride)
                interval, values[i] = self.intervals.blank, 0
            at[i] = <int32_t>interval
            values[i] -= origins[interval]
        for i in range(block.stride // LANES):
            offsets = load(values + i * LANES) * splat(scale)
            store(values + i * LANES, if_equal(offsets, offsets, offsets, splat(0)))

    cdef void add_searched(
        self, double x, double* scores, Py_ssize_t stride
    ) noexcept nogil:
        cdef Py_ssize_t k, size, code = 0, interval = self.intervals.search(x)
        cdef double value, t = (x - self.origins[interval]) * self.intervals.scale
        cdef const double* c
        while code < self.n_classes:
            size = group_size(code, self.n_classes)
            for k in range(code, min(code + size, self.n_classes)):
                c = self.table + 4 * (self.n_lines * code + interval * size) + k - code
                value = ((c[3 * size] * t + c[2 * size]) * t + c[size]) * t + c[0]
                scores[k * stride] += self.mixtures.at(k, x) if isnan(value) else value
            code += size

    cdef inline void add(
        self, const double* offsets, const int32_t* at, Py_ssize_t n_rows, double* sums
    ) noexcept nogil:
        """Add to ``sums``, which holds for each group of classes each row's scores."""
        cdef Py_ssize_t size, code = 0
        cdef const double* table
        while code < self.n_classes:
            size = group_size(code, self.n_classes)
            table = self.table + 4 * self.n_lines * code
            if size == LANES:
                add_cubic_vectors(table, offsets, at, n_rows, sums + code * n_rows)
            else:
                add_cubic_pairs(table, offsets, at, n_rows, sums + code * n_rows)
            code += size


cdef inline void add_cubic_vectors(
    const double* table,
    const double* offsets,
    const int32_t* at,
    Py_ssize_t n_rows,
    double* sums,
) noexcept nogil:
    cdef const double* c
    cdef vec t, value
    cdef Py_ssize_t i
    for i in range(n_rows):
        c, t = table + 4 * LANES * <Py_ssize_t>at[i], splat(offsets[i])
        value = (load(c + 3 * LANES) * t + load(c + 2 * LANES)) * t + load(c + LANES)
        store(sums + i * LANES, load(sums + i * LANES) + (value * t + load(c)))


cdef inline void add_cubic_pairs(
    const double* table,
    const double* offsets,
    const int32_t* at,
    Py_ssize_t n_rows,
    double* sums,
) noexcept nogil:
    cdef const double* c
    cdef double t, first, second
    cdef Py_ssize_t i
    for i in range(n_rows):
        c, t = table + 8 * <Py_ssize_t>at[i], offsets[i]
        first = sums[2 * i] + (((c[6] * t + c[4]) * t + c[2]) * t + c[0])
        second = sums[2 * i + 1] + (((c[7] * t + c[5]) * t + c[3]) * t + c[1])
        sums[2 * i], sums[2 * i + 1] = first, second


@cython.final
cdef class CurvesTerm(Term):
    """Takes the ``Curves`` of each column, for dense views. NaN is no evidence."""

    cdef tuple columns
    cdef PyObject** items

    def __cinit__(self, columns):
        self.columns = tuple(columns)
        self.items = PySequence_Fast_ITEMS(self.columns)
        self.n_columns = len(self.columns)
        cdef Curves curves
        for curves in self.columns:
            if curves is None or self.n_classes not in (0, curves.n_classes):
                raise ValueError("Every column needs a curve for every class.")
            self.n_classes = curves.n_classes

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, INFINITE, NAN)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        cdef Py_ssize_t lines = grouped_classes(self.n_classes) + 1
        return (lines + tile_columns(rows, stride)) * stride * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i, j, k, size, code = 0
        cdef double* sums = <double*>scratch
        cdef double* tile = sums + (grouped_classes(self.n_classes) + 1) * block.stride
        cdef int32_t* at = <int32_t*>(tile - block.stride)
        cdef double* values
        cdef Window window = Window(0, 0, 0, 0)
        cdef Ahead ahead
        cdef Runs runs
        cdef int problems
        scratch += self.scratch_for(rows, block.stride)
        memset(sums, 0, grouped_classes(self.n_classes) * block.n_rows * sizeof(double))
        while advance(&window, rows, block):
            problems = rows.read_by_column(window, how, tile, block.stride, scratch)
            if problems:
                return problems
            ahead = look_ahead(
                rows, following(window, rows, block), window.n_columns, &runs
            )
            for j in range(window.n_columns):
                fetch(&ahead)
                values, k = tile + j * block.stride, window.column + j
                (<Curves>self.items[k]).locate(values, block, at)
                (<Curves>self.items[k]).add(values, at, block.n_rows, sums)
        while code < self.n_classes:
            size = group_size(code, self.n_classes)
            for k in range(code, min(code + size, self.n_classes)):
                values = sums + code * block.n_rows + k - code
                for i in range(block.n_rows):
                    block.scores[k * block.stride + i] += values[i * size]
            code += size
        return 0
