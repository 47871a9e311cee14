# NumPy arrays in the shapes that kernels may trust.

cdef extern from "numpy/arrayobject.h":
    object PyArray_SimpleNewFromDescr(
        int ndim, cnp.npy_intp* shape, cnp.PyArray_Descr* stolen
    )


cdef cnp.ndarray new_vector(cnp.dtype dtype, cnp.npy_intp length):
    """Return an uninitialised vector; one of objects holds null pointers."""
    Py_XINCREF(<PyObject*>dtype)
    return PyArray_SimpleNewFromDescr(1, &length, <cnp.PyArray_Descr*>dtype)


cdef inline double* doubles(cnp.ndarray array) noexcept:
    return NULL if array is None else <double*>cnp.PyArray_DATA(array)


cdef cnp.ndarray aligned_zeros(Py_ssize_t count):
    """Return zeros that start on a cache line, and that a vector may overrun."""
    if SANITIZED:  # the padding would hide an overrun
        return np.zeros(count)
    cdef cnp.npy_intp size = count + 2 * MOST_LANES
    cdef cnp.ndarray memory = cnp.PyArray_ZEROS(1, &size, cnp.NPY_FLOAT64, 0)
    cdef Py_ssize_t start = -<size_t>doubles(memory) % CACHE_LINE // sizeof(double)
    return memory[start:start + count]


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
