# Screening: labels from rough float32 scores whose error has a bound.
#
# A screen gives rough scores r[k] for a row, and one slack s, such that
#
#     |r[k] - (exact[k] - c)| <= s    for every class k,
#
# where exact is what the float64 kernels compute, and c is the same for all classes.
# A class more than 2s below the best r therefore neither wins nor ties. If one class
# is left, it is the label; otherwise the float64 kernels score those that are.
#
# The slack rests on the standard bound for a sum that passes through n roundings, in
# any order and fused or not: n * u * (the sum of its terms' magnitudes), where u is
# 2**-24 in float32 and 2**-53 in float64. Each term's slack covers
#
#   - its own rounding, and SPARE_ROUNDINGS more for adding terms up and comparing;
#   - EXACT_ERROR times a bound on the partial sums of its float64 kernel.
#
# Sums have at most MOST_SUMMANDS terms, so MARGIN covers the errors of second order.
# Weights are at most LARGEST_WEIGHT, so LEAST_SLACK covers underflow. A slack under
# MOST_SLACK rules out overflow in either precision. NaN or infinity in the input makes
# the slack NaN or infinite, which leaves the row to the float64 kernels and their
# checks.

cdef extern from "narrow.h" nogil:
    ctypedef float floats
    enum: FLOATS
    floats load_floats(const float* source)
    floats load_shifted(const uint32_t* source, int shift)
    void store_floats(float* target, floats value)
    void store_narrowed(float* target, vec value)
    floats splat_float(float value)
    floats greater_floats(floats a, floats b)
    floats where_at_least(floats a, floats b, floats yes)  # 0 elsewhere
    floats greatest_in_all_lanes(floats value)
    float sum_floats(floats value)
    float first_float(floats value)


cdef enum:
    MOST_SUMMANDS = 1 << 18
    SPARE_ROUNDINGS = 4
    ROUGH_ROWS = 8  # a screen may write scores for rows up to a multiple of this

cdef double ROUNDING = 2.0**-24
cdef double EXACT_ERROR = 2.0**-33  # four times MOST_SUMMANDS roundings of float64
cdef double MARGIN = 1.1
cdef double LARGEST_WEIGHT = 1e12, LEAST_SLACK = 1e-18, MOST_SLACK = 1e9


cdef struct Rough:
    Py_ssize_t row
    Py_ssize_t n_rows
    # Row i's scores start at scores[i * pitch]: a vector's lanes are classes.
    Py_ssize_t pitch
    float* scores
    double* slack


cdef class Screen:
    """A narrow copy of a term's tables. Never changed, so threads share it."""

    # About how many rows of a float64 block take as long as rescoring one alone.
    cdef Py_ssize_t rescoring_cost

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t n_rows) noexcept nogil:
        """Return the bytes that ``score`` needs ahead of the view's own scratch."""
        return 0

    cdef bint score(
        self, Rows rows, Reading how, Rough rough, char* scratch
    ) noexcept nogil:
        """Set the rough scores and add to the slack, or return False to decline."""
        return False


cdef inline vec magnitude(vec value) noexcept nogil:
    return from_bits(to_bits(value) & ~to_bits(splat(-0.0)))


cdef inline Py_ssize_t rough_pitch(Py_ssize_t n_classes) noexcept nogil:
    return round_up(n_classes, FLOATS)


cdef cnp.ndarray aligned_words(Py_ssize_t count, dtype):
    """As ``aligned_zeros``, for a type of four bytes."""
    return aligned_zeros(ceil_divide(count, 2)).view(dtype)[:count]


