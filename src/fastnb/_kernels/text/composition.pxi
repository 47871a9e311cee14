# Unicode's normalisation form C (UAX #15), with no GIL: decompose, order and compose.

cdef enum:
    # While a text is normalised, a code point's top byte is its combining class.
    POINT = (1 << 21) - 1
    MAY_ATTACH = 1 << 21
    MOST_PARTS = 4  # of a canonical decomposition
    # Hangul composes by arithmetic: a leading consonant, a vowel, then a trailing one.
    HANGUL = 0xAC00
    LEADS = 0x1100
    VOWELS = 0x1161
    TRAILS = 0x11A7
    N_LEADS = 19
    N_VOWELS = 21
    N_TRAILS = 28


@cython.final
cdef class Compositions:
    """Python's own Unicode data, as sorted tables."""

    # The characters that NFC may join to a later one, and to an earlier one.
    cdef set firsts, seconds
    # The code points that decompose, and the parts of each, padded with zeros.
    cdef const uint64_t[::1] wholes
    cdef const uint32_t[:, ::1] parts
    # Each pair that composes, as one number, and what it gives.
    cdef const uint64_t[::1] pairs
    cdef const uint32_t[::1] composites

    def __cinit__(self, unicodedata):
        self.firsts = set(map(chr, range(LEADS, LEADS + N_LEADS)))
        self.seconds = set(map(chr, range(VOWELS, TRAILS + N_TRAILS)))
        wholes, parts, pairs = [], [], []
        for character in filter(unicodedata.decomposition, map(chr, range(0x30000))):
            names = unicodedata.decomposition(character).split()
            if names[0][0] == "<":
                continue
            wholes.append(ord(character))
            decomposed = unicodedata.normalize("NFD", character)
            parts.append(list(map(ord, decomposed.ljust(MOST_PARTS, "\0"))))
            if len(names) == 2 and unicodedata.is_normalized("NFC", character):
                first, second = int(names[0], 16), int(names[1], 16)
                self.firsts.add(chr(first))
                self.seconds.add(chr(second))
                pairs.append((first << 32 | second, ord(character)))
        self.wholes = np.array(wholes, np.uint64)
        self.parts = np.array(parts, np.uint32)
        ordered = np.array(sorted(pairs), np.uint64)
        self.pairs = ordered[:, 0].copy()
        self.composites = ordered[:, 1].astype(np.uint32)

    cdef inline int decompose(self, uint32_t point, uint32_t* out) noexcept nogil:
        """Write a code point's parts; return their number. Hangul may stay whole."""
        cdef Py_ssize_t at = -1
        cdef int count = 0
        if point >= self.wholes[0]:
            at = place_of(&self.wholes[0], self.wholes.shape[0], point)
        if at < 0:
            out[0] = point
            return 1
        while count < MOST_PARTS and self.parts[at, count]:
            out[count] = self.parts[at, count]
            count += 1
        return count

    cdef uint32_t composite(self, uint32_t first, uint32_t second) noexcept nogil:
        """Return what two code points compose to, or 0."""
        if LEADS <= first < LEADS + N_LEADS and VOWELS <= second < VOWELS + N_VOWELS:
            return HANGUL + ((first - LEADS) * N_VOWELS + second - VOWELS) * N_TRAILS
        if HANGUL <= first < HANGUL + N_LEADS * N_VOWELS * N_TRAILS:
            if (first - HANGUL) % N_TRAILS == 0 and TRAILS < second < TRAILS + N_TRAILS:
                return first + second - TRAILS
        cdef Py_ssize_t at = place_of(
            &self.pairs[0], self.pairs.shape[0], <uint64_t>first << 32 | second
        )
        return 0 if at < 0 else self.composites[at]

    cdef Py_ssize_t compose(self, uint32_t* points, Py_ssize_t count) noexcept nogil:
        """Join ordered marks to their letters, in place; return the bare points."""
        cdef Py_ssize_t at, kept = 0, letter = -1
        cdef uint32_t point, order, joined, last_order = 0
        for at in range(count):
            point, order = points[at] & POINT, points[at] >> COMBINING_SHIFT
            # A mark between the two blocks them, unless it is of a lower class.
            if points[at] & MAY_ATTACH and letter >= 0:
                if kept == letter + 1 or last_order < order:
                    joined = self.composite(points[letter], point)
                    if joined:
                        points[letter] = joined
                        continue
            letter = letter if order else kept
            points[kept], last_order = point, order
            kept += 1
        return kept


cdef list COMPOSITIONS = []


cdef Compositions compositions(unicodedata):
    """Return the one set of tables, which takes milliseconds to make."""
    if not COMPOSITIONS:
        COMPOSITIONS.append(Compositions(unicodedata))
    return COMPOSITIONS[0]


cdef inline Py_ssize_t place_of(
    const uint64_t* keys, Py_ssize_t size, uint64_t key
) noexcept nogil:
    """Return a key's place among sorted ones, or -1, by binary search."""
    cdef Py_ssize_t half, low = 0
    while size > 1:
        half = size >> 1
        low += half & -<Py_ssize_t>(keys[low + half] <= key)
        size -= half
    return low if keys[low] == key else -1


cdef void order_marks(
    uint32_t* points, Py_ssize_t count, uint32_t* spare
) noexcept nogil:
    """Sort each run of marks by class. Counting sort is stable, and never quadratic."""
    cdef Py_ssize_t places[257]
    cdef Py_ssize_t at, stop, start = 0
    cdef bint ordered
    while start < count:
        stop, ordered = start, True
        while stop < count and points[stop] >> COMBINING_SHIFT:
            if stop > start:
                ordered &= (
                    points[stop - 1] >> COMBINING_SHIFT
                    <= points[stop] >> COMBINING_SHIFT
                )
            stop += 1
        if not ordered:
            memset(places, 0, sizeof(places))
            for at in range(start, stop):
                places[(points[at] >> COMBINING_SHIFT) + 1] += 1
            for at in range(256):
                places[at + 1] += places[at]
            for at in range(start, stop):
                spare[places[points[at] >> COMBINING_SHIFT]] = points[at]
                places[points[at] >> COMBINING_SHIFT] += 1
            memcpy(points + start, spare, 4 * (stop - start))
        start = stop + 1


cdef int to_nfc(Characters characters, Text* text, Buffer* out) noexcept nogil:
    """Point a text of code points at its normal form, in ``out``."""
    if characters.tables == NULL:
        characters.find_tables()
    cdef PyObject* tables = characters.tables
    cdef Py_ssize_t at, count = 0
    cdef uint32_t* points
    cdef uint64_t flags
    if tables == NULL:
        return NO_MEMORY
    for at in range(text.length):
        if make_room(out, 8 * (count + MOST_PARTS)):  # half of it is for sorting
            return NO_MEMORY
        points = <uint32_t*>out.data + count
        count += (<Compositions>tables).decompose(code_point_at(text, at), points)
    points = <uint32_t*>out.data
    for at in range(count):
        flags = characters.mapping(points[at]) >> 32
        if not flags:
            return NO_MEMORY
        points[at] |= flags >> COMBINING_SHIFT << COMBINING_SHIFT
        points[at] |= MAY_ATTACH if flags & ATTACHES else 0
    order_marks(points, count, points + count)
    text[0] = Text(out.data, (<Compositions>tables).compose(points, count), 4, False)
    return 0
