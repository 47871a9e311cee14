# How the work of fitting is cut up, for every kind of statistic.
#
# Rows are shared among partials, each a copy of the statistics, which are then combined
# in order. Their number depends only on the data's shape, so any number of threads
# gives the same bits. Threads split a partial into slices: by groups of classes and, if
# it is dense, by strips of columns. Slices write to different cells, so their number
# changes no sum. Sparse rows of few classes are split by column in mailing.pxi.

cdef enum:
    MOST_PARTIALS = 64
    PARTIAL_BYTES = 32 << 20  # for all partials beyond the first
    VALUES_PER_WAVE = 1 << 26  # bounds how long Ctrl-C waits
    CHOSEN_ROWS = 512  # rows that a slice picks out at once
    ROWS_AHEAD = 4
    # How many times more work it is to add dense rows one by one, where that is slow,
    # and to mail sparse ones. The latter also needs this many nanoseconds of work.
    LONE_ROW_COST = 4
    MAILING_COST = 4
    WORTH_MAILING = 200_000
    # Sparse rows this long are quicker to fetch class by class than their cells are to
    # fetch in the order of the rows, if the cells far exceed the cache.
    LONG_ROW = 32
    FEWEST_TASKS = 32


cdef struct Partial:
    double* cells  # a block of class_cells for each class
    double* totals  # each class's weight so far


