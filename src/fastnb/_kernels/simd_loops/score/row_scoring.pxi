# What ``Scoring`` does for blocks, for a single row: no job, no GIL and no allocation.

cdef enum:
    # What ``run_one_row`` keeps on the stack: a row's columns, and bytes of scratch.
    SHORT_ROW = 512
    ROW_SCRATCH = 16 << 10


cdef struct Leader:
    double score
    int code


cdef inline Py_ssize_t sums_bytes(Scorer scorer) noexcept nogil:
    """Return the bytes of a row's scratch that come before those of its terms."""
    return (scorer.pitch * 8 + CACHE_LINE - 1) & -CACHE_LINE


cdef inline Py_ssize_t finish_bytes(Scorer scorer) noexcept nogil:
    return 0 if scorer.costs is None else 2 * scorer.n_classes * LANES * 8


cdef inline double* start_row(Scorer scorer, char* scratch) noexcept nogil:
    copy_sums(<double*>scratch, scorer.padded_bias, scorer.pitch)
    return <double*>scratch


cdef inline bint find_leader(
    const double* sums, Py_ssize_t n_classes, Leader* leader
) noexcept nogil:
    """As ``find_best``: find the first highest score, and say whether it is finite."""
    cdef double highest = sums[0], total = sums[0]
    cdef int k, code = 0
    for k in range(1, n_classes):
        code += (k - code) & -<int>(sums[k] > highest)  # with no branch to mispredict
        highest = sums[k] if sums[k] > highest else highest
        total += sums[k]
    leader[0] = Leader(highest, code)
    if unlikely(not isfinite(total)):
        leader.score = total if isnan(total) else highest
        return isfinite(leader.score)
    return True


cdef void row_softmax(
    double* sums, Py_ssize_t n_classes, double highest, double sharpness
) noexcept nogil:
    """As ``softmax``, with the same bits."""
    cdef double total = 0
    cdef Py_ssize_t k
    cdef vec relative
    for k in range(ceil_divide(n_classes, LANES)):
        relative = (load(sums + k * LANES) - splat(highest)) * splat(sharpness)
        store(sums + k * LANES, vector_exp(relative))
    for k in range(n_classes):
        total += sums[k]
    for k in range(ceil_divide(n_classes, LANES)):
        store(sums + k * LANES, load(sums + k * LANES) * splat(1 / total))


cdef int cheapest_class(
    Scorer scorer, const double* shares, char* scratch
) noexcept nogil:
    cdef Block block = Block(0, 1, LANES, <double*>scratch)
    cdef Py_ssize_t k
    cdef Best best
    for k in range(scorer.n_classes):
        store(block.scores + k * LANES, splat(shares[k]))
    scorer.costs.choose(
        block,
        <const double*>cnp.PyArray_DATA(scorer.log_prior),
        &best,
        block.scores + scorer.n_classes * LANES,
    )
    return best.codes[0]


cdef inline int finish_row(
    Scorer scorer, double* sums, Leader leader, bint to_shares, char* scratch
) noexcept nogil:
    """Return the predicted class's code. ``to_shares`` leaves probabilities in sums."""
    if to_shares or scorer.costs is not None:
        row_softmax(sums, scorer.n_classes, leader.score, 1 / scorer.temperature)
    if scorer.costs is not None:
        return cheapest_class(scorer, sums, scratch)
    return leader.code


cdef inline Reading hasty(Term term, Reading how) noexcept nogil:
    """Skip the checks for NaN and infinity if those would show in the scores."""
    if term.spreads_errors:
        how.checks &= ~(MISSING | INFINITE)
    return how


cdef object run_one_row(Scorer scorer, views, bint to_shares):
    """Return the label or probabilities of a dense row; None leaves it to a job.

    A row with bad values is also left to a job, which names the problem.
    """
    cdef double values[SHORT_ROW + TILE_SLACK]
    cdef double memory[ROW_SCRATCH >> 3]
    cdef bint shared = type(views) is not tuple
    cdef Py_ssize_t t, n_terms = len(scorer.terms)
    cdef Py_ssize_t room = ROW_SCRATCH - sums_bytes(scorer)
    if room < finish_bytes(scorer) or not n_terms or (
        not shared and len(views) < n_terms
    ):
        return None
    # A table's text columns come last, so look for them before scoring the others.
    cdef Rows rows = views if shared else views[n_terms - 1]
    if rows is None or rows.sparse:
        return None
    cdef double* sums = start_row(scorer, <char*>memory)
    cdef char* scratch = <char*>memory + sums_bytes(scorer)
    cdef Reading how, unchecked = Reading(0, NAN, False, NULL, 0)
    cdef Row row = Row(&how, Entries(&IN_ORDER[0], &values[0], 0))
    cdef Term term
    for t, term in enumerate(scorer.terms):
        rows = views if shared else views[t]
        if (
            rows is None
            or rows.sparse
            or rows.n_rows != 1
            or not 0 < rows.n_columns == term.n_columns <= SHORT_ROW
        ):
            return None
        how, row.entries.count = hasty(term, term.reading_for(rows)), rows.n_columns
        if (
            term.scratch_for_row(rows) + rows.scratch_for(&how) > room
            or rows.read_by_column(
                Window(0, 1, 0, rows.n_columns), &unchecked, values, 1, scratch
            )
            or term.add_row(rows, &row, sums, scratch)
        ):
            return None
    cdef Leader leader
    if not find_leader(sums, scorer.n_classes, &leader):
        return None
    t = finish_row(scorer, sums, leader, to_shares, scratch)
    return scorer.by_class(sums) if to_shares else scorer.labels()[t]
