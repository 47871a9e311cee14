# The functions of fastnb.h. They trust nothing but that a pointer is null or valid.

cdef enum:
    ALIGNMENT = 64
    # A call that is lent no scratch has these bytes on the stack. The larger frame is
    # apart, since on some platforms each page of a frame costs time.
    LITTLE_STACK = 3 << 10
    MOST_STACK = 60 << 10
    MOST_LENGTH = 1 << 30  # of a text or a sparse row, as for a document


cdef struct Handle:
    fastnb_predictor public
    PyObject* owner


cdef struct Sample:
    # A row of any kind. If it is sparse, ``row`` has its values.
    const double* row
    bint sparse
    const int32_t* columns
    Py_ssize_t n_entries
    const fastnb_text* texts


cdef int status_of(int problems, int malformed) noexcept nogil:
    if problems & NO_MEMORY:
        return FASTNB_NEEDS_SCRATCH
    if problems & MALFORMED:
        return malformed
    if problems & MISSING:
        return FASTNB_NAN
    if problems & INFINITE:
        return FASTNB_INFINITE
    if problems & NEGATIVE:
        return FASTNB_TOO_LOW
    return FASTNB_OVERFLOW if problems & OVERFLOW else FASTNB_BAD_CODE


cdef inline Py_ssize_t aligned(Py_ssize_t n_bytes) noexcept nogil:
    return (n_bytes + ALIGNMENT - 1) & -ALIGNMENT


