# A linear support vector machine on the words' cells.
#
# Most words have a single weight: that of the only class they occur in or, with two
# classes, the first's, whose opposite is the second's. A row's entries are sorted by
# kind, so that each kind has a loop without branches.

cdef extern from "narrow.h" nogil:
    ctypedef float floats
    enum: FLOATS
    floats load_floats(const float* source)
    void store_floats(float* target, floats value)
    floats greater_floats(floats a, floats b)
    floats greatest_in_all_lanes(floats value)
    float first_float(floats value)

cdef enum:
    # The most wrong classes that one document pushes against.
    MOST_RIVALS = 8
    N_AVERAGED = 16

# The kinds of word.
cdef enum:
    SINGLE
    FULL
    LISTED

# The square of the feature that every document has, whose weights are the biases.
cdef float CONSTANT = 0.09
# Scores this close are equal but for rounding, which must not choose the rival.
cdef float TIE = 1e-4
# A log-ratio below this comes from keeping the values as float32.
cdef float ROUNDING = 1e-5


cdef struct Feature:
    # A word's single weight, if it has one, and the square of its scale.
    float weight
    float reach


cdef struct Rival:
    int32_t code
    float dual  # 0 if the place is free


cdef struct Document:
    Entry* entries
    # Where its entries of each kind end.
    int32_t ends[3]
    int32_t code
    # The square of the scaled row, and the inverse of its weight.
    float square
    float slack


cdef void sort_by_kind(
    Document* own, const uint8_t* kinds, Entry* spare
) noexcept nogil:
    cdef Py_ssize_t at, kind, count = own.ends[LISTED], n_single = 0, n_full = 0
    cdef Entry entry
    for at in range(count):  # each is written thrice, and kept once
        entry = own.entries[at]
        kind = kinds[entry.column]
        own.entries[n_single] = spare[n_full] = entry
        spare[count + at - n_single - n_full] = entry
        n_single += kind == SINGLE
        n_full += kind == FULL
    own.ends[SINGLE], own.ends[FULL] = <int32_t>n_single, <int32_t>(n_single + n_full)
    memcpy(own.entries + n_single, spare, n_full * sizeof(Entry))
    count, spare = count - own.ends[FULL], spare + count
    memcpy(own.entries + own.ends[FULL], spare, count * sizeof(Entry))


