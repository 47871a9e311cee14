# Some columns of a dense view, so that each term of a mixed table reads its own.


@cython.final
cdef class Selection(Rows):
    """Reads neighbouring columns together, at the speed of the whole view."""

    cdef Rows dense
    cdef cnp.ndarray column_array
    cdef const int32_t* columns

    cdef int read_by_column(
        self,
        Window w,
        const Reading* how,
        double* tile,
        Py_ssize_t stride,
        char* scratch,
    ) noexcept nogil:
        cdef const int32_t* columns = self.columns + w.column
        cdef Py_ssize_t j = 0, count
        cdef int problems = 0
        while j < w.n_columns:
            count = 1
            while j + count < w.n_columns and columns[j + count] == columns[j] + count:
                count += 1
            problems |= self.dense.read_by_column(
                Window(w.row, w.n_rows, columns[j], count),
                how,
                tile + j * stride,
                stride,
                scratch,
            )
            j += count
        return problems

    cdef void find_regions(self, Window w, Regions* regions) noexcept nogil:
        """Give the memory from the window's first column to its last."""
        cdef Py_ssize_t first = self.columns[w.column]
        cdef Py_ssize_t count = self.columns[w.column + w.n_columns - 1] + 1 - first
        self.dense.find_regions(Window(w.row, w.n_rows, first, count), regions)


def select_columns(Dense dense not None, tuple groups):
    """Return a view for each int32 array of rising column numbers."""
    cdef Selection view
    cdef list views = []
    for group in groups:
        view = Selection.__new__(Selection)
        view.n_columns = len(group)
        view.column_array = checked_vector(group, cnp.NPY_INT32, view.n_columns)
        view.columns = <const int32_t*>cnp.PyArray_DATA(view.column_array)
        if not all_below[int32_t](view.columns, view.n_columns, dense.n_columns):
            raise IndexError("A selected column is not in the view.")
        view.dense, view.dtype, view.n_rows = dense, dense.dtype, dense.n_rows
        view.n_values = view.n_rows * view.n_columns
        view.column_major, view.scratch_bytes = dense.column_major, dense.scratch_bytes
        # Groups may overlap, and each needs a view of its own.
        views.append(view if views or view.n_columns != dense.n_columns else dense)
    return tuple(views)
