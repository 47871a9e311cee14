# Arithmetic on finished moments: arrays of shape (classes, 4, columns).


cdef cnp.ndarray checked_moments(values):
    """Return float64 moments with contiguous planes, copying only if need be."""
    cdef cnp.ndarray cells = cnp.PyArray_FROMANY(
        values, cnp.NPY_FLOAT64, 3, 3, cnp.NPY_ARRAY_ALIGNED
    )
    if cells.shape[1] != N_PLANES:
        raise ValueError(f"Moments have {N_PLANES} planes.")
    return cells if cells.strides[2] == 8 else cnp.PyArray_GETCONTIGUOUS(cells)


cdef inline double* plane_of(cnp.ndarray cells, Py_ssize_t code, int index) noexcept:
    return <double*>cnp.PyArray_GETPTR3(cells, code, index, 0)


cdef void copy_class(
    cnp.ndarray cells, Py_ssize_t code, double* out, Py_ssize_t plane
) noexcept:
    cdef int index
    for index in range(N_PLANES):
        memcpy(out + index * plane, plane_of(cells, code, index), cells.shape[2] * 8)


cdef cnp.ndarray fold_moments(cnp.ndarray first, cnp.ndarray second, bint pooling):
    """Merge ``second`` into ``first`` by class, or with ``pooling`` into class 0."""
    cdef Py_ssize_t code, plane = round_up(first.shape[2], MOST_LANES)
    cdef Py_ssize_t size = N_PLANES * plane, n_classes = first.shape[0]
    cdef cnp.ndarray cells = np.zeros((n_classes, N_PLANES, plane))
    cdef cnp.ndarray padded = np.zeros(size)
    for code in range(n_classes):
        copy_class(first, code, doubles(cells) + code * size, plane)
    for code in range(second.shape[0]):
        copy_class(second, code, doubles(padded), plane)
        merge_cells(
            doubles(cells) + (0 if pooling else code * size), doubles(padded), plane
        )
    return cells[..., :first.shape[2]]


def merge_moments(first, second):
    """Return the moments of two arrays of one shape together, class by class."""
    if first.shape != second.shape:
        raise ValueError("Moments of different shapes cannot be merged.")
    return fold_moments(checked_moments(first), checked_moments(second), False)


def pool_moments(moments):
    """Return the moments of all classes together, as one class."""
    moments = checked_moments(moments)
    return fold_moments(moments[:1], moments[1:], True)


def describe_moments(moments):
    """Return the means and the variances, with 0 where there are no values."""
    cdef cnp.ndarray cells = checked_moments(moments)
    cdef Py_ssize_t code, j, n_columns = cells.shape[2]
    cdef cnp.ndarray means = np.empty((cells.shape[0], n_columns))
    cdef cnp.ndarray variances = np.empty((cells.shape[0], n_columns))
    cdef double* mean = doubles(means)
    cdef double* variance = doubles(variances)
    cdef const double* planes[N_PLANES]
    cdef double weight, offset
    for code in range(cells.shape[0]):
        for j in range(N_PLANES):
            planes[j] = plane_of(cells, code, j)
        for j in range(n_columns):
            weight = planes[0][j] if planes[0][j] > 0 else 1
            offset = planes[2][j] / weight
            mean[j] = planes[1][j] + offset
            variance[j] = max(planes[3][j] / weight - offset * offset, 0.0)
        mean += n_columns
        variance += n_columns
    return means, variances
