# Logistic regression on tables, with a Gaussian-process prior on each, by conjugate
# gradients that the prior's covariance preconditions.

cdef enum:
    GATHERED_ROWS = 2 * PATCH_ROWS
    N_DOTS = 3
    MOST_HALVINGS = 8


cdef enum Stage:
    PACKING
    WEIGHING
    SLOPING
    TURNING
    GATHERING
    FINISHING


@cython.final
cdef class Lattice(Job):
    """Tables whose cells add to the scores of a ``Softmax``.

    Each axis has its ``rows``' levels, and ``shapes``: for each level, its correlation
    with the one before, its place on a straight line, and its share of the rows. Each
    of the ``terms`` names two axes, or -1 for none. One thread at a time may use it.
    """

    cdef Softmax softmax
    cdef list arrays
    # The last patch only says where the cells end.
    cdef Patch* patches
    cdef readonly Py_ssize_t n_terms, n_cells
    cdef Py_ssize_t n_rows, n_parts, n_strips, lanes, longest, largest_part
    cdef Stage stage
    # By strip and row, the softmax's slopes.
    cdef float* packed
    # By strip and cell. The tables are the covariance times ``dual``, which makes the
    # penalty cheap; ``step`` is that for ``dual_step``, and ``smoothed`` for ``slope``.
    cdef float* dual
    cdef float* kept
    cdef float* step
    cdef float* dual_step
    cdef float* slope
    cdef float* smoothed
    # By term, its variance in each lane.
    cdef float* variances
    cdef double* results
    cdef double* dots
    cdef double size
    cdef float ridge, carried

    def __cinit__(self, Softmax softmax not None, list rows, list shapes, terms):
        cdef cnp.ndarray pairs = cnp.PyArray_FROMANY(
            terms, cnp.NPY_INT64, 2, 2, cnp.NPY_ARRAY_IN_ARRAY
        )
        if len(rows) != len(shapes) or pairs.shape[1] != 2:
            raise ValueError("The levels, axes and terms do not fit each other.")
        self.softmax, self.n_rows, self.arrays = softmax, softmax.n_rows, []
        cdef Py_ssize_t j, n_axes = len(rows), n_models = softmax.n_outputs * FOLDS
        self.lanes = LANES if n_models <= LANES else FLOATS
        self.n_strips = ceil_divide(n_models, self.lanes)
        cdef Side* sides = <Side*>self.zeros((n_axes + 1) * sizeof(Side))
        sides[0] = Side(<uint16_t*>self.zeros(2 * self.n_rows), NULL, 1)
        for j in range(n_axes):
            sides[j + 1] = self.side(rows[j], shapes[j])
        self.n_terms = pairs.shape[0]
        self.n_parts = ceil_divide(self.n_terms, TOGETHER)
        self.lay_out(sides + 1, n_axes, <int64_t*>cnp.PyArray_DATA(pairs))
        self.packed = <float*>self.zeros(4 * self.n_strips * self.lanes * self.n_rows)

    cdef void* zeros(self, Py_ssize_t n_bytes) except NULL:
        """Return memory that starts on a cache line."""
        cdef cnp.npy_intp size = n_bytes + CACHE_LINE
        cdef cnp.ndarray array = cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, 0)
        cdef char* start = cnp.PyArray_BYTES(array)
        self.arrays.append(array)
        return start + -<size_t>start % CACHE_LINE

    cdef Side side(self, rows, shapes) except *:
        cdef cnp.ndarray own = checked_vector(rows, cnp.NPY_UINT16, self.n_rows)
        cdef cnp.ndarray lines = cnp.PyArray_FROMANY(
            shapes, cnp.NPY_FLOAT32, 2, 2, cnp.NPY_ARRAY_IN_ARRAY
        )
        cdef const uint16_t* levels = <uint16_t*>cnp.PyArray_DATA(own)
        cdef Py_ssize_t i, size = lines.shape[0]
        cdef uint16_t highest = 0
        for i in range(self.n_rows):
            highest = max(highest, levels[i])
        if highest >= size or lines.shape[1] != 3:
            raise ValueError("The levels, axes and terms do not fit each other.")
        cdef Rung* rungs = <Rung*>self.zeros(size * sizeof(Rung))
        set_rungs(rungs, floats_of(lines), size - 1)
        self.arrays.append(own)
        self.longest = max(self.longest, size)
        return Side(levels, rungs, size)

    cdef int lay_out(
        self, const Side* sides, Py_ssize_t n_axes, const int64_t* terms
    ) except -1:
        cdef Py_ssize_t t, down, across, size
        self.patches = <Patch*>self.zeros((self.n_terms + 1) * sizeof(Patch))
        for t in range(self.n_terms):
            down, across = terms[2 * t], terms[2 * t + 1]
            if not (-1 <= down < n_axes and -1 <= across < n_axes):
                raise ValueError("The levels, axes and terms do not fit each other.")
            size = sides[down].size * sides[across].size
            if size >= 1 << 16:
                raise ValueError("A table's cells must be numbered in 16 bits.")
            self.patches[t] = Patch(sides[down], sides[across], self.n_cells)
            self.n_cells += size
            size = self.n_cells - self.patches[t - t % TOGETHER].start
            self.largest_part = max(self.largest_part, size)
        self.patches[self.n_terms].start = self.n_cells
        return 0

    def strengths(self):
        """Return, by term and fold, how steeply the loss falls along its best table."""
        cdef cnp.ndarray found = np.zeros((self.n_terms, FOLDS))
        self.results = doubles(found)
        self.launch(PACKING, self.n_strips, self.n_rows)
        self.launch(WEIGHING, self.n_parts, self.cost_of_slopes())
        return np.maximum(found, 0)

    def begin(self, variances, double ridge):
        """Start a descent from tables of zeros. ``variances`` are by term and fold."""
        cdef cnp.ndarray given = checked_matrix(variances)
        if given.shape[0] != self.n_terms or given.shape[1] != FOLDS:
            raise ValueError("Expected a variance for each term and fold.")
        cdef Py_ssize_t t, i, size = self.n_strips * self.lanes * self.n_cells
        cdef float* cells = <float*>self.zeros(6 * size * sizeof(float))
        self.variances = <float*>self.zeros(self.n_terms * CACHE_LINE)
        self.dots = <double*>self.zeros(self.n_strips * self.n_parts * N_DOTS * 8)
        for t in range(self.n_terms):
            for i in range(2 * MOST_LANES):
                self.variances[t * 2 * MOST_LANES + i] = <float>(
                    doubles(given)[t * FOLDS + i % FOLDS]
                )
        self.dual, self.kept, self.step = cells, cells + size, cells + 2 * size
        self.dual_step, self.slope = cells + 3 * size, cells + 4 * size
        self.smoothed = cells + 5 * size
        self.ridge, self.size = <float>ridge, INFINITY

    def advance(self):
        """Take one step, and say whether the penalised loss fell."""
        cdef Py_ssize_t i, n_tasks = self.n_descending()
        self.launch(PACKING, self.n_strips, self.n_rows)
        self.launch(SLOPING, n_tasks, self.cost_of_slopes())
        cdef double before = self.size
        self.size = self.total(0)
        if not self.size > 1e-9:
            return False
        # Polak and Ribiere's rule.
        self.carried = <float>max((self.size - self.total(1)) / before, 0)
        self.launch(TURNING, n_tasks, 2 * self.n_cells)
        n_tasks = ceil_divide(self.n_rows, GATHERED_ROWS) * self.n_strips
        self.launch(GATHERING, n_tasks, 0.3 * self.n_rows * self.n_terms)
        cdef float length = <float>self.search_line()
        for i in range(self.n_strips * self.lanes * self.n_cells):
            self.dual[i] += length * self.dual_step[i]
        return length != 0

    cdef double search_line(self) except? -1:
        """Take Newton's step along the moves, halved until the penalised loss falls."""
        cdef double linear = self.ridge * self.total(1)
        cdef double square = self.ridge * self.total(2)
        cdef double bend = max(self.softmax.curvature() + square, 1e-30)
        cdef double before = self.softmax.training_loss, penalty, taken = 0
        cdef double length = -self.total(0) / bend
        for _ in range(MOST_HALVINGS):
            self.softmax.move(length - taken)
            taken, penalty = length, length * (linear + length * square / 2)
            if self.softmax.training_loss + penalty < before:
                return length
            length /= 2
        return 0

    def keep(self):
        """Remember the tables as they are now."""
        self.n_descending()
        memcpy(self.kept, self.dual, 4 * self.n_strips * self.lanes * self.n_cells)

    def tables(self):
        """Return the tables that were kept, as (outputs, cells, folds)."""
        cdef Py_ssize_t n_tasks = self.n_descending()
        found = np.empty((self.softmax.n_outputs, self.n_cells, FOLDS), np.float32)
        self.results = <double*>cnp.PyArray_DATA(found)
        self.launch(FINISHING, n_tasks, 5 * self.n_cells)
        return found

    cdef Py_ssize_t n_descending(self) except -1:
        if self.dual == NULL:
            raise ValueError("No descent has begun.")
        return self.n_parts * self.n_strips

    cdef double cost_of_slopes(self) noexcept:
        return 0.5 * self.n_rows * self.n_terms + 6.0 * self.n_cells

    cdef int launch(self, Stage stage, Py_ssize_t n_tasks, double a_strip) except -1:
        cdef Py_ssize_t cells = max(self.longest + 2 * self.largest_part, GATHERED_ROWS)
        self.stage = stage
        return self.run(
            n_tasks,
            a_strip * self.n_strips,
            cells * self.lanes * sizeof(float),
            self.softmax.n_threads,
        )

    cdef double total(self, Py_ssize_t dot) noexcept:
        cdef Py_ssize_t task
        cdef double total = 0
        for task in range(self.n_parts * self.n_strips):
            total += self.dots[task * N_DOTS + dot]
        return total

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if self.lanes == FLOATS:
            run_stage[floats](self, task, <floats*>scratch)
        else:
            run_stage[half_floats](self, task, <half_floats*>scratch)
        return 0


