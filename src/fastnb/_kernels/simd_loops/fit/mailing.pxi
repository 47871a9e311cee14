# Splits sparse rows by column, for when there are far more threads than classes.
#
# In each round, senders read a run of rows each, and mail every entry to the receiver
# that owns its column. Receivers then open their mail in the order of the rows, so each
# cell gets the additions that one thread would make.

cdef enum:
    POST_OFFICES = 64  # senders, and receivers
    ROUND_ENTRIES = 1 << 20


@cython.final
cdef class Mailing(Job):
    cdef Accumulator owner
    cdef Post post
    cdef Py_ssize_t start, stop
    cdef Partial partial
    cdef bint receiving

    def __cinit__(self, Accumulator owner not None):
        self.owner = owner
        self.post = Post(owner.rows.n_values, POST_OFFICES, POST_OFFICES)

    cdef int deliver(self, double nanoseconds, n_threads) except -1:
        """Fill the owner's partials as its own tasks would; return problem bits."""
        cdef Accumulator owner = self.owner
        cdef Py_ssize_t slab, scratch = owner.rows.scratch_for(&owner.how)
        cdef Py_ssize_t n_rounds = 1 + owner.rows.n_values // ROUND_ENTRIES
        cdef Py_ssize_t most = min(ceil_divide(owner.rows.n_rows, n_rounds), INT32_MAX)
        cdef double cost
        cdef int problems = 0
        while self.stop < owner.n_rows and not problems:
            self.start, slab = self.stop, self.stop // owner.slab_rows
            self.stop = min(self.stop + most, (slab + 1) * owner.slab_rows)
            self.stop = min(self.stop, owner.n_rows)
            self.partial = owner.partial(slab % owner.n_partials, 0)
            cost = MAILING_COST * nanoseconds * (self.stop - self.start) / owner.n_rows
            self.receiving = False
            self.post.clear()
            problems = self.run(POST_OFFICES, cost, scratch, n_threads)
            self.receiving = True
            problems = problems or self.run(POST_OFFICES + 1, cost, 0, n_threads)
        return problems

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if not self.receiving:
            return self.send(task, scratch)
        if task:
            return self.receive(task - 1)
        cdef Py_ssize_t row
        for row in range(self.start, self.stop):
            self.partial.totals[self.owner.class_of(row)] += self.owner.weight_of(row)
        return 0

    cdef int send(self, Py_ssize_t sender, char* scratch) noexcept nogil:
        cdef Py_ssize_t i, j, n_rows = self.stop - self.start
        cdef Py_ssize_t row = self.start + sender * n_rows // POST_OFFICES
        cdef Py_ssize_t stop = self.start + (sender + 1) * n_rows // POST_OFFICES
        cdef Entries entries
        cdef Span span
        cdef int problems
        if self.owner.codes and not all_below[int32_t](
            self.owner.codes + row, stop - row, self.owner.n_classes
        ):
            return MALFORMED
        while row < stop:
            problems = self.owner.rows.read_span(
                row, stop, &self.owner.how, &span, scratch
            )
            if problems:
                return problems
            for i in range(span.n_rows):
                entries = row_of(&span, i)
                for j in range(entries.count if self.owner.weight_of(row) > 0 else 0):
                    if not self.post.send(
                        sender,
                        entries.columns[j] // MOST_LANES,  # a cache line of cells
                        Letter(row - self.start, entries.columns[j], entries.values[j]),
                    ):
                        return NO_MEMORY
                row += 1
        return 0

    cdef int receive(self, Py_ssize_t receiver) noexcept nogil:
        cdef Py_ssize_t i, row
        cdef Bundle* bundle = self.post.collect(receiver)
        cdef Letter* letter
        cdef Entries entry = Entries(NULL, NULL, 1)
        cdef int problems = 0
        while bundle:
            for i in range(bundle.count):
                letter = bundle.letters + i
                row = self.start + letter.line
                prefetch(self.owner.cells_of(self.partial, row) + letter.column)
            for i in range(bundle.count):
                letter = bundle.letters + i
                row = self.start + letter.line
                entry.columns, entry.values = &letter.column, &letter.value
                problems |= self.owner.add_entries(
                    &entry,
                    self.owner.weight_of(row),
                    self.owner.cells_of(self.partial, row),
                )
            bundle = fetch_next(bundle)
        return self.owner.fatal(problems)
