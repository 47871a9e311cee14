# Documents as sparse rows: tokenised as they are read, or from ids that were kept.


cdef class WordRows(Rows):
    """Rows of counts, for one call. A subclass finds each document's word ids.

    ``columns`` gives each word's column, or -1 to leave it out; by default, its id.
    """

    cdef Workspaces workspaces
    cdef cnp.ndarray column_array
    cdef const int32_t* columns
    cdef Weighting weighting
    cdef bint in_order

    cdef set_columns(self, columns, Py_ssize_t n_words, Py_ssize_t n_columns):
        if n_words != (n_columns if columns is None else len(columns)):
            raise RuntimeError(BEING_UPDATED)
        if columns is not None:
            self.column_array = checked_vector(columns, cnp.NPY_INT32, n_words)
            self.columns = <const int32_t*>cnp.PyArray_DATA(self.column_array)
        self.workspaces = Workspaces.__new__(Workspaces)
        self.n_columns, self.sparse, self.dtype = max(n_columns, 0), True, FLOAT64

    def weighed(self, Weighting weighting not None):
        """Give each row's columns once, and weighed. Returns this view."""
        weighting.check(self.n_columns)
        self.weighting = weighting
        return self

    cdef int read_ids(self, Py_ssize_t row, Workspace* work) noexcept nogil:
        """Put a document's ids in ``work.ids``."""
        return MALFORMED

    cdef int read_entries(
        self, Py_ssize_t row, const Reading* how, Entries* entries, char* scratch
    ) noexcept nogil:
        cdef Workspace* work = self.workspaces.own()
        if work == NULL:
            return NO_MEMORY
        work.ids.count = 0
        return self.read_ids(row, work) or self.count_ids(work, how, entries)

    cdef int count_ids(
        self, Workspace* work, const Reading* how, Entries* entries
    ) noexcept nogil:
        """Turn ``work.ids`` into a row's entries."""
        if self.in_order and make_room(&work.ids.buffer, 4 * (work.ids.count + 4)):
            return NO_MEMORY
        cdef int32_t* ids = <int32_t*>work.ids.buffer.data
        cdef Py_ssize_t at, count = work.ids.count
        if self.columns != NULL:
            count = to_columns(ids, count, self.columns, self.n_columns)
        cdef bint tallied = True
        if self.in_order:
            count = tally_in_order(ids, count, self.n_columns, work)
        elif self.weighting is None and not how.unique and count <= self.n_columns:
            tallied = False
        elif self.n_rows > 1:
            count = tally(ids, count, self.n_columns, work)
        else:
            count = tally_alone(ids, count, self.n_columns, work)
        if count < 0 or make_room(&work.values, 8 * count):
            return NO_MEMORY
        cdef double* values = <double*>work.values.data
        if not tallied:
            for at in range(count):
                values[at] = 1
        entries[0] = weighed_row(self.weighting, how, ids, values, count)
        return 0


cdef inline Py_ssize_t to_columns(
    int32_t* ids, Py_ssize_t count, const int32_t* columns, Py_ssize_t n_columns
) noexcept nogil:
    cdef Py_ssize_t at, kept = 0
    for at in range(count):
        ids[kept] = columns[ids[at]]
        kept += <size_t>ids[kept] < <size_t>n_columns
    return kept


@cython.final
cdef class TokenRows(WordRows):
    """Documents, tokenised as they are read."""

    cdef Tokenizer tokenizer
    cdef Documents documents
    cdef Snapshot vocabulary

    def __cinit__(
        self,
        Tokenizer tokenizer not None,
        Documents documents not None,
        Dictionary vocabulary not None,
        columns,
        Py_ssize_t n_columns,
    ):
        self.tokenizer, self.documents = tokenizer, tokenizer.admit(documents)
        self.vocabulary = vocabulary.snapshot()
        self.set_columns(columns, self.vocabulary.table.size, n_columns)
        self.n_rows = self.documents.n_rows
        self.n_values = <Py_ssize_t>(self.documents.size * tokenizer.cost())

    cdef int read_ids(self, Py_ssize_t row, Workspace* work) noexcept nogil:
        return self.tokenizer.tokenize(
            self.documents, row, work, Sink(&self.vocabulary.table, NULL, &work.ids)
        )


cdef struct Frequency:
    int64_t occurrences
    int32_t documents
    int32_t last_document


