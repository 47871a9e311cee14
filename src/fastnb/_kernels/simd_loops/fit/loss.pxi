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
            self.truth = checked_codes(np.array(truth), n_rows, self.n_classes)
            self.n_unknowns += self.n_classes
        self.task_blocks = ceil_divide(LOSS_TASK_CELLS, evidence[0].size)

    def at(self, weights, n_threads):
        """Return the loss and its gradient, for the weights and then any intercepts.

        One thread at a time may ask.
        """
        cdef Py_ssize_t i, task, count = self.n_unknowns
        cdef cnp.ndarray vector = checked_vector(weights, cnp.NPY_FLOAT64, count - 1)
        cdef Py_ssize_t n_tasks = ceil_divide(self.n_blocks, self.task_blocks)
        cdef cnp.ndarray results = np.zeros(n_tasks * count)
        self.weights, self.results = doubles(vector), doubles(results)
        cdef Py_ssize_t size = self.n_classes * LOSS_ROWS
        cdef double nanoseconds = self.n_blocks * size * (2 + 0.3 * self.n_columns)
        self.run(n_tasks, nanoseconds, size * sizeof(double), n_threads)
        for task in range(1, n_tasks):
            for i in range(count):
                self.results[i] += self.results[task * count + i]
        return self.results[0], results[1:count]

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t i, j, block, size = self.n_classes * LOSS_ROWS
        cdef Py_ssize_t stop = min((task + 1) * self.task_blocks, self.n_blocks)
        cdef double* results = self.results + task * self.n_unknowns
        cdef double* scores = <double*>scratch
        cdef const float* evidence
        cdef double weight
        for block in range(task * self.task_blocks, stop):
            evidence = <float*>cnp.PyArray_GETPTR1(self.evidence, block)
            for i in range(size):
                scores[i] = evidence[i]
            for j in range(1, self.n_columns):
                weight = self.weights[j - 1]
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
        cdef const double* intercepts = self.weights + self.n_columns - 1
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


def add_margins(
    cnp.ndarray evidence not None,
    cnp.ndarray row_weights not None,
    truth,
    Py_ssize_t place,
    scores,
    picks=None,
):
    """Add (rows, classes) scores to one column of the ``evidence`` of a ``Loss``.

    With ``picks``, row i has ``scores[picks[i]]``. A class that is ruled out is so in
    the first column, and no weight could help a row whose own is, so that is dropped.
    """
    cdef Py_ssize_t i, k, line, n_rows = len(truth)
    cdef cnp.ndarray table = checked_matrix(scores)
    cdef cnp.ndarray codes = checked_vector(truth, cnp.NPY_INT32, n_rows)
    cdef Py_ssize_t n_classes = table.shape[1], size = n_classes * LOSS_ROWS
    cdef const int64_t* lines = NULL
    if picks is not None:
        picks = checked_vector(picks, cnp.NPY_INT64, n_rows)
        lines = <int64_t*>cnp.PyArray_DATA(picks)
    if not (
        checked_vector(row_weights, cnp.NPY_FLOAT64, n_rows) is row_weights
        and cnp.PyArray_ISCARRAY(evidence)
        and cnp.PyArray_TYPE(evidence) == cnp.NPY_FLOAT32
        and (<object>evidence).shape[2:] == (n_classes, LOSS_ROWS)
        and n_rows <= evidence.shape[0] * LOSS_ROWS
        and 0 <= place < evidence.shape[1]
    ):
        raise ValueError("The scores do not fit the evidence.")
    cdef const int32_t* code = <int32_t*>cnp.PyArray_DATA(codes)
    cdef const double* own
    cdef double margin, huge = 1e30  # stands for infinity, and fits in a float32
    cdef float* first
    for i in range(n_rows):
        line = lines[i] if lines else i
        if not (0 <= line < table.shape[0] and 0 <= code[i] < n_classes):
            raise ValueError("A row's class or line is out of range.")
        own = doubles(table) + line * n_classes
        first = <float*>cnp.PyArray_GETPTR1(evidence, i // LOSS_ROWS) + i % LOSS_ROWS
        if not own[code[i]] > -huge:
            doubles(row_weights)[i] = 0
        for k in range(n_classes):
            margin = own[k] - own[code[i]]
            if fabs(margin) < huge:
                first[place * size + k * LOSS_ROWS] += <float>margin
            elif margin < 0:
                first[k * LOSS_ROWS] = <float>-huge
