"""The SIMD kernels, compiled for AVX2 and FMA."""

include "source/all.pxi"
