"""Ctrl-C at a chosen point inside fastnb, with no clock.

CPython runs signal handlers as a function starts and after a call into C, so a profile
hook raises at those points. A hook on every line would also raise where no signal can,
such as between the end of a ``with`` block and the release of its lock.
"""

import inspect
import os
import sys
import threading
from concurrent.futures import Future

import numpy as np

import fastnb

PACKAGE = os.path.dirname(fastnb.__file__) + os.sep


def _watch(call, visit):
    def hook(frame, event, argument):
        code = frame.f_code
        # Closing a generator also counts as a call, and discards any exception.
        starts = event == "call" and not code.co_flags & inspect.CO_GENERATOR
        if (starts or event == "c_return") and code.co_filename.startswith(PACKAGE):
            caller = frame.f_back
            visit((code, frame.f_lasti, caller.f_code, caller.f_lasti))

    previous = sys.getprofile()
    with np.errstate():  # which undoes any of fastnb's that is cut short
        sys.setprofile(hook)
        try:
            call()
        finally:
            sys.setprofile(previous)


def points(call):
    """Run ``call``, and return each place, in order, at which Ctrl-C could strike."""
    found = []
    _watch(call, found.append)
    return found


def interrupt(call, n):
    """Run ``call`` with Ctrl-C at its point ``n``. Return whether that stopped it."""
    countdown = iter(range(n))

    def visit(place):
        if next(countdown, None) is None:
            raise KeyboardInterrupt

    try:
        _watch(call, visit)
    except KeyboardInterrupt:
        if next(countdown, None) is not None:
            raise  # a real one
        return True
    return False


def in_another_thread(call):
    """Return ``call()``. A lock that this thread still holds fails the test."""
    outcome = Future()

    def run():
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout=60)
