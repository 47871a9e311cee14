# The Gaussian term: a sum over columns of constant + weight * (x - mean)**2.


@cython.final
cdef class QuadraticTerm(GatheringTerm):
    """Takes three (columns, classes) tables. With ``gaps``, NaN is no evidence."""

    cdef tuple arrays
    cdef const double* means
    cdef const double* weights
    cdef const double* constants
    cdef Py_ssize_t width
    cdef bint gaps
    cdef double* constant  # by class, the constants' sum
    # In a "stiff" column a zero scores so low that subtracting it again would lose
    # precision. It is left out of empty_row, and scored in every sparse row.
    cdef uint8_t* is_stiff
    cdef int32_t* stiff
    cdef Py_ssize_t n_stiff

    def __cinit__(self, means, weights, constants, bint gaps=False):
        means, weights = checked_table(means), checked_table(weights)
        constants = checked_table(constants)
        if not means.shape == weights.shape == constants.shape:
            raise ValueError("The tables of a Gaussian must have one shape.")
        self.n_columns, self.n_classes = means.shape
        self.width = table_width(self.n_classes)
        cdef cnp.ndarray sums = np.zeros(2 * self.width)
        cdef cnp.ndarray is_stiff = np.zeros(self.n_columns, dtype=np.uint8)
        cdef cnp.ndarray stiff = np.empty(self.n_columns, dtype=np.int32)
        self.arrays = means, weights, constants, sums, is_stiff, stiff
        self.means, self.weights = doubles(means), doubles(weights)
        self.constants = doubles(constants)
        self.constant, self.empty_row = doubles(sums), doubles(sums) + self.width
        self.is_stiff = <uint8_t*>cnp.PyArray_DATA(is_stiff)
        self.stiff = <int32_t*>cnp.PyArray_DATA(stiff)
        self.gaps, self.spreads_errors = gaps, not gaps
        self.score_zeros()

    cdef void score_zeros(self) noexcept nogil:
        cdef Py_ssize_t j, k, at
        cdef bint stiff
        for j in range(self.n_columns):
            at, stiff = j * self.width, False
            for k in range(self.n_classes):
                self.constant[k] += self.constants[at + k]
                stiff |= self.at_zero(at + k) < -1e4
            if stiff:
                self.is_stiff[j] = True
                self.stiff[self.n_stiff] = j
                self.n_stiff += 1
            else:
                for k in range(self.n_classes):
                    self.empty_row[k] += self.at_zero(at + k)
        for k in range(self.n_classes):
            self.empty_row[k] += self.constant[k]

    cdef inline double at_zero(self, Py_ssize_t at) noexcept nogil:
        return self.means[at] * self.weights[at] * self.means[at]

    cdef Reading reading_for(self, Rows rows) except *:
        return Reading(MISSING | INFINITE, NAN, True, self.stiff, self.n_stiff)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        if rows.sparse:
            return sums_size(self.n_classes) * 8
        return tile_columns(rows, stride) * stride * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        if rows.sparse:
            add_by_class(block, self.empty_row, self.n_classes)
            return self.add_sparse(rows, how, block, scratch)
        cdef double* tile = <double*>scratch
        cdef Window window = Window(0, 0, 0, 0)
        cdef bint gapped = False
        cdef Py_ssize_t at, j
        cdef Panel panel
        cdef int problems
        scratch += self.scratch_for(rows, block.stride)
        while advance(&window, rows, block):
            problems = rows.read_by_column(window, how, tile, block.stride, scratch)
            if problems & ~(MISSING if self.gaps else 0):
                return problems & ~(MISSING if self.gaps else 0)
            if problems and not gapped:  # from here on, constants go cell by cell
                gapped = True
                for j in range(window.column):
                    add_by_class(block, self.constants + j * self.width, self.n_classes)
            at = window.column * self.width
            panel = Panel(
                tile,
                window.n_columns,
                self.weights + at,
                self.means + at,
                self.constants + at,
                self.width,
            )
            if gapped:
                add_tile(GAPPED, panel, self.n_classes, rows, window, block)
            else:
                add_tile(QUADRATIC, panel, self.n_classes, rows, window, block)
        if not gapped:
            add_by_class(block, self.constant, self.n_classes)
        return 0

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        return line_bytes(self.n_classes)

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        if rows.sparse:
            return GatheringTerm.add_row(self, rows, row, sums, scratch)
        cdef Panel panel = self.whole_panel(row)
        if panel.width > LANES:
            return self.add_wide_row(row, sums, <double*>scratch)
        return self.add_dense_row(row, panel, sums, <double*>scratch)

    cdef int add_wide_row(
        self, const Row* row, double* sums, double* before
    ) noexcept nogil:
        """Not inlined, so that rows of few classes need not save so many registers."""
        return self.add_dense_row(row, self.whole_panel(row), sums, before)

    cdef inline int add_dense_row(
        self, const Row* row, Panel panel, double* sums, double* before
    ) noexcept nogil:
        copy_sums(before, sums, panel.width)
        add_line(QUADRATIC, panel, row.entries.columns, sums)
        add_sums(sums, self.constant, panel.width)
        # NaN or infinity leaves no sum finite, so values are only looked at then.
        return 0 if isfinite(sums[0]) else self.redo_row(row, sums, before)

    cdef inline Panel whole_panel(self, const Row* row) noexcept nogil:
        return Panel(
            row.entries.values,
            self.n_columns,
            self.weights,
            self.means,
            self.constants,
            self.width,
        )

    cdef int redo_row(
        self, const Row* row, double* sums, const double* before
    ) noexcept nogil:
        cdef int problems = inspect_row(row, MISSING | INFINITE)
        if self.gaps and problems & MISSING:
            copy_sums(sums, before, self.width)
            add_line(GAPPED, self.whole_panel(row), row.entries.columns, sums)
            problems &= ~MISSING
        return problems

    cdef double screen_payback(self, Rows rows) noexcept:
        return product_payback(rows, self.n_classes, True)

    cdef Screen build_screen(self, bint sparse, n_threads):
        return quadratic_screen(self.arrays[0], self.arrays[1], self.arrays[2])

    cdef int add_entries(
        self, Entries entries, const int32_t* later, double* sums
    ) noexcept nogil:
        cdef const double* means
        cdef const double* weights
        cdef double x, change
        cdef Py_ssize_t i, k
        for i in range(entries.count):
            x = entries.values[i]
            means = self.means + entries.columns[i] * self.width
            weights = self.weights + entries.columns[i] * self.width
            if self.is_stiff[entries.columns[i]]:
                for k in range(self.width):
                    sums[k] += (x - means[k]) * weights[k] * (x - means[k])
            else:
                for k in range(self.width):
                    change = x - 2 * means[k]  # (x - m)**2 - m**2 is x * change
                    sums[k] += x * weights[k] * change
        return 0
