"""The writes of one update, held back until they can all be made at once.

Python code can be interrupted between any two instructions, by Ctrl-C or by another
thread. ``Edits.commit`` runs none and keeps the GIL, so neither can come between its
writes, and nor can a fork.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject_GenericSetAttr
from libc.stdint cimport int32_t, uint32_t

from fastnb._kernels.dictionary cimport Dictionary

cnp.import_array()

include "checked_places.pxi"
include "checked_vector.pxi"


cdef enum:
    # Adding more keys would hold up Ctrl-C, so they are added to a copy beforehand.
    MOST_KEYS_IN_PLACE = 1 << 20


cdef struct Cells:
    # An array of one to three axes, seen as (classes, planes, columns).
    char* data
    Py_ssize_t shape[3]
    Py_ssize_t strides[3]


cdef Cells cells_of(cnp.ndarray array) except *:
    if not 1 <= array.ndim <= 3 or cnp.PyArray_TYPE(array) != cnp.NPY_FLOAT64:
        raise ValueError("An edit takes float64 arrays of one to three axes.")
    cdef Cells cells = Cells(cnp.PyArray_BYTES(array), [1, 1, 1], [0, 0, 0])
    cdef int axis, place
    for axis in range(array.ndim):
        place = 2 if 0 < axis == array.ndim - 1 else axis
        cells.shape[place] = array.shape[axis]
        cells.strides[place] = array.strides[axis]
    return cells


def all_finite(values):
    """As ``np.isfinite(values).all()``, which costs more than a small update does."""
    cdef cnp.ndarray array = cnp.PyArray_FROMANY(
        values, cnp.NPY_FLOAT64, 1, 3, cnp.NPY_ARRAY_ALIGNED
    )
    cdef Cells cells = cells_of(array)
    cdef Py_ssize_t k, plane, j
    cdef const char* line
    cdef double value
    cdef bint finite = True
    for k in range(cells.shape[0]):
        for plane in range(cells.shape[1]):
            line = cells.data + k * cells.strides[0] + plane * cells.strides[1]
            for j in range(cells.shape[2]):
                value = (<const double*>(line + j * cells.strides[2]))[0]
                finite &= value - value == 0
    return finite


cdef class Write:
    """A change to some classes and columns of an array."""

    cdef cnp.ndarray array, classes, columns
    cdef Cells target, source

    cdef int aim(self, array, classes, columns) except -1:
        """Say where the source, whose shape is known by now, is to go."""
        self.array, self.target = array, cells_of(array)
        cdef Py_ssize_t* shape = self.source.shape
        self.classes = checked_places(classes, shape[0], self.target.shape[0])
        checked_places(None, shape[1], self.target.shape[1])
        self.columns = checked_places(columns, shape[2], self.target.shape[2])
        return 0

    cdef void apply(self) noexcept:
        pass


@cython.final
cdef class BlockWrite(Write):
    """A block of values, to add to what is there or to replace it."""

    cdef cnp.ndarray block
    cdef bint adds

    def __cinit__(self, block, bint adds):
        self.block = cnp.PyArray_FROMANY(
            block, cnp.NPY_FLOAT64, 1, 3, cnp.NPY_ARRAY_ALIGNED
        )
        self.source, self.adds = cells_of(self.block), adds

    cdef void apply(self) noexcept:
        cdef const cnp.npy_intp* classes = places_in(self.classes)
        cdef const cnp.npy_intp* columns = places_in(self.columns)
        cdef Cells target = self.target, source = self.source
        cdef Py_ssize_t k, plane, j
        cdef char* line
        cdef const char* values
        cdef double* cell
        cdef double value
        for k in range(source.shape[0]):
            for plane in range(source.shape[1]):
                values = source.data + k * source.strides[0] + plane * source.strides[1]
                line = target.data + plane * target.strides[1]
                line += (classes[k] if classes else k) * target.strides[0]
                if self.adds and not columns and (
                    target.strides[2] == source.strides[2] == 8
                ):  # a loop that the compiler vectorises
                    for j in range(source.shape[2]):
                        (<double*>line)[j] += (<const double*>values)[j]
                    continue
                for j in range(source.shape[2]):
                    value = (<const double*>(values + j * source.strides[2]))[0]
                    cell = <double*>(
                        line + (columns[j] if columns else j) * target.strides[2]
                    )
                    if not self.adds:
                        cell[0] = value
                    elif value != 0:  # most are, and each would cost a cache miss
                        cell[0] += value


@cython.final
cdef class TokenWrite(Write):
    """Adds each document's weight to its class's count of each of its tokens."""

    cdef cnp.ndarray words, ends, codes, weights

    def __cinit__(self, words, ends, codes, weights, n_classes, n_words):
        self.source = Cells(NULL, [n_classes, 1, n_words], [0, 0, 0])
        self.words = checked_vector(words, cnp.NPY_INT32, len(words))
        self.ends = checked_places(ends, len(ends), len(words) + 1)
        self.codes = checked_places(codes, len(ends), n_classes)
        self.weights = checked_vector(weights, cnp.NPY_FLOAT64, len(ends))
        cdef const int32_t* ids = <int32_t*>cnp.PyArray_DATA(self.words)
        cdef uint32_t highest = 0
        cdef Py_ssize_t at
        for at in range(self.words.shape[0]):
            highest = max(highest, <uint32_t>ids[at])
        checked_places(None, <Py_ssize_t>highest + (len(words) > 0), n_words)

    cdef void apply(self) noexcept:
        cdef const cnp.npy_intp* classes = places_in(self.classes)
        cdef const cnp.npy_intp* columns = places_in(self.columns)
        cdef const int32_t* ids = <int32_t*>cnp.PyArray_DATA(self.words)
        cdef Py_ssize_t row, code, column, end, at = 0, step = self.target.strides[2]
        cdef double weight
        cdef char* line
        for row in range(self.ends.shape[0]):
            code, end = places_in(self.codes)[row], places_in(self.ends)[row]
            weight = (<double*>cnp.PyArray_DATA(self.weights))[row]
            code = classes[code] if classes else code
            line = self.target.data + code * self.target.strides[0]
            while at < end:
                column = columns[ids[at]] if columns else ids[at]
                (<double*>(line + column * step))[0] += weight
                at += 1


cdef int mark_outdated(fit, bint outdated) except -1:
    while fit is not None:
        fit.outdated = outdated
        fit = fit.recent
    return 0


@cython.final
cdef class Edits:
    """Collects changes to arrays and dictionaries. Each method returns the one to keep.

    If ``in_place``, that is the one it was given, which changes only at ``commit``.
    Otherwise, or if an array is read-only, it is a copy that has the change already.
    """

    cdef readonly bint in_place
    cdef list writes, extensions

    def __cinit__(self, bint in_place):
        self.in_place, self.writes, self.extensions = in_place, [], []

    def add(self, array, block, classes=None, columns=None, bint own=False):
        """Add a block at these places. Nothing else refers to an ``own`` array."""
        return self.write(BlockWrite(block, True), array, classes, columns, own)

    def put(self, array, block, classes=None, columns=None):
        """Overwrite these places with a block."""
        return self.write(BlockWrite(block, False), array, classes, columns, False)

    def add_tokens(self, array, tokens, classes, columns, bint own):
        """As ``add``, for a block given as the arguments of a ``TokenWrite``."""
        return self.write(TokenWrite(*tokens), array, classes, columns, own)

    cdef write(self, Write write, cnp.ndarray array, classes, columns, bint own):
        if array is None:
            raise TypeError("An edit needs an array.")
        if not (cnp.PyArray_ISBEHAVED(array) and (own or self.in_place)):
            array, own = cnp.PyArray_FROMANY(
                array,
                cnp.NPY_FLOAT64,
                0,
                0,
                cnp.NPY_ARRAY_CARRAY
                | cnp.NPY_ARRAY_ENSURECOPY
                | cnp.NPY_ARRAY_ENSUREARRAY,
            ), True
        write.aim(array, classes, columns)
        if own:
            write.apply()
        else:
            self.writes.append(write)
        return array

    def extend(self, Dictionary dictionary not None, Dictionary other not None):
        """Add the keys of ``other``. Also return their ids, and the new size."""
        ids, size = dictionary.ids_of(other)
        if not self.in_place or size - len(dictionary) > MOST_KEYS_IN_PLACE:
            dictionary = dictionary.copy()
            if size > len(dictionary):
                dictionary.add_new(other, ids, True)
        elif size > len(dictionary):
            self.extensions.append((dictionary, len(dictionary), other, ids))
        return dictionary, ids, size

    def commit(self, model=None, old=None, new=None):
        """Make every change, or none. ``new`` becomes the fit of ``model``, if given.

        The ``old`` fit is marked as outdated first, so that its readers start again.
        """
        cdef Dictionary dictionary
        mark_outdated(old, True)
        try:  # only this part can fail, for want of memory
            for dictionary, _, other, ids in self.extensions:
                dictionary.add_new(other, ids, False)
        except MemoryError:
            for dictionary, size, _, _ in self.extensions:
                dictionary.truncate(size)
            mark_outdated(old, False)
            raise
        for write in self.writes:
            (<Write>write).apply()
        if model is not None:  # not setattr, which a subclass may write in Python
            PyObject_GenericSetAttr(model, "_fit", new)
        self.writes.clear()
        self.extensions.clear()
