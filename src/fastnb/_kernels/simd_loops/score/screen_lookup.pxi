# The screen of a categorical term for dense rows: each cell picks a float32 line.


@cython.final
cdef class LookupScreen(TableScreen):
    cdef Levels levels
    cdef double slack
    # By column, as doubles: its first position, and its number of levels.
    cdef cnp.ndarray bounds

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t n_rows) noexcept nogil:
        return max(TableScreen.scratch_for(self, rows, n_rows), TILE_CELLS * (4 + 8))

    cdef bint score(
        self, Rows rows, Reading how, Rough rough, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(rough.n_rows):
            rough.slack[i] += self.slack
        # By row is quicker, but declines any negative or missing code.
        if (
            rows.column_major
            or rows.n_columns < 2 * LANES
            or self.levels.tops
            or self.levels.checks & (NEGATIVE | OUT_OF_RANGE) != NEGATIVE
        ):
            return self.add_by_column(rows, &how, rough, scratch)
        how.checks = 0
        return self.add_by_row(POSITIONS, 1, rows, &how, rough, scratch)

    cdef bint add_by_column(
        self, Rows rows, const Reading* how, Rough rough, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t stride = round_up(rough.n_rows, ROUGH_ROWS)
        cdef Block block = Block(rough.row, rough.n_rows, stride, NULL)
        cdef int32_t* positions = <int32_t*>scratch
        cdef Lines lines = Lines(positions, 0, 0, True)
        cdef Window w = Window(0, 0, 0, 0)
        cdef Regions regions
        cdef Ahead ahead
        scratch += TILE_CELLS * 4
        while advance(&w, rows, block):
            if locate_window(self.levels, rows, w, how, stride, positions, scratch):
                return False
            lines.count = w.n_columns
            ahead = look_ahead(
                rows, following(w, rows, block), panel_steps(rough, lines), &regions
            )
            self.add_lines(POSITIONS_BY_COLUMN, lines, &ahead, rough)
            lines.is_first_tile = False
        return True

    cdef bint make_cells(
        self, Tile tile, Window window, char* cells, double* slack, Ahead* plan
    ) noexcept nogil:
        """Locate whole codes. Fractions and problems are left to the exact kernel."""
        cdef const double* starts = table_row(self.bounds, 0) + window.column
        cdef const double* limits = table_row(self.bounds, 1) + window.column
        cdef int32_t* positions = <int32_t*>cells
        cdef vec code, blank = splat(self.levels.blank), position
        cdef vec_bits fractions = to_bits(splat(0)), signs = fractions
        cdef Py_ssize_t i, pair, j, at, count = window.n_columns
        cdef Ahead ahead = plan[0]
        cdef int v
        for i in range(window.n_rows):
            for pair in range(ceil_divide(count, 2 * LANES)):
                fetch_a_little(&ahead)
                at = min(pair * 2 * LANES, count - 2 * LANES)  # the last may overlap
                for v in range(2):
                    j = at + v * LANES
                    code = load(tile.values + i * tile.stride + j)
                    fractions |= to_bits(nearest(code) - code)  # NaN, unless finite
                    signs |= to_bits(code)
                    position = code + load(starts + j)
                    position = if_greater(
                        load(limits + j), magnitude(code), position, blank
                    )
                    store_truncated(positions + j, position, 0)
            positions += CELLS_PITCH
        plan[0] = ahead
        return not any_bits(fractions | signs >> 63)


cdef LookupScreen lookup_screen(table, starts, Levels levels):
    """As ``linear_screen``. The term keeps the arrays of ``levels`` alive."""
    cdef LookupScreen screen = LookupScreen.__new__(LookupScreen)
    extents = screen.fill(table, np.zeros(table.shape[1]))
    if extents is None:
        return None
    per_line = slack_per_unit(extents[0], extents[1])
    cdef Py_ssize_t n_columns = len(starts) - 1
    # A cell picks one of its column's lines, or the blank one at the end.
    worst = np.maximum(
        np.maximum.reduceat(per_line, starts[:n_columns]), per_line[levels.blank]
    )
    screen.levels, screen.tile_columns = levels, even_tiles(n_columns, CELLS_PITCH)
    screen.bounds = np.array([starts[:n_columns], np.diff(starts)], np.float64)
    screen.slack = (n_columns + 2 + SPARE_ROUNDINGS) * ROUNDING * worst.sum()
    return screen
