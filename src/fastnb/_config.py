"""How this installation runs."""

from fastnb._kernels import LEVEL, LEVELS
from fastnb._kernels.jobs import OPENMP, count_threads


def show_config() -> None:
    """Print the SIMD level, the number of threads and the OpenMP runtime in use.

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
    print(f"OpenMP: {OPENMP or 'none, so this build is single-threaded'}")
