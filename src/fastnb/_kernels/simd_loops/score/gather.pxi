# Scoring by adding up chosen rows of a table. Here a vector's lanes are classes, so the
# sums of LANES input rows are collected and then transposed into the block.

cdef enum:
    GATHERED_VECTORS = 4
    STRIP_VECTORS = 8  # of scores, in a strip of classes


cdef struct Picks:
    const int32_t* positions
    Py_ssize_t step
    # If scaled, a pick adds factor * (row - offsets).
    const double* factors
    Py_ssize_t count
    const double* offsets
    const int32_t* later  # NULL, or for each pick a position to prefetch


cdef inline void gather_vectors(
    int n_vectors,
    bint scaled,
    const double* table,
    Py_ssize_t width,
    Picks picks,
    double* out,
    Py_ssize_t at,
) noexcept nogil:
    cdef vec sums[STRIP_VECTORS]
    cdef vec offsets[STRIP_VECTORS]
    cdef vec value
    cdef const double* line
    cdef Py_ssize_t i
    cdef int v
    table, out = table + at, out + at
    for v in range(n_vectors):
        sums[v] = load(out + v * LANES)
        if scaled:
            offsets[v] = load(picks.offsets + at + v * LANES)
    for i in range(picks.count):
        line = table + picks.positions[i * picks.step] * width
        if scaled and picks.later:
            for v in range(n_vectors):
                if v * LANES * 8 % CACHE_LINE == 0 or v == n_vectors - 1:
                    prefetch(table + picks.later[i] * width + v * LANES)
        for v in range(n_vectors):
            value = load(line + v * LANES)
            if scaled:
                sums[v] = sums[v] + splat(picks.factors[i]) * (value - offsets[v])
            else:
                sums[v] = sums[v] + value
    for v in range(n_vectors):
        store(out + v * LANES, sums[v])


cdef inline void gather_narrow(
    int width, bint scaled, const double* table, Picks picks, double* out
) noexcept nogil:
    cdef double sums[4]
    cdef const double* line
    cdef Py_ssize_t i
    cdef int k
    for k in range(width):
        sums[k] = out[k]
    for i in range(picks.count):
        line = table + <Py_ssize_t>picks.positions[i * picks.step] * width
        if scaled and picks.later:
            prefetch(table + <Py_ssize_t>picks.later[i] * width)
        for k in range(width):
            if scaled:
                sums[k] += picks.factors[i] * (line[k] - picks.offsets[k])
            else:
                sums[k] += line[k]
    for k in range(width):
        out[k] = sums[k]


cdef inline void gather(
    bint scaled, const double* table, Py_ssize_t width, Picks picks, double* out
) noexcept nogil:
    """Add the picked rows of a table to ``out``."""
    if width >= LANES:
        gather_part(width // LANES, scaled, table, width, picks, out)
    elif width == 2:
        gather_narrow(2, scaled, table, picks, out)
    else:
        gather_narrow(4, scaled, table, picks, out)


cdef inline void gather_part(
    Py_ssize_t n_vectors,
    bint scaled,
    const double* table,
    Py_ssize_t width,
    Picks picks,
    double* out,
) noexcept nogil:
    """As ``gather``, for the first ``n_vectors`` of each row."""
    cdef Py_ssize_t at = 0, left = n_vectors
    while left >= GATHERED_VECTORS:
        gather_vectors(GATHERED_VECTORS, scaled, table, width, picks, out, at)
        at += GATHERED_VECTORS * LANES
        left -= GATHERED_VECTORS
    if left == 3:
        gather_vectors(3, scaled, table, width, picks, out, at)
    elif left == 2:
        gather_vectors(2, scaled, table, width, picks, out, at)
    elif left == 1:
        gather_vectors(1, scaled, table, width, picks, out, at)


cdef inline Py_ssize_t sums_size(Py_ssize_t n_classes) noexcept nogil:
    """Return the doubles that hold the sums of LANES rows, each in whole vectors."""
    return LANES * round_up(n_classes, LANES)


cdef void flush_sums(
    double* sums, Py_ssize_t n_classes, Block block, Py_ssize_t row
) noexcept nogil:
    """Add the sums of LANES rows to the block, from ``row`` on, and clear them."""
    add_turned(sums, n_classes, block, row, True)


cdef inline void add_turned(
    double* sums, Py_ssize_t n_classes, Block block, Py_ssize_t row, bint clears
) noexcept nogil:
    cdef vec lines[MOST_LANES]
    cdef Py_ssize_t group, pitch = round_up(n_classes, LANES)
    cdef double* scores = block.scores + row
    cdef int k
    for group in range(pitch // LANES):
        load_transposed(sums + group * LANES, pitch, lines)
        for k in range(LANES):
            if clears:
                store(sums + k * pitch + group * LANES, splat(0))
            if group * LANES + k < n_classes:
                store(scores, load(scores) + lines[k])
                scores += block.stride


cdef inline void prefetch_input(
    const int32_t* columns, const double* values, Py_ssize_t count
) noexcept nogil:
    """Fetch later entries of a view: misses in a table stall the CPU's prefetcher."""
    prefetch_range(columns + 2 * SPAN_ENTRIES, count * 4)
    prefetch_range(values + SPAN_ENTRIES, count * 8)


cdef class GatheringTerm(Term):
    """A term that can score sparse rows, in time proportional to their entries."""

    # Whether its table outgrows a core's cache, so that rows are worth prefetching.
    cdef bint is_large
    # By class, the score of a row of zeros, which each entry corrects; NULL if 0.
    cdef double* empty_row

    cdef int add_entries(
        self, Entries entries, const int32_t* later, double* sums
    ) noexcept nogil:
        """Add one row's evidence to a sum for each class."""
        return 0

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        if rows.sparse:
            return line_bytes(self.n_classes)
        return Term.scratch_for_row(self, rows)

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        if not rows.sparse:
            return Term.add_row(self, rows, row, sums, scratch)
        cdef Py_ssize_t k, width = table_width(self.n_classes)
        cdef double* own = cleared(scratch, width)
        for k in range(self.n_classes if self.empty_row else 0):
            sums[k] += self.empty_row[k]
        cdef int problems = self.add_entries(row.entries, NULL, own)
        add_sums(sums, own, width)
        return problems

    cdef int add_sparse(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* sums = <double*>scratch
        cdef Py_ssize_t pitch = round_up(self.n_classes, LANES), i, row = 0
        cdef const int32_t* later
        cdef Entries entries
        cdef Span span
        cdef int problems = 0
        scratch += LANES * pitch * sizeof(double)
        memset(sums, 0, LANES * pitch * sizeof(double))
        while row < block.n_rows:
            problems |= rows.read_span(
                block.row + row, block.row + block.n_rows, how, &span, scratch
            )
            if problems & ~FRACTION:
                break
            later = rows.columns_ahead(block.row + row) if self.is_large else NULL
            for i in range(span.n_rows):
                entries = row_of(&span, i)
                problems |= self.add_entries(entries, later, sums + row % LANES * pitch)
                if later:
                    prefetch_input(later, entries.values, entries.count)
                    later += entries.count
                row += 1
                if row % LANES == 0 or row == block.n_rows:
                    flush_sums(sums, self.n_classes, block, (row - 1) // LANES * LANES)
        return problems
