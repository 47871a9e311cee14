# The job that runs a scorer over blocks of rows.

cdef enum:
    # A job has room for this many terms without an allocation.
    FEW_TERMS = 8
    TASK_NANOSECONDS = 200_000
    WORTH_SCREENING = 5_000  # in nanoseconds
    LONGEST_PAUSE = 64  # in blocks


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
    cdef Ranking top
    cdef bint in_strips
    cdef Screening screening
    # The rows screened at once, in whole blocks, and the room for their rough scores.
    cdef Py_ssize_t screen_rows, rough_bytes
    # Where screening settles too little, it pauses for ever longer. Threads share
    # these without a lock: a race changes only how some labels are found.
    cdef int pause, last_pause

    cdef int prepare(self, Scorer scorer, tuple terms, views) except -1:
        cdef bint shared = type(views) is not tuple
        if not shared and len(views) < max(len(terms), 1):
            raise ValueError("Each term needs a view.")
        cdef Rows rows = views if shared else views[0]
        cdef Py_ssize_t t, widest = 0
        cdef bint by_column = False, in_strips = False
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
            in_strips |= term.in_strips
        self.in_strips = in_strips and widest == 0 and self.n_rows > LANES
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
        # Each block reads the whole table, so a large table needs long ones.
        cdef Py_ssize_t half = round_up(ceil_divide(self.n_rows, 2), 16)
        if n_columns * row_bytes > HUGE_TABLE_BYTES:
            rows = max(rows, min(128, half))
        elif n_columns * row_bytes > 2 * SLICE_BYTES and self.n_classes > 16:
            rows = max(rows, min(64, half))
        while rows > MOST_LANES and rows * row_bytes > 4 * SLICE_BYTES:
            rows = round_up(rows // 2, MOST_LANES)
        self.block_rows = min(rows, round_up(self.n_rows, LANES))
        cdef double per_task = min(<double>TASK_NANOSECONDS, self.nanoseconds / 16)
        self.task_rows = self.block_rows * <Py_ssize_t>(
            1 + per_task * self.n_rows / (self.nanoseconds + 1) / self.block_rows
        )

    cdef Py_ssize_t long_block(
        self, Py_ssize_t most, Py_ssize_t row_bytes, Py_ssize_t step, n_threads
    ) except -1:
        """Return as many rows as fit and leave every thread an equal share.

        Only for sparse views, where no row's bits depend on its block.
        """
        cdef Py_ssize_t team = count_threads(n_threads)
        most = max(min(most, HUGE_TABLE_BYTES // row_bytes) // step, 1) * step
        cdef Py_ssize_t n_blocks = round_up(ceil_divide(self.n_rows, most), team)
        return round_up(ceil_divide(self.n_rows, n_blocks), step)

    cdef Py_ssize_t plan_screening(self, n_threads) except -1:
        """Screen if that pays; return the scratch that it needs."""
        cdef Screening screening = self.scorer.screening_for(
            self.summands, self.n_terms, n_threads
        )
        if screening is None:
            return 0
        self.screening, self.screen_rows = screening, self.block_rows
        if self.in_strips:
            self.task_rows = self.screen_rows = self.long_block(
                BATCH_ROWS, screening.pitch * 4, self.block_rows, n_threads
            )
        self.rough_bytes = round_up(screening.rough_bytes(self.screen_rows), CACHE_LINE)
        cdef Py_ssize_t t, most = self.scratch_for(LANES)
        cdef Summand each
        for t in range(self.n_terms):
            each = self.summands[t]
            most = max(
                most,
                (<Screen>screening.items[t]).scratch_for(
                    <Rows>each.view, self.screen_rows
                )
                + (<Rows>each.view).scratch_for(&each.how),
            )
        return most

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
        if self.in_strips:
            self.task_rows = self.block_rows = self.long_block(
                MOST_BLOCK_ROWS, self.n_classes * 8, MOST_LANES, n_threads
            )
        cdef Py_ssize_t last_rows = round_up(self.n_rows % self.block_rows, LANES)
        cdef Py_ssize_t scratch = self.scratch_for(self.block_rows)
        if 0 < last_rows < self.block_rows:  # fewer rows, but perhaps wider tiles
            scratch = max(scratch, self.scratch_for(last_rows))
        if self.scorer.costs is not None:
            scratch = max(scratch, self.n_classes * self.block_rows * 8)
        elif self.nanoseconds > WORTH_SCREENING and (
            self.output == TO_LABELS or self.output == TO_ONE_LABEL
        ):
            scratch = max(scratch, self.plan_screening(n_threads))
        cdef int problems = self.run(
            ceil_divide(self.n_rows, self.task_rows),
            self.nanoseconds,
            self.rough_bytes + self.n_classes * self.block_rows * 8 + scratch,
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

    cdef tuple predict_top(self, Py_ssize_t count, n_threads):
        if count < 1:
            raise ValueError("A ranking needs at least one class.")
        shape = self.n_rows, min(count, self.n_classes)
        cdef cnp.ndarray codes = np.empty(shape, np.intp), shares = np.empty(shape)
        self.output = TO_TOP
        self.top = Ranking(
            shape[1], <Py_ssize_t*>cnp.PyArray_DATA(codes), doubles(shares)
        )
        self.score(n_threads)
        return codes, shares

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t stop = min((task + 1) * self.task_rows, self.n_rows)
        cdef Block block = Block(task * self.task_rows, 0, self.block_rows, NULL)
        cdef Rough rough = Rough(block.row, 0, 0, NULL, NULL)
        cdef char* rough_memory = scratch
        cdef bint screened = False
        cdef int problems = 0
        block.scores = <double*>(scratch + self.rough_bytes)
        scratch = <char*>(block.scores + self.n_classes * self.block_rows)
        while block.row < stop and not problems:
            block.n_rows = min(self.block_rows, stop - block.row)
            block.stride = round_up(block.n_rows, LANES)
            if 0 < self.out_bytes * block.n_rows <= 4096:
                # Writes that miss the cache would stall the next block.
                prefetch_range(
                    self.out + block.row * self.out_bytes, self.out_bytes * block.n_rows
                )
            if self.screen_rows and block.row == rough.row + rough.n_rows:
                rough.row = block.row
                rough.n_rows = min(self.screen_rows, stop - block.row)
                screened = self.screen(&rough, rough_memory, scratch)
            if not (screened and self.settle(rough, block, scratch)):
                self.start_scores(block)
                problems = self.add_terms(block, False, scratch)
                problems = problems or self.finish(block, scratch)
            block.row += block.n_rows
        return problems

    cdef bint screen(self, Rough* rough, char* memory, char* scratch) noexcept nogil:
        if self.pause > 0:
            self.pause -= 1
            return False
        return self.screening.score(self.summands, rough, memory, scratch) or (
            self.back_off()
        )

    cdef bint back_off(self) noexcept nogil:
        self.pause = self.last_pause
        self.last_pause = min(2 * self.last_pause + 1, <int>LONGEST_PAUSE)
        return False

    cdef bint settle(self, Rough rough, Block block, char* scratch) noexcept nogil:
        """Write a block's labels from its rough scores, or return False."""
        cdef Py_ssize_t t, i, first = block.row - rough.row
        cdef Best best, rescored
        cdef Block alone = Block(0, 1, LANES, block.scores)
        cdef Summand each
        cdef Py_ssize_t doubts = self.screening.choose(
            rough, first, block.n_rows, best.codes
        )
        if doubts < 0 or (doubts - 1) * self.screening.rescoring_cost > block.n_rows:
            return self.back_off()
        for i in range(block.n_rows if doubts else 0):
            if best.codes[i] < self.n_classes:
                continue
            alone.row = block.row + i
            self.start_scores(alone)
            self.screening.rule_out(rough, first + i, alone)
            for t in range(self.n_terms):
                each = self.summands[t]
                if (<Term>each.term).rescore(
                    <Rows>each.view, &each.how, alone, scratch
                ):
                    return False
            rescored.codes[0] = 0  # or gcc, on one lane, warns that it may be unset
            find_best(alone, self.n_classes, &rescored)
            best.codes[i] = rescored.codes[0]
        if self.last_pause:
            self.last_pause //= 2
        self.write_winners(block, &best)
        return True

    cdef inline void start_scores(self, Block block) noexcept nogil:
        cdef Py_ssize_t k, i
        cdef vec bias
        for k in range(self.n_classes):
            bias = splat(self.bias[k])
            for i in range(block.stride // LANES):
                store(block.scores + k * block.stride + i * LANES, bias)

    cdef int add_terms(self, Block block, bint wary, char* scratch) noexcept nogil:
        cdef Py_ssize_t t
        cdef Summand each
        cdef int problems = 0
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

    cdef inline void write_winners(self, Block block, const Best* best) noexcept nogil:
        if self.output == TO_LABELS:
            write_labels(block, best, self.classes, self.out_bytes, self.out)
        else:
            self.winner = best.codes[0]

    cdef int finish(self, Block block, char* scratch) noexcept nogil:
        cdef Best best
        cdef double sharpness
        cdef Py_ssize_t i, k
        cdef int problems
        if not find_best(block, self.n_classes, &best):  # rescore with every check on
            self.start_scores(block)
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
        if self.output == TO_LABELS or self.output == TO_ONE_LABEL:
            if self.scorer.costs is not None:
                sharpness = 1 / self.scorer.temperature
                softmax(block, self.n_classes, &best, sharpness, False)
                self.scorer.costs.choose(block, self.log_prior, &best, <double*>scratch)
            self.write_winners(block, &best)
        elif self.output == TO_TOP:
            rank_classes(block, self.n_classes, self.top)
            softmax(block, self.n_classes, &best, 1 / self.scorer.temperature, False)
            write_ranked(block, self.top)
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
