"""A predictor inside ``numba.njit``."""

import sys

import numpy as np
import pytest
from frozen_samples import answers, case, row_and_texts
from numpy.testing import assert_array_equal

numba = pytest.importorskip("numba")
pytestmark = pytest.mark.once


@numba.njit(nogil=True)
def classify(predictor, row):
    return predictor.classify(row)


def test_rows_in_parallel():
    @numba.njit(parallel=True)
    def classify_all(predictor, X):
        codes, shares = (
            np.empty(len(X), np.intp),
            np.empty((len(X), predictor.n_classes)),
        )
        for i in numba.prange(len(X)):
            codes[i] = predictor.classify(X[i], shares[i])
        return codes, shares

    for name in "GaussianNB, 7 classes", "MultinomialNB, listed, alpha=0":
        model, predictor, X = case(name)
        found = classify_all(predictor, X)
        for each, expected in zip(found, answers(model, predictor, X), strict=True):
            assert_array_equal(each, expected)


def test_any_numbers_and_statuses():
    model, predictor, X = case("CategoricalNB, 7 classes")
    for row in X[0], X[1].astype(np.uint8), np.asfortranarray(X)[2]:
        assert classify(predictor, row) == model.predict_one(row)
    assert classify(predictor, X[0] * np.nan) == -8
    assert classify(predictor, X[0, 1:]) == -3
    assert classify(predictor, "text") == -2
    with pytest.raises(numba.TypingError, match="1-D array"):
        classify(predictor, X)


def test_text_as_str_bytes_or_array():
    model, predictor, texts = case("text, auto")
    for text in *texts, "café W1":
        data = text.encode()
        forms = text, data, np.frombuffer(data, np.uint8)
        for run in classify, classify.py_func:
            assert {run(predictor, x) for x in forms} == {model.predict_one(text)}
    assert classify(predictor, b"\xff") == -6


def test_sparse_and_mixed_rows():
    by_entries = numba.njit(
        lambda p, columns, values: p.classify_sparse(columns, values)
    )
    model, predictor, X = case("BernoulliNB, 7 classes")
    for x in X:
        assert by_entries(predictor, x.nonzero()[0], x[x != 0]) == predictor.classify(x)
    assert by_entries(predictor, np.array([2**32]), np.ones(1)) == -5
    assert by_entries(predictor, np.array([1]), np.ones(2)) == -3

    mixed = numba.njit(lambda p, row, a, b: p.classify_mixed(row, (a, b)))
    model, predictor, X = case("table, two texts")
    for x in X:
        row, (first, second) = row_and_texts(model, predictor, x)
        found = mixed(predictor, row, first or "", (second or "").encode())
        assert model.classes_[found] == model.predict_one(x)


def test_as_a_constant_and_as_a_result():
    model, _, X = case("GaussianNB, 3 classes")
    predictor = model.predictor()
    assert numba.njit(lambda x: predictor.classify(x))(X[0]) == model.predict_one(X[0])
    same, before = numba.njit(lambda given: given), sys.getrefcount(predictor)
    assert all(same(predictor) is predictor for _ in range(99))
    assert abs(sys.getrefcount(predictor) - before) < 9


def test_numba_may_be_imported_last_and_cache_its_code(run_python, tmp_path):
    (tmp_path / "user.py").write_text(
        "import numba\n"
        "@numba.njit(cache=True)\n"
        "def classify(predictor, text):\n"
        "    return predictor.classify(text)\n"
    )
    code = """
        import sys, fastnb
        predictor = fastnb.TextNB().fit(["to be", "or not"], [0, 1]).predictor()
        assert predictor.classify("be") == 0 and "numba" not in sys.modules
        from user import classify
        print(classify(predictor, "not"), len(classify.stats.cache_hits))
    """
    assert [run_python(code), run_python(code)] == ["1 0", "1 1"]