cdef inline Room room_in(void* start, size_t n_bytes) noexcept nogil:
    cdef Py_ssize_t gap = -<size_t>start % ALIGNMENT
    return Room(<char*>start + gap, <Py_ssize_t>min(n_bytes, SIZE_MAX // 2) - gap)


cdef inline char* take(Room* room, Py_ssize_t n_bytes) noexcept nogil:
    room.start += n_bytes
    room.size -= n_bytes
    return room.start - n_bytes


cdef inline double utf8_bytes(fastnb_text text) noexcept nogil:
    return text.length * (4.0 if text.width else 1.0)


@cython.final
cdef class Engine:
    """What a struct's functions run on. The scorers of other kinds of row are None."""

    cdef Handle handle
    cdef RowScorer dense, sparse
    # A pointer, so that no compiler merges that large frame into a caller's.
    cdef int (*on_stack)(Engine, const Sample*, double*) noexcept nogil
    cdef Cells cells
    cdef tuple readers
    cdef PyObject** reader_items
    cdef Py_ssize_t n_texts
    # The scratch of a dense row: for a copy of it, its texts' entries, and all of it.
    cdef Py_ssize_t copy_bytes, entries_bytes, dense_bytes
    cdef bint is_plain  # whether the scorer takes a row as it is, in little scratch

    def __cinit__(
        self, RowScorer dense not None, RowScorer sparse, Cells cells not None, readers
    ):
        self.dense, self.sparse, self.cells = dense, sparse, cells
        self.readers = tuple([<TextReader?>reader for reader in readers])
        self.reader_items = PySequence_Fast_ITEMS(self.readers)
        self.n_texts = len(self.readers)
        if (
            None in self.readers
            or (dense.n_sparse, dense.n_columns) != (self.n_texts, cells.n_columns)
            or sparse is not None
            and (sparse.n_sparse, sparse.n_columns, sparse.n_classes)
            != (1, 0, dense.n_classes)
        ):
            raise ValueError("The parts of a predictor do not fit together.")
        self.copy_bytes = aligned(8 * dense.n_columns) if cells.n_recoded else 0
        self.entries_bytes = aligned(self.n_texts * sizeof(Entries))
        self.dense_bytes = self.copy_bytes + self.entries_bytes + dense.scratch_bytes
        self.is_plain = self.dense_bytes <= LITTLE_STACK - ALIGNMENT and not (
            self.n_texts or cells.n_coded or cells.n_recoded
        )
        self.handle.owner, self.on_stack = <PyObject*>self, on_stack
        self.handle.public = fastnb_predictor(
            FASTNB_VERSION,
            dense.n_classes,
            dense.n_columns,
            self.n_texts,
            classify,
            classify_sparse,
            classify_text,
            classify_mixed,
            code,
            scratch_size,
        )

    cdef double room_for(self, double length) noexcept nogil:
        cdef double most = self.dense_bytes, longest = 0
        cdef Py_ssize_t at
        for at in range(self.n_texts):  # any one of them may have all the bytes
            longest = (<TextReader>self.reader_items[at]).room_for(length)
            most += longest + 2 * ALIGNMENT
        if self.sparse is not None:
            longest = self.sparse.scratch_bytes + self.sparse.room_for_sparse(length)
            most = max(most, longest)
        return most + ALIGNMENT

    cdef inline int run_plain(self, const double* row) noexcept nogil:
        """What ``run`` comes to for the label of a plain row."""
        cdef double little[LITTLE_STACK >> 3]
        cdef int found = self.dense.score(
            row, NULL, NULL, room_in(little, LITTLE_STACK).start
        )
        return found if found >= 0 else status_of(-found, FASTNB_BAD_INDEX)

    cdef inline int run(
        self, const Sample* sample, const fastnb_buffers* buffers
    ) noexcept nogil:
        cdef double little[LITTLE_STACK >> 3]
        cdef double* shares = NULL
        cdef int found
        cdef Room room = room_in(little, LITTLE_STACK)
        if buffers != NULL:
            shares = buffers.probabilities
            if shares and buffers.n_probabilities != self.handle.public.n_classes:
                return FASTNB_WRONG_SIZE
        if buffers != NULL and buffers.scratch != NULL:
            room = room_in(buffers.scratch, buffers.scratch_bytes)
        elif sample.sparse or self.n_texts or self.dense_bytes > room.size:
            found = self.on_stack(self, sample, shares)
            if found == FASTNB_NEEDS_SCRATCH and buffers != NULL:
                if buffers.scratch_bytes == FASTNB_MAY_ALLOCATE:
                    return self.run_on_heap(sample, shares)
            return found
        return self.run_in(sample, shares, room)

    cdef int run_on_heap(self, const Sample* sample, double* shares) noexcept nogil:
        cdef double length = sample.n_entries, size = 0
        cdef int found = FASTNB_NEEDS_SCRATCH
        cdef Py_ssize_t at
        cdef void* memory
        for at in range(self.n_texts):
            length += utf8_bytes(sample.texts[at])
        # The worst case can be far too much to ask for, so come to it by steps.
        while found == FASTNB_NEEDS_SCRATCH and size <= self.room_for(length):
            size = 4 * max(size, 8 * length, <double>MOST_STACK)
            memory = malloc(<size_t>size) if size < <double>SIZE_MAX / 4 else NULL
            if memory == NULL:
                break
            found = self.run_in(sample, shares, room_in(memory, <size_t>size))
            free(memory)
        return found

    cdef inline int run_in(
        self, const Sample* sample, double* shares, Room room
    ) noexcept nogil:
        if sample.sparse:
            return self.run_sparse(sample, shares, room)
        if room.size < self.dense_bytes:
            return FASTNB_NEEDS_SCRATCH
        cdef char* scratch = take(&room, self.dense.scratch_bytes)
        cdef const double* row = sample.row
        cdef Entries* entries = NULL
        cdef int found
        if not self.cells.are_codes(row):
            return FASTNB_BAD_CODE
        if self.copy_bytes:
            row = <double*>take(&room, self.copy_bytes)
            if self.cells.recode(sample.row, <double*>row):
                return FASTNB_INFINITE
        if self.n_texts:
            entries = <Entries*>take(&room, self.entries_bytes)
            found = self.read_texts(sample.texts, entries, room)
            if found:
                return status_of(found, FASTNB_BAD_TEXT)
        found = self.dense.score(row, entries, shares, scratch)
        return found if found >= 0 else status_of(-found, FASTNB_BAD_INDEX)

    cdef int run_sparse(
        self, const Sample* sample, double* shares, Room room
    ) noexcept nogil:
        if room.size < self.sparse.scratch_bytes:
            return FASTNB_NEEDS_SCRATCH
        cdef char* scratch = take(&room, self.sparse.scratch_bytes)
        cdef Entries entries = Entries(sample.columns, sample.row, sample.n_entries)
        cdef int found = -self.sparse.read_sparse(&entries, room)
        if not found:
            found = self.sparse.score(NULL, &entries, shares, scratch)
        return found if found >= 0 else status_of(-found, FASTNB_BAD_INDEX)

    cdef int read_texts(
        self, const fastnb_text* texts, Entries* entries, Room room
    ) noexcept nogil:
        """Give each text a share of the room, in proportion to what it may need."""
        cdef double share, needed = 0
        cdef Py_ssize_t at, size
        cdef int problems = 0
        for at in range(self.n_texts if self.n_texts > 1 else 0):
            needed += self.room_for_text(texts, at)
        share = min(room.size / max(needed, 1), 1)
        for at in range(self.n_texts):
            size = room.size
            if at + 1 < self.n_texts:
                size = min(<Py_ssize_t>(share * self.room_for_text(texts, at)), size)
                size &= -ALIGNMENT
            problems |= (<TextReader>self.reader_items[at]).read(
                Text(texts[at].data, texts[at].length, texts[at].width, False),
                self.dense.reading(at),
                entries + at,
                Room(take(&room, size), size),
            )
        return problems

    cdef inline double room_for_text(
        self, const fastnb_text* texts, Py_ssize_t at
    ) noexcept nogil:
        return ALIGNMENT + (<TextReader>self.reader_items[at]).room_for(
            utf8_bytes(texts[at])
        )


cdef int on_stack(Engine engine, const Sample* sample, double* shares) noexcept nogil:
    cdef double memory[MOST_STACK >> 3]
    return engine.run_in(sample, shares, room_in(memory, MOST_STACK))


cdef inline PyObject* owner_of(const fastnb_predictor* self) noexcept nogil:
    return (<const Handle*>self).owner


cdef int classify(
    const fastnb_predictor* self,
    const double* row,
    size_t n_columns,
    const fastnb_buffers* buffers,
) noexcept nogil:
    if self == NULL or row == NULL:
        return FASTNB_BAD_POINTER
    if self.n_texts:
        return FASTNB_WRONG_KIND
    if n_columns != self.n_columns:
        return FASTNB_WRONG_SIZE
    if (<Engine>owner_of(self)).is_plain and (
        buffers == NULL or not (buffers.probabilities or buffers.scratch)
    ):
        return (<Engine>owner_of(self)).run_plain(row)
    cdef Sample sample = Sample(row, False, NULL, 0, NULL)
    return (<Engine>owner_of(self)).run(&sample, buffers)


cdef int classify_sparse(
    const fastnb_predictor* self,
    const int32_t* columns,
    const double* values,
    size_t n_entries,
    const fastnb_buffers* buffers,
) noexcept nogil:
    if self == NULL or (n_entries and (columns == NULL or values == NULL)):
        return FASTNB_BAD_POINTER
    if (<Engine>owner_of(self)).sparse is None:
        return FASTNB_WRONG_KIND
    if n_entries > MOST_LENGTH:
        return FASTNB_WRONG_SIZE
    cdef Sample sample = Sample(values, True, columns, n_entries, NULL)
    return (<Engine>owner_of(self)).run(&sample, buffers)


cdef int classify_text(
    const fastnb_predictor* self,
    const char* utf8,
    size_t n_bytes,
    const fastnb_buffers* buffers,
) noexcept nogil:
    cdef fastnb_text text = fastnb_text(utf8, n_bytes, 0)
    if self != NULL and self.n_columns:
        return FASTNB_WRONG_KIND
    return classify_mixed(self, NULL, 0, &text, 1, buffers)


cdef int classify_mixed(
    const fastnb_predictor* self,
    const double* row,
    size_t n_columns,
    const fastnb_text* texts,
    size_t n_texts,
    const fastnb_buffers* buffers,
) noexcept nogil:
    if self == NULL or (n_columns and row == NULL) or (n_texts and texts == NULL):
        return FASTNB_BAD_POINTER
    if (n_columns > 0) != (self.n_columns > 0) or (n_texts > 0) != (self.n_texts > 0):
        return FASTNB_WRONG_KIND
    if n_columns != self.n_columns or n_texts != self.n_texts:
        return FASTNB_WRONG_SIZE
    cdef size_t at
    for at in range(n_texts):
        if texts[at].length and texts[at].data == NULL:
            return FASTNB_BAD_POINTER
        if texts[at].length > MOST_LENGTH or texts[at].width not in (0, 1, 2, 4):
            return FASTNB_WRONG_SIZE
    cdef Sample sample = Sample(row, False, NULL, 0, texts)
    return (<Engine>owner_of(self)).run(&sample, buffers)


cdef int code(
    const fastnb_predictor* self,
    size_t column,
    const char* utf8,
    size_t n_bytes,
    double* out,
) noexcept nogil:
    if self == NULL or out == NULL or (n_bytes and utf8 == NULL):
        return FASTNB_BAD_POINTER
    if column >= self.n_columns:
        return FASTNB_BAD_INDEX
    if n_bytes > MOST_LENGTH:
        return FASTNB_WRONG_SIZE
    return (<Engine>owner_of(self)).cells.look_up(column, utf8, n_bytes, out)


cdef size_t scratch_size(const fastnb_predictor* self, size_t length) noexcept nogil:
    if self == NULL:
        return 0
    return <size_t>min((<Engine>owner_of(self)).room_for(length) + 1, SIZE_MAX // 4)
