# Dense input, in any layout, read a tile at a time.


@cython.final
cdef class Dense(Rows):
    """A view of a 2-D array, of a 1-D array as one row, or of a list of columns."""

    cdef object source
    # For a matrix: its first line (a row or a column), and the bytes between lines.
    cdef Run first
    cdef Py_ssize_t line_stride
    cdef Run* columns
    cdef int possible  # the problems that its dtypes can hold

    def __cinit__(self, source):
        if cnp.PyArray_Check(source):
            self.view_matrix(source)
        else:
            self.view_columns(tuple(source))
        self.n_values = self.n_rows * self.n_columns
        self.scratch_bytes = (
            2 * (min(self.n_values, TILE_CELLS) + TILE_SLACK) * sizeof(double)
        )

    def __dealloc__(self):
        PyMem_Free(self.columns)

    cdef int view_matrix(self, cnp.ndarray array) except -1:
        cdef int last = array.ndim - 1
        if last != 0 and last != 1:
            raise ValueError(f"Expected 1 or 2 dimensions, got {array.ndim}.")
        self.source = array
        self.dtype = array.descr
        self.n_rows = array.shape[0] if last else 1
        self.n_columns = array.shape[last]
        self.column_major = self.n_rows > 1 and (
            self.n_columns == 1 or abs(array.strides[0]) < abs(array.strides[1])
        )
        self.first = run_of(array, 0 if self.column_major else last)
        self.line_stride = array.strides[1 if self.column_major else 0]
        self.possible = possible_problems(self.first.kind)
        return 0

    cdef int view_columns(self, tuple columns) except -1:
        cdef cnp.ndarray column
        cdef Py_ssize_t j
        self.source = columns
        self.n_rows = len(columns[0]) if columns else 0
        self.n_columns = len(columns)
        self.column_major = True
        self.columns = <Run*>PyMem_Malloc(self.n_columns * sizeof(Run))
        if self.columns == NULL:
            raise MemoryError
        for j, column in enumerate(columns):
            if column is None or column.ndim != 1 or column.shape[0] != self.n_rows:
                raise ValueError("Columns must be 1-D arrays of one length.")
            self.columns[j] = run_of(column, 0)
            self.possible |= possible_problems(self.columns[j].kind)
        self.dtype = np.result_type(bool, *{column.descr for column in columns})
        return 0

    cdef inline Run line(self, Py_ssize_t index, Py_ssize_t start) noexcept nogil:
        cdef Run run = self.first
        if self.columns:
            run = self.columns[index]
        else:
            run.data += index * self.line_stride
        run.data += start * run.stride
        return run

    cdef void copy_lines(self, Window w, double* out, Py_ssize_t stride) noexcept nogil:
        """Convert the window, keeping the input's orientation."""
        cdef Py_ssize_t i
        if not w.n_rows or not w.n_columns:
            return
        if self.column_major:  # from here on, its rows are the lines
            w = Window(w.column, w.n_columns, w.row, w.n_rows)
        cdef Run run = self.line(w.row, w.column)
        if self.columns:
            for i in range(w.n_rows):
                convert(self.line(w.row + i, w.column), w.n_columns, out + i * stride)
        elif stride == w.n_columns and self.line_stride == stride * run.stride:
            convert(run, w.n_rows * stride, out)  # the lines lie end to end
        else:
            convert_lines(
                run, w.n_columns, out, Repeats(w.n_rows, self.line_stride, stride)
            )

    cdef Tile lines(self, Window w, bint in_place, double* spare) noexcept nogil:
        """Return the window in the input's orientation, in place if it is float64."""
        cdef Py_ssize_t length = w.n_rows if self.column_major else w.n_columns
        cdef Run run
        if in_place and not self.columns and self.line_stride % sizeof(double) == 0:
            if self.column_major:
                run = self.line(w.column, w.row)
            else:
                run = self.line(w.row, w.column)
            if is_plain(run):
                return Tile(
                    <const double*>run.data,
                    self.line_stride // <Py_ssize_t>sizeof(double),
                )
        self.copy_lines(w, spare, length)
        return Tile(spare, length)

    cdef void find_regions(self, Window w, Regions* regions) noexcept nogil:
        cdef Py_ssize_t first = w.row, start = w.column, i
        cdef Py_ssize_t count = w.n_rows, length = w.n_columns
        if self.column_major:
            first, start, count, length = start, first, length, count
        cdef Py_ssize_t stride = self.line(first, start).stride
        regions.count = min(count, <Py_ssize_t>MOST_REGIONS)
        regions.n_bytes = length * stride
        if not 0 < stride <= CACHE_LINE:
            regions.count = 0
        elif not self.columns and 0 <= self.line_stride - regions.n_bytes <= CACHE_LINE:
            regions.count, regions.n_bytes = 1, count * self.line_stride
        for i in range(regions.count):
            regions.starts[i] = self.line(first + i, start).data

    cdef int read_by_row(
        self, Window w, const Reading* how, Tile* tile, char* scratch
    ) noexcept nogil:
        cdef double* own = <double*>scratch
        cdef double* spare = <double*>(scratch + self.scratch_bytes // 2)
        cdef Py_ssize_t rows_after = self.n_rows - w.row - w.n_rows
        if self.column_major:
            transpose(
                self.lines(w, True, spare), w.n_columns, w.n_rows, own, w.n_columns
            )
            tile[0] = Tile(own, w.n_columns)
        else:
            # Readers load whole vectors, which must not pass the end of the input.
            tile[0] = self.lines(
                w, rows_after * self.line_stride >= TILE_SLACK * 8, own
            )

        if tile.values == own:
            memset(own + w.n_rows * w.n_columns, 0, TILE_SLACK * sizeof(double))
        if not how.checks and isnan(how.threshold):
            return 0

        cdef int problems = 0
        cdef bint gapless = tile.stride == w.n_columns
        cdef Py_ssize_t i, length = w.n_columns * (w.n_rows if gapless else 1)
        cdef const double* values
        for i in range(1 if gapless else w.n_rows):
            values = tile.values + i * tile.stride
            problems |= inspect(values, length, how.checks & self.possible)
            if not isnan(how.threshold):
                binarize(values, length, how.threshold, own + i * length)
        if not isnan(how.threshold):
            tile[0] = Tile(own, w.n_columns)
        return problems

    cdef int read_by_column(
        self,
        Window w,
        const Reading* how,
        double* tile,
        Py_ssize_t stride,
        char* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t n_cells = w.n_columns * stride
        if stride > w.n_rows:
            memset(tile, 0, n_cells * sizeof(double))
        if self.column_major:
            self.copy_lines(w, tile, stride)
        else:
            transpose(
                self.lines(w, True, <double*>scratch),
                w.n_rows,
                w.n_columns,
                tile,
                stride,
            )
        cdef int problems = inspect(tile, n_cells, how.checks & self.possible)
        if not isnan(how.threshold):
            binarize(tile, n_cells, how.threshold, tile)
        return problems
