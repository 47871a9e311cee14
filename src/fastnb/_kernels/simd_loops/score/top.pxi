# Each row's best classes. A few are kept in order, for a vector of rows at once; more
# are kept in a binary heap whose root is the worst of them.

cdef enum:
    FEW_RANKED = 8


cdef struct Ranking:
    # Both have ``count`` items a row.
    Py_ssize_t count
    Py_ssize_t* codes
    double* scores


cdef inline bint ranks_below(
    double score, Py_ssize_t code, double other_score, Py_ssize_t other_code
) noexcept nogil:
    return score < other_score or (score == other_score and code > other_code)


cdef void sift_down(
    Ranking heap, Py_ssize_t at, double score, Py_ssize_t code
) noexcept nogil:
    """Put a class at ``at`` in one row's heap, and let it sink to its place."""
    cdef Py_ssize_t child = 2 * at + 1
    while child < heap.count:
        if child + 1 < heap.count and ranks_below(
            heap.scores[child + 1],
            heap.codes[child + 1],
            heap.scores[child],
            heap.codes[child],
        ):
            child += 1
        if not ranks_below(heap.scores[child], heap.codes[child], score, code):
            break
        heap.scores[at], heap.codes[at] = heap.scores[child], heap.codes[child]
        at, child = child, 2 * child + 1
    heap.scores[at], heap.codes[at] = score, code


cdef inline Ranking heap_of(Ranking top, Py_ssize_t row) noexcept nogil:
    return Ranking(top.count, top.codes + row * top.count, top.scores + row * top.count)


cdef void rank_few(
    Block block, Py_ssize_t row, Py_ssize_t n_classes, Ranking top
) noexcept nogil:
    """As ``rank_classes``, for the vector of rows from ``row``: an insertion sort."""
    cdef vec scores[FEW_RANKED]
    cdef vec codes[FEW_RANKED]
    cdef vec score, code, zero = splat(0)
    cdef Py_ssize_t i, k, at
    for k in range(n_classes):
        score, code = load(block.scores + k * block.stride + row), splat(k)
        at = min(k, top.count - 1)
        if k < top.count:
            scores[k], codes[k] = score, code
        elif k > 8 * top.count and not any_bits(  # by now, few classes get a place
            to_bits(if_greater(score, scores[at], splat(1), zero))
        ):
            continue
        while True:
            codes[at] = if_greater(score, scores[at], code, codes[at])
            scores[at] = greater(score, scores[at])
            if at == 0:
                break
            codes[at] = if_greater(score, scores[at - 1], codes[at - 1], codes[at])
            scores[at] = if_greater(score, scores[at - 1], scores[at - 1], scores[at])
            at -= 1
    for i in range(min(<Py_ssize_t>LANES, block.n_rows - row)):
        for k in range(top.count):
            heap_of(top, block.row + row + i).codes[k] = <Py_ssize_t>lane(codes[k], i)


cdef void rank_classes(Block block, Py_ssize_t n_classes, Ranking top) noexcept nogil:
    """Write the codes of each row's best classes, best first; the first, in a tie."""
    cdef double worst[MOST_BLOCK_ROWS]
    cdef double score
    cdef Py_ssize_t i, k, code
    cdef Ranking heap
    if top.count <= FEW_RANKED:
        for i in range(ceil_divide(block.n_rows, LANES)):
            rank_few(block, i * LANES, n_classes, top)
        return
    for i in range(block.n_rows):
        heap = heap_of(top, block.row + i)
        for k in range(top.count - 1, -1, -1):
            sift_down(heap, k, block.scores[k * block.stride + i], k)
        worst[i] = heap.scores[0]
    for k in range(top.count, n_classes):
        for i in range(block.n_rows):
            if block.scores[k * block.stride + i] > worst[i]:
                heap = heap_of(top, block.row + i)
                sift_down(heap, 0, block.scores[k * block.stride + i], k)
                worst[i] = heap.scores[0]
    for i in range(block.n_rows):  # heapsort
        heap = heap_of(top, block.row + i)
        for k in range(top.count - 1, 0, -1):
            score, code = heap.scores[k], heap.codes[k]
            heap.codes[k], heap.count = heap.codes[0], k
            sift_down(heap, 0, score, code)


cdef void write_ranked(Block block, Ranking top) noexcept nogil:
    """Copy the block's scores of the classes that were ranked."""
    cdef Py_ssize_t i, k
    cdef Ranking row
    for i in range(block.n_rows):
        row = heap_of(top, block.row + i)
        for k in range(top.count):
            row.scores[k] = block.scores[row.codes[k] * block.stride + i]
