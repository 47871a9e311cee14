# Prefetching the next window a little at a time, so that memory and arithmetic overlap.


cdef extern from * nogil:
    bint unlikely(bint condition)  # Cython's own macro


cdef struct Ahead:
    const char* at
    const char* end
    const char** region
    const char** last_region
    Py_ssize_t region_bytes
    Py_ssize_t pace  # the bytes to fetch in one step


cdef inline Ahead look_ahead(
    Rows rows, Window window, Py_ssize_t n_steps, Regions* regions
) noexcept nogil:
    """Plan to fetch as much of a window as exists, in ``n_steps`` steps."""
    window.n_rows = min(window.n_rows, rows.n_rows - window.row)
    window.n_columns = min(window.n_columns, rows.n_columns - window.column)
    regions.count = 0
    if window.n_rows > 0 and window.n_columns > 0:
        rows.find_regions(window, regions)
    if regions.count == 0:  # a dummy region spares each step a test
        regions.starts[0], regions.count, regions.n_bytes = <const char*>regions, 1, 0
    cdef Ahead ahead
    ahead.region = &regions.starts[0]
    ahead.last_region = &regions.starts[regions.count - 1]
    ahead.at, ahead.end = regions.starts[0], regions.starts[0] + regions.n_bytes
    ahead.region_bytes = regions.n_bytes
    ahead.pace = ceil_divide(regions.count * regions.n_bytes, n_steps)
    return ahead


cdef inline void move_ahead(Ahead* ahead, Py_ssize_t n_bytes) noexcept nogil:
    ahead.at += n_bytes
    if unlikely(ahead.at >= ahead.end) and ahead.region != ahead.last_region:
        ahead.region += 1
        ahead.at = ahead.region[0]
        ahead.end = ahead.at + ahead.region_bytes


cdef inline void fetch_a_little(Ahead* ahead) noexcept nogil:
    """As ``prefetch_step``, for an inner loop, whose pace is a cache line at most."""
    prefetch(ahead.at)
    move_ahead(ahead, ahead.pace)


cdef inline void prefetch_step(Ahead* ahead) noexcept nogil:
    prefetch_range(ahead.at, ahead.pace)
    move_ahead(ahead, ahead.pace)
