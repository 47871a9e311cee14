# The terms of columns that hold whole numbers: counts, and 0 or 1. NaN is no evidence.


cdef class WholeNumberTerm(Term):
    """Takes two (columns, classes) tables, which may hold -inf, for dense views."""

    cdef cnp.ndarray weights, at_zero
    cdef bint factorials

    def __cinit__(self, weights, at_zero, bint factorials=False):
        self.factorials = factorials
        self.weights, self.at_zero = checked_table(weights), checked_table(at_zero)
        if np.shape(weights) != np.shape(at_zero):
            raise ValueError("The tables of a term must have one shape.")
        self.n_columns, self.n_classes = np.shape(weights)
        self.rules_out = np.isinf(weights).any() or np.isinf(at_zero).any()

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return tile_columns(rows, stride) * stride * 8


cdef inline int add_whole_numbers(
    Form form,
    WholeNumberTerm term,
    Rows rows,
    const Reading* how,
    Block block,
    char* scratch,
) noexcept nogil:
    cdef double* tile = <double*>scratch
    cdef Window window = Window(0, 0, 0, 0)
    cdef Panel panel = Panel(tile, 0, NULL, NULL, NULL, 0)
    cdef int problems = 0
    panel.width = table_width(term.n_classes)
    scratch += term.scratch_for(rows, block.stride)
    while not problems and advance(&window, rows, block):
        problems = rows.read_by_column(window, how, tile, block.stride, scratch)
        panel.n_columns = window.n_columns
        panel.weights = <double*>cnp.PyArray_GETPTR1(term.weights, window.column)
        panel.constants = <double*>cnp.PyArray_GETPTR1(term.at_zero, window.column)
        add_tile(form, panel, term.n_classes, rows, window, block)
        if form == POISSON and term.factorials:
            subtract_factorials(tile, window.n_columns, term.n_classes, block)
    return problems


cdef void subtract_factorials(
    const double* tile, Py_ssize_t n_columns, Py_ssize_t n_classes, Block block
) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef double total
    for i in range(block.n_rows):
        total = 0
        for j in range(n_columns):
            if tile[j * block.stride + i] > 0:
                total += lgamma(tile[j * block.stride + i] + 1)
        for k in range(n_classes):
            block.scores[k * block.stride + i] -= total


@cython.final
cdef class BinaryTerm(WholeNumberTerm):
    """Scores 1 by ``weights`` and 0 by ``at_zero``; any other value is no evidence."""

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, INFINITE, NAN)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        return add_whole_numbers(BINARY, self, rows, how, block, scratch)


@cython.final
cdef class PoissonTerm(WholeNumberTerm):
    """Scores ``x * weights + at_zero``, less log(x!) with ``factorials``; x >= 0."""

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, INFINITE | NEGATIVE, NAN)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        return add_whole_numbers(POISSON, self, rows, how, block, scratch)
