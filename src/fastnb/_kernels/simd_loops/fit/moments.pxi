# Weighted moments of each column, by class: the statistics of the Gaussian.
#
# A cell has four numbers, one in each plane: its weight, a centre close to its mean,
# and the sums of deviations from that centre and of their squares. Measuring from a
# centre keeps the variance accurate when the mean is far from zero (the shifted-data
# algorithm).


cdef struct Moment:
    vec weight
    vec centre
    vec linear
    vec square


cdef inline Moment load_moment(const double* cell, Py_ssize_t plane) noexcept nogil:
    cdef Moment moment
    moment.weight = load(cell)
    moment.centre = load(cell + plane)
    moment.linear = load(cell + 2 * plane)
    moment.square = load(cell + 3 * plane)
    return moment


cdef inline void store_moment(double* cell, Py_ssize_t plane, Moment m) noexcept nogil:
    store(cell, m.weight)
    store(cell + plane, m.centre)
    store(cell + 2 * plane, m.linear)
    store(cell + 3 * plane, m.square)


cdef inline Moment observation(vec value, double weight) noexcept nogil:
    """Return the moments of one value a lane; a NaN has no weight."""
    cdef Moment moment
    moment.linear = moment.square = splat(0)
    moment.weight = if_equal(value, value, splat(weight), splat(0))
    moment.centre = if_equal(value, value, value, splat(0))
    return moment


cdef inline Moment recentred(Moment moment, vec centre) noexcept nogil:
    cdef vec step = centre - moment.centre
    cdef vec linear = moment.linear - moment.weight * step
    moment.square = moment.square - step * (moment.linear + linear)
    moment.linear = linear
    moment.centre = centre
    return moment


cdef inline Moment merged(Moment a, Moment b) noexcept nogil:
    """Return the moments of both, about their joint mean (Chan's parallel update)."""
    cdef vec zero = splat(0), weight = a.weight + b.weight
    # Starting at the heavier centre is exact if the other side is empty or equal.
    cdef vec base = if_greater(a.weight, b.weight, a.centre, b.centre)
    cdef vec pull = (a.linear + b.linear) + (
        a.weight * (a.centre - base) + b.weight * (b.centre - base)
    )
    cdef vec centre = base + pull / if_greater(weight, zero, weight, splat(1))
    a = recentred(a, centre)
    b = recentred(b, centre)
    a.weight = weight
    a.linear = a.linear + b.linear
    a.square = a.square + b.square
    return a


