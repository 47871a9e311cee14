# A term of the log-likelihood, and the block of scores that terms add to.


cdef struct Block:
    Py_ssize_t row
    Py_ssize_t n_rows
    # Class k's scores start at scores[k * stride]: a vector's lanes are rows.
    Py_ssize_t stride
    double* scores


cdef struct Summand:
    # Borrowed from the scorer and from the caller's views, which outlive the job.
    PyObject* term
    PyObject* view
    Reading how


cdef struct Row:
    const Reading* how
    # A sparse row has been read as ``how`` asks. A dense one has yet to be checked, and
    # has the term's column j at ``values[columns[j]]``.
    Entries entries


cdef struct ReadingOfRow:
    # ``GivenRow`` gets a pointer to ``how``, and finds the row's entries behind it.
    Reading how
    Entries entries


cdef class Term:
    """The evidence of some columns. Never changed by scoring, so threads share it."""

    cdef readonly Py_ssize_t n_classes
    cdef readonly Py_ssize_t n_columns
    # Whether it can give a class the score -inf on purpose, rather than by overflow.
    cdef bint rules_out
    # Whether NaN or infinity in a row leaves none of its scores finite. Values then
    # need no checking until that happens.
    cdef bint spreads_errors
    cdef bint long_blocks  # whether more rows at once make better use of its tables
    # Whether it scores sparse rows by strips of classes, which long blocks suit.
    cdef bint in_strips

    cdef Reading reading_for(self, Rows rows) except *:
        return reading(rows, MISSING | INFINITE, NAN)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        """Return the bytes that ``add`` needs ahead of the view's own scratch."""
        return 0

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        """Add to the block's scores; return problem bits."""
        return 0

    cdef Py_ssize_t scratch_for_row(self, Rows rows) noexcept nogil:
        """As ``scratch_for``, for ``add_row``."""
        return self.n_classes * LANES * 8 + self.scratch_for(rows, LANES)

    cdef int add_row(
        self, Rows rows, const Row* row, double* sums, char* scratch
    ) noexcept nogil:
        """Add a view's only row to a sum for each class, padded to whole vectors.

        A term may override this with the same arithmetic, with classes in the lanes.
        """
        cdef Block block = Block(0, 1, LANES, <double*>scratch)
        cdef ReadingOfRow given = ReadingOfRow(row.how[0], row.entries)
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            store(block.scores + k * LANES, splat(sums[k]))
        scratch += self.n_classes * LANES * 8
        cdef int problems = self.add(rows, &given.how, block, scratch)
        for k in range(self.n_classes):
            sums[k] = block.scores[k * LANES]
        return problems

    cdef double screen_payback(self, Rows rows) noexcept:
        """Return the share of a screen's cost that these rows would repay.

        0 offers none. A term that offers one must give a row that its screen accepts
        the same float64 scores in any block, since doubtful rows are rescored alone.
        """
        return 0

    cdef Screen build_screen(self, bint sparse, n_threads):
        """Return a screen for sparse or dense views; None if the weights allow none."""
        return None

    cdef int rescore(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        """As ``add``, for a block of one row. It may skip the classes at -inf."""
        return self.add(rows, how, block, scratch)


cdef inline Py_ssize_t tile_columns(Rows rows, Py_ssize_t stride) noexcept nogil:
    """Return how many columns of a block to read at once, so that tiles are even."""
    cdef Py_ssize_t most = TILE_CELLS // stride
    if rows.n_columns <= most:
        return rows.n_columns
    cdef Py_ssize_t n_tiles = ceil_divide(rows.n_columns, most)
    return min(most, round_up(ceil_divide(rows.n_columns, n_tiles), MOST_LANES))


cdef inline bint advance(Window* window, Rows rows, Block block) noexcept nogil:
    """Move a window, empty at first, along the block; say whether columns remain."""
    window.row, window.n_rows = block.row, block.n_rows
    window.column += window.n_columns
    window.n_columns = min(
        tile_columns(rows, block.stride), rows.n_columns - window.column
    )
    return window.n_columns > 0


cdef inline Window following(Window window, Rows rows, Block block) noexcept nogil:
    """Return the window that will be read next, in this block or the one below."""
    if not advance(&window, rows, block):
        block.row += block.n_rows
        window.column = window.n_columns = 0
        advance(&window, rows, block)
    return window


cdef void add_by_class(Block block, const double* values, Py_ssize_t n) noexcept nogil:
    """Add one value to all the scores of each of ``n`` classes."""
    cdef Py_ssize_t code, i
    cdef double* scores
    for code in range(n):
        for i in range(block.stride // LANES):
            scores = block.scores + code * block.stride + i * LANES
            store(scores, load(scores) + splat(values[code]))


@cython.final
cdef class Veto(Term):
    """Rules out each class for which ``start`` plus the term's score is not zero.

    It replaces weights of -inf, which would give NaN when multiplied by a zero.
    """

    cdef Term term
    cdef cnp.ndarray start
    cdef const double* start_data

    def __cinit__(self, Term term not None, start):
        self.term = term
        self.n_classes, self.n_columns = term.n_classes, term.n_columns
        self.start = checked_vector(start, cnp.NPY_FLOAT64, self.n_classes)
        self.start_data = doubles(self.start)
        self.rules_out = True

    cdef Reading reading_for(self, Rows rows) except *:
        return self.term.reading_for(rows)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return self.n_classes * stride * 8 + self.term.scratch_for(rows, stride)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t i, size = self.n_classes * block.stride
        cdef Block votes = block
        votes.scores = <double*>scratch
        memset(votes.scores, 0, size * sizeof(double))
        add_by_class(votes, self.start_data, self.n_classes)
        cdef int problems = self.term.add(rows, how, votes, scratch + size * 8)
        for i in range(size):
            if votes.scores[i] != 0:
                block.scores[i] = -INFINITY
        return problems
