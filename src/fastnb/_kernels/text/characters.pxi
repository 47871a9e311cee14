# What each character becomes once it is lowercased, stripped of accents and classed.
#
# Python's own str methods fill the table, a page of code points at a time, when a
# document first needs them; a predictor, which cannot wait for the GIL, has them all
# filled at once. Every character that separates tokens becomes a space.

cdef enum:
    PAGE = 128
    N_POINTS = 0x110000
    CAPITAL_SIGMA = 0x3A3
    FINAL_SIGMA = 0x3C2
    # A mapping's low half holds up to four UTF-8 bytes, or for more their offset in
    # the expansions. Its high half holds their number and these flags.
    LENGTH = 0xFF
    PLAIN = 0x100  # four bytes at most, whatever the neighbouring characters
    KNOWN = 0x200
    CASED = 0x400
    CASE_IGNORABLE = 0x800
    # Only for the words of every script.
    MARK = 0x1000
    UNSPACED = 0x2000
    REPLACED = 0x4000  # NFC changes it, even alone
    COMPOSES = 0x8000  # NFC may change it for the sake of a later character
    ATTACHES = 0x10000  # NFC may move it, or join it to an earlier one
    COMBINING_SHIFT = 24  # the top byte is its combining class
    # Python's longest expansion has 33 bytes, and about 2,000 have more than four.
    EXPANSION_BYTES = 48
    MOST_EXPANSIONS = 1 << 15


