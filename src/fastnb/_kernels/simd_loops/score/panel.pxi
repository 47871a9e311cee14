# Scoring a dense tile by register blocking, as a matrix product does: the sums of a
# panel, a few vectors of rows by a few classes, stay in registers.

cdef enum Form:
    LINEAR  # x * (weight - the class's constant)
    PACKED  # x * weight, for weights that have had that constant taken off
    QUADRATIC  # (x - mean)**2 * weight
    GAPPED  # the same plus a constant, or nothing where x is NaN
    BINARY  # the weight where x is 1, the constant where it is 0
    POISSON  # x * weight + constant, or nothing where x is NaN


cdef enum:
    PANEL_CLASSES = 4
    MOST_PANEL_VECTORS = 4
    PACKED_CLASSES = 2 * PANEL_CLASSES  # a cache line
    PACKING_ROWS = 12  # the fewest in a block that repay packing


cdef struct Panel:
    const double* tile
    Py_ssize_t n_columns
    # The tables, from the tile's first column, with this many doubles to a row.
    const double* weights
    const double* means
    const double* constants
    Py_ssize_t width


cdef inline int panel_vectors() noexcept nogil:
    return 4 if LANES == 8 else 2  # AVX-512 has twice the registers


cdef inline vec with_whole_number(
    Form form, vec total, vec x, vec weight, vec constant
) noexcept nogil:
    # Select rather than multiply: a weight may be -inf, and 0 * -inf is NaN.
    if form == BINARY:
        total = if_equal(x, splat(1), total + weight, total)
    else:
        total = if_greater(x, splat(0), total + (x * weight + constant), total)
    return if_equal(x, splat(0), total + constant, total)


cdef inline vec with_square(vec total, vec x, vec weight, vec mean) noexcept nogil:
    cdef vec gap = x - mean
    return total + gap * weight * gap


cdef inline void add_panel(
    Form form,
    int n_vectors,
    int n_classes,
    Panel panel,
    Ahead* plan,
    Block block,
    Py_ssize_t row,
    Py_ssize_t code,
) noexcept nogil:
    cdef vec sums[PANEL_CLASSES][MOST_PANEL_VECTORS]
    cdef vec x[MOST_PANEL_VECTORS]
    cdef vec constants[PANEL_CLASSES]
    cdef vec weight, full
    cdef double* scores = block.scores + code * block.stride + row
    cdef const double* tile = panel.tile + row
    cdef Ahead ahead = plan[0]
    cdef Py_ssize_t _column, at = code
    cdef int k, v
    for k in range(n_classes):
        if form == LINEAR:
            constants[k] = splat(panel.constants[code + k])
        for v in range(n_vectors):
            sums[k][v] = load(scores + k * block.stride + v * LANES)
    for _column in range(panel.n_columns):
        for v in range(n_vectors):
            x[v] = load(tile + v * LANES)
            if form != PACKED or v == 0:
                prefetch(ahead.at + v * ahead.pace)
        move_ahead(&ahead, n_vectors * ahead.pace)
        for k in range(n_classes):
            weight = splat(panel.weights[at + k])
            if form == LINEAR:
                weight = weight - constants[k]
            for v in range(n_vectors):
                if form == LINEAR or form == PACKED:
                    sums[k][v] = sums[k][v] + x[v] * weight
                    continue
                if form == BINARY or form == POISSON:
                    sums[k][v] = with_whole_number(
                        form, sums[k][v], x[v], weight, splat(panel.constants[at + k])
                    )
                    continue
                full = with_square(sums[k][v], x[v], weight, splat(panel.means[at + k]))
                if form == GAPPED:
                    full = full + splat(panel.constants[at + k])
                    full = if_equal(x[v], x[v], full, sums[k][v])
                sums[k][v] = full
        tile += block.stride
        at += panel.width
    plan[0] = ahead
    for k in range(n_classes):
        for v in range(n_vectors):
            store(scores + k * block.stride + v * LANES, sums[k][v])


