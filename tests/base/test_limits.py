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
