"""Runs a kernel's tasks: the one place that shares work among threads."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport perf_counter
from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from fastnb._kernels.machine cimport (
    BUILT_BY_MSVC,
    at_fork,
    cpu_level,
    fetch_add,
    forbid,
)
from fastnb._kernels.own_threads cimport Worker, hire, lead

import os

from fastnb._kernels import thread_limit
from fastnb._kernels.quota import cpu_quota, is_forked


cdef extern from "pythread.h" nogil:  # Cython's own declarations ask for the GIL
    int PyThread_tss_create(Py_tss_t* key)
    int PyThread_tss_set(Py_tss_t* key, void* value)
    void* PyThread_tss_get(Py_tss_t* key)


cdef extern from "openmp.h" nogil:
    ctypedef struct Runtime:
        const char* name
        bint usable
        int (*pause)(int kind) noexcept nogil

    Runtime loaded_runtime()
    int omp_get_max_threads()
    int omp_get_num_procs()


cdef enum:
    # Two cache lines, since CPUs prefetch them in pairs: this avoids false sharing.
    ALIGNMENT = 128
    # In nanoseconds: the least work worth releasing the GIL for, the least worth
    # waking a thread for, and how long Ctrl-C may wait.
    WORTH_RELEASING = 10_000
    WORTH_A_THREAD = 40_000
    BETWEEN_SIGNALS = 100_000_000
    # omp_pause_soft, which an older omp.h lacks.
    SOFT_PAUSE = 1


cdef struct Wave:
    # The tasks from ``next`` to ``last``. A thread stops early at the deadline.
    int64_t next
    int64_t last
    double deadline


cdef struct Team:
    # What the threads of a wave share, then each one's problems and seconds of work.
    void* job
    Wave* tasks
    char* scratch
    Py_ssize_t stride
    int found[MOST_THREADS]
    double busy[MOST_THREADS]


CPU_LEVEL = cpu_level()
HAS_VECTORS = not BUILT_BY_MSVC
cdef int quota = min(cpu_quota() or MOST_THREADS, MOST_THREADS)

cdef Py_tss_t number_key
if PyThread_tss_create(&number_key):
    raise MemoryError("Cannot allocate thread-local storage.")

# OpenMP's threads do not survive a fork, and a child that counted on them would wait
# for ever. So a child uses our own, unless the runtime's were ended just before.
cdef Runtime runtime = loaded_runtime()
cdef bint has_openmp = runtime.usable and os.environ.get("FASTNB_OPENMP") != "0"
cdef bint on_openmp = has_openmp and not is_forked()
cdef bint openmp_started = False, openmp_ended = False
at_fork(end_openmp_threads, choose_threads_in_child)
if not has_openmp:
    thread_limit.offer_to_threadpoolctl()

# On a busy machine a team of threads can be slower than one. After a team loses time,
# jobs shorter than four times the loss use one thread for a while. In seconds.
cdef double last_loss = 0, crowded_until = 0


cdef void end_openmp_threads() noexcept nogil:
    """Leave a runtime alone until we have used it: other libraries may share it."""
    global openmp_ended
    openmp_ended = (
        on_openmp
        and openmp_started
        and runtime.pause != NULL
        and runtime.pause(SOFT_PAUSE) == 0
    )


cdef void choose_threads_in_child() noexcept nogil:
    global on_openmp, crowded_until
    on_openmp, crowded_until = openmp_ended, 0


def openmp_in_use():
    """Return the name of the OpenMP runtime, or None if jobs run on our own threads."""
    return runtime.name.decode() if on_openmp else None


cpdef int count_threads(object n_threads) except -1:
    """Return how many threads a large job gets for the ``n_threads`` parameter."""
    if n_threads is None or n_threads == -1:
        # Asked at each call, so that threadpoolctl and a new affinity take effect.
        if has_openmp:
            return min(omp_get_max_threads(), omp_get_num_procs(), quota)
        return min(thread_limit.get(), thread_limit.count_cpus(), quota)
    if not hasattr(n_threads, "__index__") or n_threads < 1:
        raise ValueError(
            f"n_threads must be a positive integer, -1 or None, not {n_threads!r}."
        )
    return min(n_threads, MOST_THREADS)


cdef int thread_number() noexcept nogil:
    """Return a number below MOST_THREADS that no other thread of this job has."""
    return <int><size_t>PyThread_tss_get(&number_key)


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
            if nanoseconds < 4e9 * last_loss and perf_counter() < crowded_until:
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
                    tasks.deadline = perf_counter() + patience
                    if team > 1:
                        problems = run_team(self, &tasks, scratch, stride, team)
                    else:
                        with nogil:
                            problems = work(self, &tasks, scratch)
                    tasks.next = min(tasks.next, tasks.last)
        finally:
            free(memory)
        return problems


cdef int work(Job job, Wave* tasks, char* scratch) noexcept nogil:
    """Run tasks of the wave until it ends or one has a problem."""
    cdef Py_ssize_t task
    cdef int problems
    while True:
        task = fetch_add(&tasks.next, 1)
        if task >= tasks.last:
            return 0
        problems = job.run_task(task, scratch)
        if problems or perf_counter() > tasks.deadline:
            return problems


cdef void take_part(void* shared, int thread) noexcept nogil:
    cdef Team* team = <Team*>shared
    cdef double began = perf_counter()
    PyThread_tss_set(&number_key, <void*><size_t>thread)
    team.found[thread] = work(
        <Job>team.job, team.tasks, team.scratch + thread * team.stride
    )
    team.busy[thread] = perf_counter() - began


cdef int run_team(
    Job job, Wave* tasks, char* scratch, Py_ssize_t stride, int size
) noexcept:
    """Run a wave on up to ``size`` threads, of which the caller is one."""
    global openmp_started
    cdef Worker* workers[MOST_THREADS]
    cdef Team team
    cdef int thread, n_workers = 0, problems = 0
    cdef double alone = 0
    team.job, team.tasks, team.scratch, team.stride = <void*>job, tasks, scratch, stride
    for thread in range(size):
        team.found[thread], team.busy[thread] = 0, 0
    if on_openmp:
        openmp_started = True
    else:
        n_workers = hire(workers, size - 1)
    with nogil:
        start = perf_counter()
        if on_openmp:
            for thread in prange(size, num_threads=size, schedule="static"):
                take_part(&team, thread)
        else:
            lead(workers, n_workers, take_part, &team)
        for thread in range(size):
            problems |= team.found[thread]
            alone += team.busy[thread]
        note_loss(perf_counter() - start - alone)
    return problems


cdef void note_loss(double seconds) noexcept nogil:
    global last_loss, crowded_until
    if seconds > 0:  # a race between two callers changes only who runs alone
        last_loss, crowded_until = seconds, perf_counter() + min(50 * seconds, 1.0)
