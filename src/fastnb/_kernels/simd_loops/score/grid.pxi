# Tables over one or two columns: a row's levels on two axes pick one cell of each.

cdef enum:
    TABLES_AT_ONCE = 32
    # With two classes, so few tables take a block in turn, and stay in the cache.
    PAIRED_TABLES = 4


@cython.final
cdef class GridTerm(Term):
    """Takes ``axes`` as (column, cuts, levels), in order of column, and ``tables``.

    An axis has the level of each bin or, with no cuts, of each code; then those of an
    unseen and of a missing value. A table is (first axis, second axis, scores), with
    scores as (levels, levels, classes). A second axis of -1 has only the level 0.
    """

    cdef tuple arrays
    cdef const double* table
    cdef Levels bins
    cdef const int32_t[::1] levels
    # For each axis its column, whether it has cuts, where its levels start, and whether
    # it has the bins of the axis before.
    cdef const int32_t[:, ::1] axes
    # For each table its two axes, its width and its first cell.
    cdef const int32_t[:, ::1] tables
    cdef Py_ssize_t n_axes, n_tables

    def __cinit__(self, Py_ssize_t n_columns, Py_ssize_t n_classes, axes, tables):
        self.n_columns, self.n_classes = n_columns, n_classes
        self.n_axes, self.n_tables = len(axes), len(tables)
        lines, tops, cells = [], [np.zeros(0)], [np.zeros((0, n_classes))]
        turned, last_cuts, last_top = [np.zeros(0, np.int32)], None, np.full(1, np.inf)
        cdef Py_ssize_t start = 0, previous = 0, count
        for column, cuts, levels in axes:
            if not previous <= column < n_columns or len(levels) < 2 or (
                cuts is not None and len(cuts) + 3 != len(levels)
            ):
                raise ValueError("An axis does not fit the columns.")
            is_repeat = start > 0 and column == previous and cuts is last_cuts
            lines.append((column, cuts is not None, start, is_repeat))
            count, last_cuts = len(levels) - 2, cuts
            turned += [levels[count:], levels[:count]]  # for codes from -2
            tops += [np.zeros(count)] if cuts is None else [cuts, last_top]
            start, previous = start + len(levels), column
        self.axes = np.array(lines, np.int32).reshape(-1, 4)
        self.levels = np.concatenate(turned).astype(np.int32)
        starts = level_starts([len(levels) - 2 for _, _, levels in axes])
        all_tops = checked_tops(np.concatenate(tops), starts)
        self.bins = levels_of(starts, INFINITE, all_tops)

        lines, start = [], 0
        unsigned, firsts = np.array(self.levels, np.uint32), np.array(self.axes)[:, 2]
        sizes = [*(np.maximum.reduceat(unsigned, firsts) + np.int64(1)).tolist(), 1]
        for first, second, scores in tables:
            height, width, depth = scores.shape
            if not (
                0 <= first < self.n_axes and -1 <= second < self.n_axes
                and sizes[first] <= height and sizes[second] <= width
            ):
                raise ValueError("A table does not fit its axes.")
            lines.append((first, second % len(sizes), width, start))
            cells.append(scores.reshape(-1, depth))
            start += height * width
        if start >= INT32_MAX:
            raise ValueError(f"The tables have over {INT32_MAX} cells in all.")
        self.tables = np.array(lines, np.int32).reshape(-1, 4)
        table = checked_table(np.concatenate(cells))
        self.arrays, self.table = (table, starts, all_tops), doubles(table)
        self.rules_out = np.min(table, initial=0) == -INFINITY

    cdef Reading reading_for(self, Rows rows) except *:
        if rows.sparse:
            raise TypeError("A grid reads only dense rows.")
        return reading(rows, INFINITE, NAN)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        cdef Py_ssize_t lines = round_up(self.n_axes + 1 + TABLES_AT_ONCE, 2) // 2
        lines += 1 + tile_columns(rows, stride)
        return (sums_size(self.n_classes) + lines * stride) * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t size = sums_size(self.n_classes), stride = block.stride
        cdef double* sums = <double*>scratch
        cdef int32_t* positions = <int32_t*>(sums + size)
        cdef int32_t* found = positions + TABLES_AT_ONCE * stride
        cdef double* spare = <double*>(
            positions + round_up(self.n_axes + 1 + TABLES_AT_ONCE, 2) * stride
        )
        cdef double* tile = spare + stride
        cdef Window window = Window(0, 0, 0, 0)
        cdef Py_ssize_t axis = 0, column
        cdef int problems = 0
        scratch = <char*>(tile + tile_columns(rows, stride) * stride)
        while advance(&window, rows, block):
            problems |= rows.read_by_column(window, how, tile, stride, scratch)
            while axis < self.n_axes:
                column = self.axes[axis, 0] - window.column
                if column >= window.n_columns:
                    break
                if not self.axes[axis, 3]:
                    memcpy(spare, tile + column * stride, stride * sizeof(double))
                    if self.axes[axis, 1]:
                        to_bins(self.bins, axis, spare, stride // LANES)
                    self.find_places(axis, spare, stride, positions)
                self.find_levels(axis, positions, stride, found + axis * stride)
                axis += 1
        memset(found + self.n_axes * stride, 0, stride * sizeof(int32_t))
        if self.n_classes == 2:
            self.add_pairs(found, block, positions)
        else:
            memset(sums, 0, size * sizeof(double))
            self.add_cells(found, block, positions, sums)
        return problems

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        return line_bytes(self.n_classes) + (self.n_axes + 1) * sizeof(int32_t)

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        cdef int32_t positions[TABLES_AT_ONCE]
        cdef int32_t* found = <int32_t*>(scratch + line_bytes(self.n_classes))
        cdef Py_ssize_t axis, t, code = 0, done = 0, width = table_width(self.n_classes)
        cdef Picks picks = Picks(&positions[0], 1, NULL, 0, NULL, NULL)
        cdef const int32_t* line
        cdef double value
        for axis in range(self.n_axes):
            line = &self.axes[axis, 0]
            if not line[3]:
                value = row.entries.values[row.entries.columns[line[0]]]
                if isnan(value):
                    code = -1
                elif line[1]:
                    code = bin_of(self.bins, axis, value)
                elif -2 < value < self.bins.starts[axis + 1] - self.bins.starts[axis]:
                    code = <Py_ssize_t>value
                else:
                    code = -2
            found[axis] = self.levels[line[2] + code + 2]
        found[self.n_axes] = 0
        while done < self.n_tables:
            picks.count = min(<Py_ssize_t>TABLES_AT_ONCE, self.n_tables - done)
            for t in range(picks.count):
                line = &self.tables[done + t, 0]
                positions[t] = line[3] + found[line[0]] * line[2] + found[line[1]]
            gather(False, self.table, width, picks, cleared(scratch, width))
            add_sums(sums, <double*>scratch, width)
            done += picks.count
        return inspect_row(row, row.how.checks)

    cdef void find_levels(
        self, Py_ssize_t axis, const int32_t* places, Py_ssize_t count, int32_t* found
    ) noexcept nogil:
        cdef const int32_t* levels = &self.levels[self.axes[axis, 2]]
        cdef int32_t own[MOST_LANES]
        cdef Py_ssize_t i, k
        for i in range(count // LANES):
            for k in range(LANES):
                own[k] = levels[places[k]]
            memcpy(found + i * LANES, own, LANES * sizeof(int32_t))
            places += LANES

    cdef void find_places(
        self, Py_ssize_t axis, const double* values, Py_ssize_t count, int32_t* places
    ) noexcept nogil:
        cdef vec limit = splat(self.bins.starts[axis + 1] - self.bins.starts[axis])
        cdef vec code, unseen = splat(-2)
        cdef Py_ssize_t i
        for i in range(count // LANES):
            code = load(values + i * LANES)
            code = if_equal(code, code, code, splat(-1))
            code = if_greater(limit, code, greater(code, unseen), unseen)
            store_truncated(places + i * LANES, code, 2)

    cdef inline void locate_cells(
        self, Py_ssize_t table, const int32_t* found, Py_ssize_t stride, int32_t* cells
    ) noexcept nogil:
        cdef const int32_t* first = found + self.tables[table, 0] * stride
        cdef const int32_t* second = found + self.tables[table, 1] * stride
        cdef int32_t width = self.tables[table, 2], start = self.tables[table, 3]
        cdef Py_ssize_t i
        for i in range(stride):
            cells[i] = start + first[i] * width + second[i]

    cdef void add_cells(
        self, const int32_t* found, Block block, int32_t* positions, double* sums
    ) noexcept nogil:
        cdef Py_ssize_t t, i, done = 0, stride = block.stride
        cdef Py_ssize_t pitch = round_up(self.n_classes, LANES)
        cdef Py_ssize_t line = table_width(self.n_classes)
        cdef Picks picks = Picks(NULL, stride, NULL, 0, NULL, NULL)
        while done < self.n_tables:
            picks.count = min(<Py_ssize_t>TABLES_AT_ONCE, self.n_tables - done)
            for t in range(picks.count):
                self.locate_cells(done + t, found, stride, positions + t * stride)
            for i in range(block.n_rows):
                picks.positions = positions + i
                gather(False, self.table, line, picks, sums + i % LANES * pitch)
                if i % LANES == LANES - 1 or i == block.n_rows - 1:
                    flush_sums(sums, self.n_classes, block, i - i % LANES)
            done += picks.count

    cdef void add_pairs(
        self, const int32_t* found, Block block, int32_t* positions
    ) noexcept nogil:
        """As ``add_cells``, with the same sums in the same order, for two classes."""
        cdef Py_ssize_t t, i, count, done = 0, stride = block.stride
        cdef double* sums = <double*>(positions + PAIRED_TABLES * stride)
        cdef double* scores
        cdef vec low, high
        while done < self.n_tables:
            if done % TABLES_AT_ONCE == 0:
                memset(sums, 0, 2 * stride * sizeof(double))
            count = PAIRED_TABLES if self.n_tables - done >= PAIRED_TABLES else 1
            for t in range(count):
                self.locate_cells(done + t, found, stride, positions + t * stride)
            if count == PAIRED_TABLES:
                gather_pairs(PAIRED_TABLES, self.table, positions, stride, sums)
            else:
                gather_pairs(1, self.table, positions, stride, sums)
            done += count
            if done % TABLES_AT_ONCE and done < self.n_tables:
                continue
            for i in range(stride // LANES):
                scores = block.scores + i * LANES
                low, high = load(sums + 2 * i * LANES), load(sums + (2 * i + 1) * LANES)
                store(scores, load(scores) + evens(low, high))
                store(scores + stride, load(scores + stride) + odds(low, high))


cdef inline void gather_pairs(
    int count,
    const double* table,
    const int32_t* positions,
    Py_ssize_t n_rows,
    double* sums,
) noexcept nogil:
    cdef const double* line
    cdef double first, second
    cdef Py_ssize_t i, t
    for i in range(n_rows):
        first, second = sums[2 * i], sums[2 * i + 1]
        for t in range(count):
            line = table + 2 * <Py_ssize_t>positions[t * n_rows + i]
            first, second = first + line[0], second + line[1]
        sums[2 * i], sums[2 * i + 1] = first, second
