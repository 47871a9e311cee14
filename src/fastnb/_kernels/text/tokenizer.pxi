# From one document to the ids of its tokens, in passes over a few reused buffers.

cdef enum:
    # Keys are hashed and their slots prefetched this many at a time, then looked up.
    KEYS_AHEAD = 32
    # A vocabulary with more slots than this no longer stays in a core's cache.
    CACHED_SLOTS = 1 << 16


cdef struct Ids:
    Buffer buffer
    Py_ssize_t count


cdef struct Workspace:
    Buffer text
    Buffer spare
    # Offsets into the text: where each word starts and ends, or each character starts.
    Buffer edges
    Ids ids
    Buffer values
    Buffer tallies
    uint64_t* marks


cdef void release(Workspace* work) noexcept nogil:
    free(work.text.data)
    free(work.spare.data)
    free(work.edges.data)
    free(work.ids.buffer.data)
    free(work.values.data)
    free(work.tallies.data)
    free(work.marks)


cdef struct Sink:
    # Unknown tokens are dropped if new_words is NULL, and otherwise added to it. If it
    # is a thread's own table, their ids are written as ~id, to be corrected later.
    const HashTable* vocabulary
    HashTable* new_words
    Ids* ids


cdef inline const Slot* first_slot(const HashTable* table, Key key) noexcept nogil:
    return &table.slots[key.hash & table.mask]


cdef inline int take(Sink sink, Key key, int32_t** out) noexcept nogil:
    cdef int32_t found = find(sink.vocabulary, key)
    if sink.new_words == NULL:
        out[0][0] = found
        out[0] += found >= 0
        return 0
    if found < 0:
        found = insert(sink.new_words, key)
        if found < 0:
            return NO_MEMORY
        if sink.new_words != sink.vocabulary:
            found = ~found
    out[0][0] = found
    out[0] += 1
    return 0


cdef int emit(
    Sink sink,
    const char* text,
    const uint32_t* starts,
    const uint32_t* ends,
    Py_ssize_t step,
    Py_ssize_t count,
) noexcept nogil:
    """Look up ``count`` tokens, whose starts and ends lie ``step`` apart."""
    if make_room(&sink.ids.buffer, 4 * (sink.ids.count + count)):
        return NO_MEMORY
    cdef int32_t* out = <int32_t*>sink.ids.buffer.data + sink.ids.count
    cdef const HashTable* table = sink.vocabulary
    cdef Key keys[KEYS_AHEAD]
    cdef Py_ssize_t at, taken
    cdef int problems = 0
    while count:
        taken = min(count, <Py_ssize_t>KEYS_AHEAD)
        for at in range(taken):
            keys[at] = make_key(table, text + starts[0], ends[0] - starts[0], True)
            prefetch(first_slot(table, keys[at]))
            starts += step
            ends += step
        if table.mask > CACHED_SLOTS:
            for at in range(taken):
                prefetch(table.keys + first_slot(table, keys[at]).number - 1)
        for at in range(taken):
            problems |= take(sink, keys[at], &out)
        count -= taken
    sink.ids.count = out - <int32_t*>sink.ids.buffer.data
    return problems


cdef inline uint64_t not_spaces(const char* text) noexcept nogil:
    """Return a bit for each of 64 bytes, set unless it is a space (SWAR, 8 at once)."""
    cdef uint64_t bits = 0, word, low_seven = 0x7F7F7F7F7F7F7F7FULL
    cdef int at
    for at in range(8):
        word = word_at(text + 8 * at) ^ <uint64_t>0x2020202020202020ULL
        word = (((word & low_seven) + low_seven) | word) & ~low_seven
        bits |= (word * <uint64_t>0x0002040810204081ULL >> 56) << 8 * at
    return bits


