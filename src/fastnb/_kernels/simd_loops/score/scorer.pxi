# A fitted model as the kernels see it, and the job that runs it over blocks of rows.

cdef enum:
    # A job has room for this many terms without an allocation.
    FEW_TERMS = 8
    TASK_NANOSECONDS = 200_000


cdef enum Output:
    TO_LABELS
    TO_PROBA
    TO_LOG_PROBA
    TO_JOINT
    TO_ONE_LABEL
    TO_ONE_PROBA


LABELS, PROBA, LOG_PROBA, JOINT, ONE_LABEL, ONE_PROBA = range(6)


@cython.final
cdef class Scorer:
    """Turns ``bias`` plus the ``terms`` into predictions. Threads may share one.

    A row that the terms rule out for every class is scored by ``log_prior`` alone.
    Scores are divided by ``temperature`` once the best is known, so no label changes.
    With ``single``, they are float32 for input that float32 holds exactly.
    """

    cdef readonly tuple terms
    cdef readonly cnp.ndarray classes, bias, log_prior
    cdef readonly double temperature
    cdef tuple labels
    cdef dict by_label  # a template: copying it is quicker than growing a dict
    cdef Py_ssize_t n_classes
    cdef bint rules_out, single

    def __cinit__(
        self, classes, bias, terms, log_prior, double temperature=1, bint single=False
    ):
        self.temperature, self.single = temperature, single
        self.classes = np.array(classes, object if classes.dtype.hasobject else None)
        self.n_classes = len(self.classes)
        self.terms = tuple(terms)
        if self.classes.ndim != 1 or self.n_classes == 0:
            raise ValueError("A scorer needs a vector of classes.")
        self.bias = checked_vector(bias, cnp.NPY_FLOAT64, self.n_classes)
        self.log_prior = checked_vector(log_prior, cnp.NPY_FLOAT64, self.n_classes)
        # Dates stay NumPy's, since Python's cannot hold every one.
        self.labels = tuple(
            self.classes if self.classes.descr.kind in b"Mm" else self.classes.tolist()
        )
        self.by_label = dict.fromkeys(self.labels)
        for term in self.terms:
            if (<Term?>term) is None or (<Term>term).n_classes != self.n_classes:
                raise ValueError("Every term must score every class.")
            self.rules_out |= (<Term>term).rules_out

    def run(self, views, int output, n_threads):
        """Score one view with every term, or a tuple of views with one term each.

        ``ONE_LABEL`` and ``ONE_PROBA`` take one row, and return a label and a dict.
        """
        cdef Scoring job = Scoring.__new__(Scoring)
        terms = self.terms
        if type(views) is Scattered:
            terms, views = score_scattered(views, terms)
        job.prepare(self, terms, views)
        job.output = <Output>output
        cdef Py_ssize_t k
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = job.n_rows, self.n_classes
        if output == TO_LABELS:
            return job.predict_labels(self.classes, n_threads)
        if output >= TO_ONE_LABEL and job.n_rows != 1:
            raise ValueError(f"Expected one row, got {job.n_rows}.")
        if output == TO_ONE_LABEL:
            job.score(n_threads)
            return self.labels[job.winner]
        if self.single and output != TO_ONE_PROBA:
            job.single = fits_float32((<Rows?>views).dtype)
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(
            2, shape, cnp.NPY_FLOAT32 if job.single else cnp.NPY_FLOAT64, 0
        )
        job.out, job.out_bytes = cnp.PyArray_BYTES(out), out.strides[0]
        job.score(n_threads)
        if output == TO_ONE_PROBA:
            shares = self.by_label.copy()
            for k in range(self.n_classes):
                shares[self.labels[k]] = doubles(out)[k]
            return shares
        return out


cdef inline bint fits_float32(cnp.dtype dtype) noexcept:
    return dtype.itemsize <= (4 if dtype.kind == c"f" else 2)


cdef struct Summand:
    # Borrowed from the scorer and from the caller's views, which outlive the job.
    PyObject* term
    PyObject* view
    Reading how


