"""The SIMD kernels, compiled for AVX2 and FMA."""

include "simd_loops/all.pxi"
