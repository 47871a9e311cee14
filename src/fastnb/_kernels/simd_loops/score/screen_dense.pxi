# What the screens for dense rows share: a float32 table, by strips of classes. The sums
# of a panel, a few rows by a few vectors of classes, stay in registers.

cdef enum:
    ROUGH_VECTORS = 3  # in a strip
    # Room for a row's cells in one tile. No power of two, which would crowd a cache.
    CELLS_PITCH = 144


cdef enum Cells:
    FACTORS  # cell j of a row is a float32 factor for line j
    POSITIONS  # it is the int32 position of a line to add as it is
    POSITIONS_BY_COLUMN  # the same, but each column's cells lie together


cdef struct Lines:
    # What a tile asks of the table.
    const void* cells
    Py_ssize_t count  # of cells in a row
    Py_ssize_t first  # the line that factors, or positions, count from
    bint is_first_tile


cdef inline int rough_panel_rows(Py_ssize_t n_vectors) noexcept nogil:
    return ROUGH_ROWS if n_vectors == 1 or LANES == 8 else ROUGH_ROWS // 2


cdef inline void add_rough_strip(
    Cells kind,
    int n_vectors,
    const float* strip,
    const float* start,
    Lines lines,
    Ahead* plan,
    Rough rough,
) noexcept nogil:
    cdef floats sums[ROUGH_ROWS][ROUGH_VECTORS]
    cdef floats weights[ROUGH_VECTORS]
    cdef floats factor
    cdef const float* line
    cdef float* scores
    cdef const int32_t* cells
    cdef const int32_t* end
    cdef Py_ssize_t panel, width = n_vectors * FLOATS
    cdef Py_ssize_t row_step = CELLS_PITCH, step = 1
    cdef int i, v, n_rows = rough_panel_rows(n_vectors)
    cdef Ahead ahead = plan[0]
    if kind == POSITIONS_BY_COLUMN:
        row_step, step = 1, round_up(rough.n_rows, ROUGH_ROWS)
    strip += lines.first * width
    for panel in range(ceil_divide(rough.n_rows, n_rows)):
        for i in range(n_rows):
            for v in range(n_vectors):
                sums[i][v] = splat_float(0)
        cells, line = <const int32_t*>lines.cells + panel * n_rows * row_step, strip
        end = cells + lines.count * step
        while cells != end:
            fetch_a_little(&ahead)
            if kind == FACTORS:
                for v in range(n_vectors):
                    weights[v] = load_floats(line + v * FLOATS)
                for i in range(n_rows):
                    factor = splat_float((<const float*>cells)[i * row_step])
                    for v in range(n_vectors):
                        sums[i][v] = sums[i][v] + factor * weights[v]
                line += width
            else:
                for i in range(n_rows):
                    line = strip + cells[i * row_step] * width
                    for v in range(n_vectors):
                        sums[i][v] = sums[i][v] + load_floats(line + v * FLOATS)
            cells += step
        for i in range(n_rows):
            scores = rough.scores + (panel * n_rows + i) * rough.pitch
            line = start if lines.is_first_tile else scores
            for v in range(n_vectors):
                store_floats(
                    scores + v * FLOATS, load_floats(line + v * FLOATS) + sums[i][v]
                )
    plan[0] = ahead


