"""Updating a model needs the caller's lock, but forgetting it must not crash."""

import pytest
from numpy.testing import assert_array_equal

from fastnb import TextNB
from fastnb._kernels import simd

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("Model", "hold"), [("TextNB", "words"), ("NaiveBayes", "{'word': words}")]
)
def test_predicting_and_learning_at_once_without_a_lock(Model, hold, run_python):
    code = f"""
        import contextlib, sys, time, numpy as np, fastnb
        from concurrent.futures import ThreadPoolExecutor

        def batch(start, size):
            words = np.char.add("a_rather_long_word_", numbers[start:][:size])
            return {hold}, np.arange(size) % 2

        def repeat(call):
            while time.monotonic() < deadline:
                with contextlib.suppress(RuntimeError, ValueError, IndexError):
                    call()

        def learn():
            global model
            own = model = fastnb.{Model}().fit(*batches[0])
            for each in batches:
                own.predict(batches[0][0])
                with contextlib.suppress(RuntimeError):
                    model.partial_fit(*each)

        numbers = np.arange(40_000).astype(str)
        batches = [batch(size, size) for size in (10, 100, 1000, 5000, 20_000)]
        model, queries = fastnb.{Model}().fit(*batches[0]), batch(0, 40_000)[0]
        sys.setswitchinterval(1e-5)
        deadline = time.monotonic() + 0.5
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(repeat, [learn, lambda: model.predict(queries)] * 2))
        print("alive")
    """
    # glibc then unmaps or scribbles on what is freed, so that a stale read shows.
    allocator = {"MALLOC_MMAP_THRESHOLD_": "4096", "MALLOC_PERTURB_": "85"}
    assert run_python(code, **allocator) == "alive"


def test_a_reader_keeps_the_vocabulary_that_it_began_with():
    model = TextNB().fit(["aa bb", "bb cc"], [0, 1])
    queries = ["aa word7", "cc word8"]
    expected = model.predict(queries)
    scorer, rows = model._fit.scorer, model._read(queries, model._fit)
    model.partial_fit([" ".join(f"word{n}" for n in range(5000))], [0])
    assert_array_equal(scorer.run(rows, simd.LABELS, 1), expected)
    assert len(model.vocabulary_) == 5003
