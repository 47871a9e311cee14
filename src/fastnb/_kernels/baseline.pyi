# The interface of simd_loops/all.pxi; avx2 and avx512 have the same.
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from fastnb._kernels.density import Mixtures
from fastnb._kernels.lists import Lists
from fastnb._kernels.one_row import RowScorer
from fastnb._kernels.rows import Rows

_Array = NDArray[Any]

LABELS: int
PROBA: int
LOG_PROBA: int
JOINT: int
TOP: int
ONE_LABEL: int
ONE_PROBA: int
LOSS_BLOCK_ROWS: int

class Dense(Rows):
    def __init__(self, source: _Array | Sequence[_Array]) -> None: ...

def select_columns(dense: Dense, groups: tuple[_Array, ...]) -> tuple[Rows, ...]: ...

class Sparse(Rows):
    data: _Array
    indices: _Array
    indptr: _Array
    def __init__(
        self, data: _Array, indices: _Array, indptr: _Array, n_rows: int, n_columns: int
    ) -> None: ...
    def by_rows(self) -> Sparse: ...

class Scattered(Rows):
    def __init__(
        self,
        data: _Array,
        rows: _Array,
        columns: _Array,
        shape: tuple[int, int],
        compressed: bool,
    ) -> None: ...
    def by_rows(self) -> Sparse: ...

def sum_columns(
    rows: Rows,
    codes: _Array | None,
    n_classes: int,
    weights: _Array | None,
    n_threads: int | None,
    threshold: float = ...,
    signed: bool = ...,
) -> tuple[_Array, _Array]: ...
def sum_lists(
    rows: Rows,
    codes: _Array,
    n_classes: int,
    weights: _Array | None,
    n_threads: int | None,
    threshold: float = ...,
    signed: bool = ...,
) -> tuple[_Array, Lists]: ...
def sum_moments(
    rows: Rows,
    codes: _Array | None,
    n_classes: int,
    weights: _Array | None,
    n_threads: int | None,
    gaps: bool = ...,
    non_binary: bytearray | None = ...,
) -> tuple[_Array, _Array]: ...
def merge_moments(first: _Array, second: _Array) -> _Array: ...
def describe_moments(moments: _Array) -> tuple[_Array, _Array]: ...
def pool_moments(moments: _Array) -> _Array: ...
def tally_levels(
    rows: Rows,
    codes: _Array | None,
    n_classes: int,
    weights: _Array | None,
    n_threads: int | None,
    n_levels: ArrayLike,
    checks: int,
    tops: _Array | None = ...,
) -> tuple[_Array, _Array]: ...
def column_maxima(
    rows: Rows, weights: _Array | None, n_threads: int | None, n_rows: int
) -> _Array: ...
def new_table(n_rows: int, n_classes: int) -> _Array: ...
def tabulate(
    values: _Array,
    n_threads: int | None,
    *,
    out_of: _Array | None = ...,
    by_feature: ArrayLike | None = ...,
    log: bool = ...,
    scale: float = ...,
    in_place: bool = ...,
) -> _Array: ...

class Term:
    n_classes: int
    n_columns: int

class Veto(Term):
    def __init__(self, term: Term, start: ArrayLike) -> None: ...

class QuadraticTerm(Term):
    def __init__(
        self, means: _Array, weights: _Array, constants: _Array, gaps: bool = ...
    ) -> None: ...

class LinearTerm(Term):
    weights: _Array
    def __init__(
        self, weights: _Array, normaliser: _Array | None = ..., threshold: float = ...
    ) -> None: ...

class ListedTerm(Term):
    def __init__(
        self,
        corrections: Lists,
        by_class: _Array,
        by_column: _Array | None = ...,
        scales: _Array | None = ...,
        threshold: float = ...,
        counting: bool = ...,
    ) -> None: ...

class CountReader:
    n_classes: int
    n_columns: int
    def __init__(
        self,
        table: Any,
        places: _Array | None = None,
        scales: _Array | None = None,
        least: float = 0,
    ) -> None: ...

