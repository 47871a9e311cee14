# From a block of probabilities to the classes of least expected cost.


@cython.final
cdef class Costs:
    """Every mistake costs ``base``, and each listed pair of classes ``extra`` more."""

    cdef cnp.ndarray true, predicted, extra
    cdef double base
    cdef Py_ssize_t n_pairs, n_classes

    def __cinit__(self, true, predicted, extra, double base, Py_ssize_t n_classes):
        self.n_pairs, self.n_classes, self.base = len(extra), n_classes, base
        self.extra = checked_vector(extra, cnp.NPY_FLOAT64, self.n_pairs)
        self.true = checked_vector(np.array(true), cnp.NPY_INT64, self.n_pairs)
        self.predicted = checked_vector(
            np.array(predicted), cnp.NPY_INT64, self.n_pairs
        )
        for codes in self.true, self.predicted:
            if ((codes < 0) | (codes >= n_classes)).any():
                raise ValueError("A class code is out of range.")

    cdef void choose(
        self, Block shares, const double* log_prior, Best* best, double* scratch
    ) noexcept nogil:
        """Find each row's cheapest class, among those that can occur."""
        cdef const int64_t* true = <int64_t*>cnp.PyArray_DATA(self.true)
        cdef const int64_t* predicted = <int64_t*>cnp.PyArray_DATA(self.predicted)
        cdef Block gains = Block(shares.row, shares.n_rows, shares.stride, scratch)
        cdef Py_ssize_t i, k, n = shares.stride
        cdef double amount
        cdef double* gain
        cdef const double* share
        for k in range(self.n_classes):
            amount = -INFINITY if log_prior[k] == -INFINITY else 0
            for i in range(n):
                scratch[k * n + i] = amount + self.base * shares.scores[k * n + i]
        for k in range(self.n_pairs):
            gain, share = scratch + predicted[k] * n, shares.scores + true[k] * n
            amount = (<double*>cnp.PyArray_DATA(self.extra))[k]
            for i in range(n // LANES):
                store(
                    gain + i * LANES,
                    load(gain + i * LANES) - splat(amount) * load(share + i * LANES),
                )
        find_best(gains, self.n_classes, best)