@cython.final
cdef class Screening:
    """A screen for each term of a scorer, and the choice among their summed scores."""

    cdef tuple screens, arrays
    cdef PyObject** items
    cdef Py_ssize_t n_screens, n_classes, pitch, rescoring_cost
    cdef const float* bias
    # Class k's is n_classes + k, so a sum under 2 * n_classes names a single class.
    cdef const float* tickets
    cdef double bias_slack

    def __cinit__(self, tuple screens not None, cnp.ndarray bias not None):
        self.screens, self.items = screens, PySequence_Fast_ITEMS(screens)
        self.n_screens, self.n_classes = len(screens), len(bias)
        self.pitch = rough_pitch(self.n_classes)
        for screen in screens:
            self.rescoring_cost = max(
                self.rescoring_cost, (<Screen?>screen).rescoring_cost
            )
        cdef cnp.ndarray narrow = np.full(self.pitch, -INFINITY, np.float32)
        cdef cnp.ndarray tickets = np.arange(self.pitch, dtype=np.float32)
        tickets += self.n_classes
        possible = bias[bias != -INFINITY]
        self.bias_slack = INFINITY
        if len(possible) and np.abs(possible).max() <= LARGEST_WEIGHT:
            narrow[:self.n_classes] = bias - possible.max()
            self.bias_slack = (
                SPARE_ROUNDINGS * ROUNDING * np.ptp(possible)
                + EXACT_ERROR * np.abs(possible).max()
                + LEAST_SLACK
            )
        self.arrays = narrow, tickets
        self.bias = <const float*>cnp.PyArray_DATA(narrow)
        self.tickets = <const float*>cnp.PyArray_DATA(tickets)

    cdef Py_ssize_t rough_bytes(self, Py_ssize_t n_rows) noexcept nogil:
        """Return the room for the slack and scores of ``n_rows``."""
        n_rows = round_up(n_rows, ROUGH_ROWS)
        return n_rows * (8 + self.pitch * 4 * min(self.n_screens, 2))

    cdef bint score(
        self, const Summand* summands, Rough* rough, char* memory, char* scratch
    ) noexcept nogil:
        """Sum the screens' scores of some rows in ``memory``; say if all could."""
        cdef Py_ssize_t t, i, n_rows = round_up(rough.n_rows, ROUGH_ROWS)
        rough.pitch, rough.slack = self.pitch, <double*>memory
        rough.scores = <float*>(rough.slack + n_rows)
        for i in range(rough.n_rows):
            rough.slack[i] = self.bias_slack
        cdef Rough part = rough[0]
        for t in range(self.n_screens):
            if not (<Screen>self.items[t]).score(
                <Rows>summands[t].view, summands[t].how, part, scratch
            ):
                return False
            if t:
                for i in range(rough.n_rows * self.pitch):
                    rough.scores[i] += part.scores[i]
            part.scores = rough.scores + n_rows * self.pitch
        return True

    cdef inline floats cut(self, Rough rough, Py_ssize_t i) noexcept nogil:
        """Return the rough score that a class needs to stay in row i's contest."""
        cdef const float* scores = rough.scores + i * self.pitch
        cdef floats best = load_floats(scores) + load_floats(self.bias)
        cdef Py_ssize_t v
        for v in range(1, self.pitch // FLOATS):
            best = greater_floats(
                load_floats(scores + v * FLOATS) + load_floats(self.bias + v * FLOATS),
                best,
            )
        # Each term's sum is rounded again as every other term is added to it.
        cdef double reach = 2 * MARGIN * self.n_screens * rough.slack[i]
        return greatest_in_all_lanes(best) - splat_float(<float>reach)

    cdef Py_ssize_t choose(
        self, Rough rough, Py_ssize_t first, Py_ssize_t count, int32_t* codes
    ) noexcept nogil:
        """Write some rows' winners, and -1 where several classes are left.

        Return the number of those, or -1 if a row's scores cannot be trusted.
        """
        cdef Py_ssize_t i, v, doubts = 0
        cdef const float* scores
        cdef floats cut, tickets
        cdef float total, limit = 2 * self.n_classes
        for i in range(count):
            if not rough.slack[first + i] < MOST_SLACK:
                return -1
            scores = rough.scores + (first + i) * self.pitch
            cut, tickets = self.cut(rough, first + i), splat_float(0)
            for v in range(self.pitch // FLOATS):
                tickets = tickets + where_at_least(
                    load_floats(scores + v * FLOATS)
                    + load_floats(self.bias + v * FLOATS),
                    cut,
                    load_floats(self.tickets + v * FLOATS),
                )
            total = sum_floats(tickets)
            codes[i] = <int32_t>total - self.n_classes if total < limit else -1
            doubts += codes[i] < 0
        return doubts

    cdef void rule_out(self, Rough rough, Py_ssize_t i, Block block) noexcept nogil:
        """In a block of row i alone, set the classes that cannot win to -inf."""
        cdef float cut = first_float(self.cut(rough, i))
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            if rough.scores[i * self.pitch + k] + self.bias[k] < cut:
                block.scores[k * block.stride] = -INFINITY
