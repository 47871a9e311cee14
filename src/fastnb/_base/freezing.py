"""``predictor()``, and the folder of the header that C code reads it with."""

from __future__ import annotations

import copy
import os
from abc import abstractmethod
from typing import TYPE_CHECKING

from fastnb._base.fit import Fit
from fastnb._base.predicting import Predictor
from fastnb._kernels import simd

if TYPE_CHECKING:
    from fastnb._base.frozen import FrozenPredictor, RowLayout


def get_include() -> str:
    """Return the folder of ``fastnb.h``, for C, C++ or Cython that calls a predictor.

    Examples
    --------
    >>> import os, fastnb
    >>> os.listdir(fastnb.get_include())
    ['fastnb.h']
    """
    return os.path.join(os.path.dirname(os.path.dirname(__file__)), "include")


class Freezer(Predictor):
    """A family says how its scorer reads a caller's row."""

    @abstractmethod
    def _row_layout(self, fit: Fit, scorer: simd.Scorer) -> RowLayout:
        """Return where each of the scorer's terms finds its values."""

    def predictor(self) -> FrozenPredictor:
        """Return a frozen scorer, which compiled code can call without the GIL.

        Its ``classify(row)`` gives the position in ``classes_`` of what :meth:`predict`
        would, in Python and inside ``numba.njit``. C, C++ and Cython reach it through
        the header in :func:`fastnb.get_include`. It is a copy: the model may go on
        learning, and the predictor stays as it was.

        Raises
        ------
        ValueError
            If the model cuts text with a ``token_pattern`` of its own, or learned from
            lists of tokens.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["Win cash!", "See you"], ["spam", "ham"])
        >>> model.classes_.tolist(), model.predictor().classify("CASH, cash")
        (['ham', 'spam'], 1)
        """
        from fastnb._base.frozen import FrozenPredictor

        # Updates write to the model's own counts, vocabulary and tables.
        with self._borrowed() as shared:
            fit = copy.deepcopy(shared)
        scorer = self._build_scorer(fit)
        return FrozenPredictor.of(scorer, self._row_layout(fit, scorer))
