"""Class codes for labels that are whole numbers close together, in one pass."""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport (
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from libc.string cimport memset

from fastnb._kernels.dictionary cimport word_at
from fastnb._kernels.jobs cimport Job
from fastnb._kernels.rows cimport OUT_OF_RANGE

cnp.import_array()

include "array_data.pxi"

cdef enum:
    TASK = 16384
    # Labels may lie as far from the origin as there are rows, within these limits.
    LEAST_REACH = 2048
    MOST_REACH = 1 << 16


cdef struct Marks:
    int64_t origin
    uint64_t reach  # on either side
    char* seen


ctypedef fused label_t:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    float
    double


cdef int mark(
    const label_t* labels,
    Py_ssize_t stride,
    Py_ssize_t count,
    Marks marks,
    int32_t* codes,
) noexcept nogil:
    """Write each label's distance from the origin, and mark it as seen."""
    cdef Py_ssize_t row
    cdef label_t label
    cdef uint64_t place
    for row in range(count):
        label = (<const label_t*>(<const char*>labels + row * stride))[0]
        if label_t is float or label_t is double:
            if not -1e15 < label < 1e15 or <int64_t>label != label:
                return OUT_OF_RANGE
        place = <uint64_t><int64_t>label - <uint64_t>marks.origin + marks.reach
        if place >= 2 * marks.reach:
            return OUT_OF_RANGE
        if not marks.seen[place]:  # threads share these lines, so write them once
            marks.seen[place] = True
        codes[row] = <int32_t>(place - marks.reach)
    return 0


cdef class Marking(Job):
    cdef const char* labels
    cdef Py_ssize_t stride
    cdef Py_ssize_t n_rows
    cdef char kind
    cdef Py_ssize_t width
    cdef Marks marks
    cdef int32_t* codes

    def __dealloc__(self):
        PyMem_Free(self.marks.seen)

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t step = self.stride, row = task * TASK
        cdef Py_ssize_t count = min(self.n_rows - row, <Py_ssize_t>TASK)
        cdef const char* y = self.labels + row * step
        cdef int32_t* codes = self.codes + row
        if self.kind == b"f":
            if self.width == 8:
                return mark(<double*>y, step, count, self.marks, codes)
            return mark(<float*>y, step, count, self.marks, codes)
        if self.width == 8:
            return mark(<int64_t*>y, step, count, self.marks, codes)
        if self.kind == b"i":
            if self.width == 4:
                return mark(<int32_t*>y, step, count, self.marks, codes)
            if self.width == 2:
                return mark(<int16_t*>y, step, count, self.marks, codes)
            return mark(<int8_t*>y, step, count, self.marks, codes)
        if self.width == 4:
            return mark(<uint32_t*>y, step, count, self.marks, codes)
        if self.width == 2:
            return mark(<uint16_t*>y, step, count, self.marks, codes)
        return mark(<uint8_t*>y, step, count, self.marks, codes)


cdef class Renumbering(Job):
    cdef int32_t* codes
    cdef Py_ssize_t n_rows
    cdef const int32_t* numbers
    cdef int32_t lowest
    cdef Py_ssize_t n_numbers

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef int32_t* codes = self.codes
        cdef const int32_t* numbers = self.numbers
        cdef Py_ssize_t row, lowest = self.lowest
        cdef size_t place, n_numbers = self.n_numbers
        for row in range(task * TASK, min((task + 1) * TASK, self.n_rows)):
            place = codes[row] - lowest
            if place >= n_numbers:
                return OUT_OF_RANGE
            codes[row] = numbers[place]
        return 0


cdef run_renumbering(
    cnp.ndarray codes,
    const int32_t* numbers,
    int32_t lowest,
    Py_ssize_t n_numbers,
    n_threads,
):
    cdef Renumbering job = Renumbering.__new__(Renumbering)
    job.codes, job.n_rows = ints(codes), cnp.PyArray_SIZE(codes)
    job.numbers, job.lowest, job.n_numbers = numbers, lowest, n_numbers
    if job.run((job.n_rows + TASK - 1) // TASK, 0.4 * job.n_rows, 0, n_threads):
        raise ValueError("A class code is out of range.")


def renumber(cnp.ndarray codes not None, numbers, n_threads=None):
    """Replace each code with ``numbers[code]``, in place."""
    if cnp.PyArray_TYPE(codes) != cnp.NPY_INT32 or not cnp.PyArray_ISCARRAY(codes):
        raise ValueError("Class codes must be a writeable, contiguous int32 array.")
    cdef cnp.ndarray table = cast_vector(numbers, cnp.NPY_INT32)
    cdef const int32_t* new = ints(table)
    cdef Py_ssize_t code
    for code in range(len(table)):
        if new[code] != code:
            run_renumbering(codes, new, 0, len(table), n_threads)
            return


def encode_close_numbers(cnp.ndarray y not None, n_threads=None):
    """Return sorted classes and codes, or None for any other kind of label."""
    cdef Marking job = Marking.__new__(Marking)
    if y.ndim != 1 or not cnp.PyArray_SIZE(y) or not cnp.PyArray_ISBEHAVED_RO(y):
        return None
    job.kind, job.width = y.descr.kind, cnp.PyArray_ITEMSIZE(y)
    if job.kind not in b"biu" and (job.kind != b"f" or job.width not in (4, 8)):
        return None
    job.labels, job.stride = cnp.PyArray_BYTES(y), cnp.PyArray_STRIDE(y, 0)
    first = cnp.PyArray_GETITEM(y, job.labels)
    if not -10**15 < first < 10**15:
        return None
    cdef Py_ssize_t reach = min(max(y.shape[0] // 8 * 8, LEAST_REACH), MOST_REACH)
    cdef int64_t origin = 0 if -reach < first < reach else int(first)
    # For each place: a mark, a class code and a class.
    cdef char* seen = <char*>PyMem_Malloc(2 * reach * (1 + 4 + 8))
    if seen == NULL:
        raise MemoryError
    memset(seen, 0, 2 * reach)
    job.marks = Marks(origin, reach, seen)
    cdef cnp.ndarray codes = cnp.PyArray_EMPTY(1, y.shape, cnp.NPY_INT32, 0)
    job.codes, job.n_rows = ints(codes), y.shape[0]
    if job.run((job.n_rows + TASK - 1) // TASK, 0.7 * job.n_rows, 0, n_threads):
        return None

    cdef int32_t* numbers = <int32_t*>(seen + 2 * reach)
    cdef int64_t* values = <int64_t*>(numbers + 2 * reach)
    cdef cnp.npy_intp word, place, n_classes = 0
    for word in range(2 * reach // 8):
        if word_at(seen + 8 * word):
            for place in range(8 * word, 8 * word + 8):
                if seen[place]:
                    numbers[place] = n_classes
                    values[n_classes] = origin + place - reach
                    n_classes += 1
    # uint64 labels from 2**63 up were read as negative, and would sort first.
    if job.kind == b"u" and values[0] < 0:
        return None
    if values[0] != origin or values[n_classes - 1] != origin + n_classes - 1:
        run_renumbering(codes, numbers, -reach, 2 * reach, n_threads)
    classes = cnp.PyArray_SimpleNewFromData(1, &n_classes, cnp.NPY_INT64, values)
    return cnp.PyArray_Cast(classes, cnp.PyArray_TYPE(y)), codes
