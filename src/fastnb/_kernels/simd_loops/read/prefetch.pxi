# Prefetching the next window a little at a time, so that memory and arithmetic overlap.


cdef struct Ahead:
    const char* at
    const char* end
    const char** run
    const char** last_run
    Py_ssize_t run_bytes
    Py_ssize_t pace  # the bytes to fetch in one step


cdef inline Ahead look_ahead(
    Rows rows, Window window, Py_ssize_t n_steps, Runs* runs
) noexcept nogil:
    """Plan to fetch as much of a window as exists, in ``n_steps`` steps."""
    window.n_rows = min(window.n_rows, rows.n_rows - window.row)
    window.n_columns = min(window.n_columns, rows.n_columns - window.column)
    runs.count = 0
    if window.n_rows > 0 and window.n_columns > 0:
        rows.find_runs(window, runs)
    if runs.count == 0:
        runs.starts[0], runs.count, runs.n_bytes = <const char*>runs, 1, 0
    cdef Ahead ahead
    ahead.run, ahead.last_run = &runs.starts[0], &runs.starts[runs.count - 1]
    ahead.at, ahead.end = runs.starts[0], runs.starts[0] + runs.n_bytes
    ahead.run_bytes = runs.n_bytes
    ahead.pace = ceil_divide(runs.count * runs.n_bytes, n_steps)
    return ahead


cdef inline void step(Ahead* ahead, Py_ssize_t n_bytes) noexcept nogil:
    ahead.at += n_bytes
    if ahead.at >= ahead.end and ahead.run != ahead.last_run:
        ahead.run += 1
        ahead.at = ahead.run[0]
        ahead.end = ahead.at + ahead.run_bytes


cdef inline void fetch(Ahead* ahead) noexcept nogil:
    prefetch_range(ahead.at, ahead.pace)
    step(ahead, ahead.pace)
