"""The typed view that every kernel reads: any input, a piece at a time, as float64."""

cimport numpy as cnp

cnp.import_array()


def is_numeric_array(X, int ndim, Py_ssize_t n_columns):
    """Say whether ``X`` is a plain array of real numbers, this wide and not empty.

    The same tests in Python take a fifth of the time of scoring one row.
    """
    if not cnp.PyArray_CheckExact(X):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>X
    return (
        array.ndim == ndim > 0
        and array.shape[0] > 0
        and array.shape[ndim - 1] == n_columns
        and array.descr.kind in b"fiub"
    )


cdef class Rows:
    """A matrix that kernels can read without the GIL.

    Each ``read`` method returns the bits of ``how.checks`` that the values fail. What
    it points at may lie in the caller's scratch, and lasts until the next read. A
    window holds at most ``TILE_CELLS`` cells.
    """

    cdef Py_ssize_t scratch_for(self, const Reading* how) noexcept nogil:
        """Return the bytes of scratch that a read needs."""
        return self.scratch_bytes

    cdef int read_by_row(
        self, Window window, const Reading* how, Tile* tile, char* scratch
    ) noexcept nogil:
        """Point ``tile`` at the window's rows."""
        return MALFORMED

    cdef int read_by_column(
        self,
        Window window,
        const Reading* how,
        double* tile,
        Py_ssize_t stride,
        char* scratch,
    ) noexcept nogil:
        """Write the window's columns to ``tile``, each padded to ``stride`` with 0."""
        return MALFORMED

    cdef int read_entries(
        self, Py_ssize_t row, const Reading* how, Entries* entries, char* scratch
    ) noexcept nogil:
        """Point ``entries`` at one row's stored values, whose columns are in range."""
        return MALFORMED

    cdef int read_span(
        self,
        Py_ssize_t row,
        Py_ssize_t stop,
        const Reading* how,
        Span* span,
        char* scratch,
    ) noexcept nogil:
        """As ``read_entries``, for one or more of the rows before ``stop``."""
        span.entries.count = 0
        cdef int problems = self.read_entries(row, how, &span.entries, scratch)
        span.n_rows, span.ends[0] = 1, span.entries.count
        return problems

    cdef void find_regions(self, Window window, Regions* regions) noexcept nogil:
        """Say where a window lies, so that a kernel can prefetch it as it computes."""
        regions.count = regions.n_bytes = 0

    cdef const int32_t* columns_ahead(self, Py_ssize_t row) noexcept nogil:
        """Return unchecked columns a little past the row's start, for prefetching."""
        return NULL

    cdef void prefetch_row(self, Py_ssize_t row) noexcept nogil:
        """Hint that the sparse ``row`` is read next."""
