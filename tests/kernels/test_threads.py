"""Threads change the time a call takes and nothing else."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import MODELS, assert_close, assert_same, counts, each, sample, snapshot
from scipy import sparse
from threadpoolctl import threadpool_limits

from fastnb import GaussianNB
from fastnb._kernels.jobs import OPENMP, count_threads
from fastnb._kernels.quota import cpu_quota

linux_threads = pytest.mark.skipif(
    sys.platform != "linux" or not OPENMP, reason="needs Linux and OpenMP"
)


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
@linux_threads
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
def test_threads_started(options, expected, run_python):
    assert threads_started(run_python, **options) == expected


@pytest.mark.once
def test_threadpoolctl_limit_ends_with_its_block():
    before = count_threads(None)
    with threadpool_limits(1):
        assert count_threads(None) == 1
    assert count_threads(None) == before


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
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_child_does_not_hang(run_python):
    code = """
        import os, signal, numpy as np, fastnb
        X, y = np.random.default_rng(0).random((200_000, 10)), np.arange(200_000) % 3
        def labels():
            return fastnb.GaussianNB(n_threads=2).fit(X, y).predict(X)
        expected = labels()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int((labels() != expected).any()))
        print(os.wait()[1], (labels() == expected).all())
    """
    assert run_python(code) == "0 True"


@pytest.mark.once
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("method", ["predict(X)", "partial_fit(X, y)"])
def test_long_call_lets_other_threads_run_and_stops_on_ctrl_c(method, run_python):
    """The call would take many minutes, and only a second thread can interrupt it."""
    code = f"""
        import os, signal, threading, numpy as np, fastnb
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)
        rows = np.random.default_rng(0).random((4, 200_000))
        model = fastnb.GaussianNB().fit(rows, [0, 0, 1, 1])
        X, y = np.broadcast_to(rows[0], (10**7, 200_000)), np.zeros(10**7, int)
        try:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            model.{method}
        except KeyboardInterrupt:
            print(model.class_count_)
    """
    assert run_python(code) == "[2. 2.]"


@pytest.mark.once
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.skipif(not OPENMP, reason="needs OpenMP's clock")
def test_ctrl_c_stops_a_call_that_costs_far_more_than_expected(run_python):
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
