# Writing rows as a CSR matrix. Threads fill the blocks of a wave; once their sizes are
# known, threads copy each to its place.

cdef enum:
    BLOCK_NANOSECONDS = 100_000
    BLOCKS_A_THREAD = 8


@cython.final
cdef class Memory:
    """A buffer that can grow, and then become an array with no copy."""

    cdef Buffer buffer

    def __dealloc__(self):
        free(self.buffer.data)

    cdef cnp.ndarray as_array(self, cnp.npy_intp size, cnp.dtype dtype):
        cdef void* data = realloc(self.buffer.data, size * dtype.itemsize + 1)
        if data == NULL:
            raise_problems(NO_MEMORY)
        self.buffer = Buffer(<char*>data, 0)
        array = cnp.PyArray_SimpleNewFromData(1, &size, dtype.num, data)
        cnp.set_array_base(array, self)
        return array


cdef struct Block:
    Buffer columns
    Buffer values
    Py_ssize_t count
    Py_ssize_t place


cdef class MatrixWriter(Job):
    """Call ``add`` for each batch of weighed rows, and then ``arrays`` once."""

    cdef Memory indices, data, indptr
    cdef cnp.dtype dtype
    cdef int type_number
    cdef object n_threads
    cdef Block* blocks
    cdef Py_ssize_t n_blocks, n_rows, n_entries
    # The current wave: from this row of the batch, so many rows a block.
    cdef WordRows rows
    cdef Py_ssize_t first, step
    cdef bint copying

    def __cinit__(self, dtype, n_threads):
        self.indices, self.data, self.indptr = Memory(), Memory(), Memory()
        self.dtype, self.n_threads = np.dtype(dtype), n_threads
        if self.dtype not in (np.dtype("f4"), np.dtype("i4"), np.dtype("i8")):
            self.dtype = FLOAT64
        self.type_number = self.dtype.num
        cdef Py_ssize_t n_blocks = BLOCKS_A_THREAD * count_threads(n_threads)
        self.blocks = <Block*>calloc(n_blocks, sizeof(Block))
        if self.blocks == NULL or make_room(&self.indptr.buffer, 8):
            raise_problems(NO_MEMORY)
        self.n_blocks, (<int64_t*>self.indptr.buffer.data)[0] = n_blocks, 0

    def __dealloc__(self):
        cdef Py_ssize_t at
        for at in range(self.n_blocks):
            free(self.blocks[at].columns.data)
            free(self.blocks[at].values.data)
        free(self.blocks)

    def add(self, WordRows rows not None):
        """Append the rows. ``KeptRows`` are used up: their ids are overwritten."""
        if rows.weighting is None or self.indptr is None:
            raise ValueError("Only weighed rows can be added, and only before arrays.")
        cdef Py_ssize_t n_rows = rows.n_rows
        raise_problems(make_room(&self.indptr.buffer, 8 * (self.n_rows + n_rows + 1)))
        cdef bint overwrites = isinstance(rows, KeptRows) and not self.n_rows
        if overwrites:  # safe, since no document has more entries than tokens
            self.indices = (<KeptRows>rows).ids
        cdef double per_row = 1.5 * (rows.n_values + 1) / max(n_rows, 1)
        self.rows, self.first, rows.in_order = rows, 0, True
        self.step = 1 + <Py_ssize_t>(BLOCK_NANOSECONDS / per_row)
        try:
            while self.first < n_rows:
                self.write_wave(per_row)
        finally:
            self.rows = None
            if overwrites:
                rows.n_rows = 0
        self.n_rows += n_rows

    cdef write_wave(self, double per_row):
        cdef Py_ssize_t n_rows = min(
            self.rows.n_rows - self.first, self.n_blocks * self.step
        )
        cdef Py_ssize_t at, n_tasks = (n_rows + self.step - 1) // self.step
        cdef Py_ssize_t before = self.n_entries
        self.copying = False
        raise_problems(self.run(n_tasks, per_row * n_rows, 0, self.n_threads))
        for at in range(n_tasks):
            self.blocks[at].place = self.n_entries
            self.n_entries += self.blocks[at].count
        raise_problems(
            make_room(&self.indices.buffer, 4 * self.n_entries)
            or make_room(&self.data.buffer, self.dtype.itemsize * self.n_entries)
        )
        self.copying = True
        self.run(n_tasks, 3.0 * (self.n_entries - before), 0, self.n_threads)
        self.first += n_rows

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t row, start = self.first + task * self.step
        cdef Py_ssize_t stop = min(start + self.step, self.rows.n_rows)
        cdef int64_t* ends = <int64_t*>self.indptr.buffer.data + self.n_rows + 1
        # A copy, since neighbouring blocks share cache lines.
        cdef Block block = self.blocks[task]
        if self.copying:
            for row in range(start, stop):
                ends[row] += block.place
            if block.count:
                self.copy(&block)
            return 0
        cdef Reading how = Reading(0, NAN, True, NULL, 0)
        cdef Entries entries
        cdef int problems = 0
        block.count = 0
        for row in range(start, stop):
            problems = self.rows.read_entries(row, &how, &entries, NULL)
            if not problems and entries.count:
                problems = extend_block(&block, &entries)
            if problems:
                break
            ends[row] = block.count
        self.blocks[task] = block
        return problems

    cdef void copy(self, const Block* block) noexcept nogil:
        cdef const double* values = <double*>block.values.data
        cdef char* data = self.data.buffer.data
        cdef Py_ssize_t at, place = block.place, count = block.count
        memcpy(self.indices.buffer.data + 4 * place, block.columns.data, 4 * count)
        if self.type_number == cnp.NPY_FLOAT64:
            memcpy(data + 8 * place, values, 8 * count)
        elif self.type_number == cnp.NPY_FLOAT32:
            for at in range(count):
                (<float*>data)[place + at] = values[at]
        elif self.dtype.itemsize == 4:
            for at in range(count):
                (<int32_t*>data)[place + at] = <int32_t><int64_t>values[at]
        else:
            for at in range(count):
                (<int64_t*>data)[place + at] = <int64_t>values[at]

    def arrays(self):
        """Return the data, indices and indptr. An unusual dtype comes as float64."""
        if self.indptr is None:
            raise ValueError("The arrays have been taken.")
        cdef Memory indptr = self.indptr
        self.indptr = None
        return (
            self.data.as_array(self.n_entries, self.dtype),
            self.indices.as_array(self.n_entries, np.dtype(np.int32)),
            indptr.as_array(self.n_rows + 1, np.dtype(np.int64)),
        )


cdef inline int extend_block(Block* block, const Entries* entries) noexcept nogil:
    cdef Py_ssize_t size = block.count, count = entries.count
    if make_room(&block.columns, 4 * (size + count)) or make_room(
        &block.values, 8 * (size + count)
    ):
        return NO_MEMORY
    memcpy(block.columns.data + 4 * size, entries.columns, 4 * count)
    memcpy(block.values.data + 8 * size, entries.values, 8 * count)
    block.count += count
    return 0
