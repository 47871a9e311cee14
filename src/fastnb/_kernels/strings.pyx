"""One view of a column of strings, however it is held, and its dictionary codes."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from fastnb._kernels.dictionary cimport (
    Dictionary,
    HashTable,
    Key,
    Snapshot,
    find,
    insert,
    make_key,
    reserve,
    shorten,
)
from fastnb._kernels.jobs cimport Job
from fastnb._kernels.rows cimport MALFORMED, NO_MEMORY

import sys

import numpy as np

cnp.import_array()


cdef extern from "bits.h" nogil:
    void prefetch(const void* address)

cdef enum:
    # Numbers of rows: in a read, a task, and the shortest and longest parallel pass.
    READ_ROWS = 256
    TASK = 4096
    SHORTEST_PASS = 8 * TASK
    MOST_TASKS = 256
    LONGEST_PASS = MOST_TASKS * TASK
    # The size of a direct-mapped cache from an object's address to its code.
    REMEMBERED = 1024
    # The codes of a string that has no id.
    UNSEEN = -2
    FAILED = -3

cdef str MALFORMED_ARROW = (
    "The Arrow strings are malformed: they point outside their buffers."
)


cdef class Strings:
    """A column of strings that kernels can read without the GIL."""

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        """Point ``texts`` at ``count`` rows in range; return 0 or MALFORMED."""
        return MALFORMED

    cdef int measure(self, Extent* extent) noexcept nogil:
        """Fill in ``extent``; return 0 or MALFORMED."""
        cdef Text texts[READ_ROWS]
        cdef Py_ssize_t at, count, row = 0
        extent[0] = Extent(0, 0)
        while row < self.n_rows:
            count = min(self.n_rows - row, <Py_ssize_t>READ_ROWS)
            if self.read(row, count, texts):
                return MALFORMED
            for at in range(count):
                extend(extent, texts[at].length)
            row += count
        return 0


cdef inline void extend(Extent* extent, Py_ssize_t length) noexcept nogil:
    extent.total += max(length, 0)
    extent.longest = max(extent.longest, length)


include "arrow_strings.pxi"


cpdef bint is_missing(value) except -1:
    """Return whether a Python object is None, NaN, NaT or pandas's NA."""
    if isinstance(value, (float, np.floating, np.datetime64, np.timedelta64)):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


cdef check_missing(value, Py_ssize_t row):
    if not is_missing(value):
        raise TypeError(f"Expected a str in row {row}, not {type(value).__name__}.")


cdef class ObjectStrings(Strings):
    # A tuple, so that no other thread can take a string away.
    cdef tuple strings
    cdef PyObject** items
    # Found while checking them, since each pass over the objects misses the cache.
    cdef Extent extent

    def __init__(self, strings):
        self.strings = tuple(strings)
        self.items = PySequence_Fast_ITEMS(self.strings)
        self.n_rows = len(self.strings)
        cdef Py_ssize_t row
        for row in range(self.n_rows):
            if is_str(self.items[row]):
                extend(&self.extent, str_length(self.items[row]))
            else:
                check_missing(<object>self.items[row], row)

    cdef int measure(self, Extent* extent) noexcept nogil:
        extent[0] = self.extent
        return 0

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        cdef Py_ssize_t at
        cdef const char* later
        for at in range(count):
            later = <const char*>self.items[min(row + at + 6, self.n_rows - 1)]
            prefetch(later)
            if count == 1:  # a document, whose text is about to be read
                prefetch(later + 64)
                prefetch(later + 128)
            if is_str(self.items[row + at]):
                texts[at] = text_of(self.items[row + at])
            else:
                texts[at] = Text(NULL, -1, 0, False)
        return 0


cdef class Records(Strings):
    """The raw bytes of each item of a flat array, whatever its dtype."""

    cdef cnp.ndarray array
    cdef const char* data
    cdef Py_ssize_t stride
    cdef Py_ssize_t item_bytes

    def __init__(self, cnp.ndarray array not None):
        if array.ndim != 1:
            raise ValueError(f"Expected one column, not {array.ndim} dimensions.")
        self.array = array
        self.data = cnp.PyArray_BYTES(array)
        self.stride = cnp.PyArray_STRIDE(array, 0)
        self.item_bytes = cnp.PyArray_ITEMSIZE(array)
        self.n_rows = len(array)

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        cdef const char* data = self.data + row * self.stride
        cdef Py_ssize_t at
        for at in range(count):
            texts[at] = Text(data + at * self.stride, self.item_bytes, 0, False)
        return 0


