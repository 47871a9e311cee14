# The categorical term: each cell picks one row of a table.

cdef enum:
    PICKS_AT_ONCE = 256


cdef inline Py_ssize_t bin_of(
    Levels levels, Py_ssize_t column, double value
) noexcept nogil:
    """As ``to_bins``, for one number, by branchless binary search."""
    cdef const double* tops = levels.tops + levels.starts[column]
    cdef Py_ssize_t size = levels.starts[column + 1] - levels.starts[column]
    cdef Py_ssize_t half, low = 0
    while size > 1:
        half = size >> 1
        low += half & -<Py_ssize_t>(tops[low + half - 1] < value)
        size -= half
    return low


cdef inline Py_ssize_t bin_in(
    Levels levels, const Row* row, Py_ssize_t column, int* problems
) noexcept nogil:
    """As ``position_in``, for a number to be binned."""
    cdef double value = row.entries.values[row.entries.columns[column]]
    if not isfinite(value) or levels.starts[column] == levels.starts[column + 1]:
        problems[0] |= problems_of(value) & row.how.checks
        return levels.blank
    return levels.starts[column] + bin_of(levels, column, value)


cdef inline Py_ssize_t position_in(
    Levels levels, const Row* row, Py_ssize_t column, int* problems
) noexcept nogil:
    """As ``locate``, for a cell of a dense row.

    If it is read for OUT_OF_RANGE, a code must be a level, NaN, or -1 or -2 for none.
    """
    cdef double code = row.entries.values[row.entries.columns[column]]
    # Adding 2**52 leaves a whole number in the low bits.
    cdef double shifted = code + 4503599627370496.0
    cdef uint64_t level
    cdef int32_t position
    memcpy(&level, &shifted, 8)
    level -= <uint64_t>0x4330000000000000ULL
    if unlikely(
        level >= <uint32_t>(levels.starts[column + 1] - levels.starts[column])
        or code != shifted - 4503599627370496.0
    ):
        problems[0] |= problems_of(code) & row.how.checks
        problems[0] |= locate(levels, column, code, &position)
        if not (isnan(code) or code == -1 or code == -2):
            problems[0] |= row.how.checks & OUT_OF_RANGE
        return position
    return levels.starts[column] + level


