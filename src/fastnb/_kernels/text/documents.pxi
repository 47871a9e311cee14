# A corpus as the tokeniser reads it: strings in place, or tokens packed end to end.

# What a batch of documents holds. A lone string, in a row of its own, may be either.
STRINGS, TOKENS, LONE_STRINGS = "strings", "tokens", "lone strings"


@cython.final
cdef class PackedStrings(Strings):
    """Strings copied as UTF-8, which takes a fifth of the memory of their objects."""

    cdef Buffer text, edges
    cdef Py_ssize_t size

    def __dealloc__(self):
        free(self.text.data)
        free(self.edges.data)

    cdef inline int append(self, Text text) except -1:
        cdef Py_ssize_t at
        if make_room(&self.text, self.size + 4 * text.length + 1) or make_room(
            &self.edges, 8 * (self.n_rows + 2)
        ):
            raise_problems(NO_MEMORY)
        cdef char* end = self.text.data + self.size
        if text.width:
            for at in range(text.length):
                end = put_utf8(end, code_point_at(&text, at))
        else:
            memcpy(end, text.data, text.length)
            end += text.length
        (<int64_t*>self.edges.data)[self.n_rows] = self.size
        self.size = end - self.text.data
        self.n_rows += 1
        (<int64_t*>self.edges.data)[self.n_rows] = self.size
        return 0

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        cdef const int64_t* edges = <int64_t*>self.edges.data + row
        cdef Py_ssize_t at
        for at in range(count):
            texts[at] = Text(
                self.text.data + edges[at], edges[at + 1] - edges[at], 0, False
            )
        return 0


cpdef bint is_row(value) except -1:
    """Say whether a document is a sequence of strings, rather than one."""
    if isinstance(value, (str, bytes, bytearray, memoryview)):
        return False
    return isinstance(value, (list, tuple, cnp.ndarray)) or isinstance(value, Sequence)


cdef str as_str(Text text):
    if not text.width:
        return PyUnicode_DecodeUTF8(text.data, text.length, "surrogatepass")
    cdef Py_ssize_t at
    for at in range(text.length if text.width == 4 else 0):
        if (<const uint32_t*>text.data)[at] > 0x10FFFF:
            raise_problems(MALFORMED)
    return PyUnicode_FromKindAndData(text.width, text.data, text.length)


@cython.final
cdef class Documents:
    """A view of a column of strings, or a copy of any iterable of lists of tokens.

    ``spell`` gives the string that stands for a token of another type.
    """

    cdef Strings strings
    cdef readonly Py_ssize_t n_rows
    # Roughly the bytes of text, to estimate work from.
    cdef readonly Py_ssize_t size
    # STRINGS, TOKENS or LONE_STRINGS; None if there is no text at all.
    cdef public object holds
    # For messages: a lone string that looks like no token, and the column's name.
    cdef public object doubtful, name
    # With lists, ``strings`` holds their tokens end to end, and each starts here.
    cdef Buffer start_buffer
    cdef int64_t* token_starts

    def __cinit__(self, column, bint tokenized=False, spell=None):
        if tokenized:
            self.flatten(column, spell)
        else:
            self.strings = read_strings(column)
            self.n_rows = self.strings.n_rows
        self.measure()

    def __dealloc__(self):
        free(self.start_buffer.data)

    cdef measure(self):
        cdef Extent extent
        raise_problems(self.strings.measure(&extent))
        if extent.longest > MOST_BYTES:
            raise ValueError("A document is over the limit of 1 GiB. Split it.")
        self.size = OVERHEAD * self.n_rows + self.strings.n_rows + extent.total
        if self.token_starts != NULL:
            self.holds = TOKENS if self.strings.n_rows else None
        else:
            self.holds = STRINGS if extent.total else None

    cdef flatten(self, column, spell):
        cdef PackedStrings tokens = PackedStrings.__new__(PackedStrings)
        self.strings = tokens
        self.end_row()
        for document in column:
            if type(document) is not list and not is_row(document):
                if not is_missing(document):
                    raise TypeError(
                        f"Expected a list of tokens in row {self.n_rows}, as in the "
                        f"other rows, not {type(document).__name__}."
                    )
                document = ()
            for token in document:
                if not is_str(<PyObject*>token):
                    token = self.spelled(token, spell)
                tokens.append(text_of(<PyObject*>token))
            self.n_rows += 1
            self.end_row()
            PyErr_CheckSignals()

    cdef str spelled(self, token, spell):
        if spell is None:
            raise TypeError(
                f"Tokens must be str, but row {self.n_rows} holds "
                f"{type(token).__name__}."
            )
        return "" + spell(token)

    cdef inline int end_row(self) except -1:
        if make_room(&self.start_buffer, 8 * (self.n_rows + 1)):
            raise_problems(NO_MEMORY)
        self.token_starts = <int64_t*>self.start_buffer.data
        self.token_starts[self.n_rows] = self.strings.n_rows
        return 0

    cdef inline Py_ssize_t size_of(self, Py_ssize_t row) except -1:
        cdef Text text
        if self.token_starts != NULL:
            return OVERHEAD + 6 * (self.token_starts[row + 1] - self.token_starts[row])
        if self.strings.read(row, 1, &text):
            raise_problems(MALFORMED)
        return OVERHEAD + text.length

    def texts(self):
        """Yield each string, or each token; None for one that is missing."""
        cdef Text text
        cdef Py_ssize_t row
        for row in range(self.strings.n_rows):
            raise_problems(self.strings.read(row, 1, &text))
            yield as_str(text) if text.length >= 0 else None

    def any_missing(self):
        """Say whether a string is missing."""
        cdef Text texts[256]
        cdef Py_ssize_t row, at, count
        for row in range(0, self.strings.n_rows, 256):
            count = min(self.strings.n_rows - row, 256)
            raise_problems(self.strings.read(row, count, texts))
            for at in range(count):
                if texts[at].length < 0:
                    return True
        return False

    def any_spaces(self):
        """Say whether a token holds a space."""
        cdef PackedStrings tokens = <PackedStrings?>self.strings
        return tokens.size > 0 and memchr(tokens.text.data, SPACE, tokens.size) != NULL
