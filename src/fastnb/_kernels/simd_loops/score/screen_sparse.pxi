# The screen of a linear term for sparse rows: weights in 16 bits, by strips of classes.
#
# A weight is stored as its distance from the middle of its column's range. Two share a
# 32-bit word. The low one is read by shifting the word up. The high one is read with
# the low one as its fraction, which was allowed for when it was rounded.

cdef enum:
    STRIP_WORDS = STRIP_VECTORS // 2  # a vector of words gives two of scores
    MOST_STEPS = 32_766  # from the middle of a column
    CELLS_PER_TASK = 1 << 16


cdef inline void gather_words(
    int n_vectors,
    const uint32_t* strip,
    const int32_t* columns,
    const float* factors,
    Py_ssize_t count,
    const int32_t* later,
    const double* values,
    floats* sums,
) noexcept nogil:
    """Set ``sums`` to the total of the picked lines of a strip, times their factors."""
    # Short lines go two at a time, so that no addition waits for the one before.
    cdef int v, turn, turns = 2 if n_vectors <= 2 else 1
    cdef Py_ssize_t i, at, width = n_vectors * FLOATS
    for v in range(2 * n_vectors * turns):
        sums[v] = splat_float(0)
    for i in range(count // turns):
        if turns == 2:  # the input, at an even pace: a burst would hold up the table
            prefetch(later + 2 * i + 2 * SPAN_ENTRIES)
            prefetch(values + 2 * i + 2 * SPAN_ENTRIES)
        for turn in range(turns):
            at = i * turns + turn
            for v in range(ceil_divide(width * 4, CACHE_LINE)):
                prefetch(strip + later[at] * width + v * (CACHE_LINE // 4))
            add_words(
                n_vectors,
                strip + columns[at] * width,
                factors[at],
                sums + turn * 2 * n_vectors,
            )
    if turns == 2:
        if count % 2:
            at = count - 1
            add_words(n_vectors, strip + columns[at] * width, factors[at], sums)
        for v in range(2 * n_vectors):
            sums[v] = sums[v] + sums[2 * n_vectors + v]


cdef inline void add_words(
    int n_vectors, const uint32_t* line, float factor, floats* sums
) noexcept nogil:
    cdef int v
    for v in range(2 * n_vectors):
        sums[v] = sums[v] + splat_float(factor) * load_shifted(
            line + v // 2 * FLOATS, 0 if v % 2 else 16
        )


cdef inline double narrow_values(
    const double* values, Py_ssize_t count, float* out
) noexcept nogil:
    """Round to float32; return the sum of the magnitudes."""
    cdef vec total = splat(0)
    cdef double rest = 0
    cdef Py_ssize_t i
    for i in range(count // LANES):
        store_narrowed(out + i * LANES, load(values + i * LANES))
        total = total + magnitude(load(values + i * LANES))
    for i in range(count - count % LANES, count):
        out[i] = <float>values[i]
        rest += fabs(values[i])
    return sum_lanes(total) + rest


@cython.final
cdef class SparseScreen(Screen):
    cdef cnp.ndarray array
    # Strip after strip, each with a line for every column. The last may be narrower.
    cdef uint32_t* words
    cdef Py_ssize_t n_columns, n_vectors
    # What one step is worth, and the largest weight before and after centring.
    cdef double step, largest, widest

    cdef inline Py_ssize_t room(self, Rows rows) noexcept nogil:
        """One strip needs one pass, so its rows are read in place."""
        return batch_room(rows) if self.n_vectors > STRIP_WORDS else 0

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t n_rows) noexcept nogil:
        return batch_room(rows) * 4 + batch_bytes(self.room(rows))

    cdef bint score(
        self, Rows rows, Reading how, Rough rough, char* scratch
    ) noexcept nogil:
        cdef float* factors = <float*>scratch
        cdef Py_ssize_t first, left, stop = rough.row + rough.n_rows
        cdef Batch batch
        start_batches(
            &batch, rough.row, self.room(rows), scratch + batch_room(rows) * 4
        )
        scratch += self.scratch_for(rows, rough.n_rows)
        if isnan(how.threshold):
            how.checks = 0
        while batch.row + batch.n_rows < stop:
            if read_batch(&batch, rows, stop, &how, scratch):
                return False
            if batch.entries.count > batch_room(rows):
                return False
            self.narrow(&batch, factors, rough.slack + batch.row - rough.row)
            first = 0
            while first < self.n_vectors:
                left = self.n_vectors - first
                if left >= STRIP_WORDS:
                    self.score_strip(STRIP_WORDS, first, &batch, factors, rough)
                elif left == 3:
                    self.score_strip(3, first, &batch, factors, rough)
                elif left == 2:
                    self.score_strip(2, first, &batch, factors, rough)
                else:
                    self.score_strip(1, first, &batch, factors, rough)
                first += STRIP_WORDS
        return True

    cdef void narrow(
        self, const Batch* batch, float* factors, double* slack
    ) noexcept nogil:
        """Write the batch's values as float32, and add each row's slack."""
        cdef Py_ssize_t i, start, count
        cdef double error
        for i in range(batch.n_rows):
            start, count = batch.starts[i], batch.starts[i + 1] - batch.starts[i]
            # Beside the sum, rounding meets the value, the word, their product, the
            # step, and the product with that.
            error = (count + 5 + SPARE_ROUNDINGS) * ROUNDING * self.widest
            error += self.step / 2 + EXACT_ERROR * self.largest
            slack[i] += error * narrow_values(
                batch.entries.values + start, count, factors + start
            )

    cdef inline void score_strip(
        self,
        int n_vectors,
        Py_ssize_t first,
        const Batch* batch,
        const float* factors,
        Rough rough,
    ) noexcept nogil:
        cdef const uint32_t* strip = self.words + first * FLOATS * self.n_columns
        cdef const int32_t* columns = batch.entries.columns
        cdef const int32_t* later = batch.later if batch.later else columns
        cdef float* scores = rough.scores + (batch.row - rough.row) * rough.pitch
        cdef floats unit = splat_float(<float>(self.step / 65536))
        cdef floats sums[STRIP_VECTORS]
        cdef Py_ssize_t i, start, count, code
        cdef int v
        for i in range(batch.n_rows):
            start, count = batch.starts[i], batch.starts[i + 1] - batch.starts[i]
            if n_vectors > 2 and not batch.room:
                prefetch_input(later + start, batch.entries.values + start, count)
            gather_words(
                n_vectors,
                strip,
                columns + start,
                factors + start,
                count,
                later + start,
                batch.entries.values + start,
                sums,
            )
            for v in range(2 * n_vectors):
                code = (2 * first + v) * FLOATS
                if code < rough.pitch:
                    store_floats(scores + i * rough.pitch + code, sums[v] * unit)


@cython.final
cdef class Quantising(Job):
    """Builds a sparse screen: one pass finds the columns' ranges, and one rounds."""

    cdef LinearTerm term
    cdef SparseScreen screen
    cdef double* lowest
    cdef double* highest
    cdef Py_ssize_t task_columns

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t j, start = task * self.task_columns
        for j in range(start, min(start + self.task_columns, self.term.n_columns)):
            if self.screen.words:
                self.round_column(j, <double*>scratch)
            else:
                self.measure_column(j)
        return 0

    cdef void measure_column(self, Py_ssize_t j) noexcept nogil:
        cdef const double* weights = self.term.table + j * self.term.width
        cdef const double* offsets = self.term.offsets
        cdef Py_ssize_t v, at, n_classes = self.term.n_classes
        cdef vec weight, high = splat(-INFINITY), less_low = high, poison = splat(0)
        for v in range(ceil_divide(n_classes, LANES)):
            at = min(v * LANES, n_classes - LANES)  # the last vector may overlap
            weight = load(weights + at) - load(offsets + at)
            high, less_low = greater(weight, high), greater(-weight, less_low)
            poison = poison + (weight - weight)
        cdef double highest = -INFINITY, lowest = INFINITY
        for v in range(LANES):
            highest = max(highest, lane(high, v))
            lowest = min(lowest, -lane(less_low, v))
        self.lowest[j], self.highest[j] = lowest, highest + sum_lanes(poison)

    cdef void round_column(self, Py_ssize_t j, double* steps) noexcept nogil:
        cdef const double* weights = self.term.table + j * self.term.width
        cdef const double* offsets = self.term.offsets
        cdef Py_ssize_t k, v, first, width, n_vectors = self.screen.n_vectors
        cdef vec middle = splat((self.lowest[j] + self.highest[j]) / 2), low, high
        cdef vec scale = splat(1 / self.screen.step), most = splat(MOST_STEPS)
        cdef int32_t* words
        memset(steps + (n_vectors - 1) * 2 * FLOATS, 0, 2 * FLOATS * 8)
        for v in range(self.term.width // LANES):
            k = v * LANES
            low = (load(weights + k) - load(offsets + k) - middle) * scale
            # Only the lanes beyond the last class can be out of range.
            store(steps + k, if_greater(most + splat(1), magnitude(low), low, most))
        for v in range(n_vectors):
            first = v - v % STRIP_WORDS
            width = min(<Py_ssize_t>STRIP_WORDS, n_vectors - first)
            words = <int32_t*>self.screen.words + FLOATS * (
                first * self.term.n_columns + j * width + v - first
            )
            for k in range(FLOATS // LANES):
                low = nearest(load(steps + 2 * v * FLOATS + k * LANES))
                low = if_greater(splat(0), low, low + splat(65536), low)
                high = load(steps + (2 * v + 1) * FLOATS + k * LANES)
                high = nearest(high - low * splat(1.0 / 65536))
                store_truncated(words + k * LANES, high * splat(65536) + low, 0)


cdef inline vec nearest(vec x) noexcept nogil:
    """Round numbers below 2**51 to whole ones."""
    return (x + splat(6755399441055744.0)) - splat(6755399441055744.0)


cdef SparseScreen sparse_screen(LinearTerm term, n_threads):
    """Return the term's screen, or None if its weights are too large for one."""
    cdef SparseScreen screen = SparseScreen.__new__(SparseScreen)
    screen.n_columns, screen.rescoring_cost = term.n_columns, 2
    screen.n_vectors = ceil_divide(term.n_classes, 2 * FLOATS)
    cdef Quantising job = Quantising.__new__(Quantising)
    cdef cnp.ndarray lowest = np.empty(term.n_columns), highest = np.empty_like(lowest)
    job.term, job.screen = term, screen
    job.lowest, job.highest = doubles(lowest), doubles(highest)
    job.task_columns = ceil_divide(CELLS_PER_TASK, term.width)
    cdef Py_ssize_t n_tasks = ceil_divide(term.n_columns, job.task_columns)
    cdef double nanoseconds = 0.5 * term.n_columns * term.width
    job.run(n_tasks, nanoseconds, 0, n_threads)
    screen.largest = np.maximum(highest.max(), -lowest.min())
    if not screen.largest <= LARGEST_WEIGHT:
        return None
    # The least step exceeds the rounding of a column's middle, and keeps the slack of a
    # value that would overflow above MOST_SLACK.
    cdef double least = 1e-15 * screen.largest + 1e-17
    screen.step = max(<double>(highest - lowest).max() / 2 / MOST_STEPS, least)
    screen.widest = screen.step * (MOST_STEPS + 2)
    screen.array = aligned_words(term.n_columns * screen.n_vectors * FLOATS, np.uint32)
    screen.words = <uint32_t*>cnp.PyArray_DATA(screen.array)
    job.run(n_tasks, 2 * nanoseconds, screen.n_vectors * 2 * FLOATS * 8, n_threads)
    return screen
