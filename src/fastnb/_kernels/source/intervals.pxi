# Which interval between sorted knots a value lies in: nearly always by one look-up.

cdef enum:
    # What the guide gives where it cannot tell.
    SEARCH = -1


@cython.final
cdef class Intervals:
    """Interval i has the values with i knots at or below them; NaN's is ``blank``.

    A guide names the interval of ``n_cells`` even cells, each ``step`` wide, from
    ``first * step`` on. ``step`` is a power of two, so that no rounding moves a value
    across a knot. The guide leaves out the intervals that ``hidden`` marks.
    """

    cdef tuple arrays
    cdef const double* knots
    # After the cells: the answer for a value outside them, and for NaN.
    cdef const int16_t* guide
    cdef Py_ssize_t n_knots
    cdef readonly int32_t blank
    cdef double scale, first, n_cells

    def __cinit__(self, knots, double step, double first, Py_ssize_t n_cells, hidden):
        if not (len(knots) < 32000 and 0 <= n_cells < INT32_MAX):
            raise ValueError("There are too many intervals for a guide.")
        knots = checked_vector(knots, cnp.NPY_FLOAT64, len(knots))
        self.n_knots, self.blank = len(knots), len(knots) + 1
        self.scale, self.first, self.n_cells = 1 / step, first, n_cells
        edges = (first + np.arange(n_cells + 1)) * step
        below = knots.searchsorted(edges[:n_cells], "right")
        unclear = (below != knots.searchsorted(edges[1:])) | hidden[below]
        below[unclear] = SEARCH
        guide = np.append(below, [SEARCH, self.blank]).astype(np.int16)
        self.arrays = knots, guide
        self.knots, self.guide = doubles(knots), <int16_t*>cnp.PyArray_DATA(guide)

    cdef inline void find_cells(
        self, const double* values, Py_ssize_t count, int32_t* cells
    ) noexcept nogil:
        """Write each value's position in the guide."""
        cdef double cell, scale = self.scale, first = self.first, end = self.n_cells
        cdef Py_ssize_t i
        for i in range(count):
            cell = floor(values[i] * scale) - first
            cell = cell if (cell >= 0) & (cell < end) else end
            cells[i] = <int32_t>(cell if values[i] == values[i] else end + 1)

    cdef inline int32_t search(self, double value) noexcept nogil:
        return <int32_t>count_up_to(self.knots, self.n_knots, value)