@cython.final
@cython.no_gc
cdef class Scoring(Job):
    cdef Scorer scorer
    cdef Summand few[FEW_TERMS]
    cdef bytearray many
    cdef Summand* summands
    cdef const double* bias
    cdef const double* log_prior
    cdef const char* classes
    cdef Py_ssize_t n_terms, n_rows, n_classes, block_rows, task_rows
    cdef double nanoseconds
    cdef Output output
    cdef bint single, fractions
    cdef char* out
    cdef Py_ssize_t out_bytes  # for a row
    cdef Py_ssize_t winner

    cdef int prepare(self, Scorer scorer, tuple terms, views) except -1:
        cdef bint shared = type(views) is not tuple
        if not shared and len(views) < max(len(terms), 1):
            raise ValueError("Each term needs a view.")
        cdef Rows rows = views if shared else views[0]
        cdef Py_ssize_t t, widest = 0
        cdef bint by_column = False
        cdef Term term
        self.scorer = scorer
        self.n_terms, self.n_classes = len(terms), scorer.n_classes
        self.bias, self.log_prior = doubles(scorer.bias), doubles(scorer.log_prior)
        if rows is None:
            raise TypeError("A scorer needs a view.")
        self.n_rows = rows.n_rows
        self.summands = self.few
        if self.n_terms > FEW_TERMS:
            self.many = bytearray(self.n_terms * sizeof(Summand))
            self.summands = <Summand*><char*>self.many
        for t, term in enumerate(terms):
            rows = views if shared else views[t]
            if (
                rows is None
                or rows.n_rows != self.n_rows
                or rows.n_columns != term.n_columns
            ):
                raise ValueError("A view does not have the shape that its term needs.")
            self.summands[t] = Summand(
                <PyObject*>term, <PyObject*>rows, term.reading_for(rows)
            )
            self.nanoseconds += rows.n_values * (
                (1.0 if rows.sparse else 0.2) + 0.04 * self.n_classes
            )
            widest = max(widest, 0 if rows.sparse else rows.n_columns)
            by_column |= rows.column_major and rows.n_columns > 8 or term.long_blocks
        self.nanoseconds += self.n_rows * (1 + 0.5 * self.n_classes)
        self.plan(widest, by_column)
        return 0

    cdef void plan(self, Py_ssize_t n_columns, bint by_column) noexcept:
        """Choose the rows of a block and of a task, from the data's shape alone.

        ``n_columns`` counts those of the widest dense view.
        """
        cdef Py_ssize_t rows = MOST_BLOCK_ROWS, row_bytes = self.n_classes * 8
        if self.n_rows <= LANES:
            self.block_rows = self.task_rows = LANES
            return
        # Long blocks suit narrow or column-major input. Short ones keep the scores in
        # the L1 cache, but a dense block needs rows enough to fill a panel.
        cdef Py_ssize_t room = SLICE_BYTES // 2 if by_column else 16 << 10
        while rows > (32 if n_columns else 16) and (
            (rows * n_columns > TILE_CELLS // 2 and not by_column)
            or rows * row_bytes > room
            or rows * 4 > self.n_rows
        ):
            rows //= 2
        if n_columns * row_bytes > HUGE_TABLE_BYTES:
            rows = max(rows, min(128, round_up(ceil_divide(self.n_rows, 2), 16)))
        while rows > MOST_LANES and rows * row_bytes > 4 * SLICE_BYTES:
            rows = round_up(rows // 2, MOST_LANES)
        self.block_rows = min(rows, round_up(self.n_rows, LANES))
        cdef double per_task = min(<double>TASK_NANOSECONDS, self.nanoseconds / 16)
        self.task_rows = self.block_rows * <Py_ssize_t>(
            1 + per_task * self.n_rows / (self.nanoseconds + 1) / self.block_rows
        )

    cdef Py_ssize_t scratch_for(self, Py_ssize_t stride) noexcept:
        cdef Py_ssize_t t, most = 0
        cdef Summand each
        for t in range(self.n_terms):
            each = self.summands[t]
            most = max(
                most,
                (<Term>each.term).scratch_for(<Rows>each.view, stride)
                + (<Rows>each.view).scratch_for(&each.how),
            )
        return most

    cdef int score(self, n_threads) except -1:
        cdef Py_ssize_t last_rows = round_up(self.n_rows % self.block_rows, LANES)
        cdef Py_ssize_t scratch = self.scratch_for(self.block_rows)
        if 0 < last_rows < self.block_rows:  # fewer rows, but perhaps wider tiles
            scratch = max(scratch, self.scratch_for(last_rows))
        cdef int problems = self.run(
            ceil_divide(self.n_rows, self.task_rows),
            self.nanoseconds,
            self.n_classes * self.block_rows * sizeof(double) + scratch,
            n_threads,
        )
        if problems or self.fractions:
            report(problems or FRACTION)
        return 0

    cdef cnp.ndarray predict_labels(self, cnp.ndarray classes, n_threads):
        cdef cnp.npy_intp i, n_rows = self.n_rows
        cdef cnp.ndarray labels = new_vector(classes.descr, n_rows)
        self.classes = cnp.PyArray_BYTES(classes)
        self.out_bytes = cnp.PyArray_ITEMSIZE(classes)
        self.out = cnp.PyArray_BYTES(labels)
        try:
            self.score(n_threads)
        finally:
            if classes.descr.type_num == cnp.NPY_OBJECT:  # copied as bare pointers
                for i in range(n_rows):
                    Py_XINCREF((<PyObject**>self.out)[i])
        return labels

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t stop = min((task + 1) * self.task_rows, self.n_rows)
        cdef Block block = Block(task * self.task_rows, 0, self.block_rows, NULL)
        cdef int problems = 0
        block.scores = <double*>scratch
        scratch += self.n_classes * self.block_rows * sizeof(double)
        while block.row < stop and not problems:
            block.n_rows = min(self.block_rows, stop - block.row)
            block.stride = round_up(block.n_rows, LANES)
            if self.out_bytes * block.n_rows <= 4096:
                # Writes that miss the cache would stall the next block.
                prefetch_range(
                    self.out + block.row * self.out_bytes, self.out_bytes * block.n_rows
                )
            problems = self.add_terms(block, False, scratch)
            problems = problems or self.finish(block, scratch)
            block.row += block.n_rows
        return problems

    cdef int add_terms(self, Block block, bint wary, char* scratch) noexcept nogil:
        cdef Py_ssize_t t, k, i
        cdef Summand each
        cdef vec bias
        cdef int problems = 0
        for k in range(self.n_classes):
            bias = splat(self.bias[k])
            for i in range(block.stride // LANES):
                store(block.scores + k * block.stride + i * LANES, bias)
        for t in range(self.n_terms):
            each = self.summands[t]
            if (<Term>each.term).spreads_errors and not wary:
                each.how.checks &= ~(MISSING | INFINITE)
            problems |= (<Term>each.term).add(
                <Rows>each.view, &each.how, block, scratch
            )
        if problems & FRACTION:
            self.fractions = True
        return problems & ~FRACTION

    cdef int finish(self, Block block, char* scratch) noexcept nogil:
        cdef Best best
        cdef double sharpness
        cdef Py_ssize_t i, k
        cdef int problems
        if not find_best(block, self.n_classes, &best):  # rescore with every check on
            problems = self.add_terms(block, True, scratch)
            if problems:
                return problems
            for i in range(block.n_rows):
                if isfinite(best.scores[i]):
                    continue
                if best.scores[i] != -INFINITY or not self.scorer.rules_out:
                    return OVERFLOW
                if self.output != TO_JOINT:
                    for k in range(self.n_classes):
                        block.scores[k * block.stride + i] = self.log_prior[k]
            find_best(block, self.n_classes, &best)
        if self.output == TO_LABELS:
            write_labels(block, &best, self.classes, self.out_bytes, self.out)
        elif self.output == TO_ONE_LABEL:
            self.winner = best.codes[0]
        else:
            sharpness = 1 / self.scorer.temperature
            if self.output != TO_JOINT:
                softmax(
                    block, self.n_classes, &best, sharpness, self.output == TO_LOG_PROBA
                )
            elif sharpness != 1:
                for i in range(self.n_classes * block.stride):
                    block.scores[i] *= sharpness
            write_scores(block, self.n_classes, self.single, self.out)
        return 0
