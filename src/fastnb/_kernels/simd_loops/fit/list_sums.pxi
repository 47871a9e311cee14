# Weighted sums of sparse rows by class, in memory that follows the sums' non-zeros.
#
# This is Gustavson's sparse product: the rows of one class are added up in a dense
# line, whose non-zeros are then mailed to the owners of their columns. Each owner turns
# its mail into lists, within a part of the table that the cache holds. Each sum is made
# by one task in the order of the rows.

cdef enum:
    OWNED_COLUMNS = 256  # neighbours that have one owner
    VALUES_PER_OWNER = 1 << 14


cdef enum ListStage:
    SUMMING
    COUNTING
    PLACING


cdef struct Line:
    double* sums  # for each column; all zeros between classes
    int32_t* touched  # the columns that are not zero, and perhaps others
    Py_ssize_t capacity


cdef int make_room(Line* line, Py_ssize_t needed) noexcept nogil:
    if needed <= line.capacity:
        return 0
    needed = max(needed, 2 * line.capacity, 1024)
    cdef void* larger = realloc(line.touched, needed * sizeof(int32_t))
    if larger == NULL:
        return NO_MEMORY
    line.touched, line.capacity = <int32_t*>larger, needed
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
    cdef ListStage stage
    # A sender is a group of classes.
    cdef Py_ssize_t n_groups
    cdef Py_ssize_t first_classes[MOST_SENDERS + 1]
    cdef Line lines[MOST_THREADS]
    cdef Post post
    cdef Py_ssize_t n_owners  # a power of two
    cdef Lists lists
    cdef int32_t* placed  # how many of each column's entries were counted, or placed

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
        cdef Py_ssize_t most = min(self.n_owners, <Py_ssize_t>MOST_SENDERS)
        for code in range(1, n_classes + 1):
            if code == n_classes or (
                self.n_groups + 1 < most
                and self.first_rows[code] * most >= (self.n_groups + 1) * n_rows
            ):
                self.n_groups += 1
                self.first_classes[self.n_groups] = code
        return 0

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t code
        cdef int problems
        if self.stage == COUNTING:
            self.count(self.post.collect(task))
        elif self.stage == PLACING:
            self.place(self.post.collect(task))
        else:
            for code in range(self.first_classes[task], self.first_classes[task + 1]):
                problems = self.sum_class(code, task, scratch)
                if problems:
                    return problems
        return 0

    cdef double* new_line(self) noexcept nogil:
        cdef size_t size = (self.rows.n_columns + 1) * sizeof(double)
        # With few values, most pages of a long line are never touched.
        if size < 4 * SLICE_BYTES or self.rows.n_values < self.rows.n_columns // 16:
            return <double*>calloc(size, 1)
        cdef void* line = calloc(max(size, <size_t>FRESH_BYTES), 1)
        if line:  # only fresh memory can have huge pages, which spare the TLB
            prefer_huge_pages(line, size)
        return <double*>line

    cdef int sum_class(
        self, Py_ssize_t code, Py_ssize_t group, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t at, i, row, size = 0, stop = self.first_rows[code + 1]
        cdef Line* own = self.lines + thread_number()
        cdef double weight, before, total = 0
        cdef int32_t column
        cdef int32_t* touched = NULL
        cdef Span span
        cdef int problems
        if not own.sums:
            own.sums = self.new_line()
            if not own.sums:
                return NO_MEMORY
        cdef double* line = own.sums
        for at in range(self.first_rows[code], stop):
            if at + ROWS_AHEAD < self.rows.n_rows:
                self.rows.prefetch_row(self.order[at + ROWS_AHEAD])
            row = self.order[at]
            weight = self.weights[row] if self.weights else 1
            problems = self.rows.read_span(row, row + 1, &self.how, &span, scratch)
            problems = problems or make_room(own, size + span.entries.count)
            if problems:
                return problems
            total, touched = total + weight, own.touched
            for i in range(span.entries.count):
                prefetch(line + span.entries.columns[i])
            for i in range(span.entries.count if weight > 0 else 0):
                column = span.entries.columns[i]
                before, touched[size] = line[column], column
                line[column] = before + weight * span.entries.values[i]
                size += before == 0
        self.class_count[code] = total
        for i in range(size):
            prefetch(line + touched[min(i + ENTRIES_AHEAD, size - 1)])
            column = touched[i]  # one that is listed twice is 0 the second time
            if line[column] != 0 and not self.post.send(
                group, column // OWNED_COLUMNS, Letter(code, column, line[column])
            ):
                return NO_MEMORY
            line[column] = 0
        return 0

    cdef void count(self, const Bundle* bundle) noexcept nogil:
        cdef const Bundle* later
        cdef Py_ssize_t i
        while bundle:
            later = fetch_next(bundle)
            for i in range(bundle.count):
                self.placed[bundle.letters[i].column] += 1
            bundle = later

    cdef void place(self, Bundle* bundle) noexcept nogil:
        cdef Column targets[BUNDLE_LETTERS]
        cdef int32_t places[BUNDLE_LETTERS]
        cdef Layout layout = self.lists.layout
        cdef Bundle* later
        cdef Letter* letters
        cdef Py_ssize_t i, column
        while bundle:
            letters, later = bundle.letters, fetch_next(bundle)
            for i in range(bundle.count):  # the cache misses of many entries overlap
                column = letters[i].column
                targets[i] = column_of(&layout, layout.spans[column])
                places[i] = self.placed[column]
                self.placed[column] += 1
                prefetch(targets[i].values + places[i])
                prefetch(targets[i].classes + places[i] if targets[i].classes else NULL)
            for i in range(bundle.count):
                put_entry(targets[i], places[i], letters[i].line, letters[i].value)
            bundle = later

    cdef int sum_classes(self, n_threads) except -1:
        cdef double nanoseconds = 5.0 * self.rows.n_values + 30.0 * self.rows.n_rows
        cdef int thread
        self.post = Post(self.rows.n_values, self.n_groups, self.n_owners)
        try:
            return self.run(
                self.n_groups, nanoseconds, self.rows.scratch_for(&self.how), n_threads
            )
        finally:
            for thread in range(MOST_THREADS):
                free(self.lines[thread].sums)
                free(self.lines[thread].touched)

    cdef int make_lists(self, n_threads) except -1:
        cdef cnp.ndarray lengths = np.zeros(self.rows.n_columns, np.int32)
        cdef double n_letters = self.post.n_bundles * BUNDLE_LETTERS
        self.placed, self.stage = <int32_t*>cnp.PyArray_DATA(lengths), COUNTING
        self.run(self.n_owners, n_letters, 0, n_threads)
        self.lists.lay_out(self.placed)
        lengths.fill(0)
        self.stage = PLACING
        return self.run(self.n_owners, 4 * n_letters, 0, n_threads)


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
    cdef cnp.ndarray room = np.zeros(rows.n_rows + n_classes + 2, np.int64)
    class_count = np.zeros(n_classes)
    job.weights, job.class_count = doubles(weights), doubles(class_count)
    job.order = <int64_t*>cnp.PyArray_DATA(room)
    job.first_rows = job.order + rows.n_rows
    job.n_owners = 1
    while job.n_owners < min(rows.n_values // VALUES_PER_OWNER, MOST_RECEIVERS):
        job.n_owners *= 2
    job.sort_rows(<int32_t*>cnp.PyArray_DATA(own), n_classes)
    cdef int problems = job.sum_classes(n_threads)
    if problems:
        report(problems)
    job.make_lists(n_threads)
    return class_count, job.lists
