# From a block of joint log-likelihoods to labels, probabilities or their logs.


cdef struct Best:
    double scores[MOST_BLOCK_ROWS]
    int32_t codes[MOST_BLOCK_ROWS]


cdef bint find_best(Block block, Py_ssize_t n_classes, Best* best) noexcept nogil:
    """Find each row's first highest score; say whether all of them are finite.

    A row that holds a NaN gets NaN.
    """
    cdef vec score, highest, code, winner, total, not_finite = splat(0)
    cdef Py_ssize_t i, k
    for i in range(block.stride // LANES):
        highest = total = load(block.scores + i * LANES)
        code = winner = splat(0)
        for k in range(1, n_classes):
            score = load(block.scores + k * block.stride + i * LANES)
            code = code + splat(1)
            winner = if_greater(score, highest, code, winner)
            highest = greater(score, highest)
            total = total + score
        highest = if_equal(total, total, highest, total)
        not_finite = not_finite + (highest - highest)
        store(best.scores + i * LANES, highest)
        store_truncated(best.codes + i * LANES, winner, 0)
    return sum_lanes(not_finite) == 0


cdef void softmax(
    Block block, Py_ssize_t n_classes, const Best* best, double sharpness, bint logs
) noexcept nogil:
    """Turn the scores into probabilities, or their logs (log-sum-exp), in place."""
    cdef vec highest, relative, share, total, scale = splat(1), shift = splat(0)
    cdef double* scores
    cdef Py_ssize_t i, k
    for i in range(block.stride // LANES):
        scores = block.scores + i * LANES
        highest, total = load(best.scores + i * LANES), splat(0)
        for k in range(n_classes):
            relative = (load(scores + k * block.stride) - highest) * splat(sharpness)
            share = vector_exp(relative)
            total = total + share
            if logs:
                share = relative
            store(scores + k * block.stride, share)
        if logs:
            shift = vector_log(total)
        else:
            scale = splat(1) / total
        for k in range(n_classes):
            share = load(scores + k * block.stride)
            store(scores + k * block.stride, share * scale - shift)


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
    else:
        transpose(
            Tile(block.scores, block.stride),
            n_classes,
            block.n_rows,
            <double*>out + start,
            n_classes,
        )