@cython.final
cdef class Characters:
    cdef Analyzer analyzer
    cdef bint lowercase, every_script, only_ascii
    cdef object strip_accents, unicodedata
    # Zero until known; the system maps only the parts that are written.
    cdef uint64_t* mappings
    cdef char* expansions
    cdef Py_ssize_t n_expansions
    # What each byte becomes, or WHITE if it needs the general path.
    cdef char ascii[256]
    # Whether every page is known, but for those in which Unicode has no character.
    cdef bint is_complete
    cdef PyObject* tables  # NULL, or the Compositions, which are never freed

    def __cinit__(self, int analyzer, bint lowercase, strip_accents, bint every_script):
        import unicodedata

        self.every_script, self.only_ascii = every_script, strip_accents == "ascii"
        self.analyzer, self.lowercase = <Analyzer>analyzer, lowercase
        self.strip_accents, self.unicodedata = strip_accents, unicodedata
        self.mappings = <uint64_t*>calloc(N_POINTS, sizeof(uint64_t))
        self.expansions = <char*>malloc(MOST_EXPANSIONS * EXPANSION_BYTES)
        if self.mappings == NULL or self.expansions == NULL:
            raise MemoryError
        self.learn_page(0)
        memset(self.ascii, WHITE, 256)
        cdef int point
        for point in range(128):
            self.ascii[point] = <char>self.mappings[point]

    def __dealloc__(self):
        free(self.mappings)
        free(self.expansions)

    cdef bytes translate(self, str text):
        # Lowercasing İ gives i and a combining dot. That dot is not kept as a mark, so
        # that composed Latin text has the same words under either rule.
        cdef bint keeps_marks = self.every_script and text >= "\u0300"
        if self.lowercase:
            text = text.lower()
        if self.strip_accents:
            text = self.unicodedata.normalize("NFKD", text)
        translation = b""
        for character in text:
            if self.only_ascii and character > "\x7f":
                continue
            if self.strip_accents and self.unicodedata.combining(character):
                continue
            if character.isspace() and character != " " and self.analyzer == CHAR:
                translation += b"\xff"
            elif character.isspace() or not (
                self.analyzer != WORD
                or character.isalnum()
                or character == "_"
                or (keeps_marks and is_mark(character, self.unicodedata))
            ):
                character = " "
            translation += (<str>character).encode("utf-8", "surrogatepass")
        return translation

    cdef int learn_page(self, uint32_t point) except -1:
        cdef uint64_t low, high
        cdef bytes translation
        cdef str character
        for point in range(point - point % PAGE, point - point % PAGE + PAGE):
            if self.mappings[point]:  # by another thread
                continue
            character = chr(point)
            translation = self.translate(character)
            low, high = 0, KNOWN | len(translation)
            if self.every_script:
                high |= script_flags(character, self.unicodedata)
                if self.strip_accents == "unicode":  # a radical becomes an ideograph
                    for part in self.unicodedata.normalize("NFKD", character):
                        high |= script_flags(part, self.unicodedata) & UNSPACED
            # Python shows these two properties only in how it lowercases a sigma.
            if (character + "Σ").lower().endswith("ς"):
                high |= CASED
            elif ("A" + character + "Σ").lower().endswith("ς"):
                high |= CASE_IGNORABLE
            if len(translation) <= 4:
                memcpy(&low, <const char*>translation, len(translation))
                high |= 0 if self.lowercase and point == CAPITAL_SIGMA else PLAIN
            else:
                low = self.keep_expansion(translation)
            # Atomic, so that a thread that sees the offset sees the expansion too.
            replace_if(self.mappings + point, 0, high << 32 | low)
        return 0

    cdef int complete(self) except -1:
        """Learn all that any text can need, so that none takes the GIL."""
        if self.is_complete:
            return 0
        tables = compositions(self.unicodedata)
        self.tables = <PyObject*>tables
        cdef uint32_t first, point
        for first in range(0, N_POINTS, PAGE):
            PyErr_CheckSignals()
            page = list(map(chr, range(first, first + PAGE)))
            kinds = set(map(self.unicodedata.category, page))
            if self.mappings[first + PAGE - 1] or kinds <= {"Cn", "Co"}:
                continue
            if kinds != {"Lo"} or not self.is_ideograph(page[0]):
                self.learn_page(first)
                continue
            # Most characters are ideographs, which differ in nothing but their bytes.
            flags = script_flags(page[0], self.unicodedata) if self.every_script else 0
            for point in range(first, first + PAGE):
                self.mappings[point] = self.unchanged(point) | <uint64_t>flags << 32
        self.is_complete = True
        return 0

    cdef bint is_ideograph(self, str character) except -1:
        return self.unicodedata.name(character, "").startswith("CJK UNIFIED")

    cdef uint64_t unchanged(self, uint32_t point) noexcept nogil:
        """Return the mapping of a character beyond ASCII that has no other form."""
        cdef uint64_t low = 0, length = 0
        if not self.only_ascii:
            length = put_utf8(<char*>&low, point) - <char*>&low
        return (KNOWN | PLAIN | length) << 32 | low

    cdef uint64_t unassigned(self, uint32_t point) noexcept nogil:
        if self.analyzer == WORD and not self.only_ascii:
            return self.mappings[SPACE]
        return self.unchanged(point)

    cdef void find_tables(self) noexcept with gil:
        """Set ``tables``, unless memory runs out."""
        try:
            tables = compositions(self.unicodedata)
            self.tables = <PyObject*>tables
        except MemoryError:
            pass

    cdef Py_ssize_t keep_expansion(self, bytes translation) except -1:
        cdef Py_ssize_t place
        with cython.critical_section(self):
            place = self.n_expansions * EXPANSION_BYTES
            self.n_expansions += 1
        if self.n_expansions > MOST_EXPANSIONS or len(translation) > EXPANSION_BYTES:
            raise MemoryError
        memcpy(self.expansions + place, <const char*>translation, len(translation))
        return place

    cdef void learn(self, uint32_t point) noexcept with gil:
        try:
            if not self.mappings[point]:
                self.learn_page(point)
        except MemoryError:
            pass

    cdef uint64_t mapping(self, uint32_t point) noexcept nogil:
        """Return a character's mapping, or 0 when memory runs out."""
        if not self.mappings[point]:
            if self.is_complete:
                return self.mappings[point] or self.unassigned(point)
            self.learn(point)
        return self.mappings[point]

    cdef bint meets_cased(
        self, const Text* text, Py_ssize_t at, int step
    ) noexcept nogil:
        """Look one way for a cased letter, for Unicode's final-sigma rule."""
        cdef uint64_t flags = CASE_IGNORABLE
        while flags & CASE_IGNORABLE and 0 <= at + step < text.length:
            at += step
            flags = self.mapping(code_point_at(text, at)) >> 32
        return flags & CASED != 0

    cdef Py_ssize_t write_rare(
        self, const Text* text, Py_ssize_t at, Buffer* out, Py_ssize_t size
    ) noexcept nogil:
        """Append a character that is not PLAIN; return the size, or -1."""
        cdef uint32_t point = code_point_at(text, at)
        if point == CAPITAL_SIGMA and self.lowercase:
            if self.meets_cased(text, at, -1) and not self.meets_cased(text, at, 1):
                point = FINAL_SIGMA
        cdef uint64_t mapping = self.mapping(point)
        cdef Py_ssize_t length = mapping >> 32 & LENGTH
        cdef Py_ssize_t needed = size + length + 4 * (text.length - at) + SLACK
        if not mapping or make_room(out, needed):
            return -1
        if length > 4:
            memcpy(out.data + size, self.expansions + <uint32_t>mapping, length)
        else:
            memcpy(out.data + size, &mapping, 4)
        return size + length

    cdef inline Py_ssize_t write_points(
        self, Text text, int width, Buffer* out, uint64_t* flags
    ) noexcept nogil:
        cdef const uint64_t* mappings = self.mappings
        cdef char* data = out.data
        cdef Py_ssize_t at, size = 1
        cdef uint64_t mapping, seen = 0
        cdef Text fixed = Text(text.data, text.length, width, False)
        for at in range(fixed.length):
            mapping = mappings[code_point_at(&fixed, at)]
            if mapping >> 32 & PLAIN:
                memcpy(data + size, &mapping, 4)
                size += mapping >> 32 & LENGTH
            else:
                size = self.write_rare(&text, at, out, size)
                data = out.data
                if size < 0:
                    break
                mapping = mappings[code_point_at(&fixed, at)]
            seen |= mapping
        flags[0] = seen >> 32
        return size

    cdef Py_ssize_t write_wide(
        self, Text text, Buffer* out, uint64_t* flags
    ) noexcept nogil:
        """Translate code points; return the size, or -1. ``flags`` gets all theirs."""
        if make_room(out, 4 * text.length + SLACK + 1):
            return -1
        if text.width == 1:
            return self.write_points(text, 1, out, flags)
        if text.width == 2:
            return self.write_points(text, 2, out, flags)
        return self.write_points(text, 4, out, flags)

    cdef inline bint write_ascii(self, Text text, char* out) noexcept nogil:
        """Translate byte for byte; return False if the general path is needed."""
        cdef const uint8_t* data = <const uint8_t*>text.data
        cdef const char* table = self.ascii
        cdef uint8_t seen = 0
        cdef Py_ssize_t block, start, at
        if text.length < 8:
            for at in range(text.length):
                seen |= table[data[at]]
                out[at] = table[data[at]]
            return seen < 0x80
        for block in range((text.length + 7) >> 3):
            start = min(8 * block, text.length - 8)
            for at in range(8):
                seen |= table[data[start + at]]
                out[start + at] = table[data[start + at]]
            if seen >= 0x80:
                return False
        return True

    cdef int normalize(
        self, Text text, Workspace* work, Py_ssize_t* size, uint64_t* flags
    ) noexcept nogil:
        """Write a space, the translated text and SLACK spaces, which ``size`` omits."""
        cdef Buffer* out = &work.text
        cdef Buffer* spare = &work.spare
        if make_room(out, text.length + SLACK + 1):
            return NO_MEMORY
        if not text.width and self.write_ascii(text, out.data + 1):
            size[0] = text.length + 1
        else:
            if not text.width:
                if make_room(spare, 4 * text.length):
                    return NO_MEMORY
                text.length = decode_utf8(text, <uint32_t*>spare.data)
                if text.length < 0:
                    return MALFORMED
                text.data, text.width = spare.data, 4
            size[0] = self.write_wide(text, out, flags)
            if size[0] >= 0 and flags[0] & (REPLACED | ATTACHES):
                if may_need_nfc(self.mappings, &text):
                    if to_nfc(self, &text, &work.edges):
                        return NO_MEMORY
                    size[0] = self.write_wide(text, out, flags)
            if size[0] < 0:
                return NO_MEMORY
        out.data[0] = SPACE
        memset(out.data + size[0], SPACE, SLACK)
        return 0


cdef dict CHARACTERS = {}


cdef Characters characters_for(
    Analyzer analyzer, bint lowercase, strip_accents, bint every_script
):
    """Return the one table that all models with these settings share."""
    settings = analyzer, lowercase, strip_accents, every_script
    if settings not in CHARACTERS:
        CHARACTERS.setdefault(settings, Characters(*settings))
    return CHARACTERS[settings]
