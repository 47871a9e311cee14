"""The limit on threads where no OpenMP runtime keeps it, set as OpenMP's would be."""

import os
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_ALL_CPUS = os.cpu_count() or 1


def count_cpus() -> int:
    """Return how many CPUs this thread may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return _ALL_CPUS


def _first_limit() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (outermost.isdecimal() and int(outermost)) or count_cpus()


class _Limit(threading.local):
    """As in OpenMP, a limit binds the thread that set it."""

    n_threads = _first_limit()


_limit = _Limit()


def get() -> int:
    """Return the most threads that a job started by this thread may use."""
    return _limit.n_threads


def offer_to_threadpoolctl() -> None:
    """Let threadpoolctl set the limit, whether it is imported before us or after.

    We do not import it ourselves: that changes the environment of other libraries.
    """
    if module := sys.modules.get("threadpoolctl"):
        _register(module)
    else:
        sys.meta_path.insert(0, _ImportWatcher)


class _ImportWatcher:
    """An import hook that calls ``_register`` once threadpoolctl has been loaded."""

    @staticmethod
    def find_spec(
        name: str, path: Any = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "threadpoolctl" else None
        if spec is not None:
            # A zip file's loader serves other modules too, hence the second check.
            loader: Any = spec.loader
            load = loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name:
                    _register(module)

            loader.exec_module = load_and_register
        return spec


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # before its version 3.2
        return

    class Controller(threadpoolctl.LibController):
        user_api = "openmp"
        internal_api = "fastnb"
        filename_prefixes = ("own_threads.",)
        check_symbols = ("PyInit_own_threads",)

        def get_num_threads(self) -> int:
            return get()

        def set_num_threads(self, num_threads: int) -> None:
            _limit.n_threads = max(int(num_threads), 1)

        def get_version(self) -> None:
            return None

        def set_additional_attributes(self) -> None:
            pass

    threadpoolctl.register(Controller)
