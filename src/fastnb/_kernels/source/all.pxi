# The one source that baseline.pyx, avx2.pyx and avx512.pyx compile.

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_XINCREF, PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, fabs, isfinite, isnan, lgamma, nextafter
from libc.stdint cimport (
    INT32_MAX,
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from libc.string cimport memchr, memcpy, memset

from fastnb._kernels.density cimport Mixtures, count_up_to
from fastnb._kernels.jobs cimport Job, count_threads
from fastnb._kernels.rows cimport (
    FRACTION,
    INFINITE,
    MALFORMED,
    MISSING,
    MOST_RUNS,
    NEGATIVE,
    OUT_OF_RANGE,
    OVERFLOW,
    SPAN_ROWS,
    TILE_CELLS,
    TILE_SLACK,
    Entries,
    Reading,
    Rows,
    Runs,
    Span,
    Tile,
    Window,
)

import numpy as np

from fastnb._kernels.problems import report

cnp.import_array()

include "vector.pxi"
include "transpose.pxi"
include "../checked_vector.pxi"
include "arrays.pxi"

# Read
include "values.pxi"
include "dense.pxi"
include "ahead.pxi"
include "sparse.pxi"
include "scattered.pxi"
include "selection.pxi"
include "levels.pxi"

# Accumulate
include "accumulator.pxi"
include "sums.pxi"
include "moments.pxi"
include "moment_arrays.pxi"
include "tallies.pxi"

# Smooth
include "smooth.pxi"

# Score
include "term.pxi"
include "panel.pxi"
include "gather.pxi"
include "quadratic.pxi"
include "linear.pxi"
include "lookup.pxi"
include "whole.pxi"
include "curves.pxi"
include "scattered_sums.pxi"
include "finish.pxi"
include "scorer.pxi"

# Tune
include "loss.pxi"
