# NumPy arrays in the shapes that kernels may trust.

cdef extern from "numpy/arrayobject.h":
    object PyArray_SimpleNewFromDescr(
        int ndim, cnp.npy_intp* shape, cnp.PyArray_Descr* stolen
    )


cdef cnp.ndarray new_vector(cnp.dtype dtype, cnp.npy_intp length):
    """Return an uninitialised vector; one of objects holds null pointers."""
    Py_XINCREF(<PyObject*>dtype)
    return PyArray_SimpleNewFromDescr(1, &length, <cnp.PyArray_Descr*>dtype)


cdef cnp.ndarray aligned_zeros(Py_ssize_t count):
    """Return zeros that start on a cache line, and that a vector may overrun."""
    if SANITIZED:  # the padding would hide an overrun
        return np.zeros(count)
    return aligned_part(zeros(count + 2 * MOST_LANES, cnp.NPY_FLOAT64), count)


cdef inline cnp.ndarray aligned_part(cnp.ndarray memory, Py_ssize_t count):
    cdef Py_ssize_t start = -<size_t>doubles(memory) % CACHE_LINE // sizeof(double)
    return memory[start:start + count]


@cython.final
cdef class Clearing(Job):
    cdef double* cells
    cdef Py_ssize_t count

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t start = task * (SLICE_BYTES // 8)
        memset(self.cells + start, 0, min(8 * (self.count - start), SLICE_BYTES))
        return 0


cdef cnp.ndarray large_zeros(Py_ssize_t count, int threads):
    """As ``aligned_zeros``, where ``calloc`` might clear used memory on one thread."""
    if SANITIZED or threads == 1 or not 2 * SLICE_BYTES < 8 * count < FRESH_BYTES:
        return aligned_zeros(count)
    cdef cnp.ndarray memory = np.empty(count + 2 * MOST_LANES)
    cdef Clearing job = Clearing.__new__(Clearing)
    job.cells, job.count = doubles(memory), memory.shape[0]
    job.run(ceil_divide(8 * job.count, SLICE_BYTES), 0.5 * count, 0, threads)
    return aligned_part(memory, count)


cdef inline Py_ssize_t table_width(Py_ssize_t n_classes) noexcept nogil:
    # Pad rows to whole vectors, unless the padding would waste half of the cache.
    if n_classes <= 4 and 2 * n_classes <= LANES:
        return round_up(n_classes, 2)
    return round_up(n_classes, LANES)


def new_table(Py_ssize_t n_rows, Py_ssize_t n_classes):
    """Return zeros, a column a class, laid out so that terms need not copy them."""
    cdef Py_ssize_t width = table_width(n_classes)
    return aligned_zeros(n_rows * width).reshape(n_rows, width)[:, :n_classes]


cdef cnp.ndarray checked_table(object values):
    """Return ``values`` in the layout of ``new_table``, copying only if need be."""
    cdef cnp.ndarray table = cnp.PyArray_FROMANY(
        values, cnp.NPY_FLOAT64, 2, 2, cnp.NPY_ARRAY_ALIGNED
    )
    cdef Py_ssize_t width = table_width(table.shape[1])
    base = cnp.get_array_base(table)
    cdef cnp.ndarray owner = base if type(base) is np.ndarray else table
    if (
        table.strides[0] == width * 8
        and table.strides[1] == 8
        and cnp.PyArray_IS_C_CONTIGUOUS(owner)
        and <char*>(doubles(table) + table.shape[0] * width)
        <= cnp.PyArray_BYTES(owner) + cnp.PyArray_NBYTES(owner)
    ):
        return table
    copy = new_table(table.shape[0], table.shape[1])
    copy[...] = table
    return copy
