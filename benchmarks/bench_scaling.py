"""How far each large job could use more cores, measured on two.

A job's serial share is the time for which one of two threads has nothing to do, over
the time that they work. By Amdahl's law, a share of 5% allows a speed-up of 20. Threads
are told to sleep when idle, so that CPU time is work; that takes a fresh process.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import fastnb

MANY = 64
TASKS = Path("/proc/self/task")


def dense(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n_rows)
    X = rng.standard_normal((n_rows, n_columns))
    X += rng.normal(0, 0.3, (n_classes, n_columns))[y]
    return X, y


def counts(n_rows, n_columns, n_classes, each_row=60):
    rng = np.random.default_rng(0)
    columns = np.sort(rng.integers(0, n_columns, (n_rows, each_row), np.int32)).ravel()
    starts = np.arange(n_rows + 1, dtype=np.int32) * each_row
    X = sparse.csr_array((np.ones(len(columns)), columns, starts), (n_rows, n_columns))
    return X, rng.integers(0, n_classes, n_rows)


def fit(model, X, y):
    return lambda: model.fit(X, y)


def predict(model, X, y):
    model.fit(X, y).predict(X[:1])
    return lambda: model.predict(X)


def evaluate(model, X, y):
    name = "var_smoothing" if isinstance(model, fastnb.GaussianNB) else "alpha"
    grid = {name: [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1]}
    return lambda: fastnb.evaluate(model, X, y, grid=grid, random_state=0)


MODELS = {
    "Gaussian": (fastnb.GaussianNB, dense),
    "sparse": (fastnb.MultinomialNB, counts),
    "kde": (lambda **given: fastnb.NaiveBayes(numeric="kde", **given), dense),
}
JOBS = {
    f"{call.__name__}, {kind} {shape[0]:,} × {shape[1]:,} × {shape[2]:,}": (
        call,
        kind,
        shape,
    )
    for call, kind, shape in [
        (fit, "Gaussian", (1_000_000, 50, 10)),
        (fit, "Gaussian", (500_000, 100, 5_000)),
        (fit, "sparse", (150_000, 70_000, 13)),
        (fit, "sparse", (300_000, 1_000_000, 2)),
        (fit, "kde", (60_000, 120, 47)),
        (fit, "kde", (1_000_000, 20, 2)),
        (predict, "Gaussian", (200_000, 120, 47)),
        (predict, "kde", (60_000, 120, 47)),
        (evaluate, "Gaussian", (200_000, 100, 30)),
        (evaluate, "sparse", (150_000, 70_000, 13)),
    ]
}


def serial_share(job):
    """Return the seconds and the serial share of the quickest of a few runs."""
    runs = []
    for _ in range(5):
        start, work = time.perf_counter(), time.process_time()
        job()
        seconds, work = time.perf_counter() - start, time.process_time() - work
        runs.append((seconds, max(2 * seconds - work, 0) / work))
    return min(runs)


def threads_started(job):
    """Return the most threads that the job has at once. None starts without a task."""
    most, done = 0, threading.Event()

    def watch():
        nonlocal most
        while not done.wait(0.001):
            most = max(most, len(os.listdir(TASKS)))

    (watcher := threading.Thread(target=watch)).start()
    before = len(os.listdir(TASKS))
    job()
    most = max(most, len(os.listdir(TASKS)))
    done.set()
    watcher.join()
    return 1 + most - before


def measure(name):
    call, kind, shape = JOBS[name]
    make_model, make_data = MODELS[kind]
    job = call(model := make_model(n_threads=1), *make_data(*shape))
    model.n_threads = MANY
    threads = threads_started(job) if TASKS.exists() else 0
    model.n_threads = 2
    return *serial_share(job), threads


def run(report):
    for name in filter(report.wants, JOBS):
        row = report.add(name)
        output = subprocess.check_output(
            [sys.executable, "-m", __name__, name],
            env=os.environ | {"OMP_WAIT_POLICY": "passive"},
        )
        row.seconds["two threads"], share, threads = json.loads(output)
        row.at_most("serial %", 100 * share, 5)
        if threads:
            row.at_least(f"threads of {MANY}", threads, 32)
    report.notes.append("Run it on an idle machine: other work counts as serial time.")


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
