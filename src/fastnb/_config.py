"""How this installation runs."""

from fastnb._kernels import LEVEL, LEVELS
from fastnb._kernels.jobs import HAS_VECTORS, count_threads, openmp_in_use


def show_config() -> None:
    """Print the SIMD level, the number of threads and the OpenMP runtime in use.

    Without a runtime that is safe to use, fastnb runs threads of its own.

    Examples
    --------
    >>> import fastnb
    >>> fastnb.show_config()  # doctest: +ELLIPSIS
    SIMD: ...
    Threads: ...
    OpenMP: ...
    """
    print(f"SIMD: {LEVEL} (this CPU runs {', '.join(LEVELS)})")
    print(f"Threads: {count_threads(None)}")
    print(f"OpenMP: {openmp_in_use() or 'none, so fastnb runs its own threads'}")
    if not HAS_VECTORS:
        print(
            "MSVC built this copy, without vectors, so it is several times slower. "
            "Install a wheel, or put LLVM's clang-cl on PATH and build again."
        )
