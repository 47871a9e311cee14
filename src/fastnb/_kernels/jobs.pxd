cdef enum:
    MOST_THREADS = 256


cdef class Job:
    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil
    cdef int run(
        self,
        Py_ssize_t n_tasks,
        double nanoseconds,
        Py_ssize_t scratch_bytes,
        object n_threads,
        Py_ssize_t wave=*,
    ) except -1


cpdef int count_threads(object n_threads) except -1
cdef int thread_number() noexcept nogil