class CountedTerm(Term):
    def __init__(
        self,
        counts: CountReader,
        alpha: float,
        normaliser: _Array,
        complement: bool = False,
        least_full: int = 0,
        rows: _Array | None = None,
        threshold: float = ...,
        scales: _Array | None = None,
    ) -> None: ...

class CountedLevelsTerm(Term):
    def __init__(
        self,
        rest: Term | None,
        n_columns: int,
        columns: Any,
        readers: Sequence[CountReader],
        starts: Any,
        n_levels: Any,
        totals: _Array,
        alpha: float,
        weights: _Array | None = None,
        n_scored: _Array | None = None,
        checks: int = 0,
    ) -> None: ...

def logs_of(values: Any) -> _Array: ...

class GridTerm(Term):
    def __init__(
        self, n_columns: int, n_classes: int, axes: Sequence[Any], tables: Sequence[Any]
    ) -> None: ...

class LookupTerm(Term):
    def __init__(
        self,
        table: _Array,
        n_levels: ArrayLike,
        checks: int = ...,
        tops: _Array | None = ...,
    ) -> None: ...

class BinaryTerm(Term):
    def __init__(self, weights: _Array, at_zero: _Array) -> None: ...

class PoissonTerm(Term):
    def __init__(
        self, weights: _Array, at_zero: _Array, factorials: bool = ...
    ) -> None: ...

class Curves:
    def __init__(
        self,
        mixtures: Mixtures,
        knots: _Array,
        cubics: _Array,
        pieces: _Array,
        step: float,
        first: float,
        weight: float,
    ) -> None: ...

class CurvesTerm(Term):
    def __init__(self, columns: Iterable[Curves]) -> None: ...

class Costs:
    def __init__(
        self,
        true: _Array,
        predicted: _Array,
        extra: _Array,
        base: float,
        n_classes: int,
    ) -> None: ...

class FrozenScorer(RowScorer):
    checked: set[int]
    def __init__(
        self,
        scorer: Scorer,
        n_columns: int,
        sources: Iterable[tuple[_Array, bool] | int],
    ) -> None: ...

class Scorer:
    terms: tuple[Term, ...]
    classes: _Array
    bias: _Array
    log_prior: _Array
    temperature: float
    screenings: dict[tuple[bool, ...], object]
    def __init__(
        self,
        classes: _Array,
        bias: _Array,
        terms: Iterable[Term],
        log_prior: _Array,
        temperature: float = ...,
        single: bool = ...,
        costs: Costs | None = ...,
    ) -> None: ...
    def with_classes(self, classes: _Array) -> Scorer: ...
    def run(
        self,
        views: Rows | tuple[Rows, ...],
        output: int,
        n_threads: int | None,
        top: int = ...,
    ) -> Any: ...

class Loss:
    def __init__(
        self, evidence: _Array, row_weights: _Array, truth: _Array | None = ...
    ) -> None: ...
    def at(self, weights: _Array, n_threads: int | None) -> tuple[float, _Array]: ...

def add_margins(
    evidence: _Array,
    row_weights: _Array,
    truth: _Array,
    place: int,
    scores: _Array,
    picks: _Array | None = ...,
) -> None: ...

N_FOLDS: int

class Softmax:
    scores: _Array
    held_out_loss: float
    of_last: float
    def __init__(
        self,
        codes: _Array,
        n_classes: int,
        weights: _Array,
        folds: _Array,
        n_threads: int | None,
    ) -> None: ...
    def start_at(self, scores: _Array) -> None: ...

class Lattice:
    n_terms: int
    n_cells: int
    def __init__(
        self, softmax: Softmax, rows: list[_Array], shapes: list[_Array], terms: Any
    ) -> None: ...
    def strengths(self) -> _Array: ...
    def begin(self, variances: _Array, ridge: float) -> None: ...
    def advance(self) -> bool: ...
    def keep(self) -> None: ...
    def tables(self) -> _Array: ...
