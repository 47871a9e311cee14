"""Runs Python steps side by side, where each spends its time in kernels or NumPy."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from typing import TypeVar

from fastnb._kernels.jobs import count_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# A step that reads fewer values spends its time in Python, which threads cannot share.
_FEWEST_VALUES = 1 << 20
_worker = threading.local()


def own_threads(n_threads: int | None) -> int | None:
    """Return ``n_threads`` or, within a step of ``side_by_side``, that step's share."""
    return getattr(_worker, "share", n_threads)


def side_by_side(
    step: Callable[[Item], Result],
    items: Iterable[Item],
    at_once: int,
    n_values: float,
    n_threads: int | None,
) -> Iterator[Result]:
    """Yield each item's result, in order. Items are drawn only as threads come free.

    ``n_values`` is roughly how many values a step reads, and at most ``at_once`` steps
    run together. They share any further threads, and ask ``own_threads`` for them.
    """
    threads = count_threads(own_threads(n_threads)) if n_values > _FEWEST_VALUES else 1
    if (n_workers := min(threads, at_once)) < 2:
        yield from map(step, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    share = _worker, "share", threads // n_workers
    pool = ThreadPoolExecutor(n_workers, "fastnb", setattr, share)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(copy_context().run, step, item))
            if len(running) > n_workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
