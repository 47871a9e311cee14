# A panel's arithmetic for a single row, whose lanes are classes instead.

cdef enum:
    LINE_VECTORS = 4


cdef inline vec with_cell(
    Form form, int n_lanes, vec total, vec x, Panel panel, Py_ssize_t cell, vec offset
) noexcept nogil:
    cdef vec full, weight = load_first(panel.weights + cell, n_lanes)
    if form == LINEAR:
        return total + x * (weight - offset)
    if form == BINARY or form == POISSON:
        return with_whole_number(
            form, total, x, weight, load_first(panel.constants + cell, n_lanes)
        )
    full = with_square(total, x, weight, load_first(panel.means + cell, n_lanes))
    if form == GAPPED:
        return if_equal(x, x, full + load_first(panel.constants + cell, n_lanes), total)
    return full


cdef inline void add_line_part(
    Form form,
    int n_vectors,
    int n_lanes,
    Panel panel,
    const int32_t* columns,
    double* out,
    Py_ssize_t at,
) noexcept nogil:
    cdef vec sums[LINE_VECTORS]
    cdef vec offsets[LINE_VECTORS]
    cdef vec x
    cdef Py_ssize_t j, width = panel.width if n_lanes == LANES else n_lanes
    cdef int v
    for v in range(n_vectors):
        sums[v], offsets[v] = load(out + at + v * LANES), splat(0)
        if form == LINEAR:
            offsets[v] = load_first(panel.constants + at + v * LANES, n_lanes)
    # A table that is narrower than a vector is still read in whole vectors, and the
    # extra lanes are ignored. Only its last rows need shorter loads.
    cdef Py_ssize_t n_whole = max(panel.n_columns + 1 - LANES // n_lanes, 0)
    for j in range(n_whole):
        x = splat(panel.tile[columns[j]])
        for v in range(n_vectors):
            sums[v] = with_cell(
                form, LANES, sums[v], x, panel, at + j * width + v * LANES, offsets[v]
            )
    for j in range(n_whole, panel.n_columns if n_lanes < LANES else 0):
        x = splat(panel.tile[columns[j]])
        sums[0] = with_cell(form, n_lanes, sums[0], x, panel, j * width, offsets[0])
    for v in range(n_vectors):
        store(out + at + v * LANES, sums[v])


cdef inline void add_line(
    Form form, Panel panel, const int32_t* columns, double* sums
) noexcept nogil:
    """Add the evidence of these columns of the panel's tile, which is one row."""
    cdef Py_ssize_t at = 0
    if panel.width < LANES:
        if LANES > 4 and panel.width == 4:
            add_line_part(form, 1, 4, panel, columns, sums, 0)
        else:
            add_line_part(form, 1, 2, panel, columns, sums, 0)
        return
    while panel.width - at >= LINE_VECTORS * LANES:
        add_line_part(form, LINE_VECTORS, LANES, panel, columns, sums, at)
        at += LINE_VECTORS * LANES
    if panel.width - at == LANES:
        add_line_part(form, 1, LANES, panel, columns, sums, at)
    elif panel.width - at == 2 * LANES:
        add_line_part(form, 2, LANES, panel, columns, sums, at)
    elif panel.width > at:
        add_line_part(form, 3, LANES, panel, columns, sums, at)


cdef inline Py_ssize_t line_bytes(Py_ssize_t n_classes) noexcept nogil:
    return round_up(table_width(n_classes), LANES) * 8


cdef inline void add_sums(
    double* sums, const double* more, Py_ssize_t width
) noexcept nogil:
    """Add one row of a table of this width."""
    cdef Py_ssize_t at = 0
    if width <= LANES:
        store(sums, load(sums) + load_first(more, width))
        return
    while at < width:
        store(sums + at, load(sums + at) + load(more + at))
        at += LANES


cdef inline void copy_sums(
    double* out, const double* sums, Py_ssize_t width
) noexcept nogil:
    """Copy whole vectors. For a few classes, a call of memcpy would cost more."""
    store(out, load(sums))
    if width > 2 * LANES:
        memcpy(out, sums, width * 8)
    elif width > LANES:
        store(out + LANES, load(sums + LANES))


cdef inline double* cleared(char* scratch, Py_ssize_t width) noexcept nogil:
    store(<double*>scratch, splat(0))
    if width > 2 * LANES:
        memset(scratch, 0, width * 8)
    elif width > LANES:
        store(<double*>scratch + LANES, splat(0))
    return <double*>scratch


cdef inline int inspect_row(const Row* row, int checks) noexcept nogil:
    """As ``inspect``, for a term's columns of a dense row."""
    cdef double lowest = 0 if checks & NEGATIVE else -DBL_MAX
    cdef const double* value
    cdef Py_ssize_t j
    cdef int problems = 0
    for j in range(row.entries.count):
        value = row.entries.values + row.entries.columns[j]
        if not lowest <= value[0] <= DBL_MAX:
            problems |= problems_of(value[0])
    return problems & checks


cdef inline int problems_of(double value) noexcept nogil:
    if isnan(value):
        return MISSING
    return INFINITE * (not isfinite(value)) | NEGATIVE * (value < 0)
