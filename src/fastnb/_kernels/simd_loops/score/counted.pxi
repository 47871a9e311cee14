# Terms that smooth the counts which a row touches as they score it. They need no table,
# so they are ready as soon as an update is made. They do the arithmetic of the terms
# that read tables, in the same order, and so give the same bits.


@cython.final
cdef class CountReader:
    """Reads columns of a (classes, columns) array or of ``Lists``, without a copy.

    The class that is stored at ``k`` is read as ``places[k]``, and multiplied by
    ``scales[k]``. Scaling takes no count that is not 0 below ``least``.
    """

    cdef readonly Py_ssize_t n_classes, n_columns
    cdef Lists lists
    cdef cnp.ndarray cells, places, scales
    cdef double least

    def __cinit__(self, table, places=None, scales=None, double least=0):
        if type(table) is Lists:
            self.lists = table
            self.n_classes, self.n_columns = self.lists.n_classes, self.lists.n_columns
        else:
            self.cells = cnp.PyArray_FROMANY(
                table, cnp.NPY_FLOAT64, 2, 2, cnp.NPY_ARRAY_ALIGNED
            )
            self.n_classes, self.n_columns = self.cells.shape[0], self.cells.shape[1]
        if places is not None:
            self.places = checked_places(places, self.n_classes, self.n_classes)
            self.scales = checked_vector(scales, cnp.NPY_FLOAT64, self.n_classes)
        self.least = least

    cdef inline void put(self, Py_ssize_t k, double count, double* line) noexcept nogil:
        if self.places is not None:
            if count != 0:
                count = max(count * (<double*>self.scales.data)[k], self.least)
            k = (<cnp.npy_intp*>self.places.data)[k]
        line[k] = count

    cdef Py_ssize_t length(self, Py_ssize_t j) noexcept nogil:
        """Return how many counts a column stores."""
        if self.lists is None:
            return self.n_classes
        return length_of(self.lists.layout.spans[j])

    cdef void read(self, Py_ssize_t j, double* line) noexcept nogil:
        """Write each class's count, and then zeros up to a whole vector."""
        cdef Py_ssize_t at, k
        cdef Column column
        memset(line, 0, round_up(self.n_classes, LANES) * sizeof(double))
        if self.lists is None:
            for k in range(self.n_classes):
                self.put(k, (<double*>cnp.PyArray_GETPTR2(self.cells, k, j))[0], line)
            return
        column = known_column(&self.lists.layout, self.lists.layout.spans[j])
        for at in range(column.count):
            k = column.classes[at] if column.classes else at
            self.put(k, column.values[at], line)

    cdef void read_some(
        self, const int32_t* columns, Py_ssize_t count, double* lines
    ) noexcept nogil:
        """As ``read``, for several columns, so that their cache misses overlap."""
        cdef Py_ssize_t i, k, pitch = round_up(self.n_classes, LANES)
        cdef const Layout* layout
        if self.lists is not None:
            layout = &self.lists.layout
            for i in range(count):
                prefetch(column_of(layout, layout.spans[columns[i]]).values)
            for i in range(count):
                self.read(columns[i], lines + i * pitch)
            return
        memset(lines, 0, count * pitch * sizeof(double))
        # Class by class: one column's counts may all compete for one set of the cache.
        for k in range(self.n_classes):
            for i in range(count):
                prefetch(
                    cnp.PyArray_GETPTR2(
                        self.cells, min(k + 1, self.n_classes - 1), columns[i]
                    )
                )
                self.put(
                    k,
                    (<double*>cnp.PyArray_GETPTR2(self.cells, k, columns[i]))[0],
                    lines + i * pitch,
                )


