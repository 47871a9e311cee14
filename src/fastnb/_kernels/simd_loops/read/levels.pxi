# Category codes: every column's levels numbered end to end, as rows of one table.

cdef enum:
    # Up to this many cuts a lane, comparing with them all beats a binary search.
    MOST_COMPARED = 16
    BINNED_VECTORS = 4


cdef struct Levels:
    # Column j has the positions from starts[j] up to starts[j + 1].
    const int32_t* starts
    # The position after them all, for a cell that is no evidence.
    int32_t blank
    # The problems to report; any other code that is no level reads as blank.
    int checks
    # If given, each level is a bin with this upper edge, and values are numbers to be
    # binned rather than codes. For dense views only.
    const double* tops


cdef cnp.ndarray level_starts(object n_levels):
    cdef cnp.ndarray vector = cast_vector(n_levels, cnp.NPY_INT64)
    cdef cnp.ndarray starts = zeros(vector.shape[0] + 1, cnp.NPY_INT32)
    cdef const int64_t* counts = <int64_t*>cnp.PyArray_DATA(vector)
    cdef int64_t total = 0
    cdef Py_ssize_t j
    for j in range(vector.shape[0]):
        if counts[j] < 0:
            raise ValueError("Each column needs a number of levels.")
        if counts[j] >= INT32_MAX - total:
            raise ValueError(f"The columns have over {INT32_MAX} levels in all.")
        total += counts[j]
        ints(starts)[j + 1] = <int32_t>total
    return starts


cdef Levels levels_of(cnp.ndarray starts, int checks, cnp.ndarray tops) noexcept:
    cdef const int32_t* data = <const int32_t*>cnp.PyArray_DATA(starts)
    return Levels(data, data[starts.shape[0] - 1], checks, doubles(tops))


cdef cnp.ndarray checked_tops(object tops, cnp.ndarray starts):
    if tops is None:
        return None
    return checked_vector(tops, cnp.NPY_FLOAT64, starts[starts.shape[0] - 1])


cdef inline void count_below(
    int n_vectors, const double* tops, Py_ssize_t n_cuts, double* values
) noexcept nogil:
    cdef vec own[BINNED_VECTORS]
    cdef vec_bits passed[BINNED_VECTORS]
    # The low bits of 2**52 count, and a comparison's mask is the integer -1.
    cdef vec top, zero = splat(0), base = splat(4503599627370496.0)
    cdef vec mask = from_bits(~to_bits(zero))
    cdef Py_ssize_t at
    cdef int v
    for v in range(n_vectors):
        own[v], passed[v] = load(values + v * LANES), to_bits(base)
    for at in range(n_cuts):
        top = splat(tops[at])
        for v in range(n_vectors):
            passed[v] = passed[v] - to_bits(if_greater(own[v], top, mask, zero))
    for v in range(n_vectors):
        top = from_bits(passed[v]) - base
        store(values + v * LANES, if_equal(own[v], own[v], top, own[v]))


cdef inline void to_bins(
    Levels levels, Py_ssize_t column, double* values, Py_ssize_t n_vectors
) noexcept nogil:
    """Replace each value but NaN with its bin: the number of tops below it."""
    cdef const double* tops = levels.tops + levels.starts[column]
    cdef Py_ssize_t i
    cdef Py_ssize_t n_cuts = levels.starts[column + 1] - levels.starts[column] - 1
    if n_cuts > MOST_COMPARED * LANES:
        for i in range(n_vectors * LANES):
            if not isnan(values[i]):
                values[i] = count_up_to(tops, n_cuts, nextafter(values[i], -INFINITY))
        return
    for i in range(n_vectors // BINNED_VECTORS):
        count_below(BINNED_VECTORS, tops, n_cuts, values + i * BINNED_VECTORS * LANES)
    for i in range(n_vectors - n_vectors % BINNED_VECTORS, n_vectors):
        count_below(1, tops, n_cuts, values + i * LANES)


cdef inline int locate(
    Levels levels, Py_ssize_t column, double code, int32_t* position
) noexcept nogil:
    """Write the position of a code, truncated; return its problems."""
    cdef int32_t start = levels.starts[column]
    if not -1 < code < levels.starts[column + 1] - start:
        position[0] = levels.blank
        return levels.checks & (NEGATIVE if code < 0 else OUT_OF_RANGE)
    position[0] = start + <int32_t>code
    return levels.checks & (0 if <int32_t>code == code else FRACTION)


cdef inline bint locate_column(
    Levels levels,
    Py_ssize_t column,
    const double* codes,
    Py_ssize_t n_vectors,
    int32_t* positions,
) noexcept nogil:
    """As ``locate``, for whole vectors; say whether any code may have a problem."""
    cdef int32_t start = levels.starts[column]
    cdef vec limit = splat(levels.starts[column + 1] - start), code, known
    cdef vec outside = splat(levels.blank - start + 0.5)
    cdef vec rounder = splat(6755399441055744.0)
    cdef vec_bits fractions = to_bits(splat(0))
    cdef Py_ssize_t i
    for i in range(n_vectors):
        code = load(codes + i * LANES)
        known = if_greater(limit, code, code, outside)
        known = if_greater(code, splat(-1), known, outside)
        fractions |= to_bits((known + rounder) - rounder - known)
        store_truncated(positions + i * LANES, known, start)
    return any_bits(fractions)


cdef int locate_window(
    Levels levels,
    Rows rows,
    Window window,
    const Reading* how,
    Py_ssize_t stride,
    int32_t* positions,
    char* scratch,
) noexcept nogil:
    """Write the position of cell (i, j) of the window to ``[j * stride + i]``."""
    cdef double* tile = <double*>scratch
    cdef Py_ssize_t i, j, column, at
    cdef bint suspect
    cdef int problems = rows.read_by_column(
        window, how, tile, stride, <char*>(tile + window.n_columns * stride)
    )
    for j in range(window.n_columns):
        column, at = window.column + j, j * stride
        if levels.tops:
            to_bins(levels, column, tile + at, stride // LANES)
        suspect = locate_column(
            levels, column, tile + at, stride // LANES, positions + at
        )
        if suspect and levels.checks & ~INFINITE:
            for i in range(window.n_rows):
                problems |= locate(levels, column, tile[at + i], positions + at + i)
    return problems