cdef inline Py_ssize_t panel_steps(Rough rough, Lines lines) noexcept nogil:
    """Return how often the strips' panels call ``fetch_a_little`` for one tile."""
    return (
        ceil_divide(rough.n_rows, rough_panel_rows(rough.pitch // FLOATS))
        * ceil_divide(rough.pitch, ROUGH_VECTORS * FLOATS)
        * lines.count
    )


cdef inline Py_ssize_t even_tiles(Py_ssize_t n_columns, Py_ssize_t most) noexcept:
    """Return a tile's columns: about equal, and at least two vectors in the last."""
    cdef Py_ssize_t columns = ceil_divide(n_columns, ceil_divide(n_columns, most))
    while 0 < n_columns % columns < 2 * LANES:
        columns -= 1
    return columns


cdef inline object slack_per_unit(widest, exact_size):
    """Return, in roundings, what a unit of a line's factor adds to the slack."""
    # The floor keeps the slack of a factor that would overflow above MOST_SLACK.
    return widest + exact_size * (EXACT_ERROR / ROUNDING) + 1e-20


cdef class TableScreen(Screen):
    """Holds lines of weights, each less the middle of its range, and a start."""

    cdef cnp.ndarray table_array, start_array
    # Strip after strip, each with all the lines. The last may be narrower.
    cdef const float* table
    cdef const float* start
    cdef Py_ssize_t n_lines
    cdef Py_ssize_t tile_columns

    cdef object fill(self, lines, start):
        """Return each line's largest weight, once centred and as it was.

        Return None if any is too large.
        """
        cdef Py_ssize_t code, width, pitch = rough_pitch(len(start))
        highest, lowest = lines.max(axis=1), lines.min(axis=1)
        largest = np.max([highest.max(), -lowest.min(), np.abs(start).max()])
        if not largest <= LARGEST_WEIGHT:
            return None
        middle = (highest + lowest)[:, None] / 2
        self.n_lines, self.rescoring_cost = len(lines), 2 * LANES
        self.table_array = aligned_words(self.n_lines * pitch, np.float32)
        for code in range(0, pitch, ROUGH_VECTORS * FLOATS):
            width = min(ROUGH_VECTORS * FLOATS, pitch - code)
            strip = self.table_array[code * self.n_lines:(code + width) * self.n_lines]
            part = lines[:, code:code + width]
            np.subtract(part, middle, strip.reshape(-1, width)[:, :part.shape[1]])
        self.start_array = np.zeros(pitch, np.float32)
        self.start_array[:len(start)] = start
        self.table = <const float*>cnp.PyArray_DATA(self.table_array)
        self.start = <const float*>cnp.PyArray_DATA(self.start_array)
        return (highest - lowest) / 2, np.maximum(highest, -lowest)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t n_rows) noexcept nogil:
        return round_up(n_rows, ROUGH_ROWS) * CELLS_PITCH * 4

    cdef bint make_cells(
        self, Tile tile, Window window, char* cells, double* slack, Ahead* ahead
    ) noexcept nogil:
        """Write the cells of a tile's rows and add their slack, or return False.

        It calls ``fetch_a_little`` for every two vectors of a row.
        """
        return False

    cdef inline bint add_by_row(
        self,
        Cells kind,
        Py_ssize_t cells_per_column,
        Rows rows,
        const Reading* how,
        Rough rough,
        char* scratch,
    ) noexcept nogil:
        """Set the scores, tile after tile. The next is fetched all the while."""
        cdef char* cells = scratch
        cdef Py_ssize_t i, n_steps, pitch = CELLS_PITCH * 4
        cdef Window window = Window(rough.row, rough.n_rows, 0, 0), part, later
        cdef Lines lines = Lines(cells, 0, 0, True)
        cdef Regions regions
        cdef Ahead ahead
        cdef Tile tile
        scratch += round_up(rough.n_rows, ROUGH_ROWS) * pitch
        memset(cells + rough.n_rows * pitch, 0, scratch - cells - rough.n_rows * pitch)
        while window.column < rows.n_columns:
            window.n_columns = min(self.tile_columns, rows.n_columns - window.column)
            lines.count = cells_per_column * window.n_columns
            lines.first = cells_per_column * window.column if kind == FACTORS else 0
            later = part = window
            later.column += window.n_columns
            if later.column == rows.n_columns:
                later.row, later.column = rough.row + rough.n_rows, 0
            later.n_columns = self.tile_columns
            n_steps = rough.n_rows * ceil_divide(window.n_columns, 2 * LANES)
            n_steps += panel_steps(rough, lines)
            ahead, i = look_ahead(rows, later, n_steps, &regions), 0
            while i < rough.n_rows:
                part.row = rough.row + i
                part.n_rows = min(TILE_CELLS // window.n_columns, rough.n_rows - i)
                if rows.read_by_row(part, how, &tile, scratch) or not self.make_cells(
                    tile, part, cells + i * pitch, rough.slack + i, &ahead
                ):
                    return False
                i += part.n_rows
            self.add_lines(kind, lines, &ahead, rough)
            window.column += window.n_columns
            lines.is_first_tile = False
        return True

    cdef inline void add_lines(
        self, Cells kind, Lines lines, Ahead* ahead, Rough rough
    ) noexcept nogil:
        """Add a tile's evidence for all classes."""
        cdef Py_ssize_t left, code = 0
        cdef const float* strip
        cdef const float* start
        while code < rough.pitch:
            strip, start = self.table + code * self.n_lines, self.start + code
            left = (rough.pitch - code) // FLOATS
            if left >= ROUGH_VECTORS:
                add_rough_strip(kind, ROUGH_VECTORS, strip, start, lines, ahead, rough)
            elif left == 2:
                add_rough_strip(kind, 2, strip, start, lines, ahead, rough)
            else:
                add_rough_strip(kind, 1, strip, start, lines, ahead, rough)
            code += ROUGH_VECTORS * FLOATS
            rough.scores += ROUGH_VECTORS * FLOATS
