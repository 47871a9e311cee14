# Words in every script: marks stay with their letters, and where a script is written
# without spaces, each two neighbouring characters are a word.

# How Unicode's names begin for the letters of those scripts.
cdef tuple UNSPACED_SCRIPTS = (
    "CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO ",
    "YI ", "THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "NEW TAI ", "JAVANESE ",
    "BALINESE ",
)


cdef bint is_mark(str character, unicodedata) except -1:
    """Say whether it belongs to a letter, unlike the marks that make emoji."""
    return unicodedata.category(character) in ("Mn", "Mc") and (
        "VARIATION SELECTOR" not in unicodedata.name(character, "")
    )


cdef uint64_t script_flags(str character, unicodedata) except? 0:
    cdef uint64_t flags = unicodedata.combining(character) << COMBINING_SHIFT
    if character < "\u0300":  # any may take an accent
        return flags | COMPOSES
    if is_mark(character, unicodedata):
        flags |= MARK
    elif character.isalpha() or character == "\u3007":  # the ideograph for zero
        if unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS):
            flags |= UNSPACED
    if not unicodedata.is_normalized("NFC", character):
        flags |= REPLACED
    if flags >> COMBINING_SHIFT:
        return flags | ATTACHES
    # The tables take milliseconds to make. Only these scripts have many marks that
    # compose with nothing, or characters that attach although their class is 0.
    if not (0x590 <= ord(character) < 0x1E00 or 0x10000 <= ord(character) < 0x1F000):
        return flags | COMPOSES
    cdef Compositions tables = compositions(unicodedata)
    if character in tables.firsts or not unicodedata.is_normalized("NFD", character):
        flags |= COMPOSES
    return flags | (ATTACHES if character in tables.seconds else 0)


cdef bint may_need_nfc(const uint64_t* mappings, const Text* text) noexcept nogil:
    """Unicode's quick check (UAX #15), also passing marks that nothing can take."""
    cdef uint64_t flags, base = 0, order, last_order = 0
    cdef Py_ssize_t at
    for at in range(text.length):
        flags = mappings[code_point_at(text, at)] >> 32
        order = flags >> COMBINING_SHIFT
        if flags & REPLACED or 0 < order < last_order:
            return True
        if flags & ATTACHES and base & COMPOSES:
            return True
        base, last_order = base if order else flags, order
    return False


cdef inline uint32_t point_in(const char* text, int width) noexcept nogil:
    """Return the code point whose valid UTF-8 of this width is at ``text``."""
    cdef uint32_t point = <uint8_t>text[0]
    cdef int at
    if width > 1:
        point &= 0x7F >> width
    for at in range(1, width):
        point = point << 6 | text[at] & 63
    return min(point, 0x10FFFFU)


cdef Py_ssize_t cut_word(
    Characters characters, const char* text, uint32_t at, uint32_t end, uint32_t* out
) noexcept nogil:
    """Write the edges of the words in a run of letters and marks; return how many."""
    # A run is the characters of one kind so far; its last word is at ``out[size - 2]``.
    cdef uint32_t start, previous = 0
    cdef Py_ssize_t run = 0, size = 0
    cdef uint64_t flags, kind = 0
    cdef int width
    while at < end:
        start, width = at, utf8_width(text[at])
        flags = characters.mapping(point_in(text + at, width)) >> 32
        at += width
        if flags & MARK:
            if run:  # otherwise it has no letter, and is dropped
                out[size - 1] = at
            continue
        if not run or flags & UNSPACED != kind:
            if run and not kind:
                size -= 2 - 2 * drop_single_letters(text, out + size - 2, 1)
            run, kind, out[size] = 0, flags & UNSPACED, start
            size += 2
        elif kind and run > 1:
            out[size] = previous
            size += 2
        out[size - 1], previous = at, start
        run += 1
    if run and not kind:
        size -= 2 - 2 * drop_single_letters(text, out + size - 2, 1)
    return size // 2
