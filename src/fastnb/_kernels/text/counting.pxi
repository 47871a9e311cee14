# Learning from documents: threads tokenise pieces, whose new words then join the
# vocabulary in order. Ids and sums are thus the same on any number of threads.

cdef enum:
    PIECE_NANOSECONDS = 100_000
    LONGEST_WAVE = 256


cdef struct Piece:
    Py_ssize_t start
    Py_ssize_t stop
    # For each document, the number of its tokens and then their ids.
    Ids ids
    HashTable new_words


cdef struct Seen:
    # The last document to hold each word. Unless ``cleared`` in advance, which a small
    # batch does not repay, each document first clears the cells of its own words.
    int32_t* last
    int32_t document
    bint cleared


cdef inline Py_ssize_t add_once(
    const int32_t* ids, Py_ssize_t count, double weight, double* cells, Seen* seen
) noexcept nogil:
    """Add the weight to each distinct word of a document; return their number."""
    cdef int32_t* last = seen.last
    cdef int32_t word, document = seen.document + 1
    cdef Py_ssize_t at, first, distinct = 0
    cdef double gains[2]
    gains[0], gains[1], seen.document = 0, weight, document
    for at in range(0 if seen.cleared else count):
        last[ids[at]] = 0
    for at in range(count):
        word = ids[at]
        first = last[word] != document
        cells[word] += gains[first]
        distinct += first
        last[word] = document
    return distinct


include "adoption.pxi"


