# From a block of joint log-likelihoods to labels, probabilities or their logs.


cdef enum:
    # A pass takes all rows through this many classes before the next, since a long
    # block of many classes outgrows the cache.
    CLASSES_AT_ONCE = 16


cdef struct Best:
    double scores[MOST_BLOCK_ROWS]
    int32_t codes[MOST_BLOCK_ROWS]


cdef inline Py_ssize_t group_end(
    Block block, Py_ssize_t first, Py_ssize_t n_classes
) noexcept nogil:
    if block.stride <= 4 * LANES:
        return n_classes
    return min(first + CLASSES_AT_ONCE, n_classes)


cdef bint find_best(Block block, Py_ssize_t n_classes, Best* best) noexcept nogil:
    """Find each row's first highest score; say whether all of them are finite.

    A row that holds a NaN gets NaN.
    """
    cdef double winners[MOST_BLOCK_ROWS]
    cdef vec score, highest, code, winner, total, not_finite = splat(0)
    cdef Py_ssize_t i, k, stop, first = 0
    while first < n_classes:
        stop = group_end(block, first, n_classes)
        for i in range(block.stride // LANES):
            if first:
                highest = load(best.scores + i * LANES)
                winner = load(winners + i * LANES)
            else:
                highest, winner = load(block.scores + i * LANES), splat(0)
            total = highest
            code = splat(max(first, 1))
            for k in range(max(first, 1), stop):
                score = load(block.scores + k * block.stride + i * LANES)
                winner = if_greater(score, highest, code, winner)
                highest = greater(score, highest)
                total = total + score
                code = code + splat(1)
            highest = if_equal(total, total, highest, total)
            store(best.scores + i * LANES, highest)
            if stop < n_classes:
                store(winners + i * LANES, winner)
            else:
                not_finite = not_finite + (highest - highest)
                store_truncated(best.codes + i * LANES, winner, 0)
        first = stop
    return sum_lanes(not_finite) == 0


cdef void softmax(
    Block block, Py_ssize_t n_classes, const Best* best, double sharpness, bint logs
) noexcept nogil:
    """Turn the scores into probabilities, or their logs (log-sum-exp), in place."""
    cdef double totals[MOST_BLOCK_ROWS]
    cdef vec highest, relative, share, total
    cdef double* scores
    cdef Py_ssize_t i, k, stop, first = 0
    while first < n_classes:
        stop = group_end(block, first, n_classes)
        for i in range(block.stride // LANES):
            scores = block.scores + i * LANES
            highest = load(best.scores + i * LANES)
            total = load(totals + i * LANES) if first else splat(0)
            for k in range(first, stop):
                relative = load(scores + k * block.stride) - highest
                relative = relative * splat(sharpness)
                share = vector_exp(relative)
                total = total + share
                if logs:
                    share = relative
                store(scores + k * block.stride, share)
            if stop == n_classes:  # what to subtract, or to multiply by
                total = vector_log(total) if logs else splat(1) / total
            store(totals + i * LANES, total)
        first = stop
    for k in range(n_classes):
        scores = block.scores + k * block.stride
        for i in range(block.stride // LANES):
            share, total = load(scores + i * LANES), load(totals + i * LANES)
            store(scores + i * LANES, share - total if logs else share * total)


cdef void write_labels(
    Block block, const Best* best, const char* classes, Py_ssize_t size, char* out
) noexcept nogil:
    cdef Py_ssize_t i
    out += block.row * size
    if size == 8:  # by far the most common, so it gets a loop with no branch
        for i in range(block.n_rows):
            copy_item(out + i * 8, classes + <Py_ssize_t>best.codes[i] * 8, 8)
        return
    for i in range(block.n_rows):
        copy_item(out + i * size, classes + best.codes[i] * size, size)


cdef void write_scores(
    Block block, Py_ssize_t n_classes, bint single, char* out
) noexcept nogil:
    cdef Py_ssize_t i, k, start = block.row * n_classes
    if single:
        for i in range(block.n_rows):
            for k in range(n_classes):
                (<float*>out)[start + i * n_classes + k] = <float>block.scores[
                    k * block.stride + i
                ]
        return
    # Long rows are written a few at a time, from end to end, as memory likes them.
    cdef Py_ssize_t step = LANES if n_classes >= 32 else block.n_rows
    for i in range(ceil_divide(block.n_rows, step)):
        transpose(
            Tile(block.scores + i * step, block.stride),
            n_classes,
            min(step, block.n_rows - i * step),
            <double*>out + start + i * step * n_classes,
            n_classes,
        )
