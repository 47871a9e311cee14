# Many sparse rows held together, for kernels that pass over them once for each strip
# of classes. A strip of the table then stays in the cache from one row to the next.

cdef enum:
    BATCH_ROWS = 1024
    BATCH_ENTRIES = 1 << 17
    PICKS_AHEAD = 32  # how far a pass over a batch prefetches


cdef struct Batch:
    Py_ssize_t row
    Py_ssize_t n_rows
    # Row i has the entries from starts[i] up to starts[i + 1].
    Entries entries
    Py_ssize_t starts[BATCH_ROWS + 1]
    const int32_t* later  # NULL, or for each entry an unchecked column to prefetch
    # Entries are copied here. A span that exceeds the room is a batch by itself.
    double* values
    int32_t* columns
    Py_ssize_t room
    Span waiting  # read, but in no batch yet


cdef inline Py_ssize_t batch_room(Rows rows) noexcept nogil:
    return min(round_up(rows.n_values, 16), <Py_ssize_t>BATCH_ENTRIES)


cdef inline Py_ssize_t batch_bytes(Py_ssize_t room) noexcept nogil:
    return room * 8 + (room + PICKS_AHEAD) * 4


cdef inline void start_batches(
    Batch* batch, Py_ssize_t row, Py_ssize_t room, char* memory
) noexcept nogil:
    batch.row, batch.room = row, room
    batch.n_rows = batch.waiting.n_rows = batch.starts[0] = 0
    batch.values, batch.columns = <double*>memory, <int32_t*>(memory + room * 8)


cdef int read_batch(
    Batch* batch, Rows rows, Py_ssize_t stop, const Reading* how, char* scratch
) noexcept nogil:
    """Move on to the next rows before ``stop``; return problem bits."""
    cdef Span* span = &batch.waiting
    cdef Py_ssize_t i, count = 0
    cdef int problems
    cdef bint fits
    batch.row += batch.n_rows
    batch.n_rows = 0
    stop = min(stop, batch.row + BATCH_ROWS)
    while batch.row + batch.n_rows < stop:
        if not span.n_rows:
            problems = rows.read_span(
                batch.row + batch.n_rows, stop, how, span, scratch
            )
            if problems:
                return problems
        fits = count + span.entries.count <= batch.room
        if batch.n_rows and not fits:
            break
        for i in range(span.n_rows):
            batch.starts[batch.n_rows + i + 1] = count + span.ends[i]
        batch.n_rows += span.n_rows
        span.n_rows = 0
        if not fits:
            batch.entries, batch.later = span.entries, rows.columns_ahead(batch.row)
            return 0
        if span.entries.count:
            memcpy(batch.columns + count, span.entries.columns, span.entries.count * 4)
            memcpy(batch.values + count, span.entries.values, span.entries.count * 8)
        count += span.entries.count
    memset(batch.columns + count, 0, PICKS_AHEAD * 4)
    batch.entries = Entries(batch.columns, batch.values, count)
    batch.later = batch.columns + PICKS_AHEAD
    return 0