cdef void merge_cells(
    double* cells, const double* other, Py_ssize_t plane
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(plane // LANES):
        store_moment(
            cells + j * LANES,
            plane,
            merged(
                load_moment(cells + j * LANES, plane),
                load_moment(other + j * LANES, plane),
            ),
        )


cdef inline bint passes_power_of_two(double before, double after) noexcept nogil:
    cdef uint64_t first, second
    memcpy(&first, &before, 8)
    memcpy(&second, &after, 8)
    return (first ^ second) >> 52 != 0


@cython.final
cdef class MomentAccumulator(Accumulator):
    cdef Py_ssize_t plane
    # Whether values may be missing, so that each cell needs its own weight.
    cdef bint gaps
    # If not NULL, set for each column that holds a number other than 0 and 1.
    cdef char* non_binary

    cdef int add_window(
        self, Window window, Ahead ahead, Partial partial, char* scratch
    ) noexcept nogil:
        cdef Tile tile = self.read_unchecked(window, scratch)
        cdef Py_ssize_t i, j, code, n_vectors = ceil_divide(window.n_columns, LANES)
        cdef Py_ssize_t plane = self.plane
        cdef Watch watch = new_watch()
        cdef const double* row
        cdef double* cells
        cdef double weight, before
        for i in range(window.n_rows):
            prefetch_step(&ahead)
            code, weight = self.class_of(window.row + i), self.weight_of(window.row + i)
            before = partial.totals[code]
            partial.totals[code] = before + weight
            row = tile.values + i * tile.stride
            cells = partial.cells + code * N_PLANES * plane + window.column
            # A centre is renewed when the weight doubles, which bounds cancellation.
            if weight > 0 and not (
                self.gaps or passes_power_of_two(before, before + weight)
            ):
                add_deviations(row, n_vectors, weight, cells, plane, &watch)
                continue
            for j in range(n_vectors):
                watched(&watch, row + j * LANES)
            if weight > 0:
                self.merge_row(row, n_vectors, weight, before, cells)
        if self.non_binary:
            self.mark_non_binary(window, tile)
        return self.problems_of(watch, window, scratch)

    cdef void mark_non_binary(self, Window window, Tile tile) noexcept nogil:
        cdef Py_ssize_t i, group, count
        cdef char* marks
        cdef vec x, found
        cdef bint complete = not self.gaps and self.weights == NULL
        for group in range(ceil_divide(window.n_columns, LANES)):
            marks = self.non_binary + window.column + group * LANES
            count = min(<Py_ssize_t>LANES, window.n_columns - group * LANES)
            if memchr(marks, 0, count) == NULL:
                continue
            found = splat(0)
            for i in range(window.n_rows):
                x = not_binary(load(tile.values + i * tile.stride + group * LANES))
                if not complete:
                    if self.weight_of(window.row + i) == 0:
                        continue
                    x = if_equal(x, x, x, splat(0))
                found = from_bits(to_bits(found) | to_bits(x))
            for i in range(count):
                if lane(found, i) != 0 and not marks[i]:
                    marks[i] = True

    cdef void merge_row(
        self,
        const double* row,
        Py_ssize_t n_vectors,
        double weight,
        double before,
        double* cells,
    ) noexcept nogil:
        cdef Moment moment
        cdef Py_ssize_t j
        for j in range(n_vectors):
            moment = load_moment(cells + j * LANES, self.plane)
            if not self.gaps:
                moment.weight = splat(before)
            moment = merged(moment, observation(load(row + j * LANES), weight))
            store_moment(cells + j * LANES, self.plane, moment)

    cdef int add_entries(
        self, const Entries* entries, double weight, double* cells
    ) noexcept nogil:
        cdef double gathered[(N_PLANES + 1) * MOST_LANES]
        cdef double* values = gathered + N_PLANES * LANES
        cdef const int32_t* columns
        cdef Py_ssize_t group, count, i, p
        memset(gathered, 0, sizeof(gathered))
        for group in range(ceil_divide(entries.count, LANES)):
            columns = entries.columns + group * LANES
            count = min(<Py_ssize_t>LANES, entries.count - group * LANES)
            for i in range(count):
                values[i] = entries.values[group * LANES + i]
                for p in range(N_PLANES):
                    gathered[p * LANES + i] = cells[p * self.plane + columns[i]]
            store_moment(
                gathered,
                LANES,
                merged(load_moment(gathered, LANES), observation(load(values), weight)),
            )
            for i in range(count):
                for p in range(N_PLANES):
                    cells[p * self.plane + columns[i]] = gathered[p * LANES + i]
        return 0

    cdef void settle(self, double* cells, double total) noexcept nogil:
        cdef Py_ssize_t j
        if not self.gaps:
            for j in range(self.plane):
                cells[j] = total

    cdef void combine(self, double* cells, const double* other) noexcept nogil:
        merge_cells(cells, other, self.plane)


cdef inline void add_deviations(
    const double* row,
    Py_ssize_t n_vectors,
    double weight,
    double* cell,
    Py_ssize_t plane,
    Watch* watch,
) noexcept nogil:
    cdef vec deviation, weighted
    cdef Py_ssize_t j
    for j in range(n_vectors):
        deviation = watched(watch, row + j * LANES) - load(cell + plane)
        weighted = splat(weight) * deviation
        store(cell + 2 * plane, load(cell + 2 * plane) + weighted)
        store(cell + 3 * plane, load(cell + 3 * plane) + weighted * deviation)
        cell += LANES


def sum_moments(
    Rows rows not None,
    codes,
    Py_ssize_t n_classes,
    weights,
    n_threads,
    bint gaps=False,
    bytearray non_binary=None,
):
    """Return each class's weight, and its moments as a (classes, 4, columns) array.

    With ``gaps``, NaN is skipped. Entries that a sparse row lacks always are.
    ``non_binary`` gets a 1 for each dense column with a number other than 0 and 1.
    """
    cdef MomentAccumulator job = MomentAccumulator.__new__(MomentAccumulator)
    job.prepare(rows, codes, n_classes, weights)
    job.how = reading(rows, INFINITE if gaps else MISSING | INFINITE, NAN)
    job.how.unique = True
    job.gaps = gaps or rows.sparse
    if non_binary is not None:
        if len(non_binary) != rows.n_columns:
            raise ValueError("non_binary needs a byte for each column.")
        if rows.dtype.kind != "b":
            job.non_binary = non_binary
    job.plane = round_up(rows.n_columns, MOST_LANES)
    totals, cells = job.accumulate(
        N_PLANES * job.plane, 4 if rows.sparse else 0.3, n_threads
    )
    return totals, cells.reshape(n_classes, N_PLANES, job.plane)[..., :rows.n_columns]
