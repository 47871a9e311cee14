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
        self.true, self.predicted = [
            checked_codes(np.array(codes, np.int32), self.n_pairs, n_classes)
            for codes in (true, predicted)
        ]

    cdef void choose(
        self, Block shares, const double* log_prior, Best* best, double* scratch
    ) noexcept nogil:
        """Find each row's cheapest class, among those that can occur."""
        cdef const int32_t* true = ints(self.true)
        cdef const int32_t* predicted = ints(self.predicted)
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
            amount = doubles(self.extra)[k]
            for i in range(n // LANES):
                store(
                    gain + i * LANES,
                    load(gain + i * LANES) - splat(amount) * load(share + i * LANES),
                )
        find_best(gains, self.n_classes, best)
