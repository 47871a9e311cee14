"""Models work inside servers, process pools, and beside other libraries' threads."""

import importlib.util
import multiprocessing
import os
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from samples import rows_of
from stored_models import CASES, fitted

pytestmark = pytest.mark.once

# Large enough that every model starts its threads.
JOBS = """
        import numpy as np
        X, y = np.random.default_rng(0).random((60_000, 10)), np.arange(60_000) % 3
        texts = [f"w{i % 97} and w{i % 3} or w{i % 11}" for i in range(60_000)]
        jobs = [
            (fastnb.GaussianNB(n_threads=2).fit(X, y), X),
            (fastnb.NaiveBayes(n_threads=2).fit(X, y), X),
            (fastnb.TextNB(n_threads=2).fit(texts, y), texts),
        ]
        expected = [model.predict_proba(data) for model, data in jobs]
"""


@pytest.mark.parametrize("case", CASES)
def test_threads_share_a_model_from_its_first_prediction(case):
    reference, X = fitted(case)
    rows, start = rows_of(X), threading.Barrier(6)

    def answers(model):
        singles = [model.predict_proba_one(row) for row in rows]
        return singles, model.predict_joint_log_proba(X), model.predict(X)

    def together(model):
        start.wait()
        return answers(model)

    expected = answers(reference)
    with ThreadPoolExecutor(start.parties) as pool:
        for _ in range(5):
            for actual in pool.map(together, [fitted(case)[0]] * start.parties):
                assert actual[0] == expected[0]
                assert_array_equal(actual[1], expected[1])
                assert_array_equal(actual[2], expected[2])


def test_threads_fit_and_predict_large_inputs_at_once(run_python):
    code = f"""
        import copy, fastnb
        from concurrent.futures import ThreadPoolExecutor
        {JOBS}
        def same(at):
            model, data = jobs[at]
            own = copy.copy(model).fit(data, y).predict_proba(data)
            return np.all([own == expected[at], own == model.predict_proba(data)])
        print(all(ThreadPoolExecutor(6).map(same, [0, 0, 1, 1, 2, 2] * 3)))
    """
    assert run_python(code) == "True"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_process_pool_after_the_parent_has_used_threads(method, run_python):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"needs {method}")
    code = f"""
        import joblib  # it changes how libomp meets a fork
        import multiprocessing, fastnb
        {JOBS}
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            waiting = [pool.apply_async(m.predict_proba, [data]) for m, data in jobs]
            for result, (model, data), proba in zip(waiting, jobs, expected):
                assert (result.get(60) == proba).all()
                print((model.predict_proba(data) == proba).all())
    """
    assert run_python(code).split() == ["True"] * 3


@pytest.mark.parametrize(
    "imports", ["fastnb, sklearn.cluster", "sklearn.cluster, fastnb"]
)
def test_beside_scikit_learns_openmp(imports, run_python):
    pytest.importorskip("sklearn")
    code = f"""
        import {imports}
        from concurrent.futures import ThreadPoolExecutor
        {JOBS}
        def cluster():
            return sklearn.cluster.KMeans(3, init=X[:3], max_iter=5).fit(X).inertia_
        inertia = cluster()
        theirs = ThreadPoolExecutor(1).submit(cluster)
        for (model, data), proba in zip(jobs, expected):
            print((model.predict_proba(data) == proba).all())
        print(np.allclose([theirs.result(), cluster()], inertia))
    """
    assert run_python(code).split() == ["True"] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("imports", ["fastnb, torch", "torch, fastnb"])
def test_fork_beside_pytorchs_openmp(imports, run_python):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    code = f"""
        import joblib, os, signal, {imports}
        assert torch.ones(10**6).exp().sum() > 0
        {JOBS}
        if os.fork():
            assert os.wait()[1] == 0
        signal.alarm(60)
        for (model, data), proba in zip(jobs, expected):
            print((model.predict_proba(data) == proba).all())
    """
    assert run_python(code).split() == ["True"] * 6


@pytest.mark.parametrize("method", ["predict(X)", "partial_fit(X, y)"])
@pytest.mark.parametrize(
    ("Model", "rows", "X"),
    [
        ("TextNB", "['ab cd ' * 200_000] * 4", "rows[:1] * 10**6"),
        (
            "NaiveBayes",
            "np.random.default_rng(0).random((4, 50_000))",
            "np.broadcast_to(rows[0], (10**7, 50_000))",
        ),
    ],
    ids=["text", "table"],
)
def test_ctrl_c_stops_a_long_call(Model, rows, X, method, run_python):
    code = f"""
        import faulthandler, signal, threading, numpy as np, fastnb
        signal.signal(signal.SIGINT, signal.default_int_handler)
        faulthandler.dump_traceback_later(60, exit=True)
        rows = {rows}
        model, X = fastnb.{Model}().fit(rows, [0, 0, 1, 1]), {X}
        y, expected = np.zeros(len(X), int), model.predict_proba(rows)
        try:
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            model.{method}
        except KeyboardInterrupt:
            print(model.class_count_, (model.predict_proba(rows) == expected).all())
    """
    assert run_python(code) == "[2. 2.] True"


@pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python"
)
def test_no_module_turns_the_gil_on(run_python):
    code = f"""
        import sys, fastnb
        {JOBS}
        print(sys._is_gil_enabled())
    """
    assert run_python(code) == "False"