cdef void run_stage(Lattice own, Py_ssize_t task, Strip* scratch) noexcept nogil:
    cdef Py_ssize_t n_rows = own.n_rows, n_outputs = own.softmax.n_outputs
    cdef Py_ssize_t strip = task % own.n_strips, part = task // own.n_strips
    cdef Py_ssize_t start = part * GATHERED_ROWS
    cdef Py_ssize_t count = min(n_rows - start, GATHERED_ROWS)
    cdef float* planes
    cdef Strip* cells
    if own.stage == PACKING:
        cells, planes = <Strip*>own.packed + strip * n_rows, own.softmax.slopes
        exchange_strip(True, cells, strip, planes, n_outputs, n_rows, n_rows)
    elif own.stage == GATHERING:
        cells = <Strip*>own.step + strip * own.n_cells
        memset(scratch, 0, count * sizeof(Strip))
        gather_rows(own.patches, own.n_terms, cells, scratch, start, start + count)
        planes = own.softmax.moves + start * FOLDS
        exchange_strip(False, scratch, strip, planes, n_outputs, n_rows, count)
    elif own.stage == WEIGHING:
        for strip in range(own.n_strips):
            weigh_part(own, task * TOGETHER, strip, scratch)
    else:
        descend_part(own, part * TOGETHER, strip, own.dots + task * N_DOTS, scratch)