@cython.final
cdef class Counter(Job):
    """Counts documents a batch at a time: call ``read`` and ``add`` until ``done``.

    Between the two, the caller makes room for the words that the vocabulary gained.
    A document of weight 0 is skipped, and adds no words.
    """

    cdef Tokenizer tokenizer
    cdef Documents documents
    cdef Dictionary vocabulary
    cdef HashTable* table  # the vocabulary's, during a read
    cdef Workspaces workspaces
    cdef cnp.ndarray code_array, weight_array
    cdef const int32_t* codes
    cdef const double* weights
    cdef object n_threads
    cdef Piece* pieces
    cdef Py_ssize_t n_pieces, n_made, capacity, first_piece, wave, longest_wave
    cdef readonly Py_ssize_t row, n_tokens
    # While adding: the statistics, and how many tasks share the classes.
    cdef bint adding, alone, binary
    cdef double* class_count
    cdef double* cells
    cdef double* totals
    cdef double* document_counts
    cdef Py_ssize_t pitch, n_words, n_slices

    def __cinit__(
        self,
        Tokenizer tokenizer not None,
        Documents documents not None,
        Dictionary vocabulary not None,
        codes,
        weights,
        n_threads,
    ):
        documents = tokenizer.admit(documents)
        self.tokenizer, self.documents = tokenizer, documents
        self.vocabulary, self.n_threads = vocabulary, n_threads
        self.workspaces = Workspaces.__new__(Workspaces)
        self.code_array = checked_vector(codes, cnp.NPY_INT32, documents.n_rows)
        self.codes = <const int32_t*>cnp.PyArray_DATA(self.code_array)
        if weights is not None:
            self.weight_array = checked_vector(
                weights, cnp.NPY_FLOAT64, documents.n_rows
            )
            self.weights = <const double*>cnp.PyArray_DATA(self.weight_array)
        self.wave, self.longest_wave = 1, LONGEST_WAVE

    def __dealloc__(self):
        cdef Py_ssize_t at
        for at in range(self.n_made):
            free(self.pieces[at].ids.buffer.data)
            close_table(&self.pieces[at].new_words)
        free(self.pieces)
        if self.n_words > 1 << 18 or self.n_tokens > 1 << 21:
            return_free_pages()

    @property
    def done(self):
        return self.row == self.documents.n_rows

    def read(self, Py_ssize_t most_tokens, Py_ssize_t tokens_per_word):
        """Tokenise about ``most_tokens``, plus ``tokens_per_word`` per known word."""
        self.table = self.vocabulary.start_change()
        try:
            self.read_waves(most_tokens, tokens_per_word)
        finally:
            self.n_words = self.table.size
            self.vocabulary.end_change()

    cdef read_waves(self, Py_ssize_t most_tokens, Py_ssize_t tokens_per_word):
        cdef Py_ssize_t at
        cdef double nanoseconds
        self.adding, self.n_pieces, self.n_tokens = False, 0, 0
        while self.row < self.documents.n_rows and (
            self.n_tokens < most_tokens + tokens_per_word * self.table.size
        ):
            self.first_piece = self.n_pieces
            nanoseconds = self.cut_wave()
            at = self.n_pieces - self.first_piece
            self.alone = at == 1 or count_threads(self.n_threads) == 1
            raise_problems(
                self.run(at, nanoseconds, 0, 1 if self.alone else self.n_threads)
            )
            adopt(self.table, self.pieces + self.first_piece, at, self.n_threads)
            for at in range(self.first_piece, self.n_pieces):
                self.n_tokens += self.pieces[at].ids.count
            # Waves start short, so that threads do not each add the common words. They
            # grow fast, since each ends by waiting for its slowest thread.
            self.wave = min(8 * self.wave, self.longest_wave)

    cdef double cut_wave(self) except -1:
        """Make the next pieces; return their cost."""
        cdef double total = 0, cost, per_byte = self.tokenizer.cost()
        cdef Py_ssize_t needed
        cdef Piece* piece
        while self.row < self.documents.n_rows and (
            self.n_pieces < self.first_piece + self.wave
        ):
            if self.n_pieces == self.n_made:
                needed = (self.n_made + 1) * sizeof(Piece)
                if reserve(<void**>&self.pieces, &self.capacity, needed):
                    raise MemoryError
                memset(&self.pieces[self.n_made], 0, sizeof(Piece))
                self.n_made += 1
            piece = &self.pieces[self.n_pieces]
            self.n_pieces += 1
            piece.start, cost = self.row, 0
            while self.row < self.documents.n_rows and cost < PIECE_NANOSECONDS:
                cost += per_byte * self.documents.size_of(self.row)
                self.row += 1
            piece.stop = self.row
            total += cost
        return total

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if self.adding:
            self.add_slice(task, <int32_t*>scratch)
            return 0
        return self.read_piece(&self.pieces[self.first_piece + task])

    cdef inline double weight_of(self, Py_ssize_t row) noexcept nogil:
        return self.weights[row] if self.weights else 1

    cdef int read_piece(self, Piece* shared) noexcept nogil:
        # A copy, since neighbouring pieces share cache lines.
        cdef Piece piece = shared[0]
        cdef Workspace* work = self.workspaces.own()
        cdef Sink sink = Sink(self.table, self.table, &piece.ids)
        cdef Py_ssize_t row, head
        cdef int problems = NO_MEMORY if work == NULL else 0
        if not self.alone:
            sink.new_words = &piece.new_words
            problems |= NO_MEMORY if open_table(sink.new_words) else 0
        piece.ids.count = 0
        for row in range(piece.start, piece.stop):
            head = piece.ids.count
            piece.ids.count += 1
            problems |= make_room(&piece.ids.buffer, 4 * piece.ids.count)
            if not problems and self.weight_of(row) > 0:
                problems = self.tokenizer.tokenize(self.documents, row, work, sink)
            if problems or piece.ids.count - head > INT32_MAX:
                problems = problems or NO_MEMORY
                break
            (<int32_t*>piece.ids.buffer.data)[head] = piece.ids.count - head - 1
        shared[0] = piece
        return problems

    def add(self, class_count, cells, totals, document_counts, bint binary):
        """Add the batch to the class counts and to each word's document count.

        With ``binary``, a word counts once a document. Returns the number of documents.
        """
        cdef Py_ssize_t row, n_documents = 0, n_classes = len(cells)
        self.class_count = writeable(class_count, 1, n_classes)
        self.cells = writeable(cells, 2, self.n_words)
        self.totals = writeable(totals, 1, n_classes)
        self.document_counts = writeable(document_counts, 1, self.n_words)
        if not self.n_pieces:
            return 0
        for row in range(self.pieces[0].start, self.row):
            if not 0 <= self.codes[row] < n_classes:
                raise ValueError("A class code is out of range.")
            n_documents += self.weight_of(row) > 0
        self.adding, self.binary = True, binary
        self.pitch = cnp.PyArray_STRIDE(cells, 0) // 8
        self.n_slices = 1
        if self.n_pieces > 1:
            self.n_slices = max(1, min(n_classes, count_threads(self.n_threads) - 1))
        self.run(
            self.n_slices + 1, 2.0 * self.n_tokens, 4 * self.n_words, self.n_threads
        )
        return n_documents

    def tokens(self, document_counts, bint binary):
        """In place of ``add``, return the batch's ids and where its documents end.

        With ``binary``, a document has each id once. It still counts the documents.
        """
        cdef double* holding = writeable(document_counts, 1, self.n_words)
        cdef cnp.ndarray words = np.empty(self.n_tokens, np.int32)
        cdef Py_ssize_t first_row = self.pieces[0].start if self.n_pieces else self.row
        cdef cnp.ndarray ends = np.zeros(self.row - first_row, np.intp)
        cdef cnp.ndarray last_seen = np.zeros(self.n_words, np.int32)
        cdef Seen seen = Seen(<int32_t*>cnp.PyArray_DATA(last_seen), 0, True)
        cdef int32_t* out = <int32_t*>cnp.PyArray_DATA(words)
        cdef const int32_t* ids
        cdef Py_ssize_t piece, row, at, size = 0
        cdef bint is_first
        for piece in range(self.n_pieces):
            ids = <const int32_t*>self.pieces[piece].ids.buffer.data
            for row in range(self.pieces[piece].start, self.pieces[piece].stop):
                seen.document += 1
                for at in range(1, ids[0] + 1):
                    is_first = seen.last[ids[at]] != seen.document
                    seen.last[ids[at]] = seen.document
                    holding[ids[at]] += is_first
                    out[size] = ids[at]
                    size += is_first or not binary
                (<cnp.npy_intp*>cnp.PyArray_DATA(ends))[row - first_row] = size
                ids += ids[0] + 1
        return words[:size], ends

    cdef void add_slice(self, Py_ssize_t task, int32_t* last_seen) noexcept nogil:
        """Count some classes' words or, in the last task, each word's documents."""
        cdef bint by_class = task < self.n_slices
        cdef Seen seen = Seen(last_seen, 0, self.n_tokens > self.n_words // 8)
        cdef Py_ssize_t piece, row, at, count, code, counted
        cdef const int32_t* ids
        cdef double* cells
        cdef double weight
        if seen.cleared and (self.binary or not by_class):
            memset(last_seen, 0, 4 * self.n_words)
        for piece in range(self.n_pieces):
            ids = <const int32_t*>self.pieces[piece].ids.buffer.data
            for row in range(self.pieces[piece].start, self.pieces[piece].stop):
                count, ids, code = ids[0], ids + 1, self.codes[row]
                if not by_class:
                    add_once(ids, count, 1, self.document_counts, &seen)
                elif code % self.n_slices == task:
                    cells, weight = self.cells + code * self.pitch, self.weight_of(row)
                    counted = count
                    if self.binary:
                        counted = add_once(ids, count, weight, cells, &seen)
                    else:
                        for at in range(count):
                            cells[ids[at]] += weight
                    self.class_count[code] += weight
                    self.totals[code] += weight * counted
                ids += count


cdef double* writeable(cnp.ndarray array, int ndim, Py_ssize_t length) except? NULL:
    """Return the data of float64 counts in contiguous lines of at least ``length``."""
    if not (
        array is not None
        and array.ndim == ndim
        and cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT64
        and cnp.PyArray_ISBEHAVED(array)
        and array.shape[ndim - 1] >= length
        and (array.strides[ndim - 1] == 8 or length <= 1)
    ):
        raise ValueError("The counts do not fit the vocabulary.")
    return <double*>cnp.PyArray_DATA(array)
