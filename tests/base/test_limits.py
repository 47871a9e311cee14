"""The limits of size in docs/limits.md, and running out of memory below them."""

import os
import sys
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import assert_close

from fastnb import MultinomialNB

pytestmark = pytest.mark.once
needs_cap = pytest.mark.skipif(
    sys.platform != "linux" or "FASTNB_SANITIZE" in os.environ,
    reason="needs Linux's RLIMIT_AS, which AddressSanitizer cannot run under",
)

CAPPED = """
    import contextlib, io, resource, numpy as np, fastnb
    from scipy import sparse

    np.setbufsize(64)  # NumPy 2.4 crashes if it cannot allocate a ufunc's buffer

    @contextlib.contextmanager
    def spare(n_bytes):
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + n_bytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)
"""


@pytest.fixture
def run_capped(run_python):
    # With this threshold glibc maps each large allocation afresh, so the cap meets it.
    return lambda code: run_python(
        textwrap.dedent(CAPPED) + textwrap.dedent(code),
        MALLOC_MMAP_THRESHOLD_="32768",
        OMP_NUM_THREADS="1",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs pages of zeros to be free")
def test_more_than_2_to_the_31_cells():
    X = np.zeros((2**19 + 2, 2**12), np.uint8)
    X[0, 0], X[-1, -1] = 7, 9
    y = np.zeros(len(X), int)
    y[2**18 :] = 1
    model = MultinomialNB().fit(X, y)
    assert_array_equal(model.feature_count_[:, [0, -1]], [[7, 0], [0, 9]])
    assert_close(model.predict_proba(X)[[0, -1]], model.predict_proba(X[[0, -1]]))


@needs_cap
def test_each_limit_is_refused_in_little_memory(run_capped):
    code = """
        import pyarrow as pa
        wide = sparse.csr_array(([1.0], [2**31], [0, 1]), (1, 2**31 + 1))
        offsets, zeros = np.array([0, 2**30 + 1]), np.zeros(2**30 + 1, np.uint8)
        long = pa.LargeStringArray.from_buffers(1, *map(pa.py_buffer, (offsets, zeros)))
        ids = np.arange(2**15 + 1)
        for model, X, y in [
            (fastnb.MultinomialNB(), wide, [0]),
            (fastnb.CategoricalNB(), [[2**24]], [0]),
            (fastnb.CategoricalNB(), [[2**24 - 1] * 65], [0]),
            (fastnb.NaiveBayes(distributions="categorical"), {"id": ids}, ids),
            (fastnb.TextNB(), long, [0]),
        ]:
            try:
                with spare(64 << 20):
                    model.fit(X, y)
            except ValueError as error:
                print("limit" in str(error))
    """
    assert run_capped(code).split() == ["True"] * 5


# Each leaves a small `model`, and a `call` that would take it just past the limit.
TOO_MANY_CELLS = {
    "CategoricalNB, fit": """
        model = fastnb.CategoricalNB().fit([[0] * 17], [0])
        call = lambda: model.fit([[2**24 - 1] * 17], [0])
    """,
    "CategoricalNB, new categories": """
        model = fastnb.CategoricalNB().fit([[0] * 17], [0])
        call = lambda: model.partial_fit([[2**24 - 1] * 17], [0])
    """,
    "CategoricalNB, declared classes": """
        model = fastnb.CategoricalNB()
        call = lambda: model.partial_fit([[2**14 - 1] * 2], [0], classes=labels)
    """,
    "CategoricalNB, merge": """
        model = fastnb.CategoricalNB().fit([[2**14 - 1] * 2], [0])
        other = fastnb.CategoricalNB().fit(np.zeros((len(labels), 2)), labels)
        call = lambda: model.merge(other)
    """,
    "NaiveBayes, fit": """
        model = fastnb.NaiveBayes().fit(*many_classes)
        call = lambda: model.fit(many_categories[0], np.resize(labels, 2**14))
    """,
    "NaiveBayes, new categories": """
        model = fastnb.NaiveBayes().fit(*many_classes)
        call = lambda: model.partial_fit(*many_categories)
    """,
    "NaiveBayes, new classes": """
        model = fastnb.NaiveBayes().fit(*many_categories)
        call = lambda: model.partial_fit(*many_classes)
    """,
    "NaiveBayes, merge": """
        model = fastnb.NaiveBayes().fit(*many_categories)
        other = fastnb.NaiveBayes().fit(*many_classes)
        call = lambda: model.merge(other)
    """,
}


@needs_cap
@pytest.mark.parametrize("case", TOO_MANY_CELLS)
def test_categories_times_classes_are_limited_over_all_columns(case, run_capped):
    # One column of 2**14 categories is within the limit of 2**28, and two are not.
    data = """
        import pickle
        labels, ids = np.arange(2**13 + 1), [f"id{n}" for n in range(2**14)]
        many_categories = {"a": ids, "b": ids}, [0] * len(ids)
        many_classes = dict.fromkeys("ab", ["id0"] * len(labels)), labels
    """
    attempt = """
        before = pickle.dumps(model)
        try:
            with spare(64 << 20):
                call()
        except ValueError as error:
            print(pickle.dumps(model) == before, error)
    """
    printed = run_capped(data + TOO_MANY_CELLS[case] + attempt)
    assert printed.startswith("True")
    assert "limit" in printed


# What each model learns from: a small batch, and then one for a larger n.
BATCHES = {
    "GaussianNB": "np.arange(8 * 4000).reshape(8, -1) % n",
    "MultinomialNB": "sparse.csc_array(np.arange(8 * 4000).reshape(8, -1) % n)",
    "CategoricalNB": "np.arange(8)[:, None] * n",
    "TextNB": "[' '.join(words[start:n:8]) for start in range(8)]",
    "NaiveBayes": "{'x': np.arange(n), 'a': words[:n], 'b': words[n : 2 * n]}",
}


@needs_cap
def test_running_out_of_memory_at_any_point_changes_nothing(run_capped):
    code = f"""
        def saved(model):
            model.save(file := io.BytesIO())
            return file.getvalue()

        words = [f"a_rather_long_word_{{n}}" for n in range(20_000)]
        ballast = []
        for name, source in {BATCHES}.items():
            first, second = (eval(source, globals() | dict(n=n)) for n in (8, 8000))
            y = np.arange(8000 if name == "NaiveBayes" else 8) % 8
            model = getattr(fastnb, name)().fit(first, y[:8])
            model.predict(second)
            failures = 0
            # Holes in the heap would otherwise serve allocations, whatever the cap.
            ballast += [bytearray(30_000) for _ in range(500)]
            for method, *labels in ["partial_fit", y], ["predict"]:
                state = saved(model)
                for room in (8000 * step**2 for step in range(1000)):
                    try:
                        with spare(room):
                            getattr(model, method)(second, *labels)
                        break
                    except MemoryError:
                        failures += 1
                        assert saved(model) == state, (name, room)
            twin = getattr(fastnb, name)().fit(first, y[:8]).partial_fit(second, y)
            assert (model.predict_proba(second) == twin.predict_proba(second)).all()
            print(failures > 0)
    """
    assert run_capped(code).split() == ["True"] * len(BATCHES)