cdef inline void weigh_part(
    Lattice own, Py_ssize_t first, Py_ssize_t strip, Strip* sums
) noexcept nogil:
    cdef const Patch* patches = own.patches + first
    cdef Py_ssize_t t, size, count = min(own.n_terms - first, TOGETHER)
    cdef Strip* smoothed = sums + own.largest_part
    cdef Strip* rows = <Strip*>own.packed + strip * own.n_rows
    memset(sums, 0, (patches[count].start - patches[0].start) * sizeof(Strip))
    scatter_rows(patches, count, sums, rows, own.n_rows)
    for t in range(count):
        size = patches[t + 1].start - patches[t].start
        smooth_patch(patches + t, sums, smoothed, smoothed + own.largest_part)
        sum_strip(
            dot_strips(sums, smoothed, size), own.results + (first + t) * FOLDS, strip
        )
        sums += size


cdef inline void descend_part(
    Lattice own, Py_ssize_t first, Py_ssize_t strip, double* dots, Strip* scratch
) noexcept nogil:
    """Do a stage of the descent for the cells of the terms that go together."""
    cdef const Patch* patches = own.patches + first
    cdef Py_ssize_t i, count = min(own.n_terms - first, TOGETHER)
    cdef Py_ssize_t size = patches[count].start - patches[0].start
    cdef Py_ssize_t at = strip * own.n_cells + patches[0].start
    cdef Strip* dual = <Strip*>own.dual + at
    cdef Strip* step = <Strip*>own.step + at
    cdef Strip* dual_step = <Strip*>own.dual_step + at
    cdef Strip* slope = <Strip*>own.slope + at
    cdef Strip* smoothed = <Strip*>own.smoothed + at
    cdef Strip* rows = <Strip*>own.packed + strip * own.n_rows
    cdef float ridge = own.ridge, carried = own.carried
    if own.stage == SLOPING:
        for i in range(size):
            slope[i] = ridge * dual[i]
        scatter_rows(patches, count, slope, rows, own.n_rows)
        dots[1] = sum_strip(dot_strips(slope, smoothed, size), NULL, 0)
        times_covariance(own, first, strip, slope, smoothed, scratch)
        dots[0] = sum_strip(dot_strips(slope, smoothed, size), NULL, 0)
    elif own.stage == TURNING:
        for i in range(size):
            step[i] = carried * step[i] - smoothed[i]
            dual_step[i] = carried * dual_step[i] - slope[i]
        dots[0] = sum_strip(dot_strips(slope, step, size), NULL, 0)
        dots[1] = sum_strip(dot_strips(dual, step, size), NULL, 0)
        dots[2] = sum_strip(dot_strips(dual_step, step, size), NULL, 0)
    else:
        dual = <Strip*>own.kept + at
        times_covariance(own, first, strip, dual, scratch, scratch + size)
        exchange_strip(
            False, scratch, strip, <float*>own.results + patches[0].start * FOLDS,
            own.softmax.n_outputs, own.n_cells, size,
        )


cdef inline void times_covariance(
    Lattice own,
    Py_ssize_t first,
    Py_ssize_t strip,
    Strip* source,
    Strip* target,
    Strip* spare,
) noexcept nogil:
    cdef Py_ssize_t t, i, size, fold = strip * own.lanes % FOLDS
    cdef Strip variance
    for t in range(first, min(first + TOGETHER, own.n_terms)):
        size = own.patches[t + 1].start - own.patches[t].start
        smooth_patch(own.patches + t, source, target, spare)
        memcpy(&variance, own.variances + t * 2 * MOST_LANES + fold, sizeof(Strip))
        for i in range(size):
            target[i] = target[i] * variance
        source += size
        target += size
