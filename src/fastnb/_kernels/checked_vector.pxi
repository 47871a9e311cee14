# The checks that a kernel makes before it trusts an array's type and shape.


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
