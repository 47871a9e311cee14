# The checks that a kernel makes before it trusts positions in an array.


cdef cnp.ndarray checked_places(places, Py_ssize_t count, Py_ssize_t limit):
    """Return ``count`` positions below ``limit``; None stands for the first ones."""
    cdef cnp.ndarray vector = None
    cdef Py_ssize_t at
    cdef bint fits = count <= limit
    if places is not None:
        vector = cnp.PyArray_FROMANY(places, cnp.NPY_INTP, 1, 1, cnp.NPY_ARRAY_IN_ARRAY)
        fits = vector.shape[0] == count
        for at in range(vector.shape[0]):
            fits &= <size_t>places_in(vector)[at] < <size_t>limit
    if not fits:
        raise ValueError("A position does not lie within its array.")
    return vector


cdef inline const cnp.npy_intp* places_in(cnp.ndarray vector) noexcept:
    return NULL if vector is None else <cnp.npy_intp*>cnp.PyArray_DATA(vector)
