"""A progress bar for long jobs, shown only to someone at a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Batch = TypeVar("Batch")


def with_progress(
    batches: Iterable[Batch],
    count_rows: Callable[[Batch], int],
    unit: str = "rows",
    title: str = "Fitting",
    total: int | None = None,
) -> Iterator[Batch]:
    """Yield the batches, counting their rows on a terminal if tqdm is installed."""
    make_bar = _find_bar()
    if make_bar is None:
        yield from batches
        return
    # The delay keeps a quick fit from drawing anything.
    with make_bar(
        desc=title, total=total, unit=f" {unit}", unit_scale=not total, delay=0.5
    ) as bar:
        for batch in batches:
            yield batch
            bar.update(count_rows(batch))


def _find_bar() -> type | None:
    if not (hasattr(sys.stderr, "isatty") and sys.stderr.isatty()):
        return None
    try:
        from tqdm import tqdm
    except ImportError:
        return None
    return tqdm
