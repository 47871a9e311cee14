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


cdef struct Contest:
    int32_t n_classes
    const float* bias
    # Class k's is n_classes + k, so a sum under 2 * n_classes names a single class.
    const float* tickets
    double reach  # how many slacks below the best a class may still win


cdef inline floats biased(
    Contest contest, const float* scores, Py_ssize_t v
) noexcept nogil:
    return load_floats(scores + v * FLOATS) + load_floats(contest.bias + v * FLOATS)


cdef inline floats least_needed(
    Py_ssize_t n_vectors, Contest contest, const float* scores, double slack
) noexcept nogil:
    """Return, in every lane, the score that a class needs to stay in the contest."""
    cdef floats best = biased(contest, scores, 0)
    cdef Py_ssize_t v
    for v in range(1, n_vectors):
        best = greater_floats(biased(contest, scores, v), best)
    return greatest_in_all_lanes(best) - splat_float(<float>(contest.reach * slack))


cdef inline Py_ssize_t choose_winners(
    Py_ssize_t n_vectors, Contest contest, Rough rough, int32_t* codes
) noexcept nogil:
    cdef float totals[MOST_BLOCK_ROWS]
    cdef float limit = 2 * contest.n_classes
    cdef const float* scores
    cdef floats cut, tickets
    cdef Py_ssize_t i, v
    cdef int32_t doubts = 0
    for i in range(rough.n_rows):
        if not rough.slack[i] < MOST_SLACK:
            return -1
        scores = rough.scores + i * n_vectors * FLOATS
        cut = least_needed(n_vectors, contest, scores, rough.slack[i])
        tickets = splat_float(-0.0)
        for v in range(n_vectors):
            tickets = tickets + where_at_least(
                biased(contest, scores, v),
                cut,
                load_floats(contest.tickets + v * FLOATS),
            )
        totals[i] = sum_floats(tickets)
    for i in range(rough.n_rows):
        codes[i] = <int32_t>min(totals[i], limit) - contest.n_classes
        doubts += codes[i] == contest.n_classes
    return doubts


@cython.final
cdef class Screening:
    """A screen for each term of a scorer, and the choice among their summed scores."""

    cdef tuple screens, arrays
    cdef PyObject** items
    cdef Py_ssize_t n_screens, n_classes, pitch, rescoring_cost
    cdef Contest contest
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
        self.contest = Contest(
            self.n_classes,
            <const float*>cnp.PyArray_DATA(narrow),
            <const float*>cnp.PyArray_DATA(tickets),
            # Each term's sum is rounded again as every other term is added to it.
            2 * MARGIN * self.n_screens,
        )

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

    cdef Py_ssize_t choose(
        self, Rough rough, Py_ssize_t first, Py_ssize_t count, int32_t* codes
    ) noexcept nogil:
        """Write some rows' winners, and ``n_classes`` where several classes are left.

        Return the number of those, or -1 if a row's scores cannot be trusted.
        """
        rough.scores += first * self.pitch
        rough.slack += first
        rough.n_rows = count
        if self.pitch == FLOATS:
            return choose_winners(1, self.contest, rough, codes)
        if self.pitch == 2 * FLOATS:
            return choose_winners(2, self.contest, rough, codes)
        return choose_winners(self.pitch // FLOATS, self.contest, rough, codes)

    cdef void rule_out(self, Rough rough, Py_ssize_t i, Block block) noexcept nogil:
        """In a block of row i alone, set the classes that cannot win to -inf."""
        cdef const float* scores = rough.scores + i * self.pitch
        cdef float cut = first_float(
            least_needed(self.pitch // FLOATS, self.contest, scores, rough.slack[i])
        )
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            if scores[k] + self.contest.bias[k] < cut:
                block.scores[k * block.stride] = -INFINITY
