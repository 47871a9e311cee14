# The screen of a linear or a Gaussian term for dense rows: a float32 matrix product.


@cython.final
cdef class ProductScreen(TableScreen):
    """Its factors are x, or z and z**2, where z = (x - centre) * scale.

    In the second case, a tile's lines for z come before its lines for z**2.
    """

    cdef tuple arrays
    cdef const double* centres
    cdef const double* scales
    # The slack: for each unit of x, or of z and of z**2; and for any row.
    cdef const double* per_value
    cdef const double* per_square
    cdef double fixed_slack

    cdef double rounding(self, Py_ssize_t n_columns, Py_ssize_t powers) noexcept:
        """Choose the tiles; return the relative error of a row's sum."""
        self.tile_columns = even_tiles(n_columns, CELLS_PITCH // powers)
        cdef Py_ssize_t n_tiles = ceil_divide(n_columns, self.tile_columns)
        # Beside the sums, rounding meets the factor, the weight and their product.
        return ROUNDING * (powers * self.tile_columns + n_tiles + 3 + SPARE_ROUNDINGS)

    cdef bint score(
        self, Rows rows, Reading how, Rough rough, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i
        if isnan(how.threshold):
            how.checks = 0
        for i in range(rough.n_rows):
            rough.slack[i] += self.fixed_slack
        return self.add_by_row(
            FACTORS, 2 if self.centres else 1, rows, &how, rough, scratch
        )

    cdef bint make_cells(
        self, Tile tile, Window window, char* cells, double* slack, Ahead* ahead
    ) noexcept nogil:
        if self.centres:
            self.make_factors(True, tile, window, <float*>cells, slack, ahead)
        else:
            self.make_factors(False, tile, window, <float*>cells, slack, ahead)
        return True

    cdef inline void make_factors(
        self,
        bint squares,
        Tile tile,
        Window window,
        float* factors,
        double* slack,
        Ahead* plan,
    ) noexcept nogil:
        cdef Py_ssize_t i, at = window.column, count = window.n_columns
        cdef Py_ssize_t last = count - 2 * LANES
        cdef const double* per_value = self.per_value + at
        cdef const double* per_square = self.per_square + at if squares else NULL
        cdef const double* centres = self.centres + at if squares else NULL
        cdef const double* scales = self.scales + at if squares else NULL
        cdef const double* values
        cdef Ahead ahead = plan[0]
        cdef vec z, size
        cdef vec sizes[2]
        cdef int v
        for i in range(window.n_rows):
            values = tile.values + i * tile.stride
            sizes[0] = sizes[1] = splat(0)
            at = 0
            while True:
                fetch_a_little(&ahead)
                for v in range(2):
                    z = load(&values[at] + v * LANES)
                    size = load(&per_value[at] + v * LANES)
                    if squares:
                        z = z - load(&centres[at] + v * LANES)
                        z = z * load(&scales[at] + v * LANES)
                        store_narrowed(&factors[count + at] + v * LANES, z * z)
                        size = size + magnitude(z) * load(&per_square[at] + v * LANES)
                    store_narrowed(&factors[at] + v * LANES, z)
                    sizes[v] = sizes[v] + magnitude(z) * size
                if at == last:
                    break
                # The last pair may overlap, which only counts a few columns twice.
                at = min(at + 2 * LANES, last)
            slack[i] += sum_lanes(sizes[0] + sizes[1])
            factors += CELLS_PITCH
        plan[0] = ahead


cdef double product_payback(Rows rows, Py_ssize_t n_classes, bint squares) noexcept:
    """Return a term's ``screen_payback`` for dense rows."""
    # Narrowing costs the same for any number of classes, so a few do not repay it.
    cdef bint is_cheap = not (squares or rows.column_major) and rows.n_columns >= 24
    if (
        type(rows) is not Dense
        or rows.n_columns < 2 * LANES
        or rows.n_columns * n_classes > 1 << 24  # building takes a few such tables
        or n_classes <= (LANES if is_cheap else 4 * LANES)
    ):
        return 0
    return rows.n_rows / (1000 + 1e7 / (<double>rows.n_columns * n_classes))


cdef ProductScreen linear_screen(weights):
    """Return the screen for a (columns, classes) table, if it can have one."""
    cdef ProductScreen screen = ProductScreen.__new__(ProductScreen)
    extents = screen.fill(weights, np.zeros(weights.shape[1]))
    if extents is None:
        return None
    cdef double rounding = screen.rounding(len(weights), 1)
    per_value = rounding * slack_per_unit(extents[0], extents[1])
    screen.arrays, screen.per_value = (per_value,), doubles(per_value)
    return screen


cdef ProductScreen quadratic_screen(means, weights, constants):
    """As ``linear_screen``, for constant + weight * (x - mean)**2, multiplied out."""
    cdef ProductScreen screen = ProductScreen.__new__(ProductScreen)
    cdef Py_ssize_t n_columns = len(means)
    cdef double rounding = screen.rounding(n_columns, 2)
    cdef Py_ssize_t tile = screen.tile_columns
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
        extents = screen.fill(lines, start)
    if extents is None or not np.abs(gaps).max() <= LARGEST_WEIGHT:
        return None
    per_value = rounding * slack_per_unit(extents[0][of_values], 0)
    per_square = rounding * slack_per_unit(extents[0][of_squares], 2)
    screen.arrays = centres, scales, per_value, per_square
    screen.centres, screen.scales = doubles(centres), doubles(scales)
    screen.per_value, screen.per_square = doubles(per_value), doubles(per_square)
    screen.fixed_slack = rounding * slack_per_unit(-start.min(), size)
    return screen
