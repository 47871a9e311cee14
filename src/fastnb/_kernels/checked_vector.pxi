# The checks that a kernel makes before it trusts an array's type and shape.

from libc.stdint cimport int32_t


cdef cnp.ndarray checked_vector(object values, int type_number, Py_ssize_t length):
    """Return ``values`` as a contiguous array of this type and length."""
    cdef cnp.ndarray vector = cnp.PyArray_FROMANY(
        values, type_number, 1, 1, cnp.NPY_ARRAY_IN_ARRAY
    )
    if vector.shape[0] != length:
        raise ValueError(f"Expected {length} values, got {vector.shape[0]}.")
    return vector


cdef inline cnp.ndarray checked_matrix(object values):
    """Return ``values`` as a C-contiguous 2-D array of float64."""
    return cnp.PyArray_FROMANY(values, cnp.NPY_FLOAT64, 2, 2, cnp.NPY_ARRAY_IN_ARRAY)


cdef inline cnp.ndarray checked_codes(codes, Py_ssize_t n_rows, Py_ssize_t n_classes):
    """Return a class code for each row, as int32."""
    cdef cnp.ndarray vector = checked_vector(codes, cnp.NPY_INT32, n_rows)
    cdef const int32_t* values = <int32_t*>cnp.PyArray_DATA(vector)
    cdef int32_t last = <int32_t>(n_classes - 1), signs = last
    cdef Py_ssize_t i
    for i in range(n_rows):  # a code that is out of range sets the sign bit
        signs |= values[i] | (last - max(values[i], 0))
    if signs < 0:
        raise ValueError("A class code is out of range.")
    return vector