cdef Py_ssize_t find_words(
    const char* text, Py_ssize_t size, Buffer* out
) noexcept nogil:
    """Write the edges of the runs between spaces; return their number, or -1."""
    cdef Py_ssize_t block, count = 0
    cdef uint64_t bits, changes, carry = 0
    cdef uint32_t* edges
    for block in range(size // 64 + 1):
        if make_room(out, 4 * (count + 64)):
            return -1
        edges = <uint32_t*>out.data
        bits = not_spaces(text + 64 * block)
        changes = bits ^ (bits << 1 | carry)
        carry = bits >> 63
        while changes:
            edges[count] = 64 * block + lowest_bit(changes)
            count += 1
            changes &= changes - 1
    return count // 2


cdef Py_ssize_t drop_single_letters(
    const char* text, uint32_t* edges, Py_ssize_t n_words
) noexcept nogil:
    cdef Py_ssize_t word, kept = 0
    cdef uint32_t start, end
    for word in range(n_words):
        start, end = edges[2 * word], edges[2 * word + 1]
        edges[2 * kept], edges[2 * kept + 1] = start, end
        kept += end - start > <uint32_t>utf8_width(text[start])
    return kept


cdef Py_ssize_t drop_listed(
    const HashTable* listed, const char* text, uint32_t* edges, Py_ssize_t n_words
) noexcept nogil:
    cdef Py_ssize_t word, kept = 0
    cdef uint32_t start, end
    for word in range(n_words):
        start, end = edges[2 * word], edges[2 * word + 1]
        edges[2 * kept], edges[2 * kept + 1] = start, end
        kept += find(listed, make_key(listed, text + start, end - start, True)) < 0
    return kept


cdef void join_words(
    const char* text, uint32_t* edges, Py_ssize_t n_words, char* out
) noexcept nogil:
    """Copy the words one space apart, so that every n-gram is one run of bytes."""
    cdef Py_ssize_t word, length, size = 0
    for word in range(n_words):
        length = edges[2 * word + 1] - edges[2 * word]
        if length <= 16:
            memcpy(out + size, text + edges[2 * word], 16)
        else:
            memcpy(out + size, text + edges[2 * word], length)
        edges[2 * word], edges[2 * word + 1] = size, size + length
        out[size + length] = SPACE
        size += length + 1


cdef inline bint is_white(uint8_t byte) noexcept nogil:
    return (byte == SPACE) | (byte == WHITE)


cdef Py_ssize_t collapse_spaces(char* text, Py_ssize_t size) noexcept nogil:
    """Replace two or more white-space characters with a space, as scikit-learn does."""
    cdef Py_ssize_t at = 0, kept = 0, start, run, last = 0
    while at < size:
        run = is_white(text[at]) & is_white(text[at + 1])
        if not run | (<uint8_t>text[at] == WHITE):
            text[kept] = text[at]
            kept += 1
            at += 1
            continue
        run = 0
        while at < size and is_white(text[at]):
            last = at + (<uint8_t>text[at] == WHITE)
            at = last + utf8_width(text[last])
            run += 1
        if run > 1:
            last = at - 1
            text[last] = SPACE
        for start in range(last, at):
            text[kept] = text[start]
            kept += 1
    return kept


cdef inline Py_ssize_t find_characters(
    const char* text, Py_ssize_t start, Py_ssize_t stop, uint32_t* edges
) noexcept nogil:
    """Write where each character starts, and then ``stop``; return their number."""
    cdef Py_ssize_t at, count = 0
    for at in range(start, stop):
        edges[count] = at
        count += <uint8_t>text[at] >> 6 != 2
    edges[count] = stop
    return count


@cython.final
cdef class Tokenizer:
    """Cuts documents as scikit-learn's ``CountVectorizer`` does, or for every script.

    Documents that hold something else than it ``takes`` first go through ``convert``.
    """

    cdef Analyzer analyzer
    cdef Py_ssize_t shortest, longest
    cdef Characters characters
    cdef Snapshot stop_words
    cdef object takes, convert

    def __cinit__(
        self,
        analyzer,
        ngram_range,
        lowercase,
        strip_accents,
        stop_words,
        every_script,
        takes,
        convert,
    ):
        self.takes, self.convert = takes, convert
        self.analyzer = <Analyzer><int>ANALYZERS.index(analyzer)
        self.shortest, self.longest = [min(n, MOST_BYTES) for n in ngram_range]
        if not 1 <= self.shortest <= self.longest:
            raise ValueError(f"{ngram_range} is not a range of lengths.")
        self.characters = characters_for(
            self.analyzer, lowercase, strip_accents, every_script
        )
        self.stop_words = Dictionary(stop_words).snapshot()

    cdef Documents admit(self, Documents documents):
        if documents.holds is not None and documents.holds is not self.takes:
            documents = self.convert(documents)
        if documents is None or (documents.holds is TOKENS and self.analyzer != WORD):
            raise ValueError(
                "Lists of tokens need analyzer='word'; pass strings instead."
            )
        return documents

    cdef double cost(self) noexcept:
        """Return roughly the nanoseconds that a byte of text takes."""
        cdef double lengths = min(self.longest - self.shortest + 1, 16)
        return lengths * (1.5 if self.analyzer == WORD else 4.0)

    cdef int tokenize(
        self, Documents documents, Py_ssize_t row, Workspace* work, Sink sink
    ) noexcept nogil:
        if documents.token_starts != NULL:
            return self.take_tokens(documents, row, work, sink)
        cdef Text text
        return documents.strings.read(row, 1, &text) or self.cut(text, work, sink)

    cdef int cut(self, Text text, Workspace* work, Sink sink) noexcept nogil:
        cdef Py_ssize_t size, n_words = 0
        cdef uint64_t flags = 0
        if text.length <= 0:
            return 0
        cdef int problems = self.characters.normalize(text, work, &size, &flags)
        if problems or size >= UINT32_MAX:
            return problems or NO_MEMORY
        if self.analyzer == CHAR:
            return self.emit_characters(work, size, sink)
        n_words = find_words(work.text.data, size, &work.edges)
        if n_words < 0:
            return NO_MEMORY
        if self.analyzer == CHAR_WB:
            return self.emit_within_words(work, n_words, sink)
        if flags & (MARK | UNSPACED):
            return self.emit_scripts(work, size, n_words, sink)
        cdef uint32_t* edges = <uint32_t*>work.edges.data
        n_words = drop_single_letters(work.text.data, edges, n_words)
        return self.emit_words(work, size, n_words, sink)

    cdef int emit_scripts(
        self, Workspace* work, Py_ssize_t size, Py_ssize_t n_runs, Sink sink
    ) noexcept nogil:
        """Emit the words of a text that has marks, or a script without spaces."""
        # Each word but the last, which may be taken back, has two bytes of its own.
        if 3 * size >= UINT32_MAX or make_room(&work.spare, 4 * size + 8):
            return NO_MEMORY
        cdef const uint32_t* runs = <uint32_t*>work.edges.data
        cdef Py_ssize_t run, n_words = 0
        for run in range(n_runs):
            n_words += cut_word(
                self.characters,
                work.text.data,
                runs[2 * run],
                runs[2 * run + 1],
                <uint32_t*>work.spare.data + 2 * n_words,
            )
        work.edges, work.spare = work.spare, work.edges
        return self.emit_words(work, 2 * size + n_words, n_words, sink)

    cdef int take_tokens(
        self, Documents documents, Py_ssize_t row, Workspace* work, Sink sink
    ) noexcept nogil:
        cdef Py_ssize_t first = documents.token_starts[row], word
        cdef Py_ssize_t n_words = documents.token_starts[row + 1] - first
        if not n_words:
            return 0
        cdef const int64_t* starts = first + (
            <int64_t*>(<PackedStrings>documents.strings).edges.data
        )
        cdef const char* text = (<PackedStrings>documents.strings).text.data + starts[0]
        cdef Py_ssize_t size = starts[n_words] - starts[0]
        if (
            size + n_words >= UINT32_MAX
            or make_room(&work.edges, 8 * n_words)
            or make_room(&work.text, size + SLACK)
        ):
            return NO_MEMORY
        memcpy(work.text.data, text, size)
        cdef uint32_t* edges = <uint32_t*>work.edges.data
        for word in range(n_words):
            edges[2 * word] = starts[word] - starts[0]
            edges[2 * word + 1] = starts[word + 1] - starts[0]
        return self.emit_words(work, size + n_words, n_words, sink)

    cdef int emit_words(
        self, Workspace* work, Py_ssize_t size, Py_ssize_t n_words, Sink sink
    ) noexcept nogil:
        cdef uint32_t* edges = <uint32_t*>work.edges.data
        cdef const char* text = work.text.data
        cdef Py_ssize_t n
        if self.stop_words.table.size:
            n_words = drop_listed(&self.stop_words.table, text, edges, n_words)
        if self.longest > 1:
            if make_room(&work.spare, size + SLACK):
                return NO_MEMORY
            join_words(text, edges, n_words, work.spare.data)
            text = work.spare.data
        for n in range(self.shortest, min(self.longest, n_words) + 1):
            if emit(sink, text, edges, edges + 2 * n - 1, 2, n_words - n + 1):
                return NO_MEMORY
        return 0

    cdef int emit_characters(
        self, Workspace* work, Py_ssize_t size, Sink sink
    ) noexcept nogil:
        cdef char* text = work.text.data + 1
        size = collapse_spaces(text, size - 1)
        if make_room(&work.edges, 4 * (size + 1)):
            return NO_MEMORY
        cdef uint32_t* edges = <uint32_t*>work.edges.data
        cdef Py_ssize_t n, count = find_characters(text, 0, size, edges)
        for n in range(self.shortest, min(self.longest, count) + 1):
            if emit(sink, text, edges, edges + n, 1, count - n + 1):
                return NO_MEMORY
        return 0

    cdef int emit_within_words(
        self, Workspace* work, Py_ssize_t n_words, Sink sink
    ) noexcept nogil:
        """Emit each word's n-grams, taking in the space on either side of it."""
        cdef const uint32_t* words = <uint32_t*>work.edges.data
        cdef const char* text = work.text.data
        cdef Py_ssize_t word, start, stop, count, n
        cdef uint32_t* edges
        for word in range(n_words):
            start, stop = words[2 * word] - 1, words[2 * word + 1] + 1
            if make_room(&work.spare, 4 * (stop - start + 1)):
                return NO_MEMORY
            edges = <uint32_t*>work.spare.data
            count = find_characters(text, start, stop, edges)
            # A word shorter than every n-gram counts once, whole.
            for n in range(min(self.shortest, count), min(self.longest, count) + 1):
                if emit(sink, text, edges, edges + n, 1, count - n + 1):
                    return NO_MEMORY
        return 0
