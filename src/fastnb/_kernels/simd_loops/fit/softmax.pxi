# The log-loss of four folds' models at once, in float32, as their scores move.
#
# K classes have K - 1 outputs: the last class scores -sum / (sqrt(K) + 1). Up to a
# shift that no probability sees, that is an orthonormal basis, so it favours no class.

cdef enum:
    FOLDS = 4
    SOFTMAX_CELLS = 128 * FOLDS

N_FOLDS = FOLDS


cdef inline float dot_floats(
    const float* first, const float* second, Py_ssize_t count
) noexcept nogil:
    cdef floats sums = splat_float(0)
    cdef Py_ssize_t i
    for i in range(count // FLOATS):
        sums = sums + load_floats(first + i * FLOATS) * load_floats(second + i * FLOATS)
    cdef float total = sum_floats(sums)
    for i in range(count - count % FLOATS, count):
        total += first[i] * second[i]
    return total


cdef inline float* floats_of(cnp.ndarray array) noexcept:
    return <float*>cnp.PyArray_DATA(array)


@cython.final
cdef class Softmax(Job):
    """Takes each row's class, weight and fold. One thread at a time may use it.

    Scores, moves and slopes are (outputs, rows, folds). A fold trains on the rows that
    it does not hold out.
    """

    cdef readonly cnp.ndarray scores
    cdef readonly double training_loss, held_out_loss
    cdef readonly float of_last
    cdef list arrays
    cdef object n_threads
    cdef Py_ssize_t n_outputs, n_rows, n_blocks
    # By row and fold.
    cdef float* training
    cdef float* held
    cdef float* codes
    # By output too. ``shares`` are probabilities, and have the last class's as well.
    cdef float* moves
    cdef float* slopes
    cdef float* shares
    cdef double* sums
    cdef float length
    cdef bint is_moving

    def __cinit__(self, codes, Py_ssize_t n_classes, weights, folds, n_threads):
        cdef Py_ssize_t i, fold, n_rows = len(codes), size = n_rows * FOLDS
        if not n_rows or not 1 < n_classes < 1 << 24:  # float32 holds the codes
            raise ValueError("Expected rows, and from 2 to 2**24 classes.")
        self.n_outputs, self.n_rows = n_classes - 1, n_rows
        self.of_last, self.n_threads = -1 / (np.sqrt(n_classes) + 1), n_threads
        self.n_blocks, self.arrays = ceil_divide(size, SOFTMAX_CELLS), []
        self.scores = np.zeros((self.n_outputs, n_rows, FOLDS), np.float32)
        self.training, self.held = self.zeros(size), self.zeros(size)
        self.codes, self.shares = self.zeros(size), self.zeros(size * n_classes)
        self.moves = self.zeros(size * self.n_outputs)
        self.slopes = self.zeros(size * self.n_outputs)
        self.sums = <double*>self.zeros(4 * self.n_blocks)
        codes = checked_vector(codes, cnp.NPY_INT32, n_rows)
        folds = checked_vector(folds, cnp.NPY_INT32, n_rows)
        weights = checked_vector(weights, cnp.NPY_FLOAT64, n_rows)
        cdef const int32_t* code = <int32_t*>cnp.PyArray_DATA(codes)
        cdef const int32_t* own = <int32_t*>cnp.PyArray_DATA(folds)
        cdef const double* weight = doubles(weights)
        for i in range(n_rows):
            for fold in range(FOLDS):
                self.codes[i * FOLDS + fold] = code[i]
                self.held[i * FOLDS + fold] = <float>weight[i] * (fold == own[i])
                self.training[i * FOLDS + fold] = <float>weight[i] * (fold != own[i])

    cdef float* zeros(self, Py_ssize_t count) except NULL:
        cdef cnp.ndarray array = aligned_zeros(count // 2 + 1)
        self.arrays.append(array)
        return floats_of(array)

    def start_at(self, scores):
        """Take scores of any shape that broadcasts."""
        self.scores[...] = scores
        self.move(0)

    cdef int move(self, double length) except -1:
        """Add so much of the moves to the scores, and bring the rest up to date."""
        cdef Py_ssize_t block
        self.length, self.is_moving = <float>length, True
        self.run(self.n_blocks, 4.0 * self.n_rows * self.n_outputs, 0, self.n_threads)
        self.training_loss = self.held_out_loss = 0
        for block in range(self.n_blocks):
            self.training_loss += self.sums[2 * block]
            self.held_out_loss += self.sums[2 * block + 1]
        return 0

    cdef double curvature(self) except? -1:
        """Return the second derivative of the training loss along the moves."""
        cdef Py_ssize_t block
        cdef double total = 0
        self.is_moving = False
        self.run(self.n_blocks, 1.0 * self.n_rows * self.n_outputs, 0, self.n_threads)
        for block in range(self.n_blocks):
            total += self.sums[block]
        return total

    cdef int run_task(self, Py_ssize_t block, char* scratch) noexcept nogil:
        cdef Py_ssize_t start = block * SOFTMAX_CELLS
        cdef Py_ssize_t count = min(self.n_rows * FOLDS - start, SOFTMAX_CELLS)
        if self.is_moving:
            self.move_block(start, count)
            self.score_block(start, count, self.sums + 2 * block)
        else:
            self.sums[block] = self.bend(start, count)
        return 0

    cdef void move_block(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """Move the scores, and leave every class's in ``shares``."""
        cdef Py_ssize_t i, k, size = self.n_rows * FOLDS
        cdef float* scores = <float*>cnp.PyArray_DATA(self.scores) + start
        cdef float* shares = self.shares + start
        cdef const float* moves = self.moves + start
        cdef float last[SOFTMAX_CELLS]
        cdef float score, length = self.length, of_last = self.of_last
        memset(last, 0, sizeof(last))
        for k in range(self.n_outputs):
            for i in range(k * size, k * size + count):
                scores[i] = shares[i] = score = scores[i] + length * moves[i]
                last[i - k * size] += of_last * score
        memcpy(shares + self.n_outputs * size, last, count * sizeof(float))

    cdef void score_block(
        self, Py_ssize_t start, Py_ssize_t count, double* sums
    ) noexcept nogil:
        cdef Py_ssize_t i, k, size = self.n_rows * FOLDS
        cdef float highest[SOFTMAX_CELLS]
        cdef float total[SOFTMAX_CELLS]
        cdef float losses[SOFTMAX_CELLS]
        cdef float last[SOFTMAX_CELLS]
        cdef const float* codes = self.codes + start
        cdef const float* training = self.training + start
        # Scores that are further apart would give subnormal numbers, which are slow.
        cdef float x, code = 0, far = -30, zero = 0, one = 1, of_last = self.of_last
        cdef float* shares = self.shares + start
        cdef float* slopes
        for i in range(count):
            highest[i], total[i], losses[i] = shares[i], 0, 0
        for k in range(1, self.n_outputs + 1):
            for i in range(count):
                highest[i] = max(highest[i], shares[k * size + i])
        for k in range(self.n_outputs + 1):
            shares, code = self.shares + k * size + start, k
            for i in range(count):
                x = max(far, shares[i] - highest[i])
                losses[i] -= x if codes[i] == code else zero
                shares[i] = x = float_exp(x)
                total[i] += x
        for i in range(count):  # ``shares`` is now the last class's
            losses[i] += float_log(total[i])
            total[i] = one / total[i]
            shares[i] *= total[i]
            last[i] = of_last * (shares[i] - (one if codes[i] == code else zero))
        for k in range(self.n_outputs):
            shares, code = self.shares + k * size + start, k
            slopes = self.slopes + k * size + start
            for i in range(count):
                shares[i] = x = shares[i] * total[i]
                x -= one if codes[i] == code else zero
                slopes[i] = (x + last[i]) * training[i]
        sums[0] = dot_floats(losses, training, count)
        sums[1] = dot_floats(losses, self.held + start, count)

    cdef float bend(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """Return the weighted sum of each row's variance of moves over its classes."""
        cdef Py_ssize_t i, k, size = self.n_rows * FOLDS
        cdef float last[SOFTMAX_CELLS]
        cdef float mean[SOFTMAX_CELLS]
        cdef float square[SOFTMAX_CELLS]
        cdef const float* moves
        cdef const float* shares
        cdef float x, of_last = self.of_last
        for i in range(count):
            last[i] = mean[i] = square[i] = 0
        for k in range(self.n_outputs + 1):
            moves = self.moves + k * size + start if k < self.n_outputs else &last[0]
            shares = self.shares + k * size + start
            for i in range(count):
                x = moves[i]
                mean[i] += shares[i] * x
                square[i] += shares[i] * x * x
            for i in range(count):
                last[i] += of_last * moves[i]
        for i in range(count):
            square[i] -= mean[i] * mean[i]
        return dot_floats(square, self.training + start, count)
