# Documents that were tokenised once, for the many models of a cross-validation.


@cython.final
cdef class Corpus:
    """Each document's distinct words and counts. Consumes an unread ``counter``."""

    cdef cnp.ndarray start_array, word_array, count_array
    cdef const int64_t* starts
    cdef const int32_t* words
    cdef const int32_t* counts
    cdef readonly Py_ssize_t n_rows, n_words, n_values

    def __cinit__(self, Counter counter not None):
        if counter.row:
            raise ValueError("The counter has already read some documents.")
        self.n_rows = counter.documents.n_rows
        self.start_array = np.zeros(self.n_rows + 1, np.int64)
        batches = [np.empty((2, 0), np.int32)]
        while not counter.done:
            counter.read(1 << 18, 0)
            batches.append(self.tally_batch(counter))
        self.n_words = counter.n_words
        self.word_array = np.concatenate([batch[0] for batch in batches])
        self.count_array = np.concatenate([batch[1] for batch in batches])
        self.starts = <const int64_t*>cnp.PyArray_DATA(self.start_array)
        self.words = <const int32_t*>cnp.PyArray_DATA(self.word_array)
        self.counts = <const int32_t*>cnp.PyArray_DATA(self.count_array)

    cdef tally_batch(self, Counter counter):
        cdef cnp.ndarray batch = np.empty((2, counter.n_tokens), np.int32)
        cdef int32_t* words = <int32_t*>cnp.PyArray_DATA(batch)
        cdef int32_t* counts = words + counter.n_tokens
        cdef int64_t* starts = <int64_t*>cnp.PyArray_DATA(self.start_array)
        cdef Workspace* work = counter.workspaces.own()
        cdef Py_ssize_t piece, row, at, count, size = 0
        cdef int32_t* ids
        if work == NULL:
            raise MemoryError
        for piece in range(counter.n_pieces):
            ids = <int32_t*>counter.pieces[piece].ids.buffer.data
            for row in range(counter.pieces[piece].start, counter.pieces[piece].stop):
                count = tally(ids + 1, ids[0], counter.n_words, work)
                if count < 0:
                    raise MemoryError
                for at in range(count):
                    words[size + at] = ids[1 + at]
                    counts[size + at] = <int32_t>(<double*>work.values.data)[at]
                size += count
                starts[row + 1] = self.n_values + size
                ids += ids[0] + 1
        self.n_values += size
        return batch[:, :size]


@cython.final
cdef class CorpusRows(Rows):
    """Some documents of a corpus, as sparse rows of counts.

    ``columns`` gives each word a column of its own, or -1 to leave it out.
    """

    cdef Corpus corpus
    cdef cnp.ndarray row_array, column_array
    cdef const int64_t* rows
    cdef const int32_t* columns
    cdef Py_ssize_t longest
    cdef Weighting weighting

    def __cinit__(self, Corpus corpus not None, rows, columns, Py_ssize_t n_columns):
        cdef Py_ssize_t at, length
        self.corpus, self.n_rows, self.n_columns = corpus, len(rows), max(n_columns, 0)
        self.row_array = checked_vector(np.array(rows), cnp.NPY_INT64, self.n_rows)
        self.column_array = checked_vector(columns, cnp.NPY_INT32, corpus.n_words)
        self.rows = <const int64_t*>cnp.PyArray_DATA(self.row_array)
        self.columns = <const int32_t*>cnp.PyArray_DATA(self.column_array)
        for at in range(self.n_rows):
            if not 0 <= self.rows[at] < corpus.n_rows:
                raise IndexError("A row is not in the corpus.")
            length = corpus.starts[self.rows[at] + 1] - corpus.starts[self.rows[at]]
            self.n_values += length
            self.longest = max(self.longest, length)
        self.sparse, self.dtype = True, FLOAT64
        self.scratch_bytes = self.longest * (sizeof(double) + sizeof(int32_t))

    def weighed(self, Weighting weighting not None):
        """Weigh the counts. Returns this view."""
        weighting.check(self.n_columns)
        self.weighting = weighting
        return self

    cdef int read_entries(
        self, Py_ssize_t row, const Reading* how, Entries* entries, char* scratch
    ) noexcept nogil:
        cdef double* values = <double*>scratch
        cdef int32_t* columns = <int32_t*>(values + self.longest)
        cdef const int64_t* ends = self.corpus.starts + self.rows[row]
        cdef const int32_t* words = self.corpus.words
        cdef const int32_t* counts = self.corpus.counts
        cdef Py_ssize_t at, kept = 0
        for at in range(ends[0], ends[1]):
            columns[kept], values[kept] = self.columns[words[at]], counts[at]
            kept += <size_t>columns[kept] < <size_t>self.n_columns
        entries[0] = weighed_row(self.weighting, how, columns, values, kept)
        return 0
