"""Runs a kernel's tasks: the one place that starts threads and releases the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc

from fastnb._kernels.quota import cpu_quota


cdef extern from "machine.h" nogil:
    const char* OPENMP_RUNTIME
    bint threads_lost
    int cpu_level()
    void make_fork_safe()
    void forbid(const void* start, size_t n_bytes)
    Py_ssize_t claim(Py_ssize_t* counter)
    int omp_get_max_threads()
    int omp_get_num_procs()
    double omp_get_wtime()


cdef enum:
    # Two cache lines, since CPUs prefetch them in pairs: this avoids false sharing.
    ALIGNMENT = 128
    # In nanoseconds: the least work worth releasing the GIL for, the least worth
    # waking a thread for, and how long Ctrl-C may wait.
    WORTH_RELEASING = 10_000
    WORTH_A_THREAD = 40_000
    BETWEEN_SIGNALS = 100_000_000


cdef struct Wave:
    # The tasks from ``next`` to ``last``. A thread stops early at the deadline.
    Py_ssize_t next
    Py_ssize_t last
    double deadline


CPU_LEVEL = cpu_level()
OPENMP = OPENMP_RUNTIME.decode() or None
cdef int quota = cpu_quota() or MOST_THREADS
make_fork_safe()

# On a busy machine a team of threads can be slower than one. After a team loses time,
# jobs shorter than four times the loss use one thread for a while. In seconds.
cdef double last_loss = 0, crowded_until = 0


cpdef int count_threads(object n_threads) except -1:
    """Return how many threads a large job gets for the ``n_threads`` parameter."""
    if n_threads is None or n_threads == -1:
        if threads_lost:
            return 1
        # Asked at each call, so that threadpoolctl and a new affinity take effect.
        return min(omp_get_max_threads(), omp_get_num_procs(), quota)
    if not hasattr(n_threads, "__index__") or n_threads < 1:
        raise ValueError(
            f"n_threads must be a positive integer, -1 or None, not {n_threads!r}."
        )
    return min(n_threads, MOST_THREADS) if OPENMP and not threads_lost else 1


cdef int thread_number() noexcept nogil:
    """Return a number below MOST_THREADS that no other thread of this job has."""
    return threadid() % MOST_THREADS


cdef class Job:
    """Independent tasks. A kernel subclasses this and overrides ``run_task``.

    Results may depend on how the work is cut into tasks, but never on which thread
    runs one, so tasks cut by the data's shape give the same bits on any threads.
    """

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        """Do one task; return 0, or positive problem bits that end the job early."""
        return 0

    cdef int run(
        self,
        Py_ssize_t n_tasks,
        double nanoseconds,
        Py_ssize_t scratch_bytes,
        object n_threads,
        Py_ssize_t wave=0,
    ) except -1:
        """Run all tasks and return their problem bits.

        ``nanoseconds`` is a rough cost of the whole job on one thread. Each thread
        gets ``scratch_bytes`` of aligned, uninitialised memory. Tasks run ``wave`` at
        a time, and a wave ends before the next begins.
        """
        cdef int thread, team = 1, problems = 0
        cdef Wave tasks = Wave(0, 0, INFINITY)
        # The cost is only a guess, so unless the caller set waves they have a deadline.
        cdef double patience = INFINITY if wave else 2e-9 * BETWEEN_SIGNALS
        if nanoseconds >= 2 * WORTH_A_THREAD and n_tasks > 1:
            team = count_threads(n_threads)
            team = <int>min(team, wave or n_tasks, nanoseconds / WORTH_A_THREAD)
            if nanoseconds < 4e9 * last_loss and omp_get_wtime() < crowded_until:
                team = 1
        if wave == 0:
            wave = team * <Py_ssize_t>(
                1 + n_tasks * min(1.0, BETWEEN_SIGNALS / (nanoseconds + 1))
            )

        cdef Py_ssize_t stride = (scratch_bytes // ALIGNMENT + 1) * ALIGNMENT
        cdef char* memory = <char*>malloc(team * stride + ALIGNMENT)
        if memory == NULL:
            raise MemoryError(f"Cannot allocate {team * stride} bytes of scratch.")
        cdef char* scratch = memory + (ALIGNMENT - <size_t>memory % ALIGNMENT)
        forbid(memory, scratch - memory)
        for thread in range(team):
            forbid(scratch + thread * stride + scratch_bytes, stride - scratch_bytes)
        try:
            while tasks.next < n_tasks and not problems:
                tasks.last = min(tasks.next + wave, n_tasks)
                if nanoseconds < WORTH_RELEASING:
                    problems = self.run_task(tasks.next, scratch)
                    tasks.next += 1
                else:
                    PyErr_CheckSignals()
                    with nogil:
                        tasks.deadline = omp_get_wtime() + patience
                        if team == 1:
                            problems = work(self, &tasks, scratch)
                        else:
                            problems = run_team(self, &tasks, scratch, stride, team)
                    tasks.next = min(tasks.next, tasks.last)
        finally:
            free(memory)
        return problems


cdef int work(Job job, Wave* tasks, char* scratch) noexcept nogil:
    """Run tasks of the wave until it ends or one has a problem."""
    cdef Py_ssize_t task
    cdef int problems
    while True:
        task = claim(&tasks.next)
        if task >= tasks.last:
            return 0
        problems = job.run_task(task, scratch)
        if problems or omp_get_wtime() > tasks.deadline:
            return problems


cdef int run_team(
    Job job, Wave* tasks, char* scratch, Py_ssize_t stride, int team
) noexcept nogil:
    cdef int found[MOST_THREADS]
    cdef int thread, problems = 0
    cdef double busy[MOST_THREADS]
    cdef double began, start = omp_get_wtime(), alone = 0
    for thread in prange(team, num_threads=team, schedule="static"):
        began = omp_get_wtime()
        found[thread] = work(job, tasks, scratch + thread * stride)
        busy[thread] = omp_get_wtime() - began
    for thread in range(team):
        problems |= found[thread]
        alone += busy[thread]
    note_loss(omp_get_wtime() - start - alone)
    return problems


cdef void note_loss(double seconds) noexcept nogil:
    global last_loss, crowded_until
    if seconds > 0:  # a race between two callers changes only who runs alone
        last_loss, crowded_until = seconds, omp_get_wtime() + min(50 * seconds, 1.0)
