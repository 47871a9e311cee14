"""Raw text to token ids: counted when learning, and read as sparse rows to predict."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8, PyUnicode_FromKindAndData
from libc.math cimport NAN, fabs, isnan, log, sqrt
from libc.stdint cimport (
    INT32_MAX,
    UINT32_MAX,
    int32_t,
    int64_t,
    uint8_t,
    uint32_t,
    uint64_t,
)
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memchr, memcpy, memset

from fastnb._kernels.dictionary cimport (
    SHORT,
    Dictionary,
    HashTable,
    Key,
    Slot,
    Snapshot,
    close_table,
    find,
    insert,
    key_of,
    make_key,
    open_table,
    reserve,
    word_at,
)
from fastnb._kernels.jobs cimport MOST_THREADS, Job, count_threads, thread_number
from fastnb._kernels.machine cimport replace_if
from fastnb._kernels.one_row cimport Room, TextReader
from fastnb._kernels.rows cimport MALFORMED, NO_MEMORY, Entries, Reading, Rows
from fastnb._kernels.strings cimport (
    Extent,
    Strings,
    Text,
    code_point_at,
    decode_utf8,
    is_missing,
    is_str,
    put_utf8,
    read_strings,
    text_of,
    utf8_width,
)

from collections.abc import Sequence

import numpy as np

from fastnb._kernels.dictionary import BEING_UPDATED

cnp.import_array()


cdef extern from "bits.h" nogil:
    int lowest_bit(uint64_t word)
    void prefetch(const void* address)
    void return_free_pages()


include "text/constants.pxi"

cdef enum:
    # What a document costs besides its text, in bytes of text.
    OVERHEAD = 16


ANALYZERS = ("word", "char", "char_wb")
cdef object FLOAT64 = np.dtype(np.float64)


cdef raise_problems(int problems):
    if problems & MALFORMED:
        raise ValueError("X is malformed: its Arrow offsets or its UTF-8 are broken.")
    if problems:
        raise MemoryError("Cannot allocate room for the tokens of X.")


cdef struct Buffer:
    char* data
    # Negated if the memory is lent, and so cannot grow.
    Py_ssize_t capacity


cdef inline int make_room(Buffer* buffer, Py_ssize_t n_bytes) noexcept nogil:
    if n_bytes <= buffer.capacity:
        return 0
    if buffer.capacity < 0:
        return NO_MEMORY if n_bytes > -buffer.capacity else 0
    if reserve(<void**>&buffer.data, &buffer.capacity, n_bytes):
        return NO_MEMORY
    return 0


include "checked_vector.pxi"
include "text/documents.pxi"
include "text/characters.pxi"
include "text/composition.pxi"
include "text/scripts.pxi"
include "text/tokenizer.pxi"


@cython.final
cdef class Workspaces:
    """Each thread's buffers for one call. Unlike scratch, they grow as needed."""

    cdef Workspace* by_thread[MOST_THREADS]

    def __dealloc__(self):
        cdef int thread
        for thread in range(MOST_THREADS):
            if self.by_thread[thread] != NULL:
                release(self.by_thread[thread])
                free(self.by_thread[thread])

    cdef inline Workspace* own(self) noexcept nogil:
        """Return this thread's buffers, or NULL when memory runs out."""
        cdef int thread = thread_number()
        if self.by_thread[thread] == NULL:
            # The padding keeps two threads off one cache line.
            self.by_thread[thread] = <Workspace*>calloc(1, sizeof(Workspace) + 128)
        return self.by_thread[thread]


cdef Py_ssize_t tally(
    int32_t* ids, Py_ssize_t count, Py_ssize_t n_words, Workspace* work
) noexcept nogil:
    """Deduplicate ids, with counts in ``work.values``; return how many, or -1."""
    if make_room(&work.tallies, 8 * n_words) or make_room(
        &work.values, 8 * (min(count, n_words) + 1)
    ):
        return -1
    cdef int64_t* tallies = <int64_t*>work.tallies.data
    cdef double* values = <double*>work.values.data
    cdef Py_ssize_t at, kept = 0
    cdef int32_t word
    for at in range(count):
        tallies[ids[at]] = 0
    for at in range(count):
        tallies[ids[at]] += 1
    for at in range(count):
        word = ids[at]
        ids[kept], values[kept] = word, tallies[word]
        kept += tallies[word] != 0
        tallies[word] = 0
    return kept


include "text/counting.pxi"
include "text/weighting.pxi"
include "text/corpus.pxi"
include "text/word_rows.pxi"
include "text/frozen.pxi"
include "text/matrix.pxi"
include "text/vocabulary.pxi"


def take_batch(documents, Py_ssize_t size):
    """Return the next documents of an iterator, about ``size`` characters of them."""
    batch = []
    for document in documents:
        batch.append(document)
        size -= 4 * OVERHEAD  # a Python object's header
        if isinstance(document, str):
            size -= len(document)
        elif isinstance(document, (list, tuple, np.ndarray)):
            size -= 4 * OVERHEAD * len(document)
        if size <= 0:
            break
    return batch
