# The log-loss of held-out rows, as a function of a weight on each column's evidence.

cdef enum:
    LOSS_ROWS = 32
    LOSS_TASK_CELLS = 1 << 16


LOSS_BLOCK_ROWS = LOSS_ROWS


@cython.final
cdef class Loss(Job):
    """Takes float32 ``evidence`` as (blocks, 1 + columns, classes, rows of a block).

    It holds each class's score less the true class's; the first column has weight 1.
    A row costs -log(P + 2**-52) times its weight, so that no one row can dominate.
    Given each row's true class, the loss also depends on an intercept for each class.
    """

    cdef cnp.ndarray evidence, row_weights, truth
    cdef const double* weights
    cdef double* results
    cdef Py_ssize_t n_blocks, n_columns, n_classes, n_unknowns, task_blocks

    def __cinit__(self, evidence, row_weights, truth=None):
        self.evidence = cnp.PyArray_FROMANY(
            evidence, cnp.NPY_FLOAT32, 4, 4, cnp.NPY_ARRAY_IN_ARRAY
        )
        self.n_blocks, self.n_columns, self.n_classes, n_rows = evidence.shape
        if n_rows != LOSS_ROWS or not evidence.size:
            raise ValueError("The evidence does not have the shape of blocks.")
        self.row_weights = checked_vector(
            row_weights, cnp.NPY_FLOAT64, self.n_blocks * LOSS_ROWS
        )
        self.n_unknowns = self.n_columns
        if truth is not None:
            n_rows = self.n_blocks * LOSS_ROWS
            self.truth = checked_vector(np.array(truth), cnp.NPY_INT32, n_rows)
            if not 0 <= self.truth.min() <= self.truth.max() < self.n_classes:
                raise ValueError("A class code is out of range.")
            self.n_unknowns += self.n_classes
        self.task_blocks = ceil_divide(LOSS_TASK_CELLS, evidence[0].size)

    def at(self, weights, n_threads):
        """Return the loss and its gradient, for the weights and then any intercepts.

        One thread at a time may ask.
        """
        cdef cnp.ndarray vector = checked_vector(
            np.append(1.0, weights), cnp.NPY_FLOAT64, self.n_unknowns
        )
        cdef Py_ssize_t n_tasks = ceil_divide(self.n_blocks, self.task_blocks)
        cdef cnp.ndarray results = np.zeros((n_tasks, self.n_unknowns))
        self.weights, self.results = doubles(vector), doubles(results)
        cdef Py_ssize_t size = self.n_classes * LOSS_ROWS
        cdef double nanoseconds = self.n_blocks * size * (2 + 0.3 * self.n_columns)
        self.run(n_tasks, nanoseconds, size * sizeof(double), n_threads)
        totals = results.sum(axis=0)
        return totals[0], totals[1:]

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t i, j, block, size = self.n_classes * LOSS_ROWS
        cdef Py_ssize_t stop = min((task + 1) * self.task_blocks, self.n_blocks)
        cdef double* results = self.results + task * self.n_unknowns
        cdef double* scores = <double*>scratch
        cdef const float* evidence
        cdef double weight
        for block in range(task * self.task_blocks, stop):
            evidence = <float*>cnp.PyArray_GETPTR1(self.evidence, block)
            memset(scores, 0, size * sizeof(double))
            for j in range(self.n_columns):
                weight = self.weights[j]
                for i in range(size):
                    scores[i] += weight * evidence[j * size + i]
            if self.truth is not None:
                self.add_intercepts(scores, block)
            results[0] += self.to_slopes(scores, block)
            if self.truth is not None:
                self.sum_by_class(scores, block, results + self.n_columns)
            for j in range(1, self.n_columns):
                results[j] += dot_blocks(scores, evidence + j * size, self.n_classes)
        return 0

    cdef void add_intercepts(self, double* scores, Py_ssize_t block) noexcept nogil:
        cdef const int32_t* truth = <int32_t*>cnp.PyArray_DATA(self.truth)
        cdef const double* intercepts = self.weights + self.n_columns
        cdef double own[LOSS_ROWS]
        cdef Py_ssize_t i, k
        for i in range(LOSS_ROWS):
            own[i] = intercepts[truth[block * LOSS_ROWS + i]]
        for k in range(self.n_classes):
            for i in range(LOSS_ROWS):
                scores[k * LOSS_ROWS + i] += intercepts[k] - own[i]

    cdef void sum_by_class(
        self, const double* slopes, Py_ssize_t block, double* gradient
    ) noexcept nogil:
        """An intercept raises its class's score, and lowers all in the class's rows."""
        cdef const int32_t* truth = <int32_t*>cnp.PyArray_DATA(self.truth)
        cdef double by_row[LOSS_ROWS]
        cdef Py_ssize_t i, k
        cdef vec total
        memset(by_row, 0, sizeof(by_row))
        for k in range(self.n_classes):
            total = splat(0)
            for i in range(LOSS_ROWS // LANES):
                total = total + load(slopes + k * LOSS_ROWS + i * LANES)
            gradient[k] += sum_lanes(total)
            for i in range(LOSS_ROWS):
                by_row[i] += slopes[k * LOSS_ROWS + i]
        for i in range(LOSS_ROWS):
            gradient[truth[block * LOSS_ROWS + i]] -= by_row[i]

    cdef double to_slopes(self, double* scores, Py_ssize_t block) noexcept nogil:
        """Replace each score with the loss's derivative by it, and return the loss."""
        cdef const double* weights = <double*>cnp.PyArray_DATA(self.row_weights)
        cdef vec highest, total, share, weight, floored, loss = splat(0)
        cdef double* own
        cdef Py_ssize_t i, k
        for i in range(LOSS_ROWS // LANES):
            own, highest, total = scores + i * LANES, splat(0), splat(0)
            for k in range(self.n_classes):
                share = load(own + k * LOSS_ROWS)
                highest = if_greater(share, highest, share, highest)
            for k in range(self.n_classes):
                share = vector_exp(load(own + k * LOSS_ROWS) - highest)
                store(own + k * LOSS_ROWS, share)
                total = total + share
            share = vector_exp(-highest) / total
            floored = share + splat(2.220446049250313e-16)
            weight = load(weights + block * LOSS_ROWS + i * LANES)
            loss = loss - weight * vector_log(floored)
            weight = weight * share / (floored * total)
            for k in range(self.n_classes):
                store(own + k * LOSS_ROWS, load(own + k * LOSS_ROWS) * weight)
        return sum_lanes(loss)


cdef inline double dot_blocks(
    const double* slopes, const float* evidence, Py_ssize_t n_classes
) noexcept nogil:
    cdef double sums[LOSS_ROWS]
    cdef vec total = splat(0)
    cdef Py_ssize_t i, k
    for i in range(LOSS_ROWS):
        sums[i] = 0
    for k in range(n_classes):
        for i in range(LOSS_ROWS):
            sums[i] += slopes[k * LOSS_ROWS + i] * evidence[k * LOSS_ROWS + i]
    for i in range(LOSS_ROWS // LANES):
        total = total + load(&sums[i * LANES])
    return sum_lanes(total)