cdef class UnicodeArray(Records):
    """NumPy's fixed-width strings, aligned and in native byte order."""

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        cdef const uint32_t* points
        cdef Py_ssize_t at, length
        for at in range(count):
            points = <const uint32_t*>(self.data + (row + at) * self.stride)
            length = self.item_bytes // 4
            while length and not points[length - 1]:
                length -= 1
            texts[at] = Text(<const char*>points, length, 4, False)
        return 0


cdef object unwrap(column):
    """Return the column as Strings, a list, a tuple or a flat array of objects."""
    if isinstance(column, (list, tuple, Strings)):
        return column
    # Types are asked, since a series takes long to find that it lacks an attribute.
    if hasattr(type(column), "iloc") or hasattr(type(column), "get_loc"):
        # pandas would export through pyarrow, copying what Arrow does not hold yet.
        column = getattr(column, "array", column)
    if getattr(getattr(column, "dtype", None), "storage", None) == "pyarrow":
        column = column.__arrow_array__()
    if type(getattr(column, "dtype", None)).__name__ in ("Categorical", "Enum"):
        polars = sys.modules["polars"]
        if tuple(map(int, polars.__version__.split(".")[:2])) < (1, 33):
            column = column.cast(polars.String)  # which exports these with a wrong type
    if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        return ArrowStrings(column)
    if hasattr(column, "mask") and isinstance(column, np.ndarray):
        return column.tolist()  # masked cells become None
    cdef cnp.ndarray array = np.asarray(column)
    if array.ndim != 1:
        raise ValueError(f"Expected one column, not {array.ndim} dimensions.")
    if not cnp.PyArray_ISBEHAVED_RO(array):
        return array.tolist()
    if cnp.PyArray_TYPE(array) == cnp.NPY_UNICODE:
        return UnicodeArray(array)
    return array if cnp.PyArray_TYPE(array) == cnp.NPY_OBJECT else array.tolist()


cpdef Strings read_strings(column):
    """View a list, array, pandas or polars series or Arrow array of strings.

    Raises TypeError for a value that is neither a string nor missing.
    """
    column = unwrap(column)
    return column if isinstance(column, Strings) else ObjectStrings(column)


cdef inline int32_t code_of(
    HashTable* table, const Text* text, bint grow
) noexcept nogil:
    """Return a string's id, -1 if it is missing, UNSEEN or FAILED."""
    if text.length < 0:
        return -1
    if text.width:
        return code_of_wide(table, text, grow)
    cdef Key key = make_key(table, text.data, text.length, text.padded)
    cdef int32_t code = insert(table, key) if grow else find(table, key)
    return code if code >= 0 else FAILED if grow else UNSEEN


cdef int32_t code_of_wide(HashTable* table, const Text* text, bint grow) noexcept nogil:
    cdef char nearby[256]
    cdef char* start = nearby
    if text.length > 64:
        start = <char*>malloc(4 * text.length)
    if start == NULL:
        return FAILED
    cdef char* end = start
    cdef Py_ssize_t at
    for at in range(text.length):
        end = put_utf8(end, code_point_at(text, at))
    cdef Text utf8 = Text(start, end - start, 0, False)
    cdef int32_t code = code_of(table, &utf8, grow)
    if start != nearby:
        free(start)
    return code


