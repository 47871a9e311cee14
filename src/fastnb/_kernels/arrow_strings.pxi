# Arrow string columns, read in place through the PyCapsule interface.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastnb._kernels.arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema


cdef enum Layout:
    ALL_NULL
    OFFSETS_32
    OFFSETS_64
    VIEWS


cdef dict LAYOUTS = {b"n": ALL_NULL, b"u": OFFSETS_32, b"U": OFFSETS_64, b"vu": VIEWS}
cdef dict INDEX_BYTES = {b"c": 1, b"s": 2, b"i": 4, b"l": 8}


cdef struct ArrowChunk:
    ArrowArray array
    Py_ssize_t first_row


cdef struct ArrowView:
    int32_t length
    int32_t prefix
    int32_t buffer
    int32_t offset


cdef inline int64_t integer_at(
    const void* buffer, int width, Py_ssize_t at
) noexcept nogil:
    """Read 4 or 8 bytes. Buffers that came over a network may have any alignment."""
    cdef int32_t narrow
    cdef int64_t wide
    if width == 4:
        memcpy(&narrow, <const char*>buffer + 4 * at, 4)
        return narrow
    memcpy(&wide, <const char*>buffer + 8 * at, 8)
    return wide


cdef inline bint is_null(const ArrowArray* array, Py_ssize_t row) noexcept nogil:
    cdef const uint8_t* valid = <const uint8_t*>array.buffers[0]
    row += array.offset
    return array.null_count and valid != NULL and not valid[row >> 3] >> (row & 7) & 1


cdef inline int read_offsets(
    const ArrowArray* array, int width, Py_ssize_t row, Py_ssize_t count, Text* texts
) noexcept nogil:
    cdef const char* offsets = <const char*>array.buffers[1] + width * array.offset
    cdef const char* data = <const char*>array.buffers[2]
    cdef Py_ssize_t at, start, stop
    # The interface gives no buffer sizes: the last offset is all there is to go by.
    cdef Py_ssize_t size = integer_at(offsets, width, array.length) if data else 0
    for at in range(count):
        start = integer_at(offsets, width, row + at)
        stop = integer_at(offsets, width, row + at + 1)
        if not 0 <= start <= stop <= size:
            return MALFORMED
        texts[at] = Text(data + start, stop - start, 0, size - start >= 16)
    return 0


cdef inline int read_views(
    const ArrowArray* array, Py_ssize_t row, Py_ssize_t count, Text* texts
) noexcept nogil:
    cdef const char* place = <const char*>array.buffers[1] + 16 * (array.offset + row)
    cdef const void* sizes = array.buffers[array.n_buffers - 1]
    cdef ArrowView view
    cdef const char* data
    cdef Py_ssize_t at, room
    for at in range(count):
        memcpy(&view, place, 16)
        if 0 <= view.length <= 12:
            texts[at] = Text(place + 4, view.length, 0, row + at + 1 < array.length)
        elif not is_null(array, row + at):
            if not 0 <= view.buffer < array.n_buffers - 3 or view.offset < 0:
                return MALFORMED
            room = integer_at(sizes, 8, view.buffer) - view.offset
            if not 0 <= view.length <= room:
                return MALFORMED
            data = <const char*>array.buffers[2 + view.buffer] + view.offset
            texts[at] = Text(data, view.length, 0, room >= 16)
        place += 16
    return 0


cdef int read_values(
    const ArrowArray* array,
    Layout layout,
    Py_ssize_t row,
    Py_ssize_t count,
    Text* texts,
) noexcept nogil:
    cdef int problems = 0
    cdef Py_ssize_t at
    if layout == OFFSETS_32:
        problems = read_offsets(array, 4, row, count, texts)
    elif layout == OFFSETS_64:
        problems = read_offsets(array, 8, row, count, texts)
    elif layout == VIEWS:
        problems = read_views(array, row, count, texts)
    if layout == ALL_NULL or array.null_count:
        for at in range(count):
            if layout == ALL_NULL or is_null(array, row + at):
                texts[at] = Text(NULL, -1, 0, False)
    return problems


cdef check_array(const ArrowArray* array, int n_buffers):
    if (
        array == NULL
        or min(array.length, array.offset) < 0
        or array.n_buffers < n_buffers
        or (n_buffers and array.length and array.buffers[1] == NULL)
    ):
        raise ValueError(MALFORMED_ARROW)


