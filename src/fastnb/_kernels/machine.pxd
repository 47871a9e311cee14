from libc.stdint cimport int64_t, uint64_t

ctypedef void (*ForkHandler)() noexcept nogil


cdef extern from "machine.h" nogil:
    const bint BUILT_BY_MSVC
    int cpu_level()
    void forbid(const void* start, size_t n_bytes)
    int64_t fetch_add(int64_t* at, int64_t amount)
    uint64_t replace_if(uint64_t* at, uint64_t old, uint64_t new)
    int64_t peek(int64_t* at)
    void relax()
    void at_fork(ForkHandler before, ForkHandler in_child)
