"""A frame's columns of numbers through Arrow's C stream, with no call for each."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from fastnb._kernels.arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema

cnp.import_array()

# NumPy's types, by Arrow's format.
cdef dict TYPES = {
    ord(letter): number
    for letter, number in zip(
        "bcCsSiIlLfg",
        [
            cnp.NPY_BOOL,
            *(cnp.NPY_INT8, cnp.NPY_UINT8, cnp.NPY_INT16, cnp.NPY_UINT16),
            *(cnp.NPY_INT32, cnp.NPY_UINT32, cnp.NPY_INT64, cnp.NPY_UINT64),
            *(cnp.NPY_FLOAT32, cnp.NPY_FLOAT64),
        ],
    )
}


@cython.final
cdef class Export:
    """Owns what a stream gave, for as long as any view of it lives."""

    cdef ArrowSchema schema
    cdef ArrowArray batch, second

    def __dealloc__(self):
        if self.schema.release != NULL:
            self.schema.release(&self.schema)
        if self.batch.release != NULL:
            self.batch.release(&self.batch)
        if self.second.release != NULL:
            self.second.release(&self.second)

    cdef object column(self, const ArrowSchema* schema, const ArrowArray* array):
        cdef cnp.npy_intp n_rows = array.length
        number = TYPES.get(schema.format[0])
        if (
            number is None
            or schema.format[1]
            or schema.dictionary != NULL
            or n_rows != self.batch.length
            or array.offset < 0
            or array.n_buffers != 2
            or array.buffers[1] == NULL
            or (array.null_count and array.buffers[0] != NULL)
        ):
            return None
        cdef const uint8_t* data = <const uint8_t*>array.buffers[1]
        if number == cnp.NPY_BOOL:
            return unpacked(data, array.offset, n_rows)
        data += array.offset * cnp.PyArray_DescrFromType(number).itemsize
        cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(
            1, &n_rows, number, <void*>data
        )
        cnp.PyArray_CLEARFLAGS(view, cnp.NPY_ARRAY_WRITEABLE)
        cnp.set_array_base(view, self)
        return view


cdef cnp.ndarray unpacked(const uint8_t* bits, Py_ssize_t first, cnp.npy_intp count):
    cdef cnp.ndarray flags = cnp.PyArray_EMPTY(1, &count, cnp.NPY_BOOL, 0)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(flags)
    cdef Py_ssize_t i, whole = 0 if first % 8 else count // 8
    cdef uint64_t ones = 0x0101010101010101ULL, word
    for i in range(whole):  # byte k of the word keeps bit k, and carries it to its top
        word = bits[first // 8 + i] * ones & <uint64_t>0x8040201008040201ULL
        word = (word + 0x7F * ones) >> 7 & ones
        memcpy(out + 8 * i, &word, 8)
    for i in range(8 * whole, count):
        out[i] = bits[(first + i) // 8] >> (first + i) % 8 & 1
    return flags


def number_columns(frame):
    """Return an array for each column; None unless all are whole runs of numbers."""
    capsule = frame.__arrow_c_stream__()
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef Export own = Export.__new__(Export)
    if (
        stream.release == NULL
        or stream.get_schema(stream, &own.schema)
        or stream.get_next(stream, &own.batch)
        or own.batch.release == NULL
        or stream.get_next(stream, &own.second)
        or own.second.release != NULL
        or own.batch.n_children != own.schema.n_children
        or own.batch.offset
        or own.batch.null_count
    ):
        return None
    cdef list columns = []
    cdef Py_ssize_t j
    for j in range(own.batch.n_children):
        columns.append(own.column(own.schema.children[j], own.batch.children[j]))
        if columns[j] is None:
            return None
    return columns
