# Sums over the cells of small tables, and their smoothing, for many models at once.
#
# The models are the outputs of four folds. They share every look-up: a cell holds a
# vector with a lane for each, and more models than lanes take several strips.

cdef extern from "narrow.h" nogil:
    ctypedef double half_floats  # any scalar that Cython can tell from ``floats``

ctypedef fused Strip:
    half_floats
    floats

cdef enum:
    # Tables that share a pass over the rows, so that their sums do not wait in line.
    TOGETHER = 8
    PATCH_ROWS = 512


cdef struct Rung:
    # A level's correlation with the one before, and its place on a straight line.
    float link
    float line
    # What centring takes from its covariance with every other level.
    float pull


cdef struct Side:
    # An axis: each row's level, and the levels. The last one's score is held at zero.
    const uint16_t* rows
    const Rung* rungs
    Py_ssize_t size


cdef struct Patch:
    # A table over two axes, and its first cell. An axis of size 1 is no axis.
    Side down
    Side across
    Py_ssize_t start


cdef void set_rungs(Rung* rungs, const float* shapes, Py_ssize_t count) noexcept nogil:
    """Take each level's link, place on the line and share of the rows."""
    cdef double slope = 0, running = 0, both = 0
    cdef Py_ssize_t i
    for i in range(count):
        running *= shapes[3 * i]
        rungs[i] = Rung(shapes[3 * i], shapes[3 * i + 1], <float>running)
        running += shapes[3 * i + 2]
        slope += shapes[3 * i + 1] * shapes[3 * i + 2]
    running = 0
    for i in range(count - 1, -1, -1):
        running += shapes[3 * i + 2]
        rungs[i].pull += <float>(running + slope * rungs[i].line)
        both += shapes[3 * i + 2] * rungs[i].pull
        running *= rungs[i].link
    for i in range(count):
        rungs[i].pull -= <float>(both / 2)


cdef inline void smooth_line(
    Strip* source, Strip* target, Py_ssize_t step, Side side, Strip* spare
) noexcept nogil:
    """Multiply by an axis's covariance: exponential plus linear, centred each side."""
    cdef Strip zero, total, slope, pulled, running, value
    cdef Py_ssize_t i
    cdef Rung rung
    memset(&zero, 0, sizeof(Strip))
    total = slope = pulled = running = zero
    for i in range(side.size - 1):
        rung, value = side.rungs[i], source[i * step]
        total = total + value
        slope = slope + rung.line * value
        pulled = pulled + rung.pull * value
        running = value + rung.link * running
        spare[i] = running
    target[(side.size - 1) * step] = running = zero
    for i in range(side.size - 2, -1, -1):
        rung, value = side.rungs[i], source[i * step]
        target[i * step] = (
            spare[i] - pulled + rung.line * slope - rung.pull * total + running
        )
        running = rung.link * running + rung.link * value


cdef void smooth_patch(
    const Patch* patch, Strip* source, Strip* target, Strip* spare
) noexcept nogil:
    """Multiply a table by the covariance of its two axes."""
    cdef Py_ssize_t i, height = patch.down.size, width = patch.across.size
    if width > 1:
        for i in range(max(height - 1, 1)):
            smooth_line(source + i * width, target + i * width, 1, patch.across, spare)
        source = target
    if height > 1:
        for i in range(max(width - 1, 1)):
            smooth_line(source + i, target + i, width, patch.down, spare)
        memset(target + height * width - 1, 0, sizeof(Strip))
    elif width == 1:
        target[0] = source[0]


cdef inline void find_cells(
    const Patch* patch, Py_ssize_t start, Py_ssize_t count, uint16_t* cells
) noexcept nogil:
    cdef const uint16_t* down = patch.down.rows + start
    cdef const uint16_t* across = patch.across.rows + start
    cdef uint16_t width = <uint16_t>patch.across.size
    cdef Py_ssize_t i
    for i in range(count):
        cells[i] = down[i] * width + across[i]


