# A scorer that is told once where each term's columns lie in a caller's row.


@cython.final
cdef class GivenRow(Rows):
    """A view of one row, which comes in a ``ReadingOfRow`` so threads can share it."""

    cdef bint in_order  # whether a term's columns are the row's first

    def __cinit__(self, Py_ssize_t n_columns, bint sparse):
        self.n_rows, self.n_columns, self.n_values = 1, n_columns, n_columns
        self.sparse, self.dtype = sparse, np.dtype(np.float64)

    cdef Py_ssize_t scratch_for(self, const Reading* how) noexcept nogil:
        if self.sparse or (self.in_order and isnan(how.threshold)):
            return 0
        return min(self.n_columns, <Py_ssize_t>TILE_CELLS) * sizeof(double)

    cdef int read_by_row(
        self, Window w, const Reading* how, Tile* tile, char* scratch
    ) noexcept nogil:
        cdef Entries row = (<const ReadingOfRow*>how).entries
        cdef double* own = <double*>scratch
        cdef Py_ssize_t j
        # In place if possible: terms read a single row's values one at a time.
        tile[0] = Tile(row.values + w.column, w.n_columns)
        if not self.in_order:
            tile.values = own
            for j in range(w.n_columns):
                own[j] = row.values[row.columns[w.column + j]]
        cdef int problems = inspect(tile.values, w.n_columns, how.checks)
        if not isnan(how.threshold):
            binarize(tile.values, w.n_columns, how.threshold, own)
            tile.values = own
        return problems

    cdef int read_by_column(
        self,
        Window w,
        const Reading* how,
        double* tile,
        Py_ssize_t stride,
        char* scratch,
    ) noexcept nogil:
        cdef Tile row
        cdef int problems = self.read_by_row(w, how, &row, scratch)
        cdef Py_ssize_t j
        memset(tile, 0, w.n_columns * stride * sizeof(double))
        for j in range(w.n_columns):
            tile[j * stride] = row.values[j]
        return problems

    cdef int read_entries(
        self, Py_ssize_t row, const Reading* how, Entries* entries, char* scratch
    ) noexcept nogil:
        entries[0] = (<const ReadingOfRow*>how).entries
        return 0


cdef struct Source:
    Summand summand
    Reading hasty
    # The term reads the sparse part of this number; if -1, ``count`` dense columns.
    Py_ssize_t part
    Py_ssize_t count
    const int32_t* columns
    # If it reads logs, they are of these columns, and ``columns`` count from 0.
    const int32_t* logged


