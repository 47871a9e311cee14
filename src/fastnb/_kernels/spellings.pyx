"""Quick looks at distinct strings, which spare clean data the checks in Python."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memset

from fastnb._kernels.dictionary cimport Dictionary, Key, Snapshot, key_of
from fastnb._kernels.strings cimport Strings, Text

cnp.import_array()

include "checked_vector.pxi"

cdef enum:
    # Letters are compared at this many places; later ones all count as the last.
    PLACES = 16
    # A number's key starts with a surrogate, whose first byte this is. A key this long
    # may be a float32 that was printed with the digits of a float64.
    NUMBER_MARK = 0xED
    LONG_NUMBER = 3 + 10


@cython.final
cdef class Survey:
    """What the keys of a dictionary are like. A flag may be a false alarm."""

    # Whether some key is empty, starts or ends with a space, or is a long decimal.
    cdef readonly bint untidy
    # Whether some text is not ASCII, in which case the flags below mean nothing.
    cdef readonly bint foreign
    cdef readonly bint capitals
    # Whether a letter occurs in both cases at one place, as it must in case twins.
    cdef readonly bint both_cases

    def __cinit__(self, Dictionary dictionary not None):
        cdef Snapshot own = dictionary.snapshot()
        # For each place, the letters seen in lower case and in upper, a bit each.
        cdef uint32_t letters[PLACES][2]
        cdef const uint8_t* data
        cdef Py_ssize_t index, at
        cdef uint8_t letter, bits = 0
        cdef Key key
        memset(letters, 0, sizeof(letters))
        for index in range(own.table.size):
            key = key_of(&own.table, index)
            data = <const uint8_t*>key.data
            if key.length > 2 and data[0] == NUMBER_MARK and data[1] == 0xA0:
                if key.length >= LONG_NUMBER and memchr(data, c".", key.length):
                    self.untidy = True
                continue
            if not key.length or data[0] <= 32 or data[key.length - 1] <= 32:
                self.untidy = True
            for at in range(key.length):
                bits |= data[at]
                letter = (data[at] | 32) - c"a"
                letters[min(at, PLACES - 1)][data[at] < c"a"] |= (
                    <uint32_t>(letter < 26) << (letter & 31)
                )
        self.foreign = bits > 127
        for at in range(PLACES):
            self.capitals |= letters[at][1] != 0
            self.both_cases |= letters[at][0] & letters[at][1] != 0


@cython.final
cdef class SomeStrings(Strings):
    """A view of some rows of a column of strings."""

    cdef Strings whole
    cdef cnp.ndarray rows

    def __cinit__(self, Strings whole not None, rows):
        self.whole, self.n_rows = whole, len(rows)
        self.rows = checked_vector(rows.copy(), cnp.NPY_INTP, self.n_rows)
        if self.n_rows and not 0 <= self.rows.min() <= self.rows.max() < whole.n_rows:
            raise IndexError("A row is not in the column.")

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        cdef const cnp.npy_intp* rows = <cnp.npy_intp*>cnp.PyArray_DATA(self.rows)
        cdef Py_ssize_t at
        cdef int problems = 0
        for at in range(count):
            problems |= self.whole.read(rows[row + at], 1, texts + at)
        return problems