cdef inline void add_strip(
    Form form, int n_classes, Panel panel, Ahead* ahead, Block block, Py_ssize_t code
) noexcept nogil:
    cdef Py_ssize_t row = 0
    if (form == LINEAR or form == QUADRATIC) and n_classes <= 2 and panel_vectors() < 4:
        while row + 4 * LANES <= block.stride:  # sums enough that none waits its turn
            add_panel(form, 4, n_classes, panel, ahead, block, row, code)
            row += 4 * LANES
    while row + panel_vectors() * LANES <= block.stride:
        add_panel(form, panel_vectors(), n_classes, panel, ahead, block, row, code)
        row += panel_vectors() * LANES
    if panel_vectors() > 2 and row + 2 * LANES <= block.stride:
        add_panel(form, 2, n_classes, panel, ahead, block, row, code)
        row += 2 * LANES
    if row < block.stride:
        add_panel(form, 1, n_classes, panel, ahead, block, row, code)


cdef inline void add_packed_panels(
    int n_vectors, Panel packed, Ahead* ahead, Block block, Py_ssize_t row
) noexcept nogil:
    cdef Py_ssize_t half
    for half in range(2):
        add_panel(
            PACKED,
            n_vectors,
            PANEL_CLASSES,
            packed,
            ahead,
            block,
            row,
            half * PANEL_CLASSES,
        )


cdef void add_packed(
    Panel panel, Ahead* ahead, Block block, Py_ssize_t code
) noexcept nogil:
    """Add a linear tile for PACKED_CLASSES, from a copy of their weights.

    The copy is contiguous and needs no constants, which frees registers for more sums.
    """
    cdef double weights[TILE_CELLS]  # since PACKED_CLASSES <= PACKING_ROWS
    cdef Panel packed = Panel(
        panel.tile, panel.n_columns, &weights[0], NULL, NULL, PACKED_CLASSES
    )
    cdef Py_ssize_t j, row = 0, left = block.stride // LANES
    cdef int v, most = 3 if LANES == 4 else panel_vectors()
    for j in range(panel.n_columns):
        for v in range(PACKED_CLASSES // LANES):
            store(
                weights + j * PACKED_CLASSES + v * LANES,
                load(panel.weights + j * panel.width + code + v * LANES)
                - load(panel.constants + code + v * LANES),
            )
    block.scores += code * block.stride
    while left == most or left > most + (most == 3):  # never leaving one of four
        add_packed_panels(most, packed, ahead, block, row)
        row, left = row + most * LANES, left - most
    while left >= 2:
        add_packed_panels(2, packed, ahead, block, row)
        row, left = row + 2 * LANES, left - 2
    if left:
        add_packed_panels(1, packed, ahead, block, row)


cdef inline void prefetch_classes(
    Form form, Panel panel, Py_ssize_t code
) noexcept nogil:
    """Prefetch eight classes of the tile's tables, running on into the next tile's."""
    cdef Py_ssize_t j
    if code >= panel.width:
        code += (panel.n_columns - 1) * panel.width
    for j in range(panel.n_columns):
        prefetch(panel.weights + j * panel.width + code)
        if form == QUADRATIC:
            prefetch(panel.means + j * panel.width + code)


cdef inline void add_tile(
    Form form, Panel panel, Py_ssize_t n_classes, Rows rows, Window window, Block block
) noexcept nogil:
    """Add a tile's evidence for all classes, while fetching the next tile."""
    cdef Py_ssize_t code = 0, n_vectors = window.n_columns * (block.stride // LANES)
    cdef Regions regions
    cdef Ahead ahead = look_ahead(
        rows,
        following(window, rows, block),
        n_vectors * ceil_divide(n_classes, PANEL_CLASSES),
        &regions,
    )
    # A strip reads its table with a long stride, which the CPU does not prefetch.
    cdef Py_ssize_t table_bytes = rows.n_columns * panel.width * 8
    cdef bint is_large = n_classes > 16 and table_bytes > 2 * SLICE_BYTES
    cdef bint packs = form == LINEAR and block.stride >= PACKING_ROWS
    while packs and code + PACKED_CLASSES <= n_classes:
        if is_large:
            prefetch_classes(form, panel, code + 16)
        add_packed(panel, &ahead, block, code)
        code += PACKED_CLASSES
    while code + PANEL_CLASSES <= n_classes:
        if is_large and code % 8 == 0:
            prefetch_classes(form, panel, code + 16)
        add_strip(form, PANEL_CLASSES, panel, &ahead, block, code)
        code += PANEL_CLASSES
    if n_classes - code == 3:
        add_strip(form, 3, panel, &ahead, block, code)
    elif n_classes - code == 2:
        add_strip(form, 2, panel, &ahead, block, code)
    elif n_classes - code == 1:
        add_strip(form, 1, panel, &ahead, block, code)
