# One document at a time, in memory that the caller lends.

cdef enum:
    # A buffer's bytes beyond those that grow with the text, and how many buffers.
    FIXED_ROOM = 320
    N_BUFFERS = 6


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

    cdef double plan(self, double n_bytes, double* sizes) noexcept nogil:
        """Write the most that each buffer needs for a text; return their sum."""
        cdef double size = self.growth * n_bytes + 1
        cdef double lengths = (
            self.rows.tokenizer.longest - self.rows.tokenizer.shortest + 1
        )
        cdef double n_tokens = min(lengths, size + 2) * size
        if self.rows.tokenizer.analyzer != CHAR:  # a word and its spaces
            n_tokens *= 0.5 if self.rows.tokenizer.analyzer == WORD else 1.5
        cdef double distinct = min(n_tokens, <double>self.rows.n_columns)
        sizes[0], sizes[1], sizes[2] = 3 * size, 4 * size, 4 * size
        sizes[3], sizes[4], sizes[5] = 4 * n_tokens, 8 * distinct, 16 * distinct
        return 11 * size + 4 * n_tokens + 24 * distinct

    cdef double room_for(self, double n_bytes) noexcept nogil:
        cdef double sizes[N_BUFFERS]
        return self.plan(n_bytes, sizes) + N_BUFFERS * (FIXED_ROOM + 16)

    cdef int read(
        self, Text text, const Reading* how, Entries* entries, Room room
    ) noexcept nogil:
        if room.size < N_BUFFERS * (FIXED_ROOM + 16):
            return NO_MEMORY
        # Few texts come near the worst case, so less room is shared in proportion.
        cdef double sizes[N_BUFFERS]
        cdef double needed = self.plan(text.length * (4.0 if text.width else 1), sizes)
        cdef double share = min((room.size - N_BUFFERS * (FIXED_ROOM + 16)) / needed, 1)
        cdef Workspace work
        work.text = lend(&room, share * sizes[0])
        work.spare = lend(&room, share * sizes[1])
        work.edges = lend(&room, share * sizes[2])
        work.ids.buffer = lend(&room, share * sizes[3])
        work.values = lend(&room, share * sizes[4])
        work.tallies = lend(&room, share * sizes[5])
        work.ids.count, work.marks = 0, NULL
        return self.rows.tokenizer.cut(
            text, &work, Sink(&self.rows.vocabulary.table, NULL, &work.ids)
        ) or self.rows.count_ids(&work, how, entries)
