"""What a predictor needs of the scoring and text kernels: one row, in lent memory.

No method takes the GIL, allocates or changes its object. Sizes of room are doubles,
which no size of input can overflow.
"""

from fastnb._kernels.rows cimport MALFORMED


cdef class RowScorer:
    """Scores a row that has ``n_columns`` dense values and ``n_sparse`` other parts."""

    cdef const Reading* reading(self, Py_ssize_t part) noexcept nogil:
        """Return how the terms want one of the sparse parts read."""
        return NULL

    cdef double room_for_sparse(self, double count) noexcept nogil:
        """Return the most bytes that ``read_sparse`` needs for so many entries."""
        return 0

    cdef int read_sparse(self, Entries* entries, Room room) noexcept nogil:
        """Check a caller's entries, and make them the first part; return problems."""
        return MALFORMED

    cdef int score(
        self, const double* row, const Entries* sparse, double* shares, char* scratch
    ) noexcept nogil:
        """Return the predicted class's code, or problem bits negated.

        ``shares``, unless NULL, gets the probabilities. It needs ``scratch_bytes``.
        """
        return -MALFORMED


cdef class TextReader:
    """Turns a document into the entries of a sparse row."""

    cdef double room_for(self, double n_bytes) noexcept nogil:
        """Return the most bytes that ``read`` needs for so much UTF-8."""
        return 0

    cdef int read(
        self, Text text, const Reading* how, Entries* entries, Room room
    ) noexcept nogil:
        """Point ``entries`` into the room; return problem bits."""
        return MALFORMED
