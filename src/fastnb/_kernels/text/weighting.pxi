# From a document's columns to its row of a matrix: sorted, counted and weighed.

cdef enum:
    # Up to this many tokens, comparing every pair beats a bitmap.
    FEW_TOKENS = 128
    SMALL_COUNTS = 64

# 1 + log(count), for the counts that are common.
cdef double DAMPED[SMALL_COUNTS]
DAMPED[:] = [1 + log(max(count, 1)) for count in range(SMALL_COUNTS)]


cdef Py_ssize_t sort_few(int32_t* ids, Py_ssize_t count, double* values) noexcept nogil:
    """Rank sort, which has no branch to mispredict. Equal ids share a rank.

    It ranks four ids in each pass, a loop that compilers vectorise, and so pads them.
    """
    cdef int32_t by_rank[FEW_TOKENS + 1]
    cdef int32_t repeats[FEW_TOKENS + 1]
    cdef int32_t ranks[4]
    cdef const int32_t* four
    cdef Py_ssize_t block, at, kept = 0, n_blocks = (count + 3) // 4
    for at in range(4):
        ids[count + at] = INT32_MAX
    memset(repeats, 0, 4 * (count + 1))
    for block in range(n_blocks):
        four = ids + 4 * block
        ranks[0] = ranks[1] = ranks[2] = ranks[3] = 0
        for at in range(4 * n_blocks):
            ranks[0] += ids[at] < four[0]
            ranks[1] += ids[at] < four[1]
            ranks[2] += ids[at] < four[2]
            ranks[3] += ids[at] < four[3]
        for at in range(4):
            by_rank[ranks[at]] = four[at]
            repeats[ranks[at]] += 1
    at = 0
    while at < count:
        ids[kept], values[kept] = by_rank[at], repeats[at]
        at += repeats[at]
        kept += 1
    return kept


cdef Py_ssize_t sort_many(
    int32_t* ids, Py_ssize_t count, Py_ssize_t n_columns, Workspace* work
) noexcept nogil:
    """Counting sort. A bitmap of two levels skips the columns that do not occur."""
    cdef Py_ssize_t n_groups = n_columns // 4096 + 1
    if work.marks == NULL:  # each row leaves it zeroed for the next
        work.marks = <uint64_t*>calloc(65 * n_groups + n_columns, 8)
        if work.marks == NULL:
            return -1
    cdef uint64_t* groups = work.marks
    cdef uint64_t* words = groups + n_groups
    cdef uint64_t* repeats = words + 64 * n_groups
    cdef double* values = <double*>work.values.data
    cdef Py_ssize_t at, word, column, kept = 0
    cdef uint64_t group_bits, bits, one = 1
    for at in range(count):
        column = ids[at]
        repeats[column] += 1
        words[column >> 6] |= one << (column & 63)
        groups[column >> 12] |= one << (column >> 6 & 63)
    for at in range(n_groups):
        group_bits, groups[at] = groups[at], 0
        while group_bits:
            word = 64 * at + lowest_bit(group_bits)
            group_bits &= group_bits - 1
            bits, words[word] = words[word], 0
            while bits:
                ids[kept] = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                kept += 1
    for at in range(kept):
        values[at], repeats[ids[at]] = <int64_t>repeats[ids[at]], 0
    return kept


cdef inline Py_ssize_t tally_in_order(
    int32_t* ids, Py_ssize_t count, Py_ssize_t n_columns, Workspace* work
) noexcept nogil:
    """As ``tally``, and the ids are sorted. Four more must fit after them."""
    if make_room(&work.values, 8 * (min(count, n_columns) + 1)):
        return -1
    if count <= FEW_TOKENS:
        return sort_few(ids, count, <double*>work.values.data) if count else 0
    return sort_many(ids, count, n_columns, work)


cdef Py_ssize_t tally_alone(
    int32_t* ids, Py_ssize_t count, Py_ssize_t n_columns, Workspace* work
) noexcept nogil:
    """As ``tally``, in a hash table: one document does not repay a slot a word."""
    cdef Py_ssize_t most = min(count, n_columns) + 1
    if make_room(&work.tallies, 16 * most) or make_room(&work.values, 8 * most):
        return -1
    # Each slot is 0, or 1 plus the place of an id that has been kept.
    cdef int32_t* slots = <int32_t*>work.tallies.data
    cdef double* values = <double*>work.values.data
    cdef Py_ssize_t at, kept = 0
    cdef uint64_t slot, n_slots = 4 * most
    memset(slots, 0, 4 * n_slots)
    for at in range(count):
        slot = <uint32_t>(<uint32_t>ids[at] * 0x9E3779B9U) * n_slots >> 32
        while slots[slot] and ids[slots[slot] - 1] != ids[at]:
            slot = slot + 1 if slot + 1 < n_slots else 0
        if not slots[slot]:
            ids[kept], values[kept] = ids[at], 0
            kept += 1
            slots[slot] = kept
        values[slots[slot] - 1] += 1
    return kept


@cython.final
cdef class Weighting:
    """What a row's counts become. In order: 1, or 1 + log; times idf; normalised."""

    cdef bint binary, sublinear
    cdef int norm
    cdef cnp.ndarray idf_array
    cdef const double* idf

    def __cinit__(self, bint binary=False, bint sublinear=False, idf=None, norm=None):
        self.binary, self.sublinear = binary, sublinear and not binary
        self.norm = (None, "l1", "l2").index(norm)
        if idf is not None:
            self.idf_array = checked_vector(idf, cnp.NPY_FLOAT64, len(idf))
            self.idf = <const double*>cnp.PyArray_DATA(self.idf_array)

    cdef check(self, Py_ssize_t n_columns):
        if self.idf_array is not None and len(self.idf_array) != n_columns:
            raise ValueError(
                f"idf_ has {len(self.idf_array)} values, but the vocabulary has "
                f"{n_columns} terms."
            )

    cdef void apply(
        self, const int32_t* columns, double* values, Py_ssize_t count
    ) noexcept nogil:
        cdef const double* idf = self.idf
        cdef Py_ssize_t at
        cdef double length = 0
        for at in range(count if self.binary else 0):
            values[at] = 1
        for at in range(count if self.sublinear else 0):
            if values[at] < SMALL_COUNTS:
                values[at] = DAMPED[<int>values[at]]
            else:
                values[at] = 1 + log(values[at])
        for at in range(count if idf else 0):
            values[at] *= idf[columns[at]]
        if self.norm == 1:
            for at in range(count):
                length += fabs(values[at])
        elif self.norm == 2:
            for at in range(count):
                length += values[at] * values[at]
            length = sqrt(length)
        for at in range(count if length else 0):
            values[at] /= length


cdef inline Entries weighed_row(
    Weighting weighting,
    const Reading* how,
    const int32_t* columns,
    double* values,
    Py_ssize_t count,
) noexcept nogil:
    """Apply any weighting to a row's counts, and then any threshold."""
    cdef Py_ssize_t at
    if weighting is not None:
        weighting.apply(columns, values, count)
    if not isnan(how.threshold):
        for at in range(count):
            values[at] = values[at] > how.threshold
    return Entries(columns, values, count)