cdef inline void look_up_rows(
    bint scatters,
    int count,
    const Patch* patches,
    Strip* cells,
    Strip* rows,
    Py_ssize_t start,
    Py_ssize_t n_rows,
) noexcept nogil:
    cdef uint16_t found[TOGETHER][PATCH_ROWS]
    cdef Strip* tables[TOGETHER]
    cdef Strip* cell
    cdef Strip value
    cdef Py_ssize_t i, t
    for t in range(count):
        find_cells(patches + t, start, n_rows, found[t])
        tables[t] = cells + (patches[t].start - patches[0].start)
    for i in range(n_rows):
        value = rows[i]
        for t in range(count):
            cell = tables[t] + found[t][i]
            if scatters:
                cell[0] = cell[0] + value
            else:
                value = value + cell[0]
        if not scatters:
            rows[i] = value


cdef inline void look_up(
    bint scatters,
    const Patch* patches,
    Py_ssize_t n_patches,
    Strip* cells,
    Strip* rows,
    Py_ssize_t start,
    Py_ssize_t stop,
) noexcept nogil:
    """Add each row to its cells, or its cells to each row.

    ``cells`` begin with the first patch's, and ``rows`` with row ``start``.
    """
    cdef Py_ssize_t at, n_rows, count
    cdef Strip* own
    while n_patches:
        count = TOGETHER if n_patches >= TOGETHER else min(n_patches, 2)
        at = start
        while at < stop:
            n_rows, own = min(stop - at, PATCH_ROWS), rows + (at - start)
            if count == TOGETHER:
                look_up_rows(scatters, TOGETHER, patches, cells, own, at, n_rows)
            elif count == 2:
                look_up_rows(scatters, 2, patches, cells, own, at, n_rows)
            else:
                look_up_rows(scatters, 1, patches, cells, own, at, n_rows)
            at += n_rows
        cells += patches[count].start - patches[0].start
        patches += count
        n_patches -= count


cdef void scatter_rows(
    const Patch* patches, Py_ssize_t count, Strip* cells, Strip* rows, Py_ssize_t n_rows
) noexcept nogil:
    look_up(True, patches, count, cells, rows, 0, n_rows)


cdef void gather_rows(
    const Patch* patches,
    Py_ssize_t count,
    Strip* cells,
    Strip* rows,
    Py_ssize_t start,
    Py_ssize_t stop,
) noexcept nogil:
    look_up(False, patches, count, cells, rows, start, stop)


cdef inline void exchange_strip(
    bint packs,
    Strip* rows,
    Py_ssize_t strip,
    float* planes,
    Py_ssize_t n_outputs,
    Py_ssize_t n_rows,
    Py_ssize_t count,
) noexcept nogil:
    """Copy ``count`` rows into a strip from (outputs, rows, folds) planes, or back."""
    cdef Py_ssize_t lanes = sizeof(Strip) // sizeof(float), piece = min(lanes, FOLDS)
    cdef Py_ssize_t i, at, model
    cdef float* plane
    cdef float* own
    for at in range(lanes // piece):
        model, own = strip * lanes + at * piece, <float*>rows + at * piece
        if model >= n_outputs * FOLDS:
            break
        plane = planes + model // FOLDS * n_rows * FOLDS + model % FOLDS
        for i in range(count):
            if packs:
                memcpy(own + i * lanes, plane + i * FOLDS, piece * sizeof(float))
            else:
                memcpy(plane + i * FOLDS, own + i * lanes, piece * sizeof(float))


cdef inline double sum_strip(
    Strip value, double* by_fold, Py_ssize_t strip
) noexcept nogil:
    """Return the sum of the lanes. If there is ``by_fold``, add each to its fold's."""
    cdef Py_ssize_t i, count = sizeof(Strip) // sizeof(float)
    cdef float lanes[2 * MOST_LANES]
    cdef double total = 0
    memcpy(lanes, &value, sizeof(Strip))
    for i in range(count):
        total += lanes[i]
        if by_fold:
            by_fold[(strip * count + i) % FOLDS] += lanes[i]
    return total


cdef inline Strip dot_strips(
    Strip* first, Strip* second, Py_ssize_t count
) noexcept nogil:
    cdef Strip even, odd
    cdef Py_ssize_t i
    memset(&even, 0, sizeof(Strip))
    odd = first[count - 1] * second[count - 1] if count % 2 else even
    for i in range(count // 2):
        even = even + first[2 * i] * second[2 * i]
        odd = odd + first[2 * i + 1] * second[2 * i + 1]
    return even + odd
