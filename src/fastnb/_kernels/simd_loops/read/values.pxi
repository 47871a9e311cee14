# Regions of numbers of any real dtype: converted to float64, checked and binarised.

ctypedef fused number:
    double
    float
    long double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef struct Run:
    const char* data
    Py_ssize_t stride
    char kind
    int itemsize
    bint swapped


cdef struct Repeats:
    Py_ssize_t count
    Py_ssize_t stride  # in bytes
    Py_ssize_t out_stride


cdef Run run_of(cnp.ndarray array, int axis) except *:
    cdef cnp.dtype dtype = array.descr
    cdef Run run = Run(
        cnp.PyArray_BYTES(array),
        array.strides[axis],
        dtype.kind,
        cnp.PyArray_ITEMSIZE(array),
        not cnp.PyArray_ISNOTSWAPPED(array),
    )
    if run.kind not in b"fiub" or run.itemsize > <int>sizeof(long double):
        raise TypeError(f"Expected real numbers, got dtype {dtype}.")
    return run


cdef inline bint is_plain(Run run) noexcept nogil:
    """Say whether the run can be read in place, as contiguous doubles."""
    return (
        run.kind == c"f"
        and run.itemsize == run.stride == sizeof(double)
        and not run.swapped
        and <size_t>run.data % sizeof(double) == 0
    )


cdef inline void widen(
    number value, Run run, Py_ssize_t count, double* out, Repeats lines
) noexcept nogil:
    # ``value`` selects the type. Copying bytes allows for any alignment.
    cdef Py_ssize_t i, _line
    for _line in range(lines.count):
        if run.stride != sizeof(number) or count < 8:
            for i in range(count):
                memcpy(&value, run.data + i * run.stride, sizeof(number))
                out[i] = <double>value
        elif not (number is int64_t and widen_modest(run.data, count, out)):
            for i in range(count):
                memcpy(&value, run.data + i * sizeof(number), sizeof(number))
                out[i] = <double>value
        run.data, out = run.data + lines.stride, out + lines.out_stride


cdef inline bint widen_modest(
    const char* data, Py_ssize_t count, double* out
) noexcept nogil:
    """Convert int64 in vectors, which AVX2 cannot do directly; say if all were small.

    An integer within 2**51 of zero is put in the low bits of the double 1.5 * 2**52.
    """
    cdef uint64_t bits, seen = 0
    cdef double shifted
    cdef Py_ssize_t i
    if LANES != 4:
        return False
    for i in range(count):
        memcpy(&bits, data + i * 8, 8)
        bits += <uint64_t>1 << 51
        seen |= bits
        bits |= <uint64_t>0x433 << 52
        memcpy(&shifted, &bits, 8)
        out[i] = shifted - 6755399441055744.0
    return seen >> 52 == 0


cdef void widen_halves(Run run, Py_ssize_t count, double* out) noexcept nogil:
    cdef uint16_t half
    cdef uint64_t bits
    cdef double value
    cdef Py_ssize_t i
    for i in range(count):
        memcpy(&half, run.data + i * run.stride, 2)
        bits = <uint64_t>(half & 0x8000) << 48 | <uint64_t>(half & 0x7FFF) << 42
        if half & 0x7C00 == 0x7C00:  # infinity or NaN
            bits |= <uint64_t>0x7FF << 52
        memcpy(&value, &bits, 8)
        out[i] = value * 2.7430620343968443e303  # 2**1008 corrects the exponent bias


cdef void widen_swapped(Run run, Py_ssize_t count, double* out) noexcept nogil:
    cdef char native[16 * 64]
    cdef Py_ssize_t start, i, length, size = run.itemsize
    cdef int byte
    for start in range(0, count, 64):
        length = min(64, count - start)
        for byte in range(size):
            for i in range(length):
                native[i * size + byte] = run.data[
                    (start + i) * run.stride + size - 1 - byte
                ]
        convert(Run(&native[0], size, run.kind, size, False), length, out + start)


cdef inline void convert(Run run, Py_ssize_t count, double* out) noexcept nogil:
    convert_lines(run, count, out, Repeats(1, 0, 0))


