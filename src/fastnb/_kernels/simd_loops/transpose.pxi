# Turning rows into columns, a square of vectors at a time.


cdef inline void load_transposed(
    const double* source, Py_ssize_t stride, vec* lines
) noexcept nogil:
    cdef int index
    for index in range(LANES):
        lines[index] = load(source + index * stride)
    exchange(lines)


cdef inline void exchange(vec* lines) noexcept nogil:
    """Exchange the rows and columns of a square of LANES vectors."""
    cdef vec before[MOST_LANES]
    cdef int index, _step
    for _step in range((LANES > 1) + (LANES > 2) + (LANES > 4)):
        for index in range(LANES):
            before[index] = lines[index]
        for index in range(LANES // 2):
            lines[index] = evens(before[2 * index], before[2 * index + 1])
            lines[index + LANES // 2] = odds(before[2 * index], before[2 * index + 1])


cdef void transpose(
    Tile source, Py_ssize_t n_lines, Py_ssize_t n_cells, double* out, Py_ssize_t stride
) noexcept nogil:
    """Write cell ``j`` of the source's line ``i`` to ``out[j * stride + i]``."""
    cdef Py_ssize_t i, j, line, cell = n_cells - LANES, left = n_cells % LANES
    cdef const double* values
    if n_lines < LANES or n_cells < LANES:
        transpose_narrow(source, n_lines, n_cells, out, stride)
        return
    for i in range(ceil_divide(n_lines, LANES)):
        line = min(i * LANES, n_lines - LANES)  # the last square may overlap
        values = source.values + line * source.stride
        for j in range(n_cells // LANES):
            turn(values, source.stride, j * LANES, 0, out + line, stride)
        # The last square overlaps: store only the half or quarter that is needed.
        if 4 * left > 2 * LANES:
            turn(values, source.stride, cell, 0, out + line, stride)
        elif 4 * left > LANES:
            turn(values, source.stride, cell, LANES // 2, out + line, stride)
        elif left:
            turn(values, source.stride, cell, LANES - LANES // 4, out + line, stride)


cdef inline void turn(
    const double* values,
    Py_ssize_t source_stride,
    Py_ssize_t cell,
    int first,
    double* out,
    Py_ssize_t stride,
) noexcept nogil:
    """Transpose the square that starts at ``cell``, from its ``first`` column on."""
    cdef vec lines[MOST_LANES]
    cdef int index
    load_transposed(values + cell, source_stride, lines)
    out += (cell + first) * stride
    for index in range(first, LANES):
        store(out, lines[index])
        out += stride


cdef void transpose_narrow(
    Tile source, Py_ssize_t n_lines, Py_ssize_t n_cells, double* out, Py_ssize_t stride
) noexcept nogil:
    # Lines shorter than a vector still use vectors if they lie end to end: the excess
    # falls on the following lines. What is left is copied cell by cell.
    cdef vec lines[MOST_LANES]
    cdef Py_ssize_t i, j, line = 0, cell = 0
    cdef int index
    if 1 < n_cells < LANES and source.stride == n_cells:
        while (n_lines - line - LANES + 1) * n_cells >= LANES:
            load_transposed(source.values + line * n_cells, n_cells, lines)
            for index in range(LANES):
                if index < n_cells:
                    store(out + index * stride + line, lines[index])
            line += LANES
    elif 1 < n_lines < LANES and stride == n_lines:
        while (n_cells - cell - LANES + 1) * n_lines >= LANES:
            for index in range(LANES):
                i = min(<Py_ssize_t>index, n_lines - 1)
                lines[index] = load(source.values + i * source.stride + cell)
            exchange(lines)
            for index in range(LANES):
                store(out + (cell + index) * stride, lines[index])
            cell += LANES
    if n_lines - line < n_cells - cell:
        for i in range(line, n_lines):
            for j in range(cell, n_cells):
                out[j * stride + i] = source.values[i * source.stride + j]
    else:
        for j in range(cell, n_cells):
            for i in range(line, n_lines):
                out[j * stride + i] = source.values[i * source.stride + j]
