# Naive Bayes evidence for training rows, each as if it were new, for several alphas.

cdef enum:
    ALPHAS = 4
    # The cells whose logs are taken together, and the rows of a task.
    LOGGED_CELLS = 256
    LEFT_OUT_ROWS = 64

N_ALPHAS = ALPHAS


cdef struct Picked:
    # A sum that waits for its logs, the value of its word, and its class.
    float total
    float value
    int32_t code


@cython.final
cdef class LeavingOut(Job):
    """A row that is left out knows only the words that ``is_shared`` marks.

    ``total`` is the one total of the scaled classes. One thread at a time may ask.
    """

    cdef Cells cells
    cdef Memory memory
    cdef const int64_t* rows
    cdef const uint8_t* shared
    cdef const float* alphas
    cdef float* results
    cdef Py_ssize_t n_rows
    cdef double total

    def __cinit__(self, Cells cells not None, rows, double total, is_shared):
        rows = checked_indices(rows, cells.examples.n_rows)
        is_shared = checked_vector(is_shared, cnp.NPY_BOOL, cells.examples.n_columns)
        self.cells, self.memory, self.total = cells, Memory(), total
        self.rows, self.n_rows = <int64_t*>self.memory.keep(rows), len(rows)
        self.shared = <uint8_t*>self.memory.keep(is_shared)

    def evidence(self, alphas, n_threads):
        """Return it as (rows, classes, alphas), for ``N_ALPHAS`` of them."""
        cdef Py_ssize_t n_classes = self.cells.n_classes
        cdef Examples examples = self.cells.examples
        alphas = np.clip(alphas, 1e-30, 1e30).astype(np.float32)
        alphas = checked_vector(alphas, cnp.NPY_FLOAT32, ALPHAS)
        results = np.zeros((self.n_rows, n_classes, ALPHAS), np.float32)
        self.alphas, self.results = <float*>data(alphas), <float*>data(results)
        self.run(
            (self.n_rows + LEFT_OUT_ROWS - 1) // LEFT_OUT_ROWS,
            20.0 * self.n_rows * examples.n_values / max(examples.n_rows, 1),
            (n_classes + LOGGED_CELLS) * sizeof(Picked),
            n_threads,
        )
        return results

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t i, size = self.cells.n_classes * ALPHAS
        cdef Py_ssize_t stop = min((task + 1) * LEFT_OUT_ROWS, self.n_rows)
        for i in range(task * LEFT_OUT_ROWS, stop):
            self.cells.fetch(self.rows + i, self.n_rows - i)
            self.leave_out(self.rows[i], self.results + i * size, <Picked*>scratch)
        return 0

    cdef void leave_out(
        self, Py_ssize_t row, float* out, Picked* picked
    ) noexcept nogil:
        cdef Row own = self.cells.examples.row(row)
        cdef Py_ssize_t at, cell, n_picked = 0, code = self.cells.codes[row]
        cdef double part = self.cells.row_weights[row] * self.cells.scales[code]
        cdef double rest, mass = 0, total = self.total
        cdef Entry entry
        cdef Word word
        for at in range(own.count):
            mass += own.entries[at].value * part
        # The rest of the row's class is scaled up, unless that rest is only rounding.
        cdef double regain = total / (total - mass) if mass < 0.9999 * total else 0
        for at in range(own.count):
            entry = own.entries[at]
            if not self.shared[entry.column]:
                continue
            word = self.cells.words[entry.column]
            if n_picked + word.count > self.cells.n_classes + LOGGED_CELLS:
                add_logs(picked, n_picked, self.alphas, out)
                n_picked = 0
            for cell in range(word.count):
                picked[n_picked + cell] = Picked(
                    <float>self.cells.sums[word.start + cell],
                    entry.value,
                    self.cells.classes[word.start + cell],
                )
            cell = self.cells.cell_of(word, code)
            rest = max(self.cells.sums[cell] - entry.value * part, 0)
            picked[n_picked + cell - word.start].total = <float>(rest * regain)
            n_picked += word.count
        add_logs(picked, n_picked, self.alphas, out)


cdef void add_logs(
    const Picked* picked, Py_ssize_t count, const float* alphas, float* out
) noexcept nogil:
    """Add each value times log(1 + total / alpha) to its class's evidence."""
    cdef float logs[LOGGED_CELLS * ALPHAS]
    cdef float given[ALPHAS]
    cdef float base[ALPHAS]
    cdef float value
    cdef float* own
    cdef Py_ssize_t i, a, size
    for a in range(ALPHAS):
        given[a], base[a] = alphas[a], float_log(alphas[a])
    while count:
        size = min(count, <Py_ssize_t>LOGGED_CELLS)
        for i in range(size):
            for a in range(ALPHAS):
                logs[i * ALPHAS + a] = picked[i].total + given[a]
        for i in range(size * ALPHAS):
            logs[i] = float_log(logs[i])
        for i in range(size):
            own, value = out + picked[i].code * ALPHAS, picked[i].value
            for a in range(ALPHAS):
                own[a] += value * (logs[i * ALPHAS + a] - base[a])
        picked, count = picked + size, count - size