cdef void convert_lines(
    Run run, Py_ssize_t count, double* out, Repeats lines
) noexcept nogil:
    """Convert several runs of one dtype, which is looked at only once."""
    cdef Py_ssize_t i
    if run.swapped or (run.kind == c"f" and run.itemsize == 2):
        for i in range(lines.count):
            if run.swapped:
                widen_swapped(run, count, out + i * lines.out_stride)
            else:
                widen_halves(run, count, out + i * lines.out_stride)
            run.data += lines.stride
    elif run.kind == c"f":
        if run.itemsize == 8:
            widen(<double>0, run, count, out, lines)
        elif run.itemsize == 4:
            widen(<float>0, run, count, out, lines)
        else:
            widen(<long double>0, run, count, out, lines)
    elif run.kind == c"i":
        if run.itemsize == 8:
            widen[int64_t](0, run, count, out, lines)
        elif run.itemsize == 4:
            widen[int32_t](0, run, count, out, lines)
        elif run.itemsize == 2:
            widen[int16_t](0, run, count, out, lines)
        else:
            widen[int8_t](0, run, count, out, lines)
    elif run.itemsize == 8:
        widen[uint64_t](0, run, count, out, lines)
    elif run.itemsize == 4:
        widen[uint32_t](0, run, count, out, lines)
    elif run.itemsize == 2:
        widen[uint16_t](0, run, count, out, lines)
    else:
        widen[uint8_t](0, run, count, out, lines)


cdef struct Watch:
    # ORed over values as a kernel loads them: a cheap test for NaN, inf and negatives.
    vec_bits not_finite
    vec_bits signs


cdef inline Watch new_watch() noexcept nogil:
    cdef Watch watch
    watch.not_finite = watch.signs = to_bits(splat(0))
    return watch


cdef inline vec watched(Watch* watch, const double* values) noexcept nogil:
    cdef vec value = load(values)
    watch.not_finite |= to_bits(value - value)
    watch.signs |= to_bits(value)
    return value


cdef inline bint is_suspect(Watch watch, int checks) noexcept nogil:
    if checks & NEGATIVE:
        watch.not_finite |= watch.signs >> 63
    return any_bits(watch.not_finite)


cdef int inspect(const double* values, Py_ssize_t count, int checks) noexcept nogil:
    """Return those of the ``checks`` that some value fails."""
    cdef Watch watch = new_watch()
    cdef int64_t found = 0
    cdef Py_ssize_t i
    if not checks:
        return 0
    if count >= LANES:
        for i in range(count // LANES):
            watched(&watch, values + i * LANES)
        watched(&watch, values + count - LANES)
        if not is_suspect(watch, checks):
            return 0
    for i in range(count):
        found |= (
            (<int64_t>MISSING if values[i] != values[i] else 0)
            | (<int64_t>INFINITE if fabs(values[i]) > DBL_MAX else 0)
            | (<int64_t>NEGATIVE if values[i] < 0 else 0)
        )
    return found & checks


cdef inline void copy_item(char* out, const char* item, Py_ssize_t size) noexcept nogil:
    """Copy bytes without a call, which would cost more than they do."""
    cdef Py_ssize_t at = 0
    if size == 8:
        memcpy(out, item, 8)
    elif size > 8:
        while at + 8 < size:
            memcpy(out + at, item + at, 8)
            at += 8
        memcpy(out + size - 8, item + size - 8, 8)
    elif size >= 4:
        memcpy(out, item, 4)
        memcpy(out + size - 4, item + size - 4, 4)
    elif size:
        out[0], out[size // 2], out[size - 1] = item[0], item[size // 2], item[size - 1]


cdef inline int possible_problems(char kind) noexcept nogil:
    if kind == c"f":
        return MISSING | INFINITE | NEGATIVE
    return NEGATIVE if kind == c"i" else 0


cdef void binarize(
    const double* values, Py_ssize_t count, double threshold, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = 1.0 if values[i] > threshold else 0.0


cdef Reading reading(Rows rows, int checks, double threshold) except *:
    """Return how to read ``rows``; as NumPy does, compare in the data's precision."""
    if threshold > 0 and rows.dtype.kind == "f" and rows.dtype.itemsize < 8:
        with np.errstate(over="ignore"):
            threshold = rows.dtype.type(threshold)
    return Reading(checks, threshold, not isnan(threshold), NULL, 0)
