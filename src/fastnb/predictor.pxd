# Calling a fastnb model from Cython: ``from fastnb.predictor cimport ...``.
# fastnb.h, in the folder that fastnb.get_include() names, describes each member.

from libc.stdint cimport int32_t


cdef extern from "fastnb.h":
    enum: FASTNB_VERSION
    const size_t FASTNB_MAY_ALLOCATE
    const char* FASTNB_CAPSULE_NAME

    enum fastnb_status:
        FASTNB_BAD_POINTER
        FASTNB_WRONG_KIND
        FASTNB_WRONG_SIZE
        FASTNB_NEEDS_SCRATCH
        FASTNB_BAD_INDEX
        FASTNB_BAD_TEXT
        FASTNB_BAD_CODE
        FASTNB_NAN
        FASTNB_INFINITE
        FASTNB_TOO_LOW
        FASTNB_OVERFLOW

    ctypedef struct fastnb_buffers:
        double* probabilities
        size_t n_probabilities
        void* scratch
        size_t scratch_bytes

    ctypedef struct fastnb_text:
        const char* data
        size_t length
        int width

    ctypedef struct fastnb_predictor:
        size_t version
        size_t n_classes
        size_t n_columns
        size_t n_texts
        int (*classify)(
            const fastnb_predictor*, const double*, size_t, const fastnb_buffers*
        ) noexcept nogil
        int (*classify_sparse)(
            const fastnb_predictor*,
            const int32_t*,
            const double*,
            size_t,
            const fastnb_buffers*,
        ) noexcept nogil
        int (*classify_text)(
            const fastnb_predictor*, const char*, size_t, const fastnb_buffers*
        ) noexcept nogil
        int (*classify_mixed)(
            const fastnb_predictor*,
            const double*,
            size_t,
            const fastnb_text*,
            size_t,
            const fastnb_buffers*,
        ) noexcept nogil
        int (*code)(
            const fastnb_predictor*, size_t, const char*, size_t, double*
        ) noexcept nogil
        size_t (*scratch_size)(const fastnb_predictor*, size_t) noexcept nogil

    const fastnb_predictor* fastnb_predictor_of(object predictor) except NULL
