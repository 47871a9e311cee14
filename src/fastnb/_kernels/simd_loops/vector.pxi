# Vectors of doubles, and the arithmetic on them that C does not have.

cdef extern from "vector.h" nogil:
    # Declared as scalars, so that Cython passes their operators on to C.
    ctypedef double vec
    ctypedef uint64_t vec_bits
    enum: LANES
    enum: SANITIZED
    vec load(const double* source)
    vec load_first(const double* source, int count)
    void store(double* target, vec value)
    void store_truncated(int32_t* target, vec value, int32_t added)
    vec splat(double value)
    double lane(vec value, int index)
    vec_bits to_bits(vec value)
    vec from_bits(vec_bits bits)
    vec if_greater(vec a, vec b, vec yes, vec no)
    vec if_equal(vec a, vec b, vec yes, vec no)
    vec greater(vec a, vec b)  # b, if either is NaN
    vec evens(vec a, vec b)
    vec odds(vec a, vec b)
    void prefetch(const void* address)


cdef inline Py_ssize_t ceil_divide(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return (count + step - 1) // step


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return ceil_divide(count, step) * step


cdef inline void prefetch_range(const void* start, Py_ssize_t n_bytes) noexcept nogil:
    cdef Py_ssize_t offset = 0
    while offset < n_bytes:
        prefetch(<const char*>start + offset)
        offset += CACHE_LINE


cdef inline double sum_lanes(vec value) noexcept nogil:
    cdef double total = 0
    cdef int index
    for index in range(LANES):
        total += lane(value, index)
    return total


cdef inline bint any_bits(vec_bits bits) noexcept nogil:
    cdef uint64_t lanes[MOST_LANES]
    cdef uint64_t found = 0
    cdef int index
    memcpy(lanes, &bits, sizeof(vec_bits))
    for index in range(LANES):
        found |= lanes[index]
    return found != 0


cdef inline vec not_binary(vec x) noexcept nogil:
    """Return 0 for 0 and for 1, and for nothing else."""
    return x * x - x


cdef inline vec power_of_two(vec power) noexcept nogil:
    # Adding 2**52 leaves a whole number in the low bits; 1023 is the exponent's bias.
    return from_bits(to_bits(power + splat(4503599627370496.0 + 1023.0)) << 52)


cdef inline vec exponent_of(vec positive) noexcept nogil:
    cdef vec low_bits = splat(4503599627370496.0)
    cdef vec biased = from_bits(to_bits(positive) >> 52 | to_bits(low_bits))
    return biased - splat(4503599627370496.0 + 1023.0)


cdef inline vec vector_exp(vec x) noexcept nogil:
    """Return e**x for x <= 0, to two units in the last place."""
    cdef vec zero = splat(0), lowest = splat(-746), rounder = splat(6755399441055744.0)
    # Lanes that would underflow are kept out of the arithmetic: it is slow for them.
    cdef vec safe = if_greater(x, lowest, x, zero)
    # Cody-Waite range reduction: x = twos * log(2) + rest, with log(2) in two parts.
    cdef vec twos = (safe * splat(1.4426950408889634) + rounder) - rounder
    cdef vec rest = safe - twos * splat(0.6931471803691238)
    rest = rest - twos * splat(1.9082149292705877e-10)
    cdef double coefficient = 1.0 / 479001600.0  # Taylor's series, from 1 / 12!
    cdef vec series = splat(coefficient)
    cdef int power
    for power in range(12, 2, -1):
        coefficient *= power
        series = series * rest + splat(coefficient)
    series = (series * rest + splat(1)) * rest + splat(1)
    # In two steps, so that the smallest results come out as subnormal numbers.
    series = series * power_of_two(twos + splat(64)) * splat(5.421010862427522e-20)
    return if_greater(x, lowest, series, zero)


cdef inline vec vector_log(vec x) noexcept nogil:
    """Return log(x) for finite x, and minus infinity where x <= 0."""
    cdef vec one = splat(1)
    cdef vec lift = if_greater(x, one, splat(-64), splat(64))  # into the normal range
    cdef vec lifted = x * power_of_two(lift)
    cdef vec twos = exponent_of(lifted * splat(1.4142135623730951))
    cdef vec near_one = lifted * power_of_two(-twos)
    cdef vec ratio = (near_one - one) / (near_one + one)
    cdef vec square = ratio * ratio, series = splat(2.0 / 21)
    cdef int power
    for power in range(19, 0, -2):  # the series of 2 atanh(ratio)
        series = series * square + splat(2.0 / power)
    series = series * ratio + (twos - lift) * splat(0.6931471805599453)
    return if_greater(x, splat(0), series, splat(-INFINITY))
