from libc.stdint cimport int32_t


cpdef enum Problem:
    # Bits, so that threads can combine what they find.
    MISSING = 1
    INFINITE = 2
    NEGATIVE = 4
    MALFORMED = 8
    OVERFLOW = 16
    OUT_OF_RANGE = 32
    NO_MEMORY = 64
    # A category code with a fractional part: worth a warning, not an error.
    FRACTION = 128


cdef enum:
    # The most cells in one tile, and the doubles past its end that may be touched.
    TILE_CELLS = 4096
    TILE_SLACK = 8
    MOST_REGIONS = 64
    SPAN_ROWS = 256


cdef struct Window:
    Py_ssize_t row
    Py_ssize_t n_rows
    Py_ssize_t column
    Py_ssize_t n_columns


cdef struct Tile:
    const double* values
    Py_ssize_t stride


cdef struct Entries:
    const int32_t* columns
    const double* values
    Py_ssize_t count


cdef struct Span:
    # The entries of some rows, end to end: row i has those up to ends[i].
    Entries entries
    Py_ssize_t n_rows
    Py_ssize_t ends[SPAN_ROWS]


cdef struct Regions:
    # Where a window lies in memory: ``count`` regions of ``n_bytes`` each.
    const char* starts[MOST_REGIONS + 1]
    Py_ssize_t count
    Py_ssize_t n_bytes


cdef struct Reading:
    # The Problem bits to report.
    int checks
    # Unless NaN, values above it read as 1 and the others as 0.
    double threshold
    # For sparse rows: whether to add up duplicates, and columns to give even if 0.
    bint unique
    const int32_t* always
    Py_ssize_t n_always


cdef class Rows:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_columns
    cdef readonly object dtype
    # Sparse rows offer read_entries or read_span; the others, the two read_by methods.
    cdef readonly bint sparse
    # Cells, or stored entries: what work is estimated from.
    cdef readonly Py_ssize_t n_values
    cdef bint column_major
    cdef Py_ssize_t scratch_bytes

    cdef Py_ssize_t scratch_for(self, const Reading* how) noexcept nogil
    cdef int read_by_row(
        self, Window window, const Reading* how, Tile* tile, char* scratch
    ) noexcept nogil
    cdef int read_by_column(
        self,
        Window window,
        const Reading* how,
        double* tile,
        Py_ssize_t stride,
        char* scratch,
    ) noexcept nogil
    cdef int read_entries(
        self, Py_ssize_t row, const Reading* how, Entries* entries, char* scratch
    ) noexcept nogil
    cdef int read_span(
        self,
        Py_ssize_t row,
        Py_ssize_t stop,
        const Reading* how,
        Span* span,
        char* scratch,
    ) noexcept nogil
    cdef void find_regions(self, Window window, Regions* regions) noexcept nogil
    cdef const int32_t* columns_ahead(self, Py_ssize_t row) noexcept nogil
    cdef void prefetch_row(self, Py_ssize_t row) noexcept nogil
