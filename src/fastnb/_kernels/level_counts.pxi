# What the classes of a column's training rows say about its levels.


@cython.final
cdef class Labels:
    """Takes each row's class, weight and fold."""

    cdef cnp.ndarray codes, weights, folds
    cdef Py_ssize_t n_rows, n_classes, n_folds

    def __cinit__(self, codes, Py_ssize_t n_classes, weights, folds, int n_folds):
        self.n_rows, self.n_classes, self.n_folds = len(codes), n_classes, n_folds
        self.codes = checked_codes(np.array(codes, np.int32), self.n_rows, n_classes)
        self.weights = checked_vector(weights, cnp.NPY_FLOAT64, self.n_rows)
        self.folds = checked_vector(folds, cnp.NPY_INT32, self.n_rows)

    cpdef cnp.ndarray tally(
        self, down, Py_ssize_t height, across=None, Py_ssize_t width=1
    ):
        """Return the (cells, classes) weight of the rows, by level on two axes."""
        cdef cnp.ndarray first = checked_vector(down, cnp.NPY_INT32, self.n_rows)
        cdef cnp.ndarray second = first
        if across is not None:
            second = checked_vector(across, cnp.NPY_INT32, self.n_rows)
        cdef cnp.npy_intp[2] shape = [height * width, self.n_classes]
        cdef cnp.ndarray found = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT64, 0)
        cdef const int32_t* rows = ints(first)
        cdef const int32_t* columns = ints(second)
        cdef const int32_t* codes = ints(self.codes)
        cdef const double* weights = doubles(self.weights)
        cdef double* sums = doubles(found)
        cdef Py_ssize_t i, cell, is_pair = across is not None
        for i in range(self.n_rows):
            cell = rows[i] * width + columns[i] * is_pair
            if not 0 <= cell < shape[0]:
                raise ValueError("A level is out of range.")
            sums[cell * shape[1] + codes[i]] += weights[i]
        return found

    def log_likelihoods(self, rows, Py_ssize_t size, double alpha):
        """Return (levels, classes) logs without each fold in turn, then with all.

        They are centred by level. Levels without rows have zeros, and so does the last.
        """
        cdef Py_ssize_t fold, i, n_classes = self.n_classes, count = size * n_classes
        cdef cnp.ndarray found = self.tally(self.folds, self.n_folds + 1, rows, size)
        cdef cnp.ndarray totals = zeros(n_classes, cnp.NPY_FLOAT64)
        cdef double* whole = doubles(found) + self.n_folds * count
        cdef double* own
        for fold in range(self.n_folds):
            for i in range(count):
                whole[i] += doubles(found)[fold * count + i]
        for fold in range(self.n_folds + 1):
            own = doubles(found) + fold * count
            for i in range(count if fold < self.n_folds else 0):
                own[i] = max(whole[i] - own[i], 0)
            to_logs(own, size, n_classes, max(alpha, 1e-9), doubles(totals))
        return found

    def code_evidence(self, Numbers numbers not None, cuts):
        """Return by how many standard errors numbers that share a bin differ in class.

        This is Pearson's test, summed over the bins.
        """
        cdef Places exact = numbers.places(numbers.distinct)
        if exact.rows.shape[0] != self.n_rows:
            raise ValueError("Expected a number for each row.")
        cdef Py_ssize_t i, k, n_classes = self.n_classes, start = 0, stop = 0
        cdef cnp.ndarray table = zeros((exact.count + 3) * n_classes, cnp.NPY_INT32)
        cdef int32_t* together = ints(table)
        cdef int32_t* by_class = together + (exact.count + 2) * n_classes
        for i in range(self.n_rows):
            together[ints(exact.rows)[i] * n_classes + ints(self.codes)[i]] += 1
        cdef double top, size, cell, chi_squared = 0, freedom = 0, n_kinds
        for top in [*cuts.tolist(), np.inf]:
            start, size, n_kinds = stop, 0, 0
            while stop < numbers.n_distinct and doubles(numbers.distinct)[stop] <= top:
                size += doubles(exact.tallies)[stop]
                stop += 1
            for k in range(n_classes):
                by_class[k] = 0
                for i in range(start, stop):
                    by_class[k] += together[i * n_classes + k]
                for i in range(start, stop if by_class[k] else start):
                    cell = together[i * n_classes + k]
                    chi_squared += (
                        cell * cell * size / (doubles(exact.tallies)[i] * by_class[k])
                    )
                n_kinds += by_class[k] > 0
            chi_squared -= size
            freedom += (stop - start - 1) * (n_kinds - 1) * size / max(size - 1, 1)
        return (chi_squared - freedom) / sqrt(2 * fabs(freedom) + 1)


cdef void to_logs(
    double* counts, Py_ssize_t size, Py_ssize_t n_classes, double alpha, double* totals
) noexcept:
    cdef Py_ssize_t level, k
    cdef double total
    cdef double* own
    for k in range(n_classes):
        totals[k] = 0
    for level in range(size):
        own, total = counts + level * n_classes, 0
        for k in range(n_classes):
            total += own[k]
        for k in range(n_classes):
            own[k] = own[k] + alpha if total > 1e-9 and level < size - 1 else 0
            totals[k] += own[k]
    for level in range(size):
        own, total = counts + level * n_classes, 0
        for k in range(n_classes if own[0] else 0):
            own[k] = log(own[k] / totals[k])
            total += own[k]
        for k in range(n_classes):
            own[k] -= total / n_classes


def information_gain(counts):
    """Return a table's total times the mutual information of its rows and columns."""
    cdef cnp.ndarray table = checked_matrix(counts)
    cdef Py_ssize_t i, j, height = table.shape[0], width = table.shape[1]
    cdef cnp.ndarray by_column = zeros(width, cnp.NPY_FLOAT64)
    cdef double cell, by_row, total = 0, gain = 0
    for i in range(height):
        by_row = 0
        for j in range(width):
            cell = doubles(table)[i * width + j]
            by_row += cell
            doubles(by_column)[j] += cell
            gain += n_log_n(cell)
        gain -= n_log_n(by_row)
        total += by_row
    for j in range(width):
        gain -= n_log_n(doubles(by_column)[j])
    return gain + n_log_n(total)


cdef inline double n_log_n(double n) noexcept:
    return n * log(n) if n > 0 else 0
