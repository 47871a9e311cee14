"""A pool on CPython's portable threads and locks, for where OpenMP is absent or unsafe.

The workers never touch Python, so they need no GIL and do not delay its exit.
"""

from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
)
from cpython.time cimport perf_counter
from libc.stdint cimport uint64_t
from libc.string cimport memset

from fastnb._kernels.machine cimport at_fork, fetch_add, peek, relax, replace_if


cdef enum:
    # Callers share the pool. When all its workers are hired, a team is smaller.
    POOL_SIZE = 256
    # How long a thread spins before it sleeps: enough to bridge the jobs of one call,
    # and too little to keep another library's threads off the CPU.
    SPIN_NANOSECONDS = 100_000


cdef Worker pool[POOL_SIZE]
at_fork(NULL, forget_workers)


cdef int hire(Worker** workers, int wanted) noexcept:
    """Reserve up to ``wanted`` workers for one call of ``lead``; return how many."""
    cdef int at, n_workers = 0
    for at in range(POOL_SIZE):
        if n_workers == wanted:
            break
        if replace_if(<uint64_t*>&pool[at].hired, 0, 1) == 0:
            if not start(&pool[at]):
                fetch_add(&pool[at].hired, -1)
                break
            workers[n_workers] = &pool[at]
            n_workers += 1
    return n_workers


cdef void lead(Worker** workers, int n_workers, Part part, void* shared) noexcept nogil:
    """Run ``part`` here as thread 0, and on the workers as threads 1, 2 and so on.

    A worker that has not begun when thread 0 ends is excused, so a busy machine costs
    no waiting. The threads must therefore draw their work from a common supply.
    """
    cdef Worker* worker
    cdef int at
    for at in range(n_workers):
        worker = workers[at]
        worker.part, worker.shared, worker.thread = part, shared, at + 1
        worker.was_asleep = send(&worker.go)
    part(shared, 0)
    for at in range(n_workers):
        worker = workers[at]
        if not take_back(&worker.go, worker.was_asleep):
            receive(&worker.done)
        fetch_add(&worker.hired, -1)


cdef bint start(Worker* worker) noexcept:
    """Give the worker a thread if it has none; return whether it has one now."""
    if not worker.started and prepare(&worker.go) and prepare(&worker.done):
        worker.started = <long>PyThread_start_new_thread(serve, worker) != -1
    return worker.started


cdef void serve(void* own) noexcept nogil:
    cdef Worker* worker = <Worker*>own
    while True:
        receive(&worker.go)
        worker.part(worker.shared, worker.thread)
        send(&worker.done)


cdef void forget_workers() noexcept nogil:
    """A forked child has none of its parent's threads, and cannot trust their locks."""
    memset(pool, 0, sizeof(pool))


cdef bint prepare(Signal* signal) noexcept:
    if signal.lock == NULL:
        signal.lock = PyThread_allocate_lock()
        if signal.lock == NULL:
            return False
        PyThread_acquire_lock(signal.lock, WAIT_LOCK)
    return True


cdef bint send(Signal* signal) noexcept nogil:
    """Return whether the receiver had to be woken."""
    cdef bint asleep = fetch_add(&signal.count, 1) < 0
    if asleep:
        PyThread_release_lock(signal.lock)
    return asleep


cdef void receive(Signal* signal) noexcept nogil:
    cdef double until = perf_counter() + 1e-9 * SPIN_NANOSECONDS
    while peek(&signal.count) == 0 and perf_counter() < until:
        relax()
    if fetch_add(&signal.count, -1) == 0:
        PyThread_acquire_lock(signal.lock, WAIT_LOCK)


cdef bint take_back(Signal* signal, bint was_asleep) noexcept nogil:
    """Undo ``send`` unless the signal has been received; return whether we did."""
    if not was_asleep:
        return replace_if(<uint64_t*>&signal.count, 1, 0) == 1
    if not PyThread_acquire_lock(signal.lock, NOWAIT_LOCK):
        return False
    fetch_add(&signal.count, -1)
    return True
