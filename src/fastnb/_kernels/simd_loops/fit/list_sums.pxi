# Weighted sums of sparse rows by class, in memory that follows the sums' non-zeros.
#
# This is Gustavson's sparse product: the rows of one class are added up in a dense
# line, whose non-zeros are then moved out. A second pass turns those lists by class
# into lists by column. Each sum is made by one task in the order of the rows.

cdef enum:
    CLASS_GROUPS = 64
    PLACED_AT_ONCE = 256


cdef struct Gathered:
    # The non-zero sums of some classes, one class after another.
    int32_t* columns
    double* values
    Py_ssize_t size
    Py_ssize_t capacity


cdef int make_room(Gathered* own, Py_ssize_t needed) noexcept nogil:
    if needed <= own.capacity:
        return 0
    needed = max(needed, 2 * own.capacity, 1024)
    cdef void* larger = realloc(own.columns, needed * sizeof(int32_t))
    if larger != NULL:
        own.columns = <int32_t*>larger
        larger = realloc(own.values, needed * sizeof(double))
    if larger == NULL:
        return NO_MEMORY
    own.values, own.capacity = <double*>larger, needed
    return 0


@cython.final
cdef class ListSums(Job):
    cdef Rows rows
    cdef Reading how
    cdef const double* weights
    # The rows in order of class, and where each class's begin.
    cdef int64_t* order
    cdef int64_t* first_rows
    cdef double* class_count
    # Each group's first class, its sums, and where each class's sums end among them.
    cdef Py_ssize_t n_groups
    cdef Py_ssize_t first_classes[CLASS_GROUPS + 1]
    cdef Gathered groups[CLASS_GROUPS]
    cdef int64_t* ends
    # In the second pass, tasks share the columns, and count the entries placed in each.
    cdef Lists lists
    cdef Py_ssize_t n_ranges
    cdef int32_t* placed

    def __dealloc__(self):
        cdef int group
        for group in range(CLASS_GROUPS):
            free(self.groups[group].columns)
            free(self.groups[group].values)

    cdef int sort_rows(self, const int32_t* codes, Py_ssize_t n_classes) except -1:
        """Sort by counting, and cut the classes into groups of about as many rows."""
        cdef Py_ssize_t row, code, n_rows = self.rows.n_rows
        for row in range(n_rows):
            if <size_t>codes[row] >= <size_t>n_classes:
                raise ValueError("A class code is out of range.")
            self.first_rows[codes[row] + 2] += 1
        for code in range(n_classes):
            self.first_rows[code + 2] += self.first_rows[code + 1]
        for row in range(n_rows):
            self.order[self.first_rows[codes[row] + 1]] = row
            self.first_rows[codes[row] + 1] += 1
        # Each group clears a line, which must not cost more than its rows do.
        cdef Py_ssize_t most = 2 + 4 * self.rows.n_values // (self.rows.n_columns + 1)
        most = min(most, <Py_ssize_t>CLASS_GROUPS)
        for code in range(1, n_classes + 1):
            if code == n_classes or (
                self.n_groups + 1 < most
                and self.first_rows[code] * most >= (self.n_groups + 1) * n_rows
            ):
                self.n_groups += 1
                self.first_classes[self.n_groups] = code
        return 0

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if self.n_ranges:
            self.place_range(task)
            return 0
        cdef Py_ssize_t code, n_bytes = self.rows.n_columns * sizeof(double)
        cdef Gathered own = self.groups[task]  # a copy: neighbours share cache lines
        cdef int problems = 0
        memset(scratch, 0, n_bytes)
        for code in range(self.first_classes[task], self.first_classes[task + 1]):
            problems = self.sum_class(code, &own, <double*>scratch, scratch + n_bytes)
            self.ends[code] = own.size
            if problems:
                break
        self.groups[task] = own
        return problems

    cdef int sum_class(
        self, Py_ssize_t code, Gathered* own, double* line, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t at, i, row, size = own.size, stop = self.first_rows[code + 1]
        cdef double weight, before, total = 0
        cdef int32_t column
        cdef int32_t* touched
        cdef Span span
        cdef int problems
        for at in range(self.first_rows[code], stop):
            if at + 4 < self.rows.n_rows:
                self.rows.prefetch_row(self.order[at + 4])
            row = self.order[at]
            weight = self.weights[row] if self.weights else 1
            problems = self.rows.read_span(row, row + 1, &self.how, &span, scratch)
            problems = problems or make_room(own, size + span.entries.count)
            if problems:
                return problems
            total, touched = total + weight, own.columns
            for i in range(span.entries.count if weight > 0 else 0):
                column = span.entries.columns[i]
                before, touched[size] = line[column], column
                line[column] = before + weight * span.entries.values[i]
                size += before == 0
        self.class_count[code] = total
        for i in range(own.size, size):  # a column that is listed twice is 0 by then
            column = own.columns[i]
            own.columns[own.size], own.values[own.size] = column, line[column]
            own.size += line[column] != 0
            line[column] = 0
        return 0

    cdef void place_range(self, Py_ssize_t task) noexcept nogil:
        """Write the lists of one range of columns."""
        cdef Py_ssize_t low = task * self.rows.n_columns // self.n_ranges
        cdef size_t width = (task + 1) * self.rows.n_columns // self.n_ranges - low
        cdef Py_ssize_t chosen[PLACED_AT_ONCE]
        cdef Column targets[PLACED_AT_ONCE]
        cdef Layout layout = self.lists.layout
        cdef Py_ssize_t group, code, at, i, count, column
        cdef Gathered own
        for group in range(self.n_groups):
            own, at = self.groups[group], 0
            for code in range(self.first_classes[group], self.first_classes[group + 1]):
                while at < self.ends[code]:
                    count = 0
                    while at < self.ends[code] and count < PLACED_AT_ONCE:
                        chosen[count] = at  # with no branch to mispredict
                        count += <size_t>(own.columns[at] - low) < width
                        at += 1
                    for i in range(count):  # the cache misses of many entries overlap
                        column = own.columns[chosen[i]]
                        targets[i] = column_of(&layout, layout.spans[column])
                        prefetch(targets[i].values + self.placed[column])
                        if targets[i].classes:
                            prefetch(targets[i].classes + self.placed[column])
                    for i in range(count):
                        column = own.columns[chosen[i]]
                        put_entry(
                            targets[i], self.placed[column], code, own.values[chosen[i]]
                        )
                        self.placed[column] += 1

    cdef int transpose(self, n_threads) except -1:
        cdef cnp.ndarray lengths = np.zeros(self.rows.n_columns, np.int32)
        cdef Py_ssize_t group, at
        self.placed = <int32_t*>cnp.PyArray_DATA(lengths)
        for group in range(self.n_groups):
            for at in range(self.groups[group].size):
                self.placed[self.groups[group].columns[at]] += 1
        self.lists.lay_out(self.placed)
        lengths.fill(0)
        self.n_ranges = count_threads(n_threads)  # each scans all the entries
        return self.run(self.n_ranges, 8.0 * self.lists.n_entries, 0, n_threads)


def sum_lists(
    Rows rows not None,
    codes,
    Py_ssize_t n_classes,
    weights,
    n_threads,
    double threshold=NAN,
    bint signed=False,
):
    """As ``sum_columns``, for sparse rows; the sums are ``Lists``."""
    if not rows.sparse:
        raise ValueError("Only sparse rows are summed into lists.")
    cdef ListSums job = ListSums.__new__(ListSums)
    job.lists = Lists.__new__(Lists, n_classes, rows.n_columns)
    job.how = reading(rows, MISSING | INFINITE | (0 if signed else NEGATIVE), threshold)
    job.rows = by_rows(rows)
    if weights is not None:
        weights = checked_vector(weights, cnp.NPY_FLOAT64, rows.n_rows)
    cdef cnp.ndarray own = checked_vector(codes, cnp.NPY_INT32, rows.n_rows).copy()
    cdef cnp.ndarray room = np.zeros(rows.n_rows + 2 * n_classes + 2, np.int64)
    class_count = np.zeros(n_classes)
    job.weights, job.class_count = doubles(weights), doubles(class_count)
    job.order = <int64_t*>cnp.PyArray_DATA(room)
    job.ends = job.order + rows.n_rows
    job.first_rows = job.ends + n_classes
    job.sort_rows(<int32_t*>cnp.PyArray_DATA(own), n_classes)
    cdef int problems = job.run(
        job.n_groups,
        3.0 * rows.n_values + 0.3 * job.n_groups * rows.n_columns,
        rows.n_columns * sizeof(double) + job.rows.scratch_for(&job.how),
        n_threads,
    )
    if problems:
        report(problems)
    job.transpose(n_threads)
    return class_count, job.lists