cdef class Encoding(Job):
    """Threads look strings up; new ones are then added in order, by one thread."""

    cdef Strings strings
    cdef HashTable* table
    cdef int32_t* codes
    cdef Py_ssize_t start
    cdef Py_ssize_t stop
    cdef bint grow
    cdef bint incomplete[MOST_TASKS]

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        return self.encode(task, False)

    cdef int encode(self, Py_ssize_t task, bint grow) noexcept nogil:
        cdef Text texts[READ_ROWS]
        cdef Py_ssize_t at, count, row = self.start + task * TASK
        cdef Py_ssize_t stop = min(row + TASK, self.stop)
        cdef HashTable* table = self.table
        cdef int32_t* codes
        cdef int32_t code
        cdef bint incomplete = False
        while row < stop:
            count = min(stop - row, <Py_ssize_t>READ_ROWS)
            if self.strings.read(row, count, texts):
                return MALFORMED
            codes = self.codes + row
            for at in range(count):
                if grow and codes[at] != UNSEEN:
                    continue
                code = code_of(table, &texts[at], grow)
                if code < -1:
                    if code == FAILED:
                        return NO_MEMORY
                    incomplete = True
                codes[at] = code
            row += count
        self.incomplete[task] = incomplete
        return 0

    cdef run_passes(self, n_threads):
        cdef Py_ssize_t task, n_tasks, size, length = TASK
        cdef int problems = 0
        while self.stop < self.strings.n_rows and not problems:
            self.start, size = self.stop, self.table.size
            self.stop = min(self.start + length, self.strings.n_rows)
            n_tasks = (self.stop - self.start + TASK - 1) // TASK
            problems = self.run(n_tasks, 4.0 * (self.stop - self.start), 0, n_threads)
            for task in range(n_tasks):
                if not problems and self.grow and self.incomplete[task]:
                    problems = self.encode(task, True)
            # One thread adds the new strings, so passes stay short while they turn up.
            length = min(2 * length, <Py_ssize_t>LONGEST_PASS)
            if self.table.size > size:
                length = SHORTEST_PASS
        if problems & MALFORMED:
            raise ValueError(MALFORMED_ARROW)
        if problems:
            raise MemoryError("Cannot allocate room for the distinct strings.")


cdef encode_objects(
    column, Py_ssize_t n_rows, HashTable* table, bint grow, int32_t* codes
):
    """Encode under the GIL, by address where a column repeats the same objects."""
    cdef PyObject* known[REMEMBERED]
    cdef int32_t known_codes[REMEMBERED]
    cdef const char* items = NULL
    cdef Py_ssize_t row, slot, stride = sizeof(PyObject*)
    cdef PyObject* item
    cdef Text text
    for row in range(n_rows):
        if row % LONGEST_PASS == 0:
            # A signal handler may run any code, so look at the column afresh.
            PyErr_CheckSignals()
            if len(column) != n_rows:
                raise RuntimeError("The column changed size while it was being read.")
            if cnp.PyArray_Check(column):
                items = cnp.PyArray_BYTES(column)
                stride = cnp.PyArray_STRIDE(column, 0)
            else:
                items = <const char*>PySequence_Fast_ITEMS(column)
            memset(known, 0, sizeof(known))
        item = (<PyObject**>(items + row * stride))[0]
        slot = (<size_t>item * <size_t>0x9E3779B97F4A7C15ULL >> 40) % REMEMBERED
        if known[slot] != item:
            known[slot] = item
            known_codes[slot] = -1
            if not is_str(item):
                check_missing(<object>item, row)
            else:
                text = text_of(item)
                known_codes[slot] = code_of(table, &text, grow)
                if known_codes[slot] == FAILED:
                    raise MemoryError("Cannot allocate room for the distinct strings.")
        codes[row] = known_codes[slot]


def encode_strings(
    column, Dictionary dictionary not None, bint grow=False, n_threads=None
):
    """Return each string's id as int32: -1 if missing, and -2 if unseen.

    With ``grow``, unseen strings are added to the dictionary instead.
    Takes what ``read_strings`` takes or gives, and refuses what it refuses. A call
    that raises leaves the dictionary as it was.
    """
    column = unwrap(column)
    cdef bint viewed = isinstance(column, Strings)
    cdef cnp.npy_intp n_rows = (<Strings>column).n_rows if viewed else len(column)
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &n_rows, cnp.NPY_INT32, 0)
    cdef int32_t* codes = <int32_t*>cnp.PyArray_DATA(result)
    cdef Snapshot known = None if grow else dictionary.snapshot()
    cdef HashTable* table = dictionary.start_change() if grow else &known.table
    cdef Py_ssize_t size = table.size
    cdef Encoding job
    try:
        if viewed:
            job = Encoding.__new__(Encoding)
            job.strings, job.table, job.codes = column, table, codes
            job.grow = grow
            job.run_passes(n_threads)
        else:
            encode_objects(column, n_rows, table, grow, codes)
    except BaseException:
        shorten(table, size)
        raise
    finally:
        if grow:
            dictionary.end_change()
    return result
