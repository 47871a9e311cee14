"""A dictionary from byte strings to ids 0, 1, 2... in order of first sight.

It is a hash table with open addressing and linear probing.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc, realloc

import os

import numpy as np

cnp.import_array()


cdef extern from "bits.h" nogil:
    void prefetch(const void* address)
    void prefer_huge_pages(void* memory, size_t size)


cdef extern from "Python.h":
    Py_ssize_t count_references "Py_REFCNT"(PyObject*)


cdef enum:
    FIRST_SLOTS = 128
    # Up to this many slots, a table stays nearly empty: a collision costs a
    # mispredicted branch, and the memory is in cache anyway.
    ROOMY_SLOTS = 32768
    # From this many, memory counts for more than a probe within the same cache line.
    TIGHT_SLOTS = 1 << 20
    MOST_KEYS = 1 << 30
    KEYS_AHEAD = 16
    KEYS_BETWEEN_SIGNALS = 1 << 16

# A secret seed keeps crafted keys from colliding. Ids never depend on it.
cdef bytes SEED = os.urandom(16)
cdef const char* seed = SEED

BEING_UPDATED = "The dictionary is being changed by another thread."


cdef int open_table(HashTable* table) noexcept nogil:
    """Make an empty table; return -1 when memory runs out. Close it either way."""
    table.slots = <Slot*>calloc(FIRST_SLOTS, sizeof(Slot))
    table.mask = FIRST_SLOTS - 1
    table.keys = NULL
    table.long_bytes = NULL
    table.size = table.capacity = table.long_size = table.long_capacity = 0
    memcpy(table.seed, seed, 16)
    return -(table.slots == NULL)


cdef void close_table(HashTable* table) noexcept nogil:
    free(table.slots)
    free(table.keys)
    free(table.long_bytes)


cdef inline void place(Slot* slots, size_t mask, Slot slot) noexcept nogil:
    cdef size_t at = slot.hash & mask
    while slots[at].number:
        at = (at + 1) & mask
    slots[at] = slot


cdef inline size_t keys_held(size_t n_slots) noexcept nogil:
    """Return how many keys a table of this size may hold."""
    if n_slots < ROOMY_SLOTS:
        return n_slots // 8
    return n_slots // 2 if n_slots < TIGHT_SLOTS else n_slots // 8 * 5


cdef size_t mask_for(Py_ssize_t n_keys) noexcept nogil:
    cdef size_t n_slots = FIRST_SLOTS
    while keys_held(n_slots) < <size_t>n_keys:
        n_slots *= 2
    return n_slots - 1


cdef Slot* new_slots(size_t mask) noexcept nogil:
    cdef Slot* slots = <Slot*>calloc(mask + 1, sizeof(Slot))
    if slots != NULL:
        prefer_huge_pages(slots, (mask + 1) * sizeof(Slot))
    return slots


cdef int grow_slots(HashTable* table, Py_ssize_t n_keys) noexcept nogil:
    cdef size_t at, mask = mask_for(n_keys)
    cdef Slot* slots = new_slots(mask)
    if slots == NULL:
        return -1
    for at in range(table.mask + 1):
        if table.slots[at].number:
            place(slots, mask, table.slots[at])
    free(table.slots)
    table.slots = slots
    table.mask = mask
    return 0


cdef int reserve(void** memory, Py_ssize_t* capacity, Py_ssize_t needed) noexcept nogil:
    """Let ``memory`` hold ``needed`` bytes; return -1 when memory runs out."""
    if needed <= capacity[0]:
        return 0
    needed = max(needed, 2 * capacity[0], 256)
    cdef void* larger = realloc(memory[0], needed)
    if larger == NULL:
        return -1
    prefer_huge_pages(larger, needed)
    memory[0] = larger
    capacity[0] = needed
    return 0


cdef int reserve_keys(
    HashTable* table, Py_ssize_t n_keys, Py_ssize_t n_long_bytes
) noexcept nogil:
    """Make room for this many in all, but not for their slots."""
    return (
        n_keys > MOST_KEYS
        or reserve(<void**>&table.keys, &table.capacity, n_keys * sizeof(Packed))
        or reserve(<void**>&table.long_bytes, &table.long_capacity, n_long_bytes)
    )


cdef int32_t append(HashTable* table, Key key) noexcept nogil:
    """Add a key that is not in the table; return its id, or -1 when memory runs out."""
    cdef Py_ssize_t size = table.size + 1
    cdef Py_ssize_t n_bytes = table.long_size + key.length * (key.length >= SHORT)
    if reserve_keys(table, size, n_bytes) or (
        <size_t>size > keys_held(table.mask + 1) and grow_slots(table, size)
    ):
        return -1
    table.long_size += store_key(table, key, table.size, table.long_size)
    table.size += 1
    place(table.slots, table.mask, Slot(key.hash, <int32_t>table.size))
    return <int32_t>table.size - 1


cdef void drop_last(HashTable* table) noexcept nogil:
    cdef Key key = key_of(table, table.size - 1)
    cdef size_t at = key.hash & table.mask
    cdef Slot moved
    while table.slots[at].number != table.size:
        at = (at + 1) & table.mask
    table.slots[at].number = 0
    # The keys that had to step over this one must stay within reach.
    at = (at + 1) & table.mask
    while table.slots[at].number:
        moved = table.slots[at]
        table.slots[at].number = 0
        place(table.slots, table.mask, moved)
        at = (at + 1) & table.mask
    table.size -= 1
    if key.length >= SHORT:
        table.long_size -= key.length


cdef void shorten(HashTable* table, Py_ssize_t size) noexcept nogil:
    while table.size > max(size, 0):
        drop_last(table)


cdef inline void prefetch_slot(
    const HashTable* table, const HashTable* source, Py_ssize_t index
) noexcept nogil:
    """Fetch the slot of a key that a pass over ``source`` will soon look up."""
    if index + KEYS_AHEAD < source.size:
        prefetch(table.slots + (key_of(source, index + KEYS_AHEAD).hash & table.mask))


cdef int32_t checked(int32_t inserted) except -1:
    if inserted < 0:
        raise MemoryError("Cannot allocate room for another distinct string.")
    return inserted


cdef bytes as_bytes(key):
    return str.encode(key, "utf-8", "surrogatepass") if isinstance(key, str) else key


cdef void* duplicate(const void* memory, Py_ssize_t size) except NULL:
    cdef void* copy = malloc(size + 1)
    if copy == NULL:
        checked(-1)
    prefer_huge_pages(copy, size)
    return memcpy(copy, memory, size) if size else copy


cdef class Snapshot:
    """A hash table. It is changed only while one dictionary alone refers to it."""

    def __cinit__(self, Snapshot original=None):
        if original is None:
            checked(open_table(&self.table))
            return
        cdef HashTable* source = &original.table
        cdef HashTable* own = &self.table
        own.mask, own.size, own.seed = source.mask, source.size, source.seed
        own.capacity = source.size * sizeof(Packed)
        own.long_size = own.long_capacity = source.long_size
        own.slots = <Slot*>duplicate(source.slots, (own.mask + 1) * sizeof(Slot))
        own.keys = <Packed*>duplicate(source.keys, own.capacity)
        own.long_bytes = <char*>duplicate(source.long_bytes, own.long_size)

    def __dealloc__(self):
        close_table(&self.table)


cdef class Dictionary:
    """Gives each distinct key the next id. A ``str`` key stands for its UTF-8.

    It is copied on write: readers and copies share a ``Snapshot``, and a change to a
    dictionary whose snapshot is shared begins by making its own.
    """

    def __cinit__(self):
        self.current = Snapshot.__new__(Snapshot)

    def __init__(self, keys=()):
        for key in keys:
            self.add(key)

    cdef Snapshot snapshot(self):
        with cython.critical_section(self):
            if self.changing:
                raise RuntimeError(BEING_UPDATED)
            return self.current

    cdef HashTable* start_change(self) except NULL:
        """Return the table, which is the caller's alone until ``end_change``."""
        with cython.critical_section(self):
            if self.changing:
                raise RuntimeError(BEING_UPDATED)
            if count_references(<PyObject*>self.current) > 1:
                self.current = Snapshot.__new__(Snapshot, self.current)
            self.changing = True
            return &self.current.table

    cdef void end_change(self) noexcept:
        with cython.critical_section(self):
            self.changing = False

    def __len__(self):
        with cython.critical_section(self):
            return self.current.table.size

    def __reduce__(self):
        return from_arrays, self.to_arrays()

    def add(self, key):
        """Return the key's id, adding it if it is new."""
        cdef bytes data = as_bytes(key)
        cdef HashTable* table = self.start_change()
        try:
            return checked(insert(table, make_key(table, data, len(data), False)))
        finally:
            self.end_change()

    def find(self, key):
        """Return the key's id, or -1."""
        cdef bytes data = as_bytes(key)
        cdef Snapshot own = self.snapshot()
        return find(&own.table, make_key(&own.table, data, len(data), False))

    def key(self, Py_ssize_t index):
        """Return the key whose id is ``index``."""
        cdef Snapshot own = self.snapshot()
        if not 0 <= index < own.table.size:
            raise IndexError(f"There is no key {index}.")
        cdef Key key = key_of(&own.table, index)
        return PyUnicode_DecodeUTF8(key.data, key.length, "surrogatepass")

    def keys(self):
        """Return the keys as a list of ``str``, in order of id."""
        cdef Key key
        cdef Py_ssize_t index
        cdef Snapshot own = self.snapshot()
        keys = []
        for index in range(own.table.size):
            key = key_of(&own.table, index)
            keys.append(PyUnicode_DecodeUTF8(key.data, key.length, "surrogatepass"))
        return keys

    def copy(self):
        """Return an independent dictionary with the same ids, in constant time."""
        cdef Dictionary copy = Dictionary.__new__(Dictionary)
        copy.current = self.snapshot()
        return copy

    def ids_of(self, Dictionary other not None):
        """Return the id of each of ``other``'s keys, and the size with all of them.

        Keys that are new here get the ids that adding them in order would give.
        """
        cdef Snapshot own = self.snapshot(), theirs = other.snapshot()
        cdef cnp.npy_intp index, count = theirs.table.size, size = own.table.size
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &count, cnp.NPY_INTP, 0)
        cdef cnp.npy_intp* ids = <cnp.npy_intp*>cnp.PyArray_DATA(result)
        for index in range(count):
            if index % KEYS_BETWEEN_SIGNALS == 0:
                PyErr_CheckSignals()
            prefetch_slot(&own.table, &theirs.table, index)
            ids[index] = find(&own.table, key_of(&theirs.table, index))
            if ids[index] < 0:
                ids[index] = size
                size += 1
        return result, size

    cdef int add_new(self, Dictionary other, ids, bint interruptible) except -1:
        """Add the keys of ``other`` that ``ids_of`` found to be new."""
        cdef Snapshot theirs = other.snapshot()
        cdef const cnp.npy_intp* places = <cnp.npy_intp*>cnp.PyArray_DATA(ids)
        cdef HashTable* table = self.start_change()
        cdef Py_ssize_t index
        try:
            for index in range(min(theirs.table.size, len(ids))):
                if interruptible and index % KEYS_BETWEEN_SIGNALS == 0:
                    PyErr_CheckSignals()
                prefetch_slot(table, &theirs.table, index)
                if places[index] == table.size:
                    checked(append(table, key_of(&theirs.table, index)))
        finally:
            self.end_change()
        return 0

    cdef int truncate(self, Py_ssize_t size) except -1:
        """Forget all but the first ``size`` keys."""
        if len(self) > size:
            shorten(self.start_change(), size)
            self.end_change()
        return 0

    def to_arrays(self):
        """Return the keys end to end as uint8, and their ``len + 1`` int64 offsets."""
        cdef Snapshot own = self.snapshot()
        cdef cnp.ndarray offsets = np.zeros(own.table.size + 1, np.int64)
        cdef int64_t* starts = <int64_t*>cnp.PyArray_DATA(offsets)
        cdef Py_ssize_t index
        for index in range(own.table.size):
            starts[index + 1] = starts[index] + key_of(&own.table, index).length
        cdef cnp.ndarray data = np.empty(starts[own.table.size], np.uint8)
        cdef Key key
        for index in range(own.table.size):
            key = key_of(&own.table, index)
            memcpy(cnp.PyArray_BYTES(data) + starts[index], key.data, key.length)
        return data, offsets


