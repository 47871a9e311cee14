# Functions of float32 without branches or calls, so that loops over them vectorise.


cdef inline float float_exp(float x) noexcept nogil:
    """Return e**x for -80 < x <= 0, to six digits."""
    cdef float rounder = 12582912.0 + 127, power  # leaves a biased exponent in its bits
    cdef float rounded = x * <float>1.442695041 + rounder
    cdef float rest = x - (rounded - rounder) * <float>0.6931471806
    cdef float series = rest * <float>(1.0 / 120) + <float>(1.0 / 24)
    cdef uint32_t bits
    series = (series * rest + <float>(1.0 / 6)) * rest + <float>0.5
    series = (series * rest + <float>1) * rest + <float>1
    memcpy(&bits, &rounded, 4)
    bits <<= 23
    memcpy(&power, &bits, 4)
    return series * power


cdef inline float float_log(float x) noexcept nogil:
    """Return log(x) for a normal x > 0, to six digits."""
    cdef int32_t bits, twos
    cdef float ratio, square, series
    memcpy(&bits, &x, 4)
    twos = (bits - 0x3F3504F3) >> 23  # those are the bits of sqrt(1 / 2)
    bits -= twos * (1 << 23)
    memcpy(&x, &bits, 4)
    ratio = (x - <float>1) / (x + <float>1)
    square = ratio * ratio
    series = (square * <float>0.4 + <float>(2.0 / 3)) * square + <float>2
    return series * ratio + <float>twos * <float>0.6931471806
