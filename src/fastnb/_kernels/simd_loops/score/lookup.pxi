# The categorical term: each cell picks one row of a table.

cdef enum:
    PICKS_AT_ONCE = 256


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
    # By class, the score of a row of zeros, which each sparse entry then corrects.
    # A "stiff" column's zero scores -inf, which cannot be subtracted again, so it is
    # left out of empty_row and scored in every sparse row.
    cdef double* empty_row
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
