"""The struct that compiled code calls, and the object that keeps it alive."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pycapsule cimport (
    PyCapsule_GetContext,
    PyCapsule_New,
    PyCapsule_SetContext,
)
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport NAN, isinf, isnan
from libc.stdint cimport INT32_MAX, SIZE_MAX, int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from fastnb._kernels.density cimport count_up_to
from fastnb._kernels.dictionary cimport Dictionary, HashTable, Snapshot, find, make_key
from fastnb._kernels.one_row cimport Room, RowScorer, TextReader
from fastnb._kernels.rows cimport (
    INFINITE,
    MALFORMED,
    MISSING,
    NEGATIVE,
    NO_MEMORY,
    OVERFLOW,
    Entries,
)
from fastnb._kernels.strings cimport Text, decode_utf8, text_of
from fastnb.predictor cimport (
    FASTNB_BAD_CODE,
    FASTNB_BAD_INDEX,
    FASTNB_BAD_POINTER,
    FASTNB_BAD_TEXT,
    FASTNB_CAPSULE_NAME,
    FASTNB_INFINITE,
    FASTNB_MAY_ALLOCATE,
    FASTNB_NAN,
    FASTNB_NEEDS_SCRATCH,
    FASTNB_OVERFLOW,
    FASTNB_TOO_LOW,
    FASTNB_VERSION,
    FASTNB_WRONG_KIND,
    FASTNB_WRONG_SIZE,
    fastnb_buffers,
    fastnb_predictor,
    fastnb_text,
)

import numpy as np

cnp.import_array()

include "checked_vector.pxi"
include "calling/cells.pxi"
include "calling/entry_points.pxi"

cdef enum:
    WORTH_RELEASING = 4096  # cells, entries or bytes
    FEW_TEXTS = 8

WRONG_SIZE = FASTNB_WRONG_SIZE
cdef dict MESSAGES = {
    FASTNB_BAD_INDEX: "The row names a column that the model does not have.",
    FASTNB_BAD_TEXT: "The text is not valid UTF-8.",
    FASTNB_BAD_CODE: "The row holds a number that is not a category's code.",
    FASTNB_NAN: "The row contains NaN, and this model takes no missing values.",
    FASTNB_INFINITE: "The row contains infinity.",
    FASTNB_TOO_LOW: (
        "The row holds a negative count or code, or a 'lognormal' value that is not "
        "positive."
    ),
    FASTNB_OVERFLOW: "The row holds values so large that its scores overflow float64.",
}


cdef cnp.ndarray as_vector(values, int type_number):
    """Return contiguous numbers of this type, refusing what could be misread."""
    cdef cnp.ndarray array
    if cnp.PyArray_CheckExact(values):
        array = <cnp.ndarray>values
    elif hasattr(values, "keys") or hasattr(values, "mask"):
        raise TypeError(
            f"A predictor reads plain numbers by position, not a "
            f"{type(values).__name__}. Pass an array, with NaN for a missing value."
        )
    else:
        array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"Expected one row, got shape {np.shape(array)}.")
    if array.descr.type_num == type_number and cnp.PyArray_ISCARRAY_RO(array):
        return array
    if type_number == cnp.NPY_INT32:
        if array.descr.kind not in b"iu" and array.shape[0]:
            raise TypeError(f"Columns must be integers, not {array.dtype}.")
        if array.shape[0] and not 0 <= array.min() <= array.max() <= INT32_MAX:
            raise ValueError(MESSAGES[FASTNB_BAD_INDEX])
        return array.astype(np.int32)
    if array.descr.kind not in b"fiub":
        raise TypeError(
            f"Expected numbers, not {array.dtype}. A predictor's code(column, value) "
            "gives the number for a category, a date or a missing value."
        )
    return array.astype(np.float64)


cdef inline object lasting(text):
    """Return a text, copied if it is in a buffer that another thread could change."""
    if isinstance(text, bytearray) or (
        cnp.PyArray_Check(text) and text.dtype == np.uint8 and text.ndim == 1
    ):
        return bytes(text)
    return text


cdef fastnb_text as_text(text) except *:
    cdef Text found
    if isinstance(text, str):
        found = text_of(<PyObject*>text)
        return fastnb_text(found.data, found.length, found.width)
    if isinstance(text, bytes):
        return fastnb_text(<const char*>text, len(text), 0)
    if text is not None:
        raise TypeError(f"Expected a str or UTF-8 bytes, not {type(text).__name__}.")
    return fastnb_text(NULL, 0, 0)


cdef void release_capsule(capsule) noexcept:
    Py_XDECREF(<PyObject*>PyCapsule_GetContext(capsule))


cdef class Compiled:
    """Calls the struct's functions for Python, and raises where they give a status."""

    cdef Engine engine
    cdef const fastnb_predictor* public
    cdef readonly Py_ssize_t n_classes, n_columns, n_texts
    cdef readonly size_t _address

    def __cinit__(self, Engine engine not None, *_others):
        self.engine, self.public = engine, &engine.handle.public
        self.n_classes, self.n_columns = self.public.n_classes, self.public.n_columns
        self.n_texts, self._address = engine.n_texts, <size_t>self.public

    @property
    def capsule(self):
        """The struct of ``fastnb.h``, in a capsule that keeps it alive."""
        capsule = PyCapsule_New(
            <void*>self.public, FASTNB_CAPSULE_NAME, release_capsule
        )
        Py_INCREF(self.engine)
        PyCapsule_SetContext(capsule, <void*>self.engine)
        return capsule

    def classify(self, row, out=None):
        """Return the position in ``classes_`` of one row's predicted class.

        Parameters
        ----------
        row : 1-D array or sparse row; for ``TextNB``, str or UTF-8 bytes
        out : float64 array of shape (n_classes,), optional
            It is given the probabilities.

        Examples
        --------
        >>> import numpy as np
        >>> from fastnb import MultinomialNB
        >>> predictor = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"]).predictor()
        >>> predictor.classify([0, 1], out := np.empty(2)), out
        (1, array([0.25, 0.75]))
        """
        cdef Sample sample = Sample(NULL, False, NULL, 0, NULL)
        cdef fastnb_text text
        if not self.n_columns:
            row = lasting(row)
            text = as_text(row)
            sample.texts = &text
            return self.call(&sample, utf8_bytes(text), out)
        if cnp.PyArray_CheckExact(row) or not hasattr(row, "tocsr"):
            return self.with_texts(row, (), out)
        if row.shape not in ((1, self.n_columns), (self.n_columns,)):
            raise ValueError(
                f"Expected one row of {self.n_columns} columns, got shape {row.shape}."
            )
        row = row.reshape(1, -1).tocsr()
        return self.classify_sparse(row.indices[:row.nnz], row.data[:row.nnz], out)

    def classify_sparse(self, columns, values, out=None):
        """As :meth:`classify`, for the entries of a row of a matrix model.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> predictor = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"]).predictor()
        >>> predictor.classify_sparse([1], [3.0])
        1
        """
        if self.engine.sparse is None:
            raise TypeError("Only scikit-learn's five classes read sparse rows.")
        cdef cnp.ndarray places = as_vector(columns, cnp.NPY_INT32)
        cdef cnp.ndarray numbers = as_vector(values, cnp.NPY_FLOAT64)
        cdef Py_ssize_t count = places.shape[0]
        if numbers.shape[0] != count:
            raise ValueError(f"There are {count} columns, but {len(numbers)} values.")
        cdef Sample sample = Sample(
            <double*>cnp.PyArray_DATA(numbers),
            True,
            <int32_t*>cnp.PyArray_DATA(places),
            count,
            NULL,
        )
        return self.call(&sample, count, out)

    def classify_mixed(self, row, texts, out=None):
        """As :meth:`classify`, for a row and a tuple of the texts of its text columns.

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> mail = {"links": [4, 5, 0, 2], "body": ["win", "win cash", "hi", "hi you"]}
        >>> model = NaiveBayes(distributions={"body": "text"}).fit(mail, [1, 1, 0, 0])
        >>> model.predictor().classify_mixed([3.5, 0], ("Win!",))
        1
        """
        if not isinstance(texts, (tuple, list)):
            raise TypeError(f"texts must be a tuple, not {type(texts).__name__}.")
        return self.with_texts(row, tuple([lasting(text) for text in texts]), out)

    cdef int with_texts(self, row, tuple texts, out) except -1:
        cdef fastnb_text few[FEW_TEXTS]
        cdef fastnb_text* own = few
        cdef cnp.ndarray numbers = as_vector(row, cnp.NPY_FLOAT64)
        cdef double length = 0
        cdef Py_ssize_t at
        if numbers.shape[0] != self.n_columns:
            raise ValueError(f"Expected {self.n_columns} columns, got {len(numbers)}.")
        if len(texts) != self.n_texts:
            raise ValueError(
                f"The model has {self.n_texts} text column(s), so it needs "
                "classify_mixed(row, texts) with a text for each."
            )
        if self.n_texts > FEW_TEXTS:
            many = bytearray(self.n_texts * sizeof(fastnb_text))
            own = <fastnb_text*><char*>many
        for at in range(self.n_texts):
            own[at] = as_text(texts[at])
            length += utf8_bytes(own[at])
        cdef Sample sample = Sample(
            <double*>cnp.PyArray_DATA(numbers), False, NULL, 0, own
        )
        return self.call(&sample, length, out)

    cdef int call(self, const Sample* sample, double length, out) except -1:
        cdef fastnb_buffers buffers = fastnb_buffers(
            NULL, self.n_classes, NULL, FASTNB_MAY_ALLOCATE
        )
        cdef int found
        if length > 4.0 * MOST_LENGTH:
            raise ValueError("The row is too long: the limit is 2**30.")
        if out is not None:
            buffers.probabilities = self.checked_out(out)
        if length + self.n_columns * (not sample.sparse) < WORTH_RELEASING:
            found = self.engine.run(sample, &buffers)
        else:
            with nogil:
                found = self.engine.run(sample, &buffers)
        if found == FASTNB_NEEDS_SCRATCH:
            raise MemoryError("Cannot allocate room to score the row.")
        if found < 0:
            raise ValueError(MESSAGES[found])
        return found

    cdef double* checked_out(self, cnp.ndarray out) except NULL:
        if not (
            out.descr.type_num == cnp.NPY_FLOAT64
            and cnp.PyArray_ISCARRAY(out)
            and out.ndim == 1
            and out.shape[0] == self.n_classes
        ):
            raise ValueError(
                f"out must be a writable, contiguous array of {self.n_classes} float64."
            )
        return <double*>cnp.PyArray_DATA(out)