cdef class Accumulator(Job):
    cdef Rows rows
    cdef Reading how
    cdef cnp.ndarray code_array, weight_array
    cdef const int32_t* codes
    cdef const double* weights
    cdef Py_ssize_t n_rows, n_classes, class_cells
    cdef Py_ssize_t n_partials, n_slices, slab_rows, window_rows, window_columns
    cdef Py_ssize_t n_groups, n_strips  # a slice is one of each
    cdef Py_ssize_t n_shares  # a task is one share of the slices, over slab_rows rows
    cdef Py_ssize_t own_scratch
    cdef double* first_partial
    cdef double* other_partials
    cdef double* totals
    cdef bint combining, fractions
    cdef bint rows_in_lanes  # whether add_window is slow for a lone row

    cdef int prepare(self, Rows rows, codes, Py_ssize_t n_classes, weights) except -1:
        """With no ``codes`` there is one class, and any weight above 0 counts as 1."""
        self.rows = by_rows(rows)
        self.n_rows = rows.n_rows
        self.n_classes = n_classes
        if not 1 <= n_classes <= INT32_MAX:
            raise ValueError("There must be at least one class.")
        if codes is not None:
            self.code_array = checked_vector(codes, cnp.NPY_INT32, rows.n_rows)
            self.codes = <const int32_t*>cnp.PyArray_DATA(self.code_array)
        if weights is not None:
            self.weight_array = checked_vector(weights, cnp.NPY_FLOAT64, rows.n_rows)
            self.weights = doubles(self.weight_array)
        return 0

    cdef int add_window(
        self, Window window, Ahead ahead, Partial partial, char* scratch
    ) noexcept nogil:
        """Add a window of dense rows to the partial's cells and totals."""
        return 0

    cdef inline Tile read_unchecked(self, Window window, char* scratch) noexcept nogil:
        """Return the window's rows unchecked; the caller checks with a ``Watch``."""
        cdef Reading how = Reading(0, NAN, False, NULL, 0)
        cdef Tile tile
        self.rows.read_by_row(window, &how, &tile, scratch)
        return tile

    cdef inline int problems_of(
        self, Watch watch, Window window, char* scratch
    ) noexcept nogil:
        """If the watch saw a bad value, reread the window to name the problem."""
        cdef Tile tile
        if not is_suspect(watch, self.how.checks):
            return 0
        return self.rows.read_by_row(window, &self.how, &tile, scratch)

    cdef int add_entries(
        self, const Entries* entries, double weight, double* cells
    ) noexcept nogil:
        """Add a sparse row to its class's cells.

        Copying ``entries`` would wait for every earlier write to reach the cache.
        """
        return 0

    cdef void settle(self, double* cells, double total) noexcept nogil:
        """Complete one class's cells in one partial, before partials are combined."""

    cdef void combine(self, double* cells, const double* other) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.class_cells):
            cells[i] += other[i]

    cdef tuple accumulate(self, Py_ssize_t class_cells, double per_value, n_threads):
        """Return each class's weight and cells. ``per_value`` is in nanoseconds."""
        cdef double nanoseconds = (
            per_value * self.rows.n_values * self.n_rows / max(self.rows.n_rows, 1)
            + self.n_rows
        )
        self.class_cells = round_up(class_cells, MOST_LANES)
        cdef int threads = count_threads(n_threads) if nanoseconds > 50_000 else 1
        self.plan(threads)
        cdef Py_ssize_t size = self.n_classes * self.class_cells
        cdef cnp.ndarray first = large_zeros(size, threads)
        cdef cnp.ndarray others = large_zeros(size * (self.n_partials - 1), threads)
        cdef cnp.ndarray totals = aligned_zeros(
            self.n_partials * self.n_slices * self.totals_stride()
        )
        self.first_partial, self.other_partials = doubles(first), doubles(others)
        self.totals = doubles(totals)

        cdef int problems
        if (
            self.rows.sparse
            and nanoseconds > WORTH_MAILING
            and threads >= MAILING_COST * self.n_partials * self.n_slices
        ):
            self.n_groups = self.n_slices = 1
            problems = Mailing(self).deliver(nanoseconds, n_threads)
        else:
            problems = self.run(
                ceil_divide(self.n_rows, self.slab_rows) * self.n_shares,
                nanoseconds,
                self.own_scratch + self.rows.scratch_for(&self.how),
                n_threads,
                self.n_partials * self.n_shares,
            )
        if problems or self.fractions:
            report(problems or FRACTION)
        self.combining = True
        self.run(
            min(self.n_classes, MOST_PARTIALS),
            0.3 * size * (self.n_partials - 0.75),
            0,
            n_threads,
        )
        return (
            totals[:self.n_classes].copy(),
            first.reshape(self.n_classes, self.class_cells),
        )

    cdef void plan(self, int threads) noexcept:
        cdef Rows rows = self.rows
        cdef Py_ssize_t size = self.n_classes * self.class_cells
        cdef Py_ssize_t n_values = <Py_ssize_t>(
            <double>rows.n_values * self.n_rows / max(rows.n_rows, 1)
        )
        # Clearing and combining a partial pays only if it gets this many values.
        cdef Py_ssize_t repaying = (12 if rows.sparse else 32) * size + 65536
        cdef Py_ssize_t most = min(
            MOST_PARTIALS,
            1 + PARTIAL_BYTES // (8 * size + 1),
            (n_values + 4 * self.n_rows) // repaying,
        )
        if rows.sparse and n_values > 3 * size + 65536 and 8 * size <= HUGE_TABLE_BYTES:
            most = max(most, 2)  # reading rows in order is far quicker than by group
        self.n_partials = 1
        while 2 * self.n_partials <= most:
            self.n_partials *= 2
        cdef bint by_class = rows.sparse and (
            8 * size > HUGE_TABLE_BYTES
            or (8 * size > 4 * SLICE_BYTES and n_values > LONG_ROW * self.n_rows)
        )
        if by_class and 8 * size <= HUGE_TABLE_BYTES:
            most = min(ceil_divide(FEWEST_TASKS, self.n_classes), 4)
            self.n_partials = max(self.n_partials, min(most, n_values // (3 * size)))

        cdef Py_ssize_t busy = ceil_divide(threads, self.n_partials), wanted = busy
        if n_values > 2 * size * self.n_partials:  # cells recur: keep them cached
            wanted *= max(1, 8 * size // (SLICE_BYTES * wanted))
        if rows.sparse:
            wanted = wanted if by_class else busy
            # Each group scans every class code, which pays only if rows are long.
            if busy <= LONE_ROW_COST:
                wanted = min(wanted, 1 + n_values // (4 * self.n_rows + 1))
            self.n_groups, self.n_strips = min(wanted, self.n_classes), 1
        else:
            self.plan_dense(wanted, busy)
        self.n_slices = self.n_groups * self.n_strips
        self.n_shares = min(self.n_slices, 8 * threads)
        cdef Py_ssize_t n_waves = 1 + n_values // VALUES_PER_WAVE
        self.slab_rows = max(1, ceil_divide(self.n_rows, self.n_partials * n_waves))

    cdef void plan_dense(self, Py_ssize_t wanted, Py_ssize_t busy) noexcept:
        """Make about ``wanted`` strips, and groups too if that is under ``busy``."""
        cdef Rows rows = self.rows
        cdef Py_ssize_t columns = ceil_divide(rows.n_columns, wanted)
        if rows.column_major:
            columns = min(ceil_divide(rows.n_columns, busy), 32)
        else:
            columns = min(max(columns, 64), 512)
        self.window_columns = max(1, min(round_up(columns, MOST_LANES), rows.n_columns))
        self.window_rows = TILE_CELLS // round_up(self.window_columns, 16)
        self.window_rows -= self.window_rows % MOST_LANES
        self.n_strips = max(1, ceil_divide(rows.n_columns, self.window_columns))
        self.n_groups = min(ceil_divide(busy, self.n_strips), self.n_classes)
        if rows.column_major or self.rows_in_lanes or self.window_columns < 32:
            self.n_groups = self.n_groups if self.n_groups > LONE_ROW_COST else 1
        elif self.n_groups == 2:  # the CPU would fetch the other group's rows too
            self.n_groups = 1

    cdef inline Py_ssize_t totals_stride(self) noexcept nogil:
        return round_up(self.n_classes, 2 * MOST_LANES)

    cdef inline Partial partial(
        self, Py_ssize_t index, Py_ssize_t slice
    ) noexcept nogil:
        cdef Py_ssize_t size = self.n_classes * self.class_cells
        cdef Partial partial
        partial.cells = (
            self.other_partials + (index - 1) * size if index else self.first_partial
        )
        slice += index * self.n_slices
        partial.totals = self.totals + slice * self.totals_stride()
        return partial

    cdef inline Py_ssize_t class_of(self, Py_ssize_t row) noexcept nogil:
        return self.codes[row] if self.codes else 0

    cdef inline double* cells_of(self, Partial partial, Py_ssize_t row) noexcept nogil:
        return partial.cells + self.class_of(row) * self.class_cells

    cdef inline double weight_of(self, Py_ssize_t row) noexcept nogil:
        if not self.weights:
            return 1
        return self.weights[row] if self.codes else self.weights[row] > 0

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if self.combining:
            self.combine_classes(task)
            return 0
        cdef Py_ssize_t slab = task // self.n_shares, share = task % self.n_shares
        cdef Py_ssize_t start = slab * self.slab_rows, index = slab % self.n_partials
        cdef Py_ssize_t stop = min(start + self.slab_rows, self.n_rows), slice
        cdef Partial partial
        cdef int problems = 0
        if self.codes and not all_below[int32_t](
            self.codes + start, stop - start, self.n_classes
        ):
            return MALFORMED
        for slice in range(
            share * self.n_slices // self.n_shares,
            (share + 1) * self.n_slices // self.n_shares,
        ):
            partial = self.partial(index, slice)
            if self.n_groups > 1:
                problems = self.add_group(start, stop, slice, partial, scratch)
            elif self.rows.sparse:
                problems = self.add_spans(start, stop, partial, scratch)
            else:
                problems = self.add_dense(start, stop, slice, partial, scratch)
            if problems:
                break
        return problems

    cdef inline int fatal(self, int problems) noexcept nogil:
        if problems & FRACTION:
            self.fractions = True
        return problems & ~FRACTION

    cdef inline Window window_at(
        self, Py_ssize_t row, Py_ssize_t stop, Py_ssize_t slice
    ) noexcept nogil:
        cdef Py_ssize_t column = slice * self.window_columns
        return Window(
            row,
            min(self.window_rows, stop - row),
            column,
            min(self.window_columns, self.rows.n_columns - column),
        )

    cdef int add_dense(
        self,
        Py_ssize_t start,
        Py_ssize_t stop,
        Py_ssize_t slice,
        Partial partial,
        char* scratch,
    ) noexcept nogil:
        """Add the rows' columns that belong to the slice."""
        cdef Window window, upcoming = self.window_at(start, stop, slice)
        cdef Regions regions
        cdef Ahead ahead
        cdef int problems = 0
        cdef bint more = True
        while more and not problems:
            window = upcoming
            more = window.row + window.n_rows < stop
            if more:
                upcoming = self.window_at(window.row + window.n_rows, stop, slice)
            else:
                upcoming = self.window_at(start, stop, slice + 1)
            ahead = look_ahead(self.rows, upcoming, window.n_rows, &regions)
            problems = self.fatal(self.add_window(window, ahead, partial, scratch))
        return problems

    cdef int add_group(
        self,
        Py_ssize_t row,
        Py_ssize_t stop,
        Py_ssize_t slice,
        Partial partial,
        char* scratch,
    ) noexcept nogil:
        """Add the rows whose classes belong to the slice."""
        cdef Py_ssize_t group = slice // self.n_strips, strip = slice % self.n_strips
        cdef size_t low = ceil_divide(group * self.n_classes, self.n_groups)
        cdef size_t high = ceil_divide((group + 1) * self.n_classes, self.n_groups)
        cdef Py_ssize_t chosen[CHOSEN_ROWS]
        cdef Py_ssize_t i, count, later
        cdef Window window
        cdef Regions regions
        cdef Ahead ahead
        cdef int problems = 0
        while row < stop and not problems:
            count = 0
            while row < stop and count < CHOSEN_ROWS:  # with no branch to mispredict
                chosen[count] = row
                count += <size_t>self.class_of(row) - low < high - low
                row += 1
            for i in range(count):
                later = chosen[min(i + ROWS_AHEAD, count - 1)]
                if self.rows.sparse:
                    problems |= self.add_lone_row(chosen[i], later, partial, scratch)
                else:
                    ahead = look_ahead(
                        self.rows, self.window_at(later, later + 1, strip), 1, &regions
                    )
                    window = self.window_at(chosen[i], chosen[i] + 1, strip)
                    problems |= self.add_window(window, ahead, partial, scratch)
            problems = self.fatal(problems)
        return problems

    cdef int add_lone_row(
        self, Py_ssize_t row, Py_ssize_t later, Partial partial, char* scratch
    ) noexcept nogil:
        """Add a sparse row, and fetch a ``later`` one."""
        self.rows.prefetch_row(later)
        return self.add_spans(row, row + 1, partial, scratch)

    cdef int add_spans(
        self, Py_ssize_t row, Py_ssize_t stop, Partial partial, char* scratch
    ) noexcept nogil:
        cdef Span span
        cdef int problems = 0
        while row < stop and not problems:
            problems = self.rows.read_span(row, stop, &self.how, &span, scratch)
            if not problems:
                problems = self.fatal(self.add_span(&span, row, partial))
                row += span.n_rows
        return problems

    cdef int add_span(
        self, const Span* span, Py_ssize_t row, Partial partial
    ) noexcept nogil:
        cdef Entries entries
        cdef Py_ssize_t i
        cdef double weight
        cdef int problems = 0
        for i in range(span.n_rows):
            entries, weight = row_of(span, i), self.weight_of(row + i)
            if weight > 0:
                partial.totals[self.class_of(row + i)] += weight
                problems |= self.add_entries(
                    &entries, weight, self.cells_of(partial, row + i)
                )
        return problems

    cdef void combine_classes(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t n_tasks = min(self.n_classes, MOST_PARTIALS), code, index, slice
        cdef double* cells
        cdef double* other
        cdef Partial partial
        for code in range(
            task * self.n_classes // n_tasks, (task + 1) * self.n_classes // n_tasks
        ):
            slice = code * self.n_groups // self.n_classes * self.n_strips
            cells = self.first_partial + code * self.class_cells
            self.totals[code] = self.partial(0, slice).totals[code]
            self.settle(cells, self.totals[code])
            for index in range(1, self.n_partials):
                partial = self.partial(index, slice)
                if partial.totals[code] > 0:
                    other = partial.cells + code * self.class_cells
                    self.settle(other, partial.totals[code])
                    self.combine(cells, other)
                    self.totals[code] += partial.totals[code]
