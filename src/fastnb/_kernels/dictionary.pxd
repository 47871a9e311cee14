from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "bits.h" nogil:
    const uint64_t FIRST_BYTES[16][2]
    uint64_t folded_product(uint64_t a, uint64_t b)


cdef enum:
    # Keys shorter than this are held, hashed and compared as two words.
    SHORT = 16


cdef struct Slot:
    uint32_t hash
    # The id plus 1, so that zeroed memory is empty.
    int32_t number


cdef struct Packed:
    # A short key's bytes, with its length in the last. For a long key, its offset in
    # long_bytes, and its length under a last byte of SHORT.
    uint64_t low
    uint64_t high


cdef struct HashTable:
    Slot* slots
    size_t mask
    Packed* keys
    Py_ssize_t size
    # In bytes, like long_capacity.
    Py_ssize_t capacity
    char* long_bytes
    Py_ssize_t long_size
    Py_ssize_t long_capacity
    uint64_t seed[2]


cdef struct Key:
    const char* data
    Py_ssize_t length
    Packed packed
    # The same for every table of one process.
    uint32_t hash


cdef class Snapshot:
    cdef HashTable table


cdef class Dictionary:
    cdef Snapshot current
    cdef bint changing

    cdef Snapshot snapshot(self)
    cdef HashTable* start_change(self) except NULL
    cdef void end_change(self) noexcept
    cdef int add_new(self, Dictionary other, ids, bint interruptible) except -1
    cdef int truncate(self, Py_ssize_t size) except -1


cdef int open_table(HashTable* table) noexcept nogil
cdef void close_table(HashTable* table) noexcept nogil
cdef size_t mask_for(Py_ssize_t n_keys) noexcept nogil
cdef Slot* new_slots(size_t mask) noexcept nogil
cdef int reserve_keys(
    HashTable* table, Py_ssize_t n_keys, Py_ssize_t n_long_bytes
) noexcept nogil
cdef int32_t append(HashTable* table, Key key) noexcept nogil
cdef void shorten(HashTable* table, Py_ssize_t size) noexcept nogil
cdef int reserve(void** memory, Py_ssize_t* capacity, Py_ssize_t needed) noexcept nogil


cdef inline uint64_t word_at(const char* data) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, data, 8)
    return word


cdef inline Key make_key(
    const HashTable* table, const char* data, Py_ssize_t length, bint padded
) noexcept nogil:
    """Hash a key. ``padded`` promises SHORT readable bytes, which saves branches."""
    cdef Key key
    cdef uint64_t low = 0, high = 0
    cdef uint32_t first, last
    cdef Py_ssize_t at = 0
    if length >= SHORT:
        high = length
        while at + 16 < length:
            high = folded_product(
                word_at(data + at) ^ table.seed[0],
                word_at(data + at + 8) ^ table.seed[1] ^ high,
            ) + length
            at += 16
        low = word_at(data + length - 16)
        high ^= word_at(data + length - 8)
        key.packed.low = 0
        key.packed.high = <uint64_t>SHORT << 56 | <uint64_t>length
    else:
        if padded:
            low = word_at(data) & FIRST_BYTES[length][0]
            high = word_at(data + 8) & FIRST_BYTES[length][1]
        elif length >= 8:
            low = word_at(data)
            high = word_at(data + length - 8) >> 8 >> 8 * (15 - length)
        elif length >= 4:
            memcpy(&first, data, 4)
            memcpy(&last, data + length - 4, 4)
            low = first | <uint64_t>last << 8 * (length - 4)
        elif length:
            low = (
                <uint8_t>data[0]
                | <uint64_t><uint8_t>data[length >> 1] << 8 * (length >> 1)
                | <uint64_t><uint8_t>data[length - 1] << 8 * (length - 1)
            )
        high |= <uint64_t>length << 56
        key.packed.low = low
        key.packed.high = high
    key.data = data
    key.length = length
    key.hash = (
        folded_product(low ^ table.seed[0], high ^ table.seed[1])
        * <uint64_t>0x9E3779B97F4A7C15ULL
    ) >> 32
    return key


cdef inline bint same_long_bytes(
    const char* a, const char* b, Py_ssize_t length
) noexcept nogil:
    cdef uint64_t differences = word_at(a + length - 8) ^ word_at(b + length - 8)
    cdef Py_ssize_t at = 0
    while at + 8 < length and not differences:
        differences = word_at(a + at) ^ word_at(b + at)
        at += 8
    return not differences


cdef inline bint same_key(Key a, Key b) noexcept nogil:
    return a.packed.high == b.packed.high and (
        a.packed.low == b.packed.low
        if a.length < SHORT
        else same_long_bytes(a.data, b.data, a.length)
    )


cdef inline Py_ssize_t store_key(
    HashTable* table, Key key, Py_ssize_t index, Py_ssize_t offset
) noexcept nogil:
    """Write a key to reserved room; return the long bytes it takes from ``offset``."""
    table.keys[index] = key.packed
    if key.length < SHORT:
        return 0
    memcpy(table.long_bytes + offset, key.data, key.length)
    table.keys[index].low = offset
    return key.length


cdef inline int32_t find(const HashTable* table, Key key) noexcept nogil:
    """Return the key's id, or -1."""
    cdef size_t at = key.hash & table.mask
    cdef const Packed* stored
    while table.slots[at].number:
        if table.slots[at].hash == key.hash:
            stored = &table.keys[table.slots[at].number - 1]
            if stored.high == key.packed.high and (
                stored.low == key.packed.low
                if key.length < SHORT
                else same_long_bytes(
                    table.long_bytes + stored.low, key.data, key.length
                )
            ):
                return table.slots[at].number - 1
        at = (at + 1) & table.mask
    return -1


cdef inline int32_t insert(HashTable* table, Key key) noexcept nogil:
    """Return the key's id, adding it if it is new; -1 when memory runs out."""
    cdef int32_t found = find(table, key)
    return found if found >= 0 else append(table, key)


cdef inline Key key_of(const HashTable* table, Py_ssize_t index) noexcept nogil:
    """Return the key whose id is ``index``, valid until the table grows."""
    cdef const Packed* stored = &table.keys[index]
    if stored.high >> 56 < SHORT:
        return make_key(table, <const char*>stored, stored.high >> 56, True)
    return make_key(table, table.long_bytes + stored.low, stored.high << 8 >> 8, False)