def from_arrays(cnp.ndarray data not None, cnp.ndarray offsets not None):
    """Rebuild a dictionary from what ``to_arrays`` gave, trusting none of it."""
    if (data.dtype, data.ndim, offsets.dtype, offsets.ndim) != ("u1", 1, "i8", 1):
        raise ValueError("A dictionary needs flat uint8 bytes and int64 offsets.")
    data, offsets = np.ascontiguousarray(data), offsets.copy()
    if (
        not len(offsets)
        or (offsets[0], offsets[len(offsets) - 1]) != (0, len(data))
        or (offsets[1:] < offsets[:len(offsets) - 1]).any()
    ):
        raise ValueError("A dictionary's offsets must rise from 0 to its bytes' size.")
    cdef Dictionary dictionary = Dictionary()
    cdef const int64_t* starts = <int64_t*>cnp.PyArray_DATA(offsets)
    cdef const char* keys = cnp.PyArray_BYTES(data)
    cdef HashTable* table = &dictionary.current.table
    cdef Py_ssize_t at
    cdef Key key
    cdef Py_ssize_t later, count = len(offsets) - 1
    checked(grow_slots(table, count))
    for at in range(count):
        later = min(at + KEYS_AHEAD, count - 1)
        key = make_key(
            table, keys + starts[later], starts[later + 1] - starts[later], False
        )
        prefetch(table.slots + (key.hash & table.mask))
        key = make_key(table, keys + starts[at], starts[at + 1] - starts[at], False)
        if checked(insert(table, key)) != at:
            raise ValueError("A dictionary cannot hold the same key twice.")
    return dictionary
