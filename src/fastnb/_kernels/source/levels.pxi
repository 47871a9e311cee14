# Category codes: every column's levels numbered end to end, as rows of one table.


cdef struct Levels:
    # Column j has the positions from starts[j] up to starts[j + 1].
    const int32_t* starts
    # The position after them all, for a cell that is no evidence.
    int32_t blank
    # The problems to report; any other code that is no level reads as blank.
    int checks


cdef cnp.ndarray level_starts(object n_levels):
    counts = np.asarray(n_levels, dtype=np.int64)
    if counts.ndim != 1 or counts.min(initial=0) < 0:
        raise ValueError("Each column needs a number of levels.")
    if counts.sum(dtype=np.float64) >= INT32_MAX:
        raise ValueError(f"The columns have over {INT32_MAX} levels in all.")
    starts = np.zeros(len(counts) + 1, dtype=np.int32)
    starts[1:] = counts.cumsum()
    return starts


cdef Levels levels_of(cnp.ndarray starts, int checks) noexcept:
    cdef const int32_t* data = <const int32_t*>cnp.PyArray_DATA(starts)
    return Levels(data, data[starts.shape[0] - 1], checks)


cdef inline int locate(
    Levels levels,
    Py_ssize_t column,
    const double* codes,
    Py_ssize_t count,
    int32_t* positions,
) noexcept nogil:
    """Write the positions of one column's codes, truncated; return their problems."""
    cdef int32_t start = levels.starts[column], whole
    cdef double code, limit = levels.starts[column + 1] - start
    cdef int64_t unusual = 0
    cdef bint known
    cdef Py_ssize_t i
    for i in range(count):
        code = codes[i]
        known = (code > -1) & (code < limit)
        whole = <int32_t>(code if known else 0.0)
        unusual |= <double>whole != code
        positions[i] = start + whole if known else levels.blank
    if not unusual or not levels.checks:
        return 0
    cdef int problems = 0
    for i in range(count):
        if positions[i] == levels.blank:
            problems |= NEGATIVE if codes[i] < 0 else OUT_OF_RANGE
        elif positions[i] - start != codes[i]:
            problems |= FRACTION
    return problems & levels.checks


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
    cdef Py_ssize_t j
    cdef int problems = rows.read_by_column(
        window, how, tile, stride, <char*>(tile + window.n_columns * stride)
    )
    for j in range(window.n_columns):
        problems |= locate(
            levels,
            window.column + j,
            tile + j * stride,
            window.n_rows,
            positions + j * stride,
        )
    return problems