cdef class ArrowStrings(Strings):
    """Chunks of utf8, large_utf8 or utf8_view, plain or dictionary-encoded."""

    cdef ArrowChunk* chunks
    cdef Py_ssize_t n_chunks
    cdef Py_ssize_t capacity
    cdef Layout layout
    # The width of a dictionary's indices, or 0.
    cdef int index_bytes

    def __init__(self, column):
        cdef ArrowArrayStream* stream
        cdef ArrowSchema schema
        cdef ArrowArray array
        if hasattr(type(column), "__arrow_c_array__") or not hasattr(
            column, "__arrow_c_stream__"
        ):
            header, body = column.__arrow_c_array__()
            self.take_schema(<ArrowSchema*>PyCapsule_GetPointer(header, "arrow_schema"))
            self.take_array(<ArrowArray*>PyCapsule_GetPointer(body, "arrow_array"))
            return
        body = column.__arrow_c_stream__()
        stream = <ArrowArrayStream*>PyCapsule_GetPointer(body, "arrow_array_stream")
        if stream.release == NULL or stream.get_schema(stream, &schema):
            raise ValueError("The Arrow stream cannot be opened.")
        try:
            self.take_schema(&schema)
        finally:
            schema.release(&schema)
        while not stream.get_next(stream, &array):
            if array.release == NULL:
                return
            try:
                self.take_array(&array)
            finally:
                if array.release != NULL:
                    array.release(&array)
        cdef const char* reason = stream.get_last_error(stream)
        raise ValueError(f"The Arrow stream failed: {reason if reason else b''!r}.")

    def __dealloc__(self):
        cdef Py_ssize_t at
        for at in range(self.n_chunks):
            self.chunks[at].array.release(&self.chunks[at].array)
        free(self.chunks)

    cdef take_schema(self, const ArrowSchema* schema):
        if schema.release == NULL:
            raise ValueError(MALFORMED_ARROW)
        if schema.dictionary != NULL:
            self.index_bytes = INDEX_BYTES[(<bytes>schema.format).lower()]
            schema = schema.dictionary
        cdef bytes name = schema.format
        if name not in LAYOUTS:
            raise TypeError(f"Expected strings, not Arrow format {name.decode()!r}.")
        self.layout = LAYOUTS[name]

    cdef take_array(self, ArrowArray* array):
        """Take ownership of the array: a move, in the C data interface's terms."""
        if array.release == NULL:
            raise ValueError(MALFORMED_ARROW)
        if self.index_bytes:
            check_array(array, 2)
        check_array(
            array.dictionary if self.index_bytes else array,
            0 if self.layout == ALL_NULL else 3,
        )
        if not array.length:
            return
        cdef Py_ssize_t needed = (self.n_chunks + 1) * sizeof(ArrowChunk)
        if reserve(<void**>&self.chunks, &self.capacity, needed):
            raise MemoryError("Cannot allocate the list of Arrow chunks.")
        self.chunks[self.n_chunks] = ArrowChunk(array[0], self.n_rows)
        self.n_chunks += 1
        self.n_rows += array.length
        array.release = NULL

    cdef int read(self, Py_ssize_t row, Py_ssize_t count, Text* texts) noexcept nogil:
        cdef Py_ssize_t low = 0, high = self.n_chunks, middle, taken
        cdef const ArrowArray* array
        cdef int problems = 0
        while high - low > 1:
            middle = (low + high) // 2
            if self.chunks[middle].first_row <= row:
                low = middle
            else:
                high = middle
        row -= self.chunks[low].first_row
        while count and not problems:
            array = &self.chunks[low].array
            taken = min(count, array.length - row)
            if self.index_bytes:
                problems = self.read_indexed(array, row, taken, texts)
            else:
                problems = read_values(array, self.layout, row, taken, texts)
            texts += taken
            count -= taken
            low += 1
            row = 0
        return problems

    cdef int read_indexed(
        self, const ArrowArray* array, Py_ssize_t row, Py_ssize_t count, Text* texts
    ) noexcept nogil:
        cdef const uint8_t* indices = <const uint8_t*>array.buffers[1]
        cdef Py_ssize_t at, cell
        cdef int64_t index
        for at in range(count):
            cell = array.offset + row + at
            if self.index_bytes == 1:
                index = indices[cell]
            elif self.index_bytes == 2:
                index = indices[2 * cell] | indices[2 * cell + 1] << 8
            else:
                index = integer_at(indices, self.index_bytes, cell)
            if is_null(array, row + at):
                texts[at] = Text(NULL, -1, 0, False)
            elif not 0 <= index < array.dictionary.length or read_values(
                array.dictionary, self.layout, index, 1, texts + at
            ):
                return MALFORMED
        return 0