@cython.final
cdef class LookupTerm(GatheringTerm):
    """Takes a table with the columns' levels end to end, then a row of zeros.

    A code that is no level is no evidence, unless ``checks`` has its ``Problem``.
    With each level's ``tops``, it scores numbers by the bins that they fall in.
    """

    cdef tuple arrays
    cdef const double* table
    cdef Py_ssize_t width
    cdef Levels levels
    # A "stiff" column's zero scores -inf, which cannot be subtracted again, so it is
    # left out of empty_row and scored in every sparse row.
    cdef const int32_t* stiff
    cdef const uint8_t* is_stiff
    cdef Py_ssize_t n_stiff

    def __cinit__(self, table, n_levels, int checks=0, tops=None):
        table = checked_table(table)
        cdef cnp.ndarray starts = level_starts(n_levels)
        tops = checked_tops(tops, starts)
        self.levels = levels_of(starts, checks, tops)
        if len(table) != self.levels.blank + 1:
            raise ValueError("The table needs a row for each level, and one more.")
        self.n_columns, self.n_classes = len(starts) - 1, table.shape[1]
        self.table = doubles(table)
        self.width = table_width(self.n_classes)
        self.rules_out = np.min(table) == -INFINITY

        zeros = table[np.where(np.asarray(n_levels) > 0, starts[:self.n_columns], -1)]
        cdef cnp.ndarray is_stiff = np.isinf(zeros).any(axis=1)
        cdef cnp.ndarray stiff = np.flatnonzero(is_stiff).astype(np.int32)
        zeros[stiff] = 0
        cdef cnp.ndarray empty_row = zeros.sum(axis=0)
        self.arrays = table, starts, tops, is_stiff, stiff, empty_row
        self.is_stiff = <const uint8_t*>cnp.PyArray_DATA(is_stiff)
        self.stiff, self.n_stiff = <const int32_t*>cnp.PyArray_DATA(stiff), len(stiff)
        self.empty_row = doubles(empty_row)

    cdef Reading reading_for(self, Rows rows) except *:
        cdef int checks = self.levels.checks & (MISSING | INFINITE)
        return Reading(checks, NAN, True, self.stiff, self.n_stiff)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        if rows.sparse:
            return sums_size(self.n_classes) * 8
        cdef Py_ssize_t pitch = round_up(self.n_classes, LANES)
        return (pitch + 2 * tile_columns(rows, stride)) * stride * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        if rows.sparse:
            add_by_class(block, self.empty_row, self.n_classes)
            return self.add_sparse(rows, how, block, scratch)
        # A row's sum runs on across tiles, so its bits do not depend on their size.
        cdef Py_ssize_t pitch = round_up(self.n_classes, LANES)
        cdef Py_ssize_t i, size = pitch * block.stride
        cdef double* sums = <double*>scratch
        cdef int32_t* positions = <int32_t*>(sums + size)
        cdef Window window = Window(0, 0, 0, 0)
        cdef Picks picks = Picks(NULL, block.stride, NULL, 0, NULL, NULL)
        cdef Regions regions
        cdef Ahead ahead
        cdef int problems = 0
        scratch += (size + tile_columns(rows, block.stride) * block.stride) * 8
        memset(sums, 0, size * sizeof(double))
        while advance(&window, rows, block):
            problems |= locate_window(
                self.levels, rows, window, how, block.stride, positions, scratch
            )
            ahead = look_ahead(
                rows, following(window, rows, block), block.n_rows, &regions
            )
            picks.count = window.n_columns
            for i in range(block.n_rows):
                prefetch_step(&ahead)
                picks.positions = positions + i
                gather(False, self.table, self.width, picks, sums + i * pitch)
        for i in range(block.stride // LANES):
            flush_sums(sums + i * LANES * pitch, self.n_classes, block, i * LANES)
        return problems

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        return line_bytes(self.n_classes)

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        if rows.sparse:
            return GatheringTerm.add_row(self, rows, row, sums, scratch)
        if self.width > LANES or self.levels.tops:
            return self.add_picked_row(row, sums, scratch)
        if self.width == LANES:
            return self.add_narrow_row(LANES, row, sums)
        if LANES > 4 and self.width == 4:
            return self.add_narrow_row(4, row, sums)
        return self.add_narrow_row(2, row, sums)

    cdef inline int add_narrow_row(
        self, int width, const Row* row, double* sums
    ) noexcept nogil:
        cdef vec total = splat(0)
        cdef Levels levels = self.levels
        cdef Row own = row[0]  # copies stay in registers
        cdef Py_ssize_t j, position
        cdef int problems = 0
        for j in range(self.n_columns):
            position = position_in(levels, &own, j, &problems)
            total = total + load_first(self.table + position * width, width)
        store(sums, load(sums) + total)
        return problems

    cdef int add_picked_row(
        self, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        cdef int32_t positions[PICKS_AT_ONCE]
        cdef double* own = cleared(scratch, self.width)
        cdef Picks picks = Picks(&positions[0], 1, NULL, 0, NULL, NULL)
        cdef Levels levels = self.levels
        cdef Py_ssize_t i, column = 0
        cdef int problems = 0
        while column < self.n_columns:
            picks.count = min(self.n_columns - column, <Py_ssize_t>PICKS_AT_ONCE)
            for i in range(picks.count):
                if levels.tops:
                    positions[i] = bin_in(levels, row, column + i, &problems)
                else:
                    positions[i] = position_in(levels, row, column + i, &problems)
            gather(False, self.table, self.width, picks, own)
            column += picks.count
        add_sums(sums, own, self.width)
        return problems

    cdef double screen_payback(self, Rows rows) noexcept:
        if rows.sparse or self.rules_out or self.n_classes <= LANES:
            return 0
        return rows.n_values / (200.0 * self.levels.blank + 2e6 / self.n_classes)

    cdef Screen build_screen(self, bint sparse, n_threads):
        return lookup_screen(self.arrays[0], self.arrays[1], self.levels)

    cdef int add_entries(
        self, Entries entries, const int32_t* later, double* sums
    ) noexcept nogil:
        """Add each entry's score, less that of the zero in ``empty_row``."""
        cdef int32_t positions[PICKS_AT_ONCE + 1]
        cdef double signs[PICKS_AT_ONCE + 1]
        cdef const double* blank = self.table + self.levels.blank * self.width
        cdef Picks picks
        cdef Py_ssize_t i, column, count = 0
        cdef int problems = 0
        for i in range(entries.count):
            column = entries.columns[i]
            problems |= locate(
                self.levels, column, entries.values[i], positions + count
            )
            signs[count] = 1
            count += 1
            if not self.is_stiff[column]:
                locate(self.levels, column, 0, positions + count)
                signs[count] = -1
                count += 1
            if count >= PICKS_AT_ONCE or i == entries.count - 1:
                picks = Picks(&positions[0], 1, &signs[0], count, blank, NULL)
                gather(True, self.table, self.width, picks, sums)
                count = 0
        return problems