@cython.final
cdef class TokenIds:
    """How often each word occurs and, to ``keep``, each document's ids for later.

    That spares a second tokenising once the words are chosen and weighed.
    """

    cdef Memory ids
    cdef Buffer starts, by_word
    cdef bint keep
    cdef readonly Py_ssize_t n_rows, n_words, n_tokens

    def __cinit__(self, bint keep):
        self.ids, self.keep = Memory.__new__(Memory), keep

    def __dealloc__(self):
        free(self.starts.data)
        free(self.by_word.data)

    def add(self, Counter counter not None):
        """Consume an unread counter. All that are added must share one vocabulary."""
        if counter.row or self.n_rows + counter.documents.n_rows > INT32_MAX:
            raise ValueError(f"The limit is {INT32_MAX} documents, each read once.")
        cdef Py_ssize_t piece, known, needed
        # The pieces are copied, so long waves would only hold their ids twice.
        counter.longest_wave = min(
            16 * count_threads(counter.n_threads), counter.longest_wave
        )
        while not counter.done:
            counter.read(1 << 18, 0)
            known = self.n_words * sizeof(Frequency)
            self.n_words = max(self.n_words, counter.n_words)
            needed = self.n_words * sizeof(Frequency)
            raise_problems(make_room(&self.by_word, needed + 1))
            memset(self.by_word.data + known, 0, needed - known)
            for piece in range(counter.n_pieces):
                raise_problems(self.add_piece(&counter.pieces[piece]))

    cdef int add_piece(self, const Piece* piece) noexcept nogil:
        cdef const int32_t* ids = <int32_t*>piece.ids.buffer.data
        cdef const int32_t* end = ids + piece.ids.count
        cdef Frequency* by_word = <Frequency*>self.by_word.data
        cdef Frequency* own
        cdef Py_ssize_t at, count, n_rows = self.n_rows + piece.stop - piece.start
        cdef int32_t document
        if self.keep and (
            make_room(&self.ids.buffer, 4 * (self.n_tokens + piece.ids.count))
            or make_room(&self.starts, 8 * (n_rows + 1))
        ):
            return NO_MEMORY
        cdef int64_t* starts = <int64_t*>self.starts.data
        while ids < end:
            count, ids, document = ids[0], ids + 1, self.n_rows + 1
            for at in range(count):
                own = by_word + ids[at]
                own.occurrences += 1
                own.documents += own.last_document != document
                own.last_document = document
            if self.keep:
                memcpy(self.ids.buffer.data + 4 * self.n_tokens, ids, 4 * count)
                starts[document - 1] = self.n_tokens
                self.n_tokens += count
                starts[document] = self.n_tokens
            self.n_rows = document
            ids += count
        return 0

    def frequencies(self):
        """Return how many documents hold each word, and how often it occurs."""
        cdef cnp.ndarray holding = np.empty(self.n_words, np.int32)
        cdef cnp.ndarray occurrences = np.empty(self.n_words, np.int64)
        cdef const Frequency* by_word = <Frequency*>self.by_word.data
        cdef Py_ssize_t at
        for at in range(self.n_words):
            (<int32_t*>cnp.PyArray_DATA(holding))[at] = by_word[at].documents
            (<int64_t*>cnp.PyArray_DATA(occurrences))[at] = by_word[at].occurrences
        return holding, occurrences


@cython.final
cdef class KeptRows(WordRows):
    """The documents whose ids were kept. It takes them from ``found``."""

    cdef Memory ids
    cdef Buffer starts

    def __cinit__(self, TokenIds found not None, columns, Py_ssize_t n_columns):
        if not found.keep:
            raise ValueError("The ids were not kept.")
        self.set_columns(columns, found.n_words, n_columns)
        self.n_rows, self.n_values = found.n_rows, 4 * (found.n_tokens + found.n_rows)
        self.ids, self.starts = found.ids, found.starts
        found.ids, found.starts, found.keep = None, Buffer(NULL, 0), False

    def __dealloc__(self):
        free(self.starts.data)

    cdef int read_ids(self, Py_ssize_t row, Workspace* work) noexcept nogil:
        cdef const int64_t* starts = <int64_t*>self.starts.data + row
        cdef Py_ssize_t n_bytes = 4 * (starts[1] - starts[0])
        if make_room(&work.ids.buffer, n_bytes + 1):
            return NO_MEMORY
        memcpy(work.ids.buffer.data, self.ids.buffer.data + 4 * starts[0], n_bytes)
        work.ids.count = n_bytes // 4
        return 0
