"""The SIMD kernels, compiled for any CPU."""

include "simd_loops/all.pxi"
