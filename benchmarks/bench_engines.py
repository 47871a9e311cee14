"""fastnb's own threads against OpenMP's, on the calls of the core suite.

A process has one engine, so three take turns on the same mapped data. The third is on
OpenMP again, and shows how far two equal engines differ by chance.
"""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import joblib
import numpy as np

import fastnb
from benchmarks.bench_core import METHODS, WORKS, make_data
from benchmarks.harness import timed
from fastnb._kernels.jobs import openmp_in_use

# The value of FASTNB_OPENMP for each process.
ENGINES = {"OpenMP": "1", "own threads": "0", "OpenMP again": "1"}
N_TURNS = 9
# libgomp's idle threads spin for milliseconds, on a core that the next process needs.
PAUSE = 0.015

calls = {}


def prepare(kind, path):
    """Fit a model in this process, and return its probabilities for some rows."""
    X, y = joblib.load(path, mmap_mode="r")
    Model = getattr(fastnb, f"{kind}NB")
    model = Model().fit(X, y)
    model.predict(X)
    calls["fit"] = lambda: Model().fit(X, y)
    calls["predict"] = lambda: model.predict(X)
    calls["predict_proba"] = lambda: model.predict_proba(X)
    return model.predict_proba(X[:10_000])


def take_turn(method):
    seconds = timed(calls[method])[0]
    time.sleep(PAUSE)
    return seconds


def start(stack, variable):
    process = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
    with mock.patch.dict(os.environ, FASTNB_OPENMP=variable):
        assert bool(process.submit(openmp_in_use).result()) == (variable == "1")
    return process


def measure(report, work, processes, path):
    joblib.dump(make_data(work.form, work.shape), path)
    answers = [each.submit(prepare, work.kind, path).result() for each in processes]
    assert all(np.array_equal(answer, answers[0]) for answer in answers)
    for method in METHODS:
        if not report.wants(work.name(method)):
            continue
        turns = [
            [each.submit(take_turn, method).result() for each in processes]
            for _ in range(N_TURNS)
        ]
        row = report.add(work.name(method))
        row.seconds = dict(zip(ENGINES, np.min(turns, axis=0), strict=True))
        openmp, own, again = row.seconds.values()
        row.figures["by chance"] = again / openmp
        row.at_most("over OpenMP", own / openmp, 1.1)


def run(report):
    works = [work for work in WORKS if report.wants(*map(work.name, METHODS))]
    if not works or not openmp_in_use():
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        processes = [start(stack, variable) for variable in ENGINES.values()]
        for number, work in enumerate(works):
            measure(report, work, processes, path := Path(folder, str(number)))
            if os.name == "posix":  # elsewhere, a file stays while it is mapped
                path.unlink()
    make_data.cache_clear()