@cython.final
cdef class FrozenScorer(RowScorer):
    """Takes for each term its (columns, whether it reads their logs), or its part.

    Sparse parts are numbered from 0, and the terms of one must read it alike. A term
    that looks up a table's codes refuses any other number, in the ``checked`` columns.
    """

    cdef Scorer scorer
    cdef readonly set checked
    cdef list kept
    cdef Source* sources
    cdef Py_ssize_t n_terms, logs_bytes
    cdef Py_ssize_t sparse_columns  # of the first part

    def __cinit__(self, Scorer scorer not None, Py_ssize_t n_columns, sources):
        self.scorer, self.kept, self.n_terms = scorer, [], len(scorer.terms)
        self.n_classes, self.n_columns = scorer.n_classes, n_columns
        self.checked = set()
        self.sources = <Source*>PyMem_Malloc(self.n_terms * sizeof(Source))
        if self.sources == NULL:
            raise MemoryError
        cdef Py_ssize_t t, most = finish_bytes(scorer)
        cdef Source* own
        cdef GivenRow view
        cdef Term term
        for t, (term, source) in enumerate(zip(scorer.terms, sources, strict=True)):
            own, view = self.sources + t, GivenRow(term.n_columns, type(source) is int)
            self.kept.append(view)
            own.summand = Summand(
                <PyObject*>term, <PyObject*>view, term.reading_for(view)
            )
            own.part, own.count, own.columns = -1, term.n_columns, NULL
            if view.sparse:
                self.read_part(own, source)
            else:
                self.read_columns(own, view, source[0], source[1])
            own.hasty = hasty(term, own.summand.how)
            most = max(
                most, term.scratch_for_row(view) + view.scratch_for(&own.summand.how)
            )
        self.scratch_bytes = round_up(
            sums_bytes(scorer) + self.logs_bytes + most, CACHE_LINE
        )

    def __dealloc__(self):
        PyMem_Free(self.sources)

    cdef read_part(self, Source* own, Py_ssize_t part):
        cdef const Source* before = own - (own != self.sources)
        cdef const Reading* how = &own.summand.how
        if part == self.n_sparse:
            self.n_sparse += 1
        elif not (
            before != own
            and before.part == part >= 0
            and before.count == own.count
            and before.summand.how.unique == how.unique
            and repr(before.summand.how.threshold) == repr(how.threshold)
            and not how.n_always
        ):
            raise ValueError("The terms of a sparse part must read it alike.")
        own.part = part
        if part == 0:
            self.sparse_columns = own.count

    cdef const int32_t* keep(self, given, Py_ssize_t count) except NULL:
        columns = checked_vector(np.array(given, np.int32), cnp.NPY_INT32, count)
        cdef const int32_t* listed = <const int32_t*>cnp.PyArray_DATA(columns)
        if not all_below[int32_t](listed, count, self.n_columns):
            raise IndexError("A selected column is not in the row.")
        self.kept.append(columns)
        return listed

    cdef read_columns(self, Source* own, GivenRow view, columns, bint logs):
        term, own.logged = <Term>own.summand.term, NULL
        if logs:
            own.logged, columns = self.keep(columns, own.count), np.arange(own.count)
            self.logs_bytes = max(self.logs_bytes, round_up(own.count * 8, CACHE_LINE))
        own.columns = self.keep(columns, own.count)
        view.in_order = np.array_equal(columns, np.arange(own.count))
        if type(term) is LinearTerm and not view.in_order:
            raise ValueError("A linear term must read the row's first columns.")
        if type(term) is LookupTerm and not (logs or (<LookupTerm>term).levels.checks):
            own.summand.how.checks |= OUT_OF_RANGE
            self.checked.update(np.asarray(columns).tolist())

    cdef const Reading* reading(self, Py_ssize_t part) noexcept nogil:
        cdef const Source* own = self.sources
        while own.part != part:
            own += 1
        return &own.summand.how

    cdef double room_for_sparse(self, double count) noexcept nogil:
        cdef const Reading* how = self.reading(0)
        return 12 * (count + how.n_always + 1) + 4.0 * how.unique * self.sparse_columns

    cdef int read_sparse(self, Entries* entries, Room room) noexcept nogil:
        cdef const Reading* how = self.reading(0)
        cdef Py_ssize_t most = entries.count + how.n_always + 1
        if most > room.size // 12:
            return NO_MEMORY
        cdef double* values = <double*>room.start
        cdef int32_t* columns = <int32_t*>(values + most)
        cdef Span span
        # Another thread may rewrite the columns, so what is checked is a copy.
        if not copy_below[int32_t](
            entries.columns, entries.count, self.sparse_columns, columns
        ):
            return MALFORMED
        entries.columns = columns
        span.entries, span.n_rows, span.ends[0] = entries[0], 1, entries.count
        if how.unique and (how.n_always or not rows_ascend(&span)):
            if self.room_for_sparse(entries.count) > room.size:
                return NO_MEMORY
            make_unique(&span, how, columns, values, <uint32_t*>(columns + most))
            entries[0] = span.entries
        cdef int problems = inspect(entries.values, entries.count, how.checks)
        if not isnan(how.threshold):
            binarize(entries.values, entries.count, how.threshold, values)
            entries.values = values
        return problems

    cdef int score(
        self, const double* row, const Entries* sparse, double* shares, char* scratch
    ) noexcept nogil:
        cdef double* sums = start_row(self.scorer, scratch)
        scratch += sums_bytes(self.scorer)
        cdef int problems = self.add_terms(row, sparse, False, sums, scratch)
        if problems:
            return -problems
        cdef Leader leader
        if not find_leader(sums, self.n_classes, &leader):
            problems = self.rescore(row, sparse, leader.score, sums, scratch)
            if problems:
                return -problems
            find_leader(sums, self.n_classes, &leader)
        cdef int winner = finish_row(self.scorer, sums, leader, shares != NULL, scratch)
        if shares != NULL:
            memcpy(shares, sums, self.n_classes * sizeof(double))
        return winner

    cdef int rescore(
        self,
        const double* row,
        const Entries* sparse,
        double highest,
        double* sums,
        char* scratch,
    ) noexcept nogil:
        """Find why no score is finite. If all classes are ruled out, use the prior."""
        cdef int problems = self.add_terms(row, sparse, True, sums, scratch)
        if not problems and (highest != -INFINITY or not self.scorer.rules_out):
            return OVERFLOW
        memcpy(sums, cnp.PyArray_DATA(self.scorer.log_prior), self.n_classes * 8)
        return problems

    cdef inline int add_terms(
        self,
        const double* row,
        const Entries* sparse,
        bint wary,
        double* sums,
        char* scratch,
    ) noexcept nogil:
        cdef const Source* own = self.sources
        cdef double* logs = <double*>scratch
        cdef Row given
        cdef int problems = 0
        scratch += self.logs_bytes
        while own != self.sources + self.n_terms:
            given.how = &own.summand.how if wary else &own.hasty
            given.entries = Entries(own.columns, row, own.count)
            if own.part >= 0:
                given.entries = sparse[own.part]
            elif own.logged:
                if not take_logs(row, own.logged, own.count, logs):
                    return NEGATIVE
                given.entries.values = logs
            problems |= (<Term>own.summand.term).add_row(
                <Rows>own.summand.view, &given, sums, scratch
            )
            own += 1
        return problems


cdef bint take_logs(
    const double* row, const int32_t* columns, Py_ssize_t count, double* out
) noexcept nogil:
    """Write the logs of some columns; say whether they all have one, or are NaN."""
    cdef Py_ssize_t j
    for j in range(count):
        if row[columns[j]] <= 0:
            return False
        out[j] = log(row[columns[j]])
    return True
