from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int64_t

ctypedef void (*Part)(void* shared, int thread) noexcept nogil


cdef struct Signal:
    # A semaphore that enters the kernel only to sleep (a "benaphore"). ``count`` is 1
    # once it is sent, and -1 while the receiver sleeps on ``lock``.
    int64_t count
    PyThread_type_lock lock


cdef struct Worker:
    int64_t hired
    bint started
    bint was_asleep
    Signal go
    Signal done
    Part part
    void* shared
    int thread
    char against_false_sharing[128]


cdef int hire(Worker** workers, int wanted) noexcept
cdef void lead(Worker** workers, int n_workers, Part part, void* shared) noexcept nogil
