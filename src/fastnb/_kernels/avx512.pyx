"""The SIMD kernels, compiled for AVX-512."""

include "simd_loops/all.pxi"
