from fastnb._kernels.rows cimport Entries, Reading
from fastnb._kernels.strings cimport Text


cdef struct Room:
    # Scratch memory that a caller lends.
    char* start
    Py_ssize_t size


cdef class RowScorer:
    cdef readonly Py_ssize_t n_classes
    cdef readonly Py_ssize_t n_columns
    cdef Py_ssize_t n_sparse
    cdef Py_ssize_t scratch_bytes

    cdef const Reading* reading(self, Py_ssize_t part) noexcept nogil
    cdef double room_for_sparse(self, double count) noexcept nogil
    cdef int read_sparse(self, Entries* entries, Room room) noexcept nogil
    cdef int score(
        self, const double* row, const Entries* sparse, double* shares, char* scratch
    ) noexcept nogil


cdef class TextReader:
    cdef double room_for(self, double n_bytes) noexcept nogil
    cdef int read(
        self, Text text, const Reading* how, Entries* entries, Room room
    ) noexcept nogil
