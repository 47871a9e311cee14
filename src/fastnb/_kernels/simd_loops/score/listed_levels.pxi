# The categorical term, where the counts of some columns are mostly zeros.


@cython.final
cdef class ListedLevelsTerm(Term):
    """Adds a ``ListedTerm`` for some ``columns`` of codes to a term for the ``rest``.

    A code is a column of its ``ListedTerm``; one that has no entries is no evidence.
    """

    cdef Term rest
    cdef tuple terms
    cdef cnp.ndarray columns
    cdef Py_ssize_t n_terms

    def __cinit__(self, Term rest not None, columns, terms):
        self.rest, self.terms, self.n_terms = rest, tuple(terms), len(terms)
        self.n_classes, self.n_columns = rest.n_classes, rest.n_columns
        self.rules_out = rest.rules_out
        self.columns = checked_vector(np.array(columns), cnp.NPY_INT64, self.n_terms)
        for column, term in zip(self.columns, self.terms):
            if not (
                type(term) is ListedTerm
                and term.n_classes == self.n_classes
                and 0 <= column < self.n_columns
            ):
                raise ValueError("Each term must score a column, for every class.")

    cdef Reading reading_for(self, Rows rows) except *:
        if rows.sparse:
            raise ValueError("Codes of listed categories must be dense.")
        return self.rest.reading_for(rows)

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return max(
            self.rest.scratch_for(rows, stride),
            (sums_size(self.n_classes) + stride + TILE_SLACK) * 8,
        )

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef int problems = self.rest.add(rows, how, block, scratch)
        cdef const int64_t* columns = <int64_t*>cnp.PyArray_DATA(self.columns)
        cdef Py_ssize_t t, i, pitch = round_up(self.n_classes, LANES)
        cdef double* sums = <double*>scratch
        cdef double* codes = sums + LANES * pitch
        cdef Window window
        scratch = <char*>(codes + block.stride + TILE_SLACK)
        memset(sums, 0, LANES * pitch * sizeof(double))
        for t in range(self.n_terms):
            window = Window(block.row, block.n_rows, columns[t], 1)
            problems |= rows.read_by_column(window, how, codes, block.stride, scratch)
            for i in range(block.n_rows):
                add_level(
                    <ListedTerm>item_of(<PyObject*>self.terms, t),
                    codes[i],
                    sums + i % LANES * pitch,
                )
                if (i + 1) % LANES == 0 or i + 1 == block.n_rows:
                    flush_sums(sums, self.n_classes, block, i // LANES * LANES)
        return problems


cdef extern from "Python.h":
    PyObject* item_of "PyTuple_GET_ITEM"(PyObject* items, Py_ssize_t at) nogil


cdef inline void add_level(ListedTerm term, double code, double* sums) noexcept nogil:
    if not 0 <= code < term.n_columns:
        return
    cdef int32_t level = <int32_t>code
    cdef double one = 1
    if length_of(term.corrections.layout.spans[level]):
        term.add_entries(Entries(&level, &one, 1), NULL, sums)
