"""The SIMD kernels, compiled for any CPU."""

include "source/all.pxi"
