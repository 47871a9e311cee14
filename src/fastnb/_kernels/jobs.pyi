CPU_LEVEL: int
OPENMP: str | None

def count_threads(n_threads: int | None) -> int: ...
