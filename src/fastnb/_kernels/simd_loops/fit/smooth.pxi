# From statistics, a row a class, to the tables that terms read, a column a class.

cdef enum:
    SMOOTHED_CLASSES = 64
    SMOOTHED_PER_TASK = 2048


@cython.final
cdef class Smoother(Job):
    cdef Dense source
    cdef double* table
    cdef const double* by_feature
    cdef const double* totals
    cdef bint total_by_feature, total_by_class
    cdef double scale
    cdef bint log

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t start = task * SMOOTHED_PER_TASK
        cdef Py_ssize_t stop = min(start + SMOOTHED_PER_TASK, self.source.n_columns)
        cdef Py_ssize_t classes = min(<Py_ssize_t>SMOOTHED_CLASSES, self.source.n_rows)
        cdef Py_ssize_t features = TILE_CELLS // table_width(classes)
        cdef Window window = Window(0, 0, start, 0)
        while window.column < stop:
            window.row, window.n_columns = 0, min(features, stop - window.column)
            while window.row < self.source.n_rows:
                window.n_rows = min(classes, self.source.n_rows - window.row)
                self.smooth(window, <double*>scratch)
                window.row += window.n_rows
            window.column += window.n_columns
        return 0

    cdef void smooth(self, Window window, double* tile) noexcept nogil:
        cdef Reading how = Reading(0, NAN, False, NULL, 0)
        cdef Py_ssize_t width = table_width(self.source.n_rows), i, j
        cdef Py_ssize_t stride = table_width(window.n_rows)
        cdef double* line
        cdef const double* totals
        cdef double added
        self.source.read_by_column(
            window, &how, tile, stride, <char*>(tile + TILE_CELLS)
        )
        for j in range(window.n_columns):
            line = tile + j * stride
            if self.totals:
                totals = self.totals + (window.column + j) * self.total_by_feature
                for i in range(window.n_rows):
                    line[i] = totals[(window.row + i) * self.total_by_class] - line[i]
            added = self.by_feature[window.column + j] if self.by_feature else 0
            for i in range(window.n_rows):
                line[i] += added
        if self.log:
            for i in range(ceil_divide(window.n_columns * stride, LANES)):
                store(tile + i * LANES, vector_log(load(tile + i * LANES)))
        for j in range(window.n_columns):
            line = self.table + (window.column + j) * width + window.row
            for i in range(window.n_rows):
                line[i] = self.scale * tile[j * stride + i]


def tabulate(
    values,
    n_threads,
    *,
    out_of=None,
    by_feature=None,
    bint log=False,
    double scale=1,
    bint in_place=False,
):
    """Return ``values``, which has a row a class, as a table with a column a class.

    On the way, and in this order: subtract it from ``out_of``, which is a row or a
    column; add ``by_feature``; take the log, which is -inf from 0 down; and scale.
    If ``in_place``, the values are a ``new_table``, transposed, and are overwritten.
    """
    cdef Smoother job = Smoother.__new__(Smoother)
    job.source = Dense(np.asarray(values))
    cdef Py_ssize_t n_classes = job.source.n_rows, n_features = job.source.n_columns
    if out_of is not None:
        job.total_by_class = out_of.ndim == 2
        job.total_by_feature = not job.total_by_class
        out_of = checked_vector(
            out_of.ravel(),
            cnp.NPY_FLOAT64,
            n_classes if job.total_by_class else n_features,
        )
    if by_feature is not None:
        by_feature = np.full(n_features, by_feature, dtype=np.float64)
    table = checked_table(values.T) if in_place else new_table(n_features, n_classes)
    job.table = doubles(table)
    job.by_feature, job.totals = doubles(by_feature), doubles(out_of)
    job.scale, job.log = scale, log
    job.run(
        ceil_divide(n_features, SMOOTHED_PER_TASK),
        job.source.n_values,
        TILE_CELLS * sizeof(double) + job.source.scratch_bytes,
        n_threads,
    )
    return table


def logs_of(values):
    """Return the logs that the kernels would take, which are -inf from 0 down."""
    cdef cnp.ndarray given = np.asarray(values, np.float64, order="C")
    cdef cnp.ndarray logs = cnp.PyArray_EMPTY(
        given.ndim, given.shape, cnp.NPY_FLOAT64, 0
    )
    cdef Py_ssize_t v, size = cnp.PyArray_SIZE(given), whole = size // LANES * LANES
    cdef double rest[MOST_LANES]
    for v in range(size // LANES):
        store(doubles(logs) + v * LANES, vector_log(load(doubles(given) + v * LANES)))
    store(rest, splat(1))
    memcpy(rest, doubles(given) + whole, (size - whole) * sizeof(double))
    store(rest, vector_log(load(rest)))
    memcpy(doubles(logs) + whole, rest, (size - whole) * sizeof(double))
    return logs
