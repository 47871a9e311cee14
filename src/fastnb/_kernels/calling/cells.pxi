# The cells of a caller's row that terms cannot read as they are.

cdef enum:
    UNSEEN = -2  # as in _inputs/categories.py


cdef struct Coded:
    Py_ssize_t column
    double n_codes


cdef struct Recoded:
    # A column whose cells are numbers, each of which has a code. With none, they are
    # not read at all.
    Py_ssize_t column
    Py_ssize_t count
    const double* numbers
    const double* codes


@cython.final
cdef class Cells:
    """Checks and recodes a row. Its arguments name columns by position.

    ``coded`` maps a column of codes to its categories, and a mask of those in use.
    ``numbered`` maps a column whose categories are numbers to those numbers, rising,
    and their codes. The ``unread`` columns count as missing, whatever they hold. The
    ``checked`` columns need no check here, since the scorer refuses bad codes in them.
    """

    cdef list kept
    cdef Coded* coded
    cdef Recoded* recoded
    cdef Py_ssize_t n_columns, n_coded, n_recoded
    cdef bint has_codes
    # By column: NULL, or its categories and which are in use.
    cdef const HashTable** tables
    cdef const char** in_use

    def __cinit__(
        self, Py_ssize_t n_columns, dict coded, dict numbered, list unread, set checked
    ):
        if not all([0 <= j < n_columns for j in [*coded, *numbered, *unread]]):
            raise IndexError("A column is not in the row.")
        self.n_columns, self.kept = n_columns, []
        self.n_recoded, self.has_codes = len(numbered) + len(unread), bool(coded)
        self.coded = <Coded*>self.zeros(len(coded) * sizeof(Coded))
        self.recoded = <Recoded*>self.zeros(self.n_recoded * sizeof(Recoded))
        cdef Py_ssize_t at, count, column
        cdef Py_ssize_t size = n_columns * sizeof(void*) if coded else 0
        self.tables = <const HashTable**>self.zeros(size)
        self.in_use = <const char**>self.zeros(size)
        cdef Snapshot own
        for column, (dictionary, in_use) in coded.items():
            own = (<Dictionary?>dictionary).snapshot()
            self.kept.append(own)
            if column not in checked:
                self.coded[self.n_coded] = Coded(column, own.table.size)
                self.n_coded += 1
            self.tables[column] = &own.table
            self.in_use[column] = <char*>self.keep(in_use, cnp.NPY_BOOL, own.table.size)
        for at, (column, (numbers, codes)) in enumerate(numbered.items()):
            count = len(numbers)
            self.recoded[at] = Recoded(
                column,
                count,
                <double*>self.keep(numbers, cnp.NPY_FLOAT64, count),
                <double*>self.keep(codes, cnp.NPY_FLOAT64, count),
            )
        for at, column in enumerate(unread, len(numbered)):
            self.recoded[at].column = column

    cdef void* keep(self, values, int type_number, Py_ssize_t length) except NULL:
        cdef cnp.ndarray vector = checked_vector(values, type_number, length)
        self.kept.append(vector)
        return cnp.PyArray_DATA(vector)

    cdef void* zeros(self, Py_ssize_t n_bytes) except NULL:
        cdef Py_ssize_t count = n_bytes // 8 + 1
        return self.keep(np.zeros(count), cnp.NPY_FLOAT64, count)

    cdef inline bint are_codes(self, const double* row) noexcept nogil:
        cdef Py_ssize_t at
        cdef double code
        for at in range(self.n_coded):
            code = row[self.coded[at].column]
            if UNSEEN <= code < self.coded[at].n_codes:
                if <int32_t>code != code:
                    return False
            elif not isnan(code):
                return False
        return True

    cdef int recode(self, const double* row, double* out) noexcept nogil:
        """Copy a row, as terms read it; return problem bits."""
        cdef Py_ssize_t at, place
        cdef Recoded own
        cdef double value
        memcpy(out, row, self.n_columns * sizeof(double))
        for at in range(self.n_recoded):
            own = self.recoded[at]
            value = out[own.column]
            if not own.count or isnan(value):
                out[own.column] = NAN
                continue
            if isinf(value):
                return INFINITE
            place = max(count_up_to(own.numbers, own.count, value) - 1, 0)
            value = own.codes[place] if own.numbers[place] == value else UNSEEN
            out[own.column] = value
        return 0

    cdef int look_up(
        self, Py_ssize_t column, const char* key, Py_ssize_t length, double* code
    ) noexcept nogil:
        """Write a category's code; return whether it is known, or a status."""
        if not self.has_codes or self.tables[column] == NULL:
            return FASTNB_WRONG_KIND
        cdef const HashTable* table = self.tables[column]
        if decode_utf8(Text(key, length, 0, False), NULL) < 0:
            return FASTNB_BAD_TEXT
        cdef int32_t found = find(table, make_key(table, key, length, False))
        if found >= 0 and self.in_use[column][found]:
            code[0] = found
            return 1
        code[0] = UNSEEN if length else NAN
        return 0
