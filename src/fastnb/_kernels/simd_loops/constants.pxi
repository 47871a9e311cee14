# Constants that several includes use. Those of the view itself are in rows.pxd.

cdef enum:
    MOST_LANES = 8  # doubles in the widest vector, AVX-512's
    CACHE_LINE = 64  # in bytes
    SLICE_BYTES = 512 << 10  # data that stays in one core's cache
    HUGE_TABLE_BYTES = 8 << 20  # a larger table comes from memory for every block
    FRESH_BYTES = 32 << 20  # from this size, glibc takes zeroed pages from the system
    SPAN_ENTRIES = 512  # CSR entries read at once, unless one row has more
    ENTRIES_AHEAD = 24  # how far a pass over CSC or COO entries prefetches
    N_PLANES = 4  # numbers in the moments of one column and class
    MOST_BLOCK_ROWS = 256  # rows scored at once
