"""Warnings that point at the user's line, however deep the call that raises them."""

import os
import sys
import warnings

_PACKAGE = os.path.dirname(__file__) + os.sep


class FastNBWarning(UserWarning):
    """Input was read, but perhaps not as it was meant. Every warning is one of these.

    Examples
    --------
    A service can make them errors. The call that raises then changes nothing.

    >>> import warnings, fastnb
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", fastnb.FastNBWarning)
    ...     fastnb.TextNB().fit(["a", "b"], [0, 1])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fastnb.FastNBWarning: The vocabulary is empty...
    """

    __module__ = "fastnb"


def warn(message: str, category: type[Warning] = FastNBWarning) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
