# A linear term for sparse rows, where the classes fill only a few vectors.
#
# The arithmetic is that of ``gather``, but the table's width is looked at once a block,
# which matters for rows of a few entries.


cdef struct NarrowTable:
    const double* cells
    const double* offsets
    Py_ssize_t width
    bint is_large


cdef inline void add_narrow_entry(
    int n_vectors,
    int n_lanes,
    const double* table,
    const vec* offsets,
    Entries entries,
    const int32_t* later,
    Py_ssize_t at,
    vec* sums,
) noexcept nogil:
    cdef Py_ssize_t width = n_vectors * n_lanes
    cdef const double* line = table + entries.columns[at] * width
    cdef vec weight, factor = splat(entries.values[at])
    cdef int v
    for v in range(n_vectors):
        if later and (v * LANES * 8 % CACHE_LINE == 0 or v == n_vectors - 1):
            prefetch(table + later[at] * width + v * LANES)
        weight = load_first(line + v * LANES, n_lanes)
        sums[v] = sums[v] + factor * (weight - offsets[v])


cdef inline void sum_narrow_span(
    int n_vectors,
    int n_lanes,
    NarrowTable narrow,
    const Span* span,
    const int32_t* later,
    double* out,
) noexcept nogil:
    """Write each row's sums. Long rows go in pairs, so that no addition waits."""
    cdef vec offsets[GATHERED_VECTORS]
    cdef vec sums[2][GATHERED_VECTORS]
    cdef Py_ssize_t starts[2]
    cdef Py_ssize_t at, place, shared, row = 0, end = 0, n_rows = span.n_rows
    cdef const double* table = narrow.cells
    cdef Entries entries = span.entries
    cdef bint pairs = n_vectors <= 2 and entries.count > 16 * n_rows
    cdef int v, i
    for v in range(n_vectors):
        offsets[v] = load_first(narrow.offsets + v * LANES, n_lanes)
    while pairs and row + 1 < n_rows:
        starts[0], starts[1], end = end, span.ends[row], span.ends[row + 1]
        shared = min(starts[1] - starts[0], end - starts[1])
        if later:
            at = starts[0]
            prefetch_input(later + at, entries.values + at, end - at)
        for v in range(n_vectors):
            sums[0][v] = sums[1][v] = splat(0)
        for at in range(shared):
            for i in range(2):
                place = starts[i] + at
                add_narrow_entry(
                    n_vectors, n_lanes, table, offsets, entries, later, place, sums[i]
                )
        for i in range(2):
            for at in range(starts[i] + shared, span.ends[row + i]):
                add_narrow_entry(
                    n_vectors, n_lanes, table, offsets, entries, later, at, sums[i]
                )
            for v in range(n_vectors):
                store(out + ((row + i) * n_vectors + v) * LANES, sums[i][v])
        row += 2
    while row < n_rows:
        at, end = end, span.ends[row]
        if later:
            prefetch_input(later + at, entries.values + at, end - at)
        for v in range(n_vectors):
            sums[0][v] = splat(0)
        while at < end:
            add_narrow_entry(
                n_vectors, n_lanes, table, offsets, entries, later, at, sums[0]
            )
            at += 1
        for v in range(n_vectors):
            store(out + (row * n_vectors + v) * LANES, sums[0][v])
        row += 1


cdef int add_narrow_rows(
    NarrowTable narrow,
    Py_ssize_t n_classes,
    Rows rows,
    const Reading* how,
    Block block,
    char* scratch,
) noexcept nogil:
    """Add to a block's scores. The scratch begins with room for every row's sums."""
    cdef Py_ssize_t row = 0, pitch = round_up(n_classes, LANES)
    cdef double* sums = <double*>scratch
    cdef double* out
    cdef const int32_t* later
    cdef Span span
    cdef int problems
    scratch += block.stride * pitch * sizeof(double)
    while row < block.n_rows:
        problems = rows.read_span(
            block.row + row, block.row + block.n_rows, how, &span, scratch
        )
        if problems:
            return problems
        later = rows.columns_ahead(block.row + row) if narrow.is_large else NULL
        out = sums + row * pitch
        if LANES > 2 and narrow.width == 2:
            sum_narrow_span(1, 2, narrow, &span, later, out)
        elif LANES > 4 and narrow.width == 4:
            sum_narrow_span(1, 4, narrow, &span, later, out)
        elif pitch == LANES:
            sum_narrow_span(1, LANES, narrow, &span, later, out)
        elif pitch == 2 * LANES:
            sum_narrow_span(2, LANES, narrow, &span, later, out)
        elif pitch == 3 * LANES:
            sum_narrow_span(3, LANES, narrow, &span, later, out)
        else:
            sum_narrow_span(GATHERED_VECTORS, LANES, narrow, &span, later, out)
        row += span.n_rows
    memset(sums + row * pitch, 0, (block.stride - row) * pitch * sizeof(double))
    for row in range(block.stride // LANES):
        add_turned(sums + row * LANES * pitch, n_classes, block, row * LANES, False)
    return 0
