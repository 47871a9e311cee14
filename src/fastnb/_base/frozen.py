"""What ``predictor()`` gives: a model frozen for compiled code."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from fastnb._base.attributes import read_only
from fastnb._distributions.word_weights import WordWeights
from fastnb._inputs.tokenization import Tokenization
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.predictor import Cells, Compiled, Engine
from fastnb._kernels.text import TOKENS, Documents, FrozenText
from fastnb._typing import Array


class RowLayout(NamedTuple):
    """Where a scorer's terms find their values in a caller's row."""

    n_columns: int
    # For each term: its columns and whether it reads their logs, or its text's number.
    sources: Sequence[tuple[Array, bool] | int]
    takes_sparse: bool = False
    texts: Sequence[FrozenText] = ()
    # These three are as ``Cells`` takes them.
    coded: Mapping[int, tuple[Dictionary, Array]] = {}
    numbered: Mapping[int, tuple[Array, Array]] = {}
    unread: Sequence[int] = ()
    # From a column and a value, to what stands for it in a row.
    code: Callable[[Any, Any], float] | None = None


def frozen_text(weights: WordWeights, how: Tokenization, owner: str) -> FrozenText:
    """Return what reads documents for these weights, unless that needs Python."""
    if how.reads == TOKENS:
        raise ValueError(
            f"A predictor reads strings, but {owner} learned from lists of tokens. Fit "
            "it on strings, or use predict_one."
        )
    if how.needs_regex:
        raise ValueError(
            f"A predictor cannot run token_pattern={how.token_pattern!r}, which needs "
            "Python's regular expressions. Fit with the default, or use predict_one."
        )
    return FrozenText(weights.rows(Documents([""])))


class FrozenPredictor(Compiled):
    """A model as it was when ``predictor()`` was called. Any threads may share it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_classes, n_columns, n_texts : int
        ``TextNB`` has no columns, and one text.
    capsule
        What C, C++ and Cython get their struct from.
    """

    __slots__ = "_classes", "_code"

    def __init__(self, engine: Engine, classes: Array, layout: RowLayout) -> None:
        self._classes, self._code = classes, layout.code

    @classmethod
    def of(cls, scorer: simd.Scorer, layout: RowLayout) -> FrozenPredictor:
        dense = simd.FrozenScorer(scorer, layout.n_columns, layout.sources)
        sparse = None
        if layout.takes_sparse:
            sparse = simd.FrozenScorer(scorer, 0, [0] * len(scorer.terms))
        columns = {**layout.coded}, {**layout.numbered}, [*layout.unread]
        cells = Cells(layout.n_columns, *columns, dense.checked)
        return cls(Engine(dense, sparse, cells, layout.texts), scorer.classes, layout)

    @property
    def classes_(self) -> Array:
        """The labels, in the order of positions and probabilities."""
        return read_only(self._classes)

    def code(self, column: Any, value: Any) -> float:
        """Return the number that stands for a value in a row of ``NaiveBayes``.

        A category is matched as ``predict`` matches it. A number stands for itself, a
        date or a duration is in seconds, and a missing value is NaN.

        Parameters
        ----------
        column : the column's name or, failing that, its position
        value : one cell

        Examples
        --------
        >>> from fastnb import NaiveBayes
        >>> pets = {"kg": [4, 5, 22, 30], "coat": ["soft", "soft", "rough", "soft"]}
        >>> predictor = NaiveBayes().fit(pets, ["cat", "cat", "dog", "dog"]).predictor()
        >>> predictor.classify([25, predictor.code("coat", "rough")])
        1
        """
        if self._code is None:
            raise TypeError("Only NaiveBayes has categories to look up.")
        return self._code(column, value)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of any argument that it does not know."""
        if "numba" not in sys.modules:  # so the caller is not Numba
            raise AttributeError("_numba_type_")
        from fastnb._base.jit import PREDICTOR

        # Numba asks at every call, so a constant takes this property's place.
        FrozenPredictor._numba_type_ = PREDICTOR  # type: ignore[method-assign, assignment]
        return PREDICTOR

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A predictor cannot be pickled. Send the model, and call its predictor()."
        )

    def __repr__(self) -> str:
        return f"<fastnb predictor of {self.n_classes} classes>"
