"""Dicts and rows of Python values, read straight into the matrix that terms score."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from libc.math cimport NAN, isinf

cnp.import_array()


@cython.final
cdef class Field:
    """One column. ``codes`` maps its categories to codes; None if it holds numbers.

    Values of the given ``types`` are used as they are. For others, ``read(name,
    value)`` gives a kind, which must be in ``holds``, and a number, a string or NaN.
    With no ``read``, the column is passed over, and a record need not have it.
    ``match(value)`` gives the code of a value that has no exact match.
    """

    cdef object name, holds, read, match
    cdef dict codes
    cdef bint takes_str, takes_numbers

    def __cinit__(self, name, dict codes, tuple holds not None, types, read, match):
        self.match = match
        self.name, self.codes, self.holds, self.read = name, codes, holds, read
        self.takes_str, self.takes_numbers = str in types, float in types

    cdef inline int convert(self, value, double* out) except -1:
        """Write the value's number or code; return 0 to leave it to Python."""
        cdef type kind = type(value)
        out[0] = NAN
        if value is None or self.read is None:
            return 1
        if not (
            self.takes_str if kind is str
            else self.takes_numbers and (kind is float or kind is int or kind is bool)
        ):
            holds, value = self.read(self.name, value)
            if holds not in self.holds:
                return value != value
        if self.codes is None:
            try:
                out[0] = value
            except OverflowError:
                return 0
            return 1
        code = self.codes.get(value)
        if code is not None:
            out[0] = code
            return 1
        if type(value) is float and isinf(PyFloat_AS_DOUBLE(value)):
            return 0
        out[0] = self.match(value)
        return 1


cdef int read_record(tuple fields, record, double* out) except -1:
    cdef Py_ssize_t j
    cdef PyObject* found
    cdef Field field
    if type(record) is dict:
        for j, field in enumerate(fields):
            found = PyDict_GetItemWithError(record, field.name)
            if found == NULL and field.read is None:
                found = <PyObject*>None
            if found == NULL or not field.convert(<object>found, out + j):
                return 0
        return 1
    if type(record) not in (list, tuple) or len(record) != len(fields):
        return 0
    for j, value in enumerate(tuple(record)):
        if not (<Field>fields[j]).convert(value, out + j):
            return 0
    return 1


@cython.final
cdef class RecordReader:
    cdef tuple fields

    def __cinit__(self, fields):
        self.fields = tuple(fields)
        if not all([isinstance(field, Field) for field in self.fields]):
            raise TypeError("A reader needs a Field for each column.")

    def read(self, records):
        """Return a float64 row for each record, or None to use the general reader.

        That is, if a key is absent or a value has the wrong type for its column.
        """
        cdef tuple rows = tuple(records)
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = len(rows), len(self.fields)
        cdef cnp.ndarray matrix = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef double* out = <double*>cnp.PyArray_DATA(matrix)
        for record in rows:
            if not read_record(self.fields, record, out):
                return None
            out += shape[1]
        return matrix