@cython.final
cdef class Machine:
    """It reorders each example's entries. One thread at a time may use it."""

    cdef Cells cells
    cdef Memory memory
    cdef Py_ssize_t n_rows, n_words, n_classes, n_vectors, n_rivals
    cdef Document* documents
    cdef Rival* rivals
    cdef Feature* features
    # By cell, for the words that have several weights.
    cdef float* weights
    # By class, in whole vectors.
    cdef float* bias
    cdef float* scores
    cdef float* steps

    def __cinit__(self, Cells cells not None):
        cdef Py_ssize_t k, n_classes = cells.n_classes
        if n_classes < 2:
            raise ValueError("A machine needs two classes.")
        self.cells, self.memory, self.n_classes = cells, Memory(), n_classes
        self.n_rows, self.n_words = cells.examples.n_rows, cells.examples.n_columns
        self.n_vectors = (n_classes + FLOATS - 1) // FLOATS
        self.n_rivals = min(n_classes - 1, <Py_ssize_t>MOST_RIVALS)
        self.documents = <Document*>self.memory.zeros(self.n_rows * sizeof(Document))
        self.rivals = <Rival*>self.memory.zeros(self.n_rows * self.n_rivals * 8)
        self.features = <Feature*>self.memory.zeros(self.n_words * sizeof(Feature))
        self.weights = <float*>self.memory.zeros(4 * (cells.n_cells + FLOATS))
        self.bias = <float*>self.memory.zeros(12 * self.n_vectors * FLOATS)
        self.scores = self.bias + self.n_vectors * FLOATS
        self.steps = self.scores + self.n_vectors * FLOATS
        for k in range(n_classes, self.n_vectors * FLOATS):
            self.bias[k] = -INFINITY
        self.sort_entries()

    cdef inline uint8_t kind_of(self, Word word) noexcept nogil:
        return (word.count > 1) * (LISTED - (word.count == self.n_classes))

    cdef int sort_entries(self) except -1:
        cdef Examples examples = self.cells.examples
        cdef Py_ssize_t i, longest = 0
        for i in range(self.n_rows):
            longest = max(longest, examples.row(i).count)
        cdef Memory memory = Memory()
        cdef Entry* spare = <Entry*>memory.zeros(2 * longest * sizeof(Entry))
        cdef uint8_t* kinds = <uint8_t*>memory.zeros(self.n_words)
        cdef Document* own
        cdef Row row
        with nogil:
            for i in range(self.n_words):
                kinds[i] = self.kind_of(self.cells.words[i])
            for i in range(self.n_rows):
                own, row = self.documents + i, examples.row(i)
                own.entries = <Entry*>row.entries
                own.code = <int32_t>self.cells.codes[i]
                own.slack = <float>min(1 / self.cells.row_weights[i], 1e30)
                own.ends[SINGLE] = <int32_t>row.count * (self.n_classes == 2)
                own.ends[FULL] = own.ends[LISTED] = <int32_t>row.count
                if self.n_classes > FULLNESS:
                    sort_by_kind(own, kinds, spare)
        return 0

    def scale_words(self, double alpha, without):
        """Scale each word by the range of its Naive Bayes weights, less some rows'.

        This is Wang and Manning's log-count ratio (2012), for any number of classes.
        The examples then have a mean square of 1.
        """
        cdef cnp.ndarray places = checked_indices(without, self.n_rows)
        cdef Memory memory = Memory()
        cdef float* ratios = <float*>memory.zeros(4 * self.n_words)
        cdef double* sums = self.cells.sums
        cdef Py_ssize_t j, cell
        cdef double low, high
        cdef Word word
        if len(places):
            sums = <double*>memory.zeros(8 * self.cells.n_cells)
            memcpy(sums, self.cells.sums, 8 * self.cells.n_cells)
        for j in range(len(places)):
            self.take_row((<int64_t*>data(places))[j], sums)
        with nogil:
            for j in range(self.n_words):
                word, high = self.cells.words[j], 0
                low = INFINITY if word.count == self.n_classes else 0
                for cell in range(word.start, word.start + word.count):
                    low, high = min(low, sums[cell]), max(high, sums[cell])
                ratios[j] = <float>((high + alpha) / (max(low, 0) + alpha))
            for j in range(self.n_words):
                ratios[j] = float_log(ratios[j])
            for j in range(self.n_words):
                ratios[j] = ratios[j] * ratios[j] if ratios[j] > ROUNDING else 0
            self.set_reaches(ratios)

    cdef void take_row(self, Py_ssize_t row, double* sums) noexcept nogil:
        cdef Document own = self.documents[row]
        cdef double part = self.cells.row_weights[row] * self.cells.scales[own.code]
        cdef Py_ssize_t at
        cdef Word word
        for at in range(own.ends[LISTED]):
            word = self.cells.words[own.entries[at].column]
            sums[self.cells.cell_of(word, own.code)] -= own.entries[at].value * part

    cdef void set_reaches(self, const float* reaches) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef double total = 0
        cdef float square
        cdef Document* own
        cdef Entry entry
        for i in range(self.n_rows):
            own, square = self.documents + i, 0
            for at in range(own.ends[LISTED]):
                entry = own.entries[at]
                square += entry.value * entry.value * reaches[entry.column]
            own.square = square
            total += square
        cdef float scale = <float>(self.n_rows / total if total > 1e-30 else 0)
        for i in range(self.n_words):
            self.features[i].reach = reaches[i] * scale
        for i in range(self.n_rows):
            self.documents[i].square = self.documents[i].square * scale + CONSTANT

    def margins(self, rows):
        """Return the scores for some rows, without the biases."""
        cdef cnp.ndarray places = checked_indices(rows, self.n_rows)
        cdef cnp.ndarray result = np.empty((len(places), self.n_classes))
        cdef double* out = <double*>data(result)
        cdef Py_ssize_t i, k
        for i in range(len(places)):
            self.score(self.documents + (<int64_t*>data(places))[i])
            for k in range(self.n_classes):
                out[i * self.n_classes + k] = self.scores[k] - self.bias[k]
        return result

    def train(self, order):
        """Visit these rows; return the biases, averaged since every row jolts them.

        The loss is Crammer and Singer's hinge, squared. It is minimised by coordinate
        descent on the dual (Hsieh et al., 2008), which needs no learning rate.
        """
        cdef cnp.ndarray places = checked_indices(order, self.n_rows)
        cdef cnp.ndarray result = np.zeros(self.n_classes)
        cdef const int64_t* rows = <int64_t*>data(places)
        cdef double* means = <double*>data(result)
        cdef Py_ssize_t i = 0, k, part, n_rows = len(places)
        with nogil:
            for part in range(1, N_AVERAGED + 1):
                while i < n_rows * part // N_AVERAGED:
                    if i + 4 < n_rows:
                        self.fetch(rows + i)
                    self.visit(rows[i])
                    i += 1
                    if i % (16 * ROWS_BETWEEN_SIGNALS) == 0:
                        with gil:
                            PyErr_CheckSignals()
                for k in range(self.n_classes):
                    means[k] += self.bias[k] / <double>N_AVERAGED
        return result

    cdef inline void fetch(self, const int64_t* rows) noexcept nogil:
        """Ask for what the next four rows need, each one link further on."""
        cdef const Document* own = self.documents + rows[3]
        cdef Py_ssize_t at
        prefetch(self.documents + rows[4])
        prefetch(self.rivals + rows[2] * self.n_rivals)
        for at in range(4):
            prefetch(own.entries + min(8 * at, own.ends[LISTED]))
        if self.n_words < MANY_WORDS:
            return
        own = self.documents + rows[2]
        for at in range(own.ends[LISTED]):
            prefetch(self.features + own.entries[at].column)
        for at in range(own.ends[SINGLE], own.ends[LISTED]):
            prefetch(self.cells.words + own.entries[at].column)
        own = self.documents + rows[1]
        for at in range(own.ends[SINGLE], own.ends[LISTED]):
            prefetch(self.weights + self.cells.words[own.entries[at].column].start)

    cdef void visit(self, Py_ssize_t row) noexcept nogil:
        cdef const Document* own = self.documents + row
        cdef int32_t moved[2 * MOST_RIVALS + 1]
        self.score(own)
        cdef Rival* rivals = self.rivals + row * self.n_rivals
        cdef Py_ssize_t n_moved = self.solve(own, rivals, moved)
        if n_moved > 1:
            self.move(own, moved, n_moved)

    cdef inline void score(self, const Document* own) noexcept nogil:
        cdef const Word* words = self.cells.words
        cdef const Entry* entries = own.entries
        cdef const float* weights
        cdef const int32_t* classes
        cdef float* scores = self.scores
        cdef float x, single = 0
        cdef floats added
        cdef Py_ssize_t at, k, n_vectors = self.n_vectors
        for k in range(n_vectors):
            store_floats(scores + k * FLOATS, load_floats(self.bias + k * FLOATS))
        for at in range(own.ends[SINGLE], own.ends[FULL]):
            x, k = entries[at].value, words[entries[at].column].start
            weights = self.weights + k
            for k in range(n_vectors):  # past the classes, -inf stays as it is
                added = x * load_floats(weights + k * FLOATS)
                added = added + load_floats(scores + k * FLOATS)
                store_floats(scores + k * FLOATS, added)
        for at in range(own.ends[FULL], own.ends[LISTED]):
            x, k = entries[at].value, words[entries[at].column].start
            weights, classes = self.weights + k, self.cells.classes + k
            for k in range(words[entries[at].column].count):
                scores[classes[k]] += x * weights[k]
        for at in range(own.ends[SINGLE]):
            single += entries[at].value * self.features[entries[at].column].weight
        if self.n_classes == 2:
            scores[0] += single
            scores[1] -= single
        else:
            scores[own.code] += single

    cdef inline Py_ssize_t solve(
        self, const Document* row, Rival* rivals, int32_t* moved
    ) noexcept nogil:
        """Improve a row's duals. Fill ``steps``, list their classes, say how many."""
        cdef float* scores = self.scores
        cdef int32_t code, own = row.code
        cdef float step, duals = 0, square = row.square, slack = row.slack
        cdef float rate = 1 / (2 * square + slack)
        cdef Py_ssize_t _, at, newest, n_moved = 1
        moved[0] = own
        for at in range(self.n_rivals):
            duals += rivals[at].dual
        for _ in range(min(self.n_rivals, 2)):
            newest = self.admit(rivals, own)
            for at in range(self.n_rivals):
                if at != newest and not rivals[at].dual:
                    continue
                code = rivals[at].code
                step = 2 - scores[own] + scores[code] - slack * duals
                step = max(step * rate, -rivals[at].dual)
                if step:
                    moved[n_moved] = code
                    n_moved += self.steps[code] == 0
                    rivals[at].dual += step
                    duals += step
                    self.steps[own] += step
                    self.steps[code] -= step
                    scores[own] += square * step
                    scores[code] -= square * step
            if n_moved == 1:
                break
        return n_moved

    cdef inline Py_ssize_t admit(self, Rival* rivals, int32_t own) noexcept nogil:
        """Give the best wrong class a free place and return it, or else -1."""
        cdef Py_ssize_t k, free = -1
        cdef int32_t best = 1 - own if self.n_classes == 2 else self.best_rival(own)
        for k in range(self.n_rivals):
            if not rivals[k].dual:
                free = k
            elif rivals[k].code == best:
                return -1
        if free >= 0:
            rivals[free].code = best
        return free

    cdef inline int32_t best_rival(self, int32_t own) noexcept nogil:
        cdef float* scores = self.scores
        cdef float kept = scores[own]
        cdef int32_t best = 0
        cdef Py_ssize_t k
        scores[own] = -INFINITY
        cdef floats highest = load_floats(scores)
        for k in range(1, self.n_vectors):
            highest = greater_floats(highest, load_floats(scores + k * FLOATS))
        cdef float least = first_float(greatest_in_all_lanes(highest)) - TIE
        while scores[best] < least and best < self.n_classes - 1:
            best += 1
        scores[own] = kept
        return best

    cdef inline void move(
        self, const Document* own, const int32_t* moved, Py_ssize_t count
    ) noexcept nogil:
        cdef const Entry* entries = own.entries
        cdef const int32_t* classes
        cdef float* steps = self.steps
        cdef float* weights
        cdef float x, step = steps[0 if self.n_classes == 2 else own.code]
        cdef Py_ssize_t at, k
        cdef Feature* feature
        cdef Word word
        for at in range(own.ends[SINGLE]):
            feature = self.features + entries[at].column
            feature.weight += entries[at].value * feature.reach * step
        for at in range(own.ends[SINGLE], own.ends[LISTED]):
            word = self.cells.words[entries[at].column]
            x = entries[at].value * self.features[entries[at].column].reach
            weights = self.weights + word.start
            classes = self.cells.classes + word.start
            if at < own.ends[FULL]:
                for k in range(count):
                    weights[moved[k]] += x * steps[moved[k]]
            else:
                for k in range(word.count):
                    weights[k] += x * steps[classes[k]]
        for k in range(count):
            self.bias[moved[k]] += CONSTANT * steps[moved[k]]
            steps[moved[k]] = 0

    cdef void write_weights(self, double* by_cell, double factor) noexcept nogil:
        cdef Py_ssize_t j
        cdef Word word
        for j in range(self.cells.n_cells if self.n_classes > 2 else 0):
            by_cell[j] = factor * self.weights[j]
        for j in range(self.n_words):
            word = self.cells.words[j]
            if word.count:  # a word of several weights adds nothing here
                by_cell[word.start] += factor * self.features[j].weight
            if self.n_classes == 2:
                by_cell[word.start + 1] = -by_cell[word.start]
