# The term of a count model whose counts are mostly zeros (Puurula, 2012). A weight is
# what a count of zero would give, plus a correction where the count is not zero. The
# first part is summed once a row, and the corrections are read from lists.

cdef enum:
    LISTED_AT_ONCE = 128  # entries whose cache misses overlap
    FULL_AT_ONCE = 4


cdef struct Shared:
    # Over a row's entries, the sums of x and of x * by_column.
    double amount
    double weight


cdef void add_shared(
    Shared shared,
    const double* by_class,
    const double* scales,
    Py_ssize_t n_classes,
    double* sums,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n_classes):
        # In two steps, so that a compiler has one way to fuse them.
        sums[k] += shared.amount * by_class[k]
        sums[k] += shared.weight * scales[k]


cdef double weighed_sum(
    const double* values, const double* weights, Py_ssize_t count
) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += values[i] * weights[i]
    return total


cdef inline void add_full(
    int count, const Column* columns, const double* x, Py_ssize_t n, double* sums
) noexcept nogil:
    """Add ``count`` full columns of ``n`` classes, each times its ``x``."""
    cdef const double* lines[FULL_AT_ONCE]
    cdef vec factors[FULL_AT_ONCE]
    cdef vec total
    cdef Py_ssize_t v
    cdef int i
    for i in range(count):
        lines[i], factors[i] = columns[i].values, splat(x[i])
    for v in range(ceil_divide(n, LANES)):
        total = load(sums + v * LANES)
        for i in range(count):
            total = total + factors[i] * load(lines[i] + v * LANES)
        store(sums + v * LANES, total)


@cython.final
cdef class ListedTerm(GatheringTerm):
    """Its weights are ``by_class + by_column * scales + corrections``, all finite.

    It copies neither the corrections nor ``by_column``. With a ``threshold``, x is 1
    above it and 0 otherwise. With ``counting``, x is 1 unless it is 0.
    """

    cdef Lists corrections
    cdef cnp.ndarray class_array, column_array, scale_array
    cdef const double* by_class
    cdef const double* by_column
    cdef const double* scales
    cdef double threshold
    cdef bint counting

    def __cinit__(
        self,
        Lists corrections not None,
        by_class,
        by_column=None,
        scales=None,
        double threshold=NAN,
        bint counting=False,
    ):
        self.counting = counting
        self.corrections, self.threshold = corrections, threshold
        self.n_classes, self.n_columns = corrections.n_classes, corrections.n_columns
        if by_column is not None:
            self.column_array = checked_vector(
                by_column, cnp.NPY_FLOAT64, self.n_columns
            )
        self.class_array = checked_vector(by_class, cnp.NPY_FLOAT64, self.n_classes)
        self.scale_array = checked_vector(
            np.ones(self.n_classes) if scales is None else scales,
            cnp.NPY_FLOAT64,
            self.n_classes,
        )
        self.by_class = doubles(self.class_array)
        self.scales = doubles(self.scale_array)
        self.by_column = doubles(self.column_array)

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, MISSING | INFINITE, self.threshold)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return sums_size(self.n_classes) * 8 + (0 if rows.sparse else TILE_CELLS * 12)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        if rows.sparse:
            return self.add_sparse(rows, how, block, scratch)
        return self.add_dense(rows, how, block, scratch)

    cdef int add_entries(
        self, Entries entries, const int32_t* later, double* sums
    ) noexcept nogil:
        cdef Shared shared = Shared(0, 0)
        self.add_corrections(entries, &shared, sums)
        add_shared(shared, self.by_class, self.scales, self.n_classes, sums)
        return 0

    cdef void add_corrections(
        self, Entries entries, Shared* shared, double* sums
    ) noexcept nogil:
        cdef Py_ssize_t i, count, start = 0
        cdef double ones[LISTED_AT_ONCE]
        cdef const double* values
        while start < entries.count:
            count = min(entries.count - start, <Py_ssize_t>LISTED_AT_ONCE)
            values = entries.values + start
            if self.counting:
                for i in range(count):
                    ones[i] = values[i] != 0
                values = ones
            self.add_some(entries.columns + start, values, count, shared, sums)
            start += count

    cdef inline void add_some(
        self,
        const int32_t* columns,
        const double* values,
        Py_ssize_t count,
        Shared* shared,
        double* sums,
    ) noexcept nogil:
        cdef Layout layout = self.corrections.layout
        # The lists from the front, and the full columns from the back.
        cdef Column found[LISTED_AT_ONCE]
        cdef double factors[LISTED_AT_ONCE]
        cdef Py_ssize_t i, at, n_lists = 0, first_full = LISTED_AT_ONCE
        cdef double x, amount = 0
        cdef Column column
        cdef bint is_list
        for i in range(count):
            prefetch(layout.spans + columns[i])
            amount += values[i]
        shared.amount += amount
        if self.by_column:
            for i in range(count):
                factors[i] = self.by_column[columns[i]]
            shared.weight += weighed_sum(values, factors, count)
        for i in range(count):
            column = column_of(&layout, layout.spans[columns[i]])
            prefetch(column.values)
            prefetch(column.values + 8)
            is_list = column.classes != NULL
            at = n_lists if is_list else first_full - 1
            found[at], factors[at] = column, values[i]
            n_lists, first_full = n_lists + is_list, first_full - (not is_list)
        while first_full + FULL_AT_ONCE <= LISTED_AT_ONCE:
            at, first_full = first_full, first_full + FULL_AT_ONCE
            add_full(FULL_AT_ONCE, &found[at], &factors[at], self.n_classes, sums)
        for at in range(first_full, LISTED_AT_ONCE):
            add_full(1, &found[at], &factors[at], self.n_classes, sums)
        for i in range(n_lists):
            if i + 2 < n_lists:
                prefetch(found[i + 2].classes)
            column, x = found[i], factors[i]
            for at in range(column.count):
                sums[column.classes[at]] += x * column.values[at]

    cdef int add_dense(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        """Score dense rows by their non-zeros."""
        cdef Py_ssize_t i, j, count, pitch = round_up(self.n_classes, LANES)
        cdef double* sums = <double*>scratch
        cdef double* values = sums + LANES * pitch
        cdef int32_t* columns = <int32_t*>(values + TILE_CELLS)
        cdef double* own
        cdef Shared shared
        cdef Window window
        cdef Tile tile
        cdef int problems = 0
        scratch += self.scratch_for(rows, block.stride)
        memset(sums, 0, LANES * pitch * sizeof(double))
        for i in range(block.n_rows):
            own, shared = sums + i % LANES * pitch, Shared(0, 0)
            window = Window(0, 0, 0, 0)
            while advance(&window, rows, Block(block.row + i, 1, LANES, NULL)):
                problems |= rows.read_by_row(window, how, &tile, scratch)
                count = 0
                for j in range(window.n_columns):
                    columns[count], values[count] = window.column + j, tile.values[j]
                    count += tile.values[j] != 0
                self.add_corrections(Entries(columns, values, count), &shared, own)
            add_shared(shared, self.by_class, self.scales, self.n_classes, own)
            if (i + 1) % LANES == 0 or i + 1 == block.n_rows:
                flush_sums(sums, self.n_classes, block, i // LANES * LANES)
        return problems
