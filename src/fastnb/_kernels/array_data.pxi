# Pointers into NumPy arrays, and new vectors that need no call of Python.

from libc.stdint cimport int32_t


cdef inline double* doubles(cnp.ndarray array) noexcept nogil:
    return NULL if array is None else <double*>cnp.PyArray_DATA(array)


cdef inline int32_t* ints(cnp.ndarray array) noexcept nogil:
    return <int32_t*>cnp.PyArray_DATA(array)


cdef inline cnp.ndarray zeros(cnp.npy_intp length, int type_number):
    return cnp.PyArray_ZEROS(1, &length, type_number, 0)


cdef inline cnp.ndarray cast_vector(values, int type_number):
    """Return ``values`` as a contiguous vector of this type, even if that rounds."""
    return cnp.PyArray_FROMANY(
        values, type_number, 1, 1, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )
