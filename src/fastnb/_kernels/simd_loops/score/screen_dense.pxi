# The screens for dense rows: float32 tables, by strips of classes. The sums of a panel,
# a few rows by a few vectors of classes, stay in registers.

cdef enum:
    ROUGH_VECTORS = 3  # in a strip
    # Room for a row's factors in one tile. No power of two, which would crowd a cache.
    FACTORS_PITCH = 144


cdef struct Lines:
    # What a tile asks of a table. For row i, either a factor for each line j, at
    # [i * FACTORS_PITCH + j], or the positions of lines to add, at [j * step + i].
    const float* factors
    const int32_t* positions
    Py_ssize_t step
    Py_ssize_t count
    Py_ssize_t first  # the table's line for j = 0, or for position 0
    bint is_first_tile


cdef inline int rough_panel_rows(int n_vectors) noexcept nogil:
    return ROUGH_ROWS if n_vectors == 1 or LANES == 8 else ROUGH_ROWS // 2


cdef inline void add_rough_strip(
    bint picked,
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
    cdef Py_ssize_t panel, j, at, width = n_vectors * FLOATS
    cdef int i, v, n_rows = rough_panel_rows(n_vectors)
    cdef Ahead ahead = plan[0]
    strip += lines.first * width
    for panel in range(ceil_divide(rough.n_rows, n_rows)):
        for i in range(n_rows):
            for v in range(n_vectors):
                sums[i][v] = splat_float(0)
        for j in range(lines.count):
            prefetch(ahead.at)
            move_ahead(&ahead, ahead.pace)
            if picked:
                at = panel * n_rows + j * lines.step
                for i in range(n_rows):
                    line = strip + lines.positions[at + i] * width
                    for v in range(n_vectors):
                        sums[i][v] = sums[i][v] + load_floats(line + v * FLOATS)
                continue
            for v in range(n_vectors):
                weights[v] = load_floats(strip + j * width + v * FLOATS)
            at = panel * n_rows * FACTORS_PITCH + j
            for i in range(n_rows):
                factor = splat_float(lines.factors[at + i * FACTORS_PITCH])
                for v in range(n_vectors):
                    sums[i][v] = sums[i][v] + factor * weights[v]
        for i in range(n_rows):
            scores = rough.scores + (panel * n_rows + i) * rough.pitch
            line = start if lines.is_first_tile else scores
            for v in range(n_vectors):
                store_floats(
                    scores + v * FLOATS, load_floats(line + v * FLOATS) + sums[i][v]
                )
    plan[0] = ahead


cdef class TableScreen(Screen):
    """Holds lines of weights, each less the middle of its range, and a start."""

    cdef cnp.ndarray table_array, start_array
    # Strip after strip, each with all the lines. The last may be narrower.
    cdef const float* table
    cdef const float* start
    cdef Py_ssize_t n_lines

    cdef object fill(self, lines, start):
        """Return each line's largest centred weight, or None if any is too large."""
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
        return (highest - lowest) / 2

    cdef inline void add_lines(
        self, bint picked, Lines lines, Rows rows, Window later, Rough rough
    ) noexcept nogil:
        """Add a tile's evidence for all classes, while fetching the ``later`` one."""
        cdef Py_ssize_t left, code = 0
        cdef const float* strip
        cdef const float* start
        cdef Regions regions
        cdef Py_ssize_t n_panels = (
            ceil_divide(rough.n_rows, rough_panel_rows(rough.pitch // FLOATS))
            * ceil_divide(rough.pitch, ROUGH_VECTORS * FLOATS)
        )
        cdef Ahead ahead = look_ahead(rows, later, n_panels * lines.count, &regions)
        while code < rough.pitch:
            strip, start = self.table + code * self.n_lines, self.start + code
            left = (rough.pitch - code) // FLOATS
            if left >= ROUGH_VECTORS:
                add_rough_strip(
                    picked, ROUGH_VECTORS, strip, start, lines, &ahead, rough
                )
            elif left == 2:
                add_rough_strip(picked, 2, strip, start, lines, &ahead, rough)
            else:
                add_rough_strip(picked, 1, strip, start, lines, &ahead, rough)
            code += ROUGH_VECTORS * FLOATS
            rough.scores += ROUGH_VECTORS * FLOATS


@cython.final
cdef class ProductScreen(TableScreen):
    """A matrix product with x, or with z and z**2, where z = (x - centre) * scale.

    In the second case, a tile's lines for z come before its lines for z**2.
    """

    cdef tuple arrays
    cdef const double* centres
    cdef const double* scales
    # One rounding's worth of slack: for each unit of x, or of z and z**2; and fixed.
    cdef const double* per_value
    cdef const double* per_square
    cdef double fixed
    cdef Py_ssize_t tile_columns

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t n_rows) noexcept nogil:
        return round_up(n_rows, ROUGH_ROWS) * FACTORS_PITCH * 4

    cdef bint score(
        self, Rows rows, Reading how, Rough rough, char* scratch
    ) noexcept nogil:
        cdef float* factors = <float*>scratch
        cdef Py_ssize_t i, powers = 2 if self.centres else 1
        cdef Py_ssize_t n_tiles = ceil_divide(rows.n_columns, self.tile_columns)
        # Beside the sums, rounding meets the value, the weight and their product.
        cdef double error = ROUNDING * (
            powers * self.tile_columns + n_tiles + 3 + SPARE_ROUNDINGS
        )
        cdef Window window = Window(rough.row, rough.n_rows, 0, 0), part, later
        cdef Lines lines = Lines(factors, NULL, 0, 0, 0, True)
        cdef Tile tile
        scratch += self.scratch_for(rows, rough.n_rows)
        if isnan(how.threshold):
            how.checks = 0
        for i in range(rough.n_rows):
            rough.slack[i] += error * self.fixed
        for i in range(rough.n_rows, round_up(rough.n_rows, ROUGH_ROWS)):
            memset(factors + i * FACTORS_PITCH, 0, FACTORS_PITCH * 4)
        while window.column < rows.n_columns:
            window.n_columns = min(self.tile_columns, rows.n_columns - window.column)
            part, i = window, 0
            while i < rough.n_rows:
                part.row = rough.row + i
                part.n_rows = min(TILE_CELLS // window.n_columns, rough.n_rows - i)
                if rows.read_by_row(part, &how, &tile, scratch):
                    return False
                if self.centres:
                    self.narrow(True, tile, part, error, factors, rough, i)
                else:
                    self.narrow(False, tile, part, error, factors, rough, i)
                i += part.n_rows
            lines.count, lines.first = powers * window.n_columns, powers * window.column
            window.column += window.n_columns
            later = window
            if window.column == rows.n_columns:
                later = Window(
                    rough.row + rough.n_rows, rough.n_rows, 0, self.tile_columns
                )
            self.add_lines(False, lines, rows, later, rough)
            lines.is_first_tile = False
        return True

    cdef inline void narrow(
        self,
        bint squares,
        Tile tile,
        Window window,
        double error,
        float* factors,
        Rough rough,
        Py_ssize_t first,
    ) noexcept nogil:
        """Write the factors of a tile's rows, from ``first`` on, and add the slack."""
        cdef Py_ssize_t i, v, j, count = window.n_columns, at = window.column
        cdef const double* per_value = self.per_value + at
        cdef const double* per_square = self.per_square + at
        cdef const double* centres = self.centres + at if squares else NULL
        cdef const double* scales = self.scales + at if squares else NULL
        cdef const double* values
        cdef float* out
        cdef vec z, size, square_size
        for i in range(window.n_rows):
            values = tile.values + i * tile.stride
            out = factors + (first + i) * FACTORS_PITCH
            size = square_size = splat(0)
            for v in range(ceil_divide(count, LANES)):
                # The last vector may overlap, which counts a few columns twice.
                j = min(v * LANES, count - LANES)
                z = load(values + j)
                if squares:
                    z = (z - load(centres + j)) * load(scales + j)
                    store_narrowed(out + count + j, z * z)
                    square_size = square_size + z * z * load(per_square + j)
                store_narrowed(out + j, z)
                size = size + magnitude(z) * load(per_value + j)
            rough.slack[first + i] += error * sum_lanes(size + square_size)


cdef inline Py_ssize_t even_tiles(Py_ssize_t n_columns, Py_ssize_t most) noexcept:
    """Return a tile's columns: about equal, and at least a vector in the last."""
    cdef Py_ssize_t columns = ceil_divide(n_columns, ceil_divide(n_columns, most))
    while 0 < n_columns % columns < LANES:
        columns -= 1
    return columns


cdef inline object slack_per_unit(widest, exact_size):
    """Return, in roundings, what a unit of a line's factor adds to the slack."""
    # The floor keeps the slack of a factor that would overflow above MOST_SLACK.
    return widest + exact_size * (EXACT_ERROR / ROUNDING) + 1e-20


cdef ProductScreen linear_screen(weights):
    """Return the screen for a (columns, classes) table, if it can have one."""
    cdef ProductScreen screen = ProductScreen.__new__(ProductScreen)
    widest = screen.fill(weights, np.zeros(weights.shape[1]))
    if widest is None:
        return None
    per_value = slack_per_unit(widest, np.abs(weights).max(axis=1))
    screen.arrays = (per_value,)
    screen.per_value = screen.per_square = doubles(per_value)
    screen.tile_columns = even_tiles(len(weights), FACTORS_PITCH)
    return screen


cdef ProductScreen quadratic_screen(means, weights, constants):
    """As ``linear_screen``, for constant + weight * (x - mean)**2, multiplied out."""
    cdef ProductScreen screen = ProductScreen.__new__(ProductScreen)
    cdef Py_ssize_t n_columns = len(means)
    cdef Py_ssize_t tile = even_tiles(n_columns, FACTORS_PITCH // 2)
    columns = np.arange(n_columns)
    tile_starts = columns - columns % tile
    of_values = columns + tile_starts
    of_squares = of_values + np.minimum(tile, n_columns - tile_starts)
    lines = np.empty((2 * n_columns, means.shape[1]))
    with np.errstate(all="ignore"):
        # Scaled so that no weight exceeds 1, and centred where they cancel least.
        scales = np.sqrt(np.abs(weights).max(axis=1) + 1e-300)
        weights = weights / np.square(scales)[:, None]
        sizes = np.abs(weights)
        centres = (sizes * means).sum(axis=1) / (sizes.sum(axis=1) + 1e-300)
        gaps = (means - centres[:, None]) * scales[:, None]
        lines[of_values], lines[of_squares] = -2 * weights * gaps, weights
        at_centre = weights * gaps * gaps
        start = (constants + at_centre).sum(axis=0)
        start -= start.max()
        # |weight| * (z - gap)**2 is at most 2 * (z**2 + |weight| * gap**2).
        size = (np.abs(constants) + 2 * np.abs(at_centre)).sum(axis=0).max()
        widest = screen.fill(lines, start)
    if widest is None or not np.abs(gaps).max() <= LARGEST_WEIGHT:
        return None
    per_value = slack_per_unit(widest[of_values], 0)
    per_square = slack_per_unit(widest[of_squares], 2)
    screen.arrays = centres, scales, per_value, per_square
    screen.centres, screen.scales = doubles(centres), doubles(scales)
    screen.per_value, screen.per_square = doubles(per_value), doubles(per_square)
    screen.fixed, screen.tile_columns = slack_per_unit(-start.min(), size), tile
    return screen


@cython.final
cdef class LookupScreen(TableScreen):
    cdef Levels levels
    cdef double slack

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t stride = round_up(n_rows, ROUGH_ROWS)
        return 2 * min(<Py_ssize_t>TILE_CELLS, rows.n_columns * stride) * 8

    cdef bint score(
        self, Rows rows, Reading how, Rough rough, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i, stride = round_up(rough.n_rows, ROUGH_ROWS)
        cdef Block block = Block(rough.row, rough.n_rows, stride, NULL)
        cdef int32_t* positions = <int32_t*>scratch
        cdef Lines lines = Lines(NULL, positions, stride, 0, 0, True)
        cdef Window window = Window(0, 0, 0, 0)
        scratch += self.scratch_for(rows, rough.n_rows) // 2
        while advance(&window, rows, block):
            if locate_window(
                self.levels, rows, window, &how, stride, positions, scratch
            ):
                return False
            lines.count = window.n_columns
            self.add_lines(True, lines, rows, following(window, rows, block), rough)
            lines.is_first_tile = False
        for i in range(rough.n_rows):
            rough.slack[i] += self.slack
        return True


cdef LookupScreen lookup_screen(table, starts, Levels levels):
    """As ``linear_screen``. The term keeps the arrays of ``levels`` alive."""
    cdef LookupScreen screen = LookupScreen.__new__(LookupScreen)
    widest = screen.fill(table, np.zeros(table.shape[1]))
    if widest is None:
        return None
    per_line = slack_per_unit(widest, np.abs(table).max(axis=1))
    cdef Py_ssize_t n_columns = len(starts) - 1
    # A cell picks one of its column's lines, or the blank one at the end.
    worst = np.maximum(
        np.maximum.reduceat(per_line, starts[:n_columns]), per_line[levels.blank]
    )
    screen.levels = levels
    screen.slack = (n_columns + 2 + SPARE_ROUNDINGS) * ROUNDING * worst.sum()
    return screen
