# Linear scores of CSC and COO input, read as it is rather than regrouped by row.


@cython.final
cdef class RowSums(Scan):
    cdef LinearTerm term
    cdef double* sums

    cdef void add_chunk(self, const Chunk* chunk) noexcept nogil:
        cdef Py_ssize_t i, width = self.term.width
        cdef const double* table = self.term.table
        cdef int32_t column
        cdef Picks picks = Picks(&column, 1, NULL, 1, self.term.offsets, NULL)
        for i in range(chunk.count):
            prefetch_range(self.sums + chunk.rows[i + ENTRIES_AHEAD] * width, width * 8)
            column = <int32_t>chunk.columns[i]
            picks.factors = chunk.values + i
            gather(True, table, width, picks, self.sums + chunk.rows[i] * width)


@cython.final
cdef class SummedTerm(Term):
    """Adds scores that are already summed: its view has a column for each class."""

    cdef Py_ssize_t scratch_for(self, Rows rows, Py_ssize_t stride) noexcept nogil:
        return tile_columns(rows, stride) * stride * 8

    cdef Reading reading_for(self, Rows rows) except *:
        return Reading(0, NAN, False, NULL, 0)

    cdef int add(
        self, Rows rows, const Reading* how, Block block, char* scratch
    ) noexcept nogil:
        cdef double* tile = <double*>scratch
        cdef Window window = Window(0, 0, 0, 0)
        cdef Py_ssize_t i
        scratch += self.scratch_for(rows, block.stride)
        while advance(&window, rows, block):
            rows.read_by_column(window, how, tile, block.stride, scratch)
            for i in range(window.n_columns * block.stride):
                block.scores[window.column * block.stride + i] += tile[i]
        return 0


cdef tuple score_scattered(Scattered rows, tuple terms):
    """Return equivalent terms, and a view for them that can be read by row."""
    cdef RowSums job = RowSums.__new__(RowSums)
    cdef SummedTerm summed
    if len(terms) == 1 and type(terms[0]) is LinearTerm and not rows.rows_never_fall():
        job.term = terms[0]
        # Only where the sums take no more room than a regrouped copy would.
        if job.term.n_columns == rows.n_columns and (
            rows.n_rows * job.term.width * 8 <= 12 * rows.n_values
        ):
            sums = new_table(rows.n_rows, job.term.n_classes)
            job.how, job.sums = job.term.reading_for(rows), doubles(sums)
            if job.scan(rows):
                summed = SummedTerm.__new__(SummedTerm)
                summed.n_classes = summed.n_columns = job.term.n_classes
                return (summed,), Dense(sums)
    return terms, rows.by_rows()
