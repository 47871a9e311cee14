# The one source that baseline.pyx, avx2.pyx and avx512.pyx compile.

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_XINCREF, PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, fabs, isfinite, isnan, lgamma, log, nextafter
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
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memchr, memcpy, memset

from fastnb._kernels.density cimport Mixtures, count_up_to
from fastnb._kernels.jobs cimport MOST_THREADS, Job, count_threads, thread_number
from fastnb._kernels.lists cimport (
    Column,
    Layout,
    Lists,
    column_of,
    known_column,
    length_of,
    put_entry,
)
from fastnb._kernels.machine cimport fetch_add, peek, replace_if
from fastnb._kernels.one_row cimport Room, RowScorer
from fastnb._kernels.rows cimport (
    FRACTION,
    INFINITE,
    MALFORMED,
    MISSING,
    MOST_REGIONS,
    NEGATIVE,
    NO_MEMORY,
    OUT_OF_RANGE,
    OVERFLOW,
    SPAN_ROWS,
    TILE_CELLS,
    TILE_SLACK,
    Entries,
    Reading,
    Regions,
    Rows,
    Span,
    Tile,
    Window,
)

import numpy as np

from fastnb._kernels.problems import report

cnp.import_array()

include "constants.pxi"
include "vector.pxi"
include "transpose.pxi"
include "../array_data.pxi"
include "../checked_places.pxi"
include "../checked_vector.pxi"
include "arrays.pxi"

include "read/values.pxi"
include "read/dense.pxi"
include "read/prefetch.pxi"
include "read/sparse.pxi"
include "read/batch.pxi"
include "read/scattered.pxi"
include "read/selection.pxi"
include "read/levels.pxi"

include "fit/accumulator.pxi"
include "fit/post.pxi"
include "fit/mailing.pxi"
include "fit/sums.pxi"
include "fit/scattered_sums.pxi"
include "fit/list_sums.pxi"
include "fit/moments.pxi"
include "fit/moment_arrays.pxi"
include "fit/tallies.pxi"
include "fit/smooth.pxi"
include "fit/loss.pxi"

include "score/term.pxi"
include "score/screen.pxi"
include "score/panel.pxi"
include "score/gather.pxi"
include "score/narrow_rows.pxi"
include "score/line.pxi"
include "score/quadratic.pxi"
include "score/linear.pxi"
include "score/listed.pxi"
include "score/counted.pxi"
include "score/counted_levels.pxi"
include "score/lookup.pxi"
include "score/grid.pxi"
include "score/binary_poisson.pxi"
include "score/curves.pxi"
include "score/scattered_scores.pxi"
include "score/screen_sparse.pxi"
include "score/screen_dense.pxi"
include "score/screen_product.pxi"
include "score/screen_lookup.pxi"
include "score/finish.pxi"
include "score/top.pxi"
include "score/costs.pxi"
include "score/scorer.pxi"
include "score/scoring.pxi"
include "score/row_scoring.pxi"
include "score/frozen.pxi"

include "../float_math.pxi"
include "fit/softmax.pxi"
include "fit/patches.pxi"
include "fit/lattice.pxi"
