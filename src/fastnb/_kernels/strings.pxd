from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint16_t, uint32_t


cdef extern from "Python.h" nogil:
    # These only read an immutable object, so they need no GIL.
    bint is_str "PyUnicode_Check"(PyObject*)
    bint str_is_ascii "PyUnicode_IS_ASCII"(PyObject*)
    int str_width "PyUnicode_KIND"(PyObject*)
    void* str_data "PyUnicode_DATA"(PyObject*)
    Py_ssize_t str_length "PyUnicode_GET_LENGTH"(PyObject*)


cdef struct Text:
    const char* data
    # In units of width; -1 for a missing string.
    Py_ssize_t length
    # 0 for UTF-8, which may be invalid; otherwise the bytes in each code point.
    int width
    # Whether 16 bytes can be read at data, however short the string.
    bint padded


cdef struct Extent:
    # Of the lengths of a column's strings.
    Py_ssize_t total
    Py_ssize_t longest


cdef class Strings:
    cdef readonly Py_ssize_t n_rows

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil
    cdef int measure(self, Extent* extent) noexcept nogil


cpdef Strings read_strings(column)
cpdef bint is_missing(value) except -1


cdef inline Text text_of(PyObject* string) noexcept nogil:
    return Text(
        <const char*>str_data(string),
        str_length(string),
        0 if str_is_ascii(string) else str_width(string),
        False,
    )


cdef inline uint32_t code_point_at(const Text* text, Py_ssize_t at) noexcept nogil:
    """Return one code point of a text whose width is not 0."""
    if text.width == 1:
        return (<const uint8_t*>text.data)[at]
    if text.width == 2:
        return (<const uint16_t*>text.data)[at]
    return min((<const uint32_t*>text.data)[at], 0x10FFFFU)


cdef inline char* put_utf8(char* out, uint32_t point) noexcept nogil:
    """Write a code point, a surrogate like any other; return the end."""
    if point < 0x80:
        out[0] = point
        return out + 1
    if point < 0x800:
        out[0] = 0xC0 | point >> 6
        out[1] = 0x80 | point & 63
        return out + 2
    if point < 0x10000:
        out[0] = 0xE0 | point >> 12
        out[1] = 0x80 | point >> 6 & 63
        out[2] = 0x80 | point & 63
        return out + 3
    out[0] = 0xF0 | point >> 18
    out[1] = 0x80 | point >> 12 & 63
    out[2] = 0x80 | point >> 6 & 63
    out[3] = 0x80 | point & 63
    return out + 4


cdef inline int utf8_width(uint8_t lead) noexcept nogil:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


cdef inline Py_ssize_t decode_utf8(Text text, uint32_t* points) noexcept nogil:
    """Write the code points, unless to NULL; return how many, or -1 if broken."""
    cdef const uint8_t* data = <const uint8_t*>text.data
    cdef Py_ssize_t at = 0, count = 0, stop
    cdef uint32_t point, least
    while at < text.length:
        point = data[at]
        at += 1
        if 0xC2 <= point < 0xE0 and at < text.length and data[at] >> 6 == 2:
            point = (point & 31) << 6 | data[at] & 63
            at += 1
        elif point >= 0x80:
            stop = at - 1 + utf8_width(point)
            if point < 0xC2 or point > 0xF4 or stop > text.length:
                return -1
            least = 0x800 if point < 0xF0 else 0x10000
            point &= 0x3F >> (stop - at)
            while at < stop:
                if data[at] >> 6 != 2:
                    return -1
                point = point << 6 | data[at] & 63
                at += 1
            if not least <= point < 0x110000 or point >> 11 == 0xD800 >> 11:
                return -1  # overlong, beyond Unicode, or a surrogate
        if points != NULL:
            points[count] = point
        count += 1
    return count
