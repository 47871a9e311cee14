/* Calling a fastnb model from C or C++. There is nothing to link against.
 *
 * Every function of a predictor runs without the GIL, allocates nothing unasked, and
 * may be called by any number of threads at once. Keep a reference to the Python object
 * that model.predictor() gave, or to its capsule, for as long as you use the struct.
 */
#ifndef FASTNB_H
#define FASTNB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later version only adds members at the end of fastnb_predictor, and statuses. */
#define FASTNB_VERSION 1
#define FASTNB_CAPSULE_NAME "fastnb.predictor"

/* Why a function gave no answer. All are negative. */
enum fastnb_status {
    FASTNB_BAD_POINTER = -1,   /* null, where data is needed */
    FASTNB_WRONG_KIND = -2,    /* the model does not read this kind of row */
    FASTNB_WRONG_SIZE = -3,    /* of the row, the texts or the probabilities */
    FASTNB_NEEDS_SCRATCH = -4, /* call again, with the bytes that scratch_size gives */
    FASTNB_BAD_INDEX = -5,     /* a column that the model does not have */
    FASTNB_BAD_TEXT = -6,      /* not valid UTF-8 */
    FASTNB_BAD_CODE = -7,      /* not a category's code */
    FASTNB_NAN = -8,           /* in a model that takes no missing values */
    FASTNB_INFINITE = -9,
    FASTNB_TOO_LOW = -10,      /* a negative count or code; a log-normal's zero */
    FASTNB_OVERFLOW = -11      /* values so large that no score is finite */
};

/* As scratch_bytes, with null scratch: a row too large for the stack may use malloc. */
#define FASTNB_MAY_ALLOCATE SIZE_MAX

/* What a caller may lend to one call. A null pointer to it lends nothing. */
typedef struct fastnb_buffers {
    double *probabilities;  /* null, or written on success, in the order of classes_ */
    size_t n_probabilities; /* n_classes */
    void *scratch;          /* null: the call takes up to 80 KiB of the stack */
    size_t scratch_bytes;
} fastnb_buffers;

typedef struct fastnb_text {
    const char *data;
    size_t length; /* in bytes of UTF-8, or in code points */
    int width;     /* 0 for UTF-8; or the bytes of each code point: 1, 2 or 4 */
} fastnb_text;

typedef struct fastnb_predictor fastnb_predictor;

struct fastnb_predictor {
    size_t version;
    size_t n_classes;
    size_t n_columns; /* 0 for TextNB */
    size_t n_texts;   /* 1 for TextNB; for NaiveBayes, its text columns */

    /* These four return the predicted class's position in classes_, or a status. */
    int (*classify)(const fastnb_predictor *self, const double *row, size_t n_columns,
                    const fastnb_buffers *buffers);
    /* Columns may come in any order, and repeated ones add up. */
    int (*classify_sparse)(const fastnb_predictor *self, const int32_t *columns,
                           const double *values, size_t n_entries,
                           const fastnb_buffers *buffers);
    int (*classify_text)(const fastnb_predictor *self, const char *utf8, size_t n_bytes,
                         const fastnb_buffers *buffers);
    /* A row and the texts of its text columns, whose own cells are not read. */
    int (*classify_mixed)(const fastnb_predictor *self, const double *row,
                          size_t n_columns, const fastnb_text *texts, size_t n_texts,
                          const fastnb_buffers *buffers);

    /* Writes what stands in a row for a category, spelled exactly as the model keeps it.
       Returns 1 if the model knows it, 0 if it is unseen or empty, or a status. */
    int (*code)(const fastnb_predictor *self, size_t column, const char *utf8,
                size_t n_bytes, double *code);

    /* Returns scratch bytes that suffice for any row with up to this many sparse entries,
       or bytes of UTF-8 in all its texts. A code point of another width counts as 4. */
    size_t (*scratch_size)(const fastnb_predictor *self, size_t length);
};

#ifdef Py_PYTHON_H
/* Returns a predictor's struct, or null with an exception set. This needs the GIL. */
static inline const fastnb_predictor *fastnb_predictor_of(PyObject *predictor) {
    const fastnb_predictor *found = NULL;
    PyObject *capsule = PyObject_GetAttrString(predictor, "capsule");
    if (capsule != NULL && PyCapsule_IsValid(capsule, FASTNB_CAPSULE_NAME))
        found = (const fastnb_predictor *)PyCapsule_GetPointer(capsule, FASTNB_CAPSULE_NAME);
    Py_XDECREF(capsule);
    if (found == NULL) {
        PyErr_SetString(PyExc_TypeError, "Expected what a fastnb model's predictor() gives.");
    } else if (found->version < FASTNB_VERSION) {
        PyErr_SetString(PyExc_RuntimeError, "This code was compiled for a later fastnb.");
        found = NULL;
    }
    return found;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
