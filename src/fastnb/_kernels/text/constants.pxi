# Constants that text.pyx and its includes share.

cdef enum Analyzer:
    WORD
    CHAR
    CHAR_WB


cdef enum:
    SPACE = 32
    # No UTF-8 holds this byte. It marks white space that must not become a space.
    WHITE = 0xFF
    # Bytes after a text that may be read: a block of find_words, and a padded key.
    SLACK = 80
    # The longest document.
    MOST_BYTES = 1 << 30
