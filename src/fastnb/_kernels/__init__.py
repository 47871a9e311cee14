"""Typed loops: read, accumulate, smooth, score and finish.

``simd`` is the build of ``simd_loops/`` for the widest level that this CPU runs.
"""

import importlib
import os
from typing import TYPE_CHECKING

# By default libgomp's idle threads spin for milliseconds. On a busy machine they then
# keep each other, and the next BLAS call, off the CPU. It reads this once, as it loads.
# Only a wheel's own copy is ours to tune: the system's is shared with other libraries.
_spin_is_ours = os.path.isdir(f"{os.path.dirname(__path__[0])}.libs") and not (
    {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
)
if _spin_is_ours:
    os.environ["GOMP_SPINCOUNT"] = "1000"
try:
    from fastnb._kernels.jobs import CPU_LEVEL
finally:
    if _spin_is_ours:
        del os.environ["GOMP_SPINCOUNT"]

_ALL_LEVELS = ["baseline", "avx2", "avx512"]
_widest = os.environ.get("FASTNB_SIMD") or _ALL_LEVELS[-1]
if _widest not in _ALL_LEVELS:
    raise ValueError(f"FASTNB_SIMD must be one of {_ALL_LEVELS}, not {_widest!r}.")

LEVELS = _ALL_LEVELS[: CPU_LEVEL + 1]
LEVEL = LEVELS[min(CPU_LEVEL, _ALL_LEVELS.index(_widest))]

if TYPE_CHECKING:
    from fastnb._kernels import baseline as simd
else:
    simd = importlib.import_module(f"{__name__}.{LEVEL}")

__all__ = ["LEVEL", "LEVELS", "simd"]
