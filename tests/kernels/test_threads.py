"""Threads change the time a call takes and nothing else."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library

import numpy as np
import pytest
from samples import MODELS, assert_close, assert_same, counts, each, sample, snapshot
from scipy import sparse
from threadpoolctl import threadpool_limits

from fastnb import GaussianNB
from fastnb._kernels import thread_limit
from fastnb._kernels.jobs import count_threads, openmp_in_use
from fastnb._kernels.quota import cpu_quota

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_libgomp = pytest.mark.skipif(
    openmp_in_use() != "libgomp" or not find_library("gomp"),
    reason="needs the system's libgomp",
)


@pytest.fixture(
    params=["openmp", "own threads"] if openmp_in_use() else ["own threads"]
)
def engine(request, monkeypatch):
    """Choose what runs the teams of the interpreters that the test starts."""
    if request.param == "own threads":
        monkeypatch.setenv("FASTNB_OPENMP", "0")


@each(MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(40_003, 21, 3), (301, 2_003, 19)])
def test_same_bits_on_any_number_of_threads(Model, form, shape, rng):
    X, y = sample(Model, rng, *shape)
    X, weight = form(X), rng.uniform(0.5, 2, len(y))
    expected = snapshot(Model(n_threads=1).fit(X, y, weight), X)
    for n_threads in 2, 5:
        actual = snapshot(Model(n_threads=n_threads).fit(X, y, weight), X)
        assert_same(actual, expected, 0)


@pytest.mark.once
@each(MODELS)
@pytest.mark.parametrize("n_threads", [0, -2, 1.5, "2"])
def test_bad_n_threads(Model, n_threads, rng):
    with pytest.raises(ValueError, match="n_threads"):
        Model(n_threads=n_threads).fit(*counts(rng))


@each(MODELS)
def test_many_threads_predict_on_one_fresh_model(Model, rng):
    X, y = sample(Model, rng, 3_000, 40, 5)
    expected = Model().fit(X, y).predict_proba(X)
    with ThreadPoolExecutor(6) as pool:
        for _ in range(5):
            for proba in pool.map(Model().fit(X, y).predict_proba, [X] * 6):
                assert_close(proba, expected, 0)


def threads_started(run_python, setup="", n_threads=None, n_rows=400_000, **variables):
    code = f"""
        import os, numpy as np, fastnb
        {setup}
        X, y = np.arange({n_rows} * 10.0).reshape(-1, 10), np.arange({n_rows}) % 3
        before = len(os.listdir("/proc/self/task"))
        fastnb.GaussianNB(n_threads={n_threads}).fit(X, y).predict(X)
        print(len(os.listdir("/proc/self/task")) - before)
    """
    return int(run_python(code, **variables))


@pytest.mark.once
@needs_linux
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"n_threads": 3}, 2),
        ({"n_threads": 1}, 0),
        ({"n_threads": 3, "n_rows": 30}, 0),
        ({"OMP_NUM_THREADS": "1"}, 0),
        ({"setup": "import threadpoolctl; threadpoolctl.threadpool_limits(1)"}, 0),
        ({"setup": "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"}, 0),
    ],
    ids=str,
)
def test_threads_started(options, expected, engine, run_python):
    assert threads_started(run_python, **options) == expected


@pytest.mark.once
def test_threadpoolctl_limit_ends_with_its_block():
    before = count_threads(None)
    with threadpool_limits(1):
        assert count_threads(None) == 1
    assert count_threads(None) == before


@pytest.mark.once
@pytest.mark.parametrize("imports", ["fastnb, threadpoolctl", "threadpoolctl, fastnb"])
def test_threadpoolctl_limits_our_own_threads(imports, run_python):
    code = f"""
        import {imports}
        from fastnb._kernels.jobs import count_threads
        before = count_threads(None)
        with threadpoolctl.threadpool_limits(1, user_api="openmp"):
            listed = {{p["internal_api"]: p for p in threadpoolctl.threadpool_info()}}
            print(count_threads(None), listed["fastnb"]["num_threads"])
        print(count_threads(None) == before)
        fastnb.show_config()
    """
    printed = run_python(code, FASTNB_OPENMP="0")
    assert printed.startswith("1 1\nTrue")
    assert printed.endswith("its own threads")


@pytest.mark.once
@pytest.mark.parametrize("value", ["1", " 1,4", "0", "", "many", str(2**70)])
def test_our_own_threads_read_omp_num_threads(value, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    cpus = thread_limit.count_cpus()
    expected = 1 if value in ("1", " 1,4") else cpus
    assert min(thread_limit._first_limit(), cpus) == expected


@pytest.mark.once
def test_callers_share_our_own_threads_and_get_the_same_bits(run_python):
    """Jobs with and without pauses between them meet workers that spin and sleep."""
    code = """
        import time, numpy as np, fastnb
        from concurrent.futures import ThreadPoolExecutor
        X, y = np.random.default_rng(0).random((20_000, 20)), np.arange(20_000) % 3
        texts = [f"w{i % 97} and w{i % 3} or w{i % 11}" for i in range(20_000)]
        def answer(at, n_threads):
            time.sleep(at % 3 * 1e-3)
            Model, data = [(fastnb.GaussianNB, X), (fastnb.TextNB, texts)][at % 2]
            return Model(n_threads=n_threads).fit(data, y).predict_proba(data)
        expected = answer(0, 1), answer(1, 1)
        def same(at):
            return (answer(at, [2, 3, 7, 256, None][at % 5]) == expected[at % 2]).all()
        print(all(ThreadPoolExecutor(4).map(same, range(60))))
    """
    assert run_python(code, FASTNB_OPENMP="0") == "True"


@pytest.mark.once
def test_exit_while_a_daemon_thread_leads_a_team(engine, run_python):
    code = """
        import threading, numpy as np, fastnb
        X, y = np.random.default_rng(0).random((200_000, 10)), np.arange(200_000) % 3
        model, running = fastnb.GaussianNB(n_threads=3).fit(X, y), threading.Event()
        def serve():
            while len(model.predict(X)):
                running.set()
        threading.Thread(target=serve, daemon=True).start()
        print(running.wait())
    """
    assert run_python(code) == "True"


@pytest.mark.once
@needs_libgomp
def test_import_leaves_the_spin_of_a_shared_libgomp_alone(run_python, monkeypatch):
    monkeypatch.delenv("GOMP_SPINCOUNT")
    code = """
        import os, sys
        os.dup2(1, 2)
        import {}, ctypes
        ctypes.CDLL("libgomp.so.1")
    """
    alone, after_fastnb = (
        re.findall(
            "GOMP_SPINCOUNT = .*",
            run_python(code.format(first), OMP_DISPLAY_ENV="verbose"),
        )[-1]
        for first in ("numpy", "fastnb")
    )
    assert after_fastnb == alone


V1, V2 = "sys/fs/cgroup/cpu", "sys/fs/cgroup"
IN_POD = {"proc/self/cgroup": "0::/pod/job\n"}


@pytest.mark.once
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({f"{V2}/cpu.max": "max 100000\n"}, None),
        ({f"{V2}/cpu.max": "200000 100000\n"}, 2),
        ({f"{V2}/cpu.max": "250000 100000\n"}, 3),
        ({f"{V2}/cpu.max": "1000 100000\n"}, 1),
        ({f"{V1}/cpu.cfs_quota_us": "-1\n", f"{V1}/cpu.cfs_period_us": "100\n"}, None),
        ({f"{V1}/cpu.cfs_quota_us": "400\n", f"{V1}/cpu.cfs_period_us": "100\n"}, 4),
        (IN_POD | {f"{V2}/pod/job/cpu.max": "3 1"}, 3),
        (IN_POD | {f"{V2}/pod/job/cpu.max": "8 1", f"{V2}/pod/cpu.max": "2 1"}, 2),
        (IN_POD | {f"{V2}/other/cpu.max": "2 1"}, None),
        (
            {
                "proc/self/cgroup": "5:memory:/other\n4:cpu,cpuacct:/job\n",
                f"{V1}/job/cpu.cfs_quota_us": "500\n",
                f"{V1}/job/cpu.cfs_period_us": "100\n",
            },
            5,
        ),
    ],
)
def test_container_quota(files, expected, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(str(tmp_path)) == expected


@pytest.mark.once
@needs_fork
@pytest.mark.parametrize("parent_threads", [1, 2])
def test_forked_children_have_threads(parent_threads, engine, run_python):
    code = f"""
        import joblib  # it stops libomp from starting afresh in a child
        import os, signal, sys, numpy as np, fastnb
        X, y = np.random.default_rng(0).random((200_000, 10)), np.arange(200_000) % 3
        def labels(n_threads):
            return fastnb.GaussianNB(n_threads=n_threads).fit(X, y).predict(X)
        expected = labels({parent_threads})
        for generation in range(2):
            if os.fork():
                assert os.wait()[1] == 0
                break
            signal.alarm(60)
            labels(2)
            assert sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1
        print((labels(None) == expected).all())
    """
    assert run_python(code).split() == ["True"] * 3


@pytest.mark.once
@needs_libgomp
@pytest.mark.parametrize("before_fork", ["pass", "import fastnb"])
def test_fork_after_another_library_has_used_openmp(before_fork, run_python):
    """The child inherits a record of threads that are gone."""
    code = f"""
        import joblib, ctypes, os, signal, numpy as np
        {before_fork}
        nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(60)
            import fastnb
            X, y = np.ones((200_000, 10)), np.arange(200_000) % 2
            print(fastnb.MultinomialNB(n_threads=2).fit(X, y).feature_count_.sum())
        else:
            assert os.wait()[1] == 0
    """
    assert run_python(code) == "2000000.0"


@pytest.mark.once
@pytest.mark.parametrize("method", ["predict(X)", "partial_fit(X, y)"])
def test_long_call_lets_other_threads_run_and_stops_on_ctrl_c(
    method, engine, run_python
):
    """The call would take many minutes, and only a second thread can interrupt it."""
    code = f"""
        import faulthandler, signal, threading, numpy as np, fastnb
        signal.signal(signal.SIGINT, signal.default_int_handler)
        faulthandler.dump_traceback_later(60, exit=True)
        rows = np.random.default_rng(0).random((4, 200_000))
        model = fastnb.GaussianNB().fit(rows, [0, 0, 1, 1])
        X, y = np.broadcast_to(rows[0], (10**7, 200_000)), np.zeros(10**7, int)
        try:
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            model.{method}
        except KeyboardInterrupt:
            print(model.class_count_)
    """
    assert run_python(code) == "[2. 2.]"


@pytest.mark.once
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_call_that_costs_far_more_than_expected(engine, run_python):
    """Far from its data, each kernel density is summed rather than looked up."""
    code = """
        import signal, numpy as np, fastnb
        X = np.random.default_rng(0).random((4000, 2))
        model = fastnb.NaiveBayes(numeric="kde").fit(X, np.arange(4000) % 100)
        model.predict(X[:1])
        chances = []
        def count(*_):
            chances.append(1)
            if len(chances) == 3:
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, count)
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        try:  # expected to take less than the time between two looks for signals
            model.predict(np.broadcast_to(X[0] + 1e3, (10**6, 2)))
        except KeyboardInterrupt:
            print("stopped")
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    assert run_python(code) == "stopped"


@pytest.mark.once
def test_n_threads_can_change_after_fit(rng):
    X, y = counts(rng, 20_000)
    model = GaussianNB(n_threads=1).fit(X, y)
    expected = model.predict_proba(X)
    assert_close(model.set_params(n_threads=2).predict_proba(X), expected, 0)
