"""Which rows train and which are held out, from each kind of ``cv``."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastnb._inputs.labels import encode_labels
from fastnb._kernels.verdicts import deal_groups
from fastnb._typing import Array


class Split(NamedTuple):
    """Row numbers. Unless ``train`` lists them, all the rows not held out train."""

    test: Array
    train: Array | None = None

    def training_rows(self, n_rows: int) -> Array:
        return other_rows([self.test], n_rows) if self.train is None else self.train


def other_rows(parts: Iterable[Array], n_rows: int) -> Array:
    """Return the rows that are in none of the parts."""
    left = np.ones(n_rows, bool)
    for rows in parts:
        left[rows] = False
    return np.flatnonzero(left)


def rows_by_code(codes: Array, n_codes: int) -> list[Array]:
    # Small integers sort by radix.
    order = codes.astype(np.min_scalar_type(n_codes)).argsort(kind="stable")
    ends = np.bincount(codes, minlength=n_codes).cumsum().tolist()
    return [order[start:stop] for start, stop in pairwise([0, *ends])]


def _generator(random_state: Any) -> Any:
    if random_state is None:
        return np.random
    if hasattr(random_state, "shuffle"):
        return random_state
    return np.random.RandomState(random_state)


def stratified(codes: Array, n_folds: int, random_state: Any) -> list[Split]:
    """Deal the rows out a class at a time, each going on where the last one stopped.

    Folds then differ by at most one row in size and in any class, however rare. A seed
    gives the folds of scikit-learn's ``StratifiedKFold(shuffle=True)``.
    """
    random_state = _generator(random_state)
    classes = filter(len, rows_by_code(codes, int(codes.max()) + 1))
    folds, numbers, dealt = np.empty(len(codes), np.intp), np.arange(n_folds), 0
    for rows in sorted(classes, key=lambda rows: rows[0]):
        rounds, extra = divmod(len(rows), n_folds)
        own = numbers.repeat(rounds + ((numbers - dealt) % n_folds < extra))
        random_state.shuffle(own)
        folds[rows] = own
        dealt += len(rows)
    return [Split(test) for test in rows_by_code(folds, n_folds)]


def _grouped(
    codes: Array, groups: Array, n_folds: int, random_state: Any
) -> list[Split]:
    """Deal out whole groups, so that each fold gets a like share of every class."""
    counts, sizes = np.bincount(codes), np.bincount(groups)
    if n_folds > len(sizes):
        raise ValueError(
            f"cv={n_folds} needs that many groups, but there are only {len(sizes)}."
        )
    order = _generator(random_state).permutation(len(sizes))
    shares = np.bincount(groups, 1 / counts[codes])
    order = order[np.argsort(-shares[order], kind="stable")]
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order))
    places = places[groups]
    ends = sizes[order].cumsum(dtype=np.int64)
    folds = deal_groups(
        codes[places.argsort(kind="stable")], ends, len(counts), n_folds
    )
    return [Split(test) for test in rows_by_code(folds[places], n_folds)]


def read_splits(
    cv: Any, X: Any, classes: Array, codes: Array, groups: Any, random_state: Any
) -> list[Split]:
    """Return the splits of ``cv``, none of which parts the rows of a group."""
    if groups is None:
        return _read_cv(cv, X, classes, codes, None, random_state)
    try:
        names, members = encode_labels(groups)
    except ValueError:
        raise ValueError(
            "groups must give each row one group: a whole number or a name, never "
            "missing. For a column, pass its values, and leave it out of X."
        ) from None
    if len(members) != len(codes):
        raise ValueError(
            f"groups has {len(members)} values, but X has {len(codes)} rows."
        )
    if isinstance(cv, Integral) and int(cv) >= 2:
        return _grouped(codes, members, int(cv), random_state)
    splits = _read_cv(cv, X, classes, codes, names[members], random_state)
    for split in splits:
        held_out = np.zeros(len(names), bool)
        held_out[members[split.test]] = True
        trained = members[split.training_rows(len(codes))]
        if (both := trained[held_out[trained]]).size:
            raise ValueError(
                f"cv trains and tests on one group, {names[both[:1]].tolist()[0]!r}. "
                "Pass a number of folds, or a splitter for groups such as GroupKFold."
            )
    return splits


def _read_cv(
    cv: Any, X: Any, classes: Array, codes: Array, groups: Any, random_state: Any
) -> list[Split]:
    """Return the splits that a number, a splitter, pairs or fold numbers describe."""
    n_rows = len(codes)
    if isinstance(cv, Integral):
        if not 2 <= int(cv) <= n_rows:
            raise ValueError(
                f"cv must be from 2 to the number of rows, {n_rows}, not {cv}."
            )
        return stratified(codes, int(cv), random_state)
    if hasattr(cv, "split") and not isinstance(cv, str | bytes):
        rows = X if hasattr(X, "shape") else np.empty((n_rows, 1))
        cv = cv.split(rows, classes[codes], *([] if groups is None else [groups]))
    if isinstance(cv, str | bytes) or not isinstance(cv, Iterable):
        raise TypeError(
            "cv must be a number of folds, a splitter, (train, test) pairs or a fold "
            f"number for each row, not {cv!r}."
        )
    items = iter(cv)
    if (first := next(items, None)) is None:
        raise ValueError("cv gives no folds.")
    if isinstance(first, tuple | list):
        return [_read_pair(pair, n_rows) for pair in chain([first], items)]
    return _read_fold_numbers([first, *items] if items is cv else cv, n_rows)


def _read_fold_numbers(numbers: Any, n_rows: int) -> list[Split]:
    try:
        names, folds = encode_labels(numbers)
    except ValueError:
        raise ValueError(
            "cv must give each row one fold: a whole number or a name, never missing."
        ) from None
    if len(folds) != n_rows:
        raise ValueError(f"cv has {len(folds)} fold numbers, but X has {n_rows} rows.")
    if len(names) < 2:
        raise ValueError(
            "cv puts all the rows in one fold, which leaves none to train."
        )
    tests = zip(names.tolist(), rows_by_code(folds, len(names)), strict=True)
    return [Split(test) for name, test in tests if name != -1]


def _read_pair(pair: Any, n_rows: int) -> Split:
    if len(pair) != 2:
        raise ValueError("Each split of cv must be a pair: (train rows, test rows).")
    train, test = (_read_rows(rows, n_rows) for rows in pair)
    rest = other_rows([test], n_rows)
    if len(rest) + len(test) == n_rows and np.array_equal(rest, train):
        return Split(test)
    return Split(test, train)


def _read_rows(given: Any, n_rows: int) -> Array:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError("A split of cv has no rows to train on, or none to test on.")
    if (
        rows.ndim != 1
        or rows.dtype.kind not in "iu"
        or not 0 <= rows.min() <= rows.max() < n_rows
    ):
        raise ValueError(
            f"The splits of cv must hold row numbers from 0 to {n_rows - 1}, or masks."
        )
    return rows.astype(np.intp)
