# The check that a kernel makes before it trusts a vector's type and length.


cdef cnp.ndarray checked_vector(object values, int type_number, Py_ssize_t length):
    """Return ``values`` as a contiguous array of this type and length."""
    cdef cnp.ndarray vector = cnp.PyArray_FROMANY(
        values, type_number, 1, 1, cnp.NPY_ARRAY_IN_ARRAY
    )
    if vector.shape[0] != length:
        raise ValueError(f"Expected {length} values, got {vector.shape[0]}.")
    return vector
