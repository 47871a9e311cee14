# Column sums of CSC and COO input, read as it is rather than regrouped by row.


@cython.final
cdef class ColumnSums(Scan):
    cdef const int32_t* codes
    cdef const double* weights
    cdef double* sums

    cdef void add_chunk(self, const Chunk* chunk) noexcept nogil:
        cdef Py_ssize_t i, row, n_columns = self.source.n_columns
        for i in range(chunk.count):
            row = chunk.rows[i]
            self.sums[self.codes[row] * n_columns + chunk.columns[i]] += (
                chunk.values[i] * (self.weights[row] if self.weights else 1)
            )


cdef object sum_scattered(Scattered rows, Reading how, codes, n_classes, weights):
    """As ``sum_columns``; or return None, if the rows are better regrouped."""
    if codes is None or rows.rows_never_fall():
        return None
    codes = checked_vector(codes, cnp.NPY_INT32, rows.n_rows)
    if weights is not None:
        weights = checked_vector(weights, cnp.NPY_FLOAT64, rows.n_rows)
    sums = np.zeros((n_classes, rows.n_columns))
    cdef ColumnSums job = ColumnSums.__new__(ColumnSums)
    job.codes = <const int32_t*>cnp.PyArray_DATA(codes)
    job.how, job.weights, job.sums = how, doubles(weights), doubles(sums)
    if not all_below[int32_t](job.codes, rows.n_rows, n_classes):
        report(MALFORMED)
    if not job.scan(rows):
        return None
    return np.bincount(codes, weights, n_classes).astype(np.float64), sums