cdef inline double sum_in_order(const double* line, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(count):
        total += line[k]
    return total


cdef cnp.ndarray padded(values, Py_ssize_t n_classes, double filling=0):
    """Return rows of a value for each class, each filled up to whole vectors."""
    cdef cnp.ndarray given = cnp.PyArray_FROMANY(
        values, cnp.NPY_FLOAT64, 1, 2, cnp.NPY_ARRAY_IN_ARRAY
    )
    if given.shape[given.ndim - 1] != n_classes or n_classes == 0:
        raise ValueError("There must be a value for each class.")
    cdef cnp.npy_intp shape[2]
    shape[0] = cnp.PyArray_SIZE(given) // n_classes
    shape[1] = round_up(n_classes, LANES)
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
    cdef Py_ssize_t i, k
    for i in range(shape[0]):
        for k in range(shape[1]):
            doubles(result)[i * shape[1] + k] = (
                doubles(given)[i * n_classes + k] if k < n_classes else filling
            )
    return result


@cython.final
cdef class CountedTerm(Term):
    """Scores sparse rows by x * (log(count + alpha) - normaliser) * scale.

    With ``complement``, the log is minus that of the other classes' counts.

    With ``rows``, the log is replaced by Bernoulli's log-odds, and x is 1 above the
    ``threshold``. ``rows`` has each class's weight, then the log of its normaliser.

    With ``least_full``, the sums are made in the order of a ``ListedTerm`` whose lists
    have that ``least_full``. The normaliser must then include the weight of a zero.
    """

    cdef CountReader counts
    cdef cnp.ndarray normaliser, rows, scales
    cdef double alpha, threshold
    cdef bint complement
    cdef Py_ssize_t pitch, least_full, n_lines

    def __cinit__(
        self,
        CountReader counts not None,
        double alpha,
        normaliser,
        bint complement=False,
        Py_ssize_t least_full=0,
        rows=None,
        double threshold=NAN,
        scales=None,
    ):
        self.counts, self.alpha, self.threshold = counts, alpha, threshold
        self.complement, self.least_full = complement, least_full
        self.n_classes, self.n_columns = counts.n_classes, counts.n_columns
        self.pitch = round_up(self.n_classes, LANES)
        self.n_lines = 1 + TILE_CELLS // 2 // self.pitch  # columns read at once
        self.normaliser = padded(normaliser, self.n_classes)
        if rows is not None:
            self.rows = padded(np.reshape(rows, (2, -1)), self.n_classes)
        self.scales = None if scales is None else padded(scales, self.n_classes)

    cdef Reading reading_for(self, Rows rows) except *:
        if not rows.sparse:
            raise ValueError("Rows that are scored from counts must be sparse.")
        return reading(rows, MISSING | INFINITE, self.threshold)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return (LANES + self.n_lines) * self.pitch * 8

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* sums = <double*>scratch
        cdef double* line = sums + LANES * self.pitch
        cdef double* own
        cdef Py_ssize_t i, k
        cdef Span span
        cdef int problems
        scratch += self.scratch_for(rows, block.stride)
        memset(sums, 0, LANES * self.pitch * sizeof(double))
        for i in range(block.n_rows):
            problems = rows.read_span(
                block.row + i, block.row + i + 1, how, &span, scratch
            )
            if problems:
                return problems
            own = sums + i % LANES * self.pitch
            if self.least_full:
                self.add_as_lists(row_of(&span, 0), line, own)
            else:
                self.add_as_table(row_of(&span, 0), line, own)
            for k in range(0 if self.scales is None else self.n_classes):
                own[k] *= (<double*>self.scales.data)[k]
            if (i + 1) % LANES == 0 or i + 1 == block.n_rows:
                flush_sums(sums, self.n_classes, block, i // LANES * LANES)
        return 0

    cdef inline vec log_of(self, vec count, double total) noexcept nogil:
        if self.complement:
            return -vector_log(splat(total) - count + splat(self.alpha))
        return vector_log(count + splat(self.alpha))

    cdef double smooth(self, double* line) noexcept nogil:
        """Replace a column's counts with their logs; return that of a count of 0."""
        cdef double total = sum_in_order(line, self.n_classes if self.complement else 0)
        cdef vec count, logs, shift, of_zero = self.log_of(splat(0), total)
        cdef Py_ssize_t v
        for v in range(self.pitch // LANES):
            count = load(line + v * LANES)
            logs = self.log_of(count, total) if any_bits(to_bits(count)) else of_zero
            if self.rows is not None:
                count = load(<double*>self.rows.data + v * LANES) - count
                shift = load(<double*>self.rows.data + self.pitch + v * LANES)
                logs = (logs - shift) - (self.log_of(count, 0) - shift)
            store(line + v * LANES, logs)
        return lane(of_zero, 0)

    cdef void add_as_table(
        self, Entries entries, double* line, double* sums
    ) noexcept nogil:
        cdef const double* offsets = <double*>self.normaliser.data
        cdef Picks picks = Picks(&IN_ORDER[0], 1, NULL, 0, offsets, NULL)
        cdef Py_ssize_t i, start = 0
        while start < entries.count:
            picks.factors = entries.values + start
            picks.count = min(entries.count - start, self.n_lines)
            self.counts.read_some(entries.columns + start, picks.count, line)
            for i in range(picks.count):
                self.smooth(line + i * self.pitch)
            gather_part(self.pitch // LANES, True, line, self.pitch, picks, sums)
            start += picks.count

    cdef void add_as_lists(
        self, Entries entries, double* line, double* sums
    ) noexcept nogil:
        cdef Shared shared = Shared(0, 0), some
        cdef double of_zeros[LISTED_AT_ONCE]
        cdef bint is_full[LISTED_AT_ONCE]
        cdef Py_ssize_t i, count
        while entries.count:
            count = min(entries.count, <Py_ssize_t>LISTED_AT_ONCE)
            for i in range(count):
                is_full[i] = self.counts.length(entries.columns[i]) >= self.least_full
            for i in range(count - 1, -1, -1):
                if is_full[i]:
                    of_zeros[i] = self.add_correction(entries, i, line, sums)
            for i in range(count):
                if not is_full[i]:
                    of_zeros[i] = self.add_correction(entries, i, line, sums)
            some = Shared(sum_in_order(entries.values, count), 0)
            if self.complement:
                some.weight = weighed_sum(entries.values, of_zeros, count)
            shared = Shared(shared.amount + some.amount, shared.weight + some.weight)
            entries = Entries(
                entries.columns + count, entries.values + count, entries.count - count
            )
        for i in range(self.n_classes):
            line[i] = 1
        shared.amount = -shared.amount  # the normaliser is subtracted
        add_shared(shared, <double*>self.normaliser.data, line, self.n_classes, sums)

    cdef double add_correction(
        self, Entries entries, Py_ssize_t i, double* line, double* sums
    ) noexcept nogil:
        self.counts.read(entries.columns[i], line)
        cdef double of_zero = self.smooth(line)
        cdef vec correction, zero = splat(of_zero), x = splat(entries.values[i])
        cdef Py_ssize_t v
        for v in range(self.pitch // LANES):
            if self.rows is not None:
                zero = -load(<double*>self.normaliser.data + v * LANES)
            correction = load(line + v * LANES) - zero
            store(sums + v * LANES, load(sums + v * LANES) + x * correction)
        return of_zero
