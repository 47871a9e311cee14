"""Broken sparse structure gets a ValueError, never a crash or a wrong answer."""

import numpy as np
import pytest
from samples import MODELS, assert_same, counts, each, snapshot
from scipy import sparse


def put(part, place, value):
    def damage(matrix):
        getattr(matrix, part)[place] = value

    return damage


def change(part, function):
    return lambda matrix: setattr(matrix, part, function(getattr(matrix, part)))


def put_in_row(value):
    return lambda matrix: matrix.rows[-1].__setitem__(-1, value)


COMPRESSED = {
    "index too large": put("indices", -1, 2**30),
    "index negative": put("indices", 0, -1),
    "index just past the end": lambda M: put("indices", -1, M.shape[M.format != "csc"])(
        M
    ),
    "index beyond 32 bits": change("indices", lambda a: a.astype("i8") + 2**32),
    "indices short": change("indices", lambda a: a[:-3].copy()),
    "indptr decreases": put("indptr", 2, 0),
    "indptr negative": put("indptr", 0, -5),
    "indptr leaps": put("indptr", 1, 2**30),
    "indptr past the end": put("indptr", -1, 2**30),
    "indptr short": change("indptr", lambda a: a[:-1].copy()),
    "indptr empty": change("indptr", lambda a: a[:0].copy()),
    "data short": change("data", lambda a: a[:-3].copy()),
    "data of another rank": change("data", lambda a: a[None]),
}
DAMAGE = {
    "csr": COMPRESSED,
    "csc": COMPRESSED,
    "bsr": COMPRESSED,
    "coo": {
        "row too large": put("row", -1, 2**30),
        "row negative": put("row", 0, -1),
        "column too large": put("col", -1, 7),
        "column negative": put("col", 0, -1),
        "data short": change("data", lambda a: a[:-3].copy()),
    },
    "lil": {
        "column too large": put_in_row(2**30),
        "column negative": put_in_row(-1),
        "more values than columns": lambda M: M.data[-1].extend([1.0] * 1000),
        "fewer values than columns": lambda M: M.data[-1].clear(),
        "rows short": change("rows", lambda a: a[:-1].copy()),
    },
    "dia": {
        "offsets short": change("offsets", lambda a: a[:-3].copy()),
        "data short": change("data", lambda a: a[:-3].copy()),
    },
    "dok": {"key too large": lambda M: M.setdefault((0, 2**30), 1.0)},
}
CASES = [(form, fault) for form in DAMAGE for fault in DAMAGE[form]]


def check(Model, form, fault, X, y):
    matrix = sparse.csr_array(X + np.eye(*X.shape)[::-1]).asformat(form)
    DAMAGE[form][fault](matrix)
    model = Model().fit(X, y)
    before = snapshot(model, X[:9])
    for call in (
        lambda: model.fit(matrix, y),
        lambda: model.partial_fit(matrix, y),
        lambda: model.predict(matrix),
        lambda: model.predict_proba(matrix),
    ):
        with pytest.raises(ValueError, match=r"."):
            call()
    assert_same(snapshot(model, X[:9]), before, 0)


@each(MODELS)
@pytest.mark.parametrize(("form", "fault"), CASES)
def test_small(Model, form, fault, rng):
    check(Model, form, fault, *counts(rng, 12))


@each(MODELS)
@pytest.mark.parametrize("fault", COMPRESSED)
def test_large_enough_for_threads(Model, fault, rng):
    check(Model, "csr", fault, *counts(rng, 20_000))
