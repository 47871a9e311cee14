# One document at a time, in memory that the caller lends.

cdef enum:
    # The bytes that a buffer needs whatever the text's length, and that all six need.
    FIXED_ROOM = 320
    LEAST_ROOM = 6 * (FIXED_ROOM + 16)


cdef inline Buffer lend(Room* room, double n_bytes) noexcept nogil:
    cdef Py_ssize_t size = (<Py_ssize_t>n_bytes + FIXED_ROOM + 15) & -16
    room.start += size
    return Buffer(room.start - size, -size)


@cython.final
cdef class FrozenText(TextReader):
    """Reads any string as ``rows``, a view of one document, reads that one."""

    cdef TokenRows rows
    # The most bytes that a byte of UTF-8 can become once it is translated.
    cdef double growth

    def __cinit__(self, TokenRows rows not None):
        if rows.n_rows != 1:
            raise ValueError("Expected a view of one document.")
        self.rows = rows
        rows.tokenizer.characters.complete()
        self.growth = 11 if rows.tokenizer.characters.strip_accents else 3

    cdef inline double most_tokens(self, double size) noexcept nogil:
        """Return how many tokens a translated text of this size can have."""
        cdef double lengths = (
            self.rows.tokenizer.longest - self.rows.tokenizer.shortest + 1
        )
        cdef double count = min(lengths, size + 2) * size
        if self.rows.tokenizer.analyzer == CHAR:
            return count
        # A word needs a space after it, and char_wb takes in one on each side.
        return count * (0.5 if self.rows.tokenizer.analyzer == WORD else 1.5)

    cdef double room_for(self, double n_bytes) noexcept nogil:
        cdef double size = self.growth * n_bytes + 1, n_tokens = self.most_tokens(size)
        cdef double distinct = min(n_tokens, <double>self.rows.n_columns)
        return 11 * size + 4 * n_tokens + 24 * distinct + LEAST_ROOM

    cdef int read(
        self, Text text, const Reading* how, Entries* entries, Room room
    ) noexcept nogil:
        cdef double size = self.growth * text.length * (4 if text.width else 1) + 1
        cdef double n_tokens = self.most_tokens(size), left = room.size - LEAST_ROOM
        cdef double distinct = min(n_tokens, <double>self.rows.n_columns)
        if left < 0:
            return NO_MEMORY
        # Few texts come near the worst case, so try the largest share of it that fits.
        cdef double share = max(
            left / (11 * size + 28 * n_tokens),
            (left - 24 * distinct) / (11 * size + 4 * n_tokens),
        )
        if share < 1:
            size, n_tokens = share * size, share * n_tokens
            distinct = min(n_tokens, distinct)
        cdef Workspace work
        work.text = lend(&room, 3 * size)
        work.spare = lend(&room, 4 * size)
        work.edges = lend(&room, 4 * size)
        work.ids.buffer = lend(&room, 4 * n_tokens)
        work.values = lend(&room, 8 * distinct)
        work.tallies = lend(&room, 16 * distinct)
        work.ids.count, work.marks = 0, NULL
        return self.rows.tokenizer.cut(
            text, &work, Sink(&self.rows.vocabulary.table, NULL, &work.ids)
        ) or self.rows.count_ids(&work, how, entries)
